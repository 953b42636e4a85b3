"""Send a problem to the family of solvers that suits it.

Single fits, paths, folds and streams all come through here. Each family is a module
with a `solve`, and all but descent have a `path`.
"""

from collections.abc import Iterator, Sequence
from types import ModuleType

from .._data.arrays import Array
from .._model.losses import Loss
from .._model.problem import Problem
from .descent import solve as descent
from .direct import solve as direct
from .driver import Watcher
from .lasso import solve as lasso
from .newton import solve as newton
from .newton.separation import is_unbounded
from .result import Result, Status
from .settings import Settings


def _family(loss: Loss, has_kinks: bool, settings: Settings) -> ModuleType:
    """An L1 term and `positive` put kinks in the cost, which rule out a closed form."""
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
    has_kinks = problem.has_l1 or problem.unit_penalty.positive
    family = _family(problem.loss, has_kinks, settings)
    result = family.solve(problem, settings, start, watchers)
    is_final = result.status not in (Status.STOPPED, Status.DIVERGED)
    if problem.loss.predicts_classes and is_final and is_unbounded(problem, result):
        result.status = Status.UNBOUNDED
    return result


def path(problem: Problem, strengths: Array, settings: Settings) -> Iterator[Result]:
    """Yield the solutions for descending strengths, which share their work.

    Each result holds as many consecutive solutions as are cheap to hold at once.
    """
    penalty, positives = problem.unit_penalty, strengths[strengths > 0]
    family = _family(problem.loss, penalty.positive or penalty.has_l1, settings)
    if positives.size:
        yield from family.path(problem, positives, settings)
    for _ in range(strengths.size - positives.size):
        result = solve(problem.at(0.0), settings)
        result.theta = result.theta[None]
        yield result


def strength_range(problem: Problem, settings: Settings) -> tuple[float, float]:
    """Return the strengths that shrink everything, and almost nothing."""
    family = _family(problem.loss, problem.unit_penalty.has_l1, settings)
    return family.strength_range(problem, settings)
