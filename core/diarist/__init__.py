"""Speaker diarization on a CPU, live or for whole recordings."""

from diarist.diarizer import Diarizer, diarize
from diarist.errors import (
    AnnotationError,
    AudioError,
    DiaristError,
    ModelError,
    OptionError,
    SnapshotError,
    StreamEndedError,
    TooLongError,
)
from diarist.options import Options
from diarist.result import Result, Turn
from diarist.stream import Stream

__all__ = [
    "AnnotationError",
    "AudioError",
    "DiaristError",
    "Diarizer",
    "ModelError",
    "OptionError",
    "Options",
    "Result",
    "SnapshotError",
    "Stream",
    "StreamEndedError",
    "TooLongError",
    "Turn",
    "diarize",
]
