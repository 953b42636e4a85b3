"""The lasso and the elastic net against optimality certificates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import certified_elastic_net, cost, exact_ridge, problem, weights
from scipy import sparse
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, Lasso

from sklearn_chapter4 import (
    ManualElasticNet,
    ManualLasso,
    ManualLassoCV,
    ManualRidge,
    SoftmaxClassifier,
    regularization_path,
)
from sklearn_chapter4._solvers.lasso import polish
from sklearn_chapter4._solvers.lasso.coordinate_descent import CoordinateDescent
from sklearn_chapter4._solvers.quadratic import cholesky, columns
from sklearn_chapter4._solvers.quadratic import gram as quadratic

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
    with pytest.warns(ConvergenceWarning, match=r"after 1 iteration, about"):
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


def relative_gap(X, y, coef, alpha, l1_ratio=1.0, positive=False):
    """The textbook's duality gap, with the L2 term as extra rows."""
    l1, l2 = alpha * l1_ratio, alpha * (1 - l1_ratio)
    r = y - X @ coef
    r = (r - r.mean()) / np.sqrt(len(y))
    g = X.T @ r / np.sqrt(len(y)) - l2 * coef
    s = min(1, l1 / (g if positive else np.abs(g)).max())
    squares = r @ r + l2 * coef @ coef
    dual = s * r @ y / np.sqrt(len(y)) - s**2 * squares / 2
    return 1 - dual / (squares / 2 + l1 * np.abs(coef).sum())


def largest_alpha(X, y):
    return np.abs(X.T @ (y - y.mean())).max() / len(y)


