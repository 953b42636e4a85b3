"""The descent engine, for regression and softmax alike."""

import pickle
import re
import tracemalloc

import numpy as np
import outside_data
import pandas as pd
import pytest
import sklearn
from hard_inputs import overfitting
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    cost,
    cross_entropy,
    labelled,
    least_squares_excess,
    problem,
    softmax_excess,
    weights,
)
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_chapter4 import GDRegressor, ManualElasticNet, SoftmaxClassifier, textbook
from sklearn_chapter4._data.rows import Rows
from sklearn_chapter4._model.problem import Problem
from sklearn_chapter4._solvers.descent import kernels, solve, stochastic
from sklearn_chapter4._solvers.descent.small_problem import CompiledCost

formats = pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
sizes = pytest.mark.parametrize("batch_size", [None, 1, 7])
both = pytest.mark.parametrize("cls", [GDRegressor, SoftmaxClassifier])
SCHEDULES = [
    ("auto", lambda t: 1),
    ("inverse", lambda t: 1 / (1 + t / 9)),
    ("invscaling", lambda t: (t + 1) ** -0.3),
    (lambda t: 0.99**t, lambda t: 0.99**t),
]


def data_for(cls, n=60):
    return labelled(n, 4, 3) if cls is SoftmaxClassifier else problem(n, 4)


@formats
@sizes
@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("alpha, l1_ratio", [(0, 0), (0.1, 0), (0.1, 0.6)])
@pytest.mark.parametrize("schedule, factor", SCHEDULES)
def test_iterates_equal_the_textbook_loop(
    held, batch_size, n_classes, alpha, l1_ratio, schedule, factor
):
    X, y = labelled(30, 4, n_classes) if n_classes else problem(30, 4)
    s = weights(30) * (np.arange(30) != 3)
    model = GDRegressor(alpha=alpha / 2)
    if n_classes:
        model = SoftmaxClassifier(1 / (alpha * s.sum()) if alpha else np.inf)
    model.set_params(l1_ratio=l1_ratio, batch_size=batch_size, sampling="cyclic")
    model.set_params(learning_rate=0.01, schedule=schedule, decay_steps=9, power_t=0.3)
    model.set_params(max_iter=3, tol=None, store_path=True).fit(held(X), y, s)

    X, y, s = X[s > 0], y[s > 0], s[s > 0]
    Y = textbook.one_hot(y) if n_classes == 3 else textbook.column(y)
    h = {0: None, 2: textbook.sigmoid, 3: textbook.softmax}[n_classes]
    l1, l2 = alpha * l1_ratio, alpha * (1 - l1_ratio)
    path = textbook.descent_path(
        X, Y, lambda t: 0.01 * factor(t), 3, batch_size or 29, l1, l2, s, h
    )
    path = path.swapaxes(1, 2) if n_classes else path[..., 0]
    assert_allclose(model.coef_path_, path[..., 1:], atol=1e-12)
    assert_allclose(model.intercept_path_, path[..., 0], atol=1e-12)
    assert model.t_ == len(path) - 1
    W, b = path[-1, ..., 1:], path[-1, ..., 0]
    assert_allclose(model.coef_, W, atol=1e-12)
    loss = cross_entropy(X, y, W, b, s) if n_classes else cost(X, y, W, b, s=s)
    penalty = alpha * np.sum(l1_ratio * np.abs(W) + (1 - l1_ratio) * W**2 / 2)
    assert_allclose(model.loss_curve_[-1], loss + penalty)


@pytest.mark.parametrize("sampling, n_seen", [("shuffle", 200), ("replacement", 126)])
def test_sampling(sampling, n_seen):
    model = GDRegressor(learning_rate=0.1, batch_size=1, sampling=sampling, tol=None)
    model.set_params(max_iter=1, fit_intercept=False, random_state=0)
    visited = np.count_nonzero(model.fit(np.eye(200), np.ones(200)).coef_)
    assert abs(visited - n_seen) <= (200 - n_seen) / 5


def diabetes():
    return load_diabetes(return_X_y=True, scaled=False)


