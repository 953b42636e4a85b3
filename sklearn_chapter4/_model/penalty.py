"""The one penalty: sum of l1 |w| + l2 w^2 / 2 over the features, on a mean loss."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._data.arrays import Array
from .._data.moments import Moments


class Penalty(NamedTuple):
    l1: Array
    l2: Array

    @classmethod
    def elastic_net(
        cls,
        l1_ratio: float,
        moments: Moments,
        weights: Array | None = None,
        standardize: bool = False,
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
        return cls(l1_ratio * l1, (1 - l1_ratio) * l2)

    def times(self, strength: float) -> Penalty:
        return Penalty(strength * self.l1, strength * self.l2)

    def of(self, features: slice | Array) -> Penalty:
        return Penalty(self.l1[features], self.l2[features])

    def value(self, w: Array) -> float:
        return float(np.vdot(self.l1 * np.sign(w) + self.l2 * w / 2, w))


def soft_threshold(w: Array, threshold: Array) -> Array:
    """Move w towards zero by `threshold`, stopping at zero: the proximal step of L1."""
    return w - np.clip(w, -threshold, threshold)
