"""Conjugate gradients for (|y - X w|^2 + sum(l2 w^2)) / 2, in scaled coordinates.

Each step follows the scaled gradient, less its parts along earlier directions, to the
lowest point on that line. It needs only products with X, so sparse data stays sparse.

If the columns are dependent, the rounding error of the gradient points along directions
that X does not see, and the lowest point on such a line is absurdly far away. So a
slope that is only rounding is not followed. The run starts afresh from there, and is
over if that gains nothing.
"""

from collections import deque
from collections.abc import Iterator
from math import sqrt

import numpy as np

from .._data.arrays import EPS, Array, reciprocal
from .._data.design import Design
from .driver import Iterate

# In exact arithmetic one earlier direction is enough. Rounding undoes that on
# ill-conditioned data, so all are kept while that is cheap: p steps then always do.
_MAX_REMEMBERED_FEATURES = 1000
# A direction with less than this share of its columns' curvature is nearly flat: a step
# along it would magnify the rounding of X itself over a thousand times.
_FLAT = 1e-3
_UNSEEN = 1e-26  # so small a share is itself rounding, whatever the slope


def conjugate_gradient(
    design: Design, target: int, l2: Array, w: Array, *, scaled: bool = True
) -> Iterator[Iterate]:
    """Yield the iterates from `w`. Unscaled and from zero, they have minimum norm."""
    p, n_rows = design.n_features, design.moments.n_rows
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
    noise_squares = design.noise(l2 == 0) ** 2 / n_rows  # errors average out over rows

    def measure(w: Array) -> tuple[Array, float, float]:
        """Return minus the gradient, the cost, and the length of the residuals."""
        correlations, error = design.correlations(w, target)
        return correlations - l2 * w, (error + (l2 * w) @ w) / 2, sqrt(error)

    w = w * live
    downhill, cost, length = measure(w)
    measured_cost, count = cost, 0
    gains: deque[float] = deque(maxlen=min(p, 10))
    gain_since_start = 0.0
    while True:
        direction = scale * downhill
        if remembered > 1:
            for _ in range(2):  # the second time removes the rounding of the first
                direction -= (images[:count] @ direction) @ directions[:count]
        elif count:
            direction -= (images[0] @ direction) * directions[0]
        image, curvature = design.gram_times(direction)
        image += l2 * direction
        curvature += _weighted_square(l2, direction)
        slope = downhill @ direction
        # The slopes that the rounding of the sums, and of X itself, could explain.
        square = _weighted_square(diagonal, direction)
        of_sums = length * EPS * sqrt(n_rows * square)
        of_data = length * sqrt(_weighted_square(noise_squares, direction))
        is_doubtful = abs(slope) <= of_sums + of_data
        is_flat = curvature <= (_FLAT if is_doubtful else _UNSEEN) * square
        is_stuck = is_flat or abs(slope) <= of_sums
        step = 0.0 if is_stuck else slope / curvature
        w = w + step * direction
        downhill -= step * image
        gains.append(step * slope / 2)
        gain_since_start += 0.0 if is_doubtful else gains[-1]
        cost -= gains[-1]
        count += 1
        restarts = is_stuck or count == remembered > 1
        if restarts or cost < 1e-4 * measured_cost:
            downhill, cost, length = measure(w)  # the running values have lost digits
            measured_cost = cost
        gap = _weighted_square(per_curvature, downhill) / 2
        # The length of the rounding error in the residuals.
        error = EPS * (np.sqrt(design.null_errors[target]) + np.abs(w) @ design.norms)
        if gap < 1e4 * error**2 * noise_gain:  # some of it may be rounding
            real = np.maximum(np.abs(downhill) - 4 * error * design.norms, 0.0)
            # What passes for rounding may be a very gentle slope, so the last steps
            # must have gained nothing.
            gap = min(gap, _weighted_square(per_curvature, real) / 2 + 100 * sum(gains))
        has_gained = gain_since_start > EPS * cost + error**2
        is_over = cost <= error**2 or (restarts and not has_gained)
        gap = 0.0 if is_over else min(gap, cost)
        yield Iterate(w, cost, gap, rate=step)
        if gap == 0:
            return
        if restarts:
            count, gain_since_start = 0, 0.0
        else:
            slot = (count - 1) % remembered
            directions[slot], images[slot] = direction, image / curvature


def _weighted_square(weights: Array, v: Array) -> float:
    return (weights * v) @ v
