"""Products with f = alpha / (sigma^2 + alpha), for many alphas at the price of a few.

As a matrix of alphas by directions, f has a low rank up to rounding. For any x > 0, and
with v = sigma^2,

    1 / (v + alpha) = 2x / ((v + x)(alpha + x))
                      + (v - x)(alpha - x) / ((v + x)(alpha + x)) / (v + alpha).

The first term is a function of v times a function of alpha. The second is the left side
again, made smaller, and zero at v = x. Repeating this with x at whichever v has the
most left gives f = left @ right, with every entry accurate relative to itself.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._data.arrays import EPS, Array
from .spectrum import Spectrum

# Speed: finding the factors pays if all the products with f have this many entries
# (ridge CV on California, and not on diabetes).
_MANY_ENTRIES = 2**19


class Shrinkage(NamedTuple):
    """f = left @ right, or just `right`. `left` ends in an extra column of ones."""

    left: Array | None
    right: Array
    is_penalised: Array

    @classmethod
    def of(cls, spectrum: Spectrum, alphas: Array, n_products: int) -> Shrinkage:
        """`n_products` is the number of vectors that f will multiply."""
        squares, penalised = spectrum.singular**2, spectrum.penalised
        if n_products * alphas.size >= _MANY_ENTRIES and penalised.any():
            # With fewer directions than this, the factors at least save an addition.
            most = max(squares.size * alphas.size // (squares.size + alphas.size), 16)
            points = _points(squares[penalised], min(most, alphas.size // 2))
            if points is not None:
                left = 2 * alphas * _terms(alphas, points)
                right = points[:, None] * _terms(squares, points) * penalised
                return cls(np.vstack([left, np.ones(alphas.size)]).T, right, penalised)
        f = alphas[:, None] * penalised / spectrum.curvature(alphas)
        return cls(None, f, penalised)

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


def _points(squares: Array, most: int) -> Array | None:
    """Return the x that leave only rounding error, unless there are too many."""
    points: list[float] = []
    remainder = np.ones(squares.size)
    while remainder[k := remainder.argmax()] > 10 * EPS:
        if len(points) == most:
            return None
        points.append(squares[k])
        remainder *= np.abs(squares - squares[k]) / (squares + squares[k])
    return np.array(points)


def _terms(values: Array, points: Array) -> Array:
    """Row l is 1 / (v + x_l) times the product of (v - x_j) / (v + x_j) over j < l."""
    terms = 1 / (values + points[:, None])
    terms[1:] *= np.cumprod((values - points[:-1, None]) * terms[:-1], axis=0)
    return terms
