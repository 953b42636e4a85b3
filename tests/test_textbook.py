"""Each plain function equals its estimator. test_descent.py covers descent_path."""

import numpy as np
import pytest
from hard_inputs import overfitting
from numpy.testing import assert_allclose, assert_array_equal
from oracles import labelled, problem
from sklearn.exceptions import DataConversionWarning
from sklearn.model_selection import cross_val_score
from statsmodels.genmod.families import Poisson
from statsmodels.genmod.generalized_linear_model import GLM

from sklearn_chapter4 import (
    GDRegressor,
    ManualElasticNet,
    ManualLasso,
    ManualLinearRegression,
    ManualRidge,
    SoftmaxClassifier,
    textbook,
)

X, y = problem(30, 4)
START = np.random.default_rng(0).normal(size=(5, 3))
starts = pytest.mark.parametrize("start", [None, START[:, :1], START[:, 0]])


def theta_of(model):
    return np.vstack([model.intercept_, np.atleast_2d(model.coef_).T])


@pytest.mark.parametrize("targets", [y, y[:, None], y.tolist()])
@pytest.mark.parametrize(
    "function, settings, model",
    [
        (textbook.normal_equation, (), ManualLinearRegression()),
        (textbook.ridge, (3,), ManualRidge(3)),
        (textbook.lasso, (0.2,), ManualLasso(0.2)),
        (textbook.lasso, (0.2, 0.7), ManualElasticNet(0.2, l1_ratio=0.7)),
    ],
)
def test_optima(function, settings, model, targets):
    theta, expected = function(X, targets, *settings), theta_of(model.fit(X, y))
    assert theta.shape == (5, 1)
    assert_allclose(theta, expected, atol=1e-9)
    assert_array_equal(theta == 0, expected == 0)
    assert (theta == 0).any() == (function is textbook.lasso)


@starts
def test_batch_descent(start):
    model = GDRegressor(learning_rate=0.05, max_iter=7, tol=None)
    theta = textbook.batch_descent(X, y, 0.05, 7, start)
    assert_allclose(theta, theta_of(model.fit(X, y, coef_init=start)), atol=1e-13)


@starts
@pytest.mark.parametrize("random", [np.random.RandomState, np.random.default_rng])
def test_stochastic_descent_on_the_same_draws(start, random):
    theta = textbook.stochastic_descent(
        X, y, lambda t: 1 / (t + 50), 3, random(0), start
    )
    rng = random(0)
    rows = [rng.choice(30) for _ in range(90)]
    model = GDRegressor(batch_size=1, sampling="cyclic", max_iter=1, tol=None)
    model.set_params(learning_rate=1.0, schedule=lambda t: 1 / (t + 50))
    model.fit(X[rows], y[rows], coef_init=start)
    assert_allclose(theta, theta_of(model), atol=1e-13)


@starts
def test_minibatch_descent_on_the_same_shuffles(start):
    rng, again = np.random.default_rng(0), np.random.default_rng(0)
    theta = textbook.minibatch_descent(X, y, lambda t: 1 / (t + 20), 2, 7, rng, start)
    model = GDRegressor(batch_size=7, sampling="cyclic", max_iter=1, tol=None)
    model.set_params(learning_rate=1 / 20, schedule="inverse", decay_steps=20)
    first, second = again.permutation(30), again.permutation(30)
    model.fit(X[first], y[first], coef_init=start).partial_fit(X[second], y[second])
    assert_allclose(theta, theta_of(model), atol=1e-13)


@pytest.mark.parametrize("is_started", [False, True])
@pytest.mark.parametrize(
    "function, n_classes, start",
    [
        (textbook.logistic_descent, 2, START[:, :1]),
        (textbook.softmax_descent, 3, START),
    ],
)
def test_classifiers(function, n_classes, start, is_started):
    (X, y), start = labelled(30, 4, n_classes), start if is_started else None
    model = SoftmaxClassifier(C=np.inf, learning_rate=0.3, max_iter=7, tol=None)
    theta = function(X, y, 0.3, 7, start)
    assert_allclose(theta, theta_of(model.fit(X, y, coef_init=start)), atol=1e-13)
    h = textbook.softmax if n_classes > 2 else textbook.sigmoid
    P = model.predict_proba(X)[:, -theta.shape[1] :]
    assert_allclose(h(textbook.add_bias(X) @ theta), P)


def test_early_stopping():
    X, y, X_val, y_val = overfitting()
    model = GDRegressor(learning_rate=0.02, max_iter=400, tol=None, early_stopping=True)
    model.set_params(n_iter_no_change=None).fit(X, y, X_val=X_val, y_val=y_val)
    assert 0 < model.best_iteration_ < 399
    theta = textbook.early_stopping(X, y, X_val, y_val, 0.02, 400)
    assert_allclose(theta, theta_of(model), atol=1e-12)


def test_the_published_draws():
    X, y = textbook.linear_data()
    rng = np.random.RandomState(42)
    start = rng.randn(2, 1)
    theta = textbook.stochastic_descent(X, y, lambda t: 5 / (t + 50), 50, rng, start)
    assert_allclose(theta, [[4.2108], [2.7486]], atol=5e-5)
    rng = np.random.RandomState(42)
    start = rng.randn(2, 1)
    # The published run counts its steps from 1.
    theta = textbook.minibatch_descent(
        X, y, lambda t: 200 / (t + 1001), 50, 20, rng, start
    )
    assert_allclose(theta, [[4.2521], [2.7896]], atol=5e-5)


def test_several_targets_are_not_mistaken_for_more_rows():
    with pytest.raises(ValueError, match="reshape"):
        textbook.normal_equation(X, np.ones((15, 2)))


@pytest.mark.parametrize("has_exposure", [False, True])
def test_poisson_descent_equals_statsmodels(has_exposure):
    X, claims, years = textbook.claims_data()
    X, years = X / [1, 20], years if has_exposure else None
    reference = GLM(claims, textbook.add_bias(X), Poisson(), exposure=years).fit()
    y = claims / years if has_exposure else claims
    theta = textbook.poisson_descent(X, y, 0.7, 3000, years)
    assert_allclose(theta[:, 0], reference.params, atol=1e-9)
    if has_exposure:
        assert np.all(np.abs(reference.params - [-1, 0.6, -2]) < 2 * reference.bse)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "data", [textbook.linear_data, textbook.quadratic_data, textbook.small_data]
)
def test_the_books_targets_draw_no_warning_about_their_shape(data):
    X, y = data()
    model = GDRegressor().fit(X, y)
    assert_allclose(theta_of(model), textbook.normal_equation(X, y))
    model.partial_fit(X[:10], y[:10])
    assert cross_val_score(model, X, y, error_score="raise").shape == (5,)
    with pytest.warns(DataConversionWarning):
        model.fit(X, np.array(y))


def test_the_books_targets_compute_like_any_column():
    X, y = textbook.linear_data()
    plain = np.array(y)
    assert y.shape == (100, 1) and repr(y) == repr(plain)
    assert type(y.mean()) is np.float64 and type(X.T @ y) is np.ndarray
    assert_array_equal(X - y, X - plain)
