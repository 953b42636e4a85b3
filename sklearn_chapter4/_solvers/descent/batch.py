"""Batch gradient descent: every update looks at all the rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._data.arrays import Array
from ..._model.penalty import soft_threshold
from ..driver import Iterate
from .cost import DescentCost
from .schedules import Rates


def batch_step(theta: Any, gradient: Any, eta: Any, l1: Any, l2: Any) -> Any:
    """θ ← θ - η (∇loss(θ) + l2 θ), then the soft threshold if there is an L1 term.

    numpy applies it to all of θ at once, and the compiled loops to each entry in turn.
    """
    return soft_threshold(theta - eta * (gradient + l2 * theta), eta * l1)


def batch_descent(
    cost: DescentCost, model: Array, rates: Rates, updates: range
) -> Iterator[Iterate]:
    """Yield the model after each update. The textbook's `steps` are all 1."""
    here, l1, l2 = cost.evaluate(model), cost.penalty.l1, cost.penalty.l2
    for t in updates:
        eta = rates(np.array([t]))[0] * cost.coordinates.steps
        here = cost.evaluate(batch_step(here.model, here.gradient, eta, l1, l2))
        yield cost.iterate(here)
