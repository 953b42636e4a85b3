"""L-BFGS: Newton's step, with a Hessian that is learnt from the last few gradients.

It corrects a first guess, the preconditioner, and needs no products with the Hessian.
But it expects no gain from a direction that it has not met. So before it ends, Newton's
own step checks the gap.
"""

from collections import deque

import numpy as np

from ..._data.arrays import Array
from ..._model.problem import Point, Problem
from .inexact_step import InexactSteps
from .loop import Step

_PAIRS = 10  # the usual memory; more seldom saves steps
_RENEWAL = 8  # steps between two looks for a better preconditioner
# The gap is taken to be this many times the decrease that a step expects.
_CAUTION = 100


class QuasiNewtonSteps:
    """The `StepFinder` of `solver="lbfgs"`."""

    may_be_singular = True

    def __init__(self, problem: Problem) -> None:
        self.newton, self.n_steps = InexactSteps(problem), 0
        # A step, the change of gradient that it caused, and their inner product.
        self.pairs: deque[tuple[Array, Array, float]] = deque(maxlen=_PAIRS)
        self.last: tuple[Array, Array]  # beta and the gradient

    def step(
        self, problem: Problem, point: Point, target: float, length: float
    ) -> Step:
        if not length:
            self.pairs.clear()
        else:
            moved, turned = point.beta - self.last[0], point.gradient - self.last[1]
            if (product := float(np.vdot(moved, turned))) > 0:
                self.pairs.append((moved, turned, product))
        if self.n_steps % _RENEWAL == 0:
            earlier = getattr(self.newton, "M", None)
            self.newton.prepare(problem, point, max(self.n_steps, _RENEWAL))
            if self.newton.M is not earlier and self.newton.M.inverses:
                self.pairs.clear()
        self.n_steps, self.last = self.n_steps + 1, (point.beta, point.gradient)

        direction = -self._inverse_times(point.gradient)
        decrease = -float(np.vdot(point.gradient, direction)) / 2
        if _CAUTION * decrease > max(target, 1e-12 * point.cost):
            return Step(direction, decrease, _CAUTION * decrease)
        return self.newton.step(problem, point, target, 0.0)

    def _inverse_times(self, gradient: Array) -> Array:
        """Return about H⁻¹ gradient, by the two-loop recursion."""
        v, shares, guess = gradient.copy(), [], self.newton.M
        for moved, turned, product in reversed(self.pairs):
            shares.append(np.vdot(moved, v) / product)
            v -= shares[-1] * turned
        v = guess(v)
        if self.pairs:  # scale the guess to the curvature along the last step
            _, turned, product = self.pairs[-1]
            v *= product / max(float(np.vdot(turned, guess(turned))), 1e-300)
        for moved, turned, product in self.pairs:
            v += (shares.pop() - np.vdot(turned, v) / product) * moved
        return v
