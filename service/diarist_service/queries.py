"""The options that a request may carry, in its query or as form fields."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, model_validator

from diarist import Diarizer, Options
from diarist.options import AudioFormat, Channels, Checked, Encoding, Language, SampleRate


class Lenient(Checked):
    @model_validator(mode="before")
    @classmethod
    def _as_sent(cls, values: Any) -> Any:
        """An empty value counts as absent, and a token is not an option."""
        if not isinstance(values, Mapping):
            return values
        return {name: v for name, v in values.items() if v not in ("", None) and name != "token"}


class AudioQuery(Options, Lenient):
    language: Language | None = None  # type: ignore[assignment]
    """Of the captions, such as `en` or `de`, or `auto`. By default it is the service's."""
    sample_rate: SampleRate | None = None
    """Only for raw PCM, which has no header to say it."""
    channels: Channels | None = None
    """Of raw PCM. 1 by default."""
    encoding: Encoding | None = None
    """Of raw PCM. `s16le` by default."""
    track: int | None = Field(None, ge=0)
    """Hear only this audio track of a file, counted from 0."""

    @model_validator(mode="after")
    def _rate_is_known(self) -> Self:
        if not self.sample_rate and (given := self.given(AudioFormat)):
            raise ValueError(
                f"{' and '.join(given)}: raw PCM also needs sample_rate; it is never guessed"
            )
        if self.sample_rate and self.track is not None:
            raise ValueError("track: raw PCM has no tracks")
        return self

    @classmethod
    def stored(cls, options: Mapping[str, Any]) -> Self:
        """From a job or a checkpoint. Earlier ones may hold a `kcd_features` that nothing used."""
        unused = () if options.get("segmenter") == "kcd" else ("kcd_features",)
        return cls.parse(**{name: value for name, value in options.items() if name not in unused})

    @property
    def raw(self) -> AudioFormat | None:
        return AudioFormat.parse(**self.given(AudioFormat)) if self.sample_rate else None

    def diarizer(self, default: Diarizer) -> Diarizer:
        return default.with_options(**self.given(Options))

    def pinned(self, default: Diarizer) -> Self:
        """With the service's defaults decided, so any worker at any time gives the same result."""
        return self.model_copy(update=self.diarizer(default).options.model_dump(exclude_none=True))

    def given(self, model: type[Checked]) -> dict[str, Any]:
        """The options of `model` that the request chose."""
        return self.model_dump(
            include=set(model.model_fields), exclude_none=True, exclude_unset=True
        )
