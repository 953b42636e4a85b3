"""Batch gradient descent: every update looks at all the rows."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

import numpy as np

from ..._data.arrays import Array
from ..._model.penalty import Penalty
from ..._model.problem import Problem
from ..result import Iterate
from .gap_estimate import GapEstimate
from .step_size import Coordinates

Rates = Callable[[Array], Array]  # from the numbers of some updates to their rates


def batch_step(theta: Array, gradient: Array, eta: Array, penalty: Penalty) -> Array:
    """θ ← θ - η ∇cost(θ), then the soft threshold if there is an L1 term."""
    return penalty.prox(theta - eta * gradient, eta)


def batch_descent(
    problem: Problem, theta: Array, coordinates: Coordinates, rates: Rates, first: int
) -> Iterator[Iterate]:
    """Yield theta after each update, counting updates from `first`.

    In `Coordinates.as_given` the centre is 0 and the steps are 1: the textbook's rule.
    """
    estimate = GapEstimate(problem)
    point = problem.evaluate(problem.to_beta(theta))
    for t in count(first):
        eta = rates(np.array([t]))[0] * coordinates.steps[:, None]
        gradient = coordinates.gradient(problem, point.gradient)
        earlier, theta = theta, batch_step(theta, gradient, eta, problem.penalty)
        # The step was taken on X - centre, so the intercept on X changes by more.
        theta[0] -= coordinates.centre @ (theta - earlier)[1:]
        point = problem.evaluate(problem.to_beta(theta))
        gaps = estimate.quick(point), partial(estimate.sharp, point)
        yield Iterate(theta, point.cost, *gaps)
