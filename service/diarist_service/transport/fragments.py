"""Turns a large WebSocket frame into fragments as its bytes arrive (RFC 6455, sections 5.2 to 5.4).

A parser holds a frame until all of it has come. With frames of 16 MiB, a few dozen connections
would take gigabytes. Fragments mean the same, and each can be passed on at once.
"""

from typing import NamedTuple

SMALL_FRAME_BYTES = 2**16  # such a frame is left whole
_FINAL, _MASKED, _MASK_BYTES = 0x80, 0x80, 4
_LENGTH_BYTES = {126: 2, 127: 8}  # for these values of the short length, a long one follows


class _Header(NamedTuple):
    flags: int  # the first byte: whether the frame ends its message, and its opcode
    length: int  # of the payload
    mask: bytes
    size: int = 0  # of the header itself


class Fragmenter:
    """A client's bytes in, and the same messages out, in frames that are complete."""

    def __init__(self, largest_frame_bytes: int) -> None:
        self._largest = largest_frame_bytes
        self._held = bytearray()  # the start of a header or of a small frame
        self._rest: _Header | None = None  # what is still to come of a large frame

    def feed(self, data: bytes) -> bytes:
        held, output = self._held, bytearray()
        held += data
        while held:
            if self._rest:
                output += self._fragment(self._rest)
            elif not (header := _read_header(held)):
                break
            elif len(held) >= (end := header.size + header.length):
                output += held[:end]
                del held[:end]
            elif header.length > self._largest or not header.mask:
                output += held  # which the parser will refuse
                held.clear()
            elif header.length > SMALL_FRAME_BYTES:
                self._rest = header
                del held[: header.size]
            else:
                break
        return bytes(output)

    def _fragment(self, rest: _Header) -> bytes:
        """As much of the large frame as has come. What follows it is a continuation, opcode 0."""
        payload = self._held[: rest.length]
        del self._held[: rest.length]
        left, turn = rest.length - len(payload), len(payload) % _MASK_BYTES
        mask = rest.mask[turn:] + rest.mask[:turn]
        self._rest = _Header(rest.flags & _FINAL, left, mask) if left else None
        flags = rest.flags & ~_FINAL if left else rest.flags
        return bytes([flags, _MASKED | 127]) + len(payload).to_bytes(8) + rest.mask + payload


def _read_header(data: bytearray) -> _Header | None:
    """None until all of it has come."""
    if len(data) < 2:
        return None
    short_length = data[1] & ~_MASKED
    mask_start = 2 + _LENGTH_BYTES.get(short_length, 0)
    size = mask_start + (_MASK_BYTES if data[1] & _MASKED else 0)
    if len(data) < size:
        return None
    length = int.from_bytes(data[2:mask_start]) if mask_start > 2 else short_length
    return _Header(data[0], length, bytes(data[mask_start:size]), size)
