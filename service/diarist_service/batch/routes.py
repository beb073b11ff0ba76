"""POST /v1/diarize"""

import time
from collections.abc import Callable
from typing import Annotated, TypeVar

from anyio import from_thread, to_thread
from fastapi import APIRouter, Query, Request, Response

from diarist.audio.container import OnProgress
from diarist_service import metrics
from diarist_service.batch.orders import RESULT_DOCS, Diarization, Order
from diarist_service.batch.uploads import BODY_DOCS
from diarist_service.errors import BadRequestError
from diarist_service.service import Service, Shared, Someone

T = TypeVar("T")

router = APIRouter(tags=["Recordings"])


@router.post("/v1/diarize", responses=RESULT_DOCS, openapi_extra=BODY_DOCS)
async def diarize(
    request: Request, order: Annotated[Order, Query()], service: Shared, _caller: Someone
) -> Response:
    """Say who spoke when in a recording, and keep nothing. For a long one, use `POST /v1/jobs`."""
    async with service.uploads.receive(request) as upload:
        order = await to_thread.run_sync(upload.amend(order).pinned, service.default)
        started = time.monotonic()
        result = await compute(service, request, Diarization(service.settings, order, upload.path))
    metrics.record_work("upload", result.duration, time.monotonic() - started)
    return await to_thread.run_sync(order.render, result, upload.name)


async def compute(service: Service, request: Request, task: Callable[[OnProgress], T]) -> T:
    """Run a task on a worker, for as long as the client waits for it."""

    def on_tick(_done: float) -> None:
        if from_thread.run(request.is_disconnected):
            raise BadRequestError("the client stopped waiting")

    return await to_thread.run_sync(
        service.workers.run, task, on_tick, limiter=service.upload_turns
    )
