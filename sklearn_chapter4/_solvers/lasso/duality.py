"""The duality gap: a proof that a lasso or an elastic net is near its optimum."""

import math

from ..._data.arrays import Array
from ..._model.penalty import Penalty
from ..compiled import kernel
from ..quadratic.active_set import residual_rounding


@kernel(reorder=True)
def subgradient_interval(w: float, l1: float, sign: float) -> tuple[float, float]:
    """Return the range of the slopes of l1 |w|, which is infinite on the wrong side."""
    if w != 0:
        return (l1, l1) if w > 0 else (-l1, -l1)
    return -math.inf if sign > 0 else -l1, math.inf if sign < 0 else l1


@kernel(reorder=True)
def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel(reorder=True)
def duality_gap(
    w: Array, c: Array, error: float, penalty: Penalty, norms: Array, rounding: float
) -> tuple[float, float, float]:
    """Return the cost, how far at most it is above the optimum, and that gap's error.

    c = A'(b - A w) are the correlations, and error = |b - A w|². Count the L2 term as
    extra rows of A, so that its correlations are g = c - l2 w. The residual times s is
    feasible for the dual when s |g_j| <= l1_j for every j, and the cost exceeds the
    dual's value there by

        (1 - s)² |residual|² / 2 + sum(l1 |w| - s g w).

    Each g_j is first moved, by at most its own rounding error, towards its optimal
    value. Otherwise an unpenalised feature could never be feasible. The gap's error
    bounds how much of the true gap that may hide.
    """
    l1, l2, signs = penalty
    s, l1_term, l2_term, aligned, smooth_gap = 1.0, 0.0, 0.0, 0.0, 0.0
    share_of_l1, error_by_l2 = 0.0, 0.0
    for j in range(w.size):
        noise = rounding * norms[j]
        if w[j] == 0 and abs(c[j]) * (c[j] * signs[j] >= 0) + noise <= l1[j]:
            continue
        g = c[j] - l2[j] * w[j] if norms[j] > 0 else 0.0
        low, high = subgradient_interval(w[j], l1[j], signs[j])
        optimal = _clip(g, low, high)
        g = _clip(optimal, g - noise, g + noise)
        if noise > 0:
            share_of_l1 = max(share_of_l1, noise / l1[j])
            error_by_l2 += noise * noise / l2[j]
        l1_term += l1[j] * abs(w[j])
        l2_term += l2[j] * w[j] * w[j]
        if l1[j] == 0 and l2[j] > 0:  # strongly convex, so it needs no rescaling
            smooth_gap += (g - optimal) * (g - optimal) / (2 * l2[j])
            continue
        aligned += g * w[j]
        pull = abs(g) * (g * signs[j] >= 0)
        if s * pull > l1[j]:
            s = l1[j] / pull
    squares = max(error, 0.0) + l2_term
    gap = (1 - s) * (1 - s) * squares / 2 + l1_term - s * aligned + smooth_gap
    cost = squares / 2 + l1_term
    # Either term of the penalty bounds what rounding can hide, and so does the cost.
    hidden = min(error_by_l2, cost)
    if share_of_l1 < 1:
        hidden = min(hidden, share_of_l1 * (l1_term + share_of_l1 * cost))
    return cost, min(max(gap, 0.0), cost), hidden


@kernel(reorder=True)
def path_gaps(
    stack: tuple[Array, Array, Array],
    unit: Penalty,
    strengths: Array,
    norms: Array,
    target_norm: float,
    out: Array,
) -> None:
    """For each w, c and error, write `duality_gap` and its rounding to a column."""
    w, c, errors = stack
    penalty = Penalty(unit.l1.copy(), unit.l2.copy(), unit.signs)
    for k in range(strengths.size):
        for j in range(norms.size):
            penalty.l1[j] = strengths[k] * unit.l1[j]
            penalty.l2[j] = strengths[k] * unit.l2[j]
        out[3, k] = residual_rounding(w[k], norms, target_norm)
        found = duality_gap(w[k], c[k], errors[k], penalty, norms, out[3, k])
        out[0, k], out[1, k], out[2, k] = found
