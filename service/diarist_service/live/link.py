"""A WebSocket as a worker thread sees it: a file of audio to read, and somewhere to send events."""

import asyncio
import io
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress
from typing import Any, TypeVar

from fastapi import WebSocket, WebSocketDisconnect, status
from pydantic import BaseModel
from pydantic_core import to_json

from diarist import DiaristError
from diarist_service.errors import IdleError
from diarist_service.fairness.rations import Ration
from diarist_service.keys import Caller
from diarist_service.live.idleness import Idleness
from diarist_service.settings import Settings
from diarist_service.transport.websocket import PING, PONG

T = TypeVar("T")
Message = BaseModel | dict[str, Any]

LAST_WORDS_S = 5  # for a stream that has ended to send what it still has
SHORT_TEXT = 2**10  # characters. Only a frame of names is longer.


class Link(io.RawIOBase):
    """Nothing is read ahead or queued to send, so a client goes only as fast as its stream."""

    def __init__(self, socket: WebSocket, settings: Settings, caller: Caller) -> None:
        self._socket, self._loop = socket, asyncio.get_running_loop()
        self._idle_s = settings.idle_seconds
        self.caller, self.ration, self.idleness = caller, Ration(caller), Idleness(settings, caller)
        self._unread = bytearray()
        self._text: str | None = None
        self._ended = False
        self._failure: Exception | None = None
        # The waits in progress, each with the seconds that it is still allowed after `cut_off`.
        self._timeouts: dict[asyncio.Timeout, float] = {}
        # Called with each text frame, once all the audio before it has been taken.
        self.on_text: Callable[[str], None] = lambda _: None
        self.on_audio: Callable[[bytes], None] = lambda _: None
        self.can_move = False  # whether its client has said that it will resume elsewhere
        self.cut_off_by: DiaristError | None = None

    def end(self) -> None:
        """Take no more from the client, which has said that it is done."""
        self._ended, self.cut_off_by = True, None

    def cut_off(self, reason: DiaristError) -> None:
        """Take no more from the client, whatever it has left. From any thread."""

        def interrupt() -> None:
            if not self._ended:
                self._ended, self.cut_off_by = True, reason
                for timeout, left_s in self._timeouts.items():
                    if not timeout.expired():
                        timeout.reschedule(self._loop.time() + left_s)

        self._loop.call_soon_threadsafe(interrupt)

    def hang_up(self) -> None:
        """Send no more either."""
        self._failure = self._failure or WebSocketDisconnect(status.WS_1006_ABNORMAL_CLOSURE)

    def peek(self, least: int = 1) -> bytes:
        """Wait for `least` bytes of audio, or for those before a text frame. Empty at the end."""
        while len(self._unread) < least and not self._ended:
            if self._text is None:
                self._call(self._receive(least))
            elif self._unread:
                break
            else:
                text, self._text = self._text, None
                self.on_text(text)
        return bytes(self._unread[:least])

    def take(self, most: int, least: int | None = None) -> bytes:
        self.peek(least or most)
        taken = bytes(self._unread[:most])
        del self._unread[:most]
        self.on_audio(taken)
        return taken

    def check(self) -> None:
        """Raise what interrupted a `read`. FFmpeg is shown only an end of file."""
        if self._failure:
            raise self._failure

    def send(self, messages: Sequence[Message]) -> None:
        """From any thread but the event loop's."""
        self.check()
        if messages:
            self._call(self._send(list(map(as_text, messages))))

    def try_send(self, messages: Sequence[Message]) -> None:
        """For a thread other than the stream's own, which will learn of a failure by itself."""
        with suppress(WebSocketDisconnect, IdleError):
            self.send(messages)

    def parsing(self, text: str) -> AbstractContextManager[None]:
        """Around parsing a text frame. A long one counts against the caller's ration."""
        return self.ration.parsing() if len(text) > SHORT_TEXT else nullcontext()

    def has_arrived(self) -> bool:
        """Wait briefly for the client to show that it has read all that was sent."""
        return self._call(self._await_pong())

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            taken = self.take(len(buffer), least=1)
        except (WebSocketDisconnect, DiaristError) as error:
            self._failure, self._ended, taken = error, True, b""
        buffer[: len(taken)] = taken
        return len(taken)

    def _call(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    @asynccontextmanager
    async def _timeout(self, limit_s: float, if_cut_off_s: float) -> AsyncIterator[None]:
        async with asyncio.timeout(if_cut_off_s if self.cut_off_by else limit_s) as timeout:
            self._timeouts[timeout] = if_cut_off_s
            try:
                yield
            finally:
                del self._timeouts[timeout]

    async def _receive(self, least: int) -> None:
        while len(self._unread) < least and self._text is None and not self._ended:
            began = time.monotonic()
            try:
                async with self._timeout(self.idleness.left_s(), if_cut_off_s=0):
                    message = await self._socket.receive()
            except TimeoutError:
                message = {"type": "websocket.receive"}  # the next `left_s` raises the error
            if message["type"] == "websocket.disconnect":
                self._failure = WebSocketDisconnect(message["code"])
                raise self._failure
            self._text, audio = message.get("text"), message.get("bytes") or b""
            self._unread += audio
            self.idleness.note(time.monotonic() - began, len(audio), self._text is not None)

    async def _send(self, texts: list[str]) -> None:
        try:
            async with self._timeout(self._idle_s, if_cut_off_s=LAST_WORDS_S):
                for text in texts:
                    self.check()
                    await self._socket.send_text(text)
        except TimeoutError:
            problem = f"the client read nothing for {self._idle_s:g} s (DIARIST_IDLE_SECONDS)"
            self._failure = IdleError(problem)
            raise self._failure from None
        except WebSocketDisconnect as gone:
            self._failure = gone
            raise

    async def _await_pong(self) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_WORDS_S):
                await self._socket.send(PING)
                while (message := await self._socket.receive()) is not PONG:
                    if message["type"] == "websocket.disconnect":
                        return bool(message["code"] == status.WS_1000_NORMAL_CLOSURE)
                return True
        return False


def as_text(message: Message) -> str:
    return to_json(message).decode() if isinstance(message, dict) else message.model_dump_json()
