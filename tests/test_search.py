"""Alpha searches and paths against brute-force refits and scikit-learn."""

import warnings

import numpy as np
import pandas
import pytest
import sklearn
from hard_inputs import plain
from numpy.testing import assert_allclose
from oracles import exact_ridge, problem, weights
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import ElasticNetCV, RidgeCV
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_chapter4 import (
    GDRegressor,
    ManualElasticNet,
    ManualElasticNetCV,
    ManualLasso,
    ManualLassoCV,
    ManualRidge,
    ManualRidgeCV,
    regularization_path,
)

pytestmark = pytest.mark.filterwarnings("ignore:The best alpha")
shapes = pytest.mark.parametrize("shape", [(60, 5), (24, 40)], ids=["tall", "wide"])
formats = pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
SEARCHES = [ManualRidgeCV, ManualLassoCV, ManualElasticNetCV]
ALPHAS = [0.03, 3.0, 0.3, 30.0]
SPLITTERS = [
    3,
    KFold(4, shuffle=True, random_state=0),
    TimeSeriesSplit(3),
    TimeSeriesSplit(2, gap=2),
    ShuffleSplit(3, test_size=0.3, random_state=0),
    RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    [(np.r_[0:12, 0:6], np.r_[12:24]), (np.r_[12:24], np.r_[0:12])],
]


@shapes
@formats
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("free", [False, True])
def test_leave_one_out_equals_refits(shape, held, fit_intercept, free):
    (X, y), s = problem(*shape, targets=2), weights(shape[0])
    X[:, 1], s[5] = np.arange(shape[0]) == 0, 0  # a row of full leverage, and of none
    factors = np.arange(shape[1]) % 9 if free else None
    settings = dict(fit_intercept=fit_intercept, penalty_weights=factors)
    alphas = [1e-9, 0.3, 30]
    search = ManualRidgeCV(alphas, store_cv_results=True, **settings).fit(held(X), y, s)
    errors = np.zeros((len(X), 2, 3))
    for i, k in np.ndindex(len(X), 3):
        kept = np.arange(len(X)) != i
        model = ManualRidge(alphas[k], **settings).fit(X[kept], y[kept], s[kept])
        errors[i, :, k] = (y[i] - model.predict(X[[i]])[0]) ** 2
    assert_allclose(
        search.cv_results_, s[:, None, None] * errors, rtol=1e-7, atol=1e-10
    )
    assert_allclose(search.mse_mean_, np.average(errors.mean(1), axis=0, weights=s))


def refit_error(X, y):
    rests = (np.arange(len(X)) != i for i in range(len(X)))
    return np.mean(
        [(y[~k] - ManualRidge().fit(X[k], y[k]).predict(X[~k])) ** 2 for k in rests]
    )


@pytest.mark.parametrize("seed", range(8))
def test_leave_one_out_on_wide_data_in_mixed_units(seed):
    r = np.random.default_rng(seed)
    X, y = r.normal(size=(20, 40)) * 10 ** r.uniform(0, 6, 40), r.normal(size=20)
    assert_allclose(ManualRidgeCV([1]).fit(X, y).mse_mean_, refit_error(X, y), 1e-6)


def test_leave_one_out_with_a_row_far_from_the_rest():
    X, y = plain()
    X[0, 0], y[0] = 1e6, 3e6
    assert_allclose(ManualRidgeCV([1]).fit(X, y).mse_mean_, refit_error(X, y), 1e-8)


def test_a_scorer_gets_the_users_data_frames():
    X, y = pandas.DataFrame(plain()[0], columns=["a", "b"]), pandas.Series(plain()[1])

    def scoring(model, X, y):
        return -(y - model.predict(X[["a", "b"]])).abs().mean()

    found, expected = (
        cls(ALPHAS, cv=3, scoring=scoring).fit(X, y) for cls in (ManualRidgeCV, RidgeCV)
    )
    assert_allclose(found.best_score_, expected.best_score_)


