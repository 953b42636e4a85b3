"""Compress many rows into a few that give every model the same squared error.

The few rows are [R Z] with X = QR and Z = Q'Y for some orthonormal Q, which is never
formed. Roots of separate chunks merge, so streams, folds and Dask blocks keep the
accuracy of an orthogonal factorisation.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from .arrays import EPS, Array, column_squares, reciprocal
from .moments import Moments, measure
from .rows import Rows, Sums

# A column is weak if the others leave less than this share of its variance. A Gram
# matrix keeps about ten digits of the rest, which are strong.
_WEAK = 1e-5


def cholesky(matrix: Array, lengths: Array | float) -> tuple[Array, float]:
    """Return upper triangular R with R'R = matrix, and its `inflation`.

    That is infinite if there is no factor. The matrix is overwritten.
    """
    lower, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    return lower.T, np.inf if failed else inflation(lower.T, lengths)


def scaled_cholesky(matrix: Array) -> tuple[Array, float]:
    """Return R, and the condition number of the matrix scaled to a unit diagonal.

    That is what decides the accuracy, in any units. It is infinite without a factor.
    """
    lengths = np.sqrt(np.abs(matrix.diagonal()))
    R, growth = cholesky(matrix.copy(), lengths)
    if growth < np.inf:
        growth *= (np.abs(matrix) @ (1 / lengths) / lengths).max(initial=1.0)
    return R, growth


def triangular_solve(R: Array, b: Array, transposed: bool = False) -> Array:
    """Solve R x = b or R'x = b for upper triangular R, with little overhead."""
    if not R.size:
        return b
    if R.flags.c_contiguous:  # LAPACK reads that as R', and would otherwise get a copy
        return lapack.dtrtrs(R.T, b, lower=True, trans=int(not transposed))[0]
    return lapack.dtrtrs(R, b, trans=int(transposed))[0]


def inflation(R: Array, lengths: Array | float) -> float:
    """Estimate the norm of (R'R)^-1 when the columns of R are divided by `lengths`.

    Like a variance inflation factor, it is how much collinearity magnifies an error.
    """
    lower = np.divide(R, lengths, order="C").T  # which LAPACK reads without a copy
    inverse = lapack.dpocon(lower, 1.0, "L")[0] if R.size else 1.0
    return 1 / inverse if inverse > 0 else np.inf


class PivotedRoot(NamedTuple):
    """The root [R Z] of the columns `order` of X, which leaves out constant ones.

    The first `n_strong` columns of R are upper triangular and well conditioned.
    """

    R: Array
    Z: Array
    leftover: Array
    order: Array
    n_strong: int

    def added_to(self, moments: Moments) -> Moments:
        root = np.zeros((len(self.R), moments.variance.size))
        root[:, self.order], root[:, moments.n_features :] = self.R, self.Z
        return replace(moments, root=root, leftover=self.leftover)


def compress(rows: Rows) -> Moments:
    """Return the moments of the rows with their Gram matrix and root."""
    return with_root(measure(rows, gram=True), rows)


def with_root(moments: Moments, rows: Rows) -> Moments:
    if rows.is_tall:
        return pivoted_root(moments, rows).added_to(moments)
    root = np.hstack([rows.dense(), rows.Y])  # so few rows stand for themselves
    root -= moments.origin
    root -= moments.offset
    root *= np.sqrt(rows.row_weights / moments.weight)[:, None]
    return replace(moments, root=root, leftover=np.zeros(rows.Y.shape[1]))


def pivoted_root(moments: Moments, rows: Rows) -> PivotedRoot:
    """Return the root, visiting the rows only if the Gram matrix cannot give it."""
    root = _root_of_strong_columns(moments)
    if _is_complete(root, moments):
        return root
    return _root_from_second_pass(root, moments, rows)


