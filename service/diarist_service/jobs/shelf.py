"""Where a job's audio waits."""

import os
import sys
from collections.abc import Collection
from pathlib import Path

from diarist_service.batch.uploads import ABANDONED_S, age_s


class Shelf:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, job_id: str, upload: Path) -> None:
        """Move a file here. On return it would outlive a power cut."""
        with upload.open("r+b") as file:
            os.fsync(file.fileno())
        upload.touch()
        upload.rename(self.path(job_id))
        if sys.platform != "win32":
            folder = os.open(self._folder, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)

    def path(self, job_id: str) -> Path:
        return self._folder / job_id

    def remove(self, job_id: str) -> None:
        self.path(job_id).unlink(missing_ok=True)

    def keep_only(self, job_ids: Collection[str]) -> None:
        """Remove what a crash left behind. A newer file may belong to a job that is being made."""
        for path in self._folder.iterdir():
            if path.name not in job_ids and age_s(path) > ABANDONED_S:
                self.remove(path.name)
