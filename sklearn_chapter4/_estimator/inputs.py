"""From whatever the user passes to `Rows`, or to an error that names the cause."""

import sys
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
from .dask import beside, chunk_rows, is_dask, stand_in
from .times import check_time_units, nat_as_nan, time_units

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
    elif _is_pandas(X, "DataFrame") and X.size:
        types = set(X.dtypes.to_numpy())
        if all(map(_is_plain_number, types)):
            is_narrow = np.result_type(*types) == np.float32
            return X.to_numpy(np.float32 if is_narrow else np.float64)
    is_ready = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf"
    if is_ready and X.size:
        return X
    if sparse.issparse(X) and X.format in ("csr", "csc") and X.ndim == 2:
        X = _checked_structure(X)
        is_ready = X.format == "csr" and X.dtype == np.float64 and min(X.shape) > 0
        if is_ready and X.has_canonical_format:
            return X
    kind = getattr(getattr(X, "dtype", None), "kind", "")
    if kind in ("U", "S", "M", "m"):
        raise ValueError(_NOT_NUMBERS.format(problem=f"its dtype is {X.dtype}"))
    try:
        matrix = check_array(
            X,
            accept_sparse="csr",
            dtype=[np.float64, np.float32],
            ensure_all_finite=False,
            input_name="X",
        )
    except (TypeError, ValueError) as error:
        if _is_pandas(X, "DataFrame") and isinstance(error, TypeError):
            refuse_dates(X)
        if "could not convert" not in str(error):
            raise
        raise ValueError(_NOT_NUMBERS.format(problem=error)) from error
    if not sparse.issparse(matrix):
        return nat_as_nan(matrix)
    X = sparse.csr_array(matrix, dtype=np.float64)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


_NOT_NUMBERS = (
    "X must hold numbers, not text (strings) or dates: {problem}. Encode such columns "
    "first, for example with sklearn.preprocessing.OneHotEncoder."
)


def refuse_dates(frame: Any) -> None:
    """Raise if a pandas or Dask frame has a column of dates or durations."""
    columns = list(time_units(frame))
    if _is_pandas(frame, "DataFrame"):  # dates may also be held as objects
        columns += [j for j, v in enumerate(frame.iloc[0]) if hasattr(v, "strftime")]
    if columns:
        name = frame.columns[columns[0]]
        raise ValueError(
            f"X must hold numbers, but column {name!r} holds dates or durations. "
            "Convert it first, for example to days since a fixed start: "
            f"(X[{name!r}] - start) / pandas.Timedelta(days=1)."
        )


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


# Speed: scikit-learn's checks of a pandas object take twice as long as a whole small
# fit (ridge on the diabetes frame), so those that hold plain numbers go round them.
def _is_pandas(data: Any, kind: str) -> bool:
    return type(data) is getattr(sys.modules.get("pandas"), kind, None)


def _is_plain_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _plain_numbers(values: Any, name: str) -> Array | None:
    """Return a non-empty array or Series of real numbers as an array, else None."""
    values = unmasked(values, name)
    if type(values) is np.ndarray or _is_pandas(values, "Series"):
        if _is_plain_number(values.dtype) and values.ndim in (1, 2) and values.size:
            return values if type(values) is np.ndarray else values.to_numpy()
    return None


def _finite_floats(values: Any, name: str) -> Array:
    floats = _plain_numbers(values, name)
    if floats is None:
        floats = check_array(values, ensure_2d=False, dtype=np.float64, input_name=name)
        floats = nat_as_nan(floats)
    floats = floats.astype(np.float64, copy=False)
    if not np.isfinite(floats).all():
        assert_all_finite(floats, input_name=name)
    return floats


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
    weights = _finite_floats(sample_weight, "sample_weight")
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
    return _finite_floats(y, "y")


def numeric_targets(y: Any, weights: Array | None) -> tuple[Array, Array | None]:
    """The `Encoder` of the regressors."""
    y = as_targets(y)
    return y.reshape(len(y), -1), weights


def one_column(y: Any) -> Any:
    """Flatten a y that is a column, with scikit-learn's warning; refuse a wider one."""
    if not is_dask(y):
        plain = _plain_numbers(y, "y")
        is_flat = plain is not None and plain.ndim == 1
        return plain if is_flat else column_or_1d(y, warn=True)
    if y.ndim == 1:
        return y
    column_or_1d(stand_in(y), warn=True)
    return y.iloc[:, 0] if hasattr(y, "iloc") else y[:, 0]


def n_dimensions(y: Any) -> int:
    return len(y.shape) if hasattr(y, "shape") else np.asarray(y).ndim


def check_columns(estimator: Any, X: Any, *, reset: bool) -> None:
    """Record the number and the names of the columns, or compare with the record."""
    state = vars(estimator)
    check_time_units(estimator, X, "X", reset=reset)
    if reset:
        _note_other_labels(estimator, X)
    names = X.columns.tolist() if _is_pandas(X, "DataFrame") else []
    has_names = names and set(map(type, names)) == {str} and X.columns.is_unique
    if has_names or type(X) is np.ndarray:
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
    matrix = read_matrix(estimator, X, reset=reset)
    if encode is numeric_targets:
        check_time_units(estimator, y, "y", reset=reset)
    names = getattr(estimator, "feature_names_in_", None)
    load = partial(_load, encode=encode, names=names)
    if is_dask(X):
        return chunk_rows(X, y, sample_weight, partial(_load_chunk, load))
    rows = load(matrix, *beside(matrix, y, sample_weight))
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
