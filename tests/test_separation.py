"""No finite optimum: the verdict and the named columns, against a linear program."""

import re
import warnings

import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from sklearn.datasets import load_breast_cancer, load_iris

from sklearn_chapter4 import GLMRegressor, SoftmaxClassifier
from sklearn_chapter4._solvers import separation


def named(model, X, y, s=None):
    """Return the first ten columns that the warning lists, and the count of all."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X, y, s)
    text = " ".join(
        str(w.message) for w in caught if "finite optimum" in str(w.message)
    )
    shown = [int(j) for j in re.findall(r"\bx(\d+)", text)]
    return shown[:10], len(shown) + sum(map(int, re.findall(r"(\d+) more", text)))


def n_separated(model, X, y, s, columns):
    """Return how many margins the intercept and these columns can lift."""
    X, y = X[s > 0][:, columns], y[s > 0]
    Z = np.c_[
        np.full(y.size, float(model.fit_intercept)), X / abs(X).max(0, initial=1e-9)
    ]
    signs, held = np.zeros(Z.shape[1]), Z[:0]
    if model.monotonic_cst is not None:
        signs[1:] = model.monotonic_cst[columns]
    if isinstance(model, GLMRegressor):
        A, held = -Z[y == 0], Z[y > 0]
    elif (K := model.classes_.size) == 2:
        A = Z * (2 * y - 1)[:, None]
    else:
        A = np.einsum("ikl,ij->iklj", np.eye(K)[y, None] - np.eye(K), Z)
        A, signs = A.reshape(K * y.size, -1), np.tile(signs, K)
        held = A[:0]
    m, q = A.shape
    limits = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in signs]
    lifted = linprog(
        np.repeat([0, -1], [q, m]),
        sparse.hstack([sparse.csr_array(-A), sparse.eye_array(m)]),
        np.zeros(m),
        np.c_[held, np.zeros((len(held), m))],
        np.zeros(len(held)),
        limits + m * [(0, 1)],
    )
    return round(-lifted.fun)


def draw(seed):
    """Few rows and strong effects, so that about half of the draws are separated."""
    rng = np.random.default_rng(seed)
    n, K, levels = (
        rng.choice([24, 40, 90]),
        rng.choice([1, 2, 3, 4]),
        rng.integers(2, 6),
    )
    dummies = np.eye(levels)[rng.permutation(np.arange(n) % levels), rng.integers(2) :]
    numbers = rng.normal(size=(n, rng.integers(1, 5)))
    X = np.c_[numbers.round(rng.choice([0, 9])), dummies]
    p = X.shape[1]
    scores = X @ rng.normal(size=(p, K)) * rng.choice([0.3, 1, 3])
    options = {"fit_intercept": rng.random() < 0.8, "tol": rng.choice([1e-10, 1e-3])}
    options["max_iter"] = rng.choice([3, 200, 200, 200])
    is_penalised = (rng.random(p) < 0.3) * (rng.random() < 0.3)
    options |= {"penalty_weights": 1.0 * is_penalised}
    if K <= 2 and rng.random() < 0.3:
        options["monotonic_cst"] = rng.integers(-1, 2, p)
    if K == 1:
        y = rng.poisson(np.exp(np.minimum(scores[:, 0] - 1.5, 3)))
        y[0] = 1
        model = GLMRegressor(0.1, family=rng.choice([1, 1.5]), **options)
    else:
        y = (scores + rng.gumbel(size=(n, K))).argmax(axis=1)
        y[:K] = range(K)
        model = SoftmaxClassifier(**options)
    s = [np.ones(n), rng.exponential(size=n), rng.integers(4, size=n)][rng.integers(3)]
    s[:K] = 1
    if rng.random() < 0.5:
        X = (
            X + rng.choice([0, 0, 1, 100], p) * model.fit_intercept
        ) * 10.0 ** rng.integers(-3, 4, p)
    return model, X, y, s, np.flatnonzero(~is_penalised)


def check(seed, held=np.asarray):
    model, X, y, s, free = draw(seed)
    shown, _ = named(model, held(X), y, s)
    expected = n_separated(model, X, y, s, free)
    assert bool(shown) == bool(expected)
    assert not shown or n_separated(model, X, y, s, shown) == expected
    return expected


@pytest.mark.parametrize("seed", range(60))
def test_the_named_columns_lift_all_that_a_linear_program_can(seed, monkeypatch):
    if seed % 3 == 0:
        monkeypatch.setattr(separation, "_MAX_SIDE", 0)
    check(seed, sparse.csr_array if seed % 2 else np.asarray)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("first", [0, 1], ids=["all levels", "first dropped"])
def test_the_levels_without_counts_are_named(seed, first):
    rng = np.random.default_rng(seed)
    level, y = rng.permutation(np.arange(2000) % 200), rng.poisson(0.3, 2000)
    y[level == 0] = 1
    X = sparse.eye_array(200, format="csr")[level][:, first:]
    empty = np.flatnonzero(np.bincount(level, y) == 0) - first
    assert named(GLMRegressor(), X, y) == (empty[:10].tolist(), empty.size)


@pytest.mark.parametrize(
    "coding",
    [
        np.asarray,
        sparse.csr_array,
        lambda X: 3 - 2 * X,
        lambda X: da.from_array(X + 1, 7),
    ],
    ids=["dense", "sparse", "recoded", "dask"],
)
def test_the_other_dummies_are_not_blamed(coding):
    y = np.array([1, 2, 0, 0, 0, 0, 3, 1, 1, 2, 0, 5])
    assert named(GLMRegressor(), coding(np.eye(4).repeat(3, axis=0)), y) == ([1], 1)


def test_many_standardised_levels_without_counts():
    level = np.arange(300) % 60
    X, y = np.eye(60)[level], (level >= 15) * (1 + np.arange(300) % 7)
    assert named(GLMRegressor(), (X - X.mean(0)) / X.std(0), y) == ([*range(10)], 15)


def test_a_dropped_level_without_counts_takes_its_whole_factor():
    rng, level = np.random.default_rng(0), np.arange(80) % 4
    X, y = (
        np.c_[rng.normal(size=80), np.eye(4)[level, 1:]],
        rng.poisson(3 * (level > 0)),
    )
    assert named(GLMRegressor(), X, y) == ([1, 2, 3], 3)


@pytest.mark.parametrize("options", [{}, {"max_iter": 2}, {"solver": "lbfgs"}], ids=str)
@pytest.mark.parametrize("causes", [[3], [1, 4], [0, 7, 20]], ids=str)
def test_columns_of_noise_are_not_blamed(causes, options):
    X = np.random.default_rng(0).normal(size=(400, 25))
    y = X[:, causes].sum(axis=1) > 0.3
    assert named(SoftmaxClassifier(np.inf, **options), X, y)[0] == causes


def test_tables_that_are_known_to_be_separable():
    assert named(SoftmaxClassifier(np.inf), *load_iris(return_X_y=True))[0] in (
        [2],
        [3],
    )
    assert named(SoftmaxClassifier(np.inf), *load_breast_cancer(return_X_y=True))[0]


@pytest.mark.parametrize("overlap, expected", [(1e-2, []), (1e-5, []), (0, [0])])
def test_the_least_overlap_gives_an_optimum(overlap, expected):
    x = np.r_[-np.arange(1, 20), overlap, 0, np.arange(1, 20)]
    y = np.arange(40) >= 20
    assert named(SoftmaxClassifier(np.inf), x[:, None], y)[0] == expected


def test_a_category_of_two_certain_rows_has_an_optimum():
    rng = np.random.default_rng(0)
    x = np.r_[-60, 60, rng.normal(size=200)]
    X, y = np.c_[x, np.arange(202) < 2], x + rng.logistic(size=202) > 0
    assert named(SoftmaxClassifier(np.inf), X, y) == ([], 0)
    X[0, 1] = 0  # now the category has one class, however little its row costs
    assert named(SoftmaxClassifier(np.inf), X, y) == ([1], 1)


def test_no_column_is_blamed_for_a_class_without_weight():
    X, y = np.random.default_rng(0).random((90, 2)), np.arange(90) % 3
    assert named(SoftmaxClassifier(np.inf), X, y, 1.0 * (y > 0)) == ([], 0)


@pytest.mark.parametrize("model", [GLMRegressor(), SoftmaxClassifier(np.inf)], ids=repr)
def test_an_ordinary_fit_is_cleared_by_a_few_of_its_rows(model, monkeypatch):
    rng, sizes, inverse = np.random.default_rng(0), [], separation.Separation._inverse
    X = rng.normal(size=(20_000, 5))
    y = 1 * (4 * X[:, 0] + rng.logistic(size=20_000) > 0)

    def counted(self, hessian, *rest):
        sizes.append(hessian.rows.n_rows)
        return inverse(self, hessian, *rest)

    monkeypatch.setattr(separation.Separation, "_inverse", counted)
    assert named(model, X, y) == ([], 0) and sum(sizes) < 1000
    assert len(sizes) == isinstance(model, SoftmaxClassifier)
