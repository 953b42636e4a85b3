"""Batch gradient descent: theta <- theta - rate * gradient, on all rows at once."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ..._data.arrays import Array
from ..._model.penalty import soft_threshold
from ..iterate import Iterate
from ..objective import Objective
from .gap_estimate import GapEstimate
from .step_size import Coordinates

Rates = Callable[[Array], Array]  # from the numbers of some updates to their rates


def batch_descent(
    objective: Objective, model: Array, coordinates: Coordinates, rates: Rates, t: int
) -> Iterator[Iterate]:
    """Yield the model after each update, counting updates from `t`.

    In `Coordinates.as_given` the centre is 0 and the steps are 1: the textbook's rule.
    """
    estimate = GapEstimate(objective)
    point = objective.evaluate(objective.to_theta(model))
    while True:
        rate = rates(np.array([t]))[0] * coordinates.steps[:, None]
        moved = model - rate * coordinates.gradient(objective, point.gradient)
        if objective.has_l1:
            moved = soft_threshold(moved, rate * objective.penalty.l1)
        # Coefficients turn about the centre, and the intercept makes up for it.
        moved[-1] -= coordinates.centre @ (moved - model)[:-1]
        model, t = moved, t + 1
        point = objective.evaluate(objective.to_theta(model))
        gaps = estimate.quick(point), partial(estimate.sharp, point)
        yield Iterate(model[:-1], point.cost, *gaps, intercept=model[-1])
