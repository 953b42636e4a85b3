"""A fitted model's cost as a function of two of its parameters.

The loss and the penalty are the model's own. Only two columns of X matter once the
other parameters are held, so a point of the picture costs no product with all of X.
"""

from dataclasses import dataclass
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
    loss: Loss
    output: int  # which of the scores moves
    columns: Array  # of X, for the two free parameters
    held_scores: Array
    y: Array
    shares: Array  # of the rows in the mean loss
    penalty: Penalty  # of the two free parameters
    held_penalty: float

    def __call__(self, first: Array, second: Array) -> Array:
        return np.vectorize(self._at)(first, second)

    def _at(self, *point: float) -> float:
        scores = self.held_scores.copy()
        scores[self.output] += point @ self.columns
        loss = self.loss.evaluate(scores, self.y)[0] @ self.shares
        return loss + self.penalty.value(np.array(point)[:, None]) + self.held_penalty


def cost_slice(
    model: Any, X: Any, y: Any, sample_weight: Any, output: int, free: Array
) -> CostSlice:
    """Free two entries in one column of theta, and hold the others as fitted."""
    factors = class_factors_of(model, y, sample_weight)
    rows = read_again(model, X, y, sample_weight, factors).without_zero_weights()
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
    if objective.loss.is_quadratic:  # four rows can have the same norms as all rows
        weighted = np.sqrt(shares) * np.vstack([columns, scores, targets])
        R = np.transpose(np.linalg.qr(weighted.T, mode="r"))
        columns, scores, targets, shares = R[:2], R[2:3], R[3], np.ones(R.shape[1])
    penalties = problem.penalty.of(free), problem.penalty.value(held)
    return CostSlice(problem.loss, output, columns, scores, targets, shares, *penalties)
