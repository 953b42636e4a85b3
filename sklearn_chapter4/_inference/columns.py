"""What the columns of X allow, whatever y is: uncorrelated axes, and collinearity.

The textbook's errors come from (X'X)⁻¹, which squares the condition number. Here a
model is written on axes z = (1, x - mean) T instead, with T chosen so that the mean of
z z' is the identity. The matrices left to invert are then well conditioned in any
units, and a direction in which the rows do not vary is simply not an axis.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, qr

from .._data.arrays import Array, Matrix, column_squares
from .._data.design import Design
from .._data.factor import scaled_cholesky, triangular_solve
from .._solvers.direct.spectrum import decompose

_MAX_CONDITION = 1e6  # of a Gram matrix whose inverse still has ten digits
_WHOLE = 1 - 1e-9  # a share that is 1 to within those digits


class Columns:
    """`basis` is T: a row for the intercept and each feature, and a column an axis.

    `l2` is each feature's penalty. The collinearity of X does not depend on it.
    """

    def __init__(self, design: Design, l2: Array) -> None:
        self.l2, p = l2, design.n_features
        T, self.condition_number = _standard_axes(design)
        rank = T.shape[1]
        # A column for each change n of w that neither X nor l2 notices.
        self.null_space: Matrix = np.zeros((p, 0))
        if rank < p:
            self.null_space = _null_space(design, np.arange(p), rank)
        # Whether the other columns reproduce a column exactly.
        self.is_dependent = abs(self.null_space).sum(axis=1) > 0
        makes_constant = _parts_of_a_constant(design, T)
        # VIF_j = 1 / (1 - R²_j) = var(x_j) (T T')_jj, for R²_j of x_j on the others.
        # Without any constant, R²_j and the variance are both taken around zero.
        spread = design.moments.spread[:p] if makes_constant.any() else design.norms
        self.vif = column_squares(T.T) * spread**2
        self.vif[makes_constant] = np.nan  # as for the intercept that they stand for
        self.vif[self.is_dependent] = np.inf

        penalty = np.zeros(rank)  # the diagonal of T' diag(l2) T; the rest is zero
        if l2[design.norms > 0].any():
            ridge = decompose(design, l2)
            T = ridge.directions() / ridge.singular
            penalty = ridge.penalised / ridge.singular**2
        if l2.any() and self.is_dependent.any():
            self.null_space = _null_space(design, np.flatnonzero(l2 == 0), rank)
        first = int(design.fit_intercept)  # of the axes that are made of features
        self.penalty = np.append(np.zeros(first), penalty)
        self.basis = np.zeros((p + 1, first + T.shape[1]))
        self.basis[0, :first], self.basis[1:, first:] = 1.0, T
        # The gamma whose score is 1 in every row, if there is one.
        self.ones = self.basis[0] if design.fit_intercept else None
        if makes_constant.any() and not l2.any():  # the columns do an intercept's work
            self.ones = design.moments.mean[:p] @ T
        # How far from zero rounding can take (x - mean)'n, for each n.
        sizes = 1e-8 * design.norms + 1e-10 * np.abs(design.centre[:p])
        self.slack = (sizes + 10 * design.noise()) @ abs(self.null_space)


def _parts_of_a_constant(design: Design, T: Array) -> Array:
    """Find the columns that add up to a constant, in a model without an intercept.

    A regression of ones on the axes z = x T explains the share |mean(z)|², with the
    coefficients a = T mean(z). Leaving column j out of it loses a_j² / (T T')_jj.
    """
    mean = design.moments.mean[: design.n_features] @ T
    if design.fit_intercept or mean @ mean <= _WHOLE:
        return np.zeros(design.n_features, dtype=bool)
    return (T @ mean) ** 2 > (1 - _WHOLE) * column_squares(T.T)


def _standard_axes(design: Design) -> tuple[Array, float]:
    """Return T with T'A'A T = I, and the condition number of the standardised A.

    If A'A = R'R, then T = R⁻¹. Where that is inaccurate, T is made of singular vectors.
    """
    norms = design.norms
    if design.gram is not None and norms.all():
        correlations = design.gram / norms / norms[:, None]
        R, condition = scaled_cholesky(correlations)
        if condition < _MAX_CONDITION and design.resolves(condition, norms > 0):
            values = np.linalg.eigvalsh(correlations)
            return lapack.dtrtri(R)[0] / norms[:, None], (values[-1] / values[0]) ** 0.5
    spectrum = decompose(design, np.where(norms > 0, norms**2, 1), penalised=False)
    T, singular = spectrum.directions() / spectrum.singular, spectrum.singular
    if singular.size < np.count_nonzero(norms):
        return T, np.inf
    return T, singular.max() / singular.min() if singular.size else 1.0


def _null_space(design: Design, chosen: Array, max_rank: int) -> Matrix:
    """Return N with A N = 0, made of the chosen columns, and zero for the uninvolved.

    A pivoted QR puts independent columns first: A = Q [R1 R2]. The others are the
    combinations R1⁻¹ R2 of those. As in the fit, the columns are measured in units of
    their own rounding error, so anything shorter than 1 is nothing.
    """
    live, constant = (chosen[(design.norms[chosen] > 0) == kind] for kind in (1, 0))
    each_feature = sparse.eye_array(design.n_features, format="csc")
    if not live.size:
        return each_feature[:, constant]
    noise = design.noise()[live]
    R, order = qr(design.columns(live) / noise, mode="r", pivoting=True)
    rank = min(int((np.abs(R.diagonal()) > 1).sum()), max_rank)
    inverse = triangular_solve(R[:rank, :rank], np.eye(rank))
    shares = inverse @ R[:rank, rank:]
    # Leaving column j out of a combination costs |share| / |row j of R1⁻¹|.
    shares[shares**2 < column_squares(inverse.T)[:, None]] = 0.0
    N = sparse.vstack([sparse.csc_array(-shares), sparse.eye_array(live.size - rank)])
    placed = each_feature[:, live[order]] @ sparse.diags_array(1 / noise[order]) @ N
    return sparse.hstack([placed, each_feature[:, constant]], format="csc")
