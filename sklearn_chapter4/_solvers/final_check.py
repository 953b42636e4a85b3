"""The last look at a fit, which knows nothing of how the solver got there.

Take the gradient g and the Hessian's diagonal h at the returned model, from all the
data in float64, and find the most that one coefficient could gain by moving alone. At
the optimum that is nothing. The check can only show that a fit is not done, so it joins
each solver's own estimate of the gap, and does not replace it.
"""

from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import Array
from .._data.rows import Rows, Sums
from .._model.problem import Problem
from .driver import FLOOR
from .optima import cancelling_mixes

# A solver's matrix can lose a direction that has less than this share of the curvature
# of its columns. Such directions are looked for among at most so many columns.
_FLAT, _MAX_COLUMNS = 1e-10, 1000


class Findings(NamedTuple):
    """For each model, the most that one move could gain, as a share of its cost."""

    shares: Array
    collinear: list[int]  # the features of the best move, if it is their difference


def final_check(problem: Problem, thetas: Array, strengths: Any) -> Findings:
    """Check a stack of models. `strengths` go with the models, or with the targets."""
    n_models, q, K = thetas.shape
    # The models stand side by side, and each column has its strength.
    theta = thetas.swapaxes(1, 2).reshape(-1, q).T
    strengths = np.asarray(strengths).repeat(n_models * K // np.size(strengths))
    if problem.loss.is_quadratic:
        shares = _of_least_squares(problem, theta[1:], strengths)
        return Findings(shares.reshape(-1, K).max(axis=1), [])

    W, penalty = problem.to_beta(theta), problem.at(1.0).penalty.times(strengths)
    l1, l2, _ = penalty
    flat = _flat_directions(problem.at(strengths.min()))
    g, h, losses, g_flat, h_flat = _derivatives(problem, W, flat)
    h = problem.definite_diagonal(h) + l2
    gain, collinear = penalty.gains(W, g + l2 * W, h).max(axis=0), []
    if flat.size:
        slopes = np.abs(g_flat + flat.T @ (l2 * W)) - np.abs(flat.T) @ l1
        gains = np.maximum(slopes, 0) ** 2 / (2 * (h_flat + flat.T**2 @ l2) + 1e-300)
        if gains.max() > gain.max():
            parts = np.abs(flat[1:, gains.max(axis=1).argmax()]) * problem.design.norms
            collinear = np.flatnonzero(parts > 0.01 * parts.max()).tolist()
        gain = np.maximum(gain, gains.max(axis=0))
    gain = gain.reshape(-1, K).max(axis=1) - FLOOR * problem.null_model[1]
    cost = losses + penalty.each(W).T.reshape(n_models, -1).sum(axis=1)
    return Findings(_share(gain, cost), collinear)


def _share(gain: Array, cost: Array) -> Array:
    """No cost is negative, so no more than all of it can be gained."""
    return gain / np.maximum(cost, np.abs(gain) + 1e-300)


def _of_least_squares(problem: Problem, W: Array, strengths: Array) -> Array:
    """For half the MSE, g = -X'(y - X w) / m, and h holds the columns' variances."""
    design, unit, T = problem.design, problem.unit_penalty, problem.shape[1]
    targets, alphas = np.arange(W.shape[1]) % T, strengths / (2 * problem.loss_weight)
    if design.gram is None:
        c = design.by_rows.correlations(W, targets)[0]
    else:
        c = design.cross.take(targets, axis=1) - design.gram @ W
    # A feature that its l1 holds at zero in all the models has nothing to gain.
    is_open = np.logical_or(W, np.abs(c) > unit.l1[:, None] * alphas).any(axis=1)
    (features,) = (is_open & (design.norms > 0)).nonzero()
    w, penalty = W[features], unit.of(features[:, None]).times(alphas)
    h = design.norms[features, None] ** 2 + penalty.l2
    gain = penalty.gains(w, penalty.l2 * w - c[features], h).max(axis=0, initial=0)
    gain -= FLOOR / 2 * design.null_errors[targets]
    if gain.max() <= 0:  # the usual case, in which the costs are not needed
        return 0 * gain
    errors = design.errors(W.T.reshape(-1, T, len(W)).swapaxes(1, 2)).ravel()
    return _share(gain, errors / 2 + penalty.each(w).sum(axis=0))


def _derivatives(problem: Problem, betas: Array, flat: Array) -> Sums:
    """Return g and h of each term, the mean losses, and g and h along `flat`."""
    terms, loss, baseline = problem.terms, problem.loss, problem.baseline[0]
    scores, flat_scores = terms.scorer(betas), terms.scorer(flat)

    def block_sums(block: Rows) -> Sums:
        y, s = block.Y[:, 0] - baseline, block.row_weights
        losses, slopes, curvatures = [], [], []
        for z in scores(block).reshape(-1, loss.n_outputs, y.size):
            each, slope = loss.evaluate(z, y)
            losses.append(each @ s)
            slopes.append(slope)
            curvatures.append(loss.curvatures(z, y, slope))
        g, c = np.concatenate(slopes), np.concatenate(curvatures) * s
        sums = *terms.block_sums(block, g), *terms.square_sums(block, c)  # weighs g
        along = flat_scores(block) if flat.size else np.zeros((0, y.size))
        return *sums, np.array(losses), along @ g.T, along**2 @ c.T

    rows, width = problem.design.by_rows.shifted, 8 * betas.shape[1] + flat.shape[1]
    sums = terms.reduce(rows, block_sums, width)
    g, h = terms.total(*sums[:2]), terms.total_squares(*sums[2:5])
    return g, h, *(terms.factor * part for part in sums[5:])


def _flat_directions(problem: Problem) -> Array:
    """Return the mixes of columns that almost cancel, yet are more than rounding.

    Two timestamps of a row differ so little that neither gains by moving alone, while
    their difference may be the best feature of all. The penalty must be weak for that
    to matter, and of sparse columns only the full ones are such measurements.
    """
    design, (l1, l2, signs) = problem.design, problem.penalty.of((slice(1, None), 0))
    limit = _FLAT * problem.usual_curvature * design.norms**2
    is_weak = (l2 + l1**2 / problem.null_model[1] < limit) & (signs == 0)
    if is_weak.any() and design.rows is not None and design.rows.is_sparse:
        counts = np.bincount(design.rows.X.indices, minlength=is_weak.size)
        is_weak &= 2 * counts > design.rows.n_rows
    weak = np.flatnonzero(is_weak)
    largest = np.sort(weak[design.norms[weak].argsort()[-_MAX_COLUMNS:]])
    mixes, is_zero = cancelling_mixes(problem, largest, _FLAT)
    return mixes[:, ~is_zero]
