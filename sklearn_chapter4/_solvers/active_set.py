"""The exact minimum over the coefficients that are not zero, with their signs held.

With the signs fixed, the L1 term is linear and the cost is a quadratic, which one
Newton step minimises however correlated the columns are. If a coefficient reaches zero
on the way, it stays there and the step is taken again without it.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import qr, qr_delete

from .._design.arrays import Array
from .._design.root import scaled_cholesky, triangular_solve
from .cholesky import cholesky_solve
from .penalty import Penalty

_MAX_CONDITION = 1e10  # a later step corrects what the Gram matrix gets wrong
_DEPENDENT = 1e-12  # a unit column this close to the span of the others is in it


def solve_on_support(
    w: Array,
    correlations: Array,
    penalty: Penalty,
    positive: bool,
    gram: Array,
    columns: Callable[[], Array],
) -> Array:
    """Return the minimiser. `columns` is called only if `gram` is ill conditioned."""
    l1, l2 = penalty
    scale = np.sqrt(gram.diagonal() + l2)
    R, condition = scaled_cholesky(gram + np.diag(l2))
    if condition > _MAX_CONDITION:
        R = qr(np.vstack([columns(), np.diag(np.sqrt(l2))]), mode="r")[0][: w.size]
    R = np.asfortranarray(R / scale)
    l1_slope = l1 * np.sign(w) / scale
    downhill = (correlations - l2 * w) / scale - l1_slope
    has_kink = (l1 > 0) | positive
    v = w * scale
    active = np.arange(w.size)
    while active.size:
        dependent = np.flatnonzero(np.abs(R.diagonal()) < _DEPENDENT)
        if dependent.size:
            direction = _null_direction(R, dependent[0], v[active], l1_slope[active])
            blocking, longest = direction * v[active] < 0, np.inf
            blocking[dependent[0]] |= v[active[dependent[0]]] == 0
        else:
            direction = cholesky_solve(R, downhill[active])
            blocking, longest = (direction * v[active] < 0) & has_kink[active], 1.0
        reach = np.full(active.size, np.inf)
        reach[blocking] = -v[active[blocking]] / direction[blocking]
        first = int(reach.argmin())
        v[active] += min(reach[first], longest) * direction
        if reach[first] > longest:
            break
        if not dependent.size:
            downhill *= 1 - reach[first]
        v[active[first]] = 0.0
        active = np.delete(active, first)
        R = _without_column(R, first)
    v[has_kink & (v * w < 0)] = 0.0  # two that reached zero together, and rounding
    return v / scale


def _null_direction(R: Array, column: int, v: Array, l1_slope: Array) -> Array:
    """Return a direction that leaves the predictions alone and does not raise L1."""
    direction = np.zeros(v.size)
    direction[:column] = -triangular_solve(R[:column, :column], R[:column, column])
    direction[column] = 1.0
    slope = l1_slope @ direction
    is_level = abs(slope) <= 1e-12 * np.abs(l1_slope).max() * np.abs(direction).sum()
    return -np.copysign(1.0, v[column] if is_level else slope) * direction


def _without_column(R: Array, column: int) -> Array:
    """Delete a column, and rotate the factor back to a triangle."""
    unused = np.eye(len(R), order="F")
    _, R = qr_delete(
        unused, R, column, which="col", overwrite_qr=True, check_finite=False
    )
    return np.asfortranarray(R[:-1])
