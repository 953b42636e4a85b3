"""Exact leave-one-out errors of ridge, for all alphas from one spectrum.

Refitting without row i turns its residual r_i into r_i / (1 - h_i), where h_i is the
row's leverage. With f = alpha / (sigma^2 + alpha), the share of each direction that
the penalty takes away,

    r = (residual of least squares) + U (f * U'b)
    1 - h = (1 - leverage in least squares) + U^2 f.

Written so, nothing cancels as alpha goes to zero, even when the fit interpolates.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..._data.arrays import EPS, Array, column_squares
from ..._data.design import Design
from ..._data.rows import Rows, Sums, add_sums
from .spectrum import Spectrum


class LeaveOneOut(NamedTuple):
    """`mean` and `std_error` have a column for each target; the last is for all."""

    mean: Array  # (alphas, columns)
    std_error: Array
    residuals: Array | None  # (rows, alphas, targets)


class _Terms(NamedTuple):
    projections: Array
    shrinkage: Array  # f, (directions, alphas)
    weight: float
    fit_intercept: bool
    unit: float  # of the squared errors, so that their own squares do not overflow
    keep_rows: bool
    rounding: float = 1e-10  # of a leverage


def leave_one_out(
    design: Design, spectrum: Spectrum, alphas: Array, keep_rows: bool
) -> LeaveOneOut:
    moments = design.moments
    shrinkage = (alphas[:, None] * spectrum.penalised / spectrum.curvature(alphas)).T
    unit = design.null_errors.max() or 1.0
    terms = _Terms(
        spectrum.projections,
        shrinkage,
        moments.weight,
        design.fit_intercept,
        unit,
        keep_rows,
    )
    view = design.by_rows
    if design.gram is None:
        assert spectrum.left is not None
        sums = _error_sums(spectrum.left, design.targets, view.row_scale**2, terms)
    else:
        to_left = spectrum.directions() / spectrum.singular
        inflation = design.norms**2 @ column_squares(to_left.T)
        if spectrum.core is None:  # it comes from the Gram matrix as it stands
            inflation += (spectrum.singular[-1] / spectrum.singular[0]) ** 2
        terms = terms._replace(
            rounding=min(100 * EPS * (1 + inflation), terms.rounding)
        )
        block_sums = partial(
            _block_sums,
            to_left=to_left,
            shift=view.offset @ to_left,
            y_mean=view.y_mean,
            terms=terms,
        )
        width = design.n_features + alphas.size * design.n_targets
        sums = view.shifted.reduce(block_sums, width)
    mean, share_squares, first, second, residuals = sums
    scatter = np.maximum(second - 2 * mean * first + mean**2 * share_squares, 0.0)
    std_error = np.sqrt(scatter * moments.n_rows / (moments.n_rows - 1))
    stacked = np.concatenate(residuals) if keep_rows else None
    return LeaveOneOut(unit * mean, unit * std_error, stacked)


def _block_sums(
    block: Rows,
    to_left: Array,
    shift: Array,
    y_mean: tuple[Array, Array],
    terms: _Terms,
) -> Sums:
    size = max(2**20 // (len(shift) + terms.shrinkage.shape[1] * block.Y.shape[1]), 1)
    if block.n_rows > size:  # a sparse block may be long, and U is dense
        halves = slice(block.n_rows // 2), slice(block.n_rows // 2, None)
        parts = [
            _block_sums(block.take(h), to_left, shift, y_mean, terms) for h in halves
        ]
        return add_sums(*parts)
    shares = block.row_weights / terms.weight
    scale = np.sqrt(shares)[:, None]
    U = block.X @ to_left
    U -= shift
    U *= scale
    return _error_sums(U, scale * (block.Y - y_mean[0] - y_mean[1]), shares, terms)


def _error_sums(U: Array, B: Array, shares: Array, terms: _Terms) -> Sums:
    """Return the sums behind the mean and the standard error, for some rows."""
    f, z = terms.shrinkage, terms.projections
    (rank, n_alphas), (n_rows, n_targets) = f.shape, B.shape
    plain_residuals = B - U @ z
    plain_freedom = 1 - terms.fit_intercept * shares - column_squares(U.T)
    # Where least squares interpolates a row, both are zero but for rounding.
    interpolated = plain_freedom < terms.rounding
    plain_residuals[interpolated] = plain_freedom[interpolated] = 0.0

    shrunk = (f[:, :, None] * z[:, None, :]).reshape(rank, n_alphas * n_targets)
    residuals = (U @ shrunk).reshape(n_rows, n_alphas, n_targets)
    residuals += plain_residuals[:, None]
    squares = U * U
    if (squares[interpolated] @ f.any(axis=1) < 1e-20).any():
        raise ValueError(
            "Leave-one-out is undefined here: a row is fitted exactly by the intercept "
            "and the unpenalised features alone. Penalise them, or use cv=5."
        )
    freedom = squares @ f
    freedom += plain_freedom[:, None]
    freedom *= np.sqrt(shares)[:, None]
    residuals /= freedom[:, :, None]

    errors = np.square(residuals / np.sqrt(terms.unit))
    if n_targets > 1:
        errors = np.concatenate([errors, errors.mean(axis=2, keepdims=True)], axis=2)
    flat, squared_shares = errors.reshape(n_rows, -1), shares**2
    mean, first, second = (
        total.reshape(n_alphas, -1)
        for total in (shares @ flat, squared_shares @ flat, squared_shares @ flat**2)
    )
    return mean, squared_shares.sum(), first, second, [residuals] * terms.keep_rows
