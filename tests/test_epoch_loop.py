"""A loop of `partial_fit` over the same rows keeps its penalty."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import labelled, problem, weights
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale

import sklearn_chapter4 as ours
from sklearn_chapter4 import SoftmaxClassifier

CLASSES = [0, 1, 2]
formats = pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])


def iris():
    X, y = load_iris(return_X_y=True)
    return scale(X), y


@formats
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_epochs_in_any_order_reach_the_optimum_of_fit(held, class_weight):
    (X, y), s, random = iris(), weights(150), np.random.default_rng(0)
    best = SoftmaxClassifier(0.1, class_weight=class_weight).fit(X, y, s)
    model = clone(best).set_params(learning_rate=1.0)
    for _ in range(400):
        order = random.permutation(150)
        model.partial_fit(held(X[order]), y[order], CLASSES, s[order])
    assert_allclose(model.coef_, best.coef_, atol=1e-4)


@pytest.mark.parametrize("n_empty", [0, 100])
def test_stochastic_epochs_equal_those_of_fit(n_empty):
    X, y = iris()
    X = sparse.hstack([X, sparse.csr_array((150, n_empty))], format="csr")
    whole = SoftmaxClassifier(0.1, learning_rate=0.01, batch_size=1, random_state=0)
    model = clone(whole)
    for _ in range(5):
        model = pickle.loads(pickle.dumps(model.partial_fit(X, y, CLASSES)))
    assert_allclose(model.coef_, whole.set_params(max_iter=5, tol=None).fit(X, y).coef_)


def test_an_epoch_after_fit_stays_at_the_optimum():
    X, y = iris()
    X = X + [0, 0, 0, 1e9]
    model = SoftmaxClassifier(0.1).fit(X, y)
    best = model.coef_
    assert_allclose(model.partial_fit(X[::-1], y[::-1]).coef_, best, atol=1e-5)


def penalty_is_weighed_against(model, X, y):
    """Return the S at which the last cost is the mean log loss plus |W|² / (2 C S)."""
    loss = -model.predict_log_proba(X)[np.arange(len(y)), y].mean()
    return np.sum(model.coef_**2) / (2 * model.C * (model.loss_curve_[-1] - loss))


def test_new_rows_count_even_if_each_column_has_the_same_mean_and_spread():
    X, y = iris()
    model = SoftmaxClassifier(learning_rate=0.1)
    for first, total in zip(range(3), [48, 96, 144], strict=True):
        rows = np.concatenate([np.arange(first, 48, 3) + 50 * k for k in CLASSES])
        model.partial_fit(scale(X[rows]), y[rows], CLASSES)
        assert_allclose(
            penalty_is_weighed_against(model, scale(X[rows]), y[rows]), total
        )


def test_all_chunks_together_are_a_further_epoch():
    X, y = labelled(90, 4, 3)
    model = SoftmaxClassifier(learning_rate=0.1)
    for rows in slice(0, 40), slice(40, 90), slice(None), slice(None):
        model.partial_fit(X[rows], y[rows], CLASSES)
    assert_allclose(penalty_is_weighed_against(model, X, y), 90)


def test_n_samples_keeps_the_penalty_over_passes_of_several_chunks():
    X, y = iris()
    whole = SoftmaxClassifier(0.1, learning_rate=0.1, batch_size=10, sampling="cyclic")
    model, s = clone(whole), np.full(150, 3.0)
    for turn, rows in enumerate(np.split(np.arange(150), 3) * 4):
        given = {} if turn else {"n_samples": 150}
        model.partial_fit(X[rows], y[rows], CLASSES, s[rows], **given)
    whole.set_params(max_iter=4, tol=None).fit(X, y, s)
    assert_allclose(model.coef_, whole.coef_)
    model.set_params(max_iter=1, tol=None, warm_start=True).fit(
        X[::2], y[::2]
    ).partial_fit(X[::2], y[::2])
    assert_allclose(penalty_is_weighed_against(model, X[::2], y[::2]), 75)


@pytest.mark.parametrize("n_samples", [0, 1.5, "all", 149])
def test_a_bad_n_samples_is_refused(n_samples):
    with pytest.raises(ValueError, match="n_samples"):
        SoftmaxClassifier().partial_fit(*iris(), CLASSES, n_samples=n_samples)


@formats
def test_a_ridge_does_not_count_its_rows_again(held):
    (X, y), s = problem(40, 5, targets=2), weights(40)
    X[:, 0], X[:, 1] = X[:, 0] + 1e9, 0.1
    model = ours.ManualRidge(50)
    for rows in slice(0, 15), slice(15, 40), slice(None), slice(None, None, -1):
        model.partial_fit(held(X[rows]), y[rows], s[rows])
    assert_allclose(model.coef_, clone(model).fit(X, y, s).coef_, atol=1e-9)


@pytest.mark.parametrize("n_rows", [1, 20])
def test_a_ridge_counts_other_pairs_of_the_same_values_and_a_repeated_row(n_rows):
    X, y = problem(21, 3)
    chunks = [
        (X[:n_rows], y[:n_rows]),
        (X[:n_rows], y[:n_rows][::-1]),
        (X[20:], y[20:]),
    ]
    model = ours.ManualRidge(5)
    for chunk in chunks:
        model.partial_fit(*chunk)
    whole = clone(model).fit(*map(np.concatenate, zip(*chunks, strict=True)))
    assert_allclose(model.coef_, whole.coef_)


@pytest.mark.parametrize("model", [ours.GDRegressor(), ours.ManualLinearRegression()])
def test_a_summary_knows_the_rows_of_a_loop_of_epochs(model):
    (X, y), model = problem(60, 2), clone(model)
    for _ in range(300):
        model.partial_fit(X, y)
    expected = ours.summarize(clone(model).fit(X, y), X, y)
    found = ours.summarize(model, X, y)
    assert found.notes == expected.notes
    assert_allclose(found.std_error, expected.std_error, rtol=1e-3)
