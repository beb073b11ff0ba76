"""Saved streams: compressed JSON, which names its format and its models and cannot hold code."""

import functools
import gzip
import json
import zlib
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import TypeAdapter

from diarist.errors import SnapshotError
from diarist.snapshot_migrations import MIGRATIONS

# Raise this with any change to the fields of a stream's state, or to what they mean, and add a
# migration from the format before.
FORMAT_VERSION = 3

State = TypeVar("State")


_adapter: Callable[[type], TypeAdapter[Any]] = functools.cache(TypeAdapter)


def dump(state: object, models: list[str], compress: bool = True) -> bytes:
    """One line of header, then one of state."""
    header = json.dumps({"format": FORMAT_VERSION, "models": models}).encode()
    body = _adapter(type(state)).dump_json(state)
    return gzip.compress(header + b"\n" + body, compresslevel=int(compress), mtime=0)


def load(saved: bytes, kind: type[State], models: list[str]) -> State:
    try:
        header, body = gzip.decompress(saved).split(b"\n", 1)
        version, theirs = (json.loads(header)[name] for name in ("format", "models"))
    except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError) as error:
        raise SnapshotError("this is not a saved stream, or it is damaged") from error
    if version not in (FORMAT_VERSION, *MIGRATIONS):
        raise SnapshotError(f"the stream was saved in format {version}, not {FORMAT_VERSION}")
    if theirs != models:
        raise SnapshotError(f"the stream was saved with the models {theirs}, not {models}")
    try:
        for older in range(int(version), FORMAT_VERSION):
            MIGRATIONS[older](fields := json.loads(body))
            body = json.dumps(fields).encode()
        state: State = _adapter(kind).validate_json(body)
    except (ValueError, LookupError, TypeError) as error:
        raise SnapshotError("the saved stream is damaged") from error
    return state
