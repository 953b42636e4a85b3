"""Callbacks, threads, processes and the compiled-code cache."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import numpy as np
import pytest
import sklearn
from estimators import CLASSIFIERS, REGRESSORS, SAMPLERS, data_for, each, fitted
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.callback import FitCallback, ProgressBar, ScoringMonitor
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_info, threadpool_limits

import sklearn_chapter4 as ours
from sklearn_chapter4._data.threads import map_reduce

MODELS = REGRESSORS + CLASSIFIERS + SAMPLERS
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
    monitor = ScoringMonitor(scoring_val="r2")
    with sklearn.config_context(enable_metadata_routing=True):
        fit = getattr(clone(model).set_callbacks(monitor), method)
        expected = fit(X[9:], y[9:], X_val=X[:9], y_val=y[:9]).score(X[:9], y[:9])
        assert_allclose(monitor.get_logs().val_scores[-1]["score"], expected)
        with pytest.raises(TypeError, match="groups"):
            fit(X, y, groups=y)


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

    def schedule(t):  # is asked for the rates of an epoch as part of its work
        events.append("work")
        return np.ones(len(t))

    model = ours.GDRegressor(learning_rate=0.01, schedule=schedule, batch_size=8)
    model.set_params(max_iter=3, tol=None).set_callbacks(Recorder())
    model.fit(*data_for(model))
    steps = ["begin iteration", "work", "end iteration"] * 3
    assert [event for event, _ in groupby(events)] == ["begin fit", *steps, "end fit"]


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


def run(script, **environment):
    """Return what a script prints in a process of its own, with two BLAS threads."""
    threads = {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    folders = {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.check_output(
        [sys.executable, "-c", script],
        env={**os.environ, **threads, **folders, **environment},
        text=True,
        timeout=300,
    )


LARGE_FIT = """
import multiprocessing, sys, threading, time
import numpy as np
import sklearn_chapter4 as ours
from sklearn_chapter4._data.threads import own_threads
X = np.random.default_rng(0).normal(size=(60_000, 40))
def fit(model=ours.ManualRidge):
    print(round(model().fit(X, 3 * X[:, 0]).coef_[0]), flush=True)
def fit_in_child(*model):
    child = multiprocessing.get_context("fork").Process(target=fit, args=model)
    child.start()
    child.join(120)
    child.kill()
"""
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="fork is unsafe")


def test_a_fit_outlives_the_main_thread():
    script = """
def late():
    with own_threads():
        fit()
        started.set()
        threading.main_thread().join()
        fit()
    fit()
    fit(ours.ManualLasso)
started = threading.Event()
threading.Thread(target=late).start()
started.wait()
"""
    assert run(LARGE_FIT + script).split() == ["3", "3", "3", "2"]


@needs_fork
def test_a_child_that_is_forked_during_a_fit_can_fit():
    script = """
with own_threads():  # as from a callback
    fit()
    fit_in_child()

from functools import cached_property
from sklearn_chapter4._data.moments import Moments
properties = [p for p in vars(Moments).values() if isinstance(p, cached_property)]
def stuck():  # another thread, in the middle of computing them
    with own_threads():
        for each in properties:
            getattr(each, "lock", threading.Lock()).acquire()
        inside.set()
        time.sleep(600)
inside = threading.Event()
threading.Thread(target=stuck, daemon=True).start()
inside.wait()
fit_in_child()
"""
    assert run(LARGE_FIT + script).split() == ["3", "3", "3"]


@needs_fork
def test_a_child_that_is_forked_while_numba_loads_can_fit():
    script = """
first = threading.Thread(target=lambda: ours.ManualLasso().fit(X[:99], 3 * X[:99, 0]))
first.start()
while "numba" not in sys.modules and first.is_alive():
    time.sleep(0.001)
fit_in_child(ours.ManualLasso)
first.join()

from numba.core.compiler_lock import global_compiler_lock
def compiling():
    with global_compiler_lock:
        inside.set()
        time.sleep(0.5)
inside = threading.Event()
threading.Thread(target=compiling).start()
inside.wait()
fit_in_child(lambda: ours.GDRegressor(batch_size=1, max_iter=1, tol=None))
"""
    assert run(LARGE_FIT + script).split() == ["2", "3"]


EVERY_KERNEL = """
import json
import numpy as np
from estimators import CLASSIFIERS, REGRESSORS, SAMPLERS, data_for, fitted, output
from scipy import sparse
import sklearn_chapter4 as ours
results = []
for model in REGRESSORS + CLASSIFIERS + SAMPLERS:
    for held, p in (np.array, 3), (sparse.csr_array, 3), (np.array, 25):
        if p == 3 or not hasattr(model, "cv"):
            X, y = data_for(model, 18, p)
            results.append(output(fitted(model, held(X), y), X).ravel())
X = np.vander(np.linspace(1, 2, 20), 8)[:, :-1]  # collinear enough to be refined
results.append(ours.ManualLinearRegression().fit(X, X.sum(axis=1)).coef_)
results = np.concatenate(results).tolist()
"""


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_kernels_run_as_plain_python_for_a_debugger():
    plain = run(EVERY_KERNEL + "print(json.dumps(results))", NUMBA_DISABLE_JIT="1")
    exec(EVERY_KERNEL, compiled := {})
    assert_allclose(json.loads(plain), compiled["results"], rtol=1e-4, atol=1e-4)
