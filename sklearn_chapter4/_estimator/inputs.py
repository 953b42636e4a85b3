"""From whatever the user passes to `Rows`, or to an error that names the cause."""

import re
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from narwhals.dependencies import is_into_lazyframe, is_pandas_dataframe
from scipy import sparse
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.validation import validate_data

from .._data.arrays import Array, Matrix
from .._data.chunked import AnyRows
from .._data.rows import Rows, require_finite
from .._data.target_column import TargetColumn
from .dask import beside, chunk_rows, is_dask, stand_in
from .tables import (
    NOT_NUMBERS,
    as_floats,
    check_time_units,
    column_values,
    frame_values,
    is_frame,
    labels_of,
    refuse_dates,
    rounding_of,
)

# Turns one chunk's y and weights into the target columns and the final weights.
Encoder = Callable[[Any, Array | None], tuple[Array, Array | None]]


def as_matrix(X: Any) -> Matrix:
    """Return a 2-D real array or a canonical float64 CSR array, copying if needed.

    NaN and infinity are left for the first pass over the data to find.
    """
    if isinstance(X, list) and any(isinstance(row, np.ma.MaskedArray) for row in X):
        X = np.ma.stack(X)
    if isinstance(X, np.memmap):
        X = X.view(np.ndarray)
    elif isinstance(X, np.ma.MaskedArray) and X.dtype.kind in "biufO":
        X = np.where(X.mask, np.nan, X.data) if np.ma.is_masked(X) else X.data
    elif is_frame(X):
        X = frame_values(X)
    if sparse.issparse(X):
        return _as_csr(X)
    kind = getattr(getattr(X, "dtype", None), "kind", "")
    if type(X) is np.ndarray and X.ndim == 2 and X.size and kind in "biuf":
        return X
    if is_into_lazyframe(X):
        raise ValueError("X is a lazy frame, with no rows yet. Pass X.collect().")
    if kind in ("U", "S", "M", "m"):
        raise ValueError(NOT_NUMBERS.format(problem=f"its dtype is {X.dtype}"))
    try:
        return as_floats(X, "X", dtype=[np.float64, np.float32])
    except (TypeError, ValueError) as error:
        if not str(error).startswith(("could not convert", "float() argument")):
            raise
        raise type(error)(NOT_NUMBERS.format(problem=error)) from error


def _as_csr(X: Any) -> Matrix:
    if X.format in ("csr", "csc") and X.ndim == 2:
        # Compiled loops trust the indices, so make sure that they lie in the matrix.
        kind = sparse.csr_array if X.format == "csr" else sparse.csc_array
        X = kind((X.data, X.indices, X.indptr), shape=X.shape)
        X.check_format(full_check=True)
    is_ready = type(X) is sparse.csr_array and X.ndim == 2 and X.dtype == np.float64
    if not (is_ready and min(X.shape)):
        X = check_array(X, "csr", dtype=np.float64, ensure_all_finite=False)
        X = sparse.csr_array(X)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def unmasked(values: Any, name: str) -> Any:
    """Refuse masked entries: a conversion would uncover the numbers behind them."""
    if not isinstance(values, np.ma.MaskedArray):
        return values
    if np.ma.is_masked(values):
        raise ValueError(
            f"Input {name} contains NaN, as a masked value in row "
            f"{np.argwhere(np.atleast_1d(values.mask))[0, 0]}. Drop those rows."
        )
    return values.data


def _is_plain(values: Any) -> bool:
    """Such numbers go round scikit-learn's checks, which outlast a small fit."""
    is_array = type(values) is np.ndarray and values.ndim in (1, 2)
    return is_array and values.size > 0 and values.dtype.kind in "biuf"


def finite_floats(values: Any, name: str) -> Array:
    values = column_values(unmasked(values, name))
    if _is_plain(values):
        floats = values.astype(np.float64, copy=False)
    else:
        floats = as_floats(values, name, dtype=np.float64, ensure_2d=False)
    if not np.isfinite(floats).all():
        assert_all_finite(floats, input_name=name)
    return floats


