"""The checks of notebooks 8 and 9: logistic and softmax regression."""

from functools import partial

import numpy as np
from scipy import special
from sklearn.datasets import load_iris

from sklearn_chapter4 import textbook

from ._feedback import compare, exercise
from ._quiz import Choice, quiz, true_or_false
from ._shared import (
    STOPPING_MISTAKES,
    best_and_last,
    data,
    summed,
    tables_with_bias,
    times,
)


def _log_loss_mistakes(right):
    return {
        "The sign is wrong: a probability's logarithm is negative.": times(-1, right),
        "That is the sum over the rows. Take the mean.": summed(right),
        "Use the natural logarithm, not that to base 2.": times(1 / np.log(2), right),
        "Use the natural logarithm, not that to base 10.": times(1 / np.log(10), right),
    }


# 8. Logistic regression


@exercise
def log_loss(function):
    def right(X_b, y, theta):
        return np.mean(np.logaddexp(0, X_b @ theta) - y * (X_b @ theta))

    mistakes = {
        **_log_loss_mistakes(right),
        "The rows whose y is 0 count too: each adds -log(1 - p).": (
            lambda X_b, y, theta: -np.mean(y * special.log_expit(X_b @ theta))
        ),
        "You use the probability of the wrong answer, not that of the true one.": (
            lambda X_b, y, theta: right(X_b, 1 - y, theta)
        ),
        "A flat array times a column gives an m by m matrix. Keep both as columns.": (
            lambda X_b, y, theta: right(X_b, y.ravel(), theta)
        ),
    }
    advice = "A row adds -log(p) if its y is 1, and -log(1 - p) if its y is 0."
    cases = [(X_b, (y > 1).astype(int), theta) for X_b, y, theta in tables_with_bias()]
    compare(function, cases, right, advice, mistakes)


@exercise
def measured_gradient(function):
    def right(cost, theta, h=1e-5, up=1, down=1):
        nudges = h * np.eye(len(theta))[:, :, None]
        changes = [[cost(theta + up * d) - cost(theta - down * d)] for d in nudges]
        return np.array(changes) / ((up + down) * h)

    mistakes = {
        "From theta - h to theta + h, the parameter changes by 2 * h.": times(2, right),
        "The sign is wrong: the gradient points uphill.": times(-1, right),
        "You nudge only up. Nudging both ways is more exact.": partial(right, down=0),
        "You nudge only down. Nudging both ways is more exact.": partial(right, up=0),
        "Nudge by the h that is passed in.": lambda cost, theta, h=0: right(
            cost, theta
        ),
    }
    (X_b, y, theta), (_, _, short_theta) = tables_with_bias()

    def log_loss(theta):
        return np.mean(np.logaddexp(0, X_b @ theta) - (y > 1) * (X_b @ theta))

    def cubic(theta):
        return np.sum([[1], [2]] * theta) ** 3

    # A tiny h would hide a nudge that goes one way, or is not undone.
    cases = [(log_loss, theta), (cubic, short_theta, 0.1)]
    advice = "Each entry nudges one parameter, with all others as they were given."
    compare(function, cases, right, advice, mistakes, tol=1e-4)


@exercise
def boundary(function):
    def at_score(score):
        return lambda intercept, slope, p: (score(p) - intercept) / slope

    mistakes = {
        "That is where the probability is 1/2, whatever p is.": at_score(lambda p: 0),
        "There the score is p. It is the score's sigmoid that should be p.": (
            at_score(lambda p: p)
        ),
        "There the score is log(p). The sigmoid's inverse is the log of the odds.": (
            at_score(np.log)
        ),
        "There the probability is 1 - p.": at_score(lambda p: -special.logit(p)),
        "That is the score. At what value of the feature is it reached?": (
            lambda intercept, slope, p: special.logit(p)
        ),
    }
    advice = "It is the x at which sigmoid(intercept + slope * x) equals p."
    cases = [(-21.0, 13.0, 0.5), (-21.0, 13.0, 0.9), (1.0, -2.0, 0.2)]
    compare(function, cases, at_score(special.logit), advice, mistakes)


findings = quiz(
    {
        "virginica: the end depends on the start": true_or_false(
            False, "Compare the three ends, to two decimals."
        ),
        "setosa: the slope settles at a final value": true_or_false(
            False, "Try more epochs still."
        ),
    }
)


# 9. Softmax regression

_model = partial(
    Choice,
    ["softmax", "logistic"],
    hint="Does exactly one of these labels apply each time?",
)
model_for = quiz(
    {
        "a song's language: English, Hindi or Zulu": _model("softmax"),
        "a song's instruments: piano, drums, violin": _model("logistic"),
        "a meal's allergens: nuts, milk": _model("logistic"),
    }
)


