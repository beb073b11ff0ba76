"""Deepgram's options: those that we honour, and those that must not pass in silence."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from diarist import OptionError
from diarist.audio.pcm import container_of
from diarist.options import Channels, Encoding, Options, SampleRate
from diarist_service.batch.orders import Order
from diarist_service.queries import Lenient

# A caller who asks for one of these counts on text being hidden, or on data that would not come.
REFUSED = (
    *("redact", "profanity_filter", "replace", "callback", "search", "detect_entities"),
    *("sentiment", "summarize", "topics", "custom_topic", "intents", "custom_intent"),
)
_RAW: dict[str | None, Encoding] = {
    "linear16": "s16le",
    "linear32": "f32le",
    "mulaw": "mulaw",
    "alaw": "alaw",
}
_OUR_PAUSE_S = Options().pause


class Listen(Lenient):
    model_config = ConfigDict(extra="ignore")

    encoding: (
        Literal["linear16", "linear32", "mulaw", "alaw", "flac", "opus", "ogg-opus"] | None
    ) = None
    sample_rate: SampleRate | None = None
    channels: Channels = 1
    multichannel: bool = False
    diarize: bool = False
    diarize_model: str | None = None
    language: str | None = None
    detect_language: bool | str = Field(False, union_mode="left_to_right")
    punctuate: bool = False
    smart_format: bool = False
    # Live
    interim_results: bool = False
    endpointing: int | bool = Field(10, union_mode="left_to_right")
    utterance_end_ms: int | None = Field(None, ge=0)
    vad_events: bool = False
    # Pre-recorded
    utterances: bool = False
    utt_split: float = Field(0.8, ge=0)
    paragraphs: bool = False

    @classmethod
    def of(cls, parameters: Iterable[tuple[str, str]]) -> Self:
        given = [(name.lower().removesuffix("[]"), value) for name, value in parameters]
        asked = {name for name, value in given if value.lower() not in ("", "false", "0")}
        if refused := [name for name in REFUSED if name in asked]:
            raise OptionError(f"this server does not offer {' or '.join(refused)}; leave it out")
        return cls.parse(**dict(given))

    @model_validator(mode="after")
    def _rate_is_known(self) -> Self:
        if self.encoding in _RAW and not self.sample_rate:
            raise ValueError(f"encoding={self.encoding} needs sample_rate; it is never guessed")
        return self

    @property
    def has_speakers(self) -> bool:
        return self.diarize or bool(self.diarize_model)

    @property
    def is_formatted(self) -> bool:
        return self.punctuate or self.smart_format or self.paragraphs

    def order(self, usual_language: str, head: bytes = b"") -> Order:
        """Clients often declare raw audio and then send a WAV file, so its first bytes decide."""
        language = self.language or ("en" if usual_language == "auto" else usual_language)
        is_raw = self.encoding in _RAW and not container_of(head)
        raw = {"sample_rate": self.sample_rate, "channels": self.channels}
        return Order.parse(
            captions=True,
            language="auto" if self.detect_language or language == "multi" else language,
            interim=self.interim_results,
            pause=min(5, max(_OUR_PAUSE_S, min(self.endpointing, 5000) / 1000)),
            **raw | {"encoding": _RAW[self.encoding]} if is_raw else {},
        )
