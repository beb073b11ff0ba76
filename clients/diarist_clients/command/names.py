"""diarist enroll, and the --name option that takes what it writes."""

from pathlib import Path
from typing import Annotated

import typer

from diarist import AudioError, Diarizer, OptionError, VoiceprintError
from diarist.names.roster import checked_name
from diarist.options import VoicesChoice
from diarist.text import one_line
from diarist_clients.command import files, terminal

SUFFIX = ".voiceprint"
LARGEST_BYTES = 2**18

NameOption = Annotated[
    list[str] | None,
    typer.Option(
        "--name",
        metavar="[NAME=]FILE",
        help="A voiceprint from `diarist enroll`, or a folder of them. May be repeated.",
    ),
]


def enroll(
    name: Annotated[str, typer.Argument(help="What to call this person.")],
    recording: Annotated[Path, typer.Argument(help="5 to 10 seconds of their voice, or more.")],
    speaker: Annotated[
        str | None, typer.Option(help="If several talk: which, as `diarist diarize` labels them.")
    ] = None,
    voices: Annotated[VoicesChoice, typer.Option(help="The voice model it is for.")] = "auto",
    url: Annotated[str | None, typer.Option(help="Have this service make it.")] = None,
    output: Annotated[Path | None, typer.Option(help=f"Default: NAME{SUFFIX}.")] = None,
    force: files.ForceOption = False,
) -> None:
    """Make a voiceprint, with which someone appears by name."""
    if Path(checked_name(name)).name != name and not output:
        raise OptionError(f"{name!r} cannot be a file's name; add --output")
    output = output or Path(name + SUFFIX)
    files.check_writable(output, force)
    audio = files.source(recording)
    try:
        if url:
            from diarist_clients.client import Client

            sent = audio if isinstance(audio, Path) else audio.read()  # a pipe has no length
            voiceprint = Client(url).voiceprint(sent, speaker, voices=voices)
        else:
            voiceprint = Diarizer(voices=voices).voiceprint(audio, speaker)
        files.write(output, voiceprint + "\n", mode=0o600)
    except AudioError as error:
        raise AudioError(f"{recording}: {error}") from error
    except OSError as error:
        raise OptionError(f"{error.filename}: {error.strerror}") from error
    terminal.err.print(one_line(f"Wrote {output}. Pass it with --name."))


def read(given: list[str] | None) -> dict[str, str]:
    """A file with no name given stands for the person whom it is named after."""
    names: dict[str, str] = {}
    for item in given or ():
        name, _, place = ("", "", item) if Path(item).exists() else item.rpartition("=")
        path = Path(place).expanduser()
        found = sorted(path.glob(f"*{SUFFIX}")) if path.is_dir() else [path]
        if not found:
            raise VoiceprintError(f"{path} has no {SUFFIX} file")
        for file in found:
            if (person := name or file.stem) in names:
                raise VoiceprintError(f"there are two voiceprints for {person!r}")
            names[person] = _text(file)
    return names


def _text(file: Path) -> str:
    from charset_normalizer import from_bytes

    try:
        with file.open("rb") as opened:
            return str(from_bytes(opened.read(LARGEST_BYTES)).best() or "")
    except OSError as error:
        raise VoiceprintError(f"cannot read {file}: {error.strerror}") from error
