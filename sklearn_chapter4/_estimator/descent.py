"""The fit of the estimators that can descend: read, start, solve, record and warn."""

from abc import ABC, abstractmethod
from dataclasses import fields
from functools import lru_cache
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array, check_random_state

from .._data.arrays import Array
from .._data.design import Design
from .._data.factor import merge
from .._data.moments import Moments
from .._data.prepare import AnyRows, make_design, threads_for
from .._model.problem import Problem
from .._solvers.descent.solve import rate_to_suggest
from .._solvers.dispatch import solve
from .._solvers.driver import Watcher
from .._solvers.early_stopping import EarlyStopping
from .._solvers.gram import takes_gram
from .._solvers.result import PROMISE, Result, Status
from .._solvers.settings import Descent, Settings
from . import history
from .base import LinearModel, fit_method
from .callbacks import reporting
from .dask import refuse
from .docs import shared_docs
from .held_out import draw_held_out, naming_validation_rows
from .parameters import AUTO, NON_NEGATIVE, NONE
from .stored import AddedAttribute
from .used_columns import UsedColumns, can_narrow
from .warnings import warn, warn_if_short

# tol="auto" aims at the optimum, unless noisy batches put that out of reach. Plain
# steps are slow to get there, so they are quiet once they are close.
TIGHT, _IN_BATCHES, _CLOSE = 1e-10, 0.005, 0.01

Data = tuple[Any, Any, Any]  # X, y and the sample weights, as the user gave them
_NOTHING: Data = None, None, None


