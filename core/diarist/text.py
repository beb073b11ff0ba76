"""Keeps users' names and words plain text in whatever they are written into."""

import re

# Control characters, the Unicode line separators, and the stray surrogates of undecodable names.
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")


def one_line(text: str) -> str:
    """`text` with a space for whatever could end a line or steer a terminal."""
    return _NOT_TEXT.sub(" ", text)
