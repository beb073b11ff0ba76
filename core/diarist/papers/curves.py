"""Segmenters that slide two windows along the speech, and look for peaks in their distance."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from diarist.arrays import Floats, Ints
from diarist.options import Distance
from diarist.papers.gaussians import DISTANCES, Measure, bic, running_sums
from diarist.segmenters.bic import BLOCK_FRAMES

SMOOTHING_BLOCKS = 1.5
AT_ONCE = 512  # places, which bounds the memory

DISTBIC_WINDOW, DISTBIC_SIGNIFICANCE = 20, 0.15  # in blocks, and the paper's t_D for short turns
DISTBIC_PENALTY = 1.0


def places(blocks: int, window: int, hop: int) -> Ints:
    """The block boundaries that have a whole window on each side."""
    return np.arange(window, blocks - window + 1, hop)


def curve(totals: Floats, at: Ints, window: int, measure: Measure) -> Floats:
    parts = np.array_split(at, len(at) // AT_ONCE + 1)
    return np.concatenate(
        [measure(totals[p] - totals[p - window], totals[p + window] - totals[p]) for p in parts]
    )


def significant_peaks(distances: Floats, hop: int, significance: float) -> Ints:
    """Peaks that top the valley on each side by `significance` standard deviations.

    The survey does not say how ripples are told from valleys. Here the curve is smoothed first.
    """
    if len(distances) < 3:
        return np.zeros(0, int)
    smooth = gaussian_filter1d(distances, SMOOTHING_BLOCKS / hop, mode="nearest")
    peaks: Ints = find_peaks(smooth)[0]
    valleys = np.minimum.reduceat(smooth, [0, *peaks])
    heights = smooth[peaks] - np.maximum(valleys[:-1], valleys[1:])
    return np.asarray(peaks[heights > significance * smooth.std()])


def validate(totals: Floats, candidates: list[int], weight: float) -> list[int]:
    """Keep each candidate that BIC finds between the last one kept and the next candidate."""
    kept = [0]
    for now, following in zip(candidates, [*candidates[1:], len(totals) - 1], strict=False):
        if bic(totals[now] - totals[kept[-1]], totals[following] - totals[now], weight) > 0:
            kept.append(now)
    return kept[1:]


def distbic(vectors: Floats, distance: Distance = "glr") -> list[int]:
    """Delacourt and Wellekens: the significant peaks of a distance, validated by BIC.

    The survey names none of their four second-order measures but sphericity. Ours are that, the
    divergence of covariances, and the deviation of eigenvalues.
    """
    totals = running_sums(vectors)
    at = places(len(totals) - 1, DISTBIC_WINDOW, hop=1)
    distances = curve(totals, at, DISTBIC_WINDOW, DISTANCES[distance])
    candidates = at[significant_peaks(distances, 1, DISTBIC_SIGNIFICANCE)].tolist()
    return [BLOCK_FRAMES * block for block in validate(totals, candidates, DISTBIC_PENALTY)]
