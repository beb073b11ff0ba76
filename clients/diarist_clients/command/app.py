"""The subcommands."""

from importlib.metadata import version
from typing import Annotated

import typer

from diarist_clients.command.diarize import diarize
from diarist_clients.command.mic import mic
from diarist_clients.command.models import models
from diarist_clients.command.names import enroll
from diarist_clients.command.score import score
from diarist_clients.command.serve import serve, worker

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (serve, mic, diarize, enroll, models, score, worker):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(version("diarist"))
        raise typer.Exit


@app.callback()
def diarist(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Who is speaking, live or in a recording, on a CPU."""
