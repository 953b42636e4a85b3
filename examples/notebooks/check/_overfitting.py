"""The checks of notebooks 4 to 7: overfitting, penalties and early stopping."""

import math
from functools import partial

import numpy as np

from sklearn_chapter4 import GDRegressor, ManualLinearRegression, textbook

from ._feedback import compare, exercise, kind_of, numbers, pair, require
from ._quiz import Choice, quiz
from ._shared import (
    STOPPING_MISTAKES,
    best_and_last,
    data,
    summed,
    tables,
    tables_with_bias,
    times,
)


def _errors(theta, X, y):
    return textbook.add_bias(X) @ theta - textbook.column(y)


def _mse(theta, X, y):
    return np.mean(_errors(theta, X, y) ** 2)


# 4. Polynomial regression and learning curves

_fault = partial(Choice, ["underfits", "overfits"])
_cures = partial(Choice, ["more rows", "higher degree", "lower degree", "penalty"])
diagnosis = quiz(
    {
        "A": _fault("underfits", "Compare its training error with the noise."),
        "A is helped by": _cures(
            ["higher degree"], "Only what gives it more freedom will clearly help."
        ),
        "B": _fault("overfits", "Look at the gap between its two errors."),
        "B is helped by": _cures(
            ["more rows", "lower degree", "penalty"],
            "Three of the four make it harder to follow the noise.",
        ),
    }
)


@exercise
def learning_curves(function):
    def right(model, X, y, X_val, y_val, sizes, cut=("fit", "training")):
        """`cut` names the steps that take only the first rows."""
        curves = []
        for size in sizes:
            fit, seen, held = (
                slice(size if step in cut else None)
                for step in ("fit", "training", "validation")
            )
            theta = np.linalg.lstsq(textbook.add_bias(X[fit]), y[fit])[0]
            training = _mse(theta, X[seen], y[seen])
            curves.append((training, _mse(theta, X_val[held], y_val[held])))
        return np.transpose(curves)

    mistakes = {
        "The training errors come first.": lambda *case: right(*case)[::-1],
        "Those are the roots of the MSEs.": lambda *case: np.sqrt(right(*case)),
        "Your training error is over all the training rows. Use only those that each "
        "fit has seen.": partial(right, cut=["fit"]),
        "Your validation error is over the first rows only. Use all of them.": (
            partial(right, cut=["fit", "training", "validation"])
        ),
        "You fit to all the training rows at every size.": (
            partial(right, cut=["training"])
        ),
    }
    X, y, _ = data(m=40)
    rows = X[:30], y[:30], X[30:], y[30:]
    cases = [
        (ManualLinearRegression(), *rows, sizes) for sizes in ([5, 12, 30], [6, 8])
    ]
    advice = "Each size has a fit of its own, and two MSEs."
    names = "the training curve", "the validation curve"
    compare(function, cases, right, advice, mistakes, names)


@exercise
def n_columns(function):
    def right(n, d):
        return sum(math.comb(n + k - 1, k) for k in range(1, d + 1))

    mistakes = {
        "Leave out the column of ones.": lambda n, d: right(n, d) + 1,
        "That counts each feature's powers, but no products.": lambda n, d: n * d,
        "That counts the columns of degree d, but not those of lower degrees.": (
            lambda n, d: math.comb(n + d - 1, d)
        ),
    }
    advice = "There are comb(k + d - 1, d) ways to choose d of k things with repeats."
    cases = [(2, 2), (1, 5), (3, 4), (100, 10)]
    compare(function, cases, right, advice, mistakes, tol=1e-12)


