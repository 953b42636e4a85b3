"""Numbers in float32 and float16 are taken as they are.

The one exception is columns without a penalty that only their rounding keeps apart.
"""

import dask.array
import numpy as np
import pandas
import pytest
from numpy.testing import assert_allclose
from oracles import cross_entropy, exact_ridge
from scipy import sparse
from sklearn.base import clone, is_classifier

import sklearn_chapter4 as ours


def dependent_columns(kind, n=200):
    """Return float64 columns with an exact dependence, and a noisy target."""
    r = np.random.default_rng(0)
    if kind == "shares":
        X = r.dirichlet([1, 1, 1], n)
    else:
        parts = 1000 + r.random((n, 3)) * [100, 10, 1]
        X = np.column_stack([parts, parts.sum(axis=1), r.normal(size=n)])
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    return X, standard @ r.normal(size=X.shape[1]) + r.normal(size=n)


def as_float32(X, form):
    if form == "frame":  # its last column stays float64
        return pandas.DataFrame(X).astype(dict.fromkeys(range(X.shape[1] - 1), "f4"))
    if form == "dask":
        return dask.array.from_array(X.astype(np.float32), chunks=(120, -1))
    return (sparse.csr_array(X) if form == "sparse" else X).astype(np.float32)


def fitted(model, X, y, form):
    model = clone(model)
    if form != "stream":
        return model.fit(as_float32(X, form), y)
    for rows in np.array_split(np.arange(len(y)), 3):
        model.partial_fit(as_float32(X[rows], form), y[rows])
    return model


def target_for(model, y):
    if isinstance(model, ours.GLMRegressor | ours.GLMRegressorCV):
        return np.exp(y / 3)
    return y > 0 if is_classifier(model) else y


def whole_numbers(kind):
    steps = np.arange(60) % 3
    if kind == "float16 years":
        return np.float16(2018 + steps)[:, None], 2.0 * steps
    if kind == "ten million":
        return np.float32(1e7 + steps)[:, None], 2.0 * steps
    return np.float32([2018 + steps, (2018 + steps) ** 2]).T, (steps - 1.0) ** 2


@pytest.mark.parametrize("kind", ["float16 years", "ten million", "squared years"])
@pytest.mark.parametrize(
    "model",
    [
        ours.ManualLinearRegression(),
        ours.ManualRidge(1e-14, standardize=True),
        ours.ManualLasso(1e-12),
        ours.GDRegressor(),
    ],
    ids=repr,
)
def test_whole_numbers_have_no_rounding(model, kind):
    X, y = whole_numbers(kind)
    forms = [X, pandas.DataFrame(X), dask.array.from_array(X, chunks=(25, -1))]
    for held in forms + [sparse.csr_array(np.float32(X))]:
        assert_allclose(model.fit(held, y).predict(np.float64(X)), y, atol=1e-3)


def test_a_fraction_in_a_late_row_or_chunk_brings_the_rounding_back():
    X, y = dependent_columns("shares")
    X[:100] = np.eye(3)[np.arange(100) % 3]
    for form in "array", "sparse", "stream":
        assert fitted(ours.ManualLinearRegression(), X, y, form).rank_ == 2


def test_nearly_dependent_columns_stay_as_they_are_under_a_penalty():
    r = np.random.default_rng(0)
    X = r.normal(size=(300, 20)) @ r.normal(size=(20, 165))
    X = np.float32(1000 * (X + 3e-5 * r.normal(size=X.shape)))
    y = X[:, 0] / 4000 + r.logistic(size=300) > 0

    def cost(model):
        loss = cross_entropy(np.float64(X), y * 1, model.coef_, model.intercept_)
        return loss + np.square(model.coef_).sum() / (2 * 100 * 300)

    model = ours.SoftmaxClassifier(100)
    found, expected = (cost(model.fit(held, y)) for held in (X, np.float64(X)))
    assert found == pytest.approx(expected, rel=1e-8)
    assert found == pytest.approx(0.2991819, abs=1e-7)


@pytest.mark.parametrize("kind", ["shares", "total"])
@pytest.mark.parametrize("solver", ["auto", "svd"])
def test_the_least_penalty_takes_the_rounding_as_it_is(kind, solver):
    X, y = dependent_columns(kind)
    X = np.float32(X)
    model = ours.ManualRidge([1e-9, 0], solver=solver).fit(X, np.c_[y, y])
    assert_allclose(model.coef_[0], exact_ridge(np.float64(X), y, 1e-9)[0], 1e-6)
    unpenalised = ours.ManualLinearRegression().fit(X, y)
    assert_allclose(model.coef_[1], unpenalised.coef_, atol=1e-4)


