"""Limits how much of the serving process one caller's threads can use at a time.

Python runs one thread at a time, so each busy thread delays every stream in its process.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock, Semaphore
from weakref import WeakValueDictionary

from diarist.cores import cores
from diarist_service.keys import Caller

QUICK_S = 0.002  # of CPU. Parsing that takes longer is followed by a rest this many times as long.
REST_FACTOR = 15

_lock = Lock()
_semaphores: WeakValueDictionary[tuple[str, ...], Semaphore] = WeakValueDictionary()


class Ration:
    """All the rations of one caller count together."""

    def __init__(self, caller: Caller) -> None:
        # One more than the cores keeps them busy, since a step also waits for Python's lock.
        self._token = _semaphore(cores() + 1, "steps", caller.owner, caller.token)
        self._key = _semaphore(cores() + 2, "steps", caller.owner)
        self._token_parser = _semaphore(1, "parsing", caller.owner, caller.token)
        self._key_parser = _semaphore(1, "parsing", caller.owner)

    @contextmanager
    def step(self) -> Iterator[None]:
        """Around one step of a stream. A caller with many streams queues behind itself."""
        with self._token, self._key:
            yield

    @contextmanager
    def parsing(self) -> Iterator[None]:
        """Around parsing what the caller sent, whose cost the caller chooses.

        The key's other requests wait meanwhile, so nothing inside may wait for the network.
        """
        with self._token_parser:
            began_s = time.thread_time()
            try:
                with self._key_parser:
                    yield
            finally:
                if (spent_s := time.thread_time() - began_s) > QUICK_S:
                    time.sleep(REST_FACTOR * spent_s)


def _semaphore(size: int, *name: str) -> Semaphore:
    with _lock:
        return _semaphores.setdefault(name, Semaphore(size))
