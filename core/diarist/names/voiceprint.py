"""A few pieces of one person's speech, as their voice model describes them, in a line of text.

    diarist-voiceprint.<format>.<voice model>.<base64url>

Format 1 encodes, little-endian: the number of pieces and the bytes per float (a byte each), each
piece's length in frames (2 bytes), each piece's voice, and a CRC-32 of all that.
"""

import base64
import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from diarist.arrays import Floats, Ints
from diarist.clock import seconds
from diarist.errors import VoiceprintError
from diarist.stages import Stages
from diarist.tracking.memory import Memory

PREFIX = "diarist-voiceprint"
FORMAT_VERSION = 1  # every later release must still read the earlier formats
MOST_PIECES = 8  # about 10 s of speech. More adds little.
LEAST_SECONDS = 2.5
CLEAN = 0.5  # a piece with less than this share of its usual weight has overlap in it, or is a copy

_AGAIN = "Make it again from the person's voice"


@dataclass
class Voiceprint:
    voices: Floats  # [pieces, voice]
    frames: Ints

    @classmethod
    def of(cls, speaker: int, memory: Memory, stages: Stages) -> Self:
        """The longest clean pieces of one of the tracker's speakers."""
        usual = [stages.voices.evidence.weight(frames) for frames in memory.frames.tolist()]
        (rows,) = (
            (memory.groups == speaker) & (memory.weights >= CLEAN * np.array(usual))
        ).nonzero()
        rows = rows[(-memory.frames[rows]).argsort(kind="stable")[:MOST_PIECES]]
        if (heard_s := seconds(int(memory.frames[rows].sum()))) < LEAST_SECONDS:
            raise too_little(f"there is only {heard_s:.1f} s of this voice on its own")
        return cls(memory.voices[rows], memory.frames[rows])

    def dump(self, stages: Stages) -> str:
        size = self.voices.itemsize // 2  # half the model's precision is plenty
        data = bytes([len(self.frames), size]) + self.frames.astype("<u2").tobytes()
        data += self.voices.astype(f"<f{size}").tobytes()
        body = base64.urlsafe_b64encode(data + _checksum(data)).decode().rstrip("=")
        return f"{PREFIX}.{FORMAT_VERSION}.{stages.voice_identity()}.{body}"

    @classmethod
    def load(cls, text: str, stages: Stages) -> Self:
        prefix, version, model, body, *_ = "".join(text.split()).strip("\"'").split(".") + [""] * 3
        if prefix != PREFIX:
            raise VoiceprintError(f"it is not a voiceprint, which starts with `{PREFIX}`")
        if body and version != str(FORMAT_VERSION):
            raise VoiceprintError(f"it is in format {version:.9}, so it needs a newer Diarist")
        if body and model != stages.voice_identity():
            raise VoiceprintError(
                f"it was made with the voice model {model:.40}, not {stages.voice_identity()}. "
                f"{_AGAIN}, or use that model"
            )
        try:
            return cls._decode(base64.urlsafe_b64decode(body + "=="), stages.voices.size)
        except (ValueError, TypeError):
            raise VoiceprintError(f"it is damaged or cut short. {_AGAIN}") from None

    @classmethod
    def _decode(cls, data: bytes, voice_size: int) -> Self:
        (count, size), data, checksum = data[:2], data[:-4], data[-4:]
        frames = np.frombuffer(data, "<u2", count, offset=2).astype(np.int64)
        voices = np.frombuffer(data, f"<f{size}", offset=2 + 2 * count).reshape(count, voice_size)
        is_sound = 0 < count <= MOST_PIECES and frames.all() and np.isfinite(voices).all()
        if checksum != _checksum(data) or not is_sound:
            raise ValueError
        return cls(voices.astype(np.float32), frames)


def too_little(cause: str) -> VoiceprintError:
    return VoiceprintError(
        f"{cause}, and a voiceprint needs {LEAST_SECONDS:g} s. "
        "Have them talk alone for 5 to 10 seconds"
    )


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")
