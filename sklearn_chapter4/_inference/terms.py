"""The table of terms: each estimate, its standard error, its test and its interval."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr

from .._data.arrays import Array
from .._model.problem import Problem
from .objective import contrasts
from .uncertainty import Uncertainty, is_involved


class Gaps(NamedTuple):
    """For each term, why it lacks an estimate or an error."""

    is_unidentified: Array  # because columns are dependent
    is_flat: Array  # the cost has no curvature: for a classifier, separation
    rests_on_one_row: Array


def estimate_terms(
    problem: Problem, theta: Array, fit: Uncertainty, flat: Array
) -> tuple[Array, Array, Gaps]:
    """Return the estimates and their errors, with a row for each score.

    θ_j = β_j for a feature. The intercept is the score at x = 0, β_0 - mean'β, so it is
    known only if the data extends there. A constant column is taken as a part of it.
    """
    Z = fit.basis.copy()
    Z[0] -= problem.centre @ Z[1:]
    coef, is_constant = contrasts(theta).copy(), problem.design.norms == 0
    coef[0] += (problem.centre * is_constant) @ coef[1:]
    is_outside = np.abs((problem.centre * ~is_constant) @ fit.null_space) > fit.slack
    is_unidentified = np.append(is_outside.any(), abs(fit.null_space).sum(axis=1) > 0)

    each_score = np.eye(coef.shape[1])[None]
    is_flat = is_involved(Z, each_score, flat) & ~is_unidentified[:, None]
    is_missing = is_flat | is_unidentified[:, None]
    errors = np.sqrt(fit.variances(Z, each_score))
    is_alone = np.isnan(errors) & ~is_missing
    coef[is_missing] = errors[is_missing] = np.nan
    return coef.T, errors.T, Gaps(is_unidentified, is_flat.any(1), is_alone.any(1))


def significance(
    coef: Array, error: Array, q: float, df: float | None
) -> dict[str, Array]:
    """t = coef / error, p = P(|T| > |t|), and the interval is coef ± q error.

    All are NaN if q is: around a biased estimate they would not mean what they say.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        t = coef / (error * np.nan if np.isnan(q) else error)
    tail = ndtr(-np.abs(t)) if df is None else stdtr(df, -np.abs(t))
    tested = {"coef": coef, "std_error": error, "statistic": t, "p_value": 2 * tail}
    return tested | {"lower": coef - q * error, "upper": coef + q * error}
