"""Data frames and their columns, of any library, as numpy's arrays and types."""

from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import (
    get_pandas,
    is_into_dataframe,
    is_into_series,
    is_pandas_dataframe,
    is_pandas_series,
)
from sklearn.utils import check_array

from .._data.arrays import Array, Matrix
from .dask import is_dask
from .warnings import warn

NOT_NUMBERS = (
    "X must hold numbers, not text (strings) or dates: {problem}. Encode such columns "
    "first, for example with sklearn.preprocessing.OneHotEncoder."
)
_NOT_A_TIME = float(np.iinfo(np.int64).min)  # what NaT becomes in a cast to float
# The types of other libraries that have been met. To ask outlasts a small fit.
_IN_NUMPY: dict[Any, np.dtype] = {}


def is_frame(data: Any) -> bool:
    """The two common answers come first, since narwhals asks each library in turn."""
    if isinstance(data, np.ndarray):
        return False
    return is_pandas_dataframe(data) or is_into_dataframe(data)


def column_types(data: Any) -> list[np.dtype]:
    """Return the type of each column of a frame, or the one type of an array."""
    if isinstance(data, np.ndarray):
        return [data.dtype]
    if is_dask(data):
        data = getattr(data, "_meta", data)
    if not is_frame(data):
        dtype = getattr(column_values(data), "dtype", None)
        return [dtype] if isinstance(dtype, np.dtype) else []
    types = _own_types(data)
    in_numpy: dict[Any, Any] = {}
    for own, column in {own: j for j, own in enumerate(types)}.items():
        in_numpy[own] = own if isinstance(own, np.dtype) else _IN_NUMPY.get(own)
        if in_numpy[own] is None:
            in_numpy[own] = nw.from_native(data).head(0)[:, column].to_numpy().dtype
            if not hasattr(own, "categories"):  # which would be kept alive
                _IN_NUMPY[own] = in_numpy[own]
    return [in_numpy[own] for own in types]


def _own_types(frame: Any) -> list[Any]:
    if is_pandas_dataframe(frame):
        return frame.dtypes.tolist()
    return list(frame.dtypes) if hasattr(frame, "dtypes") else frame.schema.types


def labels_of(data: Any) -> list[Any]:
    """Return the labels of a frame's columns. Anything else has none."""
    if hasattr(data, "iloc"):  # pandas or Dask
        return data.columns.tolist() if data.ndim == 2 else []
    return nw.from_native(data).columns if is_frame(data) else []


def in_order_of(labels: Any, given: Any) -> Any:
    """Sort the rows of a pandas object that has one for each of these labels."""
    has_them = hasattr(given, "loc") and set(given.index) == set(labels)
    return given.reindex(labels) if has_them else given


def column_values(data: Any) -> Any:
    """Return a Series as an array of its own type, and anything else as it is."""
    if isinstance(data, np.ndarray):
        return data
    if is_pandas_series(data) and data.dtype.kind in "biuf":  # many times quicker
        return data.to_numpy()
    if is_into_series(data):
        return nw.from_native(data, series_only=True).to_numpy()
    is_arrow_array = hasattr(data, "to_pylist") and not is_frame(data)
    return np.asarray(data) if is_arrow_array else data


def frame_values(X: Any) -> Matrix:
    """Return a frame as a matrix of the smallest type that holds all its columns."""
    if not is_pandas_dataframe(X):
        frame = nw.from_native(X)
        if all(dtype.kind in "biuf" for dtype in column_types(X)):
            return frame.to_numpy()
        columns = [_numbers_of(c.name, c.to_numpy()) for c in frame.iter_columns()]
        return np.array(columns).T
    types = set(X.dtypes.tolist())
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in types):
        return X.to_numpy(np.result_type(bool, *types))
    if all(isinstance(dtype, get_pandas().SparseDtype) for dtype in types):
        is_zero_filled = all(dtype.fill_value == 0 for dtype in types)
        return X.sparse.to_coo() if is_zero_filled else X.to_numpy()
    if len(time_units(X)) < X.shape[1]:  # as scikit-learn does in pandas
        refuse_dates(X)
    return np.array([_numbers_of(*named) for named in X.items()]).T


