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

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._data.arrays import Array, Matrix, column_squares
from .._data.rows import NEARLY_DENSE, Sums
from .._data.threads import map_reduce
from .expansion import DOUBTFUL, CostOnAxes, Expansion, Piece, affine, rows_in_cache

# The fit passes through a row whose leverage is this close to 1, whatever its target.
FULL_LEVERAGE = 1 - 1e-8


class Sampling(NamedTuple):
    """How the rows were drawn, as far as the errors and intervals depend on it."""

    kind: str  # "classical", or one of the three above
    clusters: list[Array]  # for one or two ways, each row's cluster, counted from 0
    max_lag: int | None  # for "hac"
    has_weights: bool
    rows_are_draws: bool  # whether the weights are sampling weights
    class_factors: Array | None  # the part of the weights that is from `class_weight`
    level: float  # the share of such samples in which an interval holds the truth

    @property
    def n_clusters(self) -> tuple[int, ...]:
        return tuple(int(way.max()) + 1 for way in self.clusters)


def sandwich(
    cost: CostOnAxes, end: Expansion, L: Array, sampling: Sampling, k: float
) -> tuple[Array, Array]:
    """Return the covariance of gamma, and the directions in which it says nothing.

    L L' is the inverse Hessian of the mean cost, and k the number of parameters.
    """
    design, gamma, ways = cost.problem.design, end.gamma, sampling.clusters
    n, confined = design.moments.n_rows, L[:, :0]
    spare = n - k if n > k else np.nan
    if sampling.max_lag is not None:
        M = _lagged_middle(cost, gamma, sampling.max_lag) * (n / spare)
        ways = [np.arange(n)]
    elif ways:
        M = np.add.reduce([_clustered_middle(cost, gamma, way) for way in ways])
        if len(ways) == 2:
            # The pairs that are together in both have been counted twice.
            both = np.unique_inverse(ways[0] * n + ways[1]).inverse_indices
            M -= _clustered_middle(cost, gamma, both)
        M *= (n - 1) / spare if cost.loss.is_quadratic else 1.0  # as in R's vcovCL
    elif cost.loss.predicts_classes:
        (M,) = cost.over_rows(partial(_classifier_sums, cost, sampling), gamma)
    else:
        sums = partial(_hc3_sums, cost, cost.basis @ L / np.sqrt(cost.weight))
        M, alone = cost.over_rows(sums, gamma, is_dense=True)
        confined = L @ np.vstack(alone).T
    inverse = L @ L.T / cost.weight
    # A penalty does not undo a term's dependence on one cluster. But on wide data it is
    # all that holds the model, since the columns could single out any row.
    if ways and cost.axes.penalty.any() and design.gram is not None:
        values, vectors = np.linalg.eigh(end.loss_hessian)  # for an L without it
        L = vectors[:, values > DOUBTFUL] / np.sqrt(values[values > DOUBTFUL])
    for way in ways:
        confined = np.hstack([confined, _confined_directions(cost, gamma, L, way)])
    return inverse @ cost.to_axes(M) @ inverse, confined


def _confined_directions(
    cost: CostOnAxes, gamma: Array, L: Array, clusters: Array
) -> Array:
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
    H = cost.reweighted(first[clusters]).of_loss(gamma)[2]
    values, vectors = np.linalg.eigh(L.T @ H @ L)
    nearest = np.clip(G * values - 0.75, 0, G - 1).astype(np.intp)
    is_match = np.abs(values - first[nearest]) < 1 - FULL_LEVERAGE
    V, nearest = L @ vectors[:, is_match], nearest[is_match]
    if not V.size:
        return V
    H = cost.reweighted(second[clusters]).of_loss(gamma)[2]
    return V[:, np.abs(np.vecdot(V.T @ H, V.T) - second[nearest]) < 1 - FULL_LEVERAGE]


def _gradients(cost: CostOnAxes, piece: Piece, weights: Array) -> Matrix:
    """u_i = weight_i slope_i (1, x_i), side by side for the scores with parameters."""
    factors, ones = weights * piece.slopes[-cost.shape[1] :], np.ones((weights.size, 1))
    if sparse.issparse(piece.X):
        Z = sparse.hstack([sparse.csr_array(ones), piece.X], "csr")
        blocks = [sparse.diags_array(f).tocsr() @ Z for f in factors]
        return sparse.hstack(blocks, "csr")
    Z = np.hstack([ones, piece.X])
    return (factors.T[:, :, None] * Z[:, None]).reshape(len(Z), -1)


