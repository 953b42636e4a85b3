"""Iterative refinement: solve again for the error that a direct solver left.

    w <- w + (X'X + diag(l2))^-1 (X'(Y - X w) - l2 w)

The bracket comes from the rows, which hold the digits that X'X has lost. In working
precision, for all targets at once, that makes w as accurate as a QR factorisation
would. In twice the precision, one target at a time, it gives the last digits too.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._data.arrays import EPS, Array, reciprocal
from ..._data.design import Design
from ..._data.rows import Sums

Solve = Callable[[Array], Array]  # multiplies a column for each target by that inverse

_MAX_STEPS = 6
HARMLESS_GROWTH = 2e3  # of rounding errors: twelve digits are left
# Twice the precision takes as long as several products with X, for each target. That is
# lost in numpy's overhead on few entries, and otherwise spent on a few targets at most.
_FEW_ENTRIES, _FEW_TARGETS = 2**16, 4


def refined(design: Design, coef: Array, l2: Any, growth: float, solve: Solve) -> Array:
    """Return theta, having refined the targets that have lost digits.

    `growth` is how much the solver may have magnified its rounding errors. Each target
    is corrected for as long as its corrections shrink.
    """
    theta = earlier = design.with_intercept(coef)
    if design.rows is None:
        return theta
    # The intercept is a difference of terms that may dwarf both it and the residuals.
    mean = design.centre[: design.n_features]
    residual = np.sqrt(np.abs(design.null_errors - np.vecdot(design.cross.T, coef.T)))
    cancels = np.abs(mean) @ np.abs(coef) > 100 * (np.abs(theta[0]) + residual)
    is_open = cancels | (growth > HARMLESS_GROWTH)
    if not (count := np.count_nonzero(is_open)):
        return theta
    n_rows = design.moments.n_rows
    doubled = bool(n_rows * design.n_features * count <= _FEW_ENTRIES)
    if not doubled and count <= _FEW_TARGETS:
        # The growth that working precision leaves, as in any stable method.
        share = residual * reciprocal(_sizes(coef, design)) / np.sqrt(n_rows)
        left = np.sqrt(growth) + min(growth, 1 / EPS) * share.max()
        doubled = bool(cancels.any() or left > HARMLESS_GROWTH)
    earlier_size = np.full(design.n_targets, np.inf)
    for _ in range(_MAX_STEPS):
        correlations, mean_residual = _sums(design, theta, is_open, doubled)
        step = solve(correlations - l2 * theta[1:])
        after = theta + np.vstack([mean_residual - mean @ step, step])
        after[0] *= design.fit_intercept
        size, whole = _sizes(step, design), _sizes(after[1:], design)
        # If a step has grown, then the one before was no gain either.
        better = np.where(size <= earlier_size, after, earlier)
        earlier, theta = theta, np.where(is_open, better, theta)
        # The error shrinks by about the same factor at each step, the first included.
        shrinkage = size * reciprocal(np.minimum(earlier_size, whole))
        if doubled:
            is_done = (np.abs(step) * shrinkage <= EPS / 100 * np.abs(after[1:])).all(0)
        else:
            is_done = size * shrinkage <= 100 * EPS * whole
        is_open, earlier_size = is_open & ~is_done & (shrinkage <= 0.5), size
        if not is_open.any():
            break
    return theta


def _sizes(coef: Array, design: Design) -> Array:
    return np.abs(coef * design.norms[:, None]).max(axis=0)


def _sums(design: Design, theta: Array, is_open: Array, doubled: bool) -> Sums:
    """Return X'(Y - X w) and the whole model's mean residual, for the open targets."""
    targets = np.flatnonzero(is_open)
    c = np.zeros(theta[1:].shape)
    mean_residual = design.with_intercept(theta[1:])[0] - theta[0]
    if doubled:
        from .compensated import accurate_sums  # imports numba

        for k in targets.tolist():
            c[:, k], mean_residual[k] = accurate_sums(design, k, theta[:, k])
    else:
        c[:, targets] = design.by_rows.correlations(theta[1:, targets], targets)[0]
    return c, mean_residual
