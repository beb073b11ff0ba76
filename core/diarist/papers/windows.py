"""Segmenters that search for changes inside one window. All sizes are in blocks."""

import heapq
import itertools
from collections.abc import Callable

import numpy as np

from diarist.arrays import Floats
from diarist.papers import mixtures
from diarist.papers.curves import validate
from diarist.papers.gaussians import bic, hotelling, moments, running_sums
from diarist.segmenters.bic import BLOCK_FRAMES, BORDER, cost, delta_bic, penalty

FIRST_WINDOW, GROWTH, LONGEST_WINDOW = 20, 5, 80
T2_PENALTY = 1.1
MDL_WINDOW, MDL_PENALTY = 400, 1.4  # over 1, since neighbouring frames are not independent
SEQUENTIAL_WINDOW, SEQDAC_PENALTY = 120, 1.0

# Finds a change between two block boundaries, if there is one.
Test = Callable[[int, int], int | None]


def t2_bic(vectors: Floats) -> list[int]:
    """Zhou and Hansen: in a growing window, T² picks one candidate, and only that meets BIC."""
    totals = running_sums(vectors)

    def test(start: int, end: int) -> int | None:
        cuts = totals[start + BORDER : end - BORDER + 1]
        left, right = cuts - totals[start], totals[end] - cuts
        best = int(hotelling(left, right).argmax())
        return start + BORDER + best if bic(left[best], right[best], T2_PENALTY) > 0 else None

    return _grow(len(totals) - 1, test)


def ajmera(vectors: Floats) -> list[int]:
    """Ajmera, McCowan and Bourlard: two Gaussians split in time, against a mixture of two (eq. 20).

    Both have as many parameters, so there is no λ. The mixture is the same wherever the cut is,
    so only the likeliest cut is tested. Covariances are diagonal, since a full-covariance mixture
    tells vowels from consonants so well that a change of speaker seldom wins.
    """
    totals = running_sums(vectors)

    def test(start: int, end: int) -> int | None:
        cuts = totals[start + BORDER : end - BORDER + 1]
        apart = _fit(cuts - totals[start]) + _fit(totals[end] - cuts)
        window = vectors[start * BLOCK_FRAMES : end * BLOCK_FRAMES]
        mixed = mixtures.fit(window, 2).score_samples(window).sum()
        return start + BORDER + int(apart.argmax()) if apart.max() > mixed else None

    return _grow(len(totals) - 1, test)


def mdl(vectors: Floats) -> list[int]:
    """Wu and Hsieh: split a 40 s window again and again, and keep the shortest description.

    The next window starts at the last change. A change costs a Gaussian's parameters, stated as
    exactly as its own segment allows, and its place.
    """
    totals, changes, start = running_sums(vectors), [], 0
    while True:
        end = min(start + MDL_WINDOW, len(totals) - 1)
        changes += (found := _shortest_description(totals, start, end))
        if end == len(totals) - 1:
            return [BLOCK_FRAMES * block for block in changes]
        start = max([*found, start + MDL_WINDOW // 2])


def seqdac(vectors: Floats) -> list[int]:
    """Cheng and Wang: a quick pass with long windows, then divide and conquer in each segment.

    Dividing goes on even where BIC sees no change, since a window with many speakers on both sides
    looks even. Each cut is judged again on the way back, between its final neighbours.
    """
    totals = running_sums(vectors)

    def divide(start: int, end: int) -> list[int]:
        if end - start < FIRST_WINDOW:
            return []
        _, cut = _best_cut(totals, start, end)
        left, right = divide(start, cut), divide(cut, end)
        first, last = totals[[start, *left][-1]], totals[[*right, end][0]]
        stands = bic(totals[cut] - first, last - totals[cut], SEQDAC_PENALTY) > 0
        return [*left, *[cut] * bool(stands), *right]

    edges, blocks = [0], len(totals) - 1
    while blocks - edges[-1] > SEQUENTIAL_WINDOW:
        edges.append(_best_cut(totals, edges[-1], edges[-1] + SEQUENTIAL_WINDOW)[1])
    cuts = [cut for a, b in itertools.pairwise([*edges, blocks]) for cut in (*divide(a, b), b)]
    return [BLOCK_FRAMES * block for block in validate(totals, cuts[:-1], SEQDAC_PENALTY)]


def _grow(blocks: int, test: Test) -> list[int]:
    """A window grows from the last change until it holds another, and slides when it is long."""
    changes, start, end = [], 0, min(FIRST_WINDOW, blocks)
    while end - start >= 2 * BORDER:
        change = test(start, end)
        # One at the window's very end may be only the start of a peak.
        if change is not None and (change < end - BORDER or end == blocks):
            changes.append(BLOCK_FRAMES * change)
            start, end = change, min(change + FIRST_WINDOW, blocks)
        elif end == blocks:
            break
        else:
            end = min(end + GROWTH, blocks)
            start = max(start, end - LONGEST_WINDOW)
    return changes


def _best_cut(totals: Floats, start: int, end: int) -> tuple[float, int]:
    """Its gain in log-likelihood, and its place."""
    cuts = slice(BORDER, end - start - BORDER + 1)
    gains = delta_bic(totals[start : end + 1] - totals[start], cuts, weight=0)
    return float(gains.max()), start + BORDER + int(gains.argmax())


def _shortest_description(totals: Floats, start: int, end: int) -> list[int]:
    """Hierarchical binary segmentation: each step makes the most abrupt cut that is left."""
    offers: list[tuple[float, int, int, int]] = []

    def offer(first: int, last: int) -> None:
        if last - first >= 2 * BORDER:
            gain, cut = _best_cut(totals, first, last)
            heapq.heappush(offers, (-gain, cut, first, last))

    def length(first: int, last: int) -> float:
        sums = totals[last] - totals[first]
        return float(cost(sums) + MDL_PENALTY * penalty(sums) + np.log(end - start))

    cuts, lengths = [], [0.0]
    offer(start, end)
    while offers:
        _, cut, first, last = heapq.heappop(offers)
        cuts.append(cut)
        lengths.append(lengths[-1] + length(first, cut) + length(cut, last) - length(first, last))
        offer(first, cut)
        offer(cut, last)
    return sorted(cuts[: np.argmin(lengths)])


def _fit(sums: Floats) -> Floats:
    """The log-likelihood of each `outer_sum`'s vectors under their own diagonal Gaussian."""
    variances = moments(sums)[1].diagonal(axis1=-2, axis2=-1)
    return np.asarray(-sums[..., 0, 0] / 2 * np.log(2 * np.pi * np.e * variances).sum(axis=-1))
