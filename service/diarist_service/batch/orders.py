"""What a client asks to have done with a recording, and how it wants to see the result."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from diarist import Diarizer, Result, writers
from diarist.audio.container import OnProgress, Source
from diarist.names.roster import Names
from diarist_service.batch.replies import Reply
from diarist_service.queries import AudioQuery, Lenient
from diarist_service.settings import Settings

MEDIA_TYPES: dict[writers.Format, str] = {
    "json": "application/json",
    "text": "text/plain",
    "rttm": "text/plain",
    "csv": "text/csv",
    "srt": "application/x-subrip",
    "vtt": "text/vtt",
}

_EXAMPLE = Result.of([(0.5, 4.2, "S1"), (3.9, 7.0, "S2")], duration=7.5)
RESULT_DOCS: dict[int | str, dict[str, Any]] = {
    200: {
        "model": Result,
        "description": "Who spoke when, in the format that was asked for.",
        "content": {
            media_type: {"example": writers.write(_EXAMPLE, output_format)}
            for output_format, media_type in MEDIA_TYPES.items()
        }
        | {"application/json": {"example": _EXAMPLE.model_dump()}},
    }
}


class View(Lenient):
    format: writers.Format | None = None
    """`json` by default."""
    one_at_a_time: bool | None = None
    """Leave out overlap: whoever has the floor keeps it."""

    def over(self, other: "View") -> "View":
        """This view, with whatever it leaves open taken from `other`."""
        chosen = other.model_dump(include=set(View.model_fields))
        return View.parse(**chosen | self.model_dump(exclude_none=True))

    def shown(self, result: Result) -> Result:
        return result.one_at_a_time() if self.one_at_a_time else result

    def render(self, result: Result, file_name: str, audio_s: float = 0.0) -> Reply:
        output_format, name = self.format or "json", PurePosixPath(file_name).stem or "audio"
        text = writers.write(self.shown(result), output_format, name)
        charset = "" if output_format == "json" else "; charset=utf-8"
        return Reply(text.encode(), MEDIA_TYPES[output_format] + charset, audio_s, result.advice)


class Order(View, AudioQuery):
    per_channel: bool = False
    """For a call with one party on each channel or track: the first is S1, the second S2."""


@dataclass(frozen=True)
class Task:
    """All that a worker process needs to do an order."""

    settings: Settings
    order: Order
    names: Names | None = None

    @property
    def diarizer(self) -> Diarizer:
        return self.order.diarizer(self.settings.diarizer())

    @property
    def reading(self) -> dict[str, Any]:
        longest_s = self.settings.max_duration_hours * 3600
        return {"raw": self.order.raw, "track": self.order.track, "longest_s": longest_s}

    def diarize(self, audio: Source, on_progress: OnProgress, channel: int | None = None) -> Result:
        how: dict[str, Any] = {
            "names": self.names,
            "per_channel": self.order.per_channel,
            "channel": channel,
        }
        diarizer = self.diarizer
        if self.order.format not in (None, "json"):  # the others have no place for `advice`
            diarizer.require_captions()
        return diarizer.diarize(audio, on_progress=on_progress, **how | self.reading)

    def voiceprint(self, audio: Source, speaker: str | None, on_progress: OnProgress) -> str:
        return self.diarizer.voiceprint(audio, speaker, on_progress=on_progress, **self.reading)
