"""The cost of a small problem, as dense arrays that compiled loops evaluate.

There, Python would take longer over an epoch than its arithmetic does. So many epochs
are run at once, and the driver is shown only those at which the run could end.
"""

from collections.abc import Iterator

import numpy as np

from ..._data.arrays import Array
from ..._model.problem import Problem
from ..driver import Iterate
from . import kernels
from .cost import DescentCost, Evaluation, Stopping
from .schedules import Rates
from .step_size import Coordinates

# A compiled call costs about as much as this many products before it starts. It does
# that much work, and so wastes little if the run turns out to end early in it.
_WORK_A_CALL = 2**16
_NO_STEPS = np.zeros(0)


class CompiledCost(DescentCost):
    def __init__(
        self, problem: Problem, coordinates: Coordinates, stopping: Stopping
    ) -> None:
        super().__init__(problem, coordinates)
        self.stopping = stopping
        design, variances = problem.design, problem.variances[:, 0]
        rows, (q, n_outputs) = design.source, problem.shape
        if problem.loss.is_quadratic and design.gram is not None:
            # A few rows stand in for all: MSE = β_0² + |b - R w|² + leftover.
            R, constant = design.columns(slice(None)), design.leftover[0]
            A, y = np.zeros((q, len(R) + 1)), np.zeros(len(R) + 1)
            A[0, 0], A[1:, 1:] = 1.0, R.T
            y[1:], s = design.targets[:, 0], np.ones(y.size)
        else:
            A, y = np.empty((q, rows.n_rows)), rows.Y[:, 0] - problem.baseline
            A[0], s, constant = 1.0, rows.row_weights / design.moments.weight, 0.0
            np.subtract(rows.dense().T, problem.centre[:, None], out=A[1:])
        A[variances == 0] = 0.0
        curvatures = problem.loss.max_curvature * variances + self.penalty.l2
        self.small = kernels.SmallProblem(
            A=A,
            y=y,
            s=s * problem.loss_weight,
            constant=float(constant * problem.loss_weight),
            loss=kernels.compiled(problem.loss),
            l1=self.penalty.l1,
            l2=self.penalty.l2,
            baseline=float(problem.baseline[0]),
            shift=self.shift,
            curvatures=curvatures + (curvatures == 0),
            scores=np.empty((n_outputs, y.size)),
            gradient=np.empty((n_outputs, q)),
        )

    def _costs_and_gaps(self, models: Array, rates: Array = _NO_STEPS) -> Array:
        """Given `rates`, the models after the first are found by steps at those."""
        found = np.empty((2, len(models)))
        kernels.batch_steps(self.small, self.coordinates.steps, rates, models, *found)
        return found

    def evaluate(self, model: Array) -> Evaluation:
        (cost,), (gap,) = self._costs_and_gaps(model[None]).tolist()
        return Evaluation(model, cost, gap, self.small.gradient.copy())

    def batch_descent(
        self, model: Array, rates: Rates, updates: range, may_run_ahead: bool
    ) -> Iterator[Iterate]:
        """The loop of `batch.py`, with many updates in each compiled call."""
        work = self.small.A.size * len(model)
        stride = max(_WORK_A_CALL // work, 8) if may_run_ahead else 1
        for first in range(updates.start, updates.stop, stride):
            etas = rates(np.arange(first, min(first + stride, updates.stop)))
            models = np.empty((etas.size + 1, *model.shape))
            models[0] = model
            found = self._costs_and_gaps(models, etas)
            yield from self._worth_reporting(models[1:], found[:, 1:], 1, None)
            model = models[-1]

    def iterates(
        self, models: Array, n_updates: int, paths: Array | None, needs_gap: bool
    ) -> Iterator[Iterate]:
        found = self._costs_and_gaps(models)
        return self._worth_reporting(models, found, n_updates, paths)

    def _worth_reporting(
        self, models: Array, costs_and_gaps: Array, n_updates: int, paths: Array | None
    ) -> Iterator[Iterate]:
        """If nothing watches, an epoch that cannot end the run gives only its cost."""
        (costs, gaps), first = costs_and_gaps, 0
        while first < len(models):
            last = first
            if not self.stopping.is_watched:
                last += self._first_that_could_end(costs[first:], gaps[first:])
            yield self.iterate(
                Evaluation(models[last], costs[last], gaps[last]),
                updates=(last + 1 - first) * n_updates,
                earlier_costs=costs[first:last].tolist(),
                path=None if paths is None else paths[last],
            )
            first = last + 1

    def _first_that_could_end(self, costs: Array, gaps: Array) -> int:
        could_end = ~np.isfinite(costs)
        if (tolerance := self.stopping.tolerance) is not None:
            targets = np.maximum(tolerance.tol * costs, tolerance.target(0.0))
            could_end |= np.minimum(self.correction * gaps, costs) <= targets
        could_end[-1] = True
        # Separable classes are told by the last move, so the epoch before counts too.
        return max(int(could_end.argmax()) - self.problem.loss.predicts_classes, 0)
