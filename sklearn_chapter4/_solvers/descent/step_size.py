"""The coordinates that descent works in, and the steps that are stable there."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._data.moments import Moments
from ..._data.rows import Rows, Sums
from ..objective import Objective

MAX_GRAM_FEATURES = 256


class Coordinates(NamedTuple):
    """Descend as if X were (X - centre) * sqrt(steps). The intercept's step is last."""

    centre: Array
    steps: Array

    @classmethod
    def as_given(cls, objective: Objective) -> Coordinates:
        p = objective.design.n_features
        return cls(np.zeros(p), np.append(np.ones(p), objective.design.fit_intercept))

    @classmethod
    def scaled(
        cls, objective: Objective, moments: Moments, centred: Array | bool = True
    ) -> Coordinates:
        """Give every coefficient a curvature of at most one."""
        p, fit_intercept = moments.n_features, objective.design.fit_intercept
        centre = moments.mean[:p] * centred * fit_intercept
        squares = moments.spread[:p] ** 2 + (moments.mean[:p] - centre) ** 2
        curvature = objective.max_curvature * np.append(squares, fit_intercept)
        return cls(centre, reciprocal(curvature + objective.penalty.l2[:, 0]))

    def gradient(self, objective: Objective, gradient: Array) -> Array:
        """Restate a gradient with respect to theta about this centre."""
        return (
            gradient
            + np.append(objective.centre - self.centre, 0.0)[:, None] * gradient[-1]
        )


def stable_rate(
    objective: Objective, coordinates: Coordinates, batch: int | None
) -> float:
    """Return a rate at which batches of this size descend; `None` is all rows.

    Batch descent is stable below 2 / L, with L the largest curvature of the cost. A
    batch of k rows adds 1 / k of the curvature of the steepest row, and its noise
    calls for half the rate.
    """
    if batch is None:
        return 1 / (_top_curvature(objective, coordinates) or 1.0)
    whole = _top_curvature(objective, coordinates) if batch > 1 else 0.0
    curvature = (1 - 1 / batch) * whole + _steepest_row(objective, coordinates) / batch
    return 1 / (2 * curvature or 1.0)


def _top_curvature(objective: Objective, coordinates: Coordinates) -> float:
    design, root_steps = objective.design, np.sqrt(coordinates.steps)
    bound = objective.max_curvature * objective.loss_weight
    mean = np.append(objective.centre - coordinates.centre, design.fit_intercept)
    l2 = objective.penalty.l2[:, 0]
    if design.n_features <= MAX_GRAM_FEATURES:
        products = np.outer(mean, mean)
        products[:-1, :-1] += objective.gram[:-1, :-1]
        hessian = (bound * products + np.diag(l2)) * root_steps * root_steps[:, None]
        return float(np.linalg.eigvalsh(hessian)[-1])
    v, length = np.random.default_rng(0).normal(size=l2.size), 0.0
    for _ in range(15):  # power iteration; the rate has a margin of a factor of two
        u = root_steps * v / (np.linalg.norm(v) or 1.0)
        image = np.append(design.gram_times(u[:-1])[0], 0.0) + mean * (mean @ u)
        v = root_steps * (bound * image + l2 * u)
        length = float(np.linalg.norm(v))
    return length


def _steepest_row(objective: Objective, coordinates: Coordinates) -> float:
    moments, steps = objective.design.moments, coordinates.steps
    rows = objective.rows.shifted(coordinates.centre)
    (lengths,) = rows.reduce(partial(_longest_row, steps=steps))
    bound = objective.max_curvature * objective.loss_weight
    longest = max(lengths) * moments.n_rows / moments.weight
    return float(bound * longest + (steps * objective.penalty.l2[:, 0]).max())


def _longest_row(block: Rows, steps: Array) -> Sums:
    squares = block.squares().X @ steps[:-1] + steps[-1]
    return ([(block.row_weights * squares).max()],)
