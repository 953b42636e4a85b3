"""The lasso and the elastic net, with alpha chosen by cross-validation."""

from numbers import Integral
from typing import Any, Self

from ._elastic_net import ManualElasticNet, ManualLasso, solver_details
from ._estimator.alphas import grid_size
from ._estimator.base import LinearRegressor, PenaltyKind, fit_method
from ._estimator.docs import shared_docs
from ._estimator.inputs import one_column, read_all_rows
from ._estimator.parameters import SHARE, SHARES, rules_for
from ._estimator.search import AlphaSearch, Found
from ._solvers.settings import Settings


@shared_docs
class ManualElasticNetCV(LinearRegressor, AlphaSearch):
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
    {monotonic_cst}
    {alpha_rule}
    {lasso_scoring}

    Attributes
    ----------
    {coef}
    {search_attributes}
    l1_ratio_ : float
        The chosen l1_ratio. With several to try, ``mse_path_``, ``mse_mean_``,
        ``mse_std_error_`` and a generated ``alphas_`` gain a first axis for them.
    mse_path_ : ndarray of shape (n_alphas, n_folds)
        The mean squared error on each test fold.
    {score_attributes}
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

    @shared_docs
    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose alpha, then fit on all rows.

        Parameters
        ----------
        {X}
        {y}
        {sample_weight}
        {search_params}

        {self}
        """
        given = self._route(X, one_column(y), sample_weight, params)
        rows = read_all_rows(self, X, given.y, given.sample_weight)
        settings = Settings(self.tol, self.max_iter, n_strengths=grid_size(self.alphas))
        with self._searching(rows, given, settings, verbose=self.verbose) as search:
            search.n_jobs = self.n_jobs
            ratios = self._l1_ratios()
            found = search.find(ratios, self.alphas, self.eps, self.alpha_rule)
            self._keep(found)
            self._set(solver_details(search.refit(found.alpha, found.l1_ratio)))
        return self

    def _keep(self, found: Found) -> None:
        self.alpha_ = found.alpha
        self.l1_ratio_ = found.l1_ratio
        # As in scikit-learn, only several ratios get an axis of their own.
        kept = slice(None) if len(found.alphas) > 1 else 0
        self.alphas_ = found.alphas[kept if isinstance(self.alphas, Integral) else 0]
        self.mse_path_ = found.fold_losses.squeeze()
        self.mse_mean_, self.mse_std_error_ = found.loss.of(kept)
        if self.scoring is None:
            for name in "score_mean_", "score_std_error_", "best_score_":
                self.__dict__.pop(name, None)  # of an earlier fit
        else:
            self.score_mean_, self.score_std_error_ = found.score.of(kept)
            self.best_score_ = found.best_score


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
    {monotonic_cst}
    {alpha_rule}
    {lasso_scoring}

    Attributes
    ----------
    {coef}
    {search_attributes}
    mse_path_ : ndarray of shape (n_alphas, n_folds)
        The mean squared error on each test fold.
    {score_attributes}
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

    def _keep(self, found: Found) -> None:
        super()._keep(found)
        del self.l1_ratio_  # the lasso has none to choose
