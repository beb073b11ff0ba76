"""Takes jobs in, works them off, and clears up after them."""

import functools
import logging
import time
import uuid
from collections.abc import Callable
from threading import Event
from typing import NamedTuple

from diarist import DiaristError
from diarist.audio.container import OnProgress
from diarist_service import database, metrics
from diarist_service.batch.forms import Upload
from diarist_service.batch.orders import Task
from diarist_service.batch.workers import Workers
from diarist_service.errors import CrashError, DiskFullError, FullError, UnavailableError
from diarist_service.jobs.records import Claim, Records
from diarist_service.jobs.shelf import Shelf
from diarist_service.settings import Settings

log = logging.getLogger(__name__)


class CancelledError(DiaristError):
    code = "cancelled"


class _StopError(Exception):
    """The job is no longer ours to finish."""


class _Computed(NamedTuple):
    result: str  # as JSON, which costs the serving process nothing to receive
    audio_s: float


class Queue:
    def __init__(self, settings: Settings, workers: Workers) -> None:
        self._settings, self._shelf, self._workers = settings, Shelf(settings), workers
        self.records = Records(database.connect(settings), settings.retention_hours * 3600)
        self.arrival = Event()  # for workers in this process
        self.broker = None  # for those on other machines
        if url := settings.verified_redis_url:
            from diarist_service.jobs.broker import Broker  # noqa: PLC0415 - in an extra

            self.broker = Broker(url)

    def check_room(self, owner: str) -> None:
        """A full queue still takes the jobs of a key that has less than an equal share of it."""
        queued, most = self.records.queued_by_owner(), self._settings.max_queued_jobs
        if queued.total() >= most and queued[owner] >= most / len({owner, *queued}):
            raise FullError(f"{queued.total()} jobs are already queued (DIARIST_MAX_QUEUED_JOBS)")

    def submit(self, owner: str, upload: Upload, task: Task) -> str:
        """The audio is stored before the record, so no record is ever without it."""
        self.check_room(owner)
        job_id = uuid.uuid4().hex
        try:
            self._shelf.put(job_id, upload.path)
            self.records.add(job_id, owner, upload.name, task)
        except Exception:
            self._shelf.remove(job_id)
            raise
        self.arrival.set()
        if self.broker:
            self.broker.call()
        return job_id

    def cancel(self, job_id: str) -> None:
        reason = CancelledError("the job was cancelled")
        self._end(job_id, lambda: self.records.cancel(job_id, reason))

    def delete(self, job_id: str) -> None:
        self._end(job_id, lambda: self.records.delete(job_id))

    def work_off(self, stopping: Event) -> None:
        """Do jobs until none is left."""
        while not stopping.is_set() and (claim := self.records.claim()):
            self._work(claim, stopping)

    def serve(self) -> None:
        """Do jobs whenever the broker calls, until SIGTERM."""
        if self.broker:
            self.broker.serve(
                self.work_off, self._settings.job_workers, self._settings.data_dir / "alive"
            )

    def sweep(self) -> None:
        for job_id in self.records.recover():
            self._close(job_id, CrashError.code)
        self.records.delete_expired()
        if self.broker and self.records.counts()["queued"]:
            self.broker.call(unless_called=True)

    def sweep_shelf(self) -> None:
        self._shelf.keep_only(self.records.open_ids())

    def _end(self, job_id: str, record: Callable[[], None]) -> None:
        """The record changes first, so that no open job is without its audio, if there is room."""
        try:
            record()
        except DiskFullError:
            self._shelf.remove(job_id)
            record()
        self._shelf.remove(job_id)

    def _work(self, claim: Claim, stopping: Event) -> None:
        started = time.monotonic()
        try:
            outcome: _Computed | DiaristError = self._compute(claim, stopping)
        except _StopError:
            self.records.hand_back(claim)
            if claim.id not in self.records.open_ids():
                self._shelf.remove(claim.id)  # on Windows, that failed while the worker read it
            return
        except (CrashError, UnavailableError) as error:
            log.warning("Job crashed", extra={"job": claim.id, "cause": str(error)})
            self.records.crashed(claim, error)
            if claim.id not in self.records.open_ids():
                self._close(claim.id, error.code)
            return
        except DiaristError as error:
            outcome = error
        if isinstance(outcome, DiaristError):
            is_ours, ending = self.records.finish(claim, outcome), outcome.code
        else:
            metrics.record_work("job", outcome.audio_s, time.monotonic() - started)
            is_ours, ending = self.records.finish(claim, outcome.result), "done"
        if is_ours:
            self._close(claim.id, ending)

    def _compute(self, claim: Claim, stopping: Event) -> _Computed:
        def on_tick(done: float) -> None:
            if stopping.is_set() or not self.records.report(claim, done):
                raise _StopError

        task = Task(self._settings, claim.order, claim.names)
        return self._workers.run(functools.partial(_diarize, task, claim.id), on_tick)

    def _close(self, job_id: str, outcome: str) -> None:
        self._shelf.remove(job_id)
        metrics.JOBS_ENDED.labels(outcome).inc()
        log.info("Job", extra={"job": job_id, "outcome": outcome})


def _diarize(task: Task, job_id: str, on_progress: OnProgress) -> _Computed:
    with Shelf(task.settings).open(job_id) as audio:
        result = task.diarize(audio, on_progress)
    return _Computed(result.model_dump_json(), result.duration)
