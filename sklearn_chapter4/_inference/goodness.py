"""How well a model fits: its degrees of freedom, its noise, and its likelihood."""

import numpy as np

from .._data.arrays import Array
from .._data.rows import Rows, Sums
from .._model.problem import Problem, Scorer
from .objective import Expansion, Objective


def degrees_of_freedom(
    problem: Problem, size: int, shrinkage: Array
) -> tuple[float, float]:
    """Return the effective number of parameters, and what is left for the residuals.

    With F = H⁻¹ H₀ = I - `shrinkage`, the first is trace(F): for ridge, the sum of
    d² / (d² + α) over the singular values d of X. A classifier has S - trace(F) left.
    A regression has n - trace(2F - F²), the expected sum of squared residuals per σ².
    """
    moments, n_parameters = problem.design.moments, float(size - np.trace(shrinkage))
    if problem.loss.predicts_classes:
        return n_parameters, moments.weight - n_parameters
    return n_parameters, moments.n_rows - size + float(np.vdot(shrinkage, shrinkage.T))


def dispersion_of(objective: Objective, fitted: Expansion, df_residual: float) -> float:
    """dispersion = Σ s slope² / (df_residual * mean curvature).

    For least squares that is 2σ², with σ² = Σ s r² / df_residual. In a classifier, the
    probabilities fix the noise, and it is 1.
    """
    if objective.loss.predicts_classes:
        return 1.0
    if df_residual <= 0:
        return np.nan
    design = objective.view.design
    if objective.loss.is_quadratic:
        return 2 * design.moments.weight * fitted.loss / df_residual
    squares, curvature = objective.over_rows(_slope_sums, fitted.gamma, 1)
    mean_curvature = curvature / design.moments.weight or np.nan
    return squares / (df_residual * mean_curvature)


def _slope_sums(block: Rows, model: Scorer) -> Sums:
    slopes, s = model.evaluate(block)[1], block.row_weights
    return slopes[0] ** 2 @ s, model.loss.curvatures(slopes)[0] @ s


def r_squared(problem: Problem, loss: float, is_centred: bool) -> float:
    """R² = 1 - MSE / var(y), or with no constant in the model, 1 - MSE / mean(y²)."""
    design = problem.design
    total = design.moments.spread[-1] ** 2 if is_centred else design.null_errors[0]
    return 1 - loss / total if total and problem.loss.is_quadratic else np.nan


def goodness_of_fit(
    problem: Problem, loss: float, k: float, df_residual: float, has_weights: bool
) -> dict[str, float]:
    """AIC = 2k - 2 log L and BIC = k log(n) - 2 log L, for k coefficients.

    For a classifier, log L = -Σ s cross-entropy. For normal noise of variance σ² / s,
    log L = (Σ log s - n - n log(2π Σ s r² / n)) / 2. The Huber loss has no L.
    """
    design = problem.design
    S, n = design.moments.weight, float(design.moments.n_rows)
    log_likelihood = residual_std = np.nan
    if problem.loss.predicts_classes:
        log_likelihood, n = -S * loss, S
    elif problem.loss.is_quadratic:
        logs = design.source.over_chunks(_log_weights, sum) if has_weights else 0.0
        with np.errstate(divide="ignore"):
            log_likelihood = (logs - n - n * np.log(2 * np.pi * S * loss / n)) / 2
        if df_residual > 0:
            residual_std = np.sqrt(S * loss / df_residual)
    return {
        "residual_std": residual_std,
        "log_likelihood": log_likelihood,
        "aic": 2 * k - 2 * log_likelihood,
        "bic": k * np.log(n) - 2 * log_likelihood,
    }


def _log_weights(rows: Rows) -> float:
    return np.log(rows.row_weights).sum()
