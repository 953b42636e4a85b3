"""A fit is quiet only at its optimum, whatever its solver claims."""

import warnings

import numpy as np
import pytest
from judge import judge
from oracles import labelled, problem
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning

import sklearn_chapter4 as ours
from sklearn_chapter4._solvers import dispatch
from sklearn_chapter4._solvers.driver import Iterate, Status, Tolerance, drive

MODELS = [
    ours.SoftmaxClassifier(),
    ours.SoftmaxClassifier(l1_ratio=1),
    ours.SoftmaxClassifier(solver="gd"),
    ours.SoftmaxClassifierCV(alphas=4, cv=2),
    ours.GLMRegressor(0.01),
    ours.GLMRegressorCV(alphas=4, cv=2, l1_ratio=0.5),
    ours.ManualLasso(0.01),
    ours.ManualLassoCV(alphas=4, cv=2),
    ours.ManualRidge(solver="sparse_cg"),
    ours.GDRegressor(),
]


def data_for(model):
    X, y = labelled(120, 6, 3) if is_classifier(model) else problem(120, 6)
    return X, np.exp((y - y.mean()) / y.std()) if "GLM" in repr(model) else y


@pytest.fixture
def lie(monkeypatch):
    """`lie(always)` makes each solver end a hundredth short, and claim success."""

    def spoil(family, always):
        solve, path = family.solve, getattr(family, "path", None)

        def spoilt(result, settings):
            is_iterative = result.method not in ("cholesky", "svd")
            if is_iterative and (always or settings.takes_shortcuts):
                result.theta[..., 1:, :] *= 0.99
            return result

        def lying_solve(problem, settings, *rest):
            return spoilt(solve(problem, settings, *rest), settings)

        def lying_path(problem, strengths, settings, *rest):
            for result in path(problem, strengths, settings, *rest):
                yield spoilt(result, settings)

        monkeypatch.setattr(family, "solve", lying_solve)
        monkeypatch.setattr(family, "path", lying_path, raising=False)

    def spoil_all(always):
        for name in "newton", "lasso", "direct", "descent":
            spoil(getattr(dispatch, name), always)

    return spoil_all


@pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_fit_goes_on_when_a_shortcut_has_ended_it_short(lie, model, held):
    X, y = data_for(model)
    lie(always=False)
    assert judge(clone(model).fit(held(X), y), X, y).is_within()


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_it_warns_if_that_fails_too(lie, model):
    lie(always=True)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        clone(model).fit(*data_for(model))


@pytest.mark.parametrize("model", [MODELS[0], MODELS[4], MODELS[6]], ids=repr)
def test_dask_input_is_checked_too(lie, model):
    da, (X, y) = pytest.importorskip("dask.array"), data_for(model)
    lie(always=False)
    model = clone(model).fit(da.from_array(X, (50, -1)), da.from_array(y, 50))
    assert judge(model, X, y).is_within()


@pytest.mark.parametrize("model", [MODELS[0], MODELS[1], MODELS[6]], ids=repr)
def test_each_solution_of_a_path_is_checked(lie, model):
    (X, y), alphas = data_for(model), [0.3, 0.1, 0.03]
    true = ours.regularization_path(model, X, y, alphas=alphas).coefs
    lie(always=False)
    found = ours.regularization_path(model, X, y, alphas=alphas).coefs
    np.testing.assert_allclose(found, true, rtol=1e-3, atol=1e-4)


def test_l1_with_ten_classes_needs_no_second_try(calls):
    r, second_tries = np.random.default_rng(10), calls(dispatch, "_gone_on")
    X, y = r.lognormal(size=(200, 100)), r.integers(0, 10, 200)
    verdict = judge(ours.SoftmaxClassifier(100, l1_ratio=1).fit(X, y), X, y)
    assert verdict.cost == pytest.approx(0.01486373, abs=1e-8)
    assert verdict.is_within() and not second_tries


@pytest.mark.parametrize("seed", range(3))
def test_the_difference_of_two_large_columns_is_fitted_or_named(seed):
    r = np.random.default_rng(seed)
    t, d = r.uniform(0, 3e10, 2000).round(), r.integers(0, 10, 2000)
    X = np.column_stack([t, t + d, r.normal(size=(2000, 300))])
    y = d - 4.5 + r.logistic(size=2000) > 0
    with warnings.catch_warnings(record=True, action="always") as caught:
        accuracy = ours.SoftmaxClassifier().fit(X, y).score(X, y)
    assert accuracy > 0.88 or "collinear x0, x1." in str(caught[0].message)


@pytest.mark.parametrize(
    "gap, status", [(1e-9, Status.CONVERGED), (1e-7, Status.STALLED)]
)
def test_a_solver_that_gives_up_passes_only_within_the_promise(gap, status):
    iterates = iter([Iterate(np.zeros(1), cost=1.0, gap=gap)])
    assert drive("any", iterates, 10, Tolerance(1e-10, 1.0)).status == status


def test_each_quiet_fit_that_runs_out_of_iterations_keeps_the_promise():
    (X, y), n_near_misses = problem(200, 30, correlation=0.9), 0
    for max_iter in range(1, 30):
        with warnings.catch_warnings(record=True, action="always") as caught:
            model = ours.GDRegressor(alpha=0.1, max_iter=max_iter).fit(X, y)
        verdict = judge(model, X, y)
        assert caught or verdict.is_within()
        n_near_misses += 1e-8 < verdict.excess < 1e-4
    assert n_near_misses


def test_a_flat_valley_outside_the_preconditioner_is_followed():
    """No single coefficient can gain there, so only Newton's own bound sees it."""
    r = np.random.default_rng(0)
    X, y = (
        sparse.random_array((3000, 800), density=0.01, rng=r),
        r.integers(2, size=3000),
    )
    rare = 100 * r.normal(size=3000) * (r.random(3000) < 0.005)
    twin = rare + 1e-3 * (rare != 0) * (y - 0.5)
    X = sparse.hstack([X, np.column_stack([rare, twin])], format="csr")
    assert judge(ours.SoftmaxClassifier(1e4).fit(X, y), X, y).is_within()
