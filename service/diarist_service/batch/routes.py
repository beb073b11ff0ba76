"""Requests that are answered at once, and keep nothing."""

import functools
import time
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from anyio import from_thread, to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse

from diarist import Result, assign_speakers
from diarist.audio.container import OnProgress
from diarist.result import Frozen
from diarist_service import metrics
from diarist_service.batch import documents
from diarist_service.batch.forms import Upload, body_docs
from diarist_service.batch.orders import RESULT_DOCS, Order, Task, View
from diarist_service.errors import BadRequestError
from diarist_service.queries import AudioQuery
from diarist_service.service import Service, Shared, Someone

T = TypeVar("T")

router = APIRouter(tags=["Recordings"])


class Enrolment(AudioQuery):
    speaker: str | None = None
    """Which speaker, as `/v1/diarize` labels them, if several talk."""


class Enrolled(Frozen):
    voiceprint: str


class Attributed(Result):
    words: list[dict[str, Any]]
    """As they were sent, each with a `speaker`."""


@router.post("/v1/diarize", responses=RESULT_DOCS, openapi_extra=body_docs("names"))
async def diarize(
    request: Request, order: Annotated[Order, Query()], service: Shared, _caller: Someone
) -> Response:
    """Say who spoke when in a recording. For a long one, use `POST /v1/jobs`."""
    async with service.uploads.receive(request, "names") as upload:
        task = await to_thread.run_sync(task_for, service, upload, order)
        result = await _diarized(service, request, task, upload)
    return await to_thread.run_sync(task.order.render, result, upload.name)


@router.post("/v1/words", response_model=Attributed, openapi_extra=body_docs("words", "names"))
async def attribute_words(
    request: Request, order: Annotated[Order, Query()], service: Shared, _caller: Someone
) -> Response:
    """Give speakers to the timed words of another recogniser. Send them with their recording."""
    async with service.uploads.receive(request, "words", "names") as upload:
        words = await to_thread.run_sync(documents.words, upload)
        task = await to_thread.run_sync(task_for, service, upload, order)
        result = await _diarized(service, request, task, upload)
    return await to_thread.run_sync(
        lambda: JSONResponse(result.model_dump() | {"words": assign_speakers(words, result)})
    )


@router.post("/v1/voiceprints", openapi_extra=body_docs())
async def make_voiceprint(
    request: Request, query: Annotated[Enrolment, Query()], service: Shared, _caller: Someone
) -> Enrolled:
    """From 5 to 10 seconds of one person's voice. The service does not keep it."""
    async with service.uploads.receive(request) as upload:
        query = upload.amend(query)
        task = Task(service.settings, Order.parse(**query.given(AudioQuery)))
        work = functools.partial(task.voiceprint, upload.path, query.speaker)
        return Enrolled(voiceprint=await compute(service, request, work))


@router.post("/v1/export", responses=RESULT_DOCS, openapi_extra=documents.RESULT_BODY_DOCS)
async def export(
    request: Request, view: Annotated[View, Query()], service: Shared, _caller: Someone
) -> Response:
    """Write a result, such as a stream's with its speakers renamed, in another format."""
    async with service.uploads.receive(request) as upload:
        return await to_thread.run_sync(lambda: view.render(documents.result(upload), upload.name))


def task_for(service: Service, upload: Upload, order: Order) -> Task:
    """With the form's options and names, which are checked before any work is done."""
    order, names = upload.amend(order).pinned(service.default), documents.names(upload)
    order.diarizer(service.default).roster(names)
    return Task(service.settings, order, names)


async def compute(service: Service, request: Request, work: Callable[[OnProgress], T]) -> T:
    """Run work on a worker, for as long as the client waits for it."""

    def on_tick(_done: float) -> None:
        if from_thread.run(request.is_disconnected):
            raise BadRequestError("the client stopped waiting")

    return await to_thread.run_sync(
        service.workers.run, work, on_tick, limiter=service.upload_turns
    )


async def _diarized(service: Service, request: Request, task: Task, upload: Upload) -> Result:
    started = time.monotonic()
    result = await compute(service, request, functools.partial(task.diarize, upload.path))
    metrics.record_work("upload", result.duration, time.monotonic() - started)
    return result
