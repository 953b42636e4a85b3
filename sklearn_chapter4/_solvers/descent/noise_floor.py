"""Notice that steps at a constant rate only bounce around the optimum.

Their noise never dies down, so the gap settles at a level that grows with the rate.
If that level is far above the tolerance, further epochs are of no use.
"""

import numpy as np

from ..._data.arrays import Array
from ..driver import Watcher
from ..result import Iterate, Tolerance
from .cost import Cost

_FIRST_CHECK = 12  # epochs; then whenever they have grown by half
_SETTLING = 2  # epochs at the start, which are left out
_WORTH_SAVING = 9  # a run is left to finish unless that takes this many times as long


class NoiseFloor(Watcher):
    def __init__(self, cost: Cost, tolerance: Tolerance, max_iter: int) -> None:
        self.cost, self.tolerance, self.max_iter = cost, tolerance, max_iter
        self.epoch, self.next_check = 0, _FIRST_CHECK
        self.costs: list[float] = []
        self.total: Array | float = 0.0  # of those epochs' models, each over its cost
        self.last: Iterate | None = None  # set if this is what ended the run

    def after(self, theta: Array, state: Iterate) -> bool:
        self.epoch += 1
        is_worth_it = _WORTH_SAVING * self.next_check < self.max_iter
        if self.epoch <= _SETTLING or not is_worth_it or state.cost <= 0:
            return False
        self.costs.append(state.cost)
        self.total = self.total + state.parameters / state.cost
        if self.epoch == self.next_check:
            self.last = state if self._is_reached(np.sort(self.costs)) else None
            self.next_check += self.epoch // 2
        return self.last is not None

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
        if not (gaps[0] > target and median > 3 * (average.cost - optimum)):
            return False
        spread = np.log(median / gaps[:-1]).mean() * (1 + 2 / np.sqrt(gaps.size))
        power = min(2 / max(spread, 1e-3), average.model.size / 2)
        return (self.max_iter - self.epoch) * (target / median) ** power / 2 < 1
