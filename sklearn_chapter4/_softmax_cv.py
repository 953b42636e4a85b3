"""Logistic and softmax regression, with alpha chosen by cross-validation."""

from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from ._data.arrays import Array
from ._data.chunked import AnyRows
from ._data.design import Design, make_design
from ._data.folds import Folds
from ._estimator.base import PenaltyKind
from ._estimator.classifier import (
    LinearClassifier,
    class_factors,
    count_labels,
    require_two_classes,
)
from ._estimator.docs import shared_docs
from ._estimator.parameters import (
    SHARE,
    SHARES,
    InvalidParameterError,
    explains_other_spellings,
    rules_for,
)
from ._estimator.scoring import Given
from ._estimator.search import PathSearch
from ._estimator.warnings import warn
from ._model.losses import cross_entropy
from ._softmax import SoftmaxClassifier

_N_ALPHAS = 30
_STRATIFY = "Use stratified folds, and merge or drop any class with a single row."


@shared_docs
class SoftmaxClassifierCV(LinearClassifier, PathSearch):
    """:class:`SoftmaxClassifier` with alpha and l1_ratio chosen by cross-validation.

    It chooses what ``GridSearchCV`` over :class:`SoftmaxClassifier` would choose, but
    each fold follows the path from the largest alpha down, and the alphas share their
    work.

    Parameters
    ----------
    alphas : int or array-like, default=30
        The strengths of the penalty to try, each ``1 / C``, or how many to generate
        from the data. A generated grid ends where smaller alphas no longer help. A grid
        of your own is scored whole, and warns if it ends where the loss is still
        falling.
    Cs : int or array-like, default=None
        The grid as values of C, which is ``1 / alpha``, in place of ``alphas``.
    l1_ratio : float or list of float, default=0.0
        The shares of L1 in the penalty to try, from 0 to 1.
    cv : int, splitter or iterable of (train, test) indices, default=None
        The folds. None means 5 stratified folds, or fewer if no class has 5 rows.
    scoring : str or callable, default=None
        What the best alpha maximises. None is the negative log loss, which also
        decides between equal scores. Of two classes the second is the positive one,
        unless the scorer has a ``pos_label``.
    class_weight : dict or "balanced", default=None
        A factor on the sample weights of each class, in the fits but not in the
        scores. "balanced" gives every class of a training fold the same total.
    {newton_search}

    Attributes
    ----------
    {class_coef}
    C_ : float
        The inverse of ``alpha_``.
    {newton_search_attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_chapter4 import SoftmaxClassifierCV
    >>> X, y = load_wine(return_X_y=True)
    >>> model = SoftmaxClassifierCV(standardize=True).fit(X, y)
    >>> model.score_mean_.shape, model.score(X, y)
    ((30,), 1.0)
    """

    penalty = PenaltyKind()
    _plain_class = SoftmaxClassifier
    _default_score = "neg_log_loss"
    # On separable classes the held-out loss falls for ever as alpha does. This share of
    # the loss without features is as good as zero.
    _negligible = 1e-3
    set_params = explains_other_spellings(PathSearch.set_params)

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
        monotonic_cst: Any = None,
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
        self.monotonic_cst = monotonic_cst
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state

    _rules = rules_for(__init__, l1_ratio=SHARE | SHARES)

    def _read_all(self, X: Any, y: Any, sample_weight: Any, **how: Any) -> AnyRows:
        self.classes_, totals = count_labels(y, sample_weight)
        rows = super()._read_all(X, y, sample_weight, **how)
        require_two_classes(self.classes_)  # but a bag may give one no weight
        factors = class_factors(self.class_weight, self.classes_, totals)
        if factors is not None and not totals @ factors:
            raise ValueError(
                "class_weight is zero for every row that has weight, so there is "
                "nothing to fit. Give at least one class a positive weight."
            )
        return rows

    def _search(self, rows: AnyRows, given: Given) -> None:
        super()._search(rows, given)
        self.C_ = 1 / self.alpha_ if self.alpha_ else np.inf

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

    def _plain_model(self, alpha: float, l1_ratio: float) -> Any:
        model = super()._plain_model(alpha, l1_ratio)
        if self.Cs is not None:
            model.alpha = None
            model.C = 1 / alpha if alpha else np.inf
        model.classes_ = self.classes_
        return model

    def _folds(self, *how: Any) -> Folds:
        return _ClassFolds(self.classes_, self.class_weight, *how)


class _ClassFolds(Folds):
    """Class weights come from a fold's training rows, and apply to them alone."""

    def __init__(self, classes: Array, class_weight: Any, *folds: Any) -> None:
        super().__init__(*folds)
        self.classes = classes
        self.class_weight = class_weight
        self.factors_for: Any = partial(class_factors, class_weight, classes)
        self.warned: set[int] = set()  # a search may come back to a fold

    @property
    def whole(self) -> Design:
        rows = self.rows
        if self.class_weight is not None:
            rows = rows.reweighted(self.factors_for(self._totals(rows)))
        rows = rows.without_zero_weights()
        return make_design(rows, self.fit_intercept, gram=self.gram)

    def designs(self, fold: int) -> tuple[Design, Design]:
        train, test = self.sides(fold)
        totals = self._totals(train)
        if np.count_nonzero(totals) < 2:  # as in `fit`, a class may lack only weight
            unweighted = train.mapped(lambda rows: replace(rows, weights=None))
            present = self.classes[self._totals(unweighted) > 0]
            require_two_classes(present, "a training fold", _STRATIFY)
        if self.class_weight is not None:
            train = train.reweighted(self.factors_for(totals))
        if not totals.all():
            test = self._without_unseen(fold, test, totals > 0)
        return self.designs_of(train, test)

    def _totals(self, rows: AnyRows) -> Array:
        """Return the weight of each class."""
        add_up = cross_entropy(self.classes.size).totals
        return rows.over_chunks(
            lambda part: add_up(part.Y[:, 0], part.row_weights), sum
        )

    def _without_unseen(self, fold: int, test: AnyRows, is_seen: Array) -> AnyRows:
        """No alpha can predict a class that it was not shown: its loss is infinite."""
        is_tested = self._totals(test) > 0
        if not (unseen := self.classes[is_tested & ~is_seen].tolist()):
            return test
        problem = f"A training fold has no rows of the classes {unseen}"
        if not (is_tested & is_seen).any():
            raise ValueError(f"{problem}, and its test fold has no others. {_STRATIFY}")
        if fold not in self.warned:
            self.warned.add(fold)
            warn(
                f"{problem}, so their rows are left out of that fold's log loss. "
                f"{_STRATIFY}",
                UserWarning,
            )
        return test.reweighted(is_seen)
