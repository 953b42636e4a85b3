"""The range of strengths over which a penalty matters to a classifier, in any units."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._model.penalty import Penalty
from ..._model.problem import Problem
from ..direct.ranges import least_variance, range_from_pull

# The best strength lies 1e-4 to 1 times the least variance on tables and on text. Where
# it is lower, the search extends its grid.
_FAR_BELOW = 2e-5


def l2_range(problem: Problem) -> tuple[float, float]:
    """A strength shrinks the directions of X whose variance is less than itself.

    The first is the variance of all directions together. The second is far below the
    least, since classes that are nearly separable have little curvature to set against
    it.
    """
    design, l2 = problem.design, problem.unit_penalty.l2
    variances = design.norms**2 * reciprocal(l2)
    if not (total := variances.sum()):
        return 1.0, 1e-3  # every strength gives the same model
    least = least_variance(design, l2)
    count = (
        design.by_rows.count_distinct_rows() if design.rows else design.moments.n_rows
    )
    if np.count_nonzero(variances) > count:
        # The small columns of wide data add up, in no more directions than rows.
        least = max(least, variances[variances <= 2 * least].sum() / count)
    return total, _FAR_BELOW * least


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
    least = partial(least_variance, design)
    return range_from_pull(design, problem.unit_penalty, pull, least)
