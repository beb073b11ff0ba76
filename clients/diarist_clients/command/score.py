"""diarist score"""

import json
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote

import typer
from rich import box
from rich.table import Table

from diarist import AnnotationError, OptionError
from diarist.text import one_line
from diarist_clients.command.terminal import out, remark

Measures = dict[str, float | None]

TABLES = {
    "Diarization": {
        "der": "DER",
        "missed": "missed",
        "false_alarm": "false alarm",
        "confusion": "confusion",
        "jer": "JER",
        "speaker_count_error": "count error",
    },
    "Changes": {
        "change_far": "FAR",
        "change_mdr": "MDR",
        "change_precision": "precision",
        "change_recall": "recall",
        "change_f1": "F1",
    },
    "Clusters": {
        "cluster_purity": "cluster\npurity",
        "speaker_purity": "speaker\npurity",
        "coverage": "coverage",
        "rand_index": "Rand",
        "misclassification_rate": "MR",
        "classification_error": "CE",
        "bbn": "BBN",
    },
}
PLAIN_NUMBERS = {"speaker_count_error": ".2f", "bbn": ".0f"}


def score(
    reference: Annotated[Path, typer.Argument(help="An RTTM file, or a folder of them.")],
    hypothesis: Annotated[Path, typer.Argument(help="The same, or - for standard input.")],
    uem: Annotated[Path | None, typer.Option(help="Score only these regions.")] = None,
    collar: Annotated[
        float, typer.Option(min=0, help="Seconds ignored on each side of a reference boundary.")
    ] = 0.0,
    tolerance: Annotated[
        float, typer.Option(min=0, help="Seconds by which a change may miss its gap.")
    ] = 0.5,
    plot: Annotated[
        Path | None,
        typer.Option(help="Draw the errors: to a .png, .svg or .pdf, or one each into a folder."),
    ] = None,
    output_format: Annotated[Literal["text", "json"], typer.Option("--format")] = "text",
) -> None:
    """Compare a diarization with a reference."""
    try:
        from diarist.scoring import annotations, measures
    except ModuleNotFoundError as error:
        raise OptionError(
            f"scoring needs {error.name}: install Diarist with its `eval` extra, "
            "as in `pip install '.[eval]'`"
        ) from error

    hypotheses = annotations.read_rttm(hypothesis)
    pairs = measures.pair_up(annotations.read_rttm(reference), hypotheses)
    if len(hypotheses) > len(pairs):
        remark(
            f"No reference, so not scored: {', '.join(sorted(hypotheses.keys() - pairs.keys()))}"
        )
    regions = annotations.read_uem(uem) if uem else {}
    if uem and (unlisted := pairs.keys() - regions.keys()):
        raise AnnotationError(f"{uem} has no regions for {', '.join(sorted(unlisted))}")

    rules = measures.Rules(collar, tolerance)
    tallies = {
        name: measures.tally(*pair, rules, regions.get(name)) for name, pair in pairs.items()
    }
    each = {name: measures.measures([tally]) for name, tally in tallies.items()}
    pooled = measures.measures(tallies.values())
    if output_format == "json":
        print(json.dumps({"recordings": each, "pooled": pooled}, indent=2))
    else:
        _show(each, pooled)

    if plot:
        from diarist.scoring.plot import draw

        try:
            for name, pair in pairs.items():
                draw(name, pair, rules, regions.get(name), _plot_path(plot, name, len(pairs)))
        except OSError as error:
            raise OptionError(f"cannot write to {plot}: {error.strerror}") from error


def _plot_path(plot: Path, name: str, recordings: int) -> Path:
    if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        plot.mkdir(parents=True, exist_ok=True)
        return plot / f"{quote(name, safe='')}.png"
    return plot if recordings == 1 else plot.with_stem(f"{plot.stem}-{quote(name, safe='')}")


def _show(each: dict[str, Measures], pooled: Measures) -> None:
    for title, columns in TABLES.items():
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        table.add_column(f"{title} (%)", overflow="fold")
        for heading in columns.values():
            table.add_column(heading, justify="right", no_wrap=True)
        for name, row in [*each.items(), ("all", pooled)] if len(each) > 1 else each.items():
            cells = (_cell(key, row[key]) for key in columns)
            table.add_row(one_line(name), *cells, style="bold" if row is pooled else None)
        out.print(table)


def _cell(key: str, value: float | None) -> str:
    if value is None:
        return "-"
    return format(value, PLAIN_NUMBERS[key]) if key in PLAIN_NUMBERS else f"{100 * value:z.1f}"
