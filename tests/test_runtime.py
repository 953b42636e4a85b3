"""Callbacks, threads, processes and the compiled-code cache."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sklearn
from estimators import CLASSIFIERS, REGRESSORS, SAMPLERS, data_for, each, fitted
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.callback import FitCallback, ProgressBar, ScoringMonitor
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info, threadpool_limits

import sklearn_chapter4 as ours
from sklearn_chapter4._data.threads import map_reduce

MODELS = REGRESSORS + CLASSIFIERS + SAMPLERS
ITERATIVE = [
    ours.ManualRidge(solver="sparse_cg"),
    ours.ManualLasso(0.05),
    ours.GDRegressor(),
]
ITERATIVE += CLASSIFIERS + SAMPLERS
ON_1_9 = sklearn.__version__.startswith("1.9.")  # 1.10 changed ScoringMonitor


class StopAfterTwo(FitCallback):
    def setup(self, estimator, context): ...
    def teardown(self, estimator, context): ...
    def on_fit_task_begin(self, estimator, context): ...

    def on_fit_task_end(self, estimator, context):
        return context.task_id == 1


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
@each([ours.GDRegressor(), ours.SoftmaxClassifier()])
def test_scoring_monitor_scores_the_validation_rows(model):
    X, y = data_for(model)
    held = {"X_val": X[::2], "y_val": y[::2]}
    held["sample_weight_val"] = np.linspace(0.1, 2, len(y[::2]))
    monitor = ScoringMonitor(scoring_val=weighted_scorer(model, "sample_weight_val"))
    with sklearn.config_context(enable_metadata_routing=True):
        model = clone(model).set_callbacks(monitor).fit(X[1::2], y[1::2], **held)
    scores = [row["score"] for row in monitor.get_logs().val_scores]
    assert len(scores) == model.n_iter_ + 1
    assert_allclose(scores[-1], model.score(*held.values()))


@each(MODELS)
def test_routed_weights_pass_by_a_callback_that_takes_none(model):
    X, y = data_for(model)
    s = np.linspace(0.1, 2, len(y))
    with sklearn.config_context(enable_metadata_routing=True):
        watched = clone(model).set_callbacks(ProgressBar()).fit(X, y, s)
    assert_array_equal(watched.coef_, clone(model).fit(X, y, s).coef_)


@each(CLASSIFIERS + SAMPLERS + [ours.GDRegressor()])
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


def test_fits_in_threads_equal_serial_fits_and_restore_the_limits():
    X, y = data_for(CLASSIFIERS[0], 30_000, 40)

    def fit(model):
        return fitted(model, X, y).coef_

    models, limits = 2 * (REGRESSORS + CLASSIFIERS[:1] + SAMPLERS), threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(fit, models))
    assert threadpool_info()[: len(limits)] == limits
    for model, coef in zip(models[: len(models) // 2], threaded, strict=False):
        assert_allclose(coef, fit(model), rtol=0, atol=1e-12)


@each([ours.ManualLasso(0.05), SAMPLERS[0]])
def test_a_parallel_grid_search_equals_a_serial_one(model):
    searches = [GridSearchCV(model, {"alpha": [0.01, 0.1]}, n_jobs=n) for n in (1, 2)]
    scores = [s.fit(*data_for(model)).cv_results_["mean_test_score"] for s in searches]
    assert_array_equal(*scores)


def test_threads_follow_the_users_limit():
    with threadpool_limits(1):
        used = map_reduce(lambda _: {threading.get_ident()}, range(8), set.union)
    assert used == {threading.get_ident()}


def test_kernels_run_where_no_cache_can_be_written():
    script = (
        "from sklearn_chapter4 import ManualLasso\n"
        "print(ManualLasso(0.5).fit([[0], [2]], [0, 2]).coef_)"
    )
    # This locator serves notebooks only, so numba finds no folder for our files.
    no_folder = {**os.environ, "NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=no_folder)
    assert printed.split() == [b"[0.5]"]