def _products(U: Matrix) -> Array:
    """Return U'U as a dense matrix."""
    if sparse.issparse(U) and U.nnz > NEARLY_DENSE * np.prod(U.shape):
        U = U.toarray()
    product = U.T @ U
    return product.toarray() if sparse.issparse(product) else product


def _hc3_sums(cost: CostOnAxes, root: Array, piece: Piece) -> Sums:
    """HC3 divides u_i by 1 - h_i, for the leverage h_i = s_i curvature_i z_i'H⁻¹ z_i.

    A row of leverage 1 has a residual of 0, which says nothing of its noise. The
    directions H⁻¹ z in which such rows move the fit have no robust error.
    """
    Z = affine(piece.X, root)
    leverage = piece.s * piece.curvatures[0] * column_squares(Z.T)
    is_alone = leverage > FULL_LEVERAGE
    weights = piece.s / np.where(is_alone, np.inf, 1 - leverage)
    return _products(_gradients(cost, piece, weights)), [Z[is_alone]]


def _classifier_sums(cost: CostOnAxes, sampling: Sampling, piece: Piece) -> Sums:
    """A row seen c times, with a class weight f, adds c f² times its square to M."""
    weights, f = piece.s, sampling.class_factors  # those are c f
    if not sampling.rows_are_draws:
        weights = np.sqrt(weights * (1 if f is None else f[piece.y.astype(np.intp)]))
    return (_products(_gradients(cost, piece, weights)),)


def _gradients_of(cost: CostOnAxes, gamma: Array, selection: slice | Array) -> Matrix:
    piece = cost.piece(cost.rows.take(selection), gamma)
    return _gradients(cost, piece, piece.s)


def _clustered_middle(cost: CostOnAxes, gamma: Array, clusters: Array) -> Array:
    """M = G / (G - 1) Σ_c v_c v_c', where v_c is the sum of the u_i in cluster c."""
    # Cluster c has the rows order[edges[c]:edges[c + 1]].
    table = sparse.csr_array((np.ones(n := clusters.size), (clusters, np.arange(n))))
    order, edges = table.indices, table.indptr
    G, size = edges.size - 1, cost.piece_size(cost.rows)

    def sums_in(own_edges: Array, start: int) -> Matrix:
        """Return what one piece of the ordered rows adds to the v_c of a batch."""
        chosen = order[start : min(start + size, own_edges[-1])]
        n, starts = chosen.size, np.clip(own_edges - start, 0, chosen.size)
        members = sparse.csr_array((np.ones(n), np.arange(n), starts))
        return members @ _gradients_of(cost, gamma, chosen)

    def of_batch(own_edges: Array) -> Array:
        starts = range(own_edges[0], own_edges[-1], size)
        return _products(sum(sums_in(own_edges, start) for start in starts))

    # Batches of whole clusters, with a piece's rows or so, keep the memory small.
    cuts = np.unique([*np.searchsorted(edges, range(0, order.size, size)), G])
    batches = [edges[first : last + 1] for first, last in pairwise(cuts)]
    M: Array = map_reduce(of_batch, batches, np.add)
    return M * (G / (G - 1))


def _lagged_middle(cost: CostOnAxes, gamma: Array, max_lag: int) -> Array:
    """M = Σ_t v_t v_t' / window, for the sum v_t of the `window` rows up to row t.

    Two rows that are l apart share window - l of these overlapping clusters, which is
    Newey and West's weight. The last ones reach past the last row.
    """
    n, window = cost.rows.n_rows, max_lag + 1
    size = max(rows_in_cache(gamma.size), 4 * max_lag)

    def from_row(start: int) -> Array:
        n_earlier = min(start, max_lag)  # rows that only fill the first windows
        n_beyond = max_lag if start + size >= n else 0
        U = _gradients_of(cost, gamma, slice(start - n_earlier, start + size))
        padding = (window - n_earlier, n_beyond), (0, 0)
        totals = np.pad(U.toarray() if sparse.issparse(U) else U, padding)
        np.cumsum(totals, axis=0, out=totals)
        return _products(totals[window:] - totals[:-window])

    M: Array = map_reduce(from_row, range(0, n, size), np.add)
    return M / window
