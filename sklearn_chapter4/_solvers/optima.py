"""Costs that have many minima, or none.

Where many models are optimal, the same one is returned whatever the order of the rows.
`separation.py` finds the costs that have no minimum.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack, solve_triangular

from .._data.arrays import EPS, Array
from .._model.hessian import Entries, Hessian
from .._model.penalty import Penalty
from .._model.problem import Problem
from .driver import Result
from .separation import Separation

_MAX_FEATURES = 2000  # whose Gram matrix is factorised within a second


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
    l1, l2, signs = problem.penalty.of((slice(1, None), 0))
    free = np.flatnonzero((l1 + l2 + np.abs(signs) == 0) & (problem.design.norms > 0))
    if free.size > _MAX_FEATURES:
        return theta
    mixes, is_zero = cancelling_mixes(problem, free, 100 * EPS * free.size)
    if not is_zero.any():
        return theta
    change = mixes[:, is_zero] @ np.linalg.lstsq(mixes[:, is_zero], theta)[0]
    return problem.to_theta(problem.to_beta(theta) - change)


def cancelling_mixes(
    problem: Problem, features: Array, share: float
) -> tuple[Array, Array]:
    """Find the columns that the others explain to all but a share of their variance.

    Return for each a beta that takes the explained part from it, and whether the rest
    is only rounding. The Gram matrix cannot tell that, so X itself is asked.
    """
    design, mixes = problem.design, np.zeros((problem.shape[0], 0))
    if features.size < 2:
        return mixes, np.zeros(0, bool)
    rows = design.by_rows.shifted.mapped(lambda it: replace(it, Y=np.ones(it.Y.shape)))
    terms, norms = np.append(0, 1 + features), design.norms[features]
    gram = Hessian(problem.terms, lambda: rows).matrix(Entries(0 * terms, terms))
    # A pivoted Cholesky factorisation leaves those columns to the end.
    R, order, rank, _ = lapack.dpstrf(gram[1:, 1:] / np.outer(norms, norms), share)
    if (count := features.size - rank) == 0:
        return mixes, np.zeros(0, bool)
    explained = solve_triangular(R[:rank, :rank], R[:rank, rank:])
    mixes = np.zeros((problem.shape[0], count))
    mixes[terms[order]] = (
        np.vstack([-explained, np.eye(count)]) / norms[order - 1, None]
    )
    scores = problem.terms.scorer(mixes)
    (squares,) = rows.reduce(lambda it: (scores(it) ** 2 @ it.row_weights,), count)
    lengths = np.sqrt(squares / design.moments.weight)
    return mixes, lengths <= 10 * design.noise(False) @ np.abs(mixes[1:])


def drifting_features(problem: Problem, result: Result) -> list[int]:
    """Return unpenalised features that leave the cost without a minimum, if any do."""
    if problem.loss.is_of_residual:  # which grows on both sides
        return []
    return Separation(problem, problem.to_beta(result.theta), result.gap).features()
