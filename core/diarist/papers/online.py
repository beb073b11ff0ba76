"""Liu and Kubala's three online clusterers. Each segment gets its speaker at once, and for good.

A stated speaker count can only be a ceiling for them.
"""

from collections.abc import Callable

import numpy as np

from diarist.arrays import Floats, Ints, outer_sum
from diarist.papers.gaussians import glr, moments
from diarist.papers.merging import SpeakerRange
from diarist.segmenters.bic import penalty

# The survey gives no thresholds. GLR grows with the speech on both sides, so ours are on its ratio
# to BIC's penalty, which grows too.
THRESHOLD = 1.4
SURELY_SAME, SURELY_NEW = 1.3, 1.6

# From the clusters, the nearest one's index, its distance, and the segment.
IsNew = Callable[[Floats, int, float, Floats], bool]


def lfc(segments: list[Floats], speakers: SpeakerRange) -> Ints:
    """Leader-follower: join the nearest cluster by GLR, or found one if it is too far."""
    return _follow(segments, speakers, lambda _, __, distance, ___: distance > THRESHOLD)


def dsc(segments: list[Floats], speakers: SpeakerRange) -> Ints:
    """Dispersion: found a cluster if that leaves less dispersion than joining. No threshold."""
    return _follow(segments, speakers, _lowers_dispersion)


def hsc(segments: list[Floats], speakers: SpeakerRange) -> Ints:
    """Hybrid. The survey does not say how: here GLR decides clear cases, dispersion the rest."""

    def is_new(clusters: Floats, nearest: int, distance: float, segment: Floats) -> bool:
        if SURELY_SAME < distance < SURELY_NEW:
            return _lowers_dispersion(clusters, nearest, distance, segment)
        return distance >= SURELY_NEW

    return _follow(segments, speakers, is_new)


def dispersion(clusters: Floats) -> float:
    """The log of eq. 34: the determinant of the pooled scatter, times the root of the count."""
    scatter = np.tensordot(clusters[:, 0, 0], moments(clusters)[1], 1)
    return float(np.linalg.slogdet(scatter).logabsdet + np.log(len(clusters)) / 2)


def _lowers_dispersion(clusters: Floats, nearest: int, _distance: float, segment: Floats) -> bool:
    joined = clusters.copy()
    joined[nearest] += segment
    return dispersion(np.concatenate((clusters, [segment]))) < dispersion(joined)


def _follow(segments: list[Floats], speakers: SpeakerRange, is_new: IsNew) -> Ints:
    clusters, labels = outer_sum(segments[0])[None], [0]
    for segment in map(outer_sum, segments[1:]):
        distances = glr(clusters, segment) / penalty(clusters + segment)
        nearest = int(distances.argmin())
        if len(clusters) < speakers[1] and is_new(clusters, nearest, distances[nearest], segment):
            clusters, nearest = np.concatenate((clusters, [segment])), len(clusters)
        else:
            clusters[nearest] += segment
        labels.append(nearest)
    return np.array(labels)
