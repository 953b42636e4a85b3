"""Least squares with an L1 term, or with coefficients that must not be negative.

The other files of this folder import numba, so they are imported when first needed.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._data.prepare import AnyRows
from ..._model.losses import Loss
from ..._model.penalty import Penalty
from ..._model.problem import LeastSquares
from ..direct.ranges import least_variance
from ..direct.solve import is_large_sparse
from ..driver import Watcher, drive
from ..result import Iterate, Result, Tolerance, joined
from ..settings import Settings
from ..targets import solve_each, tolerance_for


def wants_gram(rows: AnyRows, loss: Loss, has_kinks: bool, settings: Settings) -> bool:
    if rows.in_memory is None:
        return True
    if is_large_sparse(rows, 1) or rows.n_features >= rows.n_rows:
        return False
    # One sparse solution needs few columns, unless they are too long to copy.
    most = 4000 if settings.n_strengths > 1 else max(500, rows.n_rows / 20)
    return rows.in_memory.is_sparse or rows.n_features <= most


def solve(
    problem: LeastSquares,
    settings: Settings,
    start: Array | None = None,
    watchers: Sequence[Watcher] = (),
) -> Result:
    from .coordinate_descent import CoordinateDescent

    def iterates(
        k: int, penalty: Penalty, w: Array, tol: Tolerance
    ) -> Iterator[Iterate]:
        solver = CoordinateDescent(problem.design, k, penalty.positive)
        return solver.iterates(penalty, solver.start_at(w), tol)

    return solve_each("cd", iterates, problem, settings, start, watchers)


def path(
    problem: LeastSquares, strengths: Array, settings: Settings
) -> Iterator[Result]:
    each = [_follow(problem, k, strengths, settings) for k in range(problem.shape[1])]
    for parts in zip(*each, strict=True):
        coef = np.column_stack([part.theta for part in parts])
        yield joined(problem.with_intercept(coef[None]), parts)


def _follow(
    problem: LeastSquares, target: int, strengths: Array, settings: Settings
) -> Iterator[Result]:
    from .coordinate_descent import CoordinateDescent
    from .path import lasso_path

    penalty, tolerance = problem.unit_penalty, tolerance_for(problem, target, settings)
    is_lasso = not penalty.l2.any()
    solver = CoordinateDescent(problem.design, target, penalty.positive, is_lasso)

    def finish(states: Iterator[Iterate]) -> Result:
        return drive("cd", states, settings.max_iter, tolerance)

    return lasso_path(solver, penalty, strengths, tolerance, finish)


def strength_range(problem: LeastSquares, settings: Settings) -> tuple[float, float]:
    """Return the least alpha that zeroes every penalised feature, and a small one.

    The small one is 1e-3 of the first, as in scikit-learn, and a decade lower for each
    decade by which the penalty would still suppress the columns in the smallest units.
    """
    design, (l1, l2, positive) = problem.design, problem.unit_penalty
    # Unpenalised features explain what they can before any other enters.
    start = np.zeros((design.n_features, design.n_targets))
    if not l1.all():
        ceiling = design.norms * np.sqrt(design.null_errors.max()) * 2 + 1e-300
        blocked = Penalty(np.where(l1 > 0, ceiling, 0.0), 0 * l2, positive)
        only_free = LeastSquares(design, problem.loss, blocked)
        start = solve(only_free, Settings(1e-10, 1000)).theta[1:]
    each = [design.correlations(w, k)[0] for k, w in enumerate(start.T)]
    pull = np.max(each if positive else np.abs(each), axis=0) * (design.norms > 0)
    high = float((pull * reciprocal(l1)).max())
    if high <= 0:
        return 1.0, 1e-3  # every alpha gives the same model
    strongest = (pull * reciprocal(design.norms))[l1 > 0].max()
    harmless = strongest * np.sqrt(least_variance(design, l1**2))
    if l2.any():
        harmless = min(harmless, least_variance(design, l2))
    return high, high * 1e-3 / 10 ** np.floor(np.log10(max(high / harmless, 1.0)))
