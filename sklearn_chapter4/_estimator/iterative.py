"""A model that can go on from its last fit: where it starts, and what it records."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import cached_property
from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn.utils import check_random_state

from .._data.arrays import Array
from .._data.chunked import AnyRows
from .._data.design import make_design
from .._data.moments import Moments
from .._data.threads import threads_for
from .._model.problem import Problem
from .._solvers.dispatch import solve
from .._solvers.driver import Result
from .._solvers.early_stopping import EarlyStopping
from .._solvers.settings import Settings
from .base import LinearModel, fit_method
from .callbacks import reporting
from .docs import shared_docs
from .inputs import finite_floats
from .objective import in_column_order
from .tables import in_order_of, is_frame, warn_if_misaligned
from .warnings import warn_if_short

TIGHT = 1e-10  # the tol="auto" of a solver that can reach the optimum


class IterativeModel(LinearModel):
    """Any solver's fit leaves what `warm_start` and `partial_fit` need to go on."""

    # A subclass chooses the solver, and knows how to descend.
    _prepare: Callable[..., tuple[AnyRows, AnyRows | None, Settings]]
    _descend: Callable[..., Result]

    solver_: str
    max_iter: int
    warm_start: bool
    random_state: Any
    t_: int
    loss_curve_: Array
    validation_loss_curve_: Any
    best_iteration_: Any
    _last_theta: Array | None  # where descent was, if the model is of an earlier epoch
    _seen: dict[str, Any]  # the fields of the moments of all rows so far, without Gram
    _correlations: Array | None = None  # of a stream's rows, while they are one chunk
    _n_samples: int | None = None  # the rows of a stream's whole data set, if given

    @shared_docs
    @fit_method
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        coef_init: Any = None,
        intercept_init: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        {X}
        {y}
        {sample_weight}
        coef_init : array-like, default=None
            Coefficients to start from, shaped like ``coef_``. Or the book's θ, which
            has one more row: the intercept first, and a column for each score. The
            labels of a dict or a table are matched to the features and the classes.
        intercept_init : float or array-like, default=None
            The intercept to start from.
        X_val : array-like of shape (n_validation, n_features), default=None
            Rows on which to follow the validation loss.
        y_val : array-like of shape (n_validation,), default=None
            Their targets.
        sample_weight_val : array-like of shape (n_validation,), default=None
            Their weights.

        {self}
        """
        continues = self.warm_start and hasattr(self, "t_") and self._can_continue(y)
        rows = self._read(X, y, sample_weight, reset=not continues)
        held_out = self._validation_rows(X_val, y_val, sample_weight_val)
        objective, validation = self._objective(), None
        n_outputs = objective.loss.n_outputs
        start = self._start(n_outputs, continues, coef_init, intercept_init)
        if not continues:
            self._start_afresh()
        rows, held_out, settings = self._prepare(rows, held_out)
        with threads_for(rows):
            problem = objective.problem(objective.design(rows, settings))
            self._keep_moments(problem.design.moments)
            if held_out is not None:
                with _naming_validation_rows():
                    design = make_design(held_out, self.fit_intercept, gram=False)
                    validation = objective.problem(design)
            run = self._descend if settings.method == "gd" else self._minimise
            run(problem, settings, start, validation)
        return self

    def _minimise(
        self, problem: Problem, settings: Settings, start: Any, held_out: Problem | None
    ) -> None:
        """Go to the optimum by another method than descent, and store the model."""
        validation = self._follow(held_out, start)
        watchers = [] if validation is None else [validation]
        with reporting(self, settings.max_iter, self._shaped) as progress:
            result = solve(problem, settings, start, [*watchers, *progress])
            self._record(result, validation)
        warn_if_short(self, [result], self._advice_in_a_loop())

    def _can_continue(self, y: Any) -> bool:
        return True

    def _validation_rows(self, X: Any, y: Any, sample_weight: Any) -> AnyRows | None:
        if X is None and y is None and sample_weight is None:
            return None
        if X is None or y is None:
            raise ValueError("X_val and y_val go together. Pass both, or neither.")
        with _naming_validation_rows():
            warn_if_misaligned(X, y, sample_weight)
            rows = self._read_all(X, y, sample_weight, reset=False)
            return rows.without_zero_weights()

    def _start(self, n_outputs: int, continues: bool, coef: Any, intercept: Any) -> Any:
        """Return the theta to start from, as given or as left, if there is one."""
        p = self.n_features_in_
        if self.warm_start and not hasattr(self, "t_") and coef is None:
            coef = getattr(self, "coef_", None)  # set by hand, as scikit-learn allows
            if intercept is None:
                intercept = getattr(self, "intercept_", None)
        if coef is not None and intercept is None:
            is_theta = np.shape(coef) in ((p + 1, n_outputs), (p + 1,))
            if is_theta and np.shape(coef) != (n_outputs, p):
                intercept, coef = self._split_theta(coef)
        classes = getattr(self, "classes_", [])
        coef, intercept = in_order_of(classes, coef), in_order_of(classes, intercept)
        if by_output := _labelled_rows(coef, p):
            coef = [in_column_order(self, "coef_init", row, 0.0) for row in by_output]
        if continues:
            coef = self.coef_ if coef is None else coef
            intercept = self.intercept_ if intercept is None else intercept
        if coef is None and intercept is None:
            return None
        return self._theta(coef, intercept, (p + 1, n_outputs))

    def _split_theta(self, theta: Any) -> tuple[Any, Any]:
        """The intercept is the first row, or the one that no column is named after."""
        names = getattr(self, "feature_names_in_", [])
        if hasattr(theta, "iloc") and theta.index.isin(names).sum() == len(theta) - 1:
            return theta.drop(names).iloc[0], theta.loc[names].T
        return np.asarray(theta)[0], np.asarray(theta)[1:].T

    def _theta(self, coef: Any, intercept: Any, shape: tuple[int, int]) -> Array:
        theta = np.zeros(shape)
        if coef is not None:
            theta[1:] = _initial(coef, "coef_init", (shape[1], shape[0] - 1)).T
        if intercept is not None and self.fit_intercept:
            theta[0] = _initial(intercept, "intercept_init", (1, shape[1]))
        return theta

    def _start_afresh(self) -> None:
        """Forget the record of earlier fits."""
        self.t_, self.loss_curve_ = 0, np.zeros(0)
        self.validation_loss_curve_ = self.best_iteration_ = self._last_theta = None
        for name in "coef_path_", "intercept_path_":
            self.__dict__.pop(name, None)
        self._seed = int(check_random_state(self.random_state).randint(2**31))

    def _follow(
        self, held_out: Problem | None, start: Any, patience: int | None = None
    ) -> EarlyStopping | None:
        """Return what goes on with the validation curve, if there are rows for it."""
        if held_out is None:
            return None
        validation = EarlyStopping(held_out, patience)
        if self.validation_loss_curve_ is not None:
            validation.curve = self.validation_loss_curve_.tolist()
            validation.best, validation.best_epoch = start, self.best_iteration_
        return validation

    def _record(
        self, result: Result, validation: EarlyStopping | None, path: Any = None
    ) -> None:
        """Store a result, and add to the curves. `path` has each update's theta."""
        self._set(self._shaped(result.theta))
        self.solver_, self.n_iter_ = result.method, result.n_iter
        self.learning_rate_ = float(result.rate)
        self.t_ += result.updates
        self.loss_curve_ = np.concatenate([self.loss_curve_, result.costs])
        self.validation_loss_curve_ = self.best_iteration_ = self._last_theta = None
        if validation is not None:
            self.validation_loss_curve_ = np.array(validation.curve)
            self.best_iteration_ = validation.best_epoch
        for name in "coef_", "intercept_":
            earlier = self.__dict__.pop(f"{name}path_", None)
            if path is not None:
                steps = self._shaped(path)[name]
                if earlier is not None:
                    steps = np.concatenate([earlier, steps[1:]])
                setattr(self, f"{name}path_", steps)

    def _advice_in_a_loop(self) -> str:
        """A warm start for a few epochs is one turn of a loop that the user ends."""
        is_in_a_loop = self.warm_start and self.max_iter <= 10
        return "In a loop of warm starts, set tol=None." if is_in_a_loop else ""

    def _keep_moments(self, seen: Moments, is_stream: bool = False) -> None:
        if not is_stream:
            self._correlations = self._n_samples = None
        seen = seen.without_gram()
        self._seen = {field.name: getattr(seen, field.name) for field in fields(seen)}
        self._total_weight = seen.mean_weight * (self._n_samples or seen.n_rows)
        self.__dict__.pop("_column_spread", None)

    @cached_property
    def _column_spread(self) -> Array:  # type: ignore[override]
        """It takes a pass over all columns, which each chunk of a stream is spared."""
        return Moments(**self._seen).spread[: self.n_features_in_]


@contextmanager
def _naming_validation_rows() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In the validation rows: {error}") from error


def _labelled_rows(coef: Any, n_features: int) -> list[Any]:
    """Return the coefficients of each output, if they have labels for the features."""
    if isinstance(coef, dict):
        return [coef]
    if getattr(coef, "shape", ())[-1:] != (n_features,):
        return []
    if hasattr(coef, "iloc"):
        return [coef] if coef.ndim == 1 else [row for _, row in coef.iterrows()]
    return nw.from_native(coef).rows(named=True) if is_frame(coef) else []


def _initial(values: Any, name: str, shape: tuple[int, int]) -> Array:
    array = finite_floats(np.atleast_2d(values), name)
    if array.shape not in (shape, (shape[1], 1) if shape[0] == 1 else shape):
        wanted = shape[1:] if shape[0] == 1 else shape
        raise ValueError(
            f"{name} has shape {np.shape(values)}, and this data needs {wanted}."
        )
    return array.reshape(shape)
