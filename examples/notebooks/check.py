"""The checks that the notebooks call: one for each exercise, in their order.

A check prints "Correct." or "Not answered yet.", or raises `WrongAnswer` with a hint.
Reading on gives some of the answers away.
"""

from copy import deepcopy
from functools import partial, wraps

import numpy as np
from scipy import special
from sklearn import metrics
from sklearn.datasets import load_iris
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_chapter4 import (
    GDRegressor,
    ManualLasso,
    ManualLinearRegression,
    SoftmaxClassifier,
    textbook,
)


class WrongAnswer(AssertionError):
    def _render_traceback_(self):
        """Have Jupyter show the hint, and not the lines of the check."""
        return [f"Not yet. {self}"]


class _NotAnswered(Exception):
    pass


def _exercise(test):
    """Make a check from a test that raises if the answer is wrong."""

    @wraps(test)
    def check(answer):
        try:
            test(partial(_call, answer) if callable(answer) else answer)
        except _NotAnswered:
            print("Not answered yet.")
        else:
            print("Correct.")

    return check


def _call(function, *arguments):
    """Call a student's function on copies, so that it cannot change the test's data."""
    with np.errstate(all="ignore"):
        result = function(*deepcopy(arguments))
    if result is ...:
        raise _NotAnswered
    _require(result is not None, "Your function returns nothing. Is a return missing?")
    return result


def _require(condition, hint):
    if not condition:
        raise WrongAnswer(hint)


def _is_close(result, right):
    return np.allclose(result, right, rtol=1e-6, atol=1e-9)


def _compare(result, right, hint, *mistakes):
    """Each mistake is a pair: a likely wrong result, and the hint for it."""
    shape, wanted = np.shape(result), np.shape(right)
    is_one_number = np.size(result) == np.size(right) == 1
    _require(
        shape == wanted or is_one_number,
        f"Your result has shape {shape}, and should "
        + (f"have shape {wanted}." if wanted else "be one number."),
    )
    if not _is_close(result, right):
        hints = [text for wrong, text in mistakes if _is_close(result, wrong)]
        raise WrongAnswer(hints[0] if hints else hint)


def _pair(result):
    is_pair = isinstance(result, tuple | list | np.ndarray) and len(result) == 2
    _require(is_pair, "Return two things, with a comma between them.")
    return result


def _quiz(answers, key):
    """The key has the right answer and a hint for each question."""
    missing = [question for question in key if question not in answers]
    _require(not missing, f"Keep the questions as they were. Missing: {missing}")
    is_complete = True
    for question, (right, hint) in key.items():
        answer = answers[question]
        items = list(answer) if isinstance(answer, list | tuple | set) else [answer]
        if ... in items:
            is_complete = False
        elif isinstance(right, float):  # an estimate
            is_near = not isinstance(answer, str) and abs(answer / right - 1) < 0.02
            _require(is_near, f"{question}: {hint}")
        else:
            given = {str(item).lower() for item in items}
            wanted = {str(item).lower() for item in np.atleast_1d(right)}
            _require(given == wanted, f"{question}: {hint}")
    if not is_complete:
        raise _NotAnswered


def _data(m=23, n=3):
    """Return X, y and some theta, with no zero mean or unit scale to hide a slip."""
    rng = np.random.RandomState(0)
    X = rng.randn(m, n) * np.linspace(0.5, 1.5, n) + 0.7
    y = 2 - X @ rng.rand(n, 1) + rng.randn(m, 1)
    return X, y, rng.randn(n + 1, 1) / 2


def _theta(model):
    return np.vstack([model.intercept_, np.atleast_2d(model.coef_).T])


def _slopes(cost, theta):
    nudges = 1e-5 * np.eye(len(theta))[:, :, None]
    return np.array([[cost(theta + d) - cost(theta - d)] for d in nudges]) / 2e-5


def _compare_gradient(result, right, m):
    _compare(
        result,
        right,
        "That is not the slope of the cost. Use the chain rule on one row's term.",
        (-right, "The sign is wrong: the gradient points uphill."),
        (right * m, "The cost is a mean, so divide by the number of rows."),
        (right / 2, "A factor of 2 is missing. What is the derivative of a square?"),
        (right * 2, "There is a factor of 2 too many."),
    )


