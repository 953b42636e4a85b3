"""Each loss against finite differences, and its compiled twin against numpy."""

from functools import partial

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import problem, weights
from scipy import sparse
from scipy.special import huber, log_softmax

from sklearn_chapter4 import GDRegressor
from sklearn_chapter4._data.design import make_design
from sklearn_chapter4._data.rows import Rows
from sklearn_chapter4._model import losses
from sklearn_chapter4._model.hessian import Entries
from sklearn_chapter4._model.penalty import Penalty
from sklearn_chapter4._model.problem import make_problem
from sklearn_chapter4._solvers.descent import kernels
from sklearn_chapter4._solvers.descent.cost import DescentCost, Stopping
from sklearn_chapter4._solvers.descent.small_problem import CompiledCost
from sklearn_chapter4._solvers.descent.step_size import Coordinates

FORMULAS = {
    losses.SquaredLoss(): lambda z, y: (z[0] - y) ** 2,
    losses.HuberLoss(1.5): lambda z, y: 2 * huber(1.5, z[0] - y),
    losses.LogisticLoss(): lambda z, y: np.logaddexp(0, (1 - 2 * y) * z[0]),
    losses.SoftmaxLoss(4): lambda z, y: (
        -log_softmax(z, 0)[y.astype(int), range(y.size)]
    ),
}
each_loss = pytest.mark.parametrize("loss", FORMULAS, ids=lambda it: type(it).__name__)
each_size = pytest.mark.parametrize("size", [1e-3, 2, 1e3, 1e100])


def scores_and_targets(loss, size=2.0, n=50):
    r = np.random.default_rng(0)
    y = (
        r.integers(loss.n_classes, size=n)
        if loss.predicts_classes
        else r.normal(size=n)
    )
    return size * r.normal(size=(loss.n_outputs, n)), y.astype(float)


def derivatives(function, point, directions, h=1e-6):
    changes = [function(point + h * d) - function(point - h * d) for d in directions]
    return np.array(changes) / (2 * h)


def problem_for(loss, held=np.asarray, fit_intercept=True, gram=False, l1=0.0):
    X, y = problem(50, 3)[0], scores_and_targets(loss)[1]
    design = make_design(
        Rows(held(X), y[:, None], weights(50)), fit_intercept, gram=gram
    )
    penalty = Penalty.unsigned(np.full(3, l1), np.array([0.0, 0.3, 1.0]))
    posed = make_problem(design, loss, penalty)
    beta = np.random.default_rng(1).normal(size=posed.shape)
    beta[0] *= fit_intercept
    return posed, beta, X, y


def test_every_loss_is_tested_and_compiled():
    concrete = {
        it
        for it in vars(losses).values()
        if isinstance(it, type) and issubclass(it, losses.Loss)
        if not it.__abstractmethods__
    }
    assert concrete == set(map(type, FORMULAS)) | {losses.TweedieLoss}
    assert set(map(type, FORMULAS)) == set(kernels._KINDS)


@each_loss
@each_size
def test_the_loss_is_its_formula_and_never_negative(loss, size):
    z, y = scores_and_targets(loss, size)
    values = loss.evaluate(z.copy(), y)[0]
    assert (values >= 0).all()
    assert_allclose(values, FORMULAS[loss](z, y), rtol=1e-13, atol=1e-15)
    assert loss.evaluate(0 * z, y)[0].mean() <= loss.at_zeros(np.mean(y**2)) + 1e-12


@each_loss
def test_slopes_and_curvatures_match_finite_differences(loss):
    z, y = scores_and_targets(loss)
    outputs = np.eye(len(z))[:, :, None]
    slopes = loss.evaluate(z.copy(), y)[1]
    first = derivatives(lambda z: loss.evaluate(z, y)[0], z, outputs)
    assert_allclose(slopes, first, atol=1e-7)
    second = derivatives(lambda z: loss.evaluate(z, y)[1], z, outputs)
    v = loss.coupling(slopes, y)
    expected = np.zeros(second.shape) if v is None else -v * v[:, None]
    expected[np.diag_indices(len(z))] = loss.curvatures(z, y, slopes)
    assert_allclose(expected, second, atol=1e-7)
    assert np.linalg.eigvalsh(expected.T).max() <= loss.max_curvature


