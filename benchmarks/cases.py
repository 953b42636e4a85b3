"""The contests of `speed.py`: who takes part, and how accuracy is judged."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import sklearn
from objectives import largest_alpha, lasso_objective, residuals
from scipy import sparse
from scipy.special import log_softmax
from sklearn import linear_model as sk
from sklearn.model_selection import KFold

import sklearn_chapter4 as ours

TOLS = tuple(10.0**-k for k in range(1, 13))
HAS_NEWTON_CD = not sklearn.__version__.startswith("1.9.")


@dataclass
class Side:
    """`make(tol)` returns an estimator. `tols` are tried from the loosest."""

    library: str
    make: Callable
    tols: tuple = (None,)
    variant: str = ""

    @property
    def name(self):
        return f"{self.library} {self.variant}".strip()


@dataclass
class Contest:
    """`objective(model)` is lower for a better fit; `slack` is the excess allowed."""

    sides: list[Side]
    objective: Callable
    reference: Callable  # makes a tightly converged estimator
    slack: float = 1e-6


def peer(library, name, make, *rest, **more):
    """Return a list of one side, or of none if the library is not installed."""
    if not find_spec(library):
        return []
    module, _, attribute = f"{library}.{name}".rpartition(".")
    cls = getattr(import_module(module), attribute)
    return [Side(library, partial(make, cls), *rest, **more)]


def ridge(X, y, s):
    is_sparse, total = sparse.issparse(X), len(y) if s is None else s.sum()
    tols = TOLS if is_sparse else (1e-4,)
    sides = [Side("ours", lambda tol: ours.ManualRidge(tol=tol), tols)]
    for solver in ("sparse_cg", "lsqr") if is_sparse else ("cholesky",):
        make = partial(lambda solver, tol: sk.Ridge(solver=solver, tol=tol), solver)
        sides.append(Side("scikit-learn", make, tols, solver))
    if not is_sparse:
        sides += peer("sklearnex", "linear_model.Ridge", lambda cls, _: cls())

    def objective(model):
        w = model.coef_.astype(float)
        return total * np.average(residuals(model, X, y) ** 2, weights=s) + w @ w

    return Contest(sides, objective, ours.ManualRidge)


def least_squares(X, y, s):
    sides = [
        Side("ours", lambda _: ours.ManualLinearRegression()),
        Side("scikit-learn", lambda _: sk.LinearRegression()),
        *peer("sklearnex", "linear_model.LinearRegression", lambda cls, _: cls()),
    ]
    return Contest(
        sides,
        lambda model: np.average(residuals(model, X, y) ** 2, weights=s),
        ours.ManualLinearRegression,
    )


def ridge_search(X, y, s, n_alphas, cv):
    alphas = np.logspace(-2, 5, n_alphas)
    scoring = "neg_mean_squared_error" if cv else None
    make = partial(ours.ManualRidgeCV, alphas, cv=cv, scoring=scoring)
    sides = [
        Side("ours", lambda _: make()),
        Side("scikit-learn", lambda _: sk.RidgeCV(alphas, cv=cv, scoring=scoring)),
    ]
    return Contest(sides, lambda model: -model.best_score_, make)


def lasso(X, y, s):
    alpha, is_tall = largest_alpha(X, y) / 100, X.shape[0] > X.shape[1]
    theirs = partial(sk.Lasso, alpha, max_iter=10**5)
    sides = [
        Side("ours", lambda tol: ours.ManualLasso(alpha, tol=tol), TOLS),
        Side("scikit-learn", lambda tol: theirs(tol=tol), TOLS),
    ]
    if is_tall and not sparse.issparse(X):
        sides.append(
            Side("scikit-learn", lambda t: theirs(tol=t, precompute=True), TOLS, "gram")
        )
        sides += peer(
            "glum",
            "GeneralizedLinearRegressor",
            lambda cls, tol: cls(alpha=alpha, l1_ratio=1, gradient_tol=tol),
            TOLS,
        )
    if s is None:
        for library in "skglm", "celer":
            sides += peer(library, "Lasso", lambda cls, tol: cls(alpha, tol=tol), TOLS)
    objective = partial(lasso_objective, X=X, y=y, s=s, alpha=alpha)
    return Contest(sides, objective, partial(ours.ManualLasso, alpha))


class CelerPaths:
    """Six paths, which is the work of a 5-fold search; celer's own CV class is broken
    on scikit-learn 1.9."""

    def __init__(self, celer_path, alphas, tol):
        self.path = partial(celer_path, pb="lasso", alphas=alphas, tol=tol)
        self.alphas = alphas

    def fit(self, X, y):
        errors = []
        for train, test in KFold(5).split(X):
            x_mean, y_mean = X[train].mean(axis=0), y[train].mean()
            coefs = self.path(X[train] - x_mean, y[train] - y_mean)[1]
            predicted = (X[test] - x_mean) @ coefs + y_mean
            errors.append(((predicted - y[test, None]) ** 2).mean(axis=0))
        best = np.mean(errors, axis=0).argmin()
        self.coef_ = self.path(X - X.mean(axis=0), y - y.mean())[1][:, best]
        self.intercept_ = y.mean() - X.mean(axis=0) @ self.coef_
        return self


def lasso_search(X, y, s):
    """Accuracy is that of the final model, at the alpha that an exact search picks."""
    alphas = largest_alpha(X, y) * np.geomspace(1, 1e-3, 100)
    make = partial(ours.ManualLassoCV, alphas=alphas)
    sides = [
        Side("ours", lambda tol: make(tol=tol), TOLS[5:]),
        Side(
            "scikit-learn",
            lambda t: sk.LassoCV(alphas=alphas, tol=t, max_iter=10**5),
            TOLS[2:],
        ),
    ]
    if X.shape[0] < X.shape[1] and s is None:
        sides += peer(
            "celer", "celer_path", lambda f, t: CelerPaths(f, alphas, t), TOLS[2:]
        )
    alpha = make().fit(X, y, s).alpha_
    return Contest(sides, partial(lasso_objective, X=X, y=y, s=s, alpha=alpha), make)


def five_epochs(X, y, s):
    """Both sides take the same steps; only their shuffles differ."""
    eta = 0.2 if sparse.issparse(X) else 1 / X.shape[1]
    shared = dict(alpha=1e-4, max_iter=5, tol=None, random_state=0)
    theirs = partial(sk.SGDRegressor, eta0=eta, **shared)
    settings = dict(
        learning_rate=eta / 2, schedule="invscaling", batch_size=1, **shared
    )
    sides = [
        Side("ours", lambda _: ours.GDRegressor(**settings)),
        Side("scikit-learn", lambda _: theirs()),
    ]

    def objective(model):
        error = np.average(residuals(model, X, y) ** 2, weights=s)
        return error + 1e-4 * model.coef_ @ model.coef_

    return Contest(sides, objective, theirs, slack=0.01)


def softmax(X, y, s, l1_ratio=0.0):
    labels, total = (
        np.unique(y, return_inverse=True)[1],
        len(y) if s is None else s.sum(),
    )
    make = partial(ours.SoftmaxClassifier, l1_ratio=l1_ratio)
    sides = [Side("ours", lambda tol: make(tol=tol), TOLS)]
    solvers = ["newton-cholesky"] * (X.shape[1] <= 500) + ["newton-cg", "lbfgs"]
    if l1_ratio:
        solvers = ["newton-cd-gram", "newton-cd"] * HAS_NEWTON_CD + ["saga"]
    for solver in solvers:
        settings = dict(solver=solver, l1_ratio=l1_ratio, max_iter=20_000)
        theirs = partial(lambda kw, tol: sk.LogisticRegression(tol=tol, **kw), settings)
        sides.append(Side("scikit-learn", theirs, TOLS[1:], solver))

    def objective(model):
        W = model.coef_.astype(float)
        logs = log_softmax(X @ W.T + model.intercept_, axis=1)[
            np.arange(len(y)), labels
        ]
        penalty = l1_ratio * np.abs(W).sum() + (1 - l1_ratio) * (W**2).sum() / 2
        return penalty / total - np.average(logs, weights=s)

    return Contest(sides, objective, make)
