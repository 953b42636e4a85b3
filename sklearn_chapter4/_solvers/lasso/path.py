"""Follow a lasso or elastic net from large alphas down, each fit starting the next.

The dear step is the look at all features that proves a fit optimal. So a few
neighbouring alphas are first solved on the features likely to matter, and then checked
together in one pass over the data. Coordinate descent mends any that fails the check.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._model.penalty import Penalty
from ..result import Iterate, Result, Tolerance
from .coordinate_descent import CoordinateDescent, Start
from .homotopy import follow_kinks
from .working_set import SparseSet

_REACH = 0.6  # the likely features are trusted down to this share of the last alpha
_MIN_AHEAD, _MAX_AHEAD = 5, 25

Known = list[tuple[float, Array]]  # the last two alphas and their solutions


def lasso_path(
    solver: CoordinateDescent,
    penalty: Penalty,
    alphas: Array,
    tolerance: Tolerance,
    finish: Callable[[Iterator[Iterate]], Result],
) -> Iterator[Result]:
    """Yield the solution for each of the descending alphas.

    `finish` takes iterates until one is good enough. Its theta is the coefficients.
    """
    known: Known = [(np.inf, np.zeros(penalty.l1.size))]
    ahead: list[Start] = []
    span = _MAX_AHEAD  # how many alphas to solve together
    has_gram = not isinstance(solver.working, SparseSet)
    for i, alpha in enumerate(alphas):
        if i and has_gram and not ahead:
            near = alphas[i : i + span]
            ahead = _look_ahead(solver, penalty, near, known, tolerance)
        start = ahead.pop(0) if ahead else solver.start_at(_guess(known, alpha))
        result = finish(solver.iterates(penalty.times(alpha), start, tolerance))
        w = result.theta
        if np.array_equal(w, start.w):
            span = min(span + 1, _MAX_AHEAD)
        else:  # a feature was missing, and the next alphas will want it too
            ahead, span = [], max(span // 2, _MIN_AHEAD)
        known = [known[-1], (alpha, w)]
        yield result


def _look_ahead(
    solver: CoordinateDescent,
    penalty: Penalty,
    alphas: Array,
    known: Known,
    tolerance: Tolerance,
) -> list[Start]:
    """Solve on the working set alone, and return the solutions ready for checking."""
    working, (last_alpha, last) = solver.working, known[-1]
    if not solver.is_whole:
        alphas = alphas[alphas >= _REACH * last_alpha]
        if not alphas.size:
            return []
        working.choose(_likely(solver, penalty, last))
    features = working.features
    known, penalty = [(a, w[features]) for a, w in known], penalty.of(features)
    if penalty.l2.any():
        solutions = _descend(solver, penalty, alphas, known, tolerance)
    else:
        solutions = follow_kinks(working, penalty.l1, *known[-1], alphas)
    coefs = np.zeros((alphas.size, last.size))
    coefs[:, features] = list(solutions)
    return list(map(Start, coefs, *working.all_correlations(coefs)))


def _likely(solver: CoordinateDescent, penalty: Penalty, w: Array) -> Array:
    """Return a mask of the features in the model, and of those soonest to enter."""
    c = solver.correlations
    pull = (c if solver.positive else np.abs(c)) * reciprocal(penalty.l1)
    likely = (w != 0) | (penalty.l1 == 0)
    pull[likely] = np.inf
    count = min(2 * int(np.count_nonzero(w)) + 40, w.size)
    likely[np.argpartition(pull, -count)[-count:]] = True
    return likely & (solver.per_norm > 0)


def _descend(
    solver: CoordinateDescent,
    penalty: Penalty,
    alphas: Array,
    known: Known,
    tolerance: Tolerance,
) -> Iterator[Array]:
    """An L2 term bends the path between its kinks, so each point takes a few sweeps."""
    for alpha in alphas:
        w, scaled = _guess(known, alpha), penalty.times(alpha)
        c, error = solver.working.correlations(w)
        enough = tolerance.target(error / 2 + scaled.value(w)) / 4
        w = solver.solve_working_set(w, c, error, scaled, enough)
        known = [known[-1], (alpha, w)]
        yield w


def _guess(known: Known, alpha: float) -> Array:
    """Continue the line through the last two solutions, stopping at zeros."""
    (far_alpha, far), (near_alpha, near) = known[0], known[-1]
    if not near_alpha < far_alpha < np.inf:
        return near.copy()
    share = min((near_alpha - alpha) / (far_alpha - near_alpha), 1)
    guess = near + share * (near - far)
    return guess * (guess * near > 0)
