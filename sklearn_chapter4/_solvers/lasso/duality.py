"""The duality gap: a proof that a lasso or an elastic net is near its optimum."""

import numpy as np

from ..._data.arrays import Array
from ..._model.penalty import Penalty, soft_threshold
from ..compiled import kernel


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
        if w[j] != 0:
            optimal = l1[j] if w[j] > 0 else -l1[j]
        else:  # zero is optimal for any g within l1, or on the side that a sign forbids
            optimal = g if g * signs[j] < 0 else min(max(g, -l1[j]), l1[j])
        miss = soft_threshold(g - optimal, noise)
        g = optimal + miss
        if noise > 0:
            share_of_l1 = max(share_of_l1, noise / l1[j])
            error_by_l2 += noise * noise / l2[j]
        l1_term += l1[j] * abs(w[j])
        l2_term += l2[j] * w[j] * w[j]
        if l1[j] == 0 and l2[j] > 0:  # strongly convex, so it needs no rescaling
            smooth_gap += miss * miss / (2 * l2[j])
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
def duality_gaps(
    w: Array, c: Array, error: Array, penalty: Penalty, norms: Array, rounding: Array
) -> Array:
    """Return the same for a stack of models, whose l1 and l2 have a row for each."""
    found = np.empty((3, len(w)))
    for k in range(len(w)):
        own = Penalty(penalty.l1[k], penalty.l2[k], penalty.signs)
        cost, gap, hidden = duality_gap(w[k], c[k], error[k], own, norms, rounding[k])
        found[0, k], found[1, k], found[2, k] = cost, gap, hidden
    return found
