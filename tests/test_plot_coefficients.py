"""CoefficientDisplay names the coefficients of any model, and keeps the largest."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import SGDRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_chapter4 import (
    ManualLasso,
    ManualLinearRegression,
    ManualRidge,
    SoftmaxClassifier,
)
from sklearn_chapter4.plot import CoefficientDisplay

plt.switch_backend("Agg")
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(200, 3)) * [1e-3, 1, 1e3], columns=list("abc"))
y = 10 + 1000 * X.a + 2 * X.b - 0.003 * X.c + rng.normal(size=200)
WIDE = rng.normal(size=(200, 152))
draw = CoefficientDisplay.from_estimator


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def names(display):
    return [label.get_text() for label in display.ax_.get_yticklabels()]


def dots(display):
    return np.array([bars.lines[0].get_xdata() for bars in display.errorbars_], float)


@pytest.mark.parametrize("model", [ManualLasso(0.1), SGDRegressor(random_state=0)])
def test_a_tuned_pipeline_is_drawn_by_name_without_bars(model):
    products = PolynomialFeatures(interaction_only=True, include_bias=False)
    search = GridSearchCV(make_pipeline(StandardScaler(), products, model), {}, cv=2)
    display = draw(search.fit(X, y), intercept=True)
    best = search.best_estimator_[-1]
    assert names(display) == ["intercept", "a", "b", "c", "a b", "a c", "b c"]
    assert_array_equal(dots(display), [np.append(best.intercept_, best.coef_)])
    assert not display.errorbars_[0].has_xerr


@pytest.mark.parametrize("data", [()])
def test_top_ranks_per_standard_deviation_and_draws_in_the_users_units(data):
    model = ManualLinearRegression().fit(X, y)
    display = draw(model, *data, top=2)
    assert names(display) == ["c", "b"]
    np.testing.assert_allclose(dots(display), [model.coef_[[2, 1]]])
    assert (
        display.ax_.get_ylabel()
        == "The 2 strongest of 3 terms,\nranked per standard deviation"
    )
    assert names(draw(model, *data, top=9, intercept=True)) == ["intercept", *"cba"]


@pytest.mark.parametrize("data", [(), (WIDE, y)])
def test_many_features_fit_on_a_screen(data):
    display = draw(ManualRidge().fit(WIDE, y), *data)
    assert len(names(display)) == 30 and display.figure_.get_figheight() < 8


def test_a_wide_lasso_shows_what_it_kept():
    model = ManualLasso(0.5).fit(WIDE, WIDE[:, 7] - 2 * WIDE[:, 99])
    assert names(draw(model)) == ["x99", "x7"]
    assert len(names(draw(ManualLasso(100).fit(WIDE, y)))) == 30


def test_each_class_and_target_has_its_dots():
    model = SoftmaxClassifier().fit(X, np.array([*"uvw"])[np.digitize(y, [8, 12])])
    expected = model.coef_.copy()
    display = draw(model.sparsify())
    assert_array_equal(dots(display), expected)
    assert [b.get_label() for b in display.errorbars_] == [f"class {c}" for c in "uvw"]
    model = ManualRidge(fit_intercept=False).fit(X, np.c_[y, -y])
    assert_array_equal(dots(draw(model)), model.coef_)


def test_what_cannot_be_drawn_is_refused():
    model = ManualRidge().fit(X, y)
    with pytest.raises(ValueError, match="both X and y"):
        draw(model, X)
    with pytest.raises(ValueError, match="'top'.*integer >= 1"):
        draw(model, top=0)
    with pytest.raises(ValueError, match="Pass a linear model"):
        draw(KNeighborsRegressor().fit(X, y))
    with pytest.raises(NotFittedError):
        draw(ManualLasso())
    assert not plt.get_fignums()


def test_long_names_are_not_cut_off():
    display = draw(ManualRidge().fit(X.add_prefix("a long question " * 7), y))
    display.figure_.draw_without_rendering()
    assert display.ax_.get_tightbbox().x0 >= 0
    assert display.ax_.get_window_extent().width > 2 * display.figure_.dpi
