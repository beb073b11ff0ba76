"""diarist models"""

import typer
from rich.text import Text

from diarist import ModelError
from diarist.models import store, whisper
from diarist.models.catalog import MODELS
from diarist_clients.command.terminal import out

PATIENCE_S = 20.0  # longer than at start-up, since fetching is all that was asked for


def models() -> None:
    """Show which models are present, and fetch the rest."""
    missing = False
    for model in MODELS:
        try:
            path = store.find(model, store.model_dir()) or store.download(model, PATIENCE_S)
            status = Text.assemble(("present  ", "green"), str(path))
        except ModelError as error:
            missing = True
            status = Text.assemble(
                ("missing  ", "red"),
                f"{error}\n  To add it by hand, download {model.url}",
                f"\n  and save it as $DIARIST_MODEL_DIR/{model.file}",
            )
        out.print(Text(f"{model.name:<14}", "bold") + status, soft_wrap=True)
    try:
        folder = whisper.prepare(whisper.chosen(), store.model_dir(), PATIENCE_S)
        status = Text.assemble(("present  ", "green"), str(folder))
    except ModelError as error:
        missing = True
        status = Text.assemble(
            ("missing  ", "red"),
            f"{error}\n  To add it by hand, download a Whisper model from the hub, such as",
            "\n  openai/whisper-base, and set DIARIST_RECOGNISER to its folder",
        )
    out.print(Text(f"{'recogniser':<14}", "bold") + status, soft_wrap=True)
    raise typer.Exit(missing)
