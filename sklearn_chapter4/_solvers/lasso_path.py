"""Follow a lasso or elastic net from large alphas down, each fit starting the next.

On wide data the dear step is the look at all features that proves a fit optimal. So a
few neighbouring alphas are first solved on the features likely to matter, and then
checked together in one pass over the data.
"""

from collections.abc import Callable, Iterator

import numpy as np

from .._design.arrays import Array, reciprocal
from .coordinate_descent import CoordinateDescent, Start
from .iterate import Iterate, Tolerance
from .penalty import Penalty
from .working_set import WorkingSet

_REACH = 0.6  # the likely features are trusted down to this share of the last alpha
_MAX_AHEAD = 16

Known = list[tuple[float, Array]]  # the last two alphas and their solutions


def lasso_path(
    solver: CoordinateDescent,
    penalty: Penalty,
    alphas: Array,
    tolerance: Tolerance,
    finish: Callable[[Iterator[Iterate]], Array],
) -> Iterator[Array]:
    """Yield the solution for each of the descending alphas.

    `finish` takes iterates until one is good enough, and returns its coefficients.
    """
    known: Known = [(np.inf, np.zeros(penalty.l1.size))]
    ahead: list[Start] = []
    for i, alpha in enumerate(alphas):
        near = alphas[i : i + _MAX_AHEAD]
        near = near[near >= _REACH * known[-1][0]]
        if not ahead and near.size > 2 and type(solver.working) is WorkingSet:
            ahead = _look_ahead(solver, penalty, near, known, tolerance)
        start = ahead.pop(0) if ahead else solver.start_at(_guess(known, alpha))
        w = finish(solver.iterates(penalty.times(alpha), start, tolerance))
        if w is not start.w:
            ahead = []  # a feature was missing, and the next alphas will want it too
        known = [known[-1], (alpha, w)]
        yield w


def _look_ahead(
    solver: CoordinateDescent,
    penalty: Penalty,
    alphas: Array,
    known: Known,
    tolerance: Tolerance,
) -> list[Start]:
    """Solve on the features that are in the model or that the soonest alphas let in."""
    working, (_, last) = solver.working, known[-1]
    c = solver.correlations
    pull = (c if solver.positive else np.abs(c)) * reciprocal(penalty.l1)
    pull[(last != 0) | (penalty.l1 == 0)] = np.inf
    count = min(2 * int(np.count_nonzero(last)) + 40, last.size)
    likely = np.zeros(last.size, dtype=bool)
    likely[np.argpartition(pull, -count)[-count:]] = True
    working.choose((likely | (pull == np.inf)) & (solver.per_norm > 0))

    features = working.features
    known, penalty = [(a, w[features]) for a, w in known], penalty.of(features)
    coefs = np.zeros((alphas.size, last.size))
    for coef, alpha in zip(coefs, alphas, strict=True):
        w, scaled = _guess(known, alpha), penalty.times(alpha)
        c, error = working.correlations(w)
        enough = tolerance.target(error / 2 + scaled.value(w)) / 4
        coef[features] = w = solver.solve_working_set(w, c, error, scaled, enough)
        known = [known[-1], (alpha, w)]
    return list(map(Start, coefs, *working.all_correlations(coefs)))


def _guess(known: Known, alpha: float) -> Array:
    """Continue the path, which for a lasso is straight between changes of support."""
    (far_alpha, far), (near_alpha, near) = known[0], known[-1]
    if not near_alpha < far_alpha < np.inf:
        return near.copy()
    share = min((near_alpha - alpha) / (far_alpha - near_alpha), 1)
    guess = near + share * (near - far)
    return guess * (guess * near > 0)
