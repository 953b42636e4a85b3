"""How a search scores its candidates and chooses among them."""

import tracemalloc
import warnings

import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas
import polars
import pytest
import sklearn
from hard_inputs import plain
from numpy.testing import assert_allclose
from oracles import labelled, problem, weights
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_iris
from sklearn.linear_model import RidgeCV
from sklearn.metrics import (
    average_precision_score,
    brier_score_loss,
    d2_log_loss_score,
    f1_score,
    get_scorer,
    make_scorer,
    roc_auc_score,
)
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_chapter4 as ours

pytestmark = pytest.mark.filterwarnings("ignore:The best alpha")
ALPHAS = [3.0, 0.3, 0.03]
PAIRS = [
    (ours.ManualRidgeCV(ALPHAS, cv=3), ours.ManualRidge()),
    (ours.ManualLassoCV(alphas=ALPHAS, cv=3), ours.ManualLasso()),
    (ours.ManualElasticNetCV(alphas=ALPHAS, cv=3), ours.ManualElasticNet()),
    (ours.SoftmaxClassifierCV(alphas=ALPHAS, cv=3), ours.SoftmaxClassifier()),
]
pairs = pytest.mark.parametrize(
    "search, single", PAIRS, ids=[type(single).__name__ for _, single in PAIRS]
)


def data_for(model):
    return labelled(60, 4, 3) if is_classifier(model) else problem(60, 4)


def scored(search, scoring):
    return clone(search).set_params(scoring=scoring)


def test_undefined_scores_leave_the_choice_to_the_squared_error():
    X, y = load_iris(return_X_y=True)  # y is constant in each of three folds
    assert ours.ManualRidgeCV(cv=3).fit(X, y).score(X, y) > 0.9
    X, y = plain()
    with pytest.warns(UserWarning, match="'r2' is undefined for every alpha"):
        search = ours.ManualRidgeCV(cv=LeaveOneOut(), scoring="r2").fit(X, y)
    assert search.score(X, y) > 0.998


@pairs
@pytest.mark.parametrize("score", [0.0, np.nan, -np.inf])
@pytest.mark.parametrize("rule", ["best", "1se"])
@pytest.mark.filterwarnings("ignore:The scoring .* is undefined for every alpha")
def test_equal_scores_go_to_the_lowest_loss(search, single, score, rule):
    X, y = data_for(search)
    loss = "neg_log_loss" if is_classifier(search) else "neg_mean_squared_error"
    search = clone(search).set_params(alphas=[1e4, *ALPHAS], alpha_rule=rule)
    by_loss = scored(search, loss).fit(X, y)
    assert by_loss.alpha_ < 1e4
    assert scored(search, lambda *_: score).fit(X, y).alpha_ == by_loss.alpha_


@pairs
@pytest.mark.parametrize("held", [pandas.DataFrame, polars.DataFrame, sparse.coo_array])
def test_a_scorer_sees_the_real_candidate_and_container(search, single, held):
    (X, y), seen = data_for(search), []

    def scoring(model, X, y):
        seen.append((type(model), sparse.issparse(X) or isinstance(X, held)))
        return -abs(clone(model).alpha - 0.3) + 0 * model.score(X, y)

    assert scored(search, scoring).fit(held(X), y).alpha_ == 0.3
    assert set(seen) == {(type(single), True)}


@pairs
@pytest.mark.parametrize("weighted", [False, True])
def test_any_scorer_agrees_with_grid_search(search, single, weighted):
    X, y = data_for(search)
    given = {"sample_weight": weights(60)} if weighted else {}
    scoring = "neg_brier_score" if is_classifier(search) else "neg_mean_absolute_error"
    brute = GridSearchCV(single, {"alpha": ALPHAS}, cv=3, scoring=scoring)
    found = scored(search, scoring).fit(X, y, **given)
    assert found.alpha_ == brute.fit(X, y, **given).best_params_["alpha"]
    assert_allclose(found.best_score_, brute.best_score_, rtol=1e-5)