@exercise
def bias_and_variance(function):
    def bias(P, truth):
        return np.mean((P.mean(axis=0) - truth) ** 2)

    def variance(P, truth, **options):
        return np.mean(P.var(**{"axis": 0, **options}))

    def both(first=bias, second=variance):
        return lambda *case: (first(*case), second(*case))

    mistakes = {
        "The squared bias comes first.": both(variance, bias),
        "Square the bias at each point before you average over the points.": (
            both(lambda P, truth: np.mean(P - truth) ** 2)
        ),
        "Your first number is the whole squared error, with the variance in it. "
        "Average over the fits first.": both(
            lambda P, truth: np.mean((P - truth) ** 2)
        ),
        "Your variance is that of all the predictions. Take it at each point apart.": (
            both(second=partial(variance, axis=None))
        ),
        "Your variance is over the points. Take it over the fits, which are rows.": (
            both(second=partial(variance, axis=1))
        ),
        "Your variance divides by the number of fits less one. Use np.var's default.": (
            both(second=partial(variance, ddof=1))
        ),
    }
    cases = [
        (np.array([[1.0, 2, 9], [3, 8, 9]]), np.array([3.0, 3, 10])),
        (data(m=7, n=4)[0], np.linspace(-1, 2, 4)),
    ]
    advice = "Each is found at every point, and then averaged over the points."
    names = "the squared bias", "the variance"
    compare(function, cases, both(), advice, mistakes, names)


# 5. Ridge regression


def _ridge(X_b, y, alpha, free=1):
    """The first `free` parameters have no penalty."""
    penalty = alpha * np.diag(np.arange(X_b.shape[1]) >= free)
    return np.linalg.solve(X_b.T @ X_b + penalty, X_b.T @ textbook.column(y))


@exercise
def with_penalty_rows(function):
    def solution(X_b, y, alpha):
        names = "the longer X_b", "the longer y"
        X_long, y_long = pair(function(X_b, y, alpha), names)
        require(
            X_long.shape[1:] == X_b.shape[1:],
            f"The longer X_b should still have {X_b.shape[1]} columns, and has shape "
            f"{X_long.shape}.",
        )
        require(
            y_long.shape in [(len(X_long),), (len(X_long), 1)],
            f"Each row needs one target, but the shapes are {X_long.shape} and "
            f"{y_long.shape}.",
        )
        table = np.column_stack([X_long, y_long])
        require(np.isfinite(table).all(), "Your rows hold NaN or infinity.")
        require(
            np.array_equal(table[: len(y)], np.hstack([X_b, y])),
            "Keep the given rows as they are, at the top, and add yours below them.",
        )
        require(len(table) > len(y), "You have added no rows.")
        return np.linalg.lstsq(table[:, :-1], table[:, -1:])[0]

    mistakes = {
        "Your rows penalise the intercept too.": partial(_ridge, free=0),
        "Your rows give a penalty of alpha². Least squares squares what you add.": (
            lambda X_b, y, alpha: _ridge(X_b, y, alpha**2)
        ),
        "Your rows give a penalty of alpha², and on the intercept too.": (
            lambda X_b, y, alpha: _ridge(X_b, y, alpha**2, free=0)
        ),
    }
    cases = [(X_b, y, len(y) / 7) for X_b, y, _ in tables_with_bias()]
    advice = "The new rows' squared errors should add up to the penalty, for any theta."
    names = ["the theta that least squares finds"]
    compare(solution, cases, _ridge, advice, mistakes, names)


@exercise
def ridge_alpha(function):
    mistakes = {
        "That is twice the right alpha. The book halves its penalty.": np.multiply,
        "The book's cost has a mean where ridge has a sum, so m plays a part.": (
            lambda a, m: a / 2
        ),
        "You divide by m. What turns a mean into a sum?": lambda a, m: a / 2 / m,
    }
    advice = "Multiplying the book's whole cost by a number does not move its optimum."
    compare(function, [(0.3, 20), (5.0, 7)], lambda a, m: m * a / 2, advice, mistakes)


def _alpha_case(seed):
    """The training rows are scaled already, so scaling them again changes nothing.

    The targets are far from zero, so a penalty on the intercept changes the winner.
    """
    X, y, _ = data(m=40, n=8, seed=seed)
    X, y = (X - X[:14].mean(axis=0)) / X[:14].std(axis=0), y[:, 0] + 20
    return [30, 0.01, 1000, 3, 0.3, 100, 1, 10], X[:14], y[:14], X[14:], y[14:]


