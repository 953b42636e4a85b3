"""Least squares with an L1 term, or with coefficients of given signs.

Most other files of this folder import numba, so they are imported when first needed.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ..._data.arrays import Array
from ..._model.penalty import Penalty
from ..._model.problem import LeastSquares
from ..driver import Iterate, Result, Tolerance, Watcher, drive, joined
from ..settings import Settings
from ..targets import solve_each, tolerance_for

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
        solver = CoordinateDescent(problem.design, k, penalty.signs)
        return solver.iterates(penalty, solver.start_at(w), tol)

    return solve_each("cd", iterates, problem, settings, start, watchers)


def path(
    problem: LeastSquares, strengths: Array, settings: Settings, start: Array | None
) -> Iterator[Result]:
    from .coordinate_descent import CoordinateDescent
    from .path import Path

    def path_of(target: int) -> Path:
        tolerance = tolerance_for(problem, target, settings)
        solver = CoordinateDescent(design, target, unit.signs, is_path=True)
        finish = partial(drive, "cd", max_iter=settings.max_iter, tolerance=tolerance)
        w = np.zeros(design.n_features) if start is None else start[1:, target].copy()
        return Path(solver, unit, tolerance, finish, w)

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
