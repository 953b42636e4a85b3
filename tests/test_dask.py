"""Dask input, on the default scheduler and on a real two-worker cluster."""

import os
from functools import partial

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
import xarray
from distributed import Client, LocalCluster
from estimators import CLASSIFIERS, REGRESSORS, data_for, each, fitted, output
from numpy.testing import assert_allclose, assert_array_equal
from oracles import problem, weights
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit

import sklearn_chapter4 as ours

MODELS = REGRESSORS + [CLASSIFIERS[0], CLASSIFIERS[2]]
MODELS += [
    ours.GDRegressor(learning_rate=0.05, tol=None, max_iter=5),
    ours.SoftmaxClassifier(class_weight="balanced", standardize=True),
    ours.ManualRidgeCV(cv=KFold(3, shuffle=True, random_state=0), scoring="r2"),
    ours.ManualLassoCV(alphas=10, cv=TimeSeriesSplit(3)),
    ours.SoftmaxClassifierCV(alphas=[300.0], cv=2, class_weight="balanced"),
]


@pytest.fixture(scope="module")
def cluster():
    settings = dict(
        host="127.0.0.1", dashboard_address="127.0.0.1:0", threads_per_worker=1
    )
    with LocalCluster(n_workers=2, **settings) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2, timeout=120)
        yield client


@each(MODELS)
def test_a_cluster_gives_the_in_memory_fit(model, client):
    (X, y), s = data_for(model, 120), weights(120)
    s[40:80] = 0 if getattr(model, "cv", None) is None else 1
    lazy_X = da.from_array(X, chunks=(40, 3))
    spread = fitted(model, lazy_X, da.from_array(y, chunks=50), s)
    local = fitted(model, X, y, s)
    assert_allclose(spread.coef_, local.coef_, atol=1e-6)
    assert_allclose(getattr(spread, "best_score_", 0), getattr(local, "best_score_", 0))
    assert isinstance(spread.predict(lazy_X), da.Array)
    assert_allclose(output(spread, lazy_X), output(local, X), atol=1e-6)


@each(MODELS)
def test_frames_with_unknown_and_empty_chunks(model):
    X, y = data_for(model, 120)
    labels = np.array(list("xyz"))[y] if is_classifier(model) else y
    table = pd.DataFrame(X, columns=list("abcd")).assign(
        y=labels, keep=np.arange(120) >= 35
    )
    table = table.astype({"a": "Float64"})
    lazy = dd.from_pandas(table, npartitions=4)
    lazy, table, names = lazy[lazy.keep], table[table.keep], list("abcd")
    local = fitted(model, table[names], table.y)
    for lazy_y in lazy.y, table.y.to_numpy():
        spread = fitted(model, lazy[names], lazy_y)
        assert_allclose(spread.coef_, local.coef_, atol=1e-6)
    assert_array_equal(spread.feature_names_in_, names)
    assert_allclose(output(spread, lazy[names]), output(local, table[names]), atol=1e-6)
    assert_allclose(
        spread.score(lazy[names], lazy.y), local.score(table[names], table.y)
    )


def test_batch_descent_on_many_columns_reduces_gradients():
    X, y = problem(100, 300)
    model = ours.GDRegressor(alpha=5.0)
    spread = fitted(model, da.from_array(X, chunks=(30, -1)), y)
    assert_allclose(spread.coef_, fitted(model, X, y).coef_, atol=1e-7)


@each(REGRESSORS[:9])
def test_passes(model):
    X, y = data_for(model, 120)
    reads = []
    lazy = da.from_array(np.column_stack([X, y]), chunks=(10, -1))
    lazy = lazy.map_blocks(lambda block: reads.append(1) or block, meta=X[:0])
    model = fitted(model, lazy[:, :-1], lazy[:, -1])
    model.predict(lazy[:, :-1])
    is_leave_one_out = isinstance(model, ours.ManualRidgeCV) and model.cv is None
    assert len(reads) == 12 * (1 + is_leave_one_out)


@each([ours.ManualRidgeCV(cv=5), ours.ManualLassoCV()])
@pytest.mark.parametrize("shuffle", [False, True])
def test_a_scorer_reads_each_fold_once_for_all_alphas(model, shuffle):
    (X, y), reads = data_for(model, 100), []
    lazy = da.from_array(X, chunks=(20, -1))
    lazy = lazy.map_blocks(lambda block: reads.append(1) or block, meta=X[:0])
    cv = KFold(5, shuffle=shuffle, random_state=0 if shuffle else None)
    model = clone(model).set_params(cv=cv, scoring="neg_mean_absolute_error")
    spread = fitted(model, lazy, y)
    assert len(reads) <= 5 * (6 if shuffle else 2)
    assert_allclose(spread.best_score_, fitted(model, X, y).best_score_)


