"""Proximal Newton: fit a lasso to the quadratic model of the loss, and repeat.

Far from the optimum that model is poor, so L-BFGS goes first, for the price of two
Hessians. The model covers only the coefficients that are in use or want to be. If those
become too many for a Hessian, L-BFGS takes over again.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._model.problem import Point, Problem
from ..result import Iterate, Tolerance
from .curvature import MAX_MATRIX_SIDE, Diagonal, Hessian
from .lbfgs import hessian_price, lbfgs
from .line_search import line_search

_NEAR = 1e-3  # a gap, as a share of the cost, from which Newton needs a step or two


def proximal_newton(
    problem: Problem, beta: Array, tolerance: Tolerance | None
) -> Iterator[Iterate]:
    point, rough = problem.evaluate(beta), Diagonal(problem)
    price = hessian_price(problem, _side(_promising(problem, point)))
    # L-BFGS lets in many features at once, which must not leave the Hessian too large.
    head_start = 2 * price if beta.size <= MAX_MATRIX_SIDE else 0
    for state in islice(lbfgs(problem, beta, None, whiten=False), head_start):
        beta = state.parameters
        if state.gap < _NEAR * state.cost:
            break
        yield state
    if head_start:
        point = problem.evaluate(beta)
    while _side(moving := _promising(problem, point)) <= MAX_MATRIX_SIDE:
        step, decrease = Hessian(problem, point.beta, moving).best_step(point)
        found = line_search(problem, point, step, -decrease)
        point, length = found or (point, 0.0)
        # The decrease expected before the step is a safe estimate of the gap after,
        # apart from the coefficients that were left out.
        gap = max(decrease, 100 * rough.gap(point))
        yield Iterate(point.beta, point.cost, min(gap, point.cost), rate=length)
        if not found:
            return
    yield from lbfgs(problem, point.beta, tolerance, whiten=False)


def _side(moving: Array) -> int:
    """The Hessian is summed for all classes of any feature that moves."""
    return int(moving.any(axis=1).sum()) * moving.shape[1]


def _promising(problem: Problem, point: Point) -> Array:
    """Return a mask of the entries of beta in use, and of those nearest to it."""
    pull = np.abs(point.gradient) - problem.penalty.l1
    pull *= np.sqrt(reciprocal(problem.variances))
    pull[problem.variances[:, 0] == 0] = -np.inf
    pull[point.beta != 0] = pull[0] = np.inf
    features = _strongest(pull.max(axis=1), spare=10)
    moving = np.zeros(pull.shape, bool)
    # A feature in use usually serves only some of the classes.
    entries = _strongest(pull[features].ravel(), spare=10 * problem.loss.n_outputs)
    moving[features] = entries.reshape(-1, problem.loss.n_outputs)
    return moving


def _strongest(pull: Array, spare: int) -> Array:
    """Mark those in use, about as many again of those that want in, and a few spare."""
    in_use, wanting = int((pull == np.inf).sum()), int((pull > 0).sum())
    size = min(wanting + spare, 2 * in_use + 5 * spare, pull.size)
    chosen = np.zeros(pull.size, bool)
    chosen[np.argpartition(pull, -size)[-size:]] = True
    return chosen
