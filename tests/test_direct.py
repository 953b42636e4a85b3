"""The direct solvers' shortcuts: that each is exact, and that each saves its work."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import exact_ridge, problem, weights
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge, RidgeCV

from sklearn_chapter4 import ManualLinearRegression, ManualRidge, ManualRidgeCV
from sklearn_chapter4._data import factor, moments
from sklearn_chapter4._data.folds import Folds, consecutive_plan
from sklearn_chapter4._data.rows import Rows
from sklearn_chapter4._solvers.direct import compensated, solve, spectrum

pytestmark = pytest.mark.filterwarnings("ignore:The best alpha")
formats = pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
GRID = np.logspace(-2, 5, 100)


def peak_bytes(model, X, y):
    tracemalloc.start()
    try:
        model.fit(X, y)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def one_hot(n, levels, seed=0):
    r = np.random.default_rng(seed)
    X = np.hstack([np.eye(k)[r.integers(k, size=n)] for k in levels])
    return X, X @ r.normal(size=X.shape[1]) + r.normal(size=n)


def left_out_errors(X, Y, s, alphas):
    """From the hat matrix of an SVD, in the shape (alphas, rows, targets)."""
    root = np.sqrt(s)[:, None]
    A, B = (root * (M - np.average(M, axis=0, weights=s)) for M in (X, Y))
    U, singular, _ = np.linalg.svd(A, full_matrices=False)
    kept = singular**2 / (singular**2 + np.asarray(alphas)[:, None])
    residuals = B - U @ (kept[:, :, None] * (U.T @ B))
    return (residuals / root / (1 - s / s.sum() - kept @ U.T**2)[:, :, None]) ** 2


@formats
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("n", [300, 3000])
def test_one_hot_least_squares_needs_no_decomposition(calls, held, fit_intercept, n):
    (X, y), s = one_hot(n, (20, 10, 5)), weights(n)
    decompositions = calls(spectrum, "_decompose_gram"), calls(spectrum, "Spectrum")
    passes = calls(factor, "_remainder_sums")
    model = ManualLinearRegression(fit_intercept=fit_intercept).fit(held(X), y, s)
    assert decompositions == ([], [])
    # The table is visited again, but only for the dependent columns and for y.
    widths = [directions.shape[1] for _, _, directions, _ in passes]
    assert widths == [3 + fit_intercept]
    A = np.sqrt(s)[:, None] * (X - np.average(X, axis=0, weights=s) * fit_intercept)
    assert_allclose(model.coef_, np.linalg.pinv(A, 1e-10) @ (np.sqrt(s) * y), 0, 1e-12)
    assert model.rank_ == 33 - fit_intercept
    assert_allclose(model.singular_, np.linalg.svdvals(A), atol=1e-10)


@formats
@pytest.mark.parametrize("degree", [5, 9])
@pytest.mark.parametrize("alpha", [0.0, 1e-9])
def test_a_second_pass_recovers_what_the_gram_matrix_lost(
    monkeypatch, held, degree, alpha
):
    monkeypatch.setattr(moments, "_FEW_ENTRIES", 1)  # as on a long table
    r = np.random.default_rng(degree)
    powers = r.uniform(1, 2, (60, 1)) ** np.arange(1, degree + 1)
    X, y = np.hstack([powers, one_hot(60, [3])[0]]), r.normal(size=60)
    model = ManualRidge(alpha).partial_fit(held(X), y)  # a stream is not refined
    coef, intercept = exact_ridge(X, y, alpha)
    assert_allclose(model.predict(X), X @ coef + intercept, atol=1e-5)
    assert_allclose(model.coef_, coef, atol=1e-5 * np.abs(coef).max())


def test_singular_values_wait_until_they_are_read_or_stored(calls):
    X, y = problem(200, 100)
    computed = calls(np.linalg, "svdvals")
    model = ManualLinearRegression().fit(2 * X, y).fit(X, y)
    assert not computed
    stored = pickle.dumps(model)
    assert len(computed) == 1 and len(stored) < 50 * X.shape[1]
    expected = np.linalg.svdvals(X - X.mean(axis=0))
    assert_allclose(pickle.loads(stored).singular_, expected)
    assert_allclose(model.fit(3 * X, y).singular_, 3 * expected)
    assert not hasattr(ManualLinearRegression(), "singular_")


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n", [100, 20_000])
def test_the_gram_matrix_of_short_sparse_rows(weighted, n):
    X = sparse.random_array((n, 100), density=0.03, rng=0, format="csr")
    s = weights(n) if weighted else None
    found = moments.measure(Rows(X, np.ones((n, 1)), s), gram=True).gram[:, :100]
    assert_allclose(found, np.cov(X.toarray().T, aweights=s, ddof=0), atol=1e-14)


@pytest.mark.parametrize("gram", [False, True])
def test_a_small_table_is_not_cut_into_blocks(calls, gram):
    X, y = problem(100, 5)
    X[:, 0], X[:, 1] = 0.1, X[:, 1] + 1e9
    passes = calls(Rows, "reduce")
    found = moments.measure(Rows(X, y[:, None], weights(100)), gram=gram).variance
    assert not passes and found[0] == 0
    expected = np.cov((X - X[0]).T, aweights=weights(100), ddof=0).diagonal()
    assert_allclose(found[:5], expected, rtol=1e-13)


def test_a_skewed_column_is_not_mistaken_for_one_far_from_zero():
    r = np.random.default_rng(0)
    X = 1.0 * (r.random((40_000, 10)) < 0.1)
    X = np.column_stack([(X - 0.1) / 0.3, 1e6 + X[:, 0]])
    origin = moments.measure(Rows(X, X[:, :1]), gram=False).origin
    assert np.flatnonzero(origin).tolist() == [10]


@formats
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_many_targets_are_refined_together(calls, held, fit_intercept):
    r = np.random.default_rng(0)
    X = np.round(r.normal(size=(600, 10)) * 4) + np.round(r.normal(size=(600, 1)) * 1e4)
    coef = r.integers(-9, 9, (10, 40))
    Y = X @ coef + 5 * fit_intercept  # whole numbers, so the answer is known exactly
    passes, singly = calls(Rows, "reduce"), calls(compensated, "accurate_sums")
    model = ManualLinearRegression(fit_intercept=fit_intercept)
    model.fit(held(X), Y, weights(600))
    assert not singly and len(passes) <= 4
    assert_allclose(model.coef_.T, coef, atol=1e-10)  # unrefined, it is off by 1e-7
    assert_allclose(model.intercept_, 5 * fit_intercept, atol=1e-9)


def test_a_common_factor_alone_calls_for_no_refinement(calls):
    X, y = problem(2000, 200, targets=20, correlation=5)
    passes = calls(Rows, "reduce")
    model = ManualRidge().fit(X, y)
    assert len(passes) == 1
    assert_allclose(model.coef_, Ridge(solver="svd").fit(X, y).coef_, atol=1e-11)


@formats
@pytest.mark.parametrize("n", [200, 200_000])
def test_a_search_on_dependent_columns_needs_no_pivoted_qr(calls, held, n):
    (X, y), s = one_hot(n, (6, 4)), weights(n)
    X = np.column_stack([X, X[:, 0] + 1e-5 * np.random.default_rng(1).normal(size=n)])
    factorised = calls(spectrum, "orthogonal_factors")
    roots, alphas = calls(factor, "pivoted_root"), [1e-9, 1e-3, 10]
    search = ManualRidgeCV(alphas).fit(held(X), y, s)
    assert not factorised and len(roots) == 1
    errors = left_out_errors(X, y[:, None], s, alphas)[:, :, 0]
    assert_allclose(search.mse_mean_, np.average(errors, axis=1, weights=s), 1e-9)


@pytest.mark.parametrize(
    "n, p, targets, n_alphas", [(3000, 4, 1, 100), (700, 90, 8, 100), (50, 70, 300, 40)]
)
def test_leave_one_out_in_tiles(n, p, targets, n_alphas):
    (X, Y), s = problem(n, p, targets=targets), weights(n)
    alphas = np.geomspace(1e-2, 1e4, n_alphas)
    errors, shares = left_out_errors(X, Y, s, alphas), s / s.sum()
    for each in False, True:
        search = ManualRidgeCV(alphas, alpha_per_target=each, store_cv_results=True)
        search.fit(X, Y, s)
        by_row = errors.transpose(2, 0, 1) if each else errors.mean(axis=2)
        mean = by_row @ shares
        scatter = (by_row - mean[..., None]) ** 2 @ shares**2
        assert_allclose(search.mse_mean_, mean.squeeze())
        assert_allclose(search.mse_std_error_, np.sqrt(scatter * n / (n - 1)).squeeze())
    expected = s[:, None, None] * errors.transpose(1, 2, 0)
    assert_allclose(search.cv_results_, expected, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("shape", [(150, 100), (100, 200)])
@pytest.mark.parametrize("cv", [None, 2])
@pytest.mark.parametrize("each", [False, True])
def test_memory_is_never_alphas_by_features_by_targets(shape, cv, each):
    X, Y = problem(*shape, targets=1000)
    search = ManualRidgeCV(GRID, cv=cv, alpha_per_target=each)
    assert peak_bytes(search, X, Y) < 8 * GRID.size * shape[1] * 1000 * 0.6


def test_too_many_alphas_are_refused_before_memory_is_taken():
    with pytest.raises(ValueError, match="Try fewer alphas"):
        ManualRidgeCV(n_alphas=10**10).fit(*problem(20, 3))


@pytest.mark.parametrize("n, n_passes", [(1000, 0), (20_000, 3)])
def test_folds_find_their_roots_only_when_asked(calls, n, n_passes):
    X, y = one_hot(n, (40, 20))
    found = calls(factor, "pivoted_root")
    folds = Folds(Rows(X, y[:, None]), consecutive_plan(n, 3), True, True)
    w = np.random.default_rng(0).normal(size=(1, 60, 1))
    for k in range(3):
        train, test = folds.designs(k)
        assert len(found) == min(k, n_passes)
        residuals = (y - X @ w.ravel())[folds.test_index(k)]
        assert_allclose(test.errors(w), residuals.var())
    # Long pieces are compressed once each; of short ones, the rows serve directly.
    assert_allclose(train.errors(w), (y - X @ w.ravel())[: n - n // 3].var())
    assert len(found) == max(n_passes, 1)


def test_hashed_columns_cost_little_more_than_one_vector_of_coefficients():
    X = sparse.random_array((100, 2**20), density=2e-5, rng=0, format="csr")
    y = np.random.default_rng(0).normal(size=100)
    assert peak_bytes(ManualRidgeCV(cv=5), X, y) < 5 * 8 * 2**20


@pytest.mark.parametrize("long_rows, long_columns", [(3000, 1), (1, 2000)])
def test_word_counts_stay_sparse(calls, long_rows, long_columns):
    r = np.random.default_rng(0)
    X = sparse.random_array((150, 15_000), density=0.01, rng=r, format="csr")
    X = X * np.where(np.arange(150) < 2, long_rows, 1)[:, None]
    X = (X * np.where(np.arange(15_000) < 20, long_columns, 1)).tocsr()
    y, alphas = r.normal(size=150), [0.1, 10, 1000]
    factorised = calls(spectrum, "orthogonal_factors")
    search = ManualRidgeCV(alphas).fit(X, y)
    assert not factorised
    rotated = np.linalg.qr(X.toarray().T, mode="r").T  # ridge is blind to a rotation
    reference = RidgeCV(alphas, gcv_mode="svd").fit(rotated, y)
    assert_allclose(search.best_score_, reference.best_score_, rtol=1e-6)
    expected = Ridge(search.alpha_, solver="svd").fit(rotated, y)
    assert_allclose(search.predict(X), expected.predict(rotated), atol=1e-9)


@formats
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("alpha", [0.0, 1e-6])
def test_wide_collinear_data_is_refined_without_a_decomposition(
    calls, held, fit_intercept, alpha
):
    (X, y), s = problem(10, 22), weights(10)
    X += 3e3 * np.random.default_rng(1).normal(size=(10, 1))
    decomposed = calls(spectrum, "Spectrum")
    model = ManualRidge(alpha, fit_intercept=fit_intercept).fit(held(X), y, s)
    assert not decomposed
    assert_allclose(
        model.coef_, exact_ridge(X, y, alpha, s, fit_intercept)[0], 0, 1e-10
    )


@pytest.mark.parametrize("alpha", [0.0, 1e-7])
def test_wide_data_with_a_repeated_row_and_another_target(alpha):
    X, y = problem(10, 22)
    X[1] = X[0]
    found = ManualRidge(alpha).fit(X, y).coef_
    assert_allclose(found, exact_ridge(X, y, alpha)[0], 0, 1e-12)


@pytest.mark.parametrize("unit", [1e-140, 1e140])
def test_wide_ridge_in_extreme_units(unit):
    X, y = problem(10, 22)
    found = ManualRidge(unit**2).fit(X * unit, y / unit).coef_
    assert_allclose(found * unit**2, exact_ridge(X, y, 1.0)[0])


@pytest.mark.parametrize("longest, runs", [(1, 1), (30, 2)])
def test_even_sparse_columns_get_the_least_norm_in_one_run(calls, longest, runs):
    X, y = one_hot(300, (10, 8, 5))
    X[:, 0] *= longest
    started = calls(solve, "conjugate_gradient")
    model = ManualRidge(0, solver="sparse_cg").fit(sparse.csr_array(X), y)
    assert len(started) == runs
    assert_allclose(model.coef_, np.linalg.pinv(X - X.mean(0), 1e-10) @ y, atol=1e-6)


def test_a_full_column_does_not_fill_the_sparse_product(calls):
    X = sparse.random_array((200, 2000), density=0.002, rng=0)
    X = sparse.hstack([X, 1e6 + np.arange(200.0)[:, None] % 2], format="csr")
    y = np.random.default_rng(0).normal(size=200)
    densified = calls(sparse.csr_array, "toarray")
    model = ManualRidge().fit(X, y)
    (product,) = (M for M, *_ in densified if M.shape == (200, 200))
    assert product.nnz < 2000
    assert_allclose(model.coef_, Ridge().fit(X.toarray(), y).coef_, atol=1e-10)


def test_wide_standardised_data_is_not_copied():
    X = np.random.default_rng(0).normal(size=(100, 50_000))  # several blocks
    assert peak_bytes(ManualRidge(), X, X[:, 0].copy()) < X.nbytes / 2


@pytest.mark.parametrize("shape", [(200, 30), (30, 200)])
@pytest.mark.parametrize("alpha", [1e-3, 1, 1e4])
@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-8, 1e-11])
def test_a_tol_is_no_looser_than_in_scikit_learn(shape, alpha, tol):
    X, y = problem(*shape)
    X = X * np.geomspace(0.1, 10, shape[1])
    exact = Ridge(alpha, solver="svd").fit(X, y).coef_
    ours, theirs = (
        np.linalg.norm(cls(alpha, solver="sparse_cg", tol=tol).fit(X, y).coef_ - exact)
        for cls in (ManualRidge, Ridge)
    )
    assert ours <= max(theirs, 1e-12 * np.linalg.norm(exact))


def test_a_strict_tol_is_quiet_with_positive_coefficients():
    X, y = problem(30, 60)
    strict, usual = (ManualRidge(positive=True, tol=tol) for tol in (1e-11, "auto"))
    assert_allclose(strict.fit(X, y).coef_, usual.fit(X, y).coef_, atol=1e-7)


def uneven_sparse(n_rows, n_columns, density):
    r = np.random.default_rng(0)
    X = sparse.random_array((n_rows, n_columns), density=density, rng=r, format="csr")
    X = (X * 10 ** r.uniform(-2, 2, n_columns)).tocsr()
    return X, X @ r.normal(size=n_columns)


def test_large_sparse_data_in_uneven_units_gets_the_least_norm():
    X, y = uneven_sparse(1100, 3000, 0.01)
    centred = X.toarray() - X.mean(axis=0)
    kernel = centred @ centred.T + 1  # ones fill the direction that centring empties
    shortest = centred.T @ np.linalg.solve(kernel, y - y.mean())
    model = ManualLinearRegression().fit(X, y)
    assert_allclose(model.coef_, shortest, atol=1e-5)


def test_steps_that_miss_the_least_norm_say_so():
    X, y = uneven_sparse(1100, 3000, 0.01)
    with pytest.warns(ConvergenceWarning):
        ManualRidge(0, solver="sparse_cg", max_iter=500).fit(X, y)


def test_a_unique_solution_in_uneven_units_needs_no_factorisation():
    X, y = uneven_sparse(3000, 300, 0.02)
    model = ManualRidge(0, solver="sparse_cg", max_iter=100).fit(X, y)
    assert_allclose(model.coef_, ManualLinearRegression().fit(X, y).coef_, atol=1e-4)


@pytest.mark.parametrize("solver", ["auto", "sparse_cg"])
def test_ridge_on_wide_counts_takes_few_steps(solver):
    r = np.random.default_rng(0)
    X = r.poisson(30 / np.arange(1, 5001), size=(450, 5000)).astype(float)
    y = r.normal(size=450)
    model = ManualRidge(solver=solver).fit(sparse.csr_array(X), y)
    assert_allclose(model.coef_, ManualRidge().fit(X, y).coef_, atol=1e-6)
    assert model.n_iter_ < 200
