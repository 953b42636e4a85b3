"""The Hessian H of the cost at one point, and Newton's step.

With gradient g, the cost after a step d is about cost + g'd + d'H d / 2. That is least
at d = -H^-1 g, where it is lower by g'H^-1 g / 2. Under an L1 term the best step is the
solution of a lasso.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from ..._data.arrays import Array
from ..._model.problem import Point
from ..result import PROMISE
from .objective import Objective

# Shares of its diagonal that are added to a matrix, until rounding leaves it definite.
LEAST_DAMPING = 1e-14
_DAMPINGS = LEAST_DAMPING, 1e-11, 1e-8, 1e-5
_LEAST_CURVATURE = 1e-6  # the damping takes at least this share of the largest possible


class Hessian:
    """Covers the entries of beta in the mask `moving`, or else all of them.

    The mask must hold the intercepts, and all outputs of any term without L1 in it.
    With `n_rows`, about that many rows stand in for all.
    """

    def __init__(
        self,
        objective: Objective,
        point: Point,
        moving: Array | None = None,
        n_rows: int | None = None,
    ) -> None:
        self.objective, K = objective, objective.shape[1]
        self.moving = np.ones(objective.shape, bool) if moving is None else moving
        outputs, terms = self.moving.T.nonzero()
        self.places = terms * K + outputs
        n_rows = n_rows or objective.work.n_rows
        self.matrix = objective.loss_hessian(point, terms, outputs, n_rows)
        self.l1, l2 = objective.penalty.l1[terms, 0], objective.penalty.l2[terms, 0]
        diagonal = np.einsum("ii->i", self.matrix)  # a view
        diagonal += l2
        if K > 1:
            self._hold_common_shift(terms, diagonal)
        self.scale = damping_scale(objective, diagonal, terms)

    def _hold_common_shift(self, terms: Array, diagonal: Array) -> None:
        """Adding a constant to all classes changes no probability, so H is singular.

        Only an L1 term can gain from such a shift. Without one, give it curvature.
        """
        K = self.objective.shape[1]
        each = (self.l1 == 0).nonzero()[0].reshape(K, -1)  # a column for each term
        self.matrix[each[:, None], each] += diagonal[each].sum(axis=0) / K**2

    @cached_property
    def factor(self) -> Array:
        return damped_cholesky(self.matrix, self.scale)

    def solve(self, gradient: Array, point: Point) -> Array:
        """Return H^-1 gradient."""
        step = np.zeros(gradient.shape)
        step.put(self.places, cholesky_solve(self.factor, gradient.take(self.places)))
        return step

    def best_step(self, point: Point) -> tuple[Array, float]:
        """Return Newton's step, and the decrease that it expects."""
        if not self.objective.has_l1:
            step = -self.solve(point.gradient, point)
            return step, -float(np.vdot(step, point.gradient)) / 2
        from .lasso_step import lasso_step  # imports numba

        w, g = point.beta.take(self.places), point.gradient.take(self.places)
        # A step that gains this much is not the last one, and need not be exact.
        far = 100 * PROMISE * point.cost
        step = np.zeros(point.beta.shape)
        for damping in _DAMPINGS:
            if found := lasso_step(
                self.matrix, damping * self.scale, g, w, self.l1, far
            ):
                step.put(self.places, found[0] - w)
                return step, found[1]
        return step, point.cost  # no step, and no claim to be near the optimum

    def learn(self, earlier: Point, point: Point) -> None:
        """Correct H, as BFGS does, to map the last step to its change of gradient."""
        step = (point.beta - earlier.beta).take(self.places)
        change = (point.gradient - earlier.gradient).take(self.places)
        expected = self.matrix @ step
        if (found := step @ change) > 0 and (modelled := step @ expected) > 0:
            both = np.array([change, expected])
            self.matrix += (both.T / (found, -modelled)) @ both


def damping_scale(objective: Objective, diagonal: Array, terms: slice | Array) -> Array:
    """Return the diagonal of a Hessian, but positive where the loss is flat."""
    variances = objective.variances[terms, 0]
    least = (_LEAST_CURVATURE * objective.loss.max_curvature) * variances
    # A term that is left out has no gradient either, so any curvature will do.
    return diagonal + least + (variances == 0)


def damped_cholesky(matrix: Array, scale: Array) -> Array:
    """Return a lower triangle L, with L L' = matrix + a small share of diag(scale).

    The entries above the diagonal are not cleared.
    """
    for damping in _DAMPINGS:
        damped = matrix.copy()
        damped.ravel()[:: len(damped) + 1] += damping * scale
        L, failed = lapack.dpotrf(damped.T, lower=True, clean=False, overwrite_a=True)
        if not failed:
            return L
    return np.diag(np.sqrt(scale)).T


def cholesky_solve(L: Array, b: Array) -> Array:
    return blas.dtrsv(L, blas.dtrsv(L, b, lower=True), lower=True, trans=True)
