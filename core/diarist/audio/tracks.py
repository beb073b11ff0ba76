"""Files with several audio tracks: which of them to hear, and how they become one signal."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator

import av
import numpy as np
from av.stream import Disposition

from diarist.arrays import Floats
from diarist.audio.decoding import FloatConverter
from diarist.audio.intake import downmix
from diarist.clock import SAMPLE_RATE
from diarist.errors import AudioError

log = logging.getLogger(__name__)

# A player offers a track with one of these flags in place of the main one, not along with it.
_ALTERNATIVE = (
    Disposition.dub
    | Disposition.comment
    | Disposition.karaoke
    | Disposition.hearing_impaired
    | Disposition.visual_impaired
    | Disposition.descriptions
    | Disposition.clean_effects
)


def choose(container: av.container.InputContainer, track: int | None) -> list[av.AudioStream]:
    """Audio track number `track`, or else the main one and all that are not alternatives to it."""
    streams = list(container.streams.audio)
    if track is not None and streams:
        if not 0 <= track < len(streams):
            raise AudioError(f"there is no audio track {track}; it has {len(streams)}, from 0")
        streams = [streams[track]]
    if not (decodable := [stream for stream in streams if stream.codec_context is not None]):
        raise AudioError("there is no audio track that can be decoded")
    main = max(
        decodable, key=lambda s: (bool(s.disposition & Disposition.default), not _flagged(s))
    )
    return [s for s in decodable if s is main or not _is_alternative(s, main)]


def log_left_out(container: av.container.InputContainer, chosen: list[av.AudioStream]) -> None:
    heard = {stream.index for stream in chosen}
    for number, stream in enumerate(container.streams.audio):
        if stream.index not in heard:
            why = "is an alternative, such as a dub" if stream.codec_context else "is undecodable"
            log.warning("Audio track %d was left out, because it %s.", number, why)


def as_channels(
    frames: Iterable[tuple[int, av.AudioFrame]], tracks: int, chunk_samples: int | None
) -> Iterator[Floats]:
    """Each track becomes one channel at 16 kHz. Silence follows those that end early."""
    converters = [FloatConverter(SAMPLE_RATE, None, chunk_samples) for _ in range(tracks)]
    waiting: list[deque[Floats]] = [deque() for _ in range(tracks)]
    for track, frame in frames:
        waiting[track] += map(downmix, converters[track].convert(frame))
        while all(waiting):
            yield _take_rows(waiting)
    for chunks, converter in zip(waiting, converters, strict=True):
        chunks.extend(map(downmix, converter.flush()))
    while any(waiting):
        yield _take_rows(waiting)


def _take_rows(waiting: list[deque[Floats]]) -> Floats:
    """Remove the next samples of every track, side by side. An empty track gives silence."""
    count = min(len(chunks[0]) for chunks in waiting if chunks)
    rows = np.zeros((count, len(waiting)), np.float32)
    for track, chunks in enumerate(waiting):
        if chunks:
            rows[:, track], chunks[0] = chunks[0][:count], chunks[0][count:]
            if not len(chunks[0]):
                chunks.popleft()
    return rows


def _flagged(stream: av.AudioStream) -> bool:
    return bool(stream.disposition & _ALTERNATIVE)


def _is_alternative(stream: av.AudioStream, main: av.AudioStream) -> bool:
    """The default flag tells nothing, since recorders set it on the first of their tracks only."""
    languages = {stream.language, main.language} - {None, "", "und"}
    return len(languages) > 1 or _flagged(stream) or _flagged(main)
