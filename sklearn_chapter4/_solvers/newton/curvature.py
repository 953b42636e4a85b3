"""Models of the cost's curvature, which turn a gradient into a step and a distance.

With Hessian H and gradient g, the optimum is about H^-1 g away, and its cost about
g' H^-1 g / 2 lower. The three models trade accuracy for price.
"""

from itertools import islice
from typing import Protocol

import numpy as np

from ..._data.arrays import Array
from ..._data.design import Compressed
from ..._data.factor import scaled_cholesky, triangular_solve
from ..._model.penalty import Penalty, soft_threshold
from ..._model.problem import Point, Problem
from ..direct.cholesky import cholesky_solve
from ..result import PROMISE, Tolerance

MAX_MATRIX_SIDE = 1200  # above this, a factorisation costs more than it saves


class Curvature(Protocol):
    def solve(self, gradient: Array, point: Point) -> Array:
        """Return H^-1 gradient."""


def _class_curvatures(point: Point) -> Array:
    return np.maximum(point.curvature, 1e-8 * point.curvature.max() + 1e-100)


def _balanced(step: Array) -> Array:
    """Adding a constant to all classes changes no probability, so do not."""
    if step.shape[1] > 1:
        step -= (step @ np.full(step.shape[1], 1 / step.shape[1]))[:, None]
    return step


class Diagonal:
    """Each coefficient on its own: the same as standardising the columns."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        # A column with no curvature has no gradient either; any divisor will do.
        is_flat = problem.variances + problem.penalty.l2 == 0
        self.variances = problem.variances + is_flat

    def diagonal(self, point: Point) -> Array:
        diagonal = self.variances * _class_curvatures(point)
        diagonal += self.problem.penalty.l2
        return diagonal

    def solve(self, gradient: Array, point: Point) -> Array:
        step = self.diagonal(point)
        np.divide(gradient, step, out=step)
        return step if self.problem.has_l1 else _balanced(step)

    def gap(self, point: Point) -> float:
        """Return what the model expects from its best step, the L1 term included."""
        l1, beta, h = self.problem.penalty.l1, point.beta, self.diagonal(point)
        if not self.problem.has_l1:
            return float(np.vdot(point.gradient / h, point.gradient)) / 2
        return max(float(_gains(beta, point.gradient, h, l1).sum()), 0.0)


def _gains(beta: Array, gradient: Array, curvature: Array, l1: Array) -> Array:
    """Return the decrease that each coefficient could make by moving alone."""
    best = soft_threshold(beta - gradient / curvature, l1 / curvature)
    step = best - beta
    return l1 * (abs(beta) - abs(best)) - step * (gradient + curvature * step / 2)


class Whitening:
    """H = c_k gram + diag(l2) for class k: correlated columns cost nothing extra.

    One basis makes both matrices diagonal, so c_k can change freely.
    """

    def __init__(self, problem: Problem) -> None:
        gram = problem.loss.max_curvature * problem.gram
        l2 = problem.penalty.l2[:, 0]
        R = _damped_cholesky(gram + np.diag(l2), gram.diagonal() + l2)
        inverse = triangular_solve(R, np.eye(len(R)))
        shares, vectors = np.linalg.eigh((inverse.T * l2) @ inverse)
        self.basis = inverse @ vectors
        self.from_penalty = np.clip(shares, 0.0, 1.0)[:, None]
        self.from_data = (1 - self.from_penalty) / problem.loss.max_curvature

    def solve(self, gradient: Array, point: Point) -> Array:
        diagonal = self.from_data * _class_curvatures(point) + self.from_penalty
        return _balanced(self.basis @ (self.basis.T @ gradient / diagonal))


class Hessian:
    """The true second derivatives at one point, in the entries of beta that may move.

    `moving` is a mask of beta's shape, which must include the intercepts.
    """

    def __init__(
        self, problem: Problem, beta: Array, moving: Array | None = None
    ) -> None:
        self.moving = np.ones(beta.shape, bool) if moving is None else moving
        block = np.flatnonzero(self.moving.any(axis=1))
        self.problem, K = problem, problem.loss.n_outputs
        l1, l2, _ = problem.penalty.of(block)
        scale = (problem.loss.max_curvature * problem.variances[block] + l2)[:, 0]
        matrix = problem.loss_hessian(beta, block) + np.diag(np.repeat(l2, K))
        if K > 1:
            # A shift of all classes is flat. Without L1 it is not needed: stiffen it.
            stiffness = matrix.diagonal().reshape(-1, K).mean(axis=1) * (l1[:, 0] == 0)
            pairs, j = matrix.reshape(scale.size, K, -1, K), np.arange(scale.size)
            pairs[j, :, j, :] += stiffness[:, None, None] / K
        kept = self.moving[block].ravel()
        if not kept.all():
            matrix = matrix[kept][:, kept]
        self.factor = _damped_cholesky(matrix, np.repeat(scale, K)[kept])

    def solve(self, gradient: Array, point: Point) -> Array:
        return cholesky_solve(self.factor, gradient.ravel()).reshape(gradient.shape)

    def best_step(self, point: Point) -> tuple[Array, float]:
        """Return the step that minimises the model, and the decrease it expects."""
        beta, g = point.beta[self.moving], point.gradient[self.moving]
        if self.problem.has_l1:
            part, decrease = self._lasso_step(beta, g, point.cost)
        else:
            part = -self.solve(g, point)
            decrease = -float(part @ g) / 2
        step = np.zeros(point.beta.shape)
        step[self.moving] = part
        return step, decrease

    def _lasso_step(self, beta: Array, g: Array, cost: float) -> tuple[Array, float]:
        """With H = R'R the model is |R beta - R^-T g - R w|^2 / 2 + l1 |w|."""
        from ..lasso.coordinate_descent import CoordinateDescent  # imports numba

        R, problem = self.factor, self.problem
        target = R @ beta - triangular_solve(R, g, transposed=True)
        l1 = np.broadcast_to(problem.penalty.l1, problem.shape)[self.moving]
        solver = CoordinateDescent(Compressed.of_matrix(R, R.T @ R, target), 0, False)
        start, penalty = solver.start_at(beta), Penalty(l1, 0 * l1)
        # While one coefficient alone could gain much, the step need not be exact.
        gain = _gains(beta, g, solver.design.norms**2, l1).max()
        is_far = gain > 10 * PROMISE * cost
        tol = gain / (start.error + 2 * penalty.value(beta)) if is_far else 1e-9
        tolerance = Tolerance(tol, cost)
        states = solver.iterates(penalty, start, tolerance, certify=not is_far)
        for state in islice(states, 20):
            if tolerance.is_met(state):
                break
        step = state.parameters - beta
        change = g @ step + np.sum((R @ step) ** 2) / 2
        change += l1 @ (np.abs(state.parameters) - np.abs(beta))
        return step, max(-change, 0.0) + state.gap


def _damped_cholesky(matrix: Array, scale: Array) -> Array:
    """Factorise with the least share of `scale` on the diagonal that makes it work."""
    scale = np.where(scale > 0, scale, 1e14)
    for damping in 1e-14, 1e-11, 1e-8, 1e-5:
        factor, condition = scaled_cholesky(matrix + np.diag(damping * scale))
        if np.isfinite(condition):
            return factor
    return np.diag(np.sqrt(scale))