@exercise
def best_alpha(function):
    def errors(alphas, X, y, X_val, y_val, free=1, power=2):
        thetas = [_ridge(textbook.add_bias(X), y, alpha, free) for alpha in alphas]
        return [np.mean(np.abs(_errors(t, X_val, y_val)) ** power) for t in thetas]

    def right(alphas, *rows, pick=np.argmin, **options):
        return alphas[pick(errors(alphas, *rows, **options))]

    mistakes = {
        "You always return the smallest alpha, which wins on any rows that the fit has "
        "seen. Judge on others.": lambda alphas, *rows: min(alphas),
        "That is the alpha with the highest error.": partial(right, pick=np.argmax),
        "Return the alpha, not its index.": lambda *case: np.argmin(errors(*case)),
        "Return the alpha, not its error.": lambda *case: min(errors(*case)),
        "Those alphas win if the intercept is penalised too. Ridge leaves it free.": (
            partial(right, free=0)
        ),
        "Those alphas win by the absolute error. Use the MSE.": partial(right, power=1),
    }
    advice = (
        "The winner has the lowest validation MSE after a fit to the training rows."
    )
    cases = [_alpha_case(seed) for seed in (1, 4, 5, 9)]  # each has another winner
    compare(function, cases, right, advice, mistakes)


_trouble = partial(Choice, ["bias", "variance"])
_move = partial(Choice, ["raise", "lower"], hint="Does it need more freedom, or less?")
next_move = quiz(
    {
        "C's trouble": _trouble(
            "bias", "Does it do well on the rows that it has seen?"
        ),
        "C's alpha": _move("lower"),
        "D's trouble": _trouble("variance", "Its training error is below the noise."),
        "D's alpha": _move("raise"),
    }
)


# 6. Lasso and elastic net


@exercise
def lasso_coefficient(function):
    right = textbook.soft_threshold
    mistakes = {
        "A negative c should give a negative w, or zero.": (
            lambda c, alpha: abs(right(c, alpha))
        ),
        "A c below -alpha does not give zero. Work out the case w < 0 too.": (
            lambda c, alpha: max(c - alpha, 0)
        ),
        "For a small c, your w crosses zero, and so leaves the case that it assumed.": (
            lambda c, alpha: c - np.sign(c) * alpha
        ),
        "A coefficient that is not set to zero is still moved towards it.": (
            lambda c, alpha: c * (abs(c) > alpha)
        ),
    }
    advice = "The best w is where the slope is zero, or else at the corner of |w|."
    cases = [(3.0, 0.5), (-2.0, 0.7), (0.4, 1.0), (-0.1, 0.3), (0.7, 0.6), (0.0, 0.5)]
    compare(function, cases, right, advice, mistakes, ["w"], tol=1e-3)


@exercise
def alpha_max(function):
    def slopes(X, y):
        return X.T @ (y - y.mean()) / len(y)

    def right(X, y):
        return np.abs(slopes(X, y)).max()

    mistakes = {
        "That holds for an intercept of zero. Here the intercept is the mean of y.": (
            lambda X, y: np.abs(X.T @ y).max() / len(y)
        ),
        "That is m times too large. The cost is half of a mean.": summed(right),
        "That is twice too large. The cost is half of the MSE.": times(2, right),
        "A slope may be negative, and it is its size that counts.": (
            lambda X, y: slopes(X, y).max()
        ),
        "That is the gentlest slope, and the others' coefficients would still move. "
        "Take the steepest.": lambda X, y: np.abs(slopes(X, y)).min(),
    }
    advice = "It is the size of the steepest slope, at coefficients of zero."
    cases = [(X, factor * y.ravel()) for X, y, _ in tables() for factor in (1, -3)]
    cases += [(np.roll(X, -1, axis=1), y) for X, y in cases]  # another column decides
    compare(function, cases, right, advice, mistakes, tol=1e-3)


