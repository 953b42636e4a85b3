"""Poisson, gamma and Tweedie regression: linear models for counts and amounts."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import Tags

from ._data.arrays import Array
from ._data.chunked import AnyRows
from ._data.design import Design
from ._estimator.base import LinearRegressor, PenaltyKind, to_score
from ._estimator.docs import shared_docs
from ._estimator.inputs import Encoder, one_column, tweedie_targets
from ._estimator.objective import Objective, objective_of
from ._estimator.parameters import explains_other_spellings, rules_for
from ._estimator.solved import SolvedRegressor
from ._estimator.tables import check_time_units
from ._model.losses import TweedieLoss
from ._model.problem import Problem
from ._solvers.driver import Result
from ._solvers.settings import Settings

_POWERS = {"poisson": 1.0, "gamma": 2.0}


class LogLinearRegressor(LinearRegressor):
    """What `GLMRegressor` and its search share: their targets and their predictions."""

    family: Any
    penalty = PenaltyKind()
    set_params = explains_other_spellings(LinearRegressor.set_params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags

    @shared_docs
    @explains_other_spellings
    def predict(self, X: Any) -> Any:
        """Predict the mean of the target, ``exp(X @ coef_ + intercept_)``.

        {rows_to_predict}

        Returns
        -------
        ndarray of shape (n_samples,)
            Computed in float64, and returned as float32 if X is. Lazy for Dask input.
            After a fit to rates, multiply by the exposure to get counts.
        """
        return self._from_scores(X, np.exp)

    @shared_docs
    @explains_other_spellings
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return D², the share of the deviance that the features explain.

        It is R² with the family's deviance in place of the squared error.

        {rows_to_score}

        Returns
        -------
        float
            The score: 1 is perfect, and 0 is as good as predicting the mean of y.
        """
        check_time_units(self, y, "y", reset=False)
        scores, y, weights = to_score(self._log_means, X, y, sample_weight)
        loss = self._tweedie_loss()
        Y, _ = tweedie_targets(loss.power, one_column(y), weights)
        if len(Y) != len(scores):
            raise ValueError(f"X has {len(scores)} rows, but y has {len(Y)}.")
        if weights is not None:  # the loss of a row that is left out may be infinite
            kept = weights > 0
            scores, Y, weights = scores[kept], Y[kept], weights[kept]
        return _explained_share(loss, scores, Y[:, 0], weights)

    def _log_means(self, X: Any) -> Any:
        if type(self).predict is LogLinearRegressor.predict:
            return self._from_scores(X, exact=True)
        return np.log(self.predict(X))  # a subclass's own

    def _tweedie_loss(self) -> TweedieLoss:
        return TweedieLoss(_POWERS.get(self.family, self.family))

    def _encoder(self) -> Encoder:
        return partial(tweedie_targets, self._tweedie_loss().power)

    def _read_all(self, X: Any, y: Any, sample_weight: Any, **how: Any) -> AnyRows:
        rows = super()._read_all(X, y, sample_weight, **how)
        if not has_positive_target(rows):
            raise ValueError(
                "y is zero in every row, so the log of its mean is minus infinity, and "
                "there is nothing to fit. Include rows with a positive count or amount."
            )
        return rows


def has_positive_target(rows: AnyRows) -> bool:
    """Rows without weight count too, since a bag may have drawn only zeros."""
    unweighted = rows.mapped(lambda part: replace(part, weights=None))
    return unweighted.over_chunks(lambda part: part.Y.any(), any)


def _explained_share(
    loss: TweedieLoss, scores: Array, y: Array, weights: Array | None
) -> float:
    """D² = 1 - deviance / (the deviance of the mean of y)."""

    def mean_loss(z: Array) -> float:
        return float(np.average(loss.evaluate(z[None], y)[0], weights=weights))

    if not y.size:
        raise ValueError("Every sample weight is zero, so there is nothing to score.")
    if y.min() == y.max():  # nothing to explain; R² has the same convention
        return float(np.allclose(np.exp(scores), y, rtol=1e-12, atol=0))
    null_scores = np.full(y.size, np.log(np.average(y, weights=weights)))
    return 1 - mean_loss(scores) / mean_loss(null_scores)


