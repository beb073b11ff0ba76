"""diarist models"""

import functools
from collections.abc import Callable
from pathlib import Path

import typer
from rich.text import Text

from diarist import ModelError
from diarist.models import store, whisper
from diarist.models.catalog import MODELS, Model
from diarist_clients.command.terminal import out

PATIENCE_S = 20.0  # longer than at start-up, since fetching is all that was asked for


def models() -> None:
    """Show which models are present, and fetch the rest."""
    present = [
        _report(
            model.name,
            functools.partial(_fetch, model),
            f"{model.url}\n  and save it as $DIARIST_MODEL_DIR/{model.file}",
        )
        for model in MODELS
    ]
    prepare = functools.partial(whisper.prepare, whisper.chosen(), store.model_dir(), PATIENCE_S)
    by_hand = "openai/whisper-base from the hub\n  and set DIARIST_RECOGNISER to its folder"
    present.append(_report("recogniser", prepare, by_hand))
    raise typer.Exit(not all(present))


def _fetch(model: Model) -> Path:
    return store.find(model, store.model_dir()) or store.download(model, PATIENCE_S)


def _report(name: str, fetch: Callable[[], Path], by_hand: str) -> bool:
    try:
        state, colour, detail = "present", "green", str(fetch())
    except ModelError as error:
        state, colour, detail = (
            "missing",
            "red",
            f"{error}\n  To add it by hand, download {by_hand}",
        )
    out.print(
        Text.assemble((f"{name:<14}", "bold"), (state, colour), f"  {detail}"), soft_wrap=True
    )
    return state == "present"
