"""Cheap stand-ins for the Hessian H, from which L-BFGS starts.

Each is right in the units of the columns, so that those cost no iterations.
"""

from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from ..._data.arrays import Array
from ..._model.penalty import soft_threshold
from ..._model.problem import Point
from .hessian import cholesky_solve, damped_cholesky, damping_scale
from .objective import Objective
from .sample import draw

_LEAST_SHARE = 1e-8  # of the curvature that any class or term is taken to have


class Preconditioner(Protocol):
    def solve(self, gradient: Array, point: Point) -> Array:
        """Return about H^-1 gradient."""


def _balanced(step: Array) -> Array:
    """Adding a constant to all classes changes no probability, so do not."""
    if step.shape[1] > 1:
        step -= (step @ np.full(step.shape[1], 1 / step.shape[1]))[:, None]
    return step


class Diagonal:
    """Each coefficient on its own: the same as standardising the columns."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self._latest: tuple[Point | None, Array] = None, np.zeros(0)

    def diagonal(self, point: Point) -> Array:
        if point is not self._latest[0]:
            objective = self.objective
            curvature = objective.mean_curvature(point)
            largest = curvature.max() or objective.loss.max_curvature
            # A column with no curvature has no gradient either; any divisor will do.
            variances = objective.variances + (objective.variances == 0)
            diagonal = variances * np.maximum(curvature, _LEAST_SHARE * largest)
            diagonal += objective.penalty.l2
            self._latest = point, diagonal
        return self._latest[1]

    def solve(self, gradient: Array, point: Point) -> Array:
        step = gradient / self.diagonal(point)
        return step if self.objective.has_l1 else _balanced(step)

    def gap(self, point: Point) -> float:
        """Return the sum of what each coefficient could gain by moving alone."""
        beta, g, h = point.beta, point.gradient, self.diagonal(point)
        if not self.objective.has_l1:
            return float(np.vdot(g / h, g)) / 2
        l1 = self.objective.penalty.l1
        best = soft_threshold(beta - g / h, l1 / h)
        step = best - beta
        gains = l1 * (abs(beta) - abs(best)) - step * (g + h * step / 2)
        return max(float(gains.sum()), 0.0)


class ClassBlocks:
    """Each class on its own: H_k = X' diag(p_k (1 - p_k)) X / m + l2.

    Every class draws its own `n_rows` rows, which are those near its boundary.
    """

    def __init__(self, objective: Objective, point: Point, n_rows: int) -> None:
        q, K = objective.shape
        sample = objective.sample(
            point, (K + 1) // 2 * n_rows
        )  # a boundary has two sides
        curvatures = objective.loss.curvatures(sample.slopes) * sample.weights
        drawn, chances = draw(curvatures * sample.lengths, n_rows)
        roots = np.sqrt(curvatures / chances)
        self.inverses = np.empty((K, q, q))  # of the Cholesky factors
        for k in range(K):
            kept = drawn[k].nonzero()[0]
            A = sample.Z.take(kept, axis=1)
            A *= roots[k, kept]
            block = A @ A.T
            diagonal = block.ravel()[:: q + 1]
            diagonal += objective.penalty.l2[:, 0]
            L = damped_cholesky(block, damping_scale(objective, diagonal, slice(None)))
            self.inverses[k] = lapack.dtrtri(L, lower=True, overwrite_c=True)[0]
        self.inverses *= np.tri(q)

    def solve(self, gradient: Array, point: Point) -> Array:
        half = self.inverses @ gradient.T[:, :, None]
        step = (half.swapaxes(1, 2) @ self.inverses)[:, 0]
        return np.subtract(step.T, step.sum(axis=0)[:, None] / len(step), order="C")


class LowRank:
    """Each class on its own, when the columns outnumber the rows near its boundary.

    H_k = A A' + D, where A holds the `rank` rows with the largest terms, and the
    diagonal D stands for the other rows and the penalty. With B = D^-1/2 A, Woodbury's
    identity needs only a small factorisation: (B B' + I)^-1 = I - B (B'B + I)^-1 B'.
    """

    def __init__(self, objective: Objective, point: Point, rank: int) -> None:
        sample = objective.sample(point, objective.work.n_rows)
        variances, l2 = objective.variances[:, 0], objective.penalty.l2[:, 0]
        self.parts = []
        for curvatures in objective.loss.curvatures(sample.slopes) * sample.weights:
            sizes = curvatures * sample.lengths
            kept = np.sort(sizes.argpartition(-rank)[-rank:])
            total = sizes.sum() or 1.0
            rest = max(total - sizes[kept].sum(), _LEAST_SHARE * total)
            D = rest / sample.lengths.mean() * variances + l2 + (variances == 0)
            scale = D**-0.5
            B = sample.Z.take(kept, axis=1)
            B *= np.sqrt(curvatures[kept])
            B *= scale[:, None]
            small = B.T @ B
            small.ravel()[:: rank + 1] += 1.0
            self.parts.append((scale, B, damped_cholesky(small, small.diagonal())))

    def solve(self, gradient: Array, point: Point) -> Array:
        step = np.empty(gradient.shape)
        for k, (scale, B, L) in enumerate(self.parts):
            scaled = scale * gradient[:, k]
            step[:, k] = scale * (scaled - B @ cholesky_solve(L, scaled @ B))
        return _balanced(step)
