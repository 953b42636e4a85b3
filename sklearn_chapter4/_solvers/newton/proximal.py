"""Proximal Newton: fit a lasso to the quadratic model of the loss, and repeat.

Far from the optimum that model is poor, so L-BFGS goes first, for the price of two
Hessians. The model covers only the coefficients that are in use or want to be. If those
become too many for a Hessian, L-BFGS takes over again.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..iterate import Iterate
from ..objective import Objective, Point
from .curvature import MAX_MATRIX_SIDE, Diagonal, Hessian
from .lbfgs import hessian_price, lbfgs
from .line_search import line_search

_NEAR = 1e-3  # a gap, as a share of the cost, from which Newton needs a step or two


def proximal_newton(objective: Objective, theta: Array) -> Iterator[Iterate]:
    point, rough = objective.evaluate(theta), Diagonal(objective)
    price = hessian_price(objective, _side(_promising(objective, point)))
    # L-BFGS lets in many features at once, which must not leave the Hessian too large.
    head_start = 2 * price if theta.size <= MAX_MATRIX_SIDE else 0
    for state in islice(lbfgs(objective, theta, whiten=False), head_start):
        theta = objective.to_theta(state.model)
        if state.gap < _NEAR * state.cost:
            break
        yield state
    if theta is not point.theta:
        point = objective.evaluate(theta)
    while _side(moving := _promising(objective, point)) <= MAX_MATRIX_SIDE:
        step, decrease = Hessian(objective, point.theta, moving).best_step(point)
        found = line_search(objective, point, step, -decrease)
        point, length = found or (point, 0.0)
        # The decrease expected before the step is a safe estimate of the gap after,
        # apart from the coefficients that were left out.
        gap = max(decrease, 100 * rough.gap(point))
        yield objective.iterate(point, min(gap, point.cost), length)
        if not found:
            return
    yield from lbfgs(objective, point.theta, whiten=False)


def _side(moving: Array) -> int:
    """The Hessian is summed for all classes of any feature that moves."""
    return int(moving.any(axis=1).sum()) * moving.shape[1]


def _promising(objective: Objective, point: Point) -> Array:
    """Return a mask of the entries of theta in use, and of those nearest to it."""
    pull = np.abs(point.gradient) - objective.penalty.l1
    pull *= np.sqrt(reciprocal(objective.variances))
    pull[objective.variances[:, 0] == 0] = -np.inf
    pull[point.theta != 0] = pull[-1] = np.inf
    features = _strongest(pull.max(axis=1), spare=10)
    moving = np.zeros(pull.shape, bool)
    # A feature in use usually serves only some of the classes.
    entries = _strongest(pull[features].ravel(), spare=10 * objective.n_outputs)
    moving[features] = entries.reshape(-1, objective.n_outputs)
    return moving


def _strongest(pull: Array, spare: int) -> Array:
    """Mark those in use, about as many again of those that want in, and a few spare."""
    in_use, wanting = int((pull == np.inf).sum()), int((pull > 0).sum())
    size = min(wanting + spare, 2 * in_use + 5 * spare, pull.size)
    chosen = np.zeros(pull.size, bool)
    chosen[np.argpartition(pull, -size)[-size:]] = True
    return chosen
