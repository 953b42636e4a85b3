"""A table gives the result of the clean float64 array, however it is held."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from estimators import each, fitted, output
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier

import sklearn_chapter4 as ours

pytestmark = pytest.mark.filterwarnings("error")

N = 60
NAMES = ["age", "visits", "member", "dose"]
MODELS = [
    ours.ManualLinearRegression(),
    ours.GDRegressor(),
    ours.GLMRegressor(),
    ours.SoftmaxClassifier(np.inf),
]
SEARCHES = [
    ours.ManualRidgeCV(n_alphas=5, cv=3, scoring="neg_mean_absolute_error"),
    ours.ManualLassoCV(alphas=5, cv=3, monotonic_cst=1),
    ours.SoftmaxClassifierCV(alphas=5, cv=3, scoring="f1"),
]


def table(model):
    """Products of `age` overflow an int8, and every value is exact in float32."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(20, 120, N), "visits": rng.poisson(3, N)})
    frame["member"] = rng.random(N) < 0.4
    frame["dose"] = rng.integers(0, 40, N) / 8
    y = rng.poisson(np.exp(frame.age / 100 + frame.member / 2))
    frame["y"] = 1 * (y > 2) if is_classifier(model) else y
    return frame.assign(weight=rng.integers(1, 4, N), firm=np.arange(N) % 12)


def small(frame):
    return frame.astype({name: "int8" for name in frame.select_dtypes(int)})


def as_decimals(frame):
    return frame.assign(dose=frame.dose.map(Decimal))


CONTAINERS = {
    "pandas": lambda t: t,
    "nullable": lambda t: t.convert_dtypes(),
    "small nullable": lambda t: small(t).convert_dtypes(),
    "arrow columns": lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda t: t.astype(object),
    "decimals": as_decimals,
    "categories": lambda t: t.astype("category"),
    "small integers": small,
    "sparse columns": lambda t: t.astype(pd.SparseDtype(float, 0)),
    "sparse about NaN": lambda t: t.astype(pd.SparseDtype(float)),
    "shuffled index": lambda t: t.set_axis(np.random.default_rng(0).permutation(N)),
    "MultiIndex": lambda t: t.set_axis(pd.MultiIndex.from_product([[2, 1], range(30)])),
    "polars": pl.from_pandas,
    "small polars": lambda t: pl.from_pandas(small(t)),
    "polars decimals": lambda t: pl.from_pandas(as_decimals(t)),
    "arrow": pa.Table.from_pandas,
    "small arrow": lambda t: pa.Table.from_pandas(small(t)),
}
containers = pytest.mark.parametrize("held", CONTAINERS.values(), ids=CONTAINERS)


def split(held):
    X = held.select(NAMES) if hasattr(held, "select") else held[NAMES]
    return X, held["y"], held["weight"], held["firm"]


@each(MODELS + SEARCHES)
@containers
def test_every_container_gives_the_result_of_the_clean_array(model, held):
    def results(X, y, weights, firms, terms):
        fit = fitted(model, X, y, weights)
        yield from (fit.coef_, output(fit, X), fit.predict(X), fit.score(X, y, weights))
        if model in MODELS:
            summary = ours.summarize(
                fit, X, y, weights, covariance="cluster", groups=firms
            )
            yield summary.std_error
            yield summary.test(list(summary.names[terms])).p_value
            yield summary.predict_interval(X)

    given = table(model)
    clean = (np.asarray(part, dtype=np.float64) for part in split(given))
    pairs = results(*split(held(given)), [1, 3]), results(*clean, [1, 3])
    for found, expected in zip(*pairs, strict=True):
        assert_allclose(np.asarray(found, dtype=float), expected, rtol=1e-5, atol=1e-9)
    assert_array_equal(fitted(model, *split(held(given))[:2]).feature_names_in_, NAMES)


@containers
def test_every_container_holds_two_way_groups_contrasts_and_values(held):
    given = table(MODELS[0]).assign(year=np.arange(N) // 6)
    X, y = given[NAMES].to_numpy(float), given.y.to_numpy(float)
    ways = given[["firm", "year"]].to_numpy()
    R, value = np.array([[0, 2, 0, 0, -1]]), np.array([0.5, 0.25])

    def results(X, y, groups, contrast, value, terms):
        fit = fitted(MODELS[0], X, y)
        summary = ours.summarize(fit, X, y, covariance="cluster", groups=groups)
        tests = summary.test(contrast), summary.test(terms, value)
        leverage = summary.influence(X, y).leverage
        return np.r_[summary.std_error, [it.p_value for it in tests], leverage]

    def some(frame, names):
        return frame.select(names) if hasattr(frame, "select") else frame[names]

    rows = held(given)
    small = held(pd.DataFrame({"dose": [-1, 0.25] * 30, "age": [2, 0.5] * 30}))
    labelled = (some(small[i : i + 1], ["dose", "age"]) for i in (0, 1))
    groups = some(rows, ["firm", "year"])
    found = results(*split(rows)[:2], groups, *labelled, ["age", "dose"])
    assert_allclose(found, results(X, y, ways, R, value, ["x0", "x3"]), rtol=1e-6)


@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]", object, "category"])
def test_labels_keep_all_their_digits(dtype):
    X, y = np.arange(8.0)[:, None], 2**60 + (np.arange(8) > 3)
    model = ours.SoftmaxClassifier().fit(X, pd.Series(y, dtype=dtype))
    assert_array_equal(model.predict(X), y, strict=True)
    assert model.score(X, pd.Series(y, dtype=dtype)) == 1


