"""The displays draw the right numbers, under the names that were typed."""

import io
import pickle
import subprocess
import sys

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.animation import AbstractMovieWriter
from matplotlib.contour import ContourSet
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import ElasticNet, Lasso, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.utils.class_weight import compute_sample_weight

from sklearn_chapter4 import (
    GDRegressor,
    ManualElasticNetCV,
    ManualLasso,
    ManualLassoCV,
    ManualRidge,
    ManualRidgeCV,
    SoftmaxClassifier,
    SoftmaxClassifierCV,
)
from sklearn_chapter4.plot import (
    AlphaSearchDisplay,
    DescentPathDisplay,
    LossCurveDisplay,
    RegularizationPathDisplay,
)

matplotlib.use("Agg")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 3)) * [1, 2, 0.5] + 0.5
y = X @ [2, -1, 0] + 3 + rng.normal(size=60)
Y = np.column_stack([y, X[:, 2] + rng.normal(size=60)])
WEIGHTS = rng.integers(0, 4, 60).astype(float)
LABELS = np.array(["a", "b", "c"])[np.digitize(y, [2, 4])]
AWKWARD = ["cost_$", "a$b$", "_id"]
FRAME = pd.DataFrame(X, columns=AWKWARD)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def descent(cls=GDRegressor, **settings):
    defaults = dict(learning_rate=0.05, max_iter=20, tol=None, store_path=True)
    return cls(**defaults | settings)


def shown(figure):
    """Return the strings that reach the renderer as plain text."""
    svg = io.StringIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    return [part.rsplit(">", 1)[1] for part in svg.getvalue().split("</text>")[:-1]]


def assert_contours_are(display, cost):
    contours, checked = display.contour_, 0
    for level, path in zip(contours.levels, contours.get_paths(), strict=True):
        for point in path.vertices[::40]:
            assert_allclose(cost(*point), level, rtol=5e-3)
            checked += 1
    assert checked > 16


@pytest.fixture(params=["loss", "descent", "path", "search"])
def draw(request):
    """One display's from_estimator, bound to a pipeline and its data."""
    cls, model, data = {
        "loss": (LossCurveDisplay, descent(), ()),
        "descent": (DescentPathDisplay, descent(), (X, y)),
        "path": (RegularizationPathDisplay, ManualRidge(), (X, y)),
        "search": (AlphaSearchDisplay, ManualRidgeCV(), ()),
    }[request.param]
    pipeline = make_pipeline(StandardScaler(), model).fit(X, y)
    return lambda **kwargs: cls.from_estimator(pipeline, *data, **kwargs)


def test_display_conventions(draw):
    display = draw(c="red", lw=3, marker="x")
    assert display.ax_.figure is display.figure_
    line = display.ax_.lines[0]
    assert (line.get_color(), line.get_linewidth(), line.get_marker()) == (
        "red",
        3,
        "x",
    )
    copy = pickle.loads(pickle.dumps(display))
    figure, ax = plt.subplots()
    assert copy.plot(ax, name="again") is copy
    assert copy.ax_ is ax and copy.figure_ is figure
    assert_array_equal(ax.lines[0].get_xydata(), line.get_xydata())
    assert ax.get_legend().get_texts()[0].get_text().startswith("again")


def test_names_show_as_typed_on_shared_axes(draw):
    figure, ax = plt.subplots()
    ax.plot([1], [1], label="the user's own")
    ax.plot([1], [1], label="_hidden")
    names = [*AWKWARD, r"$\nonsense$"]
    for name in names:
        draw(ax=ax, name=name)
    texts = {text.split(":")[0] for text in shown(figure)}
    assert texts >= {*names, "the user's own"} and "_hidden" not in texts
    ax.legend(loc="upper left")
    assert {text.split(":")[0].strip() for text in shown(figure)} >= set(names)


def test_a_missing_matplotlib_names_the_extra(draw, monkeypatch):
    for module in "matplotlib", "matplotlib.pyplot":
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match="'plot' extra"):
        draw()


