"""Reads RTTM and UEM files, or folders of them. The path `-` is standard input."""

import math
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from diarist.errors import AnnotationError
from diarist.result import Result
from diarist.writers import rttm_field

Region = tuple[float, float]

# The other records of NIST's format, which say nothing about who spoke when.
_OTHER_RECORDS = re.compile(
    r"SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P"
)
_SPEAKER_FIELD = 7


def read_rttm(path: Path) -> dict[str, Result]:
    """By recording. An empty file stands for a silent recording of the same name."""
    turns: dict[str, list[tuple[float, float, str]]] = defaultdict(list)
    for file in _files(path, ".rttm"):
        lines = list(_lines(file))
        if not lines:
            turns.setdefault(rttm_field(file.stem), [])
        for place, fields in lines:
            if _OTHER_RECORDS.fullmatch(fields[0].upper()):
                continue
            if fields[0].upper() != "SPEAKER" or len(fields) <= _SPEAKER_FIELD:
                raise AnnotationError(
                    f"{place}: expected `SPEAKER recording 1 start duration <NA> <NA> speaker`"
                )
            if fields[_SPEAKER_FIELD + 3 :]:
                raise AnnotationError(f"{place}: over 10 fields; a name may not contain spaces")
            start, length = (_seconds(field, place) for field in fields[3:5])
            spoken = [(start, round(start + length, 6), fields[_SPEAKER_FIELD])] if length else []
            turns[fields[1]] += spoken
    return {
        name: Result.of(rows, max((end for _, end, _ in rows), default=0))
        for name, rows in turns.items()
    }


def read_uem(path: Path) -> dict[str, list[Region]]:
    """The regions to score, by recording."""
    regions = defaultdict(list)
    for file in _files(path, ".uem"):
        for place, fields in _lines(file):
            try:
                name, _channel, *times = fields
                start, end = (_seconds(time, place) for time in times)
            except ValueError:
                raise AnnotationError(f"{place}: expected `recording 1 start end`") from None
            if end < start:
                raise AnnotationError(f"{place}: the region ends before it starts")
            regions[name].append((start, end))
    return dict(regions)


def _files(path: Path, suffix: str) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [f for f in path.iterdir() if f.suffix.lower() == suffix and not f.name.startswith(".")]
    if not files:
        raise AnnotationError(f"{path} has no {suffix} files")
    return sorted(files)


def _lines(file: Path) -> Iterator[tuple[str, list[str]]]:
    """The fields of each line that is not blank or a comment, and its place for messages."""
    try:
        text = from_bytes(sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()).best()
    except OSError as error:
        raise AnnotationError(f"cannot read {file}: {error.strerror}") from error
    if text is None:
        raise AnnotationError(f"{file} is not a text file")
    # A name that came from a Mac's file system spells each accent as a separate character.
    for number, line in enumerate(unicodedata.normalize("NFC", str(text)).splitlines(), 1):
        fields = line.replace("\ufeff", "").split()
        if fields and not fields[0].startswith((";", "#")):
            yield f"{file}, line {number}", fields


def _seconds(field: str, place: str) -> float:
    try:
        value = float(field)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise AnnotationError(f"{place}: {field!r} is not a number of seconds, such as 12.34")
    return value
