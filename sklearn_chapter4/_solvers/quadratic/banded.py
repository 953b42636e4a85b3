"""Solve (A A' - means means' + D) x = b on a support, where A A' is a narrow band.

D is diagonal. Blurs, splines and other columns that overlap only with their neighbours
have such a Gram matrix, and on them sweeps are at their slowest.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import solveh_banded
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ..._data.arrays import Array, Matrix

_NARROW = 1 / 8  # a wider band gains little on a dense factor


def banded(columns: Matrix, means: Array) -> Callable[..., Array] | None:
    """Return a solver if some order of the sparse columns makes the band narrow."""
    size = columns.shape[0]
    # A row joins all its columns, so the band is no narrower than the longest row.
    if np.bincount(columns.indices).max(initial=0) > _NARROW * size:
        return None
    # Nor is it narrower than half of the columns that overlap with the longest one.
    longest = columns[[np.diff(columns.indptr).argmax()]].toarray()[0]
    if np.count_nonzero(columns @ longest) > 2 * _NARROW * size + 1:
        return None
    gram = (columns @ columns.T).tocsr()
    place = np.argsort(reverse_cuthill_mckee(gram, symmetric_mode=True))
    entries = gram.tocoo()
    column, below = place[entries.col], place[entries.row] - place[entries.col]
    if (width := below.max(initial=0)) > _NARROW * size:
        return None
    band = np.zeros((size, width + 2))  # a row for each column, that ends in a zero
    band[column[below >= 0], below[below >= 0]] = entries.data[below >= 0]
    return partial(_by_band, band, place, means)


def _by_band(
    band: Array,
    place: Array,
    means: Array,
    support: Array,
    diagonal: Array,
    right: Array,
) -> Array:
    """Centring subtracts means means' from X'X: Sherman and Morrison's formula."""
    order, width = np.argsort(place[support]), band.shape[1] - 2
    chosen, means = place[support[order]], means[support[order]]
    padded = np.append(chosen, np.full(width, len(band) + width))
    below = sliding_window_view(padded, width + 1) - chosen[:, None]
    part = band[chosen[:, None], np.minimum(below, width + 1)][:, : support.size]
    part[:, 0] += diagonal[order]
    sides = np.column_stack([right[order], means])
    x, z = solveh_banded(part.T, sides, lower=True, check_finite=False).T
    solution = np.empty(support.size)
    solution[order] = x + z * (means @ x) / (1 - means @ z)
    return solution
