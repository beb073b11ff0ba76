"""The web application."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from diarist_service import errors, logs, operations, page
from diarist_service.batch import routes as batch
from diarist_service.batch.replies import ADVICE_HEADER
from diarist_service.deepgram import routes as deepgram
from diarist_service.guard import Guard, trusted_origins
from diarist_service.jobs import routes as jobs
from diarist_service.live import routes as live
from diarist_service.service import Service
from diarist_service.settings import Settings

log = logging.getLogger(__name__)

DESCRIPTION = """Who is speaking, live or in a recording.

Live audio goes to the WebSocket `/v1/stream`, which OpenAPI cannot describe. It takes the options
of `POST /v1/diarize` in its query, audio in binary frames, and then `{"type":"end"}`.
"""


def create_app(settings: Settings | None = None) -> FastAPI:
    """Loads the models, so the service is ready as soon as it listens."""
    settings = settings or Settings.load()
    settings.check_guarded()
    service = Service(settings)
    default = service.default
    log.info("Models", extra={"segmenter": default.segmenter, "voices": default.voices})
    if default.advice:
        log.warning(default.advice)
    if settings.has_guessable_key:
        log.warning("An API key could be guessed, and would be refused beyond loopback.")

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        with service.running():
            service.drain.install()
            yield

    app = FastAPI(
        title="Diarist",
        version=operations.VERSION,
        description=DESCRIPTION,
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        redoc_url=None,
    )
    app.state.service = service
    for routes in (batch, jobs, live, operations, page):
        app.include_router(routes.router, responses=errors.DOCUMENTED)
    app.include_router(deepgram.router)  # its errors have Deepgram's shape
    errors.install(app)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=trusted_origins(settings),
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["Location", "Retry-After", ADVICE_HEADER],
    )
    app.add_middleware(Guard, settings)
    app.add_middleware(logs.RequestLog)
    return app
