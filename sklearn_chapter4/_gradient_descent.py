"""Linear regression by batch, mini-batch or stochastic gradient descent."""

from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from ._data.arrays import Array
from ._data.chunked import AnyRows
from ._estimator.base import LinearRegressor, PenaltyKind, fit_method
from ._estimator.descent import DescentModel
from ._estimator.docs import shared_docs
from ._estimator.objective import Objective, objective_of
from ._estimator.parameters import (
    NON_NEGATIVE,
    NONE,
    explains_other_spellings,
    rules_for,
)
from ._estimator.warnings import warn
from ._model.losses import HuberLoss, SquaredLoss
from ._model.problem import Problem
from ._solvers import huber
from ._solvers.descent.solve import first_theta
from ._solvers.dispatch import solve
from ._solvers.driver import Result
from ._solvers.early_stopping import EarlyStopping
from ._solvers.settings import Settings

_NEEDS_EPSILON = (
    "with loss='huber' needs a number as epsilon, because None takes the median of all "
    "residuals. Fit a sample of the rows in memory, and pass its epsilon_."
)
_COLLAPSED = (
    "The Huber loss's epsilon collapsed to {:.2g}, since half of the rows can be "
    "fitted exactly. The fit is one of least absolute deviations. Give epsilon a "
    "number, in the units of y."
)


def _can_stream(model: Any) -> bool:
    if model.loss == "huber" and model.epsilon is None:
        raise ValueError(f"partial_fit {_NEEDS_EPSILON}")
    return True


