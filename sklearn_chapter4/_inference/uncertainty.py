"""The covariance of a fit, and the errors and tests of the terms that follow from it.

A term or a score is a linear function a'gamma of the model on the axes. Its variance
is a'C a for the covariance C of gamma.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtr, ndtri, stdtr, stdtrit

from .._data.arrays import Array, Matrix
from .._data.factor import scaled_cholesky, triangular_solve
from .._model.problem import Problem
from .expansion import contrasts

# A function a'gamma is unknown once the cosine between a and the unknown directions
# passes this. It leaves room for the rounding in directions that are not quite flat.
_INVOLVED = 1e-5
_MAX_CONDITION = 1e12  # of a covariance whose inverse still has a few digits


class Uncertainty(NamedTuple):
    """All that a summary keeps of the data. None of it has an entry for each row."""

    origin: Array  # the axes are z = (1, x - origin - offset) basis
    offset: Array
    basis: Array
    baseline: float  # what beta's scores have taken from y
    beta: Array  # the model, or its limit if it has no finite optimum
    covariance: Array  # of gamma
    inverse_hessian: Array  # of the summed cost
    unknown: Array  # orthonormal directions of gamma whose error cannot be estimated
    null_space: Matrix  # the rows to which the data extends have x - mean ⊥ these,
    slack: Array  # to within this
    dispersion: float  # the factor on inverse_hessian in the classical covariance
    n_parameters: float  # effective, under a penalty
    critical_value: float  # an interval is the estimate ± this many standard errors
    df: float | None  # of Student's t; None for the normal distribution
    floor: float | None  # a variance up to this times inverse_hessian's is no estimate

    def variances(self, Z: Array, mixtures: Array) -> Array:
        """Return the variance of each mixture m'(scores), at each row z of Z.

        `mixtures` has shape (rows or 1, mixtures, scores), the result (rows, mixtures).
        """
        variances = _quadratic(Z, mixtures, self.covariance)
        is_unknown = _is_involved(Z, mixtures, self.unknown)
        if self.floor is not None:
            usual = _quadratic(Z, mixtures, self.inverse_hessian)
            is_unknown |= variances < self.floor * usual
        return np.where(is_unknown, np.nan, np.maximum(variances, 0.0))

    def term_axes(self) -> Array:
        """Return Z with θ = Z gamma. The intercept is the score at x = 0."""
        Z = self.basis.copy()
        Z[0] -= (self.origin + self.offset) @ Z[1:]
        return Z

    def term_covariance(self, n_terms: int) -> Array:
        """Return the covariance of θ's last terms, those of one score side by side."""
        Z, K = self.term_axes()[-n_terms:], contrasts(self.beta).shape[1]
        r = Z.shape[1]
        pairs = self.covariance.reshape(r, K, r, K).transpose(1, 3, 0, 2)
        covariance = (Z @ pairs @ Z.T).swapaxes(1, 2).reshape(K * n_terms, -1)
        return (covariance + covariance.T) / 2


class Estimates:
    """The terms' `coef` and `error`, a row for each score, and why some are missing.

    θ_j = β_j for a feature. The intercept is the score at x = 0, β_0 - mean'β, so it is
    known only if the data extends there. A constant column is taken as a part of it.
    """

    def __init__(
        self, problem: Problem, theta: Array, fit: Uncertainty, flat: Array
    ) -> None:
        coef, is_constant = contrasts(theta).copy(), problem.design.norms == 0
        coef[0] += (problem.centre * is_constant) @ coef[1:]
        away = np.abs((problem.centre * ~is_constant) @ fit.null_space)
        is_dependent = abs(fit.null_space).sum(axis=1) > 0
        self.is_unidentified = np.append((away > fit.slack).any(), is_dependent)

        Z, each_score = fit.term_axes(), np.eye(coef.shape[1])[None]
        # The cost has no curvature in some terms, as when classes are separable.
        is_flat = _is_involved(Z, each_score, flat) & ~self.is_unidentified[:, None]
        is_missing = is_flat | self.is_unidentified[:, None]
        error = np.sqrt(fit.variances(Z, each_score))
        # Others have an estimate, but the residuals cannot give its error.
        lacks_error = np.isnan(error) & ~is_missing
        # That may be because it rests on one cluster, or on one row.
        is_confined = lacks_error & _is_involved(Z, each_score, fit.unknown)
        coef[is_missing] = error[is_missing] = np.nan
        self.coef, self.error, self.is_flat = coef.T, error.T, is_flat.any(axis=1)
        self.lacks_error, self.is_confined = lacks_error.any(1), is_confined.any(1)

    def tested(self, fit: Uncertainty) -> dict[str, Array]:
        """t = coef / error, p = P(|T| > |t|), and the interval is coef ± q error.

        All are NaN if q is: around a biased estimate they would mislead.
        """
        coef, error, q = self.coef, self.error, fit.critical_value
        with np.errstate(divide="ignore", invalid="ignore"):
            t = coef / (error * np.nan if np.isnan(q) else error)
        tail = ndtr(-np.abs(t)) if fit.df is None else stdtr(fit.df, -np.abs(t))
        tested = {"coef": coef, "std_error": error, "statistic": t, "p_value": 2 * tail}
        return tested | {"lower": coef - q * error, "upper": coef + q * error}


