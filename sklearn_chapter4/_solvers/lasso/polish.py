"""Finish a lasso where the rounding of the residual is as large as the penalty.

On nearly collinear columns, or with almost no penalty, b - A w is a small difference of
large terms, and its rounding drowns the correlations that decide which features belong.
But the part that misleads lies in the span of the features in use. Taking one more
Newton step on the residual, without rounding it into w, removes that part.
"""

from collections.abc import Iterator

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._model.penalty import Penalty
from ..direct.cholesky import cholesky_solve
from ..result import PROMISE, Iterate
from .active_set import solve_on_support, support_factor
from .sweeps import duality_gap, residual_rounding
from .working_set import WorkingSet

_SEED = 1e-100  # gives a new feature its sign, and no say in the predictions


def careful_iterates(
    working: WorkingSet, w: Array, penalty: Penalty
) -> Iterator[tuple[Iterate, Array]]:
    """Check w; let in the features that want to; solve on the support; and repeat.

    Each iterate comes with the correlations of all features.
    """
    working.choose(w != 0)
    with np.errstate(all="ignore"):  # the support may still be singular
        state, c, doubt = _checked(working, w, penalty)
    if not state.gap + doubt <= PROMISE / 2 * state.cost:
        state = state._replace(gap=np.fmin(state.gap + doubt, state.cost))
    yield state, np.nan_to_num(c)
    w, per_norm = w.copy(), reciprocal(working.design.norms)
    while True:
        working.choose(w != 0)
        features = working.features
        part = w[features]
        solve_on_support(working, part, np.flatnonzero(part), penalty.of(features))
        w[features] = part
        state, c, _ = _checked(working, w, penalty)
        yield state, c
        pull = c if working.positive else np.abs(c)
        excess = (pull - penalty.l1) * per_norm * (w == 0)
        entering = np.argsort(-excess)[: 10 + np.count_nonzero(w) // 10]
        seeds = _SEED * np.maximum(excess, 0.0) * per_norm * np.sign(c)
        w = w.copy()
        w[entering] += seeds[entering]


def _checked(
    working: WorkingSet, w: Array, penalty: Penalty
) -> tuple[Iterate, Array, float]:
    """Return w with its gap, the cleaned correlations, and the doubt that is left."""
    features = working.features
    part, local = w[features], penalty.of(features)
    residual, step = working.residual(part), _remaining_step(working, part, local)
    image = working.times(step)
    c = working.correlate(residual - image)
    c[features] -= local.l2 * step
    rounding = 100 * residual_rounding(step, working.norms, np.linalg.norm(residual))
    error = residual @ residual + working.leftover
    rule = working.design.norms, rounding, working.positive
    cost, gap, doubt = duality_gap(w, c, error, *penalty[:2], *rule)
    gap += image @ image + local.l2 @ step**2
    return Iterate(w, cost, min(gap, cost)), c, doubt


def _remaining_step(working: WorkingSet, w: Array, penalty: Penalty) -> Array:
    support, step = np.flatnonzero(w), np.zeros(w.size)
    if support.size:
        downhill = working.correlations(w)[0] - penalty.l2 * w - penalty.l1 * np.sign(w)
        R = support_factor(working, support, penalty.l2[support])
        step[support] = cholesky_solve(R, downhill[support])
    return step
