"""
Side by side with scikit-learn
==============================

Each of our models and its scikit-learn counterpart go through the same pipeline, on the
diabetes data (with pairwise products, scaled) and the digits (scaled). Tolerances keep
their defaults, and scikit-learn gets a higher ``max_iter``. Stochastic descent runs for
100 epochs on both sides.

The table has a row for each model:

- **score**: R² or accuracy on the held-out quarter of the rows.
- **objective**: what the model minimises, on the training rows; lower is better. Two
  rows are comparable when they have the same alpha.
- **coef diff**: the largest difference between the pair's coefficients.
- **fit ms**: the whole pipeline or search, after a warm-up that compiles our loops.

Notice that the ridge pairs agree to rounding. The lasso, elastic net and softmax pairs
differ a little, because scikit-learn's default tolerance stops sooner. The stochastic
pair draws different rows, so it agrees only roughly.
"""

from time import perf_counter

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_diabetes, load_digits
from sklearn.linear_model import (
    ElasticNet,
    Lasso,
    LassoCV,
    LogisticRegression,
    Ridge,
    RidgeCV,
    SGDRegressor,
)
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_chapter4 import (
    GDRegressor,
    ManualElasticNet,
    ManualLasso,
    ManualLassoCV,
    ManualRidge,
    ManualRidgeCV,
    SoftmaxClassifier,
)

diabetes = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
digits = train_test_split(*load_digits(return_X_y=True), random_state=0)
ROW = "{:<20}{:<26}{:>8}{:>14}{:>11}{:>8}"


def pipeline(model):
    steps = [("scale", StandardScaler()), ("model", model)]
    if not is_classifier(model):
        # No squares: that of the two-valued sex would duplicate it once scaled, and
        # the lasso's coefficients would not be unique.
        steps.insert(
            0,
            (
                "powers",
                PolynomialFeatures(2, interaction_only=True, include_bias=False),
            ),
        )
    return Pipeline(steps)


def search(model, **grid):
    grid = {f"model__{name}": values for name, values in grid.items()}
    return GridSearchCV(pipeline(model), grid, cv=3)


def objective(fitted, X, y):
    """Return the documented objective, and the settings that it depends on."""
    model, w = fitted[-1], fitted[-1].coef_
    if is_classifier(model):  # both keep their default penalty
        penalty = np.sum(w**2) / (2 * len(y))
        return log_loss(y, fitted.predict_proba(X)) + penalty, "C=1"
    error = mean_squared_error(y, fitted.predict(X))
    alpha = model.alpha_ if hasattr(model, "alpha_") else model.alpha
    settings = f"alpha={alpha:.3g}"
    if isinstance(model, ManualRidge | ManualRidgeCV | Ridge | RidgeCV):
        return len(y) * error + alpha * w @ w, settings
    if isinstance(model, GDRegressor):
        return error + alpha * w @ w, f"{settings} rate={model.learning_rate}"
    if isinstance(model, SGDRegressor):  # its own objective is half of this
        return error + alpha * w @ w, f"{settings} eta0={model.eta0}"
    ratio = getattr(model, "l1_ratio", 1.0)
    penalty = ratio * np.abs(w).sum() + (1 - ratio) * w @ w / 2
    return error / 2 + alpha * penalty, settings


def compare(data, *pair):
    X, X_test, y, y_test = data
    rows, coefs = [], []
    for estimator in pair:
        if not isinstance(estimator, GridSearchCV):
            estimator = pipeline(estimator)
        clone(estimator).fit(X, y)
        start = perf_counter()
        estimator.fit(X, y)
        milliseconds = f"{1000 * (perf_counter() - start):.0f}"
        fitted = getattr(estimator, "best_estimator_", estimator)
        value, settings = objective(fitted, X, y)
        score = f"{fitted.score(X_test, y_test):.4f}"
        name = type(fitted[-1]).__name__
        rows.append(([name, settings, score, f"{value:#.9g}"], milliseconds))
        coefs.append(fitted[-1].coef_)
    differences = f"{np.abs(coefs[0] - coefs[1]).max():.1e}", ""
    for (cells, milliseconds), difference in zip(rows, differences, strict=True):
        print(ROW.format(*cells, difference, milliseconds), flush=True)


print(ROW.format("model", "settings", "score", "objective", "coef diff", "fit ms"))
print("\nDiabetes, one fit")
compare(diabetes, ManualRidge(10), Ridge(10))
compare(diabetes, ManualLasso(1), Lasso(1, max_iter=10_000))
compare(diabetes, ManualElasticNet(0.1), ElasticNet(0.1, max_iter=10_000))

print("\nDiabetes, GridSearchCV over learning rate and alpha (eta0 is twice the rate)")
rates, alphas = [0.0001, 0.0003, 0.001], [0.1, 0.3, 1.0]
budget = {"max_iter": 100, "tol": None, "random_state": 0}
compare(
    diabetes,
    search(GDRegressor(batch_size=1, **budget), learning_rate=rates, alpha=alphas),
    search(
        SGDRegressor(learning_rate="constant", **budget),
        eta0=[2 * rate for rate in rates],
        alpha=alphas,
    ),
)

print("\nDiabetes, built-in search over the same 50 alphas")
alphas = np.geomspace(0.1, 1e4, 50)
compare(diabetes, ManualRidgeCV(alphas), RidgeCV(alphas))
alphas = np.geomspace(0.1, 50, 50)
compare(diabetes, ManualLassoCV(alphas=alphas), LassoCV(alphas=alphas, max_iter=10_000))

print("\nDigits, one fit")
compare(digits, SoftmaxClassifier(), LogisticRegression(max_iter=10_000))
