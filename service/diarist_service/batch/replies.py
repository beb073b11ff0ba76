"""Answers that a worker process writes out, so that the serving process only passes bytes on."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from fastapi import Response
from fastapi.responses import StreamingResponse

from diarist.text import one_line

ADVICE_HEADER = "Diarist-Advice"
LARGEST_IN_MEMORY_BYTES = 2**20  # a larger reply waits for its client in a temporary file
PIECE_BYTES = 2**16


@dataclass(frozen=True)
class Reply:
    body: bytes
    media_type: str
    audio_s: float = 0.0  # that was computed for it
    advice: str | None = None  # a result's, for which most formats have no place

    @classmethod
    def of_json(cls, document: object, audio_s: float) -> Self:
        text = json.dumps(document, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        return cls(text.encode(), "application/json", audio_s)

    def response(self, headers: Mapping[str, str] | None = None) -> Response:
        """It may write to the disk, so call it off the event loop."""
        headers = {"X-Content-Type-Options": "nosniff", **(headers or {})}
        if self.advice:
            headers[ADVICE_HEADER] = (
                one_line(self.advice[:999]).strip().encode("ascii", "replace").decode()
            )
        if len(self.body) > LARGEST_IN_MEMORY_BYTES:
            with suppress(OSError):  # results can still be fetched when the disk is full
                headers["Content-Length"] = str(len(self.body))
                return StreamingResponse(_spooled(self.body), 200, headers, self.media_type)
        return Response(self.body, 200, headers, self.media_type)


def _spooled(body: bytes) -> Iterator[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115 - closed after its last piece, or when dropped
    file.write(body)
    file.seek(0)

    def pieces() -> Iterator[bytes]:
        with file:
            yield from iter(lambda: file.read(PIECE_BYTES), b"")

    return pieces()
