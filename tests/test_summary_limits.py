"""A summary says what it cannot know, refuses what has no answer, changes nothing."""

import pickle
import sys
import tracemalloc

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.linalg import null_space
from scipy.optimize import linprog
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.feature_selection import SelectFromModel, VarianceThreshold
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, TargetEncoder
from test_summary import HUBER, LOGIT, OLS, data, each_covariance, summary_of
from threadpoolctl import threadpool_limits

from sklearn_chapter4 import (
    GDRegressor,
    ManualElasticNet,
    ManualLasso,
    ManualLassoCV,
    ManualLinearRegression,
    ManualRidge,
    ManualRidgeCV,
    SoftmaxClassifier,
    SoftmaxClassifierCV,
    summarize,
)
from sklearn_chapter4._inference.uncertainty import times

pytestmark = [
    pytest.mark.filterwarnings("error::UserWarning"),
    pytest.mark.filterwarnings("ignore:The classes are separable"),
]
each_loss = pytest.mark.parametrize(
    "model, n_classes", [(OLS, 0), (LOGIT, 2), (LOGIT, 3)], ids=["ols", "two", "three"]
)


def missing(summary):
    """Return the names of the terms without an estimate, which have no error either."""
    assert_array_equal(np.isnan(summary.coef), np.isnan(summary.std_error))
    return summary.names[np.isnan(np.atleast_2d(summary.coef)).any(axis=0)].tolist()


# Dependent columns


@each_loss
@each_covariance
@pytest.mark.parametrize("share", [1, 1e-9])
def test_dependent_columns_are_named_and_spoil_no_other(
    model, n_classes, covariance, share
):
    X, y, _ = data(n_classes)
    Z = np.c_[X, 1e6 * (X[:, 0] + share * X[:, 2])]
    found, expected = (summary_of(model, A, y, covariance=covariance) for A in (Z, X))
    assert missing(found) == ["x0", "x2", "x4"]
    assert "x0, x2, x4" in found.notes[0]
    for name in "coef", "std_error":
        ours, theirs = (getattr(s, name)[..., [0, 2, 4]] for s in (found, expected))
        assert_allclose(ours, theirs, 1e-5)
    assert (found.df_model, found.condition_number) == (expected.df_model, np.inf)
    assert_allclose(found.predict_interval(Z), expected.predict_interval(X), 1e-5)
    assert np.isnan(found.predict_interval(Z + [0, 0, 0, 0, 1e3])).all()


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_a_column_for_every_category_takes_the_intercept_with_it(kind):
    X, y, _ = data()
    Z = kind(np.c_[X, np.eye(3)[np.arange(y.size) % 3]])
    summary = summary_of(OLS, Z, y)
    assert missing(summary) == ["intercept", "x4", "x5", "x6"]
    assert np.isfinite(summary.predict_interval(Z)).all()
    assert not missing(summary_of(ManualLinearRegression(fit_intercept=False), Z, y))


@pytest.mark.parametrize(
    "model", [OLS, GDRegressor(learning_rate=0.1, tol=None)], ids=["exact", "textbook"]
)
def test_a_column_of_ones_leaves_the_intercept_its_meaning(model):
    X, y, _ = data(p=1)
    X = X - 2
    pipeline = make_pipeline(PolynomialFeatures(1), clone(model)).fit(X, y)
    summary = summarize(pipeline, X, y)
    assert missing(summary) == ["1"] and "Constant" in summary.notes[0]
    assert_allclose(summary.to_frame().drop("1"), summary_of(OLS, X, y).to_frame())


def test_a_penalty_identifies_only_the_columns_that_it_covers():
    X, y, _ = data(p=2)
    Z = np.c_[X, X]
    summary = summary_of(ManualRidge(penalty_weights=[0, 1, 0, 1]), Z, y)
    assert missing(summary) == ["x0", "x2"]
    assert any("Only the penalty" in n and "x1, x3" in n for n in summary.notes)
    # Twins share a coefficient, as one column under half the penalty.
    single = summary_of(ManualRidge(0.5, penalty_weights=[0, 1]), X, y)
    assert_allclose(2 * summary.std_error[[2, 4]], single.std_error[2])


