"""A WebSocket as a worker thread sees it: a file of audio to read, and somewhere to send events."""

import asyncio
import io
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from fastapi import WebSocket, WebSocketDisconnect
from pydantic import BaseModel

from diarist import DiaristError
from diarist_service.errors import IdleError


class Link(io.RawIOBase):
    """Nothing is read ahead or queued to send, so a client goes only as fast as its stream."""

    def __init__(self, socket: WebSocket, idle_s: float) -> None:
        self._socket, self._idle_s, self._loop = socket, idle_s, asyncio.get_running_loop()
        self._unread = bytearray()
        self._text: str | None = None
        self._ended = False
        self._failure: Exception | None = None
        # Called with each text frame, once all the audio before it has been taken.
        self.on_text: Callable[[str], None] = lambda _: None

    def end(self) -> None:
        """Take no more from the client."""
        self._ended = True

    def wait(self, least: int = 1) -> bool:
        """For `least` bytes of audio, or for those before a text frame. False at the end."""
        while len(self._unread) < least and not self._ended:
            if self._text is None:
                self._call(self._receive(least))
            elif self._unread:
                break
            else:
                text, self._text = self._text, None
                self.on_text(text)
        return bool(self._unread)

    def take(self, least: int, most: int) -> bytes:
        self.wait(least)
        taken = bytes(self._unread[:most])
        del self._unread[:most]
        return taken

    def check(self) -> None:
        """Raise what interrupted a `read`. FFmpeg is shown only an end of file."""
        if self._failure:
            raise self._failure

    def send(self, events: Sequence[BaseModel]) -> None:
        """From any thread but the event loop's."""
        self.check()
        if events:
            self._call(self._send([event.model_dump_json() for event in events]))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            taken = self.take(1, len(buffer))
        except (WebSocketDisconnect, DiaristError) as error:
            self._failure, self._ended, taken = error, True, b""
        buffer[: len(taken)] = taken
        return len(taken)

    def _call(self, coroutine: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _receive(self, least: int) -> None:
        while len(self._unread) < least and self._text is None:
            try:
                async with asyncio.timeout(self._idle_s):
                    message = await self._socket.receive()
            except TimeoutError:
                raise self._idle("sent") from None
            if message["type"] == "websocket.disconnect":
                raise WebSocketDisconnect(message["code"])
            self._text = message.get("text")
            self._unread += message.get("bytes") or b""

    async def _send(self, texts: list[str]) -> None:
        try:
            async with asyncio.timeout(self._idle_s):
                for text in texts:
                    await self._socket.send_text(text)
        except TimeoutError:
            raise self._idle("read") from None

    def _idle(self, verb: str) -> IdleError:
        return IdleError(f"the client {verb} nothing for {self._idle_s:g} s (DIARIST_IDLE_SECONDS)")
