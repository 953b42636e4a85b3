"""Turn the arguments of `Summary.test` into a matrix R and values v, for R θ = v.

An argument that has labels is matched by them, and never read by position. With three
or more classes, a label is a term in all classes, or a pair of a class and a term.
"""

from collections import Counter
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import product
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_pandas_dataframe

from .._data.arrays import Array, reciprocal
from .notes import listed


def read_hypothesis(
    terms: Any, value: Any, names: Array, classes: list[Any]
) -> tuple[Array, Array]:
    """`classes` has an entry for each row of coefficients. R has shape (v, *theirs)."""
    pairs, K = list(product(classes, names)), len(classes)
    R, labels = _rows(terms, names, pairs)
    is_matrix = R.ndim == 2 and R.size and R.dtype.kind in "iuf"
    if not (
        is_matrix and np.isfinite(R).all() and R.shape[1] in (names.size, len(pairs))
    ):
        raise ValueError(
            "terms must be a name, a pattern, a list of those, or else a boolean mask "
            "or a matrix of finite numbers with a column for each of the "
            f"{names.size} terms: {listed(names)}. At least one must be tested."
        )
    # Each column is scaled first, since the terms may be in any units.
    scaled = R * reciprocal(np.abs(R).max(axis=0))
    scaled *= reciprocal(np.abs(scaled).max(axis=1))[:, None]
    if np.linalg.matrix_rank(scaled) < len(R):
        raise ValueError(
            "The contrasts are linearly dependent: a row is zero, or follows from the "
            "others. Drop such rows."
        )
    if R.shape[1] < len(pairs):
        R, labels = np.kron(np.eye(K), R), list(product(classes, labels))
    return 1.0 * R.reshape(-1, K, names.size), _values(value, labels)


def _rows(terms: Any, names: Array, pairs: list[Any]) -> tuple[Array, list[Any]]:
    """Return the contrasts, and a label for each."""
    terms, labels = _labels_across(terms, {*names, *pairs}), None
    if is_into_dataframe(terms):
        frame = nw.from_native(terms)
        terms, labels = frame.rows(named=True), nw.maybe_get_index(frame)
    given = np.array(sorted(terms) if isinstance(terms, set) else terms, dtype=object)
    if given.size and all(isinstance(term, str) for term in given.flat):
        places = [j for term in given.flat for j in _places_of(term, names)]
        return _selecting(list(dict.fromkeys(places)), [*names])
    is_list = isinstance(terms, list | tuple) and all(map(np.iterable, terms))
    rows = [_in_order(row, names, pairs) for row in (terms if is_list else [terms])]
    R = np.array(rows if len({*map(np.shape, rows)}) == 1 else [])
    R = R[0] if R.ndim == 3 and len(R) == 1 else R
    with suppress(TypeError, ValueError):  # decimals are objects
        R = R.astype(np.float64) if R.dtype == object else R
    if R.dtype == bool and R.size in (names.size, len(pairs)):
        return _selecting(np.flatnonzero(R), pairs if R.size > names.size else [*names])
    return R, list(range(len(R)) if labels is None else labels)


def _labels_across(given: Any, known: set[Any]) -> Any:
    """Turn a frame that has the known labels down its side, so that they head it."""
    if isinstance(given, np.ndarray | np.void) and (fields := given.dtype.names):
        rows = [dict(zip(fields, row, strict=True)) for row in given.ravel().tolist()]
        return rows[0] if len(rows) == 1 else rows  # numpy's records are labelled too
    given = given.to_pandas() if hasattr(given, "coords") else given  # from xarray
    is_turned = is_pandas_dataframe(given) and known.isdisjoint(given.columns)
    return given.T if is_turned and not known.isdisjoint(given.index) else given


def _selecting(places: Any, labels: list[Any]) -> tuple[Array, list[Any]]:
    return 1 * np.equal.outer(places, range(len(labels))), [labels[j] for j in places]


def _places_of(term: str, names: Array) -> Array:
    matches = names == term
    if not matches.any():
        pattern = term.replace("[", "[[]")  # brackets in a name are only text
        matches = np.array([fnmatchcase(name, pattern) for name in names])
    if not matches.any():
        raise ValueError(
            f"No term is named {term!r}, or matches it as a pattern. The terms are "
            f"{listed(names)}."
        )
    return np.flatnonzero(matches)


def _in_order(row: Any, names: Array, pairs: list[Any]) -> Any:
    """Return a contrast or a mask as a list. A term that it leaves out gets zero."""
    found = _by_label(row)
    if found is None:
        return np.array(row, dtype=object).tolist()
    if any(map(np.ndim, found.values())):  # no contrast, which the caller will say
        return []
    if list(found) == list(range(len(found))):  # such labels only count
        return list(found.values())
    labels = pairs if isinstance(next(iter(found)), tuple) else names
    counts = Counter(labels)
    if strangers := [label for label in found if counts[label] != 1]:
        raise ValueError(
            f"terms has the label {strangers[0]!r}, which is not the name of exactly "
            f"one term. Use the names {listed(names)}, or an array in their order."
        )
    return [found.get(label, False) for label in labels]


def _by_label(given: Any) -> dict[Any, Any] | None:
    """Return the entries of a dict or a pandas Series, or the columns of a frame."""
    if is_into_dataframe(given):
        return nw.from_native(given).to_dict(as_series=False)
    if not hasattr(given, "items"):
        return None
    if len(found := dict(given.items())) < len(given.keys()):
        raise ValueError("A label occurs twice in terms or value. Give each only once.")
    return found


def _values(value: Any, labels: list[Any]) -> Array:
    """Return a number for each label."""
    terms = [label[-1] if isinstance(label, tuple) else label for label in labels]
    given = _labels_across(value, {*labels, *terms})
    if found := _by_label(given):
        keys = labels if labels[0] in found else terms
        if all(key in found for key in keys):
            given = [found[key] for key in keys]
        elif list(found) != list(range(len(found))):
            lacking = next(key for key in keys if key not in found)
            raise ValueError(
                f"value has labels, but none for {lacking!r}, which is tested. Label "
                "it like the terms or contrasts, or pass an array in their order."
            )
    try:
        values = np.broadcast_to(np.ravel(given).astype(np.float64), len(labels))
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if not np.isfinite(values).all():
        raise ValueError(
            f"value must be one finite number, or one for each of the {len(labels)} "
            f"terms or contrasts. Got {value!r}."
        )
    return values
