"""The same problem gives the same model, however it is written down."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators import CLASSIFIERS, REGRESSORS, SAMPLERS, data_for, each, fitted, output
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone, is_classifier

import sklearn_chapter4 as ours

MODELS = REGRESSORS + CLASSIFIERS
seeds = pytest.mark.parametrize("seed", range(2))
formats = pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
shapes = pytest.mark.parametrize("shape", [(48, 4), (18, 30)], ids=["tall", "wide"])


def assert_same(first, second):
    assert_allclose(first, second, atol=1e-5)


def with_folds(model, labels):
    """Tie the folds to the rows, so that they move and repeat with them."""
    if getattr(model, "cv", None) is None:
        return model
    folds = [
        (np.flatnonzero(labels != k), np.flatnonzero(labels == k)) for k in range(3)
    ]
    return clone(model).set_params(cv=folds)


@each(MODELS)
@shapes
@seeds
def test_reordering(model, shape, seed):
    X, y = data_for(model, *shape, seed)
    rows, columns = map(np.random.default_rng(seed).permutation, shape)
    labels = np.arange(len(X)) % 3
    moved = fitted(with_folds(model, labels[rows]), X[rows][:, columns], y[rows])
    assert_same(
        moved.coef_, fitted(with_folds(model, labels), X, y).coef_[..., columns]
    )


@each(MODELS)
@shapes
@formats
@seeds
def test_shifting_columns(model, shape, held, seed):
    X, y = data_for(model, *shape, seed)
    shift = np.resize([1e9, 0, -1e4, 1e7], shape[1])
    X = (X + shift) - shift  # the numbers that survive the shift
    assert_same(fitted(model, held(X + shift), y).coef_, fitted(model, X, y).coef_)


@each([m for m in MODELS if hasattr(m, "standardize") or not getattr(m, "alpha", 0)])
@shapes
@formats
@seeds
def test_rescaling_columns(model, shape, held, seed):
    X, y = data_for(model, *shape, seed)
    scale = 10.0 ** np.random.default_rng(seed).choice([-9, -3, 0, 4, 9], shape[1])
    if hasattr(model, "standardize"):
        model = clone(model).set_params(standardize=True)
    expected = output(fitted(model, X, y), X)
    assert_same(output(fitted(model, held(X * scale), y), X * scale), expected)


@shapes
@formats
@pytest.mark.parametrize("x_unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("y_unit", [1e-9, 1, 1e9])
def test_rescaling_with_the_penalty(shape, held, x_unit, y_unit):
    def models(x, y):
        yield ours.ManualLinearRegression()
        yield ours.ManualRidge(x**2)
        yield ours.ManualRidgeCV()
        yield ours.ManualLasso(0.05 * x * y)
        yield ours.ManualLassoCV(alphas=10, cv=3)
        yield ours.GDRegressor(alpha=0.05 * x**2)
        yield ours.GDRegressor(alpha=0.05 * x * y, l1_ratio=1)

    X, y = data_for(ours.ManualRidge(), *shape)
    for scaled, plain in zip(models(x_unit, y_unit), models(1, 1), strict=True):
        scaled.fit(held(X * x_unit), y * y_unit)
        assert_same(scaled.coef_ * x_unit / y_unit, plain.fit(X, y).coef_)
    scaled = ours.SoftmaxClassifier(x_unit**-2).fit(held(X * x_unit), y > 2)
    assert_same(scaled.coef_ * x_unit, ours.SoftmaxClassifier().fit(X, y > 2).coef_)


@each([m for m in MODELS if not (isinstance(m, ours.ManualRidgeCV) and m.cv is None)])
@shapes
@formats
@seeds
def test_integer_weights_are_repeats(model, shape, held, seed):
    X, y = data_for(model, *shape, seed)
    counts, labels = (
        np.random.default_rng(seed).integers(4, size=len(X)),
        np.arange(len(X)) % 3,
    )
    rows = np.repeat(np.arange(len(X)), counts)
    weighted = fitted(with_folds(model, labels), held(X), y, counts)
    repeated = fitted(with_folds(model, labels[rows]), X[rows], y[rows])
    assert_same(output(weighted, X), output(repeated, X))


@each([m for m in MODELS + SAMPLERS if getattr(m, "cv", None) is None])
def test_zero_weights_drop_rows(model):
    X, y = data_for(model)
    kept = np.arange(len(X)) % 2 == 0
    X[~kept] *= 1e30
    assert_same(fitted(model, X, y, kept).coef_, fitted(model, X[kept], y[kept]).coef_)


def read_only(X):
    X = X.astype(float)
    X.flags.writeable = False
    return X


def untidy_csr(X):
    """Each entry in two halves, and the columns of each row in reverse order."""
    n, p = X.shape
    halves = np.repeat(X[:, ::-1].ravel() / 2, 2)
    columns = np.tile(np.repeat(np.arange(p)[::-1], 2), n)
    return sparse.csr_matrix((halves, columns, 2 * p * np.arange(n + 1)), shape=X.shape)


HOLDERS = {
    "list": np.ndarray.tolist,
    "int8": lambda X: X.astype(np.int8),
    "uint8": lambda X: X.astype(np.uint8),
    "float16": lambda X: X.astype(np.float16),
    "float32": lambda X: X.astype(np.float32),
    "longdouble": lambda X: X.astype(np.longdouble),
    "object": lambda X: X.astype(object),
    "fortran": lambda X: np.asfortranarray(X, dtype=float),
    "strided": lambda X: np.repeat(X.astype(float), 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].astype(float)[::-1],
    "read-only": read_only,
    "big-endian": lambda X: X.astype(">f8"),
    "pandas": pd.DataFrame,
    "nullable": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "Float32"}),
    "polars": lambda X: pl.DataFrame(X, orient="row"),
}
SPARSE_HOLDERS = {
    name: lambda X, name=name: sparse.csr_array(X.astype(np.int8)).asformat(name)
    for name in ["csc", "coo", "lil", "dok", "bsr", "dia"]
} | {"untidy": untidy_csr}


@each(MODELS + SAMPLERS)
@shapes
@pytest.mark.filterwarnings("ignore:Constructing a DIA", "ignore:A column-vector y")
def test_however_the_numbers_are_held(model, shape):
    X, y = data_for(model, *shape)
    X = np.abs(8 * X).astype(int)
    expected = fitted(model, X.astype(float), y).coef_
    for name, hold in HOLDERS.items():
        assert_allclose(
            fitted(model, hold(X), y).coef_, expected, atol=1e-5, err_msg=name
        )
    for held_y in y.tolist(), y[:, None], pd.Series(y), pl.Series(y), y.astype(">f8"):
        assert_same(fitted(model, X, held_y).coef_.ravel(), expected.ravel())
    assert_same(fitted(model, X > 4, y).coef_, fitted(model, 1.0 * (X > 4), y).coef_)
    if model is SAMPLERS[0]:  # "auto" takes another way to the optimum on sparse rows
        expected = fitted(model, sparse.csr_array(X), y).coef_
    for name, hold in SPARSE_HOLDERS.items():
        assert_allclose(
            fitted(model, hold(X), y).coef_, expected, atol=1e-5, err_msg=name
        )


@each(MODELS)
def test_float32_in_float32_out(model):
    X, y = data_for(model)
    X = (X + 1e5).astype(np.float32)
    model = fitted(model, X, y)
    assert model.coef_.dtype == np.float64
    for held in X, sparse.csr_array(X), pd.DataFrame(X):
        assert output(model, held).dtype == np.float32
        assert_same(output(model, held), output(model, X.astype(float)))


@each(MODELS)
@shapes
@formats
def test_constant_and_zero_columns_change_nothing(model, shape, held):
    X, y = data_for(model, *shape)
    useless = np.tile([0, 0.1, 1e9 / 3], (len(X), 1))
    padded = fitted(model, held(np.hstack([X, useless])), y, np.full(len(X), 0.3))
    assert not padded.coef_[..., -3:].any()
    assert_same(padded.coef_[..., :-3], fitted(model, X, y, 0.3).coef_)


@each(MODELS + SAMPLERS[:1])
@formats
def test_nothing_to_learn(model, held):
    X, y = data_for(model)
    flat = fitted(model, held(np.ones_like(X)), y)
    expected = np.bincount(y) / len(y) if is_classifier(model) else y.mean()
    assert_same(output(flat, X)[0], expected)
    if not is_classifier(model):
        constant = fitted(model, held(X), np.full(len(X), 0.7))
        assert not constant.coef_.any() and constant.intercept_ == 0.7


@each([m for m in REGRESSORS + SAMPLERS[:1] if not hasattr(m, "cv")])
@formats
def test_one_row(model, held):
    assert fitted(model, held([[1.0, 2.0]]), [3.0]).predict([[5, 6]]) == 3


@each(
    [m for m in REGRESSORS if getattr(m, "alpha", 0) == 0]
    + [ours.GDRegressor(batch_size=1, random_state=0)]
)
@formats
def test_a_perfect_fit_with_a_duplicate_column(model, held):
    X, _ = data_for(model)
    X, y = np.column_stack([X, X[:, 0]]), X @ [1, 2, 3, 4] + 5
    assert_same(fitted(model, held(X), y).predict(X), y)


@each(
    [
        ours.ManualLinearRegression(),
        ours.ManualRidge(1e-9),
        ours.ManualLasso(1e-9),
        ours.GDRegressor(),
    ]
)
@formats
def test_far_more_columns_than_rows(model, held):
    X, y = data_for(model, 5, 20_000)
    assert_same(fitted(model, held(X), y).predict(X), y)
