"""One stream, over as many connections as it takes."""

import json
import logging
import random
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from threading import Event as Flag
from threading import Thread
from urllib.parse import urlencode

from pydantic import TypeAdapter
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from diarist import Caption
from diarist.events import Checkpoint, Error, Event, Numbered, Ready, Summary
from diarist.names.roster import Names
from diarist_clients.errors import ServiceError
from diarist_clients.outbox import Outbox

log = logging.getLogger(__name__)

PASSING = ("unreachable", "restarting", "unavailable", "full", "idle", "replaced")
FIRST_WAIT_S, LONGEST_WAIT_S = 0.1, 3.0
QUIET_S = 15  # with no event for this long, and then no pong or event for as long, it is dead

_EVENTS: TypeAdapter[Event] = TypeAdapter(Event)


class Streaming:
    def __init__(
        self,
        url: str,
        headers: Mapping[str, str],
        query: dict[str, str],
        names: Names | None,
        patience_s: float,
    ) -> None:
        self._url, self._headers, self._names, self._patience_s = url, headers, names, patience_s
        self._can_resume = "sample_rate" in query
        self._query = query | ({"resumable": "true"} if self._can_resume else {})
        self._outbox = Outbox(keeps=self._can_resume)
        self._is_started, self._seq = False, 0
        self._captions: dict[int, str] = {}  # the speaker of each final one
        self._lost_at: float | None = None

    def run(self, audio: Iterable[bytes]) -> Iterator[Event]:
        Thread(target=self._outbox.fill, args=(audio,), daemon=True).start()
        try:
            while True:
                try:
                    yield from self._connection()
                    break
                except ServiceError as error:
                    self._wait_or_give_up(error)
        finally:
            self._outbox.close()
        if self._outbox.failure:
            raise self._outbox.failure

    def _connection(self) -> Iterator[Event]:
        address = f"ws{self._url.removeprefix('http')}/v1/stream?{urlencode(self._query)}"
        try:
            with connect(
                address,
                additional_headers=self._headers,
                compression=None,
                ping_interval=None,  # a pong may wait behind minutes of audio while all is well
                close_timeout=1,
                max_size=None,
                max_queue=None,
            ) as socket:
                try:
                    yield from self._events(socket)
                except GeneratorExit:
                    socket.close()  # on purpose, so the service deletes its checkpoints
                    raise
        except InvalidStatus as refusal:
            reply = refusal.response
            raise ServiceError.from_reply(self._url, reply.status_code, bytes(reply.body)) from None
        except (WebSocketException, OSError, ValueError) as error:
            raise ServiceError.unreachable(self._url, error) from error

    def _events(self, socket: ClientConnection) -> Iterator[Event]:
        while True:
            event = _EVENTS.validate_json(_receive(socket))
            match event:
                case Error():
                    raise ServiceError(event)
                case Ready():
                    self._begin(socket, event)
                case Checkpoint():
                    self._query = {"resume": event.token}
                    self._outbox.release(event.offset)
            if self._is_new(event):
                yield event
            if isinstance(event, Summary):
                if not self._can_resume:
                    _check_ending(socket)
                return

    def _begin(self, socket: ClientConnection, ready: Ready) -> None:
        if ready.offset not in (None, self._outbox.first):
            problem = f"the service wants audio from byte {ready.offset}, not {self._outbox.first}"
            raise ServiceError(Error(code="not_resumable", message=problem))
        if "resume" not in self._query:
            # Before its first checkpoint, a stream is resumed by sending all of it again.
            self._query |= {k: str(getattr(ready, k)) for k in ("segmenter", "voices", "latency")}
            if ready.offset is not None:
                self._query["replaces"] = ready.stream_id
            if self._names:
                socket.send(json.dumps({"type": "names", "names": dict(self._names)}))
        self._lost_at = None
        Thread(target=self._outbox.send, args=(socket,), daemon=True).start()

    def _is_new(self, event: Event) -> bool:
        match event:
            case Ready():
                is_new, self._is_started = not self._is_started, True
            case Numbered():
                is_new, self._seq = event.seq > self._seq, max(self._seq, event.seq)
            case Caption(final=True):
                is_new = self._captions.get(event.id) != event.speaker
                self._captions[event.id] = event.speaker
            case Caption():
                is_new = event.id not in self._captions
            case _:
                is_new = False
        return is_new

    def _wait_or_give_up(self, error: ServiceError) -> None:
        now = time.monotonic()
        self._lost_at = self._lost_at or now
        may_pass = self._can_resume and self._is_started and error.code in PASSING
        if not may_pass or now - self._lost_at >= self._patience_s:
            raise error
        if now == self._lost_at:
            log.warning("The connection was lost, and the stream will be resumed: %s", error)
        # At random, so that a dead replica's clients do not all come back at once.
        time.sleep(random.uniform(0.5, 1) * min(LONGEST_WAIT_S, FIRST_WAIT_S + now - self._lost_at))


def _check_ending(socket: ClientConnection) -> None:
    """A stream that the service cut off gets the summary of what was heard, and then an error."""
    with suppress(WebSocketException, TimeoutError):
        if isinstance(event := _EVENTS.validate_json(socket.recv(QUIET_S)), Error):
            raise ServiceError(event)


def _receive(socket: ClientConnection) -> str | bytes:
    pong = None
    while True:
        try:
            return socket.recv(QUIET_S)
        except TimeoutError:
            if pong and not pong.is_set():
                socket.close_socket()
                raise TimeoutError("it has stopped answering") from None
        # Sending may block on a dead connection, so another thread does it.
        pong = Flag()
        Thread(target=_ping, args=(socket, pong), daemon=True).start()


def _ping(socket: ClientConnection, pong: Flag) -> None:
    with suppress(WebSocketException):
        if socket.ping().wait(QUIET_S):
            pong.set()
