"""What a solver yields on its way, when that is good enough, and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .._data.arrays import Array

PROMISE = 1e-8  # the relative excess that a quiet fit at default settings stays within
_FLOOR = 1e-14  # and, near a cost of zero, its share of the cost without features


class Iterate(NamedTuple):
    """A solver's state after an iteration. Nobody changes it or its arrays again.

    An iterative solver is a generator of these, which ends if it can get no further.
    When nothing watches it, it may run many iterations before it yields.
    """

    parameters: Array  # in the solver's own terms: theta, beta, or coefficients alone
    cost: float
    gap: float  # a bound on, or an estimate of, cost - optimal cost
    sharper_gap: Callable[[], float] | None = None  # dearer; asked for before stopping
    rate: float = 0.0
    updates: int = 1  # since the last iterate
    path: Array | None = None  # theta after each of those updates
    earlier_costs: Sequence[float] = ()  # of the iterations that were not yielded

    def sharpened(self) -> Iterate:
        if self.sharper_gap is None:
            return self
        return self._replace(gap=self.sharper_gap(), sharper_gap=None)


class Tolerance(NamedTuple):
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


class Status(IntEnum):
    """How a solver ended, from the best to the worst."""

    CONVERGED = 0
    STOPPED = 1  # as asked: by early stopping, a callback, or tol=None
    STALLED = 2  # short of the optimum, where rounding hides any further gain
    OUT_OF_ITERATIONS = 3
    UNBOUNDED = 4  # there is no finite optimum
    DIVERGED = 5


@dataclass(slots=True)
class Result:
    """Along a path, `theta` has a first axis for one or more consecutive strengths."""

    theta: Array
    method: str
    status: Status = Status.CONVERGED
    costs: Sequence[float] = (0.0,)  # after each iteration; a direct solve has one
    gap: float = 0.0
    updates: int = 1
    rate: float = 0.0  # of the first update, before any schedule
    earlier: Array | None = None  # the last theta that was clearly short of the end
    targets: Sequence[Result] = ()  # one for each, if they were solved one by one
    factor: Array | None = None  # of least squares: has the singular values of A

    @property
    def n_iter(self) -> int:
        return len(self.costs)

    def without_arrays(self) -> Result:
        return replace(self, theta=np.zeros(0), earlier=None, targets=(), factor=None)

    @property
    def excess(self) -> float:
        """The gap as a share of the cost."""
        return self.gap / self.costs[-1] if self.costs[-1] else 0.0


def worst_of(results: Sequence[Result]) -> Result:
    return max(results, key=lambda result: (result.status, result.excess))


def joined(theta: Array, parts: Sequence[Result]) -> Result:
    """Return one result for several fits, with the status of the worst."""
    return replace(worst_of(parts), theta=theta, earlier=None)
