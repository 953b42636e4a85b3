"""Under an L1 term most features stay at zero, so solve on a few and check the rest.

Each round copies the columns that are in use or nearest to it, and runs proximal Newton
on those alone. One gradient on all columns then shows whether any other wants in.

While too many want in, a round raises the penalty until they are few enough. That
follows the regularisation path, along which the quadratic models stay accurate.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._model.problem import Point
from ..._tuning import LEAST_RAISE, WORKING_SET_NEAR, WORKING_SET_ROUGH, WORTH_COPYING
from ..result import Iterate, Tolerance
from .objective import Objective
from .proximal import proximal_newton


def on_working_sets(
    objective: Objective, point: Point, tolerance: Tolerance | None
) -> Iterator[Iterate]:
    is_sparse = objective.work.non_zeros is not None
    per_l1, highest = reciprocal(objective.penalty.l1[:, 0]), np.inf if is_sparse else 0
    widest = objective.shape[0] * (1 if is_sparse else WORTH_COPYING)
    pulls = np.abs(point.gradient).max(axis=1) * per_l1  # above 1, a feature wants in
    while is_sparse or objective.work.spare < widest:
        block, factor = _promising(objective, point.beta, pulls)
        if block.size > widest or (part := objective.restricted(block)) is None:
            break
        highest = min(factor, highest / LEAST_RAISE)
        if is_raised := highest > LEAST_RAISE:
            part = part.at(highest * objective.strength)
        start, was_far, has_ended = part.evaluate(point.beta[block]), False, False
        states = proximal_newton(part, start, tolerance)
        for state in islice(
            states, 1 if is_raised else WORKING_SET_ROUGH if factor > 1 else None
        ):
            beta = np.zeros(objective.shape)
            beta[block] = state.parameters
            is_met = tolerance.is_met(state) if tolerance else state.gap == 0
            is_far = state.gap > WORKING_SET_NEAR * state.cost
            if is_met or (was_far and not is_far):
                break
            if not is_raised:
                yield Iterate(beta, state.cost, state.cost, rate=state.rate)
            was_far = is_far
        else:
            has_ended = factor <= 1
        point, earlier = objective.evaluate(beta), point
        if is_raised and point.cost >= earlier.cost:
            point, highest = earlier, 0
            continue
        pulls = np.abs(point.gradient).max(axis=1) * per_l1
        # As in the lasso's duality gap: if no gradient outside the set exceeds its l1
        # by more than some share, then at most that share of the cost is left to gain
        # there.
        outside = max(np.delete(pulls, block).max(initial=0) - 1, is_raised)
        gap = min(state.gap + outside * point.cost, point.cost)
        yield Iterate(beta, point.cost, gap, rate=state.rate)
        if (has_ended and not outside) or point.cost >= earlier.cost:
            return
    yield from proximal_newton(objective, point, tolerance)


def _promising(objective: Objective, beta: Array, pulls: Array) -> tuple[Array, float]:
    """Return the rows of beta to work on, and the largest pull among the others."""
    in_use = beta.any(axis=1) | (objective.penalty.l1[:, 0] == 0)
    ranks = np.where(in_use, np.inf, pulls)
    size = 2 * int(np.count_nonzero(in_use)) + objective.work.spare
    is_live = objective.variances[:, 0] > 0
    is_live[0] = True
    if size >= ranks.size:
        return np.flatnonzero(is_live), 0.0
    order = ranks.argpartition(-size - 1)
    block = np.sort(order[-size:])
    return block[is_live[block]], float(ranks[order[-size - 1]])
