"""
Side by side with scikit-learn
==============================

Each of our models races its scikit-learn counterpart, on data that ships with
scikit-learn or is generated here. The legend explains the columns, and the rows that we
lose stay in the table. Times depend on the machine; :doc:`/performance` has careful
measurements at equal accuracy, and against more libraries.
"""

import warnings
from time import perf_counter

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.datasets import (
    load_breast_cancer,
    load_diabetes,
    load_digits,
    make_regression,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import (
    ElasticNet,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    LogisticRegressionCV,
    Ridge,
    RidgeCV,
    SGDRegressor,
)
from sklearn.metrics import accuracy_score, log_loss, mean_squared_error, r2_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_chapter4 import (
    GDRegressor,
    ManualElasticNet,
    ManualLasso,
    ManualLassoCV,
    ManualLinearRegression,
    ManualRidge,
    ManualRidgeCV,
    SoftmaxClassifier,
    SoftmaxClassifierCV,
)

LEGEND = """\
Each row fits one of our models and its scikit-learn counterpart to the same data,
with the same penalty. Each keeps its default tolerance, and ours is mostly tighter.

  ms     The time of a fit: the best of a few, after one to warm up.
  speed  Their time over ours. Above 1x we are faster, and below 1x slower.
  cost   How far their training loss plus penalty ends above ours. Both minimise
         it, so + means that they stopped short of the optimum, and - that we did.
         "same" is within a millionth, and 3x is three times ours.
  score  R2 or accuracy on a held-out quarter of the rows. Higher is better.
  *      That side warned that it had not converged.
"""
ROW = "{:<30}{:>7}{:>7}{:>7}{:>12}{:>9}{:>8}"
speeds, first_fit_delays = [], []


def split(X, y, scale=True):
    X, X_test, y, y_test = train_test_split(X, y, random_state=0)
    if scale:
        scaler = StandardScaler().fit(X)
        X, X_test = scaler.transform(X), scaler.transform(X_test)
    return X, X_test, y, y_test


def timed_fit(model, X, y):
    """Return the fitted model, the seconds of each fit, and whether it warned."""
    seconds = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        while len(seconds) < 2 or (len(seconds) < 20 and sum(seconds[1:]) < 0.2):
            model, start = clone(model), perf_counter()
            model.fit(X, y)
            seconds.append(perf_counter() - start)
    return model, seconds, any(w.category is ConvergenceWarning for w in caught)


def last_step(model):
    return model.best_estimator_[-1] if isinstance(model, GridSearchCV) else model


def alpha_of(model):
    model = last_step(model)
    if hasattr(model, "alpha_"):
        return model.alpha_
    if is_classifier(model):  # the single fits keep their default, C = 1
        return 1 / np.ravel(getattr(model, "C_", 1))[0]
    return getattr(model, "alpha", 0)


def cost(model, ours, X, y):
    """Return the cost that `ours` documents, for either model of the pair."""
    w, ours, alpha, m = last_step(model).coef_, last_step(ours), alpha_of(ours), len(y)
    ratio = getattr(ours, "l1_ratio", 0)
    penalty = ratio * np.abs(w).sum() + (1 - ratio) * np.sum(w**2) / 2
    if is_classifier(ours):
        return log_loss(y, model.predict_proba(X)) + alpha / m * penalty
    if isinstance(ours, ManualRidge | ManualRidgeCV):  # these penalise a sum of errors
        alpha /= m
    return mean_squared_error(y, model.predict(X)) / 2 + alpha * penalty


def as_excess(ratio):
    if abs(ratio - 1) < 1e-6:
        return "same"
    return f"{100 * (ratio - 1):+.2g}%" if ratio < 1.99 else f"{ratio:.2g}x"


def compare(title, data, ours, theirs):
    X, X_test, y, y_test = data
    fits = [timed_fit(model, X, y) for model in (ours, theirs)]
    (ours, our_seconds, _), (theirs, _, _) = fits
    best = [min(seconds[1:]) for _, seconds, _ in fits]
    speeds.append(best[1] / best[0])
    first_fit_delays.append(our_seconds[0] - best[0])
    times = [f"{1000 * seconds:.{int(seconds < 0.1)}f}" for seconds in best]
    excess = as_excess(cost(theirs, ours, X, y) / cost(ours, ours, X, y))
    if not np.isclose(alpha_of(ours), alpha_of(theirs)):
        excess = "other alpha"  # so the two costs cannot be compared
    scores, metric = [], accuracy_score if is_classifier(ours) else r2_score
    for model, _, has_warned in fits:
        score = metric(y_test, model.predict(X_test))
        digits = ".4f" if score > -10 else ".0e"
        scores.append(f"{score:{digits}}{'*' if has_warned else ' '}")
    row = ROW.format(f"  {title}", *times, f"{speeds[-1]:.1f}x", excess, *scores)
    print(row, flush=True)


def search(model, **grid):
    pipeline = Pipeline([("scale", StandardScaler()), ("model", model)])
    grid = {f"model__{name}": values for name, values in grid.items()}
    return GridSearchCV(pipeline, grid, cv=3)


X, y = load_diabetes(return_X_y=True, scaled=False)
raw_diabetes = split(X, y, scale=False)
products = PolynomialFeatures(2, interaction_only=True, include_bias=False)
diabetes = split(products.fit_transform(StandardScaler().fit_transform(X)), y)
raw_products = split(products.fit_transform(X), y, scale=False)
cancer = split(*load_breast_cancer(return_X_y=True))
raw_cancer = split(*load_breast_cancer(return_X_y=True), scale=False)
digits = split(*load_digits(return_X_y=True))
years = np.linspace(1990, 2025, 200)
trend = (years - 2005) ** 2 / 50 + np.random.default_rng(0).normal(size=200)
raw_years = split(years[:, None] ** [1, 2, 3], trend, scale=False)
large = split(*make_regression(80_000, 100, noise=100, random_state=0))

print(LEGEND)
print(ROW.format("", "our", "their", "", "their", "our ", "their "))
print(ROW.format("", "ms", "ms", "speed", "cost", "score ", "score "))

print("\nScaled features, one fit (diabetes with products of features, 331 x 55)")
compare("Least squares", diabetes, ManualLinearRegression(), LinearRegression())
compare("Ridge", diabetes, ManualRidge(10), Ridge(10))
compare("Lasso", diabetes, ManualLasso(1), Lasso(1))
compare("Elastic net", diabetes, ManualElasticNet(0.1), ElasticNet(0.1))
compare(
    "Logistic (cancer, 426 x 30)",
    cancer,
    SoftmaxClassifier(),
    LogisticRegression(),
)
compare(
    "Softmax (digits, 1,347 x 64)",
    digits,
    SoftmaxClassifier(),
    LogisticRegression(),
)

print("\nThe same data, searching the same grid by cross-validation")
alphas = np.geomspace(0.1, 1e4, 50)
compare("Ridge, 50 alphas", diabetes, ManualRidgeCV(alphas), RidgeCV(alphas))
alphas = np.geomspace(0.1, 50, 50)
compare(
    "Lasso, 50 alphas", diabetes, ManualLassoCV(alphas=alphas), LassoCV(alphas=alphas)
)
grid = {"Cs": np.geomspace(1e-3, 1e3, 13), "scoring": "neg_log_loss"}
for title, data in ("Logistic, 13 alphas", cancer), ("Softmax, 13 alphas", digits):
    compare(title, data, SoftmaxClassifierCV(**grid), LogisticRegressionCV(**grid))
# A pipeline in GridSearchCV. Both sides run 100 epochs, on random draws of their own,
# and scikit-learn's eta0 is twice the book's learning rate.
rates, alphas = np.array([0.0001, 0.0003, 0.001]), [0.1, 0.3, 1.0]
budget = {"max_iter": 100, "tol": None, "random_state": 0}
compare(
    "Stochastic, rate and alpha",
    diabetes,
    search(GDRegressor(batch_size=1, **budget), learning_rate=rates, alpha=alphas),
    search(
        SGDRegressor(learning_rate="constant", **budget), eta0=2 * rates, alpha=alphas
    ),
)

print("\nMore rows (generated, 60,000 x 100)")
compare("Ridge", large, ManualRidge(), Ridge())
compare("Lasso, 100 alphas", large, ManualLassoCV(alphas=100, eps=1e-3), LassoCV())

print("\nRaw units, with no scaler in front")
compare(
    "Cubic in calendar years", raw_years, ManualLinearRegression(), LinearRegression()
)
compare(
    "Least squares (products)",
    raw_products,
    ManualLinearRegression(),
    LinearRegression(),
)
compare("Lasso (products)", raw_products, ManualLasso(1), Lasso(1))
compare(
    "Stochastic (diabetes)",
    raw_diabetes,
    GDRegressor(batch_size=1, random_state=0),
    SGDRegressor(alpha=0, random_state=0),
)
compare("Logistic (cancer)", raw_cancer, SoftmaxClassifier(), LogisticRegression())

wins, delay = sum(speed > 1 for speed in speeds), sum(first_fit_delays)
print(f"\nOurs was faster in {wins} of {len(speeds)} rows.")
print(f"Our warm-up fits took {delay:.1f} s longer in all, mostly to compile or load")
print("a few loops. Those are compiled once, and then kept on disk.")
