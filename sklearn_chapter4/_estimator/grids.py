"""Grids of alphas that come from the data, and the choice of one of them."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, cast

import numpy as np
from scipy.linalg import lapack

from .._data.arrays import Array, column_squares, reciprocal
from .._data.design import Centred, Compressed, Design
from .._data.factor import triangular_solve
from .._model.penalty import Penalty
from .._solvers.direct.spectrum import Spectrum
from .driver import warn
from .penalised import Solver

BEYOND = 10.0  # a grid's edges are judged by the error this many times further out
_MAX_RANK_CHECK = 1000  # rows
_MATERIAL = 0.01  # a share of the error that is worth searching further for


def grid_size(alphas: Any) -> int:
    """Return the length of a grid that is given as itself or as its length."""
    return int(alphas) if isinstance(alphas, Integral) else np.size(alphas)


def ridge_range(
    design: Design, l2: Array, spectrum: Spectrum | None
) -> tuple[float, float]:
    """Return alphas, on a mean loss, that shrink everything and almost nothing."""
    if spectrum is None:
        if not (total := design.norms**2 @ reciprocal(l2)):
            return 1e3, 1e-3
        return 1e2 * total, 1e-2 * _least_variance(design, l2)
    squares = spectrum.singular[spectrum.penalised] ** 2
    if not squares.size:
        return 1e3, 1e-3
    # The less noise there is, the less shrinkage it takes to dwarf it.
    explained = column_squares(spectrum.projections) * reciprocal(design.null_errors)
    # A wide fit is perfect whatever the noise, and that must not stretch the grid.
    may_be_wide = spectrum.singular.size < np.count_nonzero(design.norms)
    noise = max(1 - explained.max(), 1e-9 if may_be_wide else 1e-16)
    return 1e3 * squares.max(), 1e-3 * np.sqrt(noise) * squares.min()


def lasso_range(
    design: Design, penalty: Penalty, positive: bool
) -> tuple[float, float]:
    """Return the least alpha that zeroes every penalised feature, and a small one.

    The small one is 1e-3 of the first, as in scikit-learn, and a decade lower for each
    decade by which the penalty would still suppress the columns in the smallest units.
    """
    l1, l2 = penalty
    if not l1.any():
        high, low = ridge_range(design, l2, None)
        return high, low / 100
    # Unpenalised features explain what they can before any other enters.
    start = np.zeros((design.n_features, design.n_targets))
    if not l1.all():
        ceiling = design.norms * np.sqrt(design.null_errors.max()) * 2 + 1e-300
        blocked = Penalty(np.where(l1 > 0, ceiling, 0.0), 0 * l2)
        start = Solver(1e-10, 1000, positive).solve(design, blocked, 1.0).coef
    each = [design.correlations(w, k)[0] for k, w in enumerate(start.T)]
    pull = np.max(each if positive else np.abs(each), axis=0) * (design.norms > 0)
    high = float((pull * reciprocal(l1)).max())
    if high <= 0:
        return 1.0, 1e-3  # every alpha gives the same model
    strongest = (pull * reciprocal(design.norms))[l1 > 0].max()
    harmless = strongest * np.sqrt(_least_variance(design, l1**2))
    if l2.any():
        harmless = min(harmless, _least_variance(design, l2))
    return high, high * 1e-3 / 10 ** np.floor(np.log10(max(high / harmless, 1.0)))


def _least_variance(design: Design, l2: Array) -> float:
    """Return the least variance, per unit of penalty, that a useful column adds."""
    variances = design.norms**2 * reciprocal(l2)
    if isinstance(design, Compressed):
        # 1 / diag(correlations^-1) is the share of each column that the others leave.
        per_norm = reciprocal(design.norms)
        R, order, rank, _ = lapack.dpstrf(
            design.gram * per_norm * per_norm[:, None], 1e-13
        )
        inverse = triangular_solve(R[:rank, :rank], np.eye(rank))
        added = variances[order[:rank] - 1] / column_squares(inverse.T)
        is_perfect = (design.leftover <= 1e-12 * design.null_errors).all()
        if added.any() and not (is_perfect and rank < np.count_nonzero(per_norm)):
            return added[added > 0].min()
        count = rank + design.fit_intercept
    else:
        count = cast(Centred, design).count_distinct_rows()
    return _least_needed(design, variances, count)


def _least_needed(design: Design, variances: Array, count: int) -> float:
    """With n rows, n independent large columns fit the data before others matter."""
    order = np.argsort(-variances)[: np.count_nonzero(variances)]
    for size in count, 2 * count, 8 * count:
        largest = order[:size]
        least = variances[largest[-1]]
        if least < 100 * variances[order[-1]] or count > _MAX_RANK_CHECK:
            return least
        columns = design.columns(largest) / design.norms[largest]
        if np.linalg.matrix_rank(columns, 1e-8) >= count - design.fit_intercept:
            return least
    return variances[order[-1]]


def one_standard_error(alphas: Array, mean: Array, std_error: Array) -> int:
    """Return the index of the largest alpha that is within noise of the best."""
    best = mean.argmin()
    return int(np.where(mean <= mean[best] + std_error[best], alphas, -1).argmax())


def is_still_falling(alphas: Array, mean: Array) -> bool:
    """Whether the error falls materially at the end of a fine, descending grid."""
    if alphas.size < 2 or mean.argmin() < alphas.size - 1:
        return False
    return bool(
        mean[-2] - mean[-1] > _MATERIAL * mean[-1] * np.log(alphas[-2] / alphas[-1])
    )


def warn_if_cut_short(
    alphas: Array,
    mean: Array,
    best: int,
    null_error: float,
    error_at: Callable[[float], float],
) -> None:
    """Warn if the best alpha is at an edge and one further out is clearly better."""
    low, high, alpha = alphas.min(), alphas.max(), alphas[best]
    if low == high or alpha == 0 or low < alpha < high:
        return
    further, edge = (
        (alpha / BEYOND, "smallest") if alpha == low else (alpha * BEYOND, "largest")
    )
    error = error_at(further)
    if mean[best] - error > _MATERIAL * mean[best] + 1e-14 * null_error:
        warn(
            f"The best alpha, {alpha:.3g}, is the {edge} on the grid, and the error is "
            f"still falling at that edge: from {mean[best]:.4g} to {error:.4g} at "
            f"alpha={further:.3g}. Extend the grid, or leave it to the default.",
            UserWarning,
        )
