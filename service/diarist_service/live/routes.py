"""WS /v1/stream, and the schemas of what travels on it."""

import functools
import uuid
from typing import Any

from fastapi import APIRouter, WebSocket
from pydantic import TypeAdapter

from diarist import DiaristError
from diarist.events import Event, Ready
from diarist_service import errors
from diarist_service.live import frames, session
from diarist_service.live.link import Link
from diarist_service.queries import AudioQuery
from diarist_service.service import Service, Shared, Someone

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
async def stream(socket: WebSocket, service: Shared, _caller: Someone) -> None:
    await socket.accept()
    converse = functools.partial(_converse, service, dict(socket.query_params))
    await session.run(socket, service.settings.idle_seconds, converse, _refuse)


def _converse(service: Service, options: dict[str, str], link: Link) -> None:
    query = AudioQuery.parse(**options)
    diarizer = query.diarizer(service.default)

    def on_text(text: str) -> None:
        if isinstance(frames.parse(text), frames.End):
            link.end()

    link.on_text = on_text
    with service.admission.place(diarizer):
        ready = Ready(
            stream_id=uuid.uuid4().hex,
            segmenter=diarizer.segmenter,
            voices=diarizer.voices,
            latency=diarizer.latency,
            advice=diarizer.advice,
        )
        link.send([ready])
        session.pump(link, query.raw, lambda audio: diarizer.stream(**dict(audio)))


async def _refuse(socket: WebSocket, error: DiaristError) -> None:
    await socket.send_text(errors.as_event(error).model_dump_json())
    await socket.close(errors.close_code(error))
