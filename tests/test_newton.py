"""Newton's method: hard optima, every form of the problem, and the work it takes."""

import tracemalloc

import numpy as np
import outside_data
import pytest
from certificate import cost_and_excess
from datasets import word_counts
from numpy.testing import assert_allclose
from oracles import cross_entropy, cross_entropy_gradient, labelled, weights
from scipy import sparse
from scipy.optimize import minimize
from sklearn.datasets import (
    load_breast_cancer,
    load_digits,
    load_wine,
    make_classification,
)
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import PolynomialFeatures, normalize, scale

from sklearn_chapter4 import (
    GDRegressor,
    GLMRegressor,
    SoftmaxClassifier,
    SoftmaxClassifierCV,
    regularization_path,
)
from sklearn_chapter4._model.hessian import Hessian
from sklearn_chapter4._model.problem import Problem
from sklearn_chapter4._solvers.newton import proximal_model, solve
from sklearn_chapter4._solvers.newton.row_kernel import RowKernel
from sklearn_chapter4._solvers.quadratic import columns


def scaled(load, degree=1):
    X, y = load(return_X_y=True)
    return scale(PolynomialFeatures(degree, include_bias=False).fit_transform(X)), y


def documents(n, n_classes, p=6000, n_twins=0):
    """Word counts by Zipf's law, weighted as in tf-idf, and their topics."""
    r = np.random.default_rng(0)
    shares = 1 / np.arange(10, p + 10)
    words = r.choice(p, 40 * n, p=shares / shares.sum())
    X = sparse.csr_array(
        (np.log(10.0 + words), (np.arange(40 * n) // 40, words)), (n, p)
    )
    twins = X[:, 200 : 200 + n_twins].copy()
    twins.data *= 1 + 1e-5 * r.normal(size=twins.nnz)
    X = normalize(sparse.hstack([X, twins], format="csr"))
    scores = 5 * X @ r.normal(size=(X.shape[1], n_classes))
    return X, (scores - scores.mean(axis=0) + r.gumbel(size=scores.shape)).argmax(
        axis=1
    )


def assert_optimal(model, X, y, s=None, tol=1e-4):
    """The penalty's subgradient must cancel the loss's gradient."""
    W, ratio, total = model.coef_, model.l1_ratio, len(y) if s is None else s.sum()
    of_W, of_b = cross_entropy_gradient(X, y, W, model.intercept_, s)
    pull = -of_W * model.C * total - (1 - ratio) * W
    assert_allclose(pull[W != 0], ratio * np.sign(W[W != 0]), atol=tol)
    assert np.abs(pull[W == 0]).max(initial=0) <= ratio + tol
    assert_allclose(of_b * model.fit_intercept, 0, atol=1e-5)


@pytest.mark.parametrize("load, p", [(load_wine, 13), (load_breast_cancer, 18)])
def test_raw_cubic_features_reach_the_optimum(load, p):
    X, y = load(return_X_y=True)
    X = PolynomialFeatures(3, include_bias=False).fit_transform(X[:, :p])
    model = SoftmaxClassifier().fit(X, y)
    cost, excess = cost_and_excess(model, X, y)
    assert excess < 1e-8 * cost
    model.coef_ *= 1.01  # and the measure does notice a model that is a little off
    model.intercept_ *= 1.01
    assert cost_and_excess(model, X, y)[1] > 1e-6 * cost


def test_two_timestamps_under_a_weak_elastic_net():
    r = np.random.default_rng(0)
    Z, s = r.normal(size=(1000, 7)), np.exp(3 * r.normal(size=1000))
    y = (Z[:, 1:] @ r.normal(size=(6, 9)) + r.gumbel(size=(1000, 9))).argmax(axis=1)
    units = np.diag([1e7, 100, 1, 1, 1, 1, 1])
    units[0, 1] = 1e7  # the second column is the first, and a few minutes more
    origin = np.array([1.7e9, 1.7e9, 0, 0, 0, 0, 0])
    X, strength = origin + Z @ units, 1 / (1e4 * s.sum())
    Z = (X - origin) @ np.linalg.inv(units)

    def cost(V, b):  # V applies to Z, on which the problem is an easy one
        W = V @ np.linalg.inv(units).T
        pull = (np.sign(W) + W) / 2 @ np.linalg.inv(units)
        of_V, of_b = cross_entropy_gradient(Z, y, V, b, s)
        penalty = strength * (np.abs(W) + W**2 / 2).sum() / 2
        slopes = np.append(of_V + strength * pull, of_b)
        return cross_entropy(Z, y, V, b, s) + penalty, slopes

    best = minimize(
        lambda v: cost(v[:63].reshape(9, 7), v[63:]), np.zeros(72), jac=True, tol=1e-8
    )
    model = SoftmaxClassifier(1e4, l1_ratio=0.5).fit(X, y, s)
    reached = cost(model.coef_ @ units.T, model.intercept_ + model.coef_ @ origin)[0]
    assert best.fun * (1 - 1e-6) < reached < best.fun * (1 + 1e-8)


def assert_within_promise(model, X, y, s=None):
    cost, excess = cost_and_excess(model, X, y, s)
    assert excess < 1e-8 * cost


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


@pytest.mark.parametrize(
    "n_classes, l1_ratio, C, most_sweeps",
    [(2, 1.0, 3.0, 100), (2, 1.0, 1e3, 600), (4, 1.0, 10.0, 300), (3, 0.5, 10.0, 200)],
)
def test_l1_on_text_needs_few_sweeps(calls, n_classes, l1_ratio, C, most_sweeps):
    (X, y), s = documents(1500, n_classes, n_twins=100), weights(1500)
    batches = calls(columns, "sweeps")
    model = SoftmaxClassifier(C, l1_ratio=l1_ratio).fit(X, y, s)
    assert 6 * len(batches) < most_sweeps
    assert model.n_iter_ < 50 and (np.diff(model.loss_curve_) < 1e-15).all()
    assert_optimal(model, X, y, s, tol=1e-3)


def test_l1_on_text_finds_the_time_between_two_timestamps():
    (X, y), r = documents(1500, 2), np.random.default_rng(1)
    start, minutes = r.uniform(1.7e9, 1.8e9, 1500), 60 * (y + r.normal(size=1500))
    costs = []
    for second in start + minutes, minutes:
        both = sparse.hstack([X, np.column_stack([start, second])], format="csr")
        model = SoftmaxClassifier(3.0, l1_ratio=1, penalty_weights=[1] * 6000 + [0, 0])
        costs.append(model.fit(both, y).loss_curve_[-1])
    assert costs[0] == pytest.approx(costs[1], rel=1e-8)


def test_small_data_takes_a_few_exact_steps(calls):
    gradients, products = calls(Problem, "evaluate"), calls(Hessian, "times")
    assert SoftmaxClassifier().fit(*scaled(load_wine)).solver_ == "Newton"
    assert len(gradients) <= 12 and not products


@pytest.mark.parametrize("load, degree", [(load_digits, 1), (load_breast_cancer, 2)])
def test_a_preconditioner_saves_most_products(calls, load, degree):
    (X, y), products = scaled(load, degree), calls(Hessian, "times")
    model = SoftmaxClassifier().fit(X, y)
    assert len(products) < 70
    assert_optimal(model, X, y, tol=1e-3)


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
def test_l1_with_many_classes_needs_no_matrix_of_them_all(calls, l1_ratio):
    (X, y), matrices = labelled(1500, 90, 20), calls(proximal_model._Matrix, "__init__")
    assert_optimal(SoftmaxClassifier(l1_ratio=l1_ratio).fit(X, y), X, y, tol=1e-3)
    assert max(call[3].sum() for call in matrices) < 1000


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


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("kind", ["ordinary", "mixed units", "wide", "text"])
def test_the_default_grid_holds_the_best_alpha(kind, l1_ratio):
    r = np.random.default_rng(0)
    X = r.normal(size=(60, 300) if kind == "wide" else (100, 12))
    X[:, :30] += r.normal(size=(len(X), 1))
    y = 2 * X[:, 1] + r.logistic(size=len(X)) > 0
    X = X * 1e4 ** (np.arange(12) % 3 - 1.0)[::-1] if kind == "mixed units" else X
    X, y = documents(600, 2, p=2000) if kind == "text" else (X, y)
    model = SoftmaxClassifierCV(l1_ratio=l1_ratio, cv=3).fit(X, y)
    assert model.alphas_[-1] < model.alpha_ < model.alphas_[0]


def test_the_work_does_not_jump_with_one_more_column(calls):
    products, counts = calls(Hessian, "times"), []
    for p in 149, 150, 260:
        shape = dict(n_informative=p // 4, n_redundant=p // 10, n_classes=10)
        SoftmaxClassifier().fit(*make_classification(5000, p, **shape, random_state=0))
        counts.append(len(products) - sum(counts))
    assert max(counts) < 50


def test_columns_far_from_zero_without_an_intercept():
    r = np.random.default_rng(0)
    X, y = r.normal(size=(500, 150)) + 100, r.integers(20, size=500)
    model = SoftmaxClassifier(fit_intercept=False).fit(X, y)
    slopes = 500 * cross_entropy_gradient(X, y, model.coef_, 0.0)[0] + model.coef_
    # The penalty alone curves the summed loss by 1, which bounds the gap. Along the
    # columns' common offset the curvature is a million times that.
    slopes -= 0.999 * slopes.mean(axis=1, keepdims=True)
    assert (slopes**2).sum() / 2 < 1e-8 * 500 * model.loss_curve_[-1]


def test_raw_word_counts():
    X, y = word_counts()
    rows = np.flatnonzero((y == 2) | (y == 3))[::2]
    X, y = X[rows].astype(float), y[rows] - 2
    model = SoftmaxClassifier().fit(X, y)
    slopes = len(y) * cross_entropy_gradient(X, y, model.coef_, model.intercept_)[0]
    gap_bound = ((slopes + model.coef_) ** 2).sum() / 2
    assert gap_bound < 1e-6 * len(y) * model.loss_curve_[-1] and model.n_iter_ < 40


def test_many_classes_hold_few_arrays_of_scores():
    r = np.random.default_rng(0)
    X, y = r.normal(size=(30_000, 10)), r.integers(100, size=30_000)
    tracemalloc.start()
    SoftmaxClassifier().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3.5 * 30_000 * 100 * 8


def test_too_many_coefficients_are_refused():
    X = sparse.csr_array((np.ones(300), (np.arange(300), np.arange(300))), (300, 2**22))
    with pytest.raises(ValueError, match="limit for one work array"):
        SoftmaxClassifier().fit(X, np.arange(300) % 100)


def caravan():
    import pandas

    frame = pandas.read_csv(outside_data.path("caravan.csv.gz"))
    y, coded = frame.pop("Purchase") == "Yes", ["MOSTYPE", "MOSHOOFD", "MGEMLEEF"]
    return pandas.get_dummies(frame, columns=coded, dtype=float), y.to_numpy()


def test_l1_on_nested_categories():
    X, y = caravan()
    X, _, y, _ = train_test_split(X.to_numpy(), y, stratify=y, random_state=0)
    model = SoftmaxClassifier(alpha=0.2, l1_ratio=1, standardize=True).fit(X, y)
    assert model.loss_curve_[-1] == pytest.approx(0.185432, abs=1e-6)
    assert_within_promise(model, X, y)


def test_an_l1_search_on_all_dummies_of_a_category_is_quiet():
    X, y = caravan()
    search = SoftmaxClassifierCV(l1_ratio=1).fit(scale(X.filter(like="MOSTYPE")), y)
    assert search.score_mean_.max() > search.score_mean_[0]


def test_l1_on_sparse_counts_with_wild_weights():
    r = np.random.default_rng(0)
    X, y = sparse.csr_array(r.poisson(0.1, (200, 300)) * 1.0), r.integers(5, size=200)
    s = 10 ** r.uniform(-3, 3, 200)
    model = SoftmaxClassifier(l1_ratio=1).fit(X, y, s)
    assert_optimal(model, X, y, s, tol=1e-2)
    assert model.n_iter_ < 60


def test_l1_with_the_huber_loss_on_wide_data_in_mixed_units():
    r = np.random.default_rng(0)
    X = r.normal(size=(100, 280))
    y = X[:, :10].sum(axis=1) + r.standard_t(2, 100)
    X *= 10 ** r.uniform(-2, 2, 280)
    model = GDRegressor(loss="huber", epsilon=1.0, alpha=0.1, l1_ratio=1).fit(X, y)
    slopes = (y - model.predict(X)).clip(-1, 1) @ X / 100 / 0.1
    assert_allclose(
        slopes[model.coef_ != 0], np.sign(model.coef_[model.coef_ != 0]), 1e-3
    )
    assert np.abs(slopes).max() < 1 + 1e-3


def test_l1_with_an_even_number_of_classes_does_not_depend_on_the_order_of_rows():
    (X, y), order = labelled(300, 8, 4), np.random.default_rng(0).permutation(300)
    one, other = (
        SoftmaxClassifier(l1_ratio=1).fit(X[rows], y[rows]).coef_
        for rows in (slice(None), order)
    )
    assert np.any(
        np.sort(one, axis=0)[1] < np.sort(one, axis=0)[2]
    )  # there is a choice
    assert_allclose(one, other, atol=1e-5)


@pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("model", [SoftmaxClassifier(np.inf), GLMRegressor()])
def test_dependent_columns_get_the_least_norm(model, held):
    r = np.random.default_rng(0)
    x, dummies = r.normal(size=(400, 1)), np.eye(4)[r.integers(4, size=400)]
    W = model.fit(held(np.hstack([x, 3 * x, dummies])), r.integers(3, size=400)).coef_.T
    assert_allclose(W[1], 3 * W[0], atol=1e-12)
    assert_allclose(W[2:].sum(axis=0), 0, atol=1e-12)
