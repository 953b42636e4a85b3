"""Uses that scikit-learn's own linear models allow, and so must ours."""

import threading

import numpy as np
import pandas as pd
import pytest
from estimators import data_for, each
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_selection import RFE, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression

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


def imbalanced():
    X = np.random.default_rng(0).normal(size=(200, 3))
    return X, X[:, 0] >= np.sort(X[:, 0])[-10]


@pytest.mark.filterwarnings("error")
def test_a_bag_may_draw_only_one_class():
    X, y = imbalanced()
    found, expected = (
        BaggingClassifier(model, 50, max_samples=0.3, random_state=0).fit(X, y)
        for model in (ours.SoftmaxClassifier(), LogisticRegression(tol=1e-10))
    )
    assert any(not y[bag].any() for bag in found.estimators_samples_)
    assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-4)


@each(
    [
        ours.SoftmaxClassifier(l1_ratio=1),
        ours.SoftmaxClassifier(solver="lbfgs", class_weight="balanced"),
        ours.SoftmaxClassifier(batch_size=8, random_state=0),
        ours.SoftmaxClassifierCV(alphas=5),
        ours.SoftmaxClassifierCV(alphas=5, l1_ratio=1, class_weight="balanced"),
    ]
)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.filterwarnings("error")
def test_the_only_class_with_weight_is_certain(model, n_classes):
    X, y = imbalanced()[0], np.arange(200) % n_classes
    model = clone(model).fit(X, y, sample_weight=y == 1)
    assert_allclose(model.predict_proba(X)[:, 1], 1, atol=1e-12)


@pytest.mark.filterwarnings("ignore:A training fold has no rows")
def test_a_search_takes_a_bag_with_one_row_of_a_class():
    X, y = imbalanced()
    bag = ~y | (np.arange(200) == y.argmax())
    search = ours.SoftmaxClassifierCV(alphas=5).fit(X, y, sample_weight=bag)
    single = ours.SoftmaxClassifier(search.C_).fit(X[bag], y[bag])
    assert_allclose(search.predict_proba(X), single.predict_proba(X), atol=1e-5)


@each([ours.GLMRegressor(), ours.GLMRegressorCV(alphas=3, family=1.5, l1_ratio=1)])
@pytest.mark.filterwarnings("error")
def test_a_bag_may_draw_only_zero_counts(model):
    X, y = imbalanced()
    assert clone(model).fit(X, y, sample_weight=~y).predict(X).max() < 1e-12


WITH_SIGNS = [
    ours.ManualLinearRegression(),
    ours.ManualLassoCV(alphas=5, cv=2),
    ours.GLMRegressor(),
    ours.SoftmaxClassifier(),
]


def rising_and_falling(model):
    """The first column raises y and the second lowers it, each more than the others."""
    X = np.random.default_rng(0).normal(size=(200, 4))
    score = X @ [1, -1, 0.1, -0.1]
    return X, score > 0 if is_classifier(model) else np.exp(score / 2)


@each(WITH_SIGNS)
@pytest.mark.parametrize("sign, column", [(1, 0), (-1, 1)])
def test_feature_selection_takes_one_sign_for_all(model, sign, column):
    model = clone(model).set_params(monotonic_cst=sign)
    for selector in (
        RFE(model, n_features_to_select=1),
        SequentialFeatureSelector(model, n_features_to_select=1, cv=2),
    ):
        selector.fit(*rising_and_falling(model))
        assert selector.get_support(indices=True).tolist() == [column]


@each(WITH_SIGNS)
def test_signs_may_be_held_as_objects(model):
    X, y = rising_and_falling(model)
    X, signs = pd.DataFrame(X, columns=list("abcd")), [1, 1, 0, -1]
    by_name = pd.Series(signs, X.columns, dtype=object)
    expected = clone(model).set_params(monotonic_cst=signs).fit(X, y).coef_
    for held in by_name.to_numpy(), by_name[::-1], by_name[::-1].astype("Int8"):
        found = clone(model).set_params(monotonic_cst=held).fit(X, y).coef_
        assert_array_equal(found, expected)
