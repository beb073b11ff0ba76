"""One live stream. `Stream._step` is the whole story: buffer, segment, describe, track, emit."""

import copy
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from numpy.typing import ArrayLike

from diarist import blas, snapshot
from diarist.arrays import Floats
from diarist.audio.pcm import PcmDecoder
from diarist.captions import faults
from diarist.captions.captioner import Captioner, CaptionState, OnCaption
from diarist.clock import Pace
from diarist.errors import StreamEndedError, VoiceprintError
from diarist.events import SpeakerEvent, StreamEvent
from diarist.listener import Listener
from diarist.names.roster import Roster, voiceprints
from diarist.names.voiceprint import Voiceprint
from diarist.options import AudioFormat, Options
from diarist.stages import Stages
from diarist.tracking.pieces import Needs
from diarist.tracking.timeline import Timeline
from diarist.tracking.tracker import Tracker

if TYPE_CHECKING:
    from diarist.captions.recogniser import Recogniser

# With this much speech awaiting the recogniser, `feed` waits too, so that memory stays bounded.
LONGEST_BACKLOG_S = 300.0


@dataclass
class StreamState:
    """Everything that belongs to one stream. It is bounded, apart from the timeline's turns."""

    options: Options
    pcm: PcmDecoder
    listener: Listener
    tracker: Tracker
    roster: Roster
    timeline: Timeline = field(default_factory=Timeline)
    captions: CaptionState | None = None

    @classmethod
    def start(cls, stages: Stages, options: Options, audio: AudioFormat, roster: Roster) -> Self:
        pace = Pace.for_latency(options.latency_for(stages.segmenter_name))
        pcm, tracker = PcmDecoder(audio.encoding, audio.channels), Tracker(*options.speaker_range)
        return cls(options, pcm, Listener.start(stages, pace, audio), tracker, roster)


