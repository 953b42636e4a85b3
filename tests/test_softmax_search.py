"""The classifier's search and path, against GridSearchCV and single fits."""

import warnings
from copy import copy

import dask.array as da
import numpy as np
import outside_data
import pandas
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from oracles import labelled, softmax_excess, weights
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    train_test_split,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sklearn_chapter4 import SoftmaxClassifier, SoftmaxClassifierCV, regularization_path
from sklearn_chapter4._estimator import search as search_module
from sklearn_chapter4._estimator.alphas import Grid

pytestmark = pytest.mark.filterwarnings("ignore:The best alpha")
ALPHAS = [30.0, 3.0, 0.3, 0.03]
classes = pytest.mark.parametrize("n_classes", [2, 3])
shapes = pytest.mark.parametrize("shape", [(90, 5), (45, 60)], ids=["tall", "wide"])
formats = pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
ratios = pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])


def assert_equals_grid_search(X, y, s=None, cv=3, held=np.asarray, **settings):
    search = SoftmaxClassifierCV(alphas=ALPHAS, cv=cv, **settings).fit(held(X), y, s)
    single, given = SoftmaxClassifier(**settings), {"sample_weight": s}
    brute = GridSearchCV(single, {"alpha": ALPHAS}, cv=cv, scoring="neg_log_loss")
    results = brute.fit(X, y, **({} if s is None else given)).cv_results_
    assert_allclose(search.score_mean_, results["mean_test_score"], rtol=1e-4)
    errors = results["std_test_score"] / np.sqrt(brute.n_splits_ - 1)
    assert_allclose(search.score_std_error_, errors, atol=1e-4)
    assert search.alpha_ == brute.best_params_["alpha"] == pytest.approx(1 / search.C_)
    assert_allclose(search.predict_proba(X), brute.predict_proba(X), atol=1e-4)


@classes
@shapes
@formats
@ratios
def test_the_search_equals_grid_search(n_classes, shape, held, l1_ratio):
    assert_equals_grid_search(
        *labelled(*shape, n_classes), held=held, l1_ratio=l1_ratio
    )


@classes
@pytest.mark.parametrize(
    "settings",
    [
        {"class_weight": "balanced"},
        {"class_weight": {0: 4, 1: 0.5}, "l1_ratio": 1},
        {"standardize": True, "l1_ratio": 0.5},
        {"penalty_weights": [0, 1, 2, 5, 1], "l1_ratio": 1},
        {"fit_intercept": False},
        {"cv": ShuffleSplit(2, test_size=0.4, random_state=0)},
    ],
    ids=str,
)
def test_weights_and_options_apply_inside_each_fold(n_classes, settings):
    (X, y), s = labelled(90, 5, n_classes), weights(90)
    s[::9] = 0
    assert_equals_grid_search(X * [1, 10, 0.1, 1, 1], y, s, **settings)


@pytest.mark.parametrize(
    "settings", [{}, {"l1_ratio": 1, "class_weight": "balanced", "scoring": "accuracy"}]
)
def test_dask_chunks_give_the_same_search(settings):
    (X, y), s = labelled(90, 3, 3), weights(90)
    search = SoftmaxClassifierCV(alphas=[3, 0.3], cv=2, **settings)
    chunked = clone(search).fit(*(da.from_array(a, chunks=50) for a in (X, y, s)))
    assert_allclose(chunked.score_mean_, search.fit(X, y, s).score_mean_, rtol=1e-4)
    assert_allclose(chunked.predict_proba(X), search.predict_proba(X), atol=1e-4)


def test_groups_are_routed_and_folds_may_run_in_threads():
    (X, y), groups = labelled(90, 5, 3), np.arange(90) % 7
    with sklearn.config_context(enable_metadata_routing=True):
        routed = SoftmaxClassifierCV(cv=GroupKFold(3), n_jobs=2).fit(
            X, y, groups=groups
        )
    explicit = SoftmaxClassifierCV(cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y)
    assert_allclose(routed.score_mean_, explicit.score_mean_)


def test_a_list_of_ratios_adds_an_axis():
    X, y = labelled(90, 5, 3)
    both = SoftmaxClassifierCV(alphas=8, l1_ratio=[0, 1]).fit(X, y)
    singles = [
        SoftmaxClassifierCV(alphas=grid, l1_ratio=ratio).fit(X, y)
        for ratio, grid in enumerate(both.alphas_)
    ]
    assert_allclose(both.score_mean_, [m.score_mean_ for m in singles], rtol=1e-4)
    best = max(singles, key=lambda single: single.best_score_)
    assert (both.l1_ratio_, both.alpha_) == (best.l1_ratio, best.alpha_)
    assert both.set_params(l1_ratio=[1]).fit(X, y).score_mean_.shape == (1, 8)


