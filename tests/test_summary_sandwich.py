"""Clusters, time series and sampling weights: published values, and brute force."""

import dask.array as da
import numpy as np
import outside_data
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.signal import lfilter
from sklearn.base import clone
from test_summary import HUBER, LOGIT, OLS, data, summary_of
from test_summary_limits import peak_memory

from sklearn_chapter4 import GDRegressor, GLMRegressor, ManualRidge, summarize
from sklearn_chapter4._inference import expansion
from sklearn_chapter4.plot import CoefficientDisplay

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
FIRM, YEAR = np.random.default_rng(1).integers([[40], [7]], size=(2, 200))
KINDS = {
    "one way": {"covariance": "cluster", "groups": FIRM},
    "two ways": {"covariance": "cluster", "groups": np.c_[FIRM, YEAR]},
    "hac": {"covariance": "hac", "max_lag": 5},
}
each_kind = pytest.mark.parametrize("kind", KINDS)


def clustered(model, X, y, groups, s=None):
    return summary_of(model, X, y, s, covariance="cluster", groups=groups)


# Published errors


def test_petersens_panel_as_in_r():
    table = pd.read_csv(outside_data.path("petersen.csv.gz"))
    X, y = table[["x"]], table.y
    found = [summary_of(OLS, X, y)]
    found += [
        clustered(OLS, X, y, table[by]) for by in ("firm", "year", ["firm", "year"])
    ]
    errors = [summary.std_error[1] for summary in found]
    assert_allclose(errors, [0.028583, 0.050596, 0.033389, 0.053558], atol=5e-7)
    logit = clustered(LOGIT, X, y > 0, table.firm)
    assert_allclose(
        [logit.coef[1], logit.std_error[1]], [0.811890, 0.052513], atol=5e-7
    )
    assert [len(summary.notes) for summary in found] == [0, 0, 1, 1]
    assert "few clusters, only 10" in found[2].notes[0]


def test_interest_rates_with_eight_lags():
    table = sm.datasets.macrodata.load_pandas().data
    X, y = table[["infl", "unemp"]], table.tbilrate
    summary = summary_of(OLS, X, y, covariance="hac", max_lag=8)
    assert_allclose(summary.coef, [1.082483, 0.523981, 0.365969], atol=5e-7)
    assert_allclose(summary.std_error, [1.646099, 0.088348, 0.296497], atol=5e-7)
    assert summary_of(OLS, X, y, covariance="hac").max_lag == 4


def test_clustered_tests_and_intervals_agree_with_statsmodels():
    table = sm.datasets.grunfeld.load_pandas().data
    X, y, firms = table[["value", "capital"]], table.invest, table.firm.factorize()[0]
    summary, A = clustered(OLS, X, y, table.firm), sm.add_constant(X)
    theirs = sm.OLS(y, A).fit(
        cov_type="cluster", cov_kwds={"groups": firms}, use_t=True
    )
    assert_allclose(summary.coef_covariance, theirs.cov_params())
    assert_allclose(summary.p_value, theirs.pvalues)
    assert_allclose(np.c_[summary.lower, summary.upper], theirs.conf_int())
    assert_allclose(summary.overall_test.p_value, stats.f.sf(theirs.fvalue, 2, 10))
    half = stats.t.ppf(0.975, 10) * theirs.get_prediction(A).se_mean
    assert_allclose(np.diff(summary.predict_interval(X))[:, 0], 2 * half)
    assert "F(2, 10)" in str(summary) and "10 degrees" in str(summary)


# Brute force


def gradients_and_hessian(model, X, y, s):
    """Return them for the summed cost, in the order of a summary's coef.ravel()."""
    A = sm.add_constant(X)
    if hasattr(model, "classes_"):
        P = model.predict_proba(X)
        slopes = (P - np.eye(P.shape[1])[y])[:, 1:]
        W = (P[:, :, None] * (np.eye(P.shape[1]) - P[:, None]))[:, 1:, 1:]
    else:
        limit, r = getattr(model, "epsilon_", np.inf), (model.predict(X) - y)[:, None]
        slopes, W = r.clip(-limit, limit), (abs(r) < limit)[:, None]
    U = np.einsum("i,ik,ia->ika", s, slopes, A).reshape(len(A), -1)
    H = np.einsum("i,ikl,ia,ib->kalb", s, W, A, A).reshape(U.shape[1], -1)
    return U, H