@pairs
@pytest.mark.parametrize("alias", [False, "for_score"])
def test_a_scorer_gets_the_weights_that_are_routed_to_it(search, single, alias):
    X, y = data_for(search)
    given = {"sample_weight": weights(60)} | ({alias: weights(60, 2)} if alias else {})
    name = "neg_log_loss" if is_classifier(search) else "neg_mean_squared_error"
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = get_scorer(name).set_score_request(sample_weight=alias)
        single = clone(single).set_fit_request(sample_weight=True)
        brute = GridSearchCV(single, {"alpha": ALPHAS}, cv=3, scoring=scorer)
        found = scored(search, scorer).fit(X, y, **given)
        assert_allclose(found.best_score_, brute.fit(X, y, **given).best_score_, 1e-5)


@pytest.mark.parametrize(
    "scoring", ["neg_max_error", lambda model, X, y: model.score(X, y)]
)
def test_a_scorer_without_weights_warns_and_scores_unweighted(scoring):
    (X, y), s = problem(60, 4), weights(60)
    with pytest.warns(UserWarning, match="does not support sample_weight"):
        found = ours.ManualRidgeCV(ALPHAS, cv=3, scoring=scoring).fit(X, y, s)
    with warnings.catch_warnings(action="ignore"):
        expected = RidgeCV(ALPHAS, cv=3, scoring=scoring).fit(X, y, s)
    assert_allclose(found.best_score_, expected.best_score_)


@pairs
def test_alphas_for_which_a_scorer_fails_are_passed_over(search, single):
    def scoring(model, X, y):
        return -model.alpha if model.alpha > 0.1 else 1 / 0

    with pytest.warns(UserWarning, match="Scoring failed.*ZeroDivisionError"):
        assert scored(search, scoring).fit(*data_for(search)).alpha_ == 0.3


@pairs
@pytest.mark.parametrize("config", [{"prefer": "processes"}, {"backend": "loky"}])
def test_folds_stay_in_threads_whatever_joblib_prefers(search, single, config):
    X, y = data_for(search)
    jobs = {"n_jobs": 2} if "n_jobs" in search.get_params() else {}
    with joblib.parallel_config(**config):
        found = clone(search).set_params(**jobs).fit(X, y)
    assert_allclose(found.coef_, clone(search).fit(X, y).coef_)


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_each_target_gets_the_alpha_of_its_own_k_fold_search(scoring):
    X, Y = problem(60, 8, targets=3)
    Y[:, 0] = np.random.default_rng(0).normal(size=60)
    search = ours.ManualRidgeCV(np.logspace(-2, 4, 7), cv=4, scoring=scoring)
    singles = [clone(search).fit(X, y) for y in Y.T]
    search.set_params(alpha_per_target=True).fit(X, Y)
    assert len(set(search.alpha_)) > 1
    for name in "alpha_", "best_score_", "coef_", "intercept_", "mse_mean_":
        assert_allclose(getattr(search, name), [getattr(m, name) for m in singles])


