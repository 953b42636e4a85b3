"""Decide whether the first pass over the rows adds up their Gram matrix X'X.

With it, least squares needs no further pass. But it takes a product for each pair of
columns, which is wasted on a solver that would need only a few passes or columns.
"""

from .._data.prepare import AnyRows
from .._model.losses import Loss
from .._tuning import (
    LARGEST_SIDE,
    LONG_COLUMNS,
    MAX_GRAM_FEATURES,
    PATH_COLUMNS,
    SINGLE_COLUMNS,
    SPARSE_LARGE_SIDE,
)
from .settings import Settings


def takes_gram(rows: AnyRows, loss: Loss, has_kinks: bool, settings: Settings) -> bool:
    """`has_kinks` says whether the cost has an L1 term or `positive`."""
    if not loss.is_quadratic:  # its Hessian weighs the rows anew at each step
        return False
    if settings.method == "gd":
        how = settings.descent
        is_batch = how is not None and how.batch_size is None and not how.is_stream
        return is_batch and rows.n_features <= MAX_GRAM_FEATURES
    if rows.in_memory is None:
        return True
    if rows.n_features >= rows.n_rows:
        return False
    if not has_kinks:
        return factorises(rows, settings)
    if rows.in_memory.is_sparse:
        return not _is_large_sparse(rows, 1)
    if settings.n_strengths > 1:
        return rows.n_features <= PATH_COLUMNS
    return rows.n_features <= max(SINGLE_COLUMNS, rows.n_rows / LONG_COLUMNS)


def factorises(rows: AnyRows | None, settings: Settings) -> bool:
    """Whether ridge is solved in closed form, and not by conjugate gradients."""
    if settings.method == "auto":
        return not _is_large_sparse(rows, settings.n_strengths)
    return settings.method != "sparse_cg"


def _is_large_sparse(source: AnyRows | None, n_strengths: int) -> bool:
    rows = None if source is None else source.in_memory
    side = min(SPARSE_LARGE_SIDE * max(n_strengths / 2, 1) ** (1 / 3), LARGEST_SIDE)
    return rows is not None and rows.is_sparse and min(rows.X.shape) > side