def test_importing_does_not_import_matplotlib():
    code = "import sys, sklearn_chapter4.plot; assert 'matplotlib' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "cls, model, data, advice",
    [
        (LossCurveDisplay, ManualRidge(), (), "Fit a GDRegressor"),
        (DescentPathDisplay, GDRegressor(), (X, y), "store_path=True"),
        (AlphaSearchDisplay, ManualRidge(), (), "Fit a ManualRidgeCV"),
        (LossCurveDisplay, GridSearchCV(GDRegressor(), {}), (), "best_estimator_"),
    ],
)
def test_missing_history_says_what_to_do(cls, model, data, advice):
    with pytest.raises(NotFittedError):
        cls.from_estimator(model, *data)
    with pytest.raises(ValueError, match=advice):
        cls.from_estimator(clone(model).fit(X, y), *data)
    assert not plt.get_fignums()


def test_loss_curves_are_the_errors_along_the_path():
    model = descent(learning_rate=0.1, max_iter=60)
    model.fit(X[:6], y[:6], X_val=X[6:], y_val=y[6:])
    display = LossCurveDisplay.from_estimator(model)
    squares = (X @ model.coef_path_.T + model.intercept_path_ - y[:, None])[:, 1:] ** 2
    held_out = squares[6:].mean(axis=0)
    assert_array_equal(display.line_.get_xdata(), np.arange(1, 61))
    assert_allclose(display.line_.get_ydata(), squares[:6].mean(axis=0))
    assert_allclose(display.validation_line_.get_ydata(), held_out)
    best = [[held_out.argmin() + 1, held_out.min()]]
    assert_allclose(display.best_marker_.get_xydata(), best)


def test_validation_that_starts_late_is_drawn_at_its_epochs():
    model = descent(warm_start=True).fit(X, y)
    display = LossCurveDisplay.from_estimator(model)
    assert display.validation_line_ is None and display.best_marker_ is None
    display = LossCurveDisplay.from_estimator(model.fit(X, y, X_val=X, y_val=y))
    assert_array_equal(display.validation_line_.get_xdata(), np.arange(21, 41))
    assert display.best_marker_.get_xdata() == [40]


def test_one_feature_draws_the_intercept_and_the_slope():
    x = X[:, :1]
    model = descent().fit(x, y)
    display = DescentPathDisplay.from_estimator(model, x, y[:, None])
    path = np.column_stack([model.intercept_path_, model.coef_path_])
    assert_array_equal(display.line_.get_xydata(), path)
    assert_array_equal(display.end_marker_.get_xydata(), path[-1:])
    assert display.ax_.get_xlabel() == "Intercept"
    assert_contours_are(display, lambda b, w: np.mean((b + w * x[:, 0] - y) ** 2))


@pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize(
    "parameters, free",
    [(None, [0, 1]), (("x2", "intercept"), [2, 3]), ((-1, 0), [2, 0])],
)
def test_regression_contours_include_weights_and_penalty(container, parameters, free):
    model = descent(alpha=0.3, l1_ratio=0.4).fit(X, y, WEIGHTS)

    def cost(*point):
        theta = np.append(model.coef_, model.intercept_)
        theta[free] = point
        w = theta[:-1]
        error = np.average((X @ w + theta[-1] - y) ** 2, weights=WEIGHTS)
        return error + 0.6 * (0.4 * np.abs(w).sum() + 0.6 * w @ w / 2)

    display = DescentPathDisplay.from_estimator(
        model, container(X), y, parameters=parameters, sample_weight=WEIGHTS
    )
    path = np.column_stack([model.coef_path_, model.intercept_path_])[:, free]
    assert_array_equal(display.line_.get_xydata(), path)
    assert_contours_are(display, cost)
    assert_allclose(display.cost(*path[-1]), model.loss_curve_[-1], rtol=1e-12)


