"""An L2 problem on wide sparse data, with a coefficient for each row instead.

As in `row_span`, the optimum is a combination of the rows: w = X'a, with the columns
scaled to a penalty of λ. Here the rows are too many to factorise their kernel K = X X',
which is only ever applied. With the scores z = K a, the penalty is λ a'z / 2, and the
gradient in w is X'r for r = slopes / m + λ a.

L-BFGS on w needs nothing but such combinations and their inner products, (X'a)'(X'r) =
a'K r. So beta holds [intercept, a, z] and the gradient [its own, K r / 2, r / 2], whose
plain inner product is that one. No array is as long as w until the end.
"""

from __future__ import annotations

import copy
import operator
from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy import sparse

from ..._data.arrays import Array, Matrix, reciprocal
from ..._data.threads import map_reduce
from ..._model.problem import Point, Problem
from ..._tuning import LARGEST_SHARE, ROW_KERNEL_WIDER
from ..result import Iterate, Tolerance
from .lbfgs import BOUND_SLACK, CAUTION, new_pairs, remember, two_loops
from .line_search import line_search
from .objective import View

_PAIRS = 8  # Speed: they are short here, and weak penalties need them (news20 search)
_PIECE_ENTRIES = 2**18  # of w at a time, which stay in the cache


def row_kernel(problem: Problem, strengths: Array) -> RowKernel | None:
    """Return this form of the problem, if it is the faster one."""
    rows, l2 = problem.design.rows, problem.unit_penalty.l2
    if rows is None or not rows.is_sparse or problem.has_l1 or not strengths.min():
        return None
    if ROW_KERNEL_WIDER * rows.n_rows > l2.size or not l2.all():
        return None
    variances = problem.design.norms**2 / l2
    is_even = variances.max() < LARGEST_SHARE * variances.sum()
    return RowKernel(problem, variances) if is_even else None


class RowKernel(View):
    has_l1 = False

    def __init__(self, problem: Problem, variances: Array) -> None:
        """`variances` are those of the scaled columns."""
        self.problem, self.strength = problem, problem.strength
        self.null_cost, view = problem.null_model[1], problem.design.by_rows
        rows, K = view.rows, problem.shape[1]
        self.y = rows.Y[:, 0] - problem.baseline[0]
        self.weights = rows.row_weights * (problem.loss_weight / view.moments.weight)
        self.shape = 1 + 2 * rows.n_rows, K
        self.a, self.z = slice(1, 1 + rows.n_rows), slice(1 + rows.n_rows, None)
        self.typical_variance = variances @ variances / variances.sum()
        self.scale = np.sqrt(reciprocal(problem.unit_penalty.l2)) * (variances > 0)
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

    def from_problem(self, beta: Array) -> Array:
        """Only the intercept is taken over, so this form is for cold starts."""
        start = np.zeros(self.shape)
        start[0] = beta[0]
        return start

    def to_theta(self, beta: Array) -> Array:
        a = beta[self.a]
        full = np.vstack([beta[:1], *(piece @ a for piece in self.pieces)])
        full[1:] -= self.mean[:, None] * a.sum(axis=0)
        full[1:] *= self.scale[:, None]
        return self.problem.to_theta(full)

    def penalty_value(self, beta: Array) -> float:
        return self.strength * float(np.vdot(beta[self.a], beta[self.z])) / 2

    def evaluate(self, beta: Array) -> Point:
        loss = self.problem.loss
        scores = np.add(beta[self.z].T, beta[0][:, None], order="C")
        losses, slopes = loss.evaluate(scores, self.y)
        curvature = (loss.curvatures(slopes) @ self.weights).mean()
        slopes *= self.weights
        gradient = np.empty(self.shape)
        gradient[0] = slopes.sum(axis=1) * self.problem.design.fit_intercept
        np.add(slopes.T, self.strength * beta[self.a], out=gradient[self.z])
        gradient[self.z] /= 2
        gradient[self.a] = self.kernel_times(gradient[self.z])
        cost = float(losses @ self.weights) + self.penalty_value(beta)
        return Point(beta, cost, gradient, curvature or loss.max_curvature)

    def solve(self, gradient: Array, point: Point) -> Array:
        """Return X'r over a typical curvature, as the change of beta that it makes."""
        step = np.vstack([gradient[:1], gradient[self.z], gradient[self.a]])
        step[0] /= point.curvature
        step[1:] *= 2 / (self.strength + point.curvature * self.typical_variance)
        return step

    def gap_bound(self, point: Point) -> float:
        """gap <= |X'r|² / (2 λ), as in `gap.gap_bound`."""
        g = point.gradient
        of_w = 2 * abs(float(np.vdot(g[self.a], g[self.z]))) / self.strength
        return of_w + float(g[0] @ g[0]) / (2 * point.curvature)


def kernel_lbfgs(
    view: RowKernel, point: Point, tolerance: Tolerance | None
) -> Iterator[Iterate]:
    pairs, length = new_pairs(point, _PAIRS), 0.0
    while True:
        direction = two_loops(point, point.gradient, pairs, view)
        decrease = max(-float(np.vdot(point.gradient, direction)) / 2, 0.0)
        gap = max(CAUTION * decrease, view.gap_bound(point) / BOUND_SLACK)
        state = Iterate(point.beta, point.cost, min(gap, point.cost), rate=length)
        if length or (tolerance and tolerance.is_met(state)):
            yield state
        if found := line_search(view, point, direction, -2 * decrease):
            remember(pairs, point, found[0])
            point, length = found
        elif pairs:  # try again without them
            pairs, length = new_pairs(point, _PAIRS), 0.0
        else:
            yield state
            return
