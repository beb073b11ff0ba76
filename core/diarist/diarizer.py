"""The library's entry points.

    bytes → decode, resample → ring buffer → segmenter → voice model → tracker → timeline → events
            audio/             features/     segmenters/ voices/       tracking/

`stream.py` runs these stages live, and `hindsight/` runs them over a whole recording.
"""

import math
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from diarist import blas, snapshot, stages
from diarist.audio.pcm import PcmDecoder
from diarist.clock import Pace
from diarist.cores import cores
from diarist.errors import OptionError
from diarist.events import SpeakerEvent
from diarist.listener import Listener
from diarist.models import store
from diarist.options import DEFAULT_LATENCY_S, AudioFormat, Encoding, Options
from diarist.result import Result
from diarist.stream import Stream, StreamState
from diarist.tracking.tracker import Tracker

if TYPE_CHECKING:
    from diarist.audio.container import OnProgress, Source


class Diarizer:
    """Options and loaded models. One can serve any number of streams and files at once.

    The keywords are the fields of `Options`. `model_dir` defaults to `DIARIST_MODEL_DIR`.
    """

    def __init__(self, *, model_dir: str | os.PathLike[str] | None = None, **options: Any) -> None:
        self.options = Options.parse(**options)
        self._model_dir = store.model_dir(model_dir)
        self._stages = stages.choose(self.options, self._model_dir)
        self.segmenter = self._stages.segmenter_name
        self.voices = self._stages.voices_name
        self.advice = self._stages.advice
        self.latency = self.options.latency or DEFAULT_LATENCY_S[self.segmenter]

    def with_options(self, /, **options: Any) -> "Diarizer":
        """A diarizer like this one but for `options`. What `auto` chose here stays chosen."""
        chosen = {"segmenter": self.segmenter, "voices": self.voices}
        changes = {k: v for k, v in options.items() if not (k in chosen and v == "auto")}
        checked = Options.parse(**dict(self.options) | chosen | changes)
        other = Diarizer(model_dir=self._model_dir, **dict(checked))
        other.advice = None if chosen.keys() <= changes.keys() else self.advice
        return other

    def stream(self, sample_rate: int, channels: int = 1, encoding: Encoding = "s16le") -> Stream:
        """Start a live stream. `encoding` says how to read audio that is fed as bytes."""
        audio = AudioFormat.parse(sample_rate=sample_rate, channels=channels, encoding=encoding)
        state = StreamState(
            PcmDecoder(audio.encoding, audio.channels),
            Listener.start(self._stages, Pace.for_latency(self.latency), audio),
            Tracker(*self.options.speaker_range),
        )
        return Stream(self._stages, state)

    def restore(self, saved: bytes) -> Stream:
        """Go on from `Stream.save`, with the latency and speaker limits that it had."""
        return Stream(self._stages, snapshot.load(saved, StreamState, self._stages.identity()))

    def events(
        self, source: "Source", on_progress: "OnProgress | None" = None
    ) -> Iterator[SpeakerEvent]:
        """Run a file, or a byte stream in any container, through a live stream."""
        from diarist.audio.container import open_track  # noqa: PLC0415 - FFmpeg is slow to load

        with open_track(source, on_progress, live=True) as track:
            stream = self.stream(track.format.sample_rate, track.format.channels)
            for chunk in track.chunks:
                yield from stream.feed(chunk)
        yield from stream.finish()

    def diarize(
        self,
        source: "Source",
        threads: int | None = None,
        on_progress: "OnProgress | None" = None,
        *,
        per_channel: bool = False,
        raw: AudioFormat | None = None,
        longest_s: float = math.inf,
    ) -> Result:
        """Label a whole recording with hindsight, on every core unless `threads` says otherwise.

        `per_channel` is for a call with one party on each channel. `raw` describes a file of PCM
        that has no header. A recording over `longest_s` seconds is refused.
        """
        from diarist.audio.container import open_track  # noqa: PLC0415 - FFmpeg is slow to load
        from diarist.hindsight.channels import diarize_channels  # noqa: PLC0415
        from diarist.hindsight.recording import diarize_track  # noqa: PLC0415

        if threads is not None and threads < 1:
            raise OptionError(f"threads={threads}: there must be at least 1")
        if per_channel and (self.options.speakers or self.options.max_speakers):
            raise OptionError("with per_channel the channels are the speakers, so give no count")
        opened = open_track(source, on_progress, raw=raw, longest_s=longest_s)
        with opened as track, blas.single_threaded():
            if per_channel:
                return diarize_channels(track, self._stages)
            speaker_range = self.options.speaker_range
            return diarize_track(track, self._stages, speaker_range, threads or cores())


def diarize(
    source: "Source", *, threads: int | None = None, per_channel: bool = False, **options: Any
) -> Result:
    """Who spoke when in a path or a binary file. The other keywords are those of `Diarizer`."""
    return Diarizer(**options).diarize(source, threads, per_channel=per_channel)
