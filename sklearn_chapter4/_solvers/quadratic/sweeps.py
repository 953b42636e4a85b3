"""Coordinate descent: give each coefficient in turn its best value, and repeat."""

from enum import Enum, auto
from typing import NamedTuple

from ..._data.arrays import Array
from ..._model.penalty import Penalty, soft_threshold
from ..compiled import add_row, kernel, row_dot, row_of

# Beside its loop, an update takes about as long as this many multiplications.
_UPDATE_WORK = 100


class Goal(NamedTuple):
    """Sweeps end when either holds."""

    step: float  # no change is above this share of the largest coefficient
    gain: float = 0.0  # the last sweep has added only this share to the gain


class Ending(Enum):
    """How a model's last minimisation ended."""

    UNFINISHED = auto()  # it ran out of work for this round
    SETTLED = auto()  # the sweeps met their goal
    EXACT = auto()  # the active-set method found the minimum
    STUCK = auto()  # rounding defeated that method


# w_j <- soft_threshold(c_j + H_jj w_j, l1_j) / (H_jj + l2_j)
@kernel(reorder=True)
def coordinate_update(
    w: float, c: float, curvature: float, l1: float, l2: float, sign: float
) -> float:
    """Return the best value of one coefficient while the others stay put."""
    best = soft_threshold(c + curvature * w, l1) / (curvature + l2)
    return 0.0 if best * sign < 0 else best


class FlatHessian(NamedTuple):
    """The Hessian as H = B A' - means means', with a row of A and B for each feature.

    They are laid out as `compiled.flatten` gives them. If B is None, A is H itself.
    """

    A: Array
    B: Array | None
    places: Array
    starts: Array | None
    means: Array
    norms: Array  # the roots of H's diagonal, and 0 for a feature that is left out


@kernel(reorder=True, _nrt=False)
def sweeps(
    columns: FlatHessian,
    c: Array,
    change: Array,
    w: Array,
    penalty: Penalty,
    goal: Goal,
    budget: float,
    history: Array,
) -> tuple[bool, float]:
    """Improve w until the goal is met, the budget is spent or `history` is full.

    Return whether the goal was met, and the multiplications done. `c` is minus the
    gradient at the start. `change` starts at zero and follows -A'(the change of w), so
    that an update touches only one feature's non-zeros. Each sweep's w goes to a row
    of `history`, if that has any.
    """
    A, B, places, starts, means, norms = columns
    l1, l2, signs = penalty
    shift = gain = work = 0.0  # shift = means'(the change of w)
    count = 0
    while work < budget and (count < len(history) or not len(history)):
        step = largest = last_gain = 0.0
        for j in range(w.size):
            if norms[j] > 0:
                here = c[j] + shift * means[j] + _dot(B, places, starts, j, change)
                curvature = norms[j] * norms[j]
                best = coordinate_update(w[j], here, curvature, l1[j], l2[j], signs[j])
                move, w[j] = best - w[j], best
                if move != 0:
                    shift += move * means[j]
                    x, filled = row_of(A, places, starts, j, change.size)
                    add_row(x, filled, starts, -move, change)
                    work += x.size
                    last_gain += (curvature + l2[j]) * move * move / 2
                step = max(step, abs(move) * norms[j])
                largest = max(largest, abs(best) * norms[j])
            if len(history):
                history[count, j] = w[j]
        work += _UPDATE_WORK * w.size
        gain += last_gain
        count += 1
        if step <= goal.step * largest or last_gain <= goal.gain * gain:
            return True, work
    return False, work


@kernel(reorder=True, _nrt=False)
def _dot(
    B: Array | None, places: Array, starts: Array | None, j: int, v: Array
) -> float:
    """Return row j of B times v."""
    if B is None:
        return v[j]
    x, filled = row_of(B, places, starts, j, v.size)
    return row_dot(x, filled, starts, None, v)
