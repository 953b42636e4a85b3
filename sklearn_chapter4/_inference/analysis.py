"""From a problem and its fitted θ to the numbers of a summary.

H is the Hessian of the cost, the sum of the loss's H₀ and the penalty's P. For total
weight S, the classical covariance is

    dispersion H⁻¹ H₀ H⁻¹ / S.

Without a penalty that is the textbook's σ²(X'X)⁻¹ for least squares, and the inverse
of the Fisher information for a classifier, whose dispersion is 1.
"""

from typing import NamedTuple

import numpy as np

from .._data.arrays import EPS, Array
from .._data.design import Design
from .._model.problem import Problem
from .._solvers.result import PROMISE
from .columns import Columns, examine_columns
from .goodness import degrees_of_freedom, dispersion_of, goodness_of_fit, r_squared
from .objective import Expansion, Objective
from .sandwich import sandwich
from .separation import settle
from .terms import Gaps, estimate_terms, significance
from .uncertainty import Uncertainty, critical_value, times

_HARMLESS = 0.1  # a distance from the optimum, in standard errors


class Analysis(NamedTuple):
    terms: dict[str, Array]  # each has a row for each score, and a column for each term
    statistics: dict[str, float]
    uncertainty: Uncertainty
    columns: Columns
    gaps: Gaps
    is_penalised: bool
    is_perfect: bool
    shortfall: tuple[float, float] | None


def analyse(
    problem: Problem,
    theta: Array,
    level: float,
    is_robust: bool,
    class_factors: Array | None,
    has_weights: bool,
) -> Analysis:
    design, is_classifier = problem.design, problem.loss.predicts_classes
    S, l2 = design.moments.weight, problem.penalty.l2[1:, 0] / problem.loss_weight
    is_penalised = bool(l2[design.norms > 0].any())
    columns = examine_columns(design, l2)
    objective, beta = Objective(problem, columns.axes), problem.to_beta(theta)
    fitted = end = objective.expand_at_fit(beta)
    if is_classifier:
        objective, end = settle(objective, fitted)
    if end is not fitted:
        beta = objective.all_scores(columns.axes.basis @ end.gamma)

    L, flat = end.inverse_root_and_flat_directions()
    inverse = times(L, L.T)
    shrinkage = times(inverse, objective.penalty) if is_penalised else np.zeros((0, 0))
    n_parameters, df_residual = degrees_of_freedom(problem, end.gamma.size, shrinkage)
    dispersion, unknown = dispersion_of(objective, fitted, df_residual), flat
    if is_robust:
        covariance, missed = sandwich(objective, end.gamma, L, class_factors)
        unknown = np.linalg.qr(np.hstack([flat, missed]))[0]
    else:
        covariance = inverse * (dispersion / S)
        if is_penalised:
            covariance = times(times(covariance, end.loss_hessian), inverse)

    df = None if is_classifier else df_residual
    q = np.nan if is_penalised else critical_value(level, df)
    uncertainty = Uncertainty(
        *_origin_and_offset(design),
        basis=columns.axes.basis,
        baseline=float(problem.baseline[0]),
        beta=beta,
        covariance=covariance,
        inverse_hessian=inverse / S,
        unknown=unknown,
        null_space=columns.null_space,
        slack=columns.slack,
        dispersion=dispersion,
        n_parameters=n_parameters,
        critical_value=q,
    )
    coef, errors, gaps = estimate_terms(problem, theta, uncertainty, flat)
    vif = np.tile(np.append(np.nan, columns.vif), (len(coef), 1))
    is_centred = design.fit_intercept or columns.hold_constant
    statistics = {
        "df_model": n_parameters - len(coef) * is_centred,
        "df_residual": df_residual,
        "r2": r_squared(problem, fitted.loss, is_centred),
        "condition_number": columns.condition_number,
        **goodness_of_fit(problem, fitted.loss, n_parameters, df_residual, has_weights),
    }
    rounding = _rounding(problem, theta)
    gap = fitted.cost - end.cost + end.gap() - rounding
    return Analysis(
        significance(coef, errors, q, df) | {"vif": vif},
        statistics,
        uncertainty,
        columns,
        gaps,
        is_penalised,
        is_perfect=not is_classifier and fitted.loss <= rounding,
        shortfall=_shortfall(problem, fitted, gap, dispersion),
    )


def _origin_and_offset(design: Design) -> tuple[Array, Array]:
    """Split the centre of X as the sums over the rows do, to keep its last digits."""
    p, moments = design.n_features, design.moments
    if not design.fit_intercept:
        return np.zeros(p), np.zeros(p)
    origin = moments.safe_origin()
    return origin[:p], moments.mean_from(origin)[:p]


def _rounding(problem: Problem, theta: Array) -> float:
    """Return the mean squared error that rounding alone can leave in a regression."""
    noise = problem.design.noise() @ np.abs(theta[1:, 0])
    return float(noise + 2 * EPS * abs(problem.baseline[0])) ** 2


def _shortfall(
    problem: Problem, fitted: Expansion, gap: float, dispersion: float
) -> tuple[float, float] | None:
    """Return the gap as a share of the cost and in standard errors, if it matters.

    No estimate is further from the optimum than sqrt(2 S gap / dispersion) of its own
    standard errors. A fit that keeps the solvers' promise passes in any case, which is
    judged here on scales that wild targets cannot inflate.
    """
    loss, S = problem.loss, problem.design.moments.weight
    cost = min(fitted.cost, (loss.epsilon or np.inf) ** 2)
    if gap <= PROMISE * cost + 1e-14 * (fitted.gamma**2).sum():
        return None
    distance = np.sqrt(2 * S * gap / dispersion) if dispersion else np.nan
    return None if distance <= _HARMLESS else (gap / fitted.cost, distance)
