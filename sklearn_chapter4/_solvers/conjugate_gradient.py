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
# The next three are shares of the curvature that a direction's columns have alone.
# Below the first, a step would magnify the rounding of X itself a thousand times.
_FLAT = 1e-3
_UNSEEN = 1e-26  # so small a share is itself rounding, whatever the slope
# Without a penalty to bound it, the gap assumes that no direction that matters is
# flatter than this: with all earlier directions kept, and with one.
_FLATTEST, _FLATTEST_WITH_ONE = 1e-14, 1e-10
_WIDE = 4  # columns for each row
_FALL = 1e-4  # a running cost that has fallen so far has lost four digits
_MARGIN = 100  # on estimates of rounding, and of the gain to come from the last ones


def conjugate_gradient(
    design: Design, target: int, l2: Array, w: Array, *, scaled: bool = True
) -> Iterator[Iterate]:
    """Yield the iterates from `w`. Unscaled and from zero, they have minimum norm."""
    p, n_rows = design.n_features, design.moments.n_rows
    live = design.norms > 0
    diagonal = design.norms**2 + l2
    # Wide X sees few directions. The others have the curvature of the penalty alone, so
    # scaling by the penalty makes them all alike, and one step serves them all.
    is_wide = p > _WIDE * n_rows and l2.all()
    scale = live * (reciprocal(l2 if is_wide else diagonal) if scaled else 1.0)
    keeps_all = p <= _MAX_REMEMBERED_FEATURES
    directions, images = np.zeros((2, p if keeps_all else 1, p))
    flattest = _FLATTEST if keeps_all else _FLATTEST_WITH_ONE
    per_curvature = reciprocal(np.maximum(l2, flattest * diagonal)) * live
    gap_of_unit_slopes = _weighted_square(per_curvature, design.norms)
    noise = design.noise(l2 == 0) / sqrt(n_rows)  # errors in X average out over rows

    def measure(w: Array) -> tuple[Array, float, float]:
        """Return minus the gradient, the cost, and the length of the residuals."""
        correlations, error = design.correlations(w, target)
        return correlations - l2 * w, (error + (l2 * w) @ w) / 2, sqrt(error)

    def gap_beyond(downhill: Array, doubt: float) -> float:
        """Return the gap, less slopes of up to `doubt` for a column of length 1."""
        real = np.maximum(np.abs(downhill) - doubt * design.norms, 0.0)
        return _weighted_square(per_curvature, real) / 2

    def gap_at(downhill: Array, error: float) -> float:
        """What passes for rounding may be a gentle slope, if the last steps gained."""
        gap = _weighted_square(per_curvature, downhill) / 2
        if gap > (_MARGIN * error) ** 2 * gap_of_unit_slopes:
            return gap
        return min(gap, gap_beyond(downhill, 4 * error) + _MARGIN * sum(last_gains))

    w = w * live
    downhill, cost, length = measure(w)
    measured_cost, count, gain_since_start = cost, 0, 0.0
    last_gains: deque[float] = deque(maxlen=min(p, 10))
    while True:
        direction = scale * downhill
        for _ in range(1 + keeps_all):  # a second time removes the first's rounding
            direction -= (images[:count] @ direction) @ directions[:count]
        image, curvature = design.gram_times(direction)
        image += l2 * direction
        curvature += _weighted_square(l2, direction)
        slope, square = downhill @ direction, _weighted_square(diagonal, direction)

        # The slopes that the rounding of the sums, and of X itself, could explain.
        of_sums = length * EPS * sqrt(n_rows * square)
        of_data = length * np.linalg.norm(noise * direction)
        is_doubtful = abs(slope) <= of_sums + of_data
        is_flat = curvature <= (_FLAT if is_doubtful else _UNSEEN) * square
        is_stuck = is_flat or abs(slope) <= of_sums

        step = 0.0 if is_stuck else slope / curvature
        w, gain = w + step * direction, step * slope / 2
        downhill -= step * image
        cost, count = cost - gain, count + 1
        last_gains.append(gain)
        gain_since_start += 0.0 if is_doubtful else gain
        is_out_of_directions = keeps_all and count == p
        restarts = is_stuck or is_out_of_directions
        if restarts or cost < _FALL * measured_cost:
            downhill, cost, length = measure(w)
            measured_cost = cost

        # The length of the rounding error in the residuals.
        error = EPS * (sqrt(design.null_errors[target]) + np.abs(w) @ design.norms)
        has_gained = gain_since_start > EPS * cost + error**2
        if cost <= error**2 or (restarts and not has_gained):
            # Any slope that rounding does not explain is left, and shows in the gap.
            share = EPS * sqrt(n_rows) + (noise * reciprocal(design.norms)).max()
            gap = gap_beyond(downhill, 4 * (error + share * length))
            yield Iterate(w, cost, min(gap, cost), rate=step)
            return
        yield Iterate(w, cost, min(gap_at(downhill, error), cost), rate=step)
        if restarts:
            count, gain_since_start = 0, 0.0
        else:
            slot = count - 1 if keeps_all else 0
            directions[slot], images[slot] = direction, image / curvature


def _weighted_square(weights: Array, v: Array) -> float:
    return (weights * v) @ v
