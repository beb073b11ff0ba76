"""Where a job's audio waits: a folder, or any store that fsspec can reach."""

import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

import fsspec
from fsspec.implementations.local import LocalFileSystem

from diarist import OptionError
from diarist_service.errors import DiskFullError, UnavailableError, disk_errors
from diarist_service.settings import Settings

ORPHANED_S = 3600  # a file with no job for this long was left by a crash


class Shelf:
    def __init__(self, settings: Settings) -> None:
        url = settings.storage_url.get_secret_value() if settings.storage_url else None
        try:
            # Other machines change the folder, so a listing may not be remembered.
            self._files, root = fsspec.url_to_fs(url or settings.data_dir, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise OptionError(f"cannot use DIARIST_STORAGE_URL: {error}") from None
        self._folder = f"{root.rstrip('/')}/audio"
        self._is_local = isinstance(self._files, LocalFileSystem)
        if self._is_local:
            Path(self._folder).mkdir(mode=0o700, parents=True, exist_ok=True)

    def put(self, job_id: str, upload: Path) -> None:
        """Take a file. On return it would outlive a power cut."""
        with self._place(job_id) as place:
            if not self._is_local:
                self._files.put_file(str(upload), place)
                return
            upload.touch()
            shutil.move(upload, place)
            for path in [place] if sys.platform == "win32" else [place, self._folder]:
                descriptor = os.open(path, os.O_RDWR if path == place else os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)

    @contextmanager
    def open(self, job_id: str) -> Iterator[BinaryIO]:
        """A far file is fetched first, or the decoder would take a network fault for damage."""
        with self._place(job_id) as place:
            file = Path(place).open("rb") if self._is_local else self._fetch(place)  # noqa: SIM115
        with file:
            yield file

    def remove(self, job_id: str) -> None:
        """Windows refuses while a worker has the file open. It is removed again when that stops."""
        absent_or_open = (FileNotFoundError, *[PermissionError] * self._is_local)
        with self._place(job_id) as place, suppress(*absent_or_open):
            self._files.rm_file(place)

    def keep_only(self, job_ids: Collection[str]) -> None:
        """Remove what a crash left behind. A newer file may belong to a job that is being made."""
        with suppress(FileNotFoundError):
            for place in self._files.ls(self._folder, detail=False):
                name = place.rsplit("/", 1)[-1]
                is_stray = re.fullmatch("[0-9a-f]{32}", name) and name not in job_ids
                if is_stray and time.time() - self._files.modified(place).timestamp() > ORPHANED_S:
                    self.remove(name)

    def _fetch(self, place: str) -> BinaryIO:
        copy = tempfile.TemporaryFile()  # noqa: SIM115 - the caller closes it
        with self._files.open(place) as far:
            shutil.copyfileobj(far, copy)
        copy.seek(0)
        return cast("BinaryIO", copy)

    @contextmanager
    def _place(self, job_id: str) -> Iterator[str]:
        try:
            with disk_errors():
                yield f"{self._folder}/{job_id}"
        except DiskFullError:
            raise
        except Exception as error:  # each kind of store has errors of its own
            problem = f"the store of jobs' audio failed ({type(error).__name__})"
            raise UnavailableError(problem) from error
