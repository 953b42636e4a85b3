"""From a problem and its fitted θ to the numbers of a summary.

H is the Hessian of the summed cost, made of the loss's H₀ and the penalty's. The
classical covariance is

    dispersion H⁻¹ H₀ H⁻¹.

Without a penalty that is the textbook's σ²(X'X)⁻¹ for least squares, and the inverse
of the Fisher information for a classifier or for counts, whose dispersion is 1.
`sandwich` has the other kinds.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.special import gammaln, xlogy
from sklearn.utils import Bunch

from .._data.arrays import EPS, Array
from .._data.design import Design
from .._data.rows import Rows, Sums
from .._model.losses import Loss
from .._model.problem import Problem
from .._solvers.driver import PROMISE
from .columns import Columns, examine_columns
from .expansion import (
    CostOnAxes,
    Expansion,
    Piece,
    information,
    limit_of,
    power_of,
    usual_curvature,
)
from .sandwich import Sampling, sandwich
from .uncertainty import (
    Gaps,
    Uncertainty,
    critical_value,
    estimate_terms,
    overall_test,
    significance,
    times,
)

_HARMLESS = 0.1  # a distance from the optimum, in standard errors


class Analysis(NamedTuple):
    terms: dict[str, Array]  # each has a row for each score, and a column for each term
    statistics: dict[str, float]  # those that apply to the model
    overall_test: Bunch | None
    uncertainty: Uncertainty
    columns: Columns
    gaps: Gaps
    mean_weight: float
    is_penalised: bool
    is_perfect: bool
    pearson: float  # the residuals' estimate of the dispersion
    shortfall: tuple[float, float] | None


def analyse(
    problem: Problem, theta: Array, level: float, sampling: Sampling, has_errors: bool
) -> Analysis:
    """Without `has_errors`, all that rests on the noise is NaN."""
    design, loss = problem.design, problem.loss
    l2 = problem.penalty.l2[1:, 0] / (problem.loss_weight * usual_curvature(problem))
    is_penalised = bool(l2[design.norms > 0].any())
    columns = examine_columns(design, l2)
    cost, beta = CostOnAxes(problem, columns), problem.to_beta(theta)
    fitted = end = cost.expand_at_fit(beta)
    if (limit := limit_of(problem, beta, fitted)) is not None:
        cost, beta = CostOnAxes(problem, columns, exact=True), limit
        end = cost.expand_at_fit(beta)

    L, flat = end.inverse_root_and_flat_directions()
    inverse = times(L, L.T)
    shrinkage = times(inverse, cost.penalty) if is_penalised else np.zeros((0, 0))
    k, df_residual = _degrees_of_freedom(problem, sampling, end.gamma.size, shrinkage)
    pearson = _pearson(cost, fitted, df_residual) if has_errors else np.nan
    dispersion, df = pearson, df_residual
    if has_known_noise(loss):
        # Sampling weights have no scale of their own, so a mean one counts as a row.
        dispersion = design.moments.mean_weight if sampling.rows_are_draws else 1.0
    if sampling.clusters:
        df = min(sampling.n_clusters) - 1

    unknown = flat
    if sampling.kind == "classical" or not has_errors:
        covariance = inverse * (dispersion / cost.weight)
        if is_penalised:
            covariance = times(times(covariance, end.loss_hessian), inverse)
    else:
        covariance, confined = sandwich(cost, end, L, sampling, k)
        if confined.size:
            confined /= np.linalg.norm(confined, axis=0)
            unknown = orth(np.hstack([flat, confined]), rcond=1e-6)

    floor = _floor(cost, end, pearson) if has_errors and not is_penalised else 0.0
    df_of_tests = None if has_known_noise(loss) else float(df)
    uncertainty = Uncertainty(
        origin=design.moments.safe_origin()[: design.n_features] * design.fit_intercept,
        offset=design.by_rows.offset,
        basis=columns.basis,
        baseline=float(problem.baseline[0]),
        beta=beta,
        covariance=covariance,
        inverse_hessian=inverse / cost.weight,
        unknown=unknown,
        null_space=columns.null_space,
        slack=columns.slack,
        dispersion=dispersion,
        n_parameters=k,
        critical_value=np.nan if is_penalised else critical_value(level, df_of_tests),
        df=df_of_tests,
        floor=floor if sampling.clusters else None,
    )
    coef, errors, gaps = estimate_terms(
        problem, theta, uncertainty, flat if has_errors else flat[:, :0]
    )
    vif = np.tile(np.append(np.nan, columns.vif), (len(coef), 1))
    has_constant = columns.ones is not None
    statistics = {
        "df_model": k - len(coef) * has_constant,
        "df_residual": df_residual,
        "condition_number": columns.condition_number,
    }
    total = fitted.loss * cost.weight
    statistics |= _goodness_of_fit(
        problem, sampling, total, k, df_residual, dispersion, has_constant
    )
    rounding = _rounding(problem, theta)
    gap = fitted.cost - end.cost + end.gap() - rounding
    return Analysis(
        significance(coef, errors, uncertainty) | {"vif": vif},
        statistics,
        None if is_penalised else overall_test(uncertainty, end.gamma, columns.ones),
        uncertainty,
        columns,
        gaps,
        design.moments.mean_weight,
        is_penalised,
        is_perfect=not has_known_noise(loss) and fitted.loss <= rounding,
        pearson=pearson,
        shortfall=_shortfall(cost, fitted, gap, dispersion) if has_errors else None,
    )


def has_known_noise(loss: Loss) -> bool:
    """The variance of a class or of a Poisson count follows from its prediction."""
    return loss.predicts_classes or power_of(loss) == 1


def _degrees_of_freedom(
    problem: Problem, sampling: Sampling, size: int, shrinkage: Array
) -> tuple[float, float]:
    """Return the effective number of parameters, and what is left for the residuals.

    With F = H⁻¹ H₀ = I - `shrinkage`, the first is trace(F): for ridge, the sum of
    d² / (d² + α) over the singular values d of X. A classifier has n - trace(F) left.
    A regression has n - trace(2F - F²), the expected sum of squared residuals per σ².
    """
    n, k = _n_observations(problem, sampling), float(size - np.trace(shrinkage))
    if problem.loss.predicts_classes:
        return k, n - k if n >= k else np.nan
    return k, n - size + float(np.vdot(shrinkage, shrinkage.T))


def _n_observations(problem: Problem, sampling: Sampling) -> float:
    moments = problem.design.moments
    are_counts = problem.loss.predicts_classes and not sampling.rows_are_draws
    return moments.weight if are_counts else float(moments.n_rows)


def _pearson(cost: CostOnAxes, fitted: Expansion, df_residual: float) -> float:
    """dispersion = Σ s slope² / curvature / df_residual.

    For counts and amounts that is Pearson's Σ s (y - μ)² / μ^p / df_residual. For least
    squares it is 2σ², with σ² = Σ s r² / df_residual. The Huber loss has no curvature
    beyond ε, so the mean curvature stands for every row's.
    """
    loss = cost.loss
    if loss.predicts_classes or df_residual <= 0:
        return np.nan
    if loss.is_quadratic:
        return 2 * cost.weight * fitted.loss / df_residual

    def sums(piece: Piece) -> Sums:
        squares = piece.slopes[0] ** 2
        curvatures = information(loss, piece.scores, piece.y, piece.slopes)[0]
        if not loss.epsilon:
            np.divide(squares, curvatures, out=squares, where=squares > 0)
        return squares @ piece.s, curvatures @ piece.s

    squares, curvature = cost.over_rows(sums, fitted.gamma)
    if loss.epsilon:
        squares /= curvature / cost.weight or np.nan
    return squares / df_residual


def _floor(cost: CostOnAxes, end: Expansion, pearson: float) -> float:
    """Return the clustered variance, per inverse Hessian, that stands for zero.

    The gradients of all clusters add up to zero, and so do those within a cluster that
    has a term of its own. What is left of them is rounding, and the gradient of a fit
    that is not quite at the optimum, whose square is twice its gap.
    """
    left_over = 10 * 2 * cost.weight * end.gap()
    usual = cost.problem.design.moments.mean_weight if np.isnan(pearson) else pearson
    return float(np.clip(left_over, 1e-10 * usual, 1e-4 * usual))


def _goodness_of_fit(
    problem: Problem,
    sampling: Sampling,
    total: float,
    k: float,
    df_residual: float,
    dispersion: float,
    has_constant: bool,
) -> dict[str, float]:
    """`total` is Σ s loss. AIC = 2k - 2 log L and BIC = k log(n) - 2 log L."""
    design, loss = problem.design, problem.loss
    unit = design.moments.mean_weight if sampling.rows_are_draws else 1.0
    if loss.is_quadratic:
        found = _of_least_squares(design, total, sampling.has_weights, has_constant)
        if df_residual > 0:
            found["residual_std"] = np.sqrt(total / unit / df_residual)
    elif loss.predicts_classes:
        null = design.moments.weight * problem.null_model[1]
        found = {"log_likelihood": -total, "pseudo_r2": _explained(total, null)}
    elif power_of(loss):
        found = _of_counts_or_amounts(problem, total, unit, has_constant)
        found["dispersion"] = dispersion / unit
    else:
        return {}
    log_likelihood = found.pop("log_likelihood", np.nan)
    if sampling.rows_are_draws:  # the weighted sum is no likelihood of the rows drawn
        return found
    return found | {
        "log_likelihood": log_likelihood,
        "aic": 2 * k - 2 * log_likelihood,
        "bic": k * np.log(_n_observations(problem, sampling)) - 2 * log_likelihood,
    }


def _explained(loss: float, null: float) -> float:
    return 1 - loss / null if null else np.nan


def _of_least_squares(
    design: Design, squares: float, has_weights: bool, has_constant: bool
) -> dict[str, float]:
    """R² = 1 - MSE / var(y), or with no constant in the model, 1 - MSE / mean(y²).

    For normal noise of variance σ² / s, log L = (Σ log s - n - n log(2π Σ s r²/n)) / 2.
    """
    moments, n = design.moments, design.moments.n_rows
    null = moments.spread[-1] ** 2 if has_constant else design.null_errors[0]
    logs = 0.0
    if has_weights:
        logs = design.source.over_chunks(lambda it: np.log(it.row_weights).sum(), sum)
    with np.errstate(divide="ignore"):
        log_likelihood = (logs - n - n * np.log(2 * np.pi * squares / n)) / 2
    r2 = _explained(squares / moments.weight, null)
    return {"r2": r2, "log_likelihood": log_likelihood}


def _of_counts_or_amounts(
    problem: Problem, total: float, unit: float, has_constant: bool
) -> dict[str, float]:
    """The deviance is 2 Σ s loss. The null model predicts the mean of y.

    As in R, the null deviance of a model with no constant is that of predicting 1. For
    the Poisson counts c = s y, log L = Σ (c log c - c - log c!) - deviance / 2.
    """
    design, loss = problem.design, problem.loss

    def sums(rows: Rows) -> Array:
        y, s = rows.Y[:, 0], rows.row_weights / unit
        at_one = 0.0 if has_constant else loss.evaluate(np.zeros((1, y.size)), y)[0] @ s
        counts = s * y
        saturated = xlogy(counts, counts) - counts - gammaln(counts + 1)
        return np.array([at_one, saturated.sum()])

    at_one, saturated = design.source.over_chunks(sums, sum)
    total, at_mean = total / unit, design.moments.weight * problem.null_model[1] / unit
    found = {
        "deviance": 2 * total,
        "null_deviance": 2 * (at_mean if has_constant else at_one),
    }
    if has_known_noise(loss):
        found["log_likelihood"] = saturated - total
        found["pseudo_r2"] = _explained(total - saturated, at_mean - saturated)
    return found


def _rounding(problem: Problem, theta: Array) -> float:
    """Return the mean squared error that rounding alone can leave in the scores."""
    noise = problem.design.noise() @ np.abs(theta[1:, 0])
    if power_of(problem.loss):  # the solver sees only the first digits of such a loss
        return float(noise) ** 2 + 10 * EPS
    return float(noise + 2 * EPS * abs(problem.baseline[0])) ** 2


def _shortfall(
    cost: CostOnAxes, fitted: Expansion, gap: float, dispersion: float
) -> tuple[float, float] | None:
    """Return the gap as a share of the cost and in standard errors, if it matters.

    No estimate is further from the optimum than sqrt(2 S gap / dispersion) of its own
    standard errors, for the total weight S. A fit that keeps the solvers' promise
    passes in any case, which is judged here on scales that wild targets cannot inflate.
    """
    tame_cost = min(fitted.cost, (cost.loss.epsilon or np.inf) ** 2)
    if gap <= PROMISE * tame_cost + 1e-14 * (fitted.gamma**2).sum():
        return None
    distance = np.sqrt(2 * cost.weight * gap / dispersion) if dispersion else np.nan
    return None if distance <= _HARMLESS else (gap / fitted.cost, distance)
