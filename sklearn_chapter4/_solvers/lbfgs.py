"""Preconditioned L-BFGS: steps that learn the curvature from the last few gradients.

The method corrects a first guess at the Hessian, and the better that guess, the fewer
steps it needs. With an L1 term it works within one orthant at a time, where that term
is linear (after Andrew and Gao's OWL-QN), and stops coefficients at zero.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from .._design.arrays import Array
from .curvature import MAX_MATRIX_SIDE, Curvature, Diagonal, Hessian, Whitening
from .iterate import Iterate
from .line_search import line_search
from .objective import Objective, Point
from .penalty import soft_threshold

# The expected decrease misses directions that the steps have not explored yet.
_CAUTION = 100

Pair = tuple[Array, Array, float]  # a step, the change of gradient, and their product


def lbfgs(objective: Objective, theta: Array, *, whiten: bool) -> Iterator[Iterate]:
    """Yield the iterates. Without `whiten`, the first guess only scales the columns."""
    whiten = whiten and not objective.has_l1
    guess: Curvature = Whitening(objective) if whiten else Diagonal(objective)
    # A Hessian costs about this many gradients. Slow progress makes it worth having.
    patience = 5 + theta.size**2 // (360 * objective.n_outputs + 6 * theta.size)
    may_refresh = whiten and theta.size <= MAX_MATRIX_SIDE
    memory = min(max(2**20 // theta.size, 4), 20 if whiten else 60)
    pairs: deque[Pair] = deque(maxlen=memory)
    point, length, age = objective.evaluate(theta), 0.0, 0
    costs = deque([point.cost], maxlen=1 if whiten else 10)
    while True:
        if may_refresh and age == patience:
            guess, age = Hessian(objective, point.theta), 0
            pairs.clear()
        slope = _steepest(objective, point)
        direction = _direction(objective, point, slope, pairs, guess)
        decrease = -float(np.vdot(slope, direction)) / 2
        if length:
            gap = _CAUTION * max(decrease, costs[0] - point.cost)
            yield objective.iterate(point, min(gap, point.cost), length)
        found = line_search(
            objective, point, direction, -2 * decrease, objective.has_l1
        )
        if found is None and not pairs:
            yield objective.iterate(point, _CAUTION * max(decrease, 0.0), length)
            return
        if found is None:
            pairs.clear()
            length = 0.0
            continue
        (point, length), earlier = found, point
        step, change = point.theta - earlier.theta, point.gradient - earlier.gradient
        if (product := float(np.vdot(step, change))) > 0:
            pairs.append((step, change, product))
        costs.append(point.cost)
        age += 1


def _steepest(objective: Objective, point: Point) -> Array:
    """Return the gradient; at a kink of the L1 term, the shortest subgradient."""
    if not objective.has_l1:
        return point.gradient
    l1, g = objective.penalty.l1, point.gradient
    return np.where(point.theta, g + l1 * np.sign(point.theta), soft_threshold(g, l1))


def _direction(
    objective: Objective,
    point: Point,
    slope: Array,
    pairs: deque[Pair],
    guess: Curvature,
) -> Array:
    """Return -H^-1 slope, by the two-loop recursion."""
    usable = list(pairs)
    if objective.has_l1:  # coefficients held at zero take no part
        free = (point.theta != 0) | (slope != 0)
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
    if objective.has_l1:  # a coefficient may leave zero only downhill
        q[(point.theta == 0) & (q * slope > 0) & (objective.penalty.l1 > 0)] = 0.0
    return q
