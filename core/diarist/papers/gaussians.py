"""Distances between Gaussians. Each Gaussian is an `outer_sum`, and any leading axes broadcast."""

import itertools
from collections.abc import Callable

import numpy as np

from diarist.arrays import Floats, outer_sum
from diarist.options import Distance
from diarist.segmenters.bic import BLOCK_FRAMES, RIDGE, cost, penalty

Measure = Callable[[Floats, Floats], Floats]


def running_sums(vectors: Floats) -> Floats:
    """Up to each boundary between blocks, so that any stretch is one subtraction."""
    whole = len(vectors) - len(vectors) % BLOCK_FRAMES
    blocks = outer_sum(vectors[:whole].reshape(-1, BLOCK_FRAMES, vectors.shape[1]))
    return np.cumulative_sum(blocks, axis=0, include_initial=True)


def split(vectors: Floats, changes: list[int]) -> list[Floats]:
    return [vectors[a:b] for a, b in itertools.pairwise([0, *changes, len(vectors)])]


def moments(sums: Floats) -> tuple[Floats, Floats]:
    """Mean and covariance."""
    average = sums / sums[..., :1, :1]
    mean = average[..., 0, 1:]
    scatter = average[..., 1:, 1:] - mean[..., :, None] * mean[..., None, :]
    return mean, scatter + RIDGE * np.eye(mean.shape[-1])


def glr(a: Floats, b: Floats) -> Floats:
    """The log of the generalised likelihood ratio of two Gaussians over one (eq. 33, inverted)."""
    return np.asarray(cost(a + b) - cost(a) - cost(b))


def bic(a: Floats, b: Floats, weight: float) -> Floats:
    """ΔBIC (eq. 16). Above 0, they are two speakers."""
    return glr(a, b) - weight * penalty(a + b)


def hotelling(a: Floats, b: Floats) -> Floats:
    """T²: how far apart the means are, under one covariance for both."""
    counts = a[..., 0, 0], b[..., 0, 0]
    apart = a[..., 0, 1:] / counts[0][..., None] - b[..., 0, 1:] / counts[1][..., None]
    squared: Floats = _mahalanobis(apart, moments(a + b)[1])
    return squared / (1 / counts[0] + 1 / counts[1])


def divergence(a: Floats, b: Floats) -> Floats:
    """The symmetric divergence of the covariances alone (eq. 38)."""
    ratios = _ratios(a, b)
    return np.asarray((ratios + 1 / ratios - 2).sum(axis=-1) / 2)


def kl2(a: Floats, b: Floats) -> Floats:
    """The symmetric Kullback-Leibler divergence."""
    (mean_a, spread_a), (mean_b, spread_b) = moments(a), moments(b)
    apart = mean_a - mean_b
    shift = (_mahalanobis(apart, spread_a) + _mahalanobis(apart, spread_b)) / 2
    return np.asarray(divergence(a, b) + shift)


def sphericity(a: Floats, b: Floats) -> Floats:
    """The log of the arithmetic over the harmonic mean of the eigenvalues of Σa⁻¹Σb."""
    ratios = _ratios(a, b)
    return np.asarray(np.log(ratios.mean(axis=-1) * (1 / ratios).mean(axis=-1)))


def deviation(a: Floats, b: Floats) -> Floats:
    """How far those eigenvalues are from 1, on a log scale so that it is symmetric."""
    return np.asarray(np.abs(np.log(_ratios(a, b))).mean(axis=-1))


DISTANCES: dict[Distance, Measure] = {
    "glr": glr,
    "kl2": kl2,
    "divergence": divergence,
    "sphericity": sphericity,
    "deviation": deviation,
}


def _ratios(a: Floats, b: Floats) -> Floats:
    whiten = np.linalg.inv(np.linalg.cholesky(moments(a)[1]))
    return np.linalg.eigvalsh(whiten @ moments(b)[1] @ whiten.swapaxes(-1, -2))


def _mahalanobis(apart: Floats, covariance: Floats) -> Floats:
    return np.asarray(np.vecdot(apart, np.linalg.solve(covariance, apart[..., None])[..., 0]))
