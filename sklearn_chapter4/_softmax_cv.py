"""Logistic and softmax regression, with alpha chosen by cross-validation."""

from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np

from ._data.arrays import Array
from ._data.design import Design
from ._data.folds import Folds
from ._data.prepare import AnyRows, make_design
from ._estimator.base import fit_method
from ._estimator.classifier import LinearClassifier, require_two_classes
from ._estimator.counterparts import explains_other_spellings
from ._estimator.docs import shared_docs
from ._estimator.inputs import one_column, read_all_rows, require_y
from ._estimator.labels import class_factors, count_labels, encode_labels
from ._estimator.parameters import SHARE, SHARES, InvalidParameterError
from ._estimator.search import AlphaSearch, Search, grid_size
from ._estimator.warnings import warn
from ._softmax import SoftmaxClassifier
from ._solvers.settings import Settings

_N_ALPHAS = 30


@shared_docs
class SoftmaxClassifierCV(LinearClassifier, AlphaSearch):
    """:class:`SoftmaxClassifier` with alpha and l1_ratio chosen by cross-validation.

    It chooses what ``GridSearchCV`` over :class:`SoftmaxClassifier` would choose, but
    each fold follows the path from the largest alpha down, and the alphas share their
    work.

    Parameters
    ----------
    alphas : int or array-like, default=30
        The strengths of the penalty to try, each ``1 / C``, or how many to generate
        from the data. A grid of your own warns if it ends where the loss is still
        falling.
    {Cs}
    l1_ratio : float or list of float, default=0.0
        The shares of L1 in the penalty to try, from 0 to 1.
    cv : int, splitter or iterable of (train, test) indices, default=None
        The folds. None means 5 stratified folds, or fewer if no class has 5 rows.
    scoring : str or callable, default=None
        What the best alpha maximises. None is the negative log loss, which also
        decides between equal scores.
    alpha_rule : {"best", "1se"}, default="best"
        Keep the alpha with the best mean score, or the largest alpha whose mean score
        is within one standard error of the best.
    class_weight : dict or "balanced", default=None
        A factor on the sample weights of each class, in the fits but not in the
        scores. "balanced" gives every class of a training fold the same total.
    {fit_intercept}
    {penalty_options}
    tol : float, default=1e-10
        Stop each fit when the cost is estimated to be within this share of its
        optimum.
    max_iter : int, default=1000
        The most iterations of each fit.
    n_jobs : int, default=None
        How many folds to work on at once, in threads.
    random_state : int or RandomState, default=None
        Accepted for compatibility. Nothing is random, so the result is the same.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
        The coefficients of the final fit on all rows, in float64.
    intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
        Its intercepts.
    alpha_ : float
        The chosen alpha.
    C_ : float
        Its inverse.
    l1_ratio_ : float
        The chosen l1_ratio. For a list of them, ``score_mean_``, ``score_std_error_``
        and a generated ``alphas_`` gain a first axis.
    alphas_ : ndarray of shape (n_alphas,)
        The alphas tried, descending.
    score_mean_ : ndarray of shape (n_alphas,)
        The mean score of each over the folds. Higher is better.
    score_std_error_ : ndarray of shape (n_alphas,)
        Its standard error.
    best_score_ : float
        The mean score of the chosen alpha.
    solver_ : str
        The method of the final fit.
    n_iter_ : int
        Its iterations.
    loss_curve_ : ndarray of shape (n_iter,)
        The objective after each of them.
    {features_in}

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_chapter4 import SoftmaxClassifierCV
    >>> X, y = load_wine(return_X_y=True)
    >>> model = SoftmaxClassifierCV(standardize=True).fit(X, y)
    >>> model.score_mean_.shape, model.score(X, y)
    ((30,), 1.0)
    """

    _rules = {"l1_ratio": SHARE | SHARES}
    _candidate = SoftmaxClassifier
    _default_score = "neg_log_loss"
    # On separable classes the held-out loss falls for ever as alpha does.
    _negligible = 1e-3
    _kept = "alpha_ l1_ratio_ alphas_ score_mean_ score_std_error_ best_score_".split()
    set_params = explains_other_spellings(AlphaSearch.set_params)
    alpha_: float

    @explains_other_spellings
    def __init__(
        self,
        *,
        alphas: Any = _N_ALPHAS,
        Cs: Any = None,
        l1_ratio: Any = 0.0,
        cv: Any = None,
        scoring: Any = None,
        alpha_rule: str = "best",
        class_weight: Any = None,
        fit_intercept: bool = True,
        penalty_weights: Any = None,
        standardize: bool = False,
        tol: float = 1e-10,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.alphas = alphas
        self.Cs = Cs
        self.l1_ratio = l1_ratio
        self.cv = cv
        self.scoring = scoring
        self.alpha_rule = alpha_rule
        self.class_weight = class_weight
        self.fit_intercept = fit_intercept
        self.penalty_weights = penalty_weights
        self.standardize = standardize
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state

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
            Metadata for the splitter and the scorer, such as ``groups``. Needs metadata
            routing.

        {self}
        """
        require_y(self, y)
        y = one_column(y)
        self.classes_, totals = count_labels(y, sample_weight)
        encode = partial(encode_labels, self.classes_, None)
        rows = read_all_rows(self, X, y, sample_weight, encode=encode)
        require_two_classes(totals * self._factors(totals))
        search = Search(self, rows, (X, y, sample_weight), params)
        with search.running(np.array(self.l1_ratio, dtype=np.float64, ndmin=1)):
            found, result = search.choose(
                self._grid(), keep_ratio_axis=np.ndim(self.l1_ratio) > 0
            )
            self._set({name: found[name] for name in self._kept})
            self.C_ = 1 / self.alpha_ if self.alpha_ else np.inf
            self.solver_, self.n_iter_ = result.method, result.n_iter
            self.loss_curve_ = np.array(result.costs)
        return self

    def _grid(self) -> Any:
        """Return the alphas or their number, whichever way they were given."""
        if self.Cs is None:
            return self.alphas
        if not np.array_equal(self.alphas, _N_ALPHAS):
            raise InvalidParameterError(
                "Got both alphas and Cs. They give the same grid, as alpha = 1 / C, so "
                "give only one."
            )
        return self.Cs if isinstance(self.Cs, Integral) else 1 / np.asarray(self.Cs)

    def _solver_settings(self) -> Settings:
        return Settings(self.tol, self.max_iter, n_strengths=grid_size(self._grid()))

    def _factors(self, totals: Array) -> Array:
        factors = class_factors(self.class_weight, self.classes_, totals)
        return np.ones(totals.size) if factors is None else factors

    def _totals(self, rows: AnyRows) -> Array:
        """Return the weight of each class."""
        add_up = self._loss().totals
        return rows.over_chunks(
            lambda part: add_up(part.Y[:, 0], part.row_weights), sum
        )

    def _whole(self, folds: Folds) -> Design:
        rows = folds.rows
        if self.class_weight is not None:
            rows = rows.reweighted(self._factors(self._totals(rows)))
        rows = rows.without_zero_weights()
        return make_design(rows, self.fit_intercept, gram=folds.gram)

    def _fold(self, folds: Folds, k: int) -> tuple[Design, Design]:
        """Class weights come from the training rows, and apply to them alone."""
        train, test = folds.sides(k)
        totals = self._totals(train)
        factors = self._factors(totals)
        require_two_classes(totals * factors, "a training fold", _STRATIFY)
        if self.class_weight is not None:
            train = train.reweighted(factors)
        if not totals.all():
            test = self._without_unseen(test, totals > 0)
        return folds.designs_of(train, test)

    def _without_unseen(self, test: AnyRows, is_seen: Array) -> AnyRows:
        """No alpha can predict a class that it was not shown: its loss is infinite."""
        is_tested = self._totals(test) > 0
        if not (unseen := self.classes_[is_tested & ~is_seen].tolist()):
            return test
        problem = f"A training fold has no rows of the classes {unseen}"
        if not (is_tested & is_seen).any():
            raise ValueError(f"{problem}, and its test fold has no others. {_STRATIFY}")
        warn(
            f"{problem}, so their rows are left out of that fold's log loss. "
            f"{_STRATIFY}",
            UserWarning,
        )
        return test.reweighted(is_seen)


_STRATIFY = "Use stratified folds, and merge or drop any class with a single row."
