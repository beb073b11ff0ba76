"""Recognises one stream's phrases, in order, on threads beside the one that feeds it."""

import copy
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Condition, Thread
from typing import TYPE_CHECKING, Self

from diarist.arrays import Floats
from diarist.captions import faults
from diarist.captions.phraser import Phraser
from diarist.captions.phrases import Phrase, frame, relabel
from diarist.clock import SAMPLE_RATE, seconds
from diarist.events import Revision, SpeakerEvent, TurnStart
from diarist.options import Options
from diarist.result import Caption

if TYPE_CHECKING:
    from diarist.captions.recogniser import Recogniser

log = logging.getLogger(__name__)

OnCaption = Callable[[Caption], None]

INTERIM_FRAMES = 100  # between interim captions, each of which costs about as much as a final one
REVISABLE = 200  # captions. An older one is not sent again: only its `turn` tells of a revision.


@dataclass
class CaptionState:
    language: str | None  # as chosen
    interim: bool
    phraser: Phraser
    usual_language: str | None = None
    pending: list[Phrase] = field(default_factory=list)  # the first may be with the recogniser
    next_id: int = 1
    sent: list[Caption] = field(default_factory=list)
    shown: list[Caption] = field(default_factory=list)  # interim captions
    unread: list[Caption] = field(default_factory=list)  # that the caller has not had yet
    missed: list[float] = field(default_factory=list)  # the start of each phrase that failed

    @classmethod
    def start(cls, options: Options) -> Self:
        return cls(options.fixed_language, options.interim, Phraser(frame(options.pause)))


class Captioner:
    """Its threads live only while there is work, so an abandoned stream leaves none behind.

    The lock is never held while the recogniser or the callback runs, so neither can delay the
    speaker events, and an exception in either costs at most that one caption.
    """

    def __init__(
        self, recogniser: "Recogniser", state: CaptionState, on_caption: OnCaption | None
    ) -> None:
        self._recogniser, self._state = recogniser, state
        self._on_caption = on_caption
        self._changed = Condition()
        self._working: set[Callable[..., None]] = set()
        self._drafted = 0
        self._is_closed = False
        self._failure: Exception | None = None

    def hear(self, block: Floats, events: Sequence[SpeakerEvent], quiet: int | None) -> None:
        state, phraser = self._state, self._state.phraser
        with self._changed:
            if self._is_closed:
                return
            state.pending += phraser.hear(block, events, quiet)
            for event in events:
                if isinstance(event, Revision):
                    self._revise(event)
            self._wake()
            is_due = state.interim and phraser.watermark - self._drafted >= INTERIM_FRAMES
            is_free = not self._working and self._recogniser.has_time
            if is_due and is_free and (phrase := phraser.so_far()):
                self._drafted = phraser.watermark
                self._begin(self._draft, phrase, state.next_id)

    def hear_ending(self, block: Floats, events: Sequence[SpeakerEvent], until: int) -> None:
        """Caption everything as if the stream ended so, and then ignore frames before `until`."""
        with self._changed:
            phrases = copy.deepcopy(self._state.phraser).hear(block, events, None)
            # These turns are only supposed, and their ids may yet go to others.
            supposed = {event.turn for event in events if isinstance(event, TurnStart)}
            for hold in (hold for phrase in phrases for hold in phrase.holds):
                hold.turn *= hold.turn not in supposed
            self._state.pending += phrases
            self._state.phraser.skip_to(until)
            self._wake()

    def catch_up(self, backlog_s: float) -> list[Caption]:
        """Wait until at most this much speech awaits the recogniser, and take what is unread."""

        def is_near() -> bool:
            samples = sum(len(phrase.pcm) for phrase in self._state.pending)
            return samples <= backlog_s * SAMPLE_RATE

        with self._changed:
            self._wake()
            self._changed.wait_for(
                lambda: self._is_closed or (is_near() and (backlog_s or not self._working))
            )
            if self._failure:
                raise self._failure
            if self._on_caption:
                return []
            unread, self._state.unread = self._state.unread, []
        return unread

    def close(self) -> None:
        """Recognise and deliver nothing more."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    @property
    def is_done(self) -> bool:
        with self._changed:
            return not (self._state.pending or self._state.phraser.holds or self._undelivered)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Meanwhile the state does not change, and holds every phrase that is not yet delivered."""
        with self._changed:
            yield

    @property
    def _undelivered(self) -> bool:
        return bool(self._on_caption and self._state.unread)

    def _wake(self) -> None:
        if self._state.pending:
            self._begin(self._finish_phrases)
        if self._undelivered:
            self._begin(self._deliver, self._on_caption)

    def _begin(self, work: Callable[..., None], *arguments: object) -> None:
        """Start `work` on a thread of its own, unless one is running it already."""

        def run() -> None:
            try:
                work(*arguments)
            except Exception as error:  # a fault of our own, which starting again would repeat
                self._failure = error
                self.close()
            with self._changed:
                self._working.remove(work)
                self._wake()
                self._changed.notify_all()

        if not (work in self._working or self._is_closed):
            self._working.add(work)
            Thread(target=run, name="diarist-captions", daemon=True).start()

    def _finish_phrases(self) -> None:
        state = self._state
        while state.pending and not self._is_closed:
            phrase = state.pending[0]
            heard = faults.attempt(self._recogniser, phrase, state.language, state.usual_language)
            with self._changed:
                if heard is None:
                    state.missed.append(seconds(phrase.start))
                self._settle(phrase.captions(heard, state.next_id) if heard else [])

    def _draft(self, phrase: Phrase, first_id: int) -> None:
        """It is dropped if its phrase ends meanwhile. The final captions do not wait for it."""
        state = self._state
        heard = faults.attempt(self._recogniser, phrase, state.language or state.usual_language)
        with self._changed:
            if heard and heard.words and not state.pending and state.next_id == first_id:
                self._show(phrase.captions(heard, first_id, final=False))

    def _deliver(self, on_caption: OnCaption) -> None:
        """A caption stays in the state until the callback returns, so that saving loses none."""
        while self._state.unread and not self._is_closed:
            try:
                on_caption(self._state.unread[0])
            except Exception:
                log.exception("on_caption failed, and the stream goes on")
            with self._changed:
                del self._state.unread[0]

    def _show(self, captions: list[Caption], spent: int = 0) -> None:
        """Interim captions that these do not replace are withdrawn."""
        state, ids = self._state, {caption.id for caption in captions}
        for stale in (caption for caption in state.shown if caption.id not in ids):
            empty = {"text": "", "words": [], "final": stale.id <= spent}
            state.unread.append(stale.model_copy(update=empty))
        state.shown = [caption for caption in captions if not caption.final]
        state.unread += captions
        self._wake()

    def _settle(self, captions: list[Caption]) -> None:
        """An id is spent even on a phrase with no words, so ids do not depend on timing."""
        state = self._state
        del state.pending[0]
        state.next_id += len(captions) or 1
        state.sent = [*state.sent, *captions][-REVISABLE:]
        if captions:
            state.usual_language = captions[0].language
        self._show(captions, spent=state.next_id - 1)
        self._changed.notify_all()

    def _revise(self, revision: Revision) -> None:
        state, speakers = self._state, revision.speakers()
        relabel([hold for phrase in state.pending for hold in phrase.holds], revision)
        for index, caption in enumerate(state.sent):
            if (speaker := speakers.get(caption.turn, caption.speaker)) != caption.speaker:
                state.sent[index] = caption.model_copy(update={"speaker": speaker})
                state.unread.append(state.sent[index])
