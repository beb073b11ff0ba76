"""Fergani, Davy and Houacine's system and its baseline: peaks, then complete linkage.

The paper leaves open how peaks are found, so both use DISTBIC's rule. It cuts the dendrogram where
the error is least, which needs the answer. Each system here has a rule of its own.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import cdist

from diarist.arrays import Floats, Ints, outer_sum
from diarist.papers.curves import curve, places, significant_peaks
from diarist.papers.gaussians import glr, running_sums, split
from diarist.papers.merging import SpeakerRange
from diarist.segmenters import svm
from diarist.segmenters.bic import BLOCK_FRAMES, penalty

NU = 0.1
SIGNIFICANCE = 0.5
MOST_VECTORS = 300  # of a segment, evenly spread, for its one-class SVM
HEIGHT = 1.2  # where KCD's dendrogram is cut, over the median index of neighbouring windows
PENALTY = 1.7  # λ, for the baseline's count


@dataclass(frozen=True)
class Setting:
    """The window and the hop are those of the paper's evaluation."""

    window: int = 15  # m, in blocks of 0.1 s
    hop: int = 3  # Δn, likewise
    # The paper does not give its features' scale. Here vectors have a mean squared length of 1,
    # and this is the best of our own sweep.
    sigma: float = 0.71


@dataclass(frozen=True)
class Dendrogram:
    changes: list[int]
    merges: Floats  # as SciPy's `linkage` gives them
    # For each merge, the least constant with which the system's rule would make it.
    prices: Floats

    def count(self, constant: float, speakers: SpeakerRange) -> int:
        return int(np.clip(1 + (self.prices > constant).sum(), *speakers))

    def cut(self, count: int) -> Ints:
        """Each segment's speaker."""
        if count > len(self.merges):
            return np.arange(len(self.merges) + 1)
        return np.asarray(cut_tree(self.merges, count)[:, 0])


def kcd_dendrogram(vectors: Floats, setting: Setting) -> Dendrogram:
    """One dissimilarity (eq. 7 of that paper) finds the changes, and then compares the segments."""

    def kernel(a: Floats, b: Floats) -> Floats:
        return np.asarray(np.exp(-cdist(a, b, "sqeuclidean") / (2 * setting.sigma**2 * a.shape[1])))

    def outline(sample: Floats) -> tuple[Floats, svm.Solution]:
        """Only the support vectors, since the others weigh nothing."""
        whole = svm.solve(kernel(sample, sample), NU, _sparse_start(len(sample)))
        return sample[whole.alpha > 0], svm.Solution(
            whole.alpha[whole.alpha > 0], whole.rho, whole.norm
        )

    def index(a: tuple[Floats, svm.Solution], b: tuple[Floats, svm.Solution]) -> float:
        return svm.dissimilarity(a[1], b[1], kernel(a[0], b[0]))

    @functools.lru_cache(4 * setting.window)  # a future set comes back as a past set
    def window(block: int) -> tuple[Floats, svm.Solution]:
        return outline(vectors[block * BLOCK_FRAMES :][: setting.window * BLOCK_FRAMES])

    at = places(len(vectors) // BLOCK_FRAMES, setting.window, setting.hop)
    indices = np.array([index(window(p - setting.window), window(p)) for p in at.tolist()])
    if not (changes := _changes(at, indices, setting)):
        return WHOLE
    outlines = [outline(s[:: len(s) // MOST_VECTORS + 1]) for s in split(vectors, changes)]
    merges = linkage([index(*pair) for pair in itertools.combinations(outlines, 2)], "complete")
    return Dendrogram(changes, merges, merges[:, 2] / np.median(indices))


def glr_dendrogram(vectors: Floats, setting: Setting) -> Dendrogram:
    """GLR finds the changes and compares the segments. The count is the one with the best BIC."""
    totals = running_sums(vectors)
    at = places(len(totals) - 1, setting.window, setting.hop)
    if not (changes := _changes(at, curve(totals, at, setting.window, glr), setting)):
        return WHOLE
    sums = np.array([outer_sum(segment) for segment in split(vectors, changes)])
    distances = np.concatenate([glr(own, sums[row:]) for row, own in enumerate(sums, 1)])
    merges, clusters = linkage(distances, "complete"), list(sums)
    losses = []
    for a, b in merges[:, :2].astype(int):
        clusters.append(clusters[a] + clusters[b])
        losses.append(glr(clusters[a], clusters[b]) / penalty(sums.sum(axis=0)))
    # Merging goes on for as long as the sum of (loss - λ) is least, which a rising fit tells.
    return Dendrogram(changes, merges, isotonic_regression(losses).x)


def _changes(at: Ints, distances: Floats, setting: Setting) -> list[int]:
    peaks = significant_peaks(distances, setting.hop, SIGNIFICANCE)
    return list((BLOCK_FRAMES * at[peaks]).tolist())


def _sparse_start(size: int) -> Floats:
    """Few vectors end with any weight, so the solver is quicker from few."""
    chosen = np.arange(size) % int(1 / NU / 2) == 0
    return np.asarray(chosen / chosen.sum())


WHOLE = Dendrogram([], np.zeros((0, 4)), np.zeros(0))
