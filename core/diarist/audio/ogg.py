"""Splits chained Ogg, which is whole recordings one after another, into those recordings.

FFmpeg follows a chain only while its codec and its number of channels stay the same.
"""

import io
import itertools
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

_SIGNATURE = b"OggS"
_HEADER_BYTES = 27  # of a page. The last is the length of the table that follows.
_FIRST_PAGE = _SIGNATURE + b"\x00\x02"  # version 0, with the flag that begins a stream


def chain_links(file: BinaryIO) -> Iterator[BinaryIO]:
    """Each recording as a file, to be read before the next is taken. Other formats are just one."""
    head = _read_exactly(file, len(_SIGNATURE))
    if head == _SIGNATURE:
        for _, pages in itertools.groupby(_numbered_pages(file, head), key=lambda pair: pair[0]):
            yield cast("BinaryIO", _Reader(page for _, page in pages))
    elif file.seekable():
        file.seek(0)
        yield file
    else:
        rest = iter(lambda: file.read(io.DEFAULT_BUFFER_SIZE), b"")
        yield cast("BinaryIO", _Reader(itertools.chain([head], rest)))


def _numbered_pages(file: BinaryIO, head: bytes) -> Iterator[tuple[int, bytes]]:
    """Each page with the number of its link. Bytes that are not a page are passed on too."""
    link, was_first = 0, True
    while page := head + _read_exactly(file, _HEADER_BYTES - len(head)):
        if page.startswith(_SIGNATURE):
            table = _read_exactly(file, page[-1])
            page += table + _read_exactly(file, sum(table))
        is_first = page.startswith(_FIRST_PAGE)  # a link opens with one for each of its streams
        link += is_first and not was_first
        head, was_first = b"", is_first
        yield link, page


def _read_exactly(file: BinaryIO, size: int) -> bytes:
    """Fewer only at the end of the file. One read of a socket or a pipe may give less."""
    data = b""
    while len(data) < size and (more := file.read(size - len(data))):
        data += more
    return data


class _Reader(io.RawIOBase):
    """Pieces of bytes as a file that cannot seek."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._unread = pieces, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or next(self._pieces, b"")
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        return size
