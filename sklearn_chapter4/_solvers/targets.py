"""Run an iterative least-squares solver on one target after another.

The solvers of least squares minimise MSE / 2 + penalty over the coefficients alone,
since centring has taken care of the intercept.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from .._data.arrays import Array
from .._model.penalty import Penalty
from .._model.problem import LeastSquares
from .driver import Iterate, Result, Tolerance, Watcher, drive, joined
from .settings import Settings

# From a target's number, its penalty, a start and a stopping rule to the iterates.
Solver = Callable[[int, Penalty, Array, Tolerance], Iterator[Iterate]]


def tolerance_for(problem: LeastSquares, target: int, settings: Settings) -> Tolerance:
    return Tolerance(settings.tol or 0.0, problem.design.null_errors[target] / 2)


def solve_each(
    method: str,
    solver: Solver,
    problem: LeastSquares,
    settings: Settings,
    start: Array | None,
    watchers: Sequence[Watcher] = (),
) -> Result:
    theta = np.zeros(problem.shape) if start is None else start.copy()
    strengths, parts = np.full(theta.shape[1], problem.strength), []
    for target, strength in enumerate(strengths):

        def to_theta(w: Array, k: int = target) -> Array:
            theta[0, k], theta[1:, k] = problem.baseline[k] - problem.centre @ w, w
            return theta

        tolerance = tolerance_for(problem, target, settings)
        penalty, w = problem.unit_penalty.times(strength), theta[1:, target].copy()
        states = solver(target, penalty, w, tolerance)
        parts.append(
            drive(method, states, settings.max_iter, tolerance, watchers, to_theta)
        )
    result = joined(theta, parts)
    result.targets = parts
    return result
