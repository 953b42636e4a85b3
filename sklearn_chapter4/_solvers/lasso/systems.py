"""Solve (A'A + D) x = right on a large support, where the shape of A makes that cheap.

D is diagonal. Each solver takes the support, D's diagonal and the right side.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import solveh_banded
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ..._data.arrays import Array
from .working_set import WorkingSet

Solve = Callable[[Array, Array, Array], Array]

_NARROW = 1 / 8  # Speed: a wider band gains little on a dense factor (positive lasso).


def by_rows(
    working: WorkingSet, support: Array, diagonal: Array, right: Array
) -> Array:
    """(A'A + D)⁻¹ = D⁻¹ - D⁻¹A' (I + A D⁻¹A')⁻¹ A D⁻¹, which suits few rows."""
    if working.is_sparse:
        columns = working.design.columns(working.features[support]).T
    else:
        columns = working.transposed[support]
    scale = diagonal**-0.5
    scaled, right = columns * scale[:, None], right * scale
    inner = scaled.T @ scaled + np.eye(working.b.size)
    return scale * (right - scaled @ np.linalg.solve(inner, right @ scaled))


def banded(working: WorkingSet) -> Solve | None:
    """Return a solver if some order of the sparse columns makes X'X a narrow band."""
    columns, size = working.transposed, working.features.size
    # A row joins all its columns, so the band is no narrower than the longest row.
    if np.bincount(columns.indices).max(initial=0) > _NARROW * size:
        return None
    gram = (columns @ columns.T).tocsr()
    place = np.argsort(reverse_cuthill_mckee(gram, symmetric_mode=True))
    entries = gram.tocoo()
    column, below = place[entries.col], place[entries.row] - place[entries.col]
    if (width := below.max(initial=0)) > _NARROW * size:
        return None
    band = np.zeros((size, width + 2))  # a row for each column, that ends in a zero
    band[column[below >= 0], below[below >= 0]] = entries.data[below >= 0]
    return partial(_by_band, band, place, working.means)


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
