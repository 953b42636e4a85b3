"""Logistic and softmax regression."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin

from ._data.arrays import Array
from ._data.design import Centred, Design
from ._data.moments import Moments
from ._data.prepare import AnyRows, moments_of
from ._data.rows import Rows
from ._estimator.base import fit_method
from ._estimator.counterparts import (
    OTHER_SOLVERS,
    LikeLogisticRegression,
    explains_other_spellings,
)
from ._estimator.descent import Call, DescentModel
from ._estimator.descent_methods import Method
from ._estimator.docs import shared_docs
from ._estimator.driver import Run, warn
from ._estimator.inputs import one_column, read_rows, require_y
from ._estimator.labels import class_factors, count_labels, encode_labels, number_labels
from ._estimator.parameters import NON_NEGATIVE, NONE, InvalidParameterError, one_of
from ._estimator.stored import AddedAttribute
from ._solvers.cross_entropy import CrossEntropy
from ._solvers.newton.lbfgs import whitening_price
from ._solvers.newton.separation import is_unbounded
from ._solvers.objective import Objective


@shared_docs
class SoftmaxClassifier(ClassifierMixin, LikeLogisticRegression, DescentModel):
    """Softmax regression; logistic regression for two classes.

    The counterpart of :class:`~sklearn.linear_model.LogisticRegression`, with the same
    meaning of ``C`` and ``alpha``. With sample weights s, minimises::

        (sum(s * cross_entropy)
         + (l1_ratio * |W|_1 + (1 - l1_ratio) * |W|**2 / 2) / C) / sum(s)

    Parameters
    ----------
    C : float, default=1.0
        The inverse of the penalty's strength. ``np.inf`` is no penalty, and warns if
        the classes are separable.
    alpha : float, default=None
        The penalty's strength, ``1 / C``. Give one of the two, and leave the other at
        its default.
    l1_ratio : float, default=0.0
        The share of the penalty that is L1.
    solver : str, default="auto"
        "gd" is gradient descent, and "lbfgs" is preconditioned L-BFGS. "auto" is
        descent if a numeric ``learning_rate``, ``batch_size``, ``early_stopping`` or
        ``store_path`` is given, and otherwise the fastest: L-BFGS, or proximal Newton
        for an L1 penalty. Only descent has a ``schedule``. ``LogisticRegression``'s
        other names, such as "saga" and "liblinear", mean the fastest solver: the
        result is the same, except that the intercept is never penalised.
    class_weight : dict or "balanced", default=None
        A factor on the sample weights of each class. "balanced" gives every class the
        same total.
    {fit_intercept}
    {penalty_options}
    {descent}
    verbose : bool or int, default=0
        Print a line after each iteration.
    dual : bool, default=False
        Accepted for compatibility. The result is the same.
    intercept_scaling : float, default=1
        Accepted for compatibility. The intercept is never penalised, so the result is
        the same.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
        The coefficients, in float64.
    intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
        The intercepts.
    {descent_attributes}
    {features_in}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_chapter4 import SoftmaxClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SoftmaxClassifier(C=10).fit(X[:, 2:], y)
    >>> model.predict_proba([[5, 2]]).round(4)
    array([[0.    , 0.0575, 0.9425]])
    """

    _rules = {
        **DescentModel._rules,
        "alpha": NON_NEGATIVE | NONE,
        "solver": one_of("auto", "lbfgs", "gd", *OTHER_SOLVERS),
    }
    solver_: Any = AddedAttribute()
    set_params = explains_other_spellings(DescentModel.set_params)
    score = DescentModel.score  # the mixin's cannot count Dask rows
    _class_totals: Array  # of the sample weights, over a stream's chunks so far

    @explains_other_spellings
    def __init__(
        self,
        C: float = 1.0,
        *,
        alpha: float | None = None,
        l1_ratio: float = 0.0,
        solver: str = "auto",
        class_weight: Any = None,
        fit_intercept: bool = True,
        penalty_weights: Any = None,
        standardize: bool = False,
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
        warm_start: bool = False,
        store_path: bool = False,
        random_state: Any = None,
        verbose: int = 0,
        dual: bool = False,
        intercept_scaling: float = 1,
    ) -> None:
        self.C = C
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.solver = solver
        self.class_weight = class_weight
        self.fit_intercept = fit_intercept
        self.penalty_weights = penalty_weights
        self.standardize = standardize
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
        self.warm_start = warm_start
        self.store_path = store_path
        self.random_state = random_state
        self.verbose = verbose
        self.dual = dual
        self.intercept_scaling = intercept_scaling

    @shared_docs
    @fit_method
    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Run one epoch of descent on a chunk of rows, continuing from any fit.

        The total weight that scales the penalty, and "balanced" class weights, come
        from all chunks so far.

        Parameters
        ----------
        {X}
        {y}
        classes : array-like of shape (n_classes,), default=None
            Every label that will occur. Required in the first call.
        {sample_weight}

        {self}
        """
        return self._descend(Call((X, y, sample_weight), True, classes=classes))

    def decision_function(self, X: Any) -> Any:
        """Return the scores, ``X @ coef_.T + intercept_``.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The rows to score.

        Returns
        -------
        ndarray of shape (n_samples, n_classes), or (n_samples,) for two classes
            For two classes, the log-odds of the second.
        """
        return self._from_scores(X, _squeezed)

    def predict(self, X: Any) -> Any:
        """Return the most probable class.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from ``classes_``.
        """
        classes = getattr(self, "classes_", None)
        return self._from_scores(X, partial(_best_class, classes), exact=True)

    def predict_proba(self, X: Any) -> Any:
        """Return the probability of each class.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """
        return self._from_scores(X, partial(_over_classes, softmax))

    def predict_log_proba(self, X: Any) -> Any:
        """Return the log of each probability, finite even where that rounds to zero.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """
        return self._from_scores(X, partial(_over_classes, log_softmax))

    def _effective_alpha(self) -> float:
        """Return the strength of the penalty on the summed loss: alpha, or 1 / C."""
        if self.alpha is None:
            return 1 / float(self.C)
        if self.C != 1:
            raise InvalidParameterError(
                f"Got both C={self.C} and alpha={self.alpha}. They set the same "
                "penalty, as alpha = 1 / C, so give only one."
            )
        return float(self.alpha)

    def _method(self, is_stream: bool) -> Method:
        method = super()._method(is_stream)
        asks_for_descent = {
            "learning_rate": method.is_textbook,
            "batch_size": self.batch_size is not None,
            "early_stopping": self.early_stopping,
            "store_path": self.store_path,
        }
        given = [name for name, is_given in asks_for_descent.items() if is_given]
        if given and self.solver not in ("auto", "gd"):
            raise ValueError(
                f"{given[0]} is a setting of gradient descent, and "
                f"solver={self.solver!r} would ignore it. Use solver='gd' or 'auto', "
                "or leave it out."
            )
        if given or is_stream or self.solver == "gd":
            return method
        solver = "auto" if self.solver in OTHER_SOLVERS else self.solver
        return replace(method, solver=solver, schedule="auto")

    def _continues(self, call: Call) -> bool:
        """A warm start on other classes has nothing to continue."""
        continues, y = super()._continues(call), call.data[1]
        if not continues or call.is_stream or y is None:
            return continues
        return np.array_equal(count_labels(one_column(y), None)[0], self.classes_)

    def _read(self, call: Call, continues: bool) -> AnyRows:
        X, y, sample_weight = call.data
        require_y(self, y)
        y = one_column(y)
        labels, totals = count_labels(y, sample_weight)
        classes = self._classes(labels, call, continues)
        totals = np.bincount(number_labels(labels, classes), totals, classes.size)
        if call.is_stream and continues:
            totals = totals + self._class_totals
        factors = class_factors(self.class_weight, classes, totals)
        encode = partial(encode_labels, classes, factors)
        rows = read_rows(
            self, X, y, sample_weight, encode=encode, **call.options(continues)
        )
        self.classes_, self._class_factors = classes, factors
        self._class_totals = totals
        present = classes.size if call.is_stream else np.count_nonzero(self._class_mass)
        if present < 2:
            raise ValueError(
                "A classifier needs rows of at least two classes with positive weight, "
                "but the data has only one class."
            )
        return rows

    @property
    def _class_mass(self) -> Array:
        factors = self._class_factors
        return self._class_totals * (1.0 if factors is None else factors)

    def _classes(self, labels: Array, call: Call, continues: bool) -> Array:
        given = None if call.classes is None else np.unique(call.classes)
        if not continues:
            if call.is_stream and given is None:
                raise ValueError(
                    "classes must be passed on the first call to partial_fit."
                )
            return labels if given is None else given
        if given is not None and not np.array_equal(given, self.classes_):
            raise ValueError(
                f"classes={given.tolist()} is not the same as in the earlier fit, "
                f"{self.classes_.tolist()}. Clone the estimator to start again."
            )
        return self.classes_

    def _read_held_out(self, X: Any, y: Any, sample_weight: Any) -> AnyRows:
        encode = partial(encode_labels, self.classes_, self._class_factors)
        return read_rows(
            self, X, one_column(y), sample_weight, reset=False, encode=encode
        )

    def _strata(self, rows: Rows) -> Array:
        return rows.Y[:, 0].astype(np.intp)

    def _design(self, rows: AnyRows, method: Method | None) -> Design:
        whitens = method is not None and method.solver != "gd" and self.l1_ratio == 0
        # Whitening that is wanted from the start shares the first pass.
        n_rows = rows.n_rows if isinstance(rows, Rows) else 10**9
        gram = whitens and not whitening_price(n_rows, rows.n_features, 1)
        return Centred(moments_of(rows, gram=gram), self.fit_intercept, rows)

    def _objective(
        self, rows: AnyRows, design: Design, seen: Moments, loss_weight: float
    ) -> Objective:
        assert isinstance(design, Centred)
        strength = self._effective_alpha() / seen.weight
        penalty = self._penalty(self.l1_ratio, seen).times(strength)
        return CrossEntropy(rows, design, self._class_mass, penalty, loss_weight)

    def _shaped_model(self, model: Array) -> dict[str, Any]:
        coef = model[..., :-1, :].swapaxes(-1, -2)
        return {"coef_": coef.copy(), "intercept_": model[..., -1, :].copy()}

    def _warn(
        self, run: Run, method: Method, objective: Objective, earlier: Array
    ) -> None:
        if is_unbounded(objective, *map(objective.to_theta, (run.last.model, earlier))):
            warn(
                "The classes are separable, at least in part, by unpenalised features, "
                "so there is no finite optimum: the coefficients would grow for ever, "
                "and their size depends on tol. Use a finite C (an alpha above 0), "
                "with positive penalty_weights."
            )
        else:
            super()._warn(run, method, objective, earlier)


def _squeezed(scores: Array) -> Array:
    return scores[:, 0] if scores.shape[1] == 1 else scores


def _all_scores(scores: Array) -> Array:
    """With two classes, the first has score zero."""
    return (
        np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores
    )


def _over_classes(function: Any, scores: Array) -> Array:
    return function(_all_scores(scores), axis=1)


def _best_class(classes: Any, scores: Array) -> Array:
    return classes[_all_scores(scores).argmax(axis=1)]
