"""The one penalty: the sum of l1 |w| + l2 w² / 2 over the coefficients w.

Ridge has l1 = 0, the lasso has l2 = 0, and the elastic net has both. Each feature has
its own l1 and l2, which is all that `penalty_weights` and `standardize` need.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._data.arrays import Array
from .._data.moments import Moments


def soft_threshold(w: Array, t: Array) -> Array:
    """sign(w) max(|w| - t, 0): move w towards zero by t, and stop at zero."""
    return w - np.minimum(np.maximum(w, -t), t)


class Penalty(NamedTuple):
    l1: Array
    l2: Array
    positive: bool = False  # whether a negative coefficient is forbidden

    @classmethod
    def elastic_net(
        cls,
        l1_ratio: float,
        moments: Moments,
        weights: Array | None = None,
        standardize: bool = False,
        positive: bool = False,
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
        return cls(l1_ratio * l1, (1 - l1_ratio) * l2, positive)

    @property
    def has_l1(self) -> bool:
        return bool(np.count_nonzero(self.l1))

    def times(self, strength: float) -> Penalty:
        return Penalty(strength * self.l1, strength * self.l2, self.positive)

    def of(self, features: slice | Array) -> Penalty:
        return Penalty(self.l1[features], self.l2[features], self.positive)

    def value(self, w: Array) -> float:
        return float(np.vdot(self.l1 * np.sign(w) + self.l2 * w / 2, w))

    def prox(self, w: Array, eta: float | Array) -> Array:
        """The proximal step: the v that minimises (v - w)² / (2 η) + l1 |v|.

        It follows a gradient step of rate η on the rest of the cost, which is smooth.
        """
        v = soft_threshold(w, eta * self.l1)
        return np.maximum(v, 0.0) if self.positive else v

    def steepest_slope(self, w: Array, gradient: Array) -> Array:
        """Return the shortest subgradient of the cost, which is zero at the optimum.

        `gradient` is that of the smooth part. A coefficient at zero is optimal for as
        long as |gradient| <= l1.
        """
        at_zero = -self.prox(-gradient, 1.0)
        return np.where(w == 0, at_zero, gradient + self.l1 * np.sign(w))