class Stream:
    """Audio in, events out. Use one stream from one thread at a time."""

    def __init__(
        self,
        stages: Stages,
        state: StreamState,
        recogniser: "Recogniser | None" = None,
        on_caption: OnCaption | None = None,
    ) -> None:
        self._stages, self._state, self._ended = stages, state, False
        self._captioner = None
        if recogniser:
            state.captions = state.captions or CaptionState.start(state.options)
            self._captioner = Captioner(recogniser, state.captions, on_caption)

    def feed(self, audio: ArrayLike | bytes) -> list[StreamEvent]:
        """Take the next samples, shaped (n,) or (n, channels), or the next bytes of raw PCM."""
        state = self._open_state()
        if isinstance(audio, bytes | bytearray | memoryview):
            audio = state.pcm.decode(bytes(audio))
        events: list[StreamEvent] = []
        for block in state.listener.intake.feed(audio):
            events += self._step(block)
            events += self.catch_up(LONGEST_BACKLOG_S)
        return events

    def finish(self) -> list[StreamEvent]:
        """Label and caption what remains, and end every turn. The last event is the `Summary`."""
        return [*self.end_turns(), *self.catch_up(), self.summary()]

    def end_turns(self) -> list[StreamEvent]:
        """The first part of `finish`, which does not wait for the recogniser."""
        state = self._open_state()
        events = self.feed(state.pcm.decode(b"", last=True))
        self._ended = True
        return [*events, *self._step(state.listener.intake.flush(), last=True)]

    def catch_up(self, backlog_s: float = 0) -> list[StreamEvent]:
        """Wait until at most this much speech awaits the recogniser. Returns unread captions."""
        return [*self._captioner.catch_up(backlog_s)] if self._captioner else []

    def summary(self) -> StreamEvent:
        """The last part of `finish`."""
        timeline, memory = self._state.timeline, self._state.tracker.memory
        summary = timeline.summary(self.duration)
        if captions := self._state.captions:
            summary = summary.model_copy(update={"advice": faults.advice(captions.missed)})
        if not self._state.options.voiceprints:
            return summary
        made = voiceprints(timeline.speakers(), memory, self._stages)
        return summary.model_copy(update={"voiceprints": made})

    def close(self) -> None:
        """Give the stream up without finishing it. Speech that awaits the recogniser is dropped."""
        self._ended = True
        if self._captioner:
            self._captioner.close()

    def flush_captions(self) -> list[StreamEvent]:
        """Caption all that has been fed, without waiting for a pause. Turns are not affected."""
        state = self._open_state()
        if self._captioner:
            twin = Stream(self._stages, copy.deepcopy(replace(state, captions=None)))
            block = twin._state.listener.intake.flush()
            ending = twin._step(block, last=True)
            self._captioner.hear_ending(block, ending, state.listener.intake.total_frames)
        return self.catch_up()

    def voiceprint(self, speaker: str) -> str:
        """Of a speaker of this stream, during it or after it."""
        speakers = self._state.timeline.speakers()
        if speaker not in speakers:
            known = ", ".join(speakers) or "none yet"
            raise VoiceprintError(f"there is no speaker {speaker!r:.70}; the stream has {known}")
        memory = self._state.tracker.memory
        return Voiceprint.of(speakers[speaker], memory, self._stages).dump(self._stages)

    def save(self, compress: bool = True) -> bytes:
        """All that `Diarizer.restore` needs. It holds recent audio, so treat it as private.

        Compressing saves two fifths of the bytes, and takes most of the time.
        """
        with self._captioner.paused() if self._captioner else nullcontext():
            return snapshot.dump(self._open_state(), self._stages.identity(), compress)

    @property
    def duration(self) -> float:
        """Seconds of audio fed so far."""
        return self._state.listener.intake.duration_s

    @property
    def has_captions(self) -> bool:
        return self._captioner is not None

    @property
    def is_captioned(self) -> bool:
        """Whether all the speech that has been labelled has had its final captions."""
        return not self._captioner or self._captioner.is_done

    @property
    def bytes_fed(self) -> int:
        """Of raw PCM."""
        pcm = self._state.pcm
        return self._state.listener.intake.received * pcm.row_bytes + len(pcm.partial or ())

    @property
    def bytes_wanted(self) -> int:
        """How much more raw PCM it takes for `feed` to have something to say."""
        pcm, intake = self._state.pcm, self._state.listener.intake
        return intake.samples_wanted * pcm.row_bytes - len(pcm.partial or ())

    @blas.single_threaded()
    def _step(self, block: Floats, last: bool = False) -> list[SpeakerEvent]:
        state, voices = self._state, self._stages.voices
        listener, tracker, timeline = state.listener, state.tracker, state.timeline

        due = listener.record(block, last)
        needs = Needs(voices.evidence, due, tracker.is_sure, tracker.is_stranger)
        for piece in listener.pieces(self._stages, needs):
            (voice,) = voices.describe(listener.features(self._stages, piece)[None])
            tracker.observe(piece, voice, voices)
        if last:
            tracker.settle(voices.evidence)

        while tracker.merges:
            timeline.merge(*tracker.merges.pop(0))
        timeline.name(state.roster.match(tracker.memory, voices, timeline.named()))
        spans = listener.cutter.spans(timeline.watermark, due)
        events = timeline.advance(spans, due, tracker.verdicts)
        events += timeline.close() if last else []
        events += timeline.revise(tracker.verdicts)
        tracker.memory.trim(listener.cutter.keys_in_use(due), voices)

        live = [] if last else listener.cutter.keys_at_edge()
        speaking = [tracker.verdicts[key].speaker for key in live if key in tracker.verdicts]
        events.append(timeline.progress(speaking))
        if self._captioner:
            self._captioner.hear(block, events, None if last else listener.cutter.quiet_until(due))
        return events

    def _open_state(self) -> StreamState:
        if self._ended:
            raise StreamEndedError("this stream has been finished; start a new one")
        return self._state
