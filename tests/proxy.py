"""A TCP relay on loopback whose connections can be cut."""

import contextlib
import socket
import threading


class Relay:
    def __init__(self, port):
        self._listener, self._links = socket.create_server(("127.0.0.1", 0)), []
        self.port, self.is_down, self._deaf = self._listener.getsockname()[1], False, []
        self.http = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._accept, args=(port,), daemon=True).start()

    def cut(self):
        while self._links:
            with contextlib.suppress(OSError), self._links.pop() as link:
                link.shutdown(socket.SHUT_RDWR)

    def deafen(self):
        """From now on, the open connections lose all that the server sends."""
        self._deaf = self._links[::2]

    def strand(self):
        """Cut the clients' ends alone, so that the server does not know that they are gone."""
        self._deaf = self._links[1::2]
        for near in self._links[::2]:
            near.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def _accept(self, port):
        with contextlib.suppress(OSError):
            while near := self._listener.accept()[0]:
                if self.is_down:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", port))
                self._links += near, far
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(2**16):
                if sink not in self._deaf:
                    sink.sendall(data)
            if sink not in self._deaf:
                sink.shutdown(socket.SHUT_WR)
