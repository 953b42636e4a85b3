"""Callbacks, and the routing of metadata to them and to the fit."""

import numpy as np
import pytest
import sklearn
from estimators import CLASSIFIERS, GLMS, REGRESSORS, SAMPLERS, data_for, each, fitted
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.callback import FitCallback, ProgressBar, ScoringMonitor
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sklearn_chapter4 as ours

MODELS = REGRESSORS + GLMS + CLASSIFIERS + SAMPLERS
ITERATIVE = [
    ours.ManualRidge(solver="sparse_cg"),
    ours.ManualLasso(0.05),
    ours.GDRegressor(),
]
SINGLE_FITS = [model for model in CLASSIFIERS + SAMPLERS if not hasattr(model, "cv")]
ITERATIVE += SINGLE_FITS
ON_1_9 = sklearn.__version__.startswith("1.9.")  # 1.10 changed ScoringMonitor


class StopAfterTwo(FitCallback):
    def setup(self, estimator, context): ...
    def teardown(self, estimator, context): ...
    def on_fit_task_begin(self, estimator, context): ...

    def on_fit_task_end(self, estimator, context):
        return context.task_id == 1


class Idle(StopAfterTwo):
    def on_fit_task_end(self, estimator, context): ...


def weighted_scorer(model, request):
    scorer = get_scorer("accuracy" if is_classifier(model) else "r2")
    with sklearn.config_context(enable_metadata_routing=True):
        return scorer.set_score_request(sample_weight=request)


@each(ITERATIVE)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("routing", [False, True])
def test_scoring_monitor_sees_every_iteration(model, weighted, routing):
    X, y = data_for(model)
    s = np.linspace(0.1, 2, len(y)) if weighted else None
    scorer = weighted_scorer(model, True)
    monitor = ScoringMonitor(**{"scoring" if ON_1_9 else "scoring_train": scorer})
    with sklearn.config_context(enable_metadata_routing=routing):
        model = clone(model).set_callbacks(monitor).fit(X, y, s)
    log = monitor.get_logs()
    scores = [row["score"] for row in (log.data if ON_1_9 else log.train_scores)]
    assert len(scores) == np.sum(model.n_iter_) + 1
    assert_allclose(scores[-1], model.score(X, y, s))


@pytest.mark.skipif(ON_1_9, reason="scoring_val needs scikit-learn 1.10")
@each([*ITERATIVE[:3], ours.SoftmaxClassifier()])
def test_scoring_monitor_scores_the_validation_rows(model):
    X, y = data_for(model)
    held = {"X_val": X[::2], "y_val": y[::2]}
    held["sample_weight_val"] = np.linspace(0.1, 2, len(y[::2]))
    monitor = ScoringMonitor(scoring_val=weighted_scorer(model, "sample_weight_val"))
    with sklearn.config_context(enable_metadata_routing=True):
        model = clone(model).set_callbacks(monitor).fit(X[1::2], y[1::2], **held)
    scores = [row["score"] for row in monitor.get_logs().val_scores]
    assert len(scores) == np.sum(model.n_iter_) + 1
    assert_allclose(scores[-1], model.score(*held.values()))


@pytest.mark.skipif(ON_1_9, reason="scoring_val needs scikit-learn 1.10")
@each([ours.ManualLinearRegression(), ours.ManualElasticNet(), ours.GDRegressor()])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_fit_takes_what_its_callbacks_request_and_no_more(model, method):
    X, y = data_for(model)
    monitor = ScoringMonitor(scoring_val=get_scorer("r2"))
    with sklearn.config_context(enable_metadata_routing=True):
        fit = getattr(clone(model).set_callbacks(monitor), method)
        expected = fit(X[9:], y[9:], X_val=X[:9], y_val=y[:9]).score(X[:9], y[:9])
        assert_allclose(monitor.get_logs().val_scores[-1]["score"], expected)
        with pytest.raises(TypeError, match="groups"):
            fit(X, y, groups=y)