# 1. Linear regression


@_exercise
def mse(function):
    X, y, theta = _data()
    right = metrics.mean_squared_error(y, theta[0] + X @ theta[1:])
    _compare(
        function(X, y, theta),
        right,
        "Square each row's error, and average. Are predictions and y both columns?",
        (right * len(y), "That is the sum of the squared errors. Take their mean."),
        (np.sqrt(right), "That is the root of the MSE."),
        (right / 2, "That is half of the MSE."),
    )


@_exercise
def least_squares(function):
    X, y, _ = _data()
    right = _theta(ManualLinearRegression().fit(X, y))
    _compare(
        function(X, y),
        right,
        "This theta does not have the lowest MSE. Check both sides of the equation.",
        (np.roll(right, -1), "The intercept comes first."),
    )


@_exercise
def million_features(answers):
    key = {
        "solving grows by": (1e9, "n is multiplied by 1,000. And its cube?"),
        "a step grows by": (1e3, "m stays as it was."),
        "terabytes": (8.0, "The matrix has a row and a column for each feature."),
        "method": ("descent", "Would that many terabytes fit in a laptop?"),
    }
    _quiz(answers, key)


# 2. Batch gradient descent


@_exercise
def mse_gradient(function):
    X, y, theta = _data()
    X_b = textbook.add_bias(X)
    right = _slopes(lambda theta: np.mean((X_b @ theta - y) ** 2), theta)
    _compare_gradient(function(X_b, y, theta), right, len(y))


@_exercise
def largest_rate(function):
    for n in 1, 3:
        X, y, _ = _data(n=n)
        rate = function(textbook.add_bias(X))
        _require(np.size(rate) == 1 and rate > 0, "Return one positive number.")
        with np.errstate(all="ignore"):
            below = textbook.batch_descent(X, y, 0.995 * rate, 2000)
            above = textbook.batch_descent(X, y, 1.005 * rate, 2000)
        _require(np.abs(below).max() < 100, "Descent diverges below your limit.")
        _require(np.abs(above).max() > 100, "Descent is still stable above your limit.")


@_exercise
def scale(function):
    X_train, X_new = np.split(_data()[0], [15])
    _compare(
        function(X_train, X_new),
        StandardScaler().fit(X_train).transform(X_new),
        "Each column has a mean and a standard deviation of its own.",
        (
            StandardScaler().fit_transform(X_new),
            "The model knows only the means and deviations of the training rows.",
        ),
    )


@_exercise
def minds_units(answers):
    key = {
        "normal equation": (False, "Can the coefficient make up for the unit?"),
        "100 epochs of descent": (True, "What happens to the largest stable rate?"),
        "ridge": (True, "A smaller coefficient now does the job. Is it as costly?"),
    }
    _quiz(answers, key)


# 3. Stochastic and mini-batch descent


@_exercise
def epoch(function):
    X, y, theta = _data()
    hints = {
        len(y): "Even with all rows in one batch, the step is not that of the formula.",
        1: "Each batch should start from the theta that the one before it left.",
        5: "Use the short last batch too, and average over the rows that it has.",
    }
    for size, hint in hints.items():
        result = function(textbook.add_bias(X), y, theta, 0.05, size)
        model = GDRegressor(learning_rate=0.05, batch_size=size, sampling="cyclic")
        model.set_params(max_iter=1, tol=None).fit(X, y.ravel(), coef_init=theta)
        _compare(result, _theta(model), hint)


@_exercise
def schedule(function):
    _compare(function(0), 0.2, "The rate at t = 0, which is a / b, should be 0.2.")
    _compare(function(100), 0.1, "The rate at t = 100 should be half of the first.")
    _compare(function(900), 0.02, "It should have the form a / (t + b).")


@_exercise
def endings(answers):
    key = {
        "batch_size=100, rate 0.1": ("converges", "Has this gradient any noise?"),
        "batch_size=1, rate 0.1": ("bounces", "Do the steps ever get smaller?"),
        "batch_size=1, rate 5 / (t + 50)": ("converges", "Follow the trend."),
        "batch_size=1, rate 0.01 * 0.9**t": ("freezes", "What is the rate at t = 100?"),
    }
    _quiz(answers, key)


