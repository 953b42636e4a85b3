"""Newton's step for a large H: solve (H + diag(l2)) d = -g by conjugate gradients.

They need only products with H, and stop early while the optimum is still far.
"""

from itertools import islice

import numpy as np

from ..._data.arrays import Array
from ..._model.problem import Point, Problem
from ..driver import PROMISE
from ..quadratic.conjugate_gradient import Operator, conjugate_gradient
from .loop import Step
from .preconditioner import FEW, NEGLIGIBLE, Preconditioner, affordable, work_of
from .thinning import Thinned, suits_single, thinnable

_FIRST_LIMIT = 50  # on the products of a step; it doubles whenever it is reached
# The share of its residual that a step leaves. Less wastes products, and more steps.
_LEAST_SHARE, _MOST_SHARE = 0.05, 0.4
# Outside a block, no direction that matters is taken to be flatter than this share of
# the diagonal.
_FLATTEST = 1e-9
# A bound is far above the gap. At the default tol of 1e-10 it must keep the promise.
BOUND_SLACK = PROMISE / 1e-10


class InexactSolver:
    """Runs conjugate gradients for one step after another, and notes how they went."""

    def __init__(self, n_products: int = FEW) -> None:
        self.n_products, self.limit = n_products, _FIRST_LIMIT
        self.flatness = 1.0  # the most by which M was seen to overstate a curvature

    def solve(self, times: Operator, M: Operator, point: Point, enough: float) -> Step:
        """Solve to a share of the residual that falls as the optimum comes nearer.

        It also stops once less than `enough` seems left to gain.
        """
        steps = conjugate_gradient(times, M, -point.gradient)
        first = found = next(steps)
        self.n_products, self.flatness = 0, 1.0
        for found in islice(steps, self.limit):
            self.n_products += 1
            self.flatness = max(self.flatness, found.length)
            share = (found.gain / (point.cost or 1.0)) ** 0.25
            share = min(max(share, _LEAST_SHARE), _MOST_SHARE)
            start = min(first.left, found.gain)  # where M is too flat, it promises much
            if found.left <= max(share**2 * start, enough / self.flatness):
                break
            if found.gain > 10 * point.cost:  # H is singular, or the model is wrong
                break
        if self.n_products == self.limit:
            self.limit *= 2
        if not self.n_products:  # the loss has no curvature along the way
            return Step(-M(point.gradient), first.left, first.left)
        return Step(found.x, found.gain, found.gain + found.left * self.flatness)


class InexactSteps:
    """The `StepFinder` that runs them, with the best preconditioner M it can afford."""

    def __init__(
        self, problem: Problem, n_products: int = FEW, thins: bool = True
    ) -> None:
        """The first preconditioner may take the work of `n_products`."""
        self.thins, self.in_single = thins, thins and suits_single(problem)
        self.negligible, self.has_dropped = NEGLIGIBLE, False
        self.solver = InexactSolver(n_products)
        self.M: Preconditioner

    @property
    def may_be_singular(self) -> bool:
        return not (self.M.covers_all and self.M.is_sharp)

    def step(
        self, problem: Problem, point: Point, target: float, length: float
    ) -> Step:
        if length:  # the last preconditioner may show that this is the end
            direction = -self.M(point.gradient)
            decrease = max(-float(np.vdot(point.gradient, direction)) / 2, 0.0)
            estimate = decrease * self.solver.flatness
            if (gap := self._with_bound(problem, point, estimate, target)) <= target:
                return Step(direction, decrease, gap)
        if 0 < length < 1 and self.has_dropped:  # those rows may matter after all
            self.negligible /= 100
        hessian = self.prepare(problem, point, self.solver.n_products).hessian
        l2 = np.repeat(problem.penalty.l2, problem.shape[1], axis=1)

        def times(V: Array) -> Array:
            image = hessian.times(V)
            image += l2 * V
            return image

        enough = target / 3 if self.M.is_whole else 0.0
        step = self.solver.solve(times, self.M, point, enough)
        return step._replace(gap=self._with_bound(problem, point, step.gap, target))

    def prepare(self, problem: Problem, point: Point, n_products: int) -> Thinned:
        """Make a new M if so many products pay for one that is no worse. Return H."""
        whole = Thinned(point.hessian, None, problem.design.moments.n_rows)
        if self.thins:
            whole = thinnable(problem, point.hessian, self.in_single)
        thinned = whole.without_flat_rows(self.negligible)
        self.has_dropped, is_first = thinned is not whole, not hasattr(self, "M")
        if is_first or n_products >= FEW:
            work = work_of(problem, thinned.n_rows, n_products)
            work += 0 if is_first else n_products * self.M.work_of_a_call
            n_terms, blocks = affordable(problem, thinned.n_rows, work)
            if is_first or (n_terms, blocks) >= self.M.quality:
                self.M = Preconditioner(problem, thinned, blocks, n_terms, work)
        if self.in_single and not self.M.is_sharp:
            self.in_single = False
            del self.M
            return self.prepare(problem, point, 2 * n_products)
        return thinned

    def _with_bound(
        self, problem: Problem, point: Point, gap: float, target: float
    ) -> float:
        """Between correlated columns, or classes, the cost can be almost flat.

        Only an M with all of H sees that. Otherwise rely on the penalty, which alone
        curves the cost by l2: gap <= Σ g² / (2 l2). The intercepts are taken to be on
        their own.
        """
        if self.M.is_whole or gap > target:
            return gap
        about_h = problem.variances * point.hessian.mean_curvatures
        diagonal = problem.definite_diagonal(about_h)
        flattest = np.maximum(problem.penalty.l2, _FLATTEST * diagonal)
        flattest[0] = diagonal[0]
        bound = float(np.vdot(point.gradient / flattest, point.gradient)) / 2
        return max(gap, bound / BOUND_SLACK)
