"""Ordinary tables on which default settings often return a wrong model."""

import numpy as np
from scipy import sparse


def _start():
    return np.random.default_rng(0)


def plain():
    r = _start()
    X = r.normal(size=(100, 2))
    return X, X @ [3, -2] + 5 + 0.1 * r.normal(size=100)


def classes():
    r = _start()
    X = r.normal(size=(150, 2))
    return X, np.argmax(X @ [[3, -3, 0], [0, 0, 3]] + r.gumbel(size=(150, 3)), axis=1)


def dollars_and_rate():
    r = _start()
    X = np.column_stack([r.uniform(1e5, 1e6, 100), r.uniform(0.01, 0.09, 100)])
    return X, X @ [2e-6, 50] + 0.1 * r.normal(size=100)


def age_and_income():
    X, y = classes()
    return X * [12, 25000] + [45, 70000], y


def floor_area():
    r = _start()
    X = r.uniform(40, 200, (100, 1))
    return X, 3 * X[:, 0] + 50 + 10 * r.normal(size=100)


def years():
    t = np.arange(1995.0, 2025.0)
    return np.column_stack([t, t**2]), 0.1 * (t - 2010) ** 2 + _start().normal(size=30)


def with_timestamps():
    X, y = classes()
    return np.column_stack([X, 1.7e9 + _start().uniform(0, 3e7, 150)]), y


def income_and_dummies():
    r = _start()
    X = np.column_stack([r.uniform(2e4, 2e5, 100), r.integers(2, size=(100, 2))])
    return sparse.csr_array(X), X @ [2e-5, 2, -1] + 0.1 * r.normal(size=100)


def income_and_normals():
    r = _start()
    X = np.column_stack([r.uniform(2e4, 2e5, 100), r.normal(size=(100, 2))])
    return X, X @ [2e-5, 2, -1] + 0.1 * r.normal(size=100)


def one_dominant_column():
    r = _start()
    X = r.normal(size=(100, 3))
    X[:, 2] = X[:, 1] + 0.2 * r.normal(size=100)
    return X, X @ [1e4, 0, 5] + 0.1 * r.normal(size=100)


def float32_integers():
    X = _start().integers(5000, 5101, size=(300_000, 2)).astype(np.float32)
    return X, 2 * X[:, 0] - X[:, 1] + 4


def one_hot():
    r = _start()
    X = np.column_stack([np.eye(4)[r.integers(4, size=100)], r.normal(size=100)])
    return X, X @ [1, 2, 3, 4, 5] + 0.1 * r.normal(size=100)


def separable():
    X, _ = classes()
    return X, X[:, 0] > 0


def overfitting():
    """Return 100 training and 100 validation rows of 50 mostly useless columns."""
    r = _start()
    X = r.normal(size=(200, 50))
    y = X[:, :5].sum(axis=1) + 3 * r.normal(size=200)
    return X[:100], y[:100], X[100:], y[100:]
