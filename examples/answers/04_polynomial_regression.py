"""Answers to 04_polynomial_regression.ipynb. Paste each into its exercise's cell."""

# ruff: noqa: F821 (the answers use their notebook's names)

# %% Exercise 1
# A's two errors are close together and well above the noise, so it needs more freedom.
# B's are far apart, so it needs more data or less freedom.
diagnosis = {
    "A": "underfits",
    "A is helped by": ["higher degree"],
    "B": "overfits",
    "B is helped by": ["more rows", "lower degree", "penalty"],
}


# %% Exercise 2
def learning_curves(model, X_train, y_train, X_val, y_val, sizes):
    training, validation = [], []
    for size in sizes:
        X_seen, y_seen = X_train[:size], y_train[:size]
        model.fit(X_seen, y_seen)
        training.append(np.mean((model.predict(X_seen) - y_seen) ** 2))
        validation.append(np.mean((model.predict(X_val) - y_val) ** 2))
    return training, validation


# %% Exercise 3
import math


# There are comb(n + d, d) ways to choose d of n + 1 things with repeats. One of them
# takes the number 1 every time, and is the column of ones.
def n_columns(n, d):
    return math.comb(n + d, d) - 1


# %% Exercise 4
def bias_and_variance(predictions, truth):
    bias = predictions.mean(axis=0) - truth
    return np.mean(bias**2), np.mean(predictions.var(axis=0))