@pytest.mark.parametrize(
    "labels, label, row", [(LABELS, None, 0), (LABELS, "c", 2), (y > 5, True, 0)]
)
@pytest.mark.parametrize("standardize", [False, True])
def test_softmax_contours_include_every_option(labels, label, row, standardize):
    factors = np.array([1, 3, 0.5])
    model = descent(SoftmaxClassifier, C=0.2, l1_ratio=0.3, class_weight="balanced")
    model.set_params(penalty_weights=factors, standardize=standardize)
    model.fit(X, labels, WEIGHTS)
    totals = {each: WEIGHTS[labels == each].sum() for each in model.classes_}
    balance = {each: WEIGHTS.sum() / len(totals) / totals[each] for each in totals}
    weights = WEIGHTS * compute_sample_weight(balance, labels)
    scale = (
        np.sqrt(np.diag(np.cov(X.T, aweights=weights, ddof=0))) if standardize else 1
    )

    def cost(*point):
        moved = pickle.loads(pickle.dumps(model))
        moved.coef_[row, :2] = point
        W = moved.coef_ * scale
        penalty = np.sum(factors * (0.3 * np.abs(W) + 0.7 * W**2 / 2))
        loss = log_loss(labels, moved.predict_proba(X), sample_weight=weights)
        return loss + penalty / (0.2 * weights.sum())

    display = DescentPathDisplay.from_estimator(
        model, X, labels, class_of_interest=label, sample_weight=WEIGHTS
    )
    assert_array_equal(display.line_.get_xydata(), model.coef_path_[:, row, :2])
    assert_contours_are(display, cost)
    assert_allclose(display.cost(*display.path[-1]), model.loss_curve_[-1], rtol=1e-12)


def test_paths_share_contours_that_cover_them_all():
    x, (_, ax) = X[:, :1], plt.subplots()
    starts = [(0, 0), (20, -9), (3, 2), (3, 2)]
    displays, views = [], []
    for b, w in starts:
        model = descent().fit(x, y, coef_init=[w], intercept_init=b)
        displays.append(DescentPathDisplay.from_estimator(model, x, y, ax=ax))
        views.append(ax.axis())
    (contours,) = [each for each in ax.collections if isinstance(each, ContourSet)]
    assert all(display.contour_ is contours for display in displays)
    drawn = np.vstack([path.vertices for path in contours.get_paths()])
    paths = np.vstack([display.path for display in displays])
    assert np.all(drawn.min(axis=0) < paths.min(axis=0))
    assert np.all(drawn.max(axis=0) > paths.max(axis=0))
    assert views[-1] == views[-2]


def test_contours_fill_limits_set_beforehand():
    _, ax = plt.subplots()
    ax.axis((-10, 10, -5, 5))
    display = DescentPathDisplay.from_estimator(descent().fit(X, y), X, y, ax=ax)
    drawn = np.vstack([path.vertices for path in display.contour_.get_paths()])
    assert ax.axis() == (-10, 10, -5, 5)
    assert_allclose(np.abs(drawn).max(axis=0), [10, 5])


@pytest.mark.parametrize("max_iter", [5, 140])
def test_a_divergent_path_draws(max_iter):
    with pytest.warns(ConvergenceWarning, match="diverged"):
        model = descent(learning_rate=1.0, max_iter=max_iter).fit(X, y)
    display = DescentPathDisplay.from_estimator(model, X, y)
    display.figure_.canvas.draw()
    assert_array_equal(display.line_.get_xydata(), model.coef_path_[:, :2])
    assert np.isfinite(display.contour_.levels).all()


def test_a_path_that_never_moves_draws():
    model = descent(alpha=100, l1_ratio=1).fit(X, y)
    display = DescentPathDisplay.from_estimator(model, X, y)
    assert not display.path.any() and display.contour_.levels.size > 1


