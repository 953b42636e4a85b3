"""What the cross-validated estimators share: folds, routing and error curves."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.model_selection import KFold, check_cv
from sklearn.utils import Bunch
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)

from .._data.arrays import Array
from .._data.chunked import ChunkedRows
from .._data.folds import Folds, consecutive_plan, plan_splits
from .._data.prepare import AnyRows
from .base import LinearRegressor
from .dask import counted, in_memory, is_dask


class AlphaSearch(LinearRegressor):
    cv: Any

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the router that passes metadata, such as ``groups``, to the splitter.

        Returns
        -------
        MetadataRouter
            The routing of this estimator.
        """
        router = MetadataRouter(owner=self).add_self_request(self)
        splitter = self.cv if hasattr(self.cv, "split") else None
        to_split = MethodMapping().add(caller="fit", callee="split")
        return router.add(splitter=splitter, method_mapping=to_split)

    def _route(self, sample_weight: Any, params: dict[str, Any]) -> Bunch:
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if get_config()["enable_metadata_routing"]:
            return process_routing(self, "fit", **weights, **params)
        if params:
            raise ValueError(
                f"Passing {sorted(params)} to {type(self).__name__}.fit needs "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        return Bunch(splitter=Bunch(split={}), scorer=Bunch(score=weights))

    def _folds(self, rows: AnyRows, X: Any, y: Any, routed: Bunch, tall: bool) -> Folds:
        if isinstance(rows, ChunkedRows):
            rows = counted(rows)
        n_rows = rows.n_rows
        cv = (
            KFold(self.cv or 5)
            if isinstance(self.cv, Integral | None)
            else check_cv(self.cv)
        )
        if getattr(cv, "n_splits", 0) > n_rows and isinstance(cv, KFold):
            raise ValueError(
                f"Cannot have more folds (n_splits={cv.n_splits}) than rows "
                f"(n_samples={n_rows}). Pass a smaller cv."
            )
        if type(cv) is KFold and not cv.shuffle:
            plan = consecutive_plan(n_rows, cv.n_splits)
        else:
            if is_dask(X):  # splitters count the rows of X; only labels are fetched
                X = np.empty((n_rows, 0))
            given = {"y": y, **routed.splitter.split}
            labels = dict(zip(given, in_memory(*given.values()), strict=True))
            splits = [
                (_as_index(train, n_rows), _as_index(test, n_rows))
                for train, test in cv.split(X, **labels)
            ]
            if not splits:
                raise ValueError(
                    "cv gave no splits. If it is a generator that an earlier fit used "
                    "up, pass a list."
                )
            plan = plan_splits(n_rows, splits)
        return Folds(rows, plan, self.fit_intercept, tall=tall)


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


def fold_statistics(errors: Array) -> tuple[Array, Array]:
    """Return the mean over the last axis, the folds, and its standard error."""
    n_folds, unit = errors.shape[-1], errors.max() or 1.0
    spread = unit * (errors / unit).std(axis=-1, ddof=min(1, n_folds - 1))
    return errors.mean(axis=-1), spread / np.sqrt(n_folds)
