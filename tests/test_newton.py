"""The classifier's solvers: hard optima, every form of the problem, and their work."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import (
    cross_entropy,
    cross_entropy_gradient,
    labelled,
    weights,
)
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.optimize import minimize
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.preprocessing import PolynomialFeatures, normalize, scale

from sklearn_chapter4 import SoftmaxClassifier, SoftmaxClassifierCV, regularization_path
from sklearn_chapter4._solvers.newton import objective, row_kernel, solve, sparse_step
from sklearn_chapter4._solvers.newton.hessian import Hessian
from sklearn_chapter4._solvers.newton.preconditioners import ClassBlocks, LowRank
from sklearn_chapter4._solvers.newton.row_span import RowSpan
from sklearn_chapter4._solvers.newton.sample import draw


@pytest.fixture
def work(monkeypatch):
    """Count gradients, the entries of beta that they cover, and what else is made."""
    counts = Counter()

    def count(owner, name, label):
        original = getattr(owner, name)

        def counting(self, *args, **kwargs):
            counts[label] += 1
            counts["entries"] += args[0].size if label == "gradients" else 0
            return original(self, *args, **kwargs)

        monkeypatch.setattr(owner, name, counting)

    for view in objective.Table, objective.Passes, row_kernel.RowKernel:
        count(view, "evaluate", "gradients")
    for made in Hessian, ClassBlocks, LowRank, RowSpan, row_kernel.RowKernel:
        count(made, "__init__", made.__name__)
    count(sparse_step.SweepingModel, "_combined", "sweeps")
    return counts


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


def newton_decrement(model, X, y):
    """Return the cost and its excess, from long floats and a QR factorisation."""
    long, (n, p), K = np.longdouble, X.shape, len(model.coef_)
    scores = X.astype(long) @ model.coef_.T + model.intercept_
    scores = np.hstack([0 * scores, scores]) if K == 1 else scores
    Y = np.eye(scores.shape[1])[y]
    odds = np.exp(scores - (scores * Y).sum(axis=1, keepdims=True)) * (1 - Y)
    against = odds.sum(axis=1, keepdims=True)
    slopes, P = (odds - Y * against) / (1 + against), (odds + Y) / (1 + against)
    Z = np.column_stack([np.ones(n), X - X.mean(axis=0)])
    gradient = slopes[:, -K:].T @ Z + np.insert(model.coef_, 0, 0, axis=1) / model.C
    roots = np.sqrt(P)[:, :, None] * (np.eye(P.shape[1]) - P[:, None, :])
    A = np.einsum("ijk,ia->ijka", roots[:, :, -K:].astype(float), Z)
    l2 = np.tile(np.append(1e-15, np.full(p, 1 / model.C)), K)
    R = np.linalg.qr(np.vstack([A.reshape(-1, l2.size), np.diag(np.sqrt(l2))]), "r")
    half = solve_triangular(R, gradient.ravel().astype(float), trans="T")
    cost = np.log1p(against).sum() + (model.coef_**2).sum() / (2 * model.C)
    return float(cost) / n, half @ half / (2 * n)


@pytest.mark.parametrize("load, p", [(load_wine, 13), (load_breast_cancer, 18)])
def test_raw_cubic_features_reach_the_optimum(load, p):
    X, y = load(return_X_y=True)
    X = PolynomialFeatures(3, include_bias=False).fit_transform(X[:, :p])
    model = SoftmaxClassifier().fit(X, y)
    cost, excess = newton_decrement(model, X, y)
    assert excess < 1e-8 * cost
    model.coef_ *= 1.01  # and the measure does notice a model that is a little off
    model.intercept_ *= 1.01
    assert newton_decrement(model, X, y)[1] > 1e-6 * cost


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


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("units", [1.0, 1e6], ids=["by Cholesky", "by QR"])
def test_wide_data_is_solved_in_the_span_of_its_rows(work, units, fit_intercept):
    (X, y), s, factors = labelled(30, 400, 3), weights(30), weights(400)
    X[1], X[:, 5], X[:, 6], factors[:1] = X[0], X[:, 5] * units, 3.0, 0.0
    model = SoftmaxClassifier(penalty_weights=factors, fit_intercept=fit_intercept)
    W = model.fit(X, y, s).coef_
    assert work["RowSpan"] == 1 and work["entries"] < 100 * work["gradients"]
    of_W = cross_entropy_gradient(X, y, W, model.intercept_, s)[0]
    assert_allclose((of_W + factors * W / s.sum()) / np.abs(X).max(0), 0, atol=1e-7)
    assert model.set_params(warm_start=True).fit(X, y, s).n_iter_ <= 2


@pytest.mark.parametrize("n_classes, fit_intercept", [(2, True), (3, True), (3, False)])
def test_text_is_solved_with_a_coefficient_for_each_row(work, n_classes, fit_intercept):
    (X, y), s = documents(1500, n_classes), weights(1500)
    model = SoftmaxClassifier(10.0, fit_intercept=fit_intercept).fit(X, y, s)
    assert work["RowKernel"] == 1 and work["gradients"] < 60
    assert_optimal(model, X, y, s, tol=1e-3)
    penalty = (model.coef_**2).sum() / (20 * s.sum())
    cost = cross_entropy(X, y, model.coef_, model.intercept_, s) + penalty
    assert model.loss_curve_[-1] == pytest.approx(cost, rel=1e-12)


@pytest.mark.parametrize(
    "n_classes, l1_ratio, C, most_sweeps",
    [(2, 1.0, 3.0, 100), (2, 1.0, 1e3, 400), (4, 1.0, 10.0, 300), (3, 0.5, 10.0, 200)],
)
def test_l1_on_text_needs_few_sweeps(work, n_classes, l1_ratio, C, most_sweeps):
    (X, y), s = documents(1500, n_classes, n_twins=100), weights(1500)
    model = SoftmaxClassifier(C, l1_ratio=l1_ratio).fit(X, y, s)
    assert 0 < work["sweeps"] < most_sweeps, work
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


def test_small_data_takes_a_few_newton_steps(work):
    assert SoftmaxClassifier().fit(*scaled(load_wine)).solver_ == "Newton"
    assert work["gradients"] <= 12, work


@pytest.mark.parametrize(
    "load, degree, made",
    [(load_digits, 1, "ClassBlocks"), (load_breast_cancer, 2, "LowRank")],
)
def test_a_rough_preconditioner_saves_most_gradients(work, load, degree, made):
    X, y = scaled(load, degree)
    model = SoftmaxClassifier().fit(X, y)
    assert work[made] and not work["Hessian"] and work["gradients"] < 40, work
    assert_optimal(model, X, y, tol=1e-3)


@pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes, l1_ratio", [(2, 0), (5, 0), (5, 1)])
def test_tall_data_takes_its_hessian_from_a_sample(
    work, monkeypatch, held, n_classes, l1_ratio
):
    monkeypatch.setattr(objective, "MAX_TABLE_ENTRIES", 0)
    (X, y), s = labelled(8000, 30, n_classes), weights(8000)
    X[:, 1] = X[:, 0] + 1e-3 * X[:, 1]
    X[3:, 2] = 0.0  # a column that a careless sample would miss
    model = SoftmaxClassifier(l1_ratio=l1_ratio).fit(held(X), y, s)
    assert work["Hessian"] + work["ClassBlocks"] < 15 and work["gradients"] < 70, work
    assert_optimal(model, X, y, s, tol=1e-2)


def test_a_draw_is_unbiased_and_keeps_the_large():
    sizes = np.random.default_rng(0).lognormal(0, 2, 5000)
    drawn, chances = draw(sizes, 300)
    assert 270 < drawn.sum() <= 300 and drawn[sizes.argsort()[-20:]].all()
    assert (sizes / chances)[drawn].sum() == pytest.approx(sizes.sum(), rel=0.01)


def test_l1_on_wide_data_looks_at_all_columns_seldom(work):
    X, y = labelled(60, 5000, 2)
    assert_optimal(SoftmaxClassifier(l1_ratio=1).fit(X, y), X, y)
    assert work["entries"] < 10 * X.shape[1], work


def test_l1_with_many_classes_starts_without_a_hessian(work):
    X, y = scaled(load_digits)
    assert_optimal(SoftmaxClassifier(l1_ratio=1).fit(X, y), X, y, tol=1e-3)
    assert work["Hessian"] <= 4, work


@pytest.mark.parametrize(
    "load, l1_ratio, gradients, made",
    [(load_wine, 0, 3.2, 1.4), (load_wine, 1, 4, 2.5), (load_digits, 0, 9, 0.7)],
)
def test_a_path_shares_its_work(work, load, l1_ratio, gradients, made):
    alphas = np.geomspace(50, 0.05, 30) if l1_ratio else np.geomspace(1e4, 1e-2, 30)
    regularization_path(
        SoftmaxClassifier(l1_ratio=l1_ratio), *scaled(load), alphas=alphas
    )
    assert work["gradients"] < 30 * gradients, work
    assert work["Hessian"] + work["ClassBlocks"] < 30 * made, work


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
