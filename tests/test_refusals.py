"""Bad input is refused with its cause, and loses nothing."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from estimators import (
    CLASSIFIERS,
    GLMS,
    REGRESSORS,
    SAMPLERS,
    data_for,
    each,
    fitted,
    output,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.metrics import accuracy_score, r2_score

import sklearn_chapter4 as ours

MODELS = REGRESSORS + GLMS + CLASSIFIERS + SAMPLERS


def changed(values, place, value):
    values = values.astype(np.result_type(values, type(value)))
    values[place] = value
    return values


def masked(values, place):
    values = np.ma.masked_array(values)
    values[place] = np.ma.masked
    return values


def bad_calls(X, y):
    ones, frame = np.ones(len(y)), pd.DataFrame(X, columns=list("abcd"))
    yield (changed(X, (7, 2), np.nan), y), "NaN in column 2"
    yield (sparse.csr_array(changed(X, (7, 1), -np.inf)), y), "infinity in column 1"
    yield (changed(X, (7, 2), np.nan), y, changed(ones, 7, 0.0)), "NaN in column 2"
    yield (frame.assign(c=pd.array([None, *X[1:, 2]])), y), r"NaN in column 2 \('c'\)"
    yield (changed(X, (7, 3), 1e200), y), "column 3 of X are too large"
    yield (frame.assign(c="red"), y), "not text"
    yield (X.astype(str), y), "not text"
    yield (masked(X, (7, 2)), y), "NaN in column 2"
    yield (masked(X.astype(int), (7, 2)), y), "NaN in column 2"
    yield (list(masked(X, (7, 2))), y), "NaN in column 2"
    yield ([[1.0, np.timedelta64("NaT", "ns")]] * len(y), y), "NaN in column 1"
    yield (X, masked(y, 3)), "y contains NaN, as a masked value in row 3"
    yield (X, y, masked(ones, 3)), "sample_weight contains NaN"
    days = pd.Series(pd.date_range("2020", periods=len(y)))
    spans = pd.Series(pd.to_timedelta(y.round(), "D"))
    for times in days, days.dt.tz_localize("UTC"), spans:
        holed = times.mask(times.index == 3).to_frame("t")
        yield (holed, y), r"NaN in column 0 \('t'\)"
        yield (pl.from_pandas(holed), y), "NaN in column 0"
        yield (frame.assign(c=times), y), "column 'c' holds dates.*Timedelta"
    yield (frame.assign(c=days.dt.date), y), "column 'c' holds dates"
    holed = spans.mask(spans.index == 3)
    for times in holed, holed.to_numpy(), list(holed.to_numpy()), pa.array(holed):
        yield (X, times), "y contains NaN"
    yield (X + 1j, y), "Complex data"
    yield (X[:, 0], y), "Expected 2D array"
    yield (X, y[1:]), "inconsistent numbers of samples"
    yield (X, changed(y, 3, np.nan)), "y contains NaN"
    yield (X, y, changed(ones, 5, -1.0)), "negative in row 5"
    yield (X, y, changed(ones, 5, np.nan)), "sample_weight contains NaN"
    yield (X, y, 0 * ones), "weight is zero"
    yield (X, y, ones[1:]), "one weight for each row"
    broken = sparse.csr_array(X)
    broken.indices[3] = 99
    yield (broken, y), "indices must be < 4"


@each(MODELS)
def test_a_refused_fit_keeps_the_earlier_one(model):
    X, y = data_for(model)
    model = fitted(model, X[:, :3], y)
    before = pickle.dumps(model)
    for arguments, message in bad_calls(X, y):
        with pytest.raises(ValueError, match=message):
            model.fit(*arguments)
        assert pickle.dumps(model) == before


@each([m for m in MODELS if hasattr(m, "partial_fit")])
def test_a_refused_chunk_keeps_the_stream(model):
    X, y = data_for(model)
    extra = {"classes": y} if isinstance(model, ours.SoftmaxClassifier) else {}
    model = clone(model).partial_fit(X, y, **extra)
    before = pickle.dumps(model)
    for bad, message in (changed(X, (7, 2), np.nan), "NaN"), (X[:, 1:], "3 features"):
        with pytest.raises(ValueError, match=message):
            model.partial_fit(bad, y)
        assert pickle.dumps(model) == before


@each(MODELS)
@pytest.mark.parametrize("held", [np.array, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("p", [4, 60])
def test_the_users_arrays_are_untouched(model, held, p):
    X, y = data_for(model, p=p)
    arrays = held(X + 20 * (np.arange(p) == 0)), y, np.arange(len(y)) % 3.0
    copies = [array.copy() for array in arrays]
    output(fitted(model, *arrays), arrays[0])
    assert all((a != b).sum() == 0 for a, b in zip(arrays, copies, strict=True))


@each(MODELS)
def test_bad_rows_at_predict(model):
    X, y = data_for(model)
    model = fitted(model, np.column_stack([X, 0 * y]), y)
    with pytest.raises(ValueError, match="NaN in column 4"):
        model.predict([[1, 2, 3, 4, np.nan]])
    with pytest.raises(ValueError, match="NaN in column 1"):
        model.predict(masked(np.ones((2, 5)), (0, 1)))
    with pytest.raises(ValueError, match="y contains NaN"):
        model.score(np.ones((2, 5)), masked(y[:2], 0))
    with pytest.raises(ValueError, match="expecting 5 features"):
        model.predict(X)


@each(MODELS)
def test_a_mask_that_hides_nothing_changes_nothing(model):
    data = *data_for(model), np.linspace(1, 2, 48)
    masks = (np.ma.masked_array(part, False) for part in data)
    assert_array_equal(fitted(model, *masks).coef_, fitted(model, *data).coef_)


@each([ours.ManualLinearRegression(), ours.ManualLassoCV(), ours.GDRegressor()])
@pytest.mark.parametrize("held", [pd.DataFrame, pl.from_pandas])
def test_times_keep_their_unit(model, held):
    days = pd.DataFrame({"day": pd.date_range("2020", periods=30, unit="ns")})
    y = np.arange(30.0)
    model = fitted(model, held(days), y)
    assert_allclose(model.predict(held(days)), y, atol=0.1)
    other = held(days.astype("datetime64[us]"))
    with pytest.raises(ValueError, match="in 'us', but the model was fitted on 'ns'"):
        model.predict(other)
    assert_allclose(model.fit(other, y).predict(other), y, atol=0.1)


@each([ours.ManualRidge(), ours.GDRegressor()])
def test_durations_in_y_keep_their_unit(model):
    X, y = data_for(model)
    y = (1000 * y).astype("m8[s]")
    model = clone(model).partial_fit(X, y).partial_fit(X, y)
    assert model.score(X, y) == model.score(X, y.astype(float)) > 0
    for method in model.partial_fit, model.score:
        with pytest.raises(ValueError, match="y counts time in 'ms'"):
            method(X, y.astype("m8[ms]"))


@each(REGRESSORS)
def test_score_does_not_round_with_X(model):
    X, y = data_for(model)
    model, narrow = fitted(model, X, y + 1e9), X.astype(np.float32)
    assert_allclose(model.score(narrow, y + 1e9), model.score(X, y + 1e9), rtol=1e-6)
    assert model.predict(narrow).dtype == np.float32


def outcome(function, *arguments, **named):
    try:
        return function(*arguments, **named)
    except (TypeError, ValueError) as error:
        return type(error).__name__


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
def test_score_has_the_answers_and_errors_of_scikit_learns_metrics():
    class Clipped(ours.ManualRidge):
        def predict(self, X):
            return super().predict(X).clip(0)

    X, y = data_for(REGRESSORS[0])
    labels = (y > 0) + (y > 1) * 1
    text = np.array(list("abc"))[labels]
    targets = [y, np.column_stack([y, 0 * y]), np.column_stack([y, -y]), labels]
    targets += [0 * y, y[:, None], y[1:], list(y), changed(y, 3, np.nan), labels > 0]
    targets += [1.0 * labels, labels + 1, text, text.astype(object), pd.Series(text)]
    models = [Clipped().fit(X, y), *(ours.ManualRidge().fit(X, t) for t in targets[:3])]
    models += [ours.SoftmaxClassifier().fit(X, t) for t in targets[-6:]]
    for model in models:
        metric = accuracy_score if is_classifier(model) else r2_score
        cases = [(X, t, s) for t in targets for s in (None, np.arange(48))]
        for rows, truth, s in *cases, (X[:1], labels[:1], None):
            expected = outcome(metric, truth, model.predict(rows), sample_weight=s)
            score = outcome(model.score, rows, truth, s)
            assert score == pytest.approx(expected, nan_ok=True)


@each(REGRESSORS)
def test_a_target_whose_square_overflows(model):
    X, y = data_for(model)
    with pytest.raises(ValueError, match="values in y are too large"):
        fitted(model, X, y * 1e200)


@pytest.mark.parametrize(
    "y, weights, message",
    [
        ([1, 1, 1, 1], None, "only one class"),
        ([0, 1, 0, 1], [0, 0, 0, 0], "weight is zero"),
        ([0.5, 1.5, 0.1, 1.0], None, "continuous"),
        (np.array(["a", None, "b", "a"]), None, "missing values"),
    ],
)
def test_bad_labels(y, weights, message):
    with pytest.raises(ValueError, match=message):
        ours.SoftmaxClassifier().fit(np.eye(4), y, weights)


@each([ours.SoftmaxClassifier(), CLASSIFIERS[-1]])
def test_class_weight_finds_labels_of_any_type(model):
    X, y = data_for(model)

    def coef(labels, class_weight):
        return clone(model).set_params(class_weight=class_weight).fit(X, labels).coef_

    expected = coef(y, {0: 1, 1: 10, 2: 1})
    assert not np.allclose(expected, coef(y, None))
    for labels in y.astype(str), pd.Series(y).astype(str), y.astype(str).astype(object):
        for class_weight in {"0": 1, "1": 10, "2": 1}, {"1": 10}, {1: 10}:
            assert_allclose(coef(labels, class_weight), expected)
    assert_allclose(coef(1.0 * y, {1: 10}), expected)
    with pytest.raises(ValueError, match=r"\[0, 1, 2\], are not in class_weight"):
        coef(y, {"one": 10})


@pytest.mark.parametrize("dtype", [int, float, str, object])
def test_a_class_for_each_row_looks_like_regression(dtype, recwarn):
    X, y = data_for(REGRESSORS[0], 60)[0], np.arange(60)
    ours.SoftmaxClassifier().fit(X, (y // 2).astype(dtype))
    assert not recwarn
    with pytest.warns(UserWarning, match="60 in 60 rows.*use a regressor"):
        ours.SoftmaxClassifier().fit(X, y.astype(dtype))


@pytest.mark.parametrize(
    "call, way_out",
    [
        (ours.ManualRidge(solver="cholesky").fit, "sparse_cg"),
        (ours.ManualRidgeCV().fit, "cv=5"),
        (ours.ManualRidge().partial_fit, "GDRegressor"),
        (ours.GDRegressor(batch_size=1, store_path=True).fit, "Lower max_iter"),
    ],
)
def test_work_past_the_memory_limit(call, way_out):
    with pytest.raises(ValueError, match=f"GiB of memory.*{way_out}"):
        call(sparse.eye_array(10**6, format="csr"), np.arange(10**6))


@each([ours.SoftmaxClassifier(), ours.SoftmaxClassifierCV()])
def test_too_many_classes_are_refused_before_any_work(model):
    hashed = sparse.eye_array(9000, 2**20, format="csr")
    with pytest.raises(ValueError, match="coefficients of all classes.*GiB"):
        fitted(model, hashed, np.arange(9000) % 300)
    for rows_per_id in 1, 5:
        ids = np.arange(20_000).repeat(rows_per_id)
        with pytest.raises(ValueError, match="GiB of memory.*If y is an id"):
            fitted(model, ids[:, None], ids)


@each([ours.SoftmaxClassifier(), ours.SoftmaxClassifierCV()])
def test_class_weights_that_leave_nothing(model):
    model = clone(model).set_params(class_weight={0: 0, 1: 0, 2: 0})
    with pytest.raises(ValueError, match="weight is zero"):
        model.fit(*data_for(model))


@each([ours.GLMRegressor(), ours.GLMRegressorCV(alphas=3)])
@pytest.mark.parametrize("name", ["offset", "exposure"])
@pytest.mark.parametrize("routing", [False, True])
def test_an_offset_is_pointed_to_rates(model, name, routing):
    X, y = data_for(model)
    model = fitted(model, X, y)
    for method, data in (
        (model.fit, (X, y)),
        (model.score, (X, y)),
        (model.predict, [X]),
    ):
        with sklearn.config_context(enable_metadata_routing=routing):
            with pytest.raises(TypeError, match=f"{name}.*rate.*as sample_weight"):
                method(*data, **{name: np.ones(len(y))})


def test_an_interrupted_fit_keeps_the_earlier_one():
    def interrupt(t):
        if t[0] > 200:
            raise KeyboardInterrupt
        return 1.0

    model = ours.GDRegressor(batch_size=1, warm_start=True, max_iter=2, tol=None)
    X, y = data_for(model)
    expected = model.fit(X, y).predict(X)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(schedule=interrupt, max_iter=10).fit(X, -y)
    assert_array_equal(model.predict(X), expected)
    assert model.t_ == 96


@each(REGRESSORS + GLMS)
@pytest.mark.parametrize("held", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_text_labels_point_to_the_classifier(model, held):
    X, _ = data_for(model)
    with pytest.raises(ValueError, match="text, such as 'no'.*SoftmaxClassifier"):
        fitted(model, X, held(["no", "yes"] * 24))
