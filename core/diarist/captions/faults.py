"""A fault in the recogniser costs the words of one phrase, and the result says so."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from diarist.captions.phrases import Phrase

if TYPE_CHECKING:
    from diarist.captions.recogniser import Recogniser, Recognition

log = logging.getLogger(__name__)

TRIES = 2  # since a fault such as a lack of memory may pass
MOST_TIMES_NAMED = 10


def attempt(
    recogniser: "Recogniser", phrase: Phrase, language: str | None, usual: str | None = None
) -> "Recognition | None":
    """The words of a phrase, or None if the recogniser keeps raising an exception."""
    for _ in range(TRIES):
        try:
            return recogniser.recognise(phrase.samples, language, usual)
        except Exception:
            log.exception("The recogniser failed on a phrase")
    return None


def advice(missed_s: Sequence[float]) -> str | None:
    """What to tell the user of the phrases that failed, given when each starts."""
    if not missed_s:
        return None
    times = ", ".join(f"{start_s:.1f}" for start_s in sorted(missed_s)[:MOST_TIMES_NAMED])
    more = "" if len(missed_s) <= MOST_TIMES_NAMED else " and later"
    return (
        f"The recogniser failed on {len(missed_s)} phrase(s), so words are missing at {times} s"
        f"{more}. The log has the cause."
    )
