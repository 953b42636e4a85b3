"""How far a cost is above its optimum, where there is no duality gap to tell.

The gradient in scaled coordinates gives a cheap estimate. It overlooks the long flat
valleys between correlated columns, so the Hessian has its say before a fit may stop.
"""

from functools import cached_property

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._model.problem import Point, Problem
from ..newton.curvature import MAX_MATRIX_SIDE, Diagonal, Hessian


class Valleys:
    """The columns among which the scaled gradient could be `margin` times too low."""

    def __init__(self, problem: Problem, margin: float) -> None:
        self.problem, self.margin = problem, margin

    def newton_step(self, point: Point) -> tuple[Array, float]:
        """Return the best step in those columns, and the decrease it promises."""
        if self._block.size == 1:
            return np.zeros(point.beta.shape), 0.0
        moving = np.zeros(point.beta.shape, bool)
        moving[self._block] = True
        return Hessian(self.problem, point.beta, moving).best_step(point)

    @cached_property
    def _block(self) -> Array:
        """The rows of beta that the penalty holds only weakly, and the intercept's.

        If they are too many for a Hessian, the fullest columns go first: those are the
        measurements, which can be nearly collinear in a way that indicators cannot.
        """
        problem, (l1, l2, _) = self.problem, self.problem.penalty
        per_spread = reciprocal(problem.design.norms)
        typical_score = np.sqrt(problem.null_model[1]) or 1.0
        hold = per_spread * (l2[1:, 0] * per_spread + l1[1:, 0] / typical_score)
        is_weak = hold * self.margin < problem.loss.max_curvature
        weak = np.flatnonzero(is_weak & (per_spread > 0))
        room = max(MAX_MATRIX_SIDE // problem.loss.n_outputs - 1, 0)
        if weak.size > room:
            (filled,) = problem.design.source.reduce(
                lambda rows: ((rows.X != 0).sum(0),)
            )
            weak = np.sort(weak[np.lexsort([hold[weak], -filled[weak]])[:room]])
        return np.append(0, weak + 1)


class GapEstimate:
    """A cheap estimate for every epoch, calibrated by the Hessian when it matters."""

    def __init__(self, problem: Problem) -> None:
        self.rough = Diagonal(problem)
        self.sees_all = np.prod(problem.shape) <= MAX_MATRIX_SIDE
        self.factor = self.caution = 1.0 if self.sees_all else 10.0
        self.valleys = Valleys(problem, 0.0 if self.sees_all else self.caution)

    def quick(self, point: Point) -> float:
        # No cost is negative, which bounds the gap where the model is poor.
        return min(self.factor * self.rough.gap(point), point.cost)

    def sharp(self, point: Point) -> float:
        gap = self.valleys.newton_step(point)[1]
        self.factor = max(self.caution, gap / max(self.rough.gap(point), 1e-300))
        return min(gap, point.cost) if self.sees_all and gap else self.quick(point)
