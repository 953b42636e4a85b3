"""Batch gradient descent: every update looks at all the rows."""

from collections.abc import Iterator

import numpy as np

from ..._data.arrays import Array
from ..._model.penalty import Penalty
from ..._tuning import WORK_A_CALL
from ..result import Iterate, Tolerance
from .cost import Cost, Evaluation
from .schedules import Rates


def batch_step(theta: Array, gradient: Array, eta: Array, penalty: Penalty) -> Array:
    """θ ← θ - η (∇loss(θ) + l2 θ), then the soft threshold if there is an L1 term."""
    return penalty.prox(theta - eta * (gradient + penalty.l2 * theta), eta)


def batch_descent(
    cost: Cost, model: Array, rates: Rates, updates: range
) -> Iterator[Iterate]:
    """Yield the model after each update. The textbook's `steps` are all 1."""
    here = cost.evaluate(model)
    for t in updates:
        eta = rates(np.array([t]))[0] * cost.coordinates.steps
        here = cost.evaluate(batch_step(here.model, here.gradient, eta, cost.penalty))
        yield cost.iterate(here)


def compiled_batch_descent(
    cost: Cost,
    model: Array,
    rates: Rates,
    updates: range,
    tolerance: Tolerance | None,
    is_watched: bool,
    may_run_ahead: bool,
) -> Iterator[Iterate]:
    """The same on a small table, with many updates to a compiled call.

    Unless it is watched, it yields only the updates at which the run could end, and the
    one before each, which shows where the model is drifting.
    """
    stride = max(WORK_A_CALL // (cost.table.A.size * len(model)), 8)
    stride = stride if may_run_ahead else 1
    for first in range(updates.start, updates.stop, stride):
        etas = rates(np.arange(first, min(first + stride, updates.stop)))
        models = np.empty((etas.size + 1, *model.shape))
        costs, gaps = np.empty((2, etas.size + 1))
        models[0], gradient, done = model, np.empty(model.shape), 0
        out = models, gradient, costs, gaps
        cost.kernels.batch_steps(
            cost.table, cost.packed, cost.coordinates.steps, etas, out
        )
        while done < etas.size:
            t = done + 1
            if not is_watched:
                could_end = ~np.isfinite(costs[t:])
                if tolerance is not None:
                    gap = np.minimum(cost.correction * gaps[t:], costs[t:])
                    could_end |= gap <= np.maximum(
                        tolerance.tol * costs[t:], tolerance.target(0.0)
                    )
                could_end[-1] = True
                t += max(int(could_end.argmax()) - 1, 0)
            here = Evaluation(models[t], costs[t], gaps[t], gradient)
            skipped = costs[done + 1 : t].tolist()
            yield cost.iterate(here, updates=t - done, earlier_costs=skipped)
            done = t
        model = models[-1]
