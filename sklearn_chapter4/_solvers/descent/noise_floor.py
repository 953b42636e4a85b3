"""Notice that steps at a constant rate only bounce around the optimum.

Their noise never dies down, so the gap settles at a level that grows with the rate.
If that level is far above the tolerance, further epochs are of no use.
"""

from collections.abc import Sequence

import numpy as np

from ..._data.arrays import Array
from ..driver import Tolerance
from .cost import DescentCost

_FIRST_CHECK = 12  # epochs; then whenever they have grown by half
_SETTLING = 2  # epochs at the start, which are left out
SHORT_RUN = 100  # epochs; a run of up to this many is left to finish
# A run stops only if its typical gap is this many times the tolerance, and it expects
# fewer epochs than the second number to land within that. Nearer runs often get lucky.
_FAR, _UNLIKELY = 10, 0.2


class NoiseFloor:
    def __init__(self, cost: DescentCost, tolerance: Tolerance, max_iter: int) -> None:
        self.cost, self.tolerance, self.max_iter = cost, tolerance, max_iter
        self.epoch, self.next_check = 0, _FIRST_CHECK
        self.costs: list[float] = []
        self.total: Array | float = 0.0  # of those epochs' models, each over its cost

    def is_reached_after(self, models: Array, costs: Sequence[float]) -> bool:
        """Take note of some more epochs, which must not go beyond `next_check`."""
        numbers = self.epoch + 1 + np.arange(len(costs))
        values = np.array(costs)
        counts = (numbers > _SETTLING) & (values > 0)
        self.epoch += len(costs)
        self.costs += values[counts].tolist()
        self.total = self.total + (models[counts].T @ (1 / values[counts])).T
        if self.epoch < self.next_check:
            return False
        self.next_check += self.epoch // 2
        return bool(self.costs) and self._is_reached(np.sort(self.costs))

    def _is_reached(self, costs: Array) -> bool:
        """Whether the models surround the optimum, and none is likely to land near it.

        They surround it if their average is much nearer than they are. A gap is a
        sum of squares, so the chance that it is under g falls as a power of g: at most
        half the number of coefficients, and far out about 2 / spread. The spread is
        that of the logs of the smaller gaps, plus two standard errors.
        """
        average = self.cost.evaluate(self.total / np.sum(1 / np.array(self.costs)))
        optimum = average.cost - self.cost.gap(average)
        gaps = costs[: costs.size // 2 + 1] - optimum
        median, target = gaps[-1], self.tolerance.target(optimum)
        is_far = gaps[0] > target and median > _FAR * target
        surrounds_optimum = median > 3 * (average.cost - optimum)
        if not (is_far and surrounds_optimum):
            return False
        spread = np.log(median / gaps[:-1]).mean() * (1 + 2 / np.sqrt(gaps.size))
        power = min(2 / max(spread, 1e-3), average.model.size / 2)
        chance = (target / median) ** power / 2
        return (self.max_iter - self.epoch) * chance < _UNLIKELY