@pytest.mark.parametrize("shape", [(12, 4), (8, 12)])
def test_leave_one_out_in_wild_units(shape):
    X, y = problem(*shape)
    X = (X + 1e3) * np.logspace(-7, 7, shape[1])
    for alpha in 1e-12, 1.0, 1e12:
        errors = []
        for i in range(len(X)):
            rest, y_rest = np.delete(X, i, axis=0), np.delete(y, i)
            coef, _ = exact_ridge(rest, y_rest, alpha)
            errors.append((y[i] - y_rest.mean() - (X[i] - rest.mean(0)) @ coef) ** 2)
        search = ManualRidgeCV([alpha]).fit(X, y)
        assert_allclose(search.mse_mean_, np.mean(errors), rtol=1e-7)
        expected = np.std(errors, ddof=1) / np.sqrt(len(X))
        assert_allclose(search.mse_std_error_, expected, rtol=1e-7)


@shapes
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "scoring", [None, "r2", "neg_root_mean_squared_error", "neg_mean_absolute_error"]
)
@pytest.mark.parametrize(
    "settings",
    [{}, {"store_cv_results": True}, {"alpha_per_target": True}, {"cv": 4}],
)
def test_ridge_search_equals_scikit_learn(shape, weighted, scoring, settings):
    X, y = problem(*shape, targets=3)
    s = weights(len(X)) if weighted else None
    search = ManualRidgeCV(ALPHAS, scoring=scoring, **settings).fit(X, y, s)
    for name, value in vars(
        RidgeCV(ALPHAS, scoring=scoring, **settings).fit(X, y, s)
    ).items():
        if name.endswith("_"):
            assert_allclose(getattr(search, name), value, atol=1e-9, err_msg=name)


@shapes
@formats
@pytest.mark.parametrize("cv", SPLITTERS)
def test_any_splitter(shape, held, cv):
    (X, y), s = problem(*shape), weights(shape[0])
    if isinstance(cv, list):
        X, y, s = X[:24], y[:24], s[:24]
    settings = dict(alphas=ALPHAS, l1_ratio=[0.4, 1], cv=cv)
    search = ManualElasticNetCV(n_jobs=2, **settings).fit(held(X), y, s)
    reference = ElasticNetCV(tol=1e-13, max_iter=10**6, **settings).fit(X, y, s)
    for name in "mse_path_", "alpha_", "alphas_", "l1_ratio_", "coef_", "intercept_":
        assert_allclose(getattr(search, name), getattr(reference, name), 1e-6, 1e-7)
    ridge = ManualRidgeCV(ALPHAS, cv=cv).fit(held(X), y, s)
    assert_allclose(ridge.best_score_, RidgeCV(ALPHAS, cv=cv).fit(X, y, s).best_score_)


