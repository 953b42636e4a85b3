"""Find the directions in which classes are separable, by following Newton's method.

Near a true minimum, a Newton step hardly changes any score. The loss of separated rows
falls like exp(-score) and never stops, so there each step adds about 1 to their scores.
Their curvature then vanishes, and the directions that only they hold in place go flat.
The other parameters settle at the values and errors that the remaining rows give them.
"""

import numpy as np

from .._data.rows import Rows, Sums
from .._model.problem import Scorer
from .objective import FLAT, Expansion, Objective

# A Newton step that changes every score by less than 1 proves that a minimum exists.
_SETTLED = 0.25
# Below this, a curvature summed over the columns as they are may be rounding error.
_DOUBTFUL = 1e-8
_NEAR = 1e-4  # a gap, in units of log loss, from which full Newton steps are safe
_MAX_STEPS = 100  # a curvature falls by a factor e in each, so about 30 make it flat


def settle(objective: Objective, fitted: Expansion) -> tuple[Objective, Expansion]:
    """Return the expansion at the fit if a minimum is near, or else at the limit."""
    if (fitted.curvatures > _DOUBTFUL).all() and _is_settled(objective, fitted):
        return objective, fitted
    objective = Objective(objective.problem, objective.axes, exact=True)
    here = objective.expand(fitted.gamma)
    if here.gap() > _NEAR * here.cost and here.cost > _NEAR:
        here = objective.expand(np.zeros(objective.shape))
    for _ in range(_MAX_STEPS):
        if _is_settled(objective, here):
            break
        step = here.newton_step()
        # The last gains are too small to see, so only a clear rise is turned down.
        while objective.cost(here.gamma + step) > here.cost * (1 + FLAT) + FLAT:
            step /= 2
        here = objective.expand(here.gamma + step)
    return objective, here


def _is_settled(objective: Objective, here: Expansion) -> bool:
    (changes,) = objective.over_rows(
        _largest_score, here.newton_step(), here.gamma.shape[1]
    )
    return max(changes) < _SETTLED


def _largest_score(block: Rows, model: Scorer) -> Sums:
    return ([np.abs(model.scores(block)).max()],)
