"""On SIGTERM, lets the open streams end or move before the server stops."""

import asyncio
import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from diarist_service.errors import RestartError
from diarist_service.live.link import Link

log = logging.getLogger(__name__)

POLL_S = 0.05
LAST_WORDS_S = 5  # for a stream that was cut off to send what it still has


class Drain:
    def __init__(self, patience_s: float) -> None:
        self._patience_s = patience_s
        self._links: set[Link] = set()
        self._task: asyncio.Task[None] | None = None

    def check(self) -> None:
        if self._task:
            raise RestartError

    @contextmanager
    def watching(self, link: Link) -> Iterator[None]:
        self.check()
        self._links.add(link)
        try:
            yield
        finally:
            self._links.remove(link)

    def install(self) -> None:
        """Go ahead of uvicorn's handler, which would close every socket at once."""
        stop, loop = signal.getsignal(signal.SIGTERM), asyncio.get_running_loop()
        if not callable(stop) or threading.current_thread() is not threading.main_thread():
            return

        def begin() -> None:
            self._task = self._task or loop.create_task(
                self._run(lambda: stop(signal.SIGTERM, None))
            )

        signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(begin))

    async def _run(self, stop: Callable[[], object]) -> None:
        log.info("Draining", extra={"streams": len(self._links)})
        deadline = time.monotonic() + self._patience_s
        while self._links and time.monotonic() < deadline + LAST_WORDS_S:
            for link in self._links:
                if link.can_move or time.monotonic() > deadline:
                    link.cut_off()
            await asyncio.sleep(POLL_S)
        stop()