def test_a_penalised_column_that_free_ones_reproduce_raises_no_alarm():
    X, y, _ = data(p=2)
    Z = np.c_[X.sum(axis=1), X + [0, 1e6]]
    summary = summary_of(ManualRidge(penalty_weights=[1, 0, 0]), Z, y)
    assert_allclose(summary.std_error[2:], summary_of(OLS, X, y).std_error[1:], 1e-6)


@each_covariance
@pytest.mark.parametrize("n", [1, 3, 5])
def test_without_spare_rows_there_are_no_errors(n, covariance):
    X, y, _ = data(n=n)
    summary = summary_of(OLS, X, y, covariance=covariance)
    assert summary.df_residual == 0 and np.isnan(summary.std_error).all()
    assert "no residual is left" in " ".join(str(summary).split())


@pytest.mark.parametrize("y", [np.arange(9.0) / 7 + 1e6, np.full(9, 0.1), np.zeros(9)])
def test_a_perfect_fit_is_called_so(y):
    X = np.arange(9.0)[:, None]
    summary = summary_of(OLS, X, y)
    assert summary.std_error.max() < 1e-9 and "perfect" in summary.notes[0]


def test_a_category_of_one_row_has_no_robust_error():
    X, y, _ = data()
    Z = np.c_[X, np.arange(y.size) == 0]
    summary = summary_of(OLS, Z, y, covariance="robust")
    expected = summary_of(OLS, X[1:], y[1:], covariance="robust")
    assert_allclose(summary.std_error, [*expected.std_error, np.nan])
    assert "single rows" in summary.notes[0] and "x4" in summary.notes[0]
    assert np.isnan(summary.influence(Z, y).cooks_distance).nonzero()[0].tolist() == [0]


@each_covariance
def test_weights_that_add_up_to_one_are_no_lack_of_rows(covariance):
    X, y, s = data(2)
    summary = summary_of(LOGIT, X, y, s / s.sum(), covariance=covariance)
    (note,) = summary.notes
    assert "mean is 0.005" in note and "sampling_weights=True" in note
    assert not summary_of(LOGIT, X, y, s / s.sum(), sampling_weights=True).notes


def test_a_ridge_prints_no_infinite_vif():
    X, y, _ = data()
    dummies = np.eye(3)[np.arange(y.size) % 3]
    mixed, alone = (
        summary_of(ManualRidge(), Z, y) for Z in (np.c_[X, dummies], dummies)
    )
    assert "inf" not in str(mixed) + mixed._repr_html_() and " VIF\n" in str(mixed)
    assert "std error\n" in str(alone) and "no finite VIF" in alone.notes[-1]


def test_a_category_of_outliers_has_no_huber_estimate():
    X, y, _ = data()
    y[:2] += [500, -500]  # the cost is the same anywhere between the two
    summary = summary_of(HUBER, np.c_[X, np.arange(y.size) < 2], y)
    assert missing(summary) == ["x4"] and "larger epsilon" in summary.notes[0]


# Separation


@pytest.mark.parametrize("tol", [1e-3, "auto", 1e-15])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_separable_classes_have_no_estimates(n_classes, tol):
    X, _, _ = data()
    y = np.digitize(X[:, 0] + X[:, 1], [3, 6][: n_classes - 1])
    summary = summary_of(SoftmaxClassifier(C=np.inf, tol=tol), X, y)
    assert np.isnan(summary.coef).all() and "separable" in summary.notes[0]


