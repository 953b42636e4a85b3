"""Turn rows onto other axes a few at a time, so that X is never copied."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from .._data.arrays import Array
from .._data.design import Centred, Design
from .._data.moments import Moments
from .._data.rows import Rows, RowSource, Sums, add_sums

# A piece's dense values take 1 MiB, unless that leaves too few rows for BLAS.
_PIECE_ENTRIES, _PIECE_ROWS = 2**17, 256


def project(block: Rows, offset: Array, M: Array) -> Array:
    """Return (1, x - offset) M for each row x of a block."""
    product = block.X @ M[1:]
    product += M[0] - offset @ M[1:]
    return product


def in_pieces(
    function: Callable[..., Sums], width: int, block: Rows, **more: Any
) -> Sums:
    """Add up a function that makes `width` dense values of each row of a block.

    A sparse block may have very many rows, so it is cut into pieces first.
    """
    size = max(_PIECE_ENTRIES // max(width, 1), _PIECE_ROWS)
    pieces = (block.take(slice(i, i + size)) for i in range(0, block.n_rows, size))
    return reduce(add_sums, (function(piece, **more) for piece in pieces))


def reduce_pieces(
    rows: RowSource, function: Callable[[Rows], Sums], width: int
) -> Sums:
    return rows.reduce(partial(in_pieces, function, width), width)


@dataclass(frozen=True)
class ProjectedRows:
    """The rows (1, x - offset) M. Like Dask's chunks, they can only be visited."""

    source: RowSource
    offset: Array
    M: Array
    in_memory = None

    @property
    def n_features(self) -> int:
        return self.M.shape[1]

    def shifted(self, origin: Array) -> ProjectedRows:
        return replace(self, M=np.vstack([self.M[0] - origin, self.M[1:]]))

    def reduce(self, function: Callable[[Rows], Sums], width: int = 0) -> Sums:
        projected = partial(_projected, function, self.offset, self.M)
        return reduce_pieces(self.source, projected, width + self.n_features)

    def over_chunks(self, function: Callable[[Rows], Any], combine: Callable) -> Any:
        return combine(self.reduce(lambda piece: ([function(piece)],))[0])


def _projected(
    function: Callable[[Rows], Sums], offset: Array, M: Array, block: Rows
) -> Sums:
    return function(Rows(project(block, offset, M), block.Y, block.weights))


def on_axes(design: Design, T: Array) -> Centred:
    """Return the same data with the columns (1, x - mean) T, of mean square one."""
    view, old, (p, r) = design.by_rows, design.moments, (design.n_features, T.shape[1])
    origin, offset, variance = (
        np.append(np.full(r, value), column[p:])
        for value, column in ((0, old.origin), (0, old.offset), (1, old.variance))
    )
    moments = Moments(old.n_rows, r, old.weight, origin, offset, variance)
    rows = ProjectedRows(view.shifted, view.offset, T)
    return Centred(moments, design.fit_intercept, rows)
