"""Takes uploads to disk within the limits, and clears up after them."""

import asyncio
import os
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from anyio import CancelScope, CapacityLimiter, to_thread
from fastapi import Request
from starlette.requests import ClientDisconnect

from diarist import DiaristError
from diarist_service.batch.forms import Form, Upload
from diarist_service.errors import (
    BadRequestError,
    DisplacedError,
    FullError,
    IdleError,
    TooLargeError,
    disk_errors,
)
from diarist_service.fairness.rations import Ration
from diarist_service.fairness.shares import to_displace
from diarist_service.fairness.trickle import LEAST_HTTP_BYTES_PER_S, Trickle
from diarist_service.keys import Caller
from diarist_service.settings import Settings

ABANDONED_S = 120  # a file that nothing has claimed for this long was left by a crash
_PREFIX = "tmp"  # of an upload's folder


@dataclass(eq=False)
class _Place:
    """An upload in progress, from its first byte until its answer is ready."""

    caller: Caller
    share: float
    scope: CancelScope = field(default_factory=CancelScope)
    reason: DiaristError | None = None  # why it was interrupted

    def interrupt(self, reason: DiaristError) -> None:
        self.reason = reason
        self.scope.cancel()


class Uploads:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._places: list[_Place] = []
        self._folders: set[Path] = set()  # one for each upload in progress
        self.folder = settings.data_dir / "incoming"

    @asynccontextmanager
    async def receive(
        self, request: Request, caller: Caller, *documents: str
    ) -> AsyncIterator[Upload]:
        """The file is deleted afterwards, unless it has been moved away."""
        self._check_size(int(request.headers.get("content-length", 0)))
        kind, ration, thread = (
            request.headers.get("content-type", ""),
            Ration(caller),
            CapacityLimiter(1),
        )
        with (
            self._place(caller),
            disk_errors(),
            self._scratch() as folder,
            closing(Form(kind, folder, documents)) as form,
        ):
            write = ration.parsing()(form.write)
            async for chunk in self._chunks(request):
                await to_thread.run_sync(write, chunk, limiter=thread)
            yield form.finish()

    def interrupt(self, reason: DiaristError) -> None:
        """Answer every upload in progress with this error. From the event loop."""
        for place in self._places:
            place.interrupt(reason)

    def sweep(self) -> None:
        """Mark this process's uploads as wanted, and delete those that a crash left behind."""
        for folder in list(self._folders):
            with suppress(FileNotFoundError):
                os.utime(folder)
        for folder in self.folder.glob(f"{_PREFIX}????????"):
            if age_s(folder) > ABANDONED_S:
                shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def _place(self, caller: Caller) -> Iterator[None]:
        """If the service is full, a caller with more than their share loses their newest upload."""
        place = _Place(caller, 1 / self._settings.max_uploads)
        held = [other for other in reversed(self._places) if not other.reason]
        if (displaced := to_displace(held, place)) is None:
            raise FullError(f"{len(held)} uploads are in progress (DIARIST_MAX_UPLOADS)")
        for other in displaced:
            other.interrupt(DisplacedError("DIARIST_MAX_UPLOADS"))
        self._places.append(place)
        try:
            with place.scope:
                yield
        finally:
            self._places.remove(place)
        if place.scope.cancelled_caught and place.reason:
            raise place.reason

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=self.folder) as name:
            self._folders.add(folder := Path(name))
            try:
                yield folder
            finally:
                self._folders.remove(folder)

    async def _chunks(self, request: Request) -> AsyncIterator[bytes]:
        chunks, size, idle_s = request.stream(), 0, self._settings.idle_seconds
        trickle = Trickle(idle_s, LEAST_HTTP_BYTES_PER_S)
        try:
            while True:
                began = time.monotonic()
                async with asyncio.timeout(idle_s - trickle.waited_s):
                    if not (chunk := await anext(chunks)):
                        return
                trickle.add(time.monotonic() - began, len(chunk))
                self._check_size(size := size + len(chunk))
                yield chunk
        except TimeoutError:
            raise IdleError(
                f"the upload sent next to nothing for {idle_s:g} s (DIARIST_IDLE_SECONDS)"
            ) from None
        except ClientDisconnect:
            raise BadRequestError("the upload was broken off") from None

    def _check_size(self, size: int) -> None:
        if size > (most_mb := self._settings.max_upload_mb) * 2**20:
            raise TooLargeError(f"the upload is over {most_mb:g} MB (DIARIST_MAX_UPLOAD_MB)")


def age_s(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except FileNotFoundError:
        return 0.0
