"""What all the estimators share: a fit that is all or nothing, and prediction."""

import copy
import inspect
from collections.abc import Callable, Mapping
from functools import partial, wraps
from numbers import Real
from typing import Any, ClassVar, cast

import numpy as np
from scipy.sparse import csr_array, csr_matrix, issparse
from sklearn import get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._data.arrays import Array, Matrix
from .._data.chunked import AnyRows
from .._data.design import Design
from .._data.moments import Moments
from .._data.rows import Rows, require_finite
from .._solvers.driver import Result
from .callbacks import (
    AutoRequestMixin,
    CallbackSupportMixin,
    fit_with_callbacks,
    has_callbacks,
)
from .dask import is_dask, map_rows, with_predictions
from .docs import shared_docs
from .inputs import (
    Encoder,
    as_matrix,
    as_targets,
    as_weights,
    check_units_and_labels,
    numeric_targets,
    read_all_rows,
    read_matrix,
    require_y,
    targets_for,
    unmasked,
)
from .objective import Objective
from .parameters import Method, Rules, check_parameters
from .stored import FORMAT, brought_up_to_date
from .tables import column_values, warn_if_misaligned


def check_call(model: Any, X: Any, y: Any, sample_weight: Any) -> None:
    check_parameters(model)
    require_y(model, y)
    warn_if_misaligned(X, y, sample_weight)


def fit_method(method: Method) -> Method:
    """Check the parameters first, and undo everything if the fit does not finish.

    A shallow copy is enough, because no fit writes into an earlier fit's arrays.
    """
    _, *names = inspect.signature(method).parameters

    @wraps(method)
    def all_or_nothing(self: Any, *args: Any, **kwargs: Any) -> Any:
        given = dict(zip(names, args, strict=False)) | kwargs
        check_call(self, given.get("X"), given.get("y"), given.get("sample_weight"))
        before = dict(vars(self))
        try:
            if issparse(before.get("coef_")):  # after sparsify
                self.coef_ = self.coef_.toarray()
            if has_callbacks(self):
                return fit_with_callbacks(method, self, **given)
            return method(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, all_or_nothing)


class PenaltyKind:
    """The kind of penalty, from ``l1_ratio``: "l1", "l2" or "elasticnet".

    It tells ``SelectFromModel`` to drop the coefficients that an L1 penalty set to 0.
    Python looks in the instance first, so a subclass may have its own ``penalty``.
    """

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is None:
            return self
        ratio = getattr(model, "l1_ratio_", model.l1_ratio)
        if not isinstance(ratio, Real):
            raise AttributeError(f"This {type(model).__name__} has no single l1_ratio.")
        return {0.0: "l2", 1.0: "l1"}.get(float(ratio), "elasticnet")


