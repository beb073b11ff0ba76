"""Reads a request's body as it arrives: the audio itself, or a form with it as `file`."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from diarist.options import Checked
from diarist_service.errors import (
    BadRequestError,
    TooLargeError,
)

C = TypeVar("C", bound=Checked)

MOST_FIELDS = 128
LARGEST_FIELDS_BYTES = 32 * 2**20  # all together. A day of timed words is about 20 MB.
LONGEST_NAME = 255

_BINARY = {"type": "string", "format": "binary"}
_EXAMPLES = {
    "names": '{"Host": "diarist-voiceprint.1.…"}',
    "words": '[{"word": "Hello", "start": 0.5, "end": 0.9}]',
}


def body_docs(*documents: str) -> dict[str, Any]:
    fields = {name: {"type": "string", "examples": [_EXAMPLES[name]]} for name in documents}
    form = {"type": "object", "required": ["file"], "properties": {"file": _BINARY, **fields}}
    return {
        "requestBody": {
            "required": True,
            "description": "Any audio or video file. A form may also carry the options as fields.",
            "content": {
                "multipart/form-data": {"schema": form},
                "application/octet-stream": {"schema": _BINARY},
            },
        }
    }


@dataclass
class Upload:
    path: Path
    name: str = ""  # the client's own, which is never used as a path
    fields: dict[str, str] = field(default_factory=dict)
    documents: dict[str, bytes] = field(default_factory=dict)  # JSON, sent as a field or a file

    def amend(self, query: C) -> C:
        """The query's options with the form's laid over them."""
        return query.parse(**query.model_dump(exclude_unset=True) | self.fields)

    def head(self, size: int) -> bytes:
        with self.path.open("rb") as file:
            return file.read(size)


class Form:
    """A body that is not multipart is the file, whatever type it claims: curl's is a form's."""

    def __init__(self, content_type: str, folder: Path, documents: tuple[str, ...]) -> None:
        self._documents, self._room = documents, LARGEST_FIELDS_BYTES
        kind, parameters = parse_options_header(content_type)
        self._is_form = kind.lower() == b"multipart/form-data"
        self._upload, self._has_file, self._is_whole = Upload(folder / "audio"), False, False
        if self._is_form and not parameters.get(b"boundary"):
            raise BadRequestError("the multipart Content-Type has no boundary")
        config = {
            "UPLOAD_DIR": str(folder),
            "UPLOAD_DELETE_TMP": False,
            "MAX_MEMORY_FILE_SIZE": -1,
            "MAX_FIELDS": MOST_FIELDS,
            "MAX_FIELD_SIZE": LARGEST_FIELDS_BYTES,
        }
        self._parser = FormParser(
            "multipart/form-data" if self._is_form else "application/octet-stream",
            self._on_field,
            self._on_file,
            self._on_end,
            parameters.get(b"boundary"),
            config=config,
        )

    def write(self, chunk: bytes) -> None:
        try:
            self._parser.write(chunk)
        except FormParserError as error:
            if isinstance(error.__context__, OSError):
                raise error.__context__ from None
            raise BadRequestError(f"the form cannot be read: {error!s:.200}") from None

    def finish(self) -> Upload:
        if self._parser.bytes_received:
            self._parser.finalize()
            if not self._is_whole:
                raise BadRequestError("the form is cut short")
        if not self._has_file:
            raise BadRequestError("send the audio as the body, or as a form's file named `file`")
        return self._upload

    def _on_field(self, part: Field) -> None:
        self._keep(_text(part.field_name), part.value or b"")

    def _keep(self, name: str, value: bytes) -> None:
        self._room -= len(value)
        if self._room < 0:
            raise TooLargeError(
                f"a form's fields may have {LARGEST_FIELDS_BYTES // 2**20} MB in all"
            )
        if name not in self._documents:
            self._upload.fields[name] = _text(value)
        elif value:
            self._upload.documents[name] = value

    def _on_file(self, part: File) -> None:
        if part.in_memory:
            part.flush_to_disk()
        part.close()
        path = Path(os.fsdecode(part.actual_file_name or b""))
        if _text(part.field_name) in self._documents:
            with path.open("rb") as file:
                self._keep(_text(part.field_name), file.read(self._room + 1))
            return
        if self._has_file or (self._is_form and part.field_name != b"file"):
            raise BadRequestError(
                f"a form takes one file, named `file`; it has {_text(part.field_name)!r:.60} too"
                if self._has_file
                else f"the form's file must be named `file`, not {_text(part.field_name)!r:.60}"
            )
        path.rename(self._upload.path)
        self._upload.name, self._has_file = _text(part.file_name)[-LONGEST_NAME:], True

    def _on_end(self) -> None:
        self._is_whole = True


def _text(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace").replace("\0", "")
