"""The open streams of a machine, as empty files in a folder that all its processes see.

A file's name says whose stream it is and what it costs. Its modification time is when the stream
last had audio. A killed process's streams stop counting by themselves.
"""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self, get_args

import psutil

from diarist_service.keys import Caller

# Any process takes a stream's place away by renaming its file. Its own process then ends it.
State = Literal["open", "displaced", "replaced"]


@dataclass(frozen=True)
class Mark:
    caller: Caller = field(compare=False)
    share: float
    stream_id: str
    pid: int = field(default_factory=os.getpid)
    opened_ns: int = field(default_factory=time.time_ns)
    unique: str = field(default_factory=lambda: os.urandom(4).hex())

    @classmethod
    def parse(cls, name: str) -> Self:
        owner, token, share, stream_id, pid, opened_ns, unique = name.split("_")
        return cls(Caller(owner, token), float(share), stream_id, int(pid), int(opened_ns), unique)

    @property
    def name(self) -> str:
        whose = f"{self.caller.owner}_{self.caller.token}"
        return f"{whose}_{self.share}_{self.stream_id}_{self.pid}_{self.opened_ns}_{self.unique}"


class Marks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def add(self, mark: Mark) -> None:
        self._path(mark, "open").touch()

    def remove(self, mark: Mark) -> None:
        for state in get_args(State):
            self._path(mark, state).unlink(missing_ok=True)

    def take_away(self, mark: Mark, state: State) -> None:
        with suppress(FileNotFoundError):
            self._path(mark, "open").rename(self._path(mark, state))

    def having(self, state: State) -> list[Mark]:
        marks = [Mark.parse(path.stem) for path in self._folder.glob(f"*.{state}")]
        alive = set(filter(psutil.pid_exists, {mark.pid for mark in marks}))
        return [mark for mark in marks if mark.pid in alive]

    def note_audio(self, mark: Mark, when: float) -> None:
        with suppress(FileNotFoundError):
            os.utime(self._path(mark, "open"), (when, when))

    def quiet_s(self, mark: Mark) -> float:
        """For how long the stream has had no audio."""
        with suppress(FileNotFoundError):
            return time.time() - self._path(mark, "open").stat().st_mtime
        return 0.0

    def _path(self, mark: Mark, state: str) -> Path:
        return self._folder / f"{mark.name}.{state}"
