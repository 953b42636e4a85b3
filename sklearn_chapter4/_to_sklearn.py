"""Turn a fitted model of ours into one of scikit-learn's, which predicts the same."""

import copy
import io
import pickle
from types import FunctionType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted

from ._estimator.base import LinearModel
from ._estimator.parameters import InvalidParameterError
from ._glm import LogLinearRegressor
from ._gradient_descent import GDRegressor

# A selector's `importance_getter` may ask for the last of these.
_FITTED = (
    "intercept_",
    "classes_",
    "n_features_in_",
    "feature_names_in_",
    "standardized_coef_",
)


def to_sklearn(model: Any) -> Any:
    """Return a fitted model of scikit-learn's own that predicts the same.

    Its pickle loads without this package, and tools such as skl2onnx and eli5 know its
    class. Its parameters state the same objective, as far as scikit-learn has them: it
    lacks ``standardize``, ``penalty_weights``, most signs and, before its version 1.10,
    a GLM's ``l1_ratio``. With those, fitting the result again gives another model.

    Parameters
    ----------
    model : estimator or Pipeline
        A fitted model of ours, or a pipeline or other estimator that holds some, at any
        depth. A search gives the model that it chose. It is not changed.

    Returns
    -------
    estimator or Pipeline
        A fitted copy, which holds nothing of this package.

    Examples
    --------
    >>> from sklearn_chapter4 import ManualLasso, to_sklearn
    >>> model = ManualLasso(alpha=0.5).fit([[0], [1], [2]], [4, 7, 10])
    >>> to_sklearn(model)
    Lasso(alpha=0.5)
    >>> to_sklearn(model).predict([[3]]), model.predict([[3]])
    (array([11.5]), array([11.5]))
    """
    from sklearn.feature_selection import SelectFromModel  # slow to import

    check_is_fitted(model)
    parts, copies = _estimators_in(model), {}
    for part in parts:
        if isinstance(part, LinearModel):
            copies[id(part)] = _counterpart(part)
        elif hasattr(part, "best_estimator_"):
            copies[id(part)] = to_sklearn(part.best_estimator_)
    converted = copy.deepcopy(model, copies)  # which uses those, and adds the others
    for part in parts:  # a selector's default threshold depends on its model's class
        if isinstance(part, SelectFromModel) and hasattr(part, "estimator_"):
            if part.threshold is None:
                copies[id(part)].threshold = float(part.threshold_)
    return converted


def _estimators_in(model: Any) -> list[Any]:
    """Let pickle walk the model, since it reaches everything that a copy would hold."""
    found = {}

    class Walk(pickle.Pickler):
        def persistent_id(self, part: Any) -> bool | None:
            if isinstance(part, BaseEstimator):
                found[id(part)] = part
            is_leaf = isinstance(part, LinearModel | FunctionType | type)
            return is_leaf or hasattr(part, "best_estimator_") or None

    Walk(io.BytesIO()).dump(model)
    return list(found.values())


def _counterpart(model: Any) -> Any:
    """The model may be unfitted, as the template that a selector or ensemble keeps."""
    if not type(model).__module__.startswith(f"{__package__}."):
        raise InvalidParameterError(
            f"to_sklearn cannot tell how the subclass {type(model).__name__} predicts. "
            "Fit and convert the class that it derives from."
        )
    theirs, params = _class_and_params(model)
    is_fitted = hasattr(model, "coef_")
    if is_fitted and isinstance(model, LogLinearRegressor):
        theirs.fit([[0.0], [0.0]], [1.0, 1.0])  # only `fit` gives it its link function
        theirs.n_iter_ = model.n_iter_
    shared = params.keys() & theirs.get_params().keys()
    theirs.set_params(**{name: copy.deepcopy(params[name]) for name in shared})
    if is_fitted:
        theirs.coef_ = model._dense_coef().copy()
        for name in (name for name in _FITTED if hasattr(model, name)):
            setattr(theirs, name, copy.deepcopy(getattr(model, name)))
        if isinstance(model, GDRegressor):
            theirs.intercept_ = np.array([model.intercept_])
    return theirs


def _class_and_params(model: Any) -> tuple[Any, dict[str, Any]]:
    """Return scikit-learn's estimator, and parameters to set on it if it has them."""
    from sklearn import linear_model as lm  # here, because it is slow to import

    own = vars(model)
    alpha = own.get("alpha_", own.get("alpha", 1.0))
    alpha = alpha.item() if isinstance(alpha, np.generic) else alpha  # prints plainly
    ratio = float(own.get("l1_ratio_", np.max(own.get("l1_ratio", 0.0))))
    signs = model._objective().signs if "coef_" in own else None
    params = {
        "alpha": alpha,
        "l1_ratio": ratio,
        "fit_intercept": model.fit_intercept,
        "positive": signs is not None and bool(np.all(signs > 0)),
        "class_weight": own.get("class_weight"),
    }
    if is_classifier(model):
        C = own["C"] if alpha is None else 1 / alpha if alpha else np.inf
        params["alpha"] = 1 / C if alpha is None else alpha
        theirs = lm.LogisticRegression(solver="saga" if ratio else "lbfgs")
        return theirs, params if hasattr(theirs, "alpha") else params | {"C": C}
    if isinstance(model, LogLinearRegressor):
        power = model._tweedie_loss().power
        named = {1.0: lm.PoissonRegressor(), 2.0: lm.GammaRegressor()}
        return named.get(power, lm.TweedieRegressor(power=power)), params
    if isinstance(model, GDRegressor):
        return lm.SGDRegressor(), params | _of_descent(model)
    plain = getattr(model, "_plain_class", type(model))  # that of a search
    return getattr(lm, plain.__name__.removeprefix("Manual"))(), params


def _of_descent(model: Any) -> dict[str, Any]:
    """The loss and the penalty, and the steps too if they are `SGDRegressor`'s kind."""
    params = {"loss": model.loss, "penalty": model.penalty if model.alpha else None}
    if epsilon := getattr(model, "epsilon_", model.epsilon):
        params["epsilon"] = epsilon
    schedule = "constant" if model.schedule == "auto" else model.schedule
    is_stochastic = model.batch_size == 1 and model.learning_rate != "auto"
    if is_stochastic and schedule in ("constant", "invscaling"):
        params |= {
            "learning_rate": schedule,
            "eta0": 2 * model.learning_rate,
            "power_t": model.power_t,
            "shuffle": model.sampling != "cyclic",
            "max_iter": model.max_iter,
        }
        params |= {"tol": None} if model.tol is None else {}
    return params
