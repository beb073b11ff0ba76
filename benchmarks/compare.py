"""Accuracy and cost on folders of labelled recordings, for Diarist and any peers, as one table."""

import argparse
from pathlib import Path
from typing import get_args

from benchmarks import running
from diarist.options import MethodName

SYSTEMS = {
    "live": "--live --latency 1",
    "live-0.5": "--live --latency 0.5",
    "neural-gaussian": "--live --latency 1 --segmenter neural --voices gaussian",
    "bic": "--live --latency 3 --segmenter bic --voices gaussian",
    "kcd": "--live --latency 3 --segmenter kcd --voices gaussian",
    "whole": "",
}
METHODS = {name: f"--method {name}" for name in get_args(MethodName)}
COLUMNS = {  # heading: measure, scale, format
    "DER %": ("der", 100, ".1f"),
    "Confusion %": ("confusion", 100, ".1f"),
    "Count error": ("speaker_count_error", 1, ".2f"),
    "Change F1": ("change_f1", 1, ".2f"),
    "Purity %": ("cluster_purity", 100, ".0f"),
    "× real time": ("speed", 1, ".0f"),
    "CPU ms/s": ("cpu", 1000, ".1f"),
    "10 s clip, s": ("clip_s", 1, ".1f"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--systems", nargs="*", choices=SYSTEMS | METHODS, default=list(SYSTEMS))
    parser.add_argument("--papers", action="store_true", help="add every system from the papers")
    parser.add_argument(
        "--peer",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "COMMAND"),
        help="COMMAND gets the audio files as arguments, and writes {out}/<file stem>.rttm",
    )
    arguments = parser.parse_args()
    names = [*arguments.systems, *(METHODS if arguments.papers else ())]
    commands = {name: running.ours((SYSTEMS | METHODS)[name]) for name in names}
    commands |= dict(arguments.peer)

    print("| Data | System |", " | ".join(COLUMNS), "|")
    print("|---|---|" + "--:|" * len(COLUMNS))
    for folder in arguments.folders:
        for name, command in commands.items():
            figures = running.evaluate(command, folder)
            cells = (
                "-" if (value := figures[key]) is None else format(value * scale, style)
                for key, scale, style in COLUMNS.values()
            )
            print(f"| {folder.name} | {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