def test_the_grid_may_be_given_as_values_of_c():
    X, y = labelled(90, 5, 2)
    assert_array_equal(SoftmaxClassifierCV(Cs=[2, 0.5]).fit(X, y).alphas_, [2, 0.5])
    assert SoftmaxClassifierCV(Cs=4).fit(X, y).alphas_.size == 4
    with pytest.raises(ValueError, match="both alphas and Cs"):
        SoftmaxClassifierCV(alphas=[1], Cs=[1]).fit(X, y)


def test_one_standard_error_rule():
    search = SoftmaxClassifierCV(alpha_rule="1se").fit(*labelled(90, 5, 3))
    best = search.score_mean_.argmax()
    close = search.score_mean_ >= (search.score_mean_ - search.score_std_error_)[best]
    assert search.alpha_ == search.alphas_[close].max() > search.alphas_[best]


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("units", [1e-9, 1e9, [1e-4, 1e4, 1, 1e-4]], ids=str)
@pytest.mark.filterwarnings("error")
def test_the_default_grid_finds_the_optimum_in_any_units(l1_ratio, units):
    X, y = labelled(400, 4, 3)
    unpenalised = SoftmaxClassifierCV(alphas=[0]).fit(X, y).best_score_
    search = SoftmaxClassifierCV(l1_ratio=l1_ratio).fit(X * units, y)
    assert np.all(np.diff(search.alphas_) < 0)
    assert search.best_score_ > 1.02 * unpenalised


def test_the_final_model_is_at_its_optimum():
    X, y = load_wine(return_X_y=True)
    search = SoftmaxClassifierCV().fit(X, y)
    search.C = search.C_  # what the oracle reads
    assert softmax_excess(search, X, y) < 1e-8


@pytest.mark.parametrize("alphas, count", [([100, 1000], 1), ([0.01, 0.3, 10], 0)])
def test_a_grid_warns_only_where_the_loss_still_falls(alphas, count):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        SoftmaxClassifierCV(alphas=alphas).fit(*labelled(90, 5, 3))
    assert ["smallest on the grid" in str(w.message) for w in caught] == [True] * count


@ratios
@pytest.mark.filterwarnings("error")
def test_separable_classes_get_a_finite_model(l1_ratio):
    X, y = load_iris(return_X_y=True)
    search = SoftmaxClassifierCV(l1_ratio=l1_ratio).fit(X, y == 0)
    assert search.score(X, y == 0) == 1 and search.best_score_ > -0.01
    assert np.abs(search.coef_).max() < 100


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("n_rare", [1, 2])
def test_a_class_with_fewer_rows_than_folds(l1_ratio, n_rare):
    X, y = labelled(90, 5, 2)
    usual = SoftmaxClassifierCV(alphas=10, l1_ratio=l1_ratio).fit(X, y)
    labels = np.array(["a", "b", "rare"])[np.append(y, [2] * n_rare)]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        search = clone(usual).fit(np.vstack([X, X[:n_rare] + 1]), labels)
    messages = [str(w.message) for w in caught]
    assert any("least populated class" in message for message in messages)
    assert any("['rare']" in message for message in messages) == (n_rare == 1)
    assert not any("converge" in message for message in messages)
    assert search.score(X, labels[:90]) > usual.score(X, y) - 0.05


def test_folds_that_cannot_be_scored_are_refused():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match=r"no rows of the classes \[0\].*stratified"):
        SoftmaxClassifierCV(cv=KFold(3)).fit(X, y)
    with pytest.raises(ValueError, match="a training fold has only one class"):
        SoftmaxClassifierCV(cv=KFold(2)).fit(X[:100], y[:100])


@classes
@shapes
@formats
@ratios
def test_each_point_of_a_path_is_the_single_fit(n_classes, shape, held, l1_ratio):
    (X, y), s = labelled(*shape, n_classes), weights(shape[0])
    model = SoftmaxClassifier(l1_ratio=l1_ratio, class_weight="balanced")
    path = regularization_path(model, held(X), y, alphas=6, sample_weight=s)
    assert np.count_nonzero(path.coefs[0]) == 0 or l1_ratio == 0
    for alpha, coef, intercept in zip(
        path.alphas, path.coefs, path.intercepts, strict=True
    ):
        single = clone(model).set_params(alpha=alpha).fit(X, y, s)
        assert coef.shape == single.coef_.shape
        on_path = copy(single)
        on_path.coef_, on_path.intercept_ = coef, intercept
        assert_allclose(on_path.predict_proba(X), single.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("unit", [1e-5, 1e-9, 1e6])
def test_the_elastic_net_grid_reaches_a_good_model_in_any_units(unit):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4))
    y = X[:, 0] + rng.normal(size=200) > 0
    search = SoftmaxClassifierCV(l1_ratio=0.5, cv=3)
    plain, scaled = (search.fit(given, y).best_score_ for given in (X, X * unit))
    assert scaled > 1.02 * plain


