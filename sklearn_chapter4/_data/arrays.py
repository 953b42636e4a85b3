"""Array types, and the limit on the size of a work array."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # a 2-D numpy array or a scipy CSR array

EPS = float(np.finfo(np.float64).eps)

# A factorisation holds several such arrays at once. The limit is fixed so that a
# script which is accepted on one machine is accepted on all.
MAX_BYTES = 2 * 2**30


def require_room(shape: tuple[int, ...], what: str, way_out: str) -> None:
    """Refuse a float64 work array that is past the limit, before it is allocated."""
    size = 8 * math.prod(map(int, shape))
    if size > MAX_BYTES:
        sides = " x ".join(f"{side:,}" for side in shape)
        raise ValueError(
            f"{what} ({sides}) would take {size / 2**30:,.1f} GiB of memory, and the "
            f"limit for one work array is {MAX_BYTES // 2**30} GiB. {way_out}"
        )


def reciprocal(values: Array) -> Array:
    """Return 1 / values, and 0 for 0, which leaves a constant column out."""
    return np.divide(1.0, values, out=np.zeros(values.shape), where=values != 0)


def column_squares(A: Array) -> Array:
    """Return the sum of squares of each column, without a temporary."""
    return np.einsum("ij,ij->j", A, A)
