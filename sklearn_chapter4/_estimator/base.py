"""What all the estimators share: a fit that is all or nothing, and prediction."""

import copy
import inspect
from collections.abc import Callable, Mapping
from functools import partial, wraps
from numbers import Real
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._data.arrays import Array, Matrix
from .._data.design import Design
from .._data.finite import require_finite
from .._data.moments import Moments
from .._data.rows import Rows
from .._model.losses import Loss, SquaredLoss
from .._model.penalty import Penalty
from .._model.problem import Problem, make_problem
from .callbacks import (
    AutoRequestMixin,
    CallbackSupportMixin,
    has_callbacks,
    serving_callbacks,
)
from .dask import is_dask, map_rows, with_predictions
from .inputs import as_matrix, read_matrix
from .metrics import accuracy, r2
from .parameters import Rule, check_parameters
from .penalty_weights import in_column_order
from .stored import brought_up_to_date, missing_attribute
from .times import check_time_units

Method = TypeVar("Method", bound=Callable[..., Any])


def fit_method(method: Method) -> Method:
    """Check the parameters first, and undo everything if the fit does not finish.

    A shallow copy is enough, because no fit writes into an earlier fit's arrays.
    """
    reported = serving_callbacks(method)

    @wraps(method)
    def all_or_nothing(self: Any, *args: Any, **kwargs: Any) -> Any:
        check_parameters(self)
        before = dict(vars(self))
        try:
            if issparse(before.get("coef_")):  # after sparsify
                self.coef_ = self.coef_.toarray()
            fit = reported if has_callbacks(self) else method
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, all_or_nothing)


