"""The covariance of a fit, and the errors of the terms and predictions that follow.

A term or a score is a linear function a'gamma of the model on the axes. Its variance
is a'C a for the covariance C of gamma.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from .._data.arrays import Array, Matrix

# A function a'gamma is unknown once the cosine between a and the unknown directions
# passes this. It leaves room for the rounding in directions that are not quite flat.
_INVOLVED = 1e-5


class Uncertainty(NamedTuple):
    """All that a summary keeps of the data. None of it has an entry for each row."""

    origin: Array  # the axes are z = (1, x - origin - offset) basis
    offset: Array
    basis: Array
    baseline: float  # what beta's scores have taken from y
    beta: Array  # the model, or its limit if the classes are separable
    covariance: Array  # of gamma
    inverse_hessian: Array  # of the summed cost
    unknown: Array  # orthonormal directions of gamma whose error cannot be estimated
    null_space: Matrix  # the rows to which the data extends have x - mean ⊥ these,
    slack: Array  # to within this
    dispersion: float  # the factor on inverse_hessian in the classical covariance
    n_parameters: float  # effective, under a penalty
    critical_value: float  # an interval is the estimate ± this many standard errors

    def variances(self, Z: Array, mixtures: Array) -> Array:
        """Return the variance of each mixture m'(scores), at each row z of Z.

        `mixtures` has shape (rows or 1, mixtures, scores), the result (rows, mixtures).
        """
        K = mixtures.shape[-1]
        variances = _of_mixtures(mixtures, score_products(Z, self.covariance, K))
        is_unknown = is_involved(Z, mixtures, self.unknown)
        return np.where(is_unknown, np.nan, np.maximum(variances, 0.0))


def times(A: Array, B: Array) -> Array:
    """Return A @ B, which is cheap for a diagonal B, as all are in least squares."""
    is_square = B.shape[0] == B.shape[1]
    if is_square and np.count_nonzero(B) == np.count_nonzero(B.diagonal()):
        return A * B.diagonal()
    return A @ B


def score_products(Z: Array, C: Array, K: int) -> Array:
    """Return (z ⊗ I)' C (z ⊗ I) for each row z: a matrix over the K scores."""
    n, r = Z.shape
    half = times(Z, C.reshape(r, K * r * K)).reshape(n, K, r, K)
    return np.einsum("ikjl,ij->ikl", half, Z)


def is_involved(Z: Array, mixtures: Array, directions: Array) -> Array:
    """Whether each mixture at each row changes along some orthonormal directions."""
    if not directions.size:
        return np.zeros((len(Z), mixtures.shape[1]), dtype=bool)
    along = score_products(Z, directions @ directions.T, mixtures.shape[-1])
    lengths = (Z**2).sum(axis=1)[:, None] * (mixtures**2).sum(axis=-1)
    return _of_mixtures(mixtures, along) > _INVOLVED**2 * lengths


def _of_mixtures(mixtures: Array, products: Array) -> Array:
    return ((mixtures @ products) * mixtures).sum(axis=-1)


def critical_value(level: float, df: float | None) -> float:
    """The quantile of Student's t, or of the normal distribution if `df` is None."""
    tail = (1 - level) / 2
    return -float(ndtri(tail) if df is None else stdtrit(df, tail))
