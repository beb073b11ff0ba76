"""Cuts a live stream into phrases: at pauses, at changes of speaker, and before they grow long."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from diarist.arrays import Floats
from diarist.captions.phrases import (
    LEAD_FRAMES,
    TAIL_FRAMES,
    Hold,
    Phrase,
    frame,
    has_speech,
    quietest,
    relabel,
)
from diarist.clock import FRAME_SAMPLES
from diarist.events import Change, Progress, Revision, SpeakerEvent, TurnEnd, TurnStart
from diarist.tracking.tracker import GUESS_CONFIDENCE

# A word or two are misheard on their own, so they wait longer for more to follow.
SHORT_FRAMES, SHORT_PAUSE_FRAMES = 150, 80
# From the first length to the second, the dip that ends a phrase goes from this deep to none.
LONG_FRAMES, LONGEST_FRAMES, DEEP_DIP_DB = 600, 1200, 35
NEWEST_FRAMES = 56  # where such a dip is looked for. An older one would make its caption late.


class _Cut(NamedTuple):
    end: int
    pause: bool  # whether the speaker stopped there
    holds: int | None = None  # how many the phrase takes, if not just those before its end


@dataclass
class Phraser:
    """It depends on the samples and the speaker events alone, so phrases do too."""

    pause_frames: int
    audio: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    first: int = 0  # the frame at which `audio` starts
    done: int = 0  # no phrase takes audio from before here
    watermark: int = 0
    talking: dict[int, TurnStart] = field(default_factory=dict)  # the first has the floor
    holds: list[Hold] = field(default_factory=list)  # that are in no phrase yet
    changed: int = 0  # when the floor last passed
    is_quiet: bool = True  # at the live edge

    def hear(
        self, block: Floats, events: Sequence[SpeakerEvent], quiet: int | None
    ) -> list[Phrase]:
        """From the watermark, nobody seems to talk before frame `quiet`. None means for good."""
        self.audio = np.concatenate((self.audio, block))
        for event in events:
            self._follow(event)
        phrases: list[Phrase] = []
        while cut := self._next_cut(quiet):
            phrases += self._phrase(cut)
            del self.holds[: cut.holds or 0]
            self.skip_to(cut.end)
        keep = min([hold.start for hold in self.holds[:1]] + [self.watermark]) - LEAD_FRAMES
        if keep > self.first:
            self.audio, self.first = self._read(keep, self._edge), keep
        return phrases

    def so_far(self) -> Phrase | None:
        """The phrase that is under way, unless it seems about to end."""
        return None if self.is_quiet else next(self._phrase(_Cut(self.watermark, False)), None)

    def skip_to(self, done: int) -> None:
        self.done = done
        self.holds = [replace(h, start=max(h.start, done)) for h in self.holds if h.end > done]

    @property
    def _edge(self) -> int:
        return self.first + len(self.audio) // FRAME_SAMPLES

    def _read(self, start: int, end: int) -> Floats:
        return self.audio[(start - self.first) * FRAME_SAMPLES : (end - self.first) * FRAME_SAMPLES]

    def _follow(self, event: SpeakerEvent) -> None:
        match event:
            case TurnStart():
                self._advance(frame(event.start))
                self.talking[event.turn] = event
            case TurnEnd():
                self._advance(frame(event.end))
                del self.talking[event.turn]
            case Change():
                self.changed = frame(event.time)
            case Revision():
                relabel(self.holds, event)
            case Progress():
                self._advance(frame(event.time))
                self.is_quiet = not event.speaking

    def _advance(self, now: int) -> None:
        start, self.watermark = max(self.watermark, self.done), now
        if self.talking and now > start:
            floor = next(iter(self.talking.values()))
            if self.holds and self.holds[-1].turn == floor.turn:
                self.holds[-1].end = now
            else:
                is_guess = floor.confidence <= GUESS_CONFIDENCE
                self.holds.append(
                    Hold(floor.turn, floor.speaker, start, now, is_guess, self.changed)
                )

    def _next_cut(self, quiet: int | None) -> _Cut | None:
        """Where the first phrase ends, if that is known yet."""
        if not self.holds:
            return None
        for count, (hold, following) in enumerate(itertools.pairwise(self.holds), 1):
            gap, changes = following.start - hold.end, hold.speaker != following.speaker
            if gap >= self._pause_after(hold.end) or (gap and changes):
                return _Cut(hold.end + min(TAIL_FRAMES, gap // 2), True)
            if changes:  # with no pause, so the audio is cut at the quietest moment near it
                start = max(hold.start, hold.end - LEAD_FRAMES)
                around = self._read(start, min(following.end, hold.end + LEAD_FRAMES))
                return _Cut(start + quietest(around)[0], True, count)
        end = self.holds[-1].end
        if quiet is None or quiet - end >= self._pause_after(end):
            return _Cut(min(end + TAIL_FRAMES, quiet or self._edge), True)
        return self._dip()

    def _pause_after(self, end: int) -> int:
        is_short = end - self.holds[0].start < SHORT_FRAMES
        return max(self.pause_frames, SHORT_PAUSE_FRAMES * is_short)

    def _dip(self) -> _Cut | None:
        start, newest = self.holds[0].start, self.watermark - NEWEST_FRAMES
        urgency = (self.watermark - start - LONG_FRAMES) / (LONGEST_FRAMES - LONG_FRAMES)
        if urgency < 0:
            return None
        offset, power = quietest(self._read(newest, self.watermark))
        bar = self._read(start, self.watermark).var() * 10 ** (DEEP_DIP_DB * (urgency - 1) / 10)
        return _Cut(newest + offset, False) if urgency >= 1 or power <= bar else None

    def _phrase(self, cut: _Cut) -> Iterator[Phrase]:
        taken = (hold for hold in self.holds[: cut.holds] if hold.start < cut.end)
        holds = [replace(hold, end=min(hold.end, cut.end)) for hold in taken]
        if has_speech(holds):
            start = max(holds[0].start - LEAD_FRAMES, self.done, self.first)
            yield Phrase.of(start, self._read(start, cut.end), holds, cut.pause)