class Recorder(AbstractMovieWriter):
    """Keeps, for each frame, the figure's lines and texts in place of a picture."""

    def setup(self, fig, outfile, dpi=None):
        self.fig, self.lines, self.texts = fig, [], []

    def grab_frame(self, **options):
        axes = self.fig.axes
        self.lines.append([line.get_xydata() for ax in axes for line in ax.lines])
        self.texts.append([text.get_text() for ax in axes for text in ax.texts])

    def finish(self):
        pass


@pytest.mark.parametrize("n_frames", [2, 12, 40, 41, 99])
def test_an_animation_replays_every_path_of_the_figure(n_frames):
    _, (left, right) = plt.subplots(1, 2)
    displays = [
        DescentPathDisplay.from_estimator(descent(max_iter=n).fit(X, y), X, y, ax=ax)
        for n, ax in [(5, left), (9, left), (40, right)]
    ]
    view = left.axis()
    for _ in range(2):
        displays[0].animate(n_frames=n_frames).save("unused", film := Recorder())
    updates = [int(text.removeprefix("update ")) for (text,) in film.texts]
    assert len(updates) == min(n_frames, 41) and updates == sorted(set(updates))
    assert updates[0] == 0 and updates[-1] == 40 and (n_frames == 2 or updates[1] == 1)
    for t, lines in zip(updates, film.lines, strict=True):
        for k, display in enumerate(displays):
            assert_array_equal(lines[2 * k], display.path[: t + 1])
            assert_array_equal(lines[2 * k + 1], lines[2 * k][-1:])
    assert left.axis() == view


def test_an_animation_draws_its_display_and_leaves_the_whole_path_in_a_still():
    path = np.array([[0, 0], [1, 2], [2, 1]])
    display = DescentPathDisplay(path=path, cost=np.hypot)
    with pytest.raises(ValueError, match="n_frames"):
        display.animate(n_frames=1)
    animation = display.animate(interval=40)
    display.figure_.canvas.draw()
    assert animation.event_source.interval == 40
    assert_array_equal(display.line_.get_xydata(), path)


def test_descent_in_a_pipeline_uses_its_features():
    inner = make_pipeline(StandardScaler(), "passthrough", descent())
    model = make_pipeline(PolynomialFeatures(include_bias=False), inner).fit(FRAME, y)
    display = DescentPathDisplay.from_estimator(
        model, FRAME, y, parameters=("cost_$ a$b$", "_id")
    )
    assert_array_equal(display.path, inner[-1].coef_path_[:, [4, 2]])
    error = np.mean((model.predict(FRAME) - y) ** 2)
    assert_allclose(display.cost(*display.path[-1]), error)
    labels = {"Coefficient of cost_$ a$b$", "Coefficient of _id"}
    assert labels <= set(shown(display.figure_))


@pytest.mark.parametrize(
    "options, message",
    [
        *[
            ({"parameters": bad}, "two different")
            for bad in [(0, 0), (0, 3), ("x0", "z"), (0, 1, 2), "intercept", 1]
        ],
        ({"class_of_interest": "z"}, "not among the classes"),
        ({"feature_names": ["a"]}, "1 entries"),
        ({"grid_resolution": 1}, "above 1"),
        ({"X": X[:, :2]}, "2 features"),
        ({"y": LABELS[1:]}, "inconsistent numbers"),
        ({"y": np.full(60, "z")}, "'z', which is not among the classes"),
    ],
)
def test_descent_path_refuses(options, message):
    model = descent(SoftmaxClassifier).fit(X, LABELS)
    with pytest.raises(ValueError, match=message):
        DescentPathDisplay.from_estimator(model, **{"X": X, "y": LABELS} | options)


