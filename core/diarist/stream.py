"""One live stream. `Stream._step` is the whole story: buffer, segment, describe, track, emit."""

from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from diarist import blas, snapshot
from diarist.arrays import Floats
from diarist.audio.pcm import PcmDecoder
from diarist.errors import StreamEndedError
from diarist.events import SpeakerEvent
from diarist.listener import Listener
from diarist.stages import Stages
from diarist.tracking.pieces import Needs
from diarist.tracking.timeline import Timeline
from diarist.tracking.tracker import Tracker


@dataclass
class StreamState:
    """Everything that belongs to one stream. It is bounded, apart from the timeline's turns."""

    pcm: PcmDecoder
    listener: Listener
    tracker: Tracker
    timeline: Timeline = field(default_factory=Timeline)


class Stream:
    """Audio in, speaker events out. Use one stream from one thread at a time."""

    def __init__(self, stages: Stages, state: StreamState) -> None:
        self._stages, self._state, self._ended = stages, state, False

    def feed(self, audio: ArrayLike | bytes) -> list[SpeakerEvent]:
        """Take the next samples, shaped (n,) or (n, channels), or the next bytes of raw PCM."""
        state = self._open_state()
        if isinstance(audio, bytes | bytearray | memoryview):
            audio = state.pcm.decode(bytes(audio))
        return [event for block in state.listener.intake.feed(audio) for event in self._step(block)]

    def finish(self) -> list[SpeakerEvent]:
        """Label what remains and end every turn. The last event is the `Summary`."""
        state = self._open_state()
        events = self.feed(state.pcm.decode(b"", last=True))
        self._ended = True
        events += self._step(state.listener.intake.flush(), last=True)
        return [*events, state.timeline.summary(self.duration)]

    def save(self) -> bytes:
        """All that `Diarizer.restore` needs. It holds recent audio, so treat it as private."""
        return snapshot.dump(self._open_state(), self._stages.identity())

    @property
    def duration(self) -> float:
        """Seconds of audio fed so far."""
        return self._state.listener.intake.duration_s

    @property
    def bytes_wanted(self) -> int:
        """How much more raw PCM it takes for `feed` to have something to say."""
        pcm, intake = self._state.pcm, self._state.listener.intake
        return intake.samples_wanted * pcm.row_bytes - len(pcm.partial or ())

    @blas.single_threaded()
    def _step(self, block: Floats, last: bool = False) -> list[SpeakerEvent]:
        listener, tracker, timeline = (
            self._state.listener,
            self._state.tracker,
            self._state.timeline,
        )
        voices = self._stages.voices

        due = listener.record(block, last)
        needs = Needs(voices.evidence, due, tracker.is_sure, tracker.is_stranger)
        for piece in listener.pieces(self._stages, needs):
            (voice,) = voices.describe(listener.features(self._stages, piece)[None])
            tracker.observe(piece, voice, voices)
        if last:
            tracker.settle(voices.evidence)

        while tracker.merges:
            timeline.merge(*tracker.merges.pop(0))
        spans = listener.cutter.spans(timeline.watermark, due)
        events = timeline.advance(spans, due, tracker.verdicts)
        events += timeline.close() if last else []
        events += timeline.revise(tracker.verdicts)
        tracker.memory.trim(listener.cutter.keys_in_use(due), voices)

        live = [] if last else listener.cutter.keys_at_edge()
        speaking = [tracker.verdicts[key].speaker for key in live if key in tracker.verdicts]
        return [*events, timeline.progress(speaking)]

    def _open_state(self) -> StreamState:
        if self._ended:
            raise StreamEndedError("this stream has been finished; start a new one")
        return self._state
