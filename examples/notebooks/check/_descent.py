"""The checks of notebooks 1 to 3: least squares and gradient descent."""

from functools import partial

import numpy as np

from sklearn_chapter4 import textbook

from ._feedback import compare, exercise
from ._quiz import Choice, Estimate, quiz, true_or_false
from ._shared import data, gradient_mistakes, summed, tables, tables_with_bias, times

# 1. Linear regression


@exercise
def mse(function):
    def errors(X, y, theta):
        return theta[0] + X @ theta[1:] - y

    def right(*case):
        return np.mean(errors(*case) ** 2)

    mistakes = {
        "That is the sum of the squared errors. Take their mean.": summed(right),
        "That is half of the MSE.": times(1 / 2, right),
        "That is the root of the MSE.": lambda *case: np.sqrt(right(*case)),
        "That is the mean absolute error. Square the errors.": (
            lambda *case: np.mean(np.abs(errors(*case)))
        ),
        "That is the square of the mean error. Square first, and then average.": (
            lambda *case: np.mean(errors(*case)) ** 2
        ),
        "A flat array minus a column gives an m by m matrix. Keep both as columns.": (
            lambda X, y, theta: right(X, y.ravel(), theta)
        ),
        "Your predictions lack the intercept, theta[0].": (
            lambda X, y, theta: right(X, y + theta[0], theta)
        ),
    }
    compare(function, tables(), right, "The MSE is the mean squared error.", mistakes)


@exercise
def least_squares(function):
    right = textbook.normal_equation
    mistakes = {
        "That is a fit without an intercept. Add the column of ones.": (
            lambda X, y: np.linalg.lstsq(X, y)[0]
        ),
        "The intercept comes first.": lambda X, y: np.roll(right(X, y), -1),
    }
    advice = "The column theta solves X_b.T @ X_b @ theta = X_b.T @ y."
    compare(function, [(X, y) for X, y, _ in tables()], right, advice, mistakes)


million_features = quiz(
    {
        "solving grows by": Estimate(1e9, "n is multiplied by 1,000. And its cube?"),
        "a step grows by": Estimate(1e3, "n is multiplied by 1,000, and m is not."),
        "terabytes": Estimate(
            8, "There are n by n numbers of 8 bytes, and a terabyte has 10**12 bytes."
        ),
        "method": Choice(
            ["normal equation", "descent"],
            "descent",
            "Would that many terabytes fit in a laptop?",
        ),
    }
)


# 2. Batch gradient descent


def _gradient(X_b, y, theta):
    return 2 * np.mean(X_b * (X_b @ theta - y), axis=0)[:, None]


@exercise
def mse_gradient(function):
    advice = "The chain rule gives each row's term, and the gradient is their mean."
    mistakes = gradient_mistakes(_gradient)
    compare(function, tables_with_bias(), _gradient, advice, mistakes)


@exercise
def largest_rate(function):
    def right(X_b):
        return len(X_b) / np.linalg.norm(X_b, 2) ** 2

    mistakes = {
        "That is the limit for the smallest eigenvalue. All of them must be stable.": (
            lambda X_b: len(X_b) / np.linalg.norm(X_b, -2) ** 2
        ),
        "That is twice the limit. Note the 2 in 1 - 2 * eta * eigenvalue.": (
            times(2, right)
        ),
        "That is half the limit. A factor from -1 to 0 also shrinks the distance.": (
            times(1 / 2, right)
        ),
        "That is m times too small. Take the eigenvalues of X_b.T @ X_b / m.": (
            lambda X_b: right(X_b) / len(X_b)
        ),
    }
    advice = "At the limit, 1 - 2 * eta * eigenvalue reaches -1 for some eigenvalue."
    cases = [(X_b,) for X_b, _, _ in tables_with_bias()]
    compare(function, cases, right, advice, mistakes, tol=2e-3)  # it may be measured


