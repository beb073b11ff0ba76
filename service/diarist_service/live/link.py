"""A WebSocket as a worker thread sees it: a file of audio to read, and somewhere to send events."""

import asyncio
import io
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from fastapi import WebSocket, WebSocketDisconnect, status
from pydantic import BaseModel
from pydantic_core import to_json

from diarist import DiaristError
from diarist_service.errors import IdleError

Message = BaseModel | dict[str, Any]


class Link(io.RawIOBase):
    """Nothing is read ahead or queued to send, so a client goes only as fast as its stream."""

    def __init__(self, socket: WebSocket, idle_s: float) -> None:
        self._socket, self._idle_s, self._loop = socket, idle_s, asyncio.get_running_loop()
        self._unread = bytearray()
        self._text: str | None = None
        self._ended = False
        self._failure: Exception | None = None
        self._waiting: asyncio.Timeout | None = None
        # Called with each text frame, once all the audio before it has been taken.
        self.on_text: Callable[[str], None] = lambda _: None
        self.on_audio: Callable[[bytes], None] = lambda _: None
        self.can_move = False  # whether its client has said that it will resume elsewhere
        self.is_cut_off = False

    def end(self) -> None:
        """Take no more from the client, which has said that it is done."""
        self._ended, self.is_cut_off = True, False

    def cut_off(self) -> None:
        """Take no more from the client, whatever it has left. From the event loop."""
        if not self._ended:
            self._ended = self.is_cut_off = True
            if self._waiting and not self._waiting.expired():
                self._waiting.reschedule(0)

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

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            taken = self.take(len(buffer), least=1)
        except (WebSocketDisconnect, DiaristError) as error:
            self._failure, self._ended, taken = error, True, b""
        buffer[: len(taken)] = taken
        return len(taken)

    def _call(self, coroutine: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _receive(self, least: int) -> None:
        while len(self._unread) < least and self._text is None and not self._ended:
            try:
                async with asyncio.timeout(self._idle_s) as self._waiting:
                    message = await self._socket.receive()
            except TimeoutError:
                if self.is_cut_off:
                    return
                raise self._idle("sent") from None
            finally:
                self._waiting = None
            if message["type"] == "websocket.disconnect":
                self._failure = WebSocketDisconnect(message["code"])
                raise self._failure
            self._text = message.get("text")
            self._unread += message.get("bytes") or b""

    async def _send(self, texts: list[str]) -> None:
        try:
            async with asyncio.timeout(self._idle_s):
                for text in texts:
                    self.check()
                    await self._socket.send_text(text)
        except TimeoutError:
            raise self._idle("read") from None
        except WebSocketDisconnect as gone:
            self._failure = gone
            raise

    def _idle(self, verb: str) -> IdleError:
        return IdleError(f"the client {verb} nothing for {self._idle_s:g} s (DIARIST_IDLE_SECONDS)")


def as_text(message: Message) -> str:
    return to_json(message).decode() if isinstance(message, dict) else message.model_dump_json()
