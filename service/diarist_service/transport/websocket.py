"""A WebSocket that passes audio on as it arrives, and that the application can ping."""

from typing import Any

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import CloseCode, Frame

from diarist_service.transport.fragments import Fragmenter

LARGEST_FRAME_BYTES = 16 * 2**20
LARGEST_TEXT_BYTES = 4 * 2**20  # a hundred of the largest voiceprints are 2 MB

# ASGI messages of our own. The pong shows that the client has read all that came before the ping.
PING: Any = {"type": "websocket.send", "ping": True}
PONG: Any = {"type": "websocket.receive", "pong": True}
_PAYLOAD = b"diarist"


class WebSocket(WebSocketsSansIOProtocol):
    """Audio may be cut anywhere, so each fragment of a binary message is a message of its own."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._fragmenter, self._awaits_pong = Fragmenter(LARGEST_FRAME_BYTES), False

    def data_received(self, data: bytes) -> None:
        super().data_received(self._fragmenter.feed(data) if self.handshake_initiated else data)

    def handle_bytes(self, event: Frame) -> None:
        self.curr_msg_data_type, self.frames = "bytes", [bytes(event.data)]
        self.send_receive_event_to_app()

    def handle_cont(self, event: Frame) -> None:
        if self.curr_msg_data_type == "bytes":
            self.handle_bytes(event)
        elif (self.conn.current_size or 0) <= LARGEST_TEXT_BYTES:
            super().handle_cont(event)
        elif not self.close_sent:
            self.conn.fail(CloseCode.MESSAGE_TOO_BIG, f"text over {LARGEST_TEXT_BYTES} bytes")
            self.handle_parser_exception()

    async def send(self, message: Any) -> None:
        if message is not PING:
            await super().send(message)
        elif not self.transport.is_closing():
            self.conn.send_ping(_PAYLOAD)
            self.transport.write(b"".join(self.conn.data_to_send()))
            self._awaits_pong = True

    def handle_pong(self, event: Frame) -> None:
        if self._awaits_pong and bytes(event.data) == _PAYLOAD:
            self._awaits_pong = False
            self.queue.put_nowait(PONG)
        super().handle_pong(event)
