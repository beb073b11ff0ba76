"""The `gaussian` voice model, after Lu and Zhang (2005). It needs no download.

A speaker is a set of full-covariance Gaussians over MFCCs. A Gaussian absorbs the speaker's new
speech until it has seen enough, and then another is started. Similarity is inverse divergence, so
its mean over a speaker's components is a weighted sum in which the nearest count most.
"""

import numpy as np

from diarist.arrays import Floats, Ints, outer_sum
from diarist.features.spectrum import CEPSTRA
from diarist.features.tape import Tape
from diarist.voices.base import Evidence

QUIET_SHARE = 0.2  # of a piece's frames, left out because they describe the room
# A short piece cannot fill a covariance, so it is mixed with this many frames of generic speech,
# whose cepstra have about these variances.
PRIOR_FRAMES = 25
PRIOR_COVARIANCE = np.diag(45 / np.arange(1, CEPSTRA) ** 1.25)
# Lu and Zhang compare covariances alone, to ignore the channel. Within one stream the channel is
# part of who someone is, and the means tell more.
COVARIANCE_WEIGHT = 0.3
# One person's pieces diverge more when they are short: twice as much at this length.
NOISY_FRAMES = 110

_SIZE = CEPSTRA  # a constant 1 takes the place of c0, which says how loud and not who
_UPPER = np.triu_indices(_SIZE)
_TWICE_OFF_DIAGONAL = (2 - np.eye(_SIZE))[_UPPER]
_HALF = len(_TWICE_OFF_DIAGONAL)


class GaussianVoices:
    size = 2 * _HALF
    evidence = Evidence(
        piece_frames=230,
        least_frames=120,
        draft_frames=230,
        length_power=2,
        founding_frames=200,
        typical_similarity=0.06,
        stranger_affinity=0.67,
        distinct_affinity=0.74,
        naming_affinity=0.7,
        doubt=0.4,
        hint_weight=0.09,
    )

    def features(self, tape: Tape, start: int, end: int) -> Floats:
        return tape.cepstra.read(start, end)

    def describe(self, pieces: Floats) -> Floats:
        return np.array([_pack(*_fit(cepstra)) for cepstra in pieces])

    def similarity(self, a: Floats, a_frames: Ints, b: Floats, b_frames: Ints) -> Floats:
        divergence = np.hstack((a[:, _HALF:], a[:, :_HALF])) @ b.T
        expected = (2 + NOISY_FRAMES / a_frames[:, None] + NOISY_FRAMES / b_frames) / 4
        inverse: Floats = expected / divergence.clip(1)
        return inverse

    def absorb(self, pair: Floats, frames: Ints) -> Floats | None:
        if frames.sum() > self.evidence.piece_frames:
            return None
        shares = frames / frames.sum()
        means, covariances = map(np.array, zip(*map(_unpack, pair), strict=True))
        apart = means[0] - means[1]
        within = np.tensordot(shares, covariances, 1)
        return _pack(shares @ means, within + shares.prod() * np.outer(apart, apart))


def _fit(cepstra: Floats) -> tuple[Floats, Floats]:
    loud = cepstra[cepstra[:, 0].argsort()[int(QUIET_SHARE * len(cepstra)) :], 1:]
    sums = outer_sum(loud)
    mean = sums[0, 1:] / len(loud)
    scatter = sums[1:, 1:] - len(loud) * np.outer(mean, mean)
    return mean, (scatter + PRIOR_FRAMES * PRIOR_COVARIANCE) / (len(loud) + PRIOR_FRAMES)


def _pack(mean: Floats, covariance: Floats) -> Floats:
    """Two matrices, M and P, such that the divergence of Gaussians a and b is Ma·Pb + Pa·Mb.

    Ma·Pb = (μa - μb)ᵀ Σb⁻¹ (μa - μb) + w (tr(Σa Σb⁻¹) - d)
    """
    moment, precision = np.empty((2, _SIZE, _SIZE))
    moment[0, 0], moment[0, 1:] = 1, mean
    moment[1:, 1:] = COVARIANCE_WEIGHT * covariance + np.outer(mean, mean)
    precision[1:, 1:] = np.linalg.inv(covariance)
    precision[0, 1:] = -mean @ precision[1:, 1:]
    precision[0, 0] = -mean @ precision[0, 1:] - COVARIANCE_WEIGHT * len(mean)
    return np.concatenate((moment[_UPPER], precision[_UPPER] * _TWICE_OFF_DIAGONAL))


def _unpack(voice: Floats) -> tuple[Floats, Floats]:
    moment = np.empty((_SIZE, _SIZE))
    moment[_UPPER] = moment.T[_UPPER] = voice[:_HALF]
    mean = moment[0, 1:]
    return mean, (moment[1:, 1:] - np.outer(mean, mean)) / COVARIANCE_WEIGHT
