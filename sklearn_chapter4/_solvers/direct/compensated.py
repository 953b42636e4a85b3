"""The gradient of least squares in twice the working precision.

Near the optimum it is a sum that cancels almost entirely, so it is accumulated in pairs
(high, low) of floats (Ogita, Rump and Oishi's compensated dot product).
"""

import numpy as np

from ..._data.arrays import Array
from ..._data.design import Design
from ..._data.rows import Rows, Sums
from ..compiled import flatten, fused_multiply_add, kernel, row_of


def accurate_sums(design: Design, target: int, theta: Array) -> tuple[Array, float]:
    """Return the mean of (x - centre) * residual, and the mean residual."""
    p, theta = design.n_features, np.ascontiguousarray(theta)
    centre = design.centre[:p]

    def block_sums(block: Rows) -> Sums:
        high, low = np.zeros((2, p + 1))
        y, s = np.array(block.Y[:, target]), np.array(block.row_weights)
        _accumulate(*flatten(block.X), y, s, theta, centre, high, low)
        return high, low

    def combine(first: Sums, second: Sums) -> Sums:
        high, error = _two_sum.py_func(first[0], second[0])
        return high, first[1] + second[1] + error

    high, low = design.rows.reduce(block_sums, combine=combine)
    means = (high + low) / design.moments.weight
    if design.fit_intercept:
        means[:-1] -= design.moments.mean_from(design.centre)[:p] * means[-1]
    return means[:-1], means[-1]


@kernel(reorder=False)
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """Return a + b as rounded, and exactly what the rounding lost."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


@kernel(reorder=False)
def _add_product(
    high: float, low: float, x: float, r_high: float, r_low: float
) -> tuple[float, float]:
    """Return (high, low) + x * (r_high, r_low)."""
    product = x * r_high
    high, error = _two_sum(high, product)
    return high, low + (error + fused_multiply_add(x, r_high, -product) + x * r_low)


@kernel(reorder=False, _nrt=False)
def _accumulate(
    values: Array,
    indices: Array,
    starts: Array | None,
    y: Array,
    s: Array,
    theta: Array,
    centre: Array,
    high: Array,
    low: Array,
) -> None:
    """Sum s r (x - centre) into the first entries, and s r into the last."""
    intercept, w, p = theta[0], theta[1:], centre.size
    for i in range(y.size):
        row, columns = row_of(values, indices, starts, i, p)
        r, r_low = _two_sum(y[i], -intercept)
        for e in range(row.size):
            j = e if starts is None else np.intp(columns[e])
            r, r_low = _add_product(r, r_low, row[e], -w[j], 0.0)
        r, r_low = _two_sum(r, r_low)
        r, r_low = _add_product(0.0, 0.0, s[i], r, r_low)
        for e in range(row.size):
            j = e if starts is None else np.intp(columns[e])
            high[j], low[j] = _add_product(high[j], low[j], row[e], r, r_low)
        high[p], low[p] = _add_product(high[p], low[p], 1.0, r, r_low)
    for j in range(p):
        high[j], low[j] = _add_product(high[j], low[j], -centre[j], high[p], low[p])
