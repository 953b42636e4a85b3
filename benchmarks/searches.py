"""Searches for alpha, against glmnet on the same data, grid and five folds."""

from functools import partial

import datasets
import glmnet
import numpy as np
from defaults import REGRESSION_TABLES
from objectives import largest_alpha
from races import Peer, Race, Row, Skipped, fitting
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import KFold, StratifiedKFold

import sklearn_chapter4 as ours

NO_GLMNET = "no Rscript with the package glmnet is on PATH"


def regressor_search(data, l1_ratio):
    if not glmnet.is_installed():
        raise Skipped(NO_GLMNET)
    X, y = datasets.load(data)
    y = y / y.std()  # glmnet does so itself, which would change the net's L2 penalty
    alphas = largest_alpha(X, y) / l1_ratio * np.geomspace(1, 1e-3, 100)
    cv = KFold(5)
    mine = ours.ManualElasticNetCV(l1_ratio=l1_ratio, alphas=alphas, cv=cv)
    if l1_ratio == 1:
        mine = ours.ManualLassoCV(alphas=alphas, cv=cv)
    peer = glmnet.Glmnet(X, y, "gaussian", l1_ratio, alphas, list(cv.split(X)))
    return Race(fitting(mine, X, y), [peer])


def classifier_grid(X, y, l1_ratio):
    """Return 30 values of alpha = 1/C. For L1 the first sets every weight to zero."""
    if not l1_ratio:
        return np.geomspace(1e4, 1e-2, 30)
    largest = max(largest_alpha(X, y == label) for label in np.unique(y))
    return largest * len(y) * np.geomspace(1, 1e-3, 30)


def classifier_search(data, l1_ratio):
    X, y = datasets.load(data)
    alphas, cv = classifier_grid(X, y, l1_ratio), StratifiedKFold(5)
    is_binary = np.unique(y).size == 2
    theirs = LogisticRegressionCV(
        Cs=1 / alphas,
        l1_ratios=[l1_ratio],
        cv=cv,
        scoring="neg_log_loss",
        solver=("liblinear" if is_binary else "saga") if l1_ratio else "lbfgs",
        random_state=0,
    )
    peers = [Peer("scikit-learn", fitting(theirs, X, y), 2)]
    if glmnet.is_installed():
        family = "binomial" if is_binary else "multinomial"
        splits = list(cv.split(X, y))
        peers.append(glmnet.Glmnet(X, y, family, l1_ratio, alphas / len(y), splits))
    mine = ours.SoftmaxClassifierCV(alphas=alphas, l1_ratio=l1_ratio, cv=cv)
    remark = "" if glmnet.is_installed() else NO_GLMNET
    return Race(fitting(mine, X, y), peers, lambda outcome: remark)


def text_search():
    def remark(outcome):
        model = outcome.ours.result
        multiple = outcome.peak / model.coef_.nbytes
        return f"memory {multiple:.1f} times coef_, alpha_ {model.alpha_:.3g}"

    mine = ours.SoftmaxClassifierCV()
    return Race(fitting(mine, *datasets.load("news20")), [], remark, is_long=True)


ROWS = [
    Row("glmnet", model, data, partial(regressor_search, data, l1_ratio))
    for data in [*REGRESSION_TABLES, "2000x1000"]
    for model, l1_ratio in (("lasso-search", 1.0), ("net-search", 0.5))
]
ROWS += [
    Row(
        "classifier-searches",
        model,
        data.removeprefix("standardised-"),
        partial(classifier_search, data, l1_ratio),
    )
    for data in ("cancer", "cancer^2", "standardised-digits", "golub")
    for model, l1_ratio in (("l2-search", 0.0), ("l1-search", 1.0))
]
ROWS.append(Row("text-search", "l2-search", "news20", text_search, only_by_name=True))
