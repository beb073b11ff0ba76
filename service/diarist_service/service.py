"""All that one process's requests share, and the dependencies that hand it to them."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event, Thread
from typing import Annotated

from anyio import CapacityLimiter
from fastapi import Depends
from fastapi.security import HTTPBearer
from starlette.requests import HTTPConnection

from diarist import OptionError
from diarist_service import database
from diarist_service.batch.uploads import Uploads
from diarist_service.batch.workers import Workers
from diarist_service.errors import ForbiddenError
from diarist_service.jobs.queue import Queue
from diarist_service.jobs.records import Records
from diarist_service.jobs.shelf import Shelf
from diarist_service.keys import Caller, Keys
from diarist_service.live.admission import Admission
from diarist_service.settings import Settings

log = logging.getLogger(__name__)

# The server names a folder here that its worker processes share for as long as it runs.
RUN_DIR = "DIARIST_RUN_DIR"
CHORE_S = 1.0


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.keys = settings, Keys(settings)
        self.default = settings.diarizer()
        self.uploads, self.workers = Uploads(settings), Workers(settings)
        self.upload_turns = CapacityLimiter(settings.upload_workers)
        try:
            for folder in (settings.data_dir, self.uploads.folder, settings.data_dir / "audio"):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            engine = database.connect(settings)
        except OSError as error:
            raise OptionError(
                f"cannot use {settings.data_dir} as DIARIST_DATA_DIR: {error.strerror}"
            ) from error
        records = Records(engine, settings.retention_hours * 3600)
        self.queue = Queue(settings, records, Shelf(settings.data_dir / "audio"), self.workers)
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

            def work() -> None:
                while self.queue.work_one(stopping):
                    pass

            working = [(work, self.queue.arrival)] * self.settings.job_workers
            for chore, bell in [(self._sweep, stopping), *working]:
                thread = Thread(target=_repeat, args=(chore, bell, stopping), daemon=True)
                thread.start()
                stack.callback(thread.join)
            stack.callback(self.queue.arrival.set)
            stack.callback(stopping.set)
            yield

    def _sweep(self) -> None:
        self.uploads.sweep()
        self.queue.sweep()


def _repeat(chore: Callable[[], None], bell: Event, stopping: Event) -> None:
    while not stopping.is_set():
        try:
            chore()
        except Exception:
            log.exception("Background work failed, and will be tried again")
        if bell.wait(CHORE_S) and not stopping.is_set():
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
    if caller.has_token:
        raise ForbiddenError("this needs the API key itself, not a token")
    return caller


KeyHolder = Annotated[Caller, Depends(_key_holder)]
