"""A fitted model's cost as a function of two of its parameters.

The loss and the penalty are the model's own. Only two columns of X matter once the
other parameters are held, so a point of the picture costs no product with all of X.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._data.arrays import Array
from .._data.design import make_design
from .._data.rows import Rows
from .._estimator.fitted import class_factors_of, read_again, theta_of
from .._model.losses import Loss
from .._model.penalty import Penalty


@dataclass
class CostSlice:
    losses: Callable[[Array], Array]  # the mean loss at each of some points
    penalty: Penalty  # of the two free parameters
    held_penalty: float

    def __call__(self, first: Array, second: Array) -> Array:
        points = np.column_stack([np.ravel(first), np.ravel(second)])
        penalties = [self.penalty.value(point[:, None]) for point in points]
        costs = self.losses(points) + penalties + self.held_penalty
        return costs.reshape(np.shape(first))


def cost_slice(
    model: Any, X: Any, y: Any, sample_weight: Any, output: int, free: Array
) -> CostSlice:
    """Free two entries in one column of theta, and hold the others as fitted."""
    factors = class_factors_of(model, y, sample_weight)
    rows = read_again(model, X, y, sample_weight, factors)
    objective = model._objective()
    problem = objective.problem(make_design(rows, objective.fit_intercept, gram=False))
    held = theta_of(model)
    held[free, output] = 0.0
    selector = np.zeros((len(held), 2))
    selector[free, [0, 1]] = 1.0

    def reduced(block: Rows) -> tuple[list[Array]]:
        scores, columns = (block.X @ W[1:] + W[0] for W in (held, selector))
        return ([np.column_stack([block.Y, block.row_weights, columns, scores])],)

    table = np.vstack(rows.reduce(reduced)[0]).T.copy()
    targets, shares, columns, scores = table[0], table[1], table[2:4], table[4:]
    shares *= problem.loss_weight / shares.sum()
    if objective.loss.is_quadratic:  # a 3 x 3 triangle has the same norms as all rows
        weighted = np.sqrt(shares) * np.vstack([columns, targets - scores])
        losses = partial(_squared_norms, np.linalg.qr(weighted.T, mode="r"))
    else:
        losses = partial(
            _mean_losses, objective.loss, scores, output, columns, targets, shares
        )
    return CostSlice(losses, problem.penalty.of(free), problem.penalty.value(held))


def _squared_norms(R: Any, points: Array) -> Array:
    return np.sum((points @ R[:, :2].T - R[:, 2]) ** 2, axis=1)


def _mean_losses(
    loss: Loss,
    held_scores: Array,
    output: int,
    columns: Array,
    y: Array,
    shares: Array,
    points: Array,
) -> Array:
    means = np.empty(len(points))
    for i, point in enumerate(points):
        scores = held_scores.copy()
        scores[output] += point @ columns
        means[i] = loss.evaluate(scores, y)[0] @ shares
    return means
