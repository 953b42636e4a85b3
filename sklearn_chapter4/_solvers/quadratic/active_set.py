"""The exact solution, by an active-set method.

The support is the set of coefficients that are not zero. With its signs held, the L1
term is linear and the cost is a quadratic, which one Newton step d minimises however
correlated the columns are:

    (gram + diag(l2))[support, support] d = c - l2 w - l1 sign(w).

A coefficient that reaches zero on the way leaves the support, and one whose correlation
has passed its bound, |c_j| > l1_j, enters it. When none does either, w is optimal.
Along a path the support changes little, so one Cholesky factor serves every alpha.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._data.arrays import EPS, Array
from ..._model.penalty import Penalty
from ..compiled import also_in_kernels, kernel
from .cholesky import (
    CORRECTIONS,
    OPERATIONS,
    SIZE,
    Factor,
    append,
    drop_zeros,
    solve_lower,
    solve_upper,
)
from .sweeps import coordinate_update

_CLEARLY_OUTSIDE = 1e-2  # a distance from that span which rounding cannot explain
_LEVEL = 1e-12  # a slope below this share of its terms is rounding
_MAX_ROUNDS = 40  # for one alpha; it takes a cycle caused by rounding to need more
_MAX_CORRECTIONS = 30  # of one Newton step
_WORK_A_CALL = 1e9  # Ctrl-C is noticed only between compiled calls
# How far a Newton step reduces the slope while the support is still changing, when
# more would be wasted, and after that.
_ROUGHLY, _FULLY = 3e-2, 1e-9


class Products(NamedTuple):
    """Minus the gradient at w is c = cross - gram w."""

    gram: Array  # H, which is A'A for the cost |b - A w|² / 2
    cross: Array  # A'b
    norms: Array  # |A_j|, and 0 for a column that is left out
    target_norm: float  # |b|
    # A unit column this close to the span of the others is in it, as far as a Gram
    # matrix can tell. The smooth cost is then taken to be flat along their difference.
    resolution: float = 1e-6


@also_in_kernels
def residual_rounding(w: Array, norms: Array, target_norm: float) -> Any:
    """Return the length of the rounding error in b - A w, for one w or a stack."""
    return 4 * EPS * (target_norm + np.abs(w) @ norms)


@kernel(reorder=True)
def follow_path(
    products: Products,
    factor: Factor,
    unit: Penalty,
    strengths: Array,
    slack: float,
    solutions: Array,
    scratch: Array,
) -> tuple[int, bool]:
    """Solve for each strength in turn, from solutions[0] on.

    Returns how many are done, and whether the last one meets its conditions.
    `slack` is the share of l1 by which a correlation may miss its optimal value.
    `scratch` has eight rows. Rounding can defeat the method, so check the solutions.
    """
    gram, cross, norms, target_norm, resolution = products
    w, c, downhill, vectors = scratch[0], scratch[1], scratch[2], scratch[5:]
    l1, l2, counts = scratch[3], scratch[4], factor.counts
    penalty, operations = Penalty(l1, l2, unit.signs), counts[OPERATIONS]
    for j in range(w.size):
        w[j] = solutions[0, j]
    _correlate(gram, cross, w, c)
    is_optimal = False
    for k in range(strengths.size):
        for j in range(w.size):
            l1[j], l2[j] = strengths[k] * unit.l1[j], strengths[k] * unit.l2[j]
        # A new factor costs as much as size / 6 solves. Pay that once it is lost.
        if 6 * counts[CORRECTIONS] > counts[SIZE]:
            counts[SIZE] = counts[CORRECTIONS] = 0
            for j in range(w.size):
                factor.ridge[j] = -1.0
        reduction = _ROUGHLY
        for _ in range(_MAX_ROUNDS):
            drop_zeros(factor, w)
            for j in range(w.size):
                if w[j] != 0:
                    downhill[j] = c[j] - l2[j] * w[j] - (l1[j] if w[j] > 0 else -l1[j])
                    if factor.ridge[j] < 0:
                        append(factor, gram, j, l2[j])
                        last = counts[SIZE] - 1
                        drop_dependent(factor, last, w, l1, norms, resolution)
            newton_step(factor, w, downhill, penalty, norms, reduction, vectors)
            _correlate(gram, cross, w, c)
            rounding = residual_rounding(w, norms, target_norm)
            has_grown, is_level = _admit(products, w, c, penalty, slack, rounding)
            is_optimal = is_level and not has_grown
            if is_optimal:
                break
            reduction = _ROUGHLY if has_grown else _FULLY
        for j in range(w.size):
            solutions[k, j] = w[j]
        if (counts[OPERATIONS] - operations) * counts[SIZE] * w.size > _WORK_A_CALL:
            return k + 1, is_optimal
    return strengths.size, is_optimal


# c = A'b - A'A w
@kernel(reorder=True)
def _correlate(gram: Array, cross: Array, w: Array, c: Array) -> None:
    for k in range(w.size):
        c[k] = cross[k]
    for j in range(w.size):
        value = w[j]
        if value != 0:
            for k in range(w.size):
                c[k] -= value * gram[j, k]


@kernel(reorder=True)
def _admit(
    products: Products,
    w: Array,
    c: Array,
    penalty: Penalty,
    slack: float,
    rounding: float,
) -> tuple[bool, bool]:
    """Let in the features that are past their bound, by a coordinate update each.

    Returns whether any entered, and whether the cost is level along all the others.
    """
    gram, norms = products.gram, products.norms
    l1, l2, signs = penalty
    has_grown, is_level = False, True
    for j in range(w.size):
        allowed = slack * l1[j] + rounding * norms[j]
        if w[j] != 0:
            slope = c[j] - l2[j] * w[j] - (l1[j] if w[j] > 0 else -l1[j])
            is_level &= abs(slope) <= allowed
        elif abs(c[j]) * (c[j] * signs[j] >= 0) > l1[j] + allowed and norms[j] > 0:
            best = coordinate_update(0.0, c[j], gram[j, j], l1[j], l2[j], signs[j])
            has_grown, w[j] = True, best
            for k in range(w.size):
                c[k] -= best * gram[j, k]
    return has_grown, is_level


@kernel(reorder=True)
def newton_step(
    factor: Factor,
    w: Array,
    downhill: Array,
    penalty: Penalty,
    norms: Array,
    reduction: float,
    vectors: Array,
) -> None:
    """Move w to the minimum over its support, given minus the gradient there.

    One solve is enough if the factor was made with the present l2. Further down an
    elastic net's path it is only near the Hessian, and the step is corrected by
    conjugate gradients, which it preconditions, until the slope is `reduction` of
    what it was.
    """
    R, features, ridge, counts, x = factor
    l1, l2, signs = penalty
    direction, image = vectors[0], vectors[1]  # image = R'R direction
    kinks = vectors[2]  # above 0 where a coefficient must stop at zero
    for j in range(w.size):
        kinks[j] = l1[j] + abs(signs[j])
        direction[j] = image[j] = 0.0
    last_gain, corrections, first_slope = 0.0, 0, 0.0
    while corrections < _MAX_CORRECTIONS:
        size, steepest = counts[SIZE], 0.0
        for i in range(size):
            x[i] = downhill[features[i]]
            steepest = max(steepest, abs(x[i]) / norms[features[i]])
        first_slope = first_slope or steepest
        is_correction = last_gain != 0  # of a step on the same support
        if steepest == 0 or (is_correction and steepest <= reduction * first_slope):
            break
        solve_lower(R, size, x)
        solve_upper(R, size, x)
        counts[OPERATIONS] += 1
        corrections += is_correction
        gain, curvature = 0.0, 0.0
        for i in range(size):
            gain += x[i] * downhill[features[i]]
        beta = gain / last_gain if is_correction else 0.0  # as in `conjugate_gradient`
        for i in range(size):
            j = features[i]
            direction[i] = x[i] + beta * direction[i]
            image[i] = downhill[j] + beta * image[i]
            x[i] = image[i] + (l2[j] - ridge[j]) * direction[i]
            curvature += direction[i] * x[i]
        if not (gain > 0 and curvature > 0):
            break
        length = _first_zero(w, features, direction, size, gain / curvature, kinks)
        _move(w, features, direction, size, length, kinks)
        for i in range(size):
            downhill[features[i]] -= length * x[i]
        drop_zeros(factor, w)
        last_gain = gain if counts[SIZE] == size else 0.0
    counts[CORRECTIONS] += corrections


@kernel(reorder=True)
def drop_dependent(
    factor: Factor, place: int, w: Array, l1: Array, norms: Array, resolution: float
) -> None:
    """Make the factor regular from `place` on, without raising the cost.

    If the others span a column, some direction leaves the predictions alone. Along it
    only the L1 term changes, so w goes downhill until a coefficient is zero.
    """
    R, features, _, counts, direction = factor
    while place < counts[SIZE]:
        last, distance = features[place], abs(R[place, place])
        if distance > _CLEARLY_OUTSIDE * norms[last]:
            place += 1
            continue
        for i in range(place):
            direction[i] = -R[i, place]
        solve_upper(R, place, direction)
        direction[place] = 1.0
        slope, steepest, total = 0.0, 0.0, 0.0
        for i in range(place + 1):
            j = features[i]
            slope += (l1[j] if w[j] > 0 else -l1[j]) * direction[i]
            steepest = max(steepest, l1[j] / norms[j])
            total += abs(direction[i]) * norms[j]
        # The more the other columns must cancel, the more rounding is in the distance.
        blur = resolution * max(norms[last], total / 10)
        if distance > blur:
            place += 1
            continue
        # The cost is lower for as long as the slope outweighs what curvature there is.
        limit = -slope / (blur * blur) * (abs(slope) > _LEVEL * steepest * total)
        length = _first_zero(w, features, direction, place + 1, limit, norms)
        if length == limit:  # nothing to gain, so shrink the dependent coefficient
            length = _first_zero(w, features, direction, place + 1, -w[last], norms)
        place = _move(w, features, direction, place + 1, length, norms)
        drop_zeros(factor, w)


@kernel(reorder=False)
def _first_zero(
    w: Array, features: Array, direction: Array, size: int, limit: float, stops: Array
) -> float:
    """Return the t between 0 and `limit` at which w + t direction first has a zero.

    Only the features with stops > 0 count.
    """
    for i in range(size):
        t = -w[features[i]] / direction[i]
        if stops[features[i]] > 0 and (0 < t < limit or limit < t < 0):
            limit = t
    return limit


@kernel(reorder=False)
def _move(
    w: Array, features: Array, direction: Array, size: int, length: float, stops: Array
) -> int:
    """w += length direction, with exact zeros. Return the place of the first zero."""
    first = size
    for i in range(size):
        j = features[i]
        t = -w[j] / direction[i]
        if stops[j] > 0 and (0 < t <= length or length <= t < 0):
            w[j], first = 0.0, min(first, i)
        else:
            w[j] += length * direction[i]
    return first