def _numbers_of(name: Any, column: Any) -> Array:
    values = column_values(column)
    if values.dtype.kind in "biufc" or not values.size:
        return values
    try:
        return as_floats(values, "X", dtype=np.float64, ensure_2d=False)
    except (TypeError, ValueError) as error:
        if any(hasattr(value, "strftime") for value in values):
            raise _holds_dates(name) from error
        problem = f"in column {name!r}, {error}"
        raise ValueError(NOT_NUMBERS.format(problem=problem)) from error


def as_floats(data: Any, name: str, **how: Any) -> Array:
    """Convert with `check_array`, and turn every kind of missing value into NaN."""
    try:
        floats = check_array(data, ensure_all_finite=False, input_name=name, **how)
    except TypeError:  # float() does not take pandas' NA and NaT
        objects, pandas = np.asarray(data, dtype=object), get_pandas()
        if pandas is None or not np.any(is_missing := pandas.isna(objects)):
            raise
        return as_floats(np.where(is_missing, np.nan, objects), name, **how)
    if np.fmin.reduce(floats, axis=None) > _NOT_A_TIME:
        return floats
    return np.where(floats == _NOT_A_TIME, np.nan, floats)


def rounding_of(X: Any) -> Array | None:
    """Return the relative rounding error of each column, from the type that holds it.

    X is as the user gave it. A data frame has an entry for each column, and an array
    or a sparse matrix one for all. Whole numbers and float64 count as 0, and if all
    columns are such, the result is None.
    """
    types = column_types(X)
    coarse = {t: np.finfo(t).eps for t in set(types) if t.char in "ef"}
    return np.array([coarse.get(t, 0) for t in types], np.float64) if coarse else None


def time_units(data: Any) -> dict[int, str]:
    """Return the unit of each column that holds dates or durations, by its position."""
    while isinstance(data, list | tuple) and data:
        data = data[0]
    types = enumerate(column_types(data))
    return {j: np.datetime_data(t)[0] for j, t in types if t.kind in "mM"}


def refuse_dates(frame: Any) -> None:
    for column in time_units(frame):
        raise _holds_dates(frame.columns[column])


def _holds_dates(name: Any) -> ValueError:
    return ValueError(
        f"X must hold numbers, but column {name!r} holds dates or durations. "
        "Convert it first, for example to days since a fixed start: "
        f"(X[{name!r}] - start) / pandas.Timedelta(days=1)."
    )


def check_time_units(estimator: Any, data: Any, name: str, *, reset: bool) -> None:
    """Record the units of X or y, or compare with the record.

    Times are fitted as counts of their unit, so it must not change. A y, or an X that
    is an array, may hold those counts as plain numbers, as the predictions do.
    """
    state, key, units = vars(estimator), f"_time_units_of_{name}", time_units(data)
    if reset:
        state[key] = units
    if units == (fitted := state.get(key, units)):  # old models may lack the record
        return
    takes_counts = name == "y" or not hasattr(data, "columns")
    for column in units if takes_counts else fitted | units:
        if (now := units.get(column)) != (then := fitted.get(column)):
            held = f"counts time in {now!r}" if now else "holds plain numbers"
            mend = f"times, for example with .dt.as_unit({then!r}) in pandas"
            raise ValueError(
                f"Column {column} of {name} {held}, but the model was fitted on "
                f"{repr(then) if then else 'plain numbers'}. Convert it to the same "
                f"{mend if then else 'numbers, in the unit that they had in fit'}."
            )


def warn_if_misaligned(X: Any = None, *columns: Any) -> None:
    """Warn of a pandas argument that has the row labels of X, but in another order."""
    if not is_pandas_dataframe(X):
        return
    for column in columns:
        if not (is_pandas_series(column) or is_pandas_dataframe(column)):
            continue
        rows, others = X.index, column.index
        if len(rows) != len(others) or rows.equals(others):
            continue
        if rows.nlevels == others.nlevels and rows.isin(others).all():
            warn(
                "X and another argument have the same index in different orders, and "
                "rows are paired by position. To pair by label, pass y.loc[X.index]; "
                "to accept this order, y.to_numpy().",
                UserWarning,
            )
            return