class LinearModel(AutoRequestMixin, CallbackSupportMixin, BaseEstimator):
    """Scores are X @ coef_.T + intercept_."""

    _rules: ClassVar[Mapping[str, Rule]] = {}  # where they differ from the common ones
    _penalises_sum = False  # whether alpha is weighed against a sum, and not a mean
    _loss_weight = 0.5  # the factor on the mean loss in the objective

    coef_: Array
    intercept_: Any
    n_features_in_: int
    fit_intercept: bool
    _column_spread: Array  # the standard deviations of the columns of X
    _total_weight: float  # of its rows

    def __init_subclass__(cls, **kwargs: Any) -> None:
        # Each clone and set_params reads this signature, which is slow to work out.
        if inspect.isfunction(init := vars(cls).get("__init__")):
            vars(init)["__signature__"] = inspect.signature(init)
        super().__init_subclass__(**kwargs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(brought_up_to_date(type(self), state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def standardized_coef_(self) -> Array:
        """The coefficients per standard deviation of their columns."""
        if not {"coef_", "_column_spread"} <= vars(self).keys():
            raise missing_attribute(self, "standardized_coef_")
        return self._dense_coef() * self._column_spread

    @property
    def penalty(self) -> str:
        """The kind of penalty, from ``l1_ratio``: "l1", "l2" or "elasticnet".

        It tells ``SelectFromModel`` to keep every feature that an L1 penalty kept.
        """
        if "penalty" in vars(self):  # a subclass has its own
            return vars(self)["penalty"]
        ratio = vars(self).get("l1_ratio_", vars(self).get("l1_ratio"))
        if not isinstance(ratio, Real):
            raise AttributeError(f"This {type(self).__name__} has no single l1_ratio.")
        return {0.0: "l2", 1.0: "l1"}.get(float(ratio), "elasticnet")

    @penalty.setter
    def penalty(self, kind: str) -> None:
        self._set({"penalty": kind})

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R² for a regressor, and the accuracy for a classifier.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The rows to predict for. Of Dask input, only the predictions are fetched.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Their true targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.

        Returns
        -------
        float
            The score; 1 is perfect.
        """
        predict, data = self.predict, (X, y, sample_weight)
        if hasattr(self, "classes_"):
            return accuracy(self.classes_, *with_predictions(predict, *data))
        check_time_units(self, y, "y", reset=False)
        if type(self).predict is LinearRegressor.predict:  # and not a subclass's own
            predict = partial(self._from_scores, exact=True)
        return r2(*with_predictions(predict, *data))

    def _set(self, attributes: Mapping[str, Any]) -> None:
        self.__dict__.update(attributes)

    def _keep_spread(self, moments: Moments) -> None:
        """Note what `standardized_coef_` and `summarize` need to know of all rows."""
        self._column_spread = moments.spread[: moments.n_features]
        self._total_weight = float(moments.weight)

    def _dense_coef(self) -> Array:
        coef: Any = self.coef_
        return coef.toarray() if issparse(coef) else coef

    def _loss(self) -> Loss:
        return SquaredLoss()

    def _shaped(self, theta: Array, y_ndim: int = 1) -> dict[str, Any]:
        """Return `coef_` and `intercept_` in scikit-learn's shapes."""
        intercept = theta[0, 0] if y_ndim == 1 else theta[0].copy()
        return {
            "coef_": theta[1:, 0].copy() if theta.shape[1] == 1 else theta[1:].T.copy(),
            "intercept_": intercept if self.fit_intercept else 0.0,
        }

    def _problem(
        self,
        design: Design,
        l1_ratio: float,
        alpha: Any = 1.0,
        seen: Moments | None = None,
        columns: Array | None = None,
    ) -> Problem:
        """Return the objective on some rows.

        `seen` covers all chunks of a stream so far. `columns` are those of X that the
        design holds, if not all.
        """
        seen, weights, state = (
            seen or design.moments,
            self._penalty_weights(),
            vars(self),
        )
        penalty = Penalty.elastic_net(
            float(l1_ratio),
            seen,
            weights if weights is None or columns is None else weights[columns],
            state.get("standardize", False),
            bool(state.get("positive", False)),
        )
        strength = alpha / seen.weight if self._penalises_sum else alpha
        share = design.moments.mean_weight / seen.mean_weight
        loss_weight = self._loss_weight * share
        return make_problem(design, self._loss(), penalty, strength, loss_weight)

    def _penalty_weights(self) -> Array | None:
        """Return `penalty_weights` in the order of the columns of X."""
        state = vars(self)
        if state.get("penalty_weights") is None:
            return None
        labels = state.get("feature_names_in_", state.get("_column_labels"))
        return in_column_order(state["penalty_weights"], labels, self.n_features_in_)

    def _from_scores(
        self, X: Any, finish: Callable[[Array], Array] = np.asarray, exact: bool = False
    ) -> Any:
        """Return `finish(scores)`, lazily for Dask. `exact` results are not cast."""
        if "coef_" not in vars(self):
            check_is_fitted(self, "coef_")
        matrix = read_matrix(self, X, reset=False)
        names = getattr(self, "feature_names_in_", None)
        # Sparse matrices have been widened by now, and Dask frames always will be.
        dtype = getattr(X if issparse(X) else matrix, "dtype", None)
        narrow = not exact and isinstance(dtype, np.dtype) and dtype == np.float32
        model = self._dense_coef().T, copy.copy(self.intercept_), names, finish, narrow
        if is_dask(X):
            return map_rows(lambda chunk: _predict(*model, as_matrix(chunk)), X)
        return _predict(*model, matrix)


def _predict(
    coef: Array,
    intercept: Any,
    names: Array | None,
    finish: Callable[[Array], Array],
    narrow: bool,
    X: Matrix,
) -> Array:
    rows = Rows(X, np.empty((X.shape[0], 0)), names=names)
    with np.errstate(all="ignore"):
        if rows.is_sparse or X.dtype == np.float64:
            scores = X @ coef
        else:
            scores = np.concatenate([block.X @ coef for block in rows.dense_blocks()])
    if not np.isfinite(scores).all():
        require_finite(rows)
    result = finish(scores + intercept)
    return result.astype(np.float32) if narrow else result


class LinearRegressor(RegressorMixin, LinearModel):
    score = LinearModel.score  # the mixin's cannot count Dask rows

    def predict(self, X: Any) -> Any:
        """Predict the targets.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The rows to predict for.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            Computed in float64, and returned as float32 if X is. Lazy for Dask input.
        """
        return self._from_scores(X)
