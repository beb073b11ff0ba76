"""Writes a request's body to files as it arrives: the audio itself, or a form with it as `file`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from python_multipart.decoders import Base64Decoder, QuotedPrintableDecoder
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from diarist.options import Checked
from diarist_service.errors import BadRequestError, TooLargeError

C = TypeVar("C", bound=Checked)

MOST_PARTS = 128
LARGEST_OPTION_BYTES = 2**10
# A hundred of the largest voiceprints are 2 MB, and a day of timed words is about 20 MB.
LARGEST_DOCUMENT_BYTES = {"names": 4 * 2**20, "words": 32 * 2**20}
LONGEST_NAME = 255

_DECODERS = {b"base64": Base64Decoder, b"quoted-printable": QuotedPrintableDecoder}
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
    documents: dict[str, Path] = field(default_factory=dict)  # JSON, sent as a field or a file

    def amend(self, query: C) -> C:
        """The query's options with the form's laid over them."""
        return query.parse(**query.model_dump(exclude_unset=True) | self.fields)

    def head(self, size: int) -> bytes:
        with self.path.open("rb") as file:
            return file.read(size)


class Form:
    """A body that is not multipart is the file, whatever type it claims: curl's is a form's.

    `documents` names the parts that hold JSON. Call `close` before deleting the folder.
    """

    def __init__(self, content_type: str, folder: Path, documents: tuple[str, ...]) -> None:
        self._folder, self._documents = folder, documents
        self._upload, self._is_empty, self._is_whole = Upload(folder / "audio"), True, False
        # The part that is being read.
        self._parts, self._headers = 0, [[b"", b""]]
        self._name = ""
        self._room: int | None = None  # bytes, where the part is not the audio
        self._file: BinaryIO | None = None
        self._writer: Any = None

        kind, parameters = parse_options_header(content_type)
        self._parser = None
        if kind.lower() == b"multipart/form-data":
            self._parser = self._multipart_parser(parameters.get(b"boundary"))

    def write(self, chunk: bytes) -> None:
        self._is_empty = False
        if not self._parser:
            (self._file or self._open(self._upload.path)).write(chunk)
            return
        try:
            self._parser.write(chunk)
        except FormParserError as error:
            raise _unreadable(error) from None

    def finish(self) -> Upload:
        self.close()
        if self._parser and not (self._is_whole or self._is_empty):
            raise BadRequestError("the form is cut short")
        if not self._upload.path.exists():
            raise BadRequestError("send the audio as the body, or as a form's file named `file`")
        return self._upload

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _multipart_parser(self, boundary: bytes | None) -> MultipartParser:
        def header(side: int) -> Any:
            def extend(data: bytes, start: int, end: int) -> None:
                self._headers[-1][side] += data[start:end]

            return extend

        callbacks: Any = {
            "on_header_field": header(0),
            "on_header_value": header(1),
            "on_header_end": lambda: self._headers.append([b"", b""]),
            "on_headers_finished": self._begin_part,
            "on_part_data": self._extend_part,
            "on_part_end": self._end_part,
            "on_end": self._end,
        }
        if not boundary:
            raise BadRequestError("the multipart Content-Type has no boundary")
        try:
            return MultipartParser(boundary, callbacks)
        except FormParserError as error:
            raise _unreadable(error) from None

    def _open(self, path: Path) -> BinaryIO:
        path.touch(0o600)
        self._file = path.open("wb")
        return self._file

    def _begin_part(self) -> None:
        headers = {name.lower(): value.strip() for name, value in self._headers}
        self._parts, self._headers = self._parts + 1, [[b"", b""]]
        if self._parts > MOST_PARTS:
            raise BadRequestError(f"a form may have {MOST_PARTS} parts at most")
        _, disposition = parse_options_header(headers.get(b"content-disposition"))
        self._name, path = _text(disposition.get(b"name")), self._folder / str(self._parts)
        if self._name in self._documents:
            self._room = LARGEST_DOCUMENT_BYTES[self._name]
        elif b"filename" not in disposition:
            self._room = LARGEST_OPTION_BYTES
        elif self._upload.path.exists():
            raise BadRequestError(
                f"a form takes one file, named `file`; it has {self._name!r:.60} too"
            )
        elif self._name != "file":
            raise BadRequestError(f"the form's file must be named `file`, not {self._name!r:.60}")
        else:
            self._room, path = None, self._upload.path
            self._upload.name = _text(disposition[b"filename"])[-LONGEST_NAME:]
        file = self._open(path)
        decoder = _DECODERS.get(headers.get(b"content-transfer-encoding", b"").lower())
        self._writer = decoder(file) if decoder else file

    def _extend_part(self, data: bytes, start: int, end: int) -> None:
        self._writer.write(data[start:end])
        if self._file and self._room and self._file.tell() > self._room:
            if self._name == "file":
                raise BadRequestError("the form's `file` must be sent as a file, with a file name")
            raise TooLargeError(f"the field {self._name!r:.60} is over {self._room // 2**10} kB")

    def _end_part(self) -> None:
        if self._writer is not self._file:
            self._writer.finalize()
        self.close()
        path = self._folder / str(self._parts)
        if self._name in self._documents:
            self._upload.documents |= {self._name: path} if path.stat().st_size else {}
        elif self._room:
            self._upload.fields[self._name] = _text(path.read_bytes())

    def _end(self) -> None:
        self._is_whole = True


def _unreadable(error: FormParserError) -> BadRequestError:
    return BadRequestError(f"the form cannot be read: {error!s:.200}")


def _text(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace").replace("\0", "")
