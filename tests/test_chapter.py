"""The published numbers of the chapter. The gallery draws the same experiments."""

import numpy as np
import outside_data
import pytest
from numpy.testing import assert_allclose
from oracles import certified_elastic_net, cost
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, learning_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_chapter4 import (
    GDRegressor,
    ManualElasticNet,
    ManualLasso,
    ManualLinearRegression,
    ManualRidge,
    ManualRidgeCV,
    SoftmaxClassifier,
    regularization_path,
)
from sklearn_chapter4.textbook import (
    linear_data,
    quadratic_data,
    small_data,
    softmax_descent,
)

LINE = [4.21509616, 2.77011339]


def powers(degree, *steps):
    return make_pipeline(PolynomialFeatures(degree, include_bias=False), *steps)


def parameters(model):
    return np.append(model.intercept_, model.coef_)


@pytest.mark.parametrize(
    "model", [ManualLinearRegression(), GDRegressor(learning_rate=0.1, tol=None)]
)
def test_the_line(model):
    assert_allclose(parameters(model.fit(*linear_data())), LINE, atol=5e-9)


def test_first_ten_steps_are_slow_good_and_divergent():
    def fit(rate):
        model = GDRegressor(learning_rate=rate, max_iter=10, tol=None, store_path=True)
        return model.fit(*linear_data())

    assert fit(0.02).loss_curve_[-1] > 5 * fit(0.1).loss_curve_[-1]
    with pytest.warns(ConvergenceWarning, match="diverged"):
        wild = fit(0.5)
    assert wild.coef_path_.shape == (11, 1)
    assert np.all(np.diff(wild.loss_curve_) > 0)


def test_the_stability_limit():
    assert (
        GDRegressor(learning_rate=0.4830, max_iter=5000).fit(*linear_data()).n_iter_
        < 5000
    )
    with pytest.raises(ValueError, match="diverged"):
        GDRegressor(learning_rate=0.4845).fit(*linear_data())


def test_scaling_saves_epochs():
    x, y = quadratic_data()
    X = np.hstack([x / 10, x**2])
    model = GDRegressor(learning_rate=0.04, max_iter=5000)
    raw = model.fit(X, y).n_iter_
    assert model.fit(StandardScaler().fit_transform(X), y).n_iter_ < raw / 10


@pytest.mark.parametrize(
    "settings",
    [
        dict(batch_size=1, sampling="replacement", learning_rate=0.1, decay_steps=50),
        dict(batch_size=20, learning_rate=0.2, decay_steps=1000),
    ],
)
def test_stochastic_and_mini_batch_end_near_the_line(settings):
    model = GDRegressor(schedule="inverse", max_iter=50, tol=None, random_state=42)
    assert_allclose(
        parameters(model.set_params(**settings).fit(*linear_data())), LINE, atol=0.1
    )


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_a_grid_search_goes_on_past_divergent_cells():
    grid = {"learning_rate": [0.01, 0.1, 1.0], "alpha": [0.0, 0.01]}
    with pytest.warns(FitFailedWarning, match="diverged"):
        search = GridSearchCV(GDRegressor(), grid).fit(*linear_data())
    diverged = search.cv_results_["param_learning_rate"] == 1.0
    assert np.array_equal(np.isnan(search.cv_results_["mean_test_score"]), diverged)


def test_polynomials():
    x, y = quadratic_data()
    parabola = powers(2, ManualLinearRegression()).fit(x, y)[-1]
    assert_allclose(
        parameters(parabola), [1.78134581, 0.93366893, 0.56456263], atol=5e-9
    )
    scores = [
        powers(degree, StandardScaler(), ManualLinearRegression()).fit(x, y).score(x, y)
        for degree in (1, 2, 20, 300)
    ]
    assert scores == sorted(scores)


def test_learning_curves_show_underfit_and_overfit():
    def errors(degree):
        _, train, test = learning_curve(
            powers(degree, ManualLinearRegression()),
            *quadratic_data(),
            train_sizes=[1, 2, 20, 80],
            scoring="neg_mean_squared_error",
            error_score="raise",
        )
        return -train.mean(axis=1), -test.mean(axis=1)

    (line_train, line_test), (train, test) = errors(1), errors(10)
    assert_allclose([*line_train[:2], *train[:2]], 0, atol=1e-20)
    assert line_train[-1] > 3 * train[-1] and line_test[-1] < 1.3 * line_train[-1]
    assert test[2] > 3 * train[2] and test[-1] < test[2]


def test_error_is_bias_variance_and_noise():
    r, x = np.random.default_rng(0), np.linspace(-1, 1, 30)[:, None]
    truth, parts = np.sin(3 * x), []
    for alpha in 1e-4, 1.0:
        samples, fresh = truth + 0.3 * r.normal(size=(2, 30, 2000))
        fits = powers(7, ManualRidge(alpha)).fit(x, samples).predict(x)
        parts.append([np.mean((fits.mean(1) - truth[:, 0]) ** 2), fits.var(1).mean()])
        assert_allclose(np.mean((fits - fresh) ** 2), sum(parts[-1]) + 0.09, rtol=0.02)
    assert parts[0][0] < parts[1][0] and parts[0][1] > parts[1][1]


