"""Batch gradient descent: every update looks at all the rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._data.arrays import Array
from ..._model.penalty import soft_threshold
from ..driver import Iterate
from .cost import Cost
from .schedules import Rates

# A compiled call costs about as much as this many products before it starts. It does
# that much work, and so wastes little if the run turns out to end early in it.
_WORK_A_CALL = 2**16


def batch_step(theta: Any, gradient: Any, eta: Any, l1: Any, l2: Any) -> Any:
    """θ ← θ - η (∇loss(θ) + l2 θ), then the soft threshold if there is an L1 term.

    numpy applies it to all of θ at once, and the compiled loops to each entry in turn.
    """
    return soft_threshold(theta - eta * (gradient + l2 * theta), eta * l1)


def batch_descent(
    cost: Cost, model: Array, rates: Rates, updates: range
) -> Iterator[Iterate]:
    """Yield the model after each update. The textbook's `steps` are all 1."""
    here, l1, l2 = cost.evaluate(model), cost.penalty.l1, cost.penalty.l2
    for t in updates:
        eta = rates(np.array([t]))[0] * cost.coordinates.steps
        here = cost.evaluate(batch_step(here.model, here.gradient, eta, l1, l2))
        yield cost.iterate(here)


def compiled_batch_descent(
    cost: Cost, model: Array, rates: Rates, updates: range, may_run_ahead: bool
) -> Iterator[Iterate]:
    """The same loop for a small table, where numpy's calls would outlast their sums."""
    work = cost.table.A.size * len(model)
    stride = max(_WORK_A_CALL // work, 8) if may_run_ahead else 1
    for first in range(updates.start, updates.stop, stride):
        etas = rates(np.arange(first, min(first + stride, updates.stop)))
        models = np.empty((etas.size + 1, *model.shape))
        costs, gaps = np.empty((2, len(models)))
        models[0] = model
        cost.kernels.batch_steps(
            cost.table, cost.packed, cost.coordinates.steps, etas, models, costs, gaps
        )
        yield from cost.worth_reporting(models[1:], costs[1:], gaps[1:])
        model = models[-1]