def weak_signal(n_rows, n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    return X, 2 * X[:, 0] + rng.logistic(size=n_rows) > 0


@ratios
def test_a_default_grid_is_that_of_the_path_if_the_loss_has_turned(l1_ratio):
    X, y = weak_signal(90, 120)
    path = regularization_path(SoftmaxClassifier(l1_ratio=l1_ratio), X, y, alphas=20)
    search = SoftmaxClassifierCV(alphas=20, l1_ratio=l1_ratio, cv=3).fit(X, y)
    assert_allclose(search.alphas_, path.alphas)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_search_goes_past_a_turn_to_a_column_in_small_units(l1_ratio):
    X, y = weak_signal(200, 30)
    X[:, 0] *= 1e-5  # the other columns overfit long before this one is let in
    search = SoftmaxClassifierCV(l1_ratio=l1_ratio).fit(X, y)
    assert np.any(np.diff(search.score_mean_[: search.score_mean_.argmax()]) < -0.01)
    assert search.best_score_ > 0.95 * np.log(0.5)  # which noise alone cannot reach


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_search_crosses_a_level_stretch_to_a_small_difference(l1_ratio, calls):
    X, y = weak_signal(600, 4)
    by_itself = SoftmaxClassifierCV(alphas=[0]).fit(X, y).best_score_
    X[:, 0] = X[:, 1] + 0.005 * X[:, 0]
    records = calls(Grid, "record")
    search = SoftmaxClassifierCV(l1_ratio=l1_ratio).fit(X, y)
    assert search.best_score_ > 1.02 * by_itself
    assert search.score_mean_.shape == (30,) and np.isfinite(search.score_mean_).all()
    assert sum(len(losses) for *_, losses, _ in records) < 2 * 5 * 30  # none twice


def test_an_extension_goes_on_from_each_folds_last_solution(calls):
    X, y = weak_signal(600, 4)
    X[:, 0] = X[:, 1] + 0.005 * X[:, 0]
    paths = calls(search_module, "path")
    SoftmaxClassifierCV(cv=3).fit(X, y)
    starts = [start for *_, start in paths]
    assert len(starts) > 3 and all(start is None for start in starts[:3])
    assert all(start is not None and start[1:].any() for start in starts[3:])


def test_signs_hold_in_every_fold():
    X, y = labelled(90, 5, 2)
    signs = -np.sign(SoftmaxClassifier().fit(X, y).coef_[0]) * [1, 1, 0, -1, -1]
    assert_equals_grid_search(X, y, monotonic_cst=signs)
    search = SoftmaxClassifierCV(monotonic_cst=signs, l1_ratio=[0, 1]).fit(X, y)
    assert np.all(search.coef_ * signs >= 0) and 0 in search.coef_[0, :2]
    with pytest.raises(ValueError, match="monotonic_cst needs two classes"):
        search.fit(*labelled(90, 5, 3))


def test_a_scorecard_on_caravan():
    table = pandas.read_csv(outside_data.path("caravan.csv.gz"))
    y = table.pop("Purchase")
    categories = ["MOSTYPE", "MOSHOOFD", "MGEMLEEF"]
    # Fire insurance, PBRAND, is given the wrong sign, which must hold it at zero.
    signs = {"PPERSAUT": 1, "MKOOPKLA": 1, "AWAPART": 1, "MOPLLAAG": -1, "PBRAND": -1}
    one_hot = OneHotEncoder(sparse_output=False, handle_unknown="ignore")
    columns = make_column_transformer(
        (one_hot, categories), remainder="passthrough", verbose_feature_names_out=False
    )
    search = SoftmaxClassifierCV(
        alphas=12, l1_ratio=1, standardize=True, monotonic_cst=signs, cv=3
    )
    card = make_pipeline(columns, search).set_output(transform="pandas")
    train, test, y_train, y_test = train_test_split(
        table, y, stratify=y, random_state=0
    )
    card.fit(train, y_train)
    points = pandas.Series(search.coef_[0], search.feature_names_in_)
    assert all(points[name] * sign >= 0 for name, sign in signs.items())
    assert points["PPERSAUT"] > 0 and points["MOPLLAAG"] < 0 and points["PBRAND"] == 0
    assert np.count_nonzero(points) < points.size / 2
    assert roc_auc_score(y_test, card.decision_function(test)) > 0.7
