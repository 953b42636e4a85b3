"""With more columns than rows, solve an L2 problem in the span of the rows.

A direction of the coefficients that is orthogonal to every row changes no score, and
the penalty keeps it at zero. So with the columns scaled to a penalty of one, write X =
L Q' for an orthonormal Q with no more columns than X has rows. Then w = Q v, the scores
are L v and the penalty is |v|² / 2: the same problem, with L in the place of X. Without
a penalty, this gives the least norm of all optimal coefficients.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from ..._data.arrays import Array, reciprocal
from ..._data.rows import Rows
from ..._model.penalty import Penalty
from ..._model.problem import Problem

_MAX_ROWS = 4000  # whose inner products take 128 MB
_MAX_COPIED_ENTRIES = 2**25  # a QR factorisation works on a dense copy of X
_WEAK = 1e-4  # a penalty under this share of the largest curvature
_MAX_FILLED_ENTRIES = 2**22  # of sparse X, on which the steps themselves cost far less
# The rows' inner products take as long as a fit's products with X at about so many
# rows, for each strength and output.
_FEW_ROWS = 150

# X X' gives L by a Cholesky factorisation, but only to this share of its largest entry.
_GRAM_ROUNDING = 2e-15
# That is enough if it is below this share of every direction of X, or of the penalty.
_HARMLESS = 1e-6

Basis = Callable[[Array], Array]  # v -> Q v


def row_span(problem: Problem, strengths: Array) -> RowSpan | None:
    """Return the smaller problem, if it serves these strengths better."""
    design, l2, weakest = problem.design, problem.unit_penalty.l2, strengths.min()
    rows, is_live = design.rows, design.norms > 0
    if (n_rows := rows.n_rows) > _MAX_ROWS:
        return None
    l2 = l2 if l2.any() else np.ones(l2.size)
    scale, free = np.sqrt(reciprocal(l2)) * is_live, np.flatnonzero(is_live & (l2 == 0))
    narrowing = np.count_nonzero(is_live) / (n_rows + free.size)
    # The span removes the flat directions that make a weak penalty slow.
    curvature = problem.usual_curvature * ((design.norms * scale) ** 2).max()
    is_needed = weakest < _WEAK * curvature and narrowing >= 1
    # Otherwise the rows' inner products must take less than the products they shorten.
    is_short = n_rows <= _FEW_ROWS * strengths.size * (problem.shape[1] + 3)
    is_quicker = narrowing >= 2 and is_short
    if rows.is_sparse:  # its products are so quick that the span must be small to pay
        most = max(_FEW_ROWS, np.sqrt(rows.X.nnz))
        is_needed &= n_rows <= 2 * most
        is_quicker = narrowing >= 2 and n_rows <= most
    if not (is_needed or is_quicker):
        return None
    found = _by_cholesky(problem, scale, weakest) or _by_qr(problem, scale)
    return found and RowSpan(problem, *found, scale, free)


def _by_cholesky(
    problem: Problem, scale: Array, weakest: float
) -> tuple[Array, Basis] | None:
    """L L' = X X'. The pivot rows span the rest, so Q = X[pivots]' L[pivots]^-T."""
    view = problem.design.by_rows
    kernel = view.kernel(scale)
    n, rounding = len(kernel), _GRAM_ROUNDING * kernel.diagonal().max()
    factor, order, rank, _ = lapack.dpstrf(
        kernel.T, rounding, lower=True, overwrite_a=True
    )
    order, factor = order - 1, np.tril(factor[:, :rank])
    is_full = rank >= n - view.fit_intercept  # centring takes one dimension
    flattest = factor[rank - 1, -1] ** 2 if is_full and rank else 0.0
    # Centring mixes the rows, so a light one takes on the rounding of the heavy ones.
    unevenness = (view.row_scale.max() / view.row_scale.min()) ** 2
    if unevenness * rounding > _HARMLESS * max(flattest, weakest):
        return None

    def basis(v: Array) -> Array:
        shares = np.zeros((n, v.shape[1]))
        shares[order[:rank]] = solve_triangular(factor[:rank], v, "T", lower=True)
        return scale[:, None] * view.transposed_times(shares)

    return factor[order.argsort()], basis


def _by_qr(problem: Problem, scale: Array) -> tuple[Array, Basis] | None:
    """X' = Q L'. Pivoting, largest columns first, keeps the digits of small ones."""
    view, used = problem.design.by_rows, np.flatnonzero(scale)
    limit = _MAX_FILLED_ENTRIES if view.rows.is_sparse else _MAX_COPIED_ENTRIES
    if used.size * view.rows.n_rows > limit:
        return None
    used = used[np.argsort(-(view.norms * scale)[used], kind="stable")]
    X = view.columns(used) * scale[used]
    Q, R, order = qr(X.T, overwrite_a=True, mode="economic", pivoting=True)
    # A direction that is only the rounding of its columns is left out.
    is_real = np.abs(R.diagonal()) > (view.noise(False) * scale)[used] @ np.abs(Q)
    Q, R = Q[:, is_real], R[is_real]

    def basis(v: Array) -> Array:
        w = np.zeros((scale.size, v.shape[1]))
        w[used] = Q @ v
        return w

    return R.T[order.argsort()], basis


class RowSpan:
    """The terms of `problem` are the intercept, the unpenalised features, and v."""

    def __init__(
        self, whole: Problem, L: Array, basis: Basis, scale: Array, free: Array
    ) -> None:
        """L is that of the rows times the roots of their weights, as in `Centred`."""
        view = whole.design.by_rows
        X = np.hstack([view.columns(free), L]) / view.row_scale[:, None]
        l2 = np.repeat([0.0, 1.0], [free.size, L.shape[1]])
        rows = Rows(X, view.rows.Y, view.rows.weights)
        self.problem = whole.with_rows(rows, Penalty.unsigned(0 * l2, l2))
        self.view, self.basis, self.scale, self.free = view, basis, scale, free

    def to_whole(self, beta: Array) -> Array:
        """Takes several models side by side, too."""
        W = self.scale[:, None] * self.basis(beta[1 + self.free.size :])
        W[self.free] = beta[1 : 1 + self.free.size]
        return np.vstack([beta[:1], W])

    def from_whole(self, beta: Array) -> Array:
        """Return a beta with the same scores."""
        v = np.zeros((self.problem.shape[0] - 1, beta.shape[1]))
        if beta[1:].any():
            A = self.problem.design.columns(slice(None))
            v = np.linalg.lstsq(A, self.view.times(beta[1:]))[0]
        return np.vstack([beta[:1], v])
