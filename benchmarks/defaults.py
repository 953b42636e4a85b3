"""Default against default: what a user feels after changing the class name."""

from functools import partial

import datasets
from objectives import largest_alpha
from races import Peer, Race, Row, Skipped, fitting
from sklearn import linear_model as sk
from sklearn.model_selection import GridSearchCV

import sklearn_chapter4 as ours

RATES = 0.001, 0.01, 0.1
ALPHAS = 1e-4, 1e-2, 1.0


def race(mine, theirs, X, y, target=None):
    return Race(
        fitting(mine, X, y), [Peer("scikit-learn", fitting(theirs, X, y), target)]
    )


def drop_in(name, X, y):
    return race(getattr(ours, f"Manual{name}")(), getattr(sk, name)(), X, y)


def single_fit(name, l1_ratio, X, y):
    alpha = largest_alpha(X, y) / l1_ratio / 100
    return race(getattr(ours, f"Manual{name}")(alpha), getattr(sk, name)(alpha), X, y)


def stochastic(X, y):
    theirs = sk.SGDRegressor(alpha=1e-4, random_state=0)
    optimum = ours.ManualRidge(1e-4 * len(y)).fit(X, y)
    if theirs.fit(X, y).score(X, y) < optimum.score(X, y) - 0.01:
        raise Skipped("SGDRegressor ends more than 0.01 below the optimal R^2")
    mine = ours.GDRegressor(batch_size=1, alpha=1e-4, random_state=0)
    return race(mine, theirs, X, y)


def l2_classifier(X, y):
    return race(ours.SoftmaxClassifier(), sk.LogisticRegression(), X, y)


def l1_classifier(X, y):
    theirs = sk.LogisticRegression(l1_ratio=1, solver="liblinear", random_state=0)
    return race(ours.SoftmaxClassifier(l1_ratio=1), theirs, X, y)


def rate_search(batch_size):
    """SGDRegressor halves the squared error, so it takes twice the rate."""
    mine = GridSearchCV(
        ours.GDRegressor(batch_size=batch_size, random_state=0),
        {"learning_rate": RATES, "alpha": ALPHAS},
    )
    theirs = GridSearchCV(
        sk.SGDRegressor(random_state=0),
        {"eta0": [2 * rate for rate in RATES], "alpha": ALPHAS},
    )
    search = race(mine, theirs, *datasets.regression(1000, 10, 5), target=1)
    search.remark = lambda outcome: f"best R^2 {outcome.ours.result.best_score_:.4f}"
    return search


def on_table(make, name):
    return lambda: make(*datasets.load(name))


REGRESSORS = {
    "least-squares": partial(drop_in, "LinearRegression"),
    "ridge": partial(drop_in, "Ridge"),
    "lasso": partial(single_fit, "Lasso", 1.0),
    "net": partial(single_fit, "ElasticNet", 0.5),
    "ridge-cv": partial(drop_in, "RidgeCV"),
    "lasso-cv": partial(drop_in, "LassoCV"),
    "net-cv": partial(drop_in, "ElasticNetCV"),
    "stochastic": stochastic,
}
HEADINGS = {
    "least-squares": "Least squares",
    "ridge": "Ridge",
    "lasso": "Lasso",
    "net": "Elastic net",
    "ridge-cv": "Ridge search",
    "lasso-cv": "Lasso search",
    "net-cv": "Elastic net search",
    "stochastic": "Stochastic descent",
    "l2": "L2 penalty",
    "l1": "L1 penalty",
}
REGRESSION_TABLES = (
    "diabetes diabetes^2 diabetes^3 parabola^10 parabola^90 california california^2 "
    "california^3 california-bins california-splines golub"
).split()
TWO_CLASSES = ["cancer", "cancer^2", "golub", "news20-binary"]
MORE_CLASSES = ["iris", "wine", "standardised-digits", "standardised-letter"]

ROWS = [
    Row("regressors", model, data, on_table(make, data))
    for data in REGRESSION_TABLES
    for model, make in REGRESSORS.items()
]
ROWS += [
    Row("classifiers", model, data.removeprefix("standardised-"), on_table(make, data))
    for model, make, tables in (
        ("l2", l2_classifier, MORE_CLASSES + TWO_CLASSES),
        ("l1", l1_classifier, TWO_CLASSES),
    )
    for data in tables
]
ROWS += [
    Row("rate-search", "batch-search", "1000x10", partial(rate_search, None)),
    Row("rate-search", "stochastic-search", "1000x10", partial(rate_search, 1)),
]