def _root_of_strong_columns(moments: Moments) -> PivotedRoot:
    """Cholesky's factorisation, taking the strongest column next while there is one."""
    assert moments.gram is not None
    p = moments.n_features
    scale = np.sqrt(moments.variance[:p])
    inverse = reciprocal(scale)
    correlation = np.multiply(moments.gram[:, :p], inverse, order="F")
    correlation *= inverse[:, None]
    R, order, k, _ = lapack.dpstrf(correlation, _WEAK, overwrite_a=True)
    order = order - 1
    R = np.tril(R[:k].T).T
    R *= scale[order]
    if np.count_nonzero(scale) < p:
        varies = scale[order] > 0
        R, order = R[:, varies], order[varies]
    Z = triangular_solve(R[:, :k], moments.gram[order[:k], p:], transposed=True)
    return PivotedRoot(R, Z, moments.variance[p:] - column_squares(Z), order, k)


def _is_complete(root: PivotedRoot, moments: Moments) -> bool:
    """No column is weak, nor is the fit so good that `leftover` has cancelled."""
    least = _WEAK / 10 * moments.variance[moments.n_features :]
    return root.n_strong == root.order.size and bool((root.leftover >= least).all())


def _root_from_second_pass(
    root: PivotedRoot, moments: Moments, rows: Rows
) -> PivotedRoot:
    """Measure again what the strong columns leave of the weak ones and of Y.

    These remainders T are small, so their products are accurate where the Gram matrix
    is mostly rounding. A one-hot block costs one product with X, and not a QR of X.
    """
    assert moments.gram is not None
    p, k, t = moments.n_features, root.n_strong, root.Z.shape[1]
    strong, weak, m = root.order[:k], root.order[k:], root.order.size - k
    R11, R12 = np.asfortranarray(root.R[:, :k]), root.R[:, k:]
    # Turned to these axes, the remainders of the weak columns are nearly orthogonal.
    scale = np.sqrt(moments.variance[weak])
    rough = moments.gram[np.ix_(weak, weak)] - R12.T @ R12
    axes = np.linalg.eigh(rough / scale / scale[:, None])[1]
    turn, turn_back = axes / scale[:, None], axes.T * scale
    directions = np.zeros((p, m + t))
    directions[strong] = -triangular_solve(R11, np.hstack([R12 @ turn, root.Z]))
    directions[weak, :m] = turn

    XtT, products, squares = _remainder_sums(moments, rows, directions, m)
    missed = triangular_solve(R11, XtT[strong], transposed=True)
    products -= missed[:, :m].T @ missed
    R22, Z2 = _root_of_products(products[:, :m], products[:, m:])
    R = np.zeros((k + len(R22), k + m), order="F")
    R[:k, :k], R[:k, k:], R[k:, k:] = R11, missed[:, :m] @ turn_back, R22 @ turn_back
    R[:k, k:] += R12
    leftover = squares - column_squares(missed[:, m:]) - column_squares(Z2)
    Z = np.vstack([root.Z + missed[:, m:], Z2])
    return PivotedRoot(R, Z, np.maximum(leftover, 0.0), root.order, k)


def _remainder_sums(moments: Moments, rows: Rows, directions: Array, m: int) -> Sums:
    """Return X'T, T1'T and the squares of T2, for [T1 T2] = X directions + [0 Y]."""
    p, origin = moments.n_features, moments.safe_origin()
    offset = moments.mean_from(origin)
    shift = offset[:p] @ directions
    shift[m:] += offset[p:]

    def block_sums(block: Rows) -> Sums:
        T = block.X @ directions
        T[:, m:] += block.Y - origin[p:]
        T -= shift
        sT = block.weigh(T)
        squares = np.einsum("ij,ij->j", T[:, m:], sT[:, m:])
        return block.transposed @ sT, block.row_weights @ T, T[:, :m].T @ sT, squares

    sums = rows.shifted(origin[:p]).reduce(block_sums, width=directions.shape[1])
    XtT, mean, products, squares = (part / moments.weight for part in sums)
    return XtT - np.outer(offset[:p], mean), products, squares


