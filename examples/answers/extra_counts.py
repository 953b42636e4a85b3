"""Answers to extra_counts.ipynb. Paste each into its exercise's cell."""

# ruff: noqa: F821 (the answers use their notebook's names)


# %% Exercise 1
# Once more it is the features times (prediction - target), averaged over the rows.
def poisson_gradient(X_b, y, theta):
    return X_b.T @ (np.exp(X_b @ theta) - y) / len(X_b)


# %% Exercise 2
# The score rises by w * step, so the prediction is multiplied by its exponential.
def percent_change(w, step):
    return 100 * (np.exp(w * step) - 1)


# %% Exercise 3
def expected_claims(X, claims, years, X_new, years_new):
    model = GLMRegressor().fit(X, claims / years, sample_weight=years)
    return model.predict(X_new) * years_new


# %% Exercise 4
def dispersion(counts, expected, n_parameters):
    return np.sum((counts - expected) ** 2 / expected) / (len(counts) - n_parameters)
