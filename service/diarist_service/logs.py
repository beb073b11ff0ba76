"""Structured logs. They hold no query, header, file name, audio or words."""

import logging
import sys
import time

import structlog
from starlette.types import ASGIApp, Message, Receive, Scope, Send

log = logging.getLogger(__name__)

_POLLED = ("/health", "/metrics")


def configure(log_format: str) -> None:
    """JSON lines, unless a person is watching."""
    as_json = log_format == "json" or (log_format == "auto" and not sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[
                structlog.stdlib.add_log_level,
                structlog.processors.TimeStamper("iso" if as_json else "%H:%M:%S", utc=as_json),
                structlog.stdlib.ExtraAdder(),
                # Tracebacks become plain text here. A richer form would show local variables.
                structlog.processors.format_exc_info,
            ],
            processor=structlog.processors.JSONRenderer()
            if as_json
            else structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback),
        )
    )
    handler.addFilter(_tidy)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for name in ("diarist", "diarist_service", "uvicorn.error"):
        logging.getLogger(name).setLevel(logging.INFO)
    logging.getLogger("python_multipart").disabled = True
    logging.getLogger("python_multipart.multipart").disabled = True  # it quotes bytes of uploads


def _tidy(record: logging.LogRecord) -> bool:
    """Uvicorn logs each WebSocket's query, which may hold a token."""
    vars(record).pop("color_message", None)
    message = str(record.msg)
    return '"WebSocket %s"' not in message and not message.startswith("connection ")


class RequestLog:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()

        async def noting(message: Message) -> None:
            if "status" in message and scope["path"] not in _POLLED:
                facts = {
                    "method": scope.get("method", "GET"),
                    # The route's pattern, since a path is whatever the client made up.
                    "route": getattr(scope.get("route"), "path", None),
                    "status": message["status"],
                    "client": (scope.get("client") or [None])[0],
                    "seconds": round(time.monotonic() - started, 3),
                }
                log.info("Request", extra=facts)
            await send(message)

        await self._app(scope, receive, noting)
