"""Everything that Diarist raises on purpose.

DiaristError
├── OptionError        an option is unknown, out of range or at odds with another
├── AudioError         the audio cannot be read, or is not what it was declared to be
│   └── TooLongError   the recording is longer than the caller allows
├── ModelError         a network that was asked for cannot be had
├── SnapshotError      a saved stream is damaged, or was made by another format or model
├── StreamEndedError   a stream was used after `finish`
├── VoiceprintError    a voiceprint cannot be made, or a name or its voiceprint cannot be used
└── AnnotationError    turns or timed words from elsewhere cannot be read
"""

from typing import ClassVar


class DiaristError(Exception):
    """The message names the cause, and `code` is what an `error` event carries."""

    code: ClassVar[str]


class OptionError(DiaristError, ValueError):
    code = "bad_option"


class AudioError(DiaristError, ValueError):
    code = "bad_audio"


class TooLongError(AudioError):
    code = "too_long"


class ModelError(DiaristError):
    code = "model_unavailable"


class SnapshotError(DiaristError, ValueError):
    code = "bad_snapshot"


class StreamEndedError(DiaristError):
    code = "stream_ended"


class VoiceprintError(DiaristError, ValueError):
    code = "bad_voiceprint"


class AnnotationError(DiaristError, ValueError):
    code = "bad_annotation"
