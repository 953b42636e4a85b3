"""A fitted model's cost as a function of two of its parameters.

The loss and the penalty are the model's own. Only two columns of X matter once the
other parameters are held, so a point of the picture costs no product with all of X.
"""

from typing import Any

import numpy as np

from .._data.arrays import Array
from .._data.design import make_design
from .._data.rows import Rows, Sums
from .._estimator.base import theta_of
from .._estimator.fitted import class_factors_of, read_again
from .._inference.expansion import affine


class CostSlice:
    def __init__(
        self, model: Any, X: Any, y: Any, sample_weight: Any, output: int, free: Array
    ) -> None:
        """Free two entries in one column of theta, and hold the others as fitted."""
        factors = class_factors_of(model, y, sample_weight)
        rows = read_again(model, X, y, sample_weight, factors).without_zero_weights()
        design = make_design(rows, model.fit_intercept, gram=False)
        problem, held = model._objective().problem(design), theta_of(model)
        held[free, output] = 0.0
        selector = 1.0 * np.equal.outer(range(len(held)), free)

        def reduced(block: Rows) -> Sums:
            columns, scores = (affine(block.X, W) for W in (selector, held))
            return ([np.column_stack([block.Y, columns, scores])], [block.row_weights])

        table, weights = map(np.concatenate, rows.reduce(reduced))
        self.shares = weights * (problem.loss_weight / weights.sum())
        if problem.loss.is_quadratic:  # four rows can have the same norms as all rows
            table = np.array(np.linalg.qr(np.sqrt(self.shares)[:, None] * table, "r"))
            self.shares = np.ones(len(table))
        (self.y,), self.columns, self.held_scores = np.split(table.T.copy(), [1, 3])
        self.loss, self.output = problem.loss, output
        self.penalty = problem.penalty.of(free)
        self.held_penalty = problem.penalty.value(held)

    def __call__(self, first: Array, second: Array) -> Array:
        return np.vectorize(self._at)(first, second)

    def _at(self, *point: float) -> float:
        scores = self.held_scores.copy()
        scores[self.output] += point @ self.columns
        loss = self.loss.evaluate(scores, self.y)[0] @ self.shares
        return loss + self.penalty.value(np.array(point)[:, None]) + self.held_penalty
