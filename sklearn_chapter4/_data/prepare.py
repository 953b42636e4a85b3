"""Take the first pass over the rows, and make the view that solvers will work on."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial

from .._tuning import THREADED_LARGE_SIDE, TINY_ENTRIES
from .arrays import Array
from .chunked import ChunkedRows
from .design import Centred, Compressed, Design
from .factor import compress, merge
from .moments import Moments, measure, require_room_for_gram
from .rows import Rows
from .threads import own_threads

AnyRows = Rows | ChunkedRows


def moments_of(rows: AnyRows, *, gram: bool) -> Moments:
    """This pass also refuses NaN, infinity and overflow."""
    if gram:
        require_room_for_gram(rows.n_features)
    # Chunks are merged by their factors, and cannot be asked for them later.
    needs_factor = gram and rows.in_memory is None
    return rows.over_chunks(
        compress if needs_factor else partial(measure, gram=gram), merge
    )


def make_design(rows: AnyRows, fit_intercept: bool, *, gram: bool) -> Design:
    kind = Compressed if gram else Centred
    return kind(moments_of(rows, gram=gram), fit_intercept, rows)


def gram_of(design: Design) -> Array:
    """Return A'A, from another pass over the rows if the design lacks it."""
    if design.gram is None:
        design = make_design(design.source, design.fit_intercept, gram=True)
    return design.gram


def threads_for(
    source: AnyRows, *, sparse_is_iterative: bool = True
) -> AbstractContextManager:
    """Keep BLAS on one thread for a whole fit, unless its matrices are tiny or large.

    numpy and scipy each bring a pool of threads that wait busily, so going back and
    forth between them and our own on middling matrices is slower than no pool at all.
    """
    if (rows := source.in_memory) is None:
        return nullcontext()
    n, p = rows.n_rows, rows.n_features
    is_large = min(n, p) > THREADED_LARGE_SIDE and not (
        rows.is_sparse and sparse_is_iterative
    )
    return nullcontext() if is_large or n * p <= TINY_ENTRIES else own_threads()
