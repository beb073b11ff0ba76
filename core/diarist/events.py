"""What a stream says. Times are seconds of audio since it began."""

from typing import Annotated, Literal

from pydantic import Field

from diarist.result import Caption, Frozen, Result


class Ready(Frozen):
    """The settings in force."""

    type: Literal["ready"] = "ready"
    stream_id: str
    segmenter: str
    voices: str
    latency: float
    captions: bool = False
    advice: str | None = None
    """How to get a model that was wanted and could not be had."""
    offset: int | None = None
    """For raw PCM: the byte of the stream's audio that must be sent next. 0 unless it resumes."""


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

    def speakers(self) -> dict[int, str]:
        """By turn."""
        return {change.turn: change.speaker for change in self.turns}


class Summary(Numbered, Result):
    """The whole stream, with all revisions applied."""

    type: Literal["summary"] = "summary"


class VoiceprintReply(Frozen):
    """The answer to a `voiceprint` frame. The stream goes on, even if there is none to give."""

    type: Literal["voiceprint"] = "voiceprint"
    speaker: str
    voiceprint: str | None = None
    message: str | None = None
    """Why there is none."""


class Checkpoint(Frozen):
    """The stream is safe up to here. To go on after a fault, connect with `resume=<token>`."""

    type: Literal["checkpoint"] = "checkpoint"
    token: str
    offset: int
    """Bytes of audio since the stream began. A client that resumes sends all from here on."""
    time: float


class Error(Frozen):
    type: Literal["error"] = "error"
    code: str
    message: str
    retry_after: int | None = None
    """Seconds to wait before trying again, if the service was full."""


SpeakerEvent = TurnStart | TurnEnd | Change | Progress | Revision | Summary
StreamEvent = SpeakerEvent | Caption
Event = Annotated[
    Ready | StreamEvent | VoiceprintReply | Checkpoint | Error, Field(discriminator="type")
]