@_exercise
def best_batch_size(answers):
    key = {
        "after 2 epochs": (1, "How many steps has each taken by then?"),
        "after 1000 epochs": (100, "Which of them does not bounce?"),
    }
    _quiz(answers, key)


# 4. Polynomial regression and learning curves


@_exercise
def diagnosis(answers):
    key = {
        "A": ("underfits", "Compare its training error with the noise."),
        "A is helped by": (["higher degree"], "It lacks freedom, and nothing else."),
        "B": ("overfits", "Look at the gap between its two errors."),
        "B is helped by": (
            ["more rows", "lower degree", "penalty"],
            "Three of the four make it harder to follow the noise.",
        ),
    }
    _quiz(answers, key)


@_exercise
def learning_curves(function):
    X, y, _ = _data(m=40)
    sizes = [5, 12, 30]
    result = function(ManualLinearRegression(), X[:30], y[:30], X[30:], y[30:], sizes)
    training, validation = _pair(result)
    thetas = [textbook.normal_equation(X[:size], y[:size]) for size in sizes]
    squares = (textbook.add_bias(X) @ np.hstack(thetas) - y) ** 2
    _compare(
        training,
        [squares[:size, k].mean() for k, size in enumerate(sizes)],
        "The first list should hold the MSE on the rows that each fit has seen.",
    )
    _compare(
        validation,
        squares[30:].mean(axis=0),
        "The second list should hold the MSE on all the validation rows.",
    )


@_exercise
def n_columns(function):
    for n, d in (2, 2), (1, 5), (3, 4), (100, 10):
        powers = PolynomialFeatures(d, include_bias=False).fit(np.zeros((1, n)))
        right = powers.n_output_features_
        _compare(
            function(n, d),
            right,
            f"For n = {n} and d = {d} there are {right:,} columns.",
            (right + 1, "Leave out the column of ones."),
        )


@_exercise
def bias_and_variance(function):
    predictions = np.array([[1.0, 2, 9], [3, 8, 9]])
    bias, variance = _pair(function(predictions, np.array([3.0, 3, 10])))
    _compare(bias, 2, "Average over the fits, subtract the truth, and then square.")
    _compare(variance, 10 / 3, "Take the variance over the fits, at each point apart.")


# 5. Ridge regression


@_exercise
def with_penalty_rows(function):
    X, y, _ = _data()
    X_long, y_long = _pair(function(textbook.add_bias(X), y, 3.0))
    _require(len(X_long) == len(y_long), "Each new row needs a target.")
    _compare(
        np.linalg.lstsq(X_long, y_long)[0],
        textbook.ridge(X, y, 3),
        "Least squares on your data is not ridge. Is the intercept left unpenalised?",
        (textbook.ridge(X, y, 9), "Least squares squares the entries that you add."),
    )


@_exercise
def ridge_alpha(function):
    for a, m in (0.3, 20), (5.0, 7):
        hint = "Multiply the book's cost by a number that turns its mean into a sum."
        _compare(function(a, m) / m, a / 2, hint, (a, "The book halves its penalty."))


@_exercise
def best_alpha(function):
    X, y, _ = _data(m=60, n=8)
    alphas = [30, 0.01, 1000, 3, 0.3]
    for m in 10, 14, 30:
        result = function(alphas, X[:m], y[:m, 0], X[m:], y[m:, 0])
        thetas = np.hstack([textbook.ridge(X[:m], y[:m], alpha) for alpha in alphas])
        errors = np.mean((textbook.add_bias(X[m:]) @ thetas - y[m:]) ** 2, axis=0)
        _compare(
            result,
            alphas[errors.argmin()],
            "Fit to the training rows, and return the alpha of lowest validation MSE.",
            (min(alphas), "The weakest penalty always wins on the training rows."),
        )


@_exercise
def next_move(answers):
    key = {
        "C's trouble": ("bias", "Does it do well even on the rows that it has seen?"),
        "C's alpha": ("lower", "Does it need more freedom, or less?"),
        "D's trouble": ("variance", "Its training error is below the noise."),
        "D's alpha": ("raise", "Does it need more freedom, or less?"),
    }
    _quiz(answers, key)


