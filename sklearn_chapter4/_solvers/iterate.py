"""What an iterative solver yields, and when that is good enough."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._data.arrays import Array

PROMISE = 1e-8  # the relative excess that a quiet fit at default settings stays within
_FLOOR = 1e-14  # and, near a cost of zero, its share of the cost without features


@dataclass(slots=True)
class Iterate:
    """A solver's state after an iteration. The solver never changes its arrays again.

    A solver is a generator of these. It ends when it can make no more progress.
    """

    coef: Array
    cost: float
    gap: float  # a bound on, or an estimate of, cost - optimal cost
    sharper_gap: Callable[[], float] | None = None  # dearer; asked for before stopping
    intercept: Array | None = None
    rate: float = 0.0
    updates: int = 1
    path: Array | None = None  # after each update, with the intercept as the last row

    @property
    def model(self) -> Array:
        """The coefficients with the intercept as one more row."""
        assert self.intercept is not None
        return np.vstack([self.coef, self.intercept])


@dataclass(frozen=True, slots=True)
class Tolerance:
    """A stopping rule that is free of units: the gap as a share of the cost.

    Solvers aim at `tol`. One that runs out of iterations or of precision first still
    passes within `quiet`. `null_cost`, the cost without features, gives the scale
    when the optimal cost is near zero.
    """

    tol: float
    null_cost: float
    quiet: float = PROMISE

    def target(self, cost: float) -> float:
        return max(self.tol * cost, min(1e-10 * self.tol, _FLOOR) * self.null_cost)

    def is_met(self, state: Iterate) -> bool:
        return state.gap <= self.target(state.cost)

    def allowed(self, state: Iterate) -> float:
        """Return the largest gap that needs no warning."""
        promised = self.quiet * (state.cost - state.gap) + _FLOOR * self.null_cost
        return max(self.target(state.cost), promised)

    def is_acceptable(self, state: Iterate) -> bool:
        return state.gap <= self.allowed(state)
