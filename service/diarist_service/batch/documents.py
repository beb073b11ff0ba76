"""The JSON that may come with a recording, or in place of one."""

import json
from typing import Any

from pydantic import TypeAdapter, ValidationError

from diarist import AnnotationError, Result
from diarist.options import explain
from diarist.words import times
from diarist_service.batch.forms import LARGEST_FIELDS_BYTES, Upload
from diarist_service.errors import BadRequestError, TooLargeError

RESULT_BODY_DOCS = {
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Result"}}},
    }
}

_NAMES = TypeAdapter(dict[str, str])


def names(upload: Upload) -> dict[str, str] | None:
    if "names" not in upload.documents:
        return None
    try:
        return _NAMES.validate_python(_load(upload.documents["names"], "`names`"))
    except ValidationError:
        raise BadRequestError('`names` is a JSON object such as {"Name": "voiceprint"}') from None


def words(upload: Upload) -> list[dict[str, Any]]:
    """A list of words, or an object that has them as `words` or in its `segments`."""
    if "words" not in upload.documents:
        raise BadRequestError("send a form with the audio as `file` and JSON as `words`")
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
    if upload.path.stat().st_size > LARGEST_FIELDS_BYTES:
        raise TooLargeError(f"a result may have {LARGEST_FIELDS_BYTES // 2**20} MB at most")
    try:
        return Result.model_validate(_load(upload.path.read_bytes(), "the body"))
    except ValidationError as error:
        raise AnnotationError(f"this is not a result: {explain(error.errors()[:3])}") from None


def _has_words(segment: object) -> bool:
    return isinstance(segment, dict) and isinstance(segment.get("words"), list)


def _load(data: bytes, what: str) -> Any:
    """What is accepted can also be written again, which rules out NaN and half characters."""
    try:
        document = json.loads(data)
        json.dumps(document, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError) as error:
        raise BadRequestError(f"{what} is not valid JSON: {error!s:.200}") from None
    return document
