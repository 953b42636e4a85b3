"""A Cholesky factor that follows a changing set of features.

Adding or dropping one of k features costs k² operations, where factorising afresh
would cost k³.
"""

from typing import NamedTuple

import numpy as np

from ..._data.arrays import Array
from ..compiled import kernel

SIZE, CORRECTIONS, OPERATIONS = range(3)  # the entries of `Factor.counts`


class Factor(NamedTuple):
    """R'R = gram + diag(ridge) over the first counts[SIZE] of `features`.

    counts[CORRECTIONS] are the solves that an outdated `ridge` has cost so far, and
    counts[OPERATIONS] all solves, appends and drops.
    """

    R: Array  # upper triangular
    features: Array
    ridge: Array  # by feature: its l2 when it was added, and -1 if it is not held
    counts: Array
    x: Array  # the right side of a solve, and then its solution

    @classmethod
    def empty(cls, n: int) -> "Factor":
        features, counts = np.empty(n, np.intp), np.zeros(3, np.intp)
        return cls(np.empty((n, n)), features, np.full(n, -1.0), counts, np.empty(n))

    @classmethod
    def of(cls, R: Array, ridge: Array) -> "Factor":
        """Return a given factor of all the features."""
        n, counts = len(R), np.array([len(R), 0, 0])
        return cls(R.copy(), np.arange(n), ridge.copy(), counts, np.empty(n))


@kernel(reorder=True)
def solve_lower(R: Array, size: int, x: Array) -> None:
    """Overwrite x with the solution of R'z = x."""
    for i in range(size):
        x[i] = value = x[i] / R[i, i]
        # With unsigned indices numba needs no test for negative ones, and vectorises.
        for k in range(np.uintp(i + 1), np.uintp(size)):
            x[k] -= R[i, k] * value


@kernel(reorder=True)
def solve_upper(R: Array, size: int, x: Array) -> None:
    """Overwrite x with the solution of R z = x."""
    for i in range(size - 1, -1, -1):
        total = x[i]
        for k in range(np.uintp(i + 1), np.uintp(size)):
            total -= R[i, k] * x[k]
        x[i] = total / R[i, i]


@kernel(reorder=True)
def append(factor: Factor, gram: Array, feature: int, l2: float) -> None:
    """Add a feature. Its diagonal entry is its distance from the others' span."""
    R, features, ridge, counts, x = factor
    size = counts[SIZE]
    for i in range(size):
        x[i] = gram[feature, features[i]]
    solve_lower(R, size, x)
    outside = gram[feature, feature] + l2
    for i in range(size):
        R[i, size] = x[i]
        outside -= x[i] * x[i]
    R[size, size] = np.sqrt(max(outside, 0.0))
    features[size], ridge[feature] = feature, l2
    counts[SIZE] += 1
    counts[OPERATIONS] += 1


@kernel(reorder=True)
def drop_zeros(factor: Factor, w: Array) -> None:
    """Delete the columns whose w is zero, and rotate rows until R is a triangle."""
    R, features, ridge, counts, _ = factor
    for place in range(counts[SIZE] - 1, -1, -1):
        if w[features[place]] != 0:
            continue
        ridge[features[place]] = -1.0
        counts[SIZE] = size = counts[SIZE] - 1
        counts[OPERATIONS] += 1
        for i in range(size + 1):
            for k in range(np.uintp(place if i <= place else i - 1), np.uintp(size)):
                R[i, k] = R[i, k + np.uintp(1)]
        for i in range(place, size):
            features[i] = features[i + 1]
            length = np.sqrt(R[i, i] * R[i, i] + R[i + 1, i] * R[i + 1, i])
            if length > 0:
                cos, sin = R[i, i] / length, R[i + 1, i] / length
                for k in range(np.uintp(i), np.uintp(size)):
                    a, b = R[i, k], R[i + 1, k]
                    R[i, k], R[i + 1, k] = cos * a + sin * b, cos * b - sin * a
