"""Keeps other sites' pages away from a service that has no keys.

A browser lets any page open a WebSocket or post a form to this machine, but says where the page
is from. A page can also point its own name at this machine, which only the Host header shows.
"""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from diarist_service.errors import ForbiddenError, as_response
from diarist_service.settings import Settings, is_loopback


def trusted_origins(settings: Settings) -> list[str]:
    """With keys, a foreign page can do nothing that it was not given a token for."""
    return settings.allowed_origins or (["*"] if settings.api_keys else [])


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._origins = app, trusted_origins(settings)
        self._hosts = settings.allowed_hosts
        self._any_host = not self._hosts and bool(settings.api_keys or settings.proxy_authenticates)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A probe knows a machine only by its address, and learns nothing but that it is up.
        is_open = scope["type"] == "lifespan" or scope["path"] == "/health"
        refusal = not is_open and self._refusal(Headers(scope=scope))
        await (as_response(ForbiddenError(refusal)) if refusal else self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> str | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            name = ""
        if not (self._any_host or is_loopback(name) or {name, host} & set(self._hosts)):
            return f"the host {host!r:.100} is not in DIARIST_ALLOWED_HOSTS"
        own = origin in ("", f"http://{host}", f"https://{host}")
        if not (own or {origin, "*"} & set(self._origins)):
            return f"the origin {origin!r:.100} is not in DIARIST_ALLOWED_ORIGINS"
        return None
