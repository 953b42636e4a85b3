"""The coordinates that descent works in, and the steps that are stable there."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._data.moments import Moments
from ..._data.rows import Rows, Sums
from ..._model.problem import Problem

# Up to this many columns, their Gram matrix costs only a few passes over the rows, and
# its factors or eigenvalues next to nothing.
_MAX_GRAM_FEATURES = 256


class Coordinates(NamedTuple):
    """Descend as if X were (X - centre) * sqrt(steps). steps[0] is the intercept's."""

    centre: Array
    steps: Array

    @classmethod
    def as_given(cls, problem: Problem) -> Coordinates:
        p = problem.design.n_features
        return cls(np.zeros(p), np.append(problem.design.fit_intercept, np.ones(p)))

    @classmethod
    def scaled(
        cls, problem: Problem, moments: Moments, centred: Array | bool = True
    ) -> Coordinates:
        """Give every coefficient a curvature of at most one."""
        p, fit_intercept = moments.n_features, problem.design.fit_intercept
        centre = moments.mean[:p] * centred * fit_intercept
        squares = moments.spread[:p] ** 2 + (moments.mean[:p] - centre) ** 2
        curvature = problem.loss.max_curvature * np.append(fit_intercept, squares)
        return cls(centre, reciprocal(curvature + problem.penalty.l2[:, 0]))

    def to_model(self, theta: Array) -> Array:
        """Return what descent updates: θ transposed, with the intercept at `centre`."""
        model = theta.T.copy()
        model[:, 0] += model[:, 1:] @ self.centre
        return model

    def to_theta(self, models: Array) -> Array:
        thetas = models.swapaxes(-1, -2).copy()
        thetas[..., 0, :] -= models[..., 1:] @ self.centre
        return thetas


def stable_rate(
    problem: Problem, coordinates: Coordinates, batch: int | None, centred: Any = None
) -> float:
    """Return a rate at which batches of this size descend; `None` is all rows.

    Batch descent is stable below 2 / L, with L the largest curvature of the cost. A
    batch of k rows adds 1 / k of the curvature of the steepest row, and its noise
    calls for half the rate. `centred` holds the rows of X - centre, if those are not X.
    """
    curvature = 0.0 if batch == 1 else _top_curvature(problem, coordinates)
    if batch is not None:
        rows = centred or problem.design.source
        steepest = _steepest_row(problem, rows, coordinates.steps)
        curvature = 2 * ((1 - 1 / batch) * curvature + steepest / batch)
    return 1 / curvature if curvature else 1.0  # a flat cost allows any rate


def _top_curvature(problem: Problem, coordinates: Coordinates) -> float:
    design, root_steps = problem.design, np.sqrt(coordinates.steps)
    bound = problem.loss.max_curvature * problem.loss_weight
    mean = np.append(design.fit_intercept, problem.centre - coordinates.centre)
    l2 = problem.penalty.l2[:, 0]
    if design.n_features <= _MAX_GRAM_FEATURES:
        products = np.outer(mean, mean)
        products[1:, 1:] += problem.gram[1:, 1:]
        hessian = (bound * products + np.diag(l2)) * root_steps * root_steps[:, None]
        return float(np.linalg.eigvalsh(hessian)[-1])
    v, length = np.random.default_rng(0).normal(size=l2.size), 0.0
    for _ in range(15):  # power iteration; the rate has a margin of a factor of two
        u = root_steps * v / (np.linalg.norm(v) or 1.0)
        image = np.append(0.0, design.gram_times(u[1:])[0]) + mean * (mean @ u)
        v = root_steps * (bound * image + l2 * u)
        length = float(np.linalg.norm(v))
    return length


def _steepest_row(problem: Problem, rows: Rows, steps: Array) -> float:
    """Return the largest curvature that one row gives: its weighted squared length."""

    def longest(block: Rows) -> Sums:
        squares = block.squares().X @ steps[1:] + steps[0]
        return ([(block.row_weights * squares).max()],)

    square = max(rows.reduce(longest)[0]) / problem.design.moments.mean_weight
    bound = problem.loss.max_curvature * problem.loss_weight
    return float(bound * square + (steps * problem.penalty.l2[:, 0]).max())
