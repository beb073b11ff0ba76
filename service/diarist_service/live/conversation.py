"""Our own protocol: what is said on /v1/stream, from `ready` to `summary`."""

import functools
import uuid
from typing import Self

from fastapi import WebSocketDisconnect, status
from pydantic import model_validator

from diarist import Caption, DiaristError, Stream, VoiceprintError
from diarist.events import Ready, VoiceprintReply
from diarist.options import AudioFormat
from diarist_service.errors import FrameError, IdleError
from diarist_service.keys import Caller
from diarist_service.live import frames, session
from diarist_service.live.link import Link
from diarist_service.queries import AudioQuery
from diarist_service.resume.trail import Trail
from diarist_service.service import Service


class StreamQuery(AudioQuery):
    resumable: bool | None = None
    """`false` keeps no checkpoints. `true` says that the client does resume."""

    @model_validator(mode="after")
    def _can_be_saved(self) -> Self:
        if self.resumable and not self.sample_rate:
            raise ValueError("only raw PCM is resumable, so give sample_rate")
        return self


class Conversation:
    def __init__(
        self, service: Service, caller: Caller, options: dict[str, str], link: Link
    ) -> None:
        self._service, self._link = service, link
        self._trail = Trail(service.checkpoints, service.settings, caller.owner, uuid.uuid4().hex)
        self._saved: bytes | None = None
        if token := options.pop("resume", None):
            options, self._saved = self._trail.pick_up(token)
        asked = StreamQuery.parse(**options)
        self._query, self._diarizer = asked.pinned(service.default), asked.diarizer(service.default)
        self._is_kept = bool(self._query.raw) and self._query.resumable is not False
        self._names: dict[str, str] = {}
        self._stream: Stream | None = None
        link.on_text, link.can_move = self._on_text, bool(self._query.resumable)

    def hold(self) -> None:
        with self._service.admission.place(self._diarizer):
            if self._saved:
                self._stream = self._diarizer.restore(self._saved, on_caption=self._on_caption)
                self._saved = None
            self._link.send([self._ready()])
            try:
                self._talk()
            except (WebSocketDisconnect, DiaristError) as error:
                if not _may_come_back(error):
                    self._trail.erase()
                raise

    def _talk(self) -> None:
        link = self._link
        stream = session.pump(link, self._query.raw, self._start, self._checkpoint)
        if link.is_cut_off and self._is_kept:
            self._checkpoint(now=True)
            return
        link.send(stream.end_turns())
        stream.catch_up()
        link.send([stream.summary()])
        self._trail.erase()

    def _ready(self) -> Ready:
        diarizer = self._diarizer
        return Ready(
            stream_id=self._trail.stream_id,
            segmenter=diarizer.segmenter,
            voices=diarizer.voices,
            latency=diarizer.latency,
            captions=diarizer.captions,
            advice=diarizer.advice,
        )

    def _start(self, audio: AudioFormat) -> Stream:
        self._stream = self._stream or self._diarizer.stream(
            **dict(audio), names=self._names, on_caption=self._on_caption
        )
        return self._stream

    def _on_caption(self, caption: Caption) -> None:
        self._link.send([caption])

    def _on_text(self, text: str) -> None:
        match frames.parse(text):
            case frames.End():
                self._link.end()
            case frames.KeepAlive():
                self._checkpoint()
            case frames.Names() if self._stream:
                raise FrameError("names go before any audio, and a resumed stream has its own")
            case frames.Names(names=names):
                self._diarizer.roster(self._names | names)
                self._names |= names
            case frames.VoiceprintRequest(speaker=speaker):
                self._link.send([self._voiceprint(speaker)])

    def _voiceprint(self, speaker: str) -> VoiceprintReply:
        if not self._stream:
            return VoiceprintReply(speaker=speaker, message="nobody has spoken yet")
        try:
            return VoiceprintReply(speaker=speaker, voiceprint=self._stream.voiceprint(speaker))
        except VoiceprintError as error:
            return VoiceprintReply(speaker=speaker, message=str(error))

    def _checkpoint(self, now: bool = False) -> None:
        """Not before the first audio, since names may still be on their way."""
        stream = self._stream
        if self._is_kept and stream and stream.bytes_fed and (now or self._trail.is_due):
            self._link.send(self._trail.extend(self._options, stream))

    @functools.cached_property
    def _options(self) -> dict[str, str]:
        return self._query.model_dump(mode="json", exclude_unset=True)


def _may_come_back(error: Exception) -> bool:
    """A connection that was lost without a word looks idle."""
    if isinstance(error, WebSocketDisconnect):
        return error.code != status.WS_1000_NORMAL_CLOSURE
    return isinstance(error, IdleError)
