"""An L2 problem on wide sparse data, with a coefficient for each row instead.

As in `row_span`, the optimum is a combination of the rows: w = X'a, with the columns
scaled to a penalty of λ. Here the rows are too many to factorise their kernel K = X X',
which is only ever applied. With the scores z = K a, the penalty is λ a'z / 2, and the
gradient in w is X'r for r = slopes / m + λ a.

Newton's method on w needs nothing but such combinations and their inner products,
(X'a)'(X'r) = a'K r. So beta holds [intercept, a, z] and the gradient [its own, K r / 2,
r / 2], whose plain inner product is that one. No array is as long as w until the end.
"""

from __future__ import annotations

import copy
import operator
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from ..._data.arrays import Array, Matrix, reciprocal
from ..._data.threads import map_reduce
from ..._model.hessian import change_of_slopes, curvatures
from ..._model.problem import Point, Problem
from .inexact_step import BOUND_SLACK, InexactSolver
from .loop import Step

_PIECE_ENTRIES = 2**18  # of w at a time, which stay in the cache
_WIDER = 3  # beta has two entries for each row, so X must be wider than that to gain
# This form cannot scale the columns, which costs little unless a few of them hold much
# of the variance. Word counts do, and TF-IDF does not.
_LARGEST_SHARE = 0.02


def row_kernel(problem: Problem, strengths: Array) -> RowKernel | None:
    """Return this form of the problem, if it is the faster one."""
    rows, l2 = problem.design.rows, problem.unit_penalty.l2
    if not rows.is_sparse or not strengths.min():
        return None
    if _WIDER * rows.n_rows > l2.size or not l2.all():
        return None
    variances = problem.design.norms**2 / l2
    is_even = variances.max() < _LARGEST_SHARE * variances.sum()
    return RowKernel(problem, variances) if is_even else None


class RowKernel:
    """Stands in for the problem in Newton's loop, and is its own `StepFinder`."""

    may_be_singular = False

    def __init__(self, whole: Problem, variances: Array) -> None:
        """`variances` are those of the scaled columns."""
        self.whole, self.strength, self.problem = whole, whole.strength, self
        view, K = whole.design.by_rows, whole.shape[1]
        rows, self.solver = view.rows, InexactSolver()
        self.y = rows.Y[:, 0] - whole.baseline[0]
        self.weights = rows.row_weights * whole.terms.factor
        self.shape = 1 + 2 * rows.n_rows, K
        self.a, self.z = slice(1, 1 + rows.n_rows), slice(1 + rows.n_rows, None)
        self.typical_variance = variances @ variances / variances.sum()
        self.scale = np.sqrt(reciprocal(whole.unit_penalty.l2)) * (variances > 0)
        columns = sparse.csr_array(rows.X.T)  # a copy, since its layout changes
        columns.data *= np.repeat(self.scale, np.diff(columns.indptr))
        self.mean = view.offset * self.scale
        self.towards_mean = columns.T @ self.mean
        step = max(_PIECE_ENTRIES // K, 1)
        self.pieces = [columns[j : j + step] for j in range(0, variances.size, step)]

    def at(self, strength: float) -> Self:
        other = copy.copy(self)
        other.strength = strength
        return other

    def kernel_times(self, r: Array) -> Array:
        """(X - mean)(X - mean)' r, without centring X."""

        def product(piece: Matrix) -> Array:
            return piece.T @ (piece @ r)

        total = r.sum(axis=0)
        image: Array = map_reduce(product, self.pieces, operator.iadd)
        image -= self.towards_mean[:, None] * total
        image -= self.towards_mean @ r - (self.mean @ self.mean) * total
        return image

    def from_whole(self, beta: Array) -> Array:
        """At an optimum, a is a multiple of the slopes. Match the scores by one."""
        start = np.zeros(self.shape)
        start[0] = beta[0]
        if beta[1:].any():
            scores = self.whole.terms.scorer(beta)(self.whole.design.rows)
            a = (self.whole.loss.evaluate(scores.copy(), self.y)[1] * self.weights).T
            z = self.kernel_times(a)
            multiple = np.vdot(z, scores.T - beta[0]) / (np.vdot(z, z) or 1.0)
            start[self.a], start[self.z] = multiple * a, multiple * z
        return start

    def to_whole(self, beta: Array) -> Array:
        a = beta[self.a]
        full = np.vstack([beta[:1], *(piece @ a for piece in self.pieces)])
        full[1:] -= self.mean[:, None] * a.sum(axis=0)
        full[1:] *= self.scale[:, None]
        return full

    def _scores(self, beta: Array) -> Array:
        return np.add(beta[self.z].T, beta[0][:, None], order="C")

    def _gradient(self, slopes: Array, beta: Array) -> Array:
        slopes = slopes * self.weights
        gradient = np.empty(self.shape)
        gradient[0] = slopes.sum(axis=1) * self.whole.design.fit_intercept
        gradient[self.z] = (slopes.T + self.strength * beta[self.a]) / 2
        gradient[self.a] = self.kernel_times(gradient[self.z])
        return gradient

    def evaluate(self, beta: Array) -> Point:
        """In the place of a `Hessian`, the point holds each row's c or p."""
        loss, scores = self.whole.loss, self._scores(beta)
        losses, slopes = loss.evaluate(scores, self.y)
        penalty = self.strength * np.vdot(beta[self.a], beta[self.z]) / 2
        cost = float(losses @ self.weights + penalty)
        c: Any = loss.second_order(scores, self.y, slopes)
        return Point(beta, cost, self._gradient(slopes, beta), c)

    def _hessian_times(self, c: Array, V: Array) -> Array:
        return self._gradient(change_of_slopes(c, self._scores(V)), V)

    def _precondition(self, curvature: float, gradient: Array) -> Array:
        """Return X'r over a typical curvature, as the change of beta that it makes."""
        step = np.vstack([gradient[:1], gradient[self.z], gradient[self.a]])
        step[0] /= curvature
        step[1:] *= 2 / (self.strength + curvature * self.typical_variance)
        return step

    def step(self, problem: Any, point: Point, target: float, length: float) -> Step:
        c, g = np.asarray(point.hessian), point.gradient
        curvature = float((curvatures(c) @ self.weights).mean())
        curvature = curvature or self.whole.usual_curvature
        M = partial(problem._precondition, curvature)
        # gap <= |X'r|² / (2 λ), since the penalty alone curves the cost by λ.
        of_w = 2 * abs(float(np.vdot(g[self.a], g[self.z]))) / problem.strength
        bound = of_w + float(g[0] @ g[0]) / (2 * curvature)
        decrease = float(np.vdot(g, direction := M(g))) / 2
        gap = max(decrease * self.solver.flatness, bound / BOUND_SLACK)
        if length and gap <= target:
            return Step(-direction, decrease, gap)
        step = self.solver.solve(
            partial(problem._hessian_times, c), M, point, target / 10
        )
        return step._replace(gap=max(step.gap, bound / BOUND_SLACK))