@pytest.mark.parametrize("load", [diabetes, outside_data.california])
@pytest.mark.parametrize("batch_size", [None, 1, 32, 200])
@pytest.mark.parametrize("sampling", ["shuffle", "replacement", "cyclic"])
def test_auto_needs_no_scaler(load, batch_size, sampling):
    X, y = load()
    model = GDRegressor(batch_size=batch_size, sampling=sampling, random_state=0)
    assert least_squares_excess(model.fit(X, y), X, y) < (0.01 if batch_size else 1e-8)


def test_auto_on_ill_conditioned_polynomials():
    X, y = diabetes()
    X = PolynomialFeatures(2, include_bias=False).fit_transform(X)
    model = GDRegressor().fit(X, y)
    assert model.n_iter_ < 160 and least_squares_excess(model, X, y) < 1e-8


@formats
@sizes
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shape", [(200, 10), (150, 300)])
def test_auto_reaches_the_penalised_optimum(
    held, batch_size, l1_ratio, fit_intercept, shape
):
    (X, y), s = problem(*shape), weights(shape[0])
    X = X * (np.random.default_rng(2).random(shape) < 0.3)
    settings = dict(alpha=0.2, l1_ratio=l1_ratio, fit_intercept=fit_intercept)
    model = GDRegressor(batch_size=batch_size, random_state=0, **settings).fit(
        held(X), y, s
    )
    best = ManualElasticNet(**settings).fit(X, y, s)
    costs = [cost(X, y, m.coef_, m.intercept_, 0.2, l1_ratio, s) for m in (model, best)]
    assert costs[0] / costs[1] - 1 < (0.01 if batch_size else 1e-8)
    assert batch_size or np.array_equal(model.coef_ == 0, best.coef_ == 0)


@formats
@pytest.mark.parametrize("batch_size", [1, 16])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_auto_stochastic_softmax(held, batch_size, n_classes):
    X, y = labelled(300, 5, n_classes)
    X = X * [1, 1e3, 1e6, 1, 1] + [0, 0, 0, 1e6, 0]
    model = SoftmaxClassifier(batch_size=batch_size, random_state=0).fit(held(X), y)
    assert softmax_excess(model, X, y) < 0.01


@both
@sizes
def test_a_tiny_rate_warns_and_a_sensible_one_is_quiet(cls, batch_size):
    X, y = data_for(cls, 200)
    model = cls(batch_size=batch_size, random_state=0)
    with pytest.warns(ConvergenceWarning, match="is stable here"):
        model.set_params(learning_rate=1e-7, max_iter=50).fit(X, y)
    rate = {None: 0.2, 1: 0.003, 7: 0.02}[batch_size] * (1 if cls is GDRegressor else 5)
    assert model.set_params(learning_rate=rate, max_iter=1000).fit(X, y).n_iter_ < 1000
    assert (least_squares_excess if cls is GDRegressor else softmax_excess)(
        model, X, y
    ) < 0.01


@both
@sizes
@formats
def test_divergence_names_a_rate_that_works(cls, batch_size, held):
    X, y = data_for(cls)
    model = cls(learning_rate=1.0, batch_size=batch_size, random_state=0)
    with pytest.raises(ValueError, match="diverged.*'auto'.*StandardScaler") as error:
        model.fit(held(100 * X), y)
    assert not hasattr(model, "coef_")
    rate = float(re.search(r"learning_rate=([\d.e-]+) ", str(error.value))[1])
    model.set_params(learning_rate=rate, tol=None, max_iter=100).fit(held(100 * X), y)
    assert model.loss_curve_[-10:].mean() < (np.mean(y**2) if cls is GDRegressor else 1)


@both
@sizes
@pytest.mark.parametrize("early_stopping", [False, True])
def test_one_epoch_fits_add_up(cls, batch_size, early_stopping):
    X, y = data_for(cls)
    whole = cls(
        learning_rate=0.02, batch_size=batch_size, schedule="invscaling", tol=None
    )
    whole.set_params(store_path=True, random_state=3, early_stopping=early_stopping)
    stepwise = clone(whole).set_params(warm_start=True, max_iter=1)
    whole.set_params(max_iter=15).fit(X, y)
    for _ in range(15):
        stepwise = pickle.loads(pickle.dumps(stepwise.fit(X, y)))
    for name in "coef_", "intercept_", "t_", "coef_path_", "validation_loss_curve_":
        assert_array_equal(getattr(stepwise, name), getattr(whole, name))
    assert_allclose(stepwise.loss_curve_, whole.loss_curve_, rtol=1e-14)


