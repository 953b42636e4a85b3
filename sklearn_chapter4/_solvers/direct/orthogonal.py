"""A singular value decomposition that stays accurate when columns differ in units.

An ordinary SVD resolves singular values only down to 1e-16 of the largest, so a column
of dollars hides a column of rates. Here the rank is decided on columns scaled by their
own rounding error, and the SVD is Jacobi's, which is blind to column scales.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, qr

from ..._data.arrays import Array
from ..._data.factor import dependence

_LIKE_SCALES = 1e3  # the ratio of two columns' lengths, which is lost in digits


class Factors(NamedTuple):
    """X @ right = left * singular, where `left` has orthonormal columns."""

    left: Array
    singular: Array
    right: Array


def orthogonal_factors(X: Array, noise: Array, metric: Array) -> Factors:
    """Factorise X, leaving out the directions that are only rounding error.

    The columns of `right` span the solutions with the least |metric * w|. They are
    orthonormal in that metric, as a ridge penalty needs.
    """
    n_rows, n_columns = X.shape
    Q, R, order = qr(X / noise, mode="economic", pivoting=True, check_finite=False)
    rank = int((np.abs(R.diagonal()) > 1).sum())
    if rank == 0:
        return Factors(np.zeros((n_rows, 0)), np.zeros(0), np.zeros((n_columns, 0)))
    scale = (noise / metric)[order]
    if rank == n_columns:
        core, basis = R[:rank] * scale, np.eye(rank)
    else:
        core, basis = _remove_null_space(R[:rank], scale)
    U, singular, V = _graded_svd(core)
    right = np.empty((n_columns, rank))
    right[order] = basis @ V / metric[order, None]
    return Factors(Q[:, :rank] @ U, singular, right)


def has_like_scales(lengths: Array) -> bool:
    """Whether methods that are not blind to units are accurate on these columns."""
    return not lengths.size or bool(lengths.max() <= _LIKE_SCALES * lengths.min())


def _remove_null_space(R: Array, scale: Array) -> tuple[Array, Array]:
    """Return a square core and an orthonormal basis with R * scale = core @ basis'."""
    rank = len(R)
    independent = R[:, :rank]
    C = dependence(independent, R[:, rank:], noise=1.0)
    span = np.vstack([np.eye(rank), C.T]) * scale[:, None]
    # Householder QR is accurate row by row if the largest rows come first.
    by_size = np.argsort(-np.abs(span).max(axis=1), kind="stable")
    Q, triangle, order = qr(
        span[by_size], mode="economic", pivoting=True, check_finite=False
    )
    basis = np.empty_like(Q)
    basis[by_size] = Q
    return independent[:, order] @ triangle.T, basis


def _graded_svd(core: Array) -> tuple[Array, Array, Array]:
    """Use the ordinary SVD if it proves exact column by column; Jacobi's is slow."""
    lengths = np.linalg.norm(core, axis=0)
    order = np.argsort(-lengths)  # it copes best with the largest columns first
    U, singular, Vt = np.linalg.svd(core[:, order])
    V = Vt.T[np.argsort(order)]
    errors = np.linalg.norm(core @ V - U * singular, axis=0)
    if singular[-1] > 1e-5 * singular[0] or (errors < 1e-13 * lengths @ abs(V)).all():
        return U, singular, V
    values, U, V, work, _, info = lapack.dgejsv(core, joba=2, jobr=0)
    if info:
        raise np.linalg.LinAlgError("The Jacobi SVD did not converge.")
    return U, values * (work[0] / work[1]), V
