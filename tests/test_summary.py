"""The numbers of a summary, against published tables, statsmodels and brute force."""

import json

import numpy as np
import outside_data
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from statsmodels.stats.outliers_influence import variance_inflation_factor

from sklearn_chapter4 import (
    GDRegressor,
    ManualElasticNet,
    ManualElasticNetCV,
    ManualLasso,
    ManualLinearRegression,
    ManualRidge,
    ManualRidgeCV,
    SoftmaxClassifier,
    SoftmaxClassifierCV,
    summarize,
)

# A summary that suspects the data or the fit says so in a UserWarning.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")
each_covariance = pytest.mark.parametrize("covariance", ["classical", "robust"])
OLS, LOGIT = ManualLinearRegression(), SoftmaxClassifier(C=np.inf, tol=1e-15)
HUBER = GDRegressor(loss="huber")


def data(n_classes=0, n=200, p=4, seed=0):
    """Return correlated columns, targets or labels, and whole weights."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    if n_classes:
        scores = X @ rng.normal(size=(p, n_classes)) / p
        y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    else:
        y = 3 + X @ rng.normal(size=p) + rng.normal(size=n) * (1 + abs(X[:, 0]))
    return X * np.linspace(1, 5, p) + 2, y, rng.integers(1, 4, n).astype(float)


def summary_of(model, X, y, sample_weight=None, **options):
    model = clone(model).fit(X, y, sample_weight=sample_weight)
    return summarize(model, X, y, sample_weight, **options)


def assert_same_table(summary, theirs, rtol=1e-7, level=0.95):
    ends = np.reshape(theirs.conf_int(1 - level), (*summary.coef.shape, 2))
    expected = theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues
    found = summary.coef, summary.std_error, summary.statistic, summary.p_value
    assert_allclose(found, [part.T for part in expected], rtol)
    assert_allclose(np.stack([summary.lower, summary.upper], -1), ends, rtol)


def assert_same_statistics(summary, theirs):
    ours = summary.df_model, summary.df_residual, summary.log_likelihood
    expected = theirs.df_model, theirs.df_resid, theirs.llf, theirs.aic, theirs.bic
    assert_allclose([*ours, summary.aic, summary.bic], expected, 1e-9)


# Published errors


@pytest.mark.parametrize("name", outside_data.NIST)
@pytest.mark.parametrize("seed", range(3))
def test_nist_errors_have_seven_digits_in_any_order_of_the_rows(name, seed):
    X, y, facts = outside_data.nist(name)
    file = outside_data.path("nist/certified_errors.json")
    certified = json.loads(file.read_text())[name]
    order = np.random.default_rng(seed).permutation(y.size) if seed else slice(None)
    model = ManualLinearRegression(fit_intercept=facts["intercept"])
    summary = summary_of(model, X[order], y[order])
    found = np.array([*summary.std_error, summary.residual_std, summary.r2])
    errors, *rest = map(certified.get, ["standard_errors", "residual_sd", "r_squared"])
    expected = np.array([*errors, *rest], dtype=float)
    # NIST counts the digits of a certified zero from the decimal point.
    assert (abs(found - expected) < 1e-7 * np.where(expected, expected, 1)).all()


def test_errors_of_an_ill_conditioned_polynomial_match_exact_arithmetic():
    mpmath = pytest.importorskip("mpmath")
    rng = np.random.default_rng(0)
    x = rng.uniform(-9, -3, 60)
    X, y = x[:, None] ** np.arange(1, 11), np.sin(x) + rng.normal(size=60) / 100
    with mpmath.workdps(60):
        A, b = mpmath.matrix(sm.add_constant(X).tolist()), mpmath.matrix(y.tolist())
        inverse = (A.T * A) ** -1
        variance = mpmath.norm(b - A * (inverse * (A.T * b))) ** 2 / 49
        exact = [float(mpmath.sqrt(variance * inverse[j, j])) for j in range(11)]
    summary = summary_of(OLS, X, y)
    assert summary.condition_number > 1e9
    assert_allclose(summary.std_error, exact, 1e-7)


def test_prostate_table_of_the_elements_of_statistical_learning():
    table = pd.read_csv(outside_data.path("prostate.csv"))
    X, is_train = table.iloc[:, :8], table.train == 1
    X = (X - X.mean()) / X.std()
    frame = summary_of(OLS, X[is_train], table.lpsa[is_train]).to_frame().round(2)
    assert frame.loc["intercept", ["coef", "std_error"]].tolist() == [2.46, 0.09]
    assert frame.loc["lcavol", "coef":"statistic"].tolist() == [0.68, 0.13, 5.37]


def test_heart_disease_table_of_the_elements_of_statistical_learning():
    table = pd.read_csv(outside_data.path("saheart.csv"))
    X = table.assign(famhist=table.famhist == "Present")
    X = X[["tobacco", "ldl", "famhist", "age"]]
    summary = summary_of(SoftmaxClassifier(C=np.inf), X, table.chd)
    assert summary.coef.round(3).tolist() == [-4.204, 0.081, 0.168, 0.924, 0.044]
    assert summary.std_error.round(3).tolist() == [0.498, 0.026, 0.054, 0.223, 0.010]


# Agreement with statsmodels


@each_covariance
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_least_squares_agrees_with_statsmodels(covariance, fit_intercept, is_weighted):
    X, y, s = data()
    s, A = s if is_weighted else None, sm.add_constant(X) if fit_intercept else X
    model = ManualLinearRegression(fit_intercept=fit_intercept)
    summary = summary_of(model, X, y, s, covariance=covariance, level=0.9)
    kind = "HC3" if covariance == "robust" else "nonrobust"
    theirs = sm.WLS(y, A, 1.0 if s is None else s).fit(cov_type=kind, use_t=True)
    assert_same_table(summary, theirs, level=0.9)
    assert_same_statistics(summary, theirs)
    assert_allclose(
        [summary.r2, summary.residual_std**2], [theirs.rsquared, theirs.scale]
    )
    predicted = theirs.get_prediction(2 * A[:5] - A[5:10], weights=1.0)
    for kind in "mean", "observation":
        expected = predicted.conf_int(obs=kind == "observation", alpha=0.1)
        assert_allclose(summary.predict_interval(2 * X[:5] - X[5:10], kind), expected)

    root = np.ones(y.size) if s is None else np.sqrt(s)
    expected = sm.OLS(y * root, A * root[:, None]).fit().get_influence()
    found = summary.influence(X, y, s)
    assert_allclose(found.leverage, expected.hat_matrix_diag)
    assert_allclose(found.cooks_distance, expected.cooks_distance[0])


@pytest.mark.parametrize("model", [OLS, ManualRidge(50)], ids=repr)
def test_collinearity_is_that_of_the_standardised_columns(model):
    X, y, _ = data()
    summary, A = summary_of(model, X, y), sm.add_constant(X)
    expected = [variance_inflation_factor(A, j) for j in range(1, 5)]
    assert_allclose(summary.vif, [np.nan, *expected])
    scaled = StandardScaler().fit_transform(X)
    assert_allclose(summary.condition_number, np.linalg.cond(scaled))


@each_covariance
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_classifier_agrees_with_statsmodels_on_repeated_rows(
    covariance, n_classes, fit_intercept
):
    X, y, s = data(n_classes)
    model = clone(LOGIT).set_params(fit_intercept=fit_intercept)
    summary = summary_of(model, X, y, s, covariance=covariance)
    rows = np.repeat(np.arange(y.size), s.astype(int))
    A = sm.add_constant(X) if fit_intercept else X
    theirs = (sm.Logit if n_classes == 2 else sm.MNLogit)(y[rows], A[rows]).fit(
        disp=False, cov_type="HC0" if covariance == "robust" else "nonrobust"
    )
    assert_same_table(summary, theirs, 1e-4)
    assert_allclose(summary.std_error, theirs.bse.T, 1e-6)
    if fit_intercept:  # statsmodels counts one in any case
        assert_same_statistics(summary, theirs)


def test_logistic_intervals_and_influence_agree_with_statsmodels():
    X, y, s = data(2)
    summary, A = summary_of(LOGIT, X, y, s), sm.add_constant(X)
    theirs = sm.GLM(y, A, sm.families.Binomial(), var_weights=s).fit(tol=1e-13)
    expected = theirs.get_prediction(A).conf_int()
    assert_allclose(summary.predict_interval(X), expected, 1e-6)
    found, expected = summary.influence(X, y, s), theirs.get_influence()
    assert_allclose(found.leverage, expected.hat_matrix_diag, 1e-6)
    assert_allclose(found.cooks_distance, expected.cooks_distance[0], 1e-5)


def test_multinomial_intervals_follow_the_delta_method():
    X, y, _ = data(3)
    A = sm.add_constant(X)
    theirs = sm.MNLogit(y, A).fit(disp=False)

    def log_odds(parameters):
        P = softmax(np.c_[np.zeros(4), A[:4] @ parameters.reshape(2, 5).T], axis=1)
        return np.log(P / (1 - P)).ravel()

    at = theirs.params.T.ravel()
    slopes = sm.tools.numdiff.approx_fprime_cs(at, log_odds)
    errors = np.sqrt(np.diag(slopes @ theirs.cov_params() @ slopes.T))
    ends = log_odds(at)[:, None] + 1.959963985 * errors[:, None] * [-1, 1]
    found = summary_of(LOGIT, X, y).predict_interval(X[:4])
    assert_allclose(found, (1 / (1 + np.exp(-ends))).reshape(4, 3, 2), 1e-6)


def test_multinomial_cooks_distance_predicts_a_refit_without_the_row():
    X, y, _ = data(3, n=600)
    summary = summary_of(LOGIT, X, y)
    found = summary.influence(X, y)
    assert_allclose(found.leverage.sum(), 10)
    precision = np.linalg.inv(
        sm.MNLogit(y, sm.add_constant(X)).fit(disp=0).cov_params()
    )
    for i in np.argsort(found.cooks_distance)[[0, 300, -1]]:
        without = summary_of(LOGIT, np.delete(X, i, 0), np.delete(y, i))
        move = (without.coef - summary.coef).ravel()
        assert_allclose(found.cooks_distance[i], move @ precision @ move / 10, 0.05)


# Every estimator, with and without a penalty


@pytest.mark.parametrize(
    "model",
    [GDRegressor(), ManualRidge(0), ManualLasso(0), ManualElasticNet(0)],
    ids=repr,
)
def test_any_regressor_without_a_penalty_gets_the_whole_table(model):
    X, y, s = data()
    found, expected = (summary_of(m, X, y, s).to_frame() for m in (model, OLS))
    assert_allclose(found, expected, 1e-3)


OPTIONS = {"standardize": True, "penalty_weights": [0, 1, 2, 3]}


@each_covariance
@pytest.mark.parametrize(
    "model, is_on_the_mean",
    [
        (ManualRidge(80, **OPTIONS), False),
        (ManualRidgeCV([80], **OPTIONS), False),
        (ManualElasticNet(0.3, l1_ratio=0, **OPTIONS), True),
        (ManualElasticNetCV(alphas=[0.3], l1_ratio=0, **OPTIONS), True),
        (GDRegressor(alpha=0.3, tol=1e-15, **OPTIONS), True),
    ],
    ids=lambda model: type(model).__name__,
)
def test_ridge_errors_are_those_of_a_linear_map_of_y(model, is_on_the_mean, covariance):
    X, y, s = data()
    summary = summary_of(model, X, y, s, covariance=covariance)
    l2 = np.diag(np.cov(X.T, aweights=s, ddof=0)) * OPTIONS["penalty_weights"]
    l2 = np.append(0, l2) * (0.3 * s.sum() if is_on_the_mean else 80)
    A, b = sm.add_constant(X) * np.sqrt(s)[:, None], y * np.sqrt(s)
    to_coef = np.linalg.solve(A.T @ A + np.diag(l2), A.T)
    hat, residuals = A @ to_coef, b - A @ to_coef @ b
    df_residual = ((np.eye(y.size) - hat) ** 2).sum()
    noise = np.full(y.size, residuals @ residuals / df_residual)
    if covariance == "robust":
        noise = (residuals / (1 - hat.diagonal())) ** 2
    assert_allclose(summary.std_error, np.sqrt(to_coef**2 @ noise), 1e-6)
    assert_allclose(
        [summary.df_model, summary.df_residual], [hat.trace() - 1, df_residual]
    )
    assert_allclose(summary.influence(X, y, s).leverage, hat.diagonal())
    withheld = summary.statistic, summary.p_value, summary.lower, summary.upper
    assert np.isnan(withheld).all()
    assert "biases" in summary.notes[0] and "P>" not in str(summary)


@each_covariance
def test_ridge_on_more_columns_than_rows(covariance):
    X, y, _ = data(n=20, p=60)
    summary, A = (
        summary_of(ManualRidge(30), X, y, covariance=covariance),
        sm.add_constant(X),
    )
    to_coef = np.linalg.solve(A.T @ A + np.diag([0] + 60 * [30]), A.T)
    rest = np.eye(20) - A @ to_coef
    noise = np.full(20, ((rest @ y) ** 2).sum() / (rest**2).sum())
    if covariance == "robust":
        noise = (rest @ y / rest.diagonal()) ** 2
    assert_allclose(summary.std_error, np.sqrt(to_coef**2 @ noise), 1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("shape", [(200, 4), (15, 40)], ids=["tall", "wide"])
@pytest.mark.parametrize(
    "model",
    [
        SoftmaxClassifier(alpha=20, tol=1e-15),
        SoftmaxClassifierCV(alphas=[20], cv=2, tol=1e-15),
    ],
    ids=["single", "search"],
)
def test_penalised_classifier_errors_from_all_its_rows_of_coefficients(
    model, shape, n_classes
):
    X, y, _ = data(n_classes, *shape)
    model, A = clone(model).fit(X, y), sm.add_constant(X)
    P, q = model.predict_proba(X), A.shape[1]
    W = P[:, :, None] * (np.eye(n_classes) - P[:, None, :])
    W, contrast = (
        (W[:, 1:, 1:], [[1]]) if n_classes == 2 else (W, [[-1, 1, 0], [-1, 0, 1]])
    )
    loss = np.einsum("ikl,ia,ib->kalb", W, A, A).reshape(len(W[0]) * q, -1)
    penalty = np.kron(np.eye(len(W[0])), np.diag([0] + [20] * (q - 1)))
    inverse = np.linalg.pinv(loss + penalty, rtol=1e-12)
    to_terms = np.kron(contrast, np.eye(q)) @ inverse
    summary = summarize(model, X, y)
    expected = np.sqrt(np.diag(to_terms @ loss @ to_terms.T))
    assert_allclose(summary.std_error.ravel(), expected, 1e-6)
    assert_allclose(summary.df_model, np.trace(inverse @ loss) - (n_classes - 1))
    assert np.isnan(summary.p_value).all()


@pytest.mark.parametrize(
    "model",
    [LOGIT, SoftmaxClassifierCV(alphas=[0.0], tol=1e-15)],
    ids=["single", "search"],
)
def test_class_weights_are_counts_unless_the_errors_are_robust(model):
    X, y, _ = data(2)
    model, s = (
        clone(model).set_params(class_weight="balanced"),
        y.size / 2 / np.bincount(y)[y],
    )
    summary = summary_of(model, X, y)
    assert_allclose(summary.std_error, summary_of(LOGIT, X, y, s).std_error, 1e-6)
    assert "covariance='robust'" in summary.notes[-1]
    theirs = sm.GLM(y, sm.add_constant(X), sm.families.Binomial(), var_weights=s)
    robust = summary_of(model, X, y, covariance="robust")
    assert_allclose(robust.std_error, theirs.fit(cov_type="HC0").bse, 1e-6)


# The Huber loss


@pytest.mark.parametrize("alpha", [0, 0.1])
@pytest.mark.parametrize("wild", [30, 1e9])
def test_huber_errors_are_the_sandwich_however_wild_the_outliers(wild, alpha):
    X, y, s = data()
    y[::15] += wild
    model, A = clone(HUBER).set_params(alpha=alpha).fit(X, y, s), sm.add_constant(X)
    residuals = y - model.predict(X)
    inliers = s * (abs(residuals) < model.epsilon_)
    penalty = np.diag([0] + 4 * [alpha * s.sum()])
    inverse = np.linalg.inv(A.T * inliers @ A + penalty)
    leverage = inliers * ((A @ inverse) * A).sum(axis=1)
    pull = s * residuals.clip(-model.epsilon_, model.epsilon_) / (1 - leverage)
    summary = summarize(model, X, y, s)
    assert_allclose(summary.std_error, np.sqrt((inverse @ A.T) ** 2 @ pull**2), 1e-6)
    assert_allclose(summary.influence(X, y, s).leverage, leverage, 1e-6)
    assert summary.covariance == "robust" and np.isnan([summary.aic, summary.r2]).all()
    model.coef_ = model.coef_ + summary.std_error[1:]
    with pytest.warns(UserWarning, match="not at the optimum"):
        summarize(model, X, y, s)


def test_huber_agrees_with_statsmodels_where_the_noise_is_equal():
    """Its errors assume equal noise, and meet the sandwich in a large sample."""
    X, _, _ = data(n=20_000)
    y = X.sum(axis=1) + np.random.default_rng(1).standard_t(2, len(X))
    summary, theirs = summary_of(HUBER, X, y), sm.RLM(y, sm.add_constant(X)).fit()
    assert_allclose(summary.coef, theirs.params, atol=1e-5)
    assert_allclose(summary.std_error, theirs.bse, 0.03)


# Invariances


@each_covariance
@pytest.mark.parametrize(
    "model, n_classes",
    [(OLS, 0), (ManualRidge(50, standardize=True), 0), (LOGIT, 2), (LOGIT, 3)],
    ids=["ols", "ridge", "logistic", "softmax"],
)
def test_units_of_a_column_change_no_other_error(model, n_classes, covariance):
    X, y, s = data(n_classes)
    X = np.round(X * 1024) / 1024  # so that the shift below is exact
    scale, shift = np.array([1e-30, 1, 1e30, 1]), np.array([0, 2.0**32, 0, 0])
    plain, scaled, shifted = (
        summary_of(model, Z, y, s, covariance=covariance)
        for Z in (X, X * scale, X + shift)
    )
    assert_allclose(scaled.std_error * np.append(1, scale), plain.std_error, 1e-6)
    assert_allclose(shifted.std_error[..., 1:], plain.std_error[..., 1:], 1e-6)
    for other, Z in (scaled, X * scale), (shifted, X + shift):
        assert_allclose(other.vif, plain.vif)
        assert_allclose(other.condition_number, plain.condition_number)
        leverage = plain.influence(X, y, s).leverage
        assert_allclose(other.influence(Z, y, s).leverage, leverage, 1e-5)


@each_covariance
@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("gap", [1e-2, 1e-5, 1e-7])
def test_nearly_equal_columns_spoil_no_other_error(gap, n_classes, covariance):
    """Replacing x1 by x0 + gap x1 spans the same models, ill conditioned."""
    X, y, _ = data(n_classes)
    model, Z = clone(LOGIT if n_classes else OLS).fit(X, y), X.copy()
    plain = summarize(model, X, y, covariance=covariance)
    Z[:, 1] = X[:, 0] + gap * X[:, 1]
    model.coef_[..., 1] /= gap
    model.coef_[..., 0] -= model.coef_[..., 1]
    model._column_spread = Z.std(axis=0)
    found = summarize(model, Z, y, covariance=covariance).std_error
    assert_allclose(
        (found * [1, 1, gap, 1, 1])[..., 2:], plain.std_error[..., 2:], 1e-6
    )


@each_covariance
@pytest.mark.parametrize(
    "model, n_classes", [(OLS, 0), (LOGIT, 3)], ids=["ols", "softmax"]
)
def test_a_row_of_weight_zero_is_left_out(model, n_classes, covariance):
    X, y, s = data(n_classes)
    s[::3] = 0
    kept = X[s > 0], y[s > 0], s[s > 0]
    found = summary_of(model, X, y, s, covariance=covariance)
    expected = summary_of(model, *kept, covariance=covariance)
    assert str(found) == str(expected)
    distances = found.influence(X, y, s).cooks_distance
    assert not distances[::3].any()
    assert_allclose(distances[s > 0], expected.influence(*kept).cooks_distance, 1e-5)


def test_precisions_count_only_relative_to_each_other():
    X, y, s = data()
    first, second = (summary_of(OLS, X, y, factor * s) for factor in (1, 1e-9))
    assert_allclose(first.to_frame(), second.to_frame())
    assert_allclose(first.aic, second.aic)


def test_a_pipeline_takes_raw_rows_and_names_its_terms():
    X, y, _ = data(p=2)
    frame = pd.DataFrame(X, columns=["a", "b"])
    steps = make_pipeline(PolynomialFeatures(include_bias=False), StandardScaler())
    pipeline = make_pipeline(steps, ManualLinearRegression()).fit(frame, y)
    summary, Z = summarize(pipeline, frame, y), steps.transform(frame)
    assert summary.names.tolist() == ["intercept", "a", "b", "a^2", "a b", "b^2"]
    pipeline.fit(frame[:20] * 7, y[:20])  # the summary is of the earlier fit
    expected = summary_of(OLS, Z, y)
    assert_allclose(summary.predict_interval(frame), expected.predict_interval(Z))
    assert_allclose(
        summary.influence(frame, y).leverage, expected.influence(Z, y).leverage
    )


# Simulation


@pytest.mark.parametrize(
    "model, covariance",
    [(OLS, "classical"), (OLS, "robust"), (LOGIT, "classical"), (HUBER, "robust")],
    ids=["ols", "unequal noise", "logistic", "huber"],
)
def test_intervals_cover_the_truth_at_their_level(model, covariance):
    rng, truth, hits = np.random.default_rng(0), np.array([0.3, 0.5, -0.5, 0]), []
    for _ in range({OLS: 1000, LOGIT: 300, HUBER: 200}[model]):
        X = rng.normal(size=(150, 3))
        noise = rng.normal(size=150) * (X[:, 0] if covariance == "robust" else 1)
        y = truth[0] + X @ truth[1:]
        noise = rng.standard_cauchy(150) if model is HUBER else noise
        y = y + rng.logistic(size=150) > 0 if model is LOGIT else y + noise
        summary = summary_of(model, X, y, covariance=covariance)
        hits.append((summary.lower < truth) & (truth < summary.upper))
    assert abs(np.mean(hits) - 0.95) < 0.02
    assert np.mean(hits, axis=0).min() > 0.91


def test_ridge_errors_match_the_spread_over_samples():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 1)) + 0.1 * rng.normal(size=(80, 3))
    Y = (X @ [1, 1, 0])[:, None] + rng.normal(size=(80, 2000))
    spread = ManualRidge(3).fit(X, Y).coef_.std(axis=0)
    errors = [summary_of(ManualRidge(3), X, y).std_error[1:] for y in Y.T[:50]]
    assert_allclose(np.mean(errors, axis=0), spread, 0.06)
    assert (summary_of(OLS, X, Y[:, 0]).std_error[1:] > 3 * spread).all()


@pytest.mark.parametrize("constant", ["a column", "categories", "none"])
def test_a_constant_among_the_columns_counts_as_the_intercept(constant):
    X, y, s = data()
    groups = np.eye(3)[np.arange(len(y)) % 3]
    more = {"a column": np.full((len(y), 1), 0.1), "categories": groups}
    X = np.hstack([X, more.get(constant, groups[:, 1:])])
    summary = summary_of(ManualLinearRegression(fit_intercept=False), X, y, s)
    theirs = sm.WLS(y, X, s).fit()
    assert_allclose([summary.r2, summary.df_model], [theirs.rsquared, theirs.df_model])
    if constant == "a column":
        assert_allclose(summary.vif[:4], summary_of(OLS, X[:, :4], y, s).vif[1:])


@pytest.mark.parametrize("p", [299, 300])
@pytest.mark.parametrize("kind", ["independent", "correlated", "orthogonal"])
def test_the_condition_number_of_many_columns(p, kind):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2 * p, p)), rng.normal(size=2 * p)
    if kind == "correlated":
        X += rng.normal(size=(2 * p, 1))
    elif kind == "orthogonal":
        X = np.vstack([np.eye(p), -np.eye(p)])
    expected = np.linalg.cond(StandardScaler().fit_transform(X))
    assert_allclose(summary_of(OLS, X, y).condition_number, expected, 1e-9)


@pytest.mark.parametrize(
    "model, n_classes",
    [(OLS, 0), (ManualRidge(), 0), (LOGIT, 2)],
    ids=["ols", "ridge", "logistic"],
)
def test_a_column_for_every_category_leaves_the_vif_as_with_an_intercept(
    model, n_classes
):
    X, y, s = data(n_classes)
    X = np.c_[X + 170, np.eye(3)[np.arange(y.size) % 3]]
    found = summary_of(clone(model).set_params(fit_intercept=False), X, y, s).vif
    expected = summary_of(model, X[:, :-1], y, s).vif[1:5]
    assert_allclose(found, [*expected, np.nan, np.nan, np.nan])
