"""Finds a model on disk, or downloads and verifies it."""

import hashlib
import logging
import os
from concurrent.futures import Future
from pathlib import Path
from threading import Thread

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


def find(model: Model, folder: Path | None) -> Path | None:
    """In `folder`, then in the hub cache. Never touches the network."""
    if folder and (folder / model.file).is_file():
        return folder / model.file
    from huggingface_hub import try_to_load_from_cache  # noqa: PLC0415 - slow to import

    cached = try_to_load_from_cache(model.repository, model.file, revision=model.revision)
    return Path(cached) if isinstance(cached, str) else None


def download(model: Model, patience_s: float) -> Path:
    """Into the hub cache, with a progress bar. Gives up if the hub is silent for `patience_s`."""
    from huggingface_hub import hf_hub_download  # noqa: PLC0415 - slow to import

    try:
        _probe(model).result(timeout=patience_s)
        log.info("Downloading %s from %s", model.file, model.repository)
        path = Path(hf_hub_download(model.repository, model.file, revision=model.revision))
    except TimeoutError:
        raise HubUnreachableError(f"the model hub did not answer in {patience_s:g} s") from None
    except Exception as error:  # the hub client, its HTTP library and the disk share no base class
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise ModelError(f"the download failed ({reason})") from error
    if model.sha256 and (found := digest(path)) != model.sha256:
        path.resolve().unlink()
        path.unlink(missing_ok=True)
        raise ModelError(f"the download has SHA-256 {found}, not {model.sha256}, and was deleted")
    return path


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
