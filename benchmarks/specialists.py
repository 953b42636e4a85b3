"""Work for which a specialist library is the peer: paths, categories and counts."""

from functools import partial
from importlib import import_module

import datasets
import glmnet
import numpy as np
import outside_data
from objectives import largest_alpha
from races import Peer, Race, Row, Skipped, fitting
from searches import NO_GLMNET
from sklearn.linear_model import GammaRegressor, PoissonRegressor
from sklearn.model_selection import KFold
from sklearn.preprocessing import OneHotEncoder, scale

import sklearn_chapter4 as ours


def peer_library(name):
    try:
        return import_module(name)
    except ImportError as error:
        raise Skipped(f"{name} is not installed") from error


def path_data(shape):
    if shape == "golub":
        return datasets.load("golub")
    X, y = datasets.regression(*map(int, shape.split("x")), n_true=30)
    return scale(X), y / y.std()


def path(shape, is_logistic):
    """100 alphas over two decades. Each side gets X in the order that it prefers."""
    adelie, (X, y) = peer_library("adelie"), path_data(shape)
    y = (y > 0).astype(float) if is_logistic else y
    strengths = largest_alpha(X, y) * np.geomspace(1, 1e-2, 100)
    if is_logistic:
        model, alphas = ours.SoftmaxClassifier(l1_ratio=1), strengths * len(y)
    else:
        model, alphas = ours.ManualLasso(), strengths
    family = adelie.glm.binomial if is_logistic else adelie.glm.gaussian
    by_columns = np.asfortranarray(X)

    def theirs():
        quiet = {"progress_bar": False, "early_exit": False}
        return adelie.grpnet(by_columns, family(y), lmda_path=strengths, **quiet)

    mine = partial(ours.regularization_path, model, X, y, alphas=alphas)
    return Race(mine, [Peer("adelie", theirs, 1)])


def flights(model):
    """glum gets the categorical frame, and the others its sparse one-hot columns."""
    glum, pandas = peer_library("glum"), peer_library("pandas")
    frame = pandas.read_csv(outside_data.path("flights.csv.xz"))
    delay, frame = frame["arr_delay"].to_numpy(), frame.iloc[:, :5].astype("category")
    X, strength = OneHotEncoder().fit_transform(frame), 1 / len(frame)
    Theirs = partial(glum.GeneralizedLinearRegressor, alpha=strength)
    if model == "poisson":
        y = np.maximum(delay, 0.0)
        sklearns = PoissonRegressor(alpha=strength, solver="newton-cholesky")
        peers = [
            Peer("glum", fitting(Theirs(family="poisson"), frame, y), 1),
            Peer("scikit-learn", fitting(sklearns, X, y)),
        ]
        return Race(fitting(ours.GLMRegressor(strength), X, y), peers)
    y, l1_ratio = (delay > 15).astype(float), float(model == "l1")
    peer = Peer(
        "glum", fitting(Theirs(family="binomial", l1_ratio=l1_ratio), frame, y), 1
    )
    return Race(fitting(ours.SoftmaxClassifier(l1_ratio=l1_ratio), X, y), [peer])


def counts_data(shape, family="poisson"):
    random, (n, p) = np.random.default_rng(0), map(int, shape.split("x"))
    X, used = datasets.correlated(n, p, 0.5, random), min(p, 10)
    mean = np.exp(
        0.5 + X[:, :used] @ random.standard_normal(used) * 0.7 / np.sqrt(used)
    )
    y = random.poisson(mean) if family == "poisson" else random.gamma(2, mean / 2)
    return X, y.astype(float)


def glm(family, shape):
    X, y = counts_data(shape, family)
    Theirs = PoissonRegressor if family == "poisson" else GammaRegressor
    theirs = Theirs(alpha=1e-3, solver="newton-cholesky")
    mine = ours.GLMRegressor(1e-3, family=family)
    return Race(fitting(mine, X, y), [Peer("scikit-learn", fitting(theirs, X, y), 2)])


def poisson_search(shape):
    if not glmnet.is_installed():
        raise Skipped(NO_GLMNET)
    (X, y), cv = counts_data(shape), KFold(5)
    alphas = largest_alpha(X, y) * np.geomspace(
        1, 1e-3 if len(X) > X.shape[1] else 1e-2, 30
    )
    mine = ours.GLMRegressorCV(alphas=alphas, l1_ratio=1, cv=cv)
    peer = glmnet.Glmnet(X, y, "poisson", 1.0, alphas, list(cv.split(X)))
    return Race(fitting(mine, X, y), [peer])


ROWS = [
    Row("paths", model, shape, partial(path, shape, model == "l1-logistic"))
    for model in ("l1-logistic", "lasso")
    for shape in ("golub", "500x10000", "2000x1000", "50000x100")
]
ROWS += [
    Row("flights", model, "flights", partial(flights, model))
    for model in ("l2", "l1", "poisson")
]
ROWS += [
    Row("counts", family, shape, partial(glm, family, shape))
    for family in ("poisson", "gamma")
    for shape in ("200x5", "2000x20", "20000x50", "5000x300")
]
ROWS += [
    Row("count-searches", "poisson-lasso", shape, partial(poisson_search, shape))
    for shape in ("500x20", "5000x50", "2000x300", "200x2000")
]
