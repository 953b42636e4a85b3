"""The lasso and the elastic net."""

from typing import Any, Self

import numpy as np
from sklearn.utils.metadata_routing import UNUSED

from ._data.design import Design
from ._estimator.base import PenaltyKind, as_csr
from ._estimator.docs import shared_docs
from ._estimator.objective import Objective, objective_of
from ._estimator.parameters import COUNT, NONE, rules_for
from ._estimator.solved import LeastSquaresModel
from ._model.losses import SquaredLoss
from ._solvers.driver import Result
from ._solvers.settings import Settings


@shared_docs
class ManualElasticNet(LeastSquaresModel):
    """The elastic net, a drop-in for :class:`~sklearn.linear_model.ElasticNet`.

    Over residuals r with sample weights s, minimises::

        sum(s * r**2) / (2 * sum(s))
        + alpha * l1_ratio * |w|_1 + alpha * (1 - l1_ratio) * |w|**2 / 2

    Parameters
    ----------
    alpha : float, default=1.0
        The strength of the penalty. Zero is least squares.
    l1_ratio : float, default=0.5
        The share of the penalty that is L1: 1 is the lasso, 0 is ridge.
    {warm_start}
    {lasso_options}

    Attributes
    ----------
    {coef}
    {lasso_attributes}

    Examples
    --------
    >>> from sklearn_chapter4 import ManualElasticNet
    >>> X, y = [[0, 1], [1, 0], [2, 1], [3, 0]], [0, 2, 4, 6]
    >>> ManualElasticNet(alpha=1.0).fit(X, y).coef_.round(4)
    array([1.1429, 0.    ])
    """

    __metadata_request__fit = {"check_input": UNUSED}
    penalty = PenaltyKind()

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-10,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        penalty_weights: Any = None,
        standardize: bool = False,
        monotonic_cst: Any = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.penalty_weights = penalty_weights
        self.standardize = standardize
        self.monotonic_cst = monotonic_cst

    _rules = rules_for(__init__, max_iter=COUNT | NONE)

    @shared_docs
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        check_input: bool = True,
        **params: Any,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        {X}
        {Y}
        {sample_weight}
        check_input : bool, default=True
            Accepted for compatibility. The checks cost no pass over X, so they are
            always made.
        **params : dict
            Metadata that callbacks request, such as ``X_val``. Needs metadata routing.

        {self}
        """
        return super().fit(X, y, sample_weight, **params)

    @property
    def sparse_coef_(self) -> Any:
        """The coefficients in CSR format, a row for each target."""
        return as_csr(np.atleast_2d(self.coef_))

    def _objective(self) -> Objective:
        """Σ s r² / (2 Σ s) + alpha * penalty."""
        alpha = np.asarray(self.alpha, dtype=np.float64)
        return objective_of(self, SquaredLoss(), alpha, loss_weight=0.5)

    def _solver_settings(self) -> Settings:
        return Settings(self.tol, self.max_iter or 1000)

    def _details(self, result: Result, design: Design) -> dict[str, Any]:
        """A direct solve is one round, with no gap."""
        n_targets = result.theta.shape[1]
        gaps = np.array([part.gap for part in result.targets] or [0.0] * n_targets)
        counts = [part.n_iter for part in result.targets] or [1] * n_targets
        if n_targets == 1:
            return {"dual_gap_": gaps[0], "n_iter_": counts[0]}
        return {"dual_gap_": gaps, "n_iter_": counts}


@shared_docs
class ManualLasso(ManualElasticNet):
    """The lasso, a drop-in for :class:`~sklearn.linear_model.Lasso`.

    Minimises ``sum(s * r**2) / (2 * sum(s)) + alpha * |w|_1`` over residuals r with
    sample weights s. Coefficients that are zero at the optimum are exactly zero.

    Parameters
    ----------
    alpha : float, default=1.0
        The strength of the penalty. Zero is least squares.
    {warm_start}
    {lasso_options}

    Attributes
    ----------
    {coef}
    {lasso_attributes}

    Examples
    --------
    >>> from sklearn_chapter4 import ManualLasso
    >>> X, y = [[0, 1], [1, 0], [2, 1], [3, 0]], [0, 2, 4, 6]
    >>> ManualLasso(alpha=0.5).fit(X, y).coef_.round(4)
    array([1.6, 0. ])
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-10,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        penalty_weights: Any = None,
        standardize: bool = False,
        monotonic_cst: Any = None,
    ) -> None:
        super().__init__(
            alpha,
            l1_ratio=1.0,
            fit_intercept=fit_intercept,
            precompute=precompute,
            max_iter=max_iter,
            copy_X=copy_X,
            tol=tol,
            warm_start=warm_start,
            positive=positive,
            random_state=random_state,
            selection=selection,
            penalty_weights=penalty_weights,
            standardize=standardize,
            monotonic_cst=monotonic_cst,
        )
