"""Lets streams and uploads end or move before the server stops."""

import asyncio
import logging
import multiprocessing
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from diarist_service.batch.uploads import Uploads
from diarist_service.errors import RestartError
from diarist_service.live.link import LAST_WORDS_S, Link

log = logging.getLogger(__name__)

POLL_S = 0.05


class Drain:
    """Streams get `patience_s` to end. Then the port closes, and uploads get as long again."""

    def __init__(self, patience_s: float, uploads: Uploads) -> None:
        self._patience_s, self._uploads = patience_s, uploads
        self._links: set[Link] = set()
        self._task: asyncio.Task[None] | None = None
        self._deadline = float("inf")  # for streams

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
        """Go ahead of uvicorn's signal handler, which would close every socket at once."""
        stop, loop = signal.getsignal(signal.SIGTERM), asyncio.get_running_loop()
        if not callable(stop) or threading.current_thread() is not threading.main_thread():
            return

        def begin(streams_s: float) -> None:
            self._deadline = min(self._deadline, time.monotonic() + streams_s)
            self._task = self._task or loop.create_task(
                self._run(lambda: stop(signal.SIGTERM, None))
            )

        def on_interrupt(*_: object) -> None:
            """Ctrl-C does not wait for streams, and uvicorn gives up on uploads at a second one."""
            stop(signal.SIGINT, None)
            loop.call_soon_threadsafe(begin, 0)

        def follow(supervisor: multiprocessing.process.BaseProcess) -> None:
            """If that is killed, the port must soon be free for the one that replaces it."""
            supervisor.join()
            with suppress(RuntimeError):  # the loop has ended already
                loop.call_soon_threadsafe(begin, 0)

        signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(begin, self._patience_s))
        signal.signal(signal.SIGINT, on_interrupt)
        if supervisor := multiprocessing.parent_process():
            threading.Thread(target=follow, args=(supervisor,), daemon=True).start()

    async def _run(self, stop: Callable[[], object]) -> None:
        log.info("Draining", extra={"streams": len(self._links)})
        while self._links and time.monotonic() < self._deadline + LAST_WORDS_S:
            for link in self._links:
                if link.can_move or time.monotonic() > self._deadline:
                    link.cut_off(RestartError())
            await asyncio.sleep(POLL_S)
        stop()
        await asyncio.sleep(self._patience_s)
        self._uploads.interrupt(RestartError())
