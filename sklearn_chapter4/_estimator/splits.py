"""From the `cv` of a search to the rows of each fold."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold, check_cv

from .._data.arrays import Array
from .._data.folds import Plan, consecutive_plan, plan_splits
from .dask import in_memory, is_dask
from .labels import unboxed


def plan_folds(
    cv: Any, n_rows: int, X: Any, given: dict[str, Any], stratify: bool
) -> Plan:
    """`given` holds y and whatever else the splitter takes, such as `groups`."""
    default = StratifiedKFold if stratify else KFold
    if stratify:
        given = {**given, "y": unboxed(np.asarray(in_memory(given["y"])[0]))}
        if cv is None:  # a stratified split needs one class with a row for each fold
            cv = np.clip(np.unique_counts(given["y"]).counts.max(), 2, 5)
    cv = default(cv or 5) if isinstance(cv, Integral | None) else check_cv(cv)
    if isinstance(cv, default) and cv.n_splits > n_rows:
        raise ValueError(
            f"Cannot have more folds (n_splits={cv.n_splits}) than rows "
            f"(n_samples={n_rows}). Pass a smaller cv."
        )
    if type(cv) is KFold and not cv.shuffle and cv.n_splits <= n_rows:
        return consecutive_plan(n_rows, cv.n_splits)
    if is_dask(X):  # splitters count the rows of X; only labels are fetched
        X = np.empty((n_rows, 0))
    labels = dict(zip(given, in_memory(*given.values()), strict=True))
    splits = [
        (_as_index(train, n_rows), _as_index(test, n_rows))
        for train, test in cv.split(X, **labels)
    ]
    if not splits:
        raise ValueError(
            "cv gave no splits. If it is a generator that an earlier fit used up, pass "
            "a list."
        )
    return plan_splits(n_rows, splits)


def _as_index(side: Any, n_rows: int) -> Array:
    index = np.asarray(side)
    if index.dtype == bool and index.shape == (n_rows,):
        index = np.flatnonzero(index)
    is_list = index.ndim == 1 and index.size and index.dtype.kind in "iu"
    if not (is_list and -n_rows <= index.min() and index.max() < n_rows):
        raise ValueError(
            "Each side of a split in cv must be a non-empty list of row numbers below "
            f"{n_rows}, or a mask of that length."
        )
    return np.where(index < 0, index + n_rows, index).astype(np.intp, copy=False)
