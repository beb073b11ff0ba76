"""Health, metrics and tokens."""

from contextlib import suppress
from importlib.metadata import version
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from diarist.result import Frozen
from diarist_service import metrics
from diarist_service.errors import UnavailableError
from diarist_service.service import KeyHolder, Shared

VERSION = version("diarist")

router = APIRouter(tags=["Operations"])


class Health(Frozen):
    """What a request gets if it chooses nothing."""

    status: Literal["ok"] = "ok"
    version: str = VERSION
    segmenter: str
    voices: str
    latency: float
    advice: str | None
    needs_key: bool


class Token(Frozen):
    token: str
    expires_in: int
    """Seconds in which it can be used. A stream that it opened goes on after that."""


@router.get("/health")
async def health(service: Shared) -> Health:
    """Answers once the models are loaded, and is 503 while the service drains."""
    service.drain.check()
    default = service.default
    return Health(
        segmenter=default.segmenter,
        voices=default.voices,
        latency=default.latency,
        advice=default.advice,
        needs_key=service.keys.required,
    )


@router.get("/metrics", response_class=PlainTextResponse)
def prometheus(service: Shared, _caller: KeyHolder) -> Response:
    level, jobs = service.admission.level(), {}
    with suppress(UnavailableError):  # streams do not need the database
        counts = service.queue.records.counts()
        jobs = {f"jobs_{status}": counts[status] for status in ("queued", "running")}
    text = metrics.exposition(streams=level.streams, stream_load=level.load, **jobs)
    return Response(text, media_type=CONTENT_TYPE_LATEST)


@router.post("/v1/tokens")
async def mint_token(service: Shared, caller: KeyHolder, response: Response) -> Token:
    """For a browser. It opens streams and answers uploads, but sees no jobs and mints no tokens."""
    response.headers["Cache-Control"] = "no-store"
    return Token(token=service.keys.mint(caller), expires_in=service.keys.token_seconds)
