"""Detect that the cross-entropy has no finite minimum."""

import numpy as np

from ..._data.arrays import Array
from ..objective import Objective


def is_unbounded(objective: Objective, theta: Array, earlier: Array) -> bool:
    """Whether the unpenalised coefficients could grow for ever at no cost.

    They can when they separate some class from the others. A solver is then still
    drifting that way, so go much further along its last move, or along theta itself
    for a complete separation. At a true minimum, either raises the loss.
    """
    is_free = objective.penalty.l1 + objective.penalty.l2 == 0
    if not (is_free * objective.variances)[:-1].any():
        return False
    distance = max(_size(objective, theta * is_free), 30.0)
    (here,) = objective.losses([theta])
    for direction in (theta - earlier) * is_free, theta * is_free:
        if size := _size(objective, direction):
            far = distance / size * direction
            ahead, behind = objective.losses([theta + far, theta - far])
            # Around a true minimum, the loss rises alike on both sides.
            if ahead - here <= 1e-3 * np.clip(behind - here, 1e-3 * here, here):
                return True
    return False


def _size(objective: Objective, theta: Array) -> float:
    """Correlated columns can cancel, so measure by the spread of the scores."""
    return np.sqrt(sum(objective.design.gram_times(w)[1] for w in theta[:-1].T))
