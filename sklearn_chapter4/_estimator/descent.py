"""One descent engine for regression and softmax: start, split, run and record."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils import check_array, check_random_state

from .._data.arrays import Array, require_room
from .._data.design import Design
from .._data.factor import merge
from .._data.moments import Moments
from .._data.prepare import AnyRows
from .._data.rows import Rows
from .._data.threads import own_threads
from .._solvers.iterate import Iterate
from .._solvers.objective import Objective
from .base import LinearModel, fit_method
from .callbacks import reporting
from .dask import refuse
from .descent_methods import Method, Position
from .docs import shared_docs
from .driver import Run, Validation, drive, warn_if_short
from .parameters import AUTO, NON_NEGATIVE, NONE


class Call(NamedTuple):
    """The arguments of one call of `fit` or `partial_fit`, as the user gave them."""

    data: tuple[Any, Any, Any]  # X, y, sample_weight
    is_stream: bool = False
    coef_init: Any = None
    intercept_init: Any = None
    validation: tuple[Any, Any, Any] = (None, None, None)
    classes: Any = None

    def options(self, continues: bool) -> dict[str, bool]:
        """Return how `read_rows` is to treat the training data."""
        return {
            "reset": not continues,
            "may_be_weightless": self.is_stream and continues,
        }


class DescentModel(LinearModel, ABC):
    """Subclasses supply the rows, the objective and the shapes of the attributes."""

    _rules = {"tol": NON_NEGATIVE | AUTO | NONE}

    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int | None
    max_iter: int
    warm_start: bool
    store_path: bool
    random_state: Any
    t_: int
    loss_curve_: Array
    validation_loss_curve_: Array | None
    best_iteration_: int | None
    _seed: int
    _seen: dict[str, Any]  # the fields of the moments of all rows so far, without Gram
    _last_model: Array | None  # where early stopping left off, past the best epoch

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
            Coefficients to start from, shaped like ``coef_``.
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
        validation = X_val, y_val, sample_weight_val
        data = X, y, sample_weight
        return self._descend(Call(data, False, coef_init, intercept_init, validation))

    @abstractmethod
    def _read(self, call: Call, continues: bool) -> AnyRows:
        """Validate the training data."""

    @abstractmethod
    def _read_held_out(self, X: Any, y: Any, sample_weight: Any) -> AnyRows:
        """Validate the validation data."""

    @abstractmethod
    def _design(self, rows: AnyRows, method: Method | None) -> Design:
        """Take the first pass. `method` is None for validation rows."""

    @abstractmethod
    def _objective(
        self, rows: AnyRows, design: Design, seen: Moments, loss_weight: float
    ) -> Objective:
        """Return the objective on these rows; `seen` covers a stream's earlier ones."""

    @abstractmethod
    def _shaped_model(self, model: Array) -> dict[str, Any]:
        """Return `coef_` and `intercept_` of a model, or of a stack of models."""

    def _strata(self, rows: Rows) -> Array:
        return np.zeros(rows.n_rows, dtype=np.intp)

    def _method(self, is_stream: bool) -> Method:
        return Method.of(self, is_stream)

    def _continues(self, call: Call) -> bool:
        return (call.is_stream or self.warm_start) and hasattr(self, "t_")

    def _descend(self, call: Call) -> Self:
        continues, method = self._continues(call), self._method(call.is_stream)
        rows = self._read(call, continues)
        if not continues:
            self._start_afresh()
        elif isinstance(rows, Rows) and not rows.n_rows:
            return self  # a chunk without weight
        rows, held_out = self._split(rows, call)
        method = method.on(rows)
        max_iter = 1 if call.is_stream else self.max_iter
        with own_threads(), np.errstate(over="ignore", invalid="ignore"):
            design = self._design(rows, method)
            seen = replace(design.moments, gram=None, root=None, leftover=None)
            if call.is_stream and continues:
                seen = merge([Moments(**self._seen), seen])
            objective = self._objective(
                rows, design, seen, design.moments.mean_weight / seen.mean_weight
            )
            self._require_room_for_path(objective, method, max_iter)
            start = self._start(objective, method, call, continues)
            validation, start = self._validation(held_out, start)
            position = Position(start, self.t_, len(self.loss_curve_), self._seed, seen)
            rate, iterates = method.iterates(objective, position, max_iter)
            log = _Log(start, keep_path=self.store_path)
            with reporting(self, *call.data, max_iter, call.validation) as progress:
                run = drive(
                    log.follow(iterates),
                    max_iter,
                    method.tolerance(objective),
                    progress,
                    lambda state: self._shaped_model(state.model),
                    validation,
                )
                has_diverged = method.check_divergence(objective, position, run)
                self._record(run, log, validation, rate or log.first_rate)
                self._seen = asdict(seen)
            if method.may_warn and not has_diverged:
                self._warn(run, method, objective, log.earlier.model)
        return self

    def _warn(
        self, run: Run, method: Method, objective: Objective, earlier: Array
    ) -> None:
        if run.fell_short:
            warn_if_short(self, [run], method.advice(objective))

    def _start_afresh(self) -> None:
        self.t_, self.loss_curve_, self._last_model = 0, np.zeros(0), None
        self.validation_loss_curve_ = self.best_iteration_ = None
        for name in "coef_path_", "intercept_path_":
            self.__dict__.pop(name, None)
        self._seed = int(check_random_state(self.random_state).randint(2**31))

    def _split(self, rows: AnyRows, call: Call) -> tuple[AnyRows, AnyRows | None]:
        """Return the rows to train on and the rows to validate on."""
        X_val, y_val, weights = call.validation
        if any(part is not None for part in call.validation):
            if X_val is None or y_val is None:
                raise ValueError("X_val and y_val go together. Pass both, or neither.")
            with _naming_validation_rows():
                return rows, self._read_held_out(X_val, y_val, weights)
        if call.is_stream or not self.early_stopping:
            return rows, None
        if not isinstance(rows, Rows):
            raise refuse("A random validation split", "Pass X_val and y_val to fit.")
        held = _draw_held_out(self._strata(rows), self.validation_fraction, self._seed)
        return rows.take(np.flatnonzero(~held)), rows.take(np.flatnonzero(held))

    def _require_room_for_path(
        self, objective: Objective, method: Method, epochs: int
    ) -> None:
        if self.store_path:
            n_rows = objective.design.moments.n_rows
            updates = epochs * -(-n_rows // (method.batch_size or n_rows))
            require_room(
                (
                    len(getattr(self, "coef_path_", [0])) + updates,
                    int(np.prod(objective.shape)),
                ),
                "With store_path=True, the weights after every update",
                "Lower max_iter, raise batch_size, or set store_path=False.",
            )

    def _start(
        self, objective: Objective, method: Method, call: Call, continues: bool
    ) -> Array:
        """Return the model to start from: as given, as left, or the default."""
        p, n_outputs = objective.shape[0] - 1, objective.n_outputs
        coef, intercept = call.coef_init, call.intercept_init
        if continues:
            coef = self.coef_ if coef is None else coef
            intercept = self.intercept_ if intercept is None else intercept
        elif coef is None and intercept is None and not method.is_textbook:
            return objective.to_model(objective.null_theta())
        model = np.zeros(objective.shape)
        if coef is not None:
            model[:-1] = _initial(coef, "coef_init", (n_outputs, p)).T
        if intercept is not None and self.fit_intercept:
            model[-1] = _initial(intercept, "intercept_init", (1, n_outputs))
        return model

    def _validation(
        self, rows: AnyRows | None, start: Array
    ) -> tuple[Validation | None, Array]:
        """Return what follows the validation loss, and the model to go on from."""
        if rows is None:
            return None, start
        with _naming_validation_rows():
            design = self._design(rows, None)
        held_out = self._objective(rows, design, design.moments, 1.0)

        def loss(state: Iterate) -> float:
            return held_out.losses([held_out.to_theta(state.model)])[0]

        validation = Validation(
            loss, self.n_iter_no_change if self.early_stopping else None
        )
        curve, index = self.validation_loss_curve_, self.best_iteration_
        if curve is None or index is None:
            return validation, start
        kept = Iterate(start[:-1], np.nan, np.nan, intercept=start[-1])
        validation.curve = curve.tolist()
        # The earlier best still counts if it is on the same validation rows.
        if not self.early_stopping or np.isclose(loss(kept), curve[index], 1e-12, 0):
            validation.best, validation.best_index = kept, index
            if self.early_stopping and self._last_model is not None:
                start = self._last_model
        return validation, start

    def _record(
        self, run: Run, log: "_Log", validation: Validation | None, rate: float
    ) -> None:
        model, self._last_model = run.last.model, None
        self.validation_loss_curve_ = self.best_iteration_ = None
        if validation is not None:
            self.validation_loss_curve_ = np.array(validation.curve)
            self.best_iteration_ = validation.best_index
            if self.early_stopping and validation.best is not None:
                model, self._last_model = validation.best.model, model
        self._set(self._shaped_model(model))
        self.n_iter_, self.learning_rate_ = run.n_iter, float(rate)
        self.t_ += log.updates
        self.loss_curve_ = np.concatenate([self.loss_curve_, run.costs])
        path = self._shaped_model(np.concatenate(log.path)) if self.store_path else {}
        for name in "coef_", "intercept_":
            earlier = self.__dict__.pop(f"{name}path_", None)
            if path and earlier is not None:
                path[name] = np.concatenate([earlier, path[name][1:]])
            if path:
                setattr(self, f"{name}path_", path[name])


class _Log:
    """Notes what passes from the solver to the driver."""

    def __init__(self, start: Array, keep_path: bool) -> None:
        self.keep_path = keep_path
        self.path = [start[None]]
        self.updates, self.first_rate = 0, 0.0
        # The last iterate that was clearly short of the final cost.
        self.earlier = Iterate(start[:-1], np.inf, np.inf, intercept=start[-1])

    def follow(self, iterates: Iterator[Iterate]) -> Iterator[Iterate]:
        previous = None
        for state in iterates:
            self.updates += state.updates
            self.first_rate = self.first_rate or state.rate
            if self.keep_path:
                self.path.append(
                    state.model[None] if state.path is None else state.path
                )
            if previous is not None and previous.cost - state.cost > 1e-9 * state.cost:
                self.earlier = previous
            previous = state
            yield state


@contextmanager
def _naming_validation_rows() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In the validation rows: {error}") from error


def _initial(values: Any, name: str, shape: tuple[int, int]) -> Array:
    array = check_array(np.atleast_2d(values), dtype=np.float64, input_name=name)
    if array.shape != shape:
        wanted = shape[1:] if shape[0] == 1 else shape
        raise ValueError(
            f"{name} has shape {np.shape(values)}, and this data needs {wanted}."
        )
    return array


def _draw_held_out(strata: Array, fraction: float, seed: int) -> Array:
    """Mark the same share of each stratum, always leaving it a row to train on."""
    order = np.random.default_rng([seed, 1]).permutation(strata.size)
    held = np.zeros(strata.size, dtype=bool)
    for stratum in np.unique(strata):
        members = order[strata[order] == stratum]
        count = min(max(round(fraction * members.size), 1), members.size - 1)
        held[members[:count]] = True
    if not held.any():
        raise ValueError(
            f"Too few rows (n_samples={strata.size}) to hold any out for early "
            "stopping. Pass X_val and y_val, or set early_stopping=False."
        )
    return held