@both
def test_random_state(cls):
    X, y = data_for(cls)
    a, b, c = (cls(batch_size=3, random_state=k).fit(X, y).coef_ for k in (0, 0, 1))
    assert np.array_equal(a, b) and not np.array_equal(a, c)


@both
@sizes
def test_initial_weights(cls, batch_size):
    X, y = data_for(cls)
    best = cls().fit(X, y)
    start = {"coef_init": best.coef_.copy(), "intercept_init": best.intercept_}
    model = cls(learning_rate=1e-9, batch_size=batch_size).fit(X, y, **start)
    assert model.n_iter_ == 1 and np.array_equal(start["coef_init"], best.coef_)
    assert_allclose(model.predict(X), best.predict(X), atol=1e-6)
    with pytest.raises(ValueError, match="coef_init has shape"):
        model.fit(X, y, coef_init=np.zeros(7))


@both
def test_initial_weights_with_labels_are_matched_to_the_columns(cls):
    X, y = data_for(cls)
    X = pd.DataFrame(X, columns=list("abcd"))
    coef = cls().fit(X, y).coef_
    labelled = pd.DataFrame(np.atleast_2d(coef), columns=X.columns)[list("dbac")]
    model = cls(learning_rate=1e-12, max_iter=1, tol=None)
    assert_allclose(model.fit(X, y, coef_init=labelled.squeeze()).coef_, coef)


@both
@sizes
@pytest.mark.parametrize("learning_rate", ["auto", 0.002])
def test_early_stopping_restores_the_best_epoch(cls, batch_size, learning_rate):
    X, y, X_val, y_val = overfitting()
    loss, s = cost, weights(100)
    if cls is SoftmaxClassifier:
        y, y_val, loss = (y > 0) * 1, (y_val > 0) * 1, cross_entropy
    model = cls(learning_rate=learning_rate, batch_size=batch_size, early_stopping=True)
    model.set_params(n_iter_no_change=5, max_iter=5000, random_state=0)
    model.fit(X, y, X_val=X_val, y_val=y_val, sample_weight_val=s)
    curve = model.validation_loss_curve_
    assert model.best_iteration_ == curve.argmin() == model.n_iter_ - 6
    assert_allclose(loss(X_val, y_val, model.coef_, model.intercept_, s=s), curve.min())


def test_the_internal_split_is_stratified():
    y = np.repeat([0, 1], [90, 10])
    for seed in range(5):
        model = SoftmaxClassifier(early_stopping=True, max_iter=1, random_state=seed)
        assert_allclose(
            model.fit(np.zeros((100, 1)), y).predict_proba([[0]]), [[0.9, 0.1]]
        )


@both
@pytest.mark.parametrize("fraction, n_trained", [(0.1, 90), (0.4, 60)])
def test_validation_fraction_sets_the_rows_held_out(cls, fraction, n_trained):
    X, y = problem(100, 2)[0], np.arange(100) % 2
    model = cls(early_stopping=True, validation_fraction=fraction, batch_size=1)
    assert model.set_params(max_iter=1, tol=None).fit(X, y).t_ == n_trained


def test_validation_rows_through_a_pipeline():
    X, y, X_val, y_val = overfitting()
    with sklearn.config_context(enable_metadata_routing=True):
        model = GDRegressor(early_stopping=True).set_fit_request(X_val=True, y_val=True)
        steps = [("scale", StandardScaler()), ("descend", model)]
        pipeline = Pipeline(steps, transform_input=["X_val"])
        pipeline.fit(9 * X, y, X_val=9 * X_val, y_val=y_val)
    error = np.mean((pipeline.predict(9 * X_val) - y_val) ** 2)
    assert_allclose(error, model.validation_loss_curve_.min())


