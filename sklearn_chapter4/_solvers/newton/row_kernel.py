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

import operator
from collections.abc import Callable

import numpy as np
from scipy import sparse

from ..._data.arrays import Array, Matrix, reciprocal
from ..._data.threads import map_reduce
from ..._model.hessian import Hessian, change_of_slopes, curvatures
from ..._model.problem import Point, Problem
from .inexact_step import BOUND_SLACK, InexactSolver
from .loop import Step

_PIECE_ENTRIES = 2**18  # of w at a time, which stay in the cache
_WIDER = 3  # beta has two entries for each row, so X must be wider than that to gain
# This form cannot scale the columns, so their entries must be of like size. Beside the
# median column, these are the largest sizes of all but one in a hundred, and of any.
_MOST_ARE_WITHIN, _ALL_ARE_WITHIN = 30, 2e4


def suits_row_kernel(problem: Problem, strengths: Array) -> bool:
    rows, l2 = problem.design.rows, problem.unit_penalty.l2
    is_penalised = strengths.min() > 0 and l2.all()
    if not (rows.is_sparse and is_penalised and _WIDER * rows.n_rows <= l2.size):
        return False
    counts = np.bincount(rows.X.indices, minlength=l2.size)
    sizes = problem.design.norms * np.sqrt(reciprocal(l2 * counts))
    if not sizes.any():
        return False
    median, most, largest = np.quantile(sizes[sizes > 0], [0.5, 0.99, 1])
    return most < _MOST_ARE_WITHIN * median and largest < _ALL_ARE_WITHIN * median


def _parts(beta: Array) -> tuple[Array, Array, Array]:
    """Return views of the intercept, a and z, or of those parts of a gradient."""
    middle = 1 + len(beta) // 2
    return beta[:1], beta[1:middle], beta[middle:]


class RowKernel:
    """Applies K, and turns the coefficients of `problem` into w and back."""

    def __init__(self, whole: Problem) -> None:
        view, l2 = whole.design.by_rows, whole.unit_penalty.l2
        self.scale = np.sqrt(reciprocal(l2)) * (view.norms > 0)
        columns = sparse.csr_array(view.rows.X.T)  # a copy, since its layout changes
        columns.data *= np.repeat(self.scale, np.diff(columns.indptr))
        self.mean = view.offset * self.scale
        self.towards_mean = columns.T @ self.mean
        step = max(_PIECE_ENTRIES // whole.shape[1], 1)
        self.pieces = [columns[j : j + step] for j in range(0, l2.size, step)]
        self.problem = KernelProblem(whole, self.times)

    def times(self, r: Array) -> Array:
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
        problem, a = self.problem, np.zeros((self.problem.y.size, beta.shape[1]))
        if not beta[1:].any():
            return np.vstack([beta[:1], a, a])
        scores = problem.terms.scorer(beta)(problem.design.rows)
        a = (problem.loss.evaluate(scores.copy(), problem.y)[1] * problem.weights).T
        z = self.times(a)
        multiple = np.vdot(z, scores.T - beta[0]) / (np.vdot(z, z) or 1.0)
        return np.vstack([beta[:1], multiple * a, multiple * z])

    def to_whole(self, beta: Array) -> Array:
        intercept, a, _ = _parts(beta)
        full = np.vstack([intercept, *(piece @ a for piece in self.pieces)])
        full[1:] -= self.mean[:, None] * a.sum(axis=0)
        full[1:] *= self.scale[:, None]
        return full


class KernelProblem(Problem):
    """The cost and its derivatives, as functions of [intercept, a, z]."""

    def __init__(self, whole: Problem, kernel_times: Callable[[Array], Array]) -> None:
        super().__init__(whole.design, whole.loss, whole.unit_penalty, whole.strength)
        self.kernel_times, self.shared = kernel_times, whole.shared
        self.y = whole.design.rows.Y[:, 0] - whole.baseline[0]
        self.weights = whole.design.rows.row_weights * whole.terms.factor
        variances = whole.design.norms**2 / whole.unit_penalty.l2
        self.typical_variance = variances @ variances / variances.sum()

    def evaluate(self, beta: Array) -> Point:
        scores, (_, a, z) = _scores(beta), _parts(beta)
        losses, slopes = self.loss.evaluate(scores, self.y)
        cost = float(losses @ self.weights + self.strength * np.vdot(a, z) / 2)
        hessian = _KernelHessian(self, self.loss.second_order(scores, self.y, slopes))
        return Point(beta, cost, self.gradient(slopes, beta), hessian)

    def gradient(self, slopes: Array, beta: Array) -> Array:
        slopes = slopes * self.weights
        of_intercept = slopes.sum(axis=1) * self.design.fit_intercept
        half_r = (slopes.T + self.strength * _parts(beta)[1]) / 2
        return np.vstack([of_intercept, self.kernel_times(half_r), half_r])


def _scores(beta: Array) -> Array:
    intercept, _, z = _parts(beta)
    return np.add(z.T, intercept.T, order="C")


class _KernelHessian(Hessian):
    """Unlike other Hessians, its products include the penalty."""

    def __init__(self, problem: KernelProblem, c: Array) -> None:
        self.problem, self.c = problem, c
        self.mean_curvatures = curvatures(c) @ problem.weights

    def times(self, V: Array) -> Array:
        return self.problem.gradient(change_of_slopes(self.c, _scores(V)), V)


class KernelSteps:
    """The `StepFinder` of a `KernelProblem`: conjugate gradients, evenly scaled."""

    may_be_singular = False

    def __init__(self) -> None:
        self.solver = InexactSolver()

    def step(
        self, problem: Problem, point: Point, target: float, length: float
    ) -> Step:
        assert isinstance(problem, KernelProblem)
        curvature = point.hessian.mean_curvatures.mean() or problem.usual_curvature
        of_features = problem.strength + curvature * problem.typical_variance

        def M(gradient: Array) -> Array:
            """Return X'r over a typical curvature, as the change that it makes."""
            of_intercept, half_Kr, half_r = _parts(gradient)
            step = np.vstack([of_intercept / curvature, half_r, half_Kr])
            step[1:] *= 2 / of_features
            return step

        # gap <= |X'r|² / (2 λ), since the penalty alone curves the cost by λ.
        of_intercept, half_Kr, half_r = _parts(g := point.gradient)
        bound = 2 * abs(float(np.vdot(half_Kr, half_r))) / problem.strength
        bound += float(np.vdot(of_intercept, of_intercept) / (2 * curvature))
        decrease = float(np.vdot(g, direction := M(g))) / 2
        gap = max(decrease * self.solver.flatness, bound / BOUND_SLACK)
        if length and gap <= target:
            return Step(-direction, decrease, gap)
        enough = target * problem.strength / of_features  # which meets that bound
        step = self.solver.solve(point.hessian.times, M, point, enough)
        return step._replace(gap=max(step.gap, bound / BOUND_SLACK))
