"""Coefficients with a known sign: `monotonic_cst`."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from estimators import each, fitted
from numpy.testing import assert_allclose, assert_array_equal
from oracles import labelled, weights
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone, is_classifier

import sklearn_chapter4 as ours

SIGNS = np.array([1, -1, 0, 1, -1])
MODELS = [
    ours.ManualLinearRegression(),
    ours.ManualRidge(5.0),
    ours.ManualLasso(0.05),
    ours.ManualElasticNet(0.05),
    ours.GLMRegressor(),
    ours.GLMRegressor(0.05, l1_ratio=0.5),
    ours.SoftmaxClassifier(np.inf),
    ours.SoftmaxClassifier(0.5, solver="lbfgs"),
    ours.SoftmaxClassifier(0.5, l1_ratio=1),
]


def data_for(model, seed=0):
    """Correlated columns, some of whose true coefficients have the wrong sign."""
    r = np.random.default_rng(seed)
    X = r.normal(size=(80, 5)) + r.normal(size=(80, 1))
    scores = X @ r.normal(size=5) / 2
    if is_classifier(model):
        return X, (r.random(80) < expit(scores)).astype(int)
    if isinstance(model, ours.GLMRegressor):
        return X, r.poisson(np.exp(scores / 2))
    return X, scores + r.normal(size=80)


def brute_force(model, X, y, s):
    """Solve for each pattern of signs and zeros, and keep the best that is allowed."""
    alpha = 1 / model.C if is_classifier(model) else getattr(model, "alpha", 0)
    if is_classifier(model) or isinstance(model, ours.ManualRidge):
        alpha /= s.sum()
    ratio, s = getattr(model, "l1_ratio", 0), s / s.sum()
    l1, l2 = alpha * ratio, alpha * (1 - ratio)
    # Each loss is b(z) - y z, and these are b and its two derivatives.
    b = lambda z: z**2 / 2, lambda z: z, np.ones_like
    if is_classifier(model):
        b = lambda z: np.logaddexp(0, z), expit, lambda z: expit(z) * expit(-z)
    elif isinstance(model, ours.GLMRegressor):
        b = np.exp, np.exp, np.exp
    found = []
    for pattern in product(*[(0, sign) if sign else (0, 1, -1) for sign in SIGNS]):
        signs = np.append(0, pattern)
        live = np.append(True, np.array(pattern) != 0)
        A, theta = np.column_stack([np.ones(len(X)), X])[:, live], np.zeros(live.sum())
        ridge = l2 * np.abs(signs[live])
        for _ in range(12):
            z = A @ theta
            gradient = (s * (b[1](z) - y)) @ A + ridge * theta + l1 * signs[live]
            theta -= np.linalg.solve((A.T * s * b[2](z)) @ A + np.diag(ridge), gradient)
        if (theta * signs[live] >= 0).all():
            w, z = np.zeros(5), A @ theta
            w[live[1:]] = theta[1:]
            cost = s @ (b[0](z) - y * z) + l1 * abs(w).sum() + l2 * w @ w / 2
            found.append((cost, w))
    return min(found, key=lambda pair: pair[0])[1]


@each(MODELS)
@pytest.mark.parametrize("seed", range(3))
def test_signs_against_brute_force(model, seed):
    (X, y), s = data_for(model, seed), weights(80)
    expected = brute_force(model, X, y, s)
    assert not expected.all()
    for held in np.asarray, sparse.csr_array:
        coef = clone(model).set_params(monotonic_cst=SIGNS).fit(held(X), y, s).coef_
        assert_allclose(coef.ravel(), expected, atol=1e-5)
        assert_array_equal(coef.ravel() == 0, expected == 0)
        assert not np.signbit(coef[coef == 0]).any()


@each(MODELS)
def test_signs_by_name_are_those_by_position(model):
    X, y = data_for(model)
    frame, by_name = pd.DataFrame(X, columns=list("abcde")), dict(e=-1, a=1, b=-1, d=1)
    expected = clone(model).set_params(monotonic_cst=SIGNS).fit(X, y).coef_
    for given in by_name, pd.Series(by_name):
        found = clone(model).set_params(monotonic_cst=given).fit(frame, y).coef_
        assert_allclose(found, expected, atol=1e-9)


@each(MODELS[:4])
def test_positive_is_the_special_case_and_streams_keep_the_signs(model):
    X, y = data_for(model)
    signed = clone(model).set_params(monotonic_cst=[1] * 5).fit(X, y)
    assert_array_equal(
        fitted(clone(model).set_params(positive=True), X, y).coef_, signed.coef_
    )
    stream = clone(model).set_params(monotonic_cst=SIGNS)
    stream.partial_fit(X[:30], y[:30]).partial_fit(X[30:], y[30:])
    assert_allclose(stream.coef_, fitted(stream, X, y).coef_, atol=1e-8)
    with pytest.raises(ValueError, match="positive=True.*monotonic_cst"):
        stream.set_params(positive=True).fit(X, y)


@each([MODELS[2], MODELS[4], MODELS[7]])
def test_a_warm_start_from_the_wrong_signs(model):
    X, y = data_for(model)
    warm = clone(model).set_params(warm_start=True, monotonic_cst=-SIGNS).fit(X, y)
    warm.set_params(monotonic_cst=SIGNS).fit(X, y)
    assert_allclose(warm.coef_, fitted(warm, X, y).coef_, atol=1e-5)
    assert (warm.coef_ * SIGNS >= 0).all()


@pytest.mark.parametrize(
    "given, message",
    [
        ([1, 0], "2 entries, but X has 5"),
        ([2, 0, 0, 0, 0], "1, -1 and 0"),
        ({"a": 0.5}, "1, -1 and 0"),
        ({"a": 1}, "names 'a', which is not a column.*data frame"),
    ],
)
def test_bad_signs(given, message):
    with pytest.raises(ValueError, match=message):
        ours.ManualRidge(monotonic_cst=given).fit(*data_for(MODELS[1]))


def test_three_classes_and_descent_are_refused():
    model, (X, y) = ours.SoftmaxClassifier(monotonic_cst=SIGNS), labelled(60, 5, 3)
    with pytest.raises(ValueError, match="needs two classes, and y has 3"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="descent, which partial_fit asks for"):
        model.partial_fit(X, y == 0, classes=[False, True])
    with pytest.raises(ValueError, match="descent, which batch_size asks for"):
        model.set_params(batch_size=8).fit(X, y == 0)
