"""The audio track of a file or of a self-describing byte stream, decoded by FFmpeg."""

import math
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

import av

from diarist.arrays import Array, Floats
from diarist.audio.pcm import PcmDecoder
from diarist.audio.truncation import check_length, declared_seconds, has_stale_header
from diarist.errors import AudioError, OptionError, TooLongError
from diarist.options import AudioFormat

Source = str | os.PathLike[str] | BinaryIO
# Called with the seconds of audio done, and the seconds in all if the file says.
OnProgress = Callable[[float, float | None], None]

# FFmpeg gets an open file and no protocols, so a playlist can name nothing else for it to read.
_SEALED = {"protocol_whitelist": "none"}
# On a live stream, it must not collect seconds of audio to study before it starts.
_EAGER = {"probesize": "32", "max_probe_packets": "1", "max_size": "1024"}
_FILE_CHUNK = 2**15  # samples. A codec's own frames are so short that handling them is slow.
_MOST_BAD_PACKETS = 3  # and one more for each minute decoded
# A shorter jump in the timestamps is jitter, and a longer one is a new clock.
_LEAST_GAP_S, _LONGEST_GAP_S = 0.1, 600


@dataclass(frozen=True)
class Track:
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
) -> Iterator[Track]:
    """Decode a path or a binary file. A pipe is first read to its end, unless it is `live`."""
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            try:
                source = stack.enter_context(Path(source).open("rb"))
            except OSError as error:
                raise AudioError(f"cannot open the file: {error.strerror}") from error
        if not (live or source.seekable()):
            pipe, source = source, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, source)
        track = _raw(source, raw) if raw else stack.enter_context(_decoded(source, longest_s))
        _check_duration(track.expected_s or 0, longest_s)

        def counted() -> Iterator[Array]:
            samples = 0
            for chunk in track.chunks:
                samples += len(chunk)
                _check_duration(samples / track.format.sample_rate, longest_s)
                yield chunk
                if on_progress:
                    on_progress(samples / track.format.sample_rate, track.expected_s)

        yield replace(track, chunks=counted())


def _check_duration(length_s: float, longest_s: float) -> None:
    if length_s > longest_s:
        raise TooLongError(f"the recording is longer than the limit of {longest_s / 3600:g} hours")


def _raw(file: BinaryIO, audio: AudioFormat) -> Track:
    pcm = PcmDecoder(audio.encoding, audio.channels)
    length_s = file.seek(0, os.SEEK_END) / pcm.row_bytes / audio.sample_rate
    file.seek(0)
    blocks = chain(iter(lambda: file.read(_FILE_CHUNK * pcm.row_bytes), b""), [b""])
    return Track(audio, (pcm.decode(block, last=not block) for block in blocks), length_s)


@contextmanager
def _decoded(file: BinaryIO, longest_s: float) -> Iterator[Track]:
    seekable = file.seekable()
    measured_s = _measure(file, longest_s) if seekable and longest_s < math.inf else None
    with _open(file) as (container, stream):
        frames = _frames(container, stream)
        first = next(frames, None)
        try:
            layout = first.layout if first else stream.layout
            audio = AudioFormat.parse(
                sample_rate=first.sample_rate if first else stream.sample_rate,
                channels=layout.nb_channels,
            )
        except OptionError as error:
            raise AudioError(f"the audio track is out of range: {error}") from None

        def chunks() -> Iterator[Floats]:
            samples, size = 0, _FILE_CHUNK if seekable else None
            for chunk in _as_floats(first, frames, size) if first else ():
                samples += len(chunk)
                yield chunk
            if seekable:
                check_length(file, container, stream, samples / audio.sample_rate)

        yield Track(audio, chunks(), measured_s or declared_seconds(container, stream))


def _measure(file: BinaryIO, longest_s: float) -> float | None:
    """Add up the packets, without decoding, if the header gives no length or one over the limit.

    A browser's recording states none, and FFmpeg's estimate for an MP3 may be far too high.
    """
    with _open(file) as (container, stream):
        if (declared_seconds(container, stream) or math.inf) <= longest_s:
            return None
        length_s = 0.0
        with suppress(av.FFmpegError):  # decoding will meet the damage too, and name it
            for packet in container.demux(stream):
                length_s += (packet.duration or 0) * float(stream.time_base or 0)
                _check_duration(length_s, longest_s)
        return length_s


@contextmanager
def _open(file: BinaryIO) -> Iterator[tuple[av.container.InputContainer, av.AudioStream]]:
    options = _SEALED if file.seekable() else _SEALED | _EAGER
    if file.seekable() and has_stale_header(file):
        options = options | {"ignore_length": "1"}
    try:
        container = av.open(file, "r", container_options=options, metadata_errors="ignore")
    except (av.FFmpegError, OSError) as error:
        problem = "not a known audio or video format, or its header is damaged or cut short"
        raise AudioError(
            problem if file.seekable() else f"{problem}; raw PCM needs sample_rate"
        ) from error
    with container:
        stream = cast("av.AudioStream | None", container.streams.best("audio"))
        if stream is None or stream.codec_context is None:
            raise AudioError("there is no audio track that can be decoded")
        yield container, stream


def _frames(
    container: av.container.InputContainer, stream: av.AudioStream
) -> Iterator[av.AudioFrame]:
    """Decoded frames, with silence where packets were lost, so that later times stay true."""
    decoded_s, due_s, failures = 0.0, None, 0
    try:
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                # A tag or padding between packets looks like a bad one, and holds no audio.
                failures += 1
                if failures > _MOST_BAD_PACKETS + decoded_s / 60:
                    raise
                continue
            for frame in frames:
                length_s, time_s = frame.samples / frame.sample_rate, frame.time
                if time_s is not None:
                    if due_s is not None and _LEAST_GAP_S < time_s - due_s < _LONGEST_GAP_S:
                        yield from _silence(frame, time_s - due_s)
                    due_s = time_s + length_s
                decoded_s += length_s
                yield frame
    except av.FFmpegError as error:
        raise AudioError(
            f"the audio is damaged or cut short after {decoded_s:.1f} s: {error.strerror}"
        ) from error
    if failures and not decoded_s:
        raise AudioError("the audio is damaged: none of it can be decoded")


def _silence(like: av.AudioFrame, length_s: float) -> Iterator[av.AudioFrame]:
    samples = round(length_s * like.sample_rate)
    for start in range(0, samples, _FILE_CHUNK):
        frame = av.AudioFrame("flt", like.layout, min(_FILE_CHUNK, samples - start))
        frame.planes[0].update(bytes(frame.planes[0].buffer_size))
        frame.sample_rate = like.sample_rate
        yield frame


def _as_floats(
    first: av.AudioFrame, rest: Iterator[av.AudioFrame], size: int | None
) -> Iterator[Floats]:
    """In the first frame's rate and layout, which joined recordings may change on the way."""
    frame: av.AudioFrame | None = first
    while frame:
        kind = frame.format.name, frame.layout.name, frame.sample_rate
        converter = av.AudioResampler("flt", first.layout, first.sample_rate, size)
        while frame and kind == (frame.format.name, frame.layout.name, frame.sample_rate):
            frame.pts = None
            yield from map(_rows, converter.resample(frame))
            frame = next(rest, None)
        yield from map(_rows, converter.resample(None))


def _rows(frame: av.AudioFrame) -> Floats:
    return frame.to_ndarray().reshape(frame.samples, -1)
