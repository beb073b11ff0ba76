"""One connection in Deepgram's live protocol."""

import hashlib
import json
from contextlib import ExitStack

import numpy as np

from diarist.arrays import Array
from diarist.audio.pcm import SIGNATURE_BYTES, PcmDecoder
from diarist.options import AudioFormat
from diarist_service.deepgram.channel import Channel
from diarist_service.deepgram.query import Listen
from diarist_service.deepgram.wording import Exchange, Json, Wording
from diarist_service.live import session
from diarist_service.live.admission import Place
from diarist_service.live.link import Link
from diarist_service.service import Service


class Call:
    """One connection: a stream of the mixed audio, or with `multichannel` one for each channel."""

    def __init__(
        self, service: Service, query: Listen, place: Place, exchange: Exchange, link: Link
    ) -> None:
        self._service, self._exchange = service, exchange
        self._query, self._place, self._link = query, place, link
        self._channels: list[Channel] = []
        self._digest, self._held = hashlib.sha256(), ExitStack()
        link.on_text, link.on_audio = self._on_text, self._digest.update

    def hold(self) -> None:
        raw = self._query.order("auto", self._link.peek(SIGNATURE_BYTES)).raw
        with self._held:
            session.pump(self._link, raw, self._start)
            self._link.send(self.feed(self._pcm.decode(b"", last=True)))
            for channel in self._channels:
                self._link.send([*channel.translate(channel.stream.end_turns())])
            self.catch_up(0)
        metadata = self._exchange.metadata(
            self._digest.hexdigest(), self.duration, len(self._channels)
        )
        self._link.send([{"type": "Metadata", **metadata}])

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

    def _start(self, audio: AudioFormat) -> "Call":
        count = audio.channels if self._query.multichannel else 1
        each = audio.model_copy(update={"channels": audio.channels // count})
        admission, diarizer = self._service.admission, self._place.diarizer
        admission.resize(self._place, each)
        for _ in range(count - 1):  # the first has its place already
            self._held.enter_context(admission.place(diarizer, self._link, each))
        self._pcm = PcmDecoder(audio.encoding, audio.channels)
        for index in range(count):
            channel = Channel(
                self._query, self._exchange, self._link, [index, count], diarizer, each
            )
            self._channels.append(channel)
            self._held.callback(channel.stream.close)
        return self

    def _on_text(self, text: str) -> None:
        try:
            with self._link.parsing(text):
                frame = json.loads(text)
        except (ValueError, RecursionError):
            frame = None
        match frame:
            case {"type": "KeepAlive"}:
                pass
            case {"type": "CloseStream"}:
                self._link.end()
            case {"type": "Finalize"} if self._channels:
                for channel in self._channels:
                    channel.finalize()
            case {"type": "Finalize"}:
                nothing = self._exchange.results([0, 1], Wording(self._query).alternative([]), 0, 0)
                self._link.send([nothing | {"from_finalize": True}])
            case {"type": "Configure"}:
                why = {"description": "this server cannot change a stream's options"}
                failure = {"request_id": self._exchange.id, "code": "CONFIGURE_INTERNAL_ERROR"}
                self._link.send([{"type": "ConfigureFailure", **failure, **why}])
            case _:
                why = {"description": "a text frame is KeepAlive, Finalize or CloseStream"}
                self._link.send([{"type": "Error", "variant": "SchemaError", **why}])
