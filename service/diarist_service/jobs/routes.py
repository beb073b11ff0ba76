"""/v1/jobs"""

import functools
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Path, Query, Request, Response
from sqlalchemy import Row

from diarist import OptionError
from diarist.jobs import Job, Jobs, Status
from diarist_service.batch import work
from diarist_service.batch.dispatch import answer, task_for
from diarist_service.batch.forms import body_docs
from diarist_service.batch.orders import RESULT_DOCS, Order, View
from diarist_service.errors import NoResultError, NotFoundError
from diarist_service.keys import Caller
from diarist_service.service import KeyHolder, Service, Shared

JobId = Annotated[str, Path(examples=["3f2b8c1d9e7a4b6c8d0e1f2a3b4c5d6e"])]

router = APIRouter(tags=["Jobs"])


@router.post("/v1/jobs", status_code=202, openapi_extra=body_docs("names"))
async def submit_job(
    request: Request,
    response: Response,
    order: Annotated[Order, Query()],
    service: Shared,
    caller: KeyHolder,
) -> Job:
    """Store a recording and queue it. Once this answers, the job survives any crash."""
    await to_thread.run_sync(service.queue.check_room, caller.owner)
    async with service.uploads.receive(request, caller, "names") as upload:
        task = await task_for(service, caller, upload, upload.amend(order))
        if task.order.voiceprints:
            raise OptionError("a job's result is stored, so it has no voiceprints; use /v1/diarize")
        job_id = await to_thread.run_sync(service.queue.submit, caller.owner, upload, task)
    response.headers["Location"] = f"/v1/jobs/{job_id}"
    return await to_thread.run_sync(get_job, job_id, service, caller)


@router.get("/v1/jobs")
def list_jobs(
    service: Shared,
    caller: KeyHolder,
    status: Status | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
) -> Jobs:
    """This key's jobs, newest first."""
    rows = service.queue.records.page(caller.owner, status, limit, offset)
    return Jobs(jobs=[_job(service, row) for row in rows])


@router.get("/v1/jobs/{job_id}")
def get_job(job_id: JobId, service: Shared, caller: KeyHolder) -> Job:
    return _job(service, _find(service, caller, job_id))


@router.get("/v1/jobs/{job_id}/result", responses=RESULT_DOCS)
async def get_result(
    job_id: JobId,
    request: Request,
    view: Annotated[View, Query()],
    service: Shared,
    caller: KeyHolder,
) -> Response:
    """In any format. The default is the one that the job was submitted with."""
    async with service.exports.turn(caller):  # first, so that those who wait hold no result
        row = await to_thread.run_sync(lambda: _find(service, caller, job_id, with_result=True))
        if row.status != "done":
            state = f"failed: {row.error['message']}" if row.error else f"is still {row.status}"
            raise NoResultError(f"the job {state}")
        view = view.over(Order.stored(row.options))
        write = functools.partial(work.export_stored, view, row.result, row.name)
        return await answer(service, request, write)


@router.post("/v1/jobs/{job_id}/cancel")
def cancel_job(job_id: JobId, service: Shared, caller: KeyHolder) -> Job:
    """Stop a job that has not ended. It stays listed, as `failed` with the code `cancelled`."""
    service.queue.cancel(_find(service, caller, job_id).id)
    return get_job(job_id, service, caller)


@router.delete("/v1/jobs/{job_id}", status_code=204)
def delete_job(job_id: JobId, service: Shared, caller: KeyHolder) -> None:
    """Stop a job if it is running, and remove its audio and its result."""
    service.queue.delete(_find(service, caller, job_id).id)


def _find(service: Service, caller: Caller, job_id: str, with_result: bool = False) -> Row[Any]:
    row = job_id.isalnum() and service.queue.records.get(caller.owner, job_id, with_result)
    if not row:
        raise NotFoundError("there is no such job; it may have expired or been deleted")
    return row


def _job(service: Service, row: Row[Any]) -> Job:
    ended = row.status in ("done", "failed")
    expires_at = row.changed_at + service.queue.records.retention_s if ended else None
    return Job.model_validate({**row._mapping, "expires_at": expires_at})
