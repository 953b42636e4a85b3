"""Families of regression problems, each a function of a random generator."""

import datasets
import numpy as np
import pandas
from scipy import sparse
from sklearn.datasets import make_regression
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import PolynomialFeatures, scale


def between(random, low, high):
    """Draw a whole number whose logarithm is uniform."""
    return round(np.exp(random.uniform(np.log(low), np.log(high))))


def with_target(random, X, n_true=30):
    """Return X, and a y that follows some of its columns, beside noise of spread 1."""
    w = np.zeros(X.shape[1])
    chosen = random.permutation(w.size)[:n_true]
    w[chosen] = random.standard_normal(chosen.size)
    signal = X @ w
    return X, 5 * signal / signal.std() + random.standard_normal(signal.size)


def one_hot(random, n_rows, most_levels):
    """Return six blocks of dummies, whose levels are as frequent as Zipf's law says."""
    blocks = []
    for _ in range(6):
        shares = 1 / np.arange(1, between(random, 5, most_levels) + 1)
        levels = random.choice(shares.size, n_rows, p=shares / shares.sum())
        blocks.append(sparse.eye_array(shares.size, format="csr")[levels])
    return blocks


def parabola(random):
    x = random.uniform(-3, 3, between(random, 100, 2000))
    y = 0.5 * x**2 + x + 2 + random.standard_normal(x.size)
    return scale(x[:, None] ** np.arange(1, random.integers(1, 16) + 1)), y


def made(random):
    n, p = between(random, 500, 10_000), between(random, 10, 200)
    noise = random.choice([0.0, 20.0])
    return make_regression(n, p, noise=noise, random_state=random.integers(2**31))


def products(random):
    degree, n = random.choice([2, 3]), between(random, 500, 5000)
    X = datasets.correlated(n, between(random, 4, 9), 0.5, random) + 1
    X = PolynomialFeatures(degree, include_bias=False).fit_transform(X)
    return with_target(random, scale(X))


def tall(random):
    n, p = between(random, 20_000, 100_000), between(random, 10, 60)
    return with_target(random, datasets.correlated(n, p, 0.9, random))


def wide(random):
    n = between(random, 60, 300)
    return with_target(random, random.normal(size=(n, between(random, 3 * n, 4000))))


def spectra(random):
    """Mixtures of a few broad peaks, measured at many wavelengths with little noise."""
    n, p = between(random, 100, 400), between(random, 100, 700)
    centres, widths = random.random((12, 1)), random.uniform(0.02, 0.2, (12, 1))
    peaks = np.exp(-(((np.linspace(0, 1, p) - centres) / widths) ** 2))
    amounts = random.lognormal(size=(n, 12))
    X = amounts @ peaks + 10 ** random.uniform(-4, -2) * random.normal(size=(n, p))
    return X, with_target(random, amounts)[1]


def frame(random):
    """Columns in their own units, over six powers of ten, and far from zero."""
    n, p = between(random, 500, 20_000), between(random, 5, 30)
    X, y = with_target(random, datasets.correlated(n, p, 0.5, random))
    X = (X + random.uniform(0, 10, p)) * 10 ** random.uniform(-2, 4, p)
    return pandas.DataFrame(X).add_prefix("x"), y


def categories(random):
    blocks = one_hot(random, between(random, 3000, 20_000), 300)
    return with_target(random, sparse.hstack(blocks, format="csr"), n_true=200)


def text(random):
    X, groups = datasets.word_counts()
    rows = random.permutation(groups.size)[: between(random, 500, 1500)]
    X = X[rows]
    X = X[:, X.count_nonzero(axis=0) > 1]  # as with min_df=2
    y = random.normal(0, 5, groups.max() + 1)[groups[rows]]
    return TfidfTransformer().fit_transform(X), y + random.standard_normal(rows.size)


FAMILIES = parabola, made, products, tall, wide, spectra, frame, categories, text
