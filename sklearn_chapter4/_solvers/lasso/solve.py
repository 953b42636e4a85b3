"""Least squares with an L1 term, or with coefficients that must not be negative.

The other files of this folder import numba, so they are imported when first needed.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.linalg import lapack

from ..._data.arrays import Array, reciprocal
from ..._data.design import Design
from ..._data.factor import triangular_solve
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

_STACK_ENTRIES = 2**18  # of the coefficients that a path holds at once: 2 MiB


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
    from .coordinate_descent import CoordinateDescent
    from .path import Path

    def path_of(target: int) -> Path:
        tolerance = tolerance_for(problem, target, settings)
        solver = CoordinateDescent(design, target, unit.positive, is_path=True)
        finish = partial(drive, "cd", max_iter=settings.max_iter, tolerance=tolerance)
        return Path(solver, unit, tolerance, finish)

    design, unit = problem.design, problem.unit_penalty
    paths = [path_of(target) for target in range(design.n_targets)]
    count = max(_STACK_ENTRIES // (design.n_features * design.n_targets), 1)
    for first in range(0, strengths.size, count):
        alphas = np.array(strengths[first : first + count], dtype=np.float64)
        coefs = np.empty((len(paths), alphas.size, design.n_features))
        parts = [Result(coefs, "cd")]
        for one, out in zip(paths, coefs, strict=True):
            parts += one.follow(alphas, out)
        yield joined(problem.with_intercept(coefs.transpose(1, 2, 0)), parts)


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
    harmless = strongest * np.sqrt(_least_useful_variance(design, l1**2))
    if l2.any():
        harmless = min(harmless, _least_useful_variance(design, l2))
    return high, high * 1e-3 / 10 ** np.floor(np.log10(max(high / harmless, 1.0)))


def _least_useful_variance(design: Design, weights: Array) -> float:
    least = least_variance(design, weights)
    if design.gram is None:
        return least
    per_norm = reciprocal(design.norms)
    R, order, rank, _ = lapack.dpstrf(design.gram * per_norm * per_norm[:, None], 1e-13)
    R, order = R[:rank, :rank], order[:rank] - 1
    shares = R.diagonal() ** 2
    if (is_weak := shares < 1e-2).sum() < 10:
        return least
    gains = triangular_solve(R, (design.cross * per_norm[:, None])[order], True) ** 2
    left = design.null_errors - gains.sum(axis=0)
    noise = np.minimum(50 * np.median(gains[is_weak], axis=0), 0.3 * left)
    share = shares[is_weak & (gains > noise).any(axis=1)].min(initial=1.0)
    variances = design.norms**2 * reciprocal(weights)
    return max(least, share * variances[variances > 0].min())
