"""Who is calling: API keys, and the short-lived tokens that they mint for browsers."""

import contextlib
import hashlib
import math
import secrets
from dataclasses import dataclass

from itsdangerous import BadSignature, SignatureExpired, TimestampSigner
from starlette.requests import HTTPConnection

from diarist_service.errors import UnauthorizedError
from diarist_service.settings import Settings

# A token is signed with its key, and an owner is named after it. Stretching makes it slow to
# guess a weak key from either.
STRETCH_ROUNDS = 50_000
_SCHEMES = ("bearer", "token")


@dataclass(frozen=True)
class Caller:
    owner: str = ""  # the same for a key and its tokens, and empty where there are no keys
    token: str = ""  # tells a key's tokens apart, and is empty for the key itself
    expires_at: float = math.inf  # seconds since 1970


class Keys:
    """Tokens are signed and not stored, so any replica that has the key accepts them."""

    def __init__(self, settings: Settings) -> None:
        self.token_seconds = settings.token_seconds
        self._owners: dict[bytes, str] = {}
        self._signers: dict[str, TimestampSigner] = {}
        for key in (key.get_secret_value().encode() for key in settings.api_keys):
            stretched = hashlib.pbkdf2_hmac("sha512", key, b"diarist", STRETCH_ROUNDS)
            owner = self._owners[hashlib.sha256(key).digest()] = stretched[:16].hex()
            self._signers[owner] = TimestampSigner(stretched[16:], digest_method=hashlib.sha256)

    @property
    def required(self) -> bool:
        return bool(self._owners)

    def mint(self, caller: Caller) -> str:
        nonce = secrets.token_urlsafe(9)
        return self._signers[caller.owner].sign(nonce).decode() if self.required else nonce

    def identify(self, connection: HTTPConnection) -> Caller:
        if not self.required:
            return Caller()
        secret = _presented(connection)
        # Looking up a digest takes a time that says nothing about the key.
        if owner := self._owners.get(hashlib.sha256(secret.encode("latin-1")).digest()):
            return Caller(owner)
        # A URL ends up in histories and proxies' logs, so it may carry a token but never a key.
        if not (token := secret or connection.query_params.get("token")):
            raise UnauthorizedError("send an API key as `Authorization: Bearer KEY`")
        for owner, signer in self._signers.items():
            with contextlib.suppress(BadSignature):
                try:
                    nonce, minted = signer.unsign(token, self.token_seconds, return_timestamp=True)
                except SignatureExpired:
                    raise UnauthorizedError("the token has expired; mint another") from None
                return Caller(owner, nonce.hex(), minted.timestamp() + self.token_seconds)
        raise UnauthorizedError(
            "the API key or token is not valid"
            if secret
            else "the token is not valid. A key goes in a header, and POST /v1/tokens mints a token"
        )


def offered_scheme(connection: HTTPConnection) -> str | None:
    """A browser cannot set a WebSocket's headers, so it may offer the subprotocols `token, KEY`."""
    offered = connection.scope.get("subprotocols") or [""]
    return offered[0] if offered[0].lower() in _SCHEMES else None


def _presented(connection: HTTPConnection) -> str:
    scheme, _, secret = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() in _SCHEMES:
        return secret.strip()
    if offered_scheme(connection):
        return "".join(connection.scope["subprotocols"][1:2])
    return connection.headers.get("x-api-key", "")
