"""Cuts a live stream into phrases: at pauses, at changes of speaker, and before they grow long."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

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
from diarist.events import Progress, Revision, SpeakerEvent, TurnEnd, TurnStart
from diarist.tracking.tracker import GUESS_CONFIDENCE

# A word or two are misheard on their own, so they wait longer for more to follow.
SHORT_FRAMES, SHORT_PAUSE_FRAMES = 150, 80
CHANGE_REACH_FRAMES = 25  # a change with no pause is cut at the quietest moment this near
# From the first length to the second, the dip that ends a phrase goes from this deep to none.
LONG_FRAMES, LONGEST_FRAMES, DEEP_DIP_DB = 600, 1300, 35
NEWEST_FRAMES = 70  # where such a dip is looked for. An older one would make its caption late.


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
    is_quiet: bool = True  # at the live edge

    def hear(self, block: Floats, events: Sequence[SpeakerEvent], last: bool) -> list[Phrase]:
        self.audio = np.concatenate((self.audio, block))
        for event in events:
            self._follow(event)
        phrases: list[Phrase] = []
        while cut := self._next_cut(last):
            phrases += self._phrase(*cut)
            self.skip_to(cut[0])
        keep = min([hold.start for hold in self.holds[:1]] + [self.watermark]) - LEAD_FRAMES
        if keep > self.first:
            self.audio, self.first = self._read(keep, self._edge), keep
        return phrases

    def so_far(self) -> Phrase | None:
        """The phrase that is under way, unless it seems about to end."""
        if self.is_quiet or not (phrase := next(self._phrase(self.watermark, False), None)):
            return None
        # It is all one speaker's, and makes one caption.
        return replace(phrase, holds=[replace(hold, is_guess=False) for hold in phrase.holds])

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
                self.holds.append(Hold(floor.turn, floor.speaker, start, now, is_guess))

    def _next_cut(self, last: bool) -> tuple[int, bool] | None:
        """Where the first phrase ends, and whether its speaker stopped there."""
        if not self.holds:
            return None
        for hold, following in zip(self.holds, self.holds[1:], strict=False):
            gap = following.start - hold.end
            changes = hold.speaker != following.speaker
            if gap >= self._pause_after(hold.end) or (gap and changes):
                return hold.end + min(TAIL_FRAMES, gap // 2), True
            if changes:
                return self._move_change(hold, following), True
        end = self.holds[-1].end
        silent_until = self._edge if self.is_quiet else self.watermark
        if last or (not self.talking and silent_until - end >= self._pause_after(end)):
            return min(end + TAIL_FRAMES, silent_until), True
        return self._dip()

    def _pause_after(self, end: int) -> int:
        is_short = end - self.holds[0].start < SHORT_FRAMES
        return max(self.pause_frames, SHORT_PAUSE_FRAMES * is_short)

    def _move_change(self, hold: Hold, following: Hold) -> int:
        start = max(hold.start + 1, hold.end - CHANGE_REACH_FRAMES)
        end = min(following.end, hold.end + CHANGE_REACH_FRAMES)
        hold.end = following.start = start + quietest(self._read(start, end))[0]
        return hold.end

    def _dip(self) -> tuple[int, bool] | None:
        start, newest = self.holds[0].start, self.watermark - NEWEST_FRAMES
        urgency = (self.watermark - start - LONG_FRAMES) / (LONGEST_FRAMES - LONG_FRAMES)
        if urgency < 0:
            return None
        offset, power = quietest(self._read(newest, self.watermark))
        bar = self._read(start, self.watermark).var() * 10 ** (DEEP_DIP_DB * (urgency - 1) / 10)
        return (newest + offset, False) if urgency >= 1 or power <= bar else None

    def _phrase(self, end: int, pause: bool) -> Iterator[Phrase]:
        holds = [replace(hold, end=min(hold.end, end)) for hold in self.holds if hold.start < end]
        if has_speech(holds):
            start = max(holds[0].start - LEAD_FRAMES, self.done, self.first)
            yield Phrase.of(start, self._read(start, end), holds, pause)
