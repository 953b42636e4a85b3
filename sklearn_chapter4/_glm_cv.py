"""Poisson, gamma and Tweedie regression, with alpha chosen by cross-validation."""

from typing import Any

from ._data.design import Design
from ._data.folds import Folds
from ._estimator.docs import shared_docs
from ._estimator.parameters import SHARE, SHARES, explains_other_spellings, rules_for
from ._estimator.search import PathSearch
from ._glm import GLMRegressor, LogLinearRegressor, has_positive_target


class _CountFolds(Folds):
    """Each training fold needs a y above zero, since it takes the log of their mean."""

    def designs(self, fold: int) -> tuple[Design, Design]:
        train, test = super().designs(fold)
        if train.moments.mean[-1] <= 0 and not has_positive_target(self.sides(fold)[0]):
            raise ValueError(
                "y is zero in every training row of a fold, so there is nothing to fit "
                "there. Spread the rows with a positive y over the folds, for example "
                "with cv=KFold(5, shuffle=True), or give GLMRegressor an alpha."
            )
        return train, test


@shared_docs
class GLMRegressorCV(LogLinearRegressor, PathSearch):
    """:class:`GLMRegressor` with alpha and l1_ratio chosen by cross-validation.

    It chooses what ``GridSearchCV`` over :class:`GLMRegressor` would choose, but each
    fold follows the path from the largest alpha down, and the alphas share their work.
    y holds counts, rates or amounts: zero or more, and above zero for the gamma family.
    For counts over different exposures, pass the rate as y and the exposure as
    ``sample_weight``, which then weighs the held-out rows too.

    Parameters
    ----------
    alphas : int or array-like, default=30
        The strengths of the penalty to try, or how many to generate from the data. A
        generated grid ends where smaller alphas no longer help. A grid of your own is
        scored whole, and warns if it ends where the deviance is still falling.
    {family}
    l1_ratio : float or list of float, default=0.0
        The shares of L1 in the penalty to try, from 0 to 1.
    cv : int, splitter or iterable of (train, test) indices, default=None
        The folds. None means 5 consecutive folds.
    scoring : str or callable, default=None
        What the best alpha maximises. None is minus the family's mean deviance, which
        also decides between equal scores.
    {newton_search}

    Attributes
    ----------
    {single_coef}
    {newton_search_attributes}

    Examples
    --------
    Two of twenty features bear on a count, and the lasso's penalty finds them:

    >>> import numpy as np
    >>> from sklearn_chapter4 import GLMRegressorCV
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(500, 20))
    >>> visits = rng.poisson(np.exp(1 + 0.5 * X[:, 3] - 0.4 * X[:, 7]))
    >>> model = GLMRegressorCV(l1_ratio=1, alpha_rule="1se").fit(X, visits)
    >>> np.flatnonzero(model.coef_).tolist()
    [3, 7]
    """

    _plain_class = GLMRegressor
    _folds = _CountFolds
    _default_score = "neg_mean_deviance"
    fit = explains_other_spellings(PathSearch.fit)

    @explains_other_spellings
    def __init__(
        self,
        *,
        alphas: Any = 30,
        family: str | float = "poisson",
        l1_ratio: Any = 0.0,
        cv: Any = None,
        scoring: Any = None,
        alpha_rule: str = "best",
        fit_intercept: bool = True,
        penalty_weights: Any = None,
        standardize: bool = False,
        monotonic_cst: Any = None,
        tol: float = 1e-10,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.alphas = alphas
        self.family = family
        self.l1_ratio = l1_ratio
        self.cv = cv
        self.scoring = scoring
        self.alpha_rule = alpha_rule
        self.fit_intercept = fit_intercept
        self.penalty_weights = penalty_weights
        self.standardize = standardize
        self.monotonic_cst = monotonic_cst
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state

    _rules = rules_for(__init__, l1_ratio=SHARE | SHARES)
