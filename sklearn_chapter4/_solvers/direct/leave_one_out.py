"""Exact leave-one-out errors of ridge, for all alphas from one spectrum.

Refitting without row i turns its residual r_i into r_i / (1 - h_i), where h_i is the
row's leverage. With f = alpha / (sigma^2 + alpha), the share of each direction that
the penalty takes away,

    r = (residual of least squares) + U (f * U'y)
    1 - h = (1 - leverage in least squares) + U^2 f.

Written so, nothing cancels as alpha goes to zero. But the two brackets cancel for a
row whose leverage is near 1. They are measured again for such rows, and a row that is
far from all the others is left out in earnest, by a refit.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._data.arrays import EPS, Array, column_squares
from ..._data.design import Design, make_design
from ..._data.rows import Rows, Sums
from .spectrum import Spectrum, decompose

_NEAR_ONE = 1e-3  # a leverage this near to 1 costs 1 - h three digits or more
_FAR = 1e-6  # of the average row's 1 - h
# Errors are formed for so many pairs of an alpha and a target at a time. Each counts as
# several values of its row, so that a block's errors stay in the cache until summed.
_PAIRS, _VALUES_A_PAIR = 128, 8
_FEWEST_ROWS = 256  # for an efficient matrix product


class LeaveOneOut(NamedTuple):
    """`mean` and `std_error` have a column for each target; the last is for all."""

    mean: Array  # (alphas, columns)
    std_error: Array
    residuals: Array | None  # (rows, alphas, targets)


class _Part(NamedTuple):
    """Some rows in the fit of least squares. Each array has a column for each row."""

    U: Array
    shares: Array  # of the total weight
    residuals: Array
    freedom: Array  # 1 - h

    def of_rows(self, mask: Array) -> "_Part":
        return _Part(*(array[..., mask] for array in self))


def leave_one_out(
    design: Design, spectrum: Spectrum, alphas: Array, keep_rows: bool
) -> LeaveOneOut:
    n_rows = design.moments.n_rows
    unit = np.sqrt(design.null_errors.max()) or 1.0  # keeps fourth powers finite
    f = alphas[:, None] * spectrum.penalised / spectrum.curvature(alphas)
    z = spectrum.projections / unit
    error_sums = partial(_error_sums, f, z, keep_rows)

    def ordinary_sums(U: Array, Y: Array, shares: Array) -> Sums:
        """Rows of high leverage are set aside for now."""
        freedom = 1 - design.fit_intercept * shares - column_squares(U)
        part = _Part(U, shares, Y / unit - z.T @ U, freedom)
        is_high = freedom < _NEAR_ONE
        aside = []
        if is_high.any():
            aside, part = [part.of_rows(is_high)], part.of_rows(~is_high)
        return shares @ shares, *error_sums(part), [is_high], aside

    n_pairs = max(min(alphas.size * design.n_targets, _PAIRS), alphas.size)
    found = _over_rows(design, spectrum, ordinary_sums, _VALUES_A_PAIR * n_pairs)
    share_squares, sums, kept, is_high, aside = found
    if aside:
        high = _Part(*map(np.hstack, zip(*aside, strict=True)))
        high = _measured_again(high, design, spectrum, unit)
        more, kept_high = error_sums(high)
        # At alphas far below the best, many rows may be far, and their errors are moot.
        bests = (sums + more)[0].argmin(axis=1)
        if far := _far_rows(high, f[bests[alphas[bests].argmin()]], design):
            refits = {i: _refit(design, spectrum, alphas, high, i) / unit for i in far}
            more, kept_high = error_sums(high, refits)
        sums += more
        kept += kept_high

    residuals = None
    if keep_rows:  # the rows that were set aside have come last
        residuals = np.empty((n_rows, alphas.size, design.n_targets))
        places = np.argsort(np.concatenate(is_high), kind="stable")
        residuals[places] = np.concatenate(kept)
        residuals *= unit
    mean, first, second = sums
    scatter = np.maximum(second - 2 * mean * first + mean**2 * share_squares, 0.0)
    std_error = np.sqrt(scatter * (n_rows / (n_rows - 1)))
    return LeaveOneOut(unit**2 * mean.T, unit**2 * std_error.T, residuals)


def _over_rows(
    design: Design,
    spectrum: Spectrum,
    function: Callable[[Array, Array, Array], Sums],
    width: int = 0,
    M: Array | None = None,
) -> Sums:
    """Add up `function(U', Y', shares)` over the rows, with U M for U if M is given.

    For tall data, U = X W / sigma is formed for a few rows at a time. `width` counts
    the values that the function makes for each row.
    """
    view, weight = design.by_rows, design.moments.weight
    if design.gram is None:
        assert spectrum.left is not None
        U = spectrum.left.T
        if design.fit_intercept:  # rounding mixes the intercept into weak directions
            U = U - np.outer(U @ view.row_scale, view.row_scale)
        U = U if M is None else M.T @ U
        return function(U, design.targets.T, view.row_scale**2)

    to_left = spectrum.directions() / (spectrum.singular * np.sqrt(weight))
    to_left = to_left if M is None else to_left @ M
    shift, (y_origin, y_offset) = (view.offset @ to_left)[:, None], view.y_mean
    width += len(shift) + design.n_targets

    def of_block(rows: Rows) -> Sums:
        U = (rows.X @ to_left).T if rows.is_sparse else to_left.T @ rows.X.T
        U -= shift
        Y = (rows.Y - y_origin - y_offset).T / np.sqrt(weight)
        if rows.weights is not None:
            U *= np.sqrt(rows.weights)
            Y *= np.sqrt(rows.weights)
        return function(U, Y, rows.row_weights / weight)

    return view.shifted.reduce(of_block, width, min_rows=_FEWEST_ROWS)


def _measured_again(
    high: _Part, design: Design, spectrum: Spectrum, unit: float
) -> _Part:
    """Find 1 - h = |v|^2 and r = v'r from v, the row's column of I - (hat matrix).

    These sums over all rows do not cancel. Where least squares fits a row exactly, as
    it does a category with one member, both are zero.
    """

    def sums(products: Array, Y: Array, shares: Array) -> Sums:
        hat, fitted = np.split(products, [high.shares.size])
        if design.fit_intercept:
            hat += np.outer(np.sqrt(high.shares), np.sqrt(shares))
        v = np.subtract(hat > 0.5, hat, out=hat)  # only a row's own entry is large
        return (Y - fitted) @ v.T / unit, np.vecdot(v, v)

    residuals, freedom = np.zeros_like(high.residuals), np.zeros_like(high.freedom)
    if len(high.U) + design.fit_intercept < design.moments.n_rows:
        M = np.hstack([high.U, spectrum.projections])
        residuals, freedom = _over_rows(design, spectrum, sums, M=M)
        is_exact = freedom < _rounding(design, spectrum) ** 2
        residuals[:, is_exact] = freedom[is_exact] = 0.0
    if (spectrum.penalised @ high.U[:, freedom == 0] ** 2 < 1e-20).any():
        raise ValueError(
            "Leave-one-out is undefined here: a row is fitted exactly by the intercept "
            "and the unpenalised features alone. Penalise them, or use cv=5."
        )
    return high._replace(residuals=residuals, freedom=freedom)


def _rounding(design: Design, spectrum: Spectrum) -> float:
    """Return the error of the hat matrix, which collinearity raises up to 1e-10."""
    if design.gram is None or not spectrum.singular.size:
        return 1e-10
    singular = spectrum.singular
    growth = design.norms**2 @ column_squares((spectrum.directions() / singular).T)
    if spectrum.is_from_gram:
        growth += (singular.max() / singular.min()) ** 2
    return min(100 * EPS * (1 + growth), 1e-10)


def _far_rows(high: _Part, f: Array, design: Design) -> list[int]:
    """Return the rows whose 1 - h is so small that even U has too few digits."""
    average = 1 - ((1 - f).sum() + design.fit_intercept) / design.moments.n_rows
    # Where least squares is exact nothing is subtracted, and half the digits will do.
    least = np.where(high.freedom > 0, _FAR, _FAR**2) * average
    return np.flatnonzero(high.freedom + f @ high.U**2 < least).tolist()


def _refit(
    design: Design, spectrum: Spectrum, alphas: Array, high: _Part, i: int
) -> Array:
    """Return sqrt(share) times a row's residuals in the fits without it."""
    p, weight = design.n_features, design.moments.weight
    root_share = np.sqrt(high.shares[i])
    w = spectrum.to_coef(high.U[:, [i]] / spectrum.singular[:, None])[:, 0]
    bias = design.fit_intercept * root_share - design.centre[:p] @ w

    def only(wanted: bool, rows: Rows) -> Rows:
        """Chunks have no row numbers, so the row is known by its leverage."""
        is_the_row = np.sqrt(rows.row_weights / weight) * (rows.times(w) + bias) > 0.5
        return replace(rows, weights=rows.row_weights * (is_the_row == wanted))

    row, others = (
        design.source.mapped(partial(only, wanted)).without_zero_weights()
        for wanted in (True, False)
    )
    rest = make_design(others, design.fit_intercept, gram=design.gram is not None)
    x, y = np.split(make_design(row, True, gram=False).centre - rest.centre, [p])
    without = decompose(rest, spectrum.l2)
    strengths = alphas * weight / rest.moments.weight  # the same penalty on the sum
    predictions = [x @ without.coefs(strength)[0] for strength in strengths[:, None]]
    return root_share * (y - np.array(predictions)).T


