"""Plain formulas by which the benchmarks judge any library's fit."""

import numpy as np


def residuals(model, X, y):
    return y - X @ np.ravel(model.coef_).astype(float) - np.ravel(model.intercept_)[0]


def largest_alpha(X, y):
    return float(np.abs(X.T @ (y - y.mean())).max() / len(y))


def lasso_objective(model, X, y, s, alpha):
    error = np.average(residuals(model, X, y) ** 2, weights=s)
    return error / 2 + alpha * np.abs(model.coef_).sum(dtype=float)