def _root_of_products(gram: Array, cross: Array) -> tuple[Array, Array]:
    """Return R and Z with R'R = gram and R'Z = cross, whatever the rank."""
    size = np.sqrt(np.maximum(gram.diagonal(), 0.0))
    per_size = reciprocal(size)[:, None]
    squares, axes = np.linalg.eigh(gram * per_size * per_size.T)
    kept = squares > 4 * EPS * squares.max(initial=0.0)
    lengths, axes = np.sqrt(squares[kept])[:, None], axes[:, kept].T
    return lengths * axes * size, axes @ (cross * per_size) / lengths


def reveal_rank(
    root: PivotedRoot, noise: Array, norms: Array
) -> tuple[Array, Array, Array]:
    """Return [R1 R2], Z and the order of the columns, without rows of mere rounding.

    R1 is triangular on independent columns, and R2 holds the dependent ones. Only what
    follows the strong columns needs a pivoted QR. But all must be ranked anew if some
    carry more rounding for their spread than others, or enough to pass for strength.
    """
    R, Z, _, order, k = root
    noise = noise[order]
    shares = noise / norms[order]
    if k and shares.max() >= min(2 * shares.min(), _WEAK):
        k = 0
    if not R[k:, k:].size:
        return R[:k], Z[:k], order
    work = 64 * (len(noise) + 1)  # enough for LAPACK to work in blocks
    tail, pivots, tau, *_ = lapack.dgeqp3(R[k:, k:] / noise[k:], work)
    reflections = tail[:, : tau.size]
    turned = lapack.dormqr("L", "T", reflections, tau, Z[k:], 64 * Z.shape[1])[0]
    more = np.count_nonzero(np.abs(tail.diagonal()) > 1)
    pivots = k + pivots - 1
    trapezoid = np.array(R[: k + more], order="F")
    trapezoid[:k, k:] = R[:k, pivots]
    trapezoid[k:, k:] = np.triu(tail[:more]) * noise[pivots]
    order = np.concatenate([order[:k], order[pivots]])
    return trapezoid, np.concatenate([Z[:k], turned[:more]]), order


def dependence(R1: Array, R2: Array, noise: Array | float) -> Array:
    """Return C with R1 C = R2, which makes dependent columns from independent ones."""
    C = triangular_solve(R1, R2)
    # A term below the noise is rounding; if it were kept, other units would magnify it.
    return C * (np.abs(C) * np.sqrt(column_squares(R1))[:, None] >= noise)


def merge(parts: Sequence[Moments], with_roots: bool = True) -> Moments:
    """Return the moments of all the parts' rows together.

    The covariance of the whole is the mean of the parts' covariances plus the
    covariance of their means. The whole has a Gram matrix, or a root, if all parts do.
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
    gram = None
    if all(part.gram is not None for part in parts):
        gram = mean_of("gram") + (between.T @ between[:, :p]).T
    merged = Moments(n_rows, p, float(weights.sum()), origin, offset, variance, gram)
    if coarse := [part.rounding for part in parts if part.rounding is not None]:
        merged = replace(merged, rounding=reduce(np.maximum, coarse))
    roots = [part.root for part in parts if part.root is not None]
    if len(roots) < len(parts) or not with_roots:
        return merged
    if n_rows > p and _is_complete(quick := _root_of_strong_columns(merged), merged):
        return quick.added_to(merged)
    scaled = [np.sqrt(s) * root for s, root in zip(shares, roots, strict=True)]
    root, leftover = np.vstack([*scaled, between]), mean_of("leftover")
    if len(root) > p:
        R: Any = np.linalg.qr(root, mode="r")  # below p rows, X's part is zero
        root, leftover = R[:p].copy(), leftover + column_squares(R[p:, p:])
    return replace(merged, root=root, leftover=leftover)