@pytest.mark.parametrize("fitted", [False, True])
def test_regularization_path_of_a_pipeline_leaves_it_alone(fitted):
    model = make_pipeline(StandardScaler(), ManualLasso())
    if fitted:
        model.fit(FRAME[:10], y[:10])
    before = pickle.dumps(model)
    display = RegularizationPathDisplay.from_estimator(
        model, FRAME, y, alphas=[0.1, 1, 0.01], sample_weight=WEIGHTS
    )
    assert pickle.dumps(model) == before
    scaled, alphas = StandardScaler().fit_transform(X), [0.01, 0.1, 1]
    coefs = [Lasso(a, tol=1e-14).fit(scaled, y, WEIGHTS).coef_ for a in alphas]
    for line, expected in zip(display.lines_, np.transpose(coefs), strict=True):
        assert_array_equal(line.get_xdata(), alphas)
        assert_allclose(line.get_ydata(), expected, atol=1e-7)
    assert display.ax_.get_xscale() == "log"
    assert set(AWKWARD) <= set(shown(display.figure_))


def test_regularization_path_of_one_target_down_to_zero():
    draw = RegularizationPathDisplay.from_estimator
    display = draw(ManualRidge(), X, Y, alphas=[0, 3, 30], target=1)
    expected = [Ridge(a).fit(X, Y[:, 1]).coef_[2] for a in (0, 3, 30)]
    assert_allclose(display.lines_[2].get_ydata(), expected)
    assert display.ax_.get_xscale() == "symlog" and display.ax_.get_xlim()[0] <= 0
    with pytest.raises(ValueError, match="from 0 to 1"):
        draw(ManualRidge(), X, Y, target=2)


def test_only_the_largest_coefficients_are_named():
    nameless = FunctionTransformer(lambda frame: frame.to_numpy()[:, ::-1])
    display = RegularizationPathDisplay.from_estimator(
        make_pipeline(nameless, ManualRidge()), FRAME, y, max_labels=2
    )
    assert len(display.lines_) == 3
    assert [t.get_text() for t in display.ax_.get_legend().get_texts()] == ["x1", "x2"]


def test_alpha_search_against_refits():
    alphas = np.array([0.01, 1, 10, 30, 1000])
    options = dict(cv=LeaveOneOut(), scoring="neg_mean_squared_error")
    errors = -np.array([cross_val_score(Ridge(a), X, y, **options) for a in alphas])
    mean, spread = errors.mean(axis=1), errors.std(axis=1, ddof=1) / np.sqrt(60)
    model = ManualRidgeCV(alphas[[2, 0, 4, 1, 3]], alpha_rule="1se").fit(X, y)
    display = AlphaSearchDisplay.from_estimator(model)
    assert_allclose(display.lines_[0].get_xydata(), np.column_stack([alphas, mean]))
    band = display.fill_between_[0].get_paths()[0].vertices
    assert_allclose(np.unique(band[:, 1]), np.sort([*mean - spread, *mean + spread]))
    best = mean.argmin()
    one_se = np.flatnonzero(mean <= mean[best] + spread[best])[-1]
    assert one_se > best
    assert display.best_line_.get_xdata()[0] == alphas[best]
    assert display.one_se_line_.get_xdata()[0] == alphas[one_se]
    assert_allclose(
        display.chosen_marker_.get_xydata(), [[alphas[one_se], mean[one_se]]]
    )


def test_alpha_zero_stays_in_view_beside_another_search():
    _, ax = plt.subplots()
    for model in ManualRidgeCV(), ManualRidgeCV([5, 0, 500], cv=3), ManualLassoCV():
        AlphaSearchDisplay.from_estimator(model.fit(X, y), ax=ax)
    ax.figure.canvas.draw()
    assert ax.get_xscale() == "symlog"
    assert -1 < ax.get_xlim()[0] <= 0 and ax.get_xlim()[1] >= 500


@pytest.mark.parametrize("alphas", [20, [1e-4, 1, 0.01, 0.1]])
def test_a_curve_for_each_l1_ratio(alphas):
    model = ManualElasticNetCV(l1_ratio=[0.1, 1, 0.5], alphas=alphas).fit(X, y)
    display = AlphaSearchDisplay.from_estimator(model)
    grids = np.broadcast_to(model.alphas_, model.mse_path_.shape[:2])
    for k, line in enumerate(display.lines_):
        assert line.get_label() == f"l1_ratio={model.l1_ratio[k]}"
        assert_array_equal(line.get_xdata(), grids[k, ::-1])
        assert_allclose(line.get_ydata(), model.mse_path_[k, ::-1].mean(axis=1))
    assert len(display.lines_) == len(display.fill_between_) == 3
    assert display.best_line_.get_xdata()[0] == model.alpha_
    cautious = model.set_params(alpha_rule="1se").fit(X, y)
    assert display.one_se_line_.get_xdata()[0] == cautious.alpha_