def die_once(marker, block, block_id=None):
    if block_id[0] == 5 and not marker.exists():
        marker.touch()
        os._exit(1)
    return block


def test_killing_a_worker_changes_nothing(client, tmp_path):
    X, y = problem(200, 4)
    dying = partial(die_once, tmp_path / "died")
    lazy = da.from_array(X, chunks=(20, -1))
    expected = ours.ManualRidge().fit(lazy, y).coef_
    model = ours.ManualRidge().fit(lazy.map_blocks(dying, meta=X[:0]), y)
    assert (tmp_path / "died").exists()
    assert_allclose(model.coef_, expected, rtol=1e-13)


@each([ours.ManualRidge(), ours.ManualLassoCV(), ours.SoftmaxClassifier()])
def test_a_nan_in_one_block(model, client):
    X, y = data_for(model, 120)
    X[77, 2] = np.nan
    with pytest.raises(ValueError, match="NaN in column 2"):
        fitted(model, da.from_array(X, chunks=(30, -1)), y)


def test_grid_search_under_the_dask_backend(client):
    X, y = problem(100, 4)
    search = GridSearchCV(ours.ManualLasso(), {"alpha": [0.01, 0.1]}, n_jobs=2)
    with joblib.parallel_config(backend="dask"):
        scores = search.fit(X, y).cv_results_["mean_test_score"]
    serial = clone(search).set_params(n_jobs=1).fit(X, y)
    assert_allclose(scores, serial.cv_results_["mean_test_score"])


@each(
    [
        ours.GDRegressor(batch_size=10),
        ours.SoftmaxClassifier(early_stopping=True),
        ours.ManualRidgeCV(store_cv_results=True),
        ours.ManualRidgeCV(scoring="neg_median_absolute_error"),
    ]
)
def test_settings_that_would_gather_are_refused(model):
    X, y = data_for(model)
    with pytest.raises(ValueError, match="never gathered"):
        fitted(model, da.from_array(X, chunks=(10, -1)), y)


def test_bad_lengths_and_weights():
    X, y = problem(40, 3)
    lazy = da.from_array(X, chunks=(10, -1))
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        ours.ManualRidge().fit(lazy, y[1:])
    with pytest.raises(ValueError, match="weight in them is zero"):
        ours.ManualRidge().fit(lazy, y, np.zeros(40))


def test_frames_cut_at_different_rows():
    X, y = problem(300, 2)
    frame = dd.from_pandas(pd.DataFrame(X, columns=["a", "b"]), npartitions=6)
    model = ours.ManualRidge().fit(frame, dd.from_pandas(pd.Series(y), chunksize=55))
    assert_allclose(model.coef_, ours.ManualRidge().fit(X, y).coef_)


def shuffled(how, model):
    """Return a table, and the same rows as a Dask frame that has been shuffled."""
    X, y = data_for(model, 240, 2)
    table = pd.DataFrame(X, columns=["a", "chunks"]).assign(y=y, s=weights(240) + 1)
    table = table.assign(id=np.arange(240), tied=np.arange(240) % 7)
    frame = dd.from_pandas(table, npartitions=4)
    other = dd.from_pandas(table[["id"]].sample(frac=1, ignore_index=True), 4)
    return table, {
        "merge": lambda: frame.merge(other, on="id"),
        "on disk": lambda: frame.merge(other, on="id", shuffle_method="disk"),
        "sort": lambda: frame.sort_values("tied"),
        "shuffle": lambda: frame.shuffle("tied"),
        "index": lambda: frame.set_index("tied"),
    }[how]()


def assert_stays_paired(model, how):
    table, frame = shuffled(how, model)
    local, lazy = ((t[["a", "chunks"]], t.y, t.s) for t in (table, frame))
    expected = fitted(model, *local)
    assert_allclose(fitted(model, *lazy).coef_, expected.coef_, atol=1e-5)
    assert_allclose(expected.score(*lazy), expected.score(*local))


@each([ours.ManualRidge(), ours.SoftmaxClassifier(class_weight="balanced")])
@pytest.mark.parametrize("how", ["merge", "on disk", "sort", "index"])
@pytest.mark.filterwarnings("error:The rows of X")
def test_columns_of_a_shuffled_frame_stay_paired(model, how):
    assert_stays_paired(model, how)


