"""The Hessian of the loss on some of the rows, and which rows to take.

The Hessian is a sum with a term for each row,

    H = Σ_i s_i (diag(c_i) - v_i v_i' off the diagonal) ⊗ x_i x_i',

where c_i holds the row's curvatures and v_i couples its outputs: p (1 - p) and p for
the softmax. Most terms are small, since a row that is classified with confidence has
almost no curvature. So a few rows, drawn by the size of their terms, stand in for all.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._data.arrays import Array
from ..._model.losses import Loss


class Sample(NamedTuple):
    """Every array has a column, or an entry, for each row of the data."""

    Z: Array  # a one, and the centred features
    y: Array
    weights: Array
    slopes: Array
    lengths: Array  # the squared length of the standardised features

    def thinned(self, loss: Loss, n_rows: int) -> Sample:
        """Return about `n_rows` rows, weighted so that they have the same Hessian."""
        if n_rows >= self.y.size:
            return self
        sizes = loss.curvatures(self.slopes).sum(axis=0) * self.weights * self.lengths
        drawn, chances = draw(sizes, n_rows)
        kept = np.flatnonzero(drawn)
        few = Sample(*(part.take(kept, axis=-1) for part in self))
        return few._replace(weights=few.weights / chances[kept])

    def hessian(self, loss: Loss, terms: Array, outputs: Array) -> Array:
        """Return H for the entries beta[terms, outputs]. `outputs` must be rising."""
        roots = np.sqrt(loss.curvatures(self.slopes) * self.weights)
        coupling = loss.coupling(self.slopes, self.y)
        Z = self.Z if terms.size == len(self.Z) and coupling is None else self.Z[terms]
        if coupling is None:
            A = Z * roots
            return A @ A.T
        A = (coupling * np.sqrt(self.weights))[outputs]
        A *= Z
        H = A @ A.T
        H *= -1
        edges = outputs.searchsorted(np.arange(len(roots) + 1)).tolist()
        for root, (start, stop) in zip(roots, pairwise(edges), strict=True):
            A = Z[start:stop] * root
            H[start:stop, start:stop] = A @ A.T
        return H


def draw(sizes: Array, count: int) -> tuple[Array, Array]:
    """Mark about `count` entries along the last axis, and return each one's chance.

    The chance is in proportion to the size, up to 1. The draw is systematic: an entry
    is taken whenever the running sum of the chances passes a whole number.
    """
    chances = sizes / (sizes.max(axis=-1, keepdims=True) + 1e-300) + 1e-30
    for _ in range(4):  # what the certain entries cannot use goes to the others
        chances *= count / chances.sum(axis=-1, keepdims=True)
        np.minimum(chances, 1.0, out=chances)
    running = chances.cumsum(axis=-1)
    return np.rint(running) > np.rint(running - chances), chances
