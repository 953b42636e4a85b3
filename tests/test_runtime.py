"""Threads, processes and compiled code."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from estimators import CLASSIFIERS, REGRESSORS, SAMPLERS, data_for, each, fitted
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info, threadpool_limits

import sklearn_chapter4 as ours
from sklearn_chapter4._data.chunked import ChunkedRows
from sklearn_chapter4._data.rows import Rows
from sklearn_chapter4._data.threads import map_reduce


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
from sklearn_chapter4._data.chunked import ChunkedRows
from sklearn_chapter4._data.rows import Rows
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


def test_after_a_fit_another_thread_can_limit_blas():
    script = """
from threadpoolctl import threadpool_info, threadpool_limits
def limited():
    with threadpool_limits(1):
        print(max(library["num_threads"] for library in threadpool_info()))
fit()
threading.Thread(target=limited).start()
"""
    assert run(LARGE_FIT + script).split() == ["3", "1"]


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


@pytest.mark.parametrize("in_chunks", [False, True])
def test_workers_keep_the_callers_errstate(in_chunks):
    X = np.full((60_000, 40), 1e200)
    rows = Rows(X, X[:, :1])
    if in_chunks:
        chunks = [(part, part[:, :1], None) for part in np.split(X, 2)]
        rows = ChunkedRows(chunks, Rows, 40, [30_000] * 2)

    def overflow(block):
        return (np.square(block.X).max(),)

    with threadpool_limits(2), np.errstate(over="raise"):
        with pytest.raises(FloatingPointError):
            rows.reduce(overflow)
    with threadpool_limits(2), np.errstate(over="ignore"):
        assert rows.reduce(overflow) == (np.inf,)
