"""Least squares with an L1 term, or with coefficients that must not be negative.

Most other files of this folder import numba, so they are imported when first needed.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ..._data.arrays import Array
from ..._model.penalty import Penalty
from ..._model.problem import LeastSquares
from ..driver import Watcher, drive
from ..result import Iterate, Result, Tolerance, joined
from ..settings import Settings
from ..targets import solve_each, tolerance_for
from .ranges import lasso_range

_STACK_ENTRIES = 2**18  # of the coefficients that a path holds at once: 2 MiB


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
    design, (l1, l2, positive) = problem.design, problem.unit_penalty
    start = np.zeros((design.n_features, design.n_targets))
    # Unpenalised features explain what they can before any other enters.
    if not l1.all():
        ceiling = design.norms * np.sqrt(design.null_errors.max()) * 2 + 1e-300
        blocked = Penalty(np.where(l1 > 0, ceiling, 0.0), 0 * l2, positive)
        only_free = LeastSquares(design, problem.loss, blocked)
        start = solve(only_free, Settings(1e-10, 1000)).theta[1:]
    c = design.cross
    if c is None or start.any():
        c = np.transpose([design.correlations(w, k)[0] for k, w in enumerate(start.T)])
    pull = np.max(c if positive else np.abs(c), axis=1) * (design.norms > 0)
    return lasso_range(design, problem.unit_penalty, pull)
