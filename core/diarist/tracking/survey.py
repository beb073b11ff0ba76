"""How well pieces of speech fit groups, and groups each other.

No fixed similarity separates people in every room: what is one person on a telephone line is two
in a studio. So every figure here is an affinity: a mean similarity, relative to the cohesion of
the groups concerned, which is how alike their own pieces are.
"""

import math
from functools import cached_property

import numpy as np

from diarist.arrays import Floats, Ints, Mask
from diarist.clock import FRAME_RATE
from diarist.tracking.memory import Memory
from diarist.voices.base import Evidence

# A group's cohesion starts at the stream's, and the stream's at the voice model's. This is the
# weight of those starting values, in pairs of one-second pieces.
PRIOR_PAIRS = 15.0
# At 1, a piece is judged wholly by a group's own cohesion, which favours loose, blended groups.
OWN_COHESION = 0.6
CANDIDATE_HANDICAP = 0.08  # a piece that fits both about as well goes to the speaker

# The longer a stream, the more chances one person has to sound like two, so doubt grows as this
# power of the speech heard. It is the voice model's own figure at the usual amount.
DOUBT_GROWTH = 0.22
USUAL_SECONDS = 40.0
SETTLED_SECONDS = 300.0  # then it grows only as the extremes of a normal sample do
# In hours of audio, scraps of one recurring sound gather into very tight groups. If they set the
# standard, every ordinary piece would look like a stranger's. So once a stream has settled, the
# standard is that of most of its speech, and no group counts as more than this much tighter.
TIGHTEST = 1.3
# A second voice is likelier than a third early on, and less likely after a long monologue.
LONE_DOUBT_GROWTH = 0.4


class Survey:
    """The figures for one way of grouping a memory's pieces. Columns follow `ids`."""

    def __init__(self, memory: Memory, groups: Ints, evidence: Evidence) -> None:
        self._memory, self.evidence = memory, evidence
        self.ids = np.unique(groups)
        self.members: Mask = groups[:, None] == self.ids
        self._shares = self.members * memory.weights[:, None]
        self.seconds: Floats = self._shares.sum(axis=0)
        self._totals = memory.similarity @ self._shares
        self._between = self._shares.T @ self._totals
        self._hints = memory.hints @ self.members.astype(float)

        within = self._between.diagonal()
        pairs = self.seconds**2 - (self._shares**2).sum(axis=0)
        say = 1 / (PRIOR_PAIRS + pairs)  # so that the most talkative does not set the standard
        typical = evidence.typical_similarity
        typical = max((typical + within @ say) / (1 + pairs @ say), typical / 10)
        tightest = np.inf
        if memory.heard > SETTLED_SECONDS:
            typical = max(_usual(within / pairs.clip(1e-9), self.seconds), typical / 10)
            tightest = TIGHTEST * typical
        self._cohesion = ((within + PRIOR_PAIRS * typical) * say).clip(typical / 10, tightest)
        self._standard = self._cohesion**OWN_COHESION * typical ** (1 - OWN_COHESION)

    @cached_property
    def scores(self) -> Floats:
        """Each piece's claim on each group, itself left out; -inf if it is alone there."""
        others = self.seconds - self._shares
        means = np.where(others > 1e-9, self._totals / others.clip(1e-9), -np.inf)
        hinted = self.evidence.hint_weight * self._hints * FRAME_RATE / self._memory.frames[:, None]
        scores: Floats = means / self._standard + hinted - CANDIDATE_HANDICAP * (self.ids < 0)
        return scores

    def fit(self, similarity: Floats, own: Mask) -> Floats:
        """Any pieces' affinity with each group, from their similarity to the memory's pieces.

        `own` marks where a piece meets itself, which counts only if it is alone in its group.
        """
        shares = np.where(own, 1e-6, 1)
        means = (similarity * shares) @ self._shares / (shares @ self._shares)
        fit: Floats = means / self._standard
        return fit

    def affinity_of(self, across: Floats, within: Floats, weights: Floats) -> Floats:
        """Of an outside group with each group, from its similarity to the memory and to itself."""
        pairs = np.outer(weights, weights) * (1 - np.eye(len(weights)))
        typical = self.evidence.typical_similarity
        cohesion = ((within * pairs).sum() + PRIOR_PAIRS * typical) / (pairs.sum() + PRIOR_PAIRS)
        means = weights @ across @ self._shares / (weights.sum() * self.seconds)
        affinity: Floats = means / np.sqrt(max(cohesion, typical / 10) * self._cohesion)
        return affinity

    @cached_property
    def affinity(self) -> Floats:
        """[groups, groups], with -inf on the diagonal."""
        scale = self.seconds * np.sqrt(self._cohesion)
        hinted = self.evidence.hint_weight * self.members.T @ self._hints * self._variance
        affinity: Floats = self._between / np.outer(scale, scale) + hinted
        np.fill_diagonal(affinity, -np.inf)
        return affinity

    @cached_property
    def doubt(self) -> Floats:
        """How much lower than its true value an `affinity` could be by chance."""
        heard = 0.1 + min(self._memory.heard, SETTLED_SECONDS) / USUAL_SECONDS
        growth = DOUBT_GROWTH if (self.ids > 0).sum() > 1 else LONE_DOUBT_GROWTH
        chances = math.log(max(self._memory.heard, SETTLED_SECONDS), SETTLED_SECONDS)
        scale = self.evidence.doubt * heard**growth * math.sqrt(chances)
        doubt: Floats = scale * np.sqrt(self._variance)
        return doubt

    @cached_property
    def _variance(self) -> Floats:
        variance: Floats = 1 / self.seconds[:, None] + 1 / self.seconds
        return variance


def _usual(values: Floats, weights: Floats) -> float:
    """The weighted median."""
    order = values.argsort()
    return float(values[order[weights[order].cumsum().searchsorted(weights.sum() / 2)]])


def bisect(similarity: Floats, weights: Floats) -> Mask:
    """The lesser side of the likeliest division of a group: a cut across its main axis."""
    kernel = similarity.copy()
    np.fill_diagonal(kernel, similarity.max(axis=1))
    shares = weights / weights.sum()
    mean, root = kernel @ shares, np.sqrt(shares)
    centred = (kernel - mean - mean[:, None] + mean @ shares) * np.outer(root, root)
    position = np.linalg.eigh(centred).eigenvectors[:, -1] / root
    order = position.argsort()
    mass, moment = shares[order].cumsum()[:-1], (shares * position)[order].cumsum()[:-1]
    cut = (moment**2 / (mass * (1 - mass))).argmax()  # the most variance between the sides
    side = np.zeros(len(kernel), bool)
    side[order[: cut + 1]] = True
    return side if mass[cut] < 0.5 else ~side
