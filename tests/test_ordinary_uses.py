"""Uses that scikit-learn's own linear models allow, and so must ours."""

import threading

import pytest
from estimators import data_for, each
from sklearn.base import clone

import sklearn_chapter4 as ours

FOLD_SEARCHES = [
    ours.ManualLassoCV(),
    ours.SoftmaxClassifierCV(),
    ours.GLMRegressorCV(),
]


@each(FOLD_SEARCHES)
def test_folds_in_threads_end_with_an_interrupted_search(model):
    both_at_work, has_ended = threading.Barrier(2), threading.Event()
    workers, late_calls = set(), []

    def scorer(candidate, X, y):
        if threading.current_thread() not in workers:
            workers.add(threading.current_thread())
            if both_at_work.wait(60) == 0:
                raise KeyboardInterrupt
            has_ended.wait(60)
        elif has_ended.is_set():
            late_calls.append(candidate)
        return 0.0

    search = clone(model).set_params(scoring=scorer, cv=2, n_jobs=2)
    with pytest.raises(KeyboardInterrupt):
        search.fit(*data_for(model))
    has_ended.set()
    for worker in workers:
        worker.join(60)
    assert len(workers) == 2 and not late_calls
