"""Our own protocol: what is said on /v1/stream, from `ready` to `summary`."""

import functools
import uuid
from typing import Any, Self

from fastapi import WebSocketDisconnect, status
from pydantic import model_validator

from diarist import Caption, DiaristError, Stream, VoiceprintError
from diarist.events import Ready, VoiceprintReply
from diarist.options import AudioFormat
from diarist_service.errors import FrameError, IdleError, ReplacedError, RestartError
from diarist_service.live import frames, session
from diarist_service.live.admission import Place
from diarist_service.live.link import Link
from diarist_service.queries import AudioQuery
from diarist_service.resume.trail import Trail
from diarist_service.service import Service


class StreamQuery(AudioQuery):
    resumable: bool | None = None
    """`false` keeps no checkpoints. `true` says that the client does resume."""
    replaces: str | None = None
    """The `stream_id` of a stream that was lost before its first checkpoint, and starts anew."""

    @model_validator(mode="after")
    def _can_be_saved(self) -> Self:
        if self.resumable and not self.sample_rate:
            raise ValueError("only raw PCM is resumable, so give sample_rate")
        return self


class Conversation:
    def __init__(self, service: Service, options: dict[str, Any], link: Link) -> None:
        self._service, self._link = service, link
        owner = link.caller.owner
        self._trail = Trail(service.checkpoints, service.settings, owner, uuid.uuid4().hex)
        self._saved: bytes | None = None
        if token := options.pop("resume", None):
            options, self._saved = self._trail.pick_up(token)
            advice = options.pop("advice", None)
            asked = StreamQuery.stored(options | {"replaces": self._trail.stream_id})
        else:
            asked = StreamQuery.parse(**options)
        self._query, self._diarizer = asked.pinned(service.default), asked.diarizer(service.default)
        # A resumed stream's stages look chosen by name, so its advice cannot be worked out again.
        self._advice = advice if token else self._diarizer.advice
        self._is_kept = bool(self._query.raw) and self._query.resumable is not False
        self._names: dict[str, str] = {}
        self._stream: Stream | None = None
        link.on_text, link.can_move = self._on_text, bool(self._query.resumable)

    def hold(self) -> None:
        link, query, trail = self._link, self._query, self._trail
        with self._service.admission.place(
            self._diarizer, link, query.raw, trail.stream_id, query.replaces or ""
        ) as place:
            if self._saved:
                self._stream = self._diarizer.restore(self._saved, on_caption=self._on_caption)
                self._saved = None
            try:
                link.send([self._ready()])
                is_finished = self._talk(place)
            except (WebSocketDisconnect, DiaristError) as error:
                if not _may_come_back(error):
                    trail.erase()
                raise
            finally:
                if self._stream:
                    self._stream.close()
        # A summary that was sent into a dead connection is made again when the client resumes.
        if is_finished and trail.has_checkpoints and link.has_arrived():
            trail.erase()

    def _talk(self, place: Place) -> bool:
        """Whether the stream went as far as its summary."""
        link, query = self._link, self._query
        start = functools.partial(self._start, place)
        stream = session.pump(link, query.raw, start, self._checkpoint, query.track)
        if link.cut_off_by and self._hand_over(link.cut_off_by):
            return False
        link.send(stream.end_turns())
        stream.catch_up()
        link.send([stream.summary()])
        return True

    def _hand_over(self, reason: DiaristError) -> bool:
        """Leave a stream that was cut off to be resumed. False if it needs its summary instead."""
        if isinstance(reason, ReplacedError):
            return True
        if self._link.can_move:
            self._checkpoint(now=True)
            return True
        # A client that has not said that it resumes may do so after a restart, as all are told to.
        return isinstance(reason, RestartError) and self._checkpoint(now=True)

    def _ready(self) -> Ready:
        diarizer, resumed = self._diarizer, self._stream
        return Ready(
            stream_id=self._trail.stream_id,
            segmenter=diarizer.segmenter,
            voices=diarizer.voices,
            latency=diarizer.latency,
            captions=resumed.has_captions if resumed else diarizer.captions,
            advice=self._advice,
            offset=(resumed.bytes_fed if resumed else 0) if self._query.raw else None,
        )

    def _start(self, place: Place, audio: AudioFormat) -> Stream:
        self._service.admission.resize(place, audio)
        self._stream = self._stream or self._diarizer.stream(
            **dict(audio), names=self._names, on_caption=self._on_caption
        )
        return self._stream

    def _on_caption(self, caption: Caption) -> None:
        self._link.try_send([caption])

    def _on_text(self, text: str) -> None:
        with self._link.parsing(text):
            frame = frames.parse(text)
        match frame:
            case frames.End():
                self._link.end()
            case frames.KeepAlive():
                self._checkpoint()
            case frames.Names() if self._stream:
                raise FrameError("names go before any audio, and a resumed stream has its own")
            case frames.Names(names=names):
                with self._link.parsing(text):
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

    def _checkpoint(self, now: bool = False) -> bool:
        """Whether one was sent. None is before the first audio, since names may still come."""
        stream, events = self._stream, []
        if self._is_kept and stream and stream.bytes_fed and (now or self._trail.is_due):
            self._link.send(events := self._trail.extend(self._options, stream))
        return bool(events)

    @functools.cached_property
    def _options(self) -> dict[str, Any]:
        options = self._query.model_dump(mode="json", exclude_unset=True, exclude={"replaces"})
        return options | {"advice": self._advice}


def _may_come_back(error: Exception) -> bool:
    """A connection that was lost without a word looks idle."""
    if isinstance(error, WebSocketDisconnect):
        return error.code != status.WS_1000_NORMAL_CLOSURE
    return isinstance(error, IdleError)
