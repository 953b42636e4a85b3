"""Newton's method: go to the lowest point of a quadratic model of the cost, and repeat.

With gradient g and Hessian H, the cost after a step d is about cost + g'd + d'H d / 2.
That is least at d = -H⁻¹ g, where it is lower by g'H⁻¹ g / 2. This *decrease* also
tells how far the cost is above its optimum.

`ExactSteps` below is that formula. `inexact_step.py` serves if H is too large for it,
and `proximal_step.py` under an L1 term or signs.
"""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from ..._data.arrays import EPS, Array
from ..._model.hessian import Entries
from ..._model.problem import Point, Problem
from ..driver import Iterate, Tolerance
from ..quadratic.inverse import Inverse

# Exact steps double their digits. So for the sake of the coefficients they go one step
# beyond the tolerance, unless they are this far beyond it already.
_EXACT_AIM = 1e6
_BISECTIONS = 6  # they find a sharp rise of the cost to a sixty-fourth of the step
_ROUNDING = 100 * EPS  # of a cost, as a share of itself


class Step(NamedTuple):
    direction: Array
    decrease: float  # by how much the model expects the cost to fall
    gap: float  # a cautious estimate of cost - optimal cost, before the step


class StepFinder(Protocol):
    """Keeps from step to step, and along a path, what it has learnt of the Hessian."""

    def step(
        self, problem: Problem, point: Point, target: float, length: float
    ) -> Step:
        """No step is needed if the gap is within `target`.

        `length` is the share of the last step that was taken, or 0 at a new start.
        """


def newton(
    problem: Problem, beta: Array, tolerance: Tolerance | None, finder: StepFinder
) -> Iterator[Iterate]:
    """Yield the model after each step, until rounding hides any further gain."""
    point, length = problem.evaluate(beta), 0.0
    while True:
        target = tolerance.target(point.cost) if tolerance else 0.0
        step = finder.step(problem, point, target, length)
        # No cost is negative, which bounds the gap even if the step has failed.
        gap = float(np.fmin(step.gap, point.cost))
        state = Iterate(point.beta, point.cost, gap, rate=length)
        if length or state.gap <= target:  # the start counts only if it is the end
            yield state
        found = line_search(problem, point, step)
        if found is None:
            # No later step will check this one, so its decrease gets a wide margin.
            yield state._replace(gap=min(state.gap, 100 * step.decrease))
            return
        point, length = found


class ExactSteps:
    """d = -H⁻¹ g, by a Cholesky factorisation of the whole Hessian."""

    def __init__(self, problem: Problem) -> None:
        self.entries = Entries.of(np.ones(problem.shape, bool))
        self.inverse: Inverse
        self.last_decrease = np.inf

    @property
    def may_be_singular(self) -> bool:
        return not self.inverse.is_sharp

    def step(
        self, problem: Problem, point: Point, target: float, length: float
    ) -> Step:
        if not length:
            self.last_decrease = np.inf
        elif (step := self._solve(point.gradient)).gap <= target:
            return step  # the last Hessian is enough to show that this is the end
        H = problem.definite_matrix(point.hessian, self.entries)
        self.inverse = Inverse(H, problem.penalty.l2[self.entries.terms, 0])
        step = self._solve(point.gradient)
        self.last_decrease = step.decrease
        return step

    def _solve(self, gradient: Array) -> Step:
        g = gradient.T.ravel()
        d = -self.inverse(g)
        decrease = max(-float(g @ d) / 2, 0.0)
        gap = min(max(self.last_decrease, decrease), _EXACT_AIM * decrease)
        return Step(d.reshape(-1, len(gradient)).T, decrease, gap)


@np.errstate(over="ignore", invalid="ignore")
def line_search(
    problem: Problem, start: Point, step: Step
) -> tuple[Point, float] | None:
    """Shorten a step until the cost falls by enough (Armijo's rule).

    Return the new point and the share of the step that leads there, if there is one.
    """
    slope = -2 * step.decrease  # of the cost along the step, at its start
    if 0 < -slope < _ROUNDING * start.cost:
        # The cost can no longer tell a good step, but the slope at its end still can.
        point = problem.evaluate(start.beta + step.direction)
        turn = np.vdot(point.gradient - start.gradient, step.direction)
        is_flatter = abs(slope + turn) < 0.9 * -slope
        is_no_higher = point.cost < (1 + _ROUNDING) * start.cost
        return (point, 1.0) if is_flatter and is_no_higher else None

    # No cost is negative, so a model that expects far more than all of it is wrong.
    length = min(10 * start.cost / step.decrease, 1.0) if step.decrease else 0.0
    too_long = 0.0
    while -slope * length > EPS * start.cost:
        point = problem.evaluate(start.beta + length * step.direction)
        change = point.cost - start.cost
        if change < 1e-4 * slope * length:
            if too_long and change < 0.8 * slope * length:  # it still falls steeply
                return _up_to_the_rise(problem, start, step, point, (length, too_long))
            return point, length
        # Go to the lowest point of the parabola through what is known, within reason.
        # A cost that has overflowed gets the shortest step.
        shorter = slope * length / (2 * (slope * length - change))
        too_long = length
        length *= min(shorter, 0.5) if shorter > 0.1 else 0.1
    return None


def _up_to_the_rise(
    problem: Problem, start: Point, step: Step, best: Point, bounds: tuple[float, float]
) -> tuple[Point, float]:
    """Between two lengths the cost turns from falling to rising sharply. Bisect them.

    Some row that had no curvature begins to count there, and the next step must see it.
    """
    length, too_long = bounds
    for _ in range(_BISECTIONS):
        middle = (length + too_long) / 2
        point = problem.evaluate(start.beta + middle * step.direction)
        if point.cost < best.cost:
            best, length = point, middle
        else:
            too_long = middle
    return best, length
