"""Scripts and tools that were written for scikit-learn's own linear models."""

import inspect
import json
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from estimators import CLASSIFIERS, REGRESSORS, data_for, each, fitted
from numpy.testing import assert_allclose, assert_array_equal
from oracles import labelled, problem
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import (
    ElasticNet,
    Lasso,
    LogisticRegression,
    LogisticRegressionCV,
    Ridge,
)
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import sklearn_chapter4 as ours

PENALISED = [
    ours.ManualRidge(100.0),
    ours.ManualLasso(5.0),
    ours.ManualRidgeCV(n_alphas=5),
    ours.ManualElasticNetCV(alphas=5, cv=3),
    ours.GDRegressor(alpha=1.0),
    ours.SoftmaxClassifier(C=0.01),
]


def diabetes(model):
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    return X, (y > 140 if is_classifier(model) else y)


@pytest.mark.parametrize("alpha, C", [(4.0, 0.25), (0.0, np.inf)])
def test_alpha_is_the_inverse_of_C(alpha, C):
    X, y = labelled(200, 3, 3)
    y[::3] = np.arange(len(y[::3])) % 3  # not separable
    model = ours.SoftmaxClassifier(alpha=alpha).fit(X, y)
    assert_array_equal(model.coef_, ours.SoftmaxClassifier(C).fit(X, y).coef_)
    with pytest.raises(ValueError, match="both C=2 and alpha"):
        model.set_params(C=2).fit(X, y)


def test_every_parameter_of_logistic_regression_is_taken():
    theirs = set(inspect.signature(LogisticRegression).parameters)
    assert theirs - set(ours.SoftmaxClassifier().get_params()) <= {"penalty", "n_jobs"}
    public = {name for name in dir(LogisticRegression) if name[0] != "_"}
    assert public <= set(dir(ours.SoftmaxClassifier))


def test_every_solver_name_of_logistic_regression_reaches_the_optimum():
    X, y = labelled(80, 3, 3)
    exact = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)
    for name in LogisticRegression._parameter_constraints["solver"][0].options:
        model = ours.SoftmaxClassifier(solver=name, intercept_scaling=2, dual=True)
        assert_allclose(model.fit(X, y).coef_, exact.coef_, atol=1e-4)
    with pytest.raises(ValueError, match="solver='saga' would ignore it"):
        ours.SoftmaxClassifier(solver="saga", batch_size=4).fit(X, y)


def script(Model):
    """Yield the results of everyday uses, with no parameter that is deprecated."""
    X, y = load_iris(return_X_y=True, as_frame=True)
    y = y.map(dict(enumerate("abc")))
    strength = "alpha" if "alpha" in LogisticRegression().get_params() else "C"
    Model = partial(Model, tol=1e-9, max_iter=10_000, random_state=0, verbose=0)
    model = Model(solver="newton-cg", class_weight={"b": 2}, **{strength: 0.5})
    model.fit(X, y, sample_weight=1 + np.arange(150) % 3)
    yield from (model.coef_, model.intercept_, model.decision_function(X))
    yield from (model.predict_log_proba(X), model.score(X, y), model.n_iter_.shape)
    yield model.set_params(warm_start=True, fit_intercept=False).fit(X, y).coef_
    yield Model(solver="saga", l1_ratio=0.5).fit(scale(X), y).coef_
    yield OneVsRestClassifier(Model(solver="lbfgs")).fit(X, y).predict_proba(X)
    yield CalibratedClassifierCV(Model(), cv=2).fit(X, y).predict_proba(X)
    yield RFE(Model(), n_features_to_select=2).fit(X, y).ranking_
    pipeline = make_pipeline(StandardScaler(), Model(class_weight="balanced"))
    yield cross_val_predict(pipeline, X[20:], y[20:], method="predict_proba")
    search = GridSearchCV(Model(), {strength: [0.1, 10]}, scoring="neg_log_loss", cv=2)
    yield search.fit(X, y).cv_results_["mean_test_score"]
    by_hand = Model()
    by_hand.coef_, by_hand.intercept_ = np.ones((1, 4)), np.array([-14.0])
    by_hand.classes_ = np.array(["a", "b"])
    yield by_hand.score(X.to_numpy(), y)


