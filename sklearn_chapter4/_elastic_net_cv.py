"""The lasso and the elastic net, with alpha chosen by cross-validation."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from ._data.arrays import Array
from ._data.folds import Folds
from ._data.prepare import threads_for
from ._elastic_net import solver_details
from ._estimator.base import fit_method
from ._estimator.callbacks import SILENT, Progress, reporting
from ._estimator.docs import shared_docs
from ._estimator.driver import Run, warn_if_short
from ._estimator.grids import (
    grid_size,
    is_still_falling,
    lasso_range,
    one_standard_error,
    warn_if_cut_short,
)
from ._estimator.inputs import one_column, read_all_rows, require_y
from ._estimator.parameters import SHARE, SHARES
from ._estimator.penalised import Solver, wants_moments
from ._estimator.search import AlphaSearch, fold_statistics

_MAX_EXTENSIONS = 3  # each lowers the end of a default grid a thousandfold


@shared_docs
class ManualElasticNetCV(AlphaSearch):
    """:class:`ManualElasticNet` with alpha and l1_ratio chosen by cross-validation.

    A drop-in for :class:`~sklearn.linear_model.ElasticNetCV`. Each fold follows the
    path from the largest alpha down. On tall data the rows are read once, and the folds
    are put together from their moments.

    Parameters
    ----------
    l1_ratio : float or list of float, default=0.5
        The shares of L1 in the penalty to try, from 0 to 1.
    {lasso_search}
    {fit_intercept}
    {coordinate_descent}
    {copy_X}
    {positive}
    {penalty_options}
    {alpha_rule}

    Attributes
    ----------
    {coef}
    {search_attributes}
    l1_ratio_ : float
        The chosen l1_ratio. With several to try, ``mse_path_``, ``mse_mean_``,
        ``mse_std_error_`` and a generated ``alphas_`` gain a first axis for them.
    mse_path_ : ndarray of shape (n_alphas, n_folds)
        The mean squared error on each test fold.
    {lasso_attributes}
    {features_in}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_chapter4 import ManualElasticNetCV
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = ManualElasticNetCV(l1_ratio=[0, 0.5, 1]).fit(X, y)
    >>> model.mse_path_.shape
    (3, 100, 5)
    """

    _rules = {"l1_ratio": SHARE | SHARES}

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float | str = "auto",
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-10,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        penalty_weights: Any = None,
        standardize: bool = False,
        alpha_rule: str = "best",
    ) -> None:
        self.l1_ratio = l1_ratio
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.cv = cv
        self.copy_X = copy_X
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.penalty_weights = penalty_weights
        self.standardize = standardize
        self.alpha_rule = alpha_rule

    @shared_docs
    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose alpha, then fit on all rows.

        Parameters
        ----------
        {X}
        {y}
        {sample_weight}
        **params : dict
            Metadata for the splitter, such as ``groups``. Needs metadata routing.

        {self}
        """
        routed = self._route(sample_weight, params)
        require_y(self, y)
        y = one_column(y)
        rows = read_all_rows(self, X, y, sample_weight)
        ratios = np.atleast_1d(np.asarray(self.l1_ratio, dtype=np.float64))
        tall = wants_moments(
            rows, has_l1=bool(ratios.any()), n_alphas=grid_size(self.alphas)
        )
        with threads_for(rows):
            folds = self._folds(rows, X, y, routed, tall)
            with reporting(self, X, y, sample_weight, len(folds)) as progress:
                self._choose_and_fit(_Search(self, folds, ratios), progress)
        return self

    def _choose_and_fit(self, search: "_Search", progress: Progress) -> None:
        ratios, folds = search.ratios, search.folds
        grids, errors = search.curves(progress)
        mean, std_error = fold_statistics(errors)
        k, i = divmod(int(mean.argmin()), mean.shape[1])
        if not search.is_automatic:
            search.check_edges(grids[k], mean[k], ratios[k])
        if self.alpha_rule == "1se":
            i = one_standard_error(grids[k], mean[k], std_error[k])
        penalty = self._penalty(ratios[k], folds.whole.moments)
        solution = search.solver.solve(folds.whole, penalty, grids[k, i])
        self._set(self._shaped(solution.coef, solution.intercept, 1))
        self._set(solver_details(solution))
        self._set({"alpha_": grids[k, i], **self._chosen_ratio(ratios[k])})
        is_shared = ratios.size == 1 or not isinstance(self.alphas, Integral)
        self.alphas_ = grids[0] if is_shared else grids
        self.mse_path_ = errors.squeeze()
        kept = 0 if ratios.size == 1 else slice(None)
        self.mse_mean_, self.mse_std_error_ = mean[kept], std_error[kept]
        warn_if_short(self, search.runs + solution.runs, "Raise max_iter, eps or tol.")

    def _chosen_ratio(self, ratio: float) -> dict[str, Any]:
        return {"l1_ratio_": ratio}


