"""A smooth loss without a closed form: one fit, and the path of a search.

Under an L1 term the method is proximal Newton. Otherwise it is L-BFGS from the best
stand-in for the Hessian that is worth its time, which on small data is Newton's method.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..._data.arrays import Array
from ..._data.prepare import AnyRows
from ..._model.losses import Loss
from ..._model.problem import Point, Problem
from ..driver import Watcher, drive
from ..result import Result, joined
from ..settings import Settings
from .extrapolation import Trail
from .lbfgs import lbfgs
from .objective import Objective, objective_of
from .ranges import l1_range, l2_range
from .renewal import Renewal
from .row_span import row_span
from .working_set import on_working_sets

_STACK_ENTRIES = 2**18  # a path yields its solutions together until they take 2 MB


def wants_gram(rows: AnyRows, loss: Loss, has_kinks: bool, settings: Settings) -> bool:
    """The rows' curvatures weigh the Hessian, so a plain X'X is of no use."""
    return False


def starting_beta(problem: Problem, start: Array | None) -> Array:
    """Return the start, without the parts that no gradient would ever move."""
    if start is None:
        return problem.null_model[0]
    beta = problem.to_beta(start) * (problem.variances > 0)
    if problem.loss.n_outputs > 1:
        beta -= beta.mean(axis=1, keepdims=True) * (problem.penalty.l1 == 0)
    return beta


def solve(
    problem: Problem,
    settings: Settings,
    start: Array | None = None,
    watchers: Sequence[Watcher] = (),
) -> Result:
    objective = _objective(problem, settings, np.array([problem.strength]))
    point = objective.evaluate(objective.from_problem(starting_beta(problem, start)))
    renewal = _renewal(objective, settings)
    return _minimise(objective, point, settings, renewal, watchers, objective.to_theta)


def path(problem: Problem, strengths: Array, settings: Settings) -> Iterator[Result]:
    """The strengths share their copy of the data, their preconditioner and a trail."""
    whole = _objective(problem, settings, strengths)
    trail = Trail(whole.from_problem(problem.null_model[0]))
    renewal, results = _renewal(whole, settings), []
    for count, strength in enumerate(strengths.tolist(), 1):
        objective = whole.at(strength)
        point = trail.start(objective, strength)
        result = _minimise(objective, point, settings, renewal)
        trail.add(objective, strength, result.theta, result.costs[-1])
        results.append(replace(result, earlier=None))
        is_full = len(results) * np.prod(problem.shape) >= _STACK_ENTRIES
        if is_full or count == strengths.size:
            thetas = whole.to_theta(np.hstack([each.theta for each in results]))
            stack = thetas.reshape(len(thetas), len(results), -1).swapaxes(0, 1)
            yield joined(stack, results)
            results = []


def _objective(problem: Problem, settings: Settings, strengths: Array) -> Objective:
    span = settings.method != "gd" and row_span(problem, strengths)
    return span or objective_of(problem)


def _renewal(objective: Objective, settings: Settings) -> Renewal | None:
    """Return what preconditions L-BFGS, or None if the method is proximal Newton."""
    if objective.has_l1 and settings.method == "auto":
        return None
    return Renewal(objective, objective.has_l1 or settings.method == "gd")


def _minimise(
    objective: Objective,
    point: Point,
    settings: Settings,
    renewal: Renewal | None,
    watchers: Sequence[Watcher] = (),
    to_theta: Callable[[Array], Array] = np.asarray,
) -> Result:
    tolerance = settings.tolerance(objective.null_cost)
    if renewal is None:
        method, states = "proximal Newton", on_working_sets(objective, point, tolerance)
    else:
        renewal.begin(objective)
        is_newton = renewal.is_newton and settings.method == "auto"
        method = "Newton" if is_newton else "L-BFGS"
        states = lbfgs(objective, point, tolerance, renewal)
    return drive(method, states, settings.max_iter, tolerance, watchers, to_theta)


def strength_range(problem: Problem, settings: Settings) -> tuple[float, float]:
    """Return strengths that shrink everything, and almost nothing, in any units."""
    if problem.unit_penalty.has_l1:
        return l1_range(problem, lambda other: solve(other, settings).theta)
    return l2_range(problem)
