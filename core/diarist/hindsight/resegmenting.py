"""Moves changes inside unbroken speech from the edges of pieces to where the voice changes."""

import itertools
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from diarist.arrays import Floats, outer_sum
from diarist.features.spectrum import CEPSTRA
from diarist.hindsight.spool import Spool

REACH_FRAMES = 60  # how far a change may move
MODEL_FRAMES = 3000  # of a speaker's speech, which is plenty for one Gaussian
RIDGE = 0.1


@dataclass
class Stretch:
    start: int
    end: int
    speaker: int


def resegment(stretches: list[Stretch], spool: Spool) -> None:
    """Adjust in place. `stretches` are in order of start, and one speaker's never touch."""
    sums: dict[int, Floats] = defaultdict(lambda: np.zeros((CEPSTRA + 1, CEPSTRA + 1)))
    for stretch in sorted(stretches, key=lambda stretch: stretch.start - stretch.end):
        if sums[stretch.speaker][0, 0] < MODEL_FRAMES:
            end = min(stretch.end, stretch.start + MODEL_FRAMES)
            sums[stretch.speaker] += outer_sum(spool.read(stretch.start, end))

    for before, after in itertools.pairwise(stretches):
        if before.end == after.start:
            start = max(before.end - REACH_FRAMES, (before.start + before.end) // 2)
            end = min(after.start + REACH_FRAMES, (after.start + after.end) // 2)
            cepstra = spool.read(start, end)
            lead = _log_likelihood(cepstra, sums[before.speaker])
            lead -= _log_likelihood(cepstra, sums[after.speaker])
            before.end = after.start = start + int(np.append(0, lead.cumsum()).argmax())


def _log_likelihood(cepstra: Floats, sums: Floats) -> Floats:
    """Of each frame under the Gaussian of an `outer_sum`, less a constant."""
    moments = sums / sums[0, 0] + np.diag([0] + [RIDGE] * CEPSTRA)
    padded = np.column_stack((np.ones(len(cepstra)), cepstra))
    distances = np.vecdot(padded, np.linalg.solve(moments, padded.T).T)
    likelihood: Floats = -(distances + np.linalg.slogdet(moments).logabsdet) / 2
    return likelihood
