"""The lasso's exact path, from one change of its support to the next.

At the optimum, each feature in the model has the correlation c_j = alpha l1_j sign_j,
and the others have |c_j| <= alpha l1_j. So as alpha falls by t, the coefficients move
by t d along a straight line, where d solves

    gram[active, active] d = l1 sign,

until one of them reaches zero or another feature's correlation reaches its bound.
"""

from collections.abc import Iterator

import numpy as np

from ..._data.arrays import Array
from ..compiled import kernel
from .triangle import append, drop, solve_lower, solve_upper
from .working_set import WorkingSet

_FEATURES_A_CALL = 256  # Ctrl-C is noticed only between compiled calls


def follow_kinks(
    working: WorkingSet, l1: Array, alpha: float, w: Array, alphas: Array
) -> Iterator[Array]:
    """From the solution w at `alpha`, yield the solution at each of `alphas`.

    Rounding can mislead the walk on nearly dependent columns, so check the results.
    """
    gram, c = working.gram, working.correlations(w)[0]
    w, sign, support = w.copy(), np.sign(w), np.flatnonzero(w)
    L, active, size = np.empty(gram.shape), np.empty(w.size, np.intp), 0
    for start in range(0, support.size, _FEATURES_A_CALL):
        size = append(L, size, active, gram, support[start : start + _FEATURES_A_CALL])
    state = w, c, sign, np.empty(w.size), np.empty(w.size)
    for goal in alphas:
        size = _walk(L, size, active, gram, l1, working.positive, alpha, goal, *state)
        alpha = goal
        yield np.maximum(w, 0.0) if working.positive else w.copy()


@kernel(reorder=True)
def _walk(
    L: Array,
    size: int,
    active: Array,
    gram: Array,
    l1: Array,
    positive: bool,
    alpha: float,
    goal: float,
    w: Array,
    c: Array,
    sign: Array,
    d: Array,
    fall: Array,
) -> int:
    """Lower alpha to `goal`, and return how many features are then active.

    `sign` is 0 for the features that may enter. `fall` is to c what d is to w.
    """
    for _ in range(4 * w.size):  # only a cycle of ties needs more kinks
        for i in range(size):
            d[i] = l1[active[i]] * sign[active[i]]
        solve_lower(L, size, d)
        solve_upper(L, size, d)
        for j in range(w.size):
            fall[j] = 0.0
        for i in range(size):
            row, speed = gram[active[i]], d[i]
            for j in range(w.size):
                fall[j] += speed * row[j]

        t, leaving, entering, side = alpha - goal, -1, -1, 0
        for i in range(size):
            j = active[i]
            if d[i] * sign[j] < 0 and (l1[j] > 0 or positive) and -w[j] / d[i] < t:
                t, leaving = max(-w[j] / d[i], 0.0), i
        for j in range(w.size):
            if sign[j] == 0:
                for s in range(1, -1 if positive else -2, -2):
                    room, rate = alpha * l1[j] - s * c[j], l1[j] - s * fall[j]
                    if rate > 0 and room < t * rate:
                        t, entering, side = max(room / rate, 0.0), j, s

        alpha -= t
        for i in range(size):
            w[active[i]] += t * d[i]
        for j in range(w.size):
            c[j] -= t * fall[j]
        if entering >= 0:
            sign[entering] = side  # a column that is refused stays at zero from here
            active[size] = entering
            size = append(L, size, active, gram, active[size : size + 1])
        elif leaving >= 0:
            w[active[leaving]] = sign[active[leaving]] = 0.0
            drop(L, size, leaving, active)
            size -= 1
        else:
            break
    return size
