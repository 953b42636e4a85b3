"""Tell a further epoch on all the rows so far from a chunk of new ones.

A fitted model keeps no rows, so this compares sums, which no order of the rows changes.
"""

from typing import Any

import numpy as np

from .._data.arrays import EPS, Array, reciprocal
from .._data.design import Design
from .._data.moments import Moments

_ALIKE = 1e-9  # far above the rounding of a sum, and far below the effect of one row


def are_same_rows(seen: Moments, chunk: Moments) -> bool:
    """One row is never an epoch: a stream of single rows may well repeat its first."""
    if not 1 < chunk.n_rows == seen.n_rows:
        return False
    spread = np.sqrt(seen.variance)
    allowed = _ALIKE * spread + 4 * EPS * np.abs(seen.mean)
    differences: list[tuple[Any, Any]] = [
        (chunk.weight - seen.weight, _ALIKE * seen.weight),
        (chunk.mean_from(seen.origin) - seen.offset, allowed),
        (np.sqrt(chunk.variance) - spread, allowed),
    ]
    if seen.gram is not None and chunk.gram is not None:
        p = seen.n_features
        bound = np.outer(allowed[:p], spread) + np.outer(spread[:p], allowed)
        differences.append((chunk.gram - seen.gram, bound))
    return all(np.all(np.abs(change) <= limit) for change, limit in differences)


def correlations_with_y(design: Design) -> Array:
    """Return those of the columns that are in use."""
    products, mean_square = design.correlations(np.zeros(design.n_features), 0)
    sizes = design.norms * np.sqrt(mean_square)
    return (products * reciprocal(sizes))[sizes > 0]


def are_alike(first: Array, second: Array) -> bool:
    return first.shape == second.shape and np.allclose(first, second, 0, 1e3 * _ALIKE)
