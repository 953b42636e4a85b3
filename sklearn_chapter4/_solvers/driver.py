"""The one loop around every iterative solver, what it is fed, and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from math import isfinite
from typing import NamedTuple

import numpy as np

from .._data.arrays import Array

PROMISE = 1e-8  # the relative excess that a quiet fit at default settings stays within
FLOOR = 1e-14  # and, near a cost of zero, its share of the cost without features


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
    is_last: bool = False  # whether further iterations are known to be of no use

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
        return max(self.tol * cost, min(1e-10 * self.tol, FLOOR) * self.null_cost)

    def is_met(self, state: Iterate) -> bool:
        return state.gap <= self.target(state.cost)

    def allowed(self, state: Iterate) -> float:
        """Return the largest gap that needs no warning."""
        promised = self.quiet * (state.cost - state.gap) + FLOOR * self.null_cost
        return max(self.target(state.cost), promised)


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
    drifting: Sequence[int] = ()  # if unbounded, the features with no finite optimum
    collinear: Sequence[int] = ()  # if short, features whose difference is not fitted
    targets: Sequence[Result] = ()  # one for each, if they were solved one by one
    factor: Array | None = None  # of least squares: has the singular values of A

    @property
    def n_iter(self) -> int:
        return len(self.costs)

    def without_arrays(self) -> Result:
        return replace(self, theta=np.zeros(0), targets=(), factor=None)

    @property
    def excess(self) -> float:
        """The gap as a share of the cost."""
        return self.gap / self.costs[-1] if self.costs[-1] else 0.0


def worst_of(results: Sequence[Result]) -> Result:
    return max(results, key=lambda result: (result.status, result.excess))


def joined(theta: Array, parts: Sequence[Result]) -> Result:
    """Return one result for several fits, with the status of the worst."""
    return replace(worst_of(parts), theta=theta)


class Watcher:
    """Follows a fit: early stopping, the stored path, or the user's callbacks."""

    def before(self) -> None:
        """Called before each iteration's work."""

    def after(self, theta: Array, state: Iterate) -> bool:
        """Called after it. Return whether to stop."""
        return False


def drive(
    method: str,
    iterates: Iterator[Iterate],
    max_iter: int,
    tolerance: Tolerance | None,
    watchers: Sequence[Watcher] = (),
    to_theta: Callable[[Array], Array] = np.asarray,
) -> Result:
    """Take iterates until one is good enough, diverges, or something says stop."""
    costs: list[float] = []
    state = Iterate(np.zeros(0), np.inf, np.inf)
    status, updates, rate = None, 0, 0.0
    while status is None:
        for watcher in watchers:
            watcher.before()
        # An iteration in which the solver gives up counts as one that changed nothing.
        fresh = next(iterates, None)
        state = fresh or state._replace(earlier_costs=(), updates=1, path=None)
        costs += [*state.earlier_costs, float(state.cost)]
        updates, rate = updates + state.updates, rate or state.rate
        theta = to_theta(state.parameters) if watchers else state.parameters
        if not isfinite(state.cost):
            status = Status.DIVERGED
        elif any([watcher.after(theta, state) for watcher in watchers]):
            status = Status.STOPPED
        elif tolerance is None:
            status = Status.STOPPED if len(costs) >= max_iter else None
        elif fresh is None or state.is_last or len(costs) >= max_iter:
            state = state.sharpened()
            status = Status.STALLED if fresh is None else Status.OUT_OF_ITERATIONS
            if state.gap <= tolerance.allowed(state):
                status = Status.CONVERGED
        elif tolerance.is_met(state) and tolerance.is_met(state := state.sharpened()):
            status = Status.CONVERGED
    theta = to_theta(state.parameters)
    return Result(theta, method, status, costs, state.gap, updates, rate)
