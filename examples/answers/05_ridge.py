"""Answers to 05_ridge.ipynb. Paste each into its exercise's cell."""

# ruff: noqa: F821 (the answers use their notebook's names)


# %% Exercise 1
# A row with the root of alpha for one feature, zeros elsewhere and a target of zero
# has the squared error alpha * w**2. The intercept gets no such row.
def with_penalty_rows(X_b, y, alpha):
    extra = np.sqrt(alpha) * np.eye(X_b.shape[1])[1:]
    return np.vstack([X_b, extra]), np.vstack([y, np.zeros((len(extra), 1))])


# %% Exercise 2
# Multiplying the book's cost by m turns its mean into a sum, and moves no optimum.
def ridge_alpha(a, m):
    return m * a / 2


# %% Exercise 3
def best_alpha(alphas, X_train, y_train, X_val, y_val):
    errors = []
    for alpha in alphas:
        model = ManualRidge(alpha).fit(X_train, y_train)
        errors.append(np.mean((model.predict(X_val) - y_val) ** 2))
    return alphas[np.argmin(errors)]


# %% Exercise 4
# C cannot even fit the rows that it has seen, so it is held too tightly. D fits them
# better than the noise allows, and fails on others.
next_move = {
    "C's trouble": "bias",
    "C's alpha": "lower",
    "D's trouble": "variance",
    "D's alpha": "raise",
}
