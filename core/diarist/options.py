"""What a caller may choose, and its limits."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from diarist.errors import OptionError
from diarist.features.sets import FeatureSet
from diarist.tracking.tracker import MOST_SPEAKERS

SegmenterName = Literal["neural", "bic", "kcd"]
VoicesName = Literal["embedding", "gaussian"]
SegmenterChoice = Literal["auto", SegmenterName]
VoicesChoice = Literal["auto", VoicesName]
MethodName = Literal[
    "kcd-ahc", "glr-bic", "distbic", "t2-bic", "mdl", "ajmera", "seqdac", "lu-zhang",
    "lfc", "dsc", "hsc", "c-bic", "c-sid", "hmm",
]  # fmt: skip
Distance = Literal["glr", "kl2", "divergence", "sphericity", "deviation"]
Encoding = Literal["s16le", "f32le", "mulaw", "alaw"]
SampleRate = Annotated[int, Field(ge=4_000, le=384_000)]
MOST_CHANNELS = 64
Channels = Annotated[int, Field(ge=1, le=MOST_CHANNELS)]
Latency = Annotated[float, Field(ge=0.25, le=10)]


def _language(tag: str) -> str:
    """The recogniser knows languages, not regions, so `en-US` is `en`."""
    code = re.split("[-_]", tag.lower())[0]
    if not re.fullmatch("auto|[a-z]{2,3}", code):
        raise ValueError("a language is a code such as en or de, or auto")
    return code


Language = Annotated[str, AfterValidator(_language)]

# BIC and KCD need about two seconds of the next voice to see a change.
DEFAULT_LATENCY_S: dict[SegmenterName, float] = {"neural": 1.0, "bic": 3.0, "kcd": 3.0}
DEFAULT_KCD_FEATURES: FeatureSet = "C0"


class Checked(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def parse(cls, /, **values: object) -> Self:
        """Like the constructor, but a bad value is an `OptionError` that names it."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise OptionError(explain(error.errors())) from None


class SpeakerCount(Checked):
    speakers: int | None = Field(None, ge=1, le=MOST_SPEAKERS)
    """How many people talk, if that is known."""
    max_speakers: int | None = Field(None, ge=1, le=MOST_SPEAKERS)
    """The most people who may talk."""

    @model_validator(mode="after")
    def _counts_agree(self) -> Self:
        if self.speakers and self.max_speakers and self.speakers > self.max_speakers:
            raise ValueError(f"speakers={self.speakers} exceeds max_speakers={self.max_speakers}")
        return self

    @property
    def speaker_range(self) -> tuple[int, int]:
        return self.speakers or 1, self.speakers or self.max_speakers or MOST_SPEAKERS


class Options(SpeakerCount):
    segmenter: SegmenterChoice = "auto"
    """What finds speech and the changes in it."""
    voices: VoicesChoice = "auto"
    """What tells voices apart."""
    latency: Latency | None = None
    """Seconds from hearing speech to labelling it: 1 by default, or 3 for `bic` and `kcd`."""
    kcd_features: FeatureSet = DEFAULT_KCD_FEATURES
    """The feature set that `kcd` compares."""
    captions: bool = False
    """Also say what was said."""
    language: Language = "auto"
    """Of the captions, such as `en` or `de`. By default it is detected."""
    interim: bool = True
    """Whether a live phrase gets captions before it ends."""
    pause: float = Field(0.3, ge=0.1, le=5)
    """Seconds of silence that end a live phrase."""
    voiceprints: bool = False
    """Add a voiceprint of each speaker who says enough to the result."""

    def latency_for(self, segmenter: SegmenterName) -> float:
        return self.latency or DEFAULT_LATENCY_S[segmenter]

    @property
    def fixed_language(self) -> str | None:
        return None if self.language == "auto" else self.language


class AudioFormat(Checked):
    sample_rate: SampleRate
    channels: Channels = 1
    encoding: Encoding = "s16le"


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """One line that names each bad value and the rule that it breaks."""
    problems = []
    for problem in errors:
        name, rule = (
            ".".join(map(str, problem["loc"])),
            problem["msg"].removeprefix("Value error, "),
        )
        if problem["type"] == "extra_forbidden":
            problems.append(f"there is no option {name!r:.60}")
        elif name and problem["type"] != "missing":
            problems.append(f"{name}={problem['input']!r:.60}: {rule}")
        else:
            problems.append(f"{name}: {rule}" if name else rule)
    return "; ".join(problems)
