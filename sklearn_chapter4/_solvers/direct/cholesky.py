"""The normal equation and ridge, by a Cholesky factorisation.

X and y are centred and weighted, so no column of ones is needed.
"""

from typing import NamedTuple

import numpy as np

from ..._data.arrays import Array
from ..._data.design import Centred, Design
from ..._data.factor import cholesky, triangular_solve


class Factorised(NamedTuple):
    """The factor R'R = X'X + diag(l2) of some `columns`. The others get zeros."""

    R: Array
    columns: Array
    inflation: float  # how much R magnifies rounding errors; infinite without an R

    def solve(self, right_side: Array) -> Array:
        solution = np.zeros(right_side.shape)
        solution[self.columns] = cholesky_solve(self.R, right_side[self.columns])
        return solution


def cholesky_solve(R: Array, b: Array) -> Array:
    """Solve R'R x = b."""
    return triangular_solve(R, triangular_solve(R, b, transposed=True))


def ridge_equation(design: Design, l2: Array) -> Factorised:
    """Factorise for w = (X'X + diag(l2))^-1 X'Y: at l2 = 0, the normal equation."""
    matrix, varying = design.gram.copy(), design.norms.nonzero()[0]
    np.fill_diagonal(matrix, matrix.diagonal() + l2)
    if varying.size < design.n_features:
        matrix = matrix[np.ix_(varying, varying)]
    R, inflation = cholesky(matrix, np.sqrt(np.abs(matrix.diagonal())))
    return Factorised(R, varying, inflation)


class Dual(NamedTuple):
    """w = L^-1 X' (X L^-1 X' + alpha I)^-1 Y, with L = diag(l2) > 0.

    This is ridge by a matrix of the rows, which is the smaller one for wide data. At
    alpha = 0 it is the exact fit with the least penalty. Centring leaves one direction
    of the rows empty. Y has no part along it, so filling it changes no solution.
    """

    R: Array  # R'R = X L^-1 X' + alpha I, with that direction filled
    inflation: float
    size: float  # the largest entry of that matrix

    @classmethod
    def of(cls, design: Centred, per_l2: Array, alpha: float) -> "Dual":
        matrix, empty = design.kernel(np.sqrt(per_l2)), design.row_scale
        size = matrix.diagonal().max() + alpha
        if design.fit_intercept:
            matrix += np.outer(size * empty, empty)
        np.fill_diagonal(matrix, matrix.diagonal() + alpha)
        return cls(*cholesky(matrix, np.sqrt(abs(size))), size)

    def without(self, direction: Array) -> Array:
        """Return R without a filled direction, which a reflection turns into row 0."""
        image = self.R @ direction
        image[0] += np.copysign(np.linalg.norm(image), image[0])
        return self.R[1:] - np.outer(image[1:], 2 * image @ self.R / (image @ image))
