"""What a summary says of single rows: prediction intervals, and influence."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import logsumexp

from .._data.arrays import Array
from .._data.chunked import AnyRows
from .._data.rows import Rows, Sums, require_finite
from .._model.losses import Loss, sigmoid
from .expansion import affine, in_pieces, information, rows_in_cache
from .sandwich import FULL_LEVERAGE
from .uncertainty import Uncertainty, score_products


def intervals(rows: Rows, fit: Uncertainty, loss: Loss, noise: float) -> Array:
    """Return the lower and upper ends, with shape (rows, predictions, 2).

    The ends are z ± q sqrt(var(z) + noise), for the score z and the critical value q.
    Log-odds are then turned into probabilities, and log means into means.
    """
    require_finite(rows)

    def of_block(block: Rows) -> Sums:
        scores = _centred_times(block, fit, fit.beta) + fit.baseline
        mixtures = np.ones((1, 1, 1))
        if scores.shape[1] > 1:
            scores, mixtures = _log_odds(scores)
        variances = fit.variances(_centred_times(block, fit, fit.basis), mixtures)
        if fit.slack.size:
            away = block.X @ fit.null_space - np.zeros((block.n_rows, 1))  # now dense
            is_outside = np.abs(away - fit.offset @ fit.null_space) > fit.slack
            variances[is_outside.any(axis=1)] = np.nan
        half = fit.critical_value * np.sqrt(variances + noise)
        return ([np.stack([scores - half, scores + half], axis=-1)],)

    (ends,) = _for_each_row(rows, fit, of_block)
    if loss.predicts_classes:
        return sigmoid(ends)
    with np.errstate(over="ignore"):
        return np.exp(ends) if loss.power else ends


def _log_odds(scores: Array) -> tuple[Array, Array]:
    """Return each class's log-odds against the rest, and its slopes in the contrasts.

    log(p_k / (1 - p_k)) = z_k - log Σ_{j≠k} exp(z_j), whose slope is 1 in z_k, and in
    z_j is minus the share of class j among the rest.
    """
    own = np.eye(scores.shape[1])
    others = np.where(own, -np.inf, scores[:, None, :])
    rest = logsumexp(others, axis=-1)
    return scores - rest, (own - np.exp(others - rest[..., None]))[..., 1:]


def influence(rows: AnyRows, fit: Uncertainty, loss: Loss) -> list[Array]:
    """Return how much each training row moves the fit: leverage and Cook's distance.

    For row i with weight s, let g be the slopes of its loss and W their derivatives,
    and let Q = s z'H⁻¹ z for the Hessian H of the summed cost. All three are numbers,
    unless there are several scores. Then

        leverage h = trace(W Q),

    which for least squares is the diagonal of the hat matrix. One Newton step without
    the row moves the model by d = s H⁻¹ z u, with u = (I - W Q)⁻¹ g; for least squares
    that is exact. Cook's distance measures d in standard errors, for k parameters:

        D = d'H d / (k dispersion) = s u'Q u / (k dispersion).

    The weights are the second column of Y, so that no row is dropped for a zero.
    """
    return _for_each_row(rows, fit, partial(_influence, fit, loss))


def _influence(fit: Uncertainty, loss: Loss, block: Rows) -> Sums:
    require_finite(block)
    y, s = block.Y[:, 0] - fit.baseline, block.Y[:, 1]
    scores = _centred_times(block, fit, fit.beta).T
    g = loss.evaluate(scores.copy(), y)[1]
    g, W = g.T, information(loss, scores, y, g).T[:, :, None]
    if loss.n_outputs > 1:  # W = diag(p) - p p', without the first class
        g, P = g[:, 1:], W[:, 1:]
        W = P * (np.eye(g.shape[1]) - P.mT)
    K, Z = g.shape[1], _centred_times(block, fit, fit.basis)
    Q = s[:, None, None] * score_products(Z, fit.inverse_hessian, K)
    hat = W @ Q
    rest = np.eye(K) - hat
    is_regular = np.linalg.det(rest) > 1 - FULL_LEVERAGE
    u = np.full((*g.shape, 1), np.nan)
    u[is_regular] = np.linalg.solve(rest[is_regular], g[is_regular, :, None])
    with np.errstate(divide="ignore", invalid="ignore"):  # of a perfect fit
        distance = s * (u.mT @ Q @ u)[:, 0, 0] / (fit.n_parameters * fit.dispersion)
    return [np.trace(hat, axis1=1, axis2=2)], [distance]


def _for_each_row(
    rows: AnyRows, fit: Uncertainty, function: Callable[[Rows], Sums]
) -> list[Array]:
    """Join the arrays that `function` returns for each piece of x - origin."""
    width = fit.covariance.shape[0] * fit.beta.shape[1]
    on_block = partial(in_pieces, function, rows_in_cache(width))
    lists = rows.shifted(fit.origin).reduce(on_block, width)
    return [np.concatenate(arrays) for arrays in lists]


def _centred_times(block: Rows, fit: Uncertainty, M: Array) -> Array:
    """Return (1, x - offset) M for each row x."""
    return affine(block.X, np.vstack([M[0] - fit.offset @ M[1:], M[1:]]))
