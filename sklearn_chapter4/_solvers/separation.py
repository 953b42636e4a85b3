"""Detect that the cross-entropy has no finite minimum."""

import numpy as np

from .._design.arrays import Array
from .objective import Objective


def is_unbounded(objective: Objective, theta: Array, earlier: Array) -> bool:
    """Whether the unpenalised coefficients could grow for ever at no cost.

    They can when they separate some class from the others. A solver is then still
    drifting that way, so go much further along its last move, or along theta itself
    for a complete separation. At a true minimum, either raises the loss.
    """
    is_free = objective.penalty.l1 + objective.penalty.l2 == 0
    if not (is_free * objective.variances)[:-1].any():
        return False
    further = []
    for direction in (theta - earlier) * is_free, theta * is_free:
        if size := np.sqrt((objective.variances * direction**2)[:-1].sum()):
            further.append(theta + 30 * direction / size)
    here, *there = objective.losses([theta, *further])
    return any(loss <= 1.001 * here for loss in there)
