"""Every deterministic estimator, at a setting where its penalty matters."""

import numpy as np
import pytest
from oracles import labelled, problem
from sklearn.base import clone, is_classifier

import sklearn_chapter4 as ours

REGRESSORS = [
    ours.ManualLinearRegression(),
    ours.ManualRidge(),
    ours.ManualLasso(0.05),
    ours.ManualElasticNet(0.05),
    ours.ManualRidgeCV(n_alphas=10),
    ours.ManualRidgeCV(n_alphas=10, cv=3),
    ours.ManualLassoCV(alphas=10, cv=3),
    ours.ManualElasticNetCV(alphas=10, cv=3),
    ours.GDRegressor(),
    ours.GDRegressor(alpha=0.05, l1_ratio=0.5),
]
CLASSIFIERS = [
    ours.SoftmaxClassifier(),
    ours.SoftmaxClassifier(solver="gd"),
    ours.SoftmaxClassifier(l1_ratio=0.5),
    ours.SoftmaxClassifierCV(alphas=5, cv=3),
]
GLMS = [
    ours.GLMRegressor(0.05),
    ours.GLMRegressor(0.05, family="gamma", l1_ratio=0.5),
    ours.GLMRegressorCV(alphas=5, cv=3),
]
SAMPLERS = [
    ours.GDRegressor(batch_size=1, alpha=0.5, random_state=0),
    ours.SoftmaxClassifier(
        batch_size=4, learning_rate=1e-3, tol=None, max_iter=5, sampling="cyclic"
    ),
]


def each(models):
    return pytest.mark.parametrize(
        "model", models, ids=lambda m: "".join(repr(m).split())
    )


def data_for(model, n=48, p=4, seed=0):
    if is_classifier(model):
        return labelled(n, p, 3, seed)
    X, y = problem(n, p, seed)
    return X, (np.exp(y / y.std()) if hasattr(model, "family") else y)


def fitted(model, *data):
    return clone(model).fit(*data)


def output(model, X):
    return np.asarray(
        model.predict_proba(X) if is_classifier(model) else model.predict(X)
    )
