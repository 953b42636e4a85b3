"""Poisson, gamma and Tweedie regression: linear models for counts and amounts."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import d2_tweedie_score
from sklearn.utils import Tags, check_consistent_length

from ._data.arrays import Array
from ._data.chunked import AnyRows
from ._estimator.base import LinearRegressor, PenaltyKind
from ._estimator.docs import shared_docs
from ._estimator.inputs import Encoder, one_column, tweedie_targets
from ._estimator.objective import Objective, objective_of
from ._estimator.parameters import explains_other_spellings, rules_for
from ._estimator.solved import SolvedRegressor
from ._model.losses import TweedieLoss
from ._model.problem import Problem
from ._solvers.settings import Settings

_POWERS = {"poisson": 1.0, "gamma": 2.0}
_RANGE_OF_MEANS = 1e-300, 1e300  # the metric refuses the 0 and inf that exp may reach


class LogLinearRegressor(LinearRegressor):
    """What `GLMRegressor` and its search share: their targets and their predictions."""

    family: Any
    _mean = np.exp
    penalty = PenaltyKind()
    set_params = explains_other_spellings(LinearRegressor.set_params)
    predict = explains_other_spellings(LinearRegressor.predict)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags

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
        means, y, weights = self._predicted_and_true(X, y, sample_weight)
        power = self._tweedie_loss().power
        y = tweedie_targets(power, one_column(y), weights)[0][:, 0]
        means = means.clip(*_RANGE_OF_MEANS)
        check_consistent_length(means, y)
        counted = slice(None) if weights is None else weights > 0
        if np.unique(y[counted]).size == 1:  # nothing to explain; as in R², 1 or 0
            return float(np.allclose(means[counted], y[counted], rtol=1e-12, atol=0))
        return d2_tweedie_score(y, means, sample_weight=weights, power=power)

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

    def _start(self, problem: Problem) -> Array | None:
        if (theta := super()._start(problem)) is None:
            return None
        theta = problem.penalty.prox(theta, 0.0)  # the signs may have changed
        # On other data, exp may overflow at the last fit.
        (cost,) = problem.costs([problem.to_beta(theta)])
        return theta if cost <= problem.null_model[1] else None
