"""The cost as descent sees it: its value, its gradient, and the gap to the optimum."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from ..._data.arrays import Array
from ..._data.factor import triangular_solve
from ..._model.penalty import Penalty
from ..._model.problem import Point, Problem
from ..driver import Iterate, Tolerance
from ..huber import huber_gap
from ..newton.gap import GapEstimate
from .step_size import MAX_GRAM_FEATURES, Coordinates

# Below this many products for a gradient, numpy's calls take longer than their sums,
# and a compiled loop on a copy of the data (1 MB at most) is faster.
_SMALL_WORK = 2**17


class Evaluation(NamedTuple):
    model: Array
    cost: float
    rough_gap: float
    gradient: Any = None  # of the mean loss, with respect to the model
    point: Point | None = None  # the same in the problem's terms, if at hand


class Cost:
    def __init__(
        self,
        problem: Problem,
        coordinates: Coordinates,
        is_repeated: bool,
        tolerance: Tolerance | None = None,
        is_watched: bool = True,
    ) -> None:
        """`is_repeated` says that there may be many evaluations.

        The last two tell `worth_reporting` which iterates the driver needs to see.
        """
        self.problem, self.coordinates = problem, coordinates
        self.tolerance, self.is_watched = tolerance, is_watched
        self.penalty = Penalty(*(part[:, 0] for part in problem.penalty))
        self.shift = np.concatenate([[0.0], problem.centre - coordinates.centre])
        self.correction = 1.0  # of the rough gap, as the last sharp one found it
        self.table: Any = self._table() if is_repeated else None

    def evaluate(self, model: Array) -> Evaluation:
        if self.table is not None:
            cost, gap = self.kernels.evaluate(self.table, self.packed, model)
            return Evaluation(model, cost, gap, self.table.gradient.copy())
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
        return Iterate(
            at.model, at.cost, gap, partial(self._calibrating_gap, at), **more
        )

    def worth_reporting(
        self,
        models: Array,
        costs: Array,
        gaps: Array,
        n_updates: int = 1,
        paths: Sequence[Array | None] = (),
    ) -> Iterator[Iterate]:
        """Yield the iterates of consecutive epochs, each of `n_updates` updates.

        If nothing watches, those at which the run cannot end give only their costs.
        """
        first = 0
        while first < len(models):
            last = first
            if not self.is_watched:
                last += self._first_that_could_end(costs[first:], gaps[first:])
            yield self.iterate(
                Evaluation(models[last], costs[last], gaps[last]),
                updates=(last + 1 - first) * n_updates,
                earlier_costs=costs[first:last].tolist(),
                path=paths[last] if paths else None,
            )
            first = last + 1

    def _first_that_could_end(self, costs: Array, gaps: Array) -> int:
        could_end = ~np.isfinite(costs)
        if self.tolerance is not None:
            targets = np.maximum(self.tolerance.tol * costs, self.tolerance.target(0.0))
            could_end |= np.minimum(self.correction * gaps, costs) <= targets
        could_end[-1] = True
        # Separable classes are told by the last move, so the epoch before counts too.
        return max(int(could_end.argmax()) - self.problem.loss.predicts_classes, 0)

    def gap(self, at: Evaluation) -> float:
        """Return the better estimate, which takes the Hessian."""
        if self._hessian_factor is not None:
            return self._exact_gap(at.model)
        point = at.point or self.problem.evaluate(self.to_beta(at.model))
        if self.problem.loss.epsilon:
            return huber_gap(self.problem, point)
        return self.gaps.sharp(point)

    def _calibrating_gap(self, at: Evaluation) -> float:
        gap = self.gap(at)
        rough = at.rough_gap if at.point is None else self.gaps.quick(at.point)
        self.correction = max(gap / max(rough, 1e-300), 1.0)
        return min(gap, at.cost)

    def _exact_gap(self, model: Array) -> float:
        """A parabola with gradient g and Hessian R'R has g' (R'R)⁻¹ g / 2 to fall."""
        g = self.evaluate(model).gradient[0]
        g += self.penalty.l2 * model[0] - g[0] * self.shift
        half = triangular_solve(self._hessian_factor, g, transposed=True)
        return float(half @ half) / 2

    @cached_property
    def _hessian_factor(self) -> Any:
        """That R, if the cost is a parabola on a small table."""
        table, problem = self.table, self.problem
        if table is None or problem.has_l1 or not problem.loss.is_quadratic:
            return None
        if len(table.A) > MAX_GRAM_FEATURES:
            return None
        hessian = 2 * (table.A * table.s) @ table.A.T
        # A trace of damping keeps dependent columns from making it singular.
        hessian.flat[:: len(hessian) + 1] = table.curvatures * (1 + 1e-14)
        factor, failed = lapack.dpotrf(hessian)
        return None if failed else factor

    @cached_property
    def gaps(self) -> GapEstimate:
        return GapEstimate(self.problem)

    @cached_property
    def kernels(self) -> Any:
        from . import kernels  # imports numba

        return kernels

    @cached_property
    def packed(self) -> Any:
        """The penalty, for the kernels."""
        l1, l2, _ = self.penalty
        same_l2 = not np.count_nonzero(l2[1:] != l2[1])
        return self.kernels.Penalty(l1, l2, self.problem.has_l1, same_l2)

    def _table(self) -> Any:
        """Return the problem as the kernels take it, or None if it is not small."""
        problem, design = self.problem, self.problem.design
        q, n_outputs = problem.shape
        rows, variances = design.source, problem.variances[:, 0]
        if problem.loss.is_quadratic and design.gram is not None:
            # A few rows stand in for all: MSE = β_0² + |b - R w|² + leftover.
            R, constant = design.columns(slice(None)), design.leftover[0]
            A, y = np.zeros((q, len(R) + 1)), np.zeros(len(R) + 1)
            A[0, 0], A[1:, 1:] = 1.0, R.T
            y[1:], s = design.targets[:, 0], np.ones(y.size)
        elif rows.can_index and rows.n_rows * q * n_outputs <= _SMALL_WORK:
            A, y = np.empty((q, rows.n_rows)), rows.Y[:, 0] - problem.baseline
            A[0], s, constant = 1.0, rows.row_weights / design.moments.weight, 0.0
            np.subtract(rows.dense().T, problem.centre[:, None], out=A[1:])
        else:
            return None
        A[variances == 0] = 0.0
        curvatures = problem.loss.max_curvature * variances + self.penalty.l2
        return self.kernels.Table(
            A,
            y,
            s * problem.loss_weight,
            float(constant * problem.loss_weight),
            self.kernels.compiled(problem.loss),
            float(problem.baseline[0]),
            self.shift,
            curvatures + (curvatures == 0),
            np.empty((n_outputs, y.size)),
            np.empty((n_outputs, q)),
        )
