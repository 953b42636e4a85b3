"""The normal equation, by a Cholesky factorisation.

A and B are the centred and weighted X and y, so no column of ones is needed.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ..._data.arrays import Array, reciprocal
from ..._data.design import Centred, Design
from ..._data.factor import inflation, scaled_cholesky, triangular_solve


class Factorised(NamedTuple):
    """A solution, and the factor R'R = A'A + diag(l2) of the `columns` that it uses."""

    coef: Array
    R: Array
    columns: Array
    inflation: float  # how much R magnifies rounding errors

    def solve(self, right_side: Array) -> Array:
        solution = np.zeros(right_side.shape)
        solution[self.columns] = cholesky_solve(self.R, right_side[self.columns])
        return solution


def cholesky_solve(R: Array, B: Array) -> Array:
    """Solve R'R x = B."""
    return triangular_solve(R, triangular_solve(R, B, transposed=True))


def normal_equation(design: Design, l2: Array) -> Factorised | None:
    """w = (A'A + diag(l2))^-1 A'B: least squares if l2 is zero, and otherwise ridge.

    Constant columns get a coefficient of zero. Returns None if there is no inverse.
    """
    varying = design.norms.nonzero()[0]
    matrix = _copy_of(design.gram, varying)
    diagonal = matrix.diagonal() + l2[varying]
    np.fill_diagonal(matrix, diagonal)
    lower, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        return None
    R, coef = lower.T, np.zeros(design.cross.shape)
    coef[varying] = cholesky_solve(R, design.cross[varying])
    return Factorised(coef, R, varying, inflation(R, np.sqrt(diagonal)))


def _copy_of(gram: Array, columns: Array) -> Array:
    return gram.copy() if columns.size == len(gram) else gram[np.ix_(columns, columns)]


def dual_ridge(design: Centred, l2: Array, max_condition: float) -> Array | None:
    """w = L^-1 A' (A L^-1 A' + I)^-1 B, with L = diag(l2) > 0.

    This is ridge by a matrix of the rows, which is the smaller one for wide data.
    Returns None if that matrix is worse conditioned than `max_condition`.
    """
    inverse = reciprocal(l2) * (design.norms > 0)
    matrix = design.kernel(np.sqrt(inverse))
    if design.fit_intercept:
        # Centring empties one direction. B has nothing there, so fill it in.
        u = design.row_scale
        matrix += np.outer(u, u * matrix.diagonal().mean())
    matrix.flat[:: len(matrix) + 1] += 1.0
    factor, condition = scaled_cholesky(matrix)
    if condition > max_condition:
        return None
    dual = cholesky_solve(factor, design.targets)
    return inverse[:, None] * design.transposed_times(dual)
