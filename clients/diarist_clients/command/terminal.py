"""What a person sees. Results go to standard output, and all else to standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from diarist import Result
from diarist.text import one_line

if TYPE_CHECKING:
    from diarist.audio.container import OnProgress

COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red", "dark_orange", "medium_purple1")
SHADES = "·░▒▓█"  # by how much of a cell's time someone talks

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)


def complain(message: str) -> None:
    err.print(Text.assemble(("error: ", "bold red"), one_line(message)))


def remark(message: str) -> None:
    err.print(one_line(message), style="yellow")


@contextmanager
def progress_bar(name: str) -> Iterator["OnProgress"]:
    """Yields a function to call with the seconds done and the seconds in all."""
    title = TextColumn("{task.description}", markup=False)
    columns = title, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as progress:
        task = progress.add_task(one_line(name), total=None)
        yield lambda done_s, total_s: progress.update(task, completed=done_s, total=total_s)


class Colours(dict[str, str]):
    """For each speaker, in order of appearance."""

    def __missing__(self, speaker: str) -> str:
        return self.setdefault(speaker, COLOURS[len(self) % len(COLOURS)])


def line(start_s: float, speaker: str, said: Text, colours: Colours) -> Text:
    said.stylize_before(colours[speaker])
    name = one_line(speaker), f"bold {colours[speaker]}"
    return Text.assemble((f"{clock(start_s):>7}  ", "dim"), name, "  ", said)


def show(name: str, result: Result) -> None:
    """Every caption or turn, then a lane for each speaker."""
    count = len(result.speakers)
    summary = f"{clock(result.duration)}, {count or 'no'} speaker{'s' * (count != 1)}"
    out.print(Text.assemble((one_line(name), "bold"), f"  {summary}"), soft_wrap=True)
    if not count:
        return
    colours, width = Colours(), len(clock(result.duration))
    lines = [
        line(c.start, c.speaker, Text(one_line(c.text)), colours) for c in result.captions or ()
    ] or [
        Text.assemble(
            f"{clock(turn.start):>{width}} - {clock(turn.end):>{width}}  ",
            (turn.speaker, colours[turn.speaker]),
        )
        for turn in result.turns
    ]
    out.print(Text("\n").join([Text(), *lines]), soft_wrap=True)
    show_talk_time(result, colours)


def show_talk_time(result: Result, colours: Colours) -> None:
    out.print()
    if not result.speakers:
        out.print("Nobody spoke.")
        return
    width = len(clock(result.duration))
    cells = max(10, min(out.width, 120) - max(map(len, result.speakers)) - width - 9)
    talk = result.talk_time()
    lanes = Table.grid(padding=(0, 1))
    for speaker, seconds in talk.items():
        lane = Text(_lane(result, speaker, cells), colours[speaker])
        lane.highlight_regex(f"{SHADES[0]}+", "dim default")
        share = f"{clock(seconds):>{width}} {seconds / sum(talk.values()):4.0%}"
        lanes.add_row(Text(speaker, colours[speaker]), lane, share)
    out.print(lanes)


def _lane(result: Result, speaker: str, cells: int) -> str:
    filled = [0.0] * cells
    for turn in result.turns:
        if turn.speaker == speaker:
            start, end = (time / result.duration * cells for time in (turn.start, turn.end))
            for cell in range(int(start), min(int(end) + 1, cells)):
                filled[cell] += min(end, cell + 1) - max(start, cell)
    top = len(SHADES) - 1
    shades = SHADES if out.encoding.startswith("utf") else ".-+*#"
    return "".join(shades[min(top, int(share * top + 0.9))] for share in filled)


def clock(time_s: float) -> str:
    minutes, tenths = divmod(round(time_s * 10), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{tenths / 10:04.1f}"
