"""The cost as descent sees it: its value, its gradient, and the gap to the optimum."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..._data.arrays import Array
from ..._model.penalty import Penalty
from ..._model.problem import Point, Problem
from ..driver import Iterate, Tolerance
from ..huber import huber_gap
from ..newton.gap import GapEstimate
from .step_size import Coordinates

# Below this many products for a gradient, numpy's calls take longer than their sums,
# and a compiled loop on a copy of the data (1 MB at most) is faster.
_SMALL_WORK = 2**17


def is_small(problem: Problem) -> bool:
    """Whether the rows are few, or a few can stand in for them all."""
    if problem.loss.is_quadratic and problem.design.gram is not None:
        return True
    rows, (q, n_outputs) = problem.design.source, problem.shape
    return rows.can_index and rows.n_rows * q * n_outputs <= _SMALL_WORK


class Stopping(NamedTuple):
    """What can end a run."""

    max_iter: int
    tolerance: Tolerance | None
    is_watched: bool  # by early stopping or a callback, which must see every epoch


class Evaluation(NamedTuple):
    model: Array
    cost: float
    rough_gap: float
    gradient: Any = None  # of the mean loss, with respect to the model
    point: Point | None = None  # the same in the problem's terms, if at hand


class DescentCost:
    def __init__(self, problem: Problem, coordinates: Coordinates) -> None:
        self.problem, self.coordinates = problem, coordinates
        self.penalty = Penalty(*(part[:, 0] for part in problem.penalty))
        self.shift = np.concatenate([[0.0], problem.centre - coordinates.centre])
        self.correction = 1.0  # of the rough gap, as the last sharp one found it

    def evaluate(self, model: Array) -> Evaluation:
        point = self.problem.evaluate(self.to_beta(model))
        gradient = np.ascontiguousarray(point.gradient.T) - self.penalty.l2 * model
        gradient += gradient[:, :1] * self.shift
        return Evaluation(model, point.cost, self.gaps.quick(point), gradient, point)

    def to_beta(self, model: Array) -> Array:
        beta = model.T.copy()
        beta[0] = (beta[0] - self.problem.baseline) + model @ self.shift
        return beta

    def iterate(self, at: Evaluation, **more: Any) -> Iterate:
        gap = min(self.correction * at.rough_gap, at.cost)  # no cost is negative
        sharper_gap = partial(self._calibrating_gap, at)
        return Iterate(at.model, at.cost, gap, sharper_gap, **more)

    def iterates(
        self, models: Array, n_updates: int, paths: Array | None, needs_gap: bool
    ) -> Iterator[Iterate]:
        """Yield the iterates of consecutive epochs, each of `n_updates` updates."""
        if needs_gap:
            states = [self.iterate(self.evaluate(model)) for model in models]
        else:  # one pass over the rows serves all the models
            costs = self.problem.costs([self.to_beta(model) for model in models])
            states = [Iterate(models[k], cost, np.inf) for k, cost in enumerate(costs)]
        for epoch, state in enumerate(states):
            path = None if paths is None else paths[epoch]
            yield state._replace(updates=n_updates, path=path)

    def gap(self, at: Evaluation) -> float:
        """Return the better estimate, which takes the Hessian."""
        point = at.point or self.problem.evaluate(self.to_beta(at.model))
        if self.problem.loss.epsilon:
            return huber_gap(self.problem, point)
        return self.gaps.sharp(point)

    def _calibrating_gap(self, at: Evaluation) -> float:
        gap = self.gap(at)
        rough = at.rough_gap if at.point is None else self.gaps.quick(at.point)
        self.correction = max(gap / max(rough, 1e-300), 1.0)
        return min(gap, at.cost)

    @cached_property
    def gaps(self) -> GapEstimate:
        return GapEstimate(self.problem)
