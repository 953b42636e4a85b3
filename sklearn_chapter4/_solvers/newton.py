"""Proximal Newton: fit a lasso to the quadratic model of the loss, and repeat.

The model covers only the features that are in use or want to be. If those become too
many for a Hessian, L-BFGS takes over.
"""

from collections.abc import Iterator

import numpy as np

from .._design.arrays import Array, reciprocal
from .curvature import MAX_MATRIX_SIDE, Diagonal, Hessian
from .iterate import Iterate
from .lbfgs import lbfgs
from .line_search import line_search
from .objective import Objective, Point


def proximal_newton(objective: Objective, theta: Array) -> Iterator[Iterate]:
    point, rough = objective.evaluate(theta), Diagonal(objective)
    while (
        block := _promising(objective, point)
    ).size * objective.n_outputs <= MAX_MATRIX_SIDE:
        step, decrease = Hessian(objective, point.theta, block).best_step(point)
        found = line_search(objective, point, step, -decrease)
        point, length = found or (point, 0.0)
        # The decrease expected before the step is a safe estimate of the gap after,
        # apart from the features that were left out.
        gap = max(decrease, 100 * rough.gap(point))
        yield objective.iterate(point, min(gap, point.cost), length)
        if not found:
            return
    yield from lbfgs(objective, point.theta, whiten=False)


def _promising(objective: Objective, point: Point) -> Array:
    """Return the rows of theta in use, and as many again of those nearest to it."""
    pull = np.abs(point.gradient).max(axis=1) - objective.penalty.l1[:, 0]
    pull *= np.sqrt(reciprocal(objective.variances[:, 0]))
    pull[objective.variances[:, 0] == 0] = -np.inf
    pull[point.theta.any(axis=1)] = pull[-1] = np.inf
    in_use, wanting = np.count_nonzero(pull == np.inf), np.count_nonzero(pull > 0)
    size = min(wanting + 10, 2 * in_use + 50, pull.size)
    return np.sort(np.argpartition(pull, -size)[-size:])
