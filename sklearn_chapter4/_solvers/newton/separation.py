"""Detect that the cross-entropy has no finite minimum."""

import numpy as np

from ..._data.arrays import Array
from ..._model.problem import Problem
from ..result import Result


def is_unbounded(problem: Problem, result: Result) -> bool:
    """Whether the unpenalised coefficients could grow for ever at no cost.

    They can when they separate some class from the others. A solver is then still
    drifting that way, so go much further along its last move, or along beta itself
    for a complete separation. At a true minimum, either raises the loss.
    """
    is_free = problem.penalty.l1 + problem.penalty.l2 == 0
    if not (is_free * problem.variances)[1:].any():
        return False
    beta = problem.to_beta(result.theta)
    earlier = 0 * beta if result.earlier is None else problem.to_beta(result.earlier)
    distance = max(_size(problem, beta * is_free), 30.0)
    (here,) = problem.losses([beta])
    for direction in (beta - earlier) * is_free, beta * is_free:
        if size := _size(problem, direction):
            far = distance / size * direction
            ahead, behind = problem.losses([beta + far, beta - far])
            # Around a true minimum, the loss rises alike on both sides.
            if ahead - here <= 1e-3 * np.clip(behind - here, 1e-3 * here, here):
                return True
    return False


def _size(problem: Problem, beta: Array) -> float:
    """Correlated columns can cancel, so measure by the spread of the scores."""
    return np.sqrt(sum(problem.design.by_rows.gram_times(w)[1] for w in beta[1:].T))