def test_a_stream_of_integers_held_as_objects_is_scored():
    X, y = np.arange(-4.0, 4)[:, None], pd.Series(np.arange(8) // 4, dtype=object)
    model = ours.SoftmaxClassifier().partial_fit(X, y, classes=y.unique())
    expected = np.mean(model.predict(X) == y)
    assert model.score(X, y) == model.score(X, y.to_frame()) == expected


def test_a_lazy_frame_is_told_to_collect():
    with pytest.raises(ValueError, match=r"X.collect\(\)"):
        ours.ManualRidge().fit(pl.LazyFrame({"a": [1, 2]}), [1, 2])


@each([ours.ManualRidge(), ours.SoftmaxClassifier(), ours.GLMRegressor()])
@pytest.mark.parametrize("missing", [pd.NA, pd.NaT, None], ids=str)
def test_a_missing_value_among_objects_is_named(model, missing):
    clean = table(model)
    fit, holed = fitted(model, clean[NAMES], clean.y), clean.astype(object)
    holed.loc[7] = missing
    X = clean[NAMES].assign(visits=holed.visits)
    for given in X, X.to_numpy(), X.to_numpy().tolist():
        with pytest.raises(ValueError, match="NaN in column 1.*Drop those rows"):
            fitted(model, given, clean.y)
    with pytest.raises(ValueError, match=r"NaN in column 1 \('visits'\)"):
        fit.predict(X)
    for method in fit.fit, fit.score:
        with pytest.raises(ValueError, match="y contains NaN|y has missing values"):
            method(clean[NAMES], holed.y)
        with pytest.raises(ValueError, match="sample_weight contains NaN"):
            method(clean[NAMES], clean.y, holed.weight)


@pytest.mark.parametrize("held", ["nullable", "arrow columns", "polars", "arrow"])
@pytest.mark.parametrize("name", ["visits", "member"])
def test_nulls_and_text_are_named_by_their_column(held, name):
    clean, model = table(MODELS[0]).convert_dtypes(), MODELS[0]
    holed = clean.assign(**{name: clean[name].mask(clean.index == 7)})
    with pytest.raises(ValueError, match=rf"NaN in column . \('{name}'\)"):
        fitted(model, *split(CONTAINERS[held](holed))[:2])
    with pytest.raises(ValueError, match=f"not text.*column '{name}'.*OneHotEncoder"):
        fitted(model, *split(CONTAINERS[held](clean.assign(**{name: "red"})))[:2])


@pytest.mark.parametrize("held", ["pandas", "nullable", "polars", "arrow"])
def test_small_types_are_not_widened(held):
    flags = np.random.default_rng(0).random((100_000, 40)) < 0.5
    frame = pd.DataFrame(flags).astype({0: "int8"}).add_prefix("x")
    X, y = CONTAINERS[held](frame), flags @ np.arange(40.0)
    tracemalloc.start()
    try:
        predicted = ours.ManualLinearRegression().fit(X, y).predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_allclose(predicted, y)
    assert peak < 5 * flags.size  # a copy in float64 takes 8 bytes for each entry


@each([ours.ManualRidge(), ours.GDRegressor(), ours.SoftmaxClassifier()])
@pytest.mark.parametrize("held", ["pandas", "polars", "arrow"])
@pytest.mark.parametrize("unit", ["M8[ms]", "m8[ms]"])
def test_times_and_numbers_do_not_stand_in_for_each_other(model, held, unit):
    seconds, y = pd.DataFrame({"t": np.arange(30) * 1000}), np.arange(30) % 3
    numbers, times = map(CONTAINERS[held], (seconds, (1000 * seconds).astype(unit)))
    with pytest.raises(ValueError, match="in 'ms', but .* fitted on plain numbers"):
        fitted(model, numbers, y).predict(times)
    with pytest.raises(ValueError, match="holds plain numbers, but .* fitted on 'ms'"):
        fitted(model, times, y).predict(numbers)


def test_durations_are_not_scored_against_a_fit_to_numbers():
    X, y = np.arange(8.0)[:, None], np.arange(8)
    with pytest.raises(ValueError, match="y counts time in 's'.*plain numbers"):
        ours.ManualRidge().fit(X, y).score(X, y.astype("m8[s]"))


@each([ours.ManualRidge(), ours.SoftmaxClassifier(), ours.GLMRegressorCV(alphas=3)])
def test_an_index_in_another_order_draws_a_warning(model):
    X, y, weights, _ = split(table(model))
    fit = fitted(model, X, y.set_axis(y.index + 1))  # other labels say nothing
    for method in fit.fit, fit.score:
        with pytest.warns(UserWarning, match="same index in different orders"):
            method(X, y.sort_values())
        with pytest.warns(UserWarning, match="same index in different orders"):
            method(X, y, sample_weight=weights[::-1])


def test_a_path_and_validation_rows_warn_of_an_index_in_another_order():
    X, y, *_ = split(table(MODELS[0]))
    with pytest.warns(UserWarning, match="same index in different orders"):
        ours.regularization_path(ours.ManualRidge(), X, y[::-1], alphas=2)
    with pytest.warns(UserWarning, match="same index in different orders"):
        ours.GDRegressor().fit(X, y, X_val=X, y_val=y[::-1])


def test_targets_and_numbered_columns_must_keep_their_order():
    given = table(MODELS[0])
    X, Y = given[NAMES].set_axis(range(4), axis=1), given[["y", "firm"]]
    model = ours.ManualRidge().partial_fit(X[:30], Y[:30])
    for method in model.score, model.partial_fit:
        with pytest.raises(ValueError, match="y has the columns.*another order"):
            method(X, Y[["firm", "y"]])
        with pytest.raises(ValueError, match="X has the columns.*another order"):
            method(X[[3, 2, 1, 0]], Y)
    assert model.score(X, Y) == model.score(X.to_numpy(float), Y.to_numpy())


@pytest.mark.parametrize("held", ["polars", "arrow"])
def test_targets_of_any_library_must_keep_their_order(held):
    X, Y = table(MODELS[0])[NAMES], CONTAINERS[held](table(MODELS[0]))
    model = ours.ManualRidge().partial_fit(X, Y.select(["y", "firm"]))
    for method in model.score, model.partial_fit:
        with pytest.raises(ValueError, match="y has the columns.*another order"):
            method(X, Y.select(["firm", "y"]))


@pytest.mark.parametrize("held", ["pandas", "polars", "arrow"])
def test_alphas_are_matched_to_the_targets_by_name(held):
    given = table(MODELS[0])
    X, Y = given[NAMES], CONTAINERS[held](given[["y", "firm"]])
    by_name = ours.ManualRidge(pd.Series({"firm": 1000, "y": 1})).fit(X, Y)
    assert_array_equal(by_name.coef_, ours.ManualRidge([1, 1000]).fit(X, Y).coef_)


@pytest.mark.parametrize("as_table", [False, True])
def test_a_theta_to_start_from_is_matched_by_name(as_table):
    X, y, *_ = split(table(MODELS[0]))
    theta = pd.Series([4.0, 3, 9, 2, 1], ["dose", "member", "const", "visits", "age"])
    model = ours.GDRegressor(learning_rate=1e-15, max_iter=1, tol=None)
    model.fit(X, y, coef_init=theta.to_frame() if as_table else theta)
    assert_allclose([model.intercept_, *model.coef_], [9, 1, 2, 3, 4])


@pytest.mark.parametrize("held", [pd.DataFrame, pl.DataFrame, pa.table, None])
def test_coefficients_to_start_from_are_matched_by_name(held):
    X, y, *_ = split(table(MODELS[0]))
    coef = {"dose": 4.0, "age": 1.0, "member": 3.0, "visits": 2.0}
    coef = held({name: [w] for name, w in coef.items()}) if held else coef
    model = ours.GDRegressor(learning_rate=1e-15, max_iter=1, tol=None)
    assert_allclose(model.fit(X, y, coef_init=coef).coef_, [1, 2, 3, 4])


def test_a_start_is_matched_to_the_classes():
    X, y = table(MODELS[0])[NAMES], np.resize(list("abc"), N)
    intercept = pd.Series({"c": 3.0, "a": 1.0, "b": 2.0})
    coef = pd.DataFrame({name: intercept for name in NAMES})
    theta = pd.concat([intercept.to_frame("const"), coef], axis=1).T
    model = ours.SoftmaxClassifier(learning_rate=1e-15, max_iter=1, tol=None)
    for start in {"coef_init": coef, "intercept_init": intercept}, {"coef_init": theta}:
        model.fit(X, y, **start)
        assert_allclose([model.intercept_, *model.coef_.T], [[1, 2, 3]] * 5)
