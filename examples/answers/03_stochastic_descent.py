"""Answers to 03_stochastic_descent.ipynb. Paste each into its exercise's cell."""

# ruff: noqa: F821 (the answers use their notebook's names)


# %% Exercise 1
def epoch(X_b, y, theta, eta, batch_size):
    for first in range(0, len(X_b), batch_size):
        rows = X_b[first : first + batch_size]
        errors = rows @ theta - y[first : first + batch_size]
        theta = theta - eta * 2 / len(rows) * rows.T @ errors
    return theta


# %% Exercise 2
# The rate halves when t = b, so b is 100. It starts at a / b, so a is 20.
def schedule(t):
    return 20 / (t + 100)


# %% Exercise 3
# Only a noisy gradient needs a falling rate. The last schedule falls so fast that all
# its rates add up to 0.1: one step's worth of the others.
endings = {
    "batch_size=100, rate 0.1": "converges",
    "batch_size=1, rate 0.1": "bounces",
    "batch_size=1, rate 5 / (t + 50)": "converges",
    "batch_size=1, rate 0.01 * 0.9**t": "freezes",
}


# %% Exercise 4
# Small batches take more steps for the rows that they read, so they arrive first. Only
# the full batch has no noise, so only it goes on to the exact optimum.
def best(n_epochs):
    def last_excess(size):
        return excess(size, lambda t: np.full(len(t), 0.02), n_epochs)[-1]

    return min([1, 10, 100], key=last_excess)


best_batch_size = {
    "after 2 epochs": best(2),
    "after 1000 epochs": best(1000),
}
