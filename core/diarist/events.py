"""What a stream says. Times are seconds of audio since it began."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field

from diarist.result import Frozen, Result


class Ready(Frozen):
    """The settings in force."""

    type: Literal["ready"] = "ready"
    stream_id: str
    segmenter: str
    voices: str
    latency: float
    advice: str | None = None
    """How to get a better segmenter or voice model, if `auto` had to settle for less."""


class Numbered(Frozen):
    seq: int
    """Rises by one with each speaker event."""


class TurnStart(Numbered):
    type: Literal["turn_start"] = "turn_start"
    turn: int
    speaker: str
    start: float
    confidence: float
    """From 0 to 1. At 0.25 or less, the voice may be someone who has no label yet."""


class TurnEnd(Numbered):
    type: Literal["turn_end"] = "turn_end"
    turn: int
    speaker: str
    start: float
    end: float


class Change(Numbered):
    """The floor passed to someone else."""

    type: Literal["change"] = "change"
    time: float
    previous: str | None
    speaker: str


class Progress(Numbered):
    """No later event starts or ends a turn before `time`."""

    type: Literal["progress"] = "progress"
    time: float
    speaking: list[str]
    """The best guess at who is talking in the newest audio."""


class Relabel(Frozen):
    turn: int
    speaker: str


class Revision(Numbered):
    """Ended turns, relabelled with hindsight."""

    type: Literal["revision"] = "revision"
    turns: list[Relabel]


class Summary(Numbered, Result):
    """The whole stream, with all revisions applied."""

    type: Literal["summary"] = "summary"


class Error(Frozen):
    type: Literal["error"] = "error"
    code: str
    message: str
    retry_after: int | None = None
    """Seconds to wait before trying again, if the service was full."""


SpeakerEvent = TurnStart | TurnEnd | Change | Progress | Revision | Summary
Event = Annotated[Ready | SpeakerEvent | Error, Field(discriminator="type")]


def as_first_sent(events: Iterable[SpeakerEvent]) -> Result:
    """What a listener who ignores revisions would have made of a finished stream."""
    turns, duration = [], 0.0
    for event in events:
        if isinstance(event, TurnEnd):
            turns.append((event.start, event.end, event.speaker))
        elif isinstance(event, Summary):
            duration = event.duration
    return Result.of(turns, duration)
