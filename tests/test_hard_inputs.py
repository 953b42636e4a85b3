"""Ordinary tables that defeat default settings elsewhere."""

import hard_inputs as hard
import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import (
    certified_elastic_net,
    dense,
    exact_ridge,
    least_squares_excess,
    softmax_excess,
)
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import sklearn_chapter4 as ours

pytestmark = pytest.mark.parametrize("held", [dense, lambda X: sparse.csr_array(X)])
TABLES = [
    hard.dollars_and_rate,
    hard.floor_area,
    hard.years,
    hard.income_and_dummies,
    hard.income_and_normals,
    hard.one_dominant_column,
]


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("alpha", [0.0, 0.1])
def test_single_fits_are_exact(held, table, alpha):
    X, y = table()
    ridge = ours.ManualRidge(alpha * len(y)) if alpha else ours.ManualLinearRegression()
    coef, intercept = exact_ridge(X, y, alpha * len(y))
    for model in ridge, ours.GDRegressor(alpha=alpha):
        model.fit(held(X), y)
        assert_allclose([*model.coef_, model.intercept_], [*coef, intercept], rtol=1e-8)
    for model in ours.ManualLasso(alpha), ours.GDRegressor(alpha=alpha, l1_ratio=1):
        coef, intercept = certified_elastic_net(
            X, y, model.fit(held(X), y).coef_, alpha
        )
        assert_allclose(model.predict(held(X)), X @ coef + intercept, atol=1e-4)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    "cls", [ours.ManualRidgeCV, ours.ManualLassoCV, ours.ManualElasticNetCV]
)
def test_searches_do_as_well_as_least_squares(held, table, cls):
    X, y = table()
    assert least_squares_excess(cls().fit(held(X), y), X, y) < 0.1


@pytest.mark.parametrize(
    "table, shift, scale, weight",
    [
        (hard.floor_area, 0, 1, None),
        (hard.dollars_and_rate, 0, 1, None),
        (hard.income_and_dummies, 0, 1, None),
        (hard.plain, 100, 1, None),
        (hard.plain, 1e9, 1, None),
        (hard.plain, 0, 1e-3, None),
        (hard.plain, 0, 1, 1000),
    ],
)
@pytest.mark.parametrize("batch_size", [1, 16])
def test_stochastic_descent(held, table, shift, scale, weight, batch_size):
    X, y = table()
    model = ours.GDRegressor(batch_size=batch_size, random_state=0)
    y = scale * y + shift
    assert least_squares_excess(model.fit(held(X), y, weight), X, y) < 0.01


@pytest.mark.parametrize("table", [hard.age_and_income, hard.with_timestamps])
@pytest.mark.parametrize("solver", ["auto", "gd"])
def test_classes_in_raw_units(held, table, solver):
    X, y = table()
    assert (
        softmax_excess(ours.SoftmaxClassifier(solver=solver).fit(held(X), y), X, y)
        < 1e-8
    )


def test_ridge_search_on_small_columns(held):
    X, y = hard.plain()
    Q, _ = np.linalg.qr(np.column_stack([X, np.ones(100)]))
    least_squares = np.mean(((y - Q @ (Q.T @ y)) / (1 - (Q**2).sum(axis=1))) ** 2)
    found = -ours.ManualRidgeCV().fit(held(X / 100), y).best_score_
    assert_allclose(found, least_squares, rtol=1e-4)


@pytest.mark.parametrize(
    "cls", [ours.ManualLinearRegression, ours.ManualRidgeCV, ours.GDRegressor]
)
def test_float32_sums(held, cls):
    X, y = hard.float32_integers()
    model = cls().fit(held(X).astype(np.float32), y)
    assert_allclose([*model.coef_, model.intercept_], [2, -1, 4], atol=1e-6)


def test_one_hot_block_has_least_norm(held):
    X, y = hard.one_hot()
    assert_allclose(ours.ManualRidge(0).fit(held(X), y).coef_, exact_ridge(X, y)[0])


def test_extreme_scores_stay_finite(held):
    model = ours.SoftmaxClassifier().fit(*hard.classes())
    scores = model.decision_function([[3000, 0]])
    assert_allclose(model.predict_log_proba(held([[3000.0, 0]])), scores - scores.max())


def test_no_finite_optimum(held):
    X, y = hard.separable()
    with pytest.warns(ConvergenceWarning, match="no finite optimum"):
        ours.SoftmaxClassifier(np.inf).fit(held(X), y)
