"""One stream's checkpoints.

Each is encrypted with a key of its own, which only the client gets, in the token. So the store
holds nothing that the service could read by itself. A client resumes from the last checkpoint that
it heard of, which came after all the events before it: those that follow are made again.

The service may notice a dead connection only after its stream has been resumed, even on another
machine. So a connection that resumes puts its name in the store, and earlier ones then keep off.
"""

import hashlib
import json
import logging
import random
import re
import secrets
import time
from collections import deque
from contextlib import suppress
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from diarist import Stream
from diarist.events import Checkpoint
from diarist_service import metrics
from diarist_service.errors import NotResumableError, UnavailableError
from diarist_service.resume.stores import Store
from diarist_service.settings import Settings

log = logging.getLogger(__name__)

KEPT = 3  # the news of the latest ones may have been lost with the connection
_HOLDER = "holder"  # the entry that names the connection which resumed last
_NONCE = bytes(12)  # which is safe because no key is used twice


class Trail:
    def __init__(self, store: Store, settings: Settings, owner: str, stream_id: str) -> None:
        self._store, self._settings, self._owner = store, settings, owner.encode()
        self._names: deque[str] = deque()
        # Streams that start together, as after a deploy, would otherwise all be saved at once.
        self._latest = time.monotonic() - random.uniform(0, settings.checkpoint_seconds / 2)
        self.stream_id = stream_id
        self._connection, self._must_take_over = secrets.token_hex().encode(), False

    @property
    def has_checkpoints(self) -> bool:
        return bool(self._names)

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._latest >= self._settings.checkpoint_seconds

    def extend(self, options: dict[str, Any], stream: Stream) -> list[Checkpoint]:
        """The event for a new checkpoint. With no room to keep one, the stream just goes on."""
        self._latest, key = time.monotonic(), secrets.token_bytes(32)
        plain = json.dumps(options).encode() + b"\n" + stream.save(compress=False)
        try:
            if not self._is_holder():
                return []
            self._store.put(
                self.stream_id, _name(key), AESGCM(key).encrypt(_NONCE, plain, self._owner)
            )
            self._names.append(_name(key))
            while len(self._names) > KEPT:
                self._store.remove(self.stream_id, self._names.popleft())
        except OSError as error:
            metrics.CHECKPOINTS.labels("failed").inc()
            log.warning("A checkpoint could not be kept", extra={"cause": str(error)})
            return []
        metrics.CHECKPOINTS.labels("kept").inc()
        token = f"{self.stream_id}.{key.hex()}"
        return [Checkpoint(token=token, offset=stream.bytes_fed, time=stream.duration)]

    def pick_up(self, token: str) -> tuple[dict[str, Any], bytes]:
        """Become the trail that a token is from. Gives the stream's options and saved state."""
        if not (parts := re.fullmatch(r"([0-9a-f]{32})\.([0-9a-f]{64})", token)):
            raise NotResumableError("`resume` takes the token of a `checkpoint` event")
        stream_id, key = parts[1], bytes.fromhex(parts[2])
        try:
            names = self._store.names(stream_id)
            sealed = self._store.get(stream_id, _name(key)) or b""
            options, saved = AESGCM(key).decrypt(_NONCE, sealed, self._owner).split(b"\n", 1)
        except OSError as error:
            raise UnavailableError("checkpoints cannot be read just now") from error
        except InvalidTag:
            raise NotResumableError(
                "there is no such checkpoint: its stream has ended, is another key's, or was away "
                f"for over {self._settings.resume_seconds:g} s (DIARIST_RESUME_SECONDS)"
            ) from None
        self.stream_id, self._must_take_over = stream_id, True
        with suppress(OSError):  # on a full disk, it is tried again with each checkpoint
            self._is_holder()
        # The earlier connection's others are of no more use, and are the first to make room.
        self._names = deque(
            [*(name for name in names if name not in (_HOLDER, _name(key))), _name(key)]
        )
        metrics.CHECKPOINTS.labels("resumed").inc()
        return json.loads(options), saved

    def erase(self) -> None:
        try:
            if self._names and self._is_holder():
                self._store.erase(self.stream_id)
        except OSError as error:
            log.warning("Checkpoints are left to expire", extra={"cause": str(error)})

    def _is_holder(self) -> bool:
        """Whether the checkpoints are this connection's to change. One that resumed takes them."""
        if self._must_take_over:
            self._store.put(self.stream_id, _HOLDER, self._connection)
            self._must_take_over = False
        return self._store.get(self.stream_id, _HOLDER) in (None, self._connection)


def _name(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()[:32]
