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
    VoiceprintError,
)
from diarist.options import Options
from diarist.result import Caption, Result, Turn, Word
from diarist.stream import Stream
from diarist.transcript import Transcript
from diarist.words import assign_speakers

__all__ = [
    "AnnotationError",
    "AudioError",
    "Caption",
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
    "Transcript",
    "Turn",
    "VoiceprintError",
    "Word",
    "assign_speakers",
    "diarize",
]
