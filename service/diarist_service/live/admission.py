"""Turns new streams away before they would make the others late, and keeps the places fair."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from diarist import Diarizer
from diarist.cores import cores
from diarist.options import AudioFormat
from diarist_service.errors import DisplacedError, FullError, ReplacedError
from diarist_service.fairness.shares import to_displace
from diarist_service.keys import Caller
from diarist_service.live import costs
from diarist_service.live.link import Link
from diarist_service.live.marks import Mark, Marks
from diarist_service.live.pacing import recent_lag
from diarist_service.settings import Settings

# On a slower or busier machine than the costs assume, late streams keep new ones out.
LATE_S, FEW_STREAMS = 0.5, 8
PAUSED_S = 5  # a stream with no audio for this long loses its place before its caller's others


class Level(NamedTuple):
    streams: int
    load: float  # 1 is full


@dataclass(eq=False)
class Place:
    """One stream's part of the machine."""

    mark: Mark
    diarizer: Diarizer
    link: Link | None


class Admission:
    def __init__(self, settings: Settings, folder: Path) -> None:
        self._most = settings.max_streams
        self._cores, self._processes = cores(), settings.workers
        self._marks, self._lock = Marks(folder), FileLock(folder / "streams.lock")
        self._places: set[Place] = set()  # those in this process

    @contextmanager
    def place(
        self,
        diarizer: Diarizer,
        link: Link | None = None,
        audio: AudioFormat | None = None,
        stream_id: str = "",
        replaces: str = "",
    ) -> Iterator[Place]:
        """Hold a place, or raise `FullError`. If it is taken away, `link` is cut off.

        `replaces` is the id of a stream of the same key whose connection is dead, as far as its
        client knows. That stream's place is given to this one.
        """
        mark = Mark(link.caller if link else Caller(), self._share(diarizer, audio), stream_id)
        with self._lock:
            held = self._marks.having("open")
            own = [old for old in held if old.caller.owner == mark.caller.owner]
            dead = [old for old in own if replaces and old.stream_id == replaces]
            self._make_room(mark, held, dead)
            for old in dead:
                self._marks.take_away(old, "replaced")
            self._marks.add(mark)
        self._places.add(place := Place(mark, diarizer, link))
        try:
            yield place
        finally:
            self._places.remove(place)
            self._marks.remove(place.mark)

    def resize(self, place: Place, audio: AudioFormat) -> None:
        """Charge for the audio's width, once that is known. It may raise `FullError`."""
        old, new = place.mark, replace(place.mark, share=self._share(place.diarizer, audio))
        if new.share > old.share:
            with self._lock:
                self._make_room(new, self._marks.having("open"), [old])
                self._marks.add(new)
                place.mark = new
                self._marks.remove(old)

    def level(self) -> Level:
        marks = self._marks.having("open")
        return Level(len(marks), sum(mark.share for mark in marks))

    def sweep(self) -> None:
        """End this process's streams that have lost their places, and note which have audio."""
        displaced, replaced = set(self._marks.having("displaced")), self._marks.having("replaced")
        for place in self._places.copy():
            if place.link and place.mark in replaced:
                place.link.cut_off(ReplacedError())
            elif place.link and place.mark in displaced:
                place.link.cut_off(DisplacedError("DIARIST_MAX_STREAMS"))
            elif place.link:
                self._marks.note_audio(place.mark, place.link.idleness.audio_at)

    def _share(self, diarizer: Diarizer, audio: AudioFormat | None) -> float:
        if self._most:
            return 1 / self._most
        return costs.share(diarizer, audio, self._cores, self._processes)

    def _make_room(self, wanted: Mark, held: list[Mark], leaving: list[Mark]) -> None:
        """Displace the streams of callers who have more than their share, or raise `FullError`."""
        load = sum(mark.share for mark in held)
        is_late = not self._most and len(held) >= FEW_STREAMS and recent_lag.seconds > LATE_S
        # While streams are late, the machine is full with what it has.
        room = load if is_late else max(1, load)
        staying = sorted((mark for mark in held if mark not in leaving), key=self._first_to_go)
        if (displaced := to_displace(staying, wanted, room)) is None:
            raise FullError(
                f"the service is full: its {len(held)} streams are falling behind"
                if is_late
                else f"the service is full, with {len(held)} streams (DIARIST_MAX_STREAMS)"
            )
        for mark in displaced:
            self._marks.take_away(mark, "displaced")

    def _first_to_go(self, mark: Mark) -> tuple[bool, int]:
        """Paused streams, and then the newest, which have the least to lose."""
        return self._marks.quiet_s(mark) < PAUSED_S, -mark.opened_ns