_penalty = partial(
    Choice,
    ["ridge", "lasso", "elastic net"],
    hint="Count each model's non-zero coefficients, in the first five and the rest.",
)
penalty_for = quiz(
    {
        "as few features as possible": _penalty("lasso"),
        "all five copies, and few others": _penalty("elastic net"),
        "every feature, each shrunk": _penalty("ridge"),
    }
)


# 7. Early stopping

_remedy = partial(Choice, ["lower the rate", "go back to the best epoch", "keep going"])
remedies = quiz(
    {
        "A": _remedy("go back to the best epoch", "Its two errors are moving apart."),
        "B": _remedy("keep going", "Look at the trend, and at the kind of descent."),
        "C": _remedy("lower the rate", "Even its training error rises."),
    }
)


@exercise
def best_epoch(function):
    def right(errors, patience):
        return best_and_last(errors, patience)[0]

    mistakes = {
        **STOPPING_MISTAKES,
        "Indices count from 0.": lambda *case: right(*case) + 1,
        "Return the index, not the error.": lambda *case: case[0][right(*case)],
        "An error that equals the best does not beat it.": (
            lambda errors, patience: right(
                errors - np.arange(len(errors)) / 99, patience
            )
        ),
    }
    cases = [
        ([5, 4, 3, 2], 2),
        ([5, 3, 4, 2, 6, 7, 1], 1),
        ([5, 3, 4, 2, 6, 7, 1], 2),
        ([5, 3, 4, 2, 6, 7, 1], 3),
        ([5, 2, 6, 4, 3, 1], 3),
        ([5, 6, 4, 7, 3, 8, 2], 2),
        ([5, 3, 4], 3),
        ([2, 2, 2, 1], 2),
    ]
    advice = "An epoch is bad unless it beats all those before it."
    compare(function, cases, right, advice, mistakes, ["the index"])


@exercise
def best_model(function):
    # The validation error dips at epoch 3, rises, and is lowest at epoch 21.
    X, y, _ = data(m=40, n=8, seed=9)
    rows = X[:8], y[:8, 0], X[8:], y[8:, 0]
    path = textbook.descent_path(X[:8], y[:8], lambda t: 0.05, 50, batch_size=8)[1:]
    errors = [_mse(theta, *rows[2:]) for theta in path]

    def epoch_returned(n_epochs):
        model = GDRegressor(learning_rate=0.05, max_iter=1, tol=None, warm_start=True)
        best = function(model, *rows, n_epochs)
        is_model = isinstance(best, GDRegressor)
        require(is_model, f"Return just the model. Your result is {kind_of(best)}.")
        require(
            hasattr(best, "coef_") and hasattr(best, "intercept_"),
            "Your model is not fitted. copy.deepcopy keeps a fit, and clone does not.",
        )
        theta = np.append(numbers(best.intercept_), numbers(best.coef_))
        is_epoch = [len(t) == len(theta) and np.allclose(t.T, theta) for t in path]
        require(
            any(is_epoch),
            "That is not the model of any epoch. An epoch is one call of "
            "model.fit(X_train, y_train).",
        )
        return np.argmax(is_epoch) + 1

    mistakes = {
        "That is always the last epoch's model. Judge by the validation error, and "
        "keep a copy, since the model itself goes on training.": lambda n: n,
        "That is the epoch of highest error.": lambda n: np.argmax(errors[:n]) + 1,
        "You stop at the first rise of the error, but a later epoch is better.": (
            lambda n: best_and_last(errors[:n], patience=1)[0] + 1
        ),
    }
    compare(
        epoch_returned,
        [(40,), (21,), (20,), (1,)],
        lambda n: np.argmin(errors[:n]) + 1,
        "The best of the n_epochs has the lowest validation MSE.",
        mistakes,
        ["the epoch of the model, counted from 1,"],
    )
