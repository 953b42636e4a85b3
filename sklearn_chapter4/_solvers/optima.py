"""Costs that have many minima, or none.

Where many models are optimal, the same one is returned whatever the order of the rows.
`separation.py` finds the costs that have no minimum.
"""

import numpy as np

from .._data.arrays import EPS, Array, reciprocal
from .._model.penalty import Penalty
from .._model.problem import Problem
from .driver import Result
from .separation import Separation

_MAX_FEATURES = 2000  # whose Gram matrix is decomposed within a few seconds


def balanced(problem: Problem, theta: Array) -> Array:
    """Adding a constant to all classes changes no probability, so choose the best one.

    `theta` may be a stack of models.
    """
    if (K := problem.loss.n_outputs) == 1:
        return theta
    if not problem.has_l1:
        return theta - theta @ np.full((K, 1), 1 / K)
    used = np.flatnonzero(theta.reshape(-1, *problem.shape).any(axis=(0, 2)))
    theta = theta.copy()
    theta[..., used, :] = shifted_best(theta[..., used, :], problem.penalty.of(used))
    return theta


def shifted_best(W: Array, penalty: Penalty) -> Array:
    """From each term's K coefficients take the t that minimises their penalty.

    For Σ_k l1 |w_k - t| + l2 (w_k - t)² / 2, that is the median of the w_k and of the
    K + 1 values mean + (l1 / l2) (1 - 2 i / K). Without l1 it is the mean. Without l2,
    any t between the two middle classes would do, and this one gives the least norm.
    """
    (l1, l2, _), K = penalty, W.shape[-1]
    ratios = l1 / np.maximum(l2, 1e-100 * l1 + 1e-300)
    others = W.mean(axis=-1, keepdims=True) + ratios * (1 - 2 * np.arange(K + 1) / K)
    return W - np.sort(np.concatenate([W, others], axis=-1))[..., K : K + 1]


def with_least_norm(problem: Problem, theta: Array) -> Array:
    """Take from unpenalised coefficients what lies along dependent columns."""
    l1, l2, signs = problem.penalty
    norms = np.sqrt(problem.variances[:, 0])
    free = 1 + np.flatnonzero(((l1 + l2 + np.abs(signs))[1:, 0] == 0) & (norms[1:] > 0))
    if free.size < 2 or problem.design.n_features > _MAX_FEATURES:
        return theta
    per_norm = reciprocal(norms[free])[:, None]
    correlations = problem.gram[np.ix_(free, free)] * per_norm * per_norm.T
    values, vectors = np.linalg.eigh(correlations)
    flat = per_norm * vectors[:, values < 100 * EPS * values[-1]]
    if not flat.size:
        return theta
    change = np.zeros(problem.shape)
    change[free] = flat @ np.linalg.lstsq(flat, theta[free])[0]
    # The Gram matrix cannot tell dependent columns from nearly dependent ones. X can.
    moved = sum(problem.design.gram_times(w)[1] for w in change[1:].T)
    if moved > (1000 * EPS) ** 2 * np.sum(
        (norms[:, None] * (abs(theta) + abs(change)))[1:] ** 2
    ):
        return theta
    return problem.to_theta(problem.to_beta(theta) - change)


def drifting_features(problem: Problem, result: Result) -> list[int]:
    """Return unpenalised features that leave the cost without a minimum, if any do."""
    if problem.loss.is_of_residual:  # which grows on both sides
        return []
    return Separation(problem, problem.to_beta(result.theta), result.gap).features()
