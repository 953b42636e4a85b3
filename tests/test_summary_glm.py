"""Summaries of counts and amounts, against R's published tables and statsmodels."""

import pickle

import dask.array as da
import numpy as np
import outside_data
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.linalg import null_space
from scipy.optimize import linprog
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from test_summary import LOGIT, OLS, assert_same_table, data, summary_of
from test_summary_limits import missing
from test_summary_sandwich import FIRM, KINDS

from sklearn_chapter4 import GLMRegressor, GLMRegressorCV, summarize
from sklearn_chapter4.plot import CoefficientDisplay

pytestmark = [
    pytest.mark.filterwarnings("error::UserWarning"),
    pytest.mark.filterwarnings("ignore:.*no finite optimum"),
]
each_power = pytest.mark.parametrize("power", [1, 1.5, 2])
POISSON = GLMRegressor(tol=1e-15)


def glm(power, **parameters):
    return GLMRegressor(family=power, tol=1e-15, **parameters)


def rates(power, seed=0):
    """Return columns, targets of about the family's variance, and exposures."""
    (X, _, s), rng = data(), np.random.default_rng(seed)
    mean = np.exp(X @ [0.2, -0.1, 0.05, 0])
    y = mean * rng.gamma(3 * s) / (3 * s) if power == 2 else rng.poisson(s * mean) / s
    return X, y, s


def their_fit(power, X, y, s, **options):
    family = (
        sm.families.Tweedie(var_power=power) if power > 1 else sm.families.Poisson()
    )
    scale = 1.0 if power == 1 else "X2"
    return sm.GLM(y, X, family, var_weights=s).fit(
        tol=1e-14, scale=scale, use_t=power > 1, **options
    )


def test_claims_with_exposure_from_a_data_frame_to_rate_ratios():
    table = pd.read_csv(outside_data.path("insurance.csv"))
    encoder = OneHotEncoder(drop=[1, "<1l", "<25"])
    steps = make_column_transformer(
        (encoder, ["District", "Group", "Age"]), verbose_feature_names_out=False
    )
    rate, pipeline = table.Claims / table.Holders, make_pipeline(steps, GLMRegressor())
    pipeline.fit(table, rate, glmregressor__sample_weight=table.Holders)
    summary = summarize(pipeline, table, rate, table.Holders)
    terms = ["intercept", "District_4", "Group_>2l", "Age_>35"]
    coef = np.array([-1.821740, 0.234205, 0.563412, -0.536671])
    errors = np.array([0.076788, 0.061673, 0.072315, 0.069956])
    found = summary.to_frame().loc[terms, ["coef", "std_error"]]
    assert_allclose(found.T, [coef, errors], atol=1e-6)
    found = summary.deviance, summary.null_deviance, summary.aic
    assert_allclose(found, [51.420033, 236.258959, 388.741554], atol=1e-6)
    ratios = summary.to_frame(exponentiate=True).loc[terms, ["coef", "upper"]]
    assert_allclose(ratios.T, np.exp([coef, coef + 1.959964 * errors]), 1e-5)
    assert summary.test("Age_*").df == 3 and not summary.notes


def test_clotting_times_as_in_r():
    X = np.log([[5, 10, 15, 20, 30, 40, 60, 80, 100]]).T
    y = [118, 58, 42, 35, 27, 25, 21, 19, 18]
    summary = summary_of(GLMRegressor(family="gamma"), X, y)
    assert_allclose(summary.coef, [5.503230, -0.601918], atol=1e-6)
    assert_allclose(summary.std_error, [0.190301, 0.055308], atol=1e-6)
    assert_allclose(summary.dispersion, 0.0243544, atol=1e-7)
    assert np.isnan([summary.aic, summary.r2, summary.pseudo_r2]).all()
    assert "gamma" in str(summary) and "P>|t|" in str(summary)