def kernel(kind, n, k, is_least_squares):
    def same(labels):
        G = np.unique(labels).size
        return (labels == labels[:, None]) * G / (G - 1)

    if kind == "hac":
        lags = abs(np.arange(n) - np.arange(n)[:, None])
        return np.maximum(1 - lags / 6, 0) * n / (n - k)
    both = same(YEAR) - same(FIRM * 7 + YEAR) if kind == "two ways" else 0
    return (same(FIRM) + both) * ((n - 1) / (n - k) if is_least_squares else 1)


@each_kind
@pytest.mark.parametrize(
    "model, n_classes",
    [(OLS, 0), (ManualRidge(50), 0), (HUBER, 0), (LOGIT, 2), (LOGIT, 3)],
    ids=["ols", "ridge", "huber", "two", "three"],
)
def test_the_middle_is_the_sum_over_all_pairs_of_rows(
    model, n_classes, kind, monkeypatch
):
    monkeypatch.setattr(expansion, "_PIECE_ENTRIES", 1)  # so that clusters span pieces
    monkeypatch.setattr(expansion, "_PIECE_ROWS", 17)
    X, y, s = data(n_classes)
    X = X * (X > 3)
    model, is_ridge = clone(model).fit(X, y, s), isinstance(model, ManualRidge)
    U, H = gradients_and_hessian(model, X, y, s)
    inverse = np.linalg.inv(H + np.diag([0, 50, 50, 50, 50]) if is_ridge else H)
    is_least_squares = type(model).__name__.startswith("Manual")
    middle = U.T @ kernel(kind, y.size, np.trace(inverse @ H), is_least_squares) @ U
    for layout in np.asfortranarray, sparse.csr_array:
        summary = summarize(model, layout(X), y, s, **KINDS[kind])
        assert_allclose(summary.coef_covariance, inverse @ middle @ inverse, 1e-6)


