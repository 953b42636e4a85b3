"""Turn one of scikit-learn's linear models into ours, with the same objective."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ._elastic_net import ManualElasticNet, ManualLasso
from ._elastic_net_cv import ManualElasticNetCV, ManualLassoCV
from ._estimator.base import LinearModel
from ._estimator.descent import TOL_IN_BATCHES
from ._estimator.parameters import InvalidParameterError
from ._glm import GLMRegressor
from ._gradient_descent import GDRegressor
from ._least_squares import ManualLinearRegression
from ._ridge import ManualRidge
from ._ridge_cv import ManualRidgeCV
from ._softmax import SoftmaxClassifier
from ._softmax_cv import SoftmaxClassifierCV

Params = dict[str, Any]

# These steer scikit-learn's solvers, and would mean something else to ours.
_OF_THEIR_SOLVERS = {"tol", "max_iter", "solver", "dual", "intercept_scaling"}
_RATIO_OF_PENALTY = {"l2": 0.0, "l1": 1.0, None: 0.0}
_NEAREST = {
    "SGDClassifier": "The nearest is SoftmaxClassifier(batch_size=1), which has the "
    "log loss, and a softmax in place of one model for each class. Its alpha differs: "
    "SGDClassifier's is ours divided by the number of rows. For the hinge and other "
    "losses, keep SGDClassifier.",
    "HuberRegressor": "The nearest is GDRegressor(loss='huber'), which takes the scale "
    "of the residuals from their median.",
    "GridSearchCV": "Convert its estimator, and search over our parameters.",
}


def from_sklearn(estimator: Any) -> Any:
    """Return our estimator with the same objective as one of scikit-learn's.

    ``SGDRegressor`` also keeps its steps: one row at a time, with its rate, schedule
    and number of epochs. For ``average``, and the schedules "optimal" and "adaptive",
    it gets ``learning_rate="auto"``. The other models leave their ``solver``, ``tol``
    and ``max_iter`` behind. A search keeps its grid, folds and score.

    Parameters
    ----------
    estimator : estimator or Pipeline
        A ``LinearRegression``, ``Ridge``, ``Lasso``, ``ElasticNet`` or
        ``LogisticRegression``, the CV class of one of them, an ``SGDRegressor``, or a
        Poisson, gamma or Tweedie regressor. Or a pipeline that ends in one, whose steps
        keep their names. It is not changed. An objective that we lack is refused.

    Returns
    -------
    estimator or Pipeline
        A new one, which is not fitted.

    Examples
    --------
    >>> from sklearn.linear_model import SGDRegressor
    >>> from sklearn_chapter4 import from_sklearn
    >>> from_sklearn(SGDRegressor(penalty=None, eta0=0.1))
    GDRegressor(batch_size=1, learning_rate=0.05, schedule='invscaling')
    """
    from sklearn import linear_model  # here, because it is slow to import

    if isinstance(estimator, type):
        raise _refusal("a class", f"Pass an instance: {estimator.__name__}().")
    if isinstance(estimator, LinearModel):
        return clone(estimator)
    if isinstance(estimator, Pipeline):
        pipeline, (name, model) = clone(estimator), estimator.steps[-1]
        return pipeline.set_params(**{name: from_sklearn(model)})
    name = type(estimator).__name__
    if name in _CONVERTERS and type(estimator) is getattr(linear_model, name):
        return _CONVERTERS[name](estimator.get_params(deep=False))
    known = f"Keep it, or pass one of these (no subclass): {', '.join(_CONVERTERS)}."
    raise _refusal(name, _NEAREST.get(name, known))


def _refusal(what: str, advice: str) -> InvalidParameterError:
    return InvalidParameterError(f"from_sklearn cannot convert {what}. {advice}")


def _build(ours: type[LinearModel], theirs: Params, **changed: Any) -> LinearModel:
    """Take over the parameters of the same name, except for those `changed`."""
    shared = theirs.keys() & ours._rules.keys() - _OF_THEIR_SOLVERS
    return ours(**{name: theirs[name] for name in shared} | changed)


def _given(theirs: Params, name: str, otherwise: Any) -> Any:
    """Return a parameter, unless this release lacks it or it holds a placeholder."""
    value = theirs.get(name, otherwise)
    is_unset = isinstance(value, str) and value in ("deprecated", "warn")
    return otherwise if is_unset else value


def _descent(theirs: Params) -> LinearModel:
    if (loss := theirs["loss"]) not in ("squared_error", "huber"):
        advice = "Keep SGDRegressor for it, or resist outliers with loss='huber'."
        raise _refusal(f"loss={loss!r}", advice)
    penalty, schedule = theirs["penalty"], theirs["learning_rate"]
    has_steps = schedule in ("constant", "invscaling") and not theirs["average"]
    runs_all_epochs = theirs["tol"] in (None, -np.inf)  # the book writes -np.infty
    tol = None if runs_all_epochs else "auto"
    # Their default, 1e-3, becomes ours. Whoever asked for less gets that much less.
    if tol and theirs["tol"] < 1e-3 and not theirs["early_stopping"]:
        tol = TOL_IN_BATCHES * theirs["tol"] / 1e-3
    patience = None if runs_all_epochs else theirs["n_iter_no_change"]
    if not theirs["early_stopping"]:  # which alone has a use for it here
        patience = GDRegressor().n_iter_no_change
    return _build(
        GDRegressor,
        theirs,
        epsilon=theirs["epsilon"] if loss == "huber" else None,
        alpha=0.0 if penalty is None else theirs["alpha"],
        l1_ratio=_l1_ratio(penalty, theirs["l1_ratio"]),
        batch_size=1,
        # Our cost is twice theirs, so half the rate takes the same step.
        learning_rate=theirs["eta0"] / 2 if has_steps else "auto",
        schedule=schedule if has_steps else "auto",
        sampling="shuffle" if theirs["shuffle"] else "cyclic",
        max_iter=theirs["max_iter"],
        tol=tol,
        n_iter_no_change=patience,
    )


def _l1_ratio(penalty: str | None, ratio: Any) -> Any:
    """The name of a penalty overrules `l1_ratio`, unless it is "elasticnet"."""
    if penalty == "elasticnet":
        return 0.0 if ratio is None else ratio
    if penalty not in _RATIO_OF_PENALTY:
        raise _refusal(f"penalty={penalty!r}", "Use 'l2', 'l1', 'elasticnet' or None.")
    return _RATIO_OF_PENALTY[penalty]


# Before scikit-learn 1.10, logistic regression has `penalty`, and C in place of alpha.
def _logistic(theirs: Params) -> LinearModel:
    _require_free_intercept(theirs)
    penalty = _given(theirs, "penalty", "elasticnet")
    C = np.inf if penalty is None else _given(theirs, "C", 1.0)
    alpha = theirs.get("alpha", 1)
    return _build(
        SoftmaxClassifier,
        theirs,
        C=C,
        alpha=None if alpha == 1 else alpha,
        l1_ratio=_l1_ratio(penalty, theirs["l1_ratio"]),
    )


def _logistic_search(theirs: Params) -> LinearModel:
    _require_free_intercept(theirs)
    if not theirs["refit"]:
        raise _refusal("refit=False", "Ours always refits. Pass refit=True.")
    Cs = _given(theirs, "Cs", None)
    grid = theirs["alphas"] if Cs is None else Cs
    if isinstance(grid, Integral):  # their grid is fixed, and ours comes from the data
        grid = np.logspace(*((4, -4) if Cs is None else (-4, 4)), int(grid))
    penalty = _given(theirs, "penalty", "elasticnet")
    ratios = _l1_ratio(penalty, _given(theirs, "l1_ratios", None))
    return _build(
        SoftmaxClassifierCV,
        theirs,
        alphas=grid if Cs is None else 1 / np.asarray(grid),
        Cs=None,
        l1_ratio=np.squeeze(ratios).tolist(),
        scoring=_given(theirs, "scoring", None) or "accuracy",
    )


def _require_free_intercept(theirs: Params) -> None:
    if theirs["solver"] == "liblinear" and theirs["fit_intercept"]:
        raise _refusal(
            "solver='liblinear'",
            "It penalises the intercept, which we never do. To accept that difference, "
            "call set_params(solver='saga') first.",
        )


def _tweedie(theirs: Params) -> LinearModel:
    power, link = theirs["power"], theirs["link"]
    if power == 0 and link != "log":  # half the mean squared error
        return _build(ManualElasticNet, theirs, l1_ratio=theirs.get("l1_ratio", 0.0))
    if 1 <= power <= 2 and link != "identity":
        return _build(GLMRegressor, theirs, family=power)
    raise _refusal(
        f"power={power} with link={link!r}",
        "Keep TweedieRegressor for it. We have powers from 1 to 2, with the log link.",
    )


_CONVERTERS: dict[str, Callable[[Params], LinearModel]] = {
    "LinearRegression": partial(_build, ManualLinearRegression),
    "Ridge": partial(_build, ManualRidge),
    "RidgeCV": partial(_build, ManualRidgeCV),
    "Lasso": partial(_build, ManualLasso),
    "LassoCV": partial(_build, ManualLassoCV),
    "ElasticNet": partial(_build, ManualElasticNet),
    "ElasticNetCV": partial(_build, ManualElasticNetCV),
    "SGDRegressor": _descent,
    "LogisticRegression": _logistic,
    "LogisticRegressionCV": _logistic_search,
    "PoissonRegressor": partial(_build, GLMRegressor, family="poisson"),
    "GammaRegressor": partial(_build, GLMRegressor, family="gamma"),
    "TweedieRegressor": _tweedie,
}
