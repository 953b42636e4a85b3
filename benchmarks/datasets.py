"""The data of the speed benchmarks."""

from functools import lru_cache, partial

import numpy as np
import outside_data
from scipy import sparse
from sklearn.datasets import (
    load_breast_cancer,
    load_diabetes,
    load_digits,
    load_iris,
    load_wine,
)
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import (
    KBinsDiscretizer,
    PolynomialFeatures,
    SplineTransformer,
    StandardScaler,
    normalize,
)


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


def sparse_regression(n, p, per_row, n_true=500):
    random = np.random.default_rng(0)
    X = sparse.random_array((n, p), density=per_row / p, rng=random, format="csr")
    signal = X @ (random.standard_normal(p) * (np.arange(p) < n_true))
    return X, signal + signal.std() / 3 * random.standard_normal(n)


def many_targets(n, p, n_targets, common_factor=0):
    random = np.random.default_rng(0)
    X = random.standard_normal((n, p)) + common_factor * random.standard_normal((n, 1))
    signal = X @ random.standard_normal((p, n_targets)) / np.sqrt(p)
    return X, signal + random.standard_normal(signal.shape)


def one_hot(n, levels):
    """Return a sparse column for every level of every category, so of short rank."""
    random = np.random.default_rng(0)
    blocks = [sparse.eye(k, format="csr")[random.integers(k, size=n)] for k in levels]
    X = sparse.hstack(blocks, format="csr")
    return X, X @ random.standard_normal(X.shape[1]) + random.standard_normal(n)


def blurred_spikes(n, sigma):
    """Return a banded Gaussian blur, and the noisy image of a few positive spikes."""
    random = np.random.default_rng(0)
    offsets = np.arange(-4 * sigma, 4 * sigma + 1)
    kernel = np.exp(-((offsets / sigma) ** 2) / 2)
    X = sparse.diags_array(kernel, offsets=offsets, shape=(n, n), format="csc")
    spikes = random.uniform(10, 100, n) * (random.random(n) < 0.1)
    return X, X @ spikes + random.standard_normal(n)


def parabola():
    """Return the chapter's quadratic data."""
    random = np.random.RandomState(42)
    X = 6 * random.rand(100, 1) - 3
    return X, (0.5 * X**2 + X + 2 + random.randn(100, 1)).ravel()


def word_counts():
    file = outside_data.path("news20.npz")
    return sparse.load_npz(file), np.load(file)["y"].astype(int)


def shuffled_word_counts():
    X, y = word_counts()
    order = np.random.default_rng(0).permutation(len(y))
    return X[order].astype(float), y[order]


def hashed_news20(n_columns):
    """Return what HashingVectorizer would: a random column and sign for each word."""
    X, y = shuffled_word_counts()
    random, n_words = np.random.default_rng(0), X.shape[1]
    signs = random.choice([-1.0, 1.0], n_words)
    places = np.arange(n_words), random.integers(n_columns, size=n_words)
    hashing = sparse.csr_matrix((signs, places), shape=(n_words, n_columns))
    return normalize((X @ hashing).sorted_indices()), y


def news20():
    X, y = word_counts()
    return TfidfTransformer().fit_transform(X), y


def signed_news20():
    X, y = news20()
    return X, np.where(y < 10, 1.0, -1.0)


def stored(name):
    with np.load(outside_data.path(f"{name}.npz")) as file:
        return np.ascontiguousarray(file["X"], dtype=float), file["y"]


def golub():
    X, y = stored("golub")
    return StandardScaler().fit_transform(X), np.where(y == y[0], 1.0, -1.0)


def expanded(source, transformer):
    """Return the source's data with new columns, standardised unless sparse."""
    X, y = source()
    X = transformer.fit_transform(X)
    return X if sparse.issparse(X) else StandardScaler().fit_transform(X), y


def polynomial(source, degree=1):
    return partial(expanded, source, PolynomialFeatures(degree, include_bias=False))


diabetes, cancer, digits, iris, wine = (
    partial(loader, return_X_y=True)
    for loader in (load_diabetes, load_breast_cancer, load_digits, load_iris, load_wine)
)
california, letter = outside_data.california, partial(stored, "letter")

MAKERS = {
    "tall": lambda: regression(200_000, 200, 50),
    "wide": lambda: regression(1000, 20_000, 100),
    "small": lambda: regression(100, 5, 3),
    "classes": classes,
    "news20": news20,
    "news20-binary": signed_news20,
    "golub": golub,
    "letter": letter,
    "digits": digits,
    "standardised-letter": polynomial(letter),
    "standardised-digits": polynomial(digits),
    "iris": polynomial(iris),
    "wine": polynomial(wine),
    "cancer": polynomial(cancer),
    "cancer^2": polynomial(cancer, 2),
    "diabetes": polynomial(diabetes),
    "diabetes^2": polynomial(diabetes, 2),
    "diabetes^3": polynomial(diabetes, 3),
    "parabola^10": polynomial(parabola, 10),
    "parabola^90": polynomial(parabola, 90),
    "california": polynomial(california),
    "california^2": polynomial(california, 2),
    "california^3": polynomial(california, 3),
    "california-bins": partial(expanded, california, KBinsDiscretizer(100)),
    "california-splines": partial(
        expanded, california, SplineTransformer(20, knots="quantile")
    ),
    "2000x1000": polynomial(partial(regression, 2000, 1000, 100)),
}


@lru_cache(maxsize=1)
def load(name):
    return MAKERS[name]()
