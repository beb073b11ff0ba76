"""WS /v1/stream, and the schemas of what travels on it."""

from typing import Any

from fastapi import APIRouter, WebSocket
from pydantic import TypeAdapter

from diarist import DiaristError
from diarist.events import Event
from diarist_service import errors
from diarist_service.keys import offered_scheme
from diarist_service.live import frames, session
from diarist_service.live.conversation import Conversation
from diarist_service.live.link import Link
from diarist_service.service import Shared, Someone

router = APIRouter(tags=["Streams"])


@router.get("/v1/schemas/events")
def event_schema() -> dict[str, Any]:
    """The JSON Schema of the events that `WS /v1/stream` sends."""
    return TypeAdapter(Event).json_schema(mode="serialization")


@router.get("/v1/schemas/frames")
def frame_schema() -> dict[str, Any]:
    """The JSON Schema of the text frames that `WS /v1/stream` takes."""
    return frames.FRAMES.json_schema()


@router.websocket("/v1/stream")
async def stream(socket: WebSocket, service: Shared, caller: Someone) -> None:
    service.drain.check()  # as an HTTP status, on which a proxy tries another replica
    await socket.accept(offered_scheme(socket))
    link, options = Link(socket, service.settings, caller), dict(socket.query_params)
    await session.run(
        socket, link, service, lambda: Conversation(service, options, link).hold(), _refuse
    )


async def _refuse(socket: WebSocket, error: DiaristError) -> None:
    await socket.send_text(errors.as_event(error).model_dump_json())
    await socket.close(errors.close_code(error))
