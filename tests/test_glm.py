"""Poisson, gamma and Tweedie regression."""

import dask.array as da
import numpy as np
import outside_data
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import problem, weights
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance
from sklearn.preprocessing import StandardScaler

from sklearn_chapter4 import GDRegressor, GLMRegressor, SoftmaxClassifier

POWERS = {"poisson": 1, 1.5: 1.5, "gamma": 2}
families = pytest.mark.parametrize("family", POWERS)
formats = pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])


def column(*values):
    return np.array(values, dtype=float)[:, None]


def amounts(family, n=120, p=5):
    X, scores = problem(n, p)
    r, mean = np.random.default_rng(1), np.exp((scores - scores.mean()) / scores.std())
    if family == "gamma":
        return X, mean * r.gamma(2, 0.5, n)
    return X, r.poisson(mean) * (1.0 if family == "poisson" else r.gamma(2, 0.5, n))


def theta(model):
    return np.append(model.intercept_, model.coef_)


def deviance(model, X, y, s):
    power = POWERS[model.family]
    mean = mean_tweedie_deviance(y, model.predict(X), sample_weight=s, power=power)
    return mean * np.sum(s)


@families
@formats
@pytest.mark.parametrize("alpha, l1_ratio", [(0, 0), (0.1, 0), (0.1, 0.5), (0.1, 1)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_optimality_conditions(family, held, alpha, l1_ratio, fit_intercept):
    (X, y), s, factors = amounts(family), weights(120), np.array([1, 0, 2, 1, 5])
    model = GLMRegressor(alpha, family=family, l1_ratio=l1_ratio, tol=1e-14)
    model.set_params(fit_intercept=fit_intercept, penalty_weights=factors)
    w, mean = model.fit(held(X), y, s).coef_, model.predict(X)
    slopes = s * mean ** (1 - POWERS[family]) * (mean - y) / s.sum()
    l1, l2 = alpha * l1_ratio * factors, alpha * (1 - l1_ratio) * factors
    downhill = -(slopes @ X + l2 * w)
    allowed = np.where(w == 0, downhill.clip(-l1, l1), l1 * np.sign(w))
    assert_allclose(downhill, allowed, atol=1e-6)
    assert_allclose(slopes.sum() if fit_intercept else model.intercept_, 0, atol=1e-6)
    cost = deviance(model, X, y, s) / (2 * s.sum()) + l1 @ abs(w) + l2 @ w**2 / 2
    assert_allclose(model.loss_curve_[-1], cost)


@families
def test_alpha_and_score_are_scikit_learns(family):
    (X, y), s, power = amounts(family), weights(120), POWERS[family]
    theirs = TweedieRegressor(power=power, alpha=0.3, solver="newton-cholesky")
    theirs.set_params(tol=1e-12).fit(X, y, s)
    model = GLMRegressor(0.3, family=family).fit(X, y, s)
    assert_allclose(theta(model), theta(theirs), atol=1e-6)
    for w in None, s * (np.arange(120) % 7 > 0):
        expected = d2_tweedie_score(y, model.predict(X), sample_weight=w, power=power)
        assert_allclose(model.score(X, y, w), expected)


@pytest.mark.parametrize(
    "family, x, y, expected",
    [
        (
            "poisson",
            [20, 150, 400, 900, 1700, 3500],
            [3, 20, 55, 110, 230, 400],
            [3.781910034, 6.659515384e-4],
        ),
        ("gamma", [0, 0, 1, 1], [1e-20, 2, 1e-20, 6], [0, np.log(3)]),
        ("gamma", range(6), [100, 1, 1, 1, 1, 200], [3.521752392, 0.1382358878]),
        (1.5, [0, 0, 0, 1, 1, 1], [0, 0, 3e-8, 0, 4e-8, 8e-8], np.log([1e-8, 4])),
        (  # McCullagh and Nelder's clotting times, as R's glm fits them
            "gamma",
            np.log([5, 10, 15, 20, 30, 40, 60, 80, 100]),
            [118, 58, 42, 35, 27, 25, 21, 19, 18],
            [5.503230, -0.601918],
        ),
    ],
)
@formats
def test_known_optima(family, x, y, expected, held):
    model = GLMRegressor(family=family).fit(held(column(*x)), y)
    assert_allclose(theta(model), expected, rtol=1e-6, atol=1e-8)


def test_exposure_is_the_weight_of_a_rate():
    X, s = column(0, 0, 1, 1), np.array([1, 100, 10, 1000])
    y = np.array([0, 10, 3, 299]) / s
    model = GLMRegressor().fit(X, y, s)
    assert_allclose(theta(model), np.log([10 / 101, 3.02]), rtol=1e-7)
    assert_allclose(deviance(model, X, y, s), 0.199040, atol=1e-6)
    assert_allclose(model.score(X, y, s), 1 - 0.199040 / 17.239925, rtol=1e-7)


def test_the_insurance_claims_as_in_r():
    table = pd.read_csv(outside_data.path("insurance.csv"), dtype={"District": str})
    X = pd.get_dummies(table[["District", "Group", "Age"]])
    X = X.drop(columns=["District_1", "Group_<1l", "Age_<25"])
    y, s = table.Claims / table.Holders, table.Holders
    model = GLMRegressor().fit(X, y, s)
    found = pd.Series(model.coef_, X.columns)[["District_4", "Group_>2l", "Age_>35"]]
    expected = [-1.821740, 0.234205, 0.563412, -0.536671]
    assert_allclose([model.intercept_, *found], expected, atol=1e-6)
    assert_allclose(model.score(X, y, s), 1 - 51.420033 / 236.258959)


@formats
@pytest.mark.parametrize("family", ["poisson", 1.5])
def test_a_category_with_only_zeros_is_named(family, held):
    X, y = (
        np.array([[0, 0], [0, 0], [1, 0], [1, 0], [0, 1], [1, 1]]),
        [1, 3, 5, 7, 0, 0],
    )
    with pytest.warns(ConvergenceWarning, match="zero.*no finite optimum for x1:"):
        model = GLMRegressor(family=family).fit(held(X), y)
    assert_allclose(theta(model)[:2], np.log([2, 3]), rtol=1e-6)
    with pytest.warns(ConvergenceWarning, match="no finite optimum for 'd2':"):
        model.fit(pd.DataFrame(X, columns=["d1", "d2"]), y)
    model.set_params(alpha=0.01).fit(held(X), y)
    assert model.set_params(alpha=0, monotonic_cst=[0, 1]).fit(held(X), y).coef_[1] == 0


def test_the_feature_that_separates_classes_is_named_likewise():
    X = pd.DataFrame({"age": [1, 2, 3, 4, 5, 6, 2, 5], "flag": [0] * 6 + [1] * 2})
    with pytest.warns(ConvergenceWarning, match="separable.*optimum for 'flag':"):
        SoftmaxClassifier(np.inf).fit(X, [0, 1, 0, 1, 1, 0, 1, 1])


@families
@formats
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_units_of_x_and_y_change_nothing(family, held, unit):
    (X, y), scales = amounts(family), np.array([1e-8, 1, 1e8, 1, 1])
    raw = held(X * scales + [0, 0, 0, 1e6, 0])
    plain = GLMRegressor(family=family).fit(X, y)
    model = clone(plain).fit(raw, unit * y)
    assert_allclose(model.coef_ * scales, plain.coef_, atol=1e-6)
    assert_allclose(model.predict(raw), unit * plain.predict(X), rtol=1e-5)
    assert_allclose(model.score(raw, unit * y), plain.score(X, y))


@formats
def test_standardize_is_a_scaler(held):
    X, y = amounts("poisson")
    X = X * [1e-3, 1, 1e3, 1, 1]
    scaled = GLMRegressor(0.1, l1_ratio=0.5).fit(StandardScaler().fit_transform(X), y)
    model = clone(scaled).set_params(standardize=True).fit(held(X), y)
    assert_allclose(model.standardized_coef_, scaled.coef_, atol=1e-6)


def test_a_step_that_overflows_is_shortened():
    X, y = column(*[0] * 2000, 1), [1e-3] * 2000 + [1e6]
    assert_allclose(theta(GLMRegressor().fit(X, y)), np.log([1e-3, 1e9]), rtol=1e-6)


def test_a_warm_start_saves_steps_and_is_dropped_where_it_would_overflow():
    X, y = amounts("poisson")
    model = GLMRegressor(warm_start=True).fit(X, y)
    cold, coef = model.n_iter_, model.coef_
    assert model.fit(X, y).n_iter_ < cold
    assert_allclose(model.fit(1e4 * X, y).coef_, coef / 1e4, rtol=1e-5)
    assert model.fit(X[:, :2], y).coef_.shape == (2,)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_dask_gives_the_same_fit(l1_ratio):
    (X, y), s = amounts(1.5), weights(120)
    lazy = [da.from_array(part, chunks=50) for part in (X, y, s)]
    model = GLMRegressor(0.05, family=1.5, l1_ratio=l1_ratio).fit(X, y, s)
    chunked = clone(model).fit(*lazy)
    assert_allclose(theta(chunked), theta(model), atol=1e-6)
    assert_allclose(chunked.score(*lazy), model.score(X, y, s))
    with pytest.raises(ValueError, match="negative"):
        chunked.fit(lazy[0], lazy[1] - 1)


@pytest.mark.parametrize(
    "family, y, message",
    [
        ("poisson", [1, -2, 3], "negative values, down to -2.*ManualLinearRegression"),
        ("gamma", [0, -2, 3], "negative"),
        ("gamma", [1, 0, 3], "zeros.*family=1.5.*family='poisson'"),
        (2, [1, 0, 3], "zeros"),
        ("poisson", [0, 0, 0], "zero in every row"),
        (0, [1, 2, 3], "power from 1 to 2.*ManualRidge"),
        (3, [1, 2, 3], "power from 1 to 2"),
    ],
)
def test_a_refusal_names_the_family_that_suits(family, y, message):
    with pytest.raises(ValueError, match=message):
        GLMRegressor(family=family).fit(column(0, 1, 2), y)


def test_a_row_without_weight_may_have_any_amount():
    X, y, s = column(0, 0, 1, 1, 1), [1, 3, 0, 4, 8], [1, 1, 0, 1, 1]
    model = GLMRegressor(family="gamma").fit(X, y, s)
    assert_allclose(theta(model), np.log([2, 3]), rtol=1e-6)
    assert 0 < model.score(X, y, s) < 1


def test_descent_points_here():
    with pytest.raises(ValueError, match="GLMRegressor"):
        GDRegressor(loss="poisson").fit(*amounts("poisson"))
