"""diarist diarize"""

import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from diarist import AudioError, Diarizer, OptionError, Options, Result, writers
from diarist.features.sets import FeatureSet
from diarist.options import Distance, MethodName, SegmenterChoice, VoicesChoice
from diarist.transcript import as_first_sent
from diarist_clients.command import names, terminal
from diarist_clients.command.files import ForceOption, check_writable, named, source, write

if TYPE_CHECKING:
    from diarist.audio.container import OnProgress, Source

Label = Callable[["Source", "OnProgress"], Result]

# Options that would do nothing without another. A value means that the other must have it.
NEEDS: dict[str, tuple[str, str | None]] = {
    "latency": ("live", None),
    "language": ("captions", None),
    "kcd_features": ("segmenter", "kcd"),
    "distance": ("method", "distbic"),
}


def diarize(
    files: Annotated[
        list[Path], typer.Argument(help="Audio or video files, or - for standard input.")
    ],
    live: Annotated[
        bool, typer.Option("--live", help="Stream each file, and keep the labels as first sent.")
    ] = False,
    latency: Annotated[
        float | None,
        typer.Option(help="With --live: 0.25 to 10 seconds. Default 1, or 3 for bic and kcd."),
    ] = None,
    segmenter: Annotated[SegmenterChoice, typer.Option(help="What finds the changes.")] = "auto",
    voices: Annotated[VoicesChoice, typer.Option(help="What tells voices apart.")] = "auto",
    speakers: Annotated[int | None, typer.Option(help="How many people talk.")] = None,
    max_speakers: Annotated[int | None, typer.Option(help="At most this many.")] = None,
    kcd_features: Annotated[FeatureSet | None, typer.Option(help="What kcd compares.")] = None,
    captions: Annotated[bool, typer.Option("--captions", help="Add the words.")] = False,
    language: Annotated[str, typer.Option(help="Of the captions, such as en.")] = "auto",
    name: names.NameOption = None,
    track: Annotated[
        int | None, typer.Option(min=0, help="Hear only this audio track, counted from 0.")
    ] = None,
    per_channel: Annotated[
        bool, typer.Option("--per-channel", help="One party on each channel or track.")
    ] = False,
    one_at_a_time: Annotated[
        bool, typer.Option("--one-at-a-time", help="No overlap: whoever has the floor keeps it.")
    ] = False,
    method: Annotated[
        MethodName | None, typer.Option(help="Use a system from the papers in place of ours.")
    ] = None,
    distance: Annotated[Distance | None, typer.Option(help="For --method distbic.")] = None,
    threads: Annotated[
        int | None, typer.Option(min=1, help="Default: every core. --live uses one.")
    ] = None,
    output_format: Annotated[writers.Format, typer.Option("--format")] = "text",
    output_dir: Annotated[
        Path | None, typer.Option(help="Write DIR/<file stem>.<format>.", metavar="DIR")
    ] = None,
    force: ForceOption = False,
) -> None:
    """Say who spoke when in recordings."""
    given = {k: v for k, v in locals().items() if v is not False and v not in (None, "auto")}
    _check_destination(files, output_format, output_dir, force)
    label = _from_the_papers(method, given) if method else _ours(given)

    failed = False
    for file in files:
        try:
            with terminal.progress_bar(named(file).name) as on_progress:
                result = label(source(file), on_progress)
            result = result.one_at_a_time() if one_at_a_time else result
            _deliver(named(file), result, output_format, output_dir)
            problem = result.advice
        except BrokenPipeError:
            raise
        except (AudioError, OSError) as error:
            problem = str(error)
        if problem:
            terminal.complain(f"{named(file)}: {problem}")
            failed = True
    raise typer.Exit(failed)


def _ours(given: dict[str, Any]) -> Label:
    options = {name: given[name] for name in Options.model_fields if name in given}
    Options.parse(**options)
    for option, (other, value) in NEEDS.items():
        if option in given and (other not in given or value not in (None, given[other])):
            raise OptionError(f"{_flag(option)} is for {_flag(other)} {value or ''}".strip())
    if "live" in given and "per_channel" in given:
        raise OptionError("--per-channel is for whole files, so leave out --live")
    diarizer = Diarizer(interim=False, **options)
    diarizer.roster(people := names.read(given.get("name")))
    if "captions" in given:
        diarizer.require_captions()
    if diarizer.advice:
        terminal.remark(f"Using {diarizer.segmenter} + {diarizer.voices}. {diarizer.advice}")
    how: dict[str, Any] = {"names": people, "track": given.get("track")}
    if "live" in given:
        return lambda audio, on_progress: as_first_sent(
            diarizer.events(audio, on_progress, **how), "captions" in given
        )
    how |= {"threads": given.get("threads"), "per_channel": "per_channel" in given}
    return lambda audio, on_progress: diarizer.diarize(audio, on_progress=on_progress, **how)


def _from_the_papers(method: MethodName, given: dict[str, Any]) -> Label:
    from diarist import papers

    ours = {*Options.model_fields, "live", "name", "per_channel"} - {*papers.Choices.model_fields}
    if others := sorted(ours & given.keys()):
        raise OptionError(f"--method is a whole system, without {_flag(others[0])}")
    choices = {k: given[k] for k in (*papers.Choices.model_fields, "track") if k in given}
    return lambda audio, on_progress: papers.diarize(audio, method, on_progress, **choices)


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def _check_destination(
    files: list[Path], output_format: str, folder: Path | None, force: bool
) -> None:
    """Refuse now what would otherwise lose a result, or an earlier file, after all the work."""
    stems = Counter(writers.rttm_field(named(file).stem).casefold() for file in files)
    stem, uses = stems.most_common(1)[0]
    if uses > 1 and (folder or output_format == "rttm"):
        raise OptionError(f"{uses} files are named {stem!r}, so their results would be mixed up")
    if folder:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OptionError(f"cannot make the folder {folder}: {error.strerror}") from error
        for file in files:
            check_writable(_destination(named(file), output_format, folder), force)
    elif len(files) > 1 and output_format not in ("text", "rttm"):
        raise OptionError(f"--format {output_format} holds one recording; add --output-dir")


def _destination(file: Path, output_format: str, folder: Path) -> Path:
    return folder / f"{file.stem}.{output_format}"


def _deliver(
    file: Path, result: Result, output_format: writers.Format, folder: Path | None
) -> None:
    if folder is None and output_format == "text":
        terminal.show(file.name, result)
        return
    text = writers.write(result, output_format, file.stem)
    if folder:
        write(_destination(file, output_format, folder), text)
    else:
        sys.stdout.buffer.write(text.encode(errors="replace"))
        sys.stdout.buffer.flush()
