"""Speakers for timed words, from any recogniser."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from diarist.errors import AnnotationError
from diarist.result import Result, nearest

# A recogniser's last word may run this far past the audio. Further means another unit or file.
OVERRUN_S = 30


def assign_speakers(words: Iterable[Mapping[str, Any]], result: Result) -> list[dict[str, Any]]:
    """Each word as it was, with a `speaker`, which is None only if nobody spoke at all.

    A word needs `start` and `end` in seconds. It goes to whoever has the floor for most of it,
    or else to the nearest turn.
    """
    turns = result.one_at_a_time().turns
    spans = [(turn.start, turn.end) for turn in turns]
    assigned = []
    for number, word in enumerate(words, 1):
        start, end = times(word, number)
        if end > result.duration + OVERRUN_S:
            raise AnnotationError(
                f"word {number} ends at {end:g}, but the audio is {result.duration:g} s long; "
                "times must be in seconds"
            )
        speaker = turns[nearest(spans, start, end)].speaker if turns else None
        assigned.append({**word, "speaker": speaker})
    return assigned


def times(word: Mapping[str, Any], number: int) -> tuple[float, float]:
    try:
        start, end = float(word["start"]), float(word["end"])
    except (KeyError, TypeError, ValueError, OverflowError):
        raise AnnotationError(f"word {number} needs a `start` and an `end` in seconds") from None
    if not 0 <= start <= end < math.inf:
        raise AnnotationError(f"word {number} cannot run from {start:g} to {end:g} s")
    return start, end
