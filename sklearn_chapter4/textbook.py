"""The chapter's algorithms in plain numpy, and its small data sets.

These are for reading and for pasting into a notebook. They take dense arrays, check
nothing, and run for as long as they are told. The estimators compute the same answers
faster, and also where these lines lose their digits.

The notation is the book's. ``X`` has m rows and n features, ``X_b`` is ``X`` with a
column of ones in front, and ``y`` is a column. ``theta`` is a column of n + 1
parameters, the intercept first, and ``eta`` is the learning rate.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator, RandomState

from ._data.arrays import Array
from ._data.target_column import TargetColumn


def linear_data() -> tuple[Array, Array]:
    """Return 100 noisy points around the line y = 4 + 3x.

    Returns
    -------
    X, y : ndarray of shape (100, 1)
        x lies between 0 and 2, and the noise has standard deviation 1.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> X, y = textbook.linear_data()
    >>> print(X[0], y[0])
    [0.74908024] [6.33428778]
    """
    rng = RandomState(42)
    X = 2 * rng.rand(100, 1)
    y = 4 + 3 * X + rng.randn(100, 1)
    return X, y.view(TargetColumn)


def quadratic_data() -> tuple[Array, Array]:
    """Return 100 noisy points around the parabola y = 0.5x² + x + 2.

    Returns
    -------
    X, y : ndarray of shape (100, 1)
        x lies between -3 and 3, and the noise has standard deviation 1.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> X, y = textbook.quadratic_data()
    >>> print(X[0], y[0])
    [-0.75275929] [1.61761105]
    """
    rng = RandomState(42)
    X = 6 * rng.rand(100, 1) - 3
    y = 0.5 * X**2 + X + 2 + rng.randn(100, 1)
    return X, y.view(TargetColumn)


def small_data() -> tuple[Array, Array]:
    """Return 20 noisy points around the line y = 1 + 0.5x.

    Returns
    -------
    X, y : ndarray of shape (20, 1)
        x lies between 0 and 3, and the noise has standard deviation 2/3.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> X, y = textbook.small_data()
    >>> X.shape, y.shape
    ((20, 1), (20, 1))
    """
    rng = RandomState(42)
    X = 3 * rng.rand(20, 1)
    y = 1 + 0.5 * X + rng.randn(20, 1) / 1.5
    return X, y.view(TargetColumn)


def claims_data() -> tuple[Array, Array, Array]:
    """Return the claims of 1,000 made-up drivers, and how long each was insured.

    A driver makes exp(-1 + 0.6 x₁ - 0.1 x₂) claims a year on average, and the number
    of claims is drawn from a Poisson distribution. This data is not the book's.

    Returns
    -------
    X : ndarray of shape (1000, 2)
        x₁ is 1 for a driver who lives in a city, and otherwise 0. x₂ is the driver's
        experience, between 0 and 20 years.
    claims : ndarray of shape (1000,)
        The number of claims.
    years : ndarray of shape (1000,)
        The time for which the driver was insured, between 0.5 and 8 years.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> X, claims, years = textbook.claims_data()
    >>> claims[:8]
    array([2, 0, 0, 1, 0, 1, 1, 0])
    """
    rng = RandomState(42)
    X = np.c_[rng.rand(1000) < 0.4, 20 * rng.rand(1000)]
    years = 0.5 + 7.5 * rng.rand(1000)
    return X, rng.poisson(years * np.exp(-1 + X @ [0.6, -0.1])), years


def add_bias(X: Array) -> Array:
    """Put a column of ones in front of X, so that ``X_b @ theta`` predicts.

    Parameters
    ----------
    X : array-like of shape (m, n)
        The features.

    Returns
    -------
    X_b : ndarray of shape (m, n + 1)
        The ones, which multiply the intercept, and then the features.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> textbook.add_bias([[5], [7]])
    array([[1., 5.],
           [1., 7.]])
    """
    return np.c_[np.ones(len(X)), X]


def column(values: Array) -> Array:
    """Return the values as a column.

    Subtracting a flat y from a column of m predictions would silently give an m by m
    matrix, so the functions here start with this.

    Parameters
    ----------
    values : array-like of shape (m,) or (m, 1)
        Numbers or booleans.

    Returns
    -------
    ndarray of shape (m, 1)
        A copy, as floats.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> textbook.column([5, 7])
    array([[5.],
           [7.]])
    """
    return np.array(values, dtype=float).reshape(len(values), 1)


def normal_equation(X: Array, y: Array) -> Array:
    """Minimise the mean squared error in closed form, as ``ManualLinearRegression``.

    Parameters
    ----------
    X : array-like of shape (m, n)
        The features. None may be a combination of the others.
    y : array-like of shape (m, 1) or (m,)
        The targets.

    Returns
    -------
    theta : ndarray of shape (n + 1, 1)
        The intercept, then the coefficients.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> textbook.normal_equation(*textbook.linear_data())
    array([[4.21509616],
           [2.77011339]])
    """
    X_b, y = add_bias(X), column(y)
    return np.linalg.inv(X_b.T @ X_b) @ X_b.T @ y


def batch_descent(
    X: Array, y: Array, eta: float, n_epochs: int, theta: Array | None = None
) -> Array:
    """Step against the gradient on all rows, as ``GDRegressor(learning_rate=eta)``.

    Parameters
    ----------
    X : array-like of shape (m, n)
        The features.
    y : array-like of shape (m, 1) or (m,)
        The targets.
    eta : float
        The learning rate.
    n_epochs : int
        The number of steps.
    theta : array-like of shape (n + 1, 1), default=None
        Where to start. None is zeros.

    Returns
    -------
    theta : ndarray of shape (n + 1, 1)
        The intercept, then the coefficients.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> textbook.batch_descent(*textbook.linear_data(), eta=0.1, n_epochs=1000)
    array([[4.21509616],
           [2.77011339]])
    """
    X_b, y, m = add_bias(X), column(y), len(X)
    theta = np.zeros((X_b.shape[1], 1)) if theta is None else column(theta)
    for _ in range(n_epochs):
        gradient = 2 / m * X_b.T @ (X_b @ theta - y)
        theta = theta - eta * gradient
    return theta


def stochastic_descent(
    X: Array,
    y: Array,
    schedule: Callable[[int], float],
    n_epochs: int,
    rng: Generator | RandomState,
    theta: Array | None = None,
) -> Array:
    """Step against the gradient on one random row at a time.

    ``GDRegressor(batch_size=1, sampling="replacement", learning_rate=1.0,
    schedule=schedule)`` does the same, with random draws of its own.

    Parameters
    ----------
    X : array-like of shape (m, n)
        The features.
    y : array-like of shape (m, 1) or (m,)
        The targets.
    schedule : callable
        Gives the learning rate of step t, which counts from 0.
    n_epochs : int
        The number of rounds of m steps.
    rng : numpy.random.Generator or numpy.random.RandomState
        Draws the rows, with replacement.
    theta : array-like of shape (n + 1, 1), default=None
        Where to start. None is zeros.

    Returns
    -------
    theta : ndarray of shape (n + 1, 1)
        The intercept, then the coefficients.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_chapter4 import textbook
    >>> X, y = textbook.linear_data()
    >>> rng = np.random.RandomState(42)
    >>> start = rng.randn(2, 1)
    >>> textbook.stochastic_descent(X, y, lambda t: 5 / (t + 50), 50, rng, start)
    array([[4.21076011],
           [2.74856079]])
    """
    X_b, y, m = add_bias(X), column(y), len(X)
    theta = np.zeros((X_b.shape[1], 1)) if theta is None else column(theta)
    for t in range(n_epochs * m):
        i = rng.choice(m)
        x_i, y_i = X_b[i : i + 1], y[i : i + 1]
        gradient = 2 * x_i.T @ (x_i @ theta - y_i)
        theta = theta - schedule(t) * gradient
    return theta


def minibatch_descent(
    X: Array,
    y: Array,
    schedule: Callable[[int], float],
    n_epochs: int,
    batch_size: int,
    rng: Generator | RandomState,
    theta: Array | None = None,
) -> Array:
    """Step against the gradient on a few rows at a time.

    ``GDRegressor(batch_size=batch_size, learning_rate=1.0, schedule=schedule)`` does
    the same, with shuffles of its own.

    Parameters
    ----------
    X : array-like of shape (m, n)
        The features.
    y : array-like of shape (m, 1) or (m,)
        The targets.
    schedule : callable
        Gives the learning rate of step t, which counts from 0.
    n_epochs : int
        The number of passes over the rows.
    batch_size : int
        The rows in a step. The last batch of an epoch may have fewer.
    rng : numpy.random.Generator or numpy.random.RandomState
        Shuffles the rows before each epoch.
    theta : array-like of shape (n + 1, 1), default=None
        Where to start. None is zeros.

    Returns
    -------
    theta : ndarray of shape (n + 1, 1)
        The intercept, then the coefficients.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_chapter4 import textbook
    >>> X, y = textbook.linear_data()
    >>> rng = np.random.default_rng(0)
    >>> theta = textbook.minibatch_descent(X, y, lambda t: 20 / (t + 100), 99, 20, rng)
    >>> theta.round(1)
    array([[4.2],
           [2.8]])
    """
    X_b, y, m, t = add_bias(X), column(y), len(X), 0
    theta = np.zeros((X_b.shape[1], 1)) if theta is None else column(theta)
    for _ in range(n_epochs):
        shuffled = rng.permutation(m)
        for first in range(0, m, batch_size):
            rows = shuffled[first : first + batch_size]
            gradient = 2 / len(rows) * X_b[rows].T @ (X_b[rows] @ theta - y[rows])
            theta = theta - schedule(t) * gradient
            t += 1
    return theta


def ridge(X: Array, y: Array, alpha: float) -> Array:
    """Solve ridge regression in closed form, as ``ManualRidge(alpha)``.

    Parameters
    ----------
    X : array-like of shape (m, n)
        The features.
    y : array-like of shape (m, 1) or (m,)
        The targets.
    alpha : float
        The strength of the penalty, which is added to the *sum* of squared errors.

    Returns
    -------
    theta : ndarray of shape (n + 1, 1)
        The intercept, then the coefficients.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> [1, 1.5] @ textbook.ridge(*textbook.small_data(), alpha=1)
    array([1.55071465])
    """
    X_b, y = add_bias(X), column(y)
    A = np.eye(X_b.shape[1])
    A[0, 0] = 0  # the intercept is not penalised
    return np.linalg.inv(X_b.T @ X_b + alpha * A) @ X_b.T @ y


def soft_threshold(z: Array, amount: float) -> Array:
    """Move each number towards zero by an amount, and stop at zero.

    Parameters
    ----------
    z : array-like
        The numbers.
    amount : float
        How far to move them.

    Returns
    -------
    ndarray
        Exactly zero wherever z was within the amount of it.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> textbook.soft_threshold([-3, 0.5, 3], 1)
    array([-2.,  0.,  2.])
    """
    return np.sign(z) * np.maximum(np.abs(z) - amount, 0)


def lasso(
    X: Array, y: Array, alpha: float, l1_ratio: float = 1.0, n_sweeps: int = 1000
) -> Array:
    """Solve the lasso one coefficient at a time, as ``ManualLasso(alpha)``.

    With ``l1_ratio`` below 1 this is ``ManualElasticNet(alpha, l1_ratio=l1_ratio)``.

    Parameters
    ----------
    X : array-like of shape (m, n)
        The features. None may be all zeros.
    y : array-like of shape (m, 1) or (m,)
        The targets.
    alpha : float
        The strength of the penalty, which is added to *half* the mean squared error.
    l1_ratio : float, default=1.0
        The share of the penalty that is the lasso's. The rest is ridge's.
    n_sweeps : int, default=1000
        How many times to go through the coefficients. Correlated features, and those
        far from zero, can need very many.

    Returns
    -------
    theta : ndarray of shape (n + 1, 1)
        The intercept, then the coefficients.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> [1, 1.5] @ textbook.lasso(*textbook.small_data(), alpha=0.1)
    array([1.53788174])
    """
    X_b, y, m = add_bias(X), column(y), len(X)
    l1, l2 = alpha * l1_ratio, alpha * (1 - l1_ratio)
    theta = np.zeros((X_b.shape[1], 1))
    for _ in range(n_sweeps):
        theta[0] += np.mean(y - X_b @ theta)  # the intercept is not penalised
        for j in range(1, len(theta)):
            theta[j] = 0
            c = X_b[:, j] @ (y - X_b @ theta) / m  # against what the others leave
            theta[j] = soft_threshold(c, l1) / (np.mean(X_b[:, j] ** 2) + l2)
    return theta


def early_stopping(
    X: Array, y: Array, X_val: Array, y_val: Array, eta: float, n_epochs: int
) -> Array:
    """Run batch descent, and return the epoch with the lowest validation error.

    ``GDRegressor(learning_rate=eta, early_stopping=True)`` does the same, but gives up
    after ``n_iter_no_change`` epochs without a new best.

    Parameters
    ----------
    X : array-like of shape (m, n)
        The features to train on.
    y : array-like of shape (m, 1) or (m,)
        Their targets.
    X_val : array-like of shape (m_val, n)
        The features to validate on.
    y_val : array-like of shape (m_val, 1) or (m_val,)
        Their targets.
    eta : float
        The learning rate.
    n_epochs : int
        The number of steps.

    Returns
    -------
    theta : ndarray of shape (n + 1, 1)
        The intercept, then the coefficients.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> X, y = [[-1], [1]], [-4, 4]  # a slope of 4, where the validation row has 3
    >>> textbook.early_stopping(X, y, [[1]], [3], eta=0.25, n_epochs=100)
    array([[0.],
           [3.]])
    """
    theta = np.zeros((np.shape(X)[1] + 1, 1))
    best_theta, best_error = theta, np.inf
    for _ in range(n_epochs):
        theta = batch_descent(X, y, eta, n_epochs=1, theta=theta)
        error = np.mean((add_bias(X_val) @ theta - column(y_val)) ** 2)
        if error < best_error:
            best_theta, best_error = theta, error
    return best_theta


def sigmoid(z: Array) -> Array:
    """Turn scores into probabilities of the positive class.

    Parameters
    ----------
    z : array-like
        The scores.

    Returns
    -------
    ndarray
        Numbers between 0 and 1.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> textbook.sigmoid([-2, 0, 2]).round(2)
    array([0.12, 0.5 , 0.88])
    """
    return 1 / (1 + np.exp(-np.asarray(z)))


def logistic_descent(
    X: Array, y: Array, eta: float, n_epochs: int, theta: Array | None = None
) -> Array:
    """Descend on the log loss, as ``SoftmaxClassifier(C=np.inf, learning_rate=eta)``.

    Parameters
    ----------
    X : array-like of shape (m, n)
        The features.
    y : array-like of shape (m, 1) or (m,)
        1 for the positive class, and 0 for the other.
    eta : float
        The learning rate.
    n_epochs : int
        The number of steps.
    theta : array-like of shape (n + 1, 1), default=None
        Where to start. None is zeros.

    Returns
    -------
    theta : ndarray of shape (n + 1, 1)
        The intercept, then the coefficients.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> theta = textbook.logistic_descent([[0], [1], [2], [3]], [0, 1, 0, 1], 1, 500)
    >>> (-theta[0] / theta[1]).round(6)  # where the probability is one half
    array([1.5])
    """
    X_b, y, m = add_bias(X), column(y), len(X)
    theta = np.zeros((X_b.shape[1], 1)) if theta is None else column(theta)
    for _ in range(n_epochs):
        gradient = 1 / m * X_b.T @ (sigmoid(X_b @ theta) - y)
        theta = theta - eta * gradient
    return theta


def softmax(Z: Array) -> Array:
    """Turn each row of scores into probabilities that add up to 1.

    Parameters
    ----------
    Z : array-like of shape (m, K)
        A score for each of K classes.

    Returns
    -------
    P : ndarray of shape (m, K)
        The probabilities.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> textbook.softmax([[0, 1, 2], [1000, 1001, 1002]]).round(2)
    array([[0.09, 0.24, 0.67],
           [0.09, 0.24, 0.67]])
    """
    # Shifting a row changes no probability, and keeps exp from overflowing.
    exps = np.exp(Z - np.max(Z, axis=1, keepdims=True))
    return exps / exps.sum(axis=1, keepdims=True)


def one_hot(y: Array) -> Array:
    """Give each class a column, with a 1 in the rows that belong to it.

    Parameters
    ----------
    y : array-like of shape (m, 1) or (m,)
        The classes, numbered from 0 to K - 1.

    Returns
    -------
    Y : ndarray of shape (m, K)
        Zeros and ones.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> textbook.one_hot([2, 0])
    array([[0., 0., 1.],
           [1., 0., 0.]])
    """
    return 1.0 * (column(y) == np.arange(np.max(y) + 1))


def softmax_descent(
    X: Array, y: Array, eta: float, n_epochs: int, theta: Array | None = None
) -> Array:
    """Descend on the cross-entropy of K classes.

    With three classes or more, this is ``SoftmaxClassifier(C=np.inf,
    learning_rate=eta)``.

    Parameters
    ----------
    X : array-like of shape (m, n)
        The features.
    y : array-like of shape (m, 1) or (m,)
        The classes, numbered from 0 to K - 1.
    eta : float
        The learning rate.
    n_epochs : int
        The number of steps.
    theta : array-like of shape (n + 1, K), default=None
        Where to start. None is zeros.

    Returns
    -------
    theta : ndarray of shape (n + 1, K)
        A column for each class, with its intercept first.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> X, y = [[0], [1], [2]], [0, 1, 2]
    >>> theta = textbook.softmax_descent(X, y, eta=0.5, n_epochs=100)
    >>> (textbook.add_bias(X) @ theta).argmax(axis=1)
    array([0, 1, 2])
    """
    X_b, Y, m = add_bias(X), one_hot(y), len(X)
    theta = np.zeros((X_b.shape[1], Y.shape[1])) if theta is None else theta
    for _ in range(n_epochs):
        gradient = 1 / m * X_b.T @ (softmax(X_b @ theta) - Y)
        theta = theta - eta * gradient
    return theta


def poisson_descent(
    X: Array, y: Array, eta: float, n_epochs: int, exposure: Array | None = None
) -> Array:
    """Descend on the Poisson loss, to the optimum that ``GLMRegressor()`` finds.

    Parameters
    ----------
    X : array-like of shape (m, n)
        The features.
    y : array-like of shape (m, 1) or (m,)
        The counts. With ``exposure``, the counts divided by it.
    eta : float
        The learning rate.
    n_epochs : int
        The number of steps.
    exposure : array-like of shape (m,), default=None
        For how long each row was observed. None is the same time for all.

    Returns
    -------
    theta : ndarray of shape (n + 1, 1)
        The intercept, then the coefficients. ``np.exp(X_b @ theta)`` predicts.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_chapter4 import textbook
    >>> theta = textbook.poisson_descent([[0], [0], [1], [1]], [1, 3, 5, 7], 0.2, 500)
    >>> np.exp(theta).round(6)  # a mean of 2 where x is 0, and 3 times that at 1
    array([[2.],
           [3.]])
    """
    X_b, y, m = add_bias(X), column(y), len(X)
    s = np.ones((m, 1)) if exposure is None else column(exposure)
    theta = np.zeros((X_b.shape[1], 1))
    for _ in range(n_epochs):
        gradient = X_b.T @ (s * (np.exp(X_b @ theta) - y)) / s.sum()
        theta = theta - eta * gradient
    return theta


def descent_path(
    X: Array,
    Y: Array,
    schedule: Callable[[int], float],
    n_epochs: int,
    batch_size: int,
    l1: float = 0.0,
    l2: float = 0.0,
    weights: Array | None = None,
    h: Callable[[Array], Array] | None = None,
) -> Array:
    """Descend with any loss, batch size, penalty and weights, and keep every step.

    These are the steps of ``GDRegressor`` and ``SoftmaxClassifier`` at a numeric
    learning rate, with ``sampling="cyclic"``: the rows are taken in order.

    Parameters
    ----------
    X : array-like of shape (m, n)
        The features.
    Y : ndarray of shape (m, K)
        A column of targets or of zeros and ones, or else :func:`one_hot` classes.
    schedule : callable
        Gives the learning rate of step t, which counts from 0.
    n_epochs : int
        The number of passes over the rows.
    batch_size : int
        The rows in a step: m for batch descent, and 1 for stochastic.
    l1, l2 : float, default=0.0
        The cost is the mean loss, plus l1 times the sum of the coefficients' absolute
        values, plus l2 times half the sum of their squares.
    weights : array-like of shape (m,), default=None
        How much each row counts. None is equal weights.
    h : callable, default=None
        :func:`sigmoid` for the log loss, :func:`softmax` for the cross-entropy, and
        None for the squared error.

    Returns
    -------
    ndarray of shape (n_steps + 1, n + 1, K)
        ``theta`` at the start, which is zeros, and after each step.

    Examples
    --------
    >>> from sklearn_chapter4 import textbook
    >>> X, y = textbook.small_data()
    >>> path = textbook.descent_path(X, y, lambda t: 0.2, 1000, batch_size=20, l1=0.2)
    >>> [1, 1.5] @ path[-1]  # the lasso at alpha = 0.1
    array([1.53788174])
    """
    X_b, m = add_bias(X), len(X)
    s = np.ones((m, 1)) if weights is None else column(weights) / np.mean(weights)
    path = [np.zeros((X_b.shape[1], Y.shape[1]))]
    for t, first in enumerate(n_epochs * list(range(0, m, batch_size))):
        theta, eta, rows = path[-1], schedule(t), slice(first, first + batch_size)
        Z = X_b[rows] @ theta
        slopes = 2 * (Z - Y[rows]) if h is None else h(Z) - Y[rows]
        gradient = X_b[rows].T @ (s[rows] * slopes) / len(Z)
        gradient[1:] += l2 * theta[1:]  # the intercept is not penalised
        theta = theta - eta * gradient
        theta[1:] = soft_threshold(theta[1:], eta * l1)
        path.append(theta)
    return np.array(path)
