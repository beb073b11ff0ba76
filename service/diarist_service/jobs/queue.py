"""Takes jobs in, works them off, and clears up after them."""

import logging
import time
import uuid
from threading import Event

from diarist import DiaristError, Result
from diarist_service import metrics
from diarist_service.batch.orders import Diarization, Order
from diarist_service.batch.uploads import Upload
from diarist_service.batch.workers import Workers
from diarist_service.errors import CrashError, DiskFullError, FullError
from diarist_service.jobs.records import Claim, Records
from diarist_service.jobs.shelf import Shelf
from diarist_service.settings import Settings

log = logging.getLogger(__name__)


class CancelledError(DiaristError):
    code = "cancelled"


class _StopError(Exception):
    """The job is no longer ours to finish."""


class Queue:
    def __init__(
        self, settings: Settings, records: Records, shelf: Shelf, workers: Workers
    ) -> None:
        self._settings, self._shelf, self._workers = settings, shelf, workers
        self.records = records
        self.arrival = Event()

    def check_room(self) -> None:
        if (queued := self.records.counts()["queued"]) >= self._settings.max_queued_jobs:
            raise FullError(f"{queued} jobs are already queued (DIARIST_MAX_QUEUED_JOBS)")

    def submit(self, owner: str, upload: Upload, order: Order) -> str:
        """The audio is stored before the record, so no record is ever without it."""
        self.check_room()
        job_id = uuid.uuid4().hex
        try:
            self._shelf.put(job_id, upload.path)
            self.records.add(job_id, owner, upload.name, order)
        except Exception:
            self._shelf.remove(job_id)
            raise
        self.arrival.set()
        return job_id

    def cancel(self, job_id: str) -> None:
        self.records.cancel(job_id, CancelledError("the job was cancelled"))
        self._shelf.remove(job_id)

    def delete(self, job_id: str) -> None:
        try:
            self.records.delete(job_id)
        except DiskFullError:
            self._shelf.remove(job_id)  # which makes room for the database's journal
            self.records.delete(job_id)
        self._shelf.remove(job_id)

    def work_one(self, stopping: Event) -> bool:
        """Do the next job, and say whether there was one."""
        if stopping.is_set() or not (claim := self.records.claim()):
            return False
        started = time.monotonic()
        try:
            outcome: Result | DiaristError = self._compute(claim, stopping)
        except _StopError:
            self.records.hand_back(claim)
            return True
        except CrashError as error:
            log.warning("Job crashed", extra={"job": claim.id, "cause": str(error)})
            self.records.crashed(claim)
            if claim.id not in self.records.open_ids():
                self._close(claim, error.code)
            return True
        except DiaristError as error:
            outcome = error
        if isinstance(outcome, Result):
            metrics.record_work("job", outcome.duration, time.monotonic() - started)
        if self.records.finish(claim, outcome):
            self._close(claim, "done" if isinstance(outcome, Result) else outcome.code)
        return True

    def sweep(self) -> None:
        self.records.recover()
        self.records.delete_expired()
        self._shelf.keep_only(self.records.open_ids())

    def _compute(self, claim: Claim, stopping: Event) -> Result:
        def on_tick(done: float) -> None:
            if stopping.is_set() or not self.records.report(claim, done):
                raise _StopError

        task = Diarization(self._settings, claim.order, self._shelf.path(claim.id))
        return self._workers.run(task, on_tick)

    def _close(self, claim: Claim, outcome: str) -> None:
        self._shelf.remove(claim.id)
        metrics.JOBS_ENDED.labels(outcome).inc()
        log.info("Job", extra={"job": claim.id, "outcome": outcome})
