"""Ordinary least squares."""

from functools import cached_property
from typing import Any

import numpy as np

from ._data.arrays import Array
from ._data.design import Design
from ._estimator.docs import shared_docs
from ._estimator.objective import Objective, objective_of
from ._estimator.parameters import rules_for, share_of_objective
from ._estimator.solved import LeastSquaresModel
from ._model.losses import SquaredLoss
from ._solvers.driver import Result
from ._solvers.settings import Settings

# Singular values cost more than the rest of a fit, so their matrix is kept until they
# are asked for, unless it is so large (8 MB) that keeping it would cost more.
_MAX_KEPT_ENTRIES = 2**20


@shared_docs
class ManualLinearRegression(LeastSquaresModel):
    """Least squares, a drop-in for :class:`~sklearn.linear_model.LinearRegression`.

    Minimises ``sum(s * r**2)`` over residuals r with sample weights s. Of several
    equally good solutions it returns the one of least norm. The normal equation is
    used where it is accurate, and an orthogonal factorisation elsewhere.

    Parameters
    ----------
    {fit_intercept}
    {copy_X}
    tol : float or "auto", default="auto"
        For large sparse data and for signs: stop when the objective is within
        a share of its optimum: 1e-12 for "auto", and otherwise ``(tol / 30)**2``. It
        plays no part in deciding the rank.
    n_jobs : int, default=None
        Accepted for compatibility. Threads follow the BLAS limit, and the result is
        the same.
    {positive}
    {monotonic_cst}

    Attributes
    ----------
    {coef}
    rank_ : int or None
        The rank of the centred X, whatever the units of its columns. None where the
        solver is iterative.
    singular_ : ndarray of shape (min(n_samples, n_features),) or None
        Its singular values.
    {features_in}

    Examples
    --------
    >>> from sklearn_chapter4 import ManualLinearRegression
    >>> model = ManualLinearRegression().fit([[0], [1], [2]], [4, 7, 10])
    >>> print(model.intercept_.round(9), model.coef_.round(9))
    4.0 [3.]
    """

    _automatic_share = 1e-12  # of the objective, which tol="auto" may leave

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float | str = "auto",
        n_jobs: int | None = None,
        positive: bool = False,
        monotonic_cst: Any = None,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive
        self.monotonic_cst = monotonic_cst

    _rules = rules_for(__init__)

    def _objective(self) -> Objective:
        """Σ s r², divided by 2 Σ s."""
        return objective_of(self, SquaredLoss(), loss_weight=0.5)

    def _solver_settings(self) -> Settings:
        return Settings(share_of_objective(self.tol, self._automatic_share), 10_000)

    def _shaped(self, theta: Array, y_ndim: int = 1) -> dict[str, Any]:
        attributes = super()._shaped(theta, y_ndim)
        if y_ndim == 2:  # unlike its relatives, LinearRegression keeps a single column
            attributes["coef_"] = theta[1:].T.copy()
        return attributes

    def _details(self, result: Result, design: Design) -> dict[str, Any]:
        for name in "singular_", "_factor":
            self.__dict__.pop(name, None)
        if result.factor is None:
            return {"rank_": None, "singular_": None}
        moments, rank = design.moments, len(result.factor)
        count = max(min(moments.n_rows, moments.n_features), rank)
        self._factor = np.sqrt(moments.weight) * result.factor, count
        if result.factor.size > _MAX_KEPT_ENTRIES:
            return {"rank_": rank, "singular_": self.singular_}
        return {"rank_": rank}

    @cached_property
    def singular_(self) -> Array | None:
        """The singular values of the centred X, which may take longer than the fit."""
        if (kept := vars(self).get("_factor")) is None:
            raise AttributeError("singular_ is not there before the model is fitted.")
        factor, count = kept
        values = np.pad(np.linalg.svdvals(factor), (0, count - len(factor)))
        self.singular_ = values  # before the factor goes, for another thread's sake
        self.__dict__.pop("_factor", None)
        return values

    def __getstate__(self) -> dict[str, Any]:
        getattr(self, "singular_", None)  # a pickle holds the values, not the factor
        return super().__getstate__()
