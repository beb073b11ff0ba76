"""A phrase is what the recogniser hears at once. Its words are then shared among its turns."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import TYPE_CHECKING, Self

import numpy as np

from diarist.arrays import Array, Floats
from diarist.clock import FRAME_RATE, FRAME_SAMPLES, seconds
from diarist.events import Revision
from diarist.result import Caption, Word, nearest

if TYPE_CHECKING:
    from diarist.captions.recogniser import Recognition

# A turn's edges may miss a soft consonant, so a phrase takes this much audio beyond them.
LEAD_FRAMES, TAIL_FRAMES = 20, 25
LEAST_FRAMES = 25  # of speech. For less, Whisper tends to make words up.
SCRAP_FRAMES = 50  # a shorter part of a phrase gives its words to the next, and has no caption
DIP_FRAMES = 12  # longer than the silence inside a "p" or a "t"
_PEAK = 2**14


@dataclass
class Hold:
    """The frames in which one turn has the floor."""

    turn: int
    speaker: str
    start: int
    end: int
    is_guess: bool = False  # its speaker is likely to be revised
    since: int = 0  # the latest change of speaker


@dataclass
class Phrase:
    start: int
    pcm: Array  # 16 bits, at a standard level
    holds: list[Hold]
    pause: bool  # whether it ends because its speaker stopped

    @classmethod
    def of(cls, start: int, samples: Floats, holds: list[Hold], pause: bool) -> Self:
        centred = samples - samples.mean()
        pcm = centred * (_PEAK / max(float(np.abs(centred).max()), 1e-9))
        return cls(start, pcm.astype(np.int16), holds, pause)

    @property
    def samples(self) -> Floats:
        return self.pcm / np.float32(2 * _PEAK)

    def captions(self, heard: "Recognition", first_id: int, final: bool = True) -> list[Caption]:
        """One for each run of turns by one speaker. It carries the id of the longest."""
        captions: list[Caption] = []
        for hold, words in self._shares(heard.words):
            start, end = seconds(hold.start), seconds(hold.end)
            placed = [_within(word, start, end) for word in words]
            captions.append(
                Caption(
                    id=first_id + len(captions),
                    turn=hold.turn,
                    speaker=hold.speaker,
                    start=placed[0].start,
                    end=placed[-1].end,
                    text="".join(word.word for word in words).strip(),
                    words=placed,
                    final=final,
                    language=heard.language,
                    pause=False,
                )
            )
        if captions and self.pause:
            captions[-1] = captions[-1].model_copy(update={"pause": True})
        return captions

    def _shares(self, words: list[Word]) -> Iterator[tuple[Hold, list[Word]]]:
        offset, runs = seconds(self.start), list(self._runs())
        runs = [run for run in runs if run.end - run.start >= SCRAP_FRAMES] or runs
        spans = [(seconds(run.start), seconds(run.end)) for run in runs]
        shifted = (
            word.model_copy(update={"start": word.start + offset, "end": word.end + offset})
            for word in words
        )
        for index, share in itertools.groupby(shifted, lambda w: nearest(spans, w.start, w.end)):
            yield runs[index], list(share)

    def _runs(self) -> Iterator[Hold]:
        """A guess is kept apart, so that a revision can mend just its words."""
        for _, group in itertools.groupby(self.holds, attrgetter("speaker", "is_guess", "since")):
            holds = list(group)
            longest = max(holds, key=lambda hold: hold.end - hold.start)
            yield replace(longest, start=holds[0].start, end=holds[-1].end)


def relabel(holds: list[Hold], revision: Revision) -> None:
    speakers = revision.speakers()
    for hold in holds:
        if hold.turn in speakers:
            hold.speaker, hold.is_guess = speakers[hold.turn], False


def has_speech(holds: list[Hold]) -> bool:
    return sum(hold.end - hold.start for hold in holds) >= LEAST_FRAMES


def quietest(samples: Floats) -> tuple[int, float]:
    """The frame in the middle of the deepest dip, and the power there."""
    power = samples.reshape(-1, FRAME_SAMPLES).var(axis=1)
    width = min(DIP_FRAMES, len(power))
    dips = np.convolve(power, np.full(width, 1 / width), "valid")
    return int(dips.argmin()) + width // 2, float(dips.min())


def frame(time_s: float) -> int:
    return round(time_s * FRAME_RATE)


def _within(word: Word, first_s: float, last_s: float) -> Word:
    start, end = (round(min(max(time, first_s), last_s), 2) for time in (word.start, word.end))
    return Word(word=word.word.strip(), start=start, end=end, confidence=round(word.confidence, 2))
