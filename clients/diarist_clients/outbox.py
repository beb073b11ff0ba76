"""A stream's audio, from when it is read until the service says that it is safe."""

from collections.abc import Iterable
from contextlib import suppress
from threading import Condition

from websockets.exceptions import ConnectionClosed
from websockets.protocol import OPEN
from websockets.sync.client import ClientConnection

READ_AHEAD_BYTES = 2**20
FRAME_BYTES = 2**16
KEEPALIVE_S = 5


class Outbox:
    """One thread fills it, and one for each connection sends. Offsets count from the first byte."""

    def __init__(self, keeps: bool) -> None:
        self._keeps, self._changed = keeps, Condition()
        self._audio, self._sent = bytearray(), 0
        self.first = 0  # the offset of the audio that a new connection starts with
        self._is_complete = self._is_closed = False
        self.failure: BaseException | None = None

    def fill(self, audio: Iterable[bytes]) -> None:
        try:
            for chunk in audio:
                with self._changed:
                    self._audio += memoryview(chunk).tobytes()
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: self._is_closed or self._has_room())
                    if self._is_closed:
                        return
        except BaseException as error:  # the stream ends as usual, and then its reader gets this
            self.failure = error
        with self._changed:
            self._is_complete = True
            self._changed.notify_all()

    def send(self, socket: ClientConnection) -> None:
        """All that is not safe, then new audio as it comes, and then the end."""
        offset = self.first
        with suppress(ConnectionClosed):
            while (frame := self._next(socket, offset)) is not None:
                socket.send(frame or '{"type":"keepalive"}')
                offset += len(frame)
            socket.send('{"type":"end"}')

    def release(self, offset: int) -> None:
        with self._changed:
            del self._audio[: offset - self.first]
            self.first = offset

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def _next(self, socket: ClientConnection, offset: int) -> bytes | None:
        """Empty if nothing has come for a while, and None at the end."""
        with self._changed:
            self._sent = max(self._sent, offset)
            if not self._keeps:
                self.release(offset)
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: offset < self._end or self._is_complete or self._is_closed, KEEPALIVE_S
            )
            if socket.state is not OPEN or (self._is_complete and offset == self._end):
                return None
            start = offset - self.first
            return None if self._is_closed else bytes(self._audio[start : start + FRAME_BYTES])

    @property
    def _end(self) -> int:
        return self.first + len(self._audio)

    def _has_room(self) -> bool:
        return self._end - self._sent < READ_AHEAD_BYTES
