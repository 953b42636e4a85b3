"""Read the labels that say which cluster each row is in."""

from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe

from .._data.arrays import Array
from .inputs import unmasked
from .tables import column_values, warn_if_misaligned


def read_groups(groups: Any, X: Any, is_kept: Array) -> list[Array]:
    """Number the clusters of the kept rows from 0, for each of one or two columns."""
    n_rows = is_kept.size
    columns = _columns(groups, n_rows)
    warn_if_misaligned(X, groups, *columns)
    columns = [_as_array(column) for column in columns]
    if [column.shape for column in columns] not in ([(n_rows,)], [(n_rows,)] * 2):
        raise ValueError(
            f"groups must have a label for each of the {n_rows} rows of X, in one "
            f"column or in two. It has {len(columns)} column(s), of length "
            f"{' and '.join(sorted({str(column.size) for column in columns})) or 0}."
        )
    kept = (_as_numbers(column)[is_kept] for column in columns)
    return [np.unique_inverse(numbers).inverse_indices for numbers in kept]


def _columns(groups: Any, n_rows: int) -> list[Any]:
    """Split a table without one array for all columns, which would round long ids."""
    if is_into_dataframe(groups):
        return [it.to_native() for it in nw.from_native(groups).iter_columns()]
    if isinstance(groups, list | tuple) and 0 < len(groups) <= 2 < n_rows:
        return list(groups) if np.ndim(groups[0]) else [groups]
    table = _as_array(groups)
    if table.ndim == 1 and {*map(type, table[:1].tolist())} == {tuple}:  # a MultiIndex
        table = _as_array(table.tolist())
    return list(table.T) if table.ndim == 2 else [table]


def _as_array(given: Any) -> Array:
    """numpy would turn a NaN in a list of strings into the label "nan"."""
    values = unmasked(column_values(given), "groups")
    return np.asarray(values, dtype=None if hasattr(values, "__array__") else object)


def _as_numbers(labels: Array) -> Array:
    if labels.dtype.kind in "biufmM":
        numbers, is_missing = labels, np.isnan(labels)
    else:  # to look text up is much faster than to sort it
        found: dict[Any, int] = {}
        first_rows = map(found.setdefault, labels.tolist(), range(labels.size))
        numbers = np.fromiter(first_rows, np.intp, labels.size)
        is_missing = np.isin(numbers, [found[key] for key in found if _is_missing(key)])
    if is_missing.any():
        raise ValueError(
            f"groups has a missing label in row {is_missing.argmax()}. Give every row "
            "a cluster, if need be one of its own, or drop the row and refit."
        )
    if labels.dtype.kind == "f" and np.spacing(np.abs(labels).max()) > 1:
        raise ValueError(
            f"groups has ids that are too long for {labels.dtype}, so rounding may "
            "have merged clusters. Pass them as integers or text, in their own column."
        )
    return numbers


def _is_missing(label: Any) -> bool:
    """NaN and NaT differ from themselves, and pandas' NA cannot say if it does."""
    is_itself = label == label
    return label is None or not (isinstance(is_itself, bool | np.bool_) and is_itself)
