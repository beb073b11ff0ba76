"""WS /v1/listen and POST /v1/listen"""

import functools

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request, Response, WebSocket, status

from diarist import AudioError, DiaristError, Diarizer, OptionError
from diarist.audio.pcm import SIGNATURE_BYTES
from diarist_service import errors
from diarist_service.batch.dispatch import answer, task_for
from diarist_service.batch.forms import body_docs
from diarist_service.deepgram import recorded
from diarist_service.deepgram.live import Call
from diarist_service.deepgram.query import Listen
from diarist_service.deepgram.wording import Exchange
from diarist_service.keys import offered_scheme
from diarist_service.live import session
from diarist_service.live.link import Link
from diarist_service.service import Service, Shared

LONGEST_REASON_BYTES = 123  # of a WebSocket's close frame
_ERROR_DOCS = {
    "description": "`err_code` and `err_msg` name the cause.",
    "content": {"application/json": {"schema": {"type": "object", "required": ["err_msg"]}}},
}

router = APIRouter(tags=["Deepgram"])


@router.websocket("/v1/listen")
async def listen(socket: WebSocket, service: Shared) -> None:
    exchange = Exchange(service.settings)
    try:
        link = Link(socket, service.settings, service.keys.identify(socket))
        service.drain.check()
        query = Listen.of(socket.query_params.multi_items())
        # Loading the recogniser may take a while, and must not hold a place in the shared pool.
        diarizer = await to_thread.run_sync(_captioning, service, query, limiter=CapacityLimiter(1))
        with service.admission.place(diarizer, link) as place:
            await socket.accept(offered_scheme(socket), [(b"dg-request-id", exchange.id.encode())])
            call = Call(service, query, place, exchange, link)
            await session.run(socket, link, service, call.hold, _close)
    except DiaristError as error:
        await socket.send_denial_response(exchange.refusal(error))


@router.post(
    "/v1/listen", openapi_extra=body_docs(), responses={"4XX": _ERROR_DOCS, "5XX": _ERROR_DOCS}
)
async def transcribe(request: Request, service: Shared) -> Response:
    """Deepgram's pre-recorded API, with its options. It does not fetch URLs."""
    exchange = Exchange(service.settings)
    try:
        caller = service.keys.identify(request)
        query = Listen.of(request.query_params.multi_items())
        async with service.uploads.receive(request, caller) as upload:
            head = upload.head(SIGNATURE_BYTES)
            if "json" in request.headers.get("content-type", "") and head.lstrip().startswith(b"{"):
                raise OptionError("this server does not fetch a `url`; send the audio as the body")
            order = query.order(service.settings.language, head)
            task = await task_for(service, caller, upload, order)
            work = functools.partial(recorded.transcribe, task, query, exchange, upload.path)
            async with service.recordings.turn(caller):
                return await answer(service, request, work, {"dg-request-id": exchange.id})
    except DiaristError as error:
        return exchange.refusal(error)


def _captioning(service: Service, query: Listen) -> Diarizer:
    """Words are all that this protocol carries, so without a recogniser there is nothing to say."""
    diarizer = query.order(service.settings.language).diarizer(service.default)
    diarizer.require_captions()
    return diarizer


async def _close(socket: WebSocket, error: DiaristError) -> None:
    if isinstance(error, AudioError):
        code, name = status.WS_1008_POLICY_VIOLATION, "DATA-0000"
    elif isinstance(error, errors.IdleError):
        code, name = status.WS_1011_INTERNAL_ERROR, "NET-0001"
    else:
        code, name = errors.close_code(error), error.code
    reason = f"{name}: {error}".encode()[:LONGEST_REASON_BYTES].decode(errors="ignore")
    await socket.close(code, reason)