@pytest.mark.filterwarnings("error::FutureWarning")
def test_a_script_for_logistic_regression_runs_with_the_name_changed():
    both = zip(script(ours.SoftmaxClassifier), script(LogisticRegression), strict=True)
    for result, expected in both:
        assert_allclose(result, expected, rtol=1e-3, atol=1e-3, strict=True)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_conversion_of_logistic_regression_cv():
    X, y = labelled(90, 3, 3)
    same = {"Cs": [0.001, 0.1, 1, 1000], "cv": 3, "scoring": "neg_log_loss"}
    theirs = LogisticRegressionCV(tol=1e-9, use_legacy_attributes=False, **same)
    theirs.set_params(l1_ratios=[0]).fit(X, y)
    model = ours.SoftmaxClassifierCV(**same).fit(X, y)
    assert_allclose([model.C_, *1 / model.alphas_], [theirs.C_, *theirs.Cs_])
    assert_allclose(model.score_mean_, theirs.scores_.mean(axis=0)[0], rtol=1e-3)
    assert_allclose(model.coef_, theirs.coef_, atol=1e-4)


@pytest.mark.parametrize("kind, power", [(Ridge, 1), (Lasso, 0.5)])
def test_the_conversion_of_normalize(kind, power):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    lengths = np.linalg.norm(X - X.mean(axis=0), axis=0)
    expected = kind(0.3, tol=1e-12).fit(X / lengths, y).coef_ / lengths
    model = getattr(ours, f"Manual{kind.__name__}")(0.3 * len(y) ** power)
    assert_allclose(model.set_params(standardize=True).fit(X, y).coef_, expected, 1e-6)


@each(REGRESSORS + CLASSIFIERS)
def test_standardized_coefficients_are_per_standard_deviation(model):
    X, y = data_for(model)
    X, s = X * [1, 0.2, 3, 9], 1 + np.arange(len(y)) % 3
    model = fitted(model, X, y, s)
    spread = np.repeat(X, s, axis=0).std(axis=0)
    assert_allclose(model.standardized_coef_, model.coef_ * spread)


def test_selectors_can_rank_raw_columns_as_if_they_were_scaled():
    X, y = load_breast_cancer(return_X_y=True)
    how = {"n_features_to_select": 5, "step": 5}
    model = ours.SoftmaxClassifier(standardize=True)
    raw = RFE(model, importance_getter="standardized_coef_", **how).fit(X, y)
    scaled = RFE(LogisticRegression(tol=1e-8), **how).fit(scale(X), y)
    assert_array_equal(raw.ranking_, scaled.ranking_)


def test_verbose_prints_each_iteration(capsys):
    X, y = labelled(80, 3, 3)
    ours.SoftmaxClassifier().fit(X, y)
    assert not capsys.readouterr().out
    model = ours.SoftmaxClassifier(verbose=1).fit(X, y)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == model.n_iter_ > 1
    assert lines[1].startswith("[SoftmaxClassifier] iteration 2")


def test_n_iter_reads_as_an_integer_and_as_an_array():
    assert not hasattr(ours.SoftmaxClassifier(), "n_iter_")
    model = ours.SoftmaxClassifier(learning_rate=1e-3, max_iter=7, tol=None)
    count = model.fit(*labelled(80, 3, 3)).n_iter_
    assert count[0] == count.max() == max(count) == np.max(count) == count.item() == 7
    assert isinstance(count, int) and f"{count} {count:2d}" == "7  7"
    assert json.dumps(count) == "7" and np.array([count, count]).shape == (2,)
    assert pd.DataFrame({"a": [1, 2]}).assign(n=count).n.tolist() == [7, 7]
    assert type(pickle.loads(pickle.dumps(count))) is int


def test_sparsify_and_densify():
    X, y = labelled(80, 6, 3)
    model = ours.SoftmaxClassifier(C=0.1, l1_ratio=1, warm_start=True).fit(X, y)
    coef, expected = model.coef_, model.predict_proba(X)
    assert model.sparsify().coef_.nnz == np.count_nonzero(coef) < coef.size
    for rows in X, sparse.csr_array(X):
        assert_allclose(model.predict_proba(rows), expected)
    assert_array_equal(model.densify().coef_, coef)
    assert_allclose(model.sparsify().fit(X, y).coef_, coef, atol=1e-5)


