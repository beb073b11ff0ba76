"""How much of the live accuracy is owed to tuning on the recordings that measure it.

For each recording in turn, the two most sensitive thresholds are chosen from a grid on all the
others. That recording is then scored with them, and the held-out scores are pooled.
"""

import argparse
import dataclasses
import itertools
from pathlib import Path
from unittest.mock import patch

from benchmarks import corpus
from diarist import Diarizer
from diarist.scoring.measures import Tally, measures
from diarist.transcript import as_first_sent

AFFINITY_STEPS = [-0.04, 0, 0.04]
DOUBT_STEPS = [-0.06, 0, 0.06]


def der(tallies: list[Tally]) -> float:
    return measures(tallies)["der"] or 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--segmenter", default="auto")
    parser.add_argument("--voices", default="auto")
    arguments = parser.parse_args()
    files = [file for folder in arguments.folders for file in corpus.recordings(folder)]
    diarizer = Diarizer(segmenter=arguments.segmenter, voices=arguments.voices)
    model = diarizer._stages.voices
    shipped = model.evidence

    grid: dict[tuple[float, float], dict[Path, Tally]] = {}
    for step in itertools.product(AFFINITY_STEPS, DOUBT_STEPS):
        evidence = dataclasses.replace(
            shipped,
            distinct_affinity=shipped.distinct_affinity + step[0],
            doubt=shipped.doubt + step[1],
        )
        with patch.object(model, "evidence", evidence):
            grid[step] = {f: corpus.tally(f, as_first_sent(diarizer.events(f))) for f in files}

    def held_out(file: Path) -> Tally:
        best = min(grid.values(), key=lambda run: der([run[f] for f in files if f != file]))
        return best[file]

    for folder in arguments.folders:
        own = corpus.recordings(folder)
        spread = [der([run[file] for file in own]) for run in grid.values()]
        print(
            f"{folder.name}: DER {der([grid[0, 0][file] for file in own]):.1%} as shipped, "
            f"{der([held_out(file) for file in own]):.1%} held out, "
            f"{min(spread):.1%} to {max(spread):.1%} over the grid"
        )


if __name__ == "__main__":
    main()
