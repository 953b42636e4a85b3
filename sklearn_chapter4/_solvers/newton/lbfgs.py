"""Preconditioned L-BFGS: steps that learn the curvature from the last few gradients.

The method corrects a first guess at the Hessian, and the better that guess, the fewer
steps it needs. With an L1 term it works within one orthant at a time, where that term
is linear (after Andrew and Gao's OWL-QN), and stops coefficients at zero.
"""

from collections import deque
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import count

import numpy as np

from ..._data.arrays import Array
from ..._model.problem import Point, Problem
from ..descent.gap_estimate import Valleys
from ..result import Iterate, Tolerance
from .curvature import MAX_MATRIX_SIDE, Curvature, Diagonal, Hessian, Whitening
from .line_search import line_search

# The expected decrease misses directions that the steps have not explored yet.
_CAUTION = 100

Pair = tuple[Array, Array, float]  # a step, the change of gradient, and their product


def whitening_price(n_rows: int, n_features: int, n_outputs: int) -> float:
    """Return about how many gradients whitening costs; zero if only a few."""
    if n_features > MAX_MATRIX_SIDE:
        return np.inf
    gradient = n_rows * n_features * (1 + n_outputs / 5) + 10**5
    price = n_features**2 * (n_features + n_rows / 25) // gradient
    return price if price > 10 else 0


def hessian_price(problem: Problem, side: int) -> int:
    """Return about how many gradients a Hessian of `side` coefficients costs."""
    q, K = problem.shape
    return side**2 // (360 * K + 6 * q * K)


def lbfgs(
    problem: Problem, beta: Array, tolerance: Tolerance | None, *, whiten: bool
) -> Iterator[Iterate]:
    """Yield the iterates. Without `whiten`, the first guess only scales the columns."""
    whiten = whiten and not problem.has_l1
    renewals = _renewals(problem) if whiten else iter([np.inf])
    guess: Curvature = Diagonal(problem)
    memory = min(max(2**20 // beta.size, 4), 20 if whiten else 60)
    pairs: deque[Pair] = deque(maxlen=memory)
    point, length, age, renewal = problem.evaluate(beta), 0.0, 0, next(renewals)
    costs, valleys = deque([point.cost], maxlen=10), Valleys(problem, _CAUTION**2)
    while True:
        if age == renewal:
            is_first = isinstance(guess, Diagonal)
            guess = Whitening(problem) if is_first else Hessian(problem, point.beta)
            renewal = next(renewals, np.inf)
            pairs.clear()
        slope = _steepest(problem, point)
        direction = _direction(problem, point, slope, pairs, guess)
        decrease = max(-float(np.vdot(slope, direction)) / 2, 0.0)
        # A diagonal guess is blind to valleys, so a Newton step looks along them.
        is_blind = isinstance(guess, Diagonal)
        newton = cache(partial(valleys.newton_step, point)) if is_blind else None
        recent = costs[0] - point.cost if is_blind else 0.0
        state = _iterate(problem, point, max(decrease, recent), length, newton)
        first_gap, found = state.gap, None
        if length:
            if tolerance and tolerance.is_met(state):
                state = state.sharpened()
            yield state
        if state.gap == first_gap:  # unless the Newton step has been found to see more
            found = line_search(
                problem, point, direction, -2 * decrease, problem.has_l1
            )
        if not found and newton and (state.gap > first_gap or not pairs):
            found = line_search(problem, point, newton()[0], -newton()[1])
        if not found and not pairs:
            yield _iterate(problem, point, decrease, length, newton)
            return
        if not found:
            pairs.clear()
            length = 0.0
            continue
        (point, length), earlier = found, point
        step, change = point.beta - earlier.beta, point.gradient - earlier.gradient
        if (product := float(np.vdot(step, change))) > 0:
            pairs.append((step, change, product))
        costs.append(point.cost)
        age += 1


def _renewals(problem: Problem) -> Iterator[float]:
    """Yield the iteration at which to whiten, then those that measure the Hessian.

    Each comes once the gradients since the last have cost as much as it will.
    """
    q, K = problem.shape
    first = whitening_price(problem.design.moments.n_rows, q - 1, K)
    if q * K > MAX_MATRIX_SIDE:
        return iter([first])
    return count(first, 5 + hessian_price(problem, q * K))


def _iterate(
    problem: Problem,
    point: Point,
    decrease: float,
    length: float,
    newton: Callable[[], tuple[Array, float]] | None,
) -> Iterate:
    gap = min(_CAUTION * decrease, point.cost)
    sharper = (lambda: min(max(gap, newton()[1]), point.cost)) if newton else None
    return Iterate(point.beta, point.cost, gap, sharper, length)


def _steepest(problem: Problem, point: Point) -> Array:
    """Return the gradient; at a kink of the L1 term, the shortest subgradient."""
    if not problem.has_l1:
        return point.gradient
    return problem.penalty.steepest_slope(point.beta, point.gradient)


def _direction(
    problem: Problem,
    point: Point,
    slope: Array,
    pairs: deque[Pair],
    guess: Curvature,
) -> Array:
    """Return -H^-1 slope, by the two-loop recursion."""
    usable = list(pairs)
    if problem.has_l1:  # coefficients held at zero take no part
        free = (point.beta != 0) | (slope != 0)
        masked = ((step * free, change * free) for step, change, _ in pairs)
        usable = [(s, y, sy) for s, y in masked if (sy := float(np.vdot(s, y))) > 0]
    q, shares = -slope, []
    for step, change, product in reversed(usable):
        shares.append(np.vdot(step, q) / product)
        q -= shares[-1] * change
    q = guess.solve(q, point)
    if usable:
        _, change, product = usable[-1]
        q *= product / max(float(np.vdot(change, guess.solve(change, point))), 1e-300)
    for step, change, product in usable:
        q += (shares.pop() - np.vdot(change, q) / product) * step
    if problem.has_l1:  # a coefficient may leave zero only downhill
        q[(point.beta == 0) & (q * slope > 0) & (problem.penalty.l1 > 0)] = 0.0
    return q
