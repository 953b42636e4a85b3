"""Newton's step under an L1 term or signs: minimise the model plus the penalty.

That is a lasso, and the lasso's solver finds it. The model covers only the coefficients
that are in use or nearly so. Importing this module imports numba.
"""

from __future__ import annotations

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._model.penalty import violation
from ..._model.problem import Point, Problem
from ..quadratic.working_set import working_set
from .loop import Step
from .proximal_model import THOROUGH, model_at

# The gap is taken to be this many times the decrease that a step expects, since its
# Hessian may be that of a sample.
_CAUTION = 10
# A step that gains this share of the cost is not the last, and may be rough.
_FAR = 1e-5
_VERY_FAR = 3e-3  # and after such a step, a block for each class will do
# A step should expect less than this share of what the last one did, and near the end
# less than the second. If it does not, its model was too rough.
_CRAWL, _CRAWL_NEAR = 0.5, 0.05
_FEW = 50  # entries of beta, whose Hessian takes no longer than choosing among them


class ProximalSteps:
    """The `StepFinder` for a cost with kinks."""

    def __init__(self, is_thorough: bool = False) -> None:
        self.effort = THOROUGH if is_thorough else 1
        self.decrease = np.inf  # that the last step expected
        self.crawls = False  # if so, the next step is not left to rough sweeps

    def step(
        self, problem: Problem, point: Point, target: float, length: float
    ) -> Step:
        previous = self.decrease if length else np.inf
        moving, n_waiting = _promising(problem, point)
        is_near = previous < _FAR * point.cost
        is_far = self.decrease > _VERY_FAR * point.cost
        model = model_at(problem, point, moving, self.effort, is_far)
        direction, decrease = model.minimum(problem, point, is_near or self.crawls)
        if not is_near and decrease < _FAR * point.cost:  # it may be the last step
            if is_far and not model.is_joint:
                model = model_at(problem, point, moving, self.effort, False)
            direction, decrease = model.minimum(problem, point, True)
        # A model that has failed must not pass for one that has nothing to gain.
        decrease = abs(decrease)
        is_slow = decrease > (_CRAWL_NEAR if is_near else _CRAWL) * previous
        self.crawls = is_slow and not is_far
        if model.is_rough and self.crawls:
            self.effort = min(2 * self.effort, THOROUGH)
        self.decrease = decrease
        # None of those left waiting could gain more, alone, than the step does.
        return Step(direction, decrease, (_CAUTION + n_waiting) * decrease)


def _promising(problem: Problem, point: Point) -> tuple[Array, int]:
    """Return a mask of the entries of beta to move, and how many others should."""
    if (beta := point.beta).size <= _FEW:
        return np.ones(beta.shape, bool), 0
    (l1, _, signs), is_live = problem.penalty, problem.variances > 0
    support = (beta != 0) | ((l1 == 0) & (signs == 0) & is_live)
    support[0] = True
    per_spread = np.sqrt(reciprocal(problem.variances))
    excess = violation(-point.gradient, l1, signs) * per_spread
    excess = np.where(is_live, excess, -np.inf)
    moving = working_set(support.ravel(), excess.ravel())[0].reshape(beta.shape)
    return moving, int(np.count_nonzero((excess > 0) > moving))
