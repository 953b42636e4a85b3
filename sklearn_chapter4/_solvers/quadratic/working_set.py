"""Under an L1 term most coefficients stay at zero, so choose a few to work on."""

import numpy as np

from ..._data.arrays import Array

# A set at most doubles, so that the sets before the last cost no more than it does.
# Fewer features than the first number cost next to nothing. The second is how many are
# taken on, beside a tenth of the support, because they may be about to enter.
_FIRST_NEW, _LEAST_NEW = 100, 10


def working_set(support: Array, violations: Array, spare: int = 0) -> tuple[Array, int]:
    """Return a mask of the features to work on, and how many should enter the support.

    The mask holds the support and the features with the largest `violations`, which
    must be in comparable units. A violation of -inf rules a feature out.
    """
    violations = np.where(support, -np.inf, violations)
    size, n_entering = int(np.count_nonzero(support)), int((violations > 0).sum())
    n_new = max(min(n_entering, max(size, _FIRST_NEW)), _LEAST_NEW + size // 10) + spare
    chosen = violations > -np.inf
    if n_new < support.size:
        chosen[violations.argpartition(-n_new)[:-n_new]] = False
    return chosen | support, n_entering
