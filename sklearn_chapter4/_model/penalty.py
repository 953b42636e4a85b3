"""The one penalty: the sum of l1 |w| + l2 w² / 2 over the coefficients w.

Ridge has l1 = 0, the lasso has l2 = 0, and the elastic net has both. Each feature has
its own l1 and l2, which is all that `penalty_weights` and `standardize` need.

A feature may also have a sign, 1 or -1, and a coefficient of the other sign then has an
infinite penalty. A sign of 0 leaves it free.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import Array
from .._data.moments import Moments


def soft_threshold(w: Array | float, t: Array | float) -> Any:
    """sign(w) max(|w| - t, 0): move w towards zero by t, and stop at zero."""
    return w - np.minimum(np.maximum(w, -t), t)


def violation(downhill: Array, l1: Array | float, signs: Array) -> Array:
    """Return by how much a slope exceeds what holds a coefficient at zero.

    `downhill` is minus the gradient. Zero is optimal unless the result is positive.
    """
    return np.abs(downhill) * (downhill * signs >= 0) - l1


class Penalty(NamedTuple):
    l1: Array
    l2: Array
    signs: Array

    @classmethod
    def unsigned(cls, l1: Array, l2: Array) -> Penalty:
        return cls(l1, l2, np.zeros(l1.shape))

    @classmethod
    def elastic_net(
        cls,
        l1_ratio: float,
        moments: Moments,
        weights: Array | None = None,
        standardize: bool = False,
        signs: Array | None = None,
    ) -> Penalty:
        """Return the penalty of strength one.

        The coefficient of a standardised column is w * spread, so standardising is
        only a change of the penalty, and X stays as it is.
        """
        p = moments.n_features
        l1 = l2 = np.ones(p) if weights is None else weights
        if standardize:
            spread = np.where(moments.spread[:p] > 0, moments.spread[:p], 1.0)
            l1, l2 = l1 * spread, l2 * spread**2
        signs = np.zeros(p) if signs is None else np.asarray(signs, dtype=np.float64)
        return cls(l1_ratio * l1, (1 - l1_ratio) * l2, signs)

    @property
    def has_l1(self) -> bool:
        return bool(np.count_nonzero(self.l1))

    @property
    def has_signs(self) -> bool:
        return bool(np.count_nonzero(self.signs))

    def times(self, strength: float | Array) -> Penalty:
        return Penalty(strength * self.l1, strength * self.l2, self.signs)

    def of(self, features: Any) -> Penalty:
        return Penalty(self.l1[features], self.l2[features], self.signs[features])

    def value(self, w: Array) -> float:
        return float(np.vdot(self.l1 * np.sign(w) + self.l2 * w / 2, w))

    def each(self, w: Array) -> Array:
        """Return the penalty of each coefficient."""
        return self.l1 * np.abs(w) + self.l2 * w**2 / 2

    def fall(self, w: Array, moved: Array) -> float:
        """Return value(w) - value(moved), without the rounding of either."""
        of_l2 = np.vdot(self.l2 * (w - moved), w + moved) / 2
        return float((self.l1 * (np.abs(w) - np.abs(moved))).sum() + of_l2)

    def prox(self, w: Array, eta: float | Array) -> Array:
        """The proximal step: the v that minimises (v - w)² / (2 η) + l1 |v|.

        It follows a gradient step of rate η on the rest of the cost, which is smooth.
        """
        v = soft_threshold(w, eta * self.l1)
        return np.where(v * self.signs < 0, 0.0, v) if self.has_signs else v

    def gains(self, w: Array, g: Array, h: Array) -> Array:
        """Return what each coefficient could take off the cost by moving alone.

        A move d changes the smooth part of the cost by about g d + h d² / 2, so the
        best one is a proximal step of rate 1 / h.
        """
        moved = self.prox(w - g / h, 1 / h)
        d = moved - w
        return self.l1 * (np.abs(w) - np.abs(moved)) - d * (g + h * d / 2)

    def steepest_slope(self, w: Array, gradient: Array) -> Array:
        """Return the shortest subgradient of the cost, which is zero at the optimum.

        `gradient` is that of the smooth part. A coefficient at zero is optimal for as
        long as |gradient| <= l1.
        """
        at_zero = -self.prox(-gradient, 1.0)
        return np.where(w == 0, at_zero, gradient + self.l1 * np.sign(w))