@pytest.mark.skipif(ON_1_9, reason="scoring_val needs scikit-learn 1.10")
@each([model for model in MODELS if hasattr(model, "cv")])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_search_hands_the_validation_rows_to_its_monitor(model, in_pipeline):
    X, y = data_for(model)
    scorer = weighted_scorer(model, "sample_weight_val")
    monitor = ScoringMonitor(scoring_val=scorer)
    with sklearn.config_context(enable_metadata_routing=True):
        search = clone(model).set_callbacks(monitor)
        fit = (make_pipeline(search) if in_pipeline else search).fit
        fit(X[9:], y[9:], X_val=X[:9], y_val=y[:9])
        score = monitor.get_logs().val_scores[-1]["score"]
        assert_allclose(score, scorer(search, X[:9], y[:9]))
        with pytest.raises(TypeError, match="X_test"):
            fit(X, y, X_test=X)


@pytest.mark.skipif(ON_1_9, reason="automatic requests came with scikit-learn 1.10")
@each(MODELS)
def test_weights_are_requested_without_being_asked_for(model):
    X, y = data_for(model)
    s = np.linspace(0.1, 2, len(y))
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(clone(model)).fit(X, y, sample_weight=s)
        score = pipeline.score(X, y, sample_weight=s)
    assert_allclose(score, fitted(model, X, y, s).score(X, y, s))


def test_a_step_begins_before_its_work():
    events = []

    class Recorder(StopAfterTwo):
        def on_fit_task_begin(self, estimator, context):
            events.append(f"begin {context.task_name}")

        def on_fit_task_end(self, estimator, context):
            events.append(f"end {context.task_name}")

    def schedule(t):  # is asked for rates as part of the first epoch
        events.append("work")
        return np.ones(len(t))

    model = ours.GDRegressor(learning_rate=0.01, schedule=schedule, batch_size=8)
    model.set_params(max_iter=3, tol=None).set_callbacks(Recorder())
    model.fit(*data_for(model))
    assert events[:3] == ["begin fit", "begin iteration", "work"]
    steps = ["begin iteration", "end iteration"] * 3
    assert [e for e in events if e != "work"] == ["begin fit", *steps, "end fit"]


@each(MODELS)
def test_routed_weights_pass_by_a_callback_that_takes_none(model):
    X, y = data_for(model)
    s = np.linspace(0.1, 2, len(y))
    with sklearn.config_context(enable_metadata_routing=True):
        watched = clone(model).set_callbacks(ProgressBar()).fit(X, y, s)
    assert_array_equal(watched.coef_, clone(model).fit(X, y, s).coef_)


@each(SINGLE_FITS + [ours.GDRegressor()])
def test_a_callback_stops_the_fit_quietly(model):
    assert clone(model).set_callbacks(StopAfterTwo()).fit(*data_for(model)).n_iter_ == 2


@each(MODELS)
def test_progress_bars_alone_and_in_a_grid_search(model, capsys):
    X, y = data_for(model)
    clone(model).set_callbacks(ProgressBar()).fit(X, y)
    assert "100%" in capsys.readouterr().out
    search = GridSearchCV(model, {"fit_intercept": [True]}, cv=2, error_score="raise")
    search.set_callbacks(ProgressBar(max_propagation_depth=None)).fit(X, y)
    assert type(model).__name__ in capsys.readouterr().out


def test_a_progress_bar_gets_few_steps_and_other_callbacks_all(calls, capsys):
    model = ours.GDRegressor(learning_rate=0.01, tol=None, max_iter=2000)
    X, y = data_for(model)
    for kind, n_steps in (ProgressBar, 100), (Idle, 2000):
        ends = calls(kind, "on_fit_task_end")
        assert clone(model).set_callbacks(kind()).fit(X, y).n_iter_ == 2000
        assert len(ends) == n_steps + 1


def test_verbose_thins_out_on_a_long_run(capsys):
    model = ours.GDRegressor(learning_rate=0.01, tol=None, max_iter=2000, verbose=1)
    make_pipeline(model).fit(*data_for(model))
    lines = capsys.readouterr().out.splitlines()
    numbers = [int(line.split()[2].rstrip(",")) for line in lines]
    assert numbers == [*range(1, 1001), *range(1010, 2001, 10)]
    assert f"objective {model.loss_curve_[-1]:.10g}" in lines[-1]