@both
@formats
def test_partial_fit_on_chunks_equals_an_epoch(cls, held):
    X, y = data_for(cls)
    whole = GDRegressor(alpha=0.1) if cls is GDRegressor else cls(np.inf)
    whole.set_params(learning_rate=0.01, batch_size=5, sampling="cyclic", tol=None)
    whole.set_params(schedule="inverse", decay_steps=4, max_iter=1).fit(X, y)
    stream, extra = clone(whole), {} if cls is GDRegressor else {"classes": [0, 1, 2]}
    for rows in np.split(np.arange(60), [5, 30]):
        stream.partial_fit(held(X[rows]), y[rows], **extra)
        stream = pickle.loads(pickle.dumps(stream))
    assert_allclose(stream.coef_, whole.coef_, atol=1e-13)
    assert stream.t_ == whole.t_ == 12


@both
@formats
@pytest.mark.parametrize(
    "batch_size, chunk", [(None, 20), (None, 1), (1, 500), (8, 100)]
)
def test_an_auto_stream_in_raw_units_nears_the_optimum(cls, held, batch_size, chunk):
    X, y = data_for(cls, 1000 if chunk == 1 else 8000)
    X = X * [1, 1e3, 1e6, 1] + [0, 0, 0, 1e6]
    model = cls(batch_size=batch_size, random_state=0)
    extra = {} if cls is GDRegressor else {"classes": [0, 1, 2]}
    for first in range(0, len(X), chunk):
        model.partial_fit(
            held(X[first : first + chunk]), y[first : first + chunk], **extra
        )
    assert model.score(X, y) > cls().fit(X, y).score(X, y) - 0.04


def test_stream_classes_are_checked():
    X, y = labelled(30, 2, 3)
    with pytest.raises(ValueError, match="classes must be passed"):
        SoftmaxClassifier().partial_fit(X, y)
    model = SoftmaxClassifier().partial_fit(X[y == 0], y[y == 0], classes=[0, 1])
    with pytest.raises(ValueError, match="label 2, which is not among"):
        model.partial_fit(X, y)
    with pytest.raises(ValueError, match="not the same as in the earlier fit"):
        model.partial_fit(X, y, classes=[0, 1, 2])


@both
def test_tol_none_runs_every_epoch(cls):
    X, y = data_for(cls)
    model = cls(tol=None, max_iter=300).fit(X, y)
    assert model.n_iter_ == len(model.loss_curve_) == 300
    assert_allclose(model.coef_, cls().fit(X, y).coef_, atol=1e-5)


def test_a_bad_schedule_is_refused():
    with pytest.raises(ValueError, match="one finite factor >= 0"):
        GDRegressor(schedule=lambda t: -t - 1).fit(*problem(20, 2))


def test_a_schedule_is_asked_only_for_the_steps_that_are_taken():
    model = GDRegressor(learning_rate=0.2, schedule=lambda t: 1 - t / 200)
    assert model.fit(*problem(50, 2)).n_iter_ < 200


def test_noisy_little_chunks_are_not_divergence():
    r = np.random.default_rng(1)
    X = r.normal(size=(1000, 2))
    y = X @ [3, -2] + 3 * r.normal(size=1000)
    model = GDRegressor(learning_rate=0.05, batch_size=1, sampling="cyclic")
    whole = clone(model).partial_fit(X, y)
    for start in range(0, 1000, 4):
        model.partial_fit(X[start : start + 4], y[start : start + 4])
    assert_allclose(model.coef_, whole.coef_)
    with pytest.raises(ValueError, match="diverged"):
        model.set_params(learning_rate=5).partial_fit(X[:4], y[:4])


@pytest.mark.parametrize("cls", [GDRegressor, SoftmaxClassifier])
def test_a_chunk_without_weight_changes_nothing(cls):
    X, y = labelled(40, 3, 3)
    model = cls().fit(X, y)
    coef, t = model.coef_, model.t_
    model.partial_fit(X, y, sample_weight=np.zeros(40))
    assert np.array_equal(model.coef_, coef) and model.t_ == t


def test_a_warm_start_on_other_classes_starts_afresh():
    X, y = labelled(60, 3, 3)
    model = SoftmaxClassifier(warm_start=True).fit(X, y).fit(X, y == 2)
    assert_array_equal(model.coef_, SoftmaxClassifier().fit(X, y == 2).coef_)


def test_errors_name_the_validation_rows_and_the_schedule():
    X, y = problem(20, 2)
    with pytest.raises(ValueError, match="validation rows.*NaN"):
        GDRegressor().fit(X, y, X_val=X * np.nan, y_val=y)
    model = GDRegressor(batch_size=1, schedule=lambda t: 1 if t < 10 else 0.1)
    with pytest.raises(ValueError, match="np.vectorize"):
        model.fit(X, y)


