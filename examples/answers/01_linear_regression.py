"""Answers to 01_linear_regression.ipynb. Paste each into its exercise's cell."""

# ruff: noqa: F821 (the answers use their notebook's names)


# %% Exercise 1
def mse(X, y, theta):
    errors = textbook.add_bias(X) @ theta - y
    return np.mean(errors**2)


# %% Exercise 2
def least_squares(X, y):
    X_b = textbook.add_bias(X)
    return np.linalg.solve(X_b.T @ X_b, X_b.T @ y)


# %% Exercise 3
# There are 1,000 times as many features, and X_b.T @ X_b has n by n entries. Descent
# needs only one row at a time, and the n parameters.
million_features = {
    "solving grows by": 1000**3,
    "a step grows by": 1000,
    "terabytes": 8 * (10**6) ** 2 / 10**12,
    "method": "descent",
}