def test_a_search_for_each_target():
    alphas = np.geomspace(1e-3, 1e3, 13)
    model = ManualRidgeCV(alphas, alpha_per_target=True).fit(X, Y)
    for target, column in (None, 0), (1, 1):
        display = AlphaSearchDisplay.from_estimator(model, target=target)
        alone = ManualRidgeCV(alphas).fit(X, Y[:, column])
        assert_allclose(display.lines_[0].get_ydata(), alone.mse_mean_)
        assert display.best_line_.get_xdata()[0] == alone.alpha_
        assert display.lines_[0].get_label() == f"target {column}"
    with pytest.raises(ValueError, match="alpha_per_target"):
        AlphaSearchDisplay.from_estimator(ManualRidgeCV().fit(X, Y), target=1)


@pytest.mark.parametrize("rule", ["best", "1se"])
@pytest.mark.parametrize(
    "cls, target, scoring, quantity, sign",
    [
        (ManualLassoCV, y, "r2", "r2", 1),
        (ManualLassoCV, y, "neg_mean_absolute_error", "mean absolute error", -1),
        (ManualElasticNetCV, y, lambda model, X, y: model.score(X, y), "score", 1),
        (SoftmaxClassifierCV, y > 5, None, "log loss", -1),
        (SoftmaxClassifierCV, LABELS, None, "log loss", -1),
        (SoftmaxClassifierCV, LABELS, "accuracy", "accuracy", 1),
    ],
)
def test_a_search_is_drawn_by_its_score(cls, target, scoring, quantity, sign, rule):
    alphas = np.geomspace(1e-3, 1e2, 8)
    model = cls(alphas=alphas, scoring=scoring, alpha_rule=rule).fit(X, target)
    display = AlphaSearchDisplay.from_estimator(model)
    single = SoftmaxClassifier()
    if cls is not SoftmaxClassifierCV:
        single = ElasticNet(l1_ratio=model.l1_ratio, tol=1e-10)
    refits = GridSearchCV(single, {"alpha": alphas}, scoring=scoring or "neg_log_loss")
    scores = refits.fit(X, target).cv_results_["mean_test_score"]
    assert_array_equal(display.lines_[0].get_xdata(), alphas)
    assert_allclose(display.lines_[0].get_ydata(), sign * scores, rtol=1e-3)
    assert display.ax_.get_ylabel() == f"Cross-validated {quantity}"
    line = display.best_line_ if rule == "best" else display.one_se_line_
    assert line.get_xdata()[0] == model.alpha_
    assert display.best_line_.get_label().startswith("high" if sign > 0 else "low")


def test_undefined_scores_are_left_out():
    errors = {"alphas": [1, 2, 3, 4], "score_std_error": [0.1, 0.1, 0.1, np.nan]}
    scores = [np.nan, 0.8, 0.75, -np.inf]
    display = AlphaSearchDisplay(**errors, score_mean=scores).plot()
    assert display.best_line_.get_xdata()[0] == 2
    assert display.one_se_line_.get_xdata()[0] == 3
    with pytest.raises(ValueError, match="No alpha has a finite score"):
        AlphaSearchDisplay(**errors, score_mean=[np.nan] * 4).plot()
    with pytest.raises(ValueError, match="Give mse_mean"):
        AlphaSearchDisplay(**errors).plot()
    with pytest.warns(UserWarning, match="Scoring failed"):
        model = ManualElasticNetCV(alphas=5, scoring="accuracy").fit(X, y)
    display = AlphaSearchDisplay.from_estimator(model)
    assert_array_equal(display.lines_[0].get_ydata(), model.mse_mean_[::-1])


