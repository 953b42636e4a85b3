"""SoftmaxClassifier against Newton's method, certificates and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import cross_entropy_gradient, labelled, softmax_excess, weights
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from sklearn_chapter4 import SoftmaxClassifier

formats = pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])


@formats
@pytest.mark.parametrize("shape", [(80, 5), (20, 40)], ids=["tall", "wide"])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 3.0}])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_equals_scikit_learn(
    held, shape, n_classes, class_weight, weighted, fit_intercept
):
    X, y = labelled(*shape, n_classes)
    s = weights(len(X)) if weighted else None
    settings = dict(C=0.7, class_weight=class_weight, fit_intercept=fit_intercept)
    model = SoftmaxClassifier(**settings).fit(held(X), y, s)
    reference = LogisticRegression(solver="newton-cholesky", tol=1e-12, **settings)
    reference.fit(X, y, s)
    assert_allclose(model.coef_, reference.coef_, atol=3e-6)
    assert_allclose(model.predict_proba(X), reference.predict_proba(X), atol=3e-6)


@pytest.mark.parametrize(
    "load", [load_wine, load_breast_cancer, load_iris, load_digits]
)
@pytest.mark.parametrize("C", [1e-3, 1.0, 1e4])
def test_the_promise_on_raw_data(load, C):
    X, y = load(return_X_y=True)
    X, y = X[:600], y[:600]
    assert softmax_excess(SoftmaxClassifier(C=C).fit(X, y), X, y) < 1e-8


def test_the_promise_by_batch_descent_on_raw_wine():
    X, y = load_wine(return_X_y=True)
    assert softmax_excess(SoftmaxClassifier(solver="gd").fit(X, y), X, y) < 1e-8


@formats
@pytest.mark.parametrize(
    "shape, n_classes",
    [((100, 12), 2), ((100, 12), 4), ((300, 40), 9), ((60, 1300), 3)],
)
@pytest.mark.parametrize("l1_ratio", [0.5, 1.0])
@pytest.mark.parametrize("solver", ["auto", "gd"])
def test_l1_optimality_conditions(held, shape, n_classes, l1_ratio, solver):
    (X, y), s = labelled(*shape, n_classes), weights(shape[0])
    model = SoftmaxClassifier(0.2, l1_ratio=l1_ratio, solver=solver).fit(held(X), y, s)
    W = model.coef_
    of_W, of_b = cross_entropy_gradient(X, y, W, model.intercept_, s)
    pull = -of_W * 0.2 * s.sum() - (1 - l1_ratio) * W
    assert 0 < np.count_nonzero(W) < W.size
    assert_allclose(pull[W != 0], l1_ratio * np.sign(W[W != 0]), atol=1e-4)
    assert np.abs(pull[W == 0]).max() <= l1_ratio + 1e-4
    assert_allclose(of_b, 0, atol=1e-6)


@pytest.mark.parametrize(
    "labels",
    [["b", "a", "c"], [-5, 7, 100], [2.0, 1.0, 0.0], np.array([3, 1, 2], dtype=object)],
)
def test_any_labels(labels):
    (X, y), labels = labelled(60, 3, 3), np.asarray(labels)
    expected = labels[SoftmaxClassifier().fit(X, y).predict(X)]
    assert_array_equal(SoftmaxClassifier().fit(X, labels[y]).predict(X), expected)


@formats
def test_standardize_and_penalty_weights_are_rescalings(held):
    X, y = labelled(80, 3, 3)
    X, factors = X * [1e-4, 1, 1e4], np.array([4.0, 1.0, 0.25])
    model = SoftmaxClassifier(standardize=True, penalty_weights=factors).fit(held(X), y)
    Z = StandardScaler().fit_transform(X) / np.sqrt(factors)
    expected = SoftmaxClassifier().fit(Z, y).predict_proba(Z)
    assert_allclose(model.predict_proba(X), expected, atol=1e-6)


@pytest.mark.parametrize("solver", ["auto", "gd"])
@pytest.mark.parametrize("rows", [slice(100), slice(None)], ids=["wholly", "partly"])
def test_separable_classes_warn_without_a_penalty(solver, rows):
    X, y = load_iris(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="separable.*no finite optimum"):
        model = SoftmaxClassifier(np.inf, solver=solver).fit(X[rows], y[rows])
    assert model.score(X[rows], y[rows]) > 0.98


def test_overlapping_classes_need_no_penalty():
    X, y = load_iris(return_X_y=True)
    model = SoftmaxClassifier(np.inf).fit(X[50:], y[50:])
    assert softmax_excess(model, X[50:], y[50:]) < 1e-8


@pytest.mark.parametrize("settings", [{}, {"solver": "gd"}, {"l1_ratio": 0.5}])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_class_of_one_row_or_no_weight(settings, class_weight):
    X, y = labelled(60, 3, 3)
    y[0], s = 3, np.append(0, np.ones(59))
    model = SoftmaxClassifier(class_weight=class_weight, **settings)
    assert model.fit(X, y).predict_proba(X)[0, 3] > 0.01
    weighted = model.fit(X, y, s).predict_proba(X)
    assert_allclose(
        weighted[:, :3], model.fit(X[1:], y[1:]).predict_proba(X), atol=1e-5
    )


@pytest.mark.parametrize(
    "setting",
    [
        {"learning_rate": 0.1},
        {"batch_size": 4},
        {"early_stopping": True},
        {"store_path": True},
    ],
)
def test_descent_settings_contradict_lbfgs(setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} is a setting of"):
        SoftmaxClassifier(solver="lbfgs", **setting).fit(*labelled(30, 2, 2))


def test_a_short_fit_warns():
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        SoftmaxClassifier(max_iter=2).fit(*load_wine(return_X_y=True))
