"""Iterative refinement: solve again for the error that a direct solver left.

    w <- w + (X'X + diag(l2))^-1 (X'(Y - X w) - l2 w)

The bracket comes from the rows, which hold the digits that X'X has lost. In working
precision, for all targets at once, that makes w as accurate as a QR factorisation
would. In twice the precision, one target at a time, it gives the last digits too.
"""

from collections.abc import Callable

import numpy as np

from ..._data.arrays import EPS, Array, reciprocal
from ..._data.design import Design

# From right sides, and the targets that they belong to, to the solutions.
Solve = Callable[[Array, Array], Array]

_MAX_STEPS = 6
HARMLESS_GROWTH = 2e3  # of rounding errors: twelve digits are left
# Twice the precision takes as long as several products with X, for each target. That is
# lost in numpy's overhead on few entries, and otherwise spent on a few targets at most.
_FEW_ENTRIES, _FEW_TARGETS = 2**16, 4


def refined(
    design: Design, coef: Array, l2: Array, alphas: Array, growth: float, solve: Solve
) -> Array:
    """Return theta, having refined the targets that have lost digits.

    `growth` is how much the solver may have magnified its rounding errors.
    """
    intercept = design.intercepts(coef)
    theta = np.concatenate([intercept[None], coef])
    if design.rows is None:
        return theta
    # The intercept is a difference of terms that may dwarf both it and the residuals.
    terms = np.abs(design.centre[: design.n_features]) @ np.abs(coef)
    residual = np.sqrt(np.abs(design.null_errors - np.vecdot(design.cross.T, coef.T)))
    cancels = terms > 100 * (np.abs(intercept) + residual)
    targets = (cancels | (growth > HARMLESS_GROWTH)).nonzero()[0]
    if not targets.size:
        return theta
    entries = design.moments.n_rows * design.n_features * targets.size
    doubled = targets.size <= _FEW_TARGETS or entries <= _FEW_ENTRIES
    _refine(design, theta, targets, l2[:, None] * alphas, solve, doubled)
    return theta


def _refine(
    design: Design, theta: Array, targets: Array, l2: Array, solve: Solve, doubled: bool
) -> None:
    """Correct theta in place, each target for as long as its corrections shrink."""
    mean, earlier = design.centre[: design.n_features], theta.copy()
    earlier_size = np.full(targets.size, np.inf)
    for _ in range(_MAX_STEPS):
        now = theta[:, targets]
        correlations, mean_residual = _sums(design, now, targets, doubled)
        step = solve(correlations - l2[:, targets] * now[1:], targets)
        size = _sizes(step, design)
        grows = ~(size <= earlier_size)  # then the step before was no gain either
        after = now + np.concatenate([(mean_residual - mean @ step)[None], step])
        after[0] *= design.fit_intercept
        theta[:, targets] = np.where(grows, earlier[:, targets], after)
        earlier[:, targets] = now
        # The error shrinks by about the same factor at each step, the first included.
        whole = _sizes(after[1:], design)
        shrinkage = size * reciprocal(np.minimum(earlier_size, whole))
        if doubled:
            is_done = (np.abs(step) * shrinkage <= EPS / 100 * np.abs(after[1:])).all(0)
        else:
            is_done = size * shrinkage <= 100 * EPS * whole
        goes_on = ~is_done & (shrinkage <= 0.5)
        targets, earlier_size = targets[goes_on], size[goes_on]
        if not targets.size:
            return


def _sizes(coef: Array, design: Design) -> Array:
    return np.abs(coef * design.norms[:, None]).max(axis=0)


def _sums(
    design: Design, theta: Array, targets: Array, doubled: bool
) -> tuple[Array, Array]:
    """Return X'(Y - X w), and the mean residual of the whole model."""
    if not doubled:
        x_mean, y_mean = np.split(design.centre, [design.n_features])
        mean_residual = y_mean[targets] - x_mean @ theta[1:] - theta[0]
        return design.by_rows.correlations(theta[1:], targets)[0], mean_residual
    from .compensated import accurate_sums  # imports numba

    correlations, mean_residual = np.empty(theta[1:].shape), np.empty(targets.size)
    for j, target in enumerate(targets.tolist()):
        sums = accurate_sums(design, target, theta[1:, j], theta[0, j])
        correlations[:, j], mean_residual[j] = sums
    return correlations, mean_residual
