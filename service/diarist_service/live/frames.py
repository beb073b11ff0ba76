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


Frame = Annotated[End | KeepAlive, Field(discriminator="type")]
FRAMES: TypeAdapter[Frame] = TypeAdapter(Frame)


def parse(text: str) -> Frame:
    try:
        return FRAMES.validate_json(text)
    except ValidationError:
        raise FrameError(
            f'audio goes in binary frames, and a text frame is such as {{"type":"end"}}, '
            f"not {text[:40]!r}"
        ) from None
