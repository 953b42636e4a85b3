"""The covariance that lets the rows' own gradients stand for their noise.

An estimate makes the gradient zero, so its error is about -H⁻¹ times the sum of the
rows' gradients u_i at the truth, where H is the Hessian of the summed cost. Hence

    covariance = H⁻¹ M H⁻¹,    M = Σ_i Σ_j k_ij u_i u_j'.

The kinds differ only in k_ij, which says whether rows i and j may share their noise:

    robust     1 if i = j
    cluster    1 if they are in the same cluster
    hac        1 - |i - j| / (max_lag + 1), as long as that is positive

No rows-by-rows matrix is formed. Each kind also has a factor that makes up for a fit
that has moved towards its own rows, and so has smaller residuals than the truth.
"""

from __future__ import annotations

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._data.arrays import Array, Matrix, column_squares
from .._data.factor import scaled_cholesky
from .._data.rows import NEARLY_DENSE, Sums
from .._data.threads import map_reduce
from .expansion import (
    Cost,
    Piece,
    affine,
    information,
    outer_rows,
    products,
    rows_in_cache,
)

# The fit passes through a row whose leverage is this close to 1, whatever its target.
FULL_LEVERAGE = 1 - 1e-8
_FAINT = 1e-2  # of the mean noise: a direction with less may rest on one cluster


class Clusters(NamedTuple):
    order: Array  # the numbers of the rows, cluster by cluster
    edges: Array  # cluster c has the rows order[edges[c]:edges[c + 1]]

    @classmethod
    def of(cls, labels: Array) -> Clusters:
        n = labels.size
        if labels.dtype.kind == "i" and 0 <= labels.min() and labels.max() < 2**62 // n:
            # To sort numbers is several times faster than to find their order.
            in_order, order = np.divmod(np.sort(labels * np.int64(n) + np.arange(n)), n)
        else:
            order = np.argsort(labels)
            in_order = labels[order]
        changes = np.flatnonzero(in_order[1:] != in_order[:-1]) + 1
        return cls(order, np.concatenate([[0], changes, [n]]))

    @property
    def n_clusters(self) -> int:
        return self.edges.size - 1

    def numbers(self) -> Array:
        """Return the number of each row's cluster."""
        numbers = np.empty(self.order.size, dtype=np.int64)
        numbers[self.order] = np.repeat(np.arange(self.n_clusters), np.diff(self.edges))
        return numbers

    def crossed_with(self, other: Clusters) -> Clusters:
        """Return the clusters of the rows that are together in both."""
        return Clusters.of(self.numbers() * other.n_clusters + other.numbers())


class Sampling(NamedTuple):
    """How the rows were drawn, as far as the errors depend on it."""

    kind: str  # "classical", or one of the three above
    clusters: list[Clusters]  # one or two ways, for "cluster"
    max_lag: int | None  # for "hac"
    has_weights: bool
    rows_are_draws: bool  # whether the weights are sampling weights
    class_factors: Array | None  # the part of the weights that is from `class_weight`

    @property
    def n_clusters(self) -> tuple[int, ...]:
        return tuple(way.n_clusters for way in self.clusters)


class Sandwich(NamedTuple):
    covariance: Array  # of gamma
    missed: Array  # the directions of gamma that rest on rows of leverage 1
    confined: Array  # and those that rest on one cluster, or for "hac" on one row


