"""Gradient descent as an estimator runs it: its settings, streams and path."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._data.arrays import Array, require_room
from .._data.chunked import AnyRows
from .._data.design import Design
from .._data.factor import merge
from .._data.moments import Moments
from .._data.threads import threads_for
from .._model.problem import Problem
from .._solvers.descent.solve import first_theta
from .._solvers.descent.stream import UsedColumns
from .._solvers.dispatch import solve
from .._solvers.driver import PROMISE, Iterate, Result, Status, Watcher
from .._solvers.early_stopping import EarlyStopping
from .._solvers.settings import Descent, Settings
from .advice import advice_for, divergence_error, overshoots, round_rate
from .callbacks import has_callbacks, reporting
from .dask import refuse
from .iterative import TIGHT, IterativeModel
from .objective import Objective
from .repeats import are_alike, are_same_rows, correlations_with_y
from .warnings import warn, warn_if_short

# tol="auto" aims at the optimum, unless noisy batches put that out of reach. Plain
# steps are slow to get there, so they are quiet once they are close.
TOL_IN_BATCHES, _CLOSE = 0.005, 0.01


class DescentModel(IterativeModel):
    """The parameters of descent, which `GDRegressor` and `SoftmaxClassifier` share."""

    learning_rate: Any
    batch_size: int | None
    sampling: str
    schedule: Any
    decay_steps: float
    power_t: float
    tol: Any
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int | None
    store_path: bool

    def _descent_settings(self, rows: AnyRows, is_stream: bool = False) -> Settings:
        how = Descent(
            learning_rate=self.learning_rate,
            batch_size=self._batch_size_on(rows),
            sampling=self.sampling,
            schedule=self.schedule,
            decay_steps=self.decay_steps,
            power_t=self.power_t,
            early_stopping=self.early_stopping,
            store_path=self.store_path,
            is_stream=is_stream,
            t=self.t_,
            epoch=len(self.loss_curve_),
            seed=self._seed,
        )
        if is_stream:
            return Settings(None, 1, "gd", descent=how)
        tol, quiet = self.tol, PROMISE
        if tol == "auto":
            tol = (
                TOL_IN_BATCHES if how.batch_size and not self.early_stopping else TIGHT
            )
            quiet = _CLOSE if how.batch_size or not how.is_accelerated else PROMISE
        return Settings(tol, self.max_iter, "gd", quiet=quiet, descent=how)

    def _batch_size_on(self, rows: Any) -> int | None:
        """A batch that holds each row once is batch descent."""
        if self.batch_size is None:
            return None
        if not rows.can_index:
            raise refuse(
                f"batch_size={self.batch_size}",
                "Use batch_size=None, or call partial_fit on one chunk at a time.",
            )
        if self.batch_size >= rows.n_rows > 1 and self.sampling != "replacement":
            return None
        return min(self.batch_size, rows.n_rows)

    def _prepare(
        self, rows: Any, held_out: AnyRows | None
    ) -> tuple[AnyRows, AnyRows | None, Settings]:
        """Return the rows to train on, those to validate on, and how to descend."""
        if self.early_stopping and held_out is None:
            if not rows.can_index:
                raise refuse(
                    "A random validation split", "Pass X_val and y_val to fit."
                )
            strata = rows.Y[:, 0] if is_classifier(self) else np.zeros(rows.n_rows)
            held = _draw_held_out(strata, self.validation_fraction, self._seed)
            rows, held_out = (rows.take(np.flatnonzero(side)) for side in (~held, held))
        return rows, held_out, self._descent_settings(rows)

    @np.errstate(over="ignore", invalid="ignore")  # a run may diverge, and then says so
    def _descend(
        self, problem: Problem, settings: Settings, start: Any, held_out: Any = None
    ) -> Result:
        """Run the epochs, store the model, and warn if it fell short."""
        how = settings.descent
        start = first_theta(problem, how) if start is None else start
        validation, start = self._resume_validation(held_out, start)
        path = self._path(problem, settings, start) if self.store_path else None
        watchers: list[Watcher] = [it for it in (path, validation) if it is not None]
        with reporting(self, settings.max_iter, self._shaped) as progress:
            result = solve(problem, settings, start, [*watchers, *progress])
            if result.status == Status.DIVERGED:
                error = divergence_error(problem, how)
                if self.tol is not None or not np.isfinite(result.costs[-1]):
                    raise error
                warn(str(error))  # told to run every epoch, it keeps its path
            self._record(result, validation, path and np.concatenate(path.pieces))
            if self.early_stopping and validation and validation.best is not None:
                self._set(self._shaped(validation.best))
                self._last_theta = result.theta
        self._warn(problem, how, result, validation)
        return result

    def _resume_validation(
        self, held_out: Problem | None, start: Array
    ) -> tuple[EarlyStopping | None, Array]:
        """Return what follows the validation loss, and the theta to go on from."""
        patience = self.n_iter_no_change if self.early_stopping else None
        validation = self._follow(held_out, start, patience)
        if not (self.early_stopping and validation and validation.curve):
            return validation, start
        # The earlier best still counts only if it is on the same validation rows.
        best_loss = validation.curve[validation.best_epoch]
        if not np.isclose(validation.loss(start), best_loss, rtol=1e-12, atol=0):
            validation.best = None
        elif self._last_theta is not None:
            start = self._last_theta
        return validation, start

    def _path(self, problem: Problem, settings: Settings, start: Array) -> "_Path":
        n_rows = problem.design.moments.n_rows
        n_batches = int(np.ceil(n_rows / (settings.descent.batch_size or n_rows)))
        n_earlier = len(getattr(self, "coef_path_", []))
        require_room(
            (1 + n_earlier + settings.max_iter * n_batches, start.size),
            "With store_path=True, the weights after every update",
            "Lower max_iter, raise batch_size, or set store_path=False.",
        )
        return _Path(start)

    def _descend_on_chunk(
        self, rows: Any, continues: bool, n_samples: int | None = None
    ) -> None:
        """Run one epoch of a stream."""
        if not continues:
            self._start_afresh()
        self._n_samples = n_samples or self._n_samples
        if rows.is_empty:  # none of its rows has weight
            return
        objective, settings = self._objective(), self._descent_settings(rows, True)
        earlier = narrow = Moments(**self._seen) if continues else None
        coef, start, used = self.coef_ if continues else None, None, None
        if self._can_skip_columns(objective, settings.descent):
            rows, used = rows.without_empty_columns()
        columns = None if used is None else UsedColumns(used, self.n_features_in_)
        if earlier is not None:
            narrow = columns.narrow_moments(earlier) if columns else earlier
            of_used = self.coef_.take(columns.used, axis=-1) if columns else coef
            shape = 1 + rows.n_features, objective.loss.n_outputs
            start = self._theta(of_used, self.intercept_, shape)
        with threads_for(rows), np.errstate(over="ignore", invalid="ignore"):
            problem, settings = self._pose_chunk(rows, objective, settings, narrow)
            how = settings.descent
            seen = columns.wide_moments(earlier, how.seen) if columns else how.seen
            self._keep_moments(seen, is_stream=True)
            result = self._descend(problem, settings, start)
            if columns:
                coef, unused_penalty = columns.wide_coef(coef, problem, how, result)
                self.coef_ = coef.reshape(*self.coef_.shape[:-1], -1)
                self.loss_curve_[-1] += unused_penalty

    def _pose_chunk(
        self,
        rows: AnyRows,
        objective: Objective,
        settings: Settings,
        earlier: Moments | None,
    ) -> tuple[Problem, Settings]:
        """Return a chunk's problem, and settings that know the moments of all rows."""
        design = objective.design(rows, settings)
        seen = self._with_chunk(earlier, design)
        if self._n_samples:  # the penalty is weighed against that many rows
            objective = objective.at(objective.alpha * seen.n_rows / self._n_samples)
        how = settings.descent._replace(seen=seen)
        return objective.problem(design, seen), settings._replace(descent=how)

    def _with_chunk(self, earlier: Moments | None, chunk: Design) -> Moments:
        """Return the moments of all rows so far. A further epoch on them adds none."""
        known, self._correlations = self._correlations, None
        if earlier is None or are_same_rows(earlier, chunk.moments):
            # Chunks that were scaled one by one also agree, but not in this.
            found = correlations_with_y(chunk)
            if earlier is None or known is None or are_alike(known, found):
                self._correlations = found
                return earlier or chunk.moments
        return merge([earlier, chunk.moments])

    def _can_skip_columns(self, objective: Objective, how: Descent) -> bool:
        """Whether an epoch at most scales the unused coefficients, and nobody looks."""
        is_uniform = objective.penalty_weights is None and not objective.standardize
        shrinks_each = how.is_textbook and objective.has_l1
        is_watched = self.store_path or has_callbacks(self)
        return bool(how.batch_size) and is_uniform and not (shrinks_each or is_watched)

    def _warn(
        self,
        problem: Problem,
        how: Descent,
        result: Result,
        validation: EarlyStopping | None,
    ) -> None:
        name = type(self).__name__
        fell_short = Status.STOPPED < result.status < Status.DIVERGED
        advice = partial(advice_for, problem, how, result, self.max_iter)
        if not self.early_stopping:
            if fell_short:
                warn_if_short(self, [result], self._advice_in_a_loop() or advice())
        elif validation is None or self.tol is None:
            return
        elif overshoots(problem, how, result, validation):
            warn(
                f"{name} did not converge: its steps overshoot, and early stopping "
                f"kept epoch {validation.best_epoch + 1} of {len(validation.curve)}. "
                f"Lower learning_rate: {round_rate(problem, how):g} is stable here."
            )
        elif fell_short and result.n_iter >= self.max_iter:
            if validation.is_still_falling(result):
                warn(
                    f"{name} did not stop early: after {result.n_iter} epochs, the "
                    "validation loss was still falling. "
                    + (self._advice_in_a_loop() or advice())
                )


class _Path(Watcher):
    """Keeps theta at the start and after every update, for `store_path`."""

    def __init__(self, start: Array) -> None:
        self.pieces = [start[None]]

    def after(self, theta: Array, state: Iterate) -> bool:
        self.pieces.append(theta[None] if state.path is None else state.path)
        return False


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
