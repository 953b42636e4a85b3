"""A smooth loss without a closed form: one fit, and the path of a search."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby, islice
from math import ceil, log, prod

import numpy as np

from ..._data.arrays import Array
from ..._model.problem import Problem
from ..driver import Iterate, Result, Tolerance, Watcher, drive, joined
from ..optima import balanced, with_least_norm
from ..settings import Settings
from .inexact_step import InexactSteps
from .lbfgs import QuasiNewtonSteps
from .loop import ExactSteps, newton
from .preconditioner import FEW, is_small
from .row_kernel import KernelSteps, RowKernel, suits_row_kernel
from .row_span import RowSpan, row_span

_STACK_ENTRIES = 2**18  # a path yields its solutions together until they take 2 MB
_AMPLE = 1000  # products, which pay for the best preconditioner that there is room for

SmoothSteps = ExactSteps | InexactSteps | KernelSteps | QuasiNewtonSteps


class Solver:
    """The form of a problem, and the steps, that suit some strengths."""

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        strengths: Array,
        is_cold: bool = True,
    ) -> None:
        self.whole, self.settings = problem, settings
        # The same problem in fewer coefficients, if it has such a form.
        self.form: RowKernel | RowSpan | None = None
        self.finder: SmoothSteps | None = None
        self.iterates: Callable[[Problem, Array, Tolerance | None], Iterator[Iterate]]
        if problem.has_kinks:
            from .proximal_step import ProximalSteps  # these import numba
            from .working_set import WorkingSets

            self.name, self.iterates = "proximal Newton", WorkingSets().iterates
            if not settings.takes_shortcuts:
                self.iterates = partial(newton, finder=ProximalSteps(is_thorough=True))
            return
        is_newton, rows = settings.method == "auto", problem.design.rows
        self.name = "Newton" if is_newton else "L-BFGS"
        if not settings.takes_shortcuts:
            self.finder = InexactSteps(problem, _AMPLE, thins=False)
        elif rows is not None and not rows.is_tall and settings.method != "gd":
            self.form = row_span(problem, strengths)
            may_take_kernel = self.form is None and is_newton and is_cold
            if may_take_kernel and suits_row_kernel(problem, strengths):
                self.form, self.finder = RowKernel(problem), KernelSteps()
        make_steps = smooth_steps if is_newton else QuasiNewtonSteps
        self.finder = self.finder or make_steps(self.problem)
        self.iterates = partial(newton, finder=self.finder)

    @property
    def problem(self) -> Problem:
        return self.form.problem if self.form else self.whole

    def from_theta(self, theta: Array | None) -> Array:
        beta = starting_beta(self.whole, theta)
        return self.form.from_whole(beta) if self.form else beta

    def to_theta(self, beta: Array) -> Array:
        """Takes several models side by side, too."""
        return self.whole.to_theta(self.form.to_whole(beta) if self.form else beta)

    def minimise(
        self,
        strength: float,
        beta: Array,
        watchers: Sequence[Watcher] = (),
        to_theta: Callable[[Array], Array] = np.asarray,
    ) -> Result:
        tolerance = self.settings.tolerance(self.whole.null_model[1])
        states = self.iterates(self.problem.at(strength), beta, tolerance)
        return drive(
            self.name, states, self.settings.max_iter, tolerance, watchers, to_theta
        )


def smooth_steps(problem: Problem, n_products: int = FEW) -> SmoothSteps:
    """Factorise a small Hessian, and use products with a large one."""
    if is_small(problem, prod(problem.shape)):
        return ExactSteps(problem)
    return InexactSteps(problem, n_products)


def starting_beta(problem: Problem, start: Array | None) -> Array:
    """Return the start, without the parts that no gradient would ever move."""
    if start is None:
        return problem.null_model[0]
    beta = problem.to_beta(start) * (problem.variances > 0)
    beta[beta * problem.penalty.signs < 0] = 0.0
    return balanced(problem, beta)


def solve(
    problem: Problem,
    settings: Settings,
    start: Array | None = None,
    watchers: Sequence[Watcher] = (),
) -> Result:
    if start is not None and start[1:].any():
        warm, cold = problem.costs([starting_beta(problem, it) for it in (start, None)])
        start = start if warm <= cold else None  # a fit of another y can be far worse
    is_cold = start is None or not start[1:].any()
    solver = Solver(problem, settings, np.array([problem.strength]), is_cold)

    def to_theta(beta: Array) -> Array:
        return balanced(problem, solver.to_theta(beta))

    result = solver.minimise(
        problem.strength, solver.from_theta(start), watchers, to_theta
    )
    if solver.finder is None or solver.finder.may_be_singular:
        result.theta = with_least_norm(problem, result.theta)
    return result


def path(
    problem: Problem, strengths: Array, settings: Settings, start: Array | None = None
) -> Iterator[Result]:
    """The strengths share their form and their Hessians, and each predicts the next."""
    solver = Solver(problem, settings, strengths)
    solutions: deque[tuple[float, Array]] = deque(maxlen=3 if problem.has_kinks else 4)
    beta = solver.from_theta(start)

    def solved(strength: float) -> Result:
        guess = _predicted(solutions, log(strength), problem) if solutions else beta
        result = solver.minimise(strength, guess)
        solutions.append((log(strength), result.theta))
        return result

    # A stack has one status, so a solution that fell short is kept from the others.
    size = ceil(_STACK_ENTRIES / prod(problem.shape))
    for _, alike in groupby(map(solved, strengths.tolist()), lambda it: it.status):
        while results := list(islice(alike, size)):
            thetas = solver.to_theta(np.hstack([each.theta for each in results]))
            stack = thetas.reshape(len(thetas), len(results), -1).swapaxes(0, 1)
            yield joined(balanced(problem, stack), results)


def _predicted(
    solutions: deque[tuple[float, Array]], t: float, problem: Problem
) -> Array:
    """Return the value at t = log(strength) of a polynomial through the last solutions.

    The solution is a smooth function of t, apart from the kinks at which a coefficient
    enters or leaves. Lagrange's formula is β(t) = Σ_i β_i Π_j (t - t_j) / (t_i - t_j),
    for j ≠ i. It is trusted for a short step, from solutions about as far apart.
    """
    used = [solutions[-1]]
    step, latest = used[0][0] - t, used[0][1]
    for earlier in list(solutions)[-2::-1]:
        if not 0 < step < min(1.2, 2 * (earlier[0] - used[-1][0])):
            break
        used.append(earlier)
    beta = 0 * latest
    for ti, solution in used:
        beta += prod((t - tj) / (ti - tj) for tj, _ in used if tj != ti) * solution
    if problem.has_kinks:  # zeros stay, and no coefficient passes through zero
        has_kink = (problem.penalty.l1 > 0) | (problem.penalty.signs != 0)
        beta[(beta * latest <= 0) & has_kink] = 0.0
    return beta
