"""The robust covariance, which asks nothing of the noise but independent rows.

An estimate makes the gradient zero, so its error is about -H⁻¹ times the sum of the
rows' gradients at the truth. With H the Hessian of the cost and S the total weight,

    covariance = H⁻¹ M H⁻¹ / S²,    M = Σ c_i (z_i g_i)(z_i g_i)',

where g_i is the slope of row i's loss. For a regression with weights s, c_i is
s_i² / (1 - h_i)², known as HC3: dividing by one less the leverage h_i makes up for a
fit that has moved towards the row. For a classifier, c_i is the number of times that
the row was seen, times the square of its class weight.
"""

from functools import partial

import numpy as np

from .._data.arrays import Array, column_squares
from .._data.products import outer_sums
from .._data.rows import Rows, Sums
from .._model.problem import Scorer
from .objective import Objective
from .projection import project

# The fit passes through a row whose leverage is this close to 1, whatever its target.
FULL_LEVERAGE = 1 - 1e-8


def sandwich(
    objective: Objective, gamma: Array, L: Array, class_factors: Array | None
) -> tuple[Array, Array]:
    """Return the covariance of gamma given L L' = H⁻¹, and the directions it misses.

    A row of leverage 1 has a residual of 0, which says nothing of its noise. The
    directions H⁻¹ z in which such rows move the fit have no robust error.
    """
    design, missed = objective.view.design, np.zeros((0, L.shape[1]))
    offset, S = design.by_rows.offset, design.moments.weight
    if objective.loss.predicts_classes:
        sums = partial(_classifier_sums, offset, class_factors)
        (M,) = objective.over_rows(sums, gamma, gamma.size)
    else:
        sums = partial(_hc3_sums, offset, objective.basis @ L / np.sqrt(S))
        M, alone = objective.over_rows(sums, gamma, gamma.size)
        missed = np.vstack(alone)
    inverse = L @ L.T / S
    return inverse @ objective.to_axes(M) @ inverse, L @ missed.T


def _hc3_sums(offset: Array, root: Array, block: Rows, model: Scorer) -> Sums:
    """h_i = s_i (the loss's curvature at row i) z_i'H⁻¹ z_i / S."""
    slopes, s = model.evaluate(block)[1], block.row_weights
    Z = project(block, offset, root)
    leverage = s * model.loss.curvatures(slopes)[0] * column_squares(Z.T)
    is_alone = leverage > FULL_LEVERAGE
    # outer_sums squares the factors, and brings one factor s of its own.
    factors = slopes * np.sqrt(s) / np.where(is_alone, np.inf, 1 - leverage)
    return outer_sums(block, offset, factors), [Z[is_alone]]


def _classifier_sums(
    offset: Array, class_factors: Array | None, block: Rows, model: Scorer
) -> Sums:
    slopes = model.evaluate(block)[1]
    factors = slopes[1:] if len(slopes) > 1 else slopes
    if class_factors is not None:
        factors *= np.sqrt(class_factors[block.Y[:, 0].astype(np.intp)])
    return (outer_sums(block, offset, factors),)