def _error_sums(
    f: Array,
    z: Array,
    keep_rows: bool,
    part: _Part,
    refits: dict[int, Array] | None = None,
) -> Sums:
    """Return the sums behind the mean and the standard error, for z = U'y."""
    U, shares, n_alphas, n_targets = part.U, part.shares, len(f), z.shape[1]
    freedom = np.column_stack([f, np.ones(n_alphas)]) @ np.vstack([U**2, part.freedom])
    kept = np.empty((shares.size * keep_rows, n_alphas, n_targets))
    sums, of_all_targets, step = [], 0.0, max(_PAIRS // n_alphas, 1)
    for first in range(0, n_targets, step):
        targets = slice(first, first + step)
        residuals = np.tensordot(z.T[targets, None] * f, U, 1)
        residuals += part.residuals[targets, None]
        residuals /= freedom
        for i, refitted in (refits or {}).items():
            residuals[:, :, i] = refitted[targets]
        if keep_rows:
            kept[:, :, targets] = (residuals / np.sqrt(shares)).T
        errors = np.square(residuals, out=residuals)
        sums.append(_three_sums(errors, shares))
        if n_targets > 1:
            of_all_targets += errors.sum(axis=0, keepdims=True)
    if n_targets > 1:
        sums.append(_three_sums(of_all_targets / n_targets, shares))
    return np.hstack(sums), [kept]


def _three_sums(errors: Any, s: Array) -> Array:
    """Return Σ s e, Σ s² e and Σ s² e², for squared errors e and shares of weight s.

    `errors` holds s e, in the shape (targets, alphas, rows).
    """
    return np.array([errors @ np.ones(s.size), errors @ s, np.vecdot(errors, errors)])