def assert_predictions_need_a_fixed_order(model, how):
    table, frame = shuffled(how, model)
    names = ["a", "chunks"]
    model = fitted(model, table[names], table.y)
    for X in frame[names], frame[names].to_dask_array():
        with pytest.raises(ValueError, match=r"persist\(\).*map_partitions"):
            output(model, X)
    kept = frame.persist()
    assert_allclose(output(model, kept[names]), output(model, kept.compute()[names]))

    def with_result(part):
        return part.assign(result=model.predict(part[names]) if len(part) else 0)

    beside = frame.map_partitions(with_result).compute()
    assert_allclose(beside.result, model.predict(beside[names]))


@pytest.mark.parametrize("how", ["merge", "on disk", "sort", "index", "shuffle"])
def test_predictions_need_a_fixed_order(how):
    assert_predictions_need_a_fixed_order(ours.SoftmaxClassifier(), how)


@pytest.mark.parametrize("how", ["merge", "shuffle"])
def test_predictions_need_a_fixed_order_on_a_cluster(how, client):
    assert_predictions_need_a_fixed_order(ours.ManualRidge(), how)


def test_columns_of_a_merged_frame_stay_paired_on_a_cluster(client):
    assert_stays_paired(ours.ManualRidge(), "merge")


@each([ours.ManualLassoCV(alphas=5), ours.SoftmaxClassifierCV(alphas=[30.0], cv=2)])
def test_folds_of_a_merged_frame_hold_the_same_rows_in_every_pass(model):
    _, frame = shuffled("merge", model)
    with dask.config.set({"dataframe.shuffle.method": "tasks"}):
        table = frame.compute()
    spread, local = (fitted(model, t[["a", "chunks"]], t.y) for t in (frame, table))
    curve = "score_mean_" if is_classifier(model) else "mse_mean_"
    assert_allclose(getattr(spread, curve), getattr(local, curve), rtol=1e-5)


def assert_warns_of_arrays_made_apart():
    model = ours.ManualRidge()
    _, frame = shuffled("merge", model)
    for y in frame.y.to_dask_array(), frame.y, frame.y.compute():
        for method in model.fit, model.score:
            with pytest.warns(UserWarning, match="may not be paired"):
                method(frame[["a"]].to_dask_array(), y)


def test_arrays_made_apart_from_a_merged_frame_warn():
    assert_warns_of_arrays_made_apart()


def test_arrays_made_apart_warn_on_a_cluster(client):
    assert_warns_of_arrays_made_apart()


@each([ours.ManualRidgeCV(), ours.GDRegressor(), ours.SoftmaxClassifier()])
@pytest.mark.parametrize("is_lazy", [False, True])
def test_xarrays(model, is_lazy):
    X, y = data_for(model)
    held = [xarray.DataArray(X), xarray.DataArray(y)]
    held = [array.chunk(20) for array in held] if is_lazy else held
    model, expected = fitted(model, *held), fitted(model, X, y)
    assert isinstance(model.predict(held[0]), da.Array if is_lazy else np.ndarray)
    assert_allclose(model.coef_, expected.coef_, atol=1e-6)
    assert_allclose(model.score(*held), expected.score(X, y))


@each([ours.ManualRidge(), ours.SoftmaxClassifier()])
def test_masks_and_dates_in_chunks(model):
    X, y = data_for(model)
    lazy = da.from_array(X, chunks=(20, -1))
    hidden = np.ma.masked_array(y, np.arange(len(y)) == 30)
    for data in (da.ma.masked_greater(lazy, 1), y), (lazy, hidden):
        with pytest.raises(ValueError, match="contains NaN"):
            fitted(model, *data)
    table = pd.DataFrame({"a": X[:, 0], "day": pd.date_range("2020", periods=len(y))})
    with pytest.raises(ValueError, match="column 'day' holds dates"):
        fitted(model, dd.from_pandas(table, 2), y)


def test_a_computed_table_beside_a_shuffled_lazy_target_gets_a_warning():
    table = pd.DataFrame({"id": np.arange(40), "a": np.arange(40.0) % 7})
    frame = dd.from_pandas(table, 2).shuffle("id")
    X, model = frame[["a"]].compute(), ours.ManualLinearRegression()
    with pytest.warns(UserWarning, match="may not be paired"):
        model.fit(X, frame.a)
    with pytest.warns(UserWarning, match="may not be paired"):
        model.score(X, frame.a)
