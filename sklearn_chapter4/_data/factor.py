"""Compress many rows into a few that give every model the same squared error.

The few rows are [R Z] with X = QR and Z = Q'Y for some orthonormal Q, which is never
formed. Roots of separate chunks merge, so streams, folds and Dask blocks keep the
accuracy of an orthogonal factorisation.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import lapack

from .arrays import EPS, Array, column_squares, reciprocal
from .moments import Moments, measure
from .rows import Rows, Sums

# A Gram matrix is trusted while it loses at most six of its sixteen digits.
_WEAK = 1e-6


def scaled_cholesky(matrix: Array) -> tuple[Array, float]:
    """Return upper triangular R with R'R = matrix, and its condition number.

    The condition number is that of the matrix scaled to a unit diagonal, which is
    what decides the accuracy, in any units. It is infinite if there is no factor.
    """
    if matrix.size == 0:
        return matrix, 1.0
    scale = np.sqrt(np.maximum(matrix.diagonal(), 0.0))
    inverse = reciprocal(scale)
    scaled = matrix * inverse * inverse[:, None]
    norm = np.abs(scaled).sum(axis=0).max()
    factor, failed = lapack.dpotrf(scaled.T, overwrite_a=True)
    inverse_condition = 0.0 if failed else lapack.dpocon(factor, norm)[0]
    factor *= scale
    return factor, 1 / inverse_condition if inverse_condition > 0 else np.inf


def triangular_solve(R: Array, B: Array, transposed: bool = False) -> Array:
    """Solve R x = B or R'x = B for upper triangular R, with little overhead."""
    return lapack.dtrtrs(R, B, trans=int(transposed))[0] if R.size else B


def compress(rows: Rows) -> Moments:
    """Return the moments of the rows with their Gram matrix and root."""
    return with_root(measure(rows, gram=True), rows)


def with_root(moments: Moments, rows: Rows) -> Moments:
    """Add the root, going back to the rows only if the Gram matrix cannot give it."""
    if rows.n_rows <= rows.n_features:
        root = np.hstack([rows.dense(), rows.Y]) - moments.origin - moments.offset
        root *= np.sqrt(rows.row_weights / moments.weight)[:, None]
        return replace(moments, root=root, leftover=np.zeros(rows.Y.shape[1]))
    return _root_from_gram(moments) or _root_from_second_pass(moments, rows)


def _root_from_gram(moments: Moments) -> Moments | None:
    assert moments.gram is not None
    p = moments.n_features
    live = np.flatnonzero(moments.variance[:p])
    gram = moments.gram[live]
    R, condition = scaled_cholesky(gram[:, live] if live.size < p else gram[:, :p])
    if condition > 1 / _WEAK:
        return None
    Z = triangular_solve(R, gram[:, p:], transposed=True)
    leftover = moments.variance[p:] - column_squares(Z)
    if (leftover < _WEAK * moments.variance[p:]).any():
        return None  # a nearly perfect fit: the subtraction has cancelled
    root = np.zeros(gram.shape)
    root[:, live], root[:, p:] = R, Z
    return replace(moments, root=root, leftover=leftover)


def _root_from_second_pass(moments: Moments, rows: Rows) -> Moments:
    """Measure again the few directions in which the Gram matrix is mostly rounding.

    Rotated to the eigenvectors of the Gram matrix, the columns are nearly orthogonal,
    so their own Gram matrix is accurate entry by entry. Only the weak directions and
    the residual need the data: a one-hot block costs one product, not a QR of X.
    """
    assert moments.gram is not None
    p = moments.n_features
    scale = np.sqrt(moments.variance[:p])
    inverse = reciprocal(scale)
    live = np.flatnonzero(scale)
    correlation = moments.gram[:, :p] * inverse * inverse[:, None]
    values, live_vectors = np.linalg.eigh(correlation[np.ix_(live, live)])
    vectors = np.zeros((p, live.size))
    vectors[live] = live_vectors
    m = int((values < _WEAK * values.max(initial=0.0)).sum())
    weak, strong = np.hsplit(inverse[:, None] * vectors, [m])
    rough_coef = strong @ (strong.T @ moments.gram[:, p:] / values[m:, None])

    origin = moments.safe_origin()
    offset = moments.mean_from(origin)
    directions = np.hstack([weak, -rough_coef])

    def block_sums(block: Rows) -> Sums:
        T = block.X @ directions - offset[:p] @ directions
        T[:, m:] += block.Y - origin[p:] - offset[p:]
        sT = block.weigh(T)
        XtT = block.X.T @ sT - np.outer(offset[:p], sT.sum(axis=0))
        return XtT, T[:, :m].T @ sT, (T[:, m:] * sT[:, m:]).sum(axis=0)

    sums = rows.shifted(origin[:p]).reduce(block_sums, width=directions.shape[1])
    XtT, weak_rows, residual_squares = (part / moments.weight for part in sums)
    strong_rows = strong.T @ XtT
    rotated = np.block(
        [
            [weak_rows[:, :m], strong_rows[:, :m].T],
            [strong_rows[:, :m], np.diag(values[m:])],
        ]
    )
    size = np.sqrt(rotated.diagonal())
    per_size = reciprocal(size)[:, None]
    squares, axes = np.linalg.eigh(rotated * per_size * per_size.T)
    kept = squares > 4 * EPS * squares.max(initial=0.0)
    lengths, axes = np.sqrt(squares[kept])[:, None], axes[:, kept].T
    R = (lengths * axes * size) @ (vectors.T * scale)
    Z = axes @ (np.vstack([weak_rows[:, m:], strong_rows[:, m:]]) * per_size) / lengths
    leftover = np.maximum(residual_squares - column_squares(Z), 0.0)
    return replace(moments, root=np.hstack([R, Z + R @ rough_coef]), leftover=leftover)


def merge(parts: Sequence[Moments]) -> Moments:
    """Return the moments of all the parts' rows together.

    The covariance of the whole is the mean of the parts' covariances plus the
    covariance of their means.
    """
    if len(parts) == 1:
        return parts[0]
    p = parts[0].n_features
    weights = np.array([part.weight for part in parts])
    shares = weights / weights.sum()
    origin = parts[int(weights.argmax())].mean
    means = np.array([part.mean_from(origin) for part in parts])
    offset = shares @ means
    between = np.sqrt(shares)[:, None] * (means - offset)

    def mean_of(name: str) -> Any:
        return sum(s * getattr(m, name) for s, m in zip(shares, parts, strict=True))

    variance = mean_of("variance") + column_squares(between)
    n_rows = sum(part.n_rows for part in parts)
    merged = Moments(n_rows, p, float(weights.sum()), origin, offset, variance)
    roots = [part.root for part in parts if part.root is not None]
    if not roots:
        return merged
    merged = replace(merged, gram=mean_of("gram") + between[:, :p].T @ between)
    if n_rows > p and (quick := _root_from_gram(merged)):
        return quick
    scaled = [np.sqrt(s) * root for s, root in zip(shares, roots, strict=True)]
    root, leftover = np.vstack([*scaled, between]), mean_of("leftover")
    if len(root) > p:
        Q, R = np.linalg.qr(root[:, :p])
        Z = Q.T @ root[:, p:]
        leftover = leftover + column_squares(root[:, p:] - Q @ Z)
        root = np.hstack([R, Z])
    return replace(merged, root=root, leftover=leftover)
