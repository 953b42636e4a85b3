"""How far a fitted classifier or GLM is above its optimum, by plain dense algebra."""

import numpy as np
from oracles import dense
from scipy.linalg import lstsq, solve_triangular

LONG = np.longdouble


def _softmax_terms(scores, y):
    """Return the losses, the slopes, and for each row an R with R'R its Hessian."""
    K = scores.shape[1]
    scores = np.hstack([0 * scores, scores]) if K == 1 else scores
    Y = np.eye(scores.shape[1])[y]
    odds = np.exp(scores - (scores * Y).sum(axis=1, keepdims=True)) * (1 - Y)
    against = odds.sum(axis=1, keepdims=True)
    slopes, P = (odds - Y * against) / (1 + against), (odds + Y) / (1 + against)
    roots = np.sqrt(P)[:, :, None] * (np.eye(P.shape[1]) - P[:, None, :])
    return np.log1p(against)[:, 0], slopes[:, -K:], roots[:, :, -K:]


def _tweedie_terms(scores, y, p):
    mu, y = np.exp(scores[:, 0]), y.astype(LONG)
    if p == 1:
        losses = y * np.log(np.where(y > 0, y, 1) / mu) - y + mu
    elif p == 2:
        losses = np.log(mu / y) + y / mu - 1
    else:
        losses = y ** (2 - p) / (1 - p) / (2 - p) - y * mu ** (1 - p) / (1 - p)
        losses += mu ** (2 - p) / (2 - p)
    curvatures = (2 - p) * mu ** (2 - p) + (p - 1) * y * mu ** (1 - p)
    return (
        losses,
        (mu ** (1 - p) * (mu - y))[:, None],
        np.sqrt(curvatures)[:, None, None],
    )


def cost_and_excess(model, X, y, s=None):
    """Return the cost, and what Newton's step on the free coefficients would gain.

    A coefficient is free unless it is at zero and the penalty or its sign holds it
    there. Sums are in long floats, and the step is by an orthogonal factorisation.
    """
    X, s = dense(X), np.ones(len(y)) if s is None else np.asarray(s, float)
    W, shares = np.atleast_2d(model.coef_), s / s.sum()
    scores = X.astype(LONG) @ W.T + model.intercept_
    if hasattr(model, "classes_"):
        alpha = (1 / model.C if model.alpha is None else model.alpha) / s.sum()
        losses, slopes, roots = _softmax_terms(scores, model.classes_.searchsorted(y))
    else:
        power = {"poisson": 1, "gamma": 2}.get(model.family, model.family)
        alpha, (losses, slopes, roots) = model.alpha, _tweedie_terms(scores, y, power)

    centred = X - shares @ X
    spread = np.sqrt(shares @ centred**2)
    unit = np.where(model.standardize & (spread > 0), spread, 1.0)
    factors = alpha * (1.0 if model.penalty_weights is None else model.penalty_weights)
    l1, l2 = model.l1_ratio * factors * unit, (1 - model.l1_ratio) * factors * unit**2
    signs = np.zeros(len(l1)) if model.monotonic_cst is None else model.monotonic_cst
    assert (W * signs >= 0).all()
    cost = shares @ losses + np.sum(l1 * np.abs(W) + l2 * W**2 / 2)

    Z = np.column_stack([np.ones(len(X)), centred if model.fit_intercept else X])
    W, l1, l2, signs = (np.insert(it, 0, 0, axis=-1) for it in (W, l1, l2, signs))
    g = ((shares[:, None] * slopes).T @ Z + l2 * W).astype(float)
    slope = np.where(W != 0, g + l1 * np.sign(W), g - np.clip(g, -l1, l1))
    is_free = (W != 0) | ((slope != 0) & (slope * signs <= 0))
    is_free[:, 0] = model.fit_intercept
    # A shift of all classes is held by a kink that Newton's step would not see. So one
    # zero of such a term stays put, and the best shift is found by trial.
    by_shift = 0.0
    if len(W) > 1:
        for j in np.flatnonzero(is_free.all(axis=0) & (W == 0).any(axis=0) & (l1 > 0)):
            is_free[np.abs(W[:, j]).argmin(), j] = False
        shifts = np.vstack([0 * W[0], W, np.linspace(W.min(axis=0), W.max(axis=0))])
        moved = W - shifts[:, None]
        penalties = (l1 * np.abs(moved) + l2 * moved**2 / 2).sum(axis=1)
        by_shift = (penalties[0] - penalties.min(axis=0)).sum()
    if not is_free.any():
        return float(cost), 0.0
    outputs, terms = is_free.nonzero()
    roots = (np.sqrt(shares)[:, None, None] * roots).astype(float)
    A = (roots[:, :, outputs] * Z[:, None, terms]).reshape(-1, terms.size)
    A = np.vstack([A, np.diag(np.sqrt(l2[terms]))])
    lengths = np.linalg.norm(A, axis=0) + 1e-150
    R = np.linalg.qr(np.vstack([A / lengths, 1e-12 * np.eye(terms.size)]), mode="r")
    if l1.any() or signs.any():  # a kink stops what would be an endless step
        half = lstsq(R.T, slope[is_free] / lengths, cond=1e-11)[0]
    else:
        half = solve_triangular(R, slope[is_free] / lengths, trans="T")
    return float(cost), float(half @ half) / 2 + by_shift
