"""Total weight, means and covariances of [X Y], from one blocked pass."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

import numpy as np

from .arrays import EPS, Array, column_squares, require_room
from .finite import require_finite_squares
from .rows import Rows, Sums, add_sums


@dataclass(frozen=True)
class Moments:
    """Weighted moments of the columns of [X Y]. Every sum is divided by `weight`.

    The mean is held in two parts, so that the difference between two means is
    accurate even when both are near 1e9.

    `gram` holds the covariances of X with [X Y]. `root` is a few rows [R Z] that
    stand in for all the centred rows: the mean squared error of coefficients w is
    |Z - R w|^2 + leftover. Unlike `gram`, it does not square the condition number.
    """

    n_rows: int
    n_features: int
    weight: float
    origin: Array
    offset: Array
    variance: Array
    gram: Array | None = None
    root: Array | None = None
    leftover: Array | None = None

    @property
    def mean_weight(self) -> float:
        return self.weight / self.n_rows

    @cached_property
    def mean(self) -> Array:
        return self.origin + self.offset

    @cached_property
    def spread(self) -> Array:
        """The standard deviations; 0 for a column that is constant up to rounding."""
        deviation = np.sqrt(self.variance)
        return np.where(deviation > 2 * EPS * np.abs(self.mean), deviation, 0.0)

    def without_gram(self) -> Moments:
        if self.gram is None:
            return self
        return replace(self, gram=None, root=None, leftover=None)

    def mean_from(self, origin: Array) -> Array:
        """Return mean - origin, without the rounding of the mean itself."""
        return (self.origin - origin) + self.offset

    def safe_origin(self) -> Array:
        """Return the mean where sums about zero would lose digits, and 0 elsewhere."""
        return np.where(np.abs(self.mean) > 8 * self.spread, self.mean, 0.0)


def require_room_for_gram(n_features: int) -> None:
    require_room(
        (n_features, n_features),
        "The Gram matrix of the columns",
        "Use fewer columns, call fit on data in memory with solver='auto' (and "
        "cv=5 in a search), or use GDRegressor, which needs no such matrix.",
    )


def measure(rows: Rows, *, gram: bool) -> Moments:
    """Return the moments of the rows, with the Gram matrix if asked."""
    if gram:
        require_room_for_gram(rows.n_features)
    with np.errstate(all="ignore"):
        moments = _measure_from(_guess_origin(rows), rows, gram)
        require_finite_squares(moments.variance + moments.mean**2, rows)
        if (moments.offset**2 > 256 * moments.variance).any():
            # The sample misled us, and the variance has lost digits.
            moments = _measure_from(moments.safe_origin(), rows, gram)
    return moments


def _guess_origin(rows: Rows) -> Array:
    """Return a value from each column that seems far from zero, and 0 for the rest."""
    sample = rows.take(np.arange(0, rows.n_rows, max(rows.n_rows // 16, 1)))
    p = rows.n_features
    origin = np.zeros(p + rows.Y.shape[1])
    if rows.is_sparse:
        filled = np.bincount(sample.X.indices, minlength=p) == sample.n_rows
        columns = np.flatnonzero(filled)
        values = np.hstack([sample.dense(columns), sample.Y])
        places: slice | Array = np.concatenate([columns, np.arange(p, origin.size)])
    else:
        values, places = np.hstack([sample.dense(), sample.Y]), slice(None)
    low, high = values.min(axis=0), values.max(axis=0)
    origin[places] = np.where(np.abs(low + high) > 3 * (high - low), values[0], 0.0)
    return origin


def _measure_from(origin: Array, rows: Rows, gram: bool) -> Moments:
    p = rows.n_features
    block_sums = partial(_gram_sums if gram else _square_sums, y_origin=origin[p:])
    weight, sums, squares, *products = rows.shifted(origin[:p]).reduce(
        block_sums, min_rows=_gram_block_rows(p) if gram else 1
    )
    offset = sums / weight
    variance = np.maximum(squares / weight - offset**2, 0.0)
    covariance = None
    if gram:
        covariance = np.hstack(products) / weight - offset[:p, None] * offset
    return Moments(rows.n_rows, p, float(weight), origin, offset, variance, covariance)


@np.errstate(all="ignore")
def _square_sums(block: Rows, y_origin: Array) -> Sums:
    Y, s = block.Y - y_origin, block.row_weights
    is_plain = block.weights is None and not block.is_sparse
    squares = column_squares(block.X) if is_plain else block.squares().transposed @ s
    sums = np.concatenate([block.transposed @ s, s @ Y])
    return s.sum(), sums, np.concatenate([squares, s @ Y**2])


def _gram_block_rows(n_features: int) -> int:
    """Enough rows for their products to outweigh adding up a Gram matrix."""
    return min(2 * n_features, 2048)


@np.errstate(all="ignore")
def _gram_sums(block: Rows, y_origin: Array) -> Sums:
    if block.is_nearly_dense:
        parts = block.dense_blocks(min_rows=_gram_block_rows(block.n_features))
        return reduce(add_sums, (_gram_sums(part, y_origin) for part in parts))
    X, Y, s = block.X, block.Y - y_origin, block.row_weights
    # The thin product goes first, and brings the block into the cache.
    thin = block.left_times(np.vstack([s, block.weigh(Y).T]))
    scaled = X if block.weights is None else X * np.sqrt(s)[:, None]
    XtX = (scaled.T @ scaled).toarray() if block.is_sparse else scaled.T @ scaled
    sums = np.concatenate([thin[0], s @ Y])
    squares = np.concatenate([XtX.diagonal(), s @ Y**2])
    return s.sum(), sums, squares, XtX, thin[1:].T
