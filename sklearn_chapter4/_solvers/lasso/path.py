"""Follow a lasso or elastic net from large alphas down, each fit starting the next.

The dear step is the look at all features that proves a fit optimal. So neighbouring
alphas are first solved exactly on the features likely to matter, and then checked
together in one product. Coordinate descent mends any that fails the check.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ..._data.arrays import EPS, Array, reciprocal
from ..._model.penalty import Penalty
from ..result import Iterate, Result, Tolerance
from .coordinate_descent import CoordinateDescent, Start
from .duality import path_gaps

# Speed: the likely features are twice those in the model and so many more, and are
# trusted down to this share of the last alpha (lasso search, golub).
_SPARE, _REACH = 40, 0.6


class Path:
    """One target's path. `finish` takes iterates until one is good enough."""

    def __init__(
        self,
        solver: CoordinateDescent,
        unit: Penalty,
        tolerance: Tolerance,
        finish: Callable[[Iterator[Iterate]], Result],
    ) -> None:
        self.solver, self.unit = solver, unit
        self.tolerance, self.finish = tolerance, finish
        self.known = [(np.inf, np.zeros(unit.l1.size))] * 2  # the last two solutions

    def follow(self, alphas: Array, coefs: Array) -> list[Result]:
        """Fill a row of `coefs` for each alpha. Return the results of any mending."""
        solver, done, results = self.solver, 0, []
        while done < alphas.size:
            near = self._within_reach(alphas[done:])
            if near.size:
                stack, is_optimal = self._solve_together(near)
                coefs[done : done + near.size], end = stack[0], done + near.size
                starts = {
                    done + k: Start(*(part[k] for part in stack))
                    for k in np.flatnonzero(~is_optimal)
                }
                if starts and not solver.working.is_whole:
                    # A feature was missing, and the next alphas will want it too.
                    starts, end = {min(starts): starts[min(starts)]}, min(starts) + 1
            else:
                starts, end = (
                    {done: solver.start_at(self._guess(alphas[done]))},
                    done + 1,
                )
            for k, start in starts.items():
                solver.working.choose(start.w != 0)
                states = solver.iterates(
                    self.unit.times(alphas[k]), start, self.tolerance
                )
                results.append(self.finish(states))
                coefs[k] = results[-1].theta
            latest = range(max(done, end - 2), end)
            self.known = [*self.known, *((alphas[k], coefs[k].copy()) for k in latest)][
                -2:
            ]
            done = end
        return results

    def _within_reach(self, alphas: Array) -> Array:
        """Choose the features for the next alphas, and return those that they serve."""
        solver, (last_alpha, w) = self.solver, self.known[-1]
        if solver.working.is_whole:
            return alphas
        near = alphas[alphas >= _REACH * last_alpha]
        likely = (w != 0) | (self.unit.l1 == 0)
        count = min(2 * int(np.count_nonzero(w)) + _SPARE, w.size)
        if not near.size or not solver.working.keeps_gram(
            count + int(likely.sum()) // 2
        ):
            return alphas[:0]
        c = solver.correlations
        pull = (c if solver.positive else np.abs(c)) * reciprocal(self.unit.l1)
        pull[likely] = np.inf
        likely[np.argpartition(pull, -count)[-count:]] = True
        solver.working.choose(likely & (solver.norms > 0))
        return alphas[:0] if solver.working.quadratic is None else near

    def _solve_together(
        self, alphas: Array
    ) -> tuple[tuple[Array, Array, Array], Array]:
        """Return the solutions with their correlations and errors, and which pass."""
        working, tolerance, last = (
            self.solver.working,
            self.tolerance,
            self.known[-1][1],
        )
        assert working.quadratic is not None
        features, norms = working.features, self.solver.norms
        w = np.zeros((alphas.size, last.size))
        w[:, features] = working.quadratic.path(
            last[features], self.unit.of(features), alphas, tolerance.tol / 10
        )
        c, errors = working.all_correlations(w)
        stack = w, np.ascontiguousarray(c), errors
        self.solver.correlations = stack[1][-1]
        roundings = 4 * EPS * (working.target_norm + np.abs(w) @ norms)
        cost, gap, gap_error = found = np.empty((3, alphas.size))
        path_gaps(stack, self.unit, alphas, norms, roundings, found)
        target = np.maximum(tolerance.tol * cost, tolerance.target(0.0))
        allowed = np.maximum(target, tolerance.quiet * (cost - gap))
        gap_error = working.gap_error(gap_error, roundings)
        return stack, (gap <= target) & (2 * gap_error <= allowed)

    def _guess(self, alpha: float) -> Array:
        """Continue the line through the last two solutions, stopping at zeros."""
        (far_alpha, far), (near_alpha, near) = self.known
        if not near_alpha < far_alpha < np.inf:
            return near
        share = min((near_alpha - alpha) / (far_alpha - near_alpha), 1)
        guess = near + share * (near - far)
        return guess * (guess * np.sign(near) > 0)
