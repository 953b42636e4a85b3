"""Logistic and softmax regression."""

from typing import Any, Self

import numpy as np

from ._data.arrays import Array
from ._data.chunked import AnyRows
from ._estimator.base import PenaltyKind, fit_method
from ._estimator.classifier import (
    LinearClassifier,
    class_factors,
    count_labels,
    number_labels,
    require_two_classes,
)
from ._estimator.descent import DescentModel
from ._estimator.docs import shared_docs
from ._estimator.inputs import one_column
from ._estimator.iterative import TIGHT
from ._estimator.objective import Objective, objective_of, signs_of
from ._estimator.parameters import (
    COUNT,
    NON_NEGATIVE,
    NONE,
    InvalidParameterError,
    explains_other_spellings,
    one_of,
    require,
    rules_for,
)
from ._model.losses import cross_entropy
from ._solvers.settings import Settings

# LogisticRegression's names for algorithms that we lack. Each means "auto".
_OTHER_SOLVERS = (
    "liblinear",
    "newton-cd",
    "newton-cd-gram",
    "newton-cg",
    "newton-cholesky",
    "sag",
    "saga",
)


@shared_docs
class SoftmaxClassifier(LinearClassifier, DescentModel):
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
        "auto" is gradient descent if a numeric ``learning_rate``, ``batch_size``,
        ``early_stopping`` or ``store_path`` is given, and otherwise Newton's method.
        "lbfgs" is preconditioned L-BFGS. "gd" is descent as in :class:`GDRegressor`,
        which is L-BFGS too for ``learning_rate="auto"`` on all rows. Under an L1
        penalty or signs, Newton's method and L-BFGS both become proximal Newton. Only
        descent has a ``schedule``. ``LogisticRegression``'s other names, such as
        "saga" and "liblinear", mean Newton's method: the result is the same, except
        that the intercept is never penalised.
    class_weight : dict or "balanced", default=None
        A factor on the sample weights of each class. "balanced" gives every class the
        same total.
    {fit_intercept}
    {penalty_options}
    {monotonic_cst}
        Only for two classes, where 1 favours the second, and not for descent.
    {descent}
    dual : bool, default=False
        Accepted for compatibility. The result is the same.
    intercept_scaling : float, default=1
        Accepted for compatibility. The intercept is never penalised, so the result is
        the same.

    Attributes
    ----------
    {class_coef}
    {descent_attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_chapter4 import SoftmaxClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SoftmaxClassifier(C=10).fit(X[:, 2:], y)
    >>> model.predict_proba([[5, 2]]).round(4)
    array([[0.    , 0.0575, 0.9425]])
    """

    penalty = PenaltyKind()
    set_params = explains_other_spellings(DescentModel.set_params)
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
        monotonic_cst: Any = None,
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
        self.monotonic_cst = monotonic_cst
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

    _rules = rules_for(
        __init__,
        solver=one_of("auto", "lbfgs", "gd", *_OTHER_SOLVERS),
        tol=NON_NEGATIVE | NONE,
    )

    def _objective(self) -> Objective:
        """(Σ s cross-entropy + alpha * penalty) / Σ s."""
        loss, alpha = cross_entropy(self.classes_.size), self._alpha_or_inverse_of_C()
        objective = objective_of(self, loss, alpha, penalises_sum=True)
        if objective.signs is not None and self.classes_.size > 2:
            raise ValueError(
                f"monotonic_cst needs two classes, and y has {self.classes_.size}. "
                "With more, a coefficient's sign does not tell whether its class grows "
                "more probable. Fit each class against the rest, or give no signs."
            )
        return objective

    def _prepare(
        self, rows: AnyRows, held_out: AnyRows | None
    ) -> tuple[AnyRows, AnyRows | None, Settings]:
        if (method := self._method()) == "gd":
            return super()._prepare(rows, held_out)
        tol = TIGHT if self.tol == "auto" else self.tol
        return rows, held_out, Settings(tol, self.max_iter, method)

    @shared_docs
    @fit_method
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        n_samples: int | None = None,
    ) -> Self:
        """Run one epoch of descent on a chunk of rows, continuing from any fit.

        The total weight that scales the penalty, and "balanced" class weights, come
        from all chunks so far. A chunk that holds all the rows so far, in any order,
        is a further epoch, and leaves them as they are.

        Parameters
        ----------
        {X}
        {y}
        classes : array-like of shape (n_classes,), default=None
            Every label that will occur. Required in the first call.
        {sample_weight}
        n_samples : int, default=None
            How many rows of positive weight the whole data set has. Give it for several
            passes over several chunks: otherwise each pass counts its rows again, and
            so weakens the penalty. Later calls remember it.

        {self}
        """
        require(COUNT | NONE, "n_samples", n_samples, "partial_fit")
        continues, before = hasattr(self, "t_"), dict(vars(self))
        if classes is None and not continues:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        classes = self.classes_ if classes is None else np.unique(classes)
        if continues and not np.array_equal(classes, self.classes_):
            raise ValueError(
                f"classes={classes.tolist()} is not the same as in the earlier fit, "
                f"{self.classes_.tolist()}. Clone the estimator to start again."
            )
        how = {"reset": not continues, "may_be_weightless": continues}
        rows = self._read(X, y, sample_weight, classes, **how)
        self._method(is_stream=True)  # refuses what descent cannot do
        if n_samples and rows.can_index and n_samples < rows.n_rows:
            raise ValueError(
                f"n_samples={n_samples} is less than the {rows.n_rows} rows of this "
                "chunk. Pass the number of rows of all chunks together."
            )
        self._descend_on_chunk(rows, continues, n_samples)
        if continues and self._seen["n_rows"] == before["_seen"]["n_rows"]:
            self._class_totals = before["_class_totals"]  # no row was new
        return self

    def _alpha_or_inverse_of_C(self) -> float:
        if self.alpha is None:
            return 1 / float(self.C)
        if self.C != 1:
            raise InvalidParameterError(
                f"Got both C={self.C} and alpha={self.alpha}. They set the same "
                "penalty, as alpha = 1 / C, so give only one."
            )
        return float(self.alpha)

    def _asks_for_descent(self) -> list[str]:
        """Return the names of the parameters that ask for gradient descent."""
        asks = {
            "learning_rate": self.learning_rate != "auto",
            "batch_size": self.batch_size is not None,
            "early_stopping": self.early_stopping,
            "store_path": self.store_path,
        }
        return [name for name, is_given in asks.items() if is_given]

    def _method(self, is_stream: bool = False) -> str:
        given = self._asks_for_descent()
        if given and self.solver not in ("auto", "gd"):
            raise ValueError(
                f"{given[0]} is a setting of gradient descent, and "
                f"solver={self.solver!r} would ignore it. Use solver='gd' or 'auto', "
                "or leave it out."
            )
        if given or is_stream or self.solver == "gd":
            if signs_of(self) is not None:
                asked = "partial_fit" if is_stream else [*given, "solver='gd'"][0]
                raise ValueError(
                    f"Gradient descent, which {asked} asks for, does not keep the "
                    "signs of monotonic_cst. Use fit with the default solver, or leave "
                    "monotonic_cst out."
                )
            return "gd"
        return "auto" if self.solver in _OTHER_SOLVERS else self.solver

    def _path_settings(self) -> Settings:
        if given := self._asks_for_descent():
            raise ValueError(
                "A path holds the optimum at each alpha, so it would ignore "
                f"{given[0]}, a setting of gradient descent. Leave it out."
            )
        return Settings(
            TIGHT if self.tol in ("auto", None) else self.tol, self.max_iter
        )

    def _can_continue(self, y: Any) -> bool:
        """A warm start on other classes has nothing to continue."""
        labels = count_labels(one_column(y), None, is_chunk=True)[0]
        return np.array_equal(labels, self.classes_)

    def _read(
        self, X: Any, y: Any, sample_weight: Any, classes: Any = None, **how: Any
    ) -> AnyRows:
        """A stream names its `classes`, since one chunk may lack some."""
        y, is_stream = one_column(y), classes is not None
        labels, totals = count_labels(y, sample_weight, is_chunk=is_stream)
        if is_stream:
            totals = np.bincount(number_labels(labels, classes), totals, classes.size)
            totals = totals + getattr(self, "_class_totals", 0.0)
        self.classes_, self._class_totals = classes if is_stream else labels, totals
        self._class_factors = class_factors(self.class_weight, self.classes_, totals)
        rows = super()._read(X, y, sample_weight, **how)
        require_two_classes(self.classes_)
        return rows
