"""Turns new streams away before they would make the others late."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
from filelock import FileLock

from diarist import Diarizer
from diarist.cores import cores
from diarist_service.errors import FullError
from diarist_service.live.pacing import recent_lag
from diarist_service.settings import Settings

# The share of a core that each stage of a real-time stream needs. Only the sums were measured.
SEGMENTER_CORES = {"neural": 0.022, "bic": 0.006, "kcd": 0.007}
VOICES_CORES = {"embedding": 0.014, "gaussian": 0.002}
CAPTION_CORES = (
    0.15  # for final captions with the default recogniser. Interim ones use what is left.
)
USABLE = 0.85  # of the cores. Nearer to 1, steps queue behind each other.
# Python runs one thread at a time, so any stream takes about this share of its process.
PYTHON_CORES = 0.009
# On a slower or busier machine than those costs assume, late streams keep new ones out.
LATE_S, FEW_STREAMS = 0.5, 8


class Level(NamedTuple):
    streams: int
    load: float  # 1 is full


class Admission:
    """Each open stream is an empty file, named for its process and its share of the machine.

    All workers see the same folder, and a killed worker's streams stop counting by themselves.
    """

    def __init__(self, settings: Settings, folder: Path) -> None:
        self._most = settings.max_streams
        self._cores, self._processes = cores(), settings.workers
        self._folder, self._lock = folder, FileLock(folder / "streams.lock")

    @contextmanager
    def place(self, diarizer: Diarizer) -> Iterator[None]:
        cost = SEGMENTER_CORES[diarizer.segmenter] + VOICES_CORES[diarizer.voices]
        cost += CAPTION_CORES * diarizer.options.captions
        needed = max(cost / self._cores, PYTHON_CORES / self._processes) / USABLE
        share = 1 / self._most if self._most else needed
        mark = self._folder / f"{os.getpid()}_{share}_{uuid.uuid4().hex}.stream"
        with self._lock:
            level = self.level()
            if level.streams and round(level.load + share, 6) > 1:
                raise FullError(
                    f"the service is full, with {level.streams} streams (DIARIST_MAX_STREAMS)"
                )
            if not self._most and level.streams >= FEW_STREAMS and recent_lag.seconds > LATE_S:
                raise FullError(
                    f"the service is full: its {level.streams} streams are falling behind"
                )
            mark.touch()
        try:
            yield
        finally:
            mark.unlink(missing_ok=True)

    def level(self) -> Level:
        marks = [mark.name.split("_") for mark in self._folder.glob("*.stream")]
        alive = {pid for pid in {pid for pid, *_ in marks} if psutil.pid_exists(int(pid))}
        shares = [float(share) for pid, share, _ in marks if pid in alive]
        return Level(len(shares), sum(shares))