@each_power
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_it_agrees_with_statsmodels(power, fit_intercept):
    X, y, s = rates(power)
    A = sm.add_constant(X) if fit_intercept else X
    summary = summary_of(glm(power, fit_intercept=fit_intercept), X, y, s)
    theirs = their_fit(power, A, y, s)
    assert_same_table(summary, theirs, 1e-5)
    null = theirs.family.deviance(
        y, 0 * y + (s @ y / s.sum() if fit_intercept else 1), s
    )
    found = summary.deviance, summary.null_deviance, summary.dispersion
    assert_allclose(found, [theirs.deviance, null, theirs.scale], 1e-6)
    scores = theirs.t_test(A).conf_int()
    assert_allclose(summary.predict_interval(X), np.exp(scores), 1e-6)
    found, expected = summary.influence(X, y, s), theirs.get_influence(observed=False)
    assert_allclose(found.leverage, expected.hat_matrix_diag, 1e-6)
    assert_allclose(found.cooks_distance, expected.cooks_distance[0], 1e-4)


def test_the_likelihood_is_that_of_the_counts():
    X, y, s = rates(1)
    summary = summary_of(POISSON, X, y, s)
    theirs = sm.Poisson(np.round(s * y), sm.add_constant(X), exposure=s).fit(disp=0)
    found = summary.log_likelihood, summary.aic, summary.bic, summary.pseudo_r2
    assert_allclose(found, [theirs.llf, theirs.aic, theirs.bic, theirs.prsquared], 1e-6)


@each_power
def test_the_sandwiches_have_the_expected_information_as_their_bread(power):
    X, y, s = rates(power)
    model, A = glm(power).fit(X, y, s), sm.add_constant(X)
    mean = model.predict(X)
    W = s * mean ** (2 - power)
    moves = np.linalg.solve(A.T * W @ A, A.T * W) * (y / mean - 1)
    leverage = W * (A * np.linalg.solve(A.T * W @ A, A.T).T).sum(axis=1)
    G, lags = np.unique(FIRM).size, abs(np.arange(200) - np.arange(200)[:, None])
    for options, kernel in [
        ({"covariance": "robust"}, np.diag((1 - leverage) ** -2)),
        ({"sampling_weights": True}, np.diag((1 - leverage) ** -2)),
        (
            {"covariance": "cluster", "groups": FIRM},
            (FIRM == FIRM[:, None]) * G / (G - 1),
        ),
        ({"covariance": "hac"}, np.maximum(1 - lags / 5, 0) * 200 / 195),
    ]:
        found = summarize(model, X, y, s, **options).coef_covariance
        assert_allclose(found, moves @ kernel @ moves.T, 1e-6)


@each_power
@pytest.mark.parametrize("unit", [1e-20, 1e20])
@pytest.mark.parametrize("options", [{"covariance": "robust"}, KINDS["one way"]])
def test_the_units_of_y_change_no_sandwich(power, unit, options):
    X, y, s = rates(power)
    found, expected = (
        summary_of(glm(power), X, each, s, **options) for each in (unit * y, y)
    )
    assert_allclose(found.std_error, expected.std_error, 1e-6)
    assert_allclose(
        found.predict_interval(X), unit * expected.predict_interval(X), 1e-6
    )


@pytest.mark.parametrize("layout", [sparse.csr_array, lambda X: da.from_array(X, 70)])
def test_every_layout_and_a_pickle_give_the_same_summary(layout):
    X, y, s = rates(1.5)
    model = glm(1.5).fit(X, y, s)
    found = pickle.loads(pickle.dumps(summarize(model, layout(X), y, s)))
    expected = summarize(model, X, y, s)
    assert str(found) == str(expected)
    assert_allclose(found.predict_interval(layout(X)), expected.predict_interval(X))


@pytest.mark.parametrize(
    "model",
    [GLMRegressor(0.5, tol=1e-15), GLMRegressorCV(alphas=[0.5], tol=1e-15)],
    ids=["single", "search"],
)
def test_a_penalty_leaves_standard_errors_only(model):
    X, y, s = rates(1)
    model, A = clone(model).fit(X, 7 * y, s), sm.add_constant(X)
    information = A.T * (s * model.predict(X)) @ A
    inverse = np.linalg.inv(information + np.diag([0] + 4 * [0.5 * s.sum()]))
    display = CoefficientDisplay.from_estimator(model, X, 7 * y, s)
    assert_allclose(
        display.summary.coef_covariance, inverse @ information @ inverse, 1e-6
    )
    assert np.isnan(display.summary.p_value).all()
    assert display.ax_.get_xlabel() == "Coefficient (log of the mean)"


