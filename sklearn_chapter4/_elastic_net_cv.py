"""The lasso and the elastic net, with alpha chosen by cross-validation."""

from typing import Any

import numpy as np

from ._elastic_net import ManualElasticNet, ManualLasso
from ._estimator.base import LinearRegressor, PenaltyKind
from ._estimator.docs import shared_docs
from ._estimator.parameters import SHARE, SHARES, rules_for
from ._estimator.search import Found, PathSearch


@shared_docs
class ManualElasticNetCV(LinearRegressor, PathSearch):
    """:class:`ManualElasticNet` with alpha and l1_ratio chosen by cross-validation.

    A drop-in for :class:`~sklearn.linear_model.ElasticNetCV`. Each fold follows the
    path from the largest alpha down. On tall data the rows are read once, and the folds
    are put together from their moments.

    Parameters
    ----------
    l1_ratio : float or list of float, default=0.5
        The shares of L1 in the penalty to try, from 0 to 1.
    {lasso_search}

    Attributes
    ----------
    {coef}
    {search_attributes}
    l1_ratio_ : float
        The chosen l1_ratio. With several to try, ``mse_path_``, ``mse_mean_``,
        ``mse_std_error_`` and a generated ``alphas_`` gain a first axis for them.
    {lasso_search_attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_chapter4 import ManualElasticNetCV
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = ManualElasticNetCV(l1_ratio=[0, 0.5, 1]).fit(X, y)
    >>> model.mse_path_.shape
    (3, 100, 5)
    """

    penalty = PenaltyKind()
    _plain_class: Any = ManualElasticNet
    _default_score = "neg_mean_squared_error"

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
        monotonic_cst: Any = None,
        alpha_rule: str = "best",
        scoring: Any = None,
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
        self.monotonic_cst = monotonic_cst
        self.alpha_rule = alpha_rule
        self.scoring = scoring

    _rules = rules_for(__init__, l1_ratio=SHARE | SHARES)

    def _has_axis_for_ratios(self) -> bool:
        return np.size(self.l1_ratio) > 1  # as in scikit-learn, a list of one has none

    def _keep_curves(self, found: Found, kept: Any) -> None:
        self.mse_path_ = found.fold_losses.squeeze()
        self.mse_mean_, self.mse_std_error_ = found.loss.of(kept)
        super()._keep_curves(found, kept)
        if self.scoring is None:
            del self.score_mean_, self.score_std_error_, self.best_score_


@shared_docs
class ManualLassoCV(ManualElasticNetCV):
    """:class:`ManualLasso` with alpha chosen by cross-validation.

    A drop-in for :class:`~sklearn.linear_model.LassoCV`. Each fold follows the path
    from the largest alpha down. On tall data the rows are read once, and the folds are
    put together from their moments.

    Parameters
    ----------
    {lasso_search}

    Attributes
    ----------
    {coef}
    {search_attributes}
    {lasso_search_attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_chapter4 import ManualLassoCV
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = ManualLassoCV(alpha_rule="1se").fit(X, y)
    >>> print(model.alpha_.round(3), (model.coef_ != 0).sum())
    0.187 6
    """

    _plain_class = ManualLasso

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
        monotonic_cst: Any = None,
        alpha_rule: str = "best",
        scoring: Any = None,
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
            monotonic_cst=monotonic_cst,
            alpha_rule=alpha_rule,
            scoring=scoring,
        )

    _rules = rules_for(__init__)