@shared_docs
class GLMRegressor(LogLinearRegressor, SolvedRegressor):
    """Poisson, gamma or Tweedie regression, for counts and amounts.

    Predicts ``exp(X @ coef_ + intercept_)``, so one more unit of a feature multiplies
    the prediction by the exponential of its coefficient. With sample weights s,
    minimises::

        sum(s * deviance) / (2 * sum(s))
        + alpha * l1_ratio * |w|_1 + alpha * (1 - l1_ratio) * |w|**2 / 2

    So ``alpha`` means what it does in :class:`~sklearn.linear_model.PoissonRegressor`,
    but its default is no penalty. For counts over different exposures, such as claims
    in years insured, pass the rate ``counts / exposure`` as y and the exposure as
    ``sample_weight``.

    Parameters
    ----------
    alpha : float, default=0.0
        The strength of the penalty. Without one, a feature that occurs only where y is
        zero has no finite optimum, and the fit warns and names it.
    {family}
    l1_ratio : float, default=0.0
        The share of the penalty that is L1.
    {fit_intercept}
    {penalty_options}
    {monotonic_cst}
    tol : float, default=1e-10
        Stop when the objective is estimated to be within this share of its optimum.
    max_iter : int, default=1000
        The most iterations of the solver.
    {warm_start}
    {verbose}

    Attributes
    ----------
    {single_coef}
    {newton_attributes}
    {features_in}

    Examples
    --------
    Young drivers (1) make three times as many claims a year as the others (0):

    >>> import numpy as np
    >>> from sklearn_chapter4 import GLMRegressor
    >>> X = [[0], [0], [1], [1]]
    >>> claims, years = np.array([1, 9, 4, 11]), np.array([20, 80, 10, 40])
    >>> model = GLMRegressor().fit(X, claims / years, sample_weight=years)
    >>> np.exp(model.coef_).round(4), model.predict([[0], [1]]).round(4)
    (array([3.]), array([0.1, 0.3]))
    """

    fit = explains_other_spellings(SolvedRegressor.fit)

    @explains_other_spellings
    def __init__(
        self,
        alpha: float = 0.0,
        *,
        family: str | float = "poisson",
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        penalty_weights: Any = None,
        standardize: bool = False,
        monotonic_cst: Any = None,
        tol: float = 1e-10,
        max_iter: int = 1000,
        warm_start: bool = False,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.family = family
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.penalty_weights = penalty_weights
        self.standardize = standardize
        self.monotonic_cst = monotonic_cst
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.verbose = verbose

    _rules = rules_for(__init__)

    def _objective(self) -> Objective:
        """Σ s deviance / (2 Σ s) + alpha * penalty."""
        return objective_of(self, self._tweedie_loss(), float(self.alpha))

    def _solver_settings(self) -> Settings:
        return Settings(self.tol, self.max_iter)

    def _details(self, result: Result, design: Design) -> dict[str, Any]:
        costs = np.array(result.costs)
        return {"solver_": result.method, "n_iter_": costs.size, "loss_curve_": costs}

    def _start(self, problem: Problem) -> Array | None:
        """Return the last fit's theta for a warm start, if it is of any use here."""
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        intercept = getattr(self, "intercept_", 0.0) * self.fit_intercept
        theta = np.append(intercept, self.coef_)[:, None]
        if theta.shape != problem.shape:
            return None
        theta = problem.penalty.prox(theta, 0.0)  # the signs may have changed
        # On other data, exp may overflow at the last fit.
        (cost,) = problem.costs([problem.to_beta(theta)])
        return theta if cost <= problem.null_model[1] else None