# 6. Lasso and elastic net


@_exercise
def lasso_coefficient(function):
    for c, alpha in (3.0, 0.5), (-2.0, 0.7), (0.4, 1.0), (-0.1, 0.3):
        _compare(
            function(c, alpha),
            textbook.soft_threshold(c, alpha),
            f"With c = {c} and alpha = {alpha}, another w has a lower cost.",
        )


@_exercise
def alpha_max(function):
    X, y, _ = _data()
    for target in y.ravel(), -3 * y.ravel():
        alpha = function(X, target)
        _require(np.size(alpha) == 1 and alpha > 0, "Return one positive number.")
        above = ManualLasso(1.001 * alpha).fit(X, target).coef_
        below = ManualLasso(0.999 * alpha).fit(X, target).coef_
        _require(not above.any(), "The lasso still keeps a feature above your alpha.")
        _require(below.any(), "A smaller alpha also sets every coefficient to zero.")


@_exercise
def penalty_for(answers):
    hint = "Count each model's non-zero coefficients, in the first five and the rest."
    key = {
        "as few features as possible": ("lasso", hint),
        "all five copies, and few others": ("elastic net", hint),
        "every feature, each shrunk": ("ridge", hint),
    }
    _quiz(answers, key)


# 7. Early stopping


@_exercise
def remedies(answers):
    key = {
        "A": ("go back to the best epoch", "Its two errors are moving apart."),
        "B": ("keep going", "Look at the trend, and at the kind of descent."),
        "C": ("lower the rate", "Even its training error rises."),
    }
    _quiz(answers, key)


@_exercise
def best_epoch(function):
    cases = [
        ([5, 4, 3, 2], 2, 3),
        ([5, 3, 4, 2, 6, 7, 1], 2, 3),
        ([5, 3, 4, 2, 6, 7, 1], 3, 6),
        ([5, 3, 4, 2, 6, 7, 1], 1, 1),
        ([5, 2, 6, 4, 3, 1], 3, 1),
        ([2, 2, 2, 1], 2, 0),
    ]
    for errors, patience, right in cases:
        hint = f"For {errors} and a patience of {patience}, it is index {right}."
        _compare(function(errors, patience), right, hint)


@_exercise
def best_model(function):
    X, y, _ = _data(m=40, n=8)
    data = X[:8], y[:8, 0], X[8:], y[8:, 0]
    model = GDRegressor(learning_rate=0.05, max_iter=1, tol=None, warm_start=True)
    best = function(model, *data, 60)
    _require(hasattr(best, "coef_"), "Return a fitted model. clone drops the fit.")
    _compare(
        _theta(best),
        textbook.early_stopping(*data, 0.05, 60),
        "That is not the epoch with the lowest validation error.",
        (
            textbook.batch_descent(*data[:2], 0.05, 60),
            "That is the last epoch. Did the model that you kept go on training?",
        ),
    )


# 8. Logistic regression


@_exercise
def log_loss(function):
    X, y, theta = _data()
    X_b, y = textbook.add_bias(X), (y > 1).astype(int)
    right = metrics.log_loss(y, special.expit(X_b @ theta))
    _compare(
        function(X_b, y, theta),
        right,
        "A row adds -log(p) if its y is 1, and -log(1 - p) if its y is 0.",
        (-right, "The sign is wrong: the logarithm of a probability is negative."),
        (right * len(y), "That is the sum over the rows. Take the mean."),
    )


@_exercise
def measured_gradient(function):
    X, y, theta = _data()
    X_b, y = textbook.add_bias(X), y > 1

    def cost(theta):
        return metrics.log_loss(y, special.expit(X_b @ theta))

    right = X_b.T @ (special.expit(X_b @ theta) - y) / len(y)
    _compare(
        function(cost, theta),
        right,
        "Nudge one parameter at a time, both up and down, from the theta given.",
        (2 * right, "From theta - h to theta + h, the parameter changes by 2 * h."),
    )