class _Search:
    """The error of every l1_ratio and alpha on every fold."""

    def __init__(self, model: ManualElasticNetCV, folds: Folds, ratios: Array) -> None:
        self.model, self.folds, self.ratios = model, folds, ratios
        self.solver = Solver(
            model.tol, model.max_iter, model.positive, n_alphas=grid_size(model.alphas)
        )
        self.is_automatic = isinstance(model.alphas, Integral) and model.eps == "auto"
        self.runs: list[Run] = []

    def curves(self, progress: Progress) -> tuple[Array, Array]:
        """Return the grids (ratios, alphas) and the errors (ratios, alphas, folds)."""
        grids = np.array([self._grid(ratio) for ratio in self.ratios])
        errors = self._errors(self.ratios, grids, progress)
        # Data with very little noise wants a smaller alpha than its units suggest.
        for _ in range(_MAX_EXTENSIONS * self.is_automatic):
            again = list(map(is_still_falling, grids, errors.mean(axis=2)))
            if not any(again):
                break
            grids[again] *= np.geomspace(1, 1e-3, grids.shape[1])
            errors[again] = self._errors(self.ratios[again], grids[again])
        return grids, errors

    def check_edges(self, grid: Array, mean: Array, ratio: float) -> None:
        def error_at(alpha: float) -> float:
            return self._errors(np.array([ratio]), np.array([[alpha]])).mean()

        null_error = self.folds.whole.null_errors[0]
        warn_if_cut_short(grid, mean, int(mean.argmin()), null_error, error_at)

    def _grid(self, ratio: float) -> Array:
        model, whole = self.model, self.folds.whole
        if not isinstance(model.alphas, Integral):
            return np.sort(np.asarray(model.alphas, dtype=np.float64))[::-1]
        penalty = model._penalty(ratio, whole.moments)
        high, low = lasso_range(whole, penalty, model.positive)
        low = low if self.is_automatic else high * float(model.eps)
        return np.geomspace(high, low, int(model.alphas))

    def _errors(
        self, ratios: Array, grids: Array, progress: Progress = SILENT
    ) -> Array:
        model = self.model
        parallel = Parallel(
            model.n_jobs,
            verbose=model.verbose,
            require="sharedmem",
            return_as="generator",
        )
        tasks = (delayed(self._fold)(k, ratios, grids) for k in range(len(self.folds)))
        errors = []
        for fold_errors in parallel(tasks):
            errors.append(fold_errors)
            progress.end(progress.begin("fold"))
        return np.stack(errors, axis=-1)

    def _fold(self, fold: int, ratios: Array, grids: Array) -> Array:
        train, test = self.folds.designs(fold)
        errors = []
        for ratio, grid in zip(ratios, grids, strict=True):
            penalty = self.model._penalty(ratio, train.moments)
            coefs, runs = self.solver.path(train, penalty, grid)
            self.runs += runs
            errors.append(test.errors_of(coefs, train)[:, 0])
        return np.array(errors)


@shared_docs
class ManualLassoCV(ManualElasticNetCV):
    """:class:`ManualLasso` with alpha chosen by cross-validation.

    A drop-in for :class:`~sklearn.linear_model.LassoCV`. Each fold follows the path
    from the largest alpha down. On tall data the rows are read once, and the folds are
    put together from their moments.

    Parameters
    ----------
    {lasso_search}
    {fit_intercept}
    {coordinate_descent}
    {copy_X}
    {positive}
    {penalty_options}
    {alpha_rule}

    Attributes
    ----------
    {coef}
    {search_attributes}
    mse_path_ : ndarray of shape (n_alphas, n_folds)
        The mean squared error on each test fold.
    {lasso_attributes}
    {features_in}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_chapter4 import ManualLassoCV
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = ManualLassoCV(alpha_rule="1se").fit(X, y)
    >>> print(model.alpha_.round(3), (model.coef_ != 0).sum())
    0.187 6
    """

    def __init__(
        self,
        *,
        eps: float | str = "auto",
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-10,
        copy_X: bool = True,
        cv: Any = None,
        verbose: int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        penalty_weights: Any = None,
        standardize: bool = False,
        alpha_rule: str = "best",
    ) -> None:
        super().__init__(
            l1_ratio=1.0,
            eps=eps,
            alphas=alphas,
            fit_intercept=fit_intercept,
            precompute=precompute,
            max_iter=max_iter,
            tol=tol,
            cv=cv,
            copy_X=copy_X,
            verbose=verbose,
            n_jobs=n_jobs,
            positive=positive,
            random_state=random_state,
            selection=selection,
            penalty_weights=penalty_weights,
            standardize=standardize,
            alpha_rule=alpha_rule,
        )

    def _chosen_ratio(self, ratio: float) -> dict[str, Any]:
        return {}
