"""diarist diarize"""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from diarist import AudioError, Diarizer, OptionError, Result, writers
from diarist.features.sets import FeatureSet
from diarist.options import SegmenterChoice, VoicesChoice
from diarist.transcript import as_first_sent
from diarist_clients.command import names, terminal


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
    threads: Annotated[
        int | None, typer.Option(min=1, help="Default: every core. --live uses one.")
    ] = None,
    output_format: Annotated[writers.Format, typer.Option("--format")] = "text",
    output_dir: Annotated[
        Path | None, typer.Option(help="Write DIR/<file stem>.<format>.", metavar="DIR")
    ] = None,
) -> None:
    """Say who spoke when in recordings."""
    _check_destination(files, output_format, output_dir)
    if live and per_channel:
        raise OptionError("--per-channel is for whole files, so leave out --live")
    given = {"kcd_features": kcd_features} if kcd_features else {}
    diarizer = Diarizer(
        segmenter=segmenter,
        voices=voices,
        latency=latency,
        speakers=speakers,
        max_speakers=max_speakers,
        captions=captions,
        language=language,
        interim=False,
        **given,
    )
    people = names.read(name)
    if diarizer.advice:
        terminal.remark(f"Using {diarizer.segmenter} + {diarizer.voices}. {diarizer.advice}")

    failed = False
    for file in files:
        try:
            with terminal.progress_bar(file.name) as on_progress:
                if live:
                    result = as_first_sent(
                        diarizer.events(file, on_progress, names=people), captions
                    )
                else:
                    result = diarizer.diarize(
                        file, threads, on_progress, names=people, per_channel=per_channel
                    )
            result = result.one_at_a_time() if one_at_a_time else result
            _deliver(file, result, output_format, output_dir)
        except BrokenPipeError:
            raise
        except (AudioError, OSError) as error:
            terminal.complain(f"{file}: {error}")
            failed = True
    raise typer.Exit(failed)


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
