"""The files that the commands read and write. No result replaces a file unless asked to."""

import os
import sys
import tempfile
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from diarist import OptionError

STANDARD_INPUT = Path("-")

ForceOption = Annotated[bool, typer.Option("--force", help="Overwrite files that exist.")]


def source(path: Path) -> Path | BinaryIO:
    """What to read for a command-line argument, where `-` is standard input."""
    if path != STANDARD_INPUT:
        return path
    if sys.stdin is None or sys.stdin.isatty():
        raise OptionError("`-` reads audio from standard input, but nothing is piped to it")
    return sys.stdin.buffer


def named(path: Path) -> Path:
    """What to call a command-line argument in results and messages."""
    return Path("stdin") if path == STANDARD_INPUT else path


def check_writable(path: Path, force: bool) -> None:
    """Refuse now what would otherwise lose a result, or an earlier file, after all the work."""
    if path.is_dir():
        raise OptionError(f"cannot write to {path}: it is a folder")
    if os.path.lexists(path) and not force:
        raise OptionError(f"{path} exists; add --force to overwrite it, or choose another place")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise OptionError(f"cannot write to {path}: {error.strerror}") from error


def write(path: Path, text: str, mode: int = 0o666) -> None:
    """The file is replaced whole or not at all, even if the disk fills up."""
    draft = path.with_name(f".diarist-{os.getpid()}.partial")
    try:
        draft.touch(mode)
        draft.write_bytes(text.encode(errors="replace"))
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
