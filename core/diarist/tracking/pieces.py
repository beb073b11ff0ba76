"""Cuts each slot's runs of speech into pieces that are worth describing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from diarist.arrays import Floats, Ints, stretches
from diarist.audio.ring import Ring
from diarist.segmenters.base import Segmentation
from diarist.tracking import repeats
from diarist.voices.base import Evidence

# Hints: how strongly the segmenter's output says that two pieces are one person (+) or two (-).
SAME_RUN = 1.0
SAME_SLOT = 0.8
OTHER_SLOT = -0.8
ACROSS_CHANGE = 0.5  # detectors are set to miss little, so most changes without a pause are false
HINT_FRAMES = 300  # after a pause this long, a slot says nothing about who is in it

SCRAP_FRAMES = 25  # too little speech to stand on its own
LEAST_DRAFT_FRAMES = 120  # if there is that much audio
REDRAFT_FRAMES = 45  # a draft is redone when it could be this much longer
OVERLAP_WEIGHT = 0.1  # of a piece that has someone else's voice in it


@dataclass(frozen=True)
class Piece:
    """Speech of one voice. A draft of a piece that is still growing has the same key."""

    key: int
    frames: Ints
    weight: float  # how much it tells, in seconds of clean speech
    hints: dict[int, float]  # about earlier pieces, by key
    signatures: Floats = field(default_factory=repeats.no_signatures)


@dataclass(frozen=True, order=True)
class Span:
    """Frames that belong to whoever the piece `key` belongs to."""

    start: int
    end: int
    key: int


@dataclass(frozen=True)
class Needs:
    """What one step of cutting must satisfy."""

    evidence: Evidence
    due: int  # every frame before this one is about to be labelled
    # The tracker's view of a piece, by key: its speaker is beyond doubt, or is nobody known.
    is_sure: Callable[[int], bool] = lambda _: False
    is_stranger: Callable[[int], bool] = lambda _: False


@dataclass
class Run:
    """Speech in one slot, with no pause and no change."""

    slot: int
    key: int  # its latest piece
    hints: dict[int, float]
    onset: int
    start: int  # of what has no final description
    end: int  # of what is committed
    reach: int  # the end, counting the segmenter's guess at the future
    drafted: int = 0  # how far a draft of its first piece goes
    is_open: bool = True

    @property
    def described(self) -> bool:
        return self.start > self.onset


@dataclass
class Cutter:
    activity: Ring  # [frames, slots]
    keys: Ring  # the piece behind each committed frame, or 0. [frames, slots]
    runs: dict[int, Run] = field(default_factory=dict)  # the latest in each slot
    last_key: int = 0

    @classmethod
    def blank(cls, frames: int, slots: int) -> Self:
        return cls(Ring.empty(frames, slots, dtype=bool), Ring.empty(frames, slots, dtype=np.int32))

    @property
    def committed(self) -> int:
        return self.keys.end

    def cut(self, step: Segmentation, commit: int, needs: Needs) -> Iterator[Piece]:
        """Take a segmenter's step. Each piece should be tracked before the next is asked for."""
        start = self.committed
        self.activity.write(start, step.activity)
        self.keys.append(np.zeros((commit - start, step.activity.shape[1]), np.int32))
        for run in self.runs.values():
            run.reach = run.end
        for first, last, slot in _by_start(step.activity, start):
            if first >= commit:
                break
            for run in self.runs.values():
                if run.is_open and run.reach < first:
                    yield from self._close(run, needs)
            if slot not in self.runs or not self.runs[slot].is_open:
                self._begin(slot, first)
            run = self.runs[slot]
            run.end, run.reach = min(last, commit), last
            self._mark(run, first)
            for change in step.changes:
                yield from self._break(self.runs[slot], change, needs)

        for run in sorted(self.runs.values(), key=lambda run: run.start):
            if run.is_open and (run.reach < commit or commit == self.activity.end):
                yield from self._close(run, needs)
            elif run.is_open:
                yield from self._full_pieces(run, min(run.reach, step.vetted), needs)
                if not run.described and run.start < needs.due:
                    yield from self._drafts(run, step.vetted, needs)

    def spans(self, start: int, end: int) -> list[Span]:
        keys = self.keys.read(start, end)
        return [Span(a, b, int(keys[a - start, slot])) for a, b, slot in _by_start(keys, start)]

    def keys_in_use(self, since: int) -> set[int]:
        """The pieces that frames from `since` on may be labelled by."""
        return {run.key for run in self.runs.values()} | {
            span.key for span in self.spans(since, self.committed)
        }

    def keys_at_edge(self) -> list[int]:
        """The latest piece of each slot that is active in the newest frame."""
        (active,) = self.activity.read(self.activity.end - 1, self.activity.end)
        return [run.key for slot, run in self.runs.items() if active[slot]]

    def quiet_until(self, start: int) -> int:
        """The first frame from `start` on in which someone seems to talk, or else the newest."""
        talking = self.activity.read(start, self.activity.end).any(axis=1)
        return start + int(np.append(talking, True).argmax())

    def _begin(self, slot: int, onset: int) -> Run:
        hints = {}
        last = max(self.runs.values(), key=lambda run: run.end, default=None)
        if last and onset - last.end < HINT_FRAMES:
            hints[last.key] = SAME_SLOT if last.slot == slot else OTHER_SLOT
        self.last_key += 1
        self.runs[slot] = Run(slot, self.last_key, hints, onset, onset, onset, onset)
        return self.runs[slot]

    def _break(self, run: Run, change: int, needs: Needs) -> Iterator[Piece]:
        """Let a new run take over at a change, or as soon after it as is still undescribed."""
        if change < run.onset + SCRAP_FRAMES:
            if change > run.onset - SCRAP_FRAMES:
                run.hints = {key: min(hint, 0) for key, hint in run.hints.items()}
            return
        onset, end, reach = max(change, run.start), run.end, run.reach
        if onset >= end:
            run.reach = min(reach, max(change, end)) if change >= end else reach
        elif reach - onset >= SCRAP_FRAMES:
            run.end = onset
            yield from self._close(run, needs)
            before, run = run.key, self._begin(run.slot, onset)
            run.hints, run.end, run.reach = {before: ACROSS_CHANGE}, end, reach
            self._mark(run, onset)

    def _full_pieces(self, run: Run, reach: int, needs: Needs) -> Iterator[Piece]:
        if run.drafted - run.start >= needs.evidence.draft_frames and needs.is_sure(run.key):
            run.start = run.drafted
        while run.start < run.end and (end := run.start + needs.evidence.piece_frames) <= reach:
            yield self._final_piece(run, end, needs.evidence)

    def _drafts(self, run: Run, vetted: int, needs: Needs) -> Iterator[Piece]:
        """Keep to audio that is known to be one voice, unless a stranger needs more to be named."""
        cautious = min(run.reach, max(vetted, run.start + LEAST_DRAFT_FRAMES))
        if not run.drafted or cautious - run.drafted >= REDRAFT_FRAMES:
            run.drafted = cautious
            yield self._piece(run, cautious, needs.evidence)
        if run.reach - run.drafted >= REDRAFT_FRAMES and needs.is_stranger(run.key):
            run.drafted = run.reach
            yield self._piece(run, run.reach, needs.evidence)

    def _close(self, run: Run, needs: Needs) -> Iterator[Piece]:
        run.is_open, run.reach = False, run.end
        yield from self._full_pieces(run, run.end, needs)
        if run.described:
            worthwhile = run.end - run.start >= needs.evidence.least_frames
        else:
            worthwhile = not run.drafted or abs(run.end - run.drafted) >= REDRAFT_FRAMES
        if worthwhile:
            yield self._final_piece(run, run.end, needs.evidence)

    def _final_piece(self, run: Run, end: int, evidence: Evidence) -> Piece:
        if run.described:
            self.last_key += 1
            run.key, run.hints = self.last_key, {run.key: SAME_RUN}
            self._mark(run, run.start)
        piece = self._piece(run, end, evidence)
        run.start = end
        return piece

    def _piece(self, run: Run, end: int, evidence: Evidence) -> Piece:
        """Only the frames that the run has to itself, if there are enough."""
        (solo,) = (self.activity.read(run.start, end).sum(axis=1) == 1).nonzero()
        if len(solo) >= min(SCRAP_FRAMES, end - run.start):
            return Piece(run.key, run.start + solo, evidence.weight(len(solo)), run.hints)
        weight = OVERLAP_WEIGHT * evidence.weight(end - run.start)
        return Piece(run.key, np.arange(run.start, end), weight, run.hints)

    def _mark(self, run: Run, start: int) -> None:
        keys = self.keys.read(start, run.end)
        keys[:, run.slot] = run.key
        self.keys.write(start, keys)


def _by_start(slots: Ints, offset: int) -> list[tuple[int, int, int]]:
    """(start, end, slot) of every stretch in every slot."""
    return sorted(
        (offset + start, offset + end, slot)
        for slot in np.flatnonzero(slots.any(axis=0)).tolist()
        for start, end in stretches(slots[:, slot])
    )