def as_weights(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = finite_floats(sample_weight, "sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but X has {n_rows} rows. "
            "Pass one weight for each row."
        )
    if weights.min() < 0:
        raise ValueError(
            f"sample_weight is negative in row {weights.argmin()}. Weights must be "
            "zero or more; zero leaves a row out."
        )
    return weights


def as_targets(y: Any) -> Array:
    try:
        return finite_floats(y, "y")
    except ValueError as error:
        if not (text := re.match(r"could not convert.*?('.*')", str(error))):
            raise
        raise ValueError(
            f"y holds text, such as {text[1]}, but a regressor predicts a number. To "
            "predict a class, use SoftmaxClassifier."
        ) from error


def numeric_targets(y: Any, weights: Array | None) -> tuple[Array, Array | None]:
    """The `Encoder` of the regressors."""
    y = as_targets(y)
    return y.reshape(len(y), -1), weights


def tweedie_targets(
    power: float, y: Any, weights: Array | None
) -> tuple[Array, Array | None]:
    """The `Encoder` of a family, once its power is bound."""
    y = as_targets(y)
    is_impossible = y <= 0 if power == 2 else y < 0
    if weights is not None and weights.shape == y.shape:
        y = np.where(is_impossible & (weights == 0), 1.0, y)  # those rows are left out
        is_impossible &= weights > 0
    if is_impossible.any() and (lowest := y[is_impossible].min()) < 0:
        raise ValueError(
            f"y has negative values, down to {lowest:g}, but the Poisson, gamma and "
            "Tweedie families are for counts and amounts. A target of either sign has "
            "the normal family, which is least squares: use ManualLinearRegression, "
            "ManualRidge or ManualElasticNet."
        )
    if is_impossible.any():
        raise ValueError(
            "y has zeros, but the gamma family is for amounts above zero. For amounts "
            "that may be zero, use a Tweedie power between 1 and 2, such as "
            "family=1.5. For counts, use family='poisson'."
        )
    return y[:, None], weights


def one_column(y: Any, warn: bool = True) -> Any:
    """Flatten a y that is a column, with scikit-learn's warning; refuse a wider one."""
    if not is_dask(y):
        y = column_values(unmasked(y, "y"))
        if _is_plain(y) and y.ndim == 1:
            return y
        return unboxed(column_or_1d(y, warn=warn and not isinstance(y, TargetColumn)))
    if y.ndim == 1:
        return y
    column_or_1d(stand_in(y), warn=warn)
    return y.iloc[:, 0] if hasattr(y, "iloc") else y[:, 0]


def targets_for(estimator: Any, y: Any) -> Any:
    return y if isinstance(estimator, MultiOutputMixin) else one_column(y)


def unboxed(y: Any) -> Any:
    """Splitters and metrics refuse numbers that are held as objects."""
    if getattr(y, "dtype", None) != np.dtype(object):
        return y
    kinds = set(map(type, np.ravel(y)))
    is_numeric = all(issubclass(kind, Real | np.bool_) for kind in kinds)
    return np.array(y.tolist()) if is_numeric else y


def n_dimensions(y: Any) -> int:
    return len(y.shape) if hasattr(y, "shape") else np.asarray(y).ndim


def check_columns(estimator: Any, X: Any, *, reset: bool) -> None:
    """Record the number and the names of the columns, or compare with the record."""
    state = vars(estimator)
    check_units_and_labels(estimator, X, "X", reset=reset)
    names = X.columns.tolist() if is_pandas_dataframe(X) else []
    has_names = names and set(map(type, names)) == {str} and X.columns.is_unique
    if has_names or type(X) is np.ndarray or sparse.issparse(X):
        if reset:
            state.pop("feature_names_in_", None)
            state["n_features_in_"] = X.shape[1]
            if has_names:
                state["feature_names_in_"] = np.array(names, dtype=object)
            return
        is_as_wide = X.shape[1] == state.get("n_features_in_")
        if is_as_wide and names == list(state.get("feature_names_in_", ())):
            return
    validate_data(
        estimator, stand_in(X) if is_dask(X) else X, reset=reset, skip_check_array=True
    )


def read_matrix(estimator: Any, X: Any, *, reset: bool) -> Any:
    """Validate X, and return it as a matrix unless it is lazy."""
    if not is_dask(X):
        matrix = as_matrix(X)
    elif hasattr(matrix := X, "columns"):
        refuse_dates(X)
    check_columns(estimator, X, reset=reset)
    return matrix


def check_units_and_labels(model: Any, data: Any, name: str, *, reset: bool) -> None:
    """Record what scikit-learn ignores of the columns, or compare with the record.

    That is their units of time, the labels of y, and those of X that are not text.
    """
    check_time_units(model, data, name, reset=reset)
    state, key = vars(model), "_column_labels" if name == "X" else "_target_labels"
    labels = labels_of(data)
    if reset:
        state.pop(key, None)
        if set(map(type, labels)) - ({str, np.str_} if name == "X" else set()):
            state[key] = labels
    elif labels != (fitted := state.get(key, labels)) and set(labels) == set(fitted):
        raise ValueError(
            f"{name} has the columns that it had in fit, but in another order. Pass "
            f"{name}[columns], with the columns in the order that they had then."
        )


def require_y(estimator: Any, y: Any) -> None:
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is "
            "None."
        )


def read_all_rows(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    *,
    reset: bool = True,
    encode: Encoder,
    may_be_weightless: bool = False,
) -> AnyRows:
    """With `reset`, the estimator notes the columns; without, they are compared."""
    matrix = read_matrix(estimator, X, reset=reset)
    if isinstance(estimator, RegressorMixin):
        check_units_and_labels(estimator, y, "y", reset=reset)
    names = getattr(estimator, "feature_names_in_", None)
    load = partial(_load, encode=encode, names=names, rounding=rounding_of(X))
    if is_dask(X):
        return chunk_rows(X, y, sample_weight, partial(_load_chunk, load))
    rows = load(matrix, *beside(matrix, y, sample_weight))
    if rows.weights is not None and not (rows.weights.any() or may_be_weightless):
        raise ValueError(
            "Every sample weight is zero, so there is nothing to fit. Give at least "
            "one row a positive weight."
        )
    return rows


def _load(
    X: Matrix,
    y: Any,
    sample_weight: Any,
    encode: Encoder,
    names: Array | None,
    rounding: Array | None,
) -> Rows:
    n_rows = X.shape[0]
    Y, weights = encode(y, as_weights(sample_weight, n_rows))
    if len(Y) != n_rows:
        raise ValueError(
            "Found input variables with inconsistent numbers of samples: X has "
            f"{n_rows} rows and y has {len(Y)}. Pass one target for each row."
        )
    rows = Rows(X, Y, weights, names, rounding=rounding)
    if rows.weights is not None and not rows.weights.all():
        require_finite(rows.take(np.flatnonzero(rows.weights == 0)))  # no pass will
    return rows


def _load_chunk(load: Callable[..., Rows], X: Any, y: Any, sample_weight: Any) -> Rows:
    if X.shape[0] != y.shape[0]:
        raise ValueError(
            f"A chunk of X has {X.shape[0]} rows and its chunk of y has {y.shape[0]}. "
            "If both have the same rows in all, make their chunk sizes known with "
            "compute_chunk_sizes() or to_dask_array(lengths=True)."
        )
    return load(as_matrix(X), y, sample_weight)
