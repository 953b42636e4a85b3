"""The normal equation, (A'A + diag(l2)) w = A'B, by a Cholesky factorisation."""

from typing import NamedTuple

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._data.design import Centred, Design
from ..._data.factor import scaled_cholesky, triangular_solve


class NormalEquation(NamedTuple):
    """A factorised A'A + diag(l2), on the columns that vary."""

    factor: Array
    live: Array
    condition: float

    def solve(self, right_side: Array) -> Array:
        solution = np.zeros(right_side.shape)
        solution[self.live] = cholesky_solve(self.factor, right_side[self.live])
        return solution


def cholesky_solve(R: Array, B: Array) -> Array:
    """Solve R'R x = B."""
    return triangular_solve(R, triangular_solve(R, B, transposed=True))


def factorise(design: Design, l2: Array) -> NormalEquation:
    live = np.flatnonzero(design.norms)
    matrix = design.gram + np.diag(l2)
    if live.size < design.n_features:
        matrix = matrix[np.ix_(live, live)]
    factor, condition = scaled_cholesky(matrix)
    return NormalEquation(factor, live, condition)


def solve_dual(design: Centred, l2: Array, max_condition: float) -> Array | None:
    """Solve with a matrix of the rows, which is the smaller one for wide data.

    With L = diag(l2) > 0, w = L^-1 A' (A L^-1 A' + I)^-1 B. Returns None if that
    matrix is worse conditioned than `max_condition`.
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
