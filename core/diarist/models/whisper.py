"""Finds or downloads a Whisper model, and converts it once into the user's cache."""

import hashlib
import logging
import os
import shutil
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from diarist.errors import ModelError
from diarist.models import store
from diarist.models.catalog import WHISPERS, Model

log = logging.getLogger(__name__)

DEFAULT = "base"
BESIDE_WEIGHTS = (
    "config.json",
    "generation_config.json",
    "preprocessor_config.json",
    "tokenizer.json",
)
CONVERSION = 1  # raise it when the same weights would be converted differently
CHECKSUMS = "SHA256SUMS"  # written beside the converted files


def chosen(given: str | os.PathLike[str] | None = None) -> str:
    """A size, a hub repository or a folder."""
    return os.fspath(given or os.environ.get("DIARIST_RECOGNISER") or DEFAULT)


def prepare(name: str, model_dir: Path | None, patience_s: float) -> Path:
    """The folder of the converted model, which is made again if it is damaged."""
    target = _target(_source(name, model_dir, patience_s, verify=False))
    if not _is_intact(target):
        # The published weights are large, so they are verified only before they are read.
        source = _source(name, model_dir, patience_s)
        _convert(source, target := _target(source))
    return target


def _target(source: Path) -> Path:
    """Where the conversion of these very files belongs."""
    files = [*(source / file for file in BESIDE_WEIGHTS), *sorted(source.glob("*.safetensors"))]
    if missing := [file.name for file in files if not file.is_file()]:
        raise ModelError(f"{source} has no {' or '.join(missing)}")
    if not any(source.glob("model*.safetensors")):
        raise ModelError(f"{source} has no model.safetensors, as Transformers saves it")
    stamps = [(str(file), file.stat().st_size, int(file.stat().st_mtime)) for file in files]
    key = hashlib.sha256(repr((CONVERSION, stamps)).encode()).hexdigest()
    return user_cache_path("diarist") / f"whisper-{key[:32]}"


def _checksums(folder: Path) -> bytes:
    files = sorted(file for file in folder.iterdir() if file.suffix in (".bin", ".json"))
    return "".join(f"{store.digest(file)}  {file.name}\n" for file in files).encode()


def _is_intact(folder: Path) -> bool:
    try:
        return (folder / CHECKSUMS).read_bytes() == _checksums(folder)
    except OSError:
        return False


def _source(name: str, model_dir: Path | None, patience_s: float, verify: bool = True) -> Path:
    if name not in WHISPERS and (folder := Path(name).expanduser()).is_dir():
        return folder.resolve()
    if name not in WHISPERS and (name.count("/") != 1 or name.startswith(("/", ".", "~"))):
        raise ModelError(f"{name!r} is no folder, hub repository or size ({', '.join(WHISPERS)})")
    weights = WHISPERS.get(name) or Model("recogniser", name, "model.safetensors", "main", None)
    if model_dir and (folder := model_dir / weights.repository.split("/")[1]).is_dir():
        return folder.resolve()
    for part in (*map(weights.sibling, BESIDE_WEIGHTS), weights):
        path = store.find(part, None, verify) or store.download(part, patience_s)
    return path.parent


def _convert(source: Path, target: Path) -> None:
    from filelock import FileLock  # noqa: PLC0415

    from diarist.captions.conversion import convert  # noqa: PLC0415 - needed only once

    log.info("Converting the recogniser, which is done once")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            (draft := Path(scratch, "model")).mkdir()
            convert(source, draft)
            (draft / CHECKSUMS).write_bytes(_checksums(draft))
            with FileLock(target.with_suffix(".lock")):
                if not _is_intact(target):  # or another process was quicker
                    shutil.rmtree(target, ignore_errors=True)
                    draft.rename(target)
    except OSError as error:
        raise ModelError(f"it could not be converted into {target.parent} ({error})") from error
    except Exception as error:  # the readers of its three formats share no other base
        raise ModelError(f"{source} is not a Whisper model ({error!r:.200})") from error
