"""The text frames that a client may send on /v1/stream."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from diarist_service.errors import FrameError


class End(BaseModel):
    """There is no more audio."""

    type: Literal["end"]


class KeepAlive(BaseModel):
    """Holds the stream open while there is no audio to send."""

    type: Literal["keepalive"]


class Names(BaseModel):
    """People to call by name, each with a voiceprint. It goes before any audio."""

    type: Literal["names"]
    names: dict[str, str] = Field(fail_fast=True)


class VoiceprintRequest(BaseModel):
    """Asks for the voiceprint of one of this stream's speakers."""

    type: Literal["voiceprint"]
    speaker: str = Field(max_length=100)


Frame = Annotated[End | KeepAlive | Names | VoiceprintRequest, Field(discriminator="type")]
FRAMES: TypeAdapter[Frame] = TypeAdapter(Frame)


def parse(text: str) -> Frame:
    try:
        return FRAMES.validate_json(text)
    except ValidationError:
        raise FrameError(
            'audio goes in binary frames, and a text frame is such as {"type":"end"} '
            f"(see /v1/schemas/frames), not {text[:40]!r}"
        ) from None
