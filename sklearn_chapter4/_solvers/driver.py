"""The one loop around every iterative solver: it decides when to stop, and why."""

from collections.abc import Callable, Iterator, Sequence
from math import isfinite

import numpy as np

from .._data.arrays import Array
from .result import Iterate, Result, Status, Tolerance

_CLEAR_GAIN = 1e-9  # a share of the cost that is well above rounding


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
    state = earlier = Iterate(np.zeros(0), np.inf, np.inf)
    status, updates, rate = None, 0, 0.0
    while status is None:
        for watcher in watchers:
            watcher.before()
        # An iteration in which the solver gives up counts as one that changed nothing.
        previous, fresh = state, next(iterates, None)
        state = fresh or state._replace(earlier_costs=(), updates=1, path=None)
        costs += [*state.earlier_costs, float(state.cost)]
        updates, rate = updates + state.updates, rate or state.rate
        if previous.cost - state.cost > _CLEAR_GAIN * state.cost:
            earlier = previous
        theta = to_theta(state.parameters) if watchers else state.parameters
        if not isfinite(state.cost):
            status = Status.DIVERGED
        elif any([watcher.after(theta, state) for watcher in watchers]):
            status = Status.STOPPED
        elif tolerance is None:
            status = Status.STOPPED if len(costs) >= max_iter else None
        elif fresh is None or len(costs) >= max_iter:
            state = state.sharpened()
            status = Status.STALLED if fresh is None else Status.OUT_OF_ITERATIONS
            status = Status.CONVERGED if tolerance.is_acceptable(state) else status
        elif tolerance.is_met(state) and tolerance.is_met(state := state.sharpened()):
            status = Status.CONVERGED
    before = to_theta(earlier.parameters) if earlier.parameters.size else None
    theta = to_theta(state.parameters)
    return Result(theta, method, status, costs, state.gap, updates, rate, before)