def sandwich(
    cost: Cost, gamma: Array, L: Array, sampling: Sampling, k: float, root: Array
) -> Sandwich:
    """L L' is the inverse Hessian of the mean cost, and k the number of parameters.

    `root` is the same as L, but may leave the penalty out.
    """
    n, loss, ways = cost.problem.design.moments.n_rows, cost.loss, sampling.clusters
    spare = n - k if n > k else np.nan
    missed, middles = L[:, :0], []
    # A small ε gives the few rows within it a leverage of 1, whatever the kind.
    if loss.epsilon or (sampling.kind == "robust" and not loss.predicts_classes):
        scaled = cost.basis @ L / np.sqrt(cost.weight)
        sums, alone = cost.over_rows(
            partial(_hc3_sums, cost, scaled), gamma, is_dense=True
        )
        M, missed = cost.to_axes(sums), L @ np.vstack(alone).T
    elif sampling.kind == "robust":
        (sums,) = cost.over_rows(partial(_classifier_sums, cost, sampling), gamma)
        M = cost.to_axes(sums)
    if sampling.max_lag is not None:
        middles = [_lagged_middle(cost, gamma, sampling.max_lag)]
        M = middles[0] * (n / spare)
    elif ways:
        middles = [_clustered_middle(cost, gamma, clusters) for clusters in ways]
        M = np.sum(middles, axis=0)
        if len(ways) == 2:
            # The pairs that are together in both have been counted twice.
            M -= _clustered_middle(cost, gamma, ways[0].crossed_with(ways[1]))
        M *= (n - 1) / spare if loss.is_quadratic else 1.0  # as in R's vcovCL
    confined = [L[:, :0]]
    for way, middle in zip(ways or [None], middles, strict=False):
        # The fit makes the gradients along a confined direction add up to zero. So an
        # unpenalised M that has noise in every direction spares the search for them.
        W = root.T @ middle @ root
        W[np.diag_indices_from(W)] -= _FAINT * W.trace() / max(len(W), 1)
        is_singular = (
            scaled_cholesky(W)[1] == np.inf or way and way.n_clusters <= len(W)
        )
        if is_singular or cost.axes.penalty.any():
            numbers = np.arange(n) if way is None else way.numbers()
            confined.append(_confined_directions(cost, gamma, root, numbers))
    inverse = L @ L.T / cost.weight
    return Sandwich(inverse @ M @ inverse, missed, np.hstack(confined))


def _confined_directions(cost: Cost, gamma: Array, L: Array, clusters: Array) -> Array:
    """Find the changes of gamma that move the scores of a single cluster.

    The fit absorbs that cluster's noise, so no residual shows it. A dummy for the
    cluster is one such change, in whatever way it is coded.

    Weigh each cluster c by a number w_c of its own. That multiplies the curvature of a
    direction in c by exactly w_c, so it is an eigenvector of L'H_w L with that value.
    A second set of random weights rules out a coincidence.
    """
    G = clusters.max() + 1
    second = np.random.default_rng(0).random(G)
    first = (np.arange(G) + 1 + second / 2) / G
    A, B = (cost.reweighted(w[clusters]).of_loss(gamma)[2] for w in (first, second))
    values, vectors = np.linalg.eigh(L.T @ A @ L)
    V, nearest = L @ vectors, np.clip(G * values - 0.75, 0, G - 1).astype(np.intp)
    errors = np.hypot(
        values - first[nearest], np.vecdot(V.T @ B, V.T) - second[nearest]
    )
    return V[:, errors < 1 - FULL_LEVERAGE]


def _gradients(cost: Cost, piece: Piece, weights: Array) -> Matrix:
    """u_i = weight_i slope_i (1, x_i), for the scores that have parameters."""
    return outer_rows(piece.X, weights * piece.slopes[-cost.shape[1] :])


def _hc3_sums(cost: Cost, root: Array, piece: Piece) -> Sums:
    """HC3 divides u_i by 1 - h_i, for the leverage h_i = s_i curvature_i z_i'H⁻¹ z_i.

    A row of leverage 1 has a residual of 0, which says nothing of its noise. The
    directions H⁻¹ z in which such rows move the fit have no robust error.
    """
    Z = affine(piece.X, root)
    curvatures = information(cost.loss, piece.scores, piece.y, piece.slopes)[0]
    leverage = piece.s * curvatures * column_squares(Z.T)
    is_alone = leverage > FULL_LEVERAGE
    weights = piece.s / np.where(is_alone, np.inf, 1 - leverage)
    return products(_gradients(cost, piece, weights)), [Z[is_alone]]


