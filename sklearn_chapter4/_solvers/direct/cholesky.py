"""The normal equation and ridge, by a Cholesky factorisation.

X and y are centred and weighted, so no column of ones is needed.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from ..._data.arrays import Array
from ..._data.design import Centred, Design
from ..._data.factor import inflation, triangular_solve


class Factorised(NamedTuple):
    """A solution, and the factor R'R = X'X + diag(l2) of the `columns` that it uses."""

    coef: Array
    R: Array
    columns: Array
    inflation: float  # how much R magnifies rounding errors

    def solve(self, right_side: Array) -> Array:
        solution = np.zeros(right_side.shape)
        solution[self.columns] = cholesky_solve(self.R, right_side[self.columns])
        return solution


def cholesky_solve(R: Array, b: Array) -> Array:
    """Solve R'R x = b."""
    return triangular_solve(R, triangular_solve(R, b, transposed=True))


def ridge_equation(design: Design, l2: Array) -> Factorised | None:
    """w = (X'X + diag(l2))^-1 X'Y, which is the normal equation if l2 is zero.

    Constant columns get a coefficient of zero. Returns None without an inverse.
    """
    matrix, right_side = design.gram.copy(), design.cross
    np.fill_diagonal(matrix, matrix.diagonal() + l2)
    varying = design.norms.nonzero()[0]
    if varying.size < design.n_features:
        matrix = matrix[np.ix_(varying, varying)]
    lengths = np.sqrt(np.abs(matrix.diagonal()))
    lower, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        return None
    R, coef = lower.T, np.zeros(right_side.shape)
    coef[varying] = cholesky_solve(R, right_side[varying])
    return Factorised(coef, R, varying, inflation(R, lengths))


class Dual(NamedTuple):
    """w = L^-1 X' (X L^-1 X' + alpha I)^-1 Y, with L = diag(l2) > 0.

    This is ridge by a matrix of the rows, which is the smaller one for wide data. At
    alpha = 0 it is the exact fit with the least penalty. Centring leaves one direction
    of the rows empty, so a reflection turns that into the first row, which is dropped.
    """

    R: Array  # R'R = X L^-1 X' + alpha I, without that row and column
    mirror: Array | None  # m, for the reflection I - m m'
    size: float  # the largest entry of that matrix
    inflation: float

    @classmethod
    def of(cls, design: Centred, per_l2: Array, alpha: float) -> "Dual | None":
        """Return None if there is no inverse."""
        matrix, m = design.kernel(np.sqrt(per_l2)), None
        size = matrix.diagonal().max() + alpha
        if design.fit_intercept:
            m = design.row_scale.copy()
            m[0] += 1.0
            m /= np.sqrt(m[0])
            image = matrix @ m
            image -= (image @ m / 2) * m
            reflected = blas.dsyr2(-1.0, m, image, 1, a=matrix.T, overwrite_a=True)
            matrix = reflected[1:, 1:].T
        np.fill_diagonal(matrix, matrix.diagonal() + alpha)
        lower, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
        if failed or not lower.size:
            return None
        return cls(lower.T, m, size, inflation(lower.T, np.sqrt(size)))

    def solve(self, Y: Array) -> Array:
        """Return (X L^-1 X' + alpha I)^-1 Y."""
        if (m := self.mirror) is None:
            return cholesky_solve(self.R, Y)
        solution = np.zeros(Y.shape)
        solution[1:] = cholesky_solve(self.R, (Y - m[:, None] * (m @ Y))[1:])
        return solution - m[:, None] * (m @ solution)
