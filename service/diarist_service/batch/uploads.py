"""Takes uploads to disk within the limits, and clears up after them."""

import asyncio
import os
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from anyio import to_thread
from fastapi import Request
from starlette.requests import ClientDisconnect

from diarist_service.batch.forms import Form, Upload
from diarist_service.errors import (
    BadRequestError,
    FullError,
    IdleError,
    TooLargeError,
    disk_errors,
)
from diarist_service.settings import Settings

ABANDONED_S = 120  # a file that nothing has claimed for this long was left by a crash


class Uploads:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._folders: set[Path] = set()  # one for each upload in progress
        self.folder = settings.data_dir / "incoming"

    @asynccontextmanager
    async def receive(self, request: Request, *documents: str) -> AsyncIterator[Upload]:
        """The file is deleted afterwards, unless it has been moved away."""
        self._check_size(int(request.headers.get("content-length", 0)))
        if len(self._folders) >= self._settings.max_uploads:
            raise FullError(f"{len(self._folders)} uploads are in progress (DIARIST_MAX_UPLOADS)")
        with disk_errors(), self._scratch() as folder:
            form = Form(request.headers.get("content-type", ""), folder, documents)
            async for chunk in self._chunks(request):
                await to_thread.run_sync(form.write, chunk)
            yield form.finish()

    def sweep(self) -> None:
        """Mark this process's uploads as wanted, and delete those that a crash left behind."""
        for folder in list(self._folders):
            with suppress(FileNotFoundError):
                os.utime(folder)
        for folder in self.folder.iterdir():
            if age_s(folder) > ABANDONED_S:
                shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            self._folders.add(folder := Path(name))
            try:
                yield folder
            finally:
                self._folders.remove(folder)
                # A parser that failed still holds its file open, and with it the disk's space.
                for file in folder.iterdir():
                    os.truncate(file, 0)

    async def _chunks(self, request: Request) -> AsyncIterator[bytes]:
        chunks, size, idle_s = request.stream(), 0, self._settings.idle_seconds
        try:
            while chunk := await asyncio.wait_for(anext(chunks), idle_s):
                self._check_size(size := size + len(chunk))
                yield chunk
        except TimeoutError:
            raise IdleError(f"the upload stalled for {idle_s:g} s (DIARIST_IDLE_SECONDS)") from None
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
