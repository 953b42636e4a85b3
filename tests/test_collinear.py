"""Nearly collinear columns, whose flat valleys can pass for an optimum."""

import numpy as np
import pytest
from hard_inputs import years
from numpy.testing import assert_allclose
from oracles import (
    certified_elastic_net,
    cross_entropy,
    exact_ridge,
    labelled,
    problem,
    softmax_excess,
    weights,
)
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import sklearn_chapter4 as ours

formats = pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])


def with_start_and_end(X, durations):
    start = 1.7e9 + np.random.default_rng(1).uniform(0, 3e7, len(X))
    return np.column_stack([X, start, start + durations])


def padded(X, n_columns):
    """Add columns of zeros, which change the method but not the optimum."""
    return sparse.hstack([X, sparse.csr_array((len(X), n_columns))], format="csr")


@formats
def test_a_lasso_path_finds_the_duration_between_timestamps(held):
    X, y = problem(100, 2)
    durations = np.random.default_rng(2).uniform(0, 1, 100)
    X, y = with_start_and_end(X, durations), y + 6 * durations
    alphas = np.geomspace(1e6, 1e-3, 60)
    path = ours.regularization_path(ours.ManualLasso(), held(X), y, alphas=alphas)
    for alpha, coef in zip(alphas[::-6], path.coefs[::-6], strict=True):
        assert_allclose(coef, certified_elastic_net(X, y, coef, alpha)[0], atol=1e-5)
    assert path.coefs[-1, -1] > 4


@formats
@pytest.mark.parametrize("offset", [1e5, 1e7, 1e8])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_large_offsets_without_an_intercept(held, offset, l1_ratio):
    X, y = problem(100, 5)
    X = X + offset
    model = ours.ManualElasticNet(0.01, l1_ratio=l1_ratio, fit_intercept=False)
    coef, penalty = (
        model.fit(held(X), y).coef_,
        (0.01 * l1_ratio, 0.01 - 0.01 * l1_ratio),
    )
    exact, _ = certified_elastic_net(X, y, coef, *penalty, fit_intercept=False)
    assert_allclose(coef, exact, atol=1e-5)


@pytest.mark.parametrize("offset", [1e5, 1e7])
def test_conjugate_gradients_go_down_the_valley(offset):
    X, y = problem(40, 5)
    model = ours.ManualRidge(solver="sparse_cg", fit_intercept=False).fit(X + offset, y)
    exact, _ = exact_ridge(X + offset, y, 1.0, fit_intercept=False)
    assert_allclose(model.coef_, exact, atol=1e-4)


@pytest.mark.parametrize("settings", [{"batch_size": 8}, {"schedule": "inverse"}])
def test_slow_descent_warns_however_many_columns(settings):
    X, y = years()
    model = ours.GDRegressor(max_iter=50, random_state=0, **settings)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        model.fit(padded(X, 1300), y)


@pytest.mark.parametrize("seconds", [3600, 30])
@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
@pytest.mark.parametrize("solver", ["auto", "lbfgs", "gd"])
def test_softmax_finds_the_duration_however_many_columns(seconds, l1_ratio, solver):
    X, y = labelled(300, 2, 3)
    noise = np.random.default_rng(2).normal(size=300)
    X = with_start_and_end(X, seconds * (5 + y + noise))
    small = ours.SoftmaxClassifier(l1_ratio=l1_ratio).fit(X, y)
    large = ours.SoftmaxClassifier(l1_ratio=l1_ratio, solver=solver)
    large.fit(padded(X, 1300), y)

    def objective(model):
        W = model.coef_[:, :4]
        penalty = np.abs(W).sum() if l1_ratio else (W**2).sum() / 2
        return cross_entropy(X, y, W, model.intercept_) + penalty / 300

    assert objective(large) == pytest.approx(objective(small), rel=1e-8)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_softmax_with_the_hessian_of_very_sparse_rows(n_classes):
    r = np.random.default_rng(0)
    X = sparse.random_array((600, 80), density=0.03, rng=r, format="csr") * 30
    y = (
        X @ r.normal(size=(80, n_classes)) / 10 + r.gumbel(size=(600, n_classes))
    ).argmax(1)
    assert softmax_excess(ours.SoftmaxClassifier().fit(X, y), X, y) < 1e-8
    # Newton's steps show any fault in the Hessian that the optimum would forgive.
    # They come after a head start by L-BFGS, so the fit must run well past that.
    model, s = ours.SoftmaxClassifier(l1_ratio=0.5, max_iter=50, tol=None), weights(600)
    assert_allclose(
        model.fit(X, y, s).loss_curve_, model.fit(X.toarray(), y, s).loss_curve_, 1e-6
    )


@pytest.mark.parametrize("solver", ["auto", "gd"])
@pytest.mark.parametrize("kind", ["years", "copy", "outlier"])
def test_overlapping_classes_are_not_called_separable(solver, kind):
    r = np.random.default_rng(0)
    X, t = r.normal(size=(300, 2)), r.integers(1995, 2025, 300).astype(float)
    scores = 2 * X[:, 0]
    if kind == "years":
        X, scores = np.column_stack([t, t**2]), 0.02 * (t - 2010) ** 2 - 1
    elif kind == "copy":
        X[:, 1] = X[:, 0] + 1e-3 * X[:, 1]
    else:
        X[0, 0] = scores[0] = 99999
    y = scores + r.logistic(size=300) > 0
    model = ours.SoftmaxClassifier(np.inf, solver=solver).fit(X, y)
    assert softmax_excess(model, X, y) < 1e-8


@pytest.mark.parametrize("cls", [ours.ManualLassoCV, ours.ManualElasticNetCV])
def test_the_grid_looks_past_redundant_large_columns(cls):
    r = np.random.default_rng(0)
    income, Z = r.uniform(2e4, 2e5, 30), r.normal(size=(30, 2))
    y = 2e-5 * income + Z @ [2, -1] + 0.1 * r.normal(size=30)
    X = np.column_stack([income[:, None] * np.linspace(1, 2, 40), Z])
    assert cls().fit(X, y).mse_mean_.min() < 0.02
