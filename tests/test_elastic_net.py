"""The lasso and the elastic net against optimality certificates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import certified_elastic_net, cost, exact_ridge, problem, weights
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet

from sklearn_chapter4 import ManualElasticNet, ManualLasso

shapes = pytest.mark.parametrize("shape", [(40, 8), (15, 30)], ids=["tall", "wide"])
formats = pytest.mark.parametrize("held", [np.asarray, sparse.csc_array])


@shapes
@formats
@pytest.mark.parametrize("l1_ratio", [0.3, 1.0])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("positive", [False, True])
def test_equals_scikit_learn(shape, held, l1_ratio, weighted, fit_intercept, positive):
    X, y = problem(*shape, targets=2)
    s = weights(len(X)) if weighted else None
    settings = dict(l1_ratio=l1_ratio, fit_intercept=fit_intercept, positive=positive)
    model = ManualElasticNet(0.05, **settings).fit(held(X), y, s)
    reference = ElasticNet(0.05, tol=1e-14, max_iter=10**6, **settings).fit(X, y, s)
    assert_allclose(model.coef_, reference.coef_, atol=1e-7)
    assert_allclose(model.intercept_, reference.intercept_, atol=1e-7)
    assert np.array_equal(model.coef_ == 0, reference.coef_ == 0)
    assert_allclose(model.sparse_coef_.toarray(), model.coef_)


@shapes
@formats
@pytest.mark.parametrize("alpha", [1e-8, 1e-3, 1.0])
@pytest.mark.parametrize("kind", ["units", "correlated", "free"])
def test_certified_on_hard_columns(shape, held, alpha, kind):
    X, y = problem(*shape, correlation=100 if kind == "correlated" else 0.5)
    r, factors = np.random.default_rng(0), np.ones(shape[1])
    if kind == "units":
        X = (X + 10.0 ** r.integers(0, 6, shape[1])) * 10.0 ** r.integers(
            -4, 5, shape[1]
        )
    if kind == "free":
        factors = np.arange(shape[1]) % 7
    model = ManualLasso(alpha, penalty_weights=factors).fit(held(X), y)
    coef, _ = certified_elastic_net(X, y, model.coef_, alpha * factors)
    assert_allclose(model.coef_ * X.std(axis=0), coef * X.std(axis=0), atol=1e-6)


@shapes
@formats
@pytest.mark.parametrize("alpha, l1_ratio", [(0.0, 1.0), (0.0, 0.5), (0.3, 0.0)])
def test_without_l1_it_is_ridge(shape, held, alpha, l1_ratio):
    X, y = problem(*shape)
    model = ManualElasticNet(alpha, l1_ratio=l1_ratio).fit(held(X), y)
    assert_allclose(model.coef_, exact_ridge(X, y, alpha * len(X))[0], atol=1e-10)


@formats
@pytest.mark.parametrize("shape", [(200, 1500), (1300, 1100)])
def test_optimality_conditions_on_large_working_sets(held, shape):
    r = np.random.default_rng(0)
    X = sparse.random_array(shape, density=0.02, rng=r).toarray()
    X[:, 0], X[:, 1] = r.normal(size=shape[0]) + 50, X[:, 2]
    y = X[:, :60] @ r.normal(size=60) + 0.1 * r.normal(size=shape[0])
    factors = np.append(0, np.ones(shape[1] - 1))
    model = ManualLasso(1e-4, penalty_weights=factors).fit(held(X), y)
    pull = (X - X.mean(axis=0)).T @ (y - model.predict(X)) / len(X) / 1e-4
    on = model.coef_ != 0
    assert on.sum() > 100 and np.abs(pull).max() < 1 + 1e-7
    assert_allclose(pull[on], (np.sign(model.coef_) * factors)[on], atol=1e-7)


def test_the_gap_bounds_the_excess_and_a_short_fit_warns():
    X, y = problem(100, 600)
    best = ManualLasso(0.01).fit(X, y)
    with pytest.warns(ConvergenceWarning, match=r"after 1 iterations, an estimated"):
        short = ManualLasso(0.01, max_iter=1).fit(X, y)
    costs = [cost(X, y, m.coef_, m.intercept_, 0.01, 1) / 2 for m in (short, best)]
    assert 0 < costs[0] - costs[1] <= short.dual_gap_
    assert best.dual_gap_ <= 1e-10 * costs[1]


@formats
def test_warm_start_saves_rounds_and_keeps_the_earlier_array(held):
    X, y = problem(100, 600)
    model = ManualLasso(0.05, warm_start=True).fit(held(X), y)
    earlier, copy, rounds = model.coef_, model.coef_.copy(), model.n_iter_
    assert model.fit(held(X), y).n_iter_ == 1 < rounds
    model.set_params(alpha=0.5).fit(held(X), y)
    assert_allclose(model.coef_, ManualLasso(0.5).fit(X, y).coef_, atol=1e-8)
    assert np.array_equal(earlier, copy)
