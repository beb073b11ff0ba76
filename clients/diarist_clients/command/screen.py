"""The live view of `diarist mic`: the newest lines, which may still change, over a level meter."""

import logging
import math
from threading import Lock
from typing import NamedTuple

from rich.console import Group
from rich.live import Live
from rich.logging import RichHandler
from rich.text import Text

from diarist import Caption, Result, Transcript
from diarist.events import Event, Progress, Ready, Revision, Summary, TurnEnd
from diarist.text import one_line
from diarist_clients.command import terminal
from diarist_clients.microphone import Microphone

OPEN_LINES = 4  # older ones scroll away, where a revision cannot reach them
METER_CELLS, METER_DB = 20, 60
SILENT_S = 5  # of pure zeros, which is how a system mutes a program that lacks permission


class _Line(NamedTuple):
    turn: int
    speaker: str
    start: float
    text: str
    is_final: bool


class Screen:
    def __init__(self, source: Microphone) -> None:
        self._source, self._transcript, self._lock = source, Transcript(), Lock()
        self._lines: dict[int, _Line] = {}
        self._printed = 0
        self._progress: Progress | None = None
        self._has_sound = False
        self.has_captions, self.colours = False, terminal.Colours()
        self._live = Live(get_renderable=self._view, console=terminal.out, transient=True)

    def __enter__(self) -> None:
        terminal.err.print(
            f"Listening to {one_line(self._source.device.name)}. Press Ctrl-C to stop."
        )
        handler = RichHandler(console=terminal.err, show_time=False, show_path=False)
        logging.getLogger("diarist_clients").addHandler(handler)
        self._live.refresh_per_second = 12
        self._live.start()

    def __exit__(self, *_: object) -> None:
        self._live.stop()
        self._scroll(keep=0)

    def add(self, *events: Event) -> None:
        """From any thread."""
        with self._lock:
            for event in events:
                self._transcript.add(event)
                self._follow(event)
        self._scroll(OPEN_LINES if terminal.out.is_terminal else 0)

    def result(self) -> Result:
        with self._lock:
            return self._transcript.result(self.has_captions)

    def _follow(self, event: Event) -> None:
        match event:
            case Ready():
                self.has_captions = event.captions
                if event.advice:
                    terminal.remark(event.advice)
            case Summary(advice=str(advice)):
                terminal.remark(advice)
            case Caption() if event.id > self._printed:
                line = _Line(event.turn, event.speaker, event.start, event.text, event.final)
                self._lines[event.id] = line
            case TurnEnd() if not self.has_captions:
                text = f"{event.end - event.start:.1f} s"
                self._lines[event.turn] = _Line(event.turn, event.speaker, event.start, text, True)
            case Revision():
                now = event.speakers()
                for key, line in self._lines.items():
                    self._lines[key] = line._replace(speaker=now.get(line.turn, line.speaker))
            case Progress():
                self._progress = event

    def _scroll(self, keep: int) -> None:
        with self._lock:
            old = [key for key, line in self._lines.items() if line.is_final][: -keep or None]
            self._printed = max([self._printed, *old])
            lines = [self._lines.pop(key) for key in old]
        for line in lines:
            if line.text:
                terminal.out.print(self._text(line), soft_wrap=True)

    def _text(self, line: _Line) -> Text:
        said = Text(one_line(line.text), "" if line.is_final else "dim")
        return terminal.line(line.start, line.speaker, said, self.colours)

    def _view(self) -> Group:
        """On Rich's own thread and under its lock, so it takes a copy in place of ours."""
        lines = [self._text(line) for line in list(self._lines.values()) if line.text]
        level, time_s = self._source.level, self._progress.time if self._progress else 0
        self._has_sound |= level > 0
        lit = round(METER_CELLS * max(0, 1 + 20 * math.log10(level or 1e-9) / METER_DB))
        full, empty = "█·" if terminal.out.encoding.startswith("utf") else "#."
        status = Text.assemble(
            f"{terminal.clock(time_s):>7}  ",
            (full * lit, "red" if level > 0.99 else "green"),
            (empty * (METER_CELLS - lit), "dim"),
        )
        for speaker in self._progress.speaking if self._progress else ():
            status.append(f"  {speaker}", self.colours[speaker])
        if time_s > SILENT_S and not self._has_sound:
            status.append("  No sound: is it muted, or not allowed in this terminal?", "yellow")
        return Group(*lines, status)