@pytest.mark.parametrize(
    "model, expected",
    [
        (ManualRidge(1, solver="cholesky", random_state=42), 1.55071465),
        (GDRegressor(alpha=1 / 20), 1.55071465),
        (ManualLasso(0.1), 1.53788174),
        (ManualElasticNet(0.1, l1_ratio=0.5, random_state=42), 1.54333232),
    ],
)
def test_penalised_predictions(model, expected):
    assert_allclose(
        model.fit(*small_data()).predict([[1.5]]), expected, atol=5e-9, rtol=0
    )


def test_lasso_at_degree_ten_reaches_the_true_optimum():
    x, y = small_data()
    X, y = powers(10, StandardScaler()).fit_transform(x), y[:, 0]
    model = ManualLasso(1e-7).fit(X, y)
    best = certified_elastic_net(X, y, model.coef_, 1e-7)
    reached = cost(X, y, model.coef_, model.intercept_, 1e-7, 1)
    assert_allclose(reached, cost(X, y, *best, 1e-7, 1), rtol=1e-9)
    assert np.count_nonzero(model.coef_) == 9


def test_early_stopping_at_degree_ninety():
    x, y = quadratic_data()
    features = powers(90, StandardScaler()).fit(x[:25])
    X, X_val, y_val = features.transform(x[:25]), features.transform(x[25:50]), y[25:50]
    model = GDRegressor(early_stopping=True, max_iter=20_000)
    curve = model.fit(X, y[:25], X_val=X_val, y_val=y_val).validation_loss_curve_
    assert curve[0] > curve.min() < curve[-1]
    assert_allclose(np.mean((model.predict(X_val) - y_val[:, 0]) ** 2), curve.min())


def test_logistic_boundary_and_softmax_probabilities():
    X, y = load_iris(return_X_y=True)
    binary = SoftmaxClassifier().fit(X[:, 3:], y == 2)
    assert_allclose(-binary.intercept_ / binary.coef_[0], 1.6604, atol=5e-5)
    unpenalised = SoftmaxClassifier(C=np.inf).fit(X[:, 3:], y == 2)
    assert_allclose(-unpenalised.intercept_ / unpenalised.coef_[0], 1.6316, atol=5e-5)
    model = SoftmaxClassifier(C=10, solver="lbfgs", random_state=42).fit(X[:, 2:], y)
    assert model.predict([[5, 2]]) == 2
    assert_allclose(model.predict_proba([[5, 2]])[0, 0], 6.380e-07, atol=5e-11)
    assert_allclose(
        model.predict_proba([[5, 2]])[0, 1:], [0.0574930, 0.9425064], atol=1e-7
    )


def test_each_softmax_step_is_the_formula():
    X, y = load_iris(return_X_y=True)
    model = SoftmaxClassifier(C=np.inf, learning_rate=0.1, tol=None, store_path=True)
    model.set_params(max_iter=30).fit(X[:, 2:], y)
    for t in range(31):
        theta = softmax_descent(X[:, 2:], y, eta=0.1, n_epochs=t)
        assert_allclose(model.coef_path_[t], theta[1:].T, atol=1e-13)
        assert_allclose(model.intercept_path_[t], theta[0], atol=1e-13)


def test_ridge_trace_settles():
    x, y = small_data()
    X = np.hstack([x, x + 1e-3 * np.sin(50 * x)])
    coefs = regularization_path(ManualRidge(), X, y, alphas=[1e-9, 1]).coefs
    assert np.ptp(coefs[0]) < 0.01 and np.ptp(coefs[1]) > 10


def test_polynomial_ridge_equals_scikit_learn():
    x = np.linspace(0, 10, 30)[:, None]
    for degree in 3, 4, 5:
        fits = [
            powers(degree, cls()).fit(x, x * np.sin(x)) for cls in (ManualRidge, Ridge)
        ]
        assert_allclose(fits[0].predict(x), fits[1].predict(x), atol=1e-8)


def test_boston():
    data = outside_data.table("boston.csv")
    X, y = StandardScaler().fit_transform(data[:, :-1]), data[:, -1]
    published = [-0.92396151, 1.07393055, 0.12895159, 0.68346136, -2.0427575]
    published += [2.67854971, 0.01627328, -3.09063352, 2.62636926, -2.04312573]
    published += [-2.05646414, 0.8490591, -3.73711409]
    assert_allclose(ManualRidge(0.5).fit(X, y).coef_, published, atol=5e-9, rtol=0)
    search = ManualRidgeCV([0.1, 1, 10]).fit(X, y)
    assert search.alpha_ == 1.0
    assert_allclose(search.best_score_, -23.718112644972546, rtol=1e-13)
    assert_allclose(search.score(X, y), 0.7406304514762481, rtol=1e-13)


def test_prostate():
    data = outside_data.table("prostate.csv")
    X, y, train = data[:, :8], data[:, 8], data[:, 9] == 1
    X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    model = ManualLinearRegression().fit(X[train], y[train])
    published = [2.465, 0.680, 0.263, -0.141, 0.210, 0.305, -0.288, -0.021, 0.267]
    assert_allclose(parameters(model), published, atol=5e-4)
    assert_allclose(np.mean((model.predict(X) - y)[~train] ** 2), 0.521, atol=5e-4)