@pytest.mark.parametrize("kind", ["shares", "total"])
@pytest.mark.parametrize("form", ["array", "sparse", "frame", "dask", "stream"])
def test_rank_is_judged_by_the_rounding_of_each_type(kind, form):
    X, y = dependent_columns(kind)
    coef, intercept = exact_ridge(X, y, 1e-7)  # float64's rounding is held back too
    model = fitted(ours.ManualLinearRegression(), X, y, form)
    assert_allclose(model.coef_, coef, atol=1e-3)
    assert_allclose(model.predict(X), X @ coef + intercept, atol=1e-3)


@pytest.mark.parametrize("kind", ["shares", "total"])
@pytest.mark.parametrize("form", ["array", "sparse"])
@pytest.mark.parametrize(
    "model",
    [
        ours.SoftmaxClassifier(np.inf),
        ours.SoftmaxClassifier(np.inf, solver="lbfgs"),
        ours.SoftmaxClassifier(np.inf, solver="gd"),
        ours.GLMRegressor(),
        ours.GLMRegressor(family="gamma"),
        ours.GDRegressor(),
        ours.GDRegressor(loss="huber"),
        ours.ManualLinearRegression(positive=True),
        ours.ManualRidge(0),
        ours.ManualRidge(0, solver="sparse_cg"),
        ours.ManualLasso(0),
        ours.ManualElasticNet(0),
        ours.ManualRidgeCV(),
    ],
    ids=repr,
)
def test_no_solver_fits_the_rounding_of_float32(model, kind, form):
    X, y = dependent_columns(kind)
    y = target_for(model, -y)
    assert_alike(clone(model).fit(X, y), fitted(model, X, y, form), X)


def assert_alike(exact, rounded, X):
    scores = [X @ it.coef_.T + it.intercept_ for it in (exact, rounded)]
    assert_allclose(*scores, atol=1e-3)
    assert np.abs(rounded.coef_).max() < 3 * np.abs(exact.coef_).max()


@pytest.mark.parametrize(
    "model, form",
    [
        *((ours.ManualLasso(0.01), form) for form in ("array", "dask", "stream")),
        (ours.ManualLassoCV(alphas=5), "array"),
        (ours.ManualElasticNet(0.01), "sparse"),
        (ours.ManualElasticNetCV(alphas=5), "array"),
        (ours.GDRegressor(alpha=0.01), "array"),
        (ours.GLMRegressor(0.01), "array"),
        (ours.GLMRegressorCV(alphas=5), "array"),
        (ours.SoftmaxClassifierCV(alphas=5), "array"),
        (ours.ManualRidge(), "array"),
        (ours.ManualRidgeCV(), "array"),
        (ours.SoftmaxClassifier(), "array"),
        (ours.SoftmaxClassifier(l1_ratio=1), "sparse"),
    ],
    ids=repr,
)
@pytest.mark.parametrize("n_penalised", [2, 250])
def test_unpenalised_shares_beside_penalised_columns(model, form, n_penalised):
    shares, y = dependent_columns("shares")
    others = np.random.default_rng(1).normal(size=(len(y), n_penalised))
    X, y = np.c_[np.float32(others), shares], target_for(model, y + others[:, 0])
    model = clone(model).set_params(penalty_weights=[1] * n_penalised + [0] * 3)
    assert_alike(clone(model).fit(X, y), fitted(model, X, y, form), X)


@pytest.mark.parametrize("dtype, gap", [("f4", 1e-4), ("f8", 1e-9)])
def test_a_difference_above_its_own_columns_rounding_is_kept(dtype, gap):
    a, b, other = np.random.default_rng(0).normal(size=(3, 200))
    X = pandas.DataFrame({"a": a, "near": a + gap * b}, dtype=dtype)
    X["other"] = other.astype(np.float32)
    model = ours.ManualLinearRegression().fit(X, b)
    assert model.rank_ == 3
    assert_allclose(model.coef_[:2], [-1 / gap, 1 / gap], rtol=1e-3)


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize(
    "model",
    [ours.ManualLinearRegression(), ours.GDRegressor(), ours.SoftmaxClassifier(np.inf)],
    ids=repr,
)
def test_a_float32_sum_of_shares_is_a_constant(model, alone):
    X, y = dependent_columns("shares")
    X = X.astype(np.float32)
    X[:, 2] = X.sum(axis=1)
    assert np.ptp(X[:, 2]) > 0
    model.fit(X[:, 2:] if alone else X, target_for(model, y))
    assert np.ravel(model.coef_)[-1] == 0
