"""A job's life, as rows in the database.

    queued → running → done
      ↑         ├────→ failed
      └─────────┘ if its worker dies or falls silent

Every step is one conditional update, so any number of processes can share the table.
"""

import time
import uuid
from collections import Counter
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Engine, Row, func, select

from diarist import DiaristError, Result
from diarist.names.roster import Names
from diarist_service.batch.orders import Order, Task
from diarist_service.database import jobs
from diarist_service.errors import CrashError, as_event

LEASE_S = 10.0  # a running job that is not heard from for this long has lost its worker
MOST_ATTEMPTS = 3

_OPEN = jobs.c.status.in_(("queued", "running"))
_SUMMARY = [column for column in jobs.c if column.name not in ("result", "names")]


@dataclass(frozen=True)
class Claim:
    """The right to work on a job, until it is cancelled, deleted or given to another worker."""

    id: str
    lease: str
    attempts: int
    order: Order
    names: Names | None

    @property
    def holds(self) -> ColumnElement[bool]:
        return (jobs.c.id == self.id) & (jobs.c.lease == self.lease) & (jobs.c.status == "running")


class Records:
    def __init__(self, engine: Engine, retention_s: float) -> None:
        self._engine, self.retention_s = engine, retention_s

    def add(self, job_id: str, owner: str, name: str, task: Task) -> None:
        now, options = time.time(), task.order.model_dump(mode="json", exclude_unset=True)
        fresh: dict[str, object] = {
            "status": "queued",
            "progress": 0,
            "attempts": 0,
            "changed_at": now,
        }
        fresh["names"] = task.names
        with self._engine.begin() as database:
            database.execute(
                jobs.insert().values(
                    id=job_id, owner=owner, name=name, options=options, created_at=now, **fresh
                )
            )

    def get(self, owner: str, job_id: str, with_result: bool = False) -> Row[Any] | None:
        query = select(*jobs.c if with_result else _SUMMARY).where(self._visible(owner))
        return next(iter(self._rows(query.where(jobs.c.id == job_id))), None)

    def page(self, owner: str, status: str | None, limit: int, offset: int) -> list[Row[Any]]:
        query = select(*_SUMMARY).where(self._visible(owner))
        query = query.where(jobs.c.status == status) if status else query
        return self._rows(query.order_by(jobs.c.created_at.desc()).limit(limit).offset(offset))

    def counts(self) -> Counter[str]:
        query = (
            select(jobs.c.status, func.count().label("jobs")).where(_OPEN).group_by(jobs.c.status)
        )
        return Counter({row.status: row.jobs for row in self._rows(query)})

    def open_ids(self) -> set[str]:
        return {row.id for row in self._rows(select(jobs.c.id).where(_OPEN))}

    def delete(self, job_id: str) -> None:
        with self._engine.begin() as database:
            database.execute(jobs.delete().where(jobs.c.id == job_id))

    def delete_expired(self) -> None:
        with self._engine.begin() as database:
            database.execute(jobs.delete().where(self._expired()))

    def cancel(self, job_id: str, reason: DiaristError) -> None:
        self._fail(_OPEN & (jobs.c.id == job_id), reason)

    def claim(self) -> Claim | None:
        """The job that has waited longest."""
        queued = jobs.c.status == "queued"
        query = select(jobs).where(queued).order_by(jobs.c.changed_at).limit(1)
        while rows := self._rows(query):
            (row,), lease = rows, uuid.uuid4().hex
            unchanged = queued & (jobs.c.id == row.id) & (jobs.c.attempts == row.attempts)
            if self._update(unchanged, status="running", lease=lease, attempts=row.attempts + 1):
                return Claim(row.id, lease, row.attempts + 1, Order.parse(**row.options), row.names)
        return None

    def report(self, claim: Claim, progress: float) -> bool:
        """Renew the lease. False if the claim is lost."""
        return self._update(claim.holds, progress=progress)

    def finish(self, claim: Claim, outcome: Result | DiaristError) -> bool:
        if isinstance(outcome, DiaristError):
            return self._fail(claim.holds, outcome)
        return self._update(
            claim.holds, status="done", progress=1, result=outcome.model_dump_json(), names=None
        )

    def hand_back(self, claim: Claim) -> None:
        """The service is stopping, which is no fault of the job's."""
        self._update(claim.holds, status="queued", progress=0, attempts=claim.attempts - 1)

    def crashed(self, claim: Claim, cause: DiaristError) -> None:
        self._retry(claim.holds, cause)

    def recover(self) -> set[str]:
        """Take jobs back from workers that have fallen silent. Returns those that have failed."""
        silent = (jobs.c.status == "running") & (jobs.c.changed_at < time.time() - LEASE_S)
        if not (lost := {row.id for row in self._rows(select(jobs.c.id).where(silent))}):
            return lost
        self._retry(silent, CrashError("the worker died on this recording"))
        return lost - self.open_ids()

    def _retry(self, which: ColumnElement[bool], cause: DiaristError) -> None:
        """A retried job goes to the back of the queue, so a bad file holds up nobody."""
        reason = type(cause)(f"{cause}, at the last of {MOST_ATTEMPTS} tries")
        self._fail(which & (jobs.c.attempts >= MOST_ATTEMPTS), reason)
        self._update(which, status="queued", progress=0)

    def _fail(self, which: ColumnElement[bool], reason: DiaristError) -> bool:
        return self._update(which, status="failed", error=as_event(reason).model_dump(), names=None)

    def _expired(self) -> ColumnElement[bool]:
        ended = jobs.c.status.in_(("done", "failed"))
        return ended & (jobs.c.changed_at < time.time() - self.retention_s)

    def _visible(self, owner: str) -> ColumnElement[bool]:
        return (jobs.c.owner == owner) & ~self._expired()

    def _rows(self, query: Any) -> list[Row[Any]]:
        with self._engine.connect() as database:
            return list(database.execute(query))

    def _update(self, which: ColumnElement[bool], **values: object) -> bool:
        statement = jobs.update().where(which).values(changed_at=time.time(), **values)
        with self._engine.begin() as database:
            return database.execute(statement).rowcount > 0
