"""The step of proximal Newton: minimise g'd + d'H d / 2 + l1 |w + d| over d.

Coordinate sweeps find which coefficients are in use. With their signs held the L1 term
is linear, so an active-set method finishes exactly, however correlated the columns are.
"""

import numpy as np

from ..._data.arrays import Array
from ..._tuning import LASSO_STEP_SETTLED
from ..compiled import kernel

_SLACK = 1e-11  # the share of l1 by which rounding may push a gradient past it


def lasso_step(
    H: Array, damping: Array, g: Array, w: Array, l1: Array, far: float
) -> tuple[Array, float] | None:
    """Return w + d and the decrease, which is exact unless it is more than `far`.

    `damping` is added to H's diagonal. Return None if it is too small to keep H
    definite.
    """
    moved, slope = w.copy(), g.copy()
    gain, last = _sweeps(H, damping, slope, moved, l1, 3 + w.size // 20)
    if gain < far or last > LASSO_STEP_SETTLED * gain:
        L, active = np.empty(H.shape), np.empty(w.size, np.intp)
        scratch = L, active, np.sign(moved), g.copy()
        if not _active_set(H, damping, slope, moved, l1, *scratch):
            return None
    change = (moved - w) @ (g + slope) / 2 + l1 @ (np.abs(moved) - np.abs(w))
    return moved, max(-float(change), 0.0)


@kernel(reorder=True, _nrt=False)
def _move(H: Array, damping: Array, slope: Array, w: Array, j: int, by: float) -> None:
    """`slope` is g + H d, the gradient of the model's smooth part."""
    w[j] += by
    slope[j] += by * damping[j]
    for k in range(w.size):
        slope[k] += by * H[j, k]


@kernel(reorder=True, _nrt=False)
def _sweeps(
    H: Array, damping: Array, slope: Array, w: Array, l1: Array, n_sweeps: int
) -> tuple[float, float]:
    """Return about the gain of all sweeps, and of the last one."""
    gain = last = 0.0
    for _ in range(n_sweeps):
        last = 0.0
        for j in range(w.size):
            h = H[j, j] + damping[j]
            pull = h * w[j] - slope[j]
            by = (pull - min(max(pull, -l1[j]), l1[j])) / h - w[j]
            if by != 0:
                _move(H, damping, slope, w, j, by)
                last += h * by * by / 2
        gain += last
        if last <= LASSO_STEP_SETTLED * gain:
            break
    return gain, last


@kernel(reorder=True, _nrt=False)
def _active_set(
    H: Array,
    damping: Array,
    slope: Array,
    w: Array,
    l1: Array,
    L: Array,
    active: Array,
    signs: Array,
    d: Array,
) -> bool:
    """The first `size` rows of L factorise H on as many entries of `active`."""
    size, waiting = 0, 0
    for j in range(w.size):
        if w[j] != 0 or l1[j] == 0:
            active[waiting] = j
            waiting += 1
    for _ in range(20 * w.size):
        while size < waiting:  # a new row of the Cholesky factor
            j = active[size]
            outside = H[j, j] + damping[j]
            for i in range(size):
                total = H[j, active[i]]
                for k in range(i):
                    total -= L[i, k] * L[size, k]
                L[size, i] = total / L[i, i]
                outside -= L[size, i] ** 2
            if not outside > damping[j] / 2:
                return False
            L[size, size] = np.sqrt(outside)
            size += 1
        for i in range(size):  # L L' d = -(slope + l1 signs)
            total = -slope[active[i]] - l1[active[i]] * signs[active[i]]
            for k in range(i):
                total -= L[i, k] * d[k]
            d[i] = total / L[i, i]
        for i in range(size - 1, -1, -1):
            d[i] = value = d[i] / L[i, i]
            for k in range(i):
                d[k] -= L[i, k] * value
        length, first = 1.0, -1  # stop where the first coefficient reaches zero
        for i in range(size):
            j = active[i]
            if l1[j] > 0 and d[i] * signs[j] < 0 and -w[j] / d[i] < length:
                length, first = max(-w[j] / d[i], 0.0), i
        if length == 0 and first == size - 1 and w[active[first]] == 0:
            return True  # the latest to enter turns back at once: that is rounding
        for i in range(size):
            j = active[i]
            _move(H, damping, slope, w, j, -w[j] if i == first else length * d[i])
        if first >= 0:
            signs[active[first]] = 0.0
            size = waiting = size - 1
            for i in range(first, size):
                active[i] = active[i + 1]
                for k in range(i + 2):
                    L[i, k] = L[i + 1, k]
            for k in range(first, size):  # rotate L back to a triangle
                norm = np.sqrt(L[k, k] ** 2 + L[k, k + 1] ** 2)
                cos, sin = L[k, k] / norm, L[k, k + 1] / norm
                for i in range(k, size):
                    a, b = L[i, k], L[i, k + 1]
                    L[i, k], L[i, k + 1] = cos * a + sin * b, cos * b - sin * a
            continue
        best = 0.0  # let in the coefficient that could gain the most
        for j in range(w.size):
            excess = abs(slope[j]) - l1[j] * (1 + _SLACK)
            if signs[j] == 0 and l1[j] > 0 and excess > 0:
                gain = excess**2 / (H[j, j] + damping[j])
                if gain > best:
                    best, active[size] = gain, j
        if best == 0:
            break
        signs[active[size]] = -1.0 if slope[active[size]] > 0 else 1.0
        waiting += 1
    return True
