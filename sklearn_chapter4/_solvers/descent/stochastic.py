"""Stochastic and mini-batch descent: each update sees only a few rows."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import cast

import numpy as np

from ..._data.arrays import Array
from ..._data.rows import Rows
from ..._data.threads import own_threads
from ..._model.problem import Point, Problem
from ..compiled import flatten
from ..result import Iterate
from ..settings import Descent
from .batch import Rates
from .epochs import scaled_updates, textbook_updates
from .gap_estimate import GapEstimate
from .step_size import Coordinates, stable_rate

_WORK_A_CALL = 2**25  # a compiled call is short, so that Ctrl-C is heard
_LOOKAHEAD = 8


class Epochs(ABC):
    """Runs epochs of one of the compiled loops. Subclasses say which."""

    coordinates: Coordinates

    def __init__(self, problem: Problem, rows: Rows, batches: Descent) -> None:
        self.problem, self.rows, self.batches = problem, rows, batches
        self.size = batches.batch_size or 1
        self.n_updates = -(-rows.n_rows // self.size)
        self.bits, self.drawing = np.random.PCG64(batches.seed), threading.Lock()
        self.random, self.first_state = np.random.Generator(self.bits), self.bits.state
        self.X = flatten(rows.X)
        self.y = np.ascontiguousarray(rows.Y[:, 0])
        mean_weight = problem.design.moments.weight / rows.n_rows
        self.s = rows.row_weights * (problem.loss_weight / mean_weight)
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
        theta: Array,
        rates: Rates,
        t: int,
        order: Array,
        anchor: Point | None = None,
    ) -> tuple[Array, Array | None]:
        """Return theta after one epoch, and its path if that is kept."""
        size, centre = self.size, self.coordinates.centre
        W, b = theta[1:].T.copy(), theta[0] + centre @ theta[1:]
        loop = self._loop(W, b, anchor)
        slopes = np.empty((size + 1, b.size))
        path = np.empty((self.n_updates * self.batches.store_path, *theta.shape))
        classify = self.problem.loss.predicts_classes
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
        theta = np.empty(theta.shape)
        theta[1:], theta[0] = W.T, b - W @ centre
        if not self.batches.store_path:
            return theta, None
        path[:, 0] -= centre @ path[:, 1:]
        return theta, path

    def iterate(
        self, theta: Array, path: Array | None, cost: float, gap: float
    ) -> Iterate:
        return Iterate(theta, cost, gap, updates=self.n_updates, path=path)

    def watched(
        self, theta: Array, path: Array | None, point: Point, estimate: GapEstimate
    ) -> Iterate:
        state = self.iterate(theta, path, point.cost, estimate.quick(point))
        return state._replace(sharper_gap=partial(estimate.sharp, point))

    @abstractmethod
    def _loop(self, W: Array, b: Array, anchor: Point | None) -> Callable[..., None]:
        """Return the compiled loop, with its own last arguments bound."""


class TextbookEpochs(Epochs):
    """The textbook's update, on the data as given."""

    def __init__(self, problem: Problem, batches: Descent) -> None:
        super().__init__(problem, cast(Rows, problem.design.source), batches)
        self.coordinates = Coordinates.as_given(problem)
        l1, l2 = (part[1:, 0] for part in problem.penalty[:2])
        same_l2 = bool((l2 == l2[0]).all())
        self.settings = self.coordinates.steps[0], l1, l2, problem.has_l1, same_l2
        if problem.has_l1 or not same_l2 or batches.store_path:
            self.touched += l2.size / self.size

    def _loop(self, W: Array, b: Array, anchor: Point | None) -> Callable[..., None]:
        return lambda *arguments: textbook_updates(*arguments, *self.settings)


