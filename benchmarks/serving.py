"""A service on loopback for a benchmark to load, and what it uses."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import httpx
import psutil

from benchmarks import running


@dataclass(frozen=True)
class Server:
    process: psutil.Process
    http: str
    ws: str

    def cpu_s(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self._family())

    def memory_mb(self) -> float:
        return sum(process.memory_info().rss for process in self._family()) / 1e6

    def _family(self) -> list[psutil.Process]:
        """Those that serve streams. Batch workers have a lower priority."""
        family = [self.process, *self.process.children(recursive=True)]
        return [process for process in family if process.nice() == self.process.nice()]


@contextmanager
def service(*options: str, **variables: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [running.DIARIST, "serve", "--host=127.0.0.1", f"--port={port}", *options]
    with tempfile.TemporaryDirectory() as data, tempfile.TemporaryFile() as log:
        own = os.environ | {"DIARIST_DATA_DIR": data, "DIARIST_API_KEYS": ""} | variables
        with subprocess.Popen(command, env=own, stderr=log) as process:
            try:
                server = Server(
                    psutil.Process(process.pid),
                    *(f"{s}://127.0.0.1:{port}" for s in ("http", "ws")),
                )
                while not _is_idle(server):
                    if process.poll() is not None:
                        log.seek(0)
                        raise SystemExit(f"the service did not start:\n{log.read().decode()}")
                yield server
            finally:
                process.terminate()


def _is_idle(server: Server) -> bool:
    """Every one of its processes has loaded its models."""
    with suppress(psutil.NoSuchProcess, httpx.TransportError):
        family = [server.process, *server.process.children(recursive=True)]
        before = [process.cpu_times().user for process in family]
        time.sleep(0.5)
        busy_s = sum(process.cpu_times().user for process in family) - sum(before)
        return httpx.get(f"{server.http}/health", trust_env=False).is_success and busy_s < 0.05
    return False
