"""Nearly collinear columns, whose flat valleys can pass for an optimum."""

import dask.array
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
from scipy.sparse.linalg import LinearOperator, lsqr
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
    # A fault in the Hessian, which the optimum would forgive, shows in more steps.
    model, s = ours.SoftmaxClassifier(l1_ratio=0.5), weights(600)
    of_sparse, of_dense = (model.fit(it, y, s).loss_curve_ for it in (X, X.toarray()))
    assert_allclose(of_sparse[-1], of_dense[-1], 1e-8)
    assert len(of_sparse) <= len(of_dense) + 3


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


@pytest.mark.parametrize("tol", [1e-12, 0.0])
@pytest.mark.parametrize("noise", [0.0, 1.0])
def test_a_tight_tol_does_not_lead_into_the_null_space(tol, noise):
    r, levels = np.random.default_rng(0), (900, 700, 5)
    X = sparse.hstack(
        [sparse.eye_array(k, format="csr")[r.integers(k, size=4000)] for k in levels]
    ).tocsr()
    y = X @ r.normal(size=X.shape[1]) + noise * r.normal(size=4000)
    mean = X.mean(axis=0)
    centred = LinearOperator(
        X.shape, lambda w: X @ w - mean @ w, lambda u: X.T @ u - mean * u.sum()
    )
    least_norm = lsqr(centred, y - y.mean(), atol=1e-14, btol=1e-14)[0]
    for model in ours.ManualLinearRegression(tol=tol), ours.ManualRidge(0, tol=tol):
        assert_allclose(model.fit(X, y).coef_, least_norm, atol=1e-9)
    descent = ours.GDRegressor(tol=tol).fit(X, y)
    assert_allclose(descent.predict(X), model.predict(X), atol=1e-6)
    assert descent.n_iter_ < 200
    assert np.linalg.norm(descent.coef_) < 1.01 * np.linalg.norm(least_norm)


def far_rows(kind, size):
    (X, y), s = problem(20, 2), np.ones(20)
    if kind == "heavy":
        s[3] = size
    elif kind == "whole row":
        X[3], y[3] = size * np.array([1.0, -2.0]), 3 * size
    elif kind == "two rows":
        X[3, 0], X[7, 1], y[3] = size, -size, 3 * size
    else:
        X[3, 0], y[3] = size, 3 * size
    if kind == "beside a lone category":
        X = np.column_stack([X, np.arange(20) == 11])
    return X, y, s


@pytest.mark.parametrize("size", [1e3, 1e6, 1e7])
@pytest.mark.parametrize(
    "kind", ["one entry", "whole row", "two rows", "heavy", "beside a lone category"]
)
@pytest.mark.filterwarnings("ignore:The best alpha")
def test_leave_one_out_equals_refits_at_a_leverage_near_one(kind, size):
    (X, y, s), alphas = far_rows(kind, size), [1e-6, 1.0]
    errors = np.empty((len(y), len(alphas)))
    for i, k in np.ndindex(errors.shape):
        kept = np.arange(len(y)) != i
        coef, intercept = exact_ridge(X[kept], y[kept], alphas[k], s[kept])
        errors[i, k] = s[i] * (y[i] - X[i] @ coef - intercept) ** 2
    search = ours.ManualRidgeCV(alphas, store_cv_results=True)
    for held in X, sparse.csr_array(X):
        assert_allclose(search.fit(held, y, s).cv_results_, errors, 1e-6)
        assert_allclose(search.mse_mean_, errors.sum(axis=0) / s.sum(), 1e-8)
    lazy = ours.ManualRidgeCV(alphas).fit(dask.array.from_array(X, (12, -1)), y, s)
    assert_allclose(lazy.mse_mean_, search.mse_mean_, 1e-8)


@pytest.mark.parametrize("shape", [(12, 3), (8, 12)])
@pytest.mark.parametrize("kind", ["one entry", "whole row"])
def test_leave_one_out_with_a_row_a_trillion_times_too_large(kind, shape):
    X, y = problem(*shape)
    X[3, slice(None) if kind == "whole row" else 0] *= 1e12
    errors = []
    for i in range(len(y)):
        coef, intercept = exact_ridge(np.delete(X, i, 0), np.delete(y, i), 1.0)
        errors.append((y[i] - X[i] @ coef - intercept) ** 2)
    assert_allclose(ours.ManualRidgeCV([1]).fit(X, y).mse_mean_, np.mean(errors), 1e-8)