class ScaledEpochs(Epochs):
    """Updates in centred, scaled coordinates, taken from `moments`."""

    def __init__(self, problem: Problem, batches: Descent) -> None:
        moments, self.size = (
            batches.seen or problem.design.moments,
            batches.batch_size or 1,
        )
        rows, p = cast(Rows, problem.design.source), moments.n_features
        self.per_density = np.ones(p + 1)
        if rows.is_sparse:
            # Centre the columns that are mostly filled anyway; the others stay sparse.
            filled = np.abs(moments.mean[:p]) > moments.spread[:p]
            centre, steps = Coordinates.scaled(problem, moments, filled)
            rows = rows.shifted(centre)
            if not rows.X.data.all():  # stored zeros would count as occurrences
                rows = replace(rows, X=rows.X.copy())
                rows.X.eliminate_zeros()
            counts = np.bincount(rows.X.indices, minlength=p)
            self.per_density[1:] = rows.n_rows / np.maximum(counts, 1)
            # A rare column is scaled by its size in the batches where it occurs.
            steps = steps / np.maximum(self.per_density / self.size, 1.0)
        else:
            centre, steps = Coordinates.scaled(problem, moments)
        super().__init__(problem, rows, batches)
        self.coordinates = Coordinates(centre, steps)
        self.rate = min(stable_rate(problem, self.coordinates, self.size), 0.5)

    def _loop(self, W: Array, b: Array, anchor: Point | None) -> Callable[..., None]:
        problem, (centre, steps) = self.problem, self.coordinates
        l1, l2 = (part[:, 0] * self.per_density for part in problem.penalty[:2])
        start = np.column_stack([W, b])
        gradient = np.zeros(start.shape)
        if anchor is not None:
            of_loss = anchor.gradient - problem.penalty.l2 * anchor.beta
            gradient += self.coordinates.gradient(problem, of_loss).T * self.per_density
        anchors = start[: 0 if anchor is None else None], np.roll(gradient, -1, axis=1)
        steps, l1, l2 = np.roll(steps, -1), l1[1:], l2[1:]
        settings = None if self.rows.is_sparse else centre, steps, l1, l2, *anchors
        return lambda *arguments: scaled_updates(*arguments, *settings)


def stochastic_descent(
    epochs: Epochs, theta: Array, rates: Rates, t: int, first_epoch: int, unwatched: int
) -> Iterator[Iterate]:
    """Yield theta after each epoch.

    The first `unwatched` epochs are sure to be wanted, and need no estimate of the
    gap. They run a few ahead, so that one pass over the data prices them all.
    """
    problem, epoch = epochs.problem, first_epoch
    estimate = None if unwatched else GapEstimate(problem)
    while True:
        group, ahead = [], np.clip(first_epoch + unwatched - epoch, 1, _LOOKAHEAD)
        with own_threads() as threaded_map:
            # Many rows are worth shuffling in the background.
            shuffle = threaded_map if ahead > 1 and epochs.rows.n_rows > 10**4 else map
            for order in shuffle(epochs.order, range(epoch, epoch + ahead)):
                theta, path = epochs.run(theta, rates, t, order)
                t, epoch = t + epochs.n_updates, epoch + 1
                group.append((theta, path, problem.to_beta(theta)))
        if estimate is None:
            costs = problem.costs([beta for *_, beta in group])
            for (reached, path, _), cost in zip(group, costs, strict=True):
                yield epochs.iterate(reached, path, cost, np.inf)
        else:
            yield epochs.watched(theta, path, problem.evaluate(group[0][2]), estimate)


def variance_reduced_descent(
    epochs: ScaledEpochs, theta: Array, first_epoch: int
) -> Iterator[Iterate]:
    """Stochastic descent anchored to the last epoch's full gradient (SVRG).

    Its noise vanishes at the optimum, so the rate need not decay. While epochs gain
    slowly, the rate and a momentum between them creep up. An epoch that raises the
    cost is undone, and cuts both.
    """
    # With many updates to an epoch, small steps get as far and add less noise.
    problem, rate = epochs.problem, min(epochs.rate, 100 / epochs.n_updates)
    estimate = GapEstimate(problem)
    point = problem.evaluate(problem.to_beta(theta))
    landed, streak, gain = theta, 0, np.inf
    for epoch in count(first_epoch):
        rate_used, rates = rate, partial(np.full_like, fill_value=rate, dtype=float)
        before, (landed, path) = (
            landed,
            epochs.run(theta, rates, 0, epochs.order(epoch), point),
        )
        moved = landed + streak / (streak + 3) * (landed - before)
        moved[(moved * landed <= 0) & (problem.penalty.l1 > 0)] = 0.0
        reached = problem.evaluate(problem.to_beta(moved))
        if reached.cost <= point.cost:
            gain, earlier_gain = point.cost - reached.cost, gain
            theta, point = moved, reached
            if streak or gain > 0.2 * earlier_gain:
                streak += 1
                rate = min(rate * (1 + 0.5 / streak), 1e6)
        else:
            rate, streak, landed = max(rate / 2, 1e-6 * epochs.rate), 0, theta
            if path is not None:
                path[:] = theta
        if path is not None:
            path[-1] = theta
        yield epochs.watched(theta, path, point, estimate)._replace(rate=rate_used)
