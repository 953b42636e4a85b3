"""Conjugate gradients: solve H x = b by products with H alone.

That x is the lowest point of x'H x / 2 - b'x. Each step goes downhill, less the parts
along earlier directions, to the lowest point on its line. A preconditioner is a matrix
M that resembles H and is easy to solve with. The closer it is, the fewer the steps.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..._data.arrays import Array

Operator = Callable[[Array], Array]


class Progress(NamedTuple):
    x: Array  # is overwritten by the next step
    gain: float  # by how much the steps so far have lowered the quadratic
    left: float  # r'M⁻¹ r / 2 for the residual r: the gain to come, if H were M
    length: float  # of the last step; M overstates a curvature by at least this factor


def conjugate_gradient(
    times: Operator, precondition: Operator, b: Array
) -> Iterator[Progress]:
    """Yield x = 0 and then the result of each step, until no direction is left."""
    x, residual = np.zeros(b.shape), b.copy()
    direction = precondition(residual)
    size = float(np.vdot(residual, direction))
    gain = length = 0.0
    while True:
        yield Progress(x, gain, size / 2, length)
        image = times(direction)
        curvature = float(np.vdot(direction, image))
        if not (size > 0 and curvature > 0):
            return
        length = size / curvature
        gain += length * size / 2
        x += length * direction
        image *= length
        residual -= image
        downhill = precondition(residual)
        previous, size = size, float(np.vdot(residual, downhill))
        beta = size / previous  # makes the next direction conjugate to this one
        direction *= beta
        direction += downhill
