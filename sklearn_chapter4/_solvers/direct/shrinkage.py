"""Products with f = alpha / (sigma^2 + alpha), for many alphas at the price of a few.

As a matrix of alphas by directions, f has a low rank up to rounding. With v = sigma^2,
and for any x and y,

    1 / (v + alpha) = (x + y) / ((v + y)(alpha + x))
                      + (v - x)(alpha - y) / ((v + y)(alpha + x)) / (v + alpha).

The first term is a function of v times a function of alpha. The second is the left side
again, times a factor that is zero at v = x and at alpha = y. Repeating this where the
most is left gives f = left @ right: it is Gaussian elimination on a Cauchy matrix.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._data.arrays import EPS, Array
from ..._tuning import FEW_DIRECTIONS, MANY_ENTRIES
from .spectrum import Spectrum

_MAX_CONDITION = 1e5  # past this ratio of the sigma^2, the terms cancel


class Shrinkage(NamedTuple):
    """f = left @ right, or just `right`. `left` ends in an extra column of ones."""

    left: Array | None
    right: Array
    is_penalised: Array

    @classmethod
    def of(cls, spectrum: Spectrum, alphas: Array, n_products: int) -> Shrinkage:
        """`n_products` is the number of vectors that f will multiply."""
        squares, penalised = spectrum.singular**2, spectrum.penalised
        f = alphas[:, None] * penalised / spectrum.curvature(alphas)
        factors = None
        if n_products * alphas.size >= MANY_ENTRIES and penalised.any():
            if squares.size <= min(FEW_DIRECTIONS, alphas.size // 2):
                factors = f.T, np.eye(squares.size)
            else:
                factors = _eliminate(squares, penalised, alphas)
        if factors is None:
            return cls(None, f, penalised)
        return cls(
            np.vstack([factors[0], np.ones(alphas.size)]).T, factors[1], penalised
        )

    @property
    def n_alphas(self) -> int:
        return len(self.right if self.left is None else self.left)

    def times(self, M: Array, plus: Array, scales: Array | None = None) -> Array:
        """Return f diag(scales[k]) M + plus[k], of shape (k, alphas, columns of M)."""
        right = self.right if scales is None else scales[:, None] * self.right
        shape = len(plus), len(self.right), M.shape[1]
        parts = (right.reshape(shape[0] * shape[1], len(M)) @ M).reshape(shape)
        if self.left is not None:
            return self.left @ np.concatenate([parts, plus[:, None]], axis=1)
        parts += plus[:, None]
        return parts


def _eliminate(v: Array, penalised: Array, alphas: Array) -> tuple[Array, Array] | None:
    """Return left' and right, unless products with them would cost more than with f."""
    x, y = v[penalised].min(), alphas.min()
    if v[penalised].max() > _MAX_CONDITION * x:
        return None
    of_v, of_alpha = penalised.astype(float), np.ones(alphas.size)  # what is left
    left, right = [], []
    for _ in range(int(0.75 * v.size * alphas.size / (v.size + alphas.size))):
        of_v, of_alpha = of_v / (v + y), of_alpha / (alphas + x)
        left.append(alphas * of_alpha)
        right.append((x + y) * of_v)
        of_v, of_alpha = of_v * (v - x), of_alpha * (alphas - y)
        i, j = np.abs(of_v).argmax(), np.abs(of_alpha).argmax()
        if abs(of_v[i] * of_alpha[j]) < 10 * EPS:
            return np.array(left), np.array(right)
        x, y = v[i], alphas[j]
        of_v, of_alpha = of_v * of_alpha[j], of_alpha / of_alpha[j]  # against overflow
    return None