@each_covariance
@pytest.mark.parametrize("count", [1, 20])
def test_a_pure_category_leaves_the_errors_of_the_other_rows(count, covariance):
    X, y, _ = data(2, n=2000)
    is_pure, y[:count] = np.arange(y.size) < count, 1
    Z = np.c_[X, is_pure]
    summary = summary_of(SoftmaxClassifier(C=np.inf), Z, y, covariance=covariance)
    expected = summary_of(LOGIT, X[count:], y[count:], covariance=covariance)
    assert missing(summary) == ["x4"] and "separable" in summary.notes[0]
    assert_allclose(summary.std_error[:-1], expected.std_error, 1e-4)
    assert_array_equal(np.isnan(summary.predict_interval(Z)[:, 0]), is_pure)


def test_one_separable_class_leaves_the_contrast_of_the_others():
    X, y = load_iris(return_X_y=True)
    summary = summary_of(SoftmaxClassifier(C=np.inf), X, 2 - y)
    expected = summary_of(LOGIT, X[y > 0], 2 - y[y > 0])
    assert_allclose(summary.std_error, [expected.std_error, np.full(5, np.nan)], 1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_the_missing_terms_are_those_that_a_linear_program_finds(seed):
    """Lift as many margins as possible. Those left at zero hold the other terms."""
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=30), np.eye(4)[np.arange(30) % 4, 1:]]
    y = rng.permutation(np.repeat([0, 1, 2], [14, 10, 6]))
    signs = (np.eye(3)[y, None] - np.eye(3))[..., 1:]
    margins = np.einsum("ikl,ij->iklj", signs, np.c_[np.ones(30), X]).reshape(90, 10)
    lifted = linprog(
        np.repeat([0, -1], [10, 90]),
        np.c_[-margins, np.eye(90)],
        np.zeros(90),
        bounds=10 * [(None, None)] + 90 * [(0, 1)],
    ).x[10:]
    is_free = np.linalg.norm(null_space(margins[lifted < 0.5]), axis=1) > 1e-8
    summary = summary_of(SoftmaxClassifier(C=np.inf), X, y)
    assert_array_equal(np.isnan(summary.coef).ravel(), is_free)


def test_a_rare_class_or_a_far_row_is_not_separation():
    X, y, _ = data(2, n=5000)
    assert not missing(summary_of(LOGIT, X, np.arange(y.size) < 3))
    X[0] *= 1e5
    y[0] = clone(LOGIT).fit(X[1:], y[1:]).predict(X[:1])[0]
    assert not missing(summary_of(LOGIT, X, y))


# A model and data that do not belong together


@each_loss
@pytest.mark.parametrize("change", ["rows", "units", "targets", "weights"])
def test_other_data_is_reported(model, n_classes, change):
    X, y, s = data(n_classes)
    given = {
        "rows": (X[1:], y[1:]),
        "units": (X * 100, y),
        "targets": (X, y[::-1]),
        "weights": (X, y, s),
    }
    with pytest.warns(UserWarning, match="that were given to fit") as caught:
        summary = summarize(clone(model).fit(X, y), *given[change])
    assert summary.notes == [str(caught[0].message)] and caught[0].filename == __file__


def test_a_fit_short_of_its_optimum_is_reported():
    X, y, _ = data()
    model = GDRegressor(learning_rate=0.001, max_iter=50, tol=None).fit(X, y)
    excess = 100 - 100 * (1 - clone(OLS).fit(X, y).score(X, y)) / (
        1 - model.score(X, y)
    )
    with pytest.warns(UserWarning, match=f"not at the optimum.* {excess:.3g}% of"):
        summarize(model, X, y)
    model = GDRegressor(early_stopping=True, random_state=0).fit(X, y)
    with pytest.warns(UserWarning, match="early_stopping=False"):
        summarize(model, X, y)
    X, y, _ = data(3)
    with pytest.warns(ConvergenceWarning):
        model = SoftmaxClassifier(C=np.inf, learning_rate=1e-4, max_iter=3).fit(X, y)
    with pytest.warns(UserWarning, match="not at the optimum"):
        assert not missing(summarize(model, X, y))