@_exercise
def boundary(function):
    for intercept, slope, p in (-21.0, 13.0, 0.5), (-21.0, 13.0, 0.9), (1.0, -2.0, 0.2):
        reached = special.expit(intercept + slope * function(intercept, slope, p))
        _compare(reached, p, f"The probability at your value is {reached}, not {p}.")


@_exercise
def findings(answers):
    key = {
        "virginica: the end depends on the start": (False, "Compare the three ends."),
        "setosa: the slope settles at a final value": (False, "Try more epochs still."),
    }
    _quiz(answers, key)


# 9. Softmax regression


@_exercise
def model_for(answers):
    hint = "Does exactly one of these labels apply each time?"
    key = {
        "a song's language: English, Hindi or Zulu": ("softmax", hint),
        "a song's instruments: piano, drums, violin": ("logistic", hint),
        "a meal's allergens: nuts, milk": ("logistic", hint),
    }
    _quiz(answers, key)


@_exercise
def softmax(function):
    Z = _data(m=4)[0]
    right = special.softmax(Z, axis=1)
    _compare(function(Z), right, "Divide each row's exponentials by that row's sum.")
    shifted = Z + [[1000], [-1000], [0], [1000]]
    _compare(function(shifted), right, "Extreme scores fail. Shift each row apart.")


@_exercise
def cross_entropy(function):
    P = special.softmax(_data(m=5)[0], axis=1)
    y = np.array([2, 0, 1, 1, 2])
    right = metrics.log_loss(y, P)
    _compare(
        function(P, y),
        right,
        "Each row adds minus the logarithm of its true class's probability.",
        (right * 5, "That is the sum over the rows. Take the mean."),
        (right / 3, "Add over the classes, and average only over the rows."),
    )


@_exercise
def train(function):
    X, y = load_iris(return_X_y=True)
    seen, held = np.split(np.random.RandomState(3).permutation(150), [20])
    X = StandardScaler().fit(X[seen]).transform(X)
    cases = [
        (0.5, 20, 3, "Three epochs do not give three steps of the formula from zeros."),
        (2.0, 20, 1000, "That is not the theta of the lowest validation loss."),
        (8.0, 2, 1000, "You go on for longer than the patience allows."),
        (8.0, 3, 1000, "You stop before the patience has run out."),
    ]
    for eta, patience, max_epochs, hint in cases:
        result = function(X[seen], y[seen], X[held], y[held], eta, patience, max_epochs)
        model = SoftmaxClassifier(C=np.inf, learning_rate=eta, early_stopping=True)
        model.set_params(n_iter_no_change=patience, max_iter=max_epochs, tol=None)
        model.fit(X[seen], y[seen], X_val=X[held], y_val=y[held])
        _compare(result, _theta(model), hint)


# Counts and amounts


@_exercise
def poisson_gradient(function):
    X, y, theta = _data()
    X_b, y = textbook.add_bias(X), np.abs(y).round()
    right = _slopes(lambda t: np.mean(np.exp(X_b @ t) - y * (X_b @ t)), theta)
    _compare_gradient(function(X_b, y, theta), right, len(y))


@_exercise
def percent_change(function):
    hint = "The prediction is multiplied by exp(w * step). A factor of 1.2 is 20%."
    _compare(function(np.log(2), 3), 700, hint)
    _compare(function(-np.log(2), 2), -75, hint)


@_exercise
def expected_claims(function):
    # With one yes-or-no feature, the fit is each group's claims over its years.
    X = np.array([[0.0], [0], [1], [1]])
    claims = np.array([1, 5, 2, 22])
    years = np.array([4.0, 8, 2, 6])
    result = function(X, claims, years, X[1:3], np.array([3.0, 0.5]))
    _compare(
        np.round(result, 3),
        [1.5, 1.5],
        "Fit the claims per year, weighted by the years.",
        ([0.5, 3], "Those are claims per year. For how long is each driver insured?"),
    )


@_exercise
def dispersion(function):
    _compare(
        function(np.array([0, 4, 2, 9, 1]), np.array([1.0, 2, 2, 3, 4]), 2),
        5.75,
        "Divide each squared error by the expected count, and not by its square.",
        (3.45, "Take the number of parameters from the number of rows."),
    )
