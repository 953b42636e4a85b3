"""Total weight, means and covariances of [X Y], from one blocked pass."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from scipy.linalg import blas

from .arrays import EPS, Array, column_squares, require_room
from .rows import Rows, Sums, add_sums, require_finite_squares

# Up to this many entries, a call to numpy takes longer than its arithmetic, so a
# centred copy is quicker than a pass in blocks.
_FEW_ENTRIES = 2**15
# A sample of the rows shows which columns are far from zero. In a small one a skewed
# column seems so too, and every pass would then copy X to shift it.
_LEAST_SAMPLE, _MOST_SAMPLE = 16, 1000
# A block has two rows for each column, up to this many. With fewer, adding up its Gram
# matrix would take as long as finding it.
_GRAM_BLOCK_ROWS = 2048


@dataclass(frozen=True)
class Moments:
    """Weighted moments of the columns of [X Y]. Every sum is divided by `weight`.

    The mean is held in two parts, so that the difference between two means is
    accurate even when both are near 1e9.

    `gram` holds the covariances of X with [X Y]. `root` is a few rows [R Z] that
    stand in for all the centred rows: the mean squared error of coefficients w is
    |Z - R w|^2 + leftover. Unlike `gram`, it does not square the condition number.

    `rounding` is the relative rounding error of each column of X that was held in a
    type coarser than float64. It is 0 for the others, and for whole numbers.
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
    rounding: Array | None = None

    @property
    def mean_weight(self) -> float:
        return self.weight / self.n_rows

    @cached_property
    def mean(self) -> Array:
        return self.origin + self.offset

    @cached_property
    def spread(self) -> Array:
        """The standard deviations; 0 for a column that is constant in float64."""
        deviation = np.sqrt(self.variance)
        return deviation * (deviation > 2 * EPS * np.abs(self.mean))

    def without_gram(self) -> Moments:
        return replace(self, gram=None, root=None, leftover=None)

    def mean_from(self, origin: Array) -> Array:
        """Return mean - origin, without the rounding of the mean itself."""
        return (self.origin - origin) + self.offset

    def safe_origin(self) -> Array:
        """Return the mean where sums about zero would lose digits, and 0 elsewhere."""
        return self.mean * (np.abs(self.mean) > 8 * self.spread)


def require_room_for_gram(n_features: int) -> None:
    require_room(
        (n_features, n_features),
        "The Gram matrix of the columns",
        "Use fewer columns, call fit on data in memory with solver='auto' (and "
        "cv=5 in a search), or use GDRegressor, which needs no such matrix.",
    )


@np.errstate(all="ignore")
def measure(rows: Rows, *, gram: bool) -> Moments:
    """Return the moments of the rows, with the Gram matrix if asked."""
    if gram:
        require_room_for_gram(rows.n_features)
    entries = rows.n_rows * (rows.n_features + rows.Y.shape[1])
    if not rows.is_sparse and entries <= _FEW_ENTRIES:
        moments = _measure_centred_copy(rows, gram)
    else:
        moments = _measure_from(_guess_origin(rows), rows, gram)
        if (moments.offset**2 > 256 * moments.variance).any():
            # The sample misled us, and the variance has lost digits.
            moments = _measure_from(moments.safe_origin(), rows, gram)
    require_finite_squares(moments.variance + moments.mean**2, rows)
    if rows.rounding is None:
        return moments
    return replace(moments, rounding=rows.rounding * _has_fractions(rows))


def _has_fractions(rows: Rows) -> Array:
    """Return a mask of the columns that hold more than whole numbers."""

    def block_sums(block: Rows) -> Sums:
        X = block.X
        if not block.is_sparse:
            return ((X != np.rint(X)).any(axis=0),)
        found = np.zeros(block.n_features, dtype=bool)
        found[X.indices[X.data != np.rint(X.data)]] = True
        return (found,)

    (found,) = rows.take(slice(0, 4)).reduce(block_sums)  # measurements show at once
    return found if found.all() else rows.reduce(block_sums)[0]


def _measure_centred_copy(rows: Rows, gram: bool) -> Moments:
    """covariance = Σ s (z - mean)(z - mean)' / Σ s, over the rows z of [X Y]."""
    (n, t), p, s = rows.Y.shape, rows.n_features, rows.weights
    Z = np.empty((p + t, n))  # transposed, since numpy is fastest along long rows
    Z[:p], Z[p:] = rows.dense().T, rows.Y.T
    # Measured from one of its own values, a constant column is exactly zero.
    origin = Z[:, 0 if s is None else s.argmax()].copy()
    Z -= origin[:, None]
    weight = float(n if s is None else s.sum())
    offset = Z @ rows.row_weights / weight
    Z -= offset[:, None]
    if s is not None:
        Z *= np.sqrt(s)
    covariance = None
    if gram:
        covariance = (Z @ Z.T)[:p] / weight if t <= p else Z[:p] @ Z.T / weight
    return Moments(n, p, weight, origin, offset, np.vecdot(Z, Z) / weight, covariance)


def _guess_origin(rows: Rows) -> Array:
    """Return about the mean of each column that seems far from zero, and otherwise 0.

    A sparse column seldom is, and is then measured twice. A constant y gets its value.
    """
    if rows.is_sparse:
        targets = Rows(np.zeros((rows.n_rows, 0)), rows.Y, rows.weights)
        return np.append(np.zeros(rows.n_features), _guess_origin(targets))
    size = min(max(rows.n_rows // 32, _LEAST_SAMPLE), _MOST_SAMPLE)
    sample = rows.take(slice(0, None, max(rows.n_rows // size, 1)))
    return _measure_centred_copy(sample, gram=False).safe_origin()


def _measure_from(origin: Array, rows: Rows, gram: bool) -> Moments:
    p = rows.n_features
    min_rows = min(2 * p, _GRAM_BLOCK_ROWS) if gram else 1

    @np.errstate(all="ignore")
    def block_sums(block: Rows) -> Sums:
        if gram and block.is_nearly_dense:
            parts = block.dense_blocks(min_rows=min_rows)
            return reduce(add_sums, map(block_sums, parts))
        Y, s = block.Y - origin[p:], block.row_weights
        sums, squares, *products = _gram_sums(block, Y) if gram else _square_sums(block)
        return s.sum(), np.append(sums, s @ Y), np.append(squares, s @ Y**2), *products

    shifted = rows.shifted(origin[:p])
    weight, sums, squares, *products = shifted.reduce(block_sums, min_rows=min_rows)
    offset = sums / weight
    variance = np.maximum(squares / weight - offset**2, 0.0)
    covariance = None
    if gram:
        # Stored by columns, the part for X alone is contiguous without a copy.
        covariance = np.concatenate(products).T
        covariance = blas.dger(-weight, offset[:p], offset, a=covariance, overwrite_a=1)
        covariance /= weight
    return Moments(rows.n_rows, p, float(weight), origin, offset, variance, covariance)


def _square_sums(block: Rows) -> Sums:
    s, is_plain = block.row_weights, block.weights is None and not block.is_sparse
    squares = column_squares(block.X) if is_plain else block.squares().transposed @ s
    return block.transposed @ s, squares


def _gram_sums(block: Rows, Y: Array) -> Sums:
    X, s = block.X, block.row_weights
    # The thin product goes first, and brings the block into the cache.
    thin = block.left_times(np.vstack([s, block.weigh(Y).T]))
    scaled = X if block.weights is None else X * np.sqrt(s)[:, None]
    XtX = (scaled.T @ scaled).toarray() if block.is_sparse else scaled.T @ scaled
    return thin[0], XtX.diagonal(), XtX, thin[1:]