def critical_value(level: float, df: float | None) -> float:
    """The quantile of Student's t, or of the normal distribution if `df` is None."""
    tail = (1 - level) / 2
    return -float(ndtri(tail) if df is None else stdtrit(df, tail))


def contrast_test(fit: Uncertainty, R: Array, values: Array) -> dict:
    """Test R θ = values, for R of shape (contrasts, scores, intercept and features)."""
    # As in `estimate_terms`, constant columns are a part of the intercept.
    centre = (fit.origin + fit.offset) * fit.basis[1:].any(axis=1)
    ones, features = R[..., :1], R[..., 1:]
    on_beta = np.concatenate([ones, features - ones * centre], axis=-1)
    estimates = np.tensordot(on_beta, contrasts(fit.beta).T) + fit.baseline * R[:, 0, 0]

    p = centre.size
    away = on_beta[..., 1:].reshape(-1, p) @ fit.null_space
    allowed = _INVOLVED * np.abs(features).reshape(-1, p) @ abs(fit.null_space)
    if (np.abs(away) > allowed + np.abs(ones).reshape(-1, 1) * fit.slack).any():
        raise ValueError(
            "The data cannot determine what is to be tested, because it involves "
            "columns that are constant or linearly dependent. Drop a column from each "
            "dependent group, as OneHotEncoder(drop='first') does, or test differences "
            "between their terms with a matrix of contrasts."
        )
    # Orthonormal functions of gamma state the same hypothesis, free of any units.
    functions = (R @ fit.term_axes()).swapaxes(1, 2).reshape(len(R), -1)
    Q, triangle = np.linalg.qr(functions.T)
    if np.linalg.norm(fit.unknown.T @ Q) > _INVOLVED:
        raise ValueError(
            "The data cannot determine what is to be tested, because it involves terms "
            "that have no finite estimate or no standard error, such as one that "
            "marks a single cluster. The notes name them."
        )
    differences = triangular_solve(triangle, estimates - values, transposed=True)
    V, usual = Q.T @ fit.covariance @ Q, Q.T @ fit.inverse_hessian @ Q
    if (test := _wald(fit, differences, V, usual)) is None:
        raise ValueError(
            "The data cannot determine what is to be tested, because the residuals "
            "give some mix of these terms no positive variance. With clusters, test "
            "fewer terms than there are clusters, and cluster one way rather than two."
        )
    return test


def overall_test(fit: Uncertainty, gamma: Array, ones: Array | None) -> dict | None:
    """Test that the scores are the same in all rows, if the data can.

    `ones` is the unit vector on the axes whose score is 1 in every row. If the
    model has none, the test is that the scores are all zero.
    """
    if fit.unknown.size:
        return None
    parts = gamma.ravel(), fit.covariance, fit.inverse_hessian
    if ones is None:
        return _wald(fit, *parts)
    K = gamma.shape[1]
    if ones[1:].any():  # turn the axes so that it is the first
        Q = np.kron(np.linalg.qr(ones[:, None], mode="complete")[0], np.eye(K))
        parts = parts[0] @ Q, Q.T @ parts[1] @ Q, Q.T @ parts[2] @ Q
    return _wald(fit, parts[0][K:], parts[1][K:, K:], parts[2][K:, K:])


def _wald(fit: Uncertainty, d: Array, V: Array, usual: Array) -> dict | None:
    """W = d'V⁻¹ d, for q differences d of covariance V. It is χ², or W / q is F.

    `usual` is the inverse Hessian for the same differences.
    """
    if not (d.size and np.isfinite(V).all()):
        return None
    root, condition = scaled_cholesky(V)
    if fit.floor:
        condition = scaled_cholesky(V - fit.floor * usual)[1]
    if condition > _MAX_CONDITION:
        return None
    W, q = float(np.sum(triangular_solve(root, d, transposed=True) ** 2)), d.size
    statistic = W if fit.df is None else W / q
    p = float(chdtrc(q, W) if fit.df is None else fdtrc(q, fit.df, statistic))
    return {"statistic": statistic, "df": q, "df_denominator": fit.df, "p_value": p}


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


def _quadratic(Z: Array, mixtures: Array, C: Array) -> Array:
    """Return a'C a for a = z ⊗ m, for each row z and each mixture m."""
    products = score_products(Z, C, mixtures.shape[-1])
    return ((mixtures @ products) * mixtures).sum(axis=-1)


def _is_involved(Z: Array, mixtures: Array, directions: Array) -> Array:
    """Whether each mixture at each row changes along some orthonormal directions."""
    if not directions.size:
        return np.zeros((len(Z), mixtures.shape[1]), dtype=bool)
    lengths = (Z**2).sum(axis=1)[:, None] * (mixtures**2).sum(axis=-1)
    return _quadratic(Z, mixtures, directions @ directions.T) > _INVOLVED**2 * lengths
