"""Opens whatever a caller gives as a recording: a path, a file, bytes or an array of samples."""

import io
import math
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from diarist.arrays import Array
from diarist.audio import ffmpeg
from diarist.audio.decoding import CHUNK_SAMPLES
from diarist.audio.pcm import PcmDecoder
from diarist.errors import AudioError, OptionError, TooLongError
from diarist.options import MOST_CHANNELS, AudioFormat

Source = str | os.PathLike[str] | BinaryIO | bytes | NDArray[Any]
# Called with the seconds of audio done, and the seconds in all if the file says.
OnProgress = Callable[[float, float | None], None]


@dataclass(frozen=True)
class Track:
    """A recording's samples, which are decoded as they are read."""

    format: AudioFormat
    chunks: Iterator[Array]  # [samples, channels] each
    expected_s: float | None

    def only(self, channel: int) -> "Track":
        """One channel, counted from 0."""
        if not 0 <= channel < self.format.channels:
            raise AudioError(f"there is no channel {channel}, of {self.format.channels} in all")
        mono = self.format.model_copy(update={"channels": 1})
        return Track(mono, (chunk[:, [channel]] for chunk in self.chunks), self.expected_s)


@contextmanager
def open_track(
    source: Source,
    on_progress: OnProgress | None = None,
    live: bool = False,
    raw: AudioFormat | None = None,
    longest_s: float = math.inf,
    track: int | None = None,
) -> Iterator[Track]:
    """Decode a recording. A pipe is first read to its end, unless it is `live`.

    `raw` describes audio that has no header. `track` picks one of a file's audio tracks, counted
    from 0. Without it, each of several tracks becomes one channel.
    """
    if raw and track is not None:
        raise OptionError("audio that has a sample_rate has no tracks; leave out track")
    with ExitStack() as stack:
        if isinstance(source, np.ndarray):
            opened = _from_array(source, raw)
        else:
            file = stack.enter_context(_binary_file(source, live))
            if raw:
                opened = _from_pcm(file, raw)
            else:
                expected_s = ffmpeg.measure(file, track, longest_s) if file.seekable() else None
                opened = Track(*stack.enter_context(ffmpeg.decoded(file, track)), expected_s)
        _check_duration(opened.expected_s or 0, longest_s)
        yield replace(opened, chunks=_counted(opened, on_progress, longest_s))


def _counted(track: Track, on_progress: OnProgress | None, longest_s: float) -> Iterator[Array]:
    samples = 0
    for chunk in track.chunks:
        samples += len(chunk)
        _check_duration(samples / track.format.sample_rate, longest_s)
        yield chunk
        if on_progress:
            on_progress(samples / track.format.sample_rate, track.expected_s)


def _check_duration(length_s: float, longest_s: float) -> None:
    if length_s > longest_s:
        raise TooLongError(f"the recording is longer than the limit of {longest_s / 3600:g} hours")


@contextmanager
def _binary_file(source: Any, live: bool) -> Iterator[BinaryIO]:
    """The source as a file, which can seek unless it is `live`."""
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            try:
                source = stack.enter_context(Path(source).open("rb"))
            except OSError as error:
                raise AudioError(f"cannot open the file: {error.strerror}") from error
        elif isinstance(source, bytes | bytearray | memoryview):
            source = io.BytesIO(source)
        elif isinstance(source, io.TextIOBase) or not hasattr(source, "seekable"):
            raise AudioError(
                "a recording is a path, a file opened with 'rb', bytes or a NumPy array, "
                f"not {type(source).__name__}"
            )
        if not (live or source.seekable()):
            pipe, source = source, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, source)
        yield source


def _from_pcm(file: BinaryIO, audio: AudioFormat) -> Track:
    pcm = PcmDecoder(audio.encoding, audio.channels)
    length_s = file.seek(0, os.SEEK_END) / pcm.row_bytes / audio.sample_rate
    file.seek(0)
    blocks = chain(iter(lambda: file.read(CHUNK_SAMPLES * pcm.row_bytes), b""), [b""])
    return Track(audio, (pcm.decode(block, last=not block) for block in blocks), length_s)


def _from_array(samples: NDArray[Any], audio: AudioFormat | None) -> Track:
    if not audio:
        raise OptionError(
            "an array of samples needs its rate, as in `diarize(samples, sample_rate=16000)`"
        )
    rows = samples[:, None] if samples.ndim == 1 else samples
    if rows.ndim != 2 or not 0 < rows.shape[1] <= MOST_CHANNELS:
        raise AudioError(f"samples must have the shape (n,) or (n, channels), not {samples.shape}")
    chunks = (rows[start : start + CHUNK_SAMPLES] for start in range(0, len(rows), CHUNK_SAMPLES))
    audio = audio.model_copy(update={"channels": rows.shape[1]})
    return Track(audio, chunks, len(rows) / audio.sample_rate)
