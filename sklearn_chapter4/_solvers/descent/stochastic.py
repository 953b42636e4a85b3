"""Stochastic and mini-batch descent: each update sees only a few rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from ..._data.arrays import Array
from ..._data.moments import Moments
from ..._data.rows import Rows
from ..._model.problem import Problem
from ..compiled import flatten
from ..driver import Iterate
from ..settings import Descent
from . import kernels
from .cost import DescentCost, Evaluation, Stopping, is_small
from .noise_floor import SHORT_RUN, NoiseFloor
from .schedules import Rates
from .small_problem import CompiledCost
from .step_size import Coordinates, stable_rate

_WORK_A_CALL = 2**25  # a compiled call is short, so that Ctrl-C is heard
_WORK_A_ROW = 10  # finding its slope takes as long as so many of its entries
_ROWS_A_CALL = 2**14  # their numbers and rates then stay in the processor's cache

# At least so many epochs are run before their costs are taken, all in one pass over the
# rows. More would save little, and be wasted when the run ends at the first of them.
_EPOCHS_AT_ONCE = 8

# Centring a sparse column fills it in, which costs as much as the one epoch on a chunk.
# So on a stream its mean must be this many standard deviations, and not just one.
_FAR_IN_A_CHUNK = 2.0

# A stream sees a rare column only a few times, and must learn from each. So its step
# is that of a standardised column, until it occurs in under one batch of this many.
_RARE = 200


class Epochs:
    """Runs epochs of the textbook's steps, on the data as given."""

    def __init__(self, problem: Problem, how: Descent, stopping: Stopping) -> None:
        self.problem, self.how, self.size = problem, how, int(how.batch_size or 1)
        rows, coordinates = self._prepare(cast(Rows, problem.design.source))
        self.stopping, self.cost = stopping, DescentCost(problem, coordinates)
        if is_small(problem) and not how.is_stream:
            self.cost = CompiledCost(problem, coordinates, stopping)
        self.n_rows, self.index = rows.n_rows, rows.index
        self.n_updates = -(-rows.n_rows // self.size)
        self.bits = np.random.PCG64(how.seed)
        self.random, self.first_state = np.random.Generator(self.bits), self.bits.state
        y = np.array(rows.Y[:, 0])
        s = np.ones(1) if rows.weights is None else rows.weights
        s = s * (problem.loss_weight / problem.design.moments.mean_weight)
        if rows.index is not None:  # number them as the rows of X
            y, s = (_scattered(part, rows.index, rows.X.shape[0]) for part in (y, s))
        q, n_outputs = problem.shape
        loss = kernels.compiled(problem.loss)
        slopes = np.empty((n_outputs, self.size + 1))
        self.data = kernels.TrainingSet(*flatten(rows.X), y, s, loss, self.size, slopes)
        penalty = self.penalty
        touches_all = how.is_textbook and (penalty.has_l1 or not penalty.same_l2)
        work = self.size * (rows.entries_per_row + _WORK_A_ROW)  # of one update
        work += q if touches_all or how.store_path else 0
        self.stride = max(int(_WORK_A_CALL / (work * n_outputs)), 1)
        at_once = min(_ROWS_A_CALL // self.n_rows, self.stride // self.n_updates)
        self.at_once = max(at_once, 1)  # the epochs of one compiled call

    def _prepare(self, rows: Rows) -> tuple[Rows, Coordinates]:
        problem, self.rate = self.problem, self.how.learning_rate
        l1, l2 = (part[:, 0] for part in problem.penalty[:2])
        same_l2 = not np.count_nonzero(l2[1:] != l2[1])
        self.penalty = kernels.CompiledPenalty(l1, l2, problem.has_l1, same_l2)
        return rows, Coordinates.as_given(problem)

    def _kernel(self, anchor: Evaluation | None) -> Callable[..., None]:
        fit_intercept = bool(self.problem.design.fit_intercept)
        return partial(kernels.textbook_steps, self.data, self.penalty, fit_intercept)

    def _orders(self, numbers: range) -> Array:
        """Return the rows that each epoch visits, which depend on its number alone."""
        orders = np.empty((len(numbers), self.n_rows), np.intp)
        orders[:] = np.arange(self.n_rows)
        if self.how.sampling != "cyclic":
            for row, epoch in enumerate(numbers):
                self.bits.state = self.first_state
                self.bits.advance(epoch << 64)  # to its own stretch of one stream
                if self.how.sampling == "shuffle":
                    self.random.shuffle(orders[row])
                else:
                    orders[row] = self.random.integers(self.n_rows, size=self.n_rows)
        return orders if self.index is None else self.index[orders]

    def run(
        self,
        model: Array,
        numbers: range,
        rates: Rates,
        anchor: Evaluation | None = None,
    ) -> tuple[Array, Array | None]:
        """Return the model after each of these epochs, and their paths if kept.

        A compiled call takes several short epochs, or a part of a long one.
        """
        model, n_updates, keeps = model.copy(), self.n_updates, self.how.store_path
        models = np.empty((len(numbers), *model.shape))
        paths = np.empty((len(numbers), n_updates * keeps, *model.shape))
        take_steps = self._kernel(anchor)
        for start in range(0, len(numbers), self.at_once):
            some = slice(start, start + self.at_once)
            orders = self._orders(numbers[some])
            t = self.how.t + (numbers[start] - self.how.epoch) * n_updates
            etas = rates(t + np.arange(len(orders) * n_updates)).reshape(-1, n_updates)
            for first in range(0, n_updates, self.stride):
                part = slice(first, first + self.stride)
                visited = orders[:, part.start * self.size : part.stop * self.size]
                ends, path = models[some], paths[some, part]
                take_steps(visited, etas[:, part], model, ends, path)
        return models, self.cost.coordinates.to_theta(paths) if keeps else None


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
        self.penalty = kernels.CompiledPenalty(l1, l2, problem.has_l1, False)
        self.scaling = centre, steps
        return rows, coordinates

    def _for_sparse(
        self, rows: Rows, moments: Moments
    ) -> tuple[Rows, Coordinates, Any]:
        """Return the rows to step on, the coordinates, and 1 / each column's density.

        Only columns that are mostly filled are centred, so the others stay sparse.
        """
        p, size, is_stream = rows.n_features, self.size, self.how.is_stream
        far = _FAR_IN_A_CHUNK if is_stream else 1.0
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

    def _kernel(self, anchor: Evaluation | None) -> Callable[..., None]:
        if anchor is None:
            gradient = np.zeros(self.problem.shape[::-1])
            scaling = kernels.Scaling(*self.scaling, gradient[:0], gradient)
        else:
            gradient = anchor.gradient * self.per_density
            scaling = kernels.Scaling(*self.scaling, anchor.model, gradient)
        return partial(kernels.scaled_steps, self.data, self.penalty, scaling)


def stochastic_descent(
    epochs: Epochs, model: Array, rates: Rates, numbers: range
) -> Iterator[Iterate]:
    """Yield the model after each of the epochs with these numbers."""
    cost, how, n_updates = epochs.cost, epochs.how, epochs.n_updates
    max_iter, tolerance, _ = epochs.stopping
    needs_gap = how.early_stopping or tolerance is not None
    if callable(how.schedule):  # it need not be valid beyond the updates that are taken
        stride = 1
    elif isinstance(cost, CompiledCost):
        stride = max(_EPOCHS_AT_ONCE, epochs.at_once)
    else:  # a gap on large data takes a pass for each epoch
        stride = 1 if needs_gap else _EPOCHS_AT_ONCE
    floor = None
    is_constant = how.schedule in ("auto", "constant") and not how.early_stopping
    if is_constant and tolerance is not None and max_iter > SHORT_RUN:
        floor = NoiseFloor(cost, tolerance, max_iter)
    while numbers:
        count = min(stride, len(numbers))
        count = min(count, floor.next_check - floor.epoch) if floor else count
        models, paths = epochs.run(model, numbers[:count], rates)
        costs: list[float] = []
        for state in cost.iterates(models, n_updates, paths, needs_gap):
            costs += [*state.earlier_costs, state.cost]
            if floor and len(costs) == count and floor.is_reached_after(models, costs):
                state = state._replace(is_last=True)
            yield state
        model, numbers = models[-1], numbers[count:]
