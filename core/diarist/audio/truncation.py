"""FFmpeg decodes what there is of a cut-off file and says nothing. These checks notice."""

import io
import re
import struct
from typing import BinaryIO

import av

from diarist.errors import AudioError

# Encoders pad, and containers round.
SLACK_S = 0.25
SLACK_BYTES = 256

_OGG_PAGE_BYTES = 65_307  # the most that one page can take
# What programs that write to a pipe put in a WAV header, not knowing the length, starts here.
_UNKNOWN_BYTES = 0x7FFF_0000
# By signature: where the file's size is, and how many bytes that figure leaves out.
_SIZE_FIELDS = {
    b"RIFF": ("<4xI", 8),
    b"RF64": ("<20xQ", 8),
    b"riff": ("<16xQ", 0),  # Wave64
    b"FORM": (">4xI", 8),  # AIFF
    b".snd": (">8xI", 24),
}
# Elsewhere FFmpeg estimates the length from the size or the bit rate.
_STATE_THEIR_LENGTH = ("flac", "mov", "matroska", "nistsphere")
_XING = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", re.DOTALL)
_TAG = re.compile(rb"\0?(?i:id3|tag|apetag|list)")


def declared_end_s(container: av.container.InputContainer, stream: av.AudioStream) -> float | None:
    """Where the header says that a track ends, in seconds from the start of the recording."""
    tick_s, alone = float(stream.time_base or 0), len(container.streams) == 1
    start_s = (stream.start_time or 0) * tick_s
    origin_s = start_s if alone else (container.start_time or 0) / av.time_base
    if not container.format.name.startswith("matroska"):
        return start_s + stream.duration * tick_s - origin_s if stream.duration else None
    # Matroska keeps each track's end in a tag, or only the longest track's in its header.
    try:
        clock = reversed(stream.metadata.get("DURATION", "").split(":"))
        return sum(float(part) * 60.0**place for place, part in enumerate(clock)) - origin_s
    except (ValueError, OverflowError):
        return (
            container.duration / av.time_base - origin_s if container.duration and alone else None
        )


def check_track(
    container: av.container.InputContainer, stream: av.AudioStream, decoded_s: float
) -> None:
    """Refuse a track that ends before its header says, in the formats that state a length."""
    # A fragmented MP4 lists no frames, and FFmpeg may then give a track the picture's length.
    is_borrowed = container.format.name.startswith("mov") and not stream.frames
    if is_borrowed and len(container.streams) > 1:
        return
    if container.format.name.startswith(_STATE_THEIR_LENGTH):
        declared_s = declared_end_s(container, stream)
        if declared_s and decoded_s < declared_s - SLACK_S:
            raise AudioError(f"the file is cut short: it has {decoded_s:.1f} of {declared_s:.1f} s")


def check_file(file: BinaryIO, format_name: str, decoded_s: float) -> None:
    """Refuse a file that has fewer bytes than its header says, or that ends inside an Ogg page."""
    size = file.seek(0, io.SEEK_END)
    if promised := _xing_bytes(file) if format_name == "mp3" else _promised_bytes(file):
        # Some writers miscount by the size of a header or a tag.
        if size + SLACK_BYTES < promised:
            raise AudioError(f"the file is cut short: it has {size} of {promised} bytes")
    elif format_name == "ogg":
        tail = _read(file, max(0, size - _OGG_PAGE_BYTES), _OGG_PAGE_BYTES)
        if not _ends_on_a_page(tail):
            raise AudioError(f"the file is cut short after {decoded_s:.1f} s, inside an Ogg page")


def has_stale_header(file: BinaryIO) -> bool:
    """Whether a WAV file's audio goes on past its stated end, as a killed recorder leaves it."""
    promised = _promised_bytes(file) if _read(file, 0, 4) == b"RIFF" else None
    beyond = _read(file, promised, SLACK_BYTES) if promised else b""
    file.seek(0)
    return len(beyond) == SLACK_BYTES and not _TAG.match(beyond)


def _read(file: BinaryIO, start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size)


def _promised_bytes(file: BinaryIO) -> int | None:
    head = _read(file, 0, 32).ljust(32, b"\0")
    if head[:4] not in _SIZE_FIELDS:
        return None
    layout, uncounted = _SIZE_FIELDS[head[:4]]
    size: int = struct.unpack_from(layout, head)[0]
    return (
        None if size == 0 or _UNKNOWN_BYTES <= size < 2**32 or size >= 2**62 else size + uncounted
    )


def _xing_bytes(file: BinaryIO) -> int | None:
    """Most MP3 encoders count the audio's bytes in its first frame, which follows any ID3 tag."""
    head, start = _read(file, 0, 10), 0
    if head[:3] == b"ID3":
        start = 10 + sum(byte << 7 * place for place, byte in enumerate(head[:5:-1]))
    found = _XING.search(_read(file, start, 64))
    return start + int.from_bytes(found[1]) if found else None


def _ends_on_a_page(tail: bytes) -> bool:
    start = tail.rfind(b"OggS\0")
    table = start + 27
    if start < 0 or table > len(tail):
        return False
    segments = tail[table - 1]
    return table + segments + sum(tail[table : table + segments]) <= len(tail)
