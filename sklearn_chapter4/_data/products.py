"""Weighted sums of the outer products of rows, which second derivatives are made of."""

from functools import reduce

import numpy as np
from scipy import sparse

from .arrays import Array
from .rows import Rows


def outer_sums(block: Rows, offset: Array, factors: Array | None = None) -> Array:
    """Sum s z z' over the rows, where z is (1, x - offset) kron the row's factors.

    `factors` has a column for each row. The default is a single factor of one.
    """
    n, q = block.n_rows, block.n_features + 1
    factors = np.sqrt(block.row_weights) * (
        np.ones((1, n)) if factors is None else factors
    )
    if not block.is_sparse:
        X = np.vstack([np.ones(n), (block.X - offset).T])
        Z = (X[:, None, :] * factors).reshape(-1, n)
        return Z @ Z.T
    if block.is_nearly_dense:
        parts = Rows(block.X, factors.T).dense_blocks(q * len(factors))
        return reduce(np.add, (outer_sums(part, offset, part.Y.T) for part in parts))
    X, K = sparse.hstack([np.ones((n, 1)), block.X], format="csr"), len(factors)
    values = X.data[:, None] * np.repeat(factors.T, np.diff(X.indptr), axis=0)
    columns = X.indices[:, None] * K + np.arange(K)
    Z = sparse.csr_array((values.ravel(), columns.ravel(), X.indptr * K), (n, q * K))
    sums = (Z.T @ Z).toarray().reshape(q, K, q, K)
    # Centring takes a multiple of the column of ones from each of the others.
    sums[1:] -= offset[:, None, None, None] * sums[0]
    sums[:, :, 1:] -= offset[:, None] * sums[:, :, :1]
    return sums.reshape(q * K, q * K)
