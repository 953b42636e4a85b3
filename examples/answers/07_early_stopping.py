"""Answers to 07_early_stopping.ipynb. Paste each into its exercise's cell."""

# ruff: noqa: F821 (the answers use their notebook's names)

# %% Exercise 1
# A overfits. B's steps are noisy, and its trend is still downward. C's training error
# rises too, which in batch descent happens only when the steps overshoot.
remedies = {"A": "go back to the best epoch", "B": "keep going", "C": "lower the rate"}


# %% Exercise 2
def best_epoch(errors, patience):
    best = 0
    for epoch, error in enumerate(errors):
        if error < errors[best]:
            best = epoch
        elif epoch - best >= patience:
            break
    return best


# %% Exercise 3
from copy import deepcopy


# Without a copy, the kept model would go on training. scikit-learn's clone would copy
# the settings but not the fit.
def best_model(model, X_train, y_train, X_val, y_val, n_epochs):
    lowest = np.inf
    for _ in range(n_epochs):
        model.fit(X_train, y_train)
        error = np.mean((model.predict(X_val) - y_val) ** 2)
        if error < lowest:
            lowest = error
            best = deepcopy(model)
    return best
