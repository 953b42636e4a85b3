"""Ridge regression."""

from typing import Any

import numpy as np

from ._data.design import Design
from ._estimator.docs import shared_docs
from ._estimator.objective import Objective, objective_of
from ._estimator.parameters import (
    NON_NEGATIVE,
    NON_NEGATIVES,
    one_of,
    rules_for,
    share_of_objective,
)
from ._estimator.solved import LeastSquaresModel
from ._estimator.tables import in_order_of
from ._model.losses import SquaredLoss
from ._solvers.driver import Result
from ._solvers.settings import Settings

# Ridge's names for algorithms that we lack, and what runs in their place.
_STAND_INS = {"lsqr": "sparse_cg", "sag": "auto", "saga": "auto", "lbfgs": "auto"}


@shared_docs
class ManualRidge(LeastSquaresModel):
    """Ridge regression, a drop-in for :class:`~sklearn.linear_model.Ridge`.

    Minimises ``sum(s * r**2) + alpha * |w|**2`` over residuals r with sample
    weights s.

    Parameters
    ----------
    alpha : float or array-like of shape (n_targets,), default=1.0
        The strength of the penalty. Zero is least squares. A pandas Series is matched
        to the columns of y by name.
    {fit_intercept}
    {copy_X}
    max_iter : int, default=None
        The most iterations of an iterative solver. None is 10,000.
    tol : float or "auto", default="auto"
        An iterative solver stops when the objective is within a share of its optimum:
        1e-14 for "auto", and otherwise ``(tol / 30)**2``, which is stricter than the
        same ``tol`` in ``Ridge``. Direct solvers are exact to rounding.
    solver : str, default="auto"
        "cholesky" solves the normal equation, or its dual for wide data, and turns to
        "svd", an orthogonal factorisation, when that would be inaccurate. "sparse_cg"
        and "lsqr" are conjugate gradients. "auto" is "cholesky", but on large sparse
        data it tries conjugate gradients first. "sag", "saga" and "lbfgs" mean "auto":
        the result is the same.
    {positive}
    {unused_random_state}
    {penalty_options}
    {monotonic_cst}

    Attributes
    ----------
    {coef}
    n_iter_ : ndarray of shape (n_targets,)
        Iterations for each target; 1 for a direct solver.
    solver_ : {"cholesky", "svd", "sparse_cg", "cd"}
        The method used; "cd" is coordinate descent, for coefficients with signs.
    {features_in}

    Examples
    --------
    >>> from sklearn_chapter4 import ManualRidge
    >>> ManualRidge(alpha=2).fit([[0], [1], [2]], [4, 7, 10]).coef_.round(9)
    array([1.5])
    """

    _automatic_share = 1e-14  # of the objective, which tol="auto" may leave

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float | str = "auto",
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        penalty_weights: Any = None,
        standardize: bool = False,
        monotonic_cst: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state
        self.penalty_weights = penalty_weights
        self.standardize = standardize
        self.monotonic_cst = monotonic_cst

    _rules = rules_for(
        __init__,
        alpha=NON_NEGATIVE | NON_NEGATIVES,
        solver=one_of("auto", "cholesky", "svd", "sparse_cg", *_STAND_INS),
    )

    def _objective(self) -> Objective:
        """Σ s r² + alpha |w|², divided by 2 Σ s."""
        alpha = in_order_of(getattr(self, "_target_labels", []), self.alpha)
        alpha = np.asarray(alpha, dtype=np.float64)
        return objective_of(
            self, SquaredLoss(), alpha, loss_weight=0.5, penalises_sum=True
        )

    def _solver_settings(self) -> Settings:
        share = share_of_objective(self.tol, self._automatic_share)
        method = _STAND_INS.get(self.solver, self.solver)
        return Settings(share, self.max_iter or 10_000, method)

    def _details(self, result: Result, design: Design) -> dict[str, Any]:
        counts = [part.n_iter for part in result.targets] or [1] * design.n_targets
        return {"n_iter_": np.array(counts), "solver_": result.method}