@pytest.mark.parametrize("seed", range(30))
def test_dependent_columns_reach_the_optimum(seed):
    r = np.random.default_rng(seed)
    n, p = r.choice([12, 60]), r.choice([10, 40, 150])
    X = [
        r.normal(size=(n, p // 3))[:, r.integers(p // 3, size=p)],
        np.hstack([np.eye(5)[r.integers(5, size=n)] for _ in range(p // 5)]),
        r.uniform(-1, 1, (n, 1)) ** np.arange(1, p + 1),
    ][seed % 3]
    y = X[:, :5] @ r.normal(size=5) + 0.1 * r.normal(size=n)
    alpha, ratio = largest_alpha(X, y) * 10.0 ** -r.integers(1, 5), r.choice([0.9, 1])
    model = ManualElasticNet(alpha, l1_ratio=ratio)
    path = regularization_path(model, X, y, alphas=alpha * np.geomspace(100, 1, 10))
    for coef in model.fit(X, y).coef_, path.coefs[-1]:
        assert relative_gap(X, y, coef, alpha, ratio) < 1e-8


@formats
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [(200, 20), (60, 300), (1200, 1100)])
@pytest.mark.parametrize("tol", [1e-3, 1e-6])
def test_a_tol_is_no_looser_than_in_scikit_learn(held, seed, shape, tol):
    r = np.random.default_rng(seed)
    X = r.random(shape) * (r.random(shape) < 15 / shape[1])
    y = X[:, :10] @ r.normal(size=10) + 0.3 * r.normal(size=shape[0])
    alpha, X = largest_alpha(X, y) / 10, held(X)
    best = Lasso(alpha, tol=1e-14, max_iter=10**6).fit(X, y).coef_
    ours, theirs = (
        np.abs(model(alpha, tol=tol, max_iter=10**6).fit(X, y).coef_ - best).max()
        for model in (ManualLasso, Lasso)
    )
    assert ours <= max(theirs, 1e-12)


def test_the_factor_follows_appends_and_drops():
    X, _ = problem(40, 12)
    gram, factor, w = X.T @ X, cholesky.Factor.empty(12), np.ones(12)
    order = np.random.default_rng(0).permutation(12)
    for j in order:
        cholesky.append(factor, gram, j, 0.5)
    w[order[[0, 4, 5, 11]]] = 0
    cholesky.drop_zeros(factor, w)
    held, R = order[w[order] != 0], np.triu(factor.R[:8, :8])
    assert np.array_equal(factor.features[: factor.counts[cholesky.SIZE]], held)
    assert_allclose(R.T @ R, gram[np.ix_(held, held)] + 0.5 * np.eye(8), atol=1e-10)


# The tests below count work, so that a broken accelerator fails them.


@pytest.mark.parametrize(
    "shape, l1_ratio, most_calls, most_operations",
    [
        ((300, 150), 1.0, 1, 550),
        ((300, 150), 0.5, 1, 3000),
        ((80, 900), 1.0, 25, 1200),
        ((80, 900), 0.5, 30, 7500),
    ],
)
def test_a_path_keeps_its_factor_and_is_seldom_mended(
    monkeypatch, calls, shape, l1_ratio, most_calls, most_operations
):
    follow_path, operations = quadratic.follow_path, []

    def counted(products, factor, *rest):
        before = factor.counts[cholesky.OPERATIONS]
        outcome = follow_path(products, factor, *rest)
        operations.append(factor.counts[cholesky.OPERATIONS] - before)
        return outcome

    monkeypatch.setattr(quadratic, "follow_path", counted)
    mended = calls(CoordinateDescent, "iterates")
    X, y = problem(*shape, correlation=2)
    alphas = largest_alpha(X, y) / l1_ratio * np.geomspace(1, 1e-3, 100)
    path = regularization_path(ManualElasticNet(l1_ratio=l1_ratio), X, y, alphas=alphas)
    for alpha, coef in zip(alphas, path.coefs, strict=True):
        assert relative_gap(X, y, coef, alpha, l1_ratio) < 1e-9
    assert len(operations) <= most_calls and len(mended) <= most_calls // 3
    assert sum(operations) <= most_operations


def test_crawling_sweeps_are_finished_exactly_from_the_gram_matrix(calls):
    X, y = problem(200, 30)
    X += 10 * X[:, :1]
    sweeps, polished = calls(quadratic, "sweeps"), calls(polish, "_checked")
    model = ManualLasso(1e-2).fit(X, y)
    assert model.n_iter_ == 1 and not polished
    assert sum(budget for *_, budget, _ in sweeps) < 1e6
    assert relative_gap(X, y, model.coef_, 1e-2) < 1e-8


def test_easy_sweeps_need_no_factor(calls):
    X, y = problem(3000, 500, correlation=0)
    exact = calls(quadratic, "follow_path")
    assert ManualLasso(1e-2).fit(X, y).n_iter_ == 1 and not exact


def blurred_spikes(n):
    r, offsets = np.random.default_rng(0), np.arange(-8, 9)
    X = sparse.diags_array(np.exp(-(offsets**2) / 8), offsets=offsets, shape=(n, n))
    y = X @ (r.uniform(10, 100, n) * (r.random(n) < 0.1)) + r.normal(size=n)
    return X.tocsc()[:, r.permutation(n)], y


@pytest.mark.parametrize("positive", [False, True])
def test_columns_that_overlap_with_their_neighbours(positive):
    X, y = blurred_spikes(1000)
    model = ManualLasso(1e-4, positive=positive).fit(X, y)
    assert relative_gap(X, y, model.coef_, 1e-4, positive=positive) < 1e-8


@pytest.mark.parametrize("alpha", [1.0, 0.1, 0.01, 1e-4])
@pytest.mark.parametrize("positive", [False, True])
def test_an_easy_fit_does_not_compile_the_active_set(calls, alpha, positive):
    X, y = load_diabetes(return_X_y=True)
    exact = calls(quadratic, "follow_path")
    coef = ManualLasso(alpha, positive=positive).fit(X, y).coef_
    assert relative_gap(X, y, coef, alpha, positive=positive) < 1e-8
    signs = [int(positive)] * 10
    SoftmaxClassifier(1 / alpha, l1_ratio=1, monotonic_cst=signs).fit(X, y > 140)
    assert not exact


@formats
def test_a_support_wider_than_the_rows_is_solved_by_rows(calls, held):
    X, y = problem(30, 3000, correlation=0)
    batches = calls(columns, "sweeps")
    coef = ManualRidge(1.0, positive=True).fit(held(X), y).coef_
    r = y - X @ coef
    assert np.count_nonzero(coef) > 600
    assert_allclose(coef, np.maximum(X.T @ (r - r.mean()), 0), atol=1e-7)
    assert len(batches) <= 70


def test_sparse_sweeps_are_extrapolated(calls):
    r = np.random.default_rng(0)
    X = sparse.random_array((1600, 3000), density=0.003, rng=r, format="csr")
    y = X[:, :200] @ r.normal(size=200) + 0.3 * r.normal(size=1600)
    alpha, batches = largest_alpha(X, y) / 100, calls(columns, "sweeps")
    assert relative_gap(X, y, ManualLasso(alpha).fit(X, y).coef_, alpha) < 1e-8
    assert len(batches) <= 100


@pytest.mark.parametrize("hidden", [0, 1])
def test_the_default_grid_goes_deep_only_for_a_weak_column_that_helps(hidden):
    r = np.random.default_rng(0)
    x, twin, noise = r.normal(size=(3, 300))
    X = np.tanh(x)[:, None] ** np.arange(1, 31)
    X = np.column_stack([X / X.std(axis=0), x, x + 1e-5 * twin])
    model = ManualLassoCV().fit(X, x + hidden * twin + 0.3 * noise)
    assert model.mse_mean_.min() < 0.12
    assert (model.alphas_[0] / model.alphas_[-1] > 1e4) == hidden
