"""Conjugate gradients for (|b - A w|^2 + sum(l2 w^2)) / 2, in scaled coordinates.

Each step follows the scaled gradient, less its parts along earlier directions, to the
lowest point on that line. It needs only products with A, so sparse data stays sparse.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from .._data.arrays import EPS, Array, reciprocal
from .._data.design import Design
from .result import Iterate

# In exact arithmetic one earlier direction is enough. Rounding undoes that on
# ill-conditioned data, so all are kept while that is cheap: p steps then always do.
_MAX_REMEMBERED_FEATURES = 1000


def conjugate_gradient(
    design: Design, target: int, l2: Array, w: Array, *, scaled: bool = True
) -> Iterator[Iterate]:
    """Yield the iterates from `w`. Unscaled and from zero, they have minimum norm."""
    p = design.n_features
    live = design.norms > 0
    diagonal = design.norms**2 + l2
    scale = reciprocal(diagonal) * live if scaled else live.astype(float)
    remembered = p if p <= _MAX_REMEMBERED_FEATURES else 1
    directions, images = np.zeros((2, remembered, p))
    # With l2 > 0 the gap below is the duality gap. Without, no direction that
    # matters is taken to be flatter than this share of the diagonal.
    flattest = 1e-14 if remembered > 1 else 1e-10
    per_curvature = reciprocal(np.maximum(l2, flattest * diagonal)) * live
    noise_gain = _weighted_square(per_curvature, design.norms)

    def measure(w: Array) -> tuple[Array, float]:
        correlations, error = design.correlations(w, target)
        return correlations - l2 * w, (error + (l2 * w) @ w) / 2

    w = w * live
    downhill, cost = measure(w)
    measured_cost, count = cost, 0
    gains: deque[float] = deque(maxlen=min(p, 10))
    while True:
        direction = scale * downhill
        if remembered > 1:
            for _ in range(2):  # the second time removes the rounding of the first
                direction -= (images[:count] @ direction) @ directions[:count]
        elif count:
            direction -= (images[0] @ direction) * directions[0]
        image, curvature = design.gram_times(direction)
        pull = l2 * direction
        image += pull
        curvature += pull @ direction
        slope = downhill @ direction
        # A direction that A does not see is rounding error, and must not be followed.
        is_real = curvature > 1e-26 * _weighted_square(diagonal, direction)
        step = slope / curvature if is_real else 0.0
        w = w + step * direction
        downhill -= step * image
        gains.append(step * slope / 2)
        cost -= gains[-1]
        count += 1
        if cost < 1e-4 * measured_cost or count == remembered > 1:
            downhill, cost = measure(w)  # the running values have lost digits
            measured_cost = cost
        gap = _weighted_square(per_curvature, downhill) / 2
        size = np.sqrt(design.null_errors[target]) + np.abs(w) @ design.norms
        if gap < 1e4 * (EPS * size) ** 2 * noise_gain:  # some of it may be rounding
            real = np.maximum(np.abs(downhill) - 4 * EPS * size * design.norms, 0.0)
            # What passes for rounding may be a very gentle slope, so the last steps
            # must have gained nothing.
            gap = min(gap, _weighted_square(per_curvature, real) / 2 + 100 * sum(gains))
        gap = min(gap, cost)
        yield Iterate(w, cost, gap, rate=step)
        if gap == 0 or (not is_real and count == 1 and not any(gains)):
            return
        if not is_real or count == remembered > 1:
            count = 0
        else:
            slot = (count - 1) % remembered
            directions[slot], images[slot] = direction, image / curvature


def _weighted_square(weights: Array, v: Array) -> float:
    return (weights * v) @ v