def test_the_books_settings_give_the_books_answer():
    X, y = textbook.linear_data()
    model = GDRegressor(learning_rate=0.1, max_iter=1000).fit(X, y.ravel())
    assert_allclose([model.intercept_, *model.coef_], [4.2151, 2.7701], atol=5e-5)


@both
@sizes
def test_early_stopping_warns_if_the_validation_loss_is_still_falling(cls, batch_size):
    X, y = load_iris(return_X_y=True)
    model = cls(learning_rate=1e-5 if batch_size is None else 1e-7, early_stopping=True)
    model.set_params(batch_size=batch_size, random_state=0)
    with pytest.warns(ConvergenceWarning, match="validation loss was still falling"):
        model.fit(X[:, 2:], y)
    model.set_params(tol=None, max_iter=20).fit(X[:, 2:], y)


@pytest.mark.parametrize(
    "cls, settings, name",
    [
        (GDRegressor, {}, "conjugate gradients"),
        (GDRegressor, {"alpha": 0.1, "l1_ratio": 1}, "proximal Newton"),
        (GDRegressor, {"learning_rate": 0.01}, "batch descent"),
        (GDRegressor, {"learning_rate": 0.01, "batch_size": 60}, "batch descent"),
        (GDRegressor, {"early_stopping": True}, "batch descent"),
        (GDRegressor, {"batch_size": 1}, "variance-reduced stochastic descent"),
        (GDRegressor, {"batch_size": 8}, "variance-reduced mini-batch descent"),
        (GDRegressor, {"batch_size": 1, "schedule": "inverse"}, "stochastic descent"),
        (GDRegressor, {"batch_size": 8, "learning_rate": 0.01}, "mini-batch descent"),
        (SoftmaxClassifier, {"solver": "gd"}, "L-BFGS"),
        (SoftmaxClassifier, {"learning_rate": 0.1}, "batch descent"),
        (SoftmaxClassifier, {"batch_size": 1}, "variance-reduced stochastic descent"),
    ],
)
def test_solver_names_the_method(cls, settings, name):
    assert cls(tol=None, max_iter=3, **settings).fit(*data_for(cls)).solver_ == name


def as_if_large(monkeypatch):
    for module in solve, stochastic:
        monkeypatch.setattr(module, "is_small", lambda problem: False)


@both
@sizes
@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize("learning_rate", [0.02, "auto"])
def test_watching_and_size_change_nothing(
    cls, batch_size, l1_ratio, learning_rate, monkeypatch
):
    X, y = data_for(cls)
    model = GDRegressor(alpha=0.1) if cls is GDRegressor else cls(0.1, solver="gd")
    model.set_params(learning_rate=learning_rate, batch_size=batch_size, tol=0.02)
    model.set_params(l1_ratio=l1_ratio, schedule="inverse", random_state=0).fit(X, y)
    watched = clone(model).set_params(store_path=True).fit(X, y)
    for name in "coef_", "intercept_", "n_iter_", "t_", "loss_curve_":
        assert_array_equal(getattr(watched, name), getattr(model, name))
    as_if_large(monkeypatch)
    large = clone(model).set_params(tol=None, max_iter=model.n_iter_).fit(X, y)
    assert_allclose(large.coef_, model.coef_, atol=1e-12)
    assert_allclose(large.loss_curve_, model.loss_curve_, rtol=1e-12)


@both
def test_small_batch_descent_leaves_python_for_many_epochs(cls, calls):
    steps = calls(kernels, "batch_steps")
    yields = calls(CompiledCost, "evaluate"), calls(CompiledCost, "gap")
    with pytest.warns(ConvergenceWarning):
        model = cls(learning_rate=1e-4).fit(*data_for(cls))
    assert model.n_iter_ == model.t_ == len(model.loss_curve_) == 1000
    assert len(steps) < 20 and sum(map(len, yields)) < 5


def test_tall_batch_descent_works_on_the_moments(calls):
    passes = calls(Rows, "reduce")
    X, y = problem(50_000, 4)
    model = GDRegressor(learning_rate=0.1).fit(X, y)
    assert len(passes) == 1 and least_squares_excess(model, X, y) < 1e-8


