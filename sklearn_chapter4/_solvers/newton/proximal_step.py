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
from .proximal_model import Care, Model, model_at

# The gap is taken to be this many times the decrease that a step expects, since its
# Hessian may be an old one or that of a sample.
_CAUTION = 10
# A step that gains this share of the cost is not the last, and may be rough.
_FAR = 1e-5
_CRAWL = 0.05  # near the end, a step should expect less than this share of the last one
_FEW = 50  # entries of beta, whose Hessian takes no longer than choosing among them


class ProximalSteps:
    """The `StepFinder` for a cost with kinks. It keeps a Hessian that serves well."""

    def __init__(self) -> None:
        self.model: Model | None = None
        self.care = Care()
        self.decrease = np.inf  # of the last step
        self.drift = 0.0  # the share of the cost that has gone since the model was made

    def step(
        self, problem: Problem, point: Point, target: float, length: float
    ) -> Step:
        previous = self.decrease if length else np.inf
        l1, _, signs = problem.penalty
        excess = violation(-point.gradient, l1, signs)
        if 0 < length < 1:
            self._take_more_care(is_near=previous < 100 * _FAR * point.cost)
        elif self.care.reach < Care().reach:
            self.care = self.care._replace(reach=1.5 * self.care.reach)
        step = self._by_old_model(problem, point, excess, target, previous)
        step = step or self._by_new_model(problem, point, excess, previous)
        self.decrease = step.decrease
        self.drift += step.decrease / (point.cost or 1.0)
        return step

    def _take_more_care(self, is_near: bool) -> None:
        """The last step was too long. Near the optimum, only a shortcut explains it."""
        effort, reach = self.care
        is_spoilt = is_near and self.model is not None and self.model.is_rough
        self.care = Care(2 * effort if is_spoilt else effort, reach / 4)
        self.model = None

    def _by_old_model(
        self,
        problem: Problem,
        point: Point,
        excess: Array,
        target: float,
        previous: float,
    ) -> Step | None:
        model, self.model = self.model, None
        if model is None or self.drift >= model.rate**2:
            return None
        if np.count_nonzero(((point.beta != 0) | (excess > 0)) > model.moving):
            return None
        is_near = not _FAR * point.cost <= previous < np.inf
        direction, decrease = model.minimum(problem, point, is_near)
        is_done = _CAUTION * decrease <= target
        if is_done or decrease < model.rate * previous:
            self.model = model
        if is_done or decrease < model.rate**0.5 * previous:
            return Step(direction, decrease, _CAUTION * decrease)
        return None

    def _by_new_model(
        self, problem: Problem, point: Point, excess: Array, previous: float
    ) -> Step:
        moving, n_waiting = _promising(problem, point.beta, excess)
        model = self.model = model_at(problem, point, moving, self.care)
        is_near, self.drift = previous < _FAR * point.cost, 0.0
        direction, decrease = model.minimum(problem, point, is_near)
        if not is_near and decrease < _FAR * point.cost:
            direction, decrease = model.minimum(problem, point, True)
        if model.is_rough and is_near and decrease > _CRAWL * previous:
            self.care = self.care._replace(effort=2 * self.care.effort)
        may_grow = not (model.is_rough or problem.unit_penalty.has_signs)
        # None of those left waiting could gain more, alone, than the step does.
        return Step(direction, decrease, (_CAUTION + n_waiting) * decrease, may_grow)


def _promising(problem: Problem, beta: Array, excess: Array) -> tuple[Array, int]:
    """Return a mask of the entries of beta to move, and how many others should."""
    if beta.size <= _FEW:
        return np.ones(beta.shape, bool), 0
    (l1, _, signs), is_live = problem.penalty, problem.variances > 0
    support = (beta != 0) | ((l1 == 0) & (signs == 0) & is_live)
    support[0] = True
    per_spread = np.sqrt(reciprocal(problem.variances))
    excess = np.where(is_live, excess * per_spread, -np.inf)
    moving = working_set(support.ravel(), excess.ravel())[0].reshape(beta.shape)
    return moving, int(np.count_nonzero((excess > 0) > moving))
