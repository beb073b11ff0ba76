"""What the service says of a job, for it and its clients to share."""

from datetime import datetime
from typing import Literal

from diarist.events import Error
from diarist.result import Frozen

Status = Literal["queued", "running", "done", "failed"]


class Job(Frozen):
    id: str
    name: str
    """The uploaded file's name, if it had one."""
    status: Status
    progress: float
    """From 0 to 1."""
    created_at: datetime
    expires_at: datetime | None
    """When the job and its result will be removed. It is set when the job ends."""
    error: Error | None
    """Why it failed."""


class Jobs(Frozen):
    jobs: list[Job]
