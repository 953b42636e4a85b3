"""Follow a lasso or elastic net from large alphas down, each fit starting the next.

The dear step is the look at all features that proves a fit optimal. So neighbouring
alphas are first solved exactly on the features likely to matter, and then checked
together in one product. Coordinate descent mends any that fails the check.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._model.penalty import Penalty, violation
from ..driver import Iterate, Result, Tolerance
from ..quadratic.gram import GramModel
from .coordinate_descent import CoordinateDescent, Start
from .duality import path_gaps

# The likely features are twice those in the model and so many more. They are trusted
# down to this share of the last alpha, by when the model has seldom doubled.
_SPARE, _REACH = 40, 0.6


class Path:
    """One target's path. `finish` takes iterates until one is good enough."""

    def __init__(
        self,
        solver: CoordinateDescent,
        unit: Penalty,
        tolerance: Tolerance,
        finish: Callable[[Iterator[Iterate]], Result],
        start: Array,
    ) -> None:
        self.solver, self.unit = solver, unit
        self.tolerance, self.finish = tolerance, finish
        self.alpha, self.w = np.inf, start  # the latest solution

    def follow(self, alphas: Array, coefs: Array) -> list[Result]:
        """Fill a row of `coefs` for each alpha. Return the results of any mending."""
        solver, done, results = self.solver, 0, []
        while done < alphas.size:
            near, out = self._within_reach(alphas[done:]), coefs[done:]
            if near.size:
                starts = self._solve_together(near, out[: near.size])
            else:
                near = alphas[done : done + 1]
                starts = {0: solver.start_at(self.w)}
            for k, start in starts.items():
                penalty = self.unit.times(near[k])
                # Where the Gram matrix has lost its digits, so has its solution.
                if k - 1 in starts:
                    start = solver.start_at(out[k - 1])
                states = solver.iterates(penalty, start, self.tolerance)
                results.append(self.finish(states))
                out[k] = results[-1].theta
                if not solver.working.is_whole:
                    near = near[: k + 1]  # the later ones lack the same features
                    break
            self.alpha, self.w = near[-1], out[near.size - 1].copy()
            done += near.size
        return results

    def _within_reach(self, alphas: Array) -> Array:
        """Choose the features for the next alphas, and return those that they serve."""
        solver, w = self.solver, self.w
        if solver.working.is_whole:
            # A lone alpha is an ordinary fit, whose sweeps find the support sooner.
            return alphas if alphas.size > 1 or self.alpha < np.inf else alphas[:0]
        near = alphas[alphas >= _REACH * self.alpha]
        count = min(2 * int(np.count_nonzero(w)) + _SPARE, w.size)
        if not (near.size and solver.working.keeps_gram(count)):
            return alphas[:0]
        c, likely = solver.correlations, (w != 0) | (self.unit.l1 == 0)
        pull = violation(c, 0.0, self.unit.signs) * reciprocal(self.unit.l1)
        pull[likely] = np.inf
        likely[np.argpartition(pull, -count)[-count:]] = True
        solver.working.choose(likely & (solver.norms > 0))
        return near if isinstance(solver.working.model, GramModel) else alphas[:0]

    def _solve_together(self, alphas: Array, w: Array) -> dict[int, Start]:
        """Write the solutions to the rows of w. Return those that fail the check."""
        working, norms = self.solver.working, self.solver.norms
        tolerance = self.tolerance
        features = working.features
        w[:] = 0.0
        w[:, features] = working.model.path(
            self.w[features], self.unit.of(features), alphas, tolerance.tol / 10
        )
        c, errors = working.all_correlations(w)
        c = np.ascontiguousarray(c)
        self.solver.correlations = c[-1]
        cost, gap, gap_error, rounding = found = np.empty((4, alphas.size))
        path_gaps((w, c, errors), self.unit, alphas, norms, working.target_norm, found)
        target = np.maximum(tolerance.tol * cost, tolerance.target(0.0))
        allowed = np.maximum(target, tolerance.quiet * (cost - gap))
        passes = (gap <= target) & (
            2 * working.gap_error(gap_error, rounding) <= allowed
        )
        return {
            k: Start(w[k], c[k], errors[k]) for k in np.flatnonzero(~passes).tolist()
        }
