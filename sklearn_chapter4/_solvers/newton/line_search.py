"""Shorten a step until the cost falls by enough (Armijo's rule)."""

import numpy as np

from ..._data.arrays import EPS, Array
from ..._model.problem import Point
from ..._tuning import LINE_SEARCH_FAR, LINE_SEARCH_LONG, LINE_SEARCH_STEEP
from .objective import View


def line_search(
    view: View,
    start: Point,
    direction: Array,
    slope: float,
    kinks: Array | None = None,
    may_grow: bool = False,
) -> tuple[Point, float] | None:
    """Return the new point and the step length, or None if rounding hides any gain.

    `slope` is the cost's derivative along the way, at length 0. Coefficients in
    the mask `kinks`, which are under an L1 term, stop at zero. `may_grow` is for a
    step of Newton's method.
    """

    def beta_at(length: float) -> Array:
        moved = start.beta + (direction if length == 1 else length * direction)
        if kinks is not None:
            moved[(moved * start.beta < 0) & kinks] = 0.0
        return moved

    length, rounding = 1.0, 100 * EPS * start.cost
    if 0 < -slope < rounding:
        # The cost can no longer tell a good step, but the slope at its end still can.
        point = view.evaluate(beta_at(length))
        turn = np.vdot(point.gradient - start.gradient, point.beta - start.beta)
        is_flatter = abs(slope + turn) < 0.9 * -slope
        return (
            (point, length)
            if is_flatter and point.cost < start.cost + rounding
            else None
        )
    while -slope * length > EPS * start.cost:
        point = view.evaluate(beta_at(length))
        change = point.cost - start.cost
        if change < 1e-4 * slope * length:
            if (
                may_grow
                and length == 1
                and change
                < min(LINE_SEARCH_STEEP * slope, -LINE_SEARCH_FAR * start.cost)
            ):
                further = view.evaluate(beta_at(LINE_SEARCH_LONG))
                return (
                    (further, LINE_SEARCH_LONG)
                    if further.cost < point.cost
                    else (point, length)
                )
            return point, length
        # The lowest point of the parabola through what is known, within reason.
        shorter = slope * length / (2 * (slope * length - change))
        length *= min(max(shorter, 0.1), 0.5) if np.isfinite(shorter) else 0.1
    return None
