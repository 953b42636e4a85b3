"""From whatever the user passes to `Rows`, or to an error that names the cause."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.validation import validate_data

from .._data.arrays import Array, Matrix
from .._data.finite import require_finite
from .._data.prepare import AnyRows
from .._data.rows import Rows
from .dask import chunk_rows, in_memory, is_dask, stand_in

# Turns one chunk's y and weights into the target columns and the final weights.
Encoder = Callable[[Any, Array | None], tuple[Array, Array | None]]


def as_matrix(X: Any) -> Matrix:
    """Return a 2-D real array or a canonical float64 CSR array, copying if needed.

    NaN and infinity are left for the first pass over the data to find.
    """
    if isinstance(X, np.memmap):
        X = X.view(np.ndarray)
    is_ready = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf"
    if is_ready and X.size:
        return X
    if sparse.issparse(X) and X.format in ("csr", "csc") and X.ndim == 2:
        X = _checked_structure(X)
    kind = getattr(getattr(X, "dtype", None), "kind", "")
    if kind in ("U", "S", "M", "m"):
        raise ValueError(_NOT_NUMBERS.format(problem=f"its dtype is {X.dtype}"))
    try:
        X = check_array(
            X,
            accept_sparse="csr",
            dtype=[np.float64, np.float32],
            ensure_all_finite=False,
            input_name="X",
        )
    except ValueError as error:
        if "could not convert" not in str(error):
            raise
        raise ValueError(_NOT_NUMBERS.format(problem=error)) from error
    if not sparse.issparse(X):
        return X
    X = sparse.csr_array(X, dtype=np.float64)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


_NOT_NUMBERS = (
    "X must hold numbers, not text (strings) or dates: {problem}. Encode such columns "
    "first, for example with sklearn.preprocessing.OneHotEncoder."
)


def _checked_structure(X: Any) -> Any:
    """Compiled loops trust the indices, so make sure that they lie in the matrix."""
    kind = sparse.csr_array if X.format == "csr" else sparse.csc_array
    X = kind((X.data, X.indices, X.indptr), shape=X.shape)
    X.check_format(full_check=True)
    return X


def as_weights(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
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


def numeric_targets(y: Any, weights: Array | None) -> tuple[Array, Array | None]:
    """The `Encoder` of the regressors."""
    if type(y) is np.ndarray and y.dtype == np.float64 and y.ndim in (1, 2) and y.size:
        if not np.isfinite(y).all():
            assert_all_finite(y, input_name="y")
    else:
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
    return y.reshape(len(y), -1), weights


def one_column(y: Any) -> Any:
    """Flatten a y that is a column, with scikit-learn's warning; refuse a wider one."""
    if not is_dask(y):
        return column_or_1d(y, warn=True)
    if y.ndim == 1:
        return y
    column_or_1d(stand_in(y), warn=True)
    return y[:, 0] if hasattr(y, "chunks") else y.iloc[:, 0]


def n_dimensions(y: Any) -> int:
    return len(y.shape) if hasattr(y, "shape") else np.asarray(y).ndim


def check_columns(estimator: Any, X: Any, *, reset: bool) -> None:
    """Record the number and the names of the columns, or compare with the record."""
    if reset:
        _note_other_labels(estimator, X)
    if reset and type(X) is np.ndarray:  # spares a tenth of a small fit's time
        estimator.__dict__.pop("feature_names_in_", None)
        estimator.n_features_in_ = X.shape[1]
        return
    validate_data(
        estimator, stand_in(X) if is_dask(X) else X, reset=reset, skip_check_array=True
    )


def _note_other_labels(estimator: Any, X: Any) -> None:
    """Keep labels that are not text, if `penalty_weights` may refer to them."""
    state = vars(estimator)
    state.pop("_column_labels", None)
    if hasattr(state.get("penalty_weights"), "keys") and hasattr(X, "columns"):
        if not all(isinstance(label, str) for label in X.columns):
            state["_column_labels"] = list(X.columns)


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
    encode: Encoder = numeric_targets,
    may_be_weightless: bool = False,
) -> AnyRows:
    """Validate the data. Rows of zero weight stay, so that indices stay right."""
    require_y(estimator, y)
    matrix = X if is_dask(X) else as_matrix(X)
    check_columns(estimator, X, reset=reset)
    names = getattr(estimator, "feature_names_in_", None)
    load = partial(_load, encode=encode, names=names)
    if is_dask(X):
        return chunk_rows(X, y, sample_weight, partial(_load_chunk, load))
    rows = load(matrix, *in_memory(y, sample_weight))
    if rows.weights is not None and not (rows.weights.any() or may_be_weightless):
        raise ValueError(
            "Every sample weight is zero, so there is nothing to fit. Give at least "
            "one row a positive weight."
        )
    return rows


def read_rows(
    estimator: Any, X: Any, y: Any, sample_weight: Any, **how: Any
) -> AnyRows:
    """Validate the data, and leave out the rows of zero weight."""
    return read_all_rows(estimator, X, y, sample_weight, **how).without_zero_weights()


def _load(
    X: Matrix, y: Any, sample_weight: Any, encode: Encoder, names: Array | None
) -> Rows:
    n_rows = X.shape[0]
    Y, weights = encode(y, as_weights(sample_weight, n_rows))
    if len(Y) != n_rows:
        raise ValueError(
            "Found input variables with inconsistent numbers of samples: X has "
            f"{n_rows} rows and y has {len(Y)}. Pass one target for each row."
        )
    rows = Rows(X, Y, weights, names)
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
