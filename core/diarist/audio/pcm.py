"""Raw PCM bytes, cut anywhere, into samples."""

import functools
import re
from dataclasses import dataclass

import numpy as np

from diarist.arrays import Array
from diarist.errors import AudioError
from diarist.options import Encoding

_DTYPES = {"s16le": "<i2", "f32le": "<f4", "mulaw": "u1", "alaw": "u1"}
SIGNATURE_BYTES = 12
_CONTAINERS = {
    "WAV": rb"(RIFF|RF64)....WAVE",
    "WebM": rb"\x1a\x45\xdf\xa3",
    "Ogg": rb"OggS\x00",
    "FLAC": rb"fLaC[\x00\x80]",
    "MP3": rb"ID3[\x02-\x04]\x00",
    "MP4": rb"\x00\x00..ftyp",
}


@dataclass
class PcmDecoder:
    encoding: Encoding
    channels: int
    started: bool = False
    partial: list[int] | None = None  # bytes short of a whole sample on every channel

    @property
    def row_bytes(self) -> int:
        return np.dtype(_DTYPES[self.encoding]).itemsize * self.channels

    def decode(self, data: bytes, last: bool = False) -> Array:
        """[samples, channels]"""
        data = bytes(self.partial or ()) + data
        if not self.started and (last or len(data) >= SIGNATURE_BYTES):
            _refuse_container(data)
            self.started = True
        whole = len(data) - len(data) % self.row_bytes if self.started else 0
        self.partial = list(data[whole:])
        samples = np.frombuffer(data[:whole], _DTYPES[self.encoding]).reshape(-1, self.channels)
        return _g711_table(self.encoding)[samples] if samples.itemsize == 1 else samples


def container_of(head: bytes) -> str | None:
    """The format whose header these first bytes are."""
    return next((name for name, sign in _CONTAINERS.items() if re.match(sign, head, re.S)), None)


def _refuse_container(head: bytes) -> None:
    if name := container_of(head):
        raise AudioError(
            f"the audio was declared as raw PCM but starts with a {name} header; "
            "leave out sample_rate to have it decoded"
        )


@functools.cache
def _g711_table(law: str) -> Array:
    import av  # noqa: PLC0415 - slow to import, and most streams never need it

    codec = av.AudioCodecContext.create(f"pcm_{law}", "r")
    assert isinstance(codec, av.AudioCodecContext)
    codec.layout, codec.sample_rate = "mono", 8000
    (frame,) = codec.decode(av.Packet(bytes(range(256))))
    return frame.to_ndarray().ravel()
