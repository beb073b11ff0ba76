"""A result as text, in each format that other programs read."""

import csv
import html
import io
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Literal

from diarist.result import Caption, Result, Turn
from diarist.subtitles import Cue, cues
from diarist.text import one_line

Format = Literal["text", "json", "rttm", "srt", "vtt", "csv"]


def write(result: Result, output_format: Format, name: str = "audio") -> str:
    """`name` identifies the recording in formats that have a place for it."""
    return _WRITERS[output_format](result, name)


def clock(time_s: float, decimal_mark: str = ".") -> str:
    """HH:MM:SS.mmm"""
    seconds, milliseconds = divmod(round(time_s * 1000), 1000)
    minutes, seconds = divmod(seconds, 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}{decimal_mark}{milliseconds:03}"


def rttm_field(text: str) -> str:
    """RTTM has no quoting, so white space becomes `_`. Accents get their composed form."""
    return re.sub(r"\s+", "_", unicodedata.normalize("NFC", one_line(text))) or "_"


def _text(result: Result, _name: str) -> str:
    return "".join(
        f"{clock(part.start)}  {clock(part.end)}  {one_line(part.speaker)}"
        + (f": {one_line(part.text)}\n" if isinstance(part, Caption) else "\n")
        for part in _parts(result)
    )


def _json(result: Result, _name: str) -> str:
    return result.model_dump_json(indent=2, include=set(Result.model_fields)) + "\n"


def _rttm(result: Result, name: str) -> str:
    return "".join(
        f"SPEAKER {rttm_field(name)} 1 {turn.start:.3f} {turn.end - turn.start:.3f} "
        f"<NA> <NA> {rttm_field(turn.speaker)} <NA> <NA>\n"
        for turn in result.turns
    )


def _srt(result: Result, _name: str) -> str:
    return "".join(
        f"{number}\n{clock(cue.start, ',')} --> {clock(cue.end, ',')}\n{_srt_text(cue)}\n\n"
        for number, cue in enumerate(cues(result), 1)
    )


def _srt_text(cue: Cue) -> str:
    """SRT has no escapes, so whatever would start markup is broken by an invisible character."""
    return re.sub(r"[<{\\]|--(?=>)|&(?=#?\w+;)", "\\g<0>\N{WORD JOINER}", "\n".join(cue.lines))


def _vtt(result: Result, _name: str) -> str:
    blocks = (
        f"\n{clock(cue.start)} --> {clock(cue.end)}\n<v {speaker}>{text}\n"
        for cue in cues(result)
        for speaker, text in [(html.escape(t, False) for t in (cue.speaker, "\n".join(cue.lines)))]
    )
    return "WEBVTT\n" + "".join(blocks)


def _csv(result: Result, _name: str) -> str:
    rows = [["speaker", "start", "end"] + ["text"] * bool(result.captions)]
    for part in _parts(result):
        said = [_cell(part.text)] if isinstance(part, Caption) else []
        rows.append([_cell(part.speaker), f"{part.start:.3f}", f"{part.end:.3f}", *said])
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


def _cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. Some start a cell at `;` too."""
    return re.sub(r"""^(?=\s*[=+@-])|(?<=;)(?="?[=+@-])""", "'", one_line(text))


def _parts(result: Result) -> Sequence[Caption | Turn]:
    return result.captions or result.turns


_WRITERS: dict[Format, Callable[[Result, str], str]] = {
    "text": _text,
    "json": _json,
    "rttm": _rttm,
    "srt": _srt,
    "vtt": _vtt,
    "csv": _csv,
}