@pytest.mark.parametrize(
    "labels, label, row, ylabel",
    [
        (LABELS, None, 0, "Coefficient (class a)"),
        (np.char.add(LABELS, "$x$"), "c$x$", 2, "Coefficient (class c$x$)"),
        (y > 5, None, 0, "Coefficient"),
    ],
)
def test_regularization_path_of_a_class(labels, label, row, ylabel):
    draw, alphas = RegularizationPathDisplay.from_estimator, [0.5, 3, 20]
    model = SoftmaxClassifier(l1_ratio=0.5)
    display = draw(model, X, labels, alphas=alphas, class_of_interest=label)
    coefs = [model.set_params(alpha=a).fit(X, labels).coef_[row] for a in alphas]
    drawn = [line.get_ydata() for line in display.lines_]
    assert_allclose(drawn, np.transpose(coefs), atol=1e-3)
    assert ylabel in shown(display.figure_)
    with pytest.raises(ValueError, match="not among the classes"):
        draw(model, X, labels, class_of_interest="z")
    with pytest.raises(ValueError, match="class_of_interest"):
        draw(model, X, labels, target=1)


@pytest.mark.parametrize("epsilon", [None, 0.7])
def test_huber_contours(epsilon):
    wild = y + 40 * (np.arange(60) % 15 == 0)
    model = descent(loss="huber", epsilon=epsilon, alpha=0.1).fit(X, wild, WEIGHTS)

    def cost(*point):
        w, limit = np.append(point, model.coef_[2]), model.epsilon_
        r = np.abs(X @ w + model.intercept_ - wild)
        losses = np.where(r <= limit, r**2, 2 * limit * r - limit**2)
        return np.average(losses, weights=WEIGHTS) + 0.1 * w @ w

    display = DescentPathDisplay.from_estimator(model, X, wild, sample_weight=WEIGHTS)
    assert_contours_are(display, cost)
    assert_allclose(display.cost(*display.path[-1]), model.loss_curve_[-1], rtol=1e-12)


def test_softmax_contours_take_alpha_in_place_of_c():
    model = descent(SoftmaxClassifier, alpha=7).fit(X, LABELS)
    display = DescentPathDisplay.from_estimator(model, X, LABELS, grid_resolution=5)
    assert_allclose(display.cost(*display.path[-1]), model.loss_curve_[-1], rtol=1e-12)


def test_an_intercept_that_was_not_fitted_is_not_drawn():
    X, y = np.arange(5.0)[:, None], np.arange(5.0)
    model = GDRegressor(fit_intercept=False, store_path=True).fit(X, y)
    with pytest.raises(ValueError, match="no intercept"):
        DescentPathDisplay.from_estimator(model, X, y)


@pytest.mark.parametrize("given", [pd.Series({"b": 5, "a": 0}), {"b": 5, "a": 0}])
@pytest.mark.parametrize("cls", [GDRegressor, SoftmaxClassifier])
def test_the_contours_are_of_the_models_own_objective(cls, given):
    frame = pd.DataFrame(X * [1, 3, 0.5], columns=list("abc"))
    target = y if cls is GDRegressor else LABELS
    model = descent(cls, alpha=0.5, l1_ratio=0.3, penalty_weights=given)
    model.set_params(standardize=True, learning_rate=0.005).fit(frame, target)
    if cls is SoftmaxClassifier:
        model.sparsify()
    display = DescentPathDisplay.from_estimator(model, frame, target, grid_resolution=3)
    assert_allclose(display.cost(*display.path[-1]), model.loss_curve_[-1], rtol=1e-12)


def test_the_advice_for_a_missing_path_is_a_numeric_rate():
    with pytest.raises(ValueError, match="store_path=True.*learning_rate=0.1"):
        DescentPathDisplay.from_estimator(GDRegressor().fit(X, y), X, y)
