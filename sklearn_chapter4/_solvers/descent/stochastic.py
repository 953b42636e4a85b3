"""Stochastic and mini-batch descent: each update sees only a few rows."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import NamedTuple, cast

import numpy as np

from ..._data.arrays import Array
from ..._data.moments import Moments
from ..._data.rows import Rows
from ..._data.threads import own_threads
from ..compiled import flatten
from ..cross_entropy import CrossEntropy
from ..iterate import Iterate
from ..objective import Objective, Point
from .batch import Rates
from .epochs import scaled_updates, textbook_updates
from .gap_estimate import GapEstimate
from .step_size import Coordinates, stable_rate

_WORK_A_CALL = 2**25  # a compiled call is short, so that Ctrl-C is heard
_LOOKAHEAD = 8


class Batches(NamedTuple):
    size: int
    sampling: str
    seed: int
    keep_path: bool


class Epochs(ABC):
    """Runs epochs of one of the compiled loops. Subclasses say which."""

    coordinates: Coordinates

    def __init__(self, objective: Objective, rows: Rows, batches: Batches) -> None:
        self.objective, self.rows, self.batches = objective, rows, batches
        self.n_updates = -(-rows.n_rows // batches.size)
        self.bits, self.drawing = np.random.PCG64(batches.seed), threading.Lock()
        self.random, self.first_state = np.random.Generator(self.bits), self.bits.state
        self.X = flatten(rows.X)
        self.y = np.ascontiguousarray(rows.Y[:, 0])
        mean_weight = objective.design.moments.weight / rows.n_rows
        self.s = rows.row_weights * (objective.loss_weight / mean_weight)
        self.touched = rows.entries_per_row + 10  # coefficients of an output, by a row

    def order(self, epoch: int) -> Array:
        """Return the rows that an epoch visits, which depend on its number alone."""
        n_rows, sampling = self.rows.n_rows, self.batches.sampling
        if sampling == "cyclic":
            return np.arange(n_rows)
        with self.drawing:  # each epoch has its own stretch of one random stream
            self.bits.state = self.first_state
            self.bits.advance(epoch << 64)
            if sampling == "shuffle":
                return self.random.permutation(n_rows)
            return self.random.integers(n_rows, size=n_rows)

    def run(
        self,
        model: Array,
        rates: Rates,
        t: int,
        order: Array,
        anchor: Point | None = None,
    ) -> tuple[Array, Array | None]:
        """Return the model after one epoch, and its path if that is kept."""
        size, centre = self.batches.size, self.coordinates.centre
        W, b = model[:-1].T.copy(), model[-1] + centre @ model[:-1]
        loop = self._loop(W, b, anchor)
        slopes = np.empty((size + 1, b.size))
        path = np.empty((self.n_updates * self.batches.keep_path, *model.shape))
        classify = isinstance(self.objective, CrossEntropy)
        stride = max(int(_WORK_A_CALL / (size * self.touched * b.size)), 1)
        for first in range(0, self.n_updates, stride):
            last = min(first + stride, self.n_updates)
            chosen = order[first * size : last * size]
            in_X = chosen if self.rows.index is None else self.rows.index[chosen]
            s = self.s[: chosen.size] if self.rows.weights is None else self.s[chosen]
            data = *self.X, self.y[chosen], s, classify, in_X, size
            loop(
                *data,
                rates(np.arange(t + first, t + last)),
                W,
                b,
                slopes,
                path[first:last],
            )
        model = np.empty(model.shape)
        model[:-1], model[-1] = W.T, b - W @ centre
        if not self.batches.keep_path:
            return model, None
        path[:, -1] -= centre @ path[:, :-1]
        return model, path

    def iterate(
        self, model: Array, path: Array | None, cost: float, gap: float
    ) -> Iterate:
        return Iterate(
            model[:-1],
            cost,
            gap,
            intercept=model[-1],
            updates=self.n_updates,
            path=path,
        )

    def watched(
        self, model: Array, path: Array | None, point: Point, estimate: GapEstimate
    ) -> Iterate:
        state = self.iterate(model, path, point.cost, estimate.quick(point))
        state.sharper_gap = partial(estimate.sharp, point)
        return state

    @abstractmethod
    def _loop(self, W: Array, b: Array, anchor: Point | None) -> Callable[..., None]:
        """Return the compiled loop, with its own last arguments bound."""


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

    def _loop(self, W: Array, b: Array, anchor: Point | None) -> Callable[..., None]:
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

    def _loop(self, W: Array, b: Array, anchor: Point | None) -> Callable[..., None]:
        objective, (centre, steps) = self.objective, self.coordinates
        l1, l2 = (part[:, 0] * self.per_density for part in objective.penalty)
        start = np.column_stack([W, b])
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
    epochs: Epochs, model: Array, rates: Rates, t: int, first_epoch: int, unwatched: int
) -> Iterator[Iterate]:
    """Yield the model after each epoch.

    The first `unwatched` epochs are sure to be wanted, and need no estimate of the
    gap. They run a few ahead, so that one pass over the data prices them all.
    """
    objective, epoch = epochs.objective, first_epoch
    estimate = None if unwatched else GapEstimate(objective)
    while True:
        group, ahead = [], np.clip(first_epoch + unwatched - epoch, 1, _LOOKAHEAD)
        with own_threads() as threaded_map:
            # Many rows are worth shuffling in the background.
            shuffle = threaded_map if ahead > 1 and epochs.rows.n_rows > 10**4 else map
            for order in shuffle(epochs.order, range(epoch, epoch + ahead)):
                model, path = epochs.run(model, rates, t, order)
                t, epoch = t + epochs.n_updates, epoch + 1
                group.append((model, path, objective.to_theta(model)))
        if estimate is None:
            costs = objective.costs([theta for *_, theta in group])
            for (reached, path, _), cost in zip(group, costs, strict=True):
                yield epochs.iterate(reached, path, cost, np.inf)
        else:
            yield epochs.watched(model, path, objective.evaluate(group[0][2]), estimate)


def variance_reduced_descent(
    epochs: ScaledEpochs, model: Array, first_epoch: int
) -> Iterator[Iterate]:
    """Stochastic descent anchored to the last epoch's full gradient (SVRG).

    Its noise vanishes at the optimum, so the rate need not decay. While epochs gain
    slowly, the rate and a momentum between them creep up. An epoch that raises the
    cost is undone, and cuts both.
    """
    # With many updates to an epoch, small steps get as far and add less noise.
    objective, rate = epochs.objective, min(epochs.rate, 100 / epochs.n_updates)
    estimate = GapEstimate(objective)
    point = objective.evaluate(objective.to_theta(model))
    landed, streak, gain = model, 0, np.inf
    for epoch in count(first_epoch):
        rate_used, rates = rate, partial(np.full_like, fill_value=rate, dtype=float)
        before, (landed, path) = (
            landed,
            epochs.run(model, rates, 0, epochs.order(epoch), point),
        )
        moved = landed + streak / (streak + 3) * (landed - before)
        moved[(moved * landed <= 0) & (objective.penalty.l1 > 0)] = 0.0
        reached = objective.evaluate(objective.to_theta(moved))
        if reached.cost <= point.cost:
            gain, earlier_gain = point.cost - reached.cost, gain
            model, point = moved, reached
            if streak or gain > 0.2 * earlier_gain:
                streak += 1
                rate = min(rate * (1 + 0.5 / streak), 1e6)
        else:
            rate, streak, landed = max(rate / 2, 1e-6 * epochs.rate), 0, model
            if path is not None:
                path[:] = model
        if path is not None:
            path[-1] = model
        yield replace(epochs.watched(model, path, point, estimate), rate=rate_used)
