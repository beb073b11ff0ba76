"""Requests that are answered at once, and keep nothing."""

import functools
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from diarist import OptionError, Result
from diarist.result import Frozen
from diarist_service.batch import documents, work
from diarist_service.batch.dispatch import answer, compute, task_for
from diarist_service.batch.forms import body_docs
from diarist_service.batch.orders import RESULT_DOCS, Order, View
from diarist_service.errors import BadRequestError
from diarist_service.queries import AudioQuery
from diarist_service.service import Shared, Someone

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
    request: Request, order: Annotated[Order, Query()], service: Shared, caller: Someone
) -> Response:
    """Say who spoke when in a recording. For a long one, use `POST /v1/jobs`."""
    async with service.uploads.receive(request, caller, "names") as upload:
        task = await task_for(service, caller, upload, upload.amend(order))
        async with service.recordings.turn(caller):
            return await answer(service, request, functools.partial(work.diarize, task, upload))


@router.post("/v1/words", response_model=Attributed, openapi_extra=body_docs("words", "names"))
async def attribute_words(
    request: Request, order: Annotated[Order, Query()], service: Shared, caller: Someone
) -> Response:
    """Give speakers to the timed words of another recogniser. Send them with their recording."""
    async with service.uploads.receive(request, caller, "words", "names") as upload:
        if "words" not in upload.documents:
            raise BadRequestError("send a form with the audio as `file` and JSON as `words`")
        task = await task_for(service, caller, upload, upload.amend(order))
        if task.order.format not in (None, "json"):
            raise OptionError(f"format={task.order.format!r}: words come back only as json")
        attribute = functools.partial(work.attribute_words, task, upload)
        async with service.recordings.turn(caller):
            return await answer(service, request, attribute)


@router.post("/v1/voiceprints", openapi_extra=body_docs())
async def make_voiceprint(
    request: Request, query: Annotated[Enrolment, Query()], service: Shared, caller: Someone
) -> Enrolled:
    """From 5 to 10 seconds of one person's voice. The service does not keep it."""
    async with service.uploads.receive(request, caller) as upload:
        query = upload.amend(query)
        task = await task_for(service, caller, upload, Order.parse(**query.given(AudioQuery)))
        enrol = functools.partial(task.voiceprint, upload.path, query.speaker)
        async with service.recordings.turn(caller):
            return Enrolled(voiceprint=await compute(service, request, enrol))


@router.post("/v1/export", responses=RESULT_DOCS, openapi_extra=documents.RESULT_BODY_DOCS)
async def export(
    request: Request, view: Annotated[View, Query()], service: Shared, caller: Someone
) -> Response:
    """Write a result, such as a stream's with its speakers renamed, in another format."""
    async with service.uploads.receive(request, caller) as upload, service.exports.turn(caller):
        write = functools.partial(work.export, upload.amend(view), upload)
        return await answer(service, request, write)