@pytest.mark.parametrize("power", [1, 1 + 1e-9, 1.5, 2 - 1e-9, 2])
@pytest.mark.parametrize("unit", [1e-30, 1.0, 1e30])
def test_the_tweedie_loss_is_the_integral_of_its_slope(power, unit):
    y = unit * np.array([3.0, 1e-20, 2.0, 0.5, 0.0 if power < 2 else 7.0])
    z = np.log(unit * np.array([[1.0, 2.0, 2.001, 40.0, 3.0]]))
    loss, p = losses.TweedieLoss(power), mpmath.mpf(power)
    values, slopes = loss.evaluate(z, y)

    def exact(z, y):
        def integral(a):  # of mu ** (a - 1), from y to exp(z)
            return (mpmath.exp(a * z) - y**a) / a if a else z - mpmath.log(y)

        return integral(2 - p) - (y * integral(1 - p) if y else 0)

    for order, found in enumerate([values, slopes, loss.curvatures(z, y, slopes)]):
        expected = [
            mpmath.diff(partial(exact, y=mpmath.mpf(target)), score, order)
            for score, target in zip(z[0], y, strict=True)
        ]
        assert_allclose(found.ravel(), np.array(expected, float), rtol=1e-9)


@each_loss
@pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("gram", [False, True])
def test_the_gradient_and_hessian_of_a_problem(loss, held, gram):
    posed, beta, X, y = problem_for(loss, held, gram=gram)
    theta, point = posed.to_theta(beta), posed.evaluate(beta)
    each = FORMULAS[loss]((X @ theta[1:] + theta[0]).T, y)
    penalty = np.sum([[0.0], [0.3], [1.0]] * theta[1:] ** 2) / 2
    assert_allclose(point.cost, np.average(each, weights=weights(50)) + penalty)
    entries = np.eye(beta.size).reshape(-1, *beta.shape)
    first = derivatives(lambda b: posed.evaluate(b).cost, beta, entries)
    assert_allclose(point.gradient.ravel(), first, atol=1e-7)
    second = derivatives(lambda b: posed.evaluate(b).gradient.ravel(), beta, entries)
    of_penalty = np.diag(np.repeat([0, 0, 0.3, 1], loss.n_outputs))
    by_products = [point.hessian.times(V).ravel() for V in entries]
    assert_allclose(by_products + of_penalty, second, atol=1e-7)
    some = Entries.of(
        np.random.default_rng(0).random(beta.shape) < [[1], [0.5], [0], [1]]
    )
    places = np.ix_(*[some.terms * loss.n_outputs + some.outputs] * 2)
    assert_allclose(
        point.hessian.matrix(some), (second - of_penalty)[places], atol=1e-7
    )


@each_loss
@each_size
def test_the_compiled_slopes_equal_numpy(loss, size):
    z, y = scores_and_targets(loss, size)
    values, slopes = loss.evaluate(z.copy(), y)
    found = [kernels.to_slopes(kernels.compiled(loss), z, i, y[i]) for i in range(50)]
    assert_allclose(found, values, rtol=1e-13, atol=1e-15)
    assert_allclose(z, slopes, rtol=1e-13, atol=1e-15)


@each_loss
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("gram", [False, True])
@pytest.mark.parametrize("l1", [0.0, 0.1])
def test_the_compiled_cost_equals_numpy(loss, fit_intercept, gram, l1):
    posed, beta, *_ = problem_for(loss, np.asarray, fit_intercept, gram, l1)
    coordinates = Coordinates.as_given(posed)
    compiled = CompiledCost(posed, coordinates, Stopping(1, None, False))
    small = compiled.evaluate(beta.T.copy())
    general = DescentCost(posed, coordinates).evaluate(beta.T.copy())
    assert small.point is None and general.point is not None
    assert_allclose(small.cost, general.cost, rtol=1e-12)
    assert_allclose(small.gradient, general.gradient, atol=1e-12)
    if loss.is_quadratic:
        assert_allclose(small.rough_gap, general.rough_gap, rtol=1e-10)


@pytest.mark.parametrize("batch_size", [None, 1, 7])
def test_a_loss_that_the_kernels_do_not_know_is_refused(batch_size):
    class Doubled(losses.SquaredLoss):
        is_quadratic = False

        def evaluate(self, scores, y):
            return tuple(2 * part for part in super().evaluate(scores, y))

    class Model(GDRegressor):
        def _objective(self):
            return super()._objective()._replace(loss=Doubled())

    with pytest.raises(NotImplementedError, match="Doubled has no compiled slope"):
        Model(learning_rate=0.01, batch_size=batch_size).fit(*problem(20, 2))
