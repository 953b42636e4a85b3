"""Data to classify, and the conditions that an optimal classifier meets."""

import numpy as np
from numpy.testing import assert_allclose
from oracles import cross_entropy_gradient
from scipy import sparse
from sklearn.preprocessing import PolynomialFeatures, normalize, scale


def scaled(load, degree=1):
    X, y = load(return_X_y=True)
    return scale(PolynomialFeatures(degree, include_bias=False).fit_transform(X)), y


def documents(n, n_classes, p=6000, n_twins=0):
    """Word counts by Zipf's law, weighted as in tf-idf, and their topics."""
    r = np.random.default_rng(0)
    shares = 1 / np.arange(10, p + 10)
    words = r.choice(p, 40 * n, p=shares / shares.sum())
    X = sparse.csr_array(
        (np.log(10.0 + words), (np.arange(40 * n) // 40, words)), (n, p)
    )
    twins = X[:, 200 : 200 + n_twins].copy()
    twins.data *= 1 + 1e-5 * r.normal(size=twins.nnz)
    X = normalize(sparse.hstack([X, twins], format="csr"))
    scores = 5 * X @ r.normal(size=(X.shape[1], n_classes))
    return X, (scores - scores.mean(axis=0) + r.gumbel(size=scores.shape)).argmax(
        axis=1
    )


def assert_optimal(model, X, y, s=None, tol=1e-4):
    """The penalty's subgradient must cancel the loss's gradient."""
    W, ratio, total = model.coef_, model.l1_ratio, len(y) if s is None else s.sum()
    of_W, of_b = cross_entropy_gradient(X, y, W, model.intercept_, s)
    pull = -of_W * model.C * total - (1 - ratio) * W
    assert_allclose(pull[W != 0], ratio * np.sign(W[W != 0]), atol=tol)
    assert np.abs(pull[W == 0]).max(initial=0) <= ratio + tol
    assert_allclose(of_b * model.fit_intercept, 0, atol=1e-5)
