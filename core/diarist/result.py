"""Who spoke when."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Seconds = Annotated[float, Field(ge=0, le=1e9)]
_T = TypeVar("_T")
# Validation stops at the first bad item. A report on each would cost far more than the input.
Items = Annotated[list[_T], Field(fail_fast=True)]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, use_attribute_docstrings=True)


class Turn(Frozen):
    """One person talking without a pause, from `start` to `end` seconds."""

    speaker: str
    start: Seconds
    end: Seconds


class Word(Frozen):
    word: str
    """With its punctuation."""
    start: Seconds
    end: Seconds
    confidence: float


class Caption(Frozen):
    """Words of one turn. On a stream, it replaces any earlier caption with its `id`."""

    type: Literal["caption"] = "caption"
    id: int
    turn: int
    speaker: str
    start: Seconds
    end: Seconds
    text: str
    """Empty only where an interim caption is withdrawn."""
    words: Items[Word]
    final: bool
    """Its words will not change. Its speaker may, after a revision."""
    language: str
    pause: bool
    """Whether the speaker stopped here."""


def if_any() -> Any:
    """A field that is left out of JSON while it is None."""
    return Field(None, exclude_if=lambda value: value is None)


class Result(Frozen):
    duration: float
    """Seconds of audio."""
    turns: Items[Turn]
    """In order of start. Turns of different speakers may overlap."""
    speakers: Items[str]
    """In order of arrival."""
    captions: Items[Caption] | None = if_any()
    """If they were asked for. A stream sends them as events."""
    voiceprints: Annotated[dict[str, str], Field(fail_fast=True)] | None = if_any()
    """If they were asked for, by speaker."""
    advice: str | None = if_any()
    """Why captions that were asked for are missing, in whole or in part."""

    @classmethod
    def of(cls, turns: Iterable[tuple[float, float, str]], duration: float) -> Self:
        """From (start, end, speaker) in any order. One speaker's turns that touch are joined."""
        joined: list[Turn] = []
        latest: dict[str, int] = {}
        for start, end, speaker in sorted(turns):
            if speaker in latest and start <= (last := joined[latest[speaker]]).end:
                longer = Turn(speaker=speaker, start=last.start, end=max(end, last.end))
                joined[latest[speaker]] = longer
            else:
                latest[speaker] = len(joined)
                joined.append(Turn(speaker=speaker, start=start, end=end))
        return cls(duration=duration, turns=joined, speakers=list(latest))

    def talk_time(self) -> dict[str, float]:
        """Seconds for each speaker."""
        totals = dict.fromkeys(self.speakers, 0.0)
        for turn in self.turns:
            totals[turn.speaker] += turn.end - turn.start
        return totals

    def overlaps(self) -> list[tuple[float, float]]:
        """The (start, end) of each stretch in which several people talk."""
        shared, free = [], 0.0
        for turn in self.turns:
            if turn.start < free:
                shared.append((turn.start, min(turn.end, free), ""))
            free = max(free, turn.end)
        return [(turn.start, turn.end) for turn in Result.of(shared, self.duration).turns]

    def one_at_a_time(self) -> "Result":
        """Without overlap: whoever has the floor keeps it until their turn ends."""
        turns, free = [], 0.0
        for turn in self.turns:
            if turn.end > free:
                turns.append((max(turn.start, free), turn.end, turn.speaker))
                free = turn.end
        alone = Result.of(turns, self.duration)
        shown = self.model_copy(update={"turns": alone.turns, "speakers": alone.speakers})
        return shown if self.captions is None else shown.with_captions(self.captions)

    def with_captions(self, captions: Iterable[Caption]) -> Self:
        """With these captions, each numbered with the turn of its own speaker that it fits best.

        `turn` counts `turns` from 1, and is 0 if the speaker has none.
        """
        numbers: dict[str, list[int]] = defaultdict(list)
        spans: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for number, turn in enumerate(self.turns, 1):
            numbers[turn.speaker].append(number)
            spans[turn.speaker].append((turn.start, turn.end))

        def number_of(caption: Caption) -> int:
            own = spans[caption.speaker]
            return numbers[caption.speaker][nearest(own, caption.start, caption.end)] if own else 0

        numbered = [caption.model_copy(update={"turn": number_of(caption)}) for caption in captions]
        return self.model_copy(update={"captions": numbered})


def label(number: int) -> str:
    return f"S{number}"


def nearest(spans: Sequence[tuple[float, float]], start: float, end: float) -> int:
    """Which span overlaps the most, or is closest. They are in order and do not overlap."""
    first = max(0, bisect.bisect_left(spans, (start, start)) - 1)
    last = min(len(spans), bisect.bisect_right(spans, (end, end)) + 1)
    return max(range(first, last), key=lambda n: min(spans[n][1], end) - max(spans[n][0], start))
