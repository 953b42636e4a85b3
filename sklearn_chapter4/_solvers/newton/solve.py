"""A smooth loss without a closed form: one fit, and the path of a search.

Under an L1 term the method is proximal Newton. Otherwise it is L-BFGS from the best
stand-in for the Hessian that is worth its time, which on small data is Newton's method.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._data.arrays import Array
from ..._model.problem import Point, Problem
from ..driver import Watcher, drive
from ..result import Iterate, Result, joined
from ..settings import Settings
from .extrapolation import Trail
from .lbfgs import lbfgs
from .objective import View, objective_of
from .ranges import l1_range, l2_range
from .renewal import Renewal
from .row_kernel import kernel_lbfgs, row_kernel
from .row_span import row_span
from .working_set import on_working_sets

_STACK_ENTRIES = 2**18  # a path yields its solutions together until they take 2 MB


class Method(NamedTuple):
    name: str
    iterates: Callable[..., Iterator[Iterate]]  # of a view, a start and a tolerance


def starting_beta(problem: Problem, start: Array | None) -> Array:
    """Return the start, without the parts that no gradient would ever move."""
    if start is None:
        return problem.null_model[0]
    return _balanced(problem, problem.to_beta(start) * (problem.variances > 0))


def _balanced(problem: Problem, theta: Array) -> Array:
    """Adding a constant to all classes changes no probability, so make their sum zero.

    Terms under L1 are left as they are, since that has its own best constant.
    """
    if (K := problem.loss.n_outputs) == 1:
        return theta
    shifts = theta @ np.full((K, 1), 1 / K)
    shifts[..., 1:, 0] *= problem.unit_penalty.l1 * problem.strength == 0
    return theta - shifts


def solve(
    problem: Problem,
    settings: Settings,
    start: Array | None = None,
    watchers: Sequence[Watcher] = (),
) -> Result:
    beta, strengths = starting_beta(problem, start), np.array([problem.strength])
    view, method = _choose(problem, settings, strengths, is_cold=not beta[1:].any())

    def to_theta(beta: Array) -> Array:
        return _balanced(problem, view.to_theta(beta))

    point = view.evaluate(view.from_problem(beta))
    if watchers:
        return _minimise(view, method, point, settings, watchers, to_theta)
    result = _minimise(view, method, point, settings)  # which frees its arrays first
    # Only the test for separable classes reads `earlier`, and only of free features.
    l1, l2, _ = problem.unit_penalty
    earlier = None if problem.strength and (l1 + l2).all() else result.earlier
    result.theta = to_theta(result.theta)
    result.earlier = None if earlier is None else to_theta(earlier)
    return result


def path(problem: Problem, strengths: Array, settings: Settings) -> Iterator[Result]:
    """The strengths share their copy of the data, their preconditioner and a trail."""
    whole, method = _choose(problem, settings, strengths)
    trail, results = Trail(whole.from_problem(problem.null_model[0])), []
    for count, strength in enumerate(strengths.tolist(), 1):
        view = whole.at(strength)
        result = _minimise(view, method, trail.start(view, strength), settings)
        trail.add(view, strength, result.theta, result.costs[-1])
        results.append(replace(result, earlier=None))
        is_full = len(results) * np.prod(problem.shape) >= _STACK_ENTRIES
        if is_full or count == strengths.size:
            thetas = whole.to_theta(np.hstack([each.theta for each in results]))
            stack = thetas.reshape(len(thetas), len(results), -1).swapaxes(0, 1)
            yield joined(_balanced(problem, stack), results)
            results = []


def _choose(
    problem: Problem, settings: Settings, strengths: Array, is_cold: bool = True
) -> tuple[View, Method]:
    """Return the form of the problem and the method that suit these strengths."""
    is_plain = settings.method == "gd"  # descent may scale the columns, but no more
    span = None if is_plain else row_span(problem, strengths)
    if not (span or is_plain) and is_cold and (form := row_kernel(problem, strengths)):
        return form, Method("L-BFGS", kernel_lbfgs)
    objective = span or objective_of(problem)
    if problem.has_l1 and settings.method == "auto":
        return objective, Method("proximal Newton", on_working_sets)
    renewal = Renewal(objective, diagonal_only=is_plain or problem.has_l1)
    name = "Newton" if renewal.is_newton and settings.method == "auto" else "L-BFGS"
    return objective, Method(name, partial(lbfgs, renewal=renewal))


def _minimise(
    view: View,
    method: Method,
    point: Point,
    settings: Settings,
    watchers: Sequence[Watcher] = (),
    to_theta: Callable[[Array], Array] = np.asarray,
) -> Result:
    tolerance = settings.tolerance(view.null_cost)
    states = method.iterates(view, point, tolerance)
    return drive(method.name, states, settings.max_iter, tolerance, watchers, to_theta)


def strength_range(problem: Problem, settings: Settings) -> tuple[float, float]:
    """Return strengths that shrink everything, and almost nothing, in any units."""
    if problem.unit_penalty.has_l1:
        return l1_range(problem, lambda other: solve(other, settings).theta)
    return l2_range(problem)
