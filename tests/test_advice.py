"""What a fit that fell short says: briefly, and with advice that helps."""

import pickle
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import labelled, least_squares_excess, problem
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import sklearn_chapter4 as ours
from sklearn_chapter4 import GDRegressor, SoftmaxClassifier, textbook


def diabetes(degree=1):
    X, y = load_diabetes(return_X_y=True)
    X = PolynomialFeatures(degree, include_bias=False).fit_transform(X)
    return StandardScaler().fit_transform(X), y


def warning_of(model, X, y):
    with pytest.warns(ConvergenceWarning) as caught:
        model.fit(X, y)
    (message,) = (str(it.message) for it in caught if it.category is ConvergenceWarning)
    assert len(message) < 200
    return message


def test_a_search_over_rates_groups_its_failures_and_warns_briefly():
    model = GDRegressor(random_state=0, max_iter=150)
    grid = {
        "polynomialfeatures__degree": [1, 2],
        "gdregressor__learning_rate": [1e-4, 1e-2, 0.1, 1],
        "gdregressor__batch_size": [None, 32, 1],
    }
    pipeline = make_pipeline(PolynomialFeatures(), StandardScaler(), model)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        GridSearchCV(pipeline, grid).fit(*load_diabetes(return_X_y=True))
    (failures,) = (str(it.message) for it in caught if it.category is FitFailedWarning)
    assert 1 <= failures.count("Traceback") <= 5 and "scale the" not in failures
    short = [str(it.message) for it in caught if it.category is ConvergenceWarning]
    assert len(short) > 30 and max(map(len, short)) < 200
    assert all("% of the objective" in it and "Scale" not in it for it in short)


@pytest.mark.parametrize("batch_size", [None, 1, 32])
def test_divergence_names_a_power_of_ten_and_carries_the_exact_rate(batch_size):
    with pytest.raises(ValueError, match="diverged") as caught:
        GDRegressor(learning_rate=2, batch_size=batch_size).fit(*diabetes())
    error = pickle.loads(pickle.dumps(caught.value))
    (number,) = map(float, re.findall(r"\d[\d.e-]*", str(error)))
    assert np.log10(number) % 1 == 0 and number <= error.stable_rate < 10 * number
    model = GDRegressor(learning_rate=error.stable_rate, batch_size=batch_size)
    model.set_params(tol=None, max_iter=50, random_state=0)
    assert model.fit(*diabetes()).score(*diabetes()) > 0.2


def test_a_schedule_that_raises_a_stable_rate_is_blamed():
    with pytest.raises(ValueError, match="The schedule must not raise it"):
        GDRegressor(learning_rate=0.01, schedule=lambda t: 100).fit(*diabetes())


@pytest.mark.parametrize("batch_size, rate", [(None, 0.3), (221, 0.3)])
def test_a_run_that_has_plainly_diverged_stops(batch_size, rate, capsys):
    model = GDRegressor(learning_rate=rate, batch_size=batch_size, verbose=1)
    with pytest.raises(ValueError, match="diverged"):
        model.set_params(max_iter=100, random_state=0).fit(*diabetes())
    assert len(capsys.readouterr().out.splitlines()) < 50
    assert "diverged" in warning_of(model.set_params(tol=None), *diabetes())
    assert model.n_iter_ == 100


def test_a_falling_rate_may_bring_a_run_back():
    X, y = textbook.linear_data()
    y = y.ravel()
    model = GDRegressor(learning_rate=1.0, schedule="inverse", decay_steps=30).fit(X, y)
    assert model.loss_curve_.max() > 1e12 and least_squares_excess(model, X, y) < 1e-8


@pytest.mark.parametrize(
    "degree, settings, advice, change",
    [
        (1, {"learning_rate": 1e-4}, "Raise learning_rate: 0.1 is", 0.1),
        (1, {"learning_rate": 0.01, "batch_size": 1}, "lower learning_rate", 1e-3),
        (2, {"learning_rate": 0.01, "max_iter": 200}, "Raise max_iter", None),
    ],
)
def test_following_the_advice_ends_the_warning(degree, settings, advice, change):
    X, y = diabetes(degree)
    model = GDRegressor(alpha=1e-5, random_state=0, **settings)
    assert advice in warning_of(model, X, y)
    changed = {"max_iter": 200_000} if change is None else {"learning_rate": change}
    model.set_params(**changed).fit(X, y)  # a warning would be an error


def test_a_crawl_between_correlated_columns_is_sent_to_auto():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 200))
    X, y = np.c_[a, a + b / 1000], b + noise
    assert "learning_rate='auto'" in warning_of(GDRegressor(learning_rate=0.3), X, y)
    assert least_squares_excess(GDRegressor().fit(X, y), X, y) < 1e-8


def test_only_unscaled_features_are_to_be_scaled():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    assert "Scale the features" in warning_of(GDRegressor(learning_rate=1e-6), X, y)


def test_a_warning_says_how_far_the_fit_is():
    X, y = diabetes()
    model = GDRegressor(learning_rate=1e-3)
    percent = float(re.search(r"about (\S+)%", warning_of(model, X, y))[1])
    excess = least_squares_excess(model, X, y)
    assert_allclose(percent, 100 * excess / (1 + excess), rtol=0.05)


@pytest.mark.parametrize(
    "model",
    [
        GDRegressor(learning_rate=0.001, batch_size=1),
        GDRegressor(),
        SoftmaxClassifier(),
    ],
)
def test_a_loop_of_single_epochs_is_told_about_tol_none(model):
    X, y = labelled(60, 4, 3)
    model = clone(model).set_params(warm_start=True, max_iter=1)
    assert "tol=None" in warning_of(model, X, y)
    model.set_params(tol=None).fit(X, y)


@pytest.mark.parametrize(
    "model",
    [
        ours.ManualRidge(solver="sparse_cg"),
        ours.GLMRegressor(),
        ours.GLMRegressorCV(alphas=3),
        ours.SoftmaxClassifierCV(alphas=3),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("ignore:The best alpha")
def test_every_solver_warns_briefly(model):
    X, y = diabetes(2)
    model = clone(model).set_params(max_iter=1)
    assert "Raise max_iter" in warning_of(model, X, 1 + y // 150)


@pytest.mark.parametrize("stem", ["x", "a very long name " * 9], ids=["short", "long"])
def test_many_features_without_an_optimum_fit_in_a_short_warning(stem):
    X = pd.DataFrame(problem(30, 40)[0]).add_prefix(stem)
    model = SoftmaxClassifier(penalty_weights=np.zeros(40))
    message = warning_of(model, X, np.arange(30) % 2)
    assert re.search(r"no finite optimum for .* and \d+ more.*penalty_weights", message)
