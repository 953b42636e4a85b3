"""Answers to 08_logistic_regression.ipynb. Paste each into its exercise's cell."""

# ruff: noqa: F821 (the answers use their notebook's names)


# %% Exercise 1
def log_loss(X_b, y, theta):
    p = textbook.sigmoid(X_b @ theta)
    return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))


# %% Exercise 2
def measured_gradient(cost, theta, h=1e-5):
    gradient = np.zeros(theta.shape)
    for j in range(len(theta)):
        nudge = np.zeros(theta.shape)
        nudge[j] = h
        gradient[j] = (cost(theta + nudge) - cost(theta - nudge)) / (2 * h)
    return gradient


# %% Exercise 3
# The inverse of the sigmoid is the logarithm of the odds, p / (1 - p).
def boundary(intercept, slope, p):
    return (np.log(p / (1 - p)) - intercept) / slope


# %% Exercise 4
# The log loss is convex, so it has no local minimum to be caught in. But if a boundary
# separates the classes, a steeper sigmoid is always better, and there is no minimum at
# all. A penalty gives it one.
for start in [0, 0], [30, -30], [-40, 5]:
    print(textbook.logistic_descent(X, y, 10, 4000, start).ravel())
for n_epochs in 40, 400, 4000:
    print(textbook.logistic_descent(X, iris.target == 0, 10, n_epochs).ravel())

findings = {
    "virginica: the end depends on the start": False,
    "setosa: the slope settles at a final value": False,
}
