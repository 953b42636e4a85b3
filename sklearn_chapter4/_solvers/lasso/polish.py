"""Finish a lasso where the rounding of the residual is as large as the penalty.

On nearly collinear columns, or with almost no penalty, b - A w is a small difference of
large terms, and its rounding drowns the correlations that decide which features belong.
But the part that misleads lies in the span of the features in use. Taking one more
Newton step on the residual, without rounding it into w, removes that part. Nothing here
relies on a Gram matrix that has lost its digits.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import qr

from ..._data.arrays import Array, reciprocal
from ..._model.penalty import Penalty, violation
from ..direct.cholesky import cholesky_solve
from ..driver import PROMISE, Iterate
from ..quadratic.active_set import drop_dependent, newton_step, residual_rounding
from ..quadratic.cholesky import Factor
from .duality import duality_gap
from .working_set import WorkingSet

_SEED = 1e-100  # gives a new feature its sign, and no say in the predictions
_ENTERING = 10  # features at a time, and a tenth as many as are in the model
_RESOLUTION = 1e-12  # a unit column this close to the span of the others is in it


def polished(working: WorkingSet, w: Array, penalty: Penalty) -> Iterator[Iterate]:
    """Check w; let in the features that want to; solve on the support; and repeat."""
    working.choose(w != 0)
    with np.errstate(all="ignore"):  # the support may still be singular
        state, _, gap_error = _checked(working, w, penalty)
    if not state.gap + gap_error <= PROMISE / 2 * state.cost:
        state = state._replace(gap=np.fmin(state.gap + gap_error, state.cost))
    yield state
    w, per_norm = w.copy(), reciprocal(working.design.norms)
    while True:
        working.choose(w != 0)
        features = working.features
        part = w[features]
        _solve_on_support(working, part, np.flatnonzero(part), penalty.of(features))
        w[features] = part
        state, c, _ = _checked(working, w, penalty)
        yield state
        excess = violation(c, penalty.l1, penalty.signs) * per_norm * (w == 0)
        entering = np.argsort(-excess)[: _ENTERING + np.count_nonzero(w) // 10]
        seeds = _SEED * np.maximum(excess, 0.0) * per_norm * np.sign(c)
        w = w.copy()
        w[entering] += seeds[entering]


def _solve_on_support(
    working: WorkingSet, w: Array, support: Array, penalty: Penalty
) -> None:
    """Move the working set's w, at the places in `support`, to the minimum."""
    if size := support.size:
        part, v, norms = penalty.of(support), w[support], working.norms[support]
        R = _hessian_factor(working, support, part.l2)
        factor = Factor.of(R, part.l2)
        downhill = _downhill(working, w, penalty)[support]
        drop_dependent(factor, 0, v, part.l1, norms, _RESOLUTION)
        newton_step(factor, v, downhill, part, norms, 0.5, np.empty((3, size)))
        w[support] = v


def _hessian_factor(working: WorkingSet, support: Array, l2: Array) -> Array:
    """Return R with R'R the Hessian, from the columns and not their Gram matrix."""
    stacked = np.vstack([working.columns(support), np.diag(np.sqrt(l2))])
    return qr(stacked, mode="r")[0][: support.size]


def _downhill(working: WorkingSet, w: Array, penalty: Penalty) -> Array:
    c = working.correlate(working.residual(w))[working.features]
    return c - penalty.l2 * w - penalty.l1 * np.sign(w)


def _checked(
    working: WorkingSet, w: Array, penalty: Penalty
) -> tuple[Iterate, Array, float]:
    """Return w with its gap, the cleaned correlations, and the gap's error."""
    features, design = working.features, working.design
    part, local = w[features], penalty.of(features)
    support, step = np.flatnonzero(part), np.zeros(part.size)
    if support.size:
        R = _hessian_factor(working, support, local.l2[support])
        step[support] = cholesky_solve(R, _downhill(working, part, local)[support])
    residual, image = working.residual(part), working.times(step)
    c = working.correlate(residual - image)
    c[features] -= local.l2 * step
    square = residual @ residual
    rounding = 100 * residual_rounding(step, working.norms, np.sqrt(square))
    error = square + design.leftover[working.target]
    cost, gap, gap_error = duality_gap(w, c, error, penalty, design.norms, rounding)
    gap += image @ image + local.l2 @ step**2
    return Iterate(w, cost, min(gap, cost)), c, gap_error
