"""How far a cost may be above its optimum, along directions that no step has explored.

Between correlated columns the cost is almost flat, and a method that has not met such a
direction expects no gain from it. An L2 term bounds how flat it can be. Where the
penalty is too weak for that, only the Hessian can tell.
"""

from functools import cached_property

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._model.problem import Point
from ..._tuning import MAX_SIDE
from .hessian import Hessian
from .objective import Objective

# A penalty below this share of a column's own curvature is too weak to rely on.
WEAK = 1e-5


def gap_bound(objective: Objective, point: Point, diagonal: Array) -> float:
    """gap <= Σ g² / (2 l2), since the penalty alone curves the cost by l2.

    A weaker penalty counts as `WEAK` of the Hessian's `diagonal`, so the bound leaves
    those columns to `WeakColumns`. It takes the intercepts to be on their own.
    """
    flattest = np.maximum(objective.penalty.l2, WEAK * diagonal)
    flattest[0] = diagonal[0]
    return float(np.vdot(point.gradient / flattest, point.gradient)) / 2


class WeakColumns:
    """The columns whose penalty is less than `share` of their own curvature."""

    def __init__(
        self, objective: Objective, share: float = WEAK, max_side: int = MAX_SIDE
    ) -> None:
        self.objective, self.share, self.max_side = objective, share, max_side

    def newton_step(self, point: Point) -> tuple[Array, float]:
        """Return the best step in those columns, and the decrease that it expects."""
        if self._block.size == 1:
            return np.zeros(point.beta.shape), 0.0
        moving = np.zeros(point.beta.shape, bool)
        moving[self._block] = True
        return Hessian(self.objective, point, moving, self._n_rows).best_step(point)

    @property
    def _n_rows(self) -> int:
        return self.objective.work.sample_size(
            self._block.size * self.objective.shape[1]
        )

    @cached_property
    def _block(self) -> Array:
        """Their rows of beta, and the intercept's.

        If they are too many for a Hessian, the fullest columns go first: those are the
        measurements, which can be nearly collinear in a way that indicators cannot.
        """
        objective, (l1, l2, _) = self.objective, self.objective.penalty
        per_spread = reciprocal(np.sqrt(objective.variances[1:, 0]))
        typical_score = np.sqrt(objective.null_cost) or 1.0
        hold = per_spread * (l2[1:, 0] * per_spread + l1[1:, 0] / typical_score)
        is_weak = hold < self.share * objective.loss.max_curvature
        weak = np.flatnonzero(is_weak & (per_spread > 0))
        room = max(self.max_side // objective.shape[1] - 1, 0)
        if weak.size > room:
            filled = objective.count_non_zeros()
            weak = np.sort(weak[np.lexsort([hold[weak], -filled[weak]])[:room]])
        return np.append(0, weak + 1)
