"""
Side by side with scikit-learn
==============================

Each of scikit-learn's models races the counterpart that
:func:`~sklearn_chapter4.from_sklearn` makes of it, on data that ships with scikit-learn
or is generated here. The legend explains the columns, and the rows that we lose stay in
the table. Times depend on the machine; :doc:`/performance` has careful measurements at
equal accuracy, and against more libraries.
"""

import signal
import warnings
from _thread import interrupt_main
from threading import Timer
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
from threadpoolctl import ThreadpoolController

from sklearn_chapter4 import ManualRidge, ManualRidgeCV, from_sklearn

LEGEND = """\
Each row fits one of our models and its scikit-learn counterpart to the same data,
with the same penalty. Each keeps its default tolerance, and ours is mostly tighter.

  ms     The time of a fit: the best of a few. Each side gets the better of one
         thread and all, since threads can slow a small fit down.
  speed  Their time over ours. Above 1x we are faster, and below 1x slower.
  cost   How far their training loss plus penalty ends above ours. Both minimise
         it, so + means that they stopped short of the optimum, and - that we did.
         "same" is within a millionth, and 3x is three times ours.
  score  R2 or accuracy on a held-out quarter of the rows. Higher is better.
  *      That side warned that it had not converged.
"""
ROW = "{:<30}{:>7}{:>7}{:>7}{:>12}{:>9}{:>8}"
speeds, first_fit_delays = [], []
threads = ThreadpoolController()
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it


def split(X, y, scale=True):
    X, X_test, y, y_test = train_test_split(X, y, random_state=0)
    if scale:
        scaler = StandardScaler().fit(X)
        X, X_test = scaler.transform(X), scaler.transform(X_test)
    return X, X_test, y, y_test


def seconds_to_fit(model, X, y):
    start = perf_counter()
    model.fit(X, y)
    return perf_counter() - start


def seconds_within(limit, model, X, y):
    """Give up at the limit: threads that fight can take hundreds of times as long."""
    alarm, start = Timer(limit, interrupt_main), perf_counter()
    try:
        alarm.start()
        seconds = seconds_to_fit(model, X, y)
        alarm.cancel()
        alarm.join()
    except KeyboardInterrupt:
        alarm.cancel()
        if (seconds := perf_counter() - start) < limit:
            raise  # that was Ctrl-C, and not the alarm
    return seconds


def best_of_a_few(measure):
    seconds = [measure()]
    while len(seconds) < 10 and sum(seconds) < 0.1:
        seconds.append(measure())
    return min(seconds)


def timed_fit(model, X, y):
    """Fit the model. Return its first and its best time, and whether it warned."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        with threads.limit(limits=1):
            first = seconds_to_fit(model, X, y)
            one = best_of_a_few(lambda: seconds_to_fit(clone(model), X, y))
        every = best_of_a_few(lambda: seconds_within(one + 0.05, clone(model), X, y))
    return first, min(one, every), any(w.category is ConvergenceWarning for w in caught)


def last_step(model):
    return model.best_estimator_[-1] if isinstance(model, GridSearchCV) else model


def alpha_of(model):
    model = last_step(model)
    if hasattr(model, "alpha_"):
        return model.alpha_
    if is_classifier(model):  # the single fits keep their default, C = 1
        return 1 / np.ravel(getattr(model, "C_", 1))[0]
    return getattr(model, "alpha", 0) if getattr(model, "penalty", 1) else 0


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


def compare(title, data, theirs, ours=None):
    X, X_test, y, y_test = data
    ours = from_sklearn(theirs) if ours is None else ours
    first, best, warned = zip(
        timed_fit(ours, X, y), timed_fit(theirs, X, y), strict=True
    )
    speeds.append(best[1] / best[0])
    first_fit_delays.append(first[0] - best[0])
    times = [f"{1000 * seconds:.{int(seconds < 0.1)}f}" for seconds in best]
    excess = as_excess(cost(theirs, ours, X, y) / cost(ours, ours, X, y))
    if not np.isclose(alpha_of(ours), alpha_of(theirs)):
        excess = "other alpha"  # so the two costs cannot be compared
    scores, metric = [], accuracy_score if is_classifier(ours) else r2_score
    for model, has_warned in zip((ours, theirs), warned, strict=True):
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
compare("Least squares", diabetes, LinearRegression())
compare("Ridge", diabetes, Ridge(10))
compare("Lasso", diabetes, Lasso(1))
compare("Elastic net", diabetes, ElasticNet(0.1))
compare("Logistic (cancer, 426 x 30)", cancer, LogisticRegression())
compare("Softmax (digits, 1,347 x 64)", digits, LogisticRegression())

print("\nThe same data, searching the same grid by cross-validation")
compare("Ridge, 50 alphas", diabetes, RidgeCV(np.geomspace(0.1, 1e4, 50)))
compare("Lasso, 50 alphas", diabetes, LassoCV(alphas=np.geomspace(0.1, 50, 50)))
grid = {"Cs": np.geomspace(1e-3, 1e3, 13), "scoring": "neg_log_loss"}
compare("Logistic, 13 alphas", cancer, LogisticRegressionCV(**grid))
compare("Softmax, 13 alphas", digits, LogisticRegressionCV(**grid))
# A pipeline in GridSearchCV. Both sides run 100 epochs, on random draws of their own,
# and scikit-learn's eta0 is twice the book's learning rate.
rates, alphas = np.array([0.0001, 0.0003, 0.001]), [0.1, 0.3, 1.0]
sgd = SGDRegressor(learning_rate="constant", max_iter=100, tol=None, random_state=0)
compare(
    "Stochastic, rate and alpha",
    diabetes,
    search(sgd, eta0=2 * rates, alpha=alphas),
    search(from_sklearn(sgd), learning_rate=rates, alpha=alphas),
)

print("\nMore rows (generated, 60,000 x 100)")
compare("Ridge", large, Ridge())
compare("Lasso, 100 alphas", large, LassoCV())

print("\nRaw units, with no scaler in front")
compare("Cubic in calendar years", raw_years, LinearRegression())
compare("Least squares (products)", raw_products, LinearRegression())
compare("Lasso (products)", raw_products, Lasso(1))
compare("Logistic (cancer)", raw_cancer, LogisticRegression())
# SGDRegressor's default rate diverges here, on either side. Ours can choose its own.
sgd = SGDRegressor(penalty=None, random_state=0)
automatic = from_sklearn(sgd).set_params(learning_rate="auto", schedule="auto")
compare("Stochastic, default rates", raw_diabetes, sgd, automatic)

wins, delay = sum(speed > 1 for speed in speeds), sum(first_fit_delays)
print(f"\nOurs was faster in {wins} of {len(speeds)} rows.")
print(f"Our first fits took {delay:.1f} s longer in all, mostly to compile or load")
print("a few loops. Those are compiled once, and then kept on disk.")
