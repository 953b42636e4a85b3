"""Exact streams, and memory maps."""

import pickle
import tracemalloc

import hard_inputs
import numpy as np
import pytest
from estimators import REGRESSORS, SAMPLERS, data_for, each, fitted
from numpy.testing import assert_allclose
from oracles import exact_ridge, problem, weights
from scipy import sparse
from sklearn.base import clone

import sklearn_chapter4 as ours

STREAMERS = REGRESSORS[:4] + [
    ours.ManualRidge([1, 5], standardize=True),
    ours.ManualLasso(0.05, fit_intercept=False, positive=True),
]


@each(STREAMERS)
def test_every_prefix_equals_fit(model):
    (X, y), s = problem(80, 6, targets=2), weights(80)
    X[:, 0] += np.linspace(0, 1e3, 80) + 1e9 * model.fit_intercept
    s[[1, 40]] = 0
    stream, edges = clone(model), [0, 1, 2, 3, 5, 30, 31, 70, 80]
    for k, (start, stop) in enumerate(zip(edges, edges[1:], strict=False)):
        held = sparse.csr_array if k % 2 else np.asarray
        stream.partial_fit(held(X[start:stop]), y[start:stop], s[start:stop])
        stream = pickle.loads(pickle.dumps(stream))
        whole = fitted(model, X[:stop], y[:stop], s[:stop])
        assert_allclose(stream.coef_, whole.coef_, atol=1e-8)
        assert_allclose(stream.predict(X), whole.predict(X), atol=1e-5)


def polynomial():
    x = np.random.default_rng(0).uniform(3, 9, (120, 1))
    return x ** np.arange(1, 9), np.sin(x[:, 0])


@pytest.mark.parametrize("table", [hard_inputs.years, hard_inputs.one_hot, polynomial])
@pytest.mark.parametrize("size", [1, 25])
def test_streams_stay_accurate_on_hard_data(table, size):
    (X, y), stream = table(), ours.ManualLinearRegression()
    for start in range(0, len(X), size):
        stream.partial_fit(X[start : start + size], y[start : start + size])
    assert_allclose(stream.coef_, exact_ridge(X, y)[0], rtol=1e-6)


def test_state_depends_on_the_columns_only_and_fit_keeps_none():
    (X, y), model, sizes = problem(100, 40), ours.ManualRidge(), []
    for _ in range(6):
        sizes.append(len(pickle.dumps(model.partial_fit(X, y))))
    assert max(sizes) < sizes[0] + 100
    assert len(pickle.dumps(model.fit(X, y))) < sizes[0] / 10
    with pytest.warns(UserWarning, match="starts a new stream"):
        model.partial_fit(X[:50], y[:50])
    assert_allclose(model.coef_, ours.ManualRidge().fit(X[:50], y[:50]).coef_)
    with pytest.raises(ValueError, match="2 targets, but earlier chunks had 1"):
        model.partial_fit(X, np.column_stack([y, y]))


@each(REGRESSORS + SAMPLERS + [ours.SoftmaxClassifier()])
def test_a_memory_map_is_not_copied(model, tmp_path):
    X, y = data_for(model, 150_000, 100)
    np.save(tmp_path / "X.npy", X.astype(np.float32))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    expected = fitted(model, np.array(X), y).coef_
    tracemalloc.start()
    try:
        model = fitted(model, X, y)
        model.predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert_allclose(model.coef_, expected)
