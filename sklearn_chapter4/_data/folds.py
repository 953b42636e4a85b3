"""The training and test designs of a cross-validation, from as few passes as can be."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .arrays import Array
from .chunked import ChunkedRows, Selection
from .design import Compressed, Design
from .factor import compress, merge
from .moments import Moments
from .prepare import AnyRows, make_design
from .rows import Rows


class Plan(NamedTuple):
    """Sets of rows, and which of them make up the whole and each fold's two sides."""

    pieces: list[Selection]
    whole: list[int]
    folds: list[tuple[list[int], list[int]]]


def consecutive_plan(n_rows: int, n_folds: int) -> Plan:
    """Return the folds of an unshuffled K-fold, without an index for every row."""
    size, longer = divmod(n_rows, n_folds)
    edges = [k * size + min(k, longer) for k in range(n_folds + 1)]
    ids = list(range(n_folds))
    pieces: list[Selection] = [slice(edges[k], edges[k + 1]) for k in ids]
    return Plan(pieces, ids, [(ids[:k] + ids[k + 1 :], [k]) for k in ids])


def plan_splits(n_rows: int, splits: Sequence[tuple[Array, Array]]) -> Plan:
    """Return a plan that visits each row once if the splits allow it.

    They do when the test sets are disjoint and each training set is made of whole
    test sets and the untested rest, as in K-fold, grouped and time-series splits.
    """
    count = len(splits)
    labels = np.full(n_rows, count)
    for k, (_, test) in enumerate(splits):
        labels[test] = k
    sizes = np.bincount(labels, minlength=count + 1)
    folds = []
    for k, (train, test) in enumerate(splits):
        used = np.bincount(labels[train], minlength=count + 1)
        whole_pieces = ((used == 0) | (used == sizes)).all()
        if sizes[k] != test.size or not whole_pieces or _has_repeats(train):
            pieces = [_as_selection(side) for split in splits for side in split]
            separate = [([2 * i], [2 * i + 1]) for i in range(count)]
            return Plan([*pieces, slice(0, n_rows)], [2 * count], separate)
        folds.append((np.flatnonzero(used).tolist(), [k]))
    ids = np.flatnonzero(sizes).tolist()
    return Plan([_as_selection(np.flatnonzero(labels == k)) for k in ids], ids, folds)


def _has_repeats(index: Array) -> bool:
    return bool(np.bincount(index).max() > 1)


def _as_selection(index: Array) -> Selection:
    index = np.sort(index, kind="stable")
    return slice(index[0], index[-1] + 1) if (np.diff(index) == 1).all() else index


class Folds:
    """The designs of the whole data and, on demand, of each fold."""

    def __init__(
        self, rows: AnyRows, plan: Plan, fit_intercept: bool, *, tall: bool
    ) -> None:
        self.rows, self.plan = rows, plan
        self.fit_intercept, self.tall = fit_intercept, tall
        self._moments: Sequence[Moments | None] | None = None
        if isinstance(rows, ChunkedRows):
            self._moments = rows.compress(plan.pieces)
            self.whole: Design = self._merged(plan.whole)
            return
        everything = rows.without_zero_weights()
        # Pieces of very few rows would take more room as moments than as rows.
        if tall and len(plan.pieces) * rows.n_features <= rows.n_rows:
            parts = (rows.take(piece).without_zero_weights() for piece in plan.pieces)
            self._moments = [compress(part) if part.n_rows else None for part in parts]
            self.whole = self._merged(plan.whole, everything)
        else:
            self.whole = make_design(everything, fit_intercept, compress=tall)

    def __len__(self) -> int:
        return len(self.plan.folds)

    def designs(self, fold: int) -> tuple[Design, Design]:
        """Return the training and the test design of one fold."""
        train, test = self.plan.folds[fold]
        if self._moments is not None:
            return self._merged(train), self._merged(test)
        rows = self._take(train)
        return (
            make_design(
                rows if self.tall else rows.gathered(),
                self.fit_intercept,
                compress=self.tall,
            ),
            make_design(self._take(test), self.fit_intercept, compress=False),
        )

    def index(self, pieces: list[int]) -> Array:
        """Return the row numbers in some pieces."""
        return np.concatenate([np.r_[self.plan.pieces[k]] for k in pieces])

    def _take(self, pieces: list[int]) -> Rows:
        assert isinstance(self.rows, Rows)
        rows = self.rows.take(_as_selection(self.index(pieces))).without_zero_weights()
        _require_weight(rows.n_rows > 0)
        return rows

    def _merged(self, pieces: list[int], rows: Rows | None = None) -> Design:
        assert self._moments is not None
        parts = [part for k in pieces if (part := self._moments[k]) is not None]
        _require_weight(bool(parts))
        return Compressed(merge(parts), self.fit_intercept, rows)


def _require_weight(has_weight: bool) -> None:
    if not has_weight:
        raise ValueError(
            "Every sample weight is zero in the training or the test rows of a fold. "
            "Drop the zero-weight rows, or shuffle: cv=KFold(5, shuffle=True)."
        )
