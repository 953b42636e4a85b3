"""Rows of weighted data in memory or in a memory map, visited block by block."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from .arrays import Array, Matrix
from .threads import map_reduce

Sums = tuple[Any, ...]

_BLOCK_ENTRIES = 2**17  # 1 MiB of X stays in the cache from one product to the next
_BLOCK_ROWS = 512  # but products on fewer rows than this are slow
_BLOCK_WORK = 2**20  # the most entries of a block and of what is computed from it
# A span is the run of blocks that one thread takes. Its entries must pay for the
# thread, yet be so few that Ctrl-C is soon heard.
_SPANS, _LEAST_SPAN_WORK, _MOST_SPAN_WORK = 8, 2**19, 2**23
# A dense product takes a few hundredths of the time of a sparse one for each pair of
# entries, so it wins if more than about this share of the entries is not zero.
NEARLY_DENSE = 0.05


def add_sums(first: Sums, second: Sums) -> Sums:
    """Add two results entry by entry; entries that are lists are joined."""
    return tuple(a + b for a, b in zip(first, second, strict=True))


@dataclass(frozen=True)
class Rows:
    """X, the targets Y (a column each) and positive weights. X is never written to.

    A dense X keeps its dtype and layout. Selecting rows and moving the origin are
    only noted, and are carried out on one block at a time.
    """

    X: Matrix
    Y: Array
    weights: Array | None = None
    names: Array | None = None
    index: Array | None = None  # the rows of X that Y and the weights belong to
    origin: Array | None = None  # to be subtracted from each row of X
    rounding: Array | None = None  # of each column's type, before any conversion
    precision: type = np.float64  # of the dense blocks
    _spans: dict[tuple[int, int], list[Rows]] = field(default_factory=dict, init=False)

    can_index = True  # any row can be read at will; chunks can only be passed over

    @property
    def n_rows(self) -> int:
        return self.Y.shape[0]

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @property
    def is_empty(self) -> bool:
        return self.n_rows == 0

    @property
    def is_tall(self) -> bool:
        """Whether the Gram matrix to take is that of the columns, not of the rows."""
        return self.n_rows > self.n_features

    def counted(self) -> Rows:
        """Return the rows with `n_rows` known, which only chunks may lack."""
        return self

    def mapped(self, function: Callable[[Rows], Rows]) -> Rows:
        """Apply a function that changes each row without regard to the others."""
        return function(self)

    def over_chunks(self, function: Callable[[Rows], Any], combine: Callable) -> Any:
        """Return `combine` of the list of `function(chunk)`. Here all is one chunk."""
        return function(self)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.X, np.ndarray)

    @property
    def row_weights(self) -> Array:
        return np.ones(self.n_rows) if self.weights is None else self.weights

    @property
    def entries_per_row(self) -> float:
        return self.X.nnz / max(self.n_rows, 1) if self.is_sparse else self.n_features

    def weigh(self, values: Array) -> Array:
        """Multiply each row of a 2-D array by its weight."""
        return values if self.weights is None else self.weights[:, None] * values

    @cached_property
    def transposed(self) -> Matrix:
        """X.T of a block, sharing its memory."""
        X = self.X
        if self.is_sparse:
            return _shared(sparse.csc_array(X.shape[::-1]), X.data, X.indices, X.indptr)
        return X.T

    @property
    def is_nearly_dense(self) -> bool:
        """Whether X is sparse, yet BLAS on dense blocks finds X'X faster."""
        return self.is_sparse and self.entries_per_row > NEARLY_DENSE * self.n_features

    def left_times(self, V: Array) -> Array:
        """Return V @ X of a block, in the order that is fastest for a few rows V."""
        return (self.transposed @ V.T).T if self.is_sparse else V @ self.X

    def times(self, V: Array) -> Array:
        """Return X @ V of all the rows."""
        (parts,) = self.reduce(lambda block: ([block.X @ V],), V[0].size)
        return np.concatenate(parts)

    def squares(self) -> Rows:
        """Return a block with its entries squared."""
        X = self.X
        if self.is_sparse:
            X = _shared(copy.copy(X), X.data**2, X.indices, X.indptr)
        return Rows(X if self.is_sparse else X * X, self.Y)

    def take(self, selection: slice | Array) -> Rows:
        """Return some of the rows."""
        X, index = self.X, self.index
        if index is not None:
            index = index[selection]
        elif isinstance(selection, slice):
            X = _csr_view(X, selection) if self.is_sparse else X[selection]
        elif self.is_sparse:
            X = X[selection]
        else:
            index = selection
        weights = None if self.weights is None else self.weights[selection]
        Y = self.Y[selection]
        notes = self.origin, self.rounding, self.precision
        return Rows(X, Y, weights, self.names, index, *notes)

    def with_columns(self, columns: Array) -> Rows:
        """Return a block with only some of its columns, given in rising order."""
        if columns.size == self.n_features:
            return self
        return Rows(self.X[:, columns], self.Y, self.weights)

    def without_zero_weights(self) -> Rows:
        if self.weights is None or self.weights.all():
            return self
        return self.take(np.flatnonzero(self.weights))

    def without_empty_columns(self) -> tuple[Rows, Array | None]:
        """If most columns are empty, drop those, and say which ones are left."""
        if not self.is_sparse:
            return self, None
        is_used = np.zeros(self.n_features, dtype=bool)
        is_used[self.X.indices] = True
        used = np.flatnonzero(is_used)
        if not 0 < used.size <= self.n_features / 2:
            return self, None
        numbers = np.empty(self.n_features, dtype=self.X.indices.dtype)
        numbers[used] = np.arange(used.size)
        parts = self.X.data, numbers[self.X.indices], self.X.indptr
        X = sparse.csr_array(parts, (self.n_rows, used.size))
        if not np.isfinite(X.data).all():  # the error must name the user's column
            return self, None
        rounding = None if self.rounding is None else self.rounding.max(keepdims=True)
        return replace(self, X=X, names=None, rounding=rounding), used

    def reweighted(self, factors: Array) -> Rows:
        """Multiply each row's weight by the factor of its class number in Y."""
        weights = self.row_weights * factors[self.Y[:, 0].astype(np.intp)]
        return replace(self, weights=weights)

    def gathered(self) -> Rows:
        """Copy selected rows together, for a solver that will visit them often."""
        if self.index is None:
            return self
        return replace(self, X=self.X[self.index], index=None)

    def shifted(self, origin: Array) -> Rows:
        """Return the rows of X - origin."""
        if not np.count_nonzero(origin):
            return self
        if not self.is_sparse:
            total = origin if self.origin is None else self.origin + origin
            return replace(self, origin=total)
        # Only columns far from zero get an origin, and those have few zeros to fill.
        ones = sparse.csr_array(np.ones((self.n_rows, 1)))
        return replace(self, X=self.X - ones @ sparse.csr_array(origin[None]))

    def dense(self, columns: slice | Array = slice(None)) -> Array:
        """Return some columns as an array of floats, which may be a view of X."""
        if self.is_sparse:
            return self.X[:, columns].toarray()
        if self.index is None:
            X = self.X[:, columns]
        elif isinstance(columns, slice):
            X = self.X[self.index, columns]
        else:
            X = self.X[np.ix_(self.index, columns)]
        if self.origin is not None:
            return np.subtract(X, self.origin[columns], dtype=self.precision)
        if X.itemsize in X.strides and min(X.strides) > 0:
            return X.astype(self.precision, copy=False)
        return np.array(X, dtype=self.precision)  # BLAS cannot read these strides

    def dense_blocks(self, width: int = 0, min_rows: int = 1) -> Iterator[Rows]:
        """Yield a few rows at a time, with X as a plain array of floats."""
        p = self.n_features
        size = max(_BLOCK_ENTRIES // p, _BLOCK_ROWS)
        size = max(min(size, _BLOCK_WORK // (p + width)), min_rows)
        for start in range(0, self.n_rows, size):
            part = self.take(slice(start, start + size)) if size < self.n_rows else self
            yield Rows(part.dense(), part.Y, part.weights, self.names)

    def reduce(
        self,
        function: Callable[[Rows], Sums],
        width: int = 0,
        combine: Callable[[Sums, Sums], Sums] = add_sums,
        min_rows: int = 1,
    ) -> Sums:
        """Add up `function(block)` over all blocks, on several threads.

        `width` is how many values the function works on for each row, besides X.
        `min_rows` is for a function whose result is too large to add up often.
        """

        def over(span: Rows) -> Sums:
            blocks = [span] if span.is_sparse else span.dense_blocks(width, min_rows)
            return reduce(combine, map(function, blocks))

        key = width, min_rows
        if key not in self._spans:
            self._spans[key] = self._split(*key)
        return map_reduce(over, self._spans[key] or [self], combine)

    def _split(self, width: int, min_rows: int) -> list[Rows]:
        """Cut the rows into spans for the threads; none if they are too few."""
        entries = self.n_rows * self.entries_per_row
        work = entries + self.n_rows * width
        count = max(_SPANS, work / _MOST_SPAN_WORK)
        count = min(count, work / _LEAST_SPAN_WORK)
        # Each span returns sums as long as a row, which must not outweigh its work.
        count = min(count, entries / (8 * self.n_features), self.n_rows / min_rows)
        if count < 2:
            return []
        edges = np.linspace(0, self.n_rows, 2 * int(count / 2) + 1).astype(int)
        return [self.take(slice(*ends)) for ends in pairwise(edges)]


def require_finite(rows: Rows) -> None:
    """Scan X for NaN and infinity, a block at a time."""
    for block in [rows] if rows.is_sparse else rows.dense_blocks():
        if not np.isfinite(block.X.data if rows.is_sparse else block.X).all():
            entries = sparse.coo_array(block.X)
            first = np.isfinite(entries.data).argmin()
            what = "NaN" if np.isnan(entries.data[first]) else "infinity"
            where = _column_label(int(entries.col[first]), rows.names)
            raise ValueError(
                f"Input X contains {what} in {where}. Drop those rows or fill in the "
                "values, for example with sklearn.impute.SimpleImputer."
            )


def require_finite_squares(mean_squares: Array, rows: Rows) -> None:
    """Raise unless the mean squares of the columns of [X Y] are all finite.

    A bad value always shows in these sums, so good data needs no scan of its own.
    """
    finite = np.isfinite(mean_squares)
    if finite.all():
        return
    require_finite(rows)
    column = int(finite.argmin())
    in_X = column < rows.n_features
    where = f"{_column_label(column, rows.names)} of X" if in_X else "y"
    raise ValueError(
        f"The values in {where} are too large: their weighted squares overflow "
        "float64. Divide them by a constant, or take their logarithm."
    )


def _column_label(column: int, names: Array | None) -> str:
    return f"column {column}" + ("" if names is None else f" ({names[column]!r})")


def _csr_view(X: Matrix, rows: slice) -> Matrix:
    """Return consecutive rows that share X's memory."""
    start, stop, _ = rows.indices(X.shape[0])
    entries = slice(X.indptr[start], X.indptr[stop])
    starts = X.indptr[start : stop + 1] - entries.start
    view = sparse.csr_array((stop - start, X.shape[1]))
    return _shared(view, X.data[entries], X.indices[entries], starts)


def _shared(empty: Matrix, data: Array, indices: Array, starts: Array) -> Matrix:
    """Fill a sparse matrix with views; scipy's constructors would copy them."""
    empty.data, empty.indices, empty.indptr = data, indices, starts
    return empty