def _classifier_sums(cost: Cost, sampling: Sampling, piece: Piece) -> Sums:
    """A row seen c times, with a class weight f, adds c f² times its square to M."""
    if sampling.rows_are_draws:
        return (products(_gradients(cost, piece, piece.s)),)
    squares = piece.s  # c f
    if sampling.class_factors is not None:
        squares = squares * sampling.class_factors[piece.y.astype(np.intp)]
    return (products(_gradients(cost, piece, np.sqrt(squares))),)


def _gradients_of(cost: Cost, gamma: Array, selection: slice | Array) -> Matrix:
    piece = cost.piece(cost.rows.take(selection), gamma)
    return _gradients(cost, piece, piece.s)


def _clustered_middle(cost: Cost, gamma: Array, clusters: Clusters) -> Array:
    """M = G / (G - 1) Σ_c v_c v_c', where v_c is the sum of the u_i in cluster c."""
    order, edges = clusters
    G, size = clusters.n_clusters, cost.piece_size(cost.rows)

    def sums_in(own_edges: Array, start: int) -> Matrix:
        """Return what one piece of the ordered rows adds to the v_c of a batch."""
        chosen = order[start : min(start + size, own_edges[-1])]
        n, starts = chosen.size, np.clip(own_edges - start, 0, chosen.size)
        members = sparse.csr_array((np.ones(n), np.arange(n), starts))
        return members @ _gradients_of(cost, gamma, chosen)

    def of_batch(own_edges: Array) -> Array:
        starts = range(own_edges[0], own_edges[-1], size)
        return products(sum(sums_in(own_edges, start) for start in starts))

    # Batches of whole clusters, with a piece's rows or so, keep the memory small.
    cuts = np.unique([*np.searchsorted(edges, range(0, order.size, size)), G])
    batches = [edges[first : last + 1] for first, last in pairwise(cuts)]
    M: Array = map_reduce(of_batch, batches, np.add)
    return cost.to_axes(M) * (G / (G - 1))


def _lagged_middle(cost: Cost, gamma: Array, max_lag: int) -> Array:
    """Return Newey and West's M, by whichever of two sums has fewer operations."""
    rows, window = cost.rows, max_lag + 1
    # For each row, pairs of entries cost window * entries², and BLAS costs columns².
    if cost.density(rows) * np.sqrt(window) < NEARLY_DENSE:
        of_piece, size = _pairs_within_lag, cost.piece_size(rows, window)
    else:
        of_piece, size = _windows, rows_in_cache(gamma.size)
    size = max(size, 4 * max_lag)

    def from_row(start: int) -> Array:
        n_earlier = min(start, max_lag)
        U = _gradients_of(cost, gamma, slice(start - n_earlier, start + size))
        return of_piece(U, window, n_earlier, start + size >= rows.n_rows)

    return cost.to_axes(map_reduce(from_row, range(0, rows.n_rows, size), np.add))


def _windows(U: Matrix, window: int, n_earlier: int, is_last: bool) -> Array:
    """M = Σ_t v_t v_t' / window, for the sum v_t of the `window` rows up to row t.

    Two rows that are l apart share window - l of these overlapping clusters. The last
    ones reach past the last row. U's `n_earlier` first rows only fill the first ones.
    """
    padding = (window - n_earlier, (window - 1) * is_last), (0, 0)
    totals = np.pad(U.toarray() if sparse.issparse(U) else U, padding)
    np.cumsum(totals, axis=0, out=totals)
    return products(totals[window:] - totals[:-window]) / window


def _pairs_within_lag(U: Matrix, window: int, n_earlier: int, is_last: bool) -> Array:
    """M = Σ_t (u_t e_t' + e_t u_t'), for e_t = u_t/2 + Σ_l (1 - l/window) u_(t-l)."""
    n = U.shape[0]
    lags = np.arange(min(window, n))
    weights = np.where(lags, 1 - lags / window, 0.5)
    band = sparse.diags_array(
        weights, offsets=n_earlier - lags, shape=(n - n_earlier, n), format="csr"
    )
    half = (U[n_earlier:].T.tocsr() @ (band @ U)).toarray()
    return half + half.T
