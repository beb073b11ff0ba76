"""Deepgram's live messages, from our streams' events."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from threading import Lock

import numpy as np

from diarist import Caption, Diarizer
from diarist.arrays import Array
from diarist.audio.pcm import SIGNATURE_BYTES, PcmDecoder
from diarist.events import Progress, StreamEvent, TurnEnd, TurnStart
from diarist.options import AudioFormat
from diarist_service.deepgram.query import Listen
from diarist_service.deepgram.wording import Exchange, Json, Wording
from diarist_service.live import session
from diarist_service.live.link import Link
from diarist_service.service import Service


class Channel:
    """One of our streams. Its captions arrive on another thread than its other events."""

    def __init__(self, call: "Call", index: list[int], audio: AudioFormat) -> None:
        self._call, self._query, self._index = call, call.query, index
        self._wording, self._lock = Wording(call.query), Lock()
        self._final_id, self._final_until = 0, 0.0
        self._talking: set[int] = set()
        self._quiet_since: float | None = None
        self._last_word_end: float | None = None  # until an UtteranceEnd has told of it
        self._awaits_endpoint = self._is_finalizing = False
        self._open: dict[int, Caption] = {}  # interim captions
        self._held: list[Json] = []  # while finalizing
        self.stream = call.diarizer.stream(**dict(audio), on_caption=self._on_caption)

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
                        self._call.link.send(self._endings(event.time))

    def finalize(self) -> None:
        """The last result answers the request, even if there are no words left for it."""
        with self._lock:
            self._is_finalizing, self._held = True, []
        self.stream.flush_captions()
        self._is_finalizing = False
        if not self._held:
            self._held.append(self._results([], self.stream.duration, speech_final=False))
        self._held[-1]["from_finalize"] = True
        self._call.link.send(self._held)

    def _paused(self, now: float) -> bool:
        if self._quiet_since is None:
            return True
        return not self._talking and now - self._quiet_since >= self._call.diarizer.options.pause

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
                self._call.link.send(messages)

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
        return self._call.results(self._index, alternative, start, end, final, speech_final)


class Call:
    """One connection: a stream of the mixed audio, or with `multichannel` one for each channel."""

    def __init__(
        self, service: Service, query: Listen, diarizer: Diarizer, exchange: Exchange, link: Link
    ) -> None:
        self._service, self._exchange = service, exchange
        self.query, self.diarizer, self.link = query, diarizer, link
        self._channels: list[Channel] = []
        self._digest, self._places = hashlib.sha256(), ExitStack()
        link.on_text, link.on_audio = self._on_text, self._digest.update

    def hold(self) -> None:
        raw = self.query.order("auto", self.link.peek(SIGNATURE_BYTES)).raw
        with self._places:
            session.pump(self.link, raw, self._start)
            self.link.send(self.feed(self._pcm.decode(b"", last=True)))
            for channel in self._channels:
                self.link.send([*channel.translate(channel.stream.end_turns())])
            self.catch_up(0)
        metadata = self._exchange.metadata(
            self._digest.hexdigest(), self.duration, len(self._channels)
        )
        self.link.send([{"type": "Metadata", **metadata}])

    @property
    def duration(self) -> float:
        return self._channels[0].stream.duration

    @property
    def bytes_wanted(self) -> int:
        whole_rows = self._channels[0].stream.bytes_wanted * len(self._channels)
        return max(1, whole_rows - len(self._pcm.partial or ()))

    def feed(self, audio: Array | bytes) -> list[Json]:
        rows = self._pcm.decode(audio) if isinstance(audio, bytes) else audio
        parts = zip(self._channels, np.split(rows, len(self._channels), axis=1), strict=True)
        return [message for c, part in parts for message in c.translate(c.stream.feed(part))]

    def catch_up(self, backlog_s: float) -> None:
        for channel in self._channels:
            channel.stream.catch_up(backlog_s)

    def results(
        self, index: list[int], alternative: Json, start: float, end: float, *finality: bool
    ) -> Json:
        exchange = self._exchange
        return {
            "type": "Results",
            "channel_index": index,
            "start": start,
            "duration": round(max(0, end - start), 3),
            **dict(zip(("is_final", "speech_final"), finality, strict=True)),
            "from_finalize": False,
            "channel": {"alternatives": [alternative]},
            "metadata": {
                "request_id": exchange.id,
                "model_uuid": exchange.model_id,
                "model_info": exchange.model,
            },
        }

    def _start(self, audio: AudioFormat) -> "Call":
        count = audio.channels if self.query.multichannel else 1
        for _ in range(count - 1):  # the first has its place already
            self._places.enter_context(self._service.admission.place(self.diarizer))
        self._pcm = PcmDecoder(audio.encoding, audio.channels)
        each = audio.model_copy(update={"channels": audio.channels // count})
        self._channels = [Channel(self, [index, count], each) for index in range(count)]
        return self

    def _on_text(self, text: str) -> None:
        try:
            frame = json.loads(text)
        except (ValueError, RecursionError):
            frame = None
        match frame:
            case {"type": "KeepAlive"}:
                pass
            case {"type": "CloseStream"}:
                self.link.end()
            case {"type": "Finalize"} if self._channels:
                for channel in self._channels:
                    channel.finalize()
            case {"type": "Finalize"}:
                nothing = self.results(
                    [0, 1], Wording(self.query).alternative([]), 0, 0, True, False
                )
                self.link.send([nothing | {"from_finalize": True}])
            case {"type": "Configure"}:
                why = {"description": "this server cannot change a stream's options"}
                failure = {"request_id": self._exchange.id, "code": "CONFIGURE_INTERNAL_ERROR"}
                self.link.send([{"type": "ConfigureFailure", **failure, **why}])
            case _:
                why = {"description": "a text frame is KeepAlive, Finalize or CloseStream"}
                self.link.send([{"type": "Error", "variant": "SchemaError", **why}])
