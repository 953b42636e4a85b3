"""How far a cost is above its optimum, where there is no duality gap to tell.

The gradient in scaled coordinates gives a cheap estimate. It overlooks the long flat
directions between correlated columns, so a fit asks the Hessian before it stops.
"""

import numpy as np

from ..._model.problem import Point, Problem
from ..._tuning import MAX_SIDE
from ..newton.gap import WeakColumns
from ..newton.objective import Passes
from ..newton.preconditioners import Diagonal


class GapEstimate:
    """A cheap estimate for every epoch, calibrated by the Hessian when it matters."""

    def __init__(self, problem: Problem) -> None:
        objective = Passes(problem)
        self.rough = Diagonal(objective)
        self.sees_all = np.prod(problem.shape) <= MAX_SIDE
        self.factor = self.caution = 1.0 if self.sees_all else 10.0
        self.weak = WeakColumns(
            objective, np.inf if self.sees_all else 1 / self.caution
        )

    def quick(self, point: Point) -> float:
        # No cost is negative, which bounds the gap where the model is poor.
        return min(self.factor * self.rough.gap(point), point.cost)

    def sharp(self, point: Point) -> float:
        gap = self.weak.newton_step(point)[1]
        self.factor = max(self.caution, gap / max(self.rough.gap(point), 1e-300))
        return min(gap, point.cost) if self.sees_all and gap else self.quick(point)