def test_a_small_stochastic_fit_makes_no_pass_for_its_epochs(calls):
    passes = calls(Rows, "reduce")
    model = GDRegressor(batch_size=1, tol=1e-9, random_state=0).fit(*diabetes())
    assert len(passes) == 1 and model.n_iter_ < 100  # which finds the steepest row


@both
@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_variance_reduction_is_the_same_compiled_watched_and_large(
    cls, l1_ratio, fit_intercept, monkeypatch
):
    data = *data_for(cls), weights(60)
    model = GDRegressor(alpha=0.01) if cls is GDRegressor else cls()
    model.set_params(batch_size=1, l1_ratio=l1_ratio, fit_intercept=fit_intercept)
    model.set_params(tol=1e-8, random_state=0).fit(*data)
    watched = clone(model).set_params(store_path=True).fit(*data)
    for name in "coef_", "n_iter_", "t_", "loss_curve_", "learning_rate_":
        assert_array_equal(getattr(watched, name), getattr(model, name))
    watched.set_params(sampling="cyclic", tol=None, max_iter=8).fit(*data)
    as_if_large(monkeypatch)
    large = clone(watched).fit(*data)
    assert_allclose(large.coef_path_, watched.coef_path_, atol=1e-10)
    assert_allclose(large.loss_curve_, watched.loss_curve_)


def test_one_pass_gives_the_costs_of_several_epochs(monkeypatch, calls):
    as_if_large(monkeypatch)
    passes = calls(Problem, "costs")
    model = GDRegressor(learning_rate=0.01, batch_size=1, tol=None, max_iter=16)
    assert len(model.fit(*problem(60, 4)).loss_curve_) == 16 and len(passes) == 2


def test_a_run_that_only_bounces_stops_and_says_so():
    X, y = problem(500, 20)
    model = GDRegressor(learning_rate=0.005, batch_size=1, random_state=0)
    with pytest.warns(ConvergenceWarning, match="only bounce"):
        assert model.fit(X, y).n_iter_ < 30
    whole = clone(model).set_params(tol=None).fit(X, y).loss_curve_
    assert_array_equal(model.loss_curve_, whole[: model.n_iter_])
    assert whole.min() > 1.01 * GDRegressor().fit(X, y).loss_curve_[-1]
    with pytest.warns(ConvergenceWarning, match="only bounce"):
        assert model.set_params(max_iter=100).fit(X, y).n_iter_ == 100


@pytest.mark.parametrize("seed", range(8))
def test_a_run_that_would_land_near_the_optimum_is_not_stopped_first(seed):
    r = np.random.default_rng(3)
    X = r.normal(size=(500, 3))
    y = X @ r.normal(size=3) + r.normal(size=500)
    model = GDRegressor(learning_rate=0.1 / 3, batch_size=1, random_state=seed)
    best = GDRegressor().fit(X, y).loss_curve_[-1]
    assert model.fit(X, y).loss_curve_[-1] < 1.005 * best


def test_a_noisy_run_that_still_descends_goes_on():
    X, y = problem(500, 20)
    X[:, 0] = X[:, 0] - X[:, 0].mean()
    y, X[:, 0] = y + 3 * X[:, 0], X[:, 0] / 100
    model = GDRegressor(learning_rate=0.005, batch_size=1, max_iter=300, random_state=0)
    with pytest.warns(ConvergenceWarning, match="Scale the features"):
        assert model.fit(X, y).n_iter_ == 300


def hashed(cls, n=240, p=2**12):
    """Rows of about twenty words from a Zipf law."""
    r = np.random.default_rng(0)
    places = np.arange(n).repeat(20), r.zipf(1.2, 20 * n) % (p - 1) + 1
    X = sparse.csr_array((np.full(20 * n, 0.2), places), shape=(n, p))
    scores = X @ r.normal(size=(p, 3))
    scores -= scores.mean(axis=0)
    if cls is GDRegressor:
        return X, scores[:, 0], {}
    return X, scores.argmax(axis=1), {"classes": [0, 1, 2]}


