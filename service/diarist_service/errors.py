"""What the service refuses, and how each refusal looks over HTTP and on a WebSocket."""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from fastapi import FastAPI, Request, status
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from diarist import DiaristError, OptionError, TooLongError
from diarist.events import Error
from diarist.options import explain

log = logging.getLogger(__name__)


class ServiceError(DiaristError):
    http_status: ClassVar[int]
    close_code: ClassVar[int] = status.WS_1008_POLICY_VIOLATION
    retry_after_s: ClassVar[int | None] = None


class BadRequestError(ServiceError):
    code, http_status = "bad_request", 400


class FrameError(ServiceError):
    code, http_status = "bad_frame", 400


class UnauthorizedError(ServiceError):
    code, http_status = "unauthorized", 401


class ForbiddenError(ServiceError):
    code, http_status = "forbidden", 403


class NotFoundError(ServiceError):
    code, http_status = "not_found", 404


class IdleError(ServiceError):
    code, http_status = "idle", 408


class NoResultError(ServiceError):
    code, http_status = "no_result", 409


class TooLargeError(ServiceError):
    code, http_status = "too_large", 413


class FullError(ServiceError):
    code, http_status = "full", 429
    close_code, retry_after_s = status.WS_1013_TRY_AGAIN_LATER, 10


class DisplacedError(FullError):
    def __init__(self, setting: str) -> None:
        super().__init__(
            f"the service is full ({setting}), and this caller had more than a fair share of it, "
            "so this place went to another"
        )


class ReplacedError(ServiceError):
    code, http_status = "replaced", 409

    def __init__(self) -> None:
        super().__init__("the stream has been resumed on another connection")


class NotResumableError(ServiceError):
    code, http_status = "not_resumable", 410


class UnavailableError(ServiceError):
    code, http_status = "unavailable", 503
    close_code, retry_after_s = status.WS_1013_TRY_AGAIN_LATER, 2


class RestartError(ServiceError):
    code, http_status = "restarting", 503
    close_code, retry_after_s = status.WS_1012_SERVICE_RESTART, 0

    def __init__(self) -> None:
        super().__init__("the service is stopping or restarting")


class InternalError(ServiceError):
    code, http_status = "internal", 500
    close_code = status.WS_1011_INTERNAL_ERROR


class CrashError(InternalError):
    code = "worker_crashed"


class DiskFullError(InternalError):
    code, http_status = "disk_full", 507


@contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise DiskFullError(f"the server's disk is full ({error.strerror})") from error
        raise


def publishable(error: Exception) -> DiaristError:
    """An error of ours as it is. Any other is logged, and the client learns only that."""
    if isinstance(error, DiaristError):
        return error
    log.error("Unexpected error", exc_info=error)
    return InternalError("the server failed; its log has the cause")


def as_event(error: DiaristError) -> Error:
    retry_after = error.retry_after_s if isinstance(error, ServiceError) else None
    return Error(code=error.code, message=str(error), retry_after=retry_after)


def close_code(error: DiaristError) -> int:
    return error.close_code if isinstance(error, ServiceError) else ServiceError.close_code


def http_status(error: DiaristError) -> int:
    others = 413 if isinstance(error, TooLongError) else 422
    return error.http_status if isinstance(error, ServiceError) else others


def as_response(error: DiaristError) -> JSONResponse:
    return JSONResponse(as_event(error).model_dump(), http_status(error), headers(error))


def headers(error: DiaristError) -> dict[str, str]:
    headers = {}
    if retry_after := as_event(error).retry_after:
        headers["Retry-After"] = str(retry_after)
    if isinstance(error, UnauthorizedError):
        headers["WWW-Authenticate"] = "Bearer"
    if isinstance(error, TooLargeError | IdleError | DisplacedError | RestartError):
        headers["Connection"] = "close"  # or the rest of the body would still have to be read
    return headers


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    kind: {"model": Error, "description": f"`code` and `message` name {cause}."}
    for kind, cause in (("4XX", "what to change"), ("5XX", "the server's fault"))
}


def install(app: FastAPI) -> None:
    """Give every error the same shape."""

    @app.exception_handler(DiaristError)
    def ours(_request: Request, error: DiaristError) -> JSONResponse:
        return as_response(error)

    @app.exception_handler(RequestValidationError)
    def invalid(_request: Request, error: RequestValidationError) -> JSONResponse:
        problems = ({**problem, "loc": problem["loc"][1:]} for problem in error.errors())
        return as_response(OptionError(explain(problems)))

    @app.exception_handler(HTTPException)
    def unrouted(_request: Request, error: HTTPException) -> JSONResponse:
        kind = NotFoundError if error.status_code == NotFoundError.http_status else BadRequestError
        event = as_event(kind(error.detail))
        return JSONResponse(event.model_dump(), error.status_code, error.headers)

    @app.exception_handler(Exception)
    def unexpected(_request: Request, error: Exception) -> JSONResponse:
        return as_response(publishable(error))
