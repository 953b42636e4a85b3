"""Independent truth: high-precision solutions, certificates and plain formulas."""

import mpmath
import numpy as np
from scipy import sparse
from scipy.special import log_softmax, softmax

mpmath.mp.dps = 120


def dense(X):
    return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=float)


def problem(n, p, seed=0, targets=None, correlation=0.5):
    r = np.random.default_rng(seed)
    X = r.normal(size=(n, p)) + correlation * r.normal(size=(n, 1)) + r.normal(size=p)
    X *= r.random((n, p)) < 0.7
    shape = (p,) if targets is None else (p, targets)
    coef = r.normal(size=shape) * (r.random(shape) < 0.6)
    return X, X @ coef + 2 + r.normal(size=(n, *shape[1:]))


def labelled(n, p, n_classes, seed=0):
    X, scores = problem(n, p, seed, targets=n_classes)
    return X, (scores - scores.mean(axis=0)).argmax(axis=1)


def weights(n, seed=1):
    return np.random.default_rng(seed).uniform(0.2, 3, n)


def _exact_moments(X, y, s, fit_intercept):
    """Return X'SX, X'Sy and the means, centred, in mpmath."""
    exact = np.vectorize(mpmath.mpf, otypes=[object])
    Z = exact(np.column_stack([dense(X), y]))
    s = exact(np.ones(len(Z)) if s is None else np.asarray(s, dtype=float))
    mean = s @ Z / s.sum() * int(fit_intercept)
    products = (Z - mean).T @ (s[:, None] * (Z - mean))
    return products[:-1, :-1], products[:-1, -1], mean, s.sum()


def _solve(matrix, right):
    found = mpmath.lu_solve(mpmath.matrix(matrix.tolist()), mpmath.matrix(list(right)))
    return np.array(list(found), dtype=object)


def exact_ridge(X, y, alpha=0.0, s=None, fit_intercept=True):
    """Minimise sum(s r^2) + sum(alpha w^2); a trace of penalty gives the least norm."""
    G, c, mean, _ = _exact_moments(X, y, s, fit_intercept)
    alphas = [
        mpmath.mpf(a) + mpmath.mpf("1e-60") for a in np.full(len(c), alpha, float)
    ]
    w = _solve(G + np.diag(alphas), c)
    return w.astype(float), float(mean[-1] - mean[:-1] @ w)


def certified_elastic_net(X, y, coef, l1, l2=0.0, s=None, fit_intercept=True):
    """Return the exact solution on coef's support, having proved it optimal."""
    G, c, mean, total = _exact_moments(X, y, s, fit_intercept)
    l1, l2 = np.full(len(c), l1, float), np.full(len(c), l2, float)
    G, c = G / total + np.diag(l2), c / total
    on, w = coef != 0, np.zeros(len(c), dtype=object)
    if on.any():
        w[on] = _solve(G[np.ix_(on, on)], (c - l1 * np.sign(coef))[on])
    assert np.all((np.sign(w.astype(float)) == np.sign(coef)) | (l1 == 0))
    assert np.all(np.abs((c - G @ w).astype(float))[~on] <= l1[~on] * (1 + 1e-9))
    return w.astype(float), float(mean[-1] - mean[:-1] @ w)


def cost(X, y, coef, intercept, alpha=0.0, l1_ratio=0.0, s=None):
    """GDRegressor's cost, which is twice the elastic net's objective."""
    mse = np.average((y - X @ coef - intercept) ** 2, weights=s)
    return mse + alpha * (
        2 * l1_ratio * np.abs(coef).sum() + (1 - l1_ratio) * coef @ coef
    )


def least_squares_excess(model, X, y):
    X = dense(X)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    residuals = y - y.mean() - Z @ np.linalg.lstsq(Z, y - y.mean())[0]
    return cost(X, y, model.coef_, model.intercept_) / np.mean(residuals**2) - 1


def _all_scores(X, coef, intercept):
    scores = X @ coef.T + intercept
    return np.hstack([0 * scores, scores]) if scores.shape[1] == 1 else scores


def cross_entropy(X, y, coef, intercept, s=None):
    logs = log_softmax(_all_scores(X, coef, intercept), axis=1)
    return -np.average(logs[np.arange(len(y)), y], weights=s)


def cross_entropy_gradient(X, y, coef, intercept, s=None):
    """Return the gradients of the mean loss, shaped like coef and intercept."""
    s = np.ones(len(y)) if s is None else s
    P = softmax(_all_scores(X, coef, intercept), axis=1)
    P[np.arange(len(y)), y] -= 1
    P = P[:, -len(coef) :] * s[:, None] / s.sum()
    return P.T @ X, P.sum(axis=0)


def softmax_excess(model, X, y):
    """Return the relative excess of an L2 model, by Newton's method from that model."""
    X, y = dense(X), np.unique(y, return_inverse=True)[1]
    mean, scale = X.mean(axis=0), np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    Z = np.column_stack([(X - mean) / scale, np.ones(len(X))])
    W = np.column_stack([model.coef_ * scale, model.intercept_ + model.coef_ @ mean])
    l2, K = np.append(1 / scale**2, 0) / (model.C * len(X)), len(W)

    def objective(W):
        return cross_entropy(Z, y, W, 0) + (l2 * W**2).sum() / 2

    reached = objective(W)
    for _ in range(4):
        P = softmax(_all_scores(Z, W, 0), axis=1)[:, -K:]
        curvature = P[:, :, None] * (np.eye(K) - P[:, None, :])
        H = np.einsum("ikl,ia,ib->kalb", curvature, Z, Z, optimize=True) / len(X)
        H = H.reshape(W.size, -1) + np.diag(np.tile(l2, K) + 1e-13)
        gradient = cross_entropy_gradient(Z, y, W, 0)[0] + l2 * W
        step = np.linalg.solve(H, gradient.ravel()).reshape(W.shape)
        W = min((W - step / 4**k for k in range(6)), key=objective)
    return reached / objective(W) - 1
