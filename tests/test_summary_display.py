"""A summary as text, as HTML and as a picture shows its numbers, and names as text."""

from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose
from test_summary import HUBER, LOGIT, OLS, data, summary_of

from sklearn_chapter4 import ManualLinearRegression, ManualRidge
from sklearn_chapter4.plot import CoefficientDisplay

NAMES = ["<b>a</b> & b", r"from $5 to $\nine", "_id", "two\nlines"]
SHOWN = [*NAMES[:3], r"two\nlines"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def html_rows(summary):
    root = ElementTree.fromstring(summary._repr_html_())
    return [[cell.text or "" for cell in row] for row in root.iter("tr")]


def bar_ends(bars):
    return np.array(bars.lines[2][0].get_segments())[:, :, 0]


@pytest.mark.parametrize("units", [1, [1e-9, 1, 1e9, 1]])
def test_both_tables_show_the_numbers(units):
    X, y, s = data()
    summary = summary_of(OLS, X * units, y, s, level=0.9)
    head, *rows = html_rows(summary)
    assert head == ["", "coef", "std error", "t", "P>|t|", "5%", "95%", "VIF"]
    lines = [line.split() for line in str(summary).splitlines()]
    assert all([cell for cell in row if cell] in lines for row in rows)
    shown = [[float(cell.lstrip("<") or "nan") for cell in row[1:]] for row in rows]
    expected = summary.to_frame().assign(p_value=np.maximum(summary.p_value, 1e-4))
    assert_allclose(shown, expected, 0.05)
    assert f"{summary.r2:.5g}" in str(summary) and "precisions" in str(summary)
    assert "counts" in str(summary_of(LOGIT, X, y > 3, s))


def test_names_and_labels_stay_text_in_the_tables():
    X, y, _ = data(3)
    X[:, 1] = X[:, 0]  # so that a note names them too
    labels = np.array(["<i>", "<script>", "x&y"])[y]
    summary = summary_of(LOGIT, pd.DataFrame(X, columns=NAMES), labels)
    assert summary.names[1:].tolist() == NAMES
    assert [row[0] for row in html_rows(summary)[3:7]] == SHOWN
    root = ElementTree.fromstring(summary._repr_html_())
    assert not {"b", "i", "script"} & {element.tag for element in root.iter()}
    assert NAMES[0] in list(root.iter("li"))[1].text
    assert "mathjax_ignore" in root.get("class")
    assert "Log-odds of <script> against <i>" in str(summary)
    assert all(f"\n{name}  " in str(summary) for name in SHOWN)


def test_names_and_labels_stay_text_in_the_plot():
    X, y, _ = data(3)
    labels = np.array(["$a", r"$b\c", "_c"])[y]
    summary = summary_of(LOGIT, pd.DataFrame(X, columns=NAMES), labels)
    display = CoefficientDisplay(summary, name="_$x$").plot()
    display.figure_.canvas.draw()  # as formulas, these would not parse
    drawn = [t._preprocess_math(t.get_text()) for t in display.figure_.findobj(Text)]
    assert not any(is_formula for _, is_formula in drawn)
    legend = r"_$x$: $b\c against $a: 95% interval"
    assert {*SHOWN, legend} <= {text for text, _ in drawn}


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_the_bars_are_the_intervals(fit_intercept, intercept):
    X, y, s = data()
    model = ManualLinearRegression(fit_intercept=fit_intercept).fit(X, y, s)
    display = CoefficientDisplay.from_estimator(
        model, X, y, s, covariance="robust", level=0.8, intercept=intercept, c="red"
    )
    frame = summary_of(model, X, y, s, covariance="robust", level=0.8).to_frame()
    frame = frame if intercept else frame.loc["x0":]
    (bars,) = display.errorbars_
    assert_allclose(bars.lines[0].get_xdata().astype(float), frame.coef)
    assert_allclose(bar_ends(bars), frame[["lower", "upper"]])
    assert [t.get_text() for t in display.ax_.get_yticklabels()] == list(frame.index)
    assert (bars.get_label(), bars.lines[0].get_color()) == ("80% interval", "red")


def test_models_share_the_lines_of_their_terms_and_ridge_shows_one_error():
    X, y, _ = data()
    X = pd.DataFrame(X, columns=list("abcd"))
    ax = CoefficientDisplay(summary_of(OLS, X[["a", "b"]], y)).plot().ax_
    ridge = summary_of(ManualRidge(), X[["d", "a"]], y)
    (bars,) = CoefficientDisplay(ridge).plot(ax, name="ridge").errorbars_
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "b", "d"]
    shifts = bars.lines[0].get_ydata().astype(float) - [2, 0]
    assert ((0 < shifts) & (shifts < 0.5)).all()
    assert_allclose(np.diff(bar_ends(bars))[:, 0], 2 * ridge.std_error[1:])
    assert bars.get_label() == "ridge: ± 1 standard error (biased)"


def test_a_term_without_an_estimate_is_marked():
    X, y, _ = data()
    display = CoefficientDisplay(summary_of(OLS, np.c_[X, X[:, 1]], y)).plot()
    assert [text.get_position()[1] for text in display.ax_.texts] == [1, 4]
    with pytest.raises(TypeError, match="from_estimator"):
        CoefficientDisplay(OLS).plot()


def test_an_r_squared_around_zero_is_labelled():
    X, y, _ = data()
    model = ManualLinearRegression(fit_intercept=False)
    summary = summary_of(model, X, y)
    assert "around zero" in str(summary) and "around zero" in summary._repr_html_()
    assert "around zero" not in str(summary_of(model, np.c_[X, np.ones(y.size)], y))


def test_the_table_says_that_a_huber_fit_counts_its_weights():
    X, y, s = data()
    weighted, rows = summary_of(HUBER, X, y, s), np.repeat(range(y.size), s.astype(int))
    assert_allclose(weighted.coef, summary_of(HUBER, X[rows], y[rows]).coef, 1e-4)
    assert "precision" not in str(weighted) and "counts" in str(weighted)
