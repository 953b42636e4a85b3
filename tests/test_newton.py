"""Newton's method reaches hard optima."""

import numpy as np
import outside_data
import pytest
from certificate import cost_and_excess
from classification import assert_optimal, documents
from datasets import word_counts
from numpy.testing import assert_allclose
from oracles import cross_entropy, cross_entropy_gradient, labelled
from scipy import sparse
from scipy.optimize import minimize
from sklearn.datasets import (
    load_breast_cancer,
    load_wine,
)
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import PolynomialFeatures, scale

from sklearn_chapter4 import (
    GDRegressor,
    GLMRegressor,
    SoftmaxClassifier,
    SoftmaxClassifierCV,
)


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


def test_l1_on_text_finds_the_time_between_two_timestamps():
    (X, y), r = documents(1500, 2), np.random.default_rng(1)
    start, minutes = r.uniform(1.7e9, 1.8e9, 1500), 60 * (y + r.normal(size=1500))
    costs = []
    for second in start + minutes, minutes:
        both = sparse.hstack([X, np.column_stack([start, second])], format="csr")
        model = SoftmaxClassifier(3.0, l1_ratio=1, penalty_weights=[1] * 6000 + [0, 0])
        costs.append(model.fit(both, y).loss_curve_[-1])
    assert costs[0] == pytest.approx(costs[1], rel=1e-8)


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
