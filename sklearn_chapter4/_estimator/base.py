"""What all the estimators share: a fit that is all or nothing, and prediction."""

import copy
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._data.arrays import Array, Matrix
from .._data.finite import require_finite
from .._data.moments import Moments
from .._data.rows import Rows
from .._model.penalty import Penalty
from .callbacks import CallbackSupportMixin, with_callbacks
from .dask import in_memory, is_dask, map_rows
from .inputs import as_matrix, check_columns
from .parameters import Rule, check_parameters

Method = TypeVar("Method", bound=Callable[..., Any])


def fit_method(method: Method) -> Method:
    """Check the parameters first, and undo everything if the fit does not finish.

    A shallow copy is enough, because no fit writes into an earlier fit's arrays.
    """
    reported = with_callbacks(method)

    @wraps(method)
    def all_or_nothing(self: Any, *args: Any, **kwargs: Any) -> Any:
        check_parameters(self)
        before = dict(vars(self))
        try:
            return reported(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, all_or_nothing)


class LinearModel(CallbackSupportMixin, BaseEstimator):
    """Scores are X @ coef_.T + intercept_."""

    _rules: ClassVar[Mapping[str, Rule]] = {}  # where they differ from the common ones

    coef_: Array
    intercept_: Any
    n_features_in_: int
    fit_intercept: bool

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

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
        y, predicted, weights = in_memory(y, self.predict(X), sample_weight)
        metric = accuracy_score if is_classifier(self) else r2_score
        return metric(y, predicted, sample_weight=weights)

    def _set(self, attributes: Mapping[str, Any]) -> None:
        self.__dict__.update(attributes)

    def _penalty(self, l1_ratio: float, moments: Moments) -> Penalty:
        """Return the penalty of strength one, with this estimator's options."""
        weights = getattr(self, "penalty_weights", None)
        if weights is not None:
            weights = np.asarray(weights, dtype=np.float64)
            if weights.size != moments.n_features:
                raise ValueError(
                    f"penalty_weights has {weights.size} entries, but X has "
                    f"{moments.n_features} features. Pass one for each feature."
                )
        standardize = getattr(self, "standardize", False)
        return Penalty.elastic_net(float(l1_ratio), moments, weights, standardize)

    def _from_scores(
        self, X: Any, finish: Callable[[Array], Array] = np.asarray, exact: bool = False
    ) -> Any:
        """Return `finish(scores)`, lazily for Dask. `exact` results are not cast."""
        check_is_fitted(self, "coef_")
        matrix = X if is_dask(X) else as_matrix(X)
        check_columns(self, X, reset=False)
        names = getattr(self, "feature_names_in_", None)
        # Sparse matrices have been widened by now, and Dask frames always will be.
        dtype = getattr(X if issparse(X) else matrix, "dtype", None)
        narrow = not exact and isinstance(dtype, np.dtype) and dtype == np.float32
        model = self.coef_.T, copy.copy(self.intercept_), names, finish, narrow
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

    def _shaped(self, coef: Array, intercept: Array, y_ndim: int) -> dict[str, Any]:
        """Return `coef_` and `intercept_` in scikit-learn's shapes."""
        return {
            "coef_": coef[:, 0].copy() if coef.shape[1] == 1 else coef.T.copy(),
            "intercept_": self._shaped_intercept(intercept, y_ndim),
        }

    def _shaped_intercept(self, intercept: Array, y_ndim: int) -> Any:
        if not self.fit_intercept:
            return 0.0
        return intercept[0] if y_ndim == 1 else intercept