def test_a_stream_is_summarised_on_all_its_chunks():
    X, y, _ = data()
    model = ManualRidge(9).partial_fit(X[:70], y[:70]).partial_fit(X[70:], y[70:])
    assert str(summarize(model, X, y)) == str(summary_of(ManualRidge(9), X, y))
    with pytest.warns(UserWarning, match="not the data"):
        summarize(model, X[70:], y[70:])


# Refusals


@pytest.mark.parametrize(
    "model, message",
    [
        (ManualLasso(0.1), "L1 penalty.*other half"),
        (ManualLassoCV(alphas=3), "L1 penalty"),
        (ManualElasticNet(0.1), "L1 penalty"),
        (GDRegressor(alpha=0.1, l1_ratio=0.5), "L1 penalty"),
        (SoftmaxClassifier(l1_ratio=1), "L1 penalty"),
        (SoftmaxClassifierCV(alphas=2, l1_ratio=[0.5], cv=2), "L1 penalty"),
        (ManualRidge(positive=True), "holds x.* at zero"),
        (LinearRegression(), "not LinearRegression.*ManualLinearRegression"),
        (GridSearchCV(ManualRidge(), {"alpha": [1]}), "best_estimator_"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_model_without_an_honest_answer_is_refused(model, message):
    X, y, _ = data(2)
    with pytest.raises(ValueError, match=message):
        summarize(clone(model).fit(X, y), X, y)


def test_a_bound_that_is_not_reached_changes_nothing():
    X, y, _ = data()
    X = X * np.sign(clone(OLS).fit(X, y).coef_)
    found = summary_of(ManualLinearRegression(positive=True), X, y)
    assert_allclose(found.std_error, summary_of(OLS, X, y).std_error)


def test_bad_arguments_are_refused():
    X, y, s = data()
    frame = pd.DataFrame(X, columns=list("abcd"))
    model, holed = clone(OLS).fit(frame, y, s), frame.assign(c=np.nan)
    summary = summarize(model, frame, y, s)
    classifier, ridge = summary_of(LOGIT, X, y > 3), summary_of(ManualRidge(), X, y)
    calls = {
        "between 0 and 1": lambda: summarize(model, frame, y, level=95),
        "'classical', 'robust'": lambda: summarize(model, frame, y, covariance="HC3"),
        "inconsistent numbers": lambda: summarize(model, frame, y[1:]),
        "requires y": lambda: summarize(model, frame, None),
        "1d array": lambda: summarize(model, frame, np.c_[y, y]),
        "has 2. Fit": lambda: summary_of(OLS, X, np.c_[y, y]),
        "same order": lambda: summary.predict_interval(frame.iloc[:, ::-1]),
        "NaN in column 2": lambda: summarize(model, holed, y),
        "NaN in column 2 .'c'": lambda: summary.predict_interval(holed),
        "contains NaN": lambda: summary.influence(holed, y, s),
        "Pass sample_weight": lambda: summary.influence(frame, y),
        "'mean', 'observation'": lambda: summary.predict_interval(frame, "new"),
        "normal noise": lambda: classifier.predict_interval(X, "observation"),
        "not among the classes": lambda: classifier.influence(X, y.round()),
        "biased": lambda: ridge.predict_interval(X),
    }
    for message, call in calls.items():
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(NotFittedError):
        summarize(ManualRidge(), X, y)


@pytest.mark.parametrize("n_classes, p", [(0, 20_000), (3, 6_000)])
def test_a_covariance_past_the_limit_is_refused_before_the_data_is_read(n_classes, p):
    X = sparse.random_array((30, p), density=0.01, rng=0, format="csr")
    model = (SoftmaxClassifier() if n_classes else ManualRidge()).fit(
        X, np.arange(30) % 3
    )
    with pytest.raises(ValueError, match="covariance matrix.*fewer columns"):
        summarize(model, None, None)


# What it touches and keeps


@pytest.mark.parametrize(
    "model, n_classes",
    [
        (ManualRidgeCV(store_cv_results=True), 0),
        (GDRegressor(), 0),
        (SoftmaxClassifier(C=np.inf, class_weight="balanced"), 3),
    ],
    ids=["search", "descent", "softmax"],
)
def test_it_changes_nothing_and_pickles_without_the_rows(model, n_classes):
    X, y, s = data(n_classes, n=5000)
    model = clone(model).fit(X, y, s)
    for array in X, y, s, model.coef_:
        array.flags.writeable = False
    before = pickle.dumps(model)
    summary = summarize(model, X, y, s, covariance="robust")
    assert pickle.dumps(model) == before
    stored = pickle.dumps(summary)
    assert len(stored) < y.size * 2 and b"_inference" not in stored
    assert str(pickle.loads(stored)) == str(summary)
    first, second = (
        each.influence(X, y, s) for each in (summary, pickle.loads(stored))
    )
    assert_array_equal(first.cooks_distance, second.cooks_distance)


def test_a_column_of_targets_and_an_older_or_sparsified_model():
    X, y, _ = data()
    assert str(summary_of(OLS, X, y[:, None])) == str(summary_of(OLS, X, y))
    X, y, _ = data(3)
    model = clone(LOGIT).fit(X, y)
    expected = str(summarize(model, X, y))
    vars(model).pop("_column_spread", None)  # as the first release stored it
    del model.alpha
    assert (
        str(summarize(pickle.loads(pickle.dumps(model)).sparsify(), X, y)) == expected
    )


def test_only_to_frame_needs_pandas(monkeypatch):
    X, y, _ = data(3)
    frame = summary_of(LOGIT, X, np.array(["a", "b", "c"])[y]).to_frame()
    monkeypatch.setitem(sys.modules, "pandas", None)
    summary = summary_of(LOGIT, X, y)
    assert frame.loc[("c", "x1"), "std_error"] == summary.std_error[1, 2]
    assert "2 against 0" in str(summary) and "2 against 0" in summary._repr_html_()
    with pytest.raises(ImportError, match="pip install pandas"):
        summary.to_frame()


# Sparse and chunked rows


def peak_memory(*arguments, **options):
    with dask.config.set(scheduler="synchronous"), threadpool_limits(1):
        tracemalloc.start()
        summarize(*arguments, **options)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak


LAYOUTS = {
    "dense": np.asarray,
    "float32": np.float32,
    "sparse": sparse.csr_array,
    "dask": lambda X: da.from_array(X, chunks=(len(X) // 20 + 9, -1)),
}


@pytest.mark.parametrize(
    "model, n_classes, covariance",
    [
        (OLS, 0, "classical"),
        (HUBER, 0, "robust"),
        (LOGIT, 2, "robust"),
        (LOGIT, 3, "classical"),
    ],
    ids=["ols", "huber", "two", "three"],
)
@pytest.mark.parametrize("layout", ["float32", "sparse", "dask"])
def test_every_layout_gives_the_same_summary(model, n_classes, covariance, layout):
    X, y, s = data(n_classes, n=100)
    X = np.float32(X * (X > 2) + [0, 1e4, 0, 0]).astype(float)
    X[:, 3] = np.float32(X[:, 2] + 1e-4 * X[:, 3] if n_classes == 2 else X[:, 3])
    s[:7] = 0
    model, Z = clone(model).fit(X, y, s), LAYOUTS[layout](X)
    found, expected = (summarize(model, A, y, s, covariance=covariance) for A in (Z, X))
    assert_allclose(found.to_frame(), expected.to_frame(), 1e-6)
    assert_allclose(found.aic, expected.aic)
    assert_allclose(found.predict_interval(Z), expected.predict_interval(X), 1e-6)
    for name, values in found.influence(Z, y, s).items():
        assert_allclose(values, expected.influence(X, y, s)[name], 1e-6)


@each_covariance
@pytest.mark.parametrize(
    "model", [OLS, SoftmaxClassifier(C=np.inf)], ids=["ols", "two"]
)
@pytest.mark.parametrize("layout", ["dense", "sparse", "dask"])
def test_x_is_not_copied(model, layout, covariance):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 50)) * (rng.random((100_000, 50)) < 0.6)
    y = (X[:, 0] + rng.logistic(size=len(X)) > 0).astype(float)
    model, Z = clone(model).fit(X, y), LAYOUTS[layout](X)
    assert peak_memory(model, Z, y, covariance=covariance) < X.nbytes / 3


@pytest.mark.parametrize("model", [ManualRidge(), SoftmaxClassifier()], ids=repr)
def test_wide_data_needs_no_matrix_of_the_columns(model):
    X, y, _ = data(2, n=20, p=2000)
    assert peak_memory(clone(model).fit(X, y), X, y) < 2000**2 * 8 / 4


def test_plain_least_squares_needs_no_eigenvectors_or_dense_products(monkeypatch):
    X, y, _ = data()
    monkeypatch.delattr(np.linalg, "eigh")
    assert np.isfinite(summary_of(OLS, X, y).std_error).all()
    # A dense product would spread the NaN along its row.
    assert_array_equal(times(np.array([[np.nan, 1]]), np.diag([2, 3])), [[np.nan, 3]])


@pytest.mark.parametrize("model, passes", [(OLS, 1), (LOGIT, 4)], ids=["ols", "two"])
def test_a_classical_summary_reads_the_rows_a_few_times(model, passes):
    X, y, _ = data(2)
    reads = []
    lazy = da.from_array(X, chunks=-1).map_blocks(
        lambda block: reads.append(1) or block, meta=X[:0]
    )
    summarize(clone(model).fit(X, y), lazy, y)
    assert 0 < len(reads) <= passes


@each_loss
def test_repeated_rows_and_forgotten_counts_are_other_data(model, n_classes):
    X, y, _ = data(n_classes)
    with pytest.warns(UserWarning, match="total weight of 400, not 200"):
        summarize(clone(model).fit(X, y), np.vstack([X, X]), np.append(y, y))
    with pytest.warns(UserWarning, match="total weight of 200, not 1000"):
        summarize(clone(model).fit(X, y, sample_weight=5.0), X, y)


@each_loss
def test_a_masked_target_is_refused(model, n_classes):
    X, y, _ = data(n_classes)
    summary, masked = summary_of(model, X, y), np.ma.masked_equal(y, y[3])
    with pytest.raises(ValueError, match="masked"):
        summarize(clone(model).fit(X, y), X, masked)
    with pytest.raises(ValueError, match="masked"):
        summary.influence(X, masked)


def test_a_summary_refuses_times_in_another_unit():
    days = pd.DataFrame({"day": pd.date_range("2020", periods=9, unit="ns")})
    y = np.arange(9.0) ** 2
    summary, other = summary_of(OLS, days, y), days.astype("datetime64[us]")
    with pytest.raises(ValueError, match="counts time in 'us'"):
        summary.predict_interval(other)
    with pytest.raises(ValueError, match="counts time in 'us'"):
        summary.influence(other, y)


def test_a_step_that_picks_columns_by_the_targets_gets_a_note():
    X, y, _ = data()
    picks = SelectFromModel(ManualLasso(0.1))
    nested = make_column_transformer((picks, [0, 1, 2]), remainder="passthrough")
    for step, n_notes in (picks, 1), (nested, 1), (VarianceThreshold(), 0):
        said = summarize(make_pipeline(step, clone(OLS)).fit(X, y), X, y).notes
        assert [note.split()[0] for note in said] == ["SelectFromModel"] * n_notes


def categories_and_noise():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"shop": rng.integers(100, size=300)}), rng.normal(size=300)


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_target_encoder_is_summarised_on_what_it_gave_the_fit(is_nested):
    X, y = categories_and_noise()
    step = TargetEncoder(cv=KFold(shuffle=True, random_state=0))
    step = make_column_transformer((step, ["shop"])) if is_nested else step
    summary = summarize(make_pipeline(step, clone(OLS)).fit(X, y), X, y)
    Z = clone(step).fit_transform(X, y)
    expected = summary_of(OLS, Z, y)
    assert_allclose(
        [summary.r2, *summary.std_error], [expected.r2, *expected.std_error]
    )
    assert_allclose(summary.influence(X, y).leverage, expected.influence(Z, y).leverage)
    with pytest.raises(ValueError, match="all the training rows"):
        summary.influence(X[:50], y[:50])


def test_a_step_whose_values_cannot_be_repeated_is_blamed():
    X, y = categories_and_noise()
    pipeline = make_pipeline(TargetEncoder(), clone(OLS)).fit(X, y)
    with pytest.warns(UserWarning, match="TargetEncoder.*fit_transform.*random_state"):
        assert summarize(pipeline, X, y).r2 < 0.1

    class Noisy(FunctionTransformer):
        def fit_transform(self, X, y=None):
            return self.fit(X).transform(X) + 9 * y[:, None]

    with pytest.warns(UserWarning, match="a step of the pipeline.*fit_transform"):
        summarize(make_pipeline(Noisy(), clone(OLS)).fit(X, y), X, y)


def test_a_resampling_step_is_refused():
    class EverySecondRow(BaseEstimator):
        def fit_resample(self, X, y):
            return X[::2], y[::2]

    X, y, _ = data()
    model = clone(OLS).fit(*EverySecondRow().fit_resample(X, y))
    with pytest.raises(ValueError, match="EverySecondRow.*resamples the rows"):
        summarize(make_pipeline(EverySecondRow(), model), X, y)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("parts", ["shares", "a total", "a total far from zero"])
def test_float32_columns_are_dependent_as_their_float64_originals_are(parts, kind):
    X, y, _ = data()
    Z = np.random.default_rng(0).dirichlet([2, 3, 4], y.size)
    if parts != "shares":
        Z = X[:, 1:3] + (3e4 if "far" in parts else 0)
        Z = np.c_[Z, Z.sum(axis=1)]
    Z = np.c_[X[:, 0], Z]
    found, expected = summary_of(OLS, kind(np.float32(Z)), y), summary_of(OLS, Z, y)
    # Far from zero, float32 cannot tell whether the total holds a constant too.
    terms = slice(int("far" in parts), None)
    assert missing(found)[-3:] == ["x1", "x2", "x3"]
    assert_allclose(found.std_error[terms], expected.std_error[terms], 1e-3)
    ends = found.predict_interval(kind(np.float32(Z)))
    assert_allclose(ends, expected.predict_interval(Z), atol=1e-2)


@pytest.mark.parametrize("case", ["ratings", "few rows"])
def test_a_collapsed_epsilon_leaves_no_tests(case):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(400, 1))
    y = np.where(rng.random(400) < 0.8, 5, rng.integers(1, 5, 400))
    if case == "few rows":
        rng = np.random.default_rng(4)
        X, y = rng.normal(size=(10, 5)), rng.normal(size=10)
    with pytest.warns(Warning, match="epsilon"):
        model = clone(HUBER).fit(X, y)
    with pytest.warns(UserWarning, match="collapsed.*half of the rows.*Give epsilon"):
        summary = summarize(model, X, y)
    assert np.isnan([summary.std_error, summary.p_value]).all()
    assert len(summary.notes) == 1 and summary.overall_test is None
    for call in lambda: summary.test("x0"), lambda: summary.predict_interval(X):
        with pytest.raises(ValueError, match="collapsed"):
            call()
    assert np.isfinite(
        summary_of(clone(HUBER).set_params(epsilon=2), X, y).p_value
    ).all()
