"""One of our streams' events, as Deepgram's live messages."""

from collections.abc import Iterator, Sequence
from threading import Lock

from diarist import Caption, Diarizer
from diarist.events import Progress, StreamEvent, TurnEnd, TurnStart
from diarist.options import AudioFormat
from diarist_service.deepgram.query import Listen
from diarist_service.deepgram.wording import Exchange, Json, Wording
from diarist_service.live.link import Link


class Channel:
    """Captions arrive on another thread than the other events."""

    def __init__(
        self,
        query: Listen,
        exchange: Exchange,
        link: Link,
        index: list[int],
        diarizer: Diarizer,
        audio: AudioFormat,
    ) -> None:
        self._query, self._exchange, self._link, self._index = query, exchange, link, index
        self._pause_s = diarizer.options.pause
        self._wording, self._lock = Wording(query), Lock()
        self._final_id, self._final_until = 0, 0.0
        self._talking: set[int] = set()
        self._quiet_since: float | None = None
        self._last_word_end: float | None = None  # until an UtteranceEnd has told of it
        self._awaits_endpoint = self._is_finalizing = False
        self._open: dict[int, Caption] = {}  # interim captions
        self._held: list[Json] = []  # while finalizing
        self.stream = diarizer.stream(**dict(audio), on_caption=self._on_caption)

    def translate(self, events: Sequence[StreamEvent]) -> Iterator[Json]:
        for event in events:
            match event:
                case TurnStart():
                    if self._query.vad_events and not self._talking and self._paused(event.start):
                        yield self._notice("SpeechStarted", timestamp=event.start)
                    self._talking.add(event.turn)
                case TurnEnd():
                    self._talking.remove(event.turn)
                    self._quiet_since = event.end
                case Progress() if self.stream.is_captioned and self._paused(event.time):
                    with self._lock:
                        self._link.send(self._endings(event.time))

    def finalize(self) -> None:
        """The last result answers the request, even if there are no words left for it."""
        with self._lock:
            self._is_finalizing, self._held = True, []
        self.stream.flush_captions()
        self._is_finalizing = False
        if not self._held:
            self._held.append(self._results([], self.stream.duration, speech_final=False))
        self._held[-1]["from_finalize"] = True
        self._link.send(self._held)

    def _paused(self, now: float) -> bool:
        if self._quiet_since is None:
            return True
        return not self._talking and now - self._quiet_since >= self._pause_s

    def _on_caption(self, caption: Caption) -> None:
        with self._lock:
            if caption.id <= self._final_id:
                return  # a revision, for which this protocol has no message
            if not caption.final and not (caption := self._interim(caption)).words:
                return
            messages = self._utterance_end(caption.start)
            is_endpoint = caption.pause and self._query.endpointing is not False
            said = [caption] if caption.words else []
            messages.append(self._results(said, caption.end, is_endpoint, caption.final))
            if caption.final:
                self._final_id = caption.id
                self._last_word_end = caption.end if said else self._last_word_end
            if self._is_finalizing:
                self._held += messages
            else:
                self._link.try_send(messages)

    def _interim(self, caption: Caption) -> Caption:
        """Here an interim result replaces the whole of the last, so it holds all our open ones."""
        self._open = {n: c for n, c in self._open.items() if self._final_id < n < caption.id}
        self._open[caption.id] = caption
        words = [word for part in self._open.values() for word in part.words]
        text = " ".join(part.text for part in self._open.values())
        start = min(part.start for part in self._open.values())
        return caption.model_copy(update={"start": start, "text": text, "words": words})

    def _endings(self, now: float) -> list[Json]:
        """What a silence calls for, if the caption before it could not yet tell."""
        is_owed = self._awaits_endpoint and self._query.endpointing is not False
        return ([self._results([], now, True)] if is_owed else []) + self._utterance_end(now)

    def _utterance_end(self, now: float) -> list[Json]:
        gap_ms, end = self._query.utterance_end_ms, self._last_word_end
        if gap_ms is None or end is None or (now - end) * 1000 < gap_ms:
            return []
        self._last_word_end = None
        return [self._notice("UtteranceEnd", last_word_end=end)]

    def _notice(self, kind: str, **time: float) -> Json:
        return {"type": kind, "channel": self._index, **time}

    def _results(
        self, said: list[Caption], end: float, speech_final: bool, final: bool = True
    ) -> Json:
        """Final results follow each other with no gap, and an interim one starts where they end."""
        start = min([self._final_until] + [caption.start for caption in said])
        if final:
            self._final_until = max(start, end)
            self._awaits_endpoint = not speech_final and (bool(said) or self._awaits_endpoint)
        alternative = self._wording.alternative(said)
        return self._exchange.results(
            self._index, alternative, start, end, is_final=final, speech_final=speech_final
        )
