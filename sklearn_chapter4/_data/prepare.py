"""Choose how solvers see the data: as moments when it is tall, else as it stands."""

from contextlib import AbstractContextManager, nullcontext

from .chunked import ChunkedRows
from .design import Centred, Compressed, Design
from .moments import Moments, measure
from .rows import Rows
from .threads import own_threads

AnyRows = Rows | ChunkedRows


def moments_of(rows: AnyRows, *, gram: bool) -> Moments:
    if isinstance(rows, ChunkedRows):
        return rows.measure(gram=gram)
    return measure(rows, gram=gram)


def is_tall(rows: AnyRows, max_features: float) -> bool:
    """Whether to work from moments. For chunked rows there is no other way."""
    if isinstance(rows, ChunkedRows):
        return True
    return rows.n_features < rows.n_rows and rows.n_features <= max_features


def make_design(rows: AnyRows, fit_intercept: bool, *, compress: bool) -> Design:
    """Take one pass over the rows, which also refuses NaN, infinity and overflow."""
    moments = moments_of(rows, gram=compress)
    if not compress:
        return Centred(moments, fit_intercept, rows)
    return Compressed(moments, fit_intercept, rows if isinstance(rows, Rows) else None)


def threads_for(
    rows: AnyRows, *, sparse_is_iterative: bool = True
) -> AbstractContextManager:
    """Keep BLAS on one thread for a whole fit, unless its matrices are tiny or large.

    numpy and scipy each bring a pool of threads that wait busily, so going back and
    forth between them and our own on middling matrices is slower than no pool at all.
    """
    if isinstance(rows, ChunkedRows):
        return nullcontext()
    n, p = rows.n_rows, rows.n_features
    is_large = min(n, p) > 1500 and not (rows.is_sparse and sparse_is_iterative)
    return nullcontext() if is_large or n * p <= 2**13 else own_threads()