@each_kind
def test_very_sparse_rows_give_the_errors_of_dense_ones(kind, monkeypatch):
    monkeypatch.setattr(expansion, "_PIECE_ENTRIES", 1)
    rng, rows = np.random.default_rng(0), np.arange(5000)
    X = np.eye(100)[rng.permutation(rows % 100)] * rng.random((5000, 1))
    y, options = rng.normal(size=5000), dict(KINDS[kind])
    if kind == "hac":
        options["max_lag"] = 3  # so short that the sums of the windows are sparse too
    else:
        options["groups"] = np.c_[rows // 2, rows % 999][:, : options["groups"].ndim]
    model = clone(OLS).fit(X, y)
    found, expected = (
        summarize(model, A, y, **options) for A in (sparse.csr_array(X), X)
    )
    assert_allclose(found.coef_covariance, expected.coef_covariance, atol=1e-10)


@pytest.mark.parametrize("max_lag", [0, 1, 199])
def test_any_lag_agrees_with_statsmodels(max_lag):
    X, y, _ = data()
    options = {"maxlags": max_lag, "use_correction": True}
    theirs = sm.OLS(y, sm.add_constant(X)).fit(cov_type="HAC", cov_kwds=options)
    summary = summary_of(OLS, X, y, covariance="hac", max_lag=max_lag)
    assert_allclose(summary.std_error, theirs.bse)


def test_sampling_weights_are_squared_in_the_middle():
    X, y, s = data(3)
    model = clone(LOGIT).fit(X, y, s)
    U, H = gradients_and_hessian(model, X, y, s)
    summary = summarize(model, X, y, s, sampling_weights=True)
    root = np.linalg.solve(H, U.T)
    assert_allclose(summary.coef_covariance, root @ root.T, 1e-6)
    assert summary.covariance == "robust" and "sampling weights" in str(summary)
    assert summary.df_residual == 190 and np.isnan(summary.aic)
    lazy = summarize(model, da.from_array(X, 90), y, s, sampling_weights=True)
    assert_allclose(lazy.std_error, summary.std_error)


# Invariances


@pytest.mark.parametrize("options", [{}, *KINDS.values()], ids=["robust", *KINDS])
@pytest.mark.parametrize("model, n_classes", [(OLS, 0), (LOGIT, 2)], ids=["ols", "two"])
def test_no_result_depends_on_units_or_on_the_scale_of_sampling_weights(
    model, n_classes, options
):
    X, y, s = data(n_classes)
    X, units = np.round(X * 1024) / 1024, np.array([1e-20, 1, 1e20, 1])
    Z, options = X * units + [0, 2.0**32, 0, 0], {"sampling_weights": True, **options}
    found = summary_of(model, Z, y, 1e-7 * s, **options)
    expected = summary_of(model, X, y, s, **options)
    assert_allclose(found.std_error[1:] * units, expected.std_error[1:], 1e-6)
    for name in "df_residual", "residual_std", "r2", "pseudo_r2", "aic":
        assert_allclose(getattr(found, name), getattr(expected, name), 1e-6)
    assert_allclose(
        found.test(["x0", "x2"]).p_value, expected.test(["x0", "x2"]).p_value, 1e-4
    )
    distances = found.influence(Z, y, 1e-7 * s).cooks_distance
    assert_allclose(distances, expected.influence(X, y, s).cooks_distance, 1e-3)


@each_kind
def test_a_row_of_weight_zero_belongs_to_no_cluster_or_time(kind):
    X, y, s = data()
    s[(FIRM == 3) | (YEAR == 0)] = 0
    kept = {
        name: value[s > 0] if name == "groups" else value
        for name, value in KINDS[kind].items()
    }
    expected = summary_of(OLS, X[s > 0], y[s > 0], s[s > 0], **kept)
    assert str(summary_of(OLS, X, y, s, **KINDS[kind])) == str(expected)


def test_labels_may_be_of_any_type():
    X, y, _ = data()
    text, days = np.char.add("firm ", FIRM.astype(str)), FIRM.astype("datetime64[D]")
    one_way = [text, text.tolist(), pd.Series(text), pd.Categorical(text), days]
    one_way += [-FIRM / 7, FIRM + 2**60, FIRM[:, None], pd.Series(FIRM, dtype="Int8")]
    one_way += [[str(label) if label % 2 else label for label in FIRM.tolist()]]
    two_ways = [pd.DataFrame({"a": FIRM + 2**60, "b": YEAR / 2}), (text, YEAR)]
    two_ways += [np.c_[text, YEAR], list(zip(text, YEAR, strict=True))]
    columns = {"a": FIRM + 2**60, "b": YEAR / 2}
    index = pd.MultiIndex.from_frame(pd.DataFrame(columns))
    two_ways += [pl.DataFrame(columns), pa.table(columns), index, index.to_numpy()]
    two_ways += [pd.DataFrame(columns).to_records(index=False)]
    two_ways += [pd.DataFrame(columns).convert_dtypes(dtype_backend="pyarrow")]
    one_way += [pl.Series(text), pl.Series(text, dtype=pl.Categorical), pa.array(text)]
    one_way += [pa.table(columns)["a"], pa.array(text).dictionary_encode()]
    one_way += [index.get_level_values(0), pd.Series(FIRM + 2**60, dtype="Int64")]
    one_way += [pd.Series(FIRM + 2**60, dtype="category"), pl.DataFrame({"a": text})]
    for kind, spellings in ("one way", one_way), ("two ways", two_ways):
        expected = summary_of(OLS, X, y, **KINDS[kind]).std_error
        for groups in spellings:
            assert_allclose(clustered(OLS, X, y, groups).std_error, expected)


# What has no answer


def test_a_negative_two_way_variance_is_nan_and_explained():
    X, y = np.ones((4, 1)), [6, 4, 4, 6]
    summary = clustered(OLS, X, y, [[0, 0], [0, 1], [1, 0], [1, 1]])
    assert summary.coef[0] == 5 and np.isnan(summary.std_error).all()
    assert any("negative" in note and "intercept" in note for note in summary.notes)
    assert np.isnan(summary.predict_interval(X)).all()
    with pytest.raises(ValueError, match="no positive variance"):
        summary.test("intercept")


@pytest.mark.parametrize("model, n_classes", [(OLS, 0), (LOGIT, 2)], ids=["ols", "two"])
def test_clusters_cannot_test_their_own_terms_or_too_many(model, n_classes):
    X, y, _ = data(n_classes)
    model, groups = clone(model).set_params(tol="auto"), YEAR % 3
    dummies = np.eye(3)[groups, 1:]
    summary = clustered(model, dummies, y, groups)
    assert np.isnan(summary.p_value).all() and "single clusters" in summary.notes[0]
    summary = clustered(model, X, y, groups)
    assert summary.overall_test is None and summary.test(["x0", "x1"]).df == 2
    with pytest.raises(ValueError, match="fewer terms than there are clusters"):
        summary.test(["x0", "x1", "x2"])
    with pytest.raises(ValueError, match="marks a single cluster"):
        clustered(model, np.c_[X[:, 0], dummies], y, groups).test(["x1", "x2"])


CODINGS = {
    "0/1": (lambda own: 1.0 * own, ["x4"]),
    "1/0": (lambda own: 1.0 - own, ["intercept", "x4"]),
    "scaled": (lambda own: (own - own.mean()) / own.std(), ["intercept", "x4"]),
    "far": (lambda own: 1e6 + own, ["intercept", "x4"]),
}


def without_errors(summary):
    return summary.names[np.isnan(np.atleast_2d(summary.std_error)).any(0)].tolist()


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("ways", [1, 2])
@pytest.mark.parametrize(
    "model, n_classes",
    [
        (OLS, 0),
        (ManualRidge(), 0),
        (HUBER, 0),
        (GLMRegressor(), 3),
        (LOGIT, 2),
        (LOGIT, 3),
    ],
    ids=["ols", "ridge", "huber", "poisson", "two", "three"],
)
def test_a_term_that_one_cluster_decides_has_no_error(model, n_classes, ways, coding):
    (X, y, _), (code, lacking) = data(n_classes), CODINGS[coding]
    groups = np.c_[np.where(YEAR == 2, 99, FIRM), np.arange(200) // 2][:, :ways]
    summary = clustered(model, np.c_[X, code(YEAR == 2)], y, groups)
    assert without_errors(summary) == lacking and np.isfinite(summary.coef).all()
    assert any(f"no error: {', '.join(lacking)}." in note for note in summary.notes)
    if not isinstance(model, ManualRidge):
        with pytest.raises(ValueError, match="marks a single cluster"):
            summary.test("x4")
        assert summary.test(["x0", "x1"]).p_value >= 0


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("kind", ["one way", "hac"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_the_other_terms_keep_their_errors(layout, kind, coding):
    (X, y, s), (code, lacking) = data(), CODINGS[coding]
    own = np.arange(200) == 9 if kind == "hac" else FIRM == 3
    summary = summary_of(OLS, layout(np.c_[X, code(own)]), y, s, **KINDS[kind])
    Z = np.c_[X, own]
    U, H = gradients_and_hessian(clone(OLS).fit(Z, y, s), Z, y, s)
    root = np.linalg.solve(H, U.T)
    expected = np.diag(root @ kernel(kind, 200, 6, True) @ root.T) ** 0.5
    assert_allclose(summary.std_error[1:5], expected[1:5], 1e-6)
    assert without_errors(summary) == lacking


def test_a_penalised_column_for_each_category_has_no_error():
    X, y, _ = data()
    summary = clustered(ManualRidge(), np.c_[X, FIRM == 3, FIRM != 3], y, FIRM)
    assert without_errors(summary) == ["intercept", "x4", "x5"]


@pytest.mark.parametrize("kind", ["one way", "hac"])
def test_a_rough_fit_does_not_hide_a_term_of_one_cluster(kind):
    X, y, _ = data()
    own = np.arange(200) == 9 if kind == "hac" else FIRM == 3
    rough = GDRegressor(learning_rate=1e-3, max_iter=5, tol=None)
    with pytest.warns(UserWarning, match="not at the optimum"):
        summary = summary_of(rough, np.c_[X, own], y, **KINDS[kind])
    assert without_errors(summary) == ["x4"]


def test_a_slope_of_one_cluster_has_no_error_but_a_dummy_of_two_has():
    X, y, _ = data()
    Z = np.c_[X, X[:, 0] * (FIRM != 3), np.eye(20)[FIRM // 2, 1:]]
    assert without_errors(clustered(OLS, Z, y, FIRM)) == ["x0", "x4"]


def test_a_note_says_how_much_dummies_of_the_clusters_inflate_the_errors():
    (X, y, _), firm = data(), np.arange(200) // 2
    summary = clustered(OLS, np.c_[X, np.eye(100)[firm, 1:]], y, firm)
    within = [A - A.reshape(100, 2, -1).mean(axis=1)[firm] for A in (X, y[:, None])]
    plain = clustered(clone(OLS).set_params(fit_intercept=False), *within, firm)
    assert_allclose(summary.std_error[1:5] / plain.std_error, 1.43, atol=0.005)
    assert "about 43% too large" in summary.notes[0] and "sound" not in str(summary)


def test_groups_in_another_order_than_x_are_reported():
    X, y, _ = data()
    for groups in pd.Series(FIRM)[::-1], (pd.Series(FIRM), pd.Series(YEAR)[::-1]):
        with pytest.warns(UserWarning, match="same index in different orders"):
            clustered(OLS, pd.DataFrame(X), y, groups)


def test_targets_in_another_order_than_x_are_reported():
    X, y, _ = data()
    X, y = pd.DataFrame(X), pd.Series(y)
    summary = summary_of(OLS, X, y)
    with pytest.warns(UserWarning, match="same index in different orders"):
        summary.influence(X, y[::-1])


@pytest.mark.parametrize("times", [pd.date_range, pd.period_range])
def test_lags_on_shuffled_dates_are_reported(times):
    X, y, _ = data()
    X = pd.DataFrame(X, times("2020", periods=len(X), freq="D"))
    for order in slice(None), slice(None, None, -1):  # either has the same errors
        assert not summary_of(OLS, X[order], y[order], covariance="hac").notes
    order = np.random.default_rng(0).permutation(len(X))
    with pytest.warns(UserWarning, match="Sort X and y by date"):
        summary_of(OLS, X.iloc[order], y[order], covariance="hac")


@each_kind
def test_a_tiny_epsilon_has_no_errors_of_any_kind(kind):
    X, y, _ = data()
    summary = summary_of(clone(HUBER).set_params(epsilon=1e-6), X, y, **KINDS[kind])
    assert np.isnan(summary.p_value).all() and "a larger one" in summary.notes[0]


def test_bad_options_are_refused():
    X, y, s = data()
    model, text = clone(OLS).fit(X, y), FIRM.astype(str).tolist()
    holes = [[None, *text[1:]], [np.nan, *text[1:]], np.append(np.nan, FIRM[1:])]
    holes += [pd.Series([None, *text[1:]], dtype=t) for t in ("string", "category")]
    holes += [pd.to_datetime([None, *FIRM[1:]]), np.c_[FIRM, holes[2]]]
    bad_groups = [("missing label in row 0", hole) for hole in holes] + [
        ("each of the 200 rows.*199", FIRM[1:]),
        ("3 column", np.c_[FIRM, FIRM, FIRM]),
        ("each of the 200 rows", "firm"),
        ("single cluster", np.zeros(200)),
        ("single cluster", np.c_[FIRM, 0 * FIRM]),
        ("needs groups", None),
        ("each of the 200 rows", []),
        ("too long for float64", np.c_[FIRM + 2**60, YEAR / 2]),
        ("missing label in row 0", pl.Series([None, *text[1:]])),
        ("missing label in row 0", pa.table({"a": [None, *FIRM[1:]]})),
    ]
    cases = [(said, {"covariance": "cluster", "groups": g}) for said, g in bad_groups]
    cases += [
        ("only with covariance='cluster'", {"groups": FIRM}),
        ("only with covariance='hac'", {"covariance": "robust", "max_lag": 2}),
        ("whole number", {"covariance": "hac", "max_lag": -1}),
        ("whole number", {"covariance": "hac", "max_lag": 1.5}),
        ("only 200 rows", {"covariance": "hac", "max_lag": 200}),
        ("True or False", {"sampling_weights": s}),
    ]
    for said, options in cases:
        with pytest.raises(ValueError, match=said):
            summarize(model, X, y, **options)
    for options in KINDS.values():
        with pytest.raises(ValueError, match="Dask input is never gathered"):
            summarize(model, da.from_array(X), y, **options)


# Work and pictures


def test_the_rows_gradients_are_never_all_in_memory():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50_000, 60)), rng.normal(size=50_000)
    model, groups = clone(OLS).fit(X, y), rng.integers([20_000, 3], size=(50_000, 2))
    for options in {"groups": groups}, {"max_lag": 20}:
        kind = "cluster" if "groups" in options else "hac"
        peak = peak_memory(model, X, y, covariance=kind, **options)
        assert peak < X.nbytes / 2


def test_the_display_takes_the_same_options():
    X, y, s = data()
    model = clone(OLS).fit(X, y, s)
    for options in *KINDS.values(), {"sampling_weights": True}:
        display = CoefficientDisplay.from_estimator(model, X, y, s, **options)
        assert str(display.summary) == str(summarize(model, X, y, s, **options))


# Simulation


def panel(rng, two_ways=False):
    """40 firms in 30 years, or in 10. x and the noise each share a part within both."""
    shape = (2, 40, 30 if two_ways else 10)
    x, noise = rng.normal(size=shape) + rng.normal(size=(2, 40, 1))
    if two_ways:
        x, noise = [x, noise] + rng.normal(size=(2, 1, 30))
    groups = np.indices(x.shape).reshape(2, -1).T[:, : 1 + two_ways]
    options = {"covariance": "cluster", "groups": groups}
    return OLS, x.reshape(-1, 1), (x + noise).ravel(), None, options


def series(rng):
    x, noise = lfilter([1], [1, -0.6], rng.normal(size=(2, 1000)))
    return OLS, x[:, None], x + noise, None, {"covariance": "hac", "max_lag": 12}


def loans(rng):
    """Every bad loan is kept, and one good loan in 20."""
    x = rng.normal(size=4000)
    is_bad = x - 3 + rng.logistic(size=x.size) > 0
    kept, s = is_bad | (rng.random(x.size) < 0.05), np.where(is_bad, 1.0, 20.0)
    return LOGIT, x[kept, None], is_bad[kept], s[kept], {"sampling_weights": True}


@pytest.mark.parametrize(
    "draw",
    [panel, lambda rng: panel(rng, two_ways=True), series, loans],
    ids=["one way", "two ways", "hac", "sampling weights"],
)
def test_intervals_cover_a_slope_that_classical_ones_miss(draw):
    rng, chosen, classical = np.random.default_rng(0), [], []
    for k in range(120):
        model, X, y, s, options = draw(rng)
        model = clone(model).fit(X, y, s)
        chosen.append(summarize(model, X, y, s, **options))
        if k < 30:
            classical.append(summarize(model, X, y, s))

    def coverage(summaries):
        return np.mean([each.lower[1] < 1 < each.upper[1] for each in summaries])

    assert abs(coverage(chosen) - 0.95) < 0.05  # which is 2.5 standard errors
    assert coverage(classical) < 0.88