@pytest.mark.parametrize("cls", SEARCHES)
def test_groups_are_routed(cls):
    (X, y), groups = problem(60, 5), np.arange(60) % 7
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        cls(cv=GroupKFold(3)).fit(X, y, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = cls(cv=GroupKFold(3)).fit(X, y, groups=groups)
    explicit = cls(cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y)
    assert_allclose(routed.mse_mean_, explicit.mse_mean_)


@shapes
@formats
@pytest.mark.parametrize(
    "cls, single",
    [(ManualRidgeCV, ManualRidge), (ManualElasticNetCV, ManualElasticNet)],
)
def test_standardize_rescales_inside_each_fold(shape, held, cls, single):
    X, y = problem(*shape)
    X = X * np.logspace(-4, 4, shape[1])
    search = cls(alphas=ALPHAS, cv=4, standardize=True).fit(held(X), y)
    grid = {f"{single.__name__.lower()}__alpha": search.alphas_}
    pipeline = make_pipeline(StandardScaler(), single())
    brute = GridSearchCV(pipeline, grid, cv=4, scoring="neg_mean_squared_error").fit(
        X, y
    )
    assert_allclose(search.mse_mean_, -brute.cv_results_["mean_test_score"])
    assert_allclose(search.mse_std_error_, brute.cv_results_["std_test_score"] / 3**0.5)
    pipeline[-1].set_params(alpha=search.alpha_)
    assert_allclose(search.predict(X), pipeline.fit(X, y).predict(X), atol=1e-7)


@pytest.mark.parametrize("cls", SEARCHES)
def test_one_standard_error_rule(cls):
    X, y = problem(60, 5)
    search = cls(alpha_rule="1se").fit(X, y)
    best = search.mse_mean_.argmin()
    close = search.mse_mean_ <= search.mse_mean_[best] + search.mse_std_error_[best]
    assert search.alpha_ == search.alphas_[close].max() > search.alphas_[best]


@pytest.mark.parametrize(
    "search",
    [
        ManualRidgeCV(),
        ManualRidgeCV(cv=5),
        ManualLassoCV(),
        ManualElasticNetCV(),
        ManualElasticNetCV(l1_ratio=0),
    ],
)
@pytest.mark.parametrize("units", [(1e-9, 1e-9), (1e9, 1e9), (1e-6, 1e6)])
@pytest.mark.parametrize("y_unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("signal", [0, 1e5])
@pytest.mark.filterwarnings("error")
def test_the_default_grid_finds_the_optimum_in_any_units(search, units, y_unit, signal):
    X, y = plain()
    y = y + signal * X[:, 0]
    least_squares = ManualRidgeCV(
        [1e-15],
        cv=None if search.cv is None and isinstance(search, ManualRidgeCV) else 5,
    )
    found = search.fit(X * units, y * y_unit).mse_mean_.min() / y_unit**2
    assert found < 1.02 * least_squares.fit(X, y).mse_mean_[0]


@pytest.mark.parametrize(
    "search, edge",
    [
        (ManualRidgeCV([10, 100]), "smallest"),
        (ManualRidgeCV([10, 100], cv=3), "smallest"),
        (ManualLassoCV(alphas=[0.1, 1]), "smallest"),
        (ManualLassoCV(eps=0.1), "smallest"),
        (ManualRidgeCV([0.1, 1, 10]), None),
        (ManualRidgeCV([10]), None),
        (ManualLassoCV(alphas=[1e-5, 0.1]), None),
        (ManualLassoCV(alphas=[0, 0.1]), None),
    ],
)
def test_a_grid_warns_only_where_the_error_still_falls(search, edge):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        search.fit(*plain())
    assert [f"the {edge} on the grid" in str(w.message) for w in caught] == [
        True
    ] * bool(edge)


def test_the_upper_edge_warns_too():
    X, y = problem(30, 25)
    with pytest.warns(UserWarning, match="the largest on the grid"):
        ManualRidgeCV([0.01, 0.1]).fit(X, np.random.default_rng(0).permutation(y))


def test_ridge_folds_on_large_sparse_data():
    r = np.random.default_rng(0)
    X = sparse.random_array((4100, 4200), density=0.002, rng=r, format="csr")
    y = X @ r.normal(size=4200) + r.normal(size=4100)
    search = ManualRidgeCV([0.3, 3, 30], cv=2).fit(X, y)
    brute = GridSearchCV(ManualRidge(), {"alpha": [0.3, 3, 30]}, cv=2).fit(X, y)
    assert_allclose(search.best_score_, brute.best_score_, rtol=1e-5)


@shapes
@formats
@pytest.mark.parametrize(
    "model",
    [
        ManualRidge(standardize=True),
        ManualRidge(positive=True),
        ManualLasso(),
        ManualElasticNet(fit_intercept=False),
        ManualElasticNet(l1_ratio=0),
    ],
)
@pytest.mark.parametrize("targets", [None, 2])
def test_each_point_of_a_path_is_the_single_fit(shape, held, model, targets):
    (X, y), s = problem(*shape, targets=targets), weights(shape[0])
    path = regularization_path(model, held(X), y, alphas=6, sample_weight=s)
    assert np.all(np.diff(path.alphas) < 0) and not hasattr(model, "n_features_in_")
    for alpha, coef, intercept in zip(
        path.alphas, path.coefs, path.intercepts, strict=True
    ):
        single = clone(model).set_params(alpha=alpha).fit(X, y, s)
        assert_allclose(coef, single.coef_, atol=1e-6)
        assert_allclose(intercept, single.intercept_, atol=1e-6)


@shapes
def test_a_lasso_path_starts_where_the_first_feature_enters(shape):
    X, y = problem(*shape)
    model = ManualLasso(penalty_weights=np.arange(shape[1]))
    path = regularization_path(model, X, y)
    assert_allclose(
        path.coefs[0], np.append(np.polyfit(X[:, 0], y, 1)[0], 0 * X[0, 1:]), atol=1e-12
    )
    assert np.count_nonzero(path.coefs[1]) > 1


@pytest.mark.parametrize("cls", SEARCHES)
@pytest.mark.parametrize(
    "settings, message",
    [
        ({"alphas": []}, "non-empty list"),
        ({"alphas": [1, -1]}, "numbers >= 0"),
        ({"penalty_weights": [1, 2]}, "2 entries, but X has 5 features"),
        ({"cv": 61}, r"more folds \(n_splits=61\) than rows"),
        ({"cv": [([0, 1], [60])]}, "row numbers below 60"),
        ({"cv": []}, "no splits"),
    ],
)
def test_bad_searches_are_refused(cls, settings, message):
    with pytest.raises(ValueError, match=message):
        cls(**settings).fit(*problem(60, 5))


@pytest.mark.parametrize(
    "model",
    [
        ManualLasso(),
        ManualLasso(positive=True),
        ManualLasso(penalty_weights=np.arange(300) % 100, standardize=True),
        ManualElasticNet(fit_intercept=False),
        ManualRidge(positive=True),
    ],
    ids=["lasso", "positive", "free features", "elastic net", "positive ridge"],
)
def test_a_fine_path_on_wide_data_is_optimal_at_every_point(model):
    """Neighbouring alphas are solved together there, on a guess at the features."""
    X, y = problem(40, 300)
    path = regularization_path(model, X, y, alphas=80)
    scale = X.std(axis=0) if model.standardize else 1
    factor = scale * (1 if model.penalty_weights is None else model.penalty_weights)
    is_ridge = isinstance(model, ManualRidge)
    ratio = 0 if is_ridge else model.get_params().get("l1_ratio", 1)
    for alpha, w, b in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        strength = alpha / len(y) if is_ridge else alpha
        l1 = strength * ratio * factor + 0 * w
        pull = X.T @ (y - X @ w - b) / len(y) - strength * (1 - ratio) * w
        slack = 1e-4 * strength + 1e-7
        assert np.all(np.abs(pull - l1 * np.sign(w))[w != 0] <= slack)
        assert np.all((pull if model.positive else np.abs(pull)) <= l1 + slack)


def test_bad_paths_are_refused():
    with pytest.raises(TypeError, match="not GDRegressor"):
        regularization_path(GDRegressor(), *plain())
    with pytest.raises(ValueError, match="'alphas' parameter"):
        regularization_path(ManualRidge(), *plain(), alphas=[-1])


@pytest.mark.parametrize("cls", [ManualLassoCV, ManualElasticNetCV])
def test_an_extended_grid_keeps_its_length_and_true_errors(cls):
    X, y = plain()
    y = y + 1e4 * X[:, 0]
    search = cls(alphas=20).fit(X, y)
    assert search.alphas_[-1] < 1e-4 * search.alphas_[0]
    assert search.mse_path_.shape == (20, 5) and np.all(np.diff(search.alphas_) < 0)
    same = cls(alphas=search.alphas_).fit(X, y)
    assert_allclose(search.mse_path_, same.mse_path_, rtol=1e-6)


@formats
@pytest.mark.parametrize(
    "cls, single",
    [(ManualLassoCV, ManualLasso), (ManualElasticNetCV, ManualElasticNet)],
)
def test_signs_hold_in_every_fold(held, cls, single):
    X, y = problem(60, 5)
    signs = -np.sign(ManualRidge().fit(X, y).coef_) * [1, 1, 0, -1, -1]
    empty = np.zeros((60, 95))  # which a search of sparse data drops, with their signs
    X, signs = np.hstack([empty, X]), np.append(np.ones(95), signs)
    search = cls(alphas=ALPHAS, cv=3, monotonic_cst=signs).fit(held(X), y)
    grid, model = {"alpha": search.alphas_}, single(monotonic_cst=signs)
    brute = GridSearchCV(model, grid, cv=3, scoring="neg_mean_squared_error").fit(X, y)
    assert_allclose(search.mse_mean_, -brute.cv_results_["mean_test_score"], rtol=1e-6)
    assert np.all(search.coef_ * signs >= 0) and 0 in search.coef_[95:97]


@pytest.mark.parametrize("cls", SEARCHES)
def test_a_subclass_keeps_its_parameters_to_itself(cls):
    class Own(cls):
        def __init__(self, solver="mine", alpha=0.05, warm_start="never"):
            super().__init__(alphas=ALPHAS, cv=3, scoring=lambda m, X, y: m.score(X, y))
            self.solver, self.alpha, self.warm_start = solver, alpha, warm_start

    X, y = problem(60, 5)
    expected = cls(alphas=ALPHAS, cv=3, scoring="r2").fit(X, y)
    assert_allclose(Own().fit(X, y).coef_, expected.coef_)
