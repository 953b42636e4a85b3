"""Least squares and ridge against mpmath, NIST and scikit-learn."""

import numpy as np
import outside_data
import pytest
from numpy.testing import assert_allclose
from oracles import exact_ridge, problem, weights
from scipy import sparse
from scipy.optimize import nnls
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge

from sklearn_chapter4 import ManualLinearRegression, ManualRidge

shapes = pytest.mark.parametrize("shape", [(40, 8), (10, 22)], ids=["tall", "wide"])
formats = pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])


@shapes
@formats
@pytest.mark.parametrize("solver", ["auto", "svd", "sparse_cg"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("alpha", [0.0, 0.7])
def test_equals_scikit_learn(shape, held, solver, weighted, fit_intercept, alpha):
    X, y = problem(*shape, targets=2)
    s = weights(len(X)) if weighted else None
    model = ManualRidge(alpha, solver=solver, fit_intercept=fit_intercept)
    model.fit(held(X), y, s)
    centred = X - np.average(X, axis=0, weights=s) * fit_intercept
    root = np.sqrt(np.ones(len(X)) if s is None else s)[:, None]
    expected = np.linalg.pinv(root * centred, rcond=1e-10) @ (root * y)
    if alpha:
        reference = Ridge(alpha, fit_intercept=fit_intercept).fit(X, y, s)
        assert_allclose(model.intercept_, reference.intercept_, atol=1e-7)
        expected = reference.coef_.T
    assert_allclose(model.coef_.T, expected, atol=1e-7 if "cg" in solver else 1e-11)


@shapes
@formats
@pytest.mark.parametrize("solver", ["auto", "svd"])
@pytest.mark.parametrize("alpha", [0.0, 1e-12, 1.0, 1e9])
@pytest.mark.parametrize("seed", range(3))
def test_columns_in_wild_units(shape, held, solver, alpha, seed):
    X, y = problem(*shape, seed)
    r = np.random.default_rng(seed)
    X = (X + 10.0 ** r.integers(-3, 7, shape[1])) * 10.0 ** r.integers(-9, 10, shape[1])
    model = ManualRidge(alpha, solver=solver).fit(held(X), y)
    coef, _ = exact_ridge(X, y, alpha)
    assert_allclose(model.coef_ * X.std(axis=0), coef * X.std(axis=0), atol=1e-8)


@formats
@pytest.mark.parametrize("alpha", [0.0, 1e-20, 1e-3])
def test_least_norm_with_dependent_columns_in_any_units(held, alpha):
    X, y = problem(60, 3)
    one_hot = np.eye(3)[np.arange(60) % 3]
    X = np.column_stack([X * [2.0**-30, 1, 2.0**30], one_hot, 4 * X[:, 1], np.ones(60)])
    model = ManualRidge(alpha).fit(held(X), y)
    assert_allclose(model.coef_, exact_ridge(X, y, alpha)[0], rtol=1e-8, atol=1e-30)
    assert ManualLinearRegression().fit(held(X), y).rank_ == 5


def test_a_total_column_is_dependent_despite_its_rounding():
    X, y = problem(200, 2)
    X = X + 1e6
    model = ManualLinearRegression().fit(np.column_stack([X, X.sum(axis=1)]), y)
    assert model.rank_ == 2 and np.abs(model.coef_).max() < 5


@shapes
def test_singular_values(shape):
    X, y = problem(*shape)
    model = ManualLinearRegression().fit(X, y)
    assert_allclose(model.singular_, np.linalg.svdvals(X - X.mean(axis=0)), atol=1e-12)
    assert model.rank_ == min(shape[0] - 1, shape[1])


@shapes
@formats
def test_penalty_weights_and_standardize(shape, held):
    (X, y), s = problem(*shape), weights(shape[0])
    factors = np.arange(shape[1]) % 4
    variance = np.cov(X.T, aweights=s, ddof=0).diagonal()
    model = ManualRidge(3.0, penalty_weights=factors, standardize=True).fit(
        held(X), y, s
    )
    coef, intercept = exact_ridge(X, y, 3 * factors * variance, s)
    assert_allclose(
        np.append(model.coef_, model.intercept_), [*coef, intercept], atol=1e-10
    )


@shapes
@pytest.mark.parametrize("solver", ["auto", "sparse_cg"])
def test_an_alpha_for_each_target(shape, solver):
    X, y = problem(*shape, targets=3)
    model = ManualRidge([0.1, 1, 10], solver=solver).fit(X, y)
    assert_allclose(model.coef_, Ridge([0.1, 1, 10]).fit(X, y).coef_, atol=1e-7)
    with pytest.raises(ValueError, match="2 entries, but y has 3 targets"):
        ManualRidge([1, 2]).fit(X, y)


@shapes
@formats
@pytest.mark.parametrize("alpha", [0.0, 2.0])
def test_positive(shape, held, alpha):
    X, y = problem(*shape)
    A = np.vstack([X - X.mean(axis=0), np.sqrt(alpha) * np.eye(shape[1])])
    b = np.append(y - y.mean(), np.zeros(shape[1]))
    model = ManualRidge(alpha) if alpha else ManualLinearRegression()
    coef = model.set_params(positive=True).fit(held(X), y).coef_
    assert coef.min() == 0
    assert_allclose(A @ coef, A @ nnls(A, b)[0], atol=1e-6)


def test_large_sparse_data_is_solved_iteratively_in_any_units():
    r = np.random.default_rng(0)
    X = sparse.random_array((1010, 3000), density=0.005, rng=r)
    X = sparse.hstack(
        [X, r.uniform(2e4, 2e5, (1010, 1)), 1e9 + r.normal(size=(1010, 1))]
    )
    y = r.normal(size=1010) + X.tocsr()[:, -2:].toarray() @ [1e-4, 1] - 1e9
    model = ManualRidge().fit(X, y)
    assert model.solver_ == "sparse_cg"
    direct = ManualRidge(solver="cholesky").fit(X, y)
    assert_allclose(model.coef_, direct.coef_, rtol=1e-6, atol=1e-6)
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        ManualRidge(solver="sparse_cg", max_iter=2).fit(X, y)


@formats
@pytest.mark.parametrize("model", [ManualLinearRegression(), ManualRidge(alpha=0)])
@pytest.mark.parametrize("name", outside_data.NIST)
def test_nist_within_a_digit_of_the_ceiling(held, model, name):
    X, y, facts = outside_data.nist(name)
    model.set_params(fit_intercept=facts["intercept"]).fit(held(X), y)
    assert (
        outside_data.correct_digits(model, facts) >= facts["float64_ceiling_digits"] - 1
    )


@pytest.mark.parametrize("degree", [3, 6, 9])
def test_raw_polynomials_with_large_residuals(degree):
    r = np.random.default_rng(degree)
    X = r.uniform(3, 9, (50, 1)) ** np.arange(1, degree + 1)
    y, s = X.sum(axis=1) + 1e4 * r.normal(size=50), weights(50)
    model = ManualLinearRegression().fit(X, y, s)
    coef, intercept = exact_ridge(X, y, 0, s)
    assert_allclose(
        np.append(model.coef_, model.intercept_), [*coef, intercept], rtol=1e-12
    )
