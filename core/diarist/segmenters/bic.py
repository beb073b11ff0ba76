"""Change detection by the Bayesian information criterion, after Tritschler and Gopinath (1999)."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from diarist.arrays import Floats, outer_sum
from diarist.features.tape import Tape

DIMENSIONS = 20
BLOCK_FRAMES = 10  # a change is tested for between blocks; all sizes below are in blocks

FIRST_WINDOW = 10  # the paper's M
FIRST_GROWTH = 1
FASTEST_GROWTH = 4  # the growth doubles up to this, which bounds the wait for a change
LONGEST_WINDOW = 60  # then it slides
BORDER = 5  # too little data for a covariance lies nearer an end than this
RETESTED = 20  # places further from the end have been tested enough
CONFIRMATION = 3  # a peak nearer the last tested place may still be rising
PENALTY = 1.12  # λ: higher finds fewer changes
RIDGE = 1e-2


def cost(sums: Floats) -> Floats:
    """n/2 log |Σ| for each `outer_sum`: minus its Gaussian's log-likelihood, less a constant."""
    counts = sums[..., 0, 0]
    # The determinant of [[1, μᵀ], [μ, Σ + μμᵀ]] is that of Σ.
    moments = sums / counts[..., None, None] + np.diag([0] + [RIDGE] * (sums.shape[-1] - 1))
    roots = np.linalg.cholesky(moments).diagonal(axis1=-2, axis2=-1)
    costs: Floats = counts * np.log(roots).sum(axis=-1)
    return costs


def penalty(sums: Floats) -> Floats:
    """What BIC charges for one more Gaussian over each `outer_sum`'s vectors, at λ = 1."""
    parameters = sums.shape[-1] * (sums.shape[-1] + 1) / 2 - 1
    charge: Floats = parameters / 2 * np.log(sums[..., 0, 0])
    return charge


def delta_bic(totals: Floats, cuts: slice, weight: float = PENALTY) -> Floats:
    """ΔBIC of two Gaussians over one at each cut, from cumulative `outer_sum`s that start at 0.

    Positive values favour a change.
    """
    left = totals[cuts]
    costs = cost(np.concatenate((left, totals[-1] - left, totals[-1:])))
    scores: Floats = costs[-1] - costs[: len(left)] - costs[len(left) : -1]
    scores -= weight * penalty(totals[-1])
    return scores


@dataclass
class BicDetector:
    """A window starts at the last change and grows, ever faster, until it holds another."""

    kind: Literal["bic"] = "bic"
    origin: int = 0  # the window's first block
    size: int = FIRST_WINDOW
    growth: int = FIRST_GROWTH
    # Cumulative sums from the origin, one for each block boundary. [blocks + 1, d + 1, d + 1]
    totals: Floats = field(default_factory=lambda: np.zeros((1, DIMENSIONS + 1, DIMENSIONS + 1)))
    spare: Floats = field(default_factory=lambda: np.zeros((0, DIMENSIONS)))  # under one block

    @property
    def delay(self) -> int:
        """How many vectors after a change it takes to find it, usually."""
        return (BORDER + CONFIRMATION + FASTEST_GROWTH // 2) * BLOCK_FRAMES

    def features(self, tape: Tape, start: int, end: int) -> Floats:
        return tape.cepstra.read(start, end)[:, 1 : DIMENSIONS + 1]

    def feed(self, vectors: Floats) -> list[int]:
        """The changes that `vectors` reveal, as counts of vectors since the first ever fed."""
        vectors = np.concatenate((self.spare, vectors))
        whole = len(vectors) - len(vectors) % BLOCK_FRAMES
        blocks = outer_sum(vectors[:whole].reshape(-1, BLOCK_FRAMES, DIMENSIONS))
        self.totals = np.concatenate((self.totals, self.totals[-1] + blocks.cumsum(axis=0)))
        self.spare = vectors[whole:]

        changes = []
        while self.size < len(self.totals):
            if change := self._test():
                self._advance(change)
                self.size, self.growth = FIRST_WINDOW, FIRST_GROWTH
                changes.append(self.origin * BLOCK_FRAMES)
            else:
                self.size += self.growth
                self.growth = min(2 * self.growth, FASTEST_GROWTH)
                if self.size > LONGEST_WINDOW:
                    self._advance(self.size - LONGEST_WINDOW)
                    self.size = LONGEST_WINDOW
        return changes

    def _test(self) -> int | None:
        first, last = max(BORDER, self.size - RETESTED), self.size - BORDER
        scores = delta_bic(self.totals[: self.size + 1], slice(first, last + 1))
        best = first + int(scores.argmax())
        return best if scores.max() > 0 and best <= last - CONFIRMATION else None

    def _advance(self, blocks: int) -> None:
        self.origin += blocks
        self.totals = self.totals[blocks:] - self.totals[blocks]
