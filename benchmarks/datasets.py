"""The data of the speed benchmark."""

from functools import lru_cache

import numpy as np
import outside_data
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import StandardScaler


def correlated(n, p, rho, random):
    """Return Gaussian columns with correlation rho ** |i - j|, in C order."""
    X = random.standard_normal((n, p))
    for block in np.array_split(X, max(n // 2000, 1)):
        for j in range(1, p):
            block[:, j] = rho * block[:, j - 1] + np.sqrt(1 - rho**2) * block[:, j]
    return X


def regression(n, p, n_true):
    random = np.random.default_rng(0)
    X, coef = correlated(n, p, 0.6, random), np.zeros(p)
    coef[random.choice(p, n_true, replace=False)] = random.standard_normal(n_true)
    signal = X @ coef
    return X, signal + signal.std() / 3 * random.standard_normal(n)


def classes(n=50_000, p=100, n_classes=10):
    random = np.random.default_rng(0)
    X = correlated(n, p, 0.9, random)
    scores = X @ random.standard_normal((p, n_classes)) * 2 / np.sqrt(p)
    return X, (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def sparse_regression(n, p, per_row):
    random = np.random.default_rng(0)
    X = sparse.random_array((n, p), density=per_row / p, rng=random, format="csr")
    signal = X @ (random.standard_normal(p) * (np.arange(p) < 500))
    return X, signal + signal.std() / 3 * random.standard_normal(n)


def news20():
    file = outside_data.path("news20.npz")
    return TfidfTransformer().fit_transform(sparse.load_npz(file)), np.load(file)["y"]


def signed_news20():
    X, y = news20()
    return X, np.where(y < 10, 1.0, -1.0)


def stored(name):
    with np.load(outside_data.path(f"{name}.npz")) as file:
        return np.ascontiguousarray(file["X"], dtype=float), file["y"]


def golub():
    X, y = stored("golub")
    return StandardScaler().fit_transform(X), np.where(y == y[0], 1.0, -1.0)


MAKERS = {
    "tall": lambda: regression(200_000, 200, 50),
    "wide": lambda: regression(1000, 20_000, 100),
    "small": lambda: regression(100, 5, 3),
    "classes": classes,
    "news20": news20,
    "signed news20": signed_news20,
    "golub": golub,
    "letter": lambda: stored("letter"),
    "digits": lambda: load_digits(return_X_y=True),
    "standardised digits": lambda: (
        StandardScaler().fit_transform(load_digits().data),
        load_digits().target,
    ),
}


@lru_cache(maxsize=1)
def load(name):
    return MAKERS[name]()
