"""Runs the application on uvicorn."""

import os
import signal
import sys
import tempfile
from collections.abc import Mapping

import uvicorn
from fastapi import FastAPI

from diarist_service import logs
from diarist_service.app import create_app
from diarist_service.service import RUN_DIR, Service
from diarist_service.settings import Settings

LARGEST_FRAME_BYTES = 16 * 2**20
# A pong waits behind the client's audio, which may be minutes of it if a recording is sent at once.
PONG_TIMEOUT_S = 120


def serve(given: Mapping[str, object]) -> None:
    """`given` are settings that override the environment's, unless they are None."""
    os.environ.update({f"DIARIST_{k.upper()}": str(v) for k, v in given.items() if v is not None})
    settings = Settings.load()
    logs.configure(settings.log_format)
    # Any download, migration or error happens here, once, and not in each worker.
    Service(settings)
    # Uvicorn raises the signal again once it has stopped, which would skip the clearing up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with tempfile.TemporaryDirectory(prefix="diarist-") as folder:
        os.environ[RUN_DIR] = folder
        if settings.workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        uvicorn.run(
            f"{__name__}:{_logged_app.__name__}",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            log_config=None,
            access_log=False,
            ws_max_size=LARGEST_FRAME_BYTES,
            ws_ping_timeout=PONG_TIMEOUT_S,
            ws_per_message_deflate=False,  # audio does not compress, and trying costs CPU
        )


def _logged_app() -> FastAPI:
    settings = Settings.load()
    logs.configure(settings.log_format)
    return create_app(settings)
