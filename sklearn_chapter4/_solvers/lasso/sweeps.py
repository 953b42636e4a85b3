"""Coordinate descent: give each coefficient in turn its best value, and repeat.

The cost is |b - A w|² / 2 + sum(l1 |w| + l2 w² / 2). A_j is column j of A, and
c = A'(b - A w) are the correlations of the columns with the residual.
"""

from typing import NamedTuple

from ..._data.arrays import EPS, Array
from ..._model.penalty import Penalty
from ..._tuning import UPDATE_WORK
from ..compiled import kernel, sparse_dot
from .duality import duality_gap, residual_rounding


class Products(NamedTuple):
    """|b - A w|² = |b|² - 2 w'A'b + w'A'A w, which needs no rows."""

    gram: Array  # A'A
    cross: Array  # A'b
    norms: Array  # |A_j|, and 0 for a column that is left out
    target_norm: float  # |b|


class Goal(NamedTuple):
    """Sweeps go on until both hold."""

    gap: float
    step: float  # the largest change in a sweep, as a share of the largest |A_j w_j|


# soft_threshold(z, t) = sign(z) max(|z| - t, 0)
@kernel(reorder=True)
def soft_threshold(z: float, t: float) -> float:
    return z - t if z > t else z + t if z < -t else 0.0


# w_j <- soft_threshold(c_j + |A_j|² w_j, l1_j) / (|A_j|² + l2_j)
@kernel(reorder=True)
def coordinate_update(
    w: float, c: float, square: float, l1: float, l2: float, positive: bool
) -> float:
    """Return the best value of one coefficient while the others stay put."""
    best = soft_threshold(c + square * w, l1) / (square + l2)
    return 0.0 if positive and best < 0 else best


@kernel(reorder=True)
def gram_sweeps(
    products: Products, w: Array, c: Array, penalty: Penalty, goal: Goal, budget: float
) -> tuple[bool, float]:
    """Improve w, and c with it. Return whether the goal was met, and the work done."""
    gram, cross, norms, target_norm = products
    l1, l2, positive = penalty
    work = 0.0
    while work < budget:
        step, largest = 0.0, 0.0
        for j in range(w.size):
            if norms[j] == 0:
                continue
            best = coordinate_update(w[j], c[j], gram[j, j], l1[j], l2[j], positive)
            change, w[j] = best - w[j], best
            if change != 0:
                for k in range(w.size):
                    c[k] -= change * gram[j, k]
                work += w.size
            step = max(step, abs(change) * norms[j])
            largest = max(largest, abs(best) * norms[j])
        work += UPDATE_WORK * w.size
        if step <= goal.step * largest:
            rounding = residual_rounding(w, norms, target_norm)
            # What the subtraction may lose is added, lest a close fit seem perfect.
            error = target_norm * target_norm + rounding * rounding / EPS
            for j in range(w.size):
                error -= w[j] * (cross[j] + c[j])
            if duality_gap(w, c, error, penalty, norms, rounding)[1] <= goal.gap:
                return True, work
    return False, work


class Columns(NamedTuple):
    """Uncentred columns one after another, as `compiled.flatten` gives them."""

    values: Array
    rows: Array
    starts: Array | None
    means: Array
    norms: Array  # of the centred columns


@kernel(reorder=True)
def column_sweeps(
    columns: Columns, w: Array, residual: Array, penalty: Penalty, history: Array
) -> float:
    """Sweep without a Gram matrix, and leave each sweep's w in a row of `history`.

    An update of `residual` touches only the column's non-zeros. What centring would add
    to every row is summed up apart, and returned: shift = means . (the change of w).
    """
    values, rows, starts, means, norms = columns
    l1, l2, positive = penalty
    shift = 0.0
    for sweep in range(len(history)):
        for j in range(w.size):
            c = shift * means[j] + _column_dot(values, rows, starts, j, residual)
            square = norms[j] * norms[j]
            best = coordinate_update(w[j], c, square, l1[j], l2[j], positive)
            if best != w[j]:
                shift += (best - w[j]) * means[j]
                _add_column(values, rows, starts, j, w[j] - best, residual)
            history[sweep, j] = w[j] = best
    return shift


@kernel(reorder=True)
def _column_dot(
    values: Array, rows: Array, starts: Array | None, j: int, v: Array
) -> float:
    if starts is not None:
        part = slice(starts[j], starts[j + 1])
        return sparse_dot(values[part], rows[part], v)
    column, total = values[j * v.size :], 0.0
    for i in range(v.size):
        total += column[i] * v[i]
    return total


@kernel(reorder=True)
def _add_column(
    values: Array, rows: Array, starts: Array | None, j: int, times: float, v: Array
) -> None:
    if starts is not None:
        column, places = values[starts[j] : starts[j + 1]], rows[starts[j] :]
        for e in range(column.size):
            v[places[e]] += times * column[e]
    else:
        column = values[j * v.size :]
        for i in range(v.size):
            v[i] += times * column[i]
