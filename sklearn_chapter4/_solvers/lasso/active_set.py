"""The exact minimum over the coefficients that are not zero, with their signs held.

With the signs fixed, the L1 term is linear and the cost is a quadratic, which one
Newton step minimises however correlated the columns are. If a coefficient reaches zero
on the way, it stays there and the step is taken again without it.
"""

import numpy as np
from scipy.linalg import qr

from ..._data.arrays import Array, column_squares
from ..._data.factor import scaled_cholesky
from ..._model.penalty import Penalty
from ..compiled import kernel
from .triangle import drop, solve_lower, solve_upper
from .working_set import WorkingSet

_MAX_CONDITION = 1e10  # a later step corrects what the Gram matrix gets wrong
_DEPENDENT = 1e-12  # a unit column this close to the span of the others is in it


def support_factor(working: WorkingSet, support: Array, l2: Array) -> Array:
    """Return R with R'R the Hessian, from the columns if their Gram matrix is poor."""
    R, condition = scaled_cholesky(working.support_gram(support) + np.diag(l2))
    if condition <= _MAX_CONDITION:
        return R
    stacked = np.vstack([working.support_columns(support), np.diag(np.sqrt(l2))])
    return qr(stacked, mode="r")[0][: support.size]


def solve_on_support(
    working: WorkingSet, w: Array, support: Array, penalty: Penalty
) -> None:
    """Move the working set's w, at the places in `support`, to the minimum."""
    if support.size:
        part, c = penalty.of(support), working.correlations(w)[0][support]
        R = support_factor(working, support, part.l2)
        w[support] = _minimiser(R, w[support], c, part)


def _minimiser(R: Array, w: Array, correlations: Array, penalty: Penalty) -> Array:
    (l1, l2, positive), scale = penalty, np.sqrt(column_squares(R))
    l1_slope = l1 * np.sign(w) / scale
    downhill = (correlations - l2 * w) / scale - l1_slope
    has_kink = (l1 > 0) | positive
    v, active = w * scale, np.arange(w.size)
    L = np.divide(R.T, scale[:, None], order="C")
    _descend(L, v, downhill, l1_slope, has_kink, active, np.empty(w.size))
    v[has_kink & (v * w < 0)] = 0.0  # two that reached zero together, and rounding
    return v / scale


@kernel(reorder=True)
def _descend(
    L: Array,
    v: Array,
    downhill: Array,
    l1_slope: Array,
    has_kink: Array,
    active: Array,
    direction: Array,
) -> None:
    """Move v to the minimum. L L' is the Hessian of the first `size` in `active`."""
    for size in range(v.size, 0, -1):
        rank = 0
        while rank < size and abs(L[rank, rank]) >= _DEPENDENT:
            rank += 1
        is_singular = rank < size
        if is_singular:
            _null_direction(L, rank, v, l1_slope, active, direction)
        else:
            for i in range(size):
                direction[i] = downhill[active[i]]
            solve_lower(L, size, direction)
            solve_upper(L, size, direction)
        moving = min(rank + 1, size)
        length, first = (np.inf, rank) if is_singular else (1.0, -1)
        for i in range(moving):
            j = active[i]
            blocks = direction[i] * v[j] < 0 or (i == rank and v[j] == 0)
            if blocks and (is_singular or has_kink[j]):
                if -v[j] / direction[i] <= length:
                    length, first = -v[j] / direction[i], i
        for i in range(moving):
            v[active[i]] += length * direction[i]
            downhill[active[i]] *= 1.0 if is_singular else 1 - length
        if first < 0:
            return
        v[active[first]] = 0.0
        drop(L, size, first, active)


@kernel(reorder=True)
def _null_direction(
    L: Array, column: int, v: Array, l1_slope: Array, active: Array, direction: Array
) -> None:
    """Find a direction that leaves the predictions alone and does not raise L1."""
    for i in range(column):
        direction[i] = -L[column, i]
    solve_upper(L, column, direction)
    direction[column] = 1.0
    slope, steepest, length = 0.0, 0.0, 0.0
    for i in range(column + 1):
        slope += l1_slope[active[i]] * direction[i]
        steepest = max(steepest, abs(l1_slope[active[i]]))
        length += abs(direction[i])
    is_level = abs(slope) <= 1e-12 * steepest * length
    if (v[active[column]] if is_level else slope) >= 0:
        for i in range(column + 1):
            direction[i] = -direction[i]
