"""Reads the JSON that may come with a recording, or in place of one.

Words and results can be large, so only a worker process reads those.
"""

import itertools
import json
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from diarist import AnnotationError, Caption, Result, Turn, Word
from diarist.options import explain
from diarist.words import times
from diarist_service.batch.forms import LARGEST_DOCUMENT_BYTES, Upload
from diarist_service.errors import BadRequestError, TooLargeError

LARGEST_RESULT_BYTES = LARGEST_DOCUMENT_BYTES["words"]
# Each value takes far more memory once it is parsed. A day of speech has about 250,000 words.
MOST_OBJECTS, MOST_VALUES = 400_000, 3_000_000

RESULT_BODY_DOCS = {
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Result"}}},
    }
}

_NAMES: TypeAdapter[dict[str, str]] = TypeAdapter(Annotated[dict[str, str], Field(fail_fast=True)])
_MOST_NAMES_VALUES = 1000  # far more than the names that can be used, and still quick to parse


def names(upload: Upload) -> dict[str, str] | None:
    if "names" not in upload.documents:
        return None
    try:
        return _NAMES.validate_python(
            _load(upload.documents["names"], "`names`", _MOST_NAMES_VALUES)
        )
    except ValidationError:
        raise BadRequestError('`names` is a JSON object such as {"Name": "voiceprint"}') from None


def words(upload: Upload) -> list[dict[str, Any]]:
    """A list of words, or an object that has them as `words` or in its `segments`."""
    match _load(upload.documents["words"], "`words`"):
        case [*found] | {"words": [*found]}:
            pass
        case {"segments": [*segments]} if all(map(_has_words, segments)):
            found = [word for segment in segments for word in segment["words"]]
        case _:
            raise AnnotationError("`words` must be a list of objects with `start` and `end`")
    for number, word in enumerate(found, 1):
        times(word, number)
    return found


def result(upload: Upload) -> Result:
    """A result that a caller may have edited, put back in order of time."""
    if upload.path.stat().st_size > LARGEST_RESULT_BYTES:
        raise TooLargeError(f"a result may have {LARGEST_RESULT_BYTES // 2**20} MB at most")
    try:
        given = Result.model_validate(_load(upload.path, "the body"))
    except ValidationError as error:
        raise AnnotationError(f"this is not a result: {explain(error.errors()[:3])}") from None
    for number, turn in enumerate(given.turns, 1):
        _check_times(turn, f"turn {number}")
    for number, caption in enumerate(given.captions or (), 1):
        _check_times(caption, f"caption {number}")
        for word in caption.words:
            _check_times(word, f"a word of caption {number}")
    # Subtitles give times to each word of a text, even if the caption lists none.
    spoken = (
        word for caption in given.captions or () for word in re.finditer(r"\S+", caption.text)
    )
    if next(itertools.islice(spoken, MOST_OBJECTS, None), None):
        raise TooLargeError(f"the captions' texts may have {MOST_OBJECTS} words in all")
    ordered = given.model_copy(update={"turns": sorted(given.turns, key=lambda turn: turn.start)})
    if given.captions is None:
        return ordered
    return ordered.with_captions(sorted(given.captions, key=lambda caption: caption.start))


def _check_times(span: Turn | Caption | Word, what: str) -> None:
    if span.end < span.start:
        raise AnnotationError(f"{what} ends at {span.end:g} s, before it starts at {span.start:g}")


def _has_words(segment: object) -> bool:
    return isinstance(segment, dict) and isinstance(segment.get("words"), list)


def _load(path: Path, what: str, most_values: int = MOST_VALUES) -> Any:
    """What is accepted can also be written again, which rules out NaN and half characters."""
    data = path.read_bytes()
    most_objects = min(MOST_OBJECTS, most_values)
    if data.count(b",") > most_values or data.count(b"{") + data.count(b"[") > most_objects:
        raise TooLargeError(f"{what} may have {most_objects} objects and {most_values} values")
    try:
        document = json.loads(data)
        json.dumps(document, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError) as error:
        raise BadRequestError(f"{what} is not valid JSON: {error!s:.200}") from None
    return document
