"""The way from a request to a worker process and back, for every route that needs one."""

import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from anyio import CapacityLimiter, from_thread, to_thread
from fastapi import Request, Response

from diarist.audio.container import OnProgress
from diarist_service import metrics
from diarist_service.batch import documents
from diarist_service.batch.forms import Upload
from diarist_service.batch.orders import Order, Task
from diarist_service.batch.replies import Reply
from diarist_service.errors import BadRequestError
from diarist_service.fairness.rations import Ration
from diarist_service.keys import Caller
from diarist_service.service import Service

T = TypeVar("T")


async def task_for(service: Service, caller: Caller, upload: Upload, order: Order) -> Task:
    """Check an upload's options and names before any work is done, and fix what `auto` means.

    A worker that starts later may find other models on the disk, and must not choose for itself.
    """

    @Ration(caller).parsing()
    def check() -> Task:
        pinned, names = order.pinned(service.default), documents.names(upload)
        pinned.diarizer(service.default).roster(names)
        return Task(service.settings, pinned, names)

    return await to_thread.run_sync(check, limiter=CapacityLimiter(1))


async def compute(service: Service, request: Request, work: Callable[[OnProgress], T]) -> T:
    """Run work on a worker, for as long as the client waits for it. Take a turn first."""

    def on_tick(_done: float) -> None:
        from_thread.check_cancelled()
        if from_thread.run(request.is_disconnected):
            raise BadRequestError("the client stopped waiting")

    def run() -> T:
        on_tick(0)
        return service.workers.run(work, on_tick)

    return await to_thread.run_sync(run, limiter=CapacityLimiter(1))


async def answer(
    service: Service,
    request: Request,
    work: Callable[[OnProgress], Reply],
    headers: Mapping[str, str] | None = None,
) -> Response:
    """Like `compute`, for work that writes the whole reply."""
    started = time.monotonic()
    reply = await compute(service, request, work)
    metrics.record_work("upload", reply.audio_s, time.monotonic() - started)
    return await to_thread.run_sync(reply.response, headers)
