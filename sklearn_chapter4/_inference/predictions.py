"""Intervals around the predictions for new rows."""

from functools import partial

import numpy as np
from scipy.special import logsumexp

from .._data.arrays import Array
from .._data.finite import require_finite
from .._data.rows import Rows, Sums
from .._model.losses import sigmoid
from .projection import project, reduce_pieces
from .uncertainty import Uncertainty


def intervals(rows: Rows, fit: Uncertainty, noise: float, is_classifier: bool) -> Array:
    """Return the lower and upper ends, with shape (rows, predictions, 2).

    The ends are ŷ ± q sqrt(var(ŷ) + noise), for the critical value q. A classifier's
    are found for the log-odds, and then turned into probabilities.
    """
    require_finite(rows)
    on_block = partial(_ends, fit=fit, noise=noise)
    width = fit.covariance.shape[0] * fit.beta.shape[1]
    ends = np.concatenate(reduce_pieces(rows.shifted(fit.origin), on_block, width)[0])
    return sigmoid(ends) if is_classifier else ends


def _ends(block: Rows, fit: Uncertainty, noise: float) -> Sums:
    scores = project(block, fit.offset, fit.beta) + fit.baseline
    mixtures = np.ones((1, 1, 1))
    if scores.shape[1] > 1:
        scores, mixtures = _log_odds(scores)
    variances = fit.variances(project(block, fit.offset, fit.basis), mixtures)
    if fit.slack.size:
        away = block.X @ fit.null_space - np.zeros((block.n_rows, 1))  # now dense
        is_outside = np.abs(away - fit.offset @ fit.null_space) > fit.slack
        variances[is_outside.any(axis=1)] = np.nan
    half = fit.critical_value * np.sqrt(variances + noise)
    return ([np.stack([scores - half, scores + half], axis=-1)],)


def _log_odds(scores: Array) -> tuple[Array, Array]:
    """Return each class's log-odds against the rest, and its slopes in the contrasts.

    log(p_k / (1 - p_k)) = z_k - log Σ_{j≠k} exp(z_j), whose slope is 1 in z_k, and in
    z_j is minus the share of class j among the rest.
    """
    own = np.eye(scores.shape[1])
    others = np.where(own, -np.inf, scores[:, None, :])
    rest = logsumexp(others, axis=-1)
    return scores - rest, (own - np.exp(others - rest[..., None]))[..., 1:]
