"""Least squares on dependent or nearly dependent columns, without a decomposition.

The root of the data is brought to the form [R1 R2], with R1 triangular on independent
columns. Then w = (R1^-1 Z, 0) is a solution, and so is w + N c for any c, where
N = (-R1^-1 R2, I) spans the null space. Taking out the part of w along N leaves the
solution of least norm.
"""

from typing import Any

import numpy as np

from ..._data.arrays import Array
from ..._data.factor import dependence, inflation, reveal_rank, triangular_solve
from ..driver import Result
from .cholesky import Factorised
from .orthogonal import has_like_scales
from .refinement import refined

# Beyond this growth of errors, the last column kept is hardly above the rounding for
# which the next was dropped. That choice moves the solution more than refinement could.
_UNCLEAR_RANK = 1e24


def least_norm(design: Any, metric: Array) -> Result | None:
    """Return the least-squares solution with the least |metric * w|.

    Returns None if the dependent columns differ too much in units to find it so.
    """
    noise = design.noise()
    R, Z, order = reveal_rank(design.pivoted_root(), noise, design.norms)
    rank = len(R)
    R1, independent = np.asfortranarray(R[:, :rank]), order[:rank]
    null = np.zeros((design.n_features, order.size - rank))
    if null.size:
        null[independent] = -dependence(R1, R[:, rank:], noise[order[rank:]])
        null[order[rank:]] = np.eye(null.shape[1])
    involved = np.flatnonzero(null.any(axis=1))
    scale = metric[involved, None]
    if not (scale.all() and has_like_scales(design.norms[involved] / scale[:, 0])):
        return None
    N = np.linalg.qr(scale * null[involved])[0] if null.size else null[involved]

    def shortest(w: Array) -> Array:
        w[involved] -= N @ (N.T @ (scale * w[involved])) / scale
        return w

    coef = np.zeros((design.n_features, design.n_targets))
    coef[independent] = triangular_solve(R1, Z)
    coef, growth = shortest(coef), inflation(R1, design.norms[independent])
    if growth > _UNCLEAR_RANK and null.size:
        return Result(design.with_intercept(coef), "svd", factor=R)
    solve = Factorised(R1, independent, growth).solve
    theta = refined(design, coef, 0.0, growth, lambda g: shortest(solve(g)))
    return Result(theta, "svd", factor=R)