@exercise
def softmax(function):
    def shifted(by, axis=1):
        def probabilities(Z):
            exps = np.exp(Z - by(Z, axis=axis, keepdims=True))
            return exps / exps.sum(axis=1, keepdims=True)

        return probabilities

    too_large = "can leave a score so large that np.exp overflows."
    mistakes = {
        "That is right for small scores, but np.exp overflows at 1,000. Shift each row "
        "first.": shifted(lambda Z, **options: 0),
        "One shift for all rows can leave a row whose exponentials are all 0. Shift "
        "each row apart.": shifted(np.max, axis=None),
        f"Subtracting a row's minimum {too_large}": shifted(np.min),
        f"Subtracting a middling score, such as the mean, {too_large}": (
            shifted(np.mean)
        ),
        "Your columns add up to 1, and the rows should.": partial(
            special.softmax, axis=0
        ),
    }
    cases = [
        (np.array([[0.0, 1, 2], [5, 3, -1]]),),
        (np.array([[1000.0, 999], [-1000, -1002], [0, 1]]),),
        (np.array([[1000.0, -1000, 0], [0, -1000, 1000]]),),
        (np.array([[1000.0, 999, -1000, -1000, -1000]]),),
    ]
    advice = (
        "A row's exponentials, none above 1 after the shift, are divided by their sum."
    )
    compare(function, cases, partial(special.softmax, axis=1), advice, mistakes, ["P"])


def _cross_entropy(P, y):
    return -np.mean(np.log(np.take_along_axis(P, y[:, None], axis=1)))


@exercise
def cross_entropy(function):
    mistakes = {
        **_log_loss_mistakes(_cross_entropy),
        "That is K times too small. Add over the classes, and average only over the "
        "rows.": lambda P, y: _cross_entropy(P, y) / P.shape[1],
        "P[:, y] is an m by m matrix. Take one probability from each row.": (
            lambda P, y: -np.mean(np.log(P[:, y]))
        ),
        "You use each row's largest probability. Use that of its true class.": (
            lambda P, y: _cross_entropy(P, P.argmax(axis=1))
        ),
    }
    cases = [
        (special.softmax(data(m=len(y), n=max(y) + 1)[0], axis=1), np.array(y))
        for y in ([2, 0, 1, 1, 2], [3, 0, 0, 1, 2, 3, 1])
    ]
    advice = "Each row adds minus the logarithm of its true class's probability."
    compare(function, cases, _cross_entropy, advice, mistakes)


def _train(X, y, X_val, y_val, eta, patience, max_epochs, keep=None, factor=1):
    """`keep` is a faulty rule for the epoch to return, and `factor` scales the rate."""
    path = textbook.descent_path(
        X,
        textbook.one_hot(y),
        lambda t: factor * eta,
        max_epochs,
        batch_size=len(X),
        h=textbook.softmax,
    )[1:]
    log_P = special.log_softmax(textbook.add_bias(X_val) @ path, axis=2)
    losses = -log_P[:, np.arange(len(y_val)), y_val].mean(axis=1)
    return path[keep(losses, patience) if keep else best_and_last(losses, patience)[0]]


@exercise
def train(function):
    X, y = load_iris(return_X_y=True)
    seen, held = np.split(np.random.RandomState(0).permutation(150), [20])
    X = (X - X[seen].mean(axis=0)) / X[seen].std(axis=0)
    species = X[seen], y[seen], X[held], y[held]
    two_classes = X[seen, :2], y[seen] // 2, X[held, :2], y[held] // 2
    cases = [
        (*species, 0.5, 20, 3),
        (*two_classes, 0.5, 20, 3),
        # At this rate the loss zigzags, so each rule for stopping ends elsewhere.
        *((*species, 7.0, patience, 40) for patience in (1, 2, 3, 4)),
        (*species, 7.0, 3, 5),  # the epochs run out just after the best one
    ]
    mistakes = {
        "Your steps go uphill. Subtract the gradient.": partial(_train, factor=-1),
        "Your steps are twice too long. Unlike the MSE's, this gradient has no factor "
        "of 2.": partial(_train, factor=2),
        "Your steps are m times too long. The gradient is a mean over the rows.": (
            partial(_train, factor=len(seen))
        ),
        "You judge by the training rows. Measure the loss on the validation rows.": (
            lambda X, y, _, __, *settings: _train(X, y, X, y, *settings)
        ),
        "You take or judge one step fewer than max_epochs allows.": (
            lambda *case: _train(*case[:-1], case[-1] - 1)
        ),
        **{
            hint: partial(_train, keep=rule) for hint, rule in STOPPING_MISTAKES.items()
        },
    }
    advice = "Compare your steps with those of textbook.softmax_descent, one at a time."
    compare(function, cases, _train, advice, mistakes, ["theta"])
