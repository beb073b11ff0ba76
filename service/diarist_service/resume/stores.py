"""Where checkpoints wait: in a folder on one machine, or in Redis for several."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol, cast

from diarist_service.batch.uploads import age_s
from diarist_service.settings import Settings

REDIS_TIMEOUT_S = 1  # a stream waits this long at most, and then goes on without its checkpoint


class Store(Protocol):
    """Each stream has a few checkpoints, which all expire some time after the newest.

    A store that cannot be reached raises `OSError`.
    """

    def put(self, stream_id: str, name: str, sealed: bytes) -> None: ...
    def get(self, stream_id: str, name: str) -> bytes | None: ...
    def names(self, stream_id: str) -> list[str]: ...
    def remove(self, stream_id: str, name: str) -> None: ...
    def erase(self, stream_id: str) -> None: ...
    def sweep(self) -> None: ...


def open_store(settings: Settings) -> Store:
    if url := settings.verified_redis_url:
        return RedisStore(url, settings.resume_seconds)
    return FolderStore(settings.data_dir / "checkpoints", settings.resume_seconds)


class FolderStore:
    def __init__(self, folder: Path, life_s: float) -> None:
        self._folder, self._life_s = folder, life_s
        folder.mkdir(mode=0o700, exist_ok=True)

    def put(self, stream_id: str, name: str, sealed: bytes) -> None:
        """Nobody knows the name until this returns, so half a file is never read."""
        (self._folder / stream_id).mkdir(mode=0o700, exist_ok=True)
        try:
            (self._folder / stream_id / name).write_bytes(sealed)
        except OSError:
            self.remove(stream_id, name)
            raise

    def get(self, stream_id: str, name: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return (self._folder / stream_id / name).read_bytes()
        return None

    def names(self, stream_id: str) -> list[str]:
        return [file.name for file in self._folder.glob(f"{stream_id}/*")]

    def remove(self, stream_id: str, name: str) -> None:
        (self._folder / stream_id / name).unlink(missing_ok=True)

    def erase(self, stream_id: str) -> None:
        shutil.rmtree(self._folder / stream_id, ignore_errors=True)

    def sweep(self) -> None:
        for folder in self._folder.glob("[0-9a-f]" * 32):  # and nothing that is not ours
            if age_s(folder) > self._life_s:
                self.erase(folder.name)


class RedisStore:
    def __init__(self, url: str, life_s: float) -> None:
        import redis  # noqa: PLC0415 - in the `cluster` extra

        timeouts = {"socket_timeout": REDIS_TIMEOUT_S, "socket_connect_timeout": REDIS_TIMEOUT_S}
        self._redis, self._life_ms = redis.Redis.from_url(url, **timeouts), int(life_s * 1000)
        self._failure = redis.RedisError

    def put(self, stream_id: str, name: str, sealed: bytes) -> None:
        with self._key(stream_id) as key, self._redis.pipeline() as both:
            both.hset(key, mapping={name: sealed})
            both.pexpire(key, self._life_ms)
            both.execute()

    def get(self, stream_id: str, name: str) -> bytes | None:
        with self._key(stream_id) as key:
            return cast("bytes | None", self._redis.hget(key, name))

    def names(self, stream_id: str) -> list[str]:
        with self._key(stream_id) as key:
            return [name.decode() for name in cast("list[bytes]", self._redis.hkeys(key))]

    def remove(self, stream_id: str, name: str) -> None:
        with self._key(stream_id) as key:
            self._redis.hdel(key, name)

    def erase(self, stream_id: str) -> None:
        with self._key(stream_id) as key:
            self._redis.delete(key)

    def sweep(self) -> None:
        """Redis expires its own keys."""

    @contextmanager
    def _key(self, stream_id: str) -> Iterator[str]:
        try:
            yield f"diarist:checkpoints:{stream_id}"
        except self._failure as error:
            raise OSError(f"Redis failed: {type(error).__name__}") from None
