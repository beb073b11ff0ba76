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

if TYPE_CHECKING:
    from diarist.audio.container import OnProgress

Label = Callable[[Path, "OnProgress"], Result]


def diarize(
    files: Annotated[list[Path], typer.Argument(help="Audio or video files, in any format.")],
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
    per_channel: Annotated[
        bool, typer.Option("--per-channel", help="A call with one party on each channel.")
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
) -> None:
    """Say who spoke when in recordings."""
    given = {k: v for k, v in locals().items() if v is not False and v not in (None, "auto")}
    _check_destination(files, output_format, output_dir)
    label = _from_the_papers(method, given) if method else _ours(given)

    failed = False
    for file in files:
        try:
            with terminal.progress_bar(file.name) as on_progress:
                result = label(file, on_progress)
            result = result.one_at_a_time() if one_at_a_time else result
            _deliver(file, result, output_format, output_dir)
        except BrokenPipeError:
            raise
        except (AudioError, OSError) as error:
            terminal.complain(f"{file}: {error}")
            failed = True
    raise typer.Exit(failed)


def _ours(given: dict[str, Any]) -> Label:
    if "distance" in given:
        raise OptionError("--distance is for --method distbic")
    if "live" in given and "per_channel" in given:
        raise OptionError("--per-channel is for whole files, so leave out --live")
    diarizer = Diarizer(interim=False, **{k: given[k] for k in Options.model_fields if k in given})
    diarizer.roster(people := names.read(given.get("name")))
    if diarizer.advice:
        terminal.remark(f"Using {diarizer.segmenter} + {diarizer.voices}. {diarizer.advice}")
    if "live" in given:
        return lambda file, on_progress: as_first_sent(
            diarizer.events(file, on_progress, names=people), "captions" in given
        )
    return lambda file, on_progress: diarizer.diarize(
        file, given.get("threads"), on_progress, names=people, per_channel="per_channel" in given
    )


def _from_the_papers(method: MethodName, given: dict[str, Any]) -> Label:
    from diarist import papers

    ours = {*Options.model_fields, "live", "name", "per_channel"} - {*papers.Choices.model_fields}
    if others := sorted(ours & given.keys()):
        raise OptionError(f"--method is a whole system, without --{others[0].replace('_', '-')}")
    choices = {k: given[k] for k in papers.Choices.model_fields if k in given}
    return lambda file, on_progress: papers.diarize(file, method, on_progress, **choices)


def _check_destination(files: list[Path], output_format: str, folder: Path | None) -> None:
    """Refuse now what would otherwise lose a result after all the work."""
    stem, uses = Counter(writers.rttm_field(f.stem).casefold() for f in files).most_common(1)[0]
    if uses > 1 and (folder or output_format == "rttm"):
        raise OptionError(f"{uses} files are named {stem!r}, so their results would be mixed up")
    if folder:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OptionError(f"cannot make the folder {folder}: {error.strerror}") from error
    elif len(files) > 1 and output_format not in ("text", "rttm"):
        raise OptionError(f"--format {output_format} holds one recording; add --output-dir")


def _deliver(
    file: Path, result: Result, output_format: writers.Format, folder: Path | None
) -> None:
    if folder is None and output_format == "text":
        terminal.show(file.name, result)
        return
    text = writers.write(result, output_format, file.stem).encode(errors="replace")
    if folder:
        (folder / f"{file.stem}.{output_format}").write_bytes(text)
    else:
        sys.stdout.buffer.write(text)
        sys.stdout.buffer.flush()
