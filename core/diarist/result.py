"""Who spoke when."""

import bisect
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

Seconds = Annotated[float, Field(ge=0, le=1e9)]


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
    words: list[Word]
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
    turns: list[Turn]
    """In order of start. Turns of different speakers may overlap."""
    speakers: list[str]
    """In order of arrival."""
    captions: list[Caption] | None = if_any()
    """If they were asked for. A stream sends them as events."""
    voiceprints: dict[str, str] | None = if_any()
    """If they were asked for, by speaker."""
    advice: str | None = if_any()
    """Why there are no captions, if they were asked for."""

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
        starts = [turn.start for turn in alone.turns]
        captions = self.captions and [
            caption.model_copy(update={"turn": bisect.bisect(starts, caption.start)})
            for caption in self.captions
        ]
        changed = {"turns": alone.turns, "speakers": alone.speakers, "captions": captions}
        return self.model_copy(update=changed)


def label(number: int) -> str:
    return f"S{number}"
