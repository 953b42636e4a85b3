"""Rows held in Dask chunks: a pass is a task for each chunk, then a tree reduction."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from .arrays import Array
from .rows import Rows, Sums, add_sums
from .threads import own_threads

Result = TypeVar("Result")
Selection = slice | Array

_FAN_IN = 8


@dataclass(frozen=True)
class ChunkedRows:
    """Delayed (X, y, weights) chunks, and the function that makes `Rows` of one."""

    chunks: Sequence[tuple[Any, Any, Any]]
    load: Callable[[Any, Any, Any], Rows]
    n_features: int
    lengths: Sequence[float]  # of the chunks; NaN where unknown
    selection: Selection | None = None  # of the rows, in rising order

    can_index = False
    is_tall = True  # the products of rows in different chunks are never taken
    is_empty = False  # a pass that finds no rows raises

    @property
    def n_rows(self) -> int:
        return int(sum(self.lengths))

    def counted(self) -> ChunkedRows:
        """Return the rows with `n_rows` known, counting y's chunks if need be."""
        if not np.isnan(sum(self.lengths)):
            return self
        import dask

        lengths = dask.compute(*(dask.delayed(len)(y) for _, y, _ in self.chunks))
        return replace(self, lengths=lengths)

    def mapped(self, function: Callable[[Rows], Rows]) -> ChunkedRows:
        return replace(self, load=lambda *chunk: function(self.load(*chunk)))

    def without_zero_weights(self) -> ChunkedRows:
        return self  # each task drops its own

    def without_empty_columns(self) -> tuple[ChunkedRows, None]:
        return self, None

    def gathered(self) -> ChunkedRows:
        return self

    def take(self, selection: Selection) -> ChunkedRows:
        return replace(self, selection=selection)

    def reweighted(self, factors: Array) -> ChunkedRows:
        return self.mapped(lambda rows: rows.reweighted(factors))

    def shifted(self, origin: Array) -> ChunkedRows:
        return self.mapped(lambda rows: rows.shifted(origin))

    def reduce(
        self, function: Callable[[Rows], Sums], width: int = 0, min_rows: int = 1
    ) -> Sums:
        """Add up `function(block)` over all blocks of all chunks."""
        visit = partial(Rows.reduce, function=function, width=width, min_rows=min_rows)
        return self.over_chunks(visit, partial(reduce, add_sums))

    def over_chunks(self, function: Callable[[Rows], Any], combine: Callable) -> Any:
        return self.over_pieces(function, combine, [self.selection])[0]

    def over_pieces(
        self,
        function: Callable[[Rows], Result],
        combine: Callable[[list[Result]], Result],
        pieces: Sequence[Selection | None],
    ) -> list[Result]:
        """Return the same for each of several sets of rows, reading each chunk once."""
        from dask import delayed

        # Handed over as one opaque task input, which Dask neither hashes nor walks.
        job = delayed(_Job(self.load, function, combine), traverse=False)
        starts = np.concatenate([[0], np.cumsum(self.lengths)])
        level = []
        for chunk, start, stop in zip(self.chunks, starts, starts[1:], strict=False):
            local = [_within(piece, start, stop) for piece in pieces]
            if any(piece is None or _count(piece) for piece in local):
                level.append(delayed(_Job.visit)(job, local, *chunk))
        while len(level) > 1:
            groups = (level[i : i + _FAN_IN] for i in range(0, len(level), _FAN_IN))
            level = [delayed(_Job.gather)(job, *group) for group in groups]
        with own_threads():  # Dask's local threads each get a single-threaded BLAS
            results = level[0].compute()
        if any(result is None for result in results):
            raise ValueError(
                "There are no rows to fit on in the data or in one of its folds: they "
                "are empty, or every sample weight in them is zero."
            )
        return results


AnyRows = Rows | ChunkedRows


def _within(piece: Selection | None, start: float, stop: float) -> Selection | None:
    """Return the part of a selection that lies in one chunk, in the chunk's terms."""
    if piece is None:
        return None
    if isinstance(piece, slice):
        first, last = np.clip([piece.start, piece.stop], start, stop) - start
        return slice(int(first), int(last))
    first, last = np.searchsorted(piece, [start, stop])
    smallest = np.min_scalar_type(int(stop - start))
    return (piece[first:last] - int(start)).astype(smallest)


def _count(piece: Selection) -> int:
    return piece.stop - piece.start if isinstance(piece, slice) else piece.size


class _Job:
    """One pass. Results are lists with an entry for each piece, None if it is empty."""

    def __init__(self, load: Callable, on_rows: Callable, combine: Callable) -> None:
        self.load, self.on_rows, self.combine = load, on_rows, combine
        self.errstate = np.geterr()  # the caller's, which a worker would not have

    def visit(self, pieces: list[Selection | None], *chunk: Any) -> list[Any]:
        if chunk[0].shape[0] == 0 and chunk[1].shape[0] == 0:
            return [None] * len(pieces)
        rows = self.load(*chunk)
        parts = (rows if piece is None else rows.take(piece) for piece in pieces)
        with own_threads(serial=True), np.errstate(**self.errstate):
            kept = (part.without_zero_weights() for part in parts)
            return [self.on_rows(part) if part.n_rows else None for part in kept]

    def gather(self, *results: list[Any]) -> list[Any]:
        pieces = zip(*results, strict=True)
        found = ([part for part in parts if part is not None] for parts in pieces)
        with own_threads(serial=True), np.errstate(**self.errstate):
            return [self.combine(parts) if parts else None for parts in found]
