"""A Cholesky factor that follows a changing set of features.

The first `size` rows of L hold the factor, and `active` names their features. Adding
or dropping one costs size^2 operations, where factorising afresh would cost size^3.
"""

import numpy as np

from ..._data.arrays import Array
from ..compiled import kernel

_IN_THE_SPAN = 1e-12  # a column with less of its square outside the others' span


@kernel(reorder=True)
def solve_lower(L: Array, size: int, x: Array) -> None:
    for i in range(size):
        row, total = L[i], x[i]
        for k in range(i):
            total -= row[k] * x[k]
        x[i] = total / row[i]


@kernel(reorder=True)
def solve_upper(L: Array, size: int, x: Array) -> None:
    for i in range(size - 1, -1, -1):
        row = L[i]
        x[i] = value = x[i] / row[i]
        for k in range(i):
            x[k] -= row[k] * value


@kernel(reorder=True)
def append(L: Array, size: int, active: Array, gram: Array, features: Array) -> int:
    """Add the features whose columns the others do not span. Return the new size."""
    for feature in features:
        row, square = L[size], gram[feature, feature]
        for i in range(size):
            row[i] = gram[feature, active[i]]
        solve_lower(L, size, row)
        outside = square
        for i in range(size):
            outside -= row[i] ** 2
        if outside > _IN_THE_SPAN * square:
            row[size], active[size] = np.sqrt(outside), feature
            size += 1
    return size


@kernel(reorder=True)
def drop(L: Array, size: int, place: int, active: Array) -> None:
    """Delete a row, and rotate neighbouring columns until L is a triangle again."""
    for i in range(place, size - 1):
        active[i] = active[i + 1]
        row, below = L[i], L[i + 1]
        for k in range(i + 2):
            row[k] = below[k]
    for k in range(place, size - 1):
        length = np.hypot(L[k, k], L[k, k + 1])
        if length > 0:
            cos, sin = L[k, k] / length, L[k, k + 1] / length
            for i in range(k, size - 1):
                a, b = L[i, k], L[i, k + 1]
                L[i, k], L[i, k + 1] = cos * a + sin * b, cos * b - sin * a
