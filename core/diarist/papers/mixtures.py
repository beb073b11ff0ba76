"""Gaussian mixtures with diagonal covariances, from scikit-learn."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from diarist.arrays import Floats
from diarist.segmenters.bic import RIDGE

Mixture = Any

FRESH_ROUNDS, WARM_ROUNDS = 12, 5  # of expectation-maximisation


def fit(vectors: Floats, components: int) -> Mixture:
    return _fit(vectors, min(components, len(vectors)), FRESH_ROUNDS, init_params="k-means++")


def refit(vectors: Floats, parts: Sequence[Mixture], shares: Sequence[float]) -> Mixture:
    """Starting from all the components of some mixtures."""
    weights = np.concatenate([s * part.weights_ for s, part in zip(shares, parts, strict=True)])
    return _fit(
        vectors,
        len(weights),
        WARM_ROUNDS,
        init_params="random_from_data",  # the cheapest, since it is thrown away
        weights_init=weights / weights.sum(),
        means_init=np.concatenate([part.means_ for part in parts]),
        precisions_init=np.concatenate([part.precisions_ for part in parts]),
    )


def _fit(vectors: Floats, components: int, rounds: int, **start: object) -> Mixture:
    from sklearn.exceptions import ConvergenceWarning  # noqa: PLC0415 - slow to import
    from sklearn.mixture import GaussianMixture  # noqa: PLC0415

    options = {"covariance_type": "diag", "reg_covar": RIDGE, "random_state": 0}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return GaussianMixture(components, max_iter=rounds, **options, **start).fit(vectors)
