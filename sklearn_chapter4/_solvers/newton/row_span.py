"""With more columns than rows, solve an L2 problem in the span of the rows.

A direction of the coefficients that is orthogonal to every row changes no score, and
the penalty keeps it at zero. So with the columns scaled to a penalty of one, write X =
L Q' for an orthonormal Q with no more columns than X has rows. Then w = Q v, the scores
are L v and the penalty is |v|² / 2: the same problem, with L in the place of X.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from ..._data.arrays import Array, column_squares, reciprocal
from ..._data.rows import Rows, Sums
from ..._model.penalty import Penalty
from ..._model.problem import Problem
from ..._tuning import GRADIENTS_SAVED, ROW_SPAN_NARROWER
from .gap import WEAK
from .objective import Passes, Table

_MAX_ROWS = 1400  # whose table takes 16 MB
_MAX_COPIED_ENTRIES = 2**25  # a QR factorisation works on a dense copy of X

# X X' gives L by a Cholesky factorisation, but only to this share of its largest entry.
_GRAM_ROUNDING = 1e-13
# That is enough if it is below this share of every direction of X, or of the penalty.
_HARMLESS = 1e-6

Basis = Callable[[Array], Array]  # v -> Q v


def row_span(problem: Problem, strengths: Array) -> "RowSpan | None":
    """Return the smaller problem, if it serves these strengths better."""
    rows, l2 = problem.design.rows, problem.unit_penalty.l2
    if rows is None or problem.has_l1 or not 0 < rows.n_rows <= _MAX_ROWS:
        return None
    if ROW_SPAN_NARROWER * rows.n_rows > l2.size or not (weakest := strengths.min()):
        return None
    is_live = problem.design.norms > 0
    scale, free = np.sqrt(reciprocal(l2)) * is_live, np.flatnonzero(is_live & (l2 == 0))
    if ROW_SPAN_NARROWER * (rows.n_rows + free.size) > np.count_nonzero(is_live):
        return None
    # The span also removes the flat directions that make a weak penalty slow.
    is_weak = weakest < WEAK * ((problem.design.norms * scale) ** 2).max()
    work = Passes(problem).work
    if not is_weak and work.kernel > GRADIENTS_SAVED * strengths.size * work.gradient:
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
    factor, order, rank, _ = lapack.dpstrf(kernel.T, rounding, lower=True)
    order, factor = order - 1, np.tril(factor[:, :rank])
    is_full = rank >= n - view.fit_intercept  # centring takes one dimension
    flattest = factor[rank - 1, -1] ** 2 if is_full and rank else 0.0
    if rounding > _HARMLESS * max(flattest, weakest):
        return None

    def basis(v: Array) -> Array:
        shares = np.zeros((n, v.shape[1]))
        shares[order[:rank]] = solve_triangular(factor[:rank], v, "T", lower=True)
        return scale[:, None] * view.transposed_times(shares)

    return factor[order.argsort()], basis


def _by_qr(problem: Problem, scale: Array) -> tuple[Array, Basis] | None:
    """X' = Q L'. Pivoting, largest columns first, keeps the digits of small ones."""
    view, used = problem.design.by_rows, np.flatnonzero(scale)
    if used.size * view.rows.n_rows > _MAX_COPIED_ENTRIES:
        return None
    used = used[np.argsort(-(view.norms * scale)[used], kind="stable")]
    X = view.columns(used) * scale[used]
    Q, R, order = qr(X.T, overwrite_a=True, mode="economic", pivoting=True)

    def basis(v: Array) -> Array:
        w = np.zeros((scale.size, v.shape[1]))
        w[used] = Q @ v
        return w

    return R.T[order.argsort()], basis


class RowSpan(Table):
    """Its terms are the intercept, the `free` features without a penalty, and v."""

    def __init__(
        self, problem: Problem, L: Array, basis: Basis, scale: Array, free: Array
    ) -> None:
        """L is that of the rows times the roots of their weights, as in `Centred`."""
        view = problem.design.by_rows
        A = np.hstack([view.columns(free), L])
        ones = np.full(len(A), float(view.fit_intercept))
        Z = np.vstack([ones, A.T / view.row_scale])
        variances = np.append(ones[0], column_squares(A))[:, None]
        l2 = np.repeat([0.0, 1.0], [free.size, L.shape[1]])
        super().__init__(problem, Z, variances, Penalty(0 * l2, l2))
        self.basis, self.scale, self.free = basis, scale, free

    def to_theta(self, beta: Array) -> Array:
        W = self.scale[:, None] * self.basis(beta[1 + self.free.size :])
        W[self.free] = beta[1 : 1 + self.free.size]
        return self.problem.to_theta(np.vstack([beta[:1], W]))

    def from_problem(self, beta: Array) -> Array:
        """Return a beta with the same scores."""
        full, beta = beta, np.zeros(self.shape)
        beta[0] = full[0]
        if (W := full[1:]).any():
            view = self.problem.design.by_rows

            def products(block: Rows) -> Sums:
                return ([block.X @ W],)

            scores = np.vstack(view.rows.reduce(products)[0]) - view.offset @ W
            beta[1:] = np.linalg.lstsq(self.Z[1:].T, scores)[0]
        return beta
