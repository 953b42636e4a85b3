"""Dates and durations are fitted as counts of their unit, so it must not change."""

import re
from typing import Any

import numpy as np

from .._data.arrays import Array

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
