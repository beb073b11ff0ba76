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

from diarist import DiaristError
from diarist.names.roster import Names
from diarist_service.batch.orders import Order, Task
from diarist_service.database import change, jobs
from diarist_service.errors import CrashError, as_event

LEASE_S = 10.0  # a running job that is not heard from for this long has lost its worker
MOST_ATTEMPTS = 3

_QUEUED = jobs.c.status == "queued"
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

    def queued_by_owner(self) -> Counter[str]:
        query = select(jobs.c.owner, func.count().label("jobs")).where(_QUEUED)
        return Counter({row.owner: row.jobs for row in self._rows(query.group_by(jobs.c.owner))})

    def delete(self, job_id: str) -> None:
        change(self._engine, jobs.delete().where(jobs.c.id == job_id))

    def delete_expired(self) -> None:
        change(self._engine, jobs.delete().where(self._expired()))

    def cancel(self, job_id: str, reason: DiaristError) -> None:
        self._fail(_OPEN & (jobs.c.id == job_id), reason)

    def claim(self) -> Claim | None:
        """The job that has waited longest, of the key whose turn it is."""
        while (owner := self._next_owner()) is not None:
            query = select(jobs).where(_QUEUED & (jobs.c.owner == owner))
            for row in self._rows(query.order_by(jobs.c.changed_at).limit(1)):
                lease, attempts = uuid.uuid4().hex, row.attempts + 1
                unchanged = _QUEUED & (jobs.c.id == row.id) & (jobs.c.attempts == row.attempts)
                if self._update(unchanged, status="running", lease=lease, attempts=attempts):
                    return Claim(row.id, lease, attempts, Order.stored(row.options), row.names)
        return None

    def report(self, claim: Claim, progress: float) -> bool:
        """Renew the lease. False if the claim is lost."""
        return self._update(claim.holds, progress=progress)

    def finish(self, claim: Claim, outcome: str | DiaristError) -> bool:
        """With the result as JSON, or with the error. False if the claim is lost."""
        if isinstance(outcome, DiaristError):
            return self._fail(claim.holds, outcome)
        return self._update(claim.holds, status="done", progress=1, result=outcome, names=None)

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

    def _next_owner(self) -> str | None:
        """The key whose turn it is: fewest jobs running, and then longest since it was served."""
        query = (
            select(jobs.c.owner)
            .where(jobs.c.owner.in_(select(jobs.c.owner).where(_QUEUED).correlate(None)))
            .group_by(jobs.c.owner)
            .order_by(
                func.count().filter(jobs.c.status == "running"),
                func.coalesce(func.max(jobs.c.changed_at).filter(~_QUEUED), 0),
                func.min(jobs.c.changed_at).filter(_QUEUED),
            )
        )
        return next((row.owner for row in self._rows(query.limit(1))), None)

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
        return change(self._engine, statement) > 0