def test_overdispersed_counts_get_a_note():
    X, y, s = rates(1)
    assert not summary_of(POISSON, X, y, s).notes
    (note,) = summary_of(POISSON, X, 4 * y, s).notes
    pearson = their_fit(1, sm.add_constant(X), 4 * y, s).pearson_chi2 / 195
    assert f"dispersion is {pearson:.3g}" in note and "covariance='robust'" in note


@pytest.mark.parametrize("power", [1, 1.5, 1.99])
@pytest.mark.parametrize("unit", [1, 1e-15])
def test_a_category_of_zeros_is_named_and_spoils_no_other_error(power, unit):
    X, y, s = rates(power)
    is_empty = np.arange(y.size) < 9
    y, Z = unit * y * ~is_empty, np.c_[X, is_empty]
    summary = summary_of(GLMRegressor(family=power), Z, y, s, covariance="robust")
    expected = summary_of(glm(power), X[9:], y[9:], s[9:], covariance="robust")
    assert missing(summary) == ["x4"] and "only zeros" in summary.notes[0]
    assert_allclose(summary.std_error[:-1], expected.std_error, 1e-4)
    assert (np.isnan(summary.predict_interval(Z)[:, 0]) == is_empty).all()


@pytest.mark.parametrize("seed", range(6))
def test_the_missing_terms_are_those_that_a_linear_program_finds(seed):
    """Lower the scores of as many zeros as possible. The other rows hold the terms."""
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=24), np.eye(6)[rng.permutation(24) % 6, 1:]]
    A, y = sm.add_constant(X), np.append(1, rng.poisson(0.3, 23))
    is_zero, n = y == 0, np.sum(y == 0)
    lowered = linprog(
        np.repeat([0, -1], [7, n]),
        np.c_[A[is_zero], np.eye(n)],
        np.zeros(n),
        np.c_[A[~is_zero], np.zeros((24 - n, n))],
        np.zeros(24 - n),
        bounds=7 * [(None, None)] + n * [(0, 1)],
    ).x[7:]
    holding = np.delete(A, np.flatnonzero(is_zero)[lowered > 0.5], axis=0)
    is_free = np.linalg.norm(null_space(holding), axis=1) > 1e-8
    summary = summary_of(GLMRegressor(family=[1, 1.5][seed % 2]), X, y)
    assert (np.isnan(summary.coef) == is_free).all()


def test_counts_need_no_spare_rows():
    summary = summary_of(POISSON, [[0], [1]], [10, 40])
    assert_allclose(summary.std_error, np.sqrt([1 / 10, 1 / 10 + 1 / 40]))
    assert not summary.notes


@pytest.mark.parametrize(
    "model", [OLS, LOGIT, POISSON], ids=["ols", "logit", "poisson"]
)
def test_only_a_sign_that_holds_a_coefficient_is_refused(model):
    X, y, _ = rates(1)
    y = y > 1 if model is LOGIT else y
    free = summary_of(clone(model).set_params(monotonic_cst=[1, -1, 0, 0]), X, y)
    assert_allclose(free.std_error, summary_of(model, X, y).std_error, 1e-6)
    with pytest.raises(ValueError, match="monotonic_cst holds x0 at zero"):
        summary_of(clone(model).set_params(monotonic_cst={0: -1}), X, y)


def test_what_counts_cannot_have_is_refused():
    X, y, _ = rates(1)
    model = clone(POISSON).fit(X, y)
    with pytest.raises(ValueError, match="normal noise"):
        summarize(model, X, y).predict_interval(X, "observation")
    with pytest.raises(ValueError, match="negative"):
        summarize(model, X, y - 1)
    with pytest.raises(ValueError, match="L1 penalty"):
        summary_of(GLMRegressor(0.1, l1_ratio=1), X, y)
    with pytest.warns(UserWarning, match="not at the optimum"):
        summarize(model, X, y[::-1])


@pytest.mark.parametrize("power", [1, 2])
def test_intervals_for_the_mean_cover_it(power):
    hits = []
    for seed in range(50):
        X, y, s = rates(power, seed)
        lower, upper = summary_of(glm(power), X, y, s).predict_interval(X).T
        mean = np.exp(X @ [0.2, -0.1, 0.05, 0])
        hits.append((lower < mean) & (mean < upper))
    assert abs(np.mean(hits) - 0.95) < 0.03
