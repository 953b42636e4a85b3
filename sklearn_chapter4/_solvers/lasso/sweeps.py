"""The compiled loops of coordinate descent, and the duality gap that stops them.

With c = A'(b - A w), the best value of one coefficient while the others stay put is

    w_j = soft_threshold(c_j + |A_j|^2 w_j, l1_j) / (|A_j|^2 + l2_j).
"""

from ..._data.arrays import EPS, Array
from ..compiled import kernel, sparse_dot


@kernel(reorder=True)
def residual_rounding(w: Array, norms: Array, target_norm: float) -> float:
    """Return the length of the rounding error in b - A w."""
    size = target_norm
    for j in range(w.size):
        size += abs(w[j]) * norms[j]
    return 4 * EPS * size


@kernel(reorder=True)
def duality_gap(
    w: Array,
    c: Array,
    error: float,
    l1: Array,
    l2: Array,
    norms: Array,
    rounding: float,
    positive: bool,
) -> tuple[float, float, float]:
    """Return the cost, how far at most it is above the optimal cost, and a doubt.

    Count the L2 term as extra rows of A, so that its correlations are g = c - l2 w.
    The residual times s is feasible for the dual when s |g_j| <= l1_j for every j,
    and the cost exceeds the dual's value there by

        (1 - s)^2 |residual|^2 / 2 + sum(l1 |w| - s g w).

    Each g_j is first moved, by at most its own rounding error, towards its optimal
    value. Otherwise an unpenalised feature could never be feasible. The doubt bounds
    how much of the true gap that may hide.
    """
    s, l1_term, l2_term, aligned, smooth_gap = 1.0, 0.0, 0.0, 0.0, 0.0
    share_of_l1, doubt_by_l2 = 0.0, 0.0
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
            doubt_by_l2 += noise**2 / l2[j]
        l1_term += l1[j] * abs(w[j])
        l2_term += l2[j] * w[j] ** 2
        if l1[j] == 0 and l2[j] > 0:  # strongly convex, so it needs no rescaling
            smooth_gap += (g - optimal) ** 2 / (2 * l2[j])
            continue
        aligned += g * w[j]
        pull = g if positive else abs(g)
        if s * pull > l1[j]:
            s = l1[j] / pull
    squares = error + l2_term
    gap = (1 - s) ** 2 * squares / 2 + l1_term - s * aligned + smooth_gap
    cost = squares / 2 + l1_term
    doubt = share_of_l1 * (l1_term + share_of_l1 * cost) if share_of_l1 < 1 else cost
    return cost, min(max(gap, 0.0), cost), min(doubt, doubt_by_l2, cost)


@kernel(reorder=True)
def _best_value(pull: float, l1: float, curvature: float, positive: bool) -> float:
    if pull > l1:
        return (pull - l1) / curvature
    if pull < -l1 and not positive:
        return (pull + l1) / curvature
    return 0.0


@kernel(reorder=True)
def gram_sweeps(
    gram: Array,
    w: Array,
    c: Array,
    error: float,
    l1: Array,
    l2: Array,
    norms: Array,
    target_norm: float,
    positive: bool,
    n_sweeps: int,
    enough: float,
    history: Array,
) -> tuple[float, float]:
    """Sweep until the gap is `enough`, keeping c up to date. Return error and gap.

    The last sweeps' coefficients are left in the rows of `history`.
    """
    gap = 0.0
    for sweep in range(n_sweeps):
        for j in range(w.size):
            if norms[j] == 0:
                continue
            row = gram[j]
            value = _best_value(c[j] + row[j] * w[j], l1[j], row[j] + l2[j], positive)
            change = value - w[j]
            if change != 0:
                w[j] = value
                error += change * (change * row[j] - 2 * c[j])
                for k in range(w.size):
                    c[k] -= change * row[k]
        slot = sweep - n_sweeps + len(history)
        if slot >= 0:
            for j in range(w.size):
                history[slot, j] = w[j]
        rounding = residual_rounding(w, norms, target_norm)
        gap = duality_gap(w, c, error, l1, l2, norms, rounding, positive)[1]
        if gap <= enough:
            break
    return error, gap


@kernel(reorder=True)
def sparse_sweeps(
    values: Array,
    rows: Array,
    starts: Array,
    means: Array,
    w: Array,
    residual: Array,
    l1: Array,
    l2: Array,
    norms: Array,
    positive: bool,
    history: Array,
) -> None:
    """Sweep over uncentred sparse columns, once for each row of `history`.

    `residual` is uncentred too, so an update touches only the column's non-zeros;
    centring adds (means . w) means_j to each correlation.
    """
    shift = 0.0
    for j in range(w.size):
        shift += means[j] * w[j]
    for sweep in range(len(history)):
        for j in range(w.size):
            column = values[starts[j] : starts[j + 1]]
            where = rows[starts[j] : starts[j + 1]]
            pull = shift * means[j] + norms[j] ** 2 * w[j]
            pull += sparse_dot(column, where, residual)
            value = _best_value(pull, l1[j], norms[j] ** 2 + l2[j], positive)
            change = value - w[j]
            if change != 0:
                w[j] = value
                shift += change * means[j]
                for e in range(column.size):
                    residual[where[e]] -= change * column[e]
            history[sweep, j] = value
