"""Finds a model on disk, or downloads and verifies it."""

import functools
import hashlib
import logging
import os
import re
from concurrent.futures import Future
from pathlib import Path
from threading import Thread
from typing import Any

from diarist.errors import ModelError
from diarist.models.catalog import Model

log = logging.getLogger(__name__)

PATIENCE_S = 4.0  # for a hub that does not answer, when a model is first needed


class HubUnreachableError(ModelError):
    pass


def model_dir(given: str | os.PathLike[str] | None = None) -> Path | None:
    """The folder of the user's own copies. It is only ever read."""
    folder = given or os.environ.get("DIARIST_MODEL_DIR")
    return Path(folder).expanduser() if folder else None


def find(model: Model, folder: Path | None, verify: bool = True) -> Path | None:
    """In `folder`, then in the hub cache. Never touches the network.

    A damaged file in the cache counts as absent. The user's own copy may differ on purpose.
    """
    if folder and (folder / model.file).is_file():
        return folder / model.file
    path = _cached(model)
    return None if path and verify and not _is_intact(model, path) else path


def download(model: Model, patience_s: float) -> Path:
    """Into the hub cache, with a progress bar. Gives up if the hub is silent for `patience_s`."""
    from huggingface_hub import hf_hub_download  # noqa: PLC0415 - slow to import

    if damaged := _cached(model):
        log.warning("%s is damaged, and must be downloaded again.", damaged)
    try:
        _probe(model).result(timeout=patience_s)
        log.info("Downloading %s from %s", model.file, model.repository)
        how: dict[str, Any] = {"revision": model.revision, "force_download": bool(damaged)}
        path = Path(hf_hub_download(model.repository, model.file, **how))
    except TimeoutError:
        raise HubUnreachableError(f"the model hub did not answer in {patience_s:g} s") from None
    except Exception as error:  # the hub client, its HTTP library and the disk share no base class
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise ModelError(f"the download failed ({reason})") from error
    if not _is_intact(model, path):
        found = digest(path)
        path.resolve().unlink()
        path.unlink(missing_ok=True)
        raise ModelError(f"the download has the wrong SHA-256, {found}, and was deleted")
    return path


def digest(path: Path) -> str:
    """A file's SHA-256. A process computes it again only if the file has been written to."""
    status = path.stat()
    return _digest(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@functools.cache
def _digest(path: Path, _version: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _cached(model: Model) -> Path | None:
    from huggingface_hub import try_to_load_from_cache  # noqa: PLC0415 - slow to import

    cached = try_to_load_from_cache(model.repository, model.file, revision=model.revision)
    return Path(cached) if isinstance(cached, str) else None


def _is_intact(model: Model, path: Path) -> bool:
    """By the catalogue's hash, or else by the name of the file's blob in the hub cache.

    That name is the SHA-256 of a large file, and Git's object id of a small one.
    """
    expected = model.sha256 or (path.readlink().name if path.is_symlink() else "")
    if re.fullmatch("[0-9a-f]{40}", expected):
        data = path.read_bytes()
        return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest() == expected
    return not re.fullmatch("[0-9a-f]{64}", expected) or digest(path) == expected


def _probe(model: Model) -> Future[object]:
    """Ask for the file's headers once. A download would retry for minutes, and DNS can hang."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url  # noqa: PLC0415 - slow to import

    answer: Future[object] = Future()

    def ask() -> None:
        try:
            url = hf_hub_url(model.repository, model.file, revision=model.revision)
            answer.set_result(get_hf_file_metadata(url))
        except Exception as error:
            answer.set_exception(error)

    Thread(target=ask, daemon=True).start()
    return answer
