"""The training and test designs of a cross-validation, from as few passes as can be."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .chunked import Selection
from .design import Centred, Compressed, Design, make_design
from .factor import compress, merge, with_root
from .moments import Moments, measure
from .rows import Rows

# Finding a root takes several products of p x p matrices, so rows with no more entries
# than this many such matrices are quicker to visit as they are.
_SHORT = 10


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
        has_repeats = np.bincount(train).max() > 1
        if sizes[k] != test.size or not whole_pieces or has_repeats:
            pieces = [_as_selection(side) for split in splits for side in split]
            separate = [([2 * i], [2 * i + 1]) for i in range(count)]
            return Plan([*pieces, slice(0, n_rows)], [2 * count], separate)
        folds.append((np.flatnonzero(used).tolist(), [k]))
    ids = np.flatnonzero(sizes).tolist()
    return Plan([_as_selection(np.flatnonzero(labels == k)) for k in ids], ids, folds)


def _as_selection(index: Array) -> Selection:
    index = np.sort(index, kind="stable")
    return slice(index[0], index[-1] + 1) if (np.diff(index) == 1).all() else index


class Folds:
    """The designs of the whole data and, on demand, of each fold."""

    def __init__(self, rows: Any, plan: Plan, fit_intercept: bool, gram: bool) -> None:
        """With `gram`, the folds may be merged from moments alone."""
        self.rows, self.plan = rows, plan
        self.fit_intercept, self.gram = fit_intercept, gram
        self._moments: list[Moments | None] = []  # of each piece
        if not gram:
            return
        if not rows.can_index:
            self._moments = rows.over_pieces(compress, merge, plan.pieces)
        # Pieces of very few rows would take more room as moments than as rows.
        elif len(plan.pieces) * rows.n_features <= rows.n_rows:
            for piece in plan.pieces:
                part = rows.take(piece).without_zero_weights()
                self._moments.append(measure(part, gram=True) if part.n_rows else None)

    def __len__(self) -> int:
        return len(self.plan.folds)

    @property
    def whole(self) -> Design:
        rows = self.rows.without_zero_weights()
        if self._moments:
            return self._merged(self.plan.whole, rows)
        return make_design(rows, self.fit_intercept, gram=self.gram)

    def designs(self, fold: int) -> tuple[Design, Design]:
        """Return the training and the test design of one fold."""
        if not self._moments:
            return self.designs_of(*self.sides(fold))
        train, test = map(self._merged, self.plan.folds[fold])
        if rows := self._rows_if_few(test.moments, self.plan.folds[fold][1]):
            test = Centred(test.moments, self.fit_intercept, rows)
        return train, test

    def sides(self, fold: int) -> list[Any]:
        """Return the training and the test rows of one fold."""
        return [self._rows_of(side) for side in self.plan.folds[fold]]

    def designs_of(self, train: Any, test: Any) -> tuple[Design, Design]:
        train, test = train.without_zero_weights(), test.without_zero_weights()
        _require_weight(train.n_rows > 0 and test.n_rows > 0)
        train = train if self.gram else train.gathered()
        return (
            make_design(train, self.fit_intercept, gram=self.gram),
            make_design(test, self.fit_intercept, gram=False),
        )

    def test_index(self, fold: int) -> Array:
        return self._index(self.plan.folds[fold][1])

    def _index(self, pieces: list[int]) -> Array:
        return np.concatenate([np.r_[self.plan.pieces[k]] for k in pieces])

    def _rows_of(self, pieces: list[int]) -> Rows:
        if len(pieces) == 1:
            return self.rows.take(self.plan.pieces[pieces[0]])
        return self.rows.take(_as_selection(self._index(pieces)))

    def _merged(self, pieces: list[int], rows: Any = None) -> Design:
        """The root takes longer than the rest, and waits until a solver asks for it."""
        parts = [part for k in pieces if (part := self._moments[k]) is not None]
        _require_weight(bool(parts))
        moments = merge(parts, with_roots=False)
        find_root = partial(self._with_root, moments, pieces)
        return Compressed(moments, self.fit_intercept, rows, find_root)

    def _with_root(self, moments: Moments, pieces: list[int]) -> Moments:
        """Merge the pieces' roots, which all folds share, unless the rows are few."""
        if rows := self._rows_if_few(moments, pieces):
            return with_root(moments, rows)
        for k in pieces:
            if (part := self._moments[k]) is not None and part.root is None:
                rows = self._rows_of([k]).without_zero_weights()
                self._moments[k] = with_root(part, rows)
        return merge([part for k in pieces if (part := self._moments[k]) is not None])

    def _rows_if_few(self, moments: Moments, pieces: list[int]) -> Rows | None:
        most = _SHORT * len(pieces) * moments.n_features**2
        if self.rows.can_index and moments.n_rows * self.rows.entries_per_row <= most:
            return self._rows_of(pieces).without_zero_weights()
        return None


def _require_weight(has_weight: bool) -> None:
    if not has_weight:
        raise ValueError(
            "Every sample weight is zero in the training or the test rows of a fold. "
            "Drop the zero-weight rows, or shuffle: cv=KFold(5, shuffle=True)."
        )
