"""Send a problem to the family of solvers that suits it.

Single fits, paths, folds and streams all come through here. Each family is a module
with a `solve`, and all but descent have a `path`.
"""

from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import cast

import numpy as np

from .._data.arrays import Array
from .._model.losses import Loss
from .._model.problem import LeastSquares, Problem
from .descent import solve as descent
from .direct import solve as direct
from .driver import Result, Status, Watcher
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
        yield from family.path(problem, positives, settings, start)
    for _ in range(strengths.size - positives.size):
        result = solve(problem.at(0.0), settings)
        result.theta = result.theta[None]
        yield result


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
