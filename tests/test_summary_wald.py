"""The covariance of the terms, tests of several of them, and ratios."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from test_summary import LOGIT, OLS, data, each_covariance, summary_of

from sklearn_chapter4 import ManualLinearRegression, ManualRidge

pytestmark = [
    pytest.mark.filterwarnings("error::UserWarning"),
    pytest.mark.filterwarnings("ignore:The classes are separable"),
]
THROUGH_ZERO = ManualLinearRegression(fit_intercept=False)


def assert_same_test(ours, theirs, rtol=1e-7):
    assert_allclose(
        [ours.statistic, ours.p_value], [theirs.statistic, theirs.pvalue], rtol
    )


def test_the_firms_of_grunfelds_panel_together():
    table = sm.datasets.grunfeld.load_pandas().data
    X = pd.get_dummies(table[["value", "capital", "firm"]], drop_first=True)
    result = summary_of(OLS, X, table.invest).test("firm_*")
    assert (round(result.statistic, 4), result.df, result.df_denominator) == (
        49.2071,
        10,
        207,
    )


@each_covariance
@pytest.mark.parametrize("model", [OLS, THROUGH_ZERO], ids=repr)
def test_least_squares_agrees_with_statsmodels(model, covariance):
    X, y, s = data()
    A = sm.add_constant(X) if model.fit_intercept else X
    kind = "HC3" if covariance == "robust" else "nonrobust"
    theirs = sm.WLS(y, A, s).fit(cov_type=kind, use_t=True)
    summary = summary_of(model, X, y, s, covariance=covariance)
    assert_allclose(summary.coef_covariance, theirs.cov_params())
    R = np.random.default_rng(0).normal(size=(2, A.shape[1]))
    values = R @ theirs.params + [0.1, -0.2]
    assert_same_test(summary.test(R, values), theirs.f_test((R, values)))
    assert_same_test(summary.test(R[0], 2), theirs.f_test((R[0], 2)))
    chosen = np.eye(A.shape[1])[[-1, -3]]
    assert_same_test(
        summary.test(["x3", "x1", "x3"], [1, 0]), theirs.f_test((chosen, [1, 0]))
    )
    assert_allclose(
        [summary.test(name).p_value for name in summary.names], summary.p_value
    )
    overall = summary.overall_test
    assert_allclose(
        [overall.statistic, overall.p_value], [theirs.fvalue, theirs.f_pvalue]
    )
    assert (
        f"{overall.statistic:.2f}" in str(summary)
        and "F(4, 19" in summary._repr_html_()
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_classifier_agrees_with_statsmodels(n_classes):
    X, y, _ = data(n_classes)
    summary, theirs = (
        summary_of(LOGIT, X, y),
        sm.MNLogit(y, sm.add_constant(X)).fit(disp=0),
    )
    assert_allclose(summary.coef_covariance, theirs.cov_params(), 1e-5)
    assert_allclose(summary.pseudo_r2, theirs.prsquared)
    assert f"{theirs.prsquared:.5g}" in str(summary)
    each = np.eye(summary.coef.size)
    for ours, R in [
        (summary.test("x1"), each[2::5]),
        (summary.test([0, 1, -1, 0, 0]), each[1::5] - each[2::5]),
        (summary.test(each[1] - each[-1]), each[1:2] - each[-1]),
        (summary.overall_test, np.delete(each, slice(0, None, 5), axis=0)),
    ]:
        d = R @ theirs.params.T.ravel()
        expected = d @ np.linalg.solve(R @ theirs.cov_params() @ R.T, d)
        assert_allclose(ours.statistic, expected, 1e-5)
        assert (ours.df, ours.df_denominator) == (len(R), None)
    assert_allclose(summary.test(each[1]).p_value, summary.p_value.flat[1])


def test_every_coding_of_a_category_gives_the_same_tests():
    X, y, _ = data()
    full = np.c_[X, np.eye(3)[np.arange(y.size) % 3]]
    expected = summary_of(OLS, full[:, :-1], y)
    dependent, through_zero = (summary_of(m, full, y) for m in (OLS, THROUGH_ZERO))
    differences = np.c_[np.zeros((2, 5)), np.eye(2), -np.ones(2)]
    for summary, R in (dependent, differences), (through_zero, differences[:, 1:]):
        for ours, theirs in [
            (summary.test(R), expected.test(["x4", "x5"])),
            (summary.overall_test, expected.overall_test),
        ]:
            assert_allclose(list(ours.values()), list(theirs.values()))
    last_mean = dependent.test([1, 0, 0, 0, 0, 0, 0, 1], 3)
    assert_allclose(last_mean.statistic, expected.test("intercept", 3).statistic)
    is_lost = np.isnan(dependent.coef)
    assert_array_equal(np.isnan(dependent.coef_covariance), is_lost | is_lost[:, None])
    for terms in "x4", "intercept", ["x4", "x5", "x6"]:
        with pytest.raises(ValueError, match="cannot determine.*linearly dependent"):
            dependent.test(terms)


def test_a_test_does_not_depend_on_units_or_on_collinearity():
    X, y, _ = data()
    Z = X * [1e-30, 1, 1e30, 1]
    Z[:, 3] = X[:, 1] + 1e-7 * X[:, 3]
    found, expected = summary_of(OLS, Z, 1e9 * y), summary_of(OLS, X, y)
    for terms in ["x0", "x2"], ["x1", "x3"], "x?":
        assert_allclose(
            found.test(terms).statistic, expected.test(terms).statistic, 1e-6
        )
    R = np.array([[0, 1, 0, 1, 0], [0, 1, 0, -1, 0]]) * [1, 1e-30, 1, 1e30, 1]
    assert_allclose(
        found.test(R).statistic, expected.test(["x0", "x2"]).statistic, 1e-6
    )


def test_a_name_is_text_before_it_is_a_pattern():
    X, y, _ = data()
    summary = summary_of(OLS, pd.DataFrame(X, columns=["a*", "ab", "c[1]", "c[1]d"]), y)
    assert [summary.test(terms).df for terms in ("a*", "a?", "c[1]", "c[1]*")] == [
        1,
        2,
        1,
        2,
    ]


def wald(summary, R, value=0):
    d = R @ summary.coef.ravel() - value
    W = d @ np.linalg.solve(R @ summary.coef_covariance @ R.T, d)
    return W if summary.classes is not None else W / len(R)


def test_a_mask_selects_terms():
    summary, mask = summary_of(OLS, *data()[:2]), np.array([0, 1, 0, 1, 1], bool)
    labelled = pd.Series(mask, summary.names)
    masks = [
        mask,
        mask.tolist(),
        [*mask],
        pd.Series(mask),
        pl.Series(mask),
        pa.array(mask),
    ]
    masks += [labelled[::-1], labelled[1:].astype("boolean"), labelled.astype(object)]
    masks += [labelled[::-1].to_frame(), xr.DataArray(labelled[::-1])]
    for given in masks:
        assert_allclose(summary.test(given).statistic, wald(summary, np.eye(5)[mask]))


def test_contrasts_are_matched_by_their_labels():
    summary = summary_of(OLS, *data()[:2])
    R, columns = np.array([[0, 1, 0, -2, 0], [0, 0, 0, 1, 3]]), {"x3": [0, 3]}
    columns |= {"x0": [1, 0], "x2": [-2, 1]}
    frame = pd.DataFrame(columns, index=["a", "b"])
    tables = [frame, pl.DataFrame(columns), pa.table(columns), pd.DataFrame(R)]
    tables += [[frame.loc["a"], {"x3": 3, "x2": 1}], R.astype(object), frame.T]
    tables.append(frame.to_records(index=False))
    for given in tables:
        assert_allclose(summary.test(given, [1, 2]).statistic, wald(summary, R, [1, 2]))
    for given in frame.loc["a"], {"x2": -2, "x0": 1}, pd.Series(R[0]):
        assert_allclose(summary.test(given).statistic, wald(summary, R[:1]))
    found = summary.test(frame, pd.Series({"b": 2, "a": 1})).statistic
    assert_allclose(found, wald(summary, R, [1, 2]))


def test_values_are_matched_by_their_labels():
    summary, value = (
        summary_of(OLS, *data()[:2]),
        pd.Series({"x2": 2, "x3": 9, "x0": 1}),
    )
    expected = wald(summary, np.eye(5)[[1, 3]], [1, 2])
    for terms in ["x2", "x0"], {"x0", "x2"}, np.isin(summary.names, ["x0", "x2"]):
        row = value.to_frame().T
        tables = row, row.T, pl.from_pandas(row), pa.table(row.to_dict("list"))
        for given in value, value.to_dict(), xr.DataArray(value), *tables:
            assert_allclose(summary.test(terms, given).statistic, expected)
    assert_allclose(summary.test(["x0", "x2"], pd.Series([1, 2])).statistic, expected)


def test_labels_and_masks_with_three_classes():
    X, y, _ = data(3)
    summary = summary_of(LOGIT, X, np.array(["a", "b", "c"])[y])
    table, each = summary.to_frame()[::-1], np.eye(10)
    mask = summary.coef > 0
    for given in mask, mask.ravel(), table.coef > 0, table[["coef"]] > 0:
        assert_allclose(
            summary.test(given).statistic, wald(summary, each[mask.ravel()])
        )
    found = summary.test(["x0", "x1"], {"x1": 2, "x0": 1}).statistic
    assert_allclose(found, wald(summary, each[[1, 2, 6, 7]], [1, 2, 1, 2]))
    for value in table.coef, table[["coef"]]:
        assert summary.test("x*", value).statistic < 1e-12
    found = summary.test({("c", "x0"): 1, ("b", "x0"): -1}).statistic
    assert_allclose(found, wald(summary, each[[6]] - each[[1]]))


def test_a_test_without_an_answer_is_refused():
    X, y, _ = data()
    summary, is_pure = summary_of(OLS, X, y), (y > 3) & (np.arange(y.size) < 20)
    separable = summary_of(LOGIT, np.c_[X, is_pure], y > 3)
    calls = {
        "No term is named 'x9'.*intercept, x0": lambda: summary.test(["x0", "x9"]),
        "No term is named 'z": lambda: summary.test("z*"),
        "each of the 5 terms": lambda: summary.test([[1, 0, 0, 0]]),
        "must be a name": lambda: summary.test([]),
        "a list of those": lambda: summary.test(["x0", 1]),
        "finite numbers": lambda: summary.test([0, np.nan, 0, 0, 0]),
        "contrasts are linearly": lambda: summary.test(np.ones((2, 5))),
        "one for each of the 1": lambda: summary.test("x0", [1, 2]),
        "label 'z'": lambda: summary.test(pd.Series({"x0": 1, "z": 1})),
        "label 1": lambda: summary.test(pd.Series([1, 0], index=[1, 0])),
        "twice": lambda: summary.test(pd.Series([1, 2], index=["x0", "x0"])),
        "At least one": lambda: summary.test(np.zeros(5, bool)),
        "boolean mask": lambda: summary.test([True, False]),
        "or a matrix": lambda: summary.test([[1, 0, 0, 0, 0], [1]]),
        "or else a": lambda: summary.test(dict.fromkeys(summary.names, [1] * 5)),
        "none for 'x1'": lambda: summary.test(["x0", "x1"], {"x0": 1, "x2": 0}),
        "none for 0": lambda: summary.test([0, 1, 0, 0, 0], pd.Series({"x0": 1})),
        "penalised": lambda: summary_of(ManualRidge(), X, y).test("x0"),
        "no finite estimate": lambda: separable.test(["x0", "x4"]),
        "constant": lambda: summary_of(OLS, np.c_[X, np.ones(200)], y).test("x4"),
        "not logarithms": lambda: summary.to_frame(exponentiate=True),
    }
    for message, call in calls.items():
        with pytest.raises(ValueError, match=message):
            call()
    assert separable.overall_test is None and separable.test(["x0", "x1"]).df == 2


def test_an_odds_ratio_is_that_of_the_table_of_counts():
    X, y, counts = [[0], [0], [1], [1]], [0, 1, 0, 1], np.array([30, 10, 20, 40])
    summary = summary_of(clone(LOGIT), X, y, counts)
    row = summary.to_frame(exponentiate=True).loc["x0"]
    reach = 1.959963985 * np.sqrt(np.sum(1 / counts))
    assert_allclose(row[["coef", "lower", "upper"]], 6 * np.exp([0, -reach, reach]))
    assert row.p_value == summary.p_value[1] and summary.coef[1] < 2
