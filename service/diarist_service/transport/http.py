"""HTTP connections that cannot be held open by sending or reading next to nothing."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from diarist_service.fairness.trickle import LEAST_HTTP_BYTES_PER_S

LARGEST_HEAD_BYTES = 2**16  # of a request line with its headers


class Http(HttpToolsProtocol):
    """Ends a connection that does not finish sending a request, or does not read its reply.

    It waits for as long as uvicorn keeps an unused connection, which is `DIARIST_IDLE_SECONDS`.
    """

    _timer: asyncio.TimerHandle | None = None
    _head_bytes: int | None = 0  # None while a request's body is being read

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_watching()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        if self._head_bytes is not None and self._head_bytes > LARGEST_HEAD_BYTES:
            self.send_400_response("The request's headers are too large.")
            return
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._watch()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._watch()

    def handle_websocket_upgrade(self) -> None:
        self._stop_watching()
        super().handle_websocket_upgrade()

    def _watch(self) -> None:
        self._stop_watching()
        unsent = self.transport.get_write_buffer_size()
        self._timer = self.loop.call_later(self.timeout_keep_alive, self._check, unsent)

    def _stop_watching(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _check(self, unsent_before: int) -> None:
        unsent = self.transport.get_write_buffer_size()
        if unsent and unsent_before - unsent >= LEAST_HTTP_BYTES_PER_S * self.timeout_keep_alive:
            self._watch()
        elif unsent or self.cycle is None or self.cycle.response_complete:
            self.transport.abort()
