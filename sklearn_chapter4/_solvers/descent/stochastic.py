"""Stochastic and mini-batch descent: each update sees only a few rows."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np

from ..._data.arrays import Array
from ..._data.moments import Moments
from ..._data.rows import Rows
from ..._data.threads import own_threads
from ..._model.problem import Problem
from ..._tuning import EPOCHS_A_PASS, FAR_IN_A_CHUNK, MANY_ROWS
from ..compiled import flatten
from ..result import Iterate
from ..settings import Descent
from . import kernels
from .cost import Cost, Evaluation
from .schedules import Rates
from .step_size import Coordinates, stable_rate

_WORK_A_CALL = 2**25  # a compiled call is short, so that Ctrl-C is heard

# A stream sees a rare column only a few times, and must learn from each. So its step
# is that of a standardised column, until it occurs in under one batch of this many.
_RARE = 200


class Epochs:
    """Runs epochs of the textbook's steps, on the data as given."""

    def __init__(self, problem: Problem, how: Descent) -> None:
        self.problem, self.how, self.size = problem, how, how.batch_size or 1
        rows, coordinates = self._prepare(cast(Rows, problem.design.source))
        self.cost = Cost(problem, coordinates, not how.is_stream)
        self.n_rows, self.index = rows.n_rows, rows.index
        self.n_updates = -(-rows.n_rows // self.size)
        self.bits, self.drawing = np.random.PCG64(how.seed), threading.Lock()
        self.random, self.first_state = np.random.Generator(self.bits), self.bits.state
        y, s = (
            np.array(rows.Y[:, 0]),
            np.ones(1) if rows.weights is None else rows.weights,
        )
        s = s * (problem.loss_weight / problem.design.moments.mean_weight)
        if rows.index is not None:  # number them as the rows of X
            y, s = (_scattered(part, rows.index, rows.X.shape[0]) for part in (y, s))
        self.rows = kernels.Rows(*flatten(rows.X), y, s, kernels.compiled(problem.loss))
        (q, n_outputs), penalty = problem.shape, self.cost.packed
        self.slopes = np.empty((n_outputs, self.size + 1))
        is_dense = how.is_textbook and (penalty.has_l1 or not penalty.same_l2)
        work = self.size * (rows.entries_per_row + 10) + q * (
            is_dense or how.store_path
        )
        self.stride = max(int(_WORK_A_CALL / (work * n_outputs)), 1)

    def _prepare(self, rows: Rows) -> tuple[Rows, Coordinates]:
        self.rate = self.how.learning_rate
        return rows, Coordinates.as_given(self.problem)

    def _steps(self, model: Any, schedule: Any, anchor: Evaluation | None) -> None:
        fit_intercept = bool(self.problem.design.fit_intercept)
        kernels.textbook_steps(
            self.rows, model, schedule, self.cost.packed, fit_intercept
        )

    def order(self, epoch: int) -> Array:
        """Return the rows that an epoch visits, which depend on its number alone."""
        if self.how.sampling == "cyclic":
            return np.arange(self.n_rows) if self.index is None else self.index
        with self.drawing:  # each epoch has its own stretch of one random stream
            self.bits.state = self.first_state
            self.bits.advance(epoch << 64)
            if self.how.sampling == "shuffle":
                order = self.random.permutation(self.n_rows)
            else:
                order = self.random.integers(self.n_rows, size=self.n_rows)
        return order if self.index is None else self.index[order]

    def run(
        self, model: Array, order: Array, rates: Array, anchor: Evaluation | None = None
    ) -> tuple[Array, Array | None]:
        """Return the model after one epoch, and the path of theta if that is kept."""
        model, size, keeps = model.copy(), self.size, self.how.store_path
        path = np.empty((self.n_updates * keeps, *model.shape))
        for first in range(0, self.n_updates, self.stride):
            last = first + self.stride
            self._steps(
                kernels.Model(model, self.slopes, path[first:last]),
                kernels.Schedule(
                    order[first * size : last * size], size, rates[first:last]
                ),
                anchor,
            )
        return model, self.cost.coordinates.to_theta(path) if keeps else None


def _scattered(values: Array, places: Array, size: int) -> Array:
    result = np.zeros(size)
    result[places] = values
    return result


class ScaledEpochs(Epochs):
    """Steps in centred, scaled coordinates, at a rate that the data sets."""

    def _prepare(self, rows: Rows) -> tuple[Rows, Coordinates]:
        problem, moments = self.problem, self.how.seen or self.problem.design.moments
        if rows.is_sparse:
            rows, coordinates, self.per_density = self._for_sparse(rows, moments)
            centre, centred = None, rows
        else:
            coordinates, self.per_density = Coordinates.scaled(problem, moments), 1.0
            centre, centred = coordinates.centre, rows.shifted(coordinates.centre)
        self.rate = min(stable_rate(problem, coordinates, self.size, centred), 0.5)
        l1, l2 = (part[:, 0] * self.per_density for part in problem.penalty[:2])
        steps = coordinates.steps
        if rows.is_sparse:  # the L2 step of a rare column must not overshoot zero
            steps = steps / np.maximum(self.rate * steps * l2 / self.size, 1.0)
        self.penalty = kernels.Penalty(l1, l2, problem.has_l1, False)
        self.scaling = centre, steps
        return rows, coordinates

    def _for_sparse(
        self, rows: Rows, moments: Moments
    ) -> tuple[Rows, Coordinates, Any]:
        """Return the rows to step on, the coordinates, and 1 / each column's density.

        Only columns that are mostly filled are centred, so the others stay sparse.
        """
        p, size, is_stream = rows.n_features, self.size, self.how.is_stream
        far = FAR_IN_A_CHUNK if is_stream else 1.0
        filled = np.abs(moments.mean[:p]) > far * moments.spread[:p]
        centre, steps = Coordinates.scaled(self.problem, moments, filled)
        rows = rows.shifted(centre)
        if not rows.X.data.all():  # stored zeros would count as occurrences
            rows = replace(rows, X=rows.X.copy())
            rows.X.eliminate_zeros()
        columns = rows.X.indices.astype(np.intp) + 1
        counts = np.bincount(columns, minlength=p + 1)
        counts[0] = rows.n_rows
        per_count = 1 / np.maximum(counts, 1)
        if is_stream:
            squares = np.bincount(columns, rows.X.data**2, p + 1) * per_count
            rarity = steps * self.problem.loss.max_curvature * squares / _RARE
        else:  # a rare column is scaled by its size in the batches where it occurs
            rarity = rows.n_rows * per_count
        steps = steps * (counts > 0) / np.maximum(rarity / size, 1.0)
        return rows, Coordinates(centre, steps), rows.n_rows * per_count

    def _steps(self, model: Any, schedule: Any, anchor: Evaluation | None) -> None:
        if anchor is None:
            anchored = model.theta[:0], np.zeros(model.theta.shape)
        else:
            anchored = anchor.model, anchor.gradient * self.per_density
        scaling = kernels.Scaling(*self.scaling, *anchored)
        kernels.scaled_steps(self.rows, model, schedule, self.penalty, scaling)


def stochastic_descent(
    epochs: Epochs, model: Array, rates: Rates, numbers: range, needs_gap: bool
) -> Iterator[Iterate]:
    """Yield the model after each of the epochs with these numbers."""
    cost, t, n_updates = epochs.cost, epochs.how.t, epochs.n_updates

    def advance(order: Array) -> tuple[Array, Array | None]:
        nonlocal model, t
        model, path = epochs.run(model, order, rates(np.arange(t, t + n_updates)))
        t += n_updates
        return model, path

    if needs_gap or cost.table is not None:
        for reached, path in map(advance, map(epochs.order, numbers)):
            yield cost.iterate(cost.evaluate(reached), updates=n_updates, path=path)
        return
    for first in range(0, len(numbers), EPOCHS_A_PASS):
        ahead = numbers[first : first + EPOCHS_A_PASS]
        with own_threads() as threaded_map:
            draw = threaded_map if len(ahead) > 1 and epochs.n_rows > MANY_ROWS else map
            group = [advance(order) for order in draw(epochs.order, ahead)]
        values = cost.problem.costs([cost.to_beta(reached) for reached, _ in group])
        for (reached, path), value in zip(group, values, strict=True):
            yield Iterate(reached, value, np.inf, updates=n_updates, path=path)
