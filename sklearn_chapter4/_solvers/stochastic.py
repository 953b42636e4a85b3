"""Stochastic and mini-batch descent: each update sees only a few rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import NamedTuple, cast

import numpy as np

from .._design.arrays import Array
from .._design.moments import Moments
from .._design.rows import Rows
from .compiled import flatten
from .cross_entropy import CrossEntropy
from .curvature import GapEstimate
from .epochs import scaled_updates, textbook_updates
from .gradient_descent import Rates
from .iterate import Iterate
from .objective import Objective, Point
from .step_size import Coordinates, stable_rate

_WORK_A_CALL = 2**25  # a compiled call is short, so that Ctrl-C is heard


class Batches(NamedTuple):
    """Which rows each update sees. An epoch's draws depend on its number alone."""

    size: int
    sampling: str
    seed: int
    keep_path: bool

    def order(self, n_rows: int, epoch: int) -> Array:
        if self.sampling == "cyclic":
            return np.arange(n_rows)
        random = np.random.default_rng([self.seed, epoch])
        if self.sampling == "shuffle":
            return random.permutation(n_rows)
        return random.integers(n_rows, size=n_rows)


class Epochs:
    """Runs epochs of one of the compiled loops. Subclasses say which."""

    coordinates: Coordinates

    def __init__(self, objective: Objective, rows: Rows, batches: Batches) -> None:
        self.objective, self.rows, self.batches = objective, rows, batches
        self.n_updates = -(-rows.n_rows // batches.size)
        self.X = flatten(rows.X)
        self.y = np.ascontiguousarray(rows.Y[:, 0])
        mean_weight = objective.design.moments.weight / rows.n_rows
        self.s = rows.row_weights * (objective.loss_weight / mean_weight)
        self.touched = rows.entries_per_row + 10  # coefficients of an output, by a row

    def run(
        self,
        model: Array,
        rates: Rates,
        t: int,
        epoch: int,
        anchor: Point | None = None,
    ) -> tuple[Array, Array | None]:
        """Return the model after one epoch, and its path if that is kept."""
        size, centre = self.batches.size, self.coordinates.centre
        order = self.batches.order(self.rows.n_rows, epoch)
        W, b = model[:-1].T.copy(), model[-1] + centre @ model[:-1]
        loop = self._loop(np.column_stack([W, b]), anchor)
        slopes = np.empty((size + 1, b.size))
        path = np.empty((self.n_updates * self.batches.keep_path, *model.shape))
        classify = isinstance(self.objective, CrossEntropy)
        stride = max(int(_WORK_A_CALL / (size * self.touched * b.size)), 1)
        for first in range(0, self.n_updates, stride):
            last = min(first + stride, self.n_updates)
            chosen = order[first * size : last * size]
            in_X = chosen if self.rows.index is None else self.rows.index[chosen]
            data = *self.X, self.y[chosen], self.s[chosen], classify, in_X, size
            loop(
                *data, rates(np.arange(first, last) + t), W, b, slopes, path[first:last]
            )
        path[:, -1] -= centre @ path[:, :-1]
        return np.vstack([W.T, b - W @ centre]), path if len(path) else None

    def _loop(self, start: Array, anchor: Point | None) -> Callable[..., None]:
        raise NotImplementedError


class TextbookEpochs(Epochs):
    """The textbook's update, on the data as given."""

    def __init__(self, objective: Objective, batches: Batches) -> None:
        super().__init__(objective, cast(Rows, objective.rows), batches)
        self.coordinates = Coordinates.as_given(objective)
        l1, l2 = (part[:-1, 0] for part in objective.penalty)
        same_l2 = bool((l2 == l2[0]).all())
        self.settings = self.coordinates.steps[-1], l1, l2, objective.has_l1, same_l2
        if objective.has_l1 or not same_l2 or batches.keep_path:
            self.touched += l2.size / batches.size

    def _loop(self, start: Array, anchor: Point | None) -> Callable[..., None]:
        return lambda *arguments: textbook_updates(*arguments, *self.settings)


class ScaledEpochs(Epochs):
    """Updates in centred, scaled coordinates, taken from `moments`."""

    def __init__(
        self, objective: Objective, batches: Batches, moments: Moments
    ) -> None:
        rows, p = cast(Rows, objective.rows), moments.n_features
        self.per_density = np.ones(p + 1)
        if rows.is_sparse:
            # Centre the columns that are mostly filled anyway; the others stay sparse.
            filled = np.abs(moments.mean[:p]) > moments.spread[:p]
            centre, steps = Coordinates.scaled(objective, moments, filled)
            rows = rows.shifted(centre)
            if not rows.X.data.all():  # stored zeros would count as occurrences
                rows = replace(rows, X=rows.X.copy())
                rows.X.eliminate_zeros()
            counts = np.bincount(rows.X.indices, minlength=p)
            self.per_density[:-1] = rows.n_rows / np.maximum(counts, 1)
            # A rare column is scaled by its size in the batches where it occurs.
            steps = steps / np.maximum(self.per_density / batches.size, 1.0)
        else:
            centre, steps = Coordinates.scaled(objective, moments)
        super().__init__(objective, rows, batches)
        self.coordinates = Coordinates(centre, steps)
        self.rate = min(stable_rate(objective, self.coordinates, batches.size), 0.5)

    def _loop(self, start: Array, anchor: Point | None) -> Callable[..., None]:
        objective, (centre, steps) = self.objective, self.coordinates
        l1, l2 = (part[:, 0] * self.per_density for part in objective.penalty)
        gradient = np.zeros(start.shape)
        if anchor is not None:
            of_loss = anchor.gradient - objective.penalty.l2 * anchor.theta
            gradient += (
                self.coordinates.gradient(objective, of_loss).T * self.per_density
            )
        anchors = start[: 0 if anchor is None else None], gradient
        settings = None if self.rows.is_sparse else centre, steps, l1, l2, *anchors
        return lambda *arguments: scaled_updates(*arguments, *settings)


def stochastic_descent(
    epochs: Epochs, model: Array, rates: Rates, t: int, first_epoch: int, watch: bool
) -> Iterator[Iterate]:
    """Yield the model after each epoch. Without `watch`, the gap is not estimated."""
    objective = epochs.objective
    estimate = GapEstimate(objective) if watch else None
    for epoch in count(first_epoch):
        model, path = epochs.run(model, rates, t, epoch)
        t += epochs.n_updates
        theta = objective.to_theta(model)
        if estimate is None:
            state = Iterate(model[:-1], objective.cost(theta), np.inf)
        else:
            state = _watched(model, objective.evaluate(theta), estimate)
        state.intercept, state.updates, state.path = model[-1], epochs.n_updates, path
        yield state


def variance_reduced_descent(
    epochs: ScaledEpochs, model: Array, first_epoch: int
) -> Iterator[Iterate]:
    """Stochastic descent anchored to the last epoch's full gradient (SVRG).

    Its noise vanishes at the optimum, so the rate need not decay. The rate and a
    momentum between epochs creep up while the cost falls. An epoch that raises the
    cost is undone, and cuts both.
    """
    objective, rate = epochs.objective, epochs.rate
    estimate = GapEstimate(objective)
    point = objective.evaluate(objective.to_theta(model))
    landed, streak = model, 0
    for epoch in count(first_epoch):
        rates = partial(np.full_like, fill_value=rate, dtype=float)
        before, (landed, path) = landed, epochs.run(model, rates, 0, epoch, point)
        moved = landed + streak / (streak + 3) * (landed - before)
        moved[(moved * landed <= 0) & (objective.penalty.l1 > 0)] = 0.0
        reached = objective.evaluate(objective.to_theta(moved))
        if reached.cost <= point.cost:
            model, point, streak = moved, reached, streak + 1
            rate = min(rate * (1 + 0.5 / streak), 1e6)
        else:
            rate, streak, landed = max(rate / 2, 1e-6 * epochs.rate), 0, model
            if path is not None:
                path[:] = model
        if path is not None:
            path[-1] = model
        state = _watched(model, point, estimate)
        state.intercept, state.updates, state.path = model[-1], epochs.n_updates, path
        yield state


def _watched(model: Array, point: Point, estimate: GapEstimate) -> Iterate:
    gaps = estimate.quick(point), partial(estimate.sharp, point)
    return Iterate(model[:-1], point.cost, *gaps)
