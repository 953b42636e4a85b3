"""How much each training row moves the fit: its leverage and Cook's distance.

For row i with weight s, let g be the slopes of its loss and W their derivatives, and
let Q = s z'H⁻¹ z for the Hessian H of the summed cost. All three are numbers, unless
there are several scores. Then

    leverage h = trace(W Q),

which for least squares is the diagonal of the hat matrix. One Newton step without the
row moves the model by d = s H⁻¹ z u, with u = (I - W Q)⁻¹ g; for least squares that is
exact. Cook's distance measures d in standard errors, for k parameters:

    D = d'H d / (k dispersion) = s u'Q u / (k dispersion).
"""

from functools import partial

import numpy as np

from .._data.arrays import Array
from .._data.finite import require_finite
from .._data.rows import Rows, RowSource, Sums
from .._model.losses import Loss
from .projection import project, reduce_pieces
from .sandwich import FULL_LEVERAGE
from .uncertainty import Uncertainty, score_products


def influence(rows: RowSource, fit: Uncertainty, loss: Loss) -> tuple[Array, Array]:
    """The weights are the second column of Y, so that no row is dropped for a zero."""
    on_block = partial(_influence, fit=fit, loss=loss)
    width = fit.covariance.shape[0] * fit.beta.shape[1]
    leverage, distance = reduce_pieces(rows.shifted(fit.origin), on_block, width)
    return np.concatenate(leverage), np.concatenate(distance)


def _influence(block: Rows, fit: Uncertainty, loss: Loss) -> Sums:
    require_finite(block)
    y, s = block.Y.T
    g = loss.evaluate(project(block, fit.offset, fit.beta).T, y - fit.baseline)[1]
    if (P := loss.coupling(g, y)) is None:
        g, W = g.T, loss.curvatures(g).T[:, :, None]
    else:  # W = diag(p) - p p', without the first class
        g, P = g[1:].T, P[1:].T[:, :, None]
        W = P * (np.eye(g.shape[1]) - P.mT)
    K, Z = g.shape[1], project(block, fit.offset, fit.basis)
    Q = s[:, None, None] * score_products(Z, fit.inverse_hessian, K)
    hat = W @ Q
    rest = np.eye(K) - hat
    is_regular = np.linalg.det(rest) > 1 - FULL_LEVERAGE
    u = np.full((*g.shape, 1), np.nan)
    u[is_regular] = np.linalg.solve(rest[is_regular], g[is_regular, :, None])
    with np.errstate(divide="ignore", invalid="ignore"):  # of a perfect fit
        distance = s * (u.mT @ Q @ u)[:, 0, 0] / (fit.n_parameters * fit.dispersion)
    return [np.trace(hat, axis1=1, axis2=2)], [distance]
