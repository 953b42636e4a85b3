"""Least squares with an L1 term, or with coefficients of given signs.

Most other files of this folder import numba, so they are imported when first needed.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..._data.arrays import Array
from ..._model.problem import LeastSquares
from ..driver import Iterate, Result, Watcher, joined
from ..settings import Settings
from ..targets import solve_each

_STACK_ENTRIES = 2**18  # of the coefficients that a path holds at once: 2 MiB


def solve(
    problem: LeastSquares,
    settings: Settings,
    start: Array | None = None,
    watchers: Sequence[Watcher] = (),
) -> Result:
    from .coordinate_descent import CoordinateDescent

    def iterates(k: int, *rest: Any) -> Iterator[Iterate]:
        return CoordinateDescent(problem.design, k).iterates(*rest)

    return solve_each("cd", iterates, problem, settings, start, watchers)


def path(
    problem: LeastSquares, strengths: Array, settings: Settings, start: Array | None
) -> Iterator[Result]:
    from .path import Path

    design, theta = problem.design, np.zeros(problem.shape) if start is None else start
    paths = [Path(problem, k, settings, w.copy()) for k, w in enumerate(theta[1:].T)]
    count = max(_STACK_ENTRIES // (design.n_features * design.n_targets), 1)
    for first in range(0, strengths.size, count):
        alphas = np.array(strengths[first : first + count], dtype=np.float64)
        coefs = np.empty((len(paths), alphas.size, design.n_features))
        parts = [Result(coefs, "cd")]
        for one, out in zip(paths, coefs, strict=True):
            parts += one.follow(alphas, out)
        yield joined(design.with_intercept(coefs.transpose(1, 2, 0)), parts)
