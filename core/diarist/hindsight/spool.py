"""Rows that grow with a recording, kept in a temporary file so that memory does not."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Self

import numpy as np
from numpy.typing import DTypeLike

from diarist.arrays import Floats


@dataclass(frozen=True)
class Spool:
    """Append everything first, then read."""

    file: IO[bytes]
    width: int
    dtype: DTypeLike

    @classmethod
    @contextmanager
    def open(cls, width: int, dtype: DTypeLike = np.float16) -> Iterator[Self]:
        with tempfile.TemporaryFile() as file:
            yield cls(file, width, dtype)

    def append(self, rows: Floats) -> None:
        self.file.write(rows.astype(self.dtype).tobytes())

    def read(self, start: int, end: int) -> Floats:
        row_bytes = self.width * np.dtype(self.dtype).itemsize
        self.file.seek(start * row_bytes)
        rows = np.frombuffer(self.file.read((end - start) * row_bytes), self.dtype)
        return rows.reshape(-1, self.width).astype(float)
