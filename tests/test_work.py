"""The work that Newton's method takes. These tests name private functions."""

import tracemalloc

import numpy as np
import pytest
from classification import assert_optimal, documents, scaled
from draws import draw
from judge import judge
from numpy.testing import assert_allclose
from oracles import cross_entropy, cross_entropy_gradient, labelled, weights
from scipy import sparse
from sklearn.datasets import (
    load_breast_cancer,
    load_digits,
    load_wine,
    make_classification,
)

from sklearn_chapter4 import (
    GDRegressor,
    GLMRegressor,
    SoftmaxClassifier,
    regularization_path,
)
from sklearn_chapter4._model.hessian import Hessian
from sklearn_chapter4._model.problem import Problem
from sklearn_chapter4._solvers.newton import inexact_step, proximal_model, solve
from sklearn_chapter4._solvers.newton.preconditioner import Blocks
from sklearn_chapter4._solvers.newton.row_kernel import RowKernel
from sklearn_chapter4._solvers.quadratic import columns


def n_entries(gradients):
    """Return how many coefficients the calls of `Problem.evaluate` covered."""
    return sum(beta.size for _, beta in gradients)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("units", [1.0, 1e6], ids=["by Cholesky", "by QR"])
def test_wide_data_is_solved_in_the_span_of_its_rows(calls, units, fit_intercept):
    (X, y), s, factors = labelled(30, 400, 3), weights(30), weights(400)
    X[1], X[:, 5], X[:, 6], factors[:1] = X[0], X[:, 5] * units, 3.0, 0.0
    model = SoftmaxClassifier(penalty_weights=factors, fit_intercept=fit_intercept)
    gradients = calls(Problem, "evaluate")
    W = model.fit(X, y, s).coef_
    assert n_entries(gradients) < 100 * len(gradients)
    of_W = cross_entropy_gradient(X, y, W, model.intercept_, s)[0]
    assert_allclose((of_W + factors * W / s.sum()) / np.abs(X).max(0), 0, atol=1e-7)
    assert model.set_params(warm_start=True).fit(X, y, s).n_iter_ <= 2


@pytest.mark.parametrize("n_classes, fit_intercept", [(2, True), (3, True), (3, False)])
def test_text_is_solved_with_a_coefficient_for_each_row(
    calls, n_classes, fit_intercept
):
    (X, y), s = documents(1500, n_classes), weights(1500)
    products = calls(RowKernel, "times")
    model = SoftmaxClassifier(10.0, fit_intercept=fit_intercept).fit(X, y, s)
    assert 0 < len(products) < 60
    assert_optimal(model, X, y, s, tol=1e-3)
    penalty = (model.coef_**2).sum() / (20 * s.sum())
    cost = cross_entropy(X, y, model.coef_, model.intercept_, s) + penalty
    assert model.loss_curve_[-1] == pytest.approx(cost, rel=1e-12)


TEXT_FITS = [(2, 1.0, 3.0), (2, 1.0, 1e3), (4, 1.0, 10.0), (3, 0.5, 10.0)]


@pytest.mark.parametrize("n_classes, l1_ratio, C", TEXT_FITS)
def test_extrapolation_saves_sweeps(calls, monkeypatch, n_classes, l1_ratio, C):
    (X, y), s = documents(1500, n_classes), weights(1500)
    # The exact solves of the slowest columns would save some of the same sweeps.
    monkeypatch.setattr(columns.ColumnModel, "_solved", lambda *given: given[3])
    batches, model = calls(columns, "sweeps"), SoftmaxClassifier(C, l1_ratio=l1_ratio)
    assert_optimal(model.fit(X, y, s), X, y, s, tol=1e-3)
    n_batches = len(batches)
    monkeypatch.setattr(columns, "_extrapolated", lambda history, _: history[-1].copy())
    model.fit(X, y, s)
    assert n_batches < 0.75 * (len(batches) - n_batches)


@pytest.mark.parametrize("n_classes, l1_ratio, C", TEXT_FITS)
def test_l1_on_text_with_twin_words_takes_few_steps(n_classes, l1_ratio, C):
    (X, y), s = documents(1500, n_classes, n_twins=100), weights(1500)
    model = SoftmaxClassifier(C, l1_ratio=l1_ratio).fit(X, y, s)
    assert model.n_iter_ < 25 and (np.diff(model.loss_curve_) < 1e-15).all()
    assert_optimal(model, X, y, s, tol=1e-3)


def test_twin_words_are_solved_without_a_matrix_of_all_words(calls):
    matrices = calls(proximal_model._Matrix, "__init__")
    SoftmaxClassifier(10.0, l1_ratio=1).fit(*documents(1500, 4, n_twins=100))
    assert max(moving.sum() for _, _, _, moving, _ in matrices) <= 250


def test_small_data_takes_a_few_exact_steps(calls):
    gradients, products = calls(Problem, "evaluate"), calls(Hessian, "times")
    assert SoftmaxClassifier().fit(*scaled(load_wine)).solver_ == "Newton"
    assert len(gradients) <= 12 and not products


@pytest.mark.parametrize("load, degree", [(load_digits, 1), (load_breast_cancer, 2)])
def test_a_preconditioner_saves_most_products(calls, monkeypatch, load, degree):
    (X, y), products = scaled(load, degree), calls(Hessian, "times")
    assert_optimal(SoftmaxClassifier().fit(X, y), X, y, tol=1e-3)
    n_products = len(products)
    monkeypatch.setattr(inexact_step, "affordable", lambda *_: (0, Blocks.NONE))
    SoftmaxClassifier().fit(X, y)
    assert n_products < (len(products) - n_products) / 2


@pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes, l1_ratio", [(2, 0), (5, 0), (5, 1)])
def test_tall_data_takes_its_hessian_from_a_sample(calls, held, n_classes, l1_ratio):
    (X, y), s = labelled(8000, 60, n_classes), weights(8000)
    X[:, 1] = X[:, 0] + 1e-3 * X[:, 1]
    X[3:, 2] = 0.0  # a column that a careless sample would miss
    matrices, gradients = calls(Hessian, "matrix"), calls(Problem, "evaluate")
    model = SoftmaxClassifier(l1_ratio=l1_ratio).fit(held(X), y, s)
    assert sum(hessian.rows.n_rows for hessian, _ in matrices) < 8 * 8000
    assert len(gradients) < 40
    assert_optimal(model, X, y, s, tol=1e-2)


def test_l1_on_wide_data_looks_at_all_columns_seldom(calls):
    (X, y), gradients = labelled(60, 5000, 2), calls(Problem, "evaluate")
    assert_optimal(SoftmaxClassifier(l1_ratio=1).fit(X, y), X, y)
    assert n_entries(gradients) < 10 * X.shape[1]


@pytest.mark.parametrize("l1_ratio", [0.5, 1])
def test_l1_with_many_classes_needs_their_joint_matrix_only_at_the_end(calls, l1_ratio):
    (X, y), matrices = labelled(1500, 90, 20), calls(proximal_model._Matrix, "__init__")
    assert_optimal(SoftmaxClassifier(l1_ratio=l1_ratio).fit(X, y), X, y, tol=1e-3)
    costs = [point.cost for _, _, point, moving, _ in matrices if moving.sum() > 1000]
    assert max(costs) < 1.001 * min(costs)


@pytest.mark.parametrize(
    "load, l1_ratio, gradients, made",
    [(load_wine, 0, 3.7, 2.7), (load_wine, 1, 4.5, 2.5), (load_digits, 0, 4, 7)],
)
def test_a_path_shares_its_work(calls, load, l1_ratio, gradients, made):
    alphas = np.geomspace(50, 0.05, 30) if l1_ratio else np.geomspace(1e4, 1e-2, 30)
    points, matrices = calls(Problem, "evaluate"), calls(Hessian, "matrix")
    regularization_path(
        SoftmaxClassifier(l1_ratio=l1_ratio), *scaled(load), alphas=alphas
    )
    assert len(points) < 30 * gradients and len(matrices) < 30 * made


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize(
    "data",
    [labelled(100, 8, 3), labelled(30, 200, 3), documents(1500, 2)],
    ids=["tall", "wide", "text"],
)
def test_an_irregular_path_equals_its_single_fits(monkeypatch, data, l1_ratio):
    monkeypatch.setattr(solve, "_STACK_ENTRIES", 1000)
    alphas, (X, y) = [100, 3, 3, 2.9999, 2.5, 0.1, 0.09], data
    path = regularization_path(
        SoftmaxClassifier(l1_ratio=l1_ratio), X, y, alphas=alphas
    )
    for alpha, W, b in zip(alphas, path.coefs, path.intercepts, strict=True):
        model = SoftmaxClassifier(1 / alpha, l1_ratio=l1_ratio).fit(X, y)
        scores = model.decision_function(X).reshape(len(y), -1)
        assert_allclose(X @ W.T + b, scores, atol=1e-3)


def test_the_work_does_not_jump_with_one_more_column(calls):
    products, counts = calls(Hessian, "times"), []
    for p in 149, 150, 260:
        shape = dict(n_informative=p // 4, n_redundant=p // 10, n_classes=10)
        SoftmaxClassifier().fit(*make_classification(5000, p, **shape, random_state=0))
        counts.append(len(products) - sum(counts))
    assert max(counts) < 50


def test_many_classes_hold_few_arrays_of_scores():
    r = np.random.default_rng(0)
    X, y = r.normal(size=(30_000, 10)), r.integers(100, size=30_000)
    tracemalloc.start()
    SoftmaxClassifier().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3.5 * 30_000 * 100 * 8


@pytest.mark.parametrize("family", ["poisson", "gamma"])
def test_a_factor_with_many_levels_takes_few_steps(family):
    r = np.random.default_rng(0)
    levels = r.permutation(3000) % 300
    X = sparse.csr_array(np.eye(300)[levels, 1:])
    y = 1 + r.poisson(np.exp(1 + r.normal(size=300))[levels])
    model = GLMRegressor(family=family).fit(X, y)
    means = np.bincount(levels, y) / 10
    assert_allclose(model.predict(X), means[levels], rtol=1e-4)
    assert model.n_iter_ <= 12


def test_a_collapsing_huber_epsilon_takes_few_products(calls):
    r = np.random.default_rng(0)
    X, s = r.normal(size=(300, 165)), r.exponential(size=300)
    y, products = X[:, 0] + r.standard_t(2, 300), calls(Hessian, "times")
    with pytest.warns(UserWarning, match="epsilon"):
        model = GDRegressor(loss="huber").fit(X, y, s)
    assert len(products) < 10_000 and judge(model, X, y, s).is_within()


def test_a_weak_l1_penalty_on_wide_data_keeps_few_coefficients_on_the_way(calls):
    (X, y), gradients = labelled(100, 400, 5), calls(Problem, "evaluate")
    model = SoftmaxClassifier(1e6, l1_ratio=1).fit(X, y)
    most = max(np.count_nonzero(beta) for _, beta in gradients)
    assert most < 2 * np.count_nonzero(model.coef_) and judge(model, X, y).is_within()


def test_rough_steps_do_not_crawl():
    problem = draw(3, 54)
    assert "on sparse 1200 x 1100, counts" in problem.description
    assert problem.fit().n_iter_ < 30
