"""Opens a file or a self-describing byte stream with FFmpeg, measures it and decodes it."""

import itertools
import math
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import BinaryIO

import av

from diarist.arrays import Floats
from diarist.audio import ogg, tracks, truncation
from diarist.audio.decoding import CHUNK_SAMPLES, FloatConverter, TrackDecoder, decode_tracks
from diarist.audio.timestamps import MOST_GAPS_S, PlayerClock
from diarist.clock import SAMPLE_RATE
from diarist.errors import AudioError, OptionError
from diarist.options import AudioFormat

# FFmpeg gets an open file and no protocols, so a playlist can name nothing else for it to read.
_SEALED = {"protocol_whitelist": "none"}
# On a live stream, it must not collect seconds of audio to study before it starts.
_EAGER = {"probesize": "32", "max_probe_packets": "1", "max_size": "1024"}


def measure(file: BinaryIO, track: int | None, longest_s: float) -> float | None:
    """A seekable file's length in seconds, without decoding it. Counting stops past `longest_s`.

    The header is trusted unless it gives a very great length, or none where there is a limit. A
    browser's recording states none, and FFmpeg's estimate for an MP3 may be far too high.
    """
    with _open(file, live=False) as container:
        streams = tracks.choose(container, track)
        ends = [truncation.declared_end_s(container, stream) or 0 for stream in streams]
        if 0 < max(ends) <= min(longest_s, MOST_GAPS_S):
            return max(ends)
        if not max(ends) and longest_s == math.inf:
            return None
        clocks = {stream.index: PlayerClock.of(container, live=False) for stream in streams}
        with suppress(av.FFmpegError):  # decoding will meet the damage too, and name it
            for packet in container.demux(streams):
                clock, tick_s = clocks[packet.stream.index], float(packet.time_base or 0)
                start_s = clock.place(None if packet.pts is None else packet.pts * tick_s)
                clock.position_s = max(clock.position_s, start_s) + (packet.duration or 0) * tick_s
                if clock.position_s > longest_s:
                    break
        return max(clock.position_s for clock in clocks.values())


@contextmanager
def decoded(file: BinaryIO, track: int | None) -> Iterator[tuple[AudioFormat, Iterator[Floats]]]:
    """The format and the samples. One track keeps its channels, and several get one each."""
    live, links = not file.seekable(), _links(file, track)
    chunk_samples = None if live else CHUNK_SAMPLES
    with closing(links):
        container, decoders = next(links)
        if track is None:
            tracks.log_left_out(container, [decoder.stream for decoder in decoders])
        frames = _frames(itertools.chain([(container, decoders)], links), len(decoders), live)
        if len(decoders) > 1:
            audio = _format(SAMPLE_RATE, len(decoders))
            yield audio, tracks.as_channels(frames, len(decoders), chunk_samples)
            return
        rate, layout = decoders[0].stream.sample_rate, decoders[0].stream.layout
        if first := next(frames, None):  # which knows better than a header that was not studied
            rate, layout = first[1].sample_rate, first[1].layout
            frames = itertools.chain([first], frames)
        audio = _format(rate, layout.nb_channels)
        yield audio, _as_floats(frames, FloatConverter(rate, layout, chunk_samples))


_Link = tuple[av.container.InputContainer, list[TrackDecoder]]


def _links(file: BinaryIO, track: int | None) -> Generator[_Link, None, None]:
    """Each recording in the file, opened. Once one has been decoded, its length is checked."""
    live, decoded_s, name = not file.seekable(), 0.0, ""
    if not live:
        file.seek(0)
    for link in ogg.chain_links(file):
        with _open(link, live) as container:
            streams, name = tracks.choose(container, track), container.format.name
            decoders = [TrackDecoder(s, PlayerClock.of(container, live)) for s in streams]
            yield container, decoders
            for decoder in () if live else decoders:
                truncation.check_track(container, decoder.stream, decoder.clock.position_s)
            decoded_s += max(decoder.clock.position_s for decoder in decoders)
    if not live:
        truncation.check_file(file, name, decoded_s)


def _frames(
    links: Iterator[_Link], track_count: int, live: bool
) -> Iterator[tuple[int, av.AudioFrame]]:
    for container, decoders in links:
        if len(decoders) != track_count:
            raise AudioError("the number of audio tracks changes on the way; choose a `track`")
        yield from decode_tracks(container, decoders, live)


def _as_floats(
    frames: Iterator[tuple[int, av.AudioFrame]], converter: FloatConverter
) -> Iterator[Floats]:
    for _, frame in frames:
        yield from converter.convert(frame)
    yield from converter.flush()


def _format(sample_rate: int, channels: int) -> AudioFormat:
    try:
        return AudioFormat.parse(sample_rate=sample_rate, channels=channels)
    except OptionError as error:
        raise AudioError(f"the audio track is out of range: {error}") from None


def _open(file: BinaryIO, live: bool) -> av.container.InputContainer:
    options = _SEALED | _EAGER if live else _SEALED
    if file.seekable() and truncation.has_stale_header(file):
        options = options | {"ignore_length": "1"}
    try:
        return av.open(file, "r", container_options=options, metadata_errors="ignore")
    except (av.FFmpegError, OSError) as error:
        problem = "not a known audio or video format, or its header is damaged or cut short"
        raise AudioError(f"{problem}; raw PCM needs sample_rate" if live else problem) from error
