"""GridSearchDisplay puts each of a search's scores in its place."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import loguniform
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_chapter4 import GDRegressor, ManualRidgeCV
from sklearn_chapter4.plot import AlphaSearchDisplay, GridSearchDisplay

plt.switch_backend("Agg")
pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.FitFailedWarning", "ignore:One or more of the test"
)
X = np.random.default_rng(0).normal(size=(40, 2))
y = X @ [1, 2]
draw = GridSearchDisplay.from_estimator


class Told(BaseEstimator):
    """Scores its rate + alpha + bonus, and fails at a rate of 9."""

    def __init__(self, learning_rate=0, alpha=0, bonus=0, note=None):
        self.learning_rate, self.alpha = learning_rate, alpha
        self.bonus, self.note = bonus, note

    def fit(self, X, y):
        if self.learning_rate == 9:
            raise ValueError("Diverged.")
        self.is_fitted_ = True
        return self

    def score(self, X, y):
        rate = 0.5 if self.learning_rate == "auto" else self.learning_rate
        return rate + self.alpha + self.bonus


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def searched(grid, model=None, **settings):
    return GridSearchCV(model or Told(), grid, cv=2, **settings).fit(X, y)


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def cells(markers):
    return markers.get_xydata().round().tolist()


@pytest.mark.parametrize("error_score", [np.nan, -np.inf, 0])
def test_the_table_has_the_best_over_other_parameters_and_marks_failures(error_score):
    grid = {"learning_rate": ["auto", 9, 2, 1], "alpha": [20, 10], "bonus": [0, -5]}
    grid = {f"model__{name}": values for name, values in grid.items()}
    with np.errstate(invalid="ignore"):
        search = searched(grid, Pipeline([("model", Told())]), error_score=error_score)
    display = draw(search)
    expected = [[11, 12, np.nan, 10.5], [21, 22, np.nan, 20.5]]
    assert_array_equal(display.image_.get_array().filled(np.nan), expected)
    ax = display.ax_
    assert (ax.get_xlabel(), ticks(ax.xaxis)) == ("learning_rate", [*"129", "auto"])
    assert (ax.get_ylabel(), ticks(ax.yaxis)) == ("alpha", ["10", "20"])
    assert cells(display.best_marker_) == [[1, 1]]
    assert cells(display.failed_markers_) == [[2, 0], [2, 1]]
    assert "best over bonus" in display.score_name
    assert_array_equal(draw(search, x="alpha", y="model__bonus").scores[1], [12, 22])
    assert draw(search, y="learning_rate").x_name == "alpha"


def test_a_rate_that_diverges_is_crossed_out():
    grid = {"learning_rate": [0.3, 50], "alpha": [0, 1]}
    search = GridSearchCV(GDRegressor(), grid, cv=2)
    display = draw(make_pipeline(StandardScaler(), search).fit(X, y))
    assert cells(display.failed_markers_) == [[1, 0], [1, 1]]
    assert cells(display.best_marker_) == [[0, 0]]


@pytest.mark.parametrize("terrible", [[-3], [-1e20, -1e25], -np.arange(50.0, 57)])
def test_terrible_scores_leave_the_colours_to_the_others(terrible):
    search = searched({"alpha": [0.3, 0.4, 0.5, *terrible], "note": ["a", "b"]})
    norm = draw(search).image_.norm
    assert norm(0.5) == 1 and norm(0.4) <= 0.8 and 0 <= norm(0.3) <= 0.6
    low, high = draw(search, x="alpha").ax_.get_ylim()
    assert -10 < low <= 0.3 and 0.5 < high < 2


def test_cells_that_a_list_of_grids_never_tried_have_not_failed():
    display = draw(searched([{"learning_rate": [1, 9], "alpha": [1]}, {"alpha": [2]}]))
    assert ticks(display.ax_.xaxis) == ["1", "9", "(not set)"]
    assert display.scores.mask.tolist() == [[False, False, True], [True, True, False]]
    assert cells(display.failed_markers_) == [[1, 0]]


def test_one_parameter_gives_a_curve():
    search = searched({"learning_rate": [9, 0.01, 1], "alpha": [3]})
    display = draw(search, color="red")
    assert_allclose(display.line_.get_xydata(), [[0.01, 3.01], [1, 4], [9, np.nan]])
    assert display.ax_.get_xscale() == "log"
    assert cells(display.best_marker_) == [[1, 4]]
    assert display.failed_markers_.get_xdata() == [9]
    assert draw(searched({"alpha": [-1, -3, -10]})).ax_.get_ylim()[0] <= -9
    assert cells(draw(searched({"alpha": [3]})).best_marker_) == [[3, 3]]


def test_any_value_is_labelled_and_text_stays_text():
    notes = [None, r"$a\b$", [1, 2], {"a": 1}, True, 1, StandardScaler(), "a\nb"]
    search = searched({"note": notes, "alpha": [0.10001, 0.10002]})
    display, svg = draw(search), io.StringIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        display.figure_.savefig(svg, format="svg")
    for text in [*map(str, notes[:-1]), r"a\nb", "0.10001", "0.10002"]:
        assert f">{text}</text>" in svg.getvalue()


def test_several_scores():
    scoring = {"up": Told.score, "down": lambda model, X, y: -model.score(X, y)}
    grid = {"alpha": [1, 2, 3]}
    search = searched(grid, scoring=scoring, refit="down")
    assert cells(draw(search).best_marker_) == [[1, -1]]
    assert cells(draw(search, scoring="up").best_marker_) == [[3, 3]]
    search = searched(grid, scoring=scoring, refit=False)
    assert draw(search).ax_.get_ylabel() == "Mean test up"
    search = searched(grid, scoring=scoring, refit=lambda results: 1)
    assert cells(draw(search).best_marker_) == [[2, 2]]


def test_a_randomized_search_has_a_cell_for_each_draw():
    draws = {"learning_rate": loguniform(1e-4, 1), "alpha": loguniform(1e-4, 1)}
    search = RandomizedSearchCV(Told(), draws, n_iter=30, cv=2, random_state=0)
    display = draw(search.fit(X, y))
    assert display.scores.count() == 30 and len(ticks(display.ax_.xaxis)) <= 12
    ((column, row),) = display.best_marker_.get_xydata().astype(int)
    assert display.x_values[column] + display.y_values[row] == search.best_score_


@pytest.mark.parametrize(
    "options, message",
    [
        ({}, "Name the parameters.*bonus"),
        ({"x": "rate"}, "'rate' must name.*alpha"),
        ({"x": "alpha", "y": "alpha"}, "give x alone"),
        ({"x": "alpha", "scoring": "f1"}, "no score 'f1'"),
    ],
)
def test_an_unclear_request_is_refused(options, message):
    search = searched({"alpha": [0, 1], "bonus": [0, 1], "note": [0, 1]})
    with pytest.raises(ValueError, match=message):
        draw(search, **options)
    assert not plt.get_fignums()


def test_each_kind_of_search_is_sent_to_its_display():
    with pytest.raises(ValueError, match="GridSearchDisplay"):
        AlphaSearchDisplay.from_estimator(searched({"alpha": [0, 1]}))
    with pytest.raises(ValueError, match="AlphaSearchDisplay"):
        draw(ManualRidgeCV().fit(X, y))
    with pytest.raises(NotFittedError):
        draw(GridSearchCV(Told(), {"alpha": [0, 1]}))


def test_scores_that_nearly_tie_have_nearly_one_colour():
    scores = 0.489 + 1e-5 * np.arange(4).reshape(2, 2)
    display = GridSearchDisplay(scores=scores, x_values=[1, 2], y_values=[1, 2]).plot()
    assert np.ptp(display.image_.norm(scores)) < 0.01
