"""`GDRegressor(loss="huber")`, against independent optimisers and published numbers."""

import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import problem, weights
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import huber
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_chapter4 import GDRegressor

formats = pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
sizes = pytest.mark.parametrize("batch_size", [None, 1, 16])


def robust(**settings):
    return GDRegressor(loss="huber", random_state=0, **settings)


def contaminated(size=30.0, n=200, p=4, seed=0):
    X, y = problem(n, p, seed)
    y[::12] += size * np.resize([1, 1, -1], y[::12].size)
    return X, y


def cost(X, y, w, b, epsilon, l1=0.0, l2=0.0, s=None):
    loss = np.average(2 * huber(epsilon, y - X @ w - b), weights=s)
    return loss + l1 * np.abs(w).sum() + l2 * w @ w / 2


def optimum(X, y, epsilon, l1=0.0, l2=0.0, s=None):
    """Reweighted least squares, each by coordinate descent, to a certified end."""
    A, s = np.column_stack([np.ones(len(X)), X]), np.ones(len(X)) if s is None else s
    s, penalised = s / s.sum(), np.arange(A.shape[1]) > 0
    theta = np.median(y) * ~penalised
    for _ in range(3000):
        u = 2 * s * epsilon / np.maximum(np.abs(y - A @ theta), epsilon)
        H, c = A.T * u @ A + np.diag(l2 * penalised), A.T @ (u * y)
        slack = np.abs(H @ theta - c + l1 * penalised * np.sign(theta))
        if (slack - l1 * (theta == 0)).max() < 1e-10:
            return theta[1:], theta[0]
        for j in 3 * list(range(theta.size)):
            pull = c[j] - H[j] @ theta + H[j, j] * theta[j]
            theta[j] = np.sign(pull) * max(abs(pull) - l1 * (j > 0), 0) / H[j, j]
    raise AssertionError("The oracle did not converge.")


def excess(model, X, y, s=None):
    penalty = 2 * model.alpha * np.array([model.l1_ratio, 1 - model.l1_ratio])
    terms = model.epsilon_, *penalty, s
    best = cost(X, y, *optimum(X, y, *terms), *terms)
    return cost(X, y, model.coef_, model.intercept_, *terms) / best - 1


def epsilon_of(model, X, y):
    return 1.345 * np.median(np.abs(y - model.predict(X))) / 0.6745


@parametrize_with_checks(
    [GDRegressor(loss="huber"), GDRegressor(loss="huber", epsilon=1.0)]
)
def test_conformance(estimator, check):
    check(estimator)


def test_the_published_fit_of_stack_loss():
    """Brownlee's data (1965), and the fit of R's `MASS::rlm`."""
    air = [80, 80, 75, 62, 62, 62, 62, 62, *6 * [58], *5 * [50], 56, 70]
    water = [27, 27, 25, 24, 22, 23, 24, 24, 23, 18, 18, 17, 18, 19, 18, 18, 19, 19]
    acid = [89, 88, 90, 87, 87, 87, 93, 93, 87, 80, 89, 88, 82, 93, 89, 86, 72, 79]
    X = np.column_stack([air, [*water, 20, 20, 20], [*acid, 80, 82, 91]])
    y = [42, 37, 37, 28, 18, 18, 19, 20, 15, 14, 14, 13, 11, 12, 8, 7, 8, 8, 9, 15, 15]
    model = robust().fit(X, y)
    assert_allclose(model.coef_, [0.82938, 0.92607, -0.12785], atol=2e-5)
    assert_allclose(
        [model.intercept_, model.epsilon_], [-41.0265, 1.345 * 2.4405], 3e-5
    )
    assert model.set_params(loss="squared_error").fit(X, y).epsilon_ is None


