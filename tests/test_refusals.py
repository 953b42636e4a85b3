"""Bad input is refused with its cause, and loses nothing."""

import pickle

import numpy as np
import pandas as pd
import pytest
from estimators import CLASSIFIERS, REGRESSORS, SAMPLERS, data_for, each, fitted, output
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone

import sklearn_chapter4 as ours

MODELS = REGRESSORS + CLASSIFIERS + SAMPLERS


def changed(values, place, value):
    values = values.astype(np.result_type(values, type(value)))
    values[place] = value
    return values


def bad_calls(X, y):
    ones, frame = np.ones(len(y)), pd.DataFrame(X, columns=list("abcd"))
    yield (changed(X, (7, 2), np.nan), y), "NaN in column 2"
    yield (sparse.csr_array(changed(X, (7, 1), -np.inf)), y), "infinity in column 1"
    yield (changed(X, (7, 2), np.nan), y, changed(ones, 7, 0.0)), "NaN in column 2"
    yield (frame.assign(c=pd.array([None, *X[1:, 2]])), y), r"NaN in column 2 \('c'\)"
    yield (changed(X, (7, 3), 1e200), y), "column 3 of X are too large"
    yield (frame.assign(c="red"), y), "not text"
    yield (X.astype(str), y), "not text"
    yield (X + 1j, y), "Complex data"
    yield (X[:, 0], y), "Expected 2D array"
    yield (X, y[1:]), "inconsistent numbers of samples"
    yield (X, changed(y, 3, np.nan)), "y contains NaN"
    yield (X, y, changed(ones, 5, -1.0)), "negative in row 5"
    yield (X, y, changed(ones, 5, np.nan)), "sample_weight contains NaN"
    yield (X, y, 0 * ones), "weight is zero"
    yield (X, y, ones[1:]), "one weight for each row"
    broken = sparse.csr_array(X)
    broken.indices[3] = 99
    yield (broken, y), "indices must be < 4"


@each(MODELS)
def test_a_refused_fit_keeps_the_earlier_one(model):
    X, y = data_for(model)
    model = fitted(model, X[:, :3], y)
    before = pickle.dumps(model)
    for arguments, message in bad_calls(X, y):
        with pytest.raises(ValueError, match=message):
            model.fit(*arguments)
        assert pickle.dumps(model) == before


@each([m for m in MODELS if hasattr(m, "partial_fit")])
def test_a_refused_chunk_keeps_the_stream(model):
    X, y = data_for(model)
    extra = {"classes": y} if isinstance(model, ours.SoftmaxClassifier) else {}
    model = clone(model).partial_fit(X, y, **extra)
    before = pickle.dumps(model)
    for bad, message in (changed(X, (7, 2), np.nan), "NaN"), (X[:, 1:], "3 features"):
        with pytest.raises(ValueError, match=message):
            model.partial_fit(bad, y)
        assert pickle.dumps(model) == before


@each(MODELS)
@pytest.mark.parametrize("held", [np.array, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("p", [4, 60])
def test_the_users_arrays_are_untouched(model, held, p):
    X, y = data_for(model, p=p)
    arrays = held(X + 20 * (np.arange(p) == 0)), y, np.arange(len(y)) % 3.0
    copies = [array.copy() for array in arrays]
    output(fitted(model, *arrays), arrays[0])
    assert all((a != b).sum() == 0 for a, b in zip(arrays, copies, strict=True))


@each(MODELS)
def test_bad_rows_at_predict(model):
    X, y = data_for(model)
    model = fitted(model, np.column_stack([X, 0 * y]), y)
    with pytest.raises(ValueError, match="NaN in column 4"):
        model.predict([[1, 2, 3, 4, np.nan]])
    with pytest.raises(ValueError, match="expecting 5 features"):
        model.predict(X)


@each(REGRESSORS)
def test_a_target_whose_square_overflows(model):
    X, y = data_for(model)
    with pytest.raises(ValueError, match="values in y are too large"):
        fitted(model, X, y * 1e200)


@pytest.mark.parametrize(
    "y, weights, message",
    [
        ([1, 1, 1, 1], None, "only one class"),
        ([0, 1, 0, 1], [1, 0, 1, 0], "only one class"),
        ([0.5, 1.5, 0.1, 1.0], None, "continuous"),
        (np.array(["a", None, "b", "a"]), None, "missing values"),
    ],
)
def test_bad_labels(y, weights, message):
    with pytest.raises(ValueError, match=message):
        ours.SoftmaxClassifier().fit(np.eye(4), y, weights)


@pytest.mark.parametrize(
    "call, way_out",
    [
        (ours.ManualRidge(solver="cholesky").fit, "sparse_cg"),
        (ours.ManualRidgeCV().fit, "cv=5"),
        (ours.ManualRidge().partial_fit, "GDRegressor"),
        (ours.GDRegressor(batch_size=1, store_path=True).fit, "Lower max_iter"),
    ],
)
def test_work_past_the_memory_limit(call, way_out):
    with pytest.raises(ValueError, match=f"GiB of memory.*{way_out}"):
        call(sparse.eye_array(10**6, format="csr"), np.arange(10**6))


def test_an_interrupted_fit_keeps_the_earlier_one():
    def interrupt(t):
        if t[0] > 200:
            raise KeyboardInterrupt
        return 1.0

    model = ours.GDRegressor(batch_size=1, warm_start=True, max_iter=2, tol=None)
    X, y = data_for(model)
    expected = model.fit(X, y).predict(X)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(schedule=interrupt, max_iter=10).fit(X, -y)
    assert_array_equal(model.predict(X), expected)
    assert model.t_ == 96
