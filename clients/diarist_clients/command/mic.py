"""diarist mic"""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast, get_args

import typer

from diarist import Diarizer, OptionError, Result, writers
from diarist.events import Event
from diarist.options import SegmenterChoice, VoicesChoice
from diarist.text import one_line
from diarist_clients import microphone
from diarist_clients.command import files, names, terminal
from diarist_clients.errors import MicrophoneError
from diarist_clients.microphone import Microphone

if TYPE_CHECKING:
    from diarist_clients.command.screen import Screen

Listen = Callable[["Screen"], None]


def mic(
    url: Annotated[
        str | None, typer.Option(help="Use this service. Its key goes in DIARIST_API_KEY.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="A number or a part of a name.")] = None,
    list_devices: Annotated[bool, typer.Option("--list", help="Show the microphones.")] = False,
    captions: Annotated[bool, typer.Option(help="Show words as well as speakers.")] = True,
    language: Annotated[str | None, typer.Option(help="Such as en. Default: detected.")] = None,
    name: names.NameOption = None,
    save: Annotated[
        Path | None,
        typer.Option(help="At the end, write a .txt, .srt, .vtt, .json, .csv or .rttm."),
    ] = None,
    force: files.ForceOption = False,
    latency: Annotated[float | None, typer.Option(help="0.25 to 10 seconds.")] = None,
    segmenter: Annotated[SegmenterChoice, typer.Option(help="What finds the changes.")] = "auto",
    voices: Annotated[VoicesChoice, typer.Option(help="What tells voices apart.")] = "auto",
    speakers: Annotated[int | None, typer.Option(help="How many people talk.")] = None,
    max_speakers: Annotated[int | None, typer.Option(help="At most this many.")] = None,
) -> None:
    """Caption the microphone, coloured by speaker, until Ctrl-C."""
    given = dict(locals())
    from diarist_clients.command.screen import Screen

    if list_devices:
        _list()
        return
    chosen = "captions", "language", "latency", "segmenter", "voices", "speakers", "max_speakers"
    options = {option: given[option] for option in chosen if given[option] is not None}
    keep = _keeper(save, force) if save else None
    source, people = Microphone(microphone.choose(device)), names.read(name)
    listen = _remote(url, source, people, options) if url else _local(source, people, options)

    screen = Screen(source)
    try:
        with _until_interrupted(source), source.recording(), screen:
            listen(screen)
    finally:  # whatever went wrong, what was said is kept
        if (result := screen.result()).duration:
            if keep:
                keep(result)
            terminal.show_talk_time(result, screen.colours)
    if source.has_failed:
        raise MicrophoneError(f"{source.device.name} stopped giving audio; was it unplugged?")


def _list() -> None:
    microphone.choose(None)
    for device in microphone.devices():
        mark = "*" if device.is_default else " "
        terminal.out.print(
            f"{mark}{device.number:3}  {one_line(device.name)}  ({device.sample_rate} Hz)"
        )


def _local(source: Microphone, people: dict[str, str], options: dict[str, Any]) -> Listen:
    diarizer = Diarizer(**options)
    diarizer.roster(people)
    if diarizer.advice:
        terminal.remark(diarizer.advice)

    def listen(screen: "Screen") -> None:
        screen.has_captions = diarizer.captions
        rate, channels = source.device.sample_rate, source.device.channels
        stream = diarizer.stream(rate, channels, names=people, on_caption=screen.add)
        for chunk in source.chunks():
            screen.add(*stream.feed(chunk))
        screen.add(*stream.finish())

    return listen


def _remote(url: str, source: Microphone, people: dict[str, str], options: Any) -> Listen:
    from diarist_clients.client import Client

    def listen(screen: "Screen") -> None:
        audio = {"sample_rate": source.device.sample_rate, "channels": source.device.channels}
        event: Event
        for event in Client(url).stream(source.chunks(), names=people, **options | audio):
            screen.add(event)

    return listen


def _keeper(path: Path, force: bool) -> Callable[[Result], None]:
    """Refuse now what would otherwise lose the transcript at the end."""
    output_format = path.suffix.lower().removeprefix(".").replace("txt", "text")
    if output_format not in get_args(writers.Format):
        raise OptionError("--save takes a .txt, .srt, .vtt, .json, .csv or .rttm file")
    files.check_writable(path, force)

    def keep(result: Result) -> None:
        text = writers.write(result, cast("writers.Format", output_format), path.stem)
        files.write(path, text)

    return keep


@contextmanager
def _until_interrupted(source: Microphone) -> Iterator[None]:
    """The first Ctrl-C lets the last words through. A second one does not wait for them."""

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        source.stop()

    endings = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]
    before = {ending: signal.signal(ending, stop) for ending in endings}
    try:
        yield
    finally:
        for ending, handler in before.items():
            signal.signal(ending, handler)
