"""Fergani, Davy and Houacine's experiment: KCD against GLR-BIC, by feature set and by setting.

"Best" cuts each recording's dendrogram where its error is least, as the paper does. "Estimated"
cuts by the system's own rule, with the one constant that does best over all the recordings.
"""

import argparse
import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks import corpus
from benchmarks.names import alone
from diarist import blas
from diarist.arrays import Floats, Ints
from diarist.audio.container import open_track
from diarist.features.sets import FeatureSet, extract
from diarist.papers.fergani import WHOLE, Dendrogram, Setting, glr_dendrogram, kcd_dendrogram
from diarist.papers.methods import by_vector
from diarist.papers.speech import Speech
from diarist.scoring.measures import measures

MOST = 30  # speakers
CONSTANTS = np.geomspace(0.2, 5, 120)
BASE = Setting(window=15, hop=2)
# The windows and hops of the paper's Table 5. Its σ values are on a scale that it does not give.
BY_FEATURES: dict[FeatureSet, Setting] = {
    "C0": BASE,
    "C1": Setting(20, 3),
    "C2": Setting(15, 3),
    "C3": Setting(25, 2),
    "C4": Setting(7, 2),
    "C5": Setting(9, 3),
}
SWEEPS = {"sigma": (0.35, 0.51, 1, 1.4, 2), "window": (5, 7, 9, 25, 35), "hop": (1, 3, 4, 5, 6)}

Grow = Callable[[Floats, Setting], Dendrogram]


@functools.cache
def heard(file: Path, features: FeatureSet) -> tuple[Speech, Ints]:
    """Also each vector's true speaker, or 0 for nobody or several."""
    with open_track(file) as track:
        speech = Speech.hear(track, functools.partial(extract, features))
    truth = alone(corpus.turns(file.with_suffix(".rttm")), len(speech.talking))
    return speech, np.unique(np.append(truth[speech.frames], ""), return_inverse=True)[1][:-1]


def labels(tree: Dendrogram, count: int, speech: Speech) -> Ints:
    return by_vector(tree.changes, tree.cut(count), len(speech.vectors))


def right(guess: Ints, truth: Ints) -> int:
    """Vectors under the best one-to-one mapping, which is all of DER that a cut can change."""
    table = np.zeros((guess.max(initial=0) + 1, truth.max(initial=0) + 1), int)
    np.add.at(table, (guess, truth), truth > 0)
    return int(table[linear_sum_assignment(table, maximize=True)].sum())


@functools.cache
def errors(grow: Grow, files: tuple[Path, ...], features: FeatureSet, setting: Setting) -> str:
    """Two cells, each with a DER for every folder."""
    trees, scores = {}, {}
    for file in files:
        speech, truth = heard(file, features)
        trees[file] = tree = grow(speech.vectors, setting) if len(truth) else WHOLE
        counts = range(1, min(MOST, len(tree.changes) + 1) + 1)
        scores[file] = {count: right(labels(tree, count, speech), truth) for count in counts}
    estimates = [{f: tree.count(c, (1, MOST)) for f, tree in trees.items()} for c in CONSTANTS]
    estimated = max(estimates, key=lambda counts: sum(scores[f][counts[f]] for f in files))
    best = {file: max(scores[file], key=scores[file].__getitem__) for file in files}

    def der(folder: Path, counts: dict[Path, int]) -> str:
        speeches = {file: heard(file, features)[0] for file in files if file.parent == folder}
        turns = {f: s.turns(labels(trees[f], counts[f], s)) for f, s in speeches.items()}
        return f"{100 * (measures(map(corpus.tally, turns, turns.values()))['der'] or 0):.1f}"

    folders = dict.fromkeys(file.parent for file in files)
    return " | ".join(" / ".join(der(f, counts) for f in folders) for counts in (best, estimated))


@blas.single_threaded()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    files = tuple(f for folder in parser.parse_args().folders for f in corpus.recordings(folder))
    rows = list(BY_FEATURES.items())
    rows += [("C0", replace(BASE, **{k: v})) for k, values in SWEEPS.items() for v in values]
    print("| Set | m, s | Δn, s | σ | KCD, best | KCD, estimated | GLR, best | GLR, estimated |")
    print("|---|" + "--:|" * 7)
    for features, setting in rows:
        kcd = errors(kcd_dendrogram, files, features, setting)
        glr = errors(glr_dendrogram, files, features, replace(setting, sigma=1))
        cells = features, setting.window / 10, setting.hop / 10, f"{setting.sigma:g}", kcd, glr
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
