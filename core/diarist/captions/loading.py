"""Loads each recogniser once a process, and only when captions are first asked for."""

import time
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from diarist.errors import ModelError
from diarist.models import store, whisper

if TYPE_CHECKING:
    from diarist.captions.recogniser import Recogniser

RETRY_S = 60  # after a failure, so that not every stream waits for a hub that is down

_lock = Lock()
_loaded: dict[tuple[str, Path | None], "Recogniser"] = {}
_failures: dict[tuple[str, Path | None], tuple[float, str]] = {}


def load(name: str, model_dir: Path | None) -> "Recogniser":
    key = name, model_dir
    with _lock:
        when, reason = _failures.get(key, (None, ""))
        if key not in _loaded and (when is None or time.monotonic() - when > RETRY_S):
            try:
                folder = whisper.prepare(name, model_dir, store.PATIENCE_S)
                from diarist.captions.recogniser import Recogniser  # noqa: PLC0415 - slow to import

                _loaded[key] = Recogniser(folder)
            except (ModelError, ImportError) as error:
                _, reason = _failures[key] = time.monotonic(), str(error)
        if key not in _loaded:
            raise ModelError(
                f"There are no captions, because the recogniser could not be had: {reason}. "
                "Run `diarist models` to fetch it, or set DIARIST_RECOGNISER to its folder."
            )
        return _loaded[key]
