"""Answers to 02_batch_descent.ipynb. Paste each into its exercise's cell."""

# ruff: noqa: F821 (the answers use their notebook's names)


# %% Exercise 1
def mse_gradient(X_b, y, theta):
    return 2 / len(X_b) * X_b.T @ (X_b @ theta - y)


# %% Exercise 2
# The distance shrinks while 1 - 2 * eta * eigenvalue is above -1, and that must hold
# for every eigenvalue. The limit is 0.4843 on the lesson's data, and 0.0081 once x is
# multiplied by 10.
def largest_rate(X_b):
    return 1 / np.linalg.eigvalsh(X_b.T @ X_b / len(X_b)).max()


# %% Exercise 3
# The same value must always become the same number, so new rows are scaled by the
# training rows' means and deviations, and never by their own.
def scale(X_train, X_new):
    return (X_new - X_train.mean(axis=0)) / X_train.std(axis=0)


# %% Exercise 4
# The normal equation divides the coefficient by 1,000 and predicts the same. Descent
# has the same optimum too, but the old rate now diverges. Ridge hardly penalises the
# smaller coefficient, so its optimum moves.
minds_units = {
    "normal equation": False,
    "100 epochs of descent": True,
    "ridge": True,
}
