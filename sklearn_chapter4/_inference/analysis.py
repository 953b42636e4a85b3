"""From a problem and its fitted θ to the numbers of a summary.

H is the Hessian of the summed cost, made of the loss's H₀ and the penalty's. The
classical covariance is

    dispersion H⁻¹ H₀ H⁻¹.

Without a penalty that is the textbook's σ²(X'X)⁻¹ for least squares, and the inverse
of the Fisher information for a classifier or for counts, whose dispersion is 1.
`sandwich` has the other kinds.
"""

import numpy as np
from scipy.linalg import orth
from scipy.special import gammaln, xlogy

from .._data.arrays import EPS, Array
from .._data.rows import Rows, Sums
from .._model.problem import Problem
from .._solvers.driver import PROMISE
from .expansion import CostOnAxes, Piece
from .sandwich import Sampling, sandwich
from .uncertainty import Estimates, Uncertainty, critical_value, overall_test, times

_HARMLESS = 0.1  # a distance from the optimum, in standard errors


class Analysis:
    """All that a summary shows. Without `has_errors`, what rests on noise is NaN."""

    def __init__(
        self, problem: Problem, theta: Array, sampling: Sampling, has_errors: bool
    ) -> None:
        self.problem, self.sampling, self.has_errors = problem, sampling, has_errors
        self.design, self.loss = design, loss = problem.design, problem.loss
        # The variance of a class or of a Poisson count follows from its prediction.
        self.has_known_noise = loss.predicts_classes or loss.power == 1
        are_counts = loss.predicts_classes and not sampling.rows_are_draws
        self.n = design.moments.weight if are_counts else float(design.moments.n_rows)
        # Sampling weights have no scale of their own, so a mean one counts as a row.
        self.unit = design.moments.mean_weight if sampling.rows_are_draws else 1.0

        cost, beta = CostOnAxes(problem), problem.to_beta(theta)
        self.is_penalised = bool(cost.axes.l2[design.norms > 0].any())
        self.has_constant = cost.axes.ones is not None
        self.fitted = end = cost.expand_at(beta)
        if (limit := cost.limit_of(beta, end)) is not None:
            cost.sum_on_axes()
            beta, end = limit, cost.expand_at(limit)
        self.cost, self.end = cost, end

        L, flat = end.inverse_root_and_flat_directions()
        inverse = times(L, L.T)
        self.k, self.df_residual = self._degrees_of_freedom(inverse)
        self.pearson = self._pearson() if has_errors else np.nan
        self.dispersion = self.unit if self.has_known_noise else self.pearson
        df = min(sampling.n_clusters) - 1 if sampling.clusters else self.df_residual
        df_of_tests = None if self.has_known_noise else float(df)
        q = np.nan if self.is_penalised else critical_value(sampling.level, df_of_tests)
        covariance, unknown = self._covariance(inverse, L, flat)
        self.uncertainty = fit = Uncertainty(
            origin=design.moments.safe_origin()[:-1] * design.fit_intercept,
            offset=design.by_rows.offset,
            basis=cost.axes.basis,
            baseline=float(problem.baseline[0]),
            beta=beta,
            covariance=covariance,
            inverse_hessian=inverse / cost.weight,
            unknown=unknown,
            null_space=cost.axes.null_space,
            slack=cost.axes.slack,
            dispersion=self.dispersion,
            n_parameters=self.k,
            critical_value=q,
            df=df_of_tests,
            floor=self._floor() if sampling.clusters else None,
        )
        self.terms = Estimates(problem, theta, fit, flat if has_errors else flat[:, :0])
        self.overall_test = (
            None if self.is_penalised else overall_test(fit, end.gamma, cost.axes.ones)
        )
        # The mean squared error that rounding alone can leave in the scores.
        noise = float(design.noise() @ np.abs(theta[1:, 0]))
        self.rounding = (noise + 2 * EPS * abs(fit.baseline)) ** 2
        if loss.power:  # the solver sees only the first digits of such a loss
            self.rounding = noise**2 + 10 * EPS

    def _degrees_of_freedom(self, inverse: Array) -> tuple[float, float]:
        """Return the effective number of parameters, and what the residuals have left.

        With F = H⁻¹ H₀ = I - shrinkage, the first is trace(F): for ridge, the sum of
        d² / (d² + α) over the singular values d of X. A classifier has n - trace(F)
        left. A regression has n - trace(2F - F²), the expected Σ r² per σ².
        """
        n, size, shrinkage = self.n, len(inverse), np.zeros((0, 0))
        if self.is_penalised:
            shrinkage = times(inverse, self.cost.penalty)
        k = float(size - np.trace(shrinkage))
        if self.loss.predicts_classes:
            return k, n - k if n >= k else np.nan
        return k, n - size + float(np.vdot(shrinkage, shrinkage.T))

    def _pearson(self) -> float:
        """The residuals' estimate of the dispersion is Σ s slope² / curvature / df.

        For counts and amounts that is Pearson's Σ s (y - μ)² / μ^p / df. For least
        squares it is 2σ², with σ² = Σ s r² / df. The Huber loss has no curvature beyond
        ε, so the mean curvature stands for every row's.
        """
        cost, loss = self.cost, self.loss
        if loss.predicts_classes or self.df_residual <= 0:
            return np.nan
        if loss.is_quadratic:
            return 2 * cost.weight * self.fitted.loss / self.df_residual

        def sums(piece: Piece) -> Sums:
            squares, curvatures = piece.slopes[0] ** 2, piece.curvatures[0]
            if not loss.epsilon:
                np.divide(squares, curvatures, out=squares, where=squares > 0)
            return squares @ piece.s, curvatures @ piece.s

        squares, curvature = cost.over_rows(sums, self.fitted.gamma)
        if loss.epsilon:
            squares /= curvature / cost.weight or np.nan
        return squares / self.df_residual

    def _covariance(self, inverse: Array, L: Array, flat: Array) -> tuple[Array, Array]:
        """Return that of gamma, and orthonormal directions in which it says nothing."""
        if self.sampling.kind == "classical" or not self.has_errors:
            covariance = inverse * (self.dispersion / self.cost.weight)
            if self.is_penalised:
                covariance = times(times(covariance, self.end.loss_hessian), inverse)
            return covariance, flat
        covariance, confined = sandwich(self.cost, self.end, L, self.sampling, self.k)
        confined /= np.linalg.norm(confined, axis=0)
        return covariance, orth(np.hstack([flat, confined]), rcond=1e-6)

    def _floor(self) -> float:
        """Return the clustered variance, per inverse Hessian, that stands for zero.

        The gradients of all clusters add up to zero, and so do those within a cluster
        that has a term of its own. What is left of them is rounding, and the gradient
        of a fit that is not quite at the optimum, whose square is twice its gap.
        """
        if self.is_penalised or not self.has_errors:
            return 0.0
        left_over = 10 * 2 * self.cost.weight * self.end.gap()
        usual = np.nan_to_num(self.pearson, nan=self.design.moments.mean_weight)
        return float(np.clip(left_over, 1e-10 * usual, 1e-4 * usual))

    def statistics(self) -> dict[str, float]:
        """Return those that apply. AIC = 2k - 2 log L and BIC = k log(n) - 2 log L."""
        total = self.fitted.loss * self.cost.weight  # Σ s loss
        found = {
            "df_model": self.k - len(self.terms.coef) * self.has_constant,
            "df_residual": self.df_residual,
            "condition_number": self.cost.axes.condition_number,
        }
        if self.loss.is_quadratic:
            found |= self._of_least_squares(total)
        elif self.loss.predicts_classes:
            null = self.design.moments.weight * self.problem.null_model[1]
            found |= {"log_likelihood": -total, "pseudo_r2": _explained(total, null)}
        elif self.loss.power:
            found |= self._of_counts_or_amounts(total / self.unit)
        if self.sampling.rows_are_draws:  # the weighted sum is no likelihood of those
            found["log_likelihood"] = np.nan
        misfit = -2 * found.get("log_likelihood", np.nan)
        found |= {"aic": 2 * self.k + misfit, "bic": self.k * np.log(self.n) + misfit}
        return {name: float(value) for name, value in found.items()}

    def _of_least_squares(self, squares: float) -> dict[str, float]:
        """R² = 1 - MSE / var(y), or with no constant in the model, 1 - MSE / mean(y²).

        For normal noise of variance σ²/s, log L = (Σ log s - n - n log(2π Σ s r²/n))/2.
        """
        design, moments, n, logs = self.design, self.design.moments, self.n, 0.0
        null = moments.spread[-1] ** 2 if self.has_constant else design.null_errors[0]
        if self.sampling.has_weights:
            logs = design.source.over_chunks(lambda r: np.log(r.row_weights).sum(), sum)
        with np.errstate(divide="ignore"):
            return {
                "log_likelihood": (logs - n - n * np.log(2 * np.pi * squares / n)) / 2,
                "r2": _explained(squares / moments.weight, null),
                "residual_std": np.sqrt(self.pearson / 2 / self.unit),
            }

    def _of_counts_or_amounts(self, total: float) -> dict[str, float]:
        """The deviance is 2 Σ s loss. The null model predicts the mean of y.

        As in R, the null deviance of a model with no constant is that of predicting 1.
        For Poisson counts c = s y, log L = Σ (c log c - c - log c!) - deviance / 2.
        """
        design, loss, unit = self.design, self.loss, self.unit

        def sums(rows: Rows) -> Array:
            y, s = rows.Y[:, 0], rows.row_weights / unit
            at_one, counts = loss.evaluate(np.zeros((1, y.size)), y)[0] @ s, s * y
            saturated = xlogy(counts, counts) - counts - gammaln(counts + 1)
            return np.array([at_one, saturated.sum()])

        at_one, saturated = design.source.over_chunks(sums, sum)
        at_mean = design.moments.weight * self.problem.null_model[1] / unit
        found = {
            "deviance": 2 * total,
            "null_deviance": 2 * (at_mean if self.has_constant else at_one),
            "dispersion": self.dispersion / unit,
        }
        if self.has_known_noise:
            found["log_likelihood"] = saturated - total
            found["pseudo_r2"] = _explained(total - saturated, at_mean - saturated)
        return found

    def shortfall(self) -> tuple[float, float] | None:
        """Return the gap as a share of the cost and in standard errors, if it matters.

        No estimate is further from the optimum than sqrt(2 S gap / dispersion) of its
        standard errors, for the total weight S. A fit that keeps the solvers' promise
        passes in any case, judged here on scales that wild targets cannot inflate.
        """
        fitted = self.fitted
        gap = fitted.cost - self.end.cost + self.end.gap() - self.rounding
        tame_cost = min(fitted.cost, (self.loss.epsilon or np.inf) ** 2)
        if gap <= PROMISE * tame_cost + 1e-14 * (fitted.gamma**2).sum():
            return None
        distance = np.sqrt(2 * self.cost.weight * gap / (self.dispersion or np.nan))
        return None if distance <= _HARMLESS else (gap / fitted.cost, distance)


def _explained(loss: float, null: float) -> float:
    return 1 - loss / null if null else np.nan