class LinearModel(AutoRequestMixin, CallbackSupportMixin, BaseEstimator):
    """Scores are X @ coef_.T + intercept_.

    Each public class gives the `_rules` of its parameters, and its `_objective`.
    """

    _rules: ClassVar[Rules]

    coef_: Array
    intercept_: Any
    n_features_in_: int
    fit_intercept: bool
    _column_spread: Array  # the standard deviations of the columns of X
    _total_weight: float  # of its rows

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(brought_up_to_date(type(self), state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def standardized_coef_(self) -> Array:
        """The coefficients per standard deviation of their columns."""
        check_is_fitted(self, "coef_")
        if not hasattr(self, "_column_spread"):  # the first release did not store it
            raise AttributeError("This model lacks standardized_coef_. Refit it.")
        return self._dense_coef() * self._column_spread

    def _objective(self) -> Objective:
        """Return what the model minimises. It may need what `fit` learns of the input.

        For a search, that is the objective of the chosen model.
        """
        raise NotImplementedError

    def _encoder(self) -> Encoder:
        return numeric_targets

    def _read_all(self, X: Any, y: Any, sample_weight: Any, **how: Any) -> AnyRows:
        """Validate the data. Rows of zero weight stay, so that indices stay right."""
        y, encode = targets_for(self, y), self._encoder()
        return read_all_rows(self, X, y, sample_weight, encode=encode, **how)

    def _read(self, X: Any, y: Any, sample_weight: Any, **how: Any) -> AnyRows:
        """Validate the data, and leave out the rows of zero weight."""
        return self._read_all(X, y, sample_weight, **how).without_zero_weights()

    def _set(self, attributes: Mapping[str, Any]) -> None:
        self.__dict__.update(attributes)

    def _keep_spread(self, moments: Moments) -> None:
        """Note what `standardized_coef_` and `summarize` need to know of all rows."""
        self._column_spread = moments.spread[: moments.n_features]
        self._total_weight = float(moments.weight)

    def _dense_coef(self) -> Array:
        coef: Any = self.coef_
        return coef.toarray() if issparse(coef) else coef

    def _shaped(self, theta: Array, y_ndim: int = 1) -> dict[str, Any]:
        """Return `coef_` and `intercept_` in scikit-learn's shapes, also of a path."""
        coef, intercept = theta[..., 1:, :].swapaxes(-1, -2), theta[..., 0, :]
        if isinstance(self, RegressorMixin):
            coef = coef[..., 0, :] if theta.shape[-1] == 1 else coef
            if y_ndim == 1 or not self.fit_intercept:
                intercept = intercept[..., 0]
        return {"coef_": coef.copy(), "intercept_": intercept + 0.0}

    def _details(self, result: Result, design: Design) -> dict[str, Any]:
        """Return the attributes that say how a fit went."""
        costs = np.array(result.costs)
        return {"solver_": result.method, "n_iter_": costs.size, "loss_curve_": costs}

    def _from_scores(
        self, X: Any, finish: Callable[[Array], Array], exact: bool = False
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
    _mean: Any = staticmethod(np.asarray)  # turns the scores into predictions

    @shared_docs
    def predict(self, X: Any) -> Any:
        """Predict the targets: ``X @ coef_.T + intercept_``, or for a GLM its ``exp``.

        A GLM that was fitted to rates predicts rates. Multiply them by the exposure to
        get counts.

        {rows_to_predict}

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            Computed in float64, and returned as float32 if X is. Lazy for Dask input.
        """
        return self._from_scores(X, self._mean)

    @shared_docs
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², the share of the variance of y that the model explains.

        {rows_to_score}

        Returns
        -------
        float
            The score; 1 is perfect.
        """
        predicted, y, weights = self._predicted_and_true(X, y, sample_weight)
        return r2_score(as_targets(y), predicted, sample_weight=weights)

    def _predicted_and_true(self, X: Any, y: Any, sample_weight: Any) -> Any:
        """Score float64 predictions, unless a subclass has its own `predict`."""
        check_units_and_labels(self, y, "y", reset=False)
        predict = self.predict
        if inspect.unwrap(type(self).predict) is LinearRegressor.predict:
            predict = partial(self._from_scores, finish=self._mean, exact=True)
        return to_score(predict, X, y, sample_weight)


def to_score(
    predict: Callable[[Any], Any], X: Any, y: Any, sample_weight: Any
) -> tuple[Array, Any, Array | None]:
    """Return the predictions, the targets and the weights, in memory and row by row."""
    warn_if_misaligned(X, y, sample_weight)
    predicted, y, weights = with_predictions(predict, X, y, sample_weight)
    y = column_values(unmasked(y, "y"))
    return predicted, y, as_weights(weights, len(predicted))


def theta_of(model: LinearModel) -> Array:
    """A `coef_` that was set by hand, for a warm start, may lack its intercept."""
    coef = np.atleast_2d(model._dense_coef()).astype(np.float64)
    intercept = getattr(model, "intercept_", 0.0)
    return np.vstack([np.resize(intercept, len(coef)), coef.T])


def as_csr(coef: Any) -> Any:
    """Return coefficients in the sparse class that scikit-learn is set to use."""
    is_array = get_config()["sparse_interface"] == "sparray"
    return (csr_array if is_array else csr_matrix)(coef)
