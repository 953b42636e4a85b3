"""The range of alphas over which an L1 penalty makes a difference, in any units."""

import numpy as np
from scipy.linalg import lapack

from ..._data.arrays import Array, reciprocal
from ..._data.design import Design
from ..._data.factor import triangular_solve
from ..._model.penalty import Penalty
from ..direct.ranges import least_variance, range_from_pull

_WEAK = 1e-2  # a column with less of its variance outside the span of those before it
_ENOUGH_WEAK = 10  # to tell from their median what noise alone explains
# Noise does not explain 50 times that median (4.8 standard errors), nor this share of
# the error that is left, unless there are hardly more rows than columns.
_MOST_BY_MEDIAN, _MOST_OF_ERROR = 50, 0.3


def lasso_range(design: Design, unit: Penalty, pull: Array) -> tuple[float, float]:
    """`pull` is the size of each correlation at zero. Noise is not worth fitting."""
    share = _least_useful_share(design)

    def least(weights: Array) -> float:
        variances = design.norms**2 * reciprocal(weights)
        plain = share * variances[variances > 0].min()
        return plain if share == 1 else max(plain, least_variance(design, weights))

    return range_from_pull(design, unit, pull, least)


def _least_useful_share(design: Design) -> float:
    """Return the least share of its variance that a useful column adds, or else 0.

    Correlated columns, such as the powers of x, add little to each other. It takes a
    tiny alpha to fit that little, which is slow, and pointless if it is only noise.
    """
    if design.gram is None or design.n_features < _ENOUGH_WEAK:
        return 0.0
    per_norm = reciprocal(design.norms)
    R, order, rank, _ = lapack.dpstrf(design.gram * per_norm * per_norm[:, None], 1e-13)
    R, order = R[:rank, :rank], order[:rank] - 1
    shares = R.diagonal() ** 2
    is_weak = shares < _WEAK
    if is_weak.sum() < _ENOUGH_WEAK:
        return 0.0
    # By how much each column lowers the error of those before it.
    gains = triangular_solve(R, (design.cross * per_norm[:, None])[order], True) ** 2
    left = design.null_errors - gains.sum(axis=0)
    typical = np.median(gains[is_weak], axis=0)
    noise = np.minimum(_MOST_BY_MEDIAN * typical, _MOST_OF_ERROR * left)
    return shares[is_weak & (gains > noise).any(axis=1)].min(initial=1.0)
