"""The duality gap: a proof that a lasso or an elastic net is near its optimum."""

from ..._data.arrays import EPS, Array
from ..._model.penalty import Penalty
from ..compiled import kernel


@kernel(reorder=True)
def residual_rounding(w: Array, norms: Array, target_norm: float) -> float:
    """Return the length of the rounding error in b - A w."""
    size = target_norm
    for j in range(w.size):
        size += abs(w[j]) * norms[j]
    return 4 * EPS * size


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
    l1, l2, positive = penalty
    s, l1_term, l2_term, aligned, smooth_gap = 1.0, 0.0, 0.0, 0.0, 0.0
    share_of_l1, error_by_l2 = 0.0, 0.0
    for j in range(w.size):
        noise = rounding * norms[j]
        if w[j] == 0 and (c[j] if positive else abs(c[j])) + noise <= l1[j]:
            continue
        g = c[j] - l2[j] * w[j] if norms[j] > 0 else 0.0
        lowest = l1[j] if w[j] > 0 else (min(g, 0.0) if positive else -l1[j])
        optimal = min(max(g, lowest), -l1[j] if w[j] < 0 else l1[j])
        g = min(max(optimal, g - noise), g + noise)
        if noise > 0:
            share_of_l1 = max(share_of_l1, noise / l1[j])
            error_by_l2 += noise * noise / l2[j]
        l1_term += l1[j] * abs(w[j])
        l2_term += l2[j] * w[j] * w[j]
        if l1[j] == 0 and l2[j] > 0:  # strongly convex, so it needs no rescaling
            smooth_gap += (g - optimal) * (g - optimal) / (2 * l2[j])
            continue
        aligned += g * w[j]
        pull = g if positive else abs(g)
        if s * pull > l1[j]:
            s = l1[j] / pull
    squares = max(error, 0.0) + l2_term
    gap = (1 - s) * (1 - s) * squares / 2 + l1_term - s * aligned + smooth_gap
    cost = squares / 2 + l1_term
    hidden = share_of_l1 * (l1_term + share_of_l1 * cost) if share_of_l1 < 1 else cost
    return cost, min(max(gap, 0.0), cost), min(min(hidden, error_by_l2), cost)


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
    penalty = Penalty(unit.l1.copy(), unit.l2.copy(), unit.positive)
    for k in range(strengths.size):
        for j in range(norms.size):
            penalty.l1[j] = strengths[k] * unit.l1[j]
            penalty.l2[j] = strengths[k] * unit.l2[j]
        out[3, k] = residual_rounding(w[k], norms, target_norm)
        found = duality_gap(w[k], c[k], errors[k], penalty, norms, out[3, k])
        out[0, k], out[1, k], out[2, k] = found
