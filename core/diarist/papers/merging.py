"""Barras and others: clusters merge, the closest first, and their models merge with them."""

import functools

import numpy as np

from diarist.arrays import Floats, Ints, outer_sum
from diarist.papers import mixtures
from diarist.papers.gaussians import Measure, bic

SpeakerRange = tuple[int, int]

# The paper's λ are 5.5 and 3.5, for other features and for broadcasts' long turns.
PENALTY, CAUTIOUS_PENALTY = 1.8, 1.5
BACKGROUND_COMPONENTS, BACKGROUND_VECTORS = 16, 50_000
RELEVANCE = 16.0  # the vectors that it takes to move a component's mean half way
LEAST_RATIO = -0.4  # of cross likelihood, for a merge


def c_bic(segments: list[Floats], speakers: SpeakerRange, weight: float = PENALTY) -> Ints:
    """Each cluster is one full-covariance Gaussian. Two merge while ΔBIC is negative (eq. 40)."""
    sums = np.array([outer_sum(segment) for segment in segments])
    return agglomerate(sums, functools.partial(bic, weight=weight), speakers)


def c_sid(segments: list[Floats], speakers: SpeakerRange) -> Ints:
    """`c-bic` stopped early, then merging by the cross likelihood ratio (eq. 41).

    Each cluster's model is a background model with its means adapted by MAP. The paper trains that
    on other recordings. Having none, we train it on this one, which lowers every ratio, and so the
    threshold. Vectors keep the components that the background model gives them.
    """
    early = c_bic(segments, (speakers[0], len(segments)), CAUTIOUS_PENALTY)
    everything = np.concatenate(segments)
    sample = everything[:: len(everything) // BACKGROUND_VECTORS + 1]
    background = mixtures.fit(sample, BACKGROUND_COMPONENTS)
    statistics = np.zeros((early.max() + 1, *background.means_.shape + np.array([0, 1])))
    for cluster, segment in zip(early, segments, strict=True):
        shares = background.predict_proba(segment)
        counts = shares.sum(axis=0)[:, None]
        offsets = (
            shares.T @ segment - counts * background.means_
        ) * background.precisions_cholesky_
        statistics[cluster] += np.hstack((counts, offsets))
    return agglomerate(statistics, lambda a, b: LEAST_RATIO - cross_ratio(a, b), speakers)[early]


def cross_ratio(a: Floats, b: Floats) -> Floats:
    """From each component's count and summed offset, in deviations. [..., components, 1 + d]"""

    def gain(data: Floats, model: Floats) -> Floats:
        shift = model[..., 1:] / (model[..., :1] + RELEVANCE)
        total = (shift * (data[..., 1:] - data[..., :1] * shift / 2)).sum(axis=(-2, -1))
        return np.asarray(total / data[..., 0].sum(axis=-1))

    return gain(a, b) + gain(b, a)


def agglomerate(statistics: Floats, distance: Measure, speakers: SpeakerRange) -> Ints:
    """Merge while the least distance is negative. Merged clusters add their statistics."""
    (fewest, most), statistics = speakers, statistics.copy()
    clusters = np.arange(size := len(statistics))
    distances = np.full((size, size), np.inf)
    for row in range(1, size):
        distances[row, :row] = distances[:row, row] = distance(statistics[row], statistics[:row])
    for count in range(size, fewest, -1):
        kept, gone = divmod(int(distances.argmin()), size)
        if distances[kept, gone] >= 0 and count <= most:
            break
        statistics[kept] += statistics[gone]
        clusters[clusters == gone] = kept
        distances[gone] = distances[:, gone] = np.inf
        others = np.setdiff1d(clusters, kept)
        distances[kept, others] = distance(statistics[kept], statistics[others])
        distances[others, kept] = distances[kept, others]
    return np.unique(clusters, return_inverse=True)[1]