@formats
@sizes
@pytest.mark.parametrize("is_numeric", [False, True])
@pytest.mark.parametrize("alpha, l1_ratio", [(0, 0), (0.1, 0), (0.1, 1), (0.1, 0.5)])
def test_it_reaches_the_optimum(held, batch_size, is_numeric, alpha, l1_ratio):
    (X, y), s = contaminated(), weights(200)
    rate = {None: 0.2, 1: 0.003, 16: 0.02}[batch_size] if is_numeric else "auto"
    model = robust(epsilon=1.0, alpha=alpha, l1_ratio=l1_ratio, learning_rate=rate)
    model.set_params(batch_size=batch_size).fit(held(X), y, s)
    assert excess(model, X, y, s) < (0.01 if batch_size else 1e-8)
    penalty = 2 * alpha * l1_ratio, 2 * alpha * (1 - l1_ratio)
    reached = cost(X, y, model.coef_, model.intercept_, 1.0, *penalty, s)
    assert_allclose(model.loss_curve_[-1], reached)
    assert model.n_iter_ == len(model.loss_curve_)


@formats
@sizes
def test_a_numeric_rate_takes_the_plain_steps(held, batch_size):
    X, y = contaminated(1e9, n=48)
    model = robust(epsilon=2.0, learning_rate=0.01, batch_size=batch_size, tol=None)
    model.set_params(sampling="cyclic", max_iter=3).fit(held(X), y)
    A, theta, size = np.column_stack([np.ones(48), X]), np.zeros(5), batch_size or 48
    for rows in 3 * np.split(np.arange(48), 48 // size):
        theta -= 0.01 * 2 * np.clip(A[rows] @ theta - y[rows], -2, 2) @ A[rows] / size
    assert_allclose([model.intercept_, *model.coef_], theta, atol=1e-12)


@sizes
@pytest.mark.parametrize("learning_rate", ["auto", 0.003])
@pytest.mark.parametrize("size", [30, 1e9])
def test_epsilon_comes_from_the_final_residuals(batch_size, learning_rate, size):
    X, y = contaminated(size)
    if learning_rate != "auto":
        learning_rate *= batch_size or 50
    model = robust(batch_size=batch_size, learning_rate=learning_rate).fit(X, y)
    assert_allclose(
        model.epsilon_, epsilon_of(model, X, y), 0.05 if batch_size else 1e-4
    )
    # However wild the outliers are, the other rows are fitted as well.
    assert excess(model, *contaminated(30)) < (0.01 if batch_size else 1e-8)
    given = clone(model).set_params(epsilon=model.epsilon_).fit(X, y)
    assert_array_equal(given.coef_, model.coef_)


@pytest.mark.parametrize("size", [1e9, 1e30])
@pytest.mark.parametrize("unit, offset", [(1, 0), (1e-9, 0), (1e6, 0), (1, 1e9)])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_any_units_offsets_and_outliers(size, unit, offset, l1_ratio):
    X, y = contaminated()
    model = robust(alpha=0.02, l1_ratio=l1_ratio, standardize=True)
    expected = clone(model).fit(X, y).predict(X)
    X, y = X * [1, 1e6, 1e-6, 1] + [0, 0, 0, offset], contaminated(size)[1]
    model.set_params(alpha=0.02 * unit**l1_ratio).fit(X, unit * y + offset)
    assert_allclose((model.predict(X) - offset) / unit, expected, atol=1e-3)


def test_a_far_target_that_the_model_can_follow_is_no_outlier():
    X, y = problem(100, 3)
    X[:, 0], y[:3] = np.arange(100) < 3, y[:3] + 1e7
    model = robust().fit(X, y)
    slopes = np.clip(y - model.predict(X), -model.epsilon_, model.epsilon_)
    assert_allclose(slopes @ X / 100, 0, atol=1e-4)


@pytest.mark.parametrize("epsilon", [1e-2, 1e-5, 1e-8, 1e-13, 1e-100])
@pytest.mark.parametrize("l1", [0, 0.05])
def test_a_tiny_epsilon_gives_least_absolute_deviations(epsilon, l1):
    X, y = contaminated(p=8)
    A, prices = np.column_stack([np.ones(200), X, np.eye(200)]), np.full(209, 1 / 200)
    prices[:9] = 0, *8 * [l1]
    parts = linprog(np.tile(prices, 2), A_eq=np.hstack([A, -A]), b_eq=y).x
    theta = parts[:9] - parts[209:218]
    model = robust(epsilon=epsilon, alpha=l1 * epsilon, l1_ratio=1).fit(X, y)
    terms = epsilon, 2 * l1 * epsilon
    reached = cost(X, y, model.coef_, model.intercept_, *terms)
    assert reached <= cost(X, y, theta[1:], theta[0], *terms) * (1 + 1e-8)


def test_no_quiet_fit_rests_on_a_kink():
    for seed in range(60):
        r = np.random.default_rng(seed)
        X = r.standard_t(1, (40, 4)) * (r.random((40, 4)) < [0.1, 1, 1, 1])
        y = X.sum(axis=1) + r.standard_t(1, 40)
        residuals = y - robust(epsilon=1e-3).fit(X, y).predict(X)
        gradient = np.clip(residuals / 1e-3, -1, 1) @ X / (np.abs(X).sum(axis=0) + 1)
        assert np.abs(gradient).max() < 1e-4


@pytest.mark.parametrize("slope", [0, 3])
@pytest.mark.parametrize("share", [0, 0.2])
def test_most_rows_lie_exactly_on_the_line(slope, share):
    X = problem(100, 2)[0]
    line = slope * X[:, 0] + 5
    model = robust().fit(X, line + 50 * (np.arange(100) < 100 * share))
    assert_allclose(model.predict(X), line, atol=1e-6)
    assert 0 < model.epsilon_ < 1e-6


@pytest.mark.parametrize("learning_rate", ["auto", 0.1])
def test_integer_weights_are_repeats(learning_rate):
    (X, y), s = contaminated(n=60), np.random.default_rng(0).integers(4, size=60)
    weighted = robust(learning_rate=learning_rate).fit(X, y, s)
    repeated = clone(weighted).fit(X.repeat(s, axis=0), y.repeat(s))
    assert_allclose(weighted.epsilon_, repeated.epsilon_, rtol=1e-7)
    assert_allclose(weighted.coef_, repeated.coef_, atol=1e-7)


@pytest.mark.parametrize("learning_rate", ["auto", 0.2])
def test_dask_needs_a_number(learning_rate):
    X, y = contaminated(1e9, p=2)
    chunked = da.from_array(X, chunks=(100, -1)), da.from_array(y, chunks=100)
    with pytest.raises(ValueError, match="Dask input .* needs a number as epsilon"):
        robust().fit(*chunked)
    model = robust(epsilon=1.0, learning_rate=learning_rate, tol=1e-9).fit(*chunked)
    assert excess(model, *contaminated(30, p=2)) < 1e-8


@sizes
def test_a_stream_needs_a_number(batch_size):
    X, y = contaminated(1e9, n=6000)
    model = robust(batch_size=batch_size)
    assert not hasattr(model, "partial_fit")
    with pytest.raises(AttributeError, match="partial_fit") as caught:
        model.partial_fit(X, y)
    assert "needs a number as epsilon" in str(caught.value.__cause__)
    model.set_params(epsilon=1.5)
    for rows in np.split(np.arange(6000), 100):
        model = pickle.loads(pickle.dumps(model.partial_fit(X[rows], y[rows])))
    assert excess(model, *contaminated(30, n=6000)) < 0.02


@sizes
def test_early_stopping_follows_the_huber_loss(batch_size):
    (X, X_val), (y, y_val) = (np.split(part, 2) for part in contaminated(p=20))
    model = robust(early_stopping=True, batch_size=batch_size)
    model.fit(X, y, X_val=X_val, y_val=y_val)
    held_out = cost(X_val, y_val, model.coef_, model.intercept_, model.epsilon_)
    assert_allclose(model.validation_loss_curve_.min(), held_out)
    assert_allclose(model.epsilon_, epsilon_of(model, X, y), rtol=0.1)


@sizes
def test_one_epoch_fits_add_up(batch_size):
    X, y = contaminated()
    whole = robust(epsilon=1.0, learning_rate=0.01, batch_size=batch_size, tol=None)
    stepwise = clone(whole).set_params(warm_start=True, max_iter=1)
    for _ in range(5):
        stepwise.fit(X, y)
    assert_array_equal(stepwise.coef_, whole.set_params(max_iter=5).fit(X, y).coef_)


@pytest.mark.parametrize("learning_rate", ["auto", 1e-4])
def test_outliers_do_not_hide_an_unfinished_fit(learning_rate):
    model = robust(epsilon=0.01, learning_rate=learning_rate, max_iter=2)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        model.fit(*contaminated(1e9))
