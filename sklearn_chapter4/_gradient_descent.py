"""Linear regression by batch, mini-batch or stochastic gradient descent."""

from typing import Any, Self

from ._data.arrays import Array
from ._data.design import Design
from ._data.prepare import AnyRows
from ._estimator.base import LinearRegressor, fit_method
from ._estimator.counterparts import explains_other_spellings
from ._estimator.descent import DescentModel
from ._estimator.docs import shared_docs
from ._estimator.inputs import one_column, read_rows, require_y
from ._estimator.stored import AddedAttribute
from ._model.losses import HuberLoss, Loss, SquaredLoss
from ._model.problem import Problem
from ._solvers import huber
from ._solvers.dispatch import solve
from ._solvers.early_stopping import EarlyStopping
from ._solvers.settings import Settings

_NEEDS_EPSILON = (
    "with loss='huber' needs a number as epsilon, because None takes the median of all "
    "residuals. Fit a sample of the rows in memory, and pass its epsilon_."
)


class NeedsEpsilonError(ValueError, AttributeError):
    """Is an AttributeError too, so that `hasattr` tells whether a model can stream."""


class _IfEpsilonIsKnown:
    """Hides a method while the Huber loss has no number as its epsilon."""

    def __init__(self, method: Any) -> None:
        self.method = method

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        state = {} if model is None else vars(model)
        if state.get("loss") == "huber" and state["epsilon"] is None:
            raise NeedsEpsilonError(f"partial_fit {_NEEDS_EPSILON}")
        return self.method.__get__(model, owner)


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
    the same optimum: on all rows, conjugate gradients, or L-BFGS and Newton steps under
    an L1 penalty or the Huber loss; in batches, variance-reduced steps (SVRG). With
    early stopping, a decaying ``schedule`` or ``partial_fit``, it takes plain steps on
    scaled features. ``solver_`` names the method that ran.

    Parameters
    ----------
    {loss}
    alpha : float, default=0.0
        The strength of the penalty.
    l1_ratio : float, default=0.0
        The share of the penalty that is L1, applied as a proximal step.
    {fit_intercept}
    {penalty_options}
    {descent}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The coefficients, in float64.
    intercept_ : float
        The intercept.
    epsilon_ : float or None
        Where the Huber loss turned into a line; None for the squared error.
    {descent_attributes}
    {features_in}

    Examples
    --------
    >>> from sklearn_chapter4 import GDRegressor
    >>> X, y = [[0], [1], [2]], [4, 7, 10]
    >>> model = GDRegressor(learning_rate=0.1, max_iter=1000, tol=None).fit(X, y)
    >>> print(model.intercept_.round(6), model.coef_.round(6))
    4.0 [3.]
    """

    epsilon_: Any = AddedAttribute()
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

    @_IfEpsilonIsKnown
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
        goes_on = hasattr(self, "t_")
        how = {"reset": not goes_on, "may_be_weightless": goes_on}
        rows = self._read(X, y, sample_weight, **how)
        return self._descend(rows, (X, y, sample_weight), goes_on)

    def _read(self, X: Any, y: Any, sample_weight: Any, **how: Any) -> AnyRows:
        require_y(self, y)
        return read_rows(self, X, one_column(y), sample_weight, **how)

    def _read_held_out(self, X: Any, y: Any, sample_weight: Any) -> AnyRows:
        return self._read(X, y, sample_weight, reset=False)

    def _loss(self) -> Loss:
        epsilon = vars(self).get("epsilon_")
        return SquaredLoss() if epsilon is None else HuberLoss(epsilon)

    def _settle_loss(self, rows: AnyRows) -> None:
        if self.loss != "huber":
            self.epsilon_ = None
        elif self.epsilon is not None:
            self.epsilon_ = float(self.epsilon)
        elif rows.in_memory is None:
            raise NeedsEpsilonError(f"Dask input {_NEEDS_EPSILON}")
        else:
            self.epsilon_ = 1.0  # until `_tuned` has found it

    def _problem(self, design: Design, *penalty: Any, **more: Any) -> Problem:
        problem = super()._problem(design, *penalty, **more)
        return huber.about_the_median(problem) if problem.loss.epsilon else problem

    def _tuned(
        self, problem: Problem, settings: Settings, start: Array, test: Design | None
    ) -> Problem:
        """Find ε by fits that nothing watches or records."""
        how, theta = settings.descent, start
        if self.loss != "huber" or self.epsilon is not None:
            return problem
        is_exact = how.is_accelerated and not how.batch_size  # from any start
        trial = settings._replace(descent=how._replace(store_path=False))

        def refit(epsilon: float) -> Array:
            nonlocal theta
            self.epsilon_, watchers = epsilon, []
            if test is not None and self.early_stopping:
                watchers = [
                    EarlyStopping(self._problem(test, 0), self.n_iter_no_change)
                ]
            there = huber.with_epsilon(problem, epsilon)
            theta = solve(there, trial, theta if is_exact else start, watchers).theta
            return (
                theta if not watchers or watchers[0].best is None else watchers[0].best
            )

        is_noisy = how.batch_size or self.early_stopping
        self.epsilon_ = huber.find_epsilon(
            problem, start, refit, 0.005 if is_noisy else 1e-6
        )
        return huber.with_epsilon(problem, self.epsilon_)

    def _effective_alpha(self) -> float:
        return 2 * self.alpha

    def _shaped(self, theta: Array, y_ndim: int = 1) -> dict[str, Any]:
        return {"coef_": theta[..., 1:, 0].copy(), "intercept_": theta[..., 0, 0] + 0.0}