@exercise
def scale(function):
    def right(X_train, X_new, spread=np.std, axis=0):
        return (X_new - X_train.mean(axis=axis)) / spread(X_train, axis=axis)

    mistakes = {
        "That scales the new rows by their own means and deviations. The model knows "
        "only those of the training rows.": lambda _, X_new: right(X_new, X_new),
        "The new rows have a part in your means and deviations. The model knows only "
        "those of the training rows.": lambda *both: right(np.vstack(both), both[1]),
        "That is X_train, scaled. Return X_new.": lambda X, _: right(X, X),
        "Each column has a mean and a standard deviation of its own.": (
            partial(right, axis=None)
        ),
        "You divide by the variance. Divide by its root, the standard deviation.": (
            partial(right, spread=np.var)
        ),
        "Your deviation divides by m - 1, as with ddof=1. The model was trained with "
        "np.std's, which divides by m.": partial(right, spread=partial(np.std, ddof=1)),
        "Subtract the mean, too.": lambda X, X_new: X_new / X.std(axis=0),
    }
    advice = "New rows go through the same shift and division as the training rows."
    cases = [np.split(X, [9]) for X, _, _ in tables()]
    compare(function, cases, right, advice, mistakes)


minds_units = quiz(
    {
        "normal equation": true_or_false(
            False, "Can the coefficient make up for the unit?"
        ),
        "100 epochs of descent": true_or_false(
            True, "What happens to the largest stable rate?"
        ),
        "ridge": true_or_false(
            True, "A smaller coefficient now does the job. Is it as costly?"
        ),
    }
)


# 3. Stochastic and mini-batch descent


@exercise
def epoch(function):
    def right(X_b, y, theta, eta, size, divisor=None, is_stale=False):
        start = theta
        for first in range(0, len(y), size):
            rows, targets = X_b[first : first + size], y[first : first + size]
            gradient = _gradient(rows, targets, start if is_stale else theta)
            theta = theta - eta * gradient * len(rows) / (divisor or len(rows))
        return theta

    def at_rate(factor):
        return lambda X_b, y, theta, eta, size: right(X_b, y, theta, factor * eta, size)

    def up_to(end):
        return lambda X_b, y, theta, eta, size: right(
            X_b[: end(size)], y[: end(size)], theta, eta, size
        )

    X, y, theta = data()
    mistakes = {
        "Your steps are half of the formula's, which has a factor of 2.": at_rate(0.5),
        "Your steps go uphill. Subtract the gradient.": at_rate(-1),
        "You divide by batch_size, but the last batch may have fewer rows.": (
            lambda *case: right(*case, divisor=case[-1])
        ),
        "You divide by the number of all rows. Average over the batch's own.": (
            partial(right, divisor=len(y))
        ),
        "You add up the rows of a batch. Take their mean.": partial(right, divisor=1),
        "Each batch should start from the theta that the one before it left.": (
            partial(right, is_stale=True)
        ),
        "You skip the short last batch.": up_to(lambda size: len(y) // size * size),
        "You use only the first batch.": up_to(lambda size: size),
    }
    advice = "Each batch, in the order given, takes one step of the formula."
    rates_and_sizes = (0.05, len(y)), (0.02, 1), (0.05, 5)
    cases = [(textbook.add_bias(X), y, theta, *pair) for pair in rates_and_sizes]
    compare(function, cases, right, advice, mistakes)


@exercise
def schedule(function):
    mistakes = {
        "That halves every 100 steps, so it is not of the form a / (t + b).": (
            lambda t: 0.2 * 0.5 ** (t / 100)
        ),
        "That is a straight line, not a / (t + b).": lambda t: 0.2 - t / 1000,
    }
    advice = "a / (t + b) starts at a / b, and has halved when t equals b."
    cases = [(0,), (100,), (7,), (900,)]
    compare(function, cases, lambda t: 20 / (t + 100), advice, mistakes, ["the rate"])


_ending = partial(Choice, ["converges", "bounces", "freezes"])
endings = quiz(
    {
        "batch_size=100, rate 0.1": _ending(
            "converges", "This gradient has no noise. How near zero is the last excess?"
        ),
        "batch_size=1, rate 0.1": _ending("bounces", "Do the steps ever get smaller?"),
        "batch_size=1, rate 5 / (t + 50)": _ending(
            "converges", "Compare the level around epoch 20 with that around epoch 200."
        ),
        "batch_size=1, rate 0.01 * 0.9**t": _ending(
            "freezes", "What is the rate at t = 100?"
        ),
    }
)

_size = partial(Choice, [1, 10, 100])
best_batch_size = quiz(
    {
        "after 2 epochs": _size(1, "How many steps has each taken by then?"),
        "after 1000 epochs": _size(100, "Which of them does not bounce?"),
    }
)
