"""Cuts captions into cues that can be read in time."""

import math
import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from diarist.result import Caption, Result, Word
from diarist.text import one_line

LINE_CHARACTERS = 42  # what broadcasters allow
SLACK_CHARACTERS = 10  # that two lines lose by breaking between words
LONGEST_NAME = 64  # every cue repeats its speaker's name, so a longer one is cut short
LONGEST_CUE_S = 7.0
LEAST_CUE_S = 1.0  # if the next cue leaves room


class Cue(NamedTuple):
    start: float
    end: float
    speaker: str
    lines: list[str]  # two at most, and the first starts with the speaker


def cues(result: Result) -> list[Cue]:
    """Without captions, each turn is a cue that only names its speaker."""
    if not result.captions:
        named = ((turn, _shown(turn.speaker)) for turn in result.one_at_a_time().turns)
        return [Cue(turn.start, turn.end, name, [name]) for turn, name in named]
    cut = sorted(cue for caption in result.captions for cue in _cut(caption))
    limits = [cue.start for cue in cut[1:]] + [math.inf]
    return [
        cue._replace(end=max(cue.end, min(cue.start + LEAST_CUE_S, limit)))
        for cue, limit in zip(cut, limits, strict=False)
    ]


def _shown(speaker: str) -> str:
    """A speaker's name as a cue can hold it. An empty line would end the cue."""
    name = one_line(speaker).strip() or "?"
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"


def _cut(caption: Caption) -> Iterator[Cue]:
    """Into as few cues as fit, of about equal length."""
    speaker = _shown(caption.speaker)
    words, prefix, ends = _timed(caption), f"{speaker}: ", [0]
    for word in words:
        ends.append(caption.text.index(word.word, ends[-1]) + len(word.word))

    def cue(first: int, last: int) -> Cue:
        lines = _wrap(prefix + one_line(caption.text[ends[first] : ends[last]]).strip())
        return Cue(words[first].start, words[last - 1].end, speaker, lines)

    room = max(2 * LINE_CHARACTERS - SLACK_CHARACTERS - len(prefix), SLACK_CHARACTERS)
    count = math.ceil(max(ends[-1] / room, (caption.end - caption.start) / LONGEST_CUE_S, 1))
    first = 0
    while first < len(words):
        last = first + 1
        while last < min(len(words), first + room) and ends[last] - ends[first] < ends[-1] / count:
            longer = cue(first, last + 1)
            if len(longer.lines) > 2 or longer.end - longer.start > LONGEST_CUE_S:
                break
            last += 1
        yield cue(first, last)
        first = last


def _timed(caption: Caption) -> list[Word]:
    """Text that was corrected by hand no longer fits its words, and is spread evenly."""
    rest = 0
    for word in caption.words:
        rest += caption.text.startswith(" ", rest) and not word.word.startswith(" ")
        if not caption.text.startswith(word.word, rest):
            break
        rest += len(word.word)
    else:
        if rest == len(caption.text):
            return caption.words
    pieces = caption.text.split()
    times = np.linspace(caption.start, caption.end, len(pieces) + 1).tolist()
    spans = zip(pieces, times, times[1:], strict=False)
    return [Word(word=piece, start=start, end=end, confidence=1) for piece, start, end in spans]


def _wrap(text: str) -> list[str]:
    """Two lines are made about equally long."""
    if len(text) > 4 * LINE_CHARACTERS:  # one endless word, on which textwrap is quadratic
        return re.findall(rf"\S.{{0,{LINE_CHARACTERS - 1}}}", text)
    even = min(LINE_CHARACTERS, len(text) // 2 + SLACK_CHARACTERS // 2)
    lines = textwrap.wrap(text, LINE_CHARACTERS, break_on_hyphens=False)
    evened = textwrap.wrap(text, even, break_on_hyphens=False, break_long_words=False)
    return evened if len(evened) == len(lines) == 2 and max(map(len, evened)) <= even else lines
