"""Preconditioned L-BFGS: steps that learn the curvature from the last few gradients.

The method corrects a first guess at the Hessian, the preconditioner, and the better
that guess, the fewer steps it needs. With an L1 term it works within one orthant at a
time, where that term is linear (after Andrew and Gao's OWL-QN), and stops coefficients
at zero.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.linalg.blas import daxpy, ddot

from ..._data.arrays import Array
from ..._model.problem import Point
from ..._tuning import FEWEST_PAIRS, MOST_PAIRS, PAIR_ENTRIES
from ..result import PROMISE, Iterate, Tolerance
from .gap import WeakColumns, gap_bound
from .line_search import line_search
from .objective import Objective
from .preconditioners import Preconditioner
from .renewal import Renewal

# The gap is taken to be this many times the decrease that the next step expects. Under
# an L1 term no bound backs that up. Steps by the Hessian of all rows gain digits so
# fast that they can aim well beyond the tolerance, for the sake of the coefficients.
CAUTION, _L1_CAUTION, _NEWTON_AIM = 10, 100, 1e4
# A bound is far above the gap. At the default tol of 1e-10 it must keep the promise.
BOUND_SLACK = PROMISE / 1e-10


Pair = tuple[Array, Array, float]  # a step, the change of gradient, and their product


def lbfgs(
    objective: Objective, point: Point, tolerance: Tolerance | None, renewal: Renewal
) -> Iterator[Iterate]:
    renewal.begin(objective)
    pairs = new_pairs(point)
    costs, length = deque([point.cost], maxlen=10), 0.0
    weak, has_l1 = WeakColumns(objective), objective.has_l1
    kinks = objective.penalty.l1 > 0 if has_l1 else None
    caution = _L1_CAUTION if has_l1 else CAUTION
    while True:
        if renewal.step(point):
            pairs.clear()
        slope, direction = _direction(objective, point, pairs, renewal.current)
        decrease = max(-float(np.vdot(slope, direction)) / 2, 0.0)
        expected = max(decrease, costs[0] - point.cost) if has_l1 else decrease
        check = _Check(renewal, weak, point, caution * expected, tolerance)
        gap = min((_NEWTON_AIM if renewal.is_exact else caution) * expected, point.cost)
        if is_near := tolerance is not None and gap <= tolerance.target(point.cost):
            gap = max(gap, check.gap())
        if length or is_near:
            yield Iterate(point.beta, point.cost, gap, check.gap, length)

        search, found = partial(line_search, objective, point), None
        if check.newton is not None and check.newton[1] > caution * expected:
            found = search(check.newton[0], -check.newton[1])
        found = found or search(direction, -2 * decrease, kinks, renewal.is_exact)
        if not found and pairs:  # try again without them
            pairs.clear()
            length = 0.0
            continue
        if not found and not renewal.has_hessian_at(point):
            step, gain = check.newton or weak.newton_step(point)
            found = search(step, -gain)
        if not found:
            check = _Check(renewal, weak, point, caution * decrease, tolerance)
            yield Iterate(point.beta, point.cost, check.gap())
            return
        remember(pairs, point, found[0])
        point, length = found
        costs.append(point.cost)


class _Check:
    """Looks for gains that the steps have overlooked, before a fit may end."""

    def __init__(
        self,
        renewal: Renewal,
        weak: WeakColumns,
        point: Point,
        estimate: float,
        tolerance: Tolerance | None,
    ) -> None:
        self.renewal, self.weak, self.point = renewal, weak, point
        self.estimate, self.tolerance = estimate, tolerance
        self.newton: tuple[Array, float] | None = None  # in the weak columns, if taken
        self._is_done = False

    def gap(self) -> float:
        renewal, point, objective = self.renewal, self.point, self.weak.objective
        if not self._is_done and not renewal.has_hessian_at(point):
            if not objective.has_l1:
                bound = gap_bound(objective, point, renewal.diagonal.diagonal(point))
                self.estimate = max(self.estimate, bound / BOUND_SLACK)
            if self._might_pass():
                self.newton = self.weak.newton_step(point)
                self.estimate = max(self.estimate, self.newton[1])
        self._is_done = True
        return min(self.estimate, point.cost)

    def _might_pass(self) -> bool:
        state = Iterate(self.point.beta, self.point.cost, self.estimate)
        return self.tolerance is not None and self.tolerance.is_acceptable(state)


def new_pairs(point: Point, fewest: int = FEWEST_PAIRS) -> deque[Pair]:
    room = PAIR_ENTRIES // point.beta.size
    return deque(maxlen=min(max(room, fewest), MOST_PAIRS))


def remember(pairs: deque[Pair], earlier: Point, point: Point) -> None:
    step = (point.beta - earlier.beta).ravel()
    change = (point.gradient - earlier.gradient).ravel()
    if (product := ddot(step, change)) > 0:
        pairs.append((step, change, product))


def _direction(
    objective: Objective, point: Point, pairs: deque[Pair], guess: Preconditioner
) -> tuple[Array, Array]:
    """Return the gradient (at a kink, the shortest subgradient) and the step."""
    if not objective.has_l1:
        return point.gradient, two_loops(point, point.gradient, pairs, guess)
    slope = objective.penalty.steepest_slope(point.beta, point.gradient)
    # Coefficients that are held at zero take no part, and others leave it only
    # downhill.
    free = ((point.beta != 0) | (slope != 0)).ravel().astype(float)
    masked = ((step * free, change * free) for step, change, _ in pairs)
    usable = [(s, y, sy) for s, y in masked if (sy := ddot(s, y)) > 0]
    step = two_loops(point, slope, usable, guess)
    step[(point.beta == 0) & (step * slope > 0) & (objective.penalty.l1 > 0)] = 0.0
    return slope, step


def two_loops(
    point: Point, slope: Array, pairs: Sequence[Pair], guess: Preconditioner
) -> Array:
    """Return -H^-1 slope, by the two-loop recursion. daxpy(x, y, n, a) is y += a x."""
    q, shares, shape = -slope.ravel(), [], slope.shape
    for step, change, product in reversed(pairs):
        shares.append(ddot(step, q) / product)
        daxpy(change, q, q.size, -shares[-1])
    q = guess.solve(q.reshape(shape), point).ravel()
    if pairs:  # scale the guess to the curvature along the last step
        _, change, product = pairs[-1]
        guessed = guess.solve(change.reshape(shape), point).ravel()
        q *= product / max(ddot(change, guessed), 1e-300)
    for step, change, product in pairs:
        daxpy(step, q, q.size, shares.pop() - ddot(change, q) / product)
    return q.reshape(shape)
