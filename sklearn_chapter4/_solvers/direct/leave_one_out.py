"""Exact leave-one-out errors of ridge, for all alphas from one spectrum.

Refitting without row i turns its residual r_i into r_i / (1 - h_i), where h_i is the
row's leverage. With f = alpha / (sigma^2 + alpha), the share of each direction that
the penalty takes away,

    r = (residual of least squares) + U (f * U'b)
    1 - h = (1 - leverage in least squares) + U^2 f.

Written so, nothing cancels as alpha goes to zero, even when the fit interpolates.
Both are matrix products over all alphas, taken on a few rows and targets at a time.
"""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..._data.arrays import EPS, Array, column_squares
from ..._data.design import Design
from ..._data.rows import Rows, Sums, add_sums
from ..._tuning import (
    FEWEST_ROWS,
    LEAVE_ONE_OUT_BLOCK_ENTRIES,
    TILE_ENTRIES,
    TILE_HEIGHT,
)
from .shrinkage import Shrinkage
from .spectrum import Spectrum

_LEVERAGE_ROUNDING = 1e-10  # at most


class LeaveOneOut(NamedTuple):
    """`mean` and `std_error` have a column for each target; the last is for all."""

    mean: Array  # (alphas, columns)
    std_error: Array
    residuals: Array | None  # (rows, alphas, targets)


class _Terms(NamedTuple):
    projections: Array  # U'B, in units that keep fourth powers from overflowing
    shrinkage: Shrinkage
    fit_intercept: bool
    keep_rows: bool
    rounding: float  # of a leverage


def leave_one_out(
    design: Design, spectrum: Spectrum, alphas: Array, keep_rows: bool
) -> LeaveOneOut:
    n_rows, view = design.moments.n_rows, design.by_rows
    unit = np.sqrt(design.null_errors.max()) or 1.0
    f = Shrinkage.of(spectrum, alphas, n_rows * (1 + design.n_targets))
    z = spectrum.projections / unit
    terms = _Terms(z, f, design.fit_intercept, keep_rows, _LEVERAGE_ROUNDING)
    if design.gram is None:
        assert spectrum.left is not None
        U, B = spectrum.left.T, design.targets.T / unit
        if design.fit_intercept:  # rounding mixes the intercept into weak directions
            U = U - np.outer(U @ view.row_scale, view.row_scale)
        sums = _error_sums(U, B, view.row_scale**2, terms)
    else:
        sums = _sums_over_blocks(design, spectrum, terms, unit)
    share_squares, (mean, first, second), residuals = sums
    scatter = np.maximum(second - 2 * mean * first + mean**2 * share_squares, 0.0)
    std_error = np.sqrt(scatter * (n_rows / (n_rows - 1)))
    stacked = unit * np.concatenate(residuals) if keep_rows else None
    return LeaveOneOut(unit**2 * mean.T, unit**2 * std_error.T, stacked)


def _sums_over_blocks(
    design: Design, spectrum: Spectrum, terms: _Terms, unit: float
) -> Sums:
    """For tall data, U = A W / sigma is formed for one block of rows at a time."""
    view, singular, weight = design.by_rows, spectrum.singular, design.moments.weight
    to_left = spectrum.directions() / (singular * np.sqrt(weight))
    growth = weight * design.norms**2 @ column_squares(to_left.T)
    if spectrum.core is None:  # it comes from the Gram matrix as it stands
        growth += (singular.max() / singular.min()) ** 2
    terms = terms._replace(rounding=min(100 * EPS * (1 + growth), terms.rounding))
    shift, (y_origin, y_offset) = (view.offset @ to_left)[:, None], view.y_mean
    size = max(
        LEAVE_ONE_OUT_BLOCK_ENTRIES // (singular.size + design.n_targets), FEWEST_ROWS
    )

    def part_sums(block: Rows) -> Sums:
        U = (block.X @ to_left).T if block.is_sparse else to_left.T @ block.X.T
        U -= shift
        B = (block.Y - y_origin - y_offset).T / (unit * np.sqrt(weight))
        if block.weights is not None:
            U *= np.sqrt(block.weights)
            B *= np.sqrt(block.weights)
        return _error_sums(U, B, block.row_weights / weight, terms)

    def block_sums(block: Rows) -> Sums:
        if block.n_rows <= size:
            return part_sums(block)
        parts = (block.take(rows) for rows in _slices(block.n_rows, size))
        return reduce(add_sums, map(part_sums, parts))

    return view.shifted.reduce(block_sums, design.n_features)


def _slices(length: int, size: int) -> Iterator[slice]:
    """Cut a range into equal pieces of at most `size`."""
    size = -(length // (length // -size))
    return (slice(start, start + size) for start in range(0, length, size))


def _error_sums(U: Array, B: Array, shares: Array, terms: _Terms) -> Sums:
    """Return the sums behind the mean and the standard error, for some rows.

    U and B are transposed, with a column for each row. With s the row's share of the
    weight and e its squared error, the sums are those of s², then s e, s² e and s² e².
    """
    f, z = terms.shrinkage, terms.projections
    n_alphas, (n_targets, n_rows) = f.n_alphas, B.shape
    squares = U * U
    plain_residuals = B - z.T @ U
    plain_freedom = 1 - terms.fit_intercept * shares - np.ones(len(U)) @ squares
    # Where least squares interpolates a row, both are zero but for rounding.
    if (interpolated := plain_freedom < terms.rounding).any():
        plain_residuals[:, interpolated] = plain_freedom[interpolated] = 0.0
        _require_penalised(f.is_penalised @ squares[:, interpolated])

    sums = np.zeros((3, n_targets + (n_targets > 1), n_alphas))
    kept = np.empty((n_rows * terms.keep_rows, n_alphas, n_targets))
    factors = np.array([np.ones(n_rows), shares])
    groups = list(_slices(n_targets, max(TILE_HEIGHT // n_alphas, 1)))
    height = n_alphas * groups[0].stop
    for rows in _slices(n_rows, max(TILE_ENTRIES // height, FEWEST_ROWS // 2)):
        freedom = f.times(squares[:, rows], plus=plain_freedom[None, rows])
        total = np.zeros(freedom.shape) if n_targets > 1 else None
        for targets in groups:
            residuals = f.times(
                U[:, rows], plain_residuals[targets, rows], z.T[targets]
            )
            residuals /= freedom
            if terms.keep_rows:
                kept[rows, :, targets] = (residuals / np.sqrt(shares[rows])).T
            errors = np.square(residuals, out=residuals)
            _add_up(errors, factors[:, rows], sums[:, :n_targets][:, targets])
            if total is not None:
                total += errors if len(errors) == 1 else errors.sum(axis=0)
        if total is not None:
            _add_up(total / n_targets, factors[:, rows], sums[:, n_targets:])
    return shares @ shares, sums, [kept]


def _add_up(errors: Array, factors: Array, sums: Array) -> None:
    """`errors` holds s e, in the shape (targets, alphas, rows)."""
    flat = errors.reshape(-1, errors.shape[2])
    sums[:2] += (factors @ flat.T).reshape(sums[:2].shape)
    sums[2] += np.vecdot(errors, errors)


def _require_penalised(penalised_leverage: Array) -> None:
    if (penalised_leverage < 1e-20).any():
        raise ValueError(
            "Leave-one-out is undefined here: a row is fitted exactly by the intercept "
            "and the unpenalised features alone. Penalise them, or use cv=5."
        )
