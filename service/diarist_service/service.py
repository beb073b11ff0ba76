"""All that one process's requests share, and the dependencies that hand it to them."""

import functools
import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event, Thread
from typing import Annotated

from fastapi import Depends
from fastapi.security import HTTPBearer
from starlette.requests import HTTPConnection

from diarist import DiaristError, OptionError
from diarist.models import store, whisper
from diarist_service.batch.uploads import Uploads
from diarist_service.batch.workers import Workers
from diarist_service.errors import ForbiddenError
from diarist_service.fairness.turns import Turns
from diarist_service.jobs.queue import Queue
from diarist_service.keys import Caller, Keys
from diarist_service.live.admission import Admission
from diarist_service.live.draining import Drain
from diarist_service.resume.stores import open_store
from diarist_service.settings import Settings

log = logging.getLogger(__name__)

# The server names a folder here that its worker processes share for as long as it runs.
RUN_DIR = "DIARIST_RUN_DIR"
CHORE_S, SLOW_CHORE_S = 1.0, 600.0


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.keys = settings, Keys(settings)
        self.default = settings.diarizer()
        if settings.recogniser:  # one that is named must be had, like any other model
            whisper.prepare(settings.recogniser, settings.model_dir, store.PATIENCE_S)
        self.uploads, self.workers = Uploads(settings), Workers(settings)
        # An export takes a moment, so it does not wait for recordings.
        self.recordings, self.exports = Turns(settings.upload_workers), Turns(1)
        try:
            for folder in (settings.data_dir, self.uploads.folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.queue, self.checkpoints = Queue(settings, self.workers), open_store(settings)
        except OSError as error:
            raise OptionError(
                f"cannot store data in {error.filename} (DIARIST_DATA_DIR): {error.strerror}"
            ) from error
        self.drain = Drain(settings.drain_seconds, self.uploads)
        self.admission: Admission

    @contextmanager
    def running(self) -> Iterator[None]:
        """The work that goes on between requests."""
        with ExitStack() as stack:
            shared = os.environ.get(RUN_DIR) or stack.enter_context(tempfile.TemporaryDirectory())
            self.admission = Admission(self.settings, Path(shared))
            self.workers.warm_up()
            stack.callback(self.workers.close)
            stopping = Event()
            sweeps = (
                self.admission.sweep,
                self.uploads.sweep,
                self.checkpoints.sweep,
                self.queue.sweep,
            )
            chores: list[tuple[Callable[[], None], Event, float]] = [
                (sweep, stopping, CHORE_S) for sweep in sweeps
            ]
            chores.append((self.queue.sweep_shelf, stopping, SLOW_CHORE_S))
            if not self.queue.broker:
                work = functools.partial(self.queue.work_off, stopping)
                chores += [(work, self.queue.arrival, CHORE_S)] * self.settings.job_workers
            for chore in chores:
                thread = Thread(target=_repeat, args=(*chore, stopping), daemon=True)
                thread.start()
                stack.callback(thread.join)
            stack.callback(self.queue.arrival.set)
            stack.callback(stopping.set)
            yield


def _repeat(chore: Callable[[], None], bell: Event, every_s: float, stopping: Event) -> None:
    while not stopping.is_set():
        try:
            chore()
        except DiaristError as error:
            log.warning("Background work must wait", extra={"cause": str(error)})
        except Exception:
            log.exception("Background work failed, and will be tried again")
        if bell.wait(every_s) and not stopping.is_set():
            bell.clear()


async def _shared(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service


Shared = Annotated[Service, Depends(_shared)]


class _Bearer(HTTPBearer):
    """Shows in the API's docs, and serves WebSockets too."""

    async def __call__(self, connection: HTTPConnection, service: Shared) -> Caller:  # type: ignore[override]
        return service.keys.identify(connection)


Someone = Annotated[
    Caller, Depends(_Bearer(scheme_name="key", description="Needed if the service has API keys."))
]


async def _key_holder(caller: Someone) -> Caller:
    if caller.token:
        raise ForbiddenError("this needs the API key itself, not a token")
    return caller


KeyHolder = Annotated[Caller, Depends(_key_holder)]