@both
@pytest.mark.parametrize(
    "settings",
    [
        {"batch_size": 1},
        {"batch_size": 1, "l1_ratio": 0.1},
        {"batch_size": 100},
        {"batch_size": 4, "learning_rate": 0.1, "schedule": "invscaling"},
    ],
)
def test_a_chunk_on_its_own_columns_equals_it_on_all(cls, settings):
    (X, y, extra), s = hashed(cls), weights(240)
    if "learning_rate" not in settings:
        X = sparse.hstack([1e9 + np.arange(240.0)[:, None], X], format="csr")
    narrow = GDRegressor(alpha=0.01) if cls is GDRegressor else cls()
    narrow.set_params(random_state=0, **settings)
    whole = clone(narrow).set_params(penalty_weights=np.ones(X.shape[1]))
    for rows in np.split(np.arange(240), 4):
        for model in narrow, whole:
            model.partial_fit(X[rows], y[rows], sample_weight=s[rows], **extra)
    names = ["coef_", "intercept_", "loss_curve_", "standardized_coef_"]
    for name in names:
        assert_allclose(getattr(narrow, name), getattr(whole, name), 1e-6, 1e-10)


def test_a_chunk_costs_its_non_zeros_and_a_copy():
    X, y, _ = hashed(GDRegressor, p=2**18)
    model = GDRegressor(batch_size=1, learning_rate=0.1).partial_fit(X[:100], y[:100])
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="diverged"):
        model.partial_fit(1e3 * X[100:], y[100:])
    assert pickle.dumps(model) == before
    tracemalloc.start()
    model.partial_fit(X[100:], y[100:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * model.coef_.nbytes  # the coefficients and three moments


def test_one_pass_over_rare_words_nears_the_optimum():
    X, y, extra = hashed(SoftmaxClassifier, n=5000)
    model = SoftmaxClassifier(batch_size=1, random_state=0)
    for rows in np.split(np.arange(3000), 30):
        model.partial_fit(X[rows], y[rows], **extra)
    best = SoftmaxClassifier().fit(X[:3000], y[:3000])
    assert model.score(X[3000:], y[3000:]) > best.score(X[3000:], y[3000:]) - 0.02


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"batch_size": 32, "learning_rate": 2},
        {"n_iter_no_change": None, "max_iter": 30},
    ],
)
def test_early_stopping_does_not_hide_a_rate_that_is_too_large(settings):
    X, y = load_iris(return_X_y=True)
    X, X_val, y, y_val = train_test_split(X[:, 2:], y, test_size=0.2, random_state=42)
    model = SoftmaxClassifier(learning_rate=0.5, early_stopping=True, random_state=0)
    with pytest.warns(ConvergenceWarning, match="overshoot") as caught:
        model.set_params(**settings).fit(X, y, X_val=X_val, y_val=y_val)
    rate = float(re.search(r"([\d.e-]+) is stable", str(caught[0].message))[1])
    model.set_params(learning_rate=rate, tol=None, max_iter=2000, n_iter_no_change=None)
    assert model.fit(X, y, X_val=X_val, y_val=y_val).score(X_val, y_val) > 0.9


def test_nor_does_it_hide_a_regression_that_slowly_diverges():
    X, y = textbook.linear_data()
    model = GDRegressor(learning_rate=0.488, early_stopping=True)
    with pytest.warns(ConvergenceWarning, match="overshoot"):
        model.fit(X, y, X_val=X, y_val=y)


@pytest.mark.filterwarnings("error::UserWarning")
def test_an_epsilon_that_collapses_warns_and_a_perfect_fit_does_not():
    r = np.random.default_rng(0)
    X = r.integers(2, size=(400, 1))
    ratings = np.where(r.random(400) < 0.8, 5, r.integers(1, 5, 400))
    with pytest.warns(UserWarning, match="collapsed.*Give epsilon a number"):
        GDRegressor(loss="huber").fit(X, ratings)
    GDRegressor(loss="huber", epsilon=1e-8).fit(X, ratings)
    GDRegressor(loss="huber").fit(X, 3.0 * X[:, 0] + 1)


@both
@pytest.mark.parametrize("learning_rate", ["auto", 1e-4])
def test_a_warning_points_at_the_users_line(cls, learning_rate):
    with pytest.warns(ConvergenceWarning) as caught:
        cls(learning_rate=learning_rate, max_iter=1).fit(*data_for(cls))
    assert caught[0].filename == __file__
