"""Runs the application on uvicorn, or a worker of a cluster."""

import math
import os
import signal
import sys
import tempfile
from collections.abc import Mapping

import uvicorn
from fastapi import FastAPI

from diarist import OptionError
from diarist_service import logs
from diarist_service.app import create_app
from diarist_service.live.link import LAST_WORDS_S
from diarist_service.service import RUN_DIR, Service
from diarist_service.settings import Settings
from diarist_service.transport.http import Http
from diarist_service.transport.websocket import LARGEST_FRAME_BYTES, WebSocket


def serve(given: Mapping[str, object]) -> None:
    """`given` are settings that override the environment's, unless they are None."""
    settings = _set_up(given)
    settings.check_guarded()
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
            http=Http,
            ws=WebSocket,
            timeout_keep_alive=math.ceil(settings.idle_seconds),
            # Uploads that outlast the drain are answered before this.
            timeout_graceful_shutdown=math.ceil(settings.drain_seconds + LAST_WORDS_S),
            log_config=None,
            access_log=False,
            ws_max_size=LARGEST_FRAME_BYTES,
            ws_ping_timeout=None,  # a pong waits behind audio. The idle limit finds dead clients.
            ws_per_message_deflate=False,  # audio does not compress, and trying costs CPU
        )


def work(given: Mapping[str, object]) -> None:
    """Do the jobs of a cluster."""
    settings = _set_up(given)
    if not settings.redis_url or not settings.job_workers:
        raise OptionError(
            "a worker needs DIARIST_REDIS_URL, and DIARIST_JOB_WORKERS above 0. "
            "On one machine, `diarist serve` does the jobs itself"
        )
    service = Service(settings)
    service.workers.warm_up()
    try:
        service.queue.serve()
    finally:
        service.workers.close()


def _set_up(given: Mapping[str, object]) -> Settings:
    os.environ.update({f"DIARIST_{k.upper()}": str(v) for k, v in given.items() if v is not None})
    settings = Settings.load()
    logs.configure(settings.log_format)
    return settings


def _logged_app() -> FastAPI:
    return create_app(_set_up({}))
