"""The range of strengths over which a penalty matters to a classifier, in any units."""

from collections.abc import Callable

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._model.penalty import Penalty
from ..._model.problem import Problem
from ..direct.ranges import least_variance


def l2_range(problem: Problem) -> tuple[float, float]:
    design, l2 = problem.design, problem.unit_penalty.l2
    if not (total := design.norms**2 @ reciprocal(l2)):
        return 1.0, 1e-3  # every strength gives the same model
    return total, 1e-5 * least_variance(design, l2)


def l1_range(
    problem: Problem, solve: Callable[[Problem], Array]
) -> tuple[float, float]:
    """The first is the least strength that keeps every penalised feature at zero."""
    design, (l1, l2, _) = problem.design, problem.unit_penalty
    beta = problem.null_model[0]
    if not l1.all():  # unpenalised features explain what they can before others enter
        blocked = Penalty(np.where(l1 > 0, 2 * design.norms + 1e-300, 0.0), 0 * l2)
        beta = problem.to_beta(solve(Problem(design, problem.loss, blocked)))
    pull = np.abs(problem.at(0.0).evaluate(beta).gradient[1:]).max(axis=1)
    if (high := float((pull * reciprocal(l1)).max())) <= 0:
        return 1.0, 1e-3
    strongest = (pull * reciprocal(design.norms))[l1 > 0].max()
    harmless = strongest * np.sqrt(least_variance(design, l1**2))
    return high, high * 1e-3 / 10 ** np.floor(np.log10(max(high / harmless, 1.0)))
