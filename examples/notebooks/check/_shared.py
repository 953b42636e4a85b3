"""Data, and likely mistakes, that the checks of several notebooks use."""

import numpy as np

from sklearn_chapter4 import textbook


def data(m=23, n=3, seed=0):
    """Return X, y and some theta, with no zero mean or unit scale to hide a slip."""
    rng = np.random.RandomState(seed)
    X = rng.randn(m, n) * np.linspace(0.5, 1.5, n) + 0.7
    y = 2 - X @ rng.rand(n, 1) + rng.randn(m, 1)
    return X, y, rng.randn(n + 1, 1) / 2


def tables():
    """Return `data` in two shapes, so that no answer can rely on one."""
    return [data(), data(m=12, n=1)]


def tables_with_bias():
    return [(textbook.add_bias(X), y, theta) for X, y, theta in tables()]


def times(factor, right):
    """Return the mistake of being off by a constant factor."""
    return lambda *arguments: factor * right(*arguments)


def summed(right):
    """Return the mistake of adding over the first argument's rows, for averaging."""
    return lambda *arguments: len(arguments[0]) * right(*arguments)


def gradient_mistakes(right):
    return {
        "The sign is wrong: the gradient points uphill.": times(-1, right),
        "That is the slope of a sum. Divide by the number of rows.": summed(right),
        "That is half of the gradient.": times(1 / 2, right),
        "That is twice the gradient.": times(2, right),
    }


def best_and_last(errors, patience, resets=True):
    """Return the indices of the best error that early stopping sees, and of its last.

    Unless it `resets`, it goes on counting the bad epochs from before a new best.
    """
    best, lowest, waited = 0, np.inf, 0
    for last, error in enumerate(errors):
        if error < lowest:
            best, lowest, waited = last, error, 0 if resets else waited
        else:
            waited += 1
            if waited >= patience:
                break
    return best, last


# For each hint, a faulty rule from the errors and the patience to the epoch kept.
STOPPING_MISTAKES = {
    "That is the last epoch that ran, not the best. If you keep an array from the best "
    "epoch, copy it: -= would go on changing it.": (
        lambda errors, patience: best_and_last(errors, patience)[1]
    ),
    "That is the best of all the epochs. Stop once the patience has run out.": (
        lambda errors, patience: best_and_last(errors, np.inf)[0]
    ),
    "You stop one epoch later than the patience allows.": (
        lambda errors, patience: best_and_last(errors, patience + 1)[0]
    ),
    "You stop one epoch before the patience has run out.": (
        lambda errors, patience: best_and_last(errors, patience - 1)[0]
    ),
    "You stop at the first bad epoch, whatever the patience.": (
        lambda errors, patience: best_and_last(errors, 1)[0]
    ),
    "You count all bad epochs, not those in a row. Reset the count at a new best.": (
        lambda errors, patience: best_and_last(errors, patience, resets=False)[0]
    ),
}
