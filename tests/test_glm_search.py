"""The search and the path of a GLM, against GridSearchCV and single fits."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import weights
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import make_scorer, mean_tweedie_deviance
from sklearn.model_selection import GridSearchCV

from sklearn_chapter4 import GLMRegressor, GLMRegressorCV, regularization_path
from sklearn_chapter4.plot import AlphaSearchDisplay, RegularizationPathDisplay

pytestmark = pytest.mark.filterwarnings("ignore:The best alpha")
ALPHAS = [3.0, 0.3, 0.03, 0.003]
POWERS = {"poisson": 1, 1.5: 1.5, "gamma": 2}
families = pytest.mark.parametrize("family", POWERS)


def amounts(family, n_rows=90, n_features=5):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    mean = np.exp(0.5 + 0.6 * X[:, 0] - 0.4 * X[:, 1])
    return X, rng.gamma(3, mean / 3) if family == "gamma" else rng.poisson(mean)


@families
@pytest.mark.parametrize(
    "settings, held",
    [
        ({}, np.asarray),
        ({"l1_ratio": 1, "penalty_weights": [0, 1, 2, 5, 1]}, sparse.csr_array),
        ({"l1_ratio": 0.5, "standardize": True, "fit_intercept": False}, np.asarray),
        ({"monotonic_cst": [1, 1, 0, -1, 0]}, np.asarray),
    ],
    ids=["ridge", "sparse lasso", "net", "signs"],
)
def test_the_search_equals_grid_search(family, settings, held):
    (X, y), s = amounts(family), weights(90)
    s[::9] = 0
    search = GLMRegressorCV(alphas=ALPHAS, family=family, cv=3, **settings)
    search.fit(held(X), y, s)
    scorer = make_scorer(
        mean_tweedie_deviance, greater_is_better=False, power=POWERS[family]
    )
    single = GLMRegressor(family=family, **settings)
    brute = GridSearchCV(single, {"alpha": ALPHAS}, cv=3, scoring=scorer)
    results = brute.fit(X, y, sample_weight=s).cv_results_
    assert_allclose(search.score_mean_, results["mean_test_score"], rtol=1e-4)
    errors = results["std_test_score"] / np.sqrt(2)
    assert_allclose(search.score_std_error_, errors, atol=1e-4)
    assert search.alpha_ == brute.best_params_["alpha"]
    assert_allclose(search.predict(X), brute.predict(X), rtol=1e-4)


@pytest.mark.parametrize("scoring", ["r2", "neg_mean_squared_error"])
@pytest.mark.parametrize("held", [np.asarray, da.from_array], ids=["numpy", "dask"])
def test_a_scorer_rates_the_predicted_means(scoring, held):
    X, y = amounts("poisson")
    search = GLMRegressorCV(alphas=ALPHAS[:2], cv=2, scoring=scoring).fit(held(X), y)
    brute = GridSearchCV(GLMRegressor(), {"alpha": ALPHAS[:2]}, cv=2, scoring=scoring)
    expected = brute.fit(X, y).cv_results_["mean_test_score"]
    assert_allclose(search.score_mean_, expected, rtol=1e-4)


@families
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("x_unit, y_unit", [(1e-6, 1e9), ([1e-4, 1e4, 1, 1, 1], 1e-9)])
@pytest.mark.filterwarnings("error")
def test_the_default_grid_finds_the_optimum_in_any_units(
    family, l1_ratio, x_unit, y_unit
):
    X, y = amounts(family, 300)
    search = GLMRegressorCV(alphas=12, family=family, l1_ratio=l1_ratio, cv=2)
    unpenalised = clone(search).set_params(alphas=[0]).fit(X, y).best_score_
    found = search.fit(X * x_unit, y * y_unit).best_score_
    assert found / y_unit ** (2 - POWERS[family]) > 1.02 * unpenalised
    assert search.alphas_.shape == search.score_mean_.shape == (12,)


def test_a_training_fold_of_zeros_is_refused():
    X, y = amounts("poisson")
    y[18:] = 0
    with pytest.raises(ValueError, match="zero in every training row of a fold"):
        GLMRegressorCV().fit(X, y)


@families
@pytest.mark.parametrize("shape", [(90, 5), (30, 50)], ids=["tall", "wide"])
def test_each_point_of_a_path_is_the_single_fit(family, shape):
    (X, y), s = amounts(family, *shape), weights(shape[0])
    model = GLMRegressor(family=family, l1_ratio=0.5)
    path = regularization_path(model, X, y, alphas=5, sample_weight=s)
    assert path.coefs.shape == (5, shape[1]) and not path.coefs[0].any()
    for alpha, coef, intercept in zip(
        path.alphas, path.coefs, path.intercepts, strict=True
    ):
        single = clone(model).set_params(alpha=alpha).fit(X, y, s)
        assert_allclose(np.exp(X @ coef + intercept), single.predict(X), atol=1e-3)


def test_the_displays_draw_the_deviance_and_the_coefficients():
    from matplotlib.figure import Figure

    X, y = amounts("poisson")
    left, right = Figure().subplots(1, 2)
    search = GLMRegressorCV(alphas=ALPHAS).fit(X, y)
    curve = AlphaSearchDisplay.from_estimator(search, ax=left)
    assert left.get_ylabel() == "Cross-validated mean deviance"
    assert_allclose(curve.lines_[0].get_ydata(), -search.score_mean_[::-1])
    path = RegularizationPathDisplay.from_estimator(
        GLMRegressor(), X, y, alphas=[search.alpha_], ax=right
    )
    drawn = [line.get_ydata()[0] for line in path.lines_]
    assert_allclose(drawn, search.coef_, atol=1e-5)
