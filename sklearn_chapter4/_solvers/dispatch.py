"""Send a problem to the family of solvers that suits it.

Single fits, paths, folds and streams all come through here. Each family is a module
with a `solve`, and all but descent have a `path`. What an iterative solver returns must
pass the final check before it counts as converged.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import ModuleType
from typing import cast

import numpy as np

from .._data.arrays import Array
from .._model.losses import Loss
from .._model.problem import LeastSquares, Problem
from .descent import solve as descent
from .direct import solve as direct
from .driver import Result, Status, Watcher, joined
from .final_check import Findings, final_check
from .lasso import solve as lasso
from .newton import solve as newton
from .optima import drifting_features
from .ranges import l1_range, l2_range, ridge_range
from .settings import Settings, factorises


def _family(loss: Loss, has_kinks: bool, settings: Settings) -> ModuleType:
    """An L1 term and signs put kinks in the cost, which rule out a closed form."""
    if settings.method == "gd":
        return descent
    if not loss.is_quadratic:
        return newton
    return lasso if has_kinks else direct


def solve(
    problem: Problem,
    settings: Settings,
    start: Array | None = None,
    watchers: Sequence[Watcher] = (),
) -> Result:
    """Minimise the cost, from the theta `start` if there is one."""
    family = _family(problem.loss, problem.has_kinks, settings)
    # Least squares judges the rank itself, and plain descent never gets that far.
    is_plain_descent = family is descent and not settings.descent.is_accelerated
    if family is not direct and not is_plain_descent:
        problem = problem.without_rounding(np.min(problem.strength))
    result = family.solve(problem, settings, start, watchers)
    is_final = result.status not in (Status.STOPPED, Status.DIVERGED)
    if is_final and (drifting := drifting_features(problem, result)):
        result.status, result.drifting = Status.UNBOUNDED, drifting
    if not _needs_check(result):
        return result
    found = final_check(problem, result.theta[None], problem.strength)
    # Plain descent has no shortcuts to go without, and its steps are the user's.
    is_plain = family is descent and (is_plain_descent or settings.descent.batch_size)
    if is_plain or not _is_in_doubt(problem, settings, result, found)[0]:
        return _with_verdict(result, settings, found)
    result = _gone_on(family, problem, settings, result, watchers)
    result.collinear = result.collinear or found.collinear
    return result


def _needs_check(result: Result) -> bool:
    """Whether an iterative solver says that it can get no further."""
    is_iterative = result.method not in ("cholesky", "svd")
    return is_iterative and result.status in (Status.CONVERGED, Status.STALLED)


def _is_in_doubt(
    problem: Problem, settings: Settings, result: Result, found: Findings
) -> Array:
    """Mark the models that could gain, or all if a shortcut may have stalled Newton."""
    has_given_up = result.status == Status.STALLED and not problem.loss.is_quadratic
    return has_given_up | (found.shares > (settings.tol or 0.0))


def _gone_on(
    family: ModuleType,
    problem: Problem,
    settings: Settings,
    first: Result,
    watchers: Sequence[Watcher] = (),
) -> Result:
    """Go on from a first result without shortcuts, and check again."""
    result, left = first, settings.max_iter - first.n_iter
    if left > 0:
        plain = settings._replace(max_iter=left, takes_shortcuts=False)
        result = family.solve(problem, plain, first.theta, watchers)
        result.costs = [*first.costs, *result.costs]
        result.updates, result.rate = first.updates + result.updates, first.rate
    found = final_check(problem, result.theta[None], problem.strength)
    return _with_verdict(result, settings, found)


def _with_verdict(result: Result, settings: Settings, found: Findings) -> Result:
    """Overrule a solver that claims more than the final check allows."""
    is_short = found.shares[0] > max(settings.tol or 0.0, settings.quiet)
    if is_short and result.status != Status.STOPPED:
        result.status = max(result.status, Status.STALLED)
        result.gap = max(result.gap, found.shares[0] * result.costs[-1])
        result.collinear = found.collinear
    return result


def path(
    problem: Problem, strengths: Array, settings: Settings, start: Array | None = None
) -> Iterator[Result]:
    """Yield the solutions for descending strengths, which share their work.

    Each result holds as many consecutive solutions as are cheap to hold at once.
    `start` is the theta of a larger strength, from which the path goes on.
    """
    penalty, positives = problem.unit_penalty, strengths[strengths > 0]
    family = _family(problem.loss, penalty.has_signs or penalty.has_l1, settings)
    if positives.size:
        if family is not direct:
            problem = problem.without_rounding(positives.min())
        for result in family.path(problem, positives, settings, start):
            these, positives = np.split(positives, [len(result.theta)])
            if _needs_check(result):
                result = _checked_stack(family, problem, these, settings, result)
            yield result
    for _ in range(np.count_nonzero(strengths == 0)):
        result = solve(problem.at(0.0), settings)
        result.theta = result.theta[None]
        yield result


def _checked_stack(
    family: ModuleType,
    problem: Problem,
    strengths: Array,
    settings: Settings,
    result: Result,
) -> Result:
    """Check some solutions of a path at once, and go on with those in doubt."""
    found, parts = final_check(problem, result.theta, strengths), []
    for k in np.flatnonzero(_is_in_doubt(problem, settings, result, found)):
        first = replace(result, theta=result.theta[k], costs=())
        parts.append(_gone_on(family, problem.at(strengths[k]), settings, first))
        result.theta[k] = parts[-1].theta
    if len(parts) < strengths.size:
        parts.append(result)
    return joined(result.theta, parts)


def strength_range(problem: Problem, settings: Settings) -> tuple[float, float]:
    """Return the strengths that shrink everything, and almost nothing."""
    design, unit = problem.design, problem.unit_penalty
    if unit.has_l1:
        return l1_range(
            problem, lambda other: solve(other, Settings(1e-10, 1000)).theta
        )
    if not problem.loss.is_quadratic:
        return l2_range(problem)
    is_direct = factorises(design.source, settings)
    return ridge_range(
        design,
        unit.l2,
        direct.spectrum_of(cast(LeastSquares, problem)) if is_direct else None,
    )