@pytest.mark.parametrize("batch_size", [None, 16])
def test_descent_standardizes_and_weighs_its_penalty(batch_size):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    factors = np.linspace(0.5, 2, 10)
    units = X.std(axis=0) * factors
    exact = ElasticNet(2.0, l1_ratio=1, tol=1e-12).fit(X / units, y).coef_ / units
    model = ours.GDRegressor(alpha=2.0, l1_ratio=1, batch_size=batch_size, tol=1e-12)
    model.set_params(standardize=True, penalty_weights=factors, random_state=0)
    assert_allclose(model.fit(X, y).coef_, exact, rtol=1e-3, atol=1e-6)


@each(
    [
        ours.ManualElasticNet(0.002, l1_ratio=1),
        ours.ManualElasticNetCV(l1_ratio=[1], alphas=10, cv=3),
        ours.GDRegressor(alpha=0.002, l1_ratio=1),
        ours.SoftmaxClassifier(l1_ratio=1),
    ]
)
def test_select_from_model_keeps_what_an_l1_penalty_kept(model):
    X, y = load_breast_cancer(return_X_y=True)
    selector = SelectFromModel(model).fit(scale(X), y)
    assert_array_equal(selector.get_support(), selector.estimator_.coef_.ravel() != 0)
    mixed = SelectFromModel(clone(model).set_params(l1_ratio=0.5)).fit(scale(X), y)
    assert_allclose(mixed.threshold_, np.abs(mixed.estimator_.coef_).mean())


@each(PENALISED)
def test_penalty_weights_are_matched_by_label(model):
    X, y = diabetes(model)

    def coef(weights, X=X):
        return clone(model).set_params(penalty_weights=weights).fit(X, y).coef_

    in_order = 1.0 * (X.columns != "sex")
    expected, named = coef(in_order), pd.Series(in_order, X.columns)
    assert not np.allclose(expected, fitted(model, X, y).coef_)
    for weights in named.sort_index(), named[["sex"]], {"sex": 0}, pd.Series(in_order):
        assert_allclose(coef(weights), expected)
    numbered = X.set_axis(range(9, -1, -1), axis=1)
    assert_allclose(coef({8: 0}, numbered), expected)
    assert_allclose(coef(pd.Series(in_order[::-1]), numbered), expected)
    assert_allclose(coef({1: 0}, X.to_numpy()), expected)
    with pytest.warns(UserWarning, match="taken in the order given"):
        assert_allclose(coef(named, X.to_numpy()), expected)


@pytest.mark.parametrize(
    "weights, held, message",
    [
        ({"gender": 0}, pd.DataFrame, "'gender', which is not a column.*'age', 'sex'"),
        (pd.Series({"gender": 0}), pd.DataFrame, "'gender', which is not a column"),
        (pd.Series([0, 1], ["sex", "sex"]), pd.DataFrame, "twice"),
        ({"sex": 0}, np.array, "Fit on a data frame"),
        ({"sex": -1}, pd.DataFrame, ">= 0"),
        (pd.Series([0, 1]), np.array, "has 2 entries"),
    ],
)
def test_penalty_weights_that_match_no_columns(weights, held, message):
    X, y = diabetes(PENALISED[0])
    with pytest.raises(ValueError, match=message):
        ours.ManualRidge(penalty_weights=weights).fit(held(X), y)


@pytest.mark.parametrize("kind", [ours.GDRegressor, ours.SoftmaxClassifier])
def test_a_warm_start_begins_at_coefficients_that_were_set_by_hand(kind):
    model = kind(warm_start=True, learning_rate=1e-12, max_iter=1, tol=None)
    model.coef_, model.intercept_ = np.array([[0.25, -0.5]]), np.array([0.125])
    model.fit([[0, 1], [1, 0], [1, 1]], [0, 1, 0])
    start = np.append(model.intercept_, model.coef_)
    assert start == pytest.approx([0.125, 0.25, -0.5])


def test_select_from_model_keeps_columns_in_large_units_by_the_documented_getter():
    X, y = problem(60, 4)
    model = ours.ManualLasso(0.01, standardize=True)
    selector = SelectFromModel(model, importance_getter="standardized_coef_")
    selector.fit(X * [1, 1e9, 1, 1e9], y)
    assert selector.estimator_.coef_.all() and selector.get_support().all()
