"""The library's entry points.

    bytes → decode, resample → ring buffer → segmenter → voice model → tracker → timeline → events
            audio/             features/     segmenters/ voices/       tracking/

`stream.py` runs these stages live, and `hindsight/` runs them over a whole recording. `names/` and
`captions/` add to what they find.
"""

import functools
import math
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from diarist import blas, snapshot, stages
from diarist.captions import loading
from diarist.captions.captioner import OnCaption
from diarist.cores import cores
from diarist.errors import ModelError, OptionError
from diarist.events import StreamEvent
from diarist.models import store, whisper
from diarist.names import enrolment
from diarist.names.roster import Names, Roster
from diarist.options import DEFAULT_KCD_FEATURES, AudioFormat, Encoding, MethodName, Options
from diarist.result import Result
from diarist.stream import Stream, StreamState

if TYPE_CHECKING:
    from diarist.audio.container import OnProgress, Source
    from diarist.captions.recogniser import Recogniser

Folder = str | os.PathLike[str]


class Diarizer:
    """Options and loaded models. One can serve any number of streams and files at once.

    The other keywords are the fields of `Options`. `model_dir` and `recogniser` default to
    `DIARIST_MODEL_DIR` and `DIARIST_RECOGNISER`.
    """

    def __init__(
        self, *, model_dir: Folder | None = None, recogniser: Folder | None = None, **options: Any
    ) -> None:
        self.options = Options.parse(**options)
        if self.options.kcd_features != DEFAULT_KCD_FEATURES and self.options.segmenter != "kcd":
            raise OptionError("kcd_features is for the segmenter kcd, so choose that too")
        self._model_dir, self._whisper = store.model_dir(model_dir), whisper.chosen(recogniser)
        self._stages = stages.choose(self.options, self._model_dir)
        self._advice = self._stages.advice
        self.segmenter = self._stages.segmenter_name
        self.voices = self._stages.voices_name
        self.latency = self.options.latency_for(self.segmenter)

    @property
    def captions(self) -> bool:
        """Whether there will be any. If they were asked for, this loads the recogniser."""
        return self._recognition[0] is not None

    @property
    def advice(self) -> str | None:
        """What could not be had, and how to get it."""
        return " ".join(filter(None, (self._advice, self._recognition[1]))) or None

    def require_captions(self) -> None:
        """For a caller to whom speakers alone are no use: raise if the recogniser cannot be had."""
        if lack := self._recognition[1]:
            raise ModelError(lack)

    def with_options(self, /, **options: Any) -> "Diarizer":
        """A diarizer like this one but for `options`. What `auto` chose here stays chosen."""
        chosen = {"segmenter": self.segmenter, "voices": self.voices}
        changes = {k: v for k, v in options.items() if not (k in chosen and v == "auto")}
        if changes.get("segmenter", "kcd") != "kcd":
            changes.setdefault("kcd_features", DEFAULT_KCD_FEATURES)
        checked = Options.parse(**dict(self.options) | chosen | changes)
        other = Diarizer(model_dir=self._model_dir, recogniser=self._whisper, **dict(checked))
        other._advice = None if chosen.keys() <= changes.keys() else self._advice
        return other

    def stream(
        self,
        sample_rate: int,
        channels: int = 1,
        encoding: Encoding = "s16le",
        *,
        names: Names | None = None,
        on_caption: OnCaption | None = None,
    ) -> Stream:
        """Start a live stream. `encoding` says how to read audio that is fed as bytes.

        `on_caption` gets each caption as soon as it is ready, on another thread. Without it,
        captions come back from the next `feed`.
        """
        audio = AudioFormat.parse(sample_rate=sample_rate, channels=channels, encoding=encoding)
        state = StreamState.start(self._stages, self.options, audio, self.roster(names))
        return Stream(self._stages, state, self._recognition[0], on_caption)

    def restore(self, saved: bytes, *, on_caption: OnCaption | None = None) -> Stream:
        """Go on from `Stream.save`, with the options and the names that it had."""
        state = snapshot.load(saved, StreamState, self._stages.identity())
        recogniser = loading.load(self._whisper, self._model_dir) if state.captions else None
        return Stream(self._stages, state, recogniser, on_caption)

    def events(
        self,
        source: "Source",
        on_progress: "OnProgress | None" = None,
        *,
        names: Names | None = None,
        track: int | None = None,
    ) -> Iterator[StreamEvent]:
        """Run a file, or a byte stream in any container, through a live stream."""
        from diarist.audio.container import open_track  # noqa: PLC0415 - FFmpeg is slow to load

        with open_track(source, on_progress, live=True, track=track) as audio:
            stream = self.stream(audio.format.sample_rate, audio.format.channels, names=names)
            for chunk in audio.chunks:
                yield from stream.feed(chunk)
        yield from stream.finish()

    def diarize(
        self,
        source: "Source",
        threads: int | None = None,
        on_progress: "OnProgress | None" = None,
        *,
        names: Names | None = None,
        per_channel: bool = False,
        channel: int | None = None,
        track: int | None = None,
        sample_rate: int | None = None,
        raw: AudioFormat | None = None,
        longest_s: float = math.inf,
    ) -> Result:
        """Label a whole recording with hindsight, on every core unless `threads` says otherwise.

        `per_channel` is for a call with one party on each channel or track. `channel` and `track`
        hear just one, counted from 0. An array of samples needs `sample_rate`, and `raw` describes
        PCM bytes that have no header. A recording over `longest_s` seconds is refused.
        """
        from diarist.audio.container import open_track  # noqa: PLC0415 - FFmpeg is slow to load
        from diarist.hindsight import whole  # noqa: PLC0415

        if threads is not None and threads < 1:
            raise OptionError(f"threads={threads}: there must be at least 1")
        roster, (recogniser, lack) = self.roster(names), self._recognition
        decoding = whole.scaled(on_progress, 0, whole.TURNS_SHARE if recogniser else 1)
        raw = raw if sample_rate is None else AudioFormat.parse(sample_rate=sample_rate)
        opened = open_track(source, decoding, raw=raw, longest_s=longest_s, track=track)
        with opened as audio, blas.single_threaded():
            result = whole.label(
                audio if channel is None else audio.only(channel),
                self._stages,
                self.options,
                roster,
                recogniser,
                per_channel=per_channel,
                threads=threads or cores(),
                on_progress=on_progress,
            )
        return result.model_copy(update={"captions": [], "advice": lack}) if lack else result

    def voiceprint(self, source: "Source", speaker: str | None = None, **reading: Any) -> str:
        """Of the one person in a recording, or of `speaker` as `diarize` labels them."""
        listening = self.with_options(voiceprints=True, captions=False)
        return enrolment.pick(listening.diarize(source, **reading), speaker)

    def roster(self, names: Names | None) -> Roster:
        """Check names and their voiceprints against the voice model."""
        return Roster.of(names, self._stages)

    @functools.cached_property
    def _recognition(self) -> "tuple[Recogniser | None, str | None]":
        """The recogniser, or why there is none. Speakers are labelled either way."""
        if not self.options.captions:
            return None, None
        try:
            recogniser = loading.load(self._whisper, self._model_dir)
        except ModelError as error:
            return None, str(error)
        recogniser.check(self.options.fixed_language)
        return recogniser, None


def diarize(
    source: "Source",
    *,
    threads: int | None = None,
    names: Names | None = None,
    per_channel: bool = False,
    track: int | None = None,
    sample_rate: int | None = None,
    method: "MethodName | None" = None,
    **options: Any,
) -> Result:
    """Who spoke when in a path, a binary file, a file's bytes, or an array with its `sample_rate`.

    The keywords are those of `Diarizer.diarize`, and `options` are those of `Diarizer`. With
    `method`, a system from the papers does the work, and `options` are those of `papers.Choices`.
    """
    if method:
        from diarist import papers  # noqa: PLC0415 - nothing else needs it, or scikit-learn

        if names or per_channel:
            raise OptionError("a method is a whole system, without names or per_channel")
        return papers.diarize(source, method, track=track, sample_rate=sample_rate, **options)
    return Diarizer(**options).diarize(
        source, threads, names=names, per_channel=per_channel, track=track, sample_rate=sample_rate
    )
