"""Follow a lasso or elastic net from large alphas down, each fit starting the next.

The dear step is the look at all features that proves a fit optimal. So neighbouring
alphas are first solved exactly on the features likely to matter, and then checked
together in one product. Coordinate descent mends any that fails the check.
"""

from collections.abc import Iterator

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._model.penalty import violation
from ..._model.problem import LeastSquares
from ..driver import Result, drive
from ..quadratic.gram import GramModel
from ..settings import Settings
from ..targets import tolerance_for
from .coordinate_descent import CoordinateDescent

# The likely features are twice those in the model and so many more. They are trusted
# down to this share of the last alpha, by when the model has seldom doubled.
_SPARE, _REACH = 40, 0.6


class Path:
    """One target's path, which goes on from the coefficients `w`."""

    def __init__(
        self, problem: LeastSquares, target: int, settings: Settings, w: Array
    ) -> None:
        self.solver = CoordinateDescent(problem.design, target, is_path=True)
        self.unit, self.max_iter = problem.unit_penalty, settings.max_iter
        self.tolerance = tolerance_for(problem, target, settings)
        self.alpha, self.w = np.inf, w  # the latest solution

    def follow(self, alphas: Array, coefs: Array) -> Iterator[Result]:
        """Fill a row of `coefs` for each alpha. Yield the results of any mending."""
        while alphas.size:
            if count := self._within_reach(alphas):
                failed = self._solve_together(alphas[:count], coefs[:count])
            else:
                coefs[0], count, failed = self.w, 1, [0]
            for k in failed:
                # Where the Gram matrix has lost its digits, so has its solution.
                start = coefs[k - 1 if k - 1 in failed else k]
                penalty = self.unit.times(alphas[k])
                states = self.solver.iterates(penalty, start, self.tolerance)
                yield (result := drive("cd", states, self.max_iter, self.tolerance))
                coefs[k] = result.theta
                if not self.solver.working.is_whole:
                    count = k + 1  # the later ones lack the same features
                    break
            self.alpha, self.w = alphas[count - 1], coefs[count - 1].copy()
            alphas, coefs = alphas[count:], coefs[count:]

    def _within_reach(self, alphas: Array) -> int:
        """Choose the features for the next alphas, and return how many they serve."""
        solver, w = self.solver, self.w
        if solver.working.is_whole:
            # A lone alpha is an ordinary fit, whose sweeps find the support sooner.
            return alphas.size if alphas.size > 1 or self.alpha < np.inf else 0
        n_near = int(np.count_nonzero(alphas >= _REACH * self.alpha))
        count = min(2 * int(np.count_nonzero(w)) + _SPARE, w.size)
        if not (n_near and solver.working.keeps_gram(count)):
            return 0
        c, likely = solver.correlations, (w != 0) | (self.unit.l1 == 0)
        pull = violation(c, 0.0, self.unit.signs) * reciprocal(self.unit.l1)
        pull[likely] = np.inf
        likely[np.argpartition(pull, -count)[-count:]] = True
        solver.working.choose(likely & (solver.norms > 0))
        return n_near if isinstance(solver.working.model, GramModel) else 0

    def _solve_together(self, alphas: Array, w: Array) -> list[int]:
        """Write the solutions to the rows of w. Return those that fail the check."""
        working, tolerance = self.solver.working, self.tolerance
        features = working.features
        start, unit = self.w[features], self.unit.of(features)
        w[:] = 0.0
        w[:, features] = working.model.path(start, unit, alphas, tolerance.tol / 10)
        c, errors = working.all_correlations(w)
        self.solver.correlations, penalties = c[-1], self.unit.times(alphas[:, None])
        cost, gap, gap_error = working.certificate(w, c, errors, penalties)
        target = np.maximum(tolerance.tol * cost, tolerance.target(0.0))
        is_sure = 2 * gap_error <= np.maximum(target, tolerance.quiet * (cost - gap))
        return np.flatnonzero(~((gap <= target) & is_sure)).tolist()