@shared_docs
class GDRegressor(LinearRegressor, DescentModel):
    """Linear regression by batch, mini-batch or stochastic gradient descent.

    Minimises the cost::

        MSE + 2 * alpha * (l1_ratio * |w|_1 + (1 - l1_ratio) * |w|**2 / 2)

    So ``alpha`` means what it does in :class:`ManualElasticNet` and
    :class:`~sklearn.linear_model.SGDRegressor`, and ``learning_rate`` what it does in
    the textbook: half of ``SGDRegressor``'s ``eta0``. A run that diverges raises a
    ``ValueError`` that names a stable rate; with ``tol=None`` it only warns, as long as
    it stays finite. With ``loss="huber"``, the mean Huber loss takes the place of the
    MSE, and a few wild targets no longer move the fit.

    A numeric ``learning_rate`` runs the textbook's steps. "auto" takes a faster way to
    the same optimum: on all rows, conjugate gradients, or Newton-type steps under an
    L1 penalty or the Huber loss; in batches, variance-reduced steps (SVRG). With early
    stopping, a decaying ``schedule`` or ``partial_fit``, it takes plain steps on scaled
    features. ``solver_`` names the method that ran.

    Parameters
    ----------
    loss : {"squared_error", "huber"}, default="squared_error"
        What a residual r costs. The Huber loss is ``r**2`` while ``abs(r)`` is at
        most ``epsilon``, and ``2 * epsilon * abs(r) - epsilon**2`` beyond, so an
        outlier pulls no harder than a row at ``epsilon``.
    epsilon : float, default=None
        Where the Huber loss turns from a parabola into a line, in the units of y.
        None is ``1.345 * median(abs(r)) / 0.6745`` of the final residuals, found by
        refitting. ``partial_fit`` and Dask input need a number.
    alpha : float, default=0.0
        The strength of the penalty.
    l1_ratio : float, default=0.0
        The share of the penalty that is L1, applied as a proximal step.
    {fit_intercept}
    {penalty_options}
    {descent}

    Attributes
    ----------
    {single_coef}
    epsilon_ : float or None
        Where the Huber loss turned into a line; None for the squared error.
    {descent_attributes}

    Examples
    --------
    >>> from sklearn_chapter4 import GDRegressor
    >>> X, y = [[0], [1], [2]], [4, 7, 10]
    >>> model = GDRegressor(learning_rate=0.1, max_iter=1000, tol=None).fit(X, y)
    >>> print(model.intercept_.round(6), model.coef_.round(6))
    4.0 [3.]
    """

    epsilon_: Any
    _epsilon_collapsed = False
    penalty = PenaltyKind()
    set_params = explains_other_spellings(DescentModel.set_params)

    @explains_other_spellings
    def __init__(
        self,
        *,
        loss: str = "squared_error",
        epsilon: float | None = None,
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        learning_rate: float | str = "auto",
        batch_size: int | None = None,
        sampling: str = "shuffle",
        schedule: Any = "auto",
        decay_steps: float = 1000,
        power_t: float = 0.25,
        max_iter: int = 1000,
        tol: float | str | None = "auto",
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = 20,
        fit_intercept: bool = True,
        penalty_weights: Any = None,
        standardize: bool = False,
        warm_start: bool = False,
        store_path: bool = False,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.loss = loss
        self.epsilon = epsilon
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.sampling = sampling
        self.schedule = schedule
        self.decay_steps = decay_steps
        self.power_t = power_t
        self.max_iter = max_iter
        self.tol = tol
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.fit_intercept = fit_intercept
        self.penalty_weights = penalty_weights
        self.standardize = standardize
        self.warm_start = warm_start
        self.store_path = store_path
        self.random_state = random_state
        self.verbose = verbose

    _rules = rules_for(__init__, tol=NON_NEGATIVE | NONE)

    def _objective(self) -> Objective:
        """MSE, or the mean Huber loss, + 2 alpha * penalty."""
        epsilon = getattr(self, "epsilon_", None)
        loss = SquaredLoss() if epsilon is None else HuberLoss(epsilon)
        return objective_of(self, loss, self.alpha, alpha_factor=2.0)

    def _descend(
        self, problem: Problem, settings: Settings, start: Any, held_out: Any = None
    ) -> Result:
        """Descend, after finding the Huber loss's ε if it is not given."""
        if self.loss != "huber" or self.epsilon is not None:
            return super()._descend(problem, settings, start, held_out)
        self.epsilon_ = self._find_epsilon(problem, settings, start, held_out)
        problem = huber.with_epsilon(problem, self.epsilon_)
        held_out = held_out and huber.with_epsilon(held_out, self.epsilon_)
        result = super()._descend(problem, settings, start, held_out)
        self._epsilon_collapsed = huber.has_collapsed(problem, result.theta)
        if self._epsilon_collapsed:
            warn(_COLLAPSED.format(self.epsilon_), UserWarning)
        return result

    @available_if(_can_stream)
    @shared_docs
    @fit_method
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Run one epoch on a chunk of rows, continuing the schedule.

        Parameters
        ----------
        {X}
        {y}
        {sample_weight}

        {self}
        """
        continues = hasattr(self, "t_")
        rows = self._read(
            X, y, sample_weight, reset=not continues, may_be_weightless=continues
        )
        self._descend_on_chunk(rows, continues)
        return self

    def _read(self, X: Any, y: Any, sample_weight: Any, **how: Any) -> AnyRows:
        """Read the rows to train on, and settle the loss that they get."""
        rows = super()._read(X, y, sample_weight, **how)
        self.epsilon_, self._epsilon_collapsed = None, False
        if self.loss == "huber":
            if self.epsilon is None and not rows.can_index:
                raise ValueError(f"Dask input {_NEEDS_EPSILON}")
            self.epsilon_ = float(self.epsilon or 1.0)  # until `_find_epsilon` has run
        return rows

    @np.errstate(over="ignore", invalid="ignore")
    def _find_epsilon(
        self, problem: Problem, settings: Settings, start: Any, held_out: Problem | None
    ) -> float:
        """Find ε from the residuals of fits that nothing watches or records."""
        how = settings.descent
        theta = start = first_theta(problem, how) if start is None else start
        is_exact = how.is_accelerated and not how.batch_size  # from any start
        trial = settings._replace(descent=how._replace(store_path=False))

        def refit(epsilon: float) -> Array:
            nonlocal theta
            watchers = []
            if held_out is not None and self.early_stopping:
                there = huber.with_epsilon(held_out, epsilon)
                watchers = [EarlyStopping(there, self.n_iter_no_change)]
            here = huber.with_epsilon(problem, epsilon)
            theta = solve(here, trial, theta if is_exact else start, watchers).theta
            best = watchers[0].best if watchers else None
            return theta if best is None else best

        is_noisy = how.batch_size or self.early_stopping
        return huber.find_epsilon(problem, start, refit, 0.005 if is_noisy else 1e-6)