class DescentModel(LinearModel, ABC):
    """Subclasses read the rows, and supply the loss and the attributes' shapes."""

    _rules = {"tol": NON_NEGATIVE | AUTO | NONE}
    _loss_weight = 1.0
    solver_: Any = AddedAttribute()

    l1_ratio: float
    tol: Any
    early_stopping: bool
    validation_fraction: float
    max_iter: int
    warm_start: bool
    store_path: bool
    random_state: Any
    t_: int
    loss_curve_: Array
    _seed: int
    _seen: dict[str, Any]  # the fields of the moments of all rows so far, without Gram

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
            has one more row: the intercept first, and a column for each score.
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
        if self.warm_start and not hasattr(self, "t_") and coef_init is None:
            coef_init = vars(self).get("coef_")  # set by hand, as scikit-learn allows
            if intercept_init is None:
                intercept_init = vars(self).get("intercept_")
        rows = self._read(X, y, sample_weight, reset=not continues)
        initial, held_out = (
            (coef_init, intercept_init),
            (X_val, y_val, sample_weight_val),
        )
        return self._descend(rows, (X, y, sample_weight), continues, initial, held_out)

    @abstractmethod
    def _read(self, X: Any, y: Any, sample_weight: Any, **how: Any) -> AnyRows:
        """Validate training data. `how` is for `read_rows`."""

    @abstractmethod
    def _read_held_out(self, X: Any, y: Any, sample_weight: Any) -> AnyRows: ...

    @abstractmethod
    def _effective_alpha(self) -> float:
        """Return the factor on the elastic-net penalty in the objective."""

    def _can_continue(self, y: Any) -> bool:
        return True

    def _method(self, is_stream: bool) -> str:
        return "gd"

    def _settle_loss(self, rows: AnyRows) -> None:
        """Set what `_loss` reads, as far as the parameters say."""

    def _tuned(
        self, problem: Problem, settings: Settings, start: Array, test: Design | None
    ) -> Problem:
        """Return the problem, with what its loss takes from the data."""
        return problem

    def _descend(
        self,
        rows: AnyRows,
        data: Data,
        continues: bool,
        initial: tuple[Any, Any] | None = None,
        given: Data = _NOTHING,
    ) -> Self:
        """Fit, or without `initial` weights, run one epoch of a stream."""
        if not continues:
            history.forget(self)
            is_number = isinstance(self.random_state, int)
            self._seed = (_seed_of_number if is_number else _seed)(self.random_state)
        elif rows.in_memory is not None and not rows.n_rows:
            return self  # a chunk without weight
        if initial is None and can_narrow(self, rows):
            narrow, used = rows.without_empty_columns()
            if used is not None:
                columns = UsedColumns(self, used, continues)
                columns.restore(*self._run(narrow, data, continues, None, given))
                return self
        self._run(rows, data, continues, initial, given)
        return self

    def _run(
        self,
        rows: AnyRows,
        data: Data,
        continues: bool,
        initial: tuple[Any, Any] | None,
        given: Data,
    ) -> tuple[Problem, Descent]:
        is_stream = initial is None
        rows, held_out = self._split(rows, given, is_stream)
        settings = self._solver_settings(rows, is_stream)
        self._settle_loss(rows)
        with threads_for(rows), np.errstate(over="ignore", invalid="ignore"):
            problem, seen = self._pose(rows, settings, is_stream and continues)
            how = settings.descent._replace(seen=seen)
            settings = settings._replace(descent=how)
            start = self._start(problem, how, continues, *(initial or (None, None)))
            validation = path = test = None
            if held_out is not None:
                with naming_validation_rows():
                    test = make_design(held_out, self.fit_intercept, gram=False)
            problem = self._tuned(problem, settings, start, test)
            if test is not None:
                validation, start = history.resume(self, self._problem(test, 0), start)
            if self.store_path:
                n_rows = problem.design.moments.n_rows
                updates = settings.max_iter * -(-n_rows // (how.batch_size or n_rows))
                path = history.Path(
                    start, updates + len(getattr(self, "coef_path_", []))
                )
            with reporting(self, *data, settings.max_iter, given) as progress:
                watchers: list[Watcher] = [w for w in (path, validation) if w]
                watchers += progress.watchers(self._shaped)
                result = solve(problem, settings, start, watchers)
                if result.status == Status.DIVERGED:
                    self._report_divergence(problem, how, result)
                history.record(self, result, validation, path)
            self._warn(problem, how, result, validation)
        return problem, how

    def _solver_settings(self, rows: AnyRows, is_stream: bool) -> Settings:
        method, state = self._method(is_stream), vars(self)
        given = {name: state[name] for name in Descent._fields if name in state}
        so_far = {"t": self.t_, "epoch": len(self.loss_curve_), "seed": self._seed}
        how = Descent(**{**given, **so_far, "is_stream": is_stream})
        if method != "gd":
            how = how._replace(schedule="auto")
        if size := how.batch_size:
            if rows.in_memory is None:
                raise refuse(
                    f"batch_size={size}",
                    "Use batch_size=None, or call partial_fit on one chunk at a time.",
                )
            is_whole = size >= rows.n_rows > 1 and how.sampling != "replacement"
            how = how._replace(batch_size=None if is_whole else min(size, rows.n_rows))
        tol, quiet = None if is_stream else self.tol, PROMISE
        if tol == "auto":
            tol = _IN_BATCHES if how.batch_size and not self.early_stopping else TIGHT
            quiet = _CLOSE if how.batch_size or not how.is_accelerated else PROMISE
        return Settings(tol, 1 if is_stream else self.max_iter, method, 1, quiet, how)

    def _pose(
        self, rows: AnyRows, settings: Settings, adds_to_stream: bool
    ) -> tuple[Problem, Moments]:
        """Return the problem on these rows, and the moments of all rows so far."""
        alpha = self._effective_alpha()
        gram = takes_gram(rows, self._loss(), alpha * self.l1_ratio > 0, settings)
        design = make_design(rows, self.fit_intercept, gram=gram)
        seen = design.moments.without_gram()
        if adds_to_stream:
            seen = merge([Moments(**self._seen), seen])
        self._seen = {field.name: getattr(seen, field.name) for field in fields(seen)}
        self._keep_spread(seen)
        return self._problem(design, self.l1_ratio, alpha, seen), seen

    def _split(
        self, rows: AnyRows, given: Data, is_stream: bool
    ) -> tuple[AnyRows, AnyRows | None]:
        """Return the rows to train on and the rows to validate on."""
        if any(part is not None for part in given):
            if given[0] is None or given[1] is None:
                raise ValueError("X_val and y_val go together. Pass both, or neither.")
            with naming_validation_rows():
                return rows, self._read_held_out(*given)
        if is_stream or not self.early_stopping:
            return rows, None
        if (local := rows.in_memory) is None:
            raise refuse("A random validation split", "Pass X_val and y_val to fit.")
        strata = local.Y[:, 0] * self._loss().predicts_classes
        held = draw_held_out(strata, self.validation_fraction, self._seed)
        return rows.take(np.flatnonzero(~held)), rows.take(np.flatnonzero(held))

    def _start(
        self, problem: Problem, how: Descent, continues: bool, coef: Any, intercept: Any
    ) -> Array:
        """Return the theta to start from: as given, as left, or the default."""
        n_terms, n_outputs = problem.shape
        is_theta = coef is not None and np.shape(coef) in (problem.shape, (n_terms,))
        if (
            is_theta
            and intercept is None
            and np.shape(coef) != (n_outputs, n_terms - 1)
        ):
            intercept, coef = np.asarray(coef)[0], np.asarray(coef)[1:].T
        if continues:
            coef = self.coef_ if coef is None else coef
            intercept = self.intercept_ if intercept is None else intercept
        elif coef is None and intercept is None and not how.is_textbook:
            return problem.to_theta(problem.null_model[0])
        theta = np.zeros(problem.shape)
        if coef is not None:
            theta[1:] = _initial(coef, "coef_init", (n_outputs, n_terms - 1)).T
        if intercept is not None and self.fit_intercept:
            theta[0] = _initial(intercept, "intercept_init", (1, n_outputs))
        return theta

    def _report_divergence(
        self, problem: Problem, how: Descent, result: Result
    ) -> None:
        """Raise, or only warn if the run is finite and was told to go on."""
        cost, is_in_order = (
            result.costs[-1],
            how.batch_size and how.sampling == "cyclic",
        )
        message = (
            f"Descent diverged: the cost rose to {cost:.3g} in {result.n_iter} epochs. "
            "For this data and batch size, "
            f"learning_rate={rate_to_suggest(problem, how.batch_size):.2g} is stable"
            f"{', if the rows are in random order' if is_in_order else ''}. Or use "
            "learning_rate='auto', or scale the features with StandardScaler."
        )
        if self.tol is not None or not np.isfinite(cost):
            raise ValueError(message)
        warn(message)

    def _warn(
        self,
        problem: Problem,
        how: Descent,
        result: Result,
        validation: EarlyStopping | None,
    ) -> None:
        if not Status.STOPPED < result.status < Status.DIVERGED:
            return
        advice = "Raise max_iter or tol, or strengthen the penalty."
        if how.is_textbook and result.n_iter < self.max_iter:
            advice = (
                "The steps only bounce around the optimum, so more epochs would not "
                "help. Lower the rate, decay it with schedule='inverse', raise "
                "batch_size, or use learning_rate='auto'."
            )
        elif how.is_textbook:
            rate = rate_to_suggest(problem, how.batch_size)
            settle = " or decay it with schedule='inverse'" if how.batch_size else ""
            advice = (
                f"Raise max_iter, change the rate (about {rate:.2g} is stable here)"
                f"{settle}, scale the features, or use learning_rate='auto'."
            )
        elif how.batch_size:
            advice = "Raise max_iter or tol, or use batch_size=None."
        if not self.early_stopping:
            warn_if_short(self, [result], advice)
        elif validation and result.n_iter >= self.max_iter:
            if validation.is_still_falling(result):
                warn(
                    f"{type(self).__name__} did not stop early: after {result.n_iter} "
                    f"epochs, the validation loss was still falling. {advice}"
                )


def _seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31))


# Seeding numpy's generator takes as long as a small fit, and a search repeats its seed.
_seed_of_number = lru_cache(_seed)


def _initial(values: Any, name: str, shape: tuple[int, int]) -> Array:
    array = np.atleast_2d(values)
    if array.dtype != np.float64 or not np.isfinite(array).all():
        array = check_array(array, dtype=np.float64, input_name=name)
    if array.shape not in (shape, (shape[1], 1) if shape[0] == 1 else shape):
        wanted = shape[1:] if shape[0] == 1 else shape
        raise ValueError(
            f"{name} has shape {np.shape(values)}, and this data needs {wanted}."
        )
    return array.reshape(shape)