@pairs
def test_empty_columns_cost_a_search_nothing(search, single):
    X, y = data_for(search)
    columns, entries = np.array([5, 77, 2**19, 2**20 - 1]), sparse.coo_array(X)
    wide = entries.data, (entries.row, columns[entries.col])
    hashed = sparse.csr_array(wide, (60, 2**20))
    expected = clone(search).fit(sparse.csr_array(X), y)
    tracemalloc.start()
    found = clone(search).fit(hashed, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * found.coef_.nbytes
    assert_allclose(found.coef_[..., columns], expected.coef_, atol=1e-7)
    assert_allclose(found.score(hashed, y), expected.score(X, y))


@pairs
@pytest.mark.parametrize("is_lazy", [False, True])
def test_dask_rows_are_scored_with_the_weights_routed_to_the_scorer(
    search, single, is_lazy
):
    X, y = data_for(search)
    s, other = np.random.default_rng(0).uniform(0.1, 3, (2, len(y)))
    seen = []

    def mean_target(y, predicted, sample_weight):
        seen.append(np.average(y, weights=sample_weight))
        return 0.0

    with sklearn.config_context(enable_metadata_routing=True):
        scorer = make_scorer(mean_target).set_score_request(sample_weight="other")
        search = clone(search).set_params(scoring=scorer, alphas=[30.0], cv=2)
        search.fit(X, y, s, other=other)
        expected, seen[:] = list(seen), []
        given = da.from_array(other, chunks=17) if is_lazy else other
        search.fit(da.from_array(X, chunks=(25, 4)), y, s, other=given)
    assert expected
    assert_allclose(seen, expected)


def test_labels_that_are_numbers_held_as_objects_are_scored():
    X, y = labelled(60, 4, 3)
    search = ours.SoftmaxClassifierCV(alphas=ALPHAS, cv=3, scoring="accuracy")
    expected = search.fit(X, y).score_mean_
    assert_allclose(search.fit(X, y.astype(object)).score_mean_, expected)


@pairs
def test_a_dask_frame_is_scored_as_in_memory(search, single):
    X, y = data_for(search)
    name = "accuracy" if is_classifier(search) else "neg_mean_absolute_error"
    search = clone(search).set_params(scoring=name, alphas=[30.0, 3.0], cv=2)
    frame = dd.from_pandas(pandas.DataFrame(X).add_prefix("x").assign(y=y), 3)
    lazy = clone(search).fit(frame.drop(columns="y"), frame.y)
    assert lazy.alpha_ == search.fit(X, y).alpha_
    if hasattr(search, "best_score_"):
        assert_allclose(lazy.best_score_, search.best_score_)


@pytest.mark.parametrize("scoring", ["explained_variance", "d2_absolute_error_score"])
@pytest.mark.parametrize("kind", [ours.ManualRidgeCV, ours.ManualElasticNetCV])
def test_a_share_of_no_spread_leaves_the_choice_to_the_loss(kind, scoring):
    X, y = load_iris(return_X_y=True)
    for targets in y, 0.1 * y + 0.3:  # constant in each fold
        assert kind(cv=3, scoring=scoring).fit(X, targets).score(X, targets) > 0.9


@pairs
def test_a_scorer_can_read_standardized_coefficients(search, single):
    X, y = data_for(search)
    size = {"scoring": lambda model, X, y: np.abs(model.standardized_coef_).sum()}
    theirs = GridSearchCV(single, {"alpha": ALPHAS}, cv=3, **size).fit(X, y)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Scoring failed")
        found = clone(search).set_params(**size).fit(X, y)
    assert found.alpha_ == theirs.best_params_["alpha"]


def test_a_scorer_sees_the_candidates_of_a_grid_of_Cs_by_their_C():
    search = ours.SoftmaxClassifierCV(Cs=[0.1, 10], scoring=lambda m, X, y: m.C)
    assert_allclose(search.fit(*labelled(60, 4, 3)).score_mean_, [0.1, 10])


def fold_scores(metric, X, y, splits):
    """Return a row for each fold, of `metric(model, X, y)` after a refit."""
    models = [ours.SoftmaxClassifier(alpha=alpha) for alpha in ALPHAS]
    return np.array(
        [
            [metric(m.fit(X[train], y[train]), X[test], y[test]) for m in models]
            for train, test in splits
        ]
    )


@pytest.mark.parametrize(
    "scoring",
    [
        "f1",
        "recall",
        "neg_brier_score",
        "average_precision",
        make_scorer(average_precision_score, response_method="predict_proba"),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("error:Scoring failed")
def test_the_second_class_is_the_positive_one(scoring):
    X, y = labelled(60, 4, 2)
    search = ours.SoftmaxClassifierCV(alphas=ALPHAS, cv=3, scoring=scoring)
    splits = StratifiedKFold(3).split(X, y)
    expected = fold_scores(get_scorer(scoring), X, y, splits).mean(axis=0)
    for labels in ["no", "yes"], [1, 2]:
        search.fit(X, np.array(labels)[y])
        assert_allclose(search.score_mean_, expected, rtol=1e-4)


@pytest.mark.parametrize("told", [{"pos_label": "no"}, {"average": "macro"}], ids=str)
@pytest.mark.filterwarnings("error:.*pos_label")
def test_what_a_scorer_was_told_stands(told):
    X, y = labelled(60, 4, 2)
    y, scorer = np.array(["no", "yes"])[y], make_scorer(f1_score, **told)
    before = repr(scorer)
    search = ours.SoftmaxClassifierCV(alphas=ALPHAS, cv=3, scoring=scorer).fit(X, y)
    complete = make_scorer(f1_score, **{"pos_label": None, **told})
    expected = fold_scores(complete, X, y, StratifiedKFold(3).split(X, y))
    assert_allclose(search.score_mean_, expected.mean(axis=0))
    assert repr(scorer) == before


@pytest.mark.parametrize(
    "name, metric, sign",
    [
        ("neg_brier_score", brier_score_loss, -1),
        ("d2_log_loss_score", d2_log_loss_score, 1),
    ],
)
@pytest.mark.filterwarnings("ignore:The least populated", "error:Scoring failed")
def test_a_scorer_is_told_of_a_class_that_its_fold_lacks(name, metric, sign):
    X, y = labelled(60, 4, 2)
    y[:3] = 2

    def score(model, X, y):
        return sign * metric(y, model.predict_proba(X), labels=[0, 1, 2])

    search = ours.SoftmaxClassifierCV(alphas=ALPHAS, scoring=name).fit(X, y)
    expected = fold_scores(score, X, y, StratifiedKFold(5).split(X, y))
    assert_allclose(search.score_mean_, expected.mean(axis=0), atol=1e-5)


@pytest.mark.filterwarnings("ignore:The least populated", "ignore:Only one class")
def test_a_fold_without_a_score_is_left_out_and_said_to_be():
    X, _ = labelled(60, 4, 2)
    y = np.arange(60) < 4
    with pytest.warns(UserWarning, match="'roc_auc' is undefined on 1 of the 5 test"):
        search = ours.SoftmaxClassifierCV(alphas=ALPHAS, scoring="roc_auc").fit(X, y)
    splits = [pair for pair in StratifiedKFold(5).split(X, y) if y[pair[1]].any()]
    scores = fold_scores(
        lambda model, X, y: roc_auc_score(y, model.decision_function(X)), X, y, splits
    )
    assert_allclose(search.score_mean_, scores.mean(axis=0))
    assert_allclose(search.score_std_error_, scores.std(axis=0, ddof=1) / 2, atol=1e-12)
    assert search.best_score_ == search.score_mean_.max()


@pairs
def test_a_splitter_may_name_its_arguments_as_it_likes(search, single):
    X, y = data_for(search)

    class Splitter:
        def split(self, data, target=None, groups=None):
            assert_allclose(target, y)
            return KFold(3).split(data)

    found = clone(search).set_params(cv=Splitter()).fit(X, y)
    assert_allclose(found.coef_, clone(search).set_params(cv=KFold(3)).fit(X, y).coef_)


@pairs
@pytest.mark.parametrize("request_", [False, "other"])
def test_a_search_takes_only_the_weights_that_it_requests(search, single, request_):
    (X, y), s, other = data_for(search), weights(60), weights(60, 2)
    given = {"sample_weight": s} | ({"other": other} if request_ else {})
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=True)
        routed = clone(search).set_fit_request(sample_weight=request_)
        make_pipeline(scaler, routed).fit(X, y, **given)
    expected = clone(search).fit(scaler.transform(X), y, other if request_ else None)
    assert_allclose(routed.coef_, expected.coef_)


@pairs
def test_declined_weights_reach_the_scorer_alone(search, single):
    (X, y), s = data_for(search), weights(60)
    name = "neg_log_loss" if is_classifier(search) else "neg_mean_squared_error"
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = get_scorer(name).set_score_request(sample_weight=True)
        found = scored(search, scorer).set_fit_request(sample_weight=False)
        make_pipeline(found).fit(X, y, sample_weight=s)
        single = clone(single).set_fit_request(sample_weight=False)
        brute = GridSearchCV(single, {"alpha": ALPHAS}, cv=3, scoring=scorer)
        brute.fit(X, y, sample_weight=s)
    assert_allclose(found.best_score_, brute.best_score_, rtol=1e-5)
    assert_allclose(found.coef_, brute.best_estimator_.coef_, atol=1e-5)
