"""From whatever the user passes to `Rows`, or to an error that names the cause."""

import re
import sys
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.validation import validate_data

from .._data.arrays import Array, Matrix
from .._data.chunked import AnyRows
from .._data.rows import Rows, require_finite
from .._data.target_column import TargetColumn
from .dask import beside, chunk_rows, is_dask, stand_in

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


def rounding_of(X: Any) -> Array | None:
    """Return the relative rounding error of each column, from the type that holds it.

    X is as the user gave it. A data frame has an entry for each column, and an array
    or a sparse matrix one for all. Types that are no coarser than float64 count as 0,
    and if all are such, the result is None.
    """
    if isinstance(X, np.ndarray) and X.dtype == np.float64:
        return None
    is_frame = hasattr(X, "dtypes") and getattr(X, "ndim", 2) == 2
    types = list(X.dtypes) if is_frame else [getattr(X, "dtype", None)]
    by_type = {dtype: _rounding_of_type(dtype) for dtype in set(types)}
    if not any(by_type.values()):
        return None
    return np.array([by_type[dtype] for dtype in types])


def _rounding_of_type(dtype: Any) -> float:
    """The types of pandas, Arrow and polars have only their names in common."""
    name = dtype.char if isinstance(dtype, np.dtype) else str(dtype).lower()
    if name == "e" or "float16" in name or name == "halffloat[pyarrow]":
        return float(np.finfo(np.float16).eps)
    if name == "f" or "float32" in name or name == "float[pyarrow]":
        return float(np.finfo(np.float32).eps)
    return 0.0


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
    try:
        return _finite_floats(y, "y")
    except (TypeError, ValueError) as error:
        labels = (v for v in np.asarray(y, dtype=object).flat if _is_label(v))
        if (label := next(labels, None)) is None:
            raise
        raise ValueError(
            f"y holds text, such as {label!r}, but a regressor predicts a number. To "
            "predict a class, use SoftmaxClassifier."
        ) from error


def _is_label(value: Any) -> bool:
    """Whether a value is text that does not spell a number."""
    try:
        float(value)
    except (TypeError, ValueError):
        return isinstance(value, str | bytes)
    return False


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


def one_column(y: Any) -> Any:
    """Flatten a y that is a column, with scikit-learn's warning; refuse a wider one."""
    if not is_dask(y):
        plain = _plain_numbers(y, "y")
        is_flat = plain is not None and plain.ndim == 1
        return (
            plain if is_flat else column_or_1d(y, warn=not isinstance(y, TargetColumn))
        )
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


def _note_other_labels(estimator: Any, X: Any) -> None:
    """Keep labels that are not text, by which a parameter may name its columns."""
    state = vars(estimator)
    state.pop("_column_labels", None)
    if hasattr(X, "columns") and not hasattr(X, "column_names"):  # Arrow's are data
        labels = list(X.columns)
        if not set(map(type, labels)) <= {str, np.str_}:
            state["_column_labels"] = labels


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
    if isinstance(estimator, RegressorMixin):
        check_time_units(estimator, y, "y", reset=reset)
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


def read_rows(
    estimator: Any, X: Any, y: Any, sample_weight: Any, **how: Any
) -> AnyRows:
    """Validate the data, and leave out the rows of zero weight."""
    return read_all_rows(estimator, X, y, sample_weight, **how).without_zero_weights()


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
    if rounding is None:  # a list has a type only now that it is converted
        rounding = rounding_of(X)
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


# Dates and durations are fitted as counts of their unit, so it must not change.
# The types of numpy, pandas, Arrow and polars print as "datetime64[ns, UTC]",
# "duration[us]", "Datetime(time_unit='ms', ...)", or "Date" for whole days.
_TIME_TYPE = re.compile(
    r"Date$|(?:date|time|duration)\w*\W(?:time_unit=')?(\w+)", re.IGNORECASE
)
_NOT_A_TIME = float(np.iinfo(np.int64).min)  # what NaT becomes in a cast to float


def time_units(data: Any) -> dict[int, str]:
    """Return the unit of each column that holds dates or durations, by its position."""
    units = {}
    for column, dtype in enumerate(_column_types(data)):
        if isinstance(dtype, np.dtype) and dtype.kind not in "mM":
            continue
        dtype = getattr(getattr(dtype, "categories", None), "dtype", dtype)
        if found := _TIME_TYPE.match(str(dtype)):
            units[column] = "D" if found[1] in (None, "day") else found[1]
    return units


def _column_types(data: Any) -> Any:
    while isinstance(data, (list, tuple)) and data:
        data = data[0]
    if hasattr(type(data), "dtype"):
        is_table = len(data.shape) == 2 and getattr(data.dtype, "kind", "") in "mM"
        return [data.dtype] * (data.shape[1] if is_table else 1)
    if hasattr(type(data), "dtypes"):
        return list(data.dtypes)
    if hasattr(data, "schema"):  # Arrow's tables, and then its arrays
        return getattr(data.schema, "types", [])
    return [getattr(data, "type", "")]


def nat_as_nan(counts: Array) -> Array:
    if np.fmin.reduce(counts, axis=None) > _NOT_A_TIME:
        return counts
    return np.where(counts == _NOT_A_TIME, np.nan, counts)


def check_time_units(estimator: Any, data: Any, name: str, *, reset: bool) -> None:
    """Record the units of X or y, or compare with the record."""
    state, key = vars(estimator), f"_time_units_of_{name}"
    if reset:
        state.pop(key, None)
        if units := time_units(data):
            state[key] = units
    elif key in state:
        for column, unit in time_units(data).items():
            if (fitted := state[key].get(column)) != unit:
                raise ValueError(
                    f"Column {column} of {name} counts time in {unit!r}, but the model "
                    f"was fitted on {repr(fitted) if fitted else 'plain numbers'}. "
                    "Give it the dtype that it had in fit, for example with "
                    f".dt.as_unit({fitted or unit!r}) in pandas."
                )
