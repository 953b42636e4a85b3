"""The range of alphas over which a penalty makes a difference, in any units."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from ..._data.arrays import Array, column_squares, reciprocal
from ..._data.design import Design
from ..._data.factor import triangular_solve
from ..._model.penalty import Penalty
from .spectrum import Spectrum

_MAX_RANK_CHECK = 1000  # rows


def ridge_range(
    design: Design, l2: Array, spectrum: Spectrum | None
) -> tuple[float, float]:
    """Return alphas, on a mean loss, that shrink everything and almost nothing."""
    if spectrum is None:
        if not (total := design.norms**2 @ reciprocal(l2)):
            return 1e3, 1e-3
        return 1e2 * total, 1e-4 * least_variance(design, l2)
    squares = spectrum.singular[spectrum.penalised] ** 2
    if not squares.size:
        return 1e3, 1e-3
    # The less noise there is, the less shrinkage it takes to dwarf it.
    explained = column_squares(spectrum.projections) * reciprocal(design.null_errors)
    # A wide fit is perfect whatever the noise, and that must not stretch the grid.
    may_be_wide = spectrum.singular.size < np.count_nonzero(design.norms)
    noise = max(1 - explained.max(), 1e-9 if may_be_wide else 1e-16)
    return 1e3 * squares.max(), 1e-3 * np.sqrt(noise) * squares.min()


def range_from_pull(
    design: Design, unit: Penalty, pull: Array, least: Callable[[Array], float]
) -> tuple[float, float]:
    """Return the least alpha that zeroes every feature under L1, and a small one.

    `pull` is the size of each gradient while they are all zero. The small alpha is
    1e-3 of the first, as in scikit-learn, and a decade lower for each decade by which
    the penalty would still suppress a useful column. `least` gives the least variance
    of such a column, per unit of the weights that it is given.
    """
    l1, l2, _ = unit
    if (high := float((pull * reciprocal(l1)).max())) <= 0:
        return 1.0, 1e-3  # every alpha gives the same model
    strongest = (pull * reciprocal(design.norms))[l1 > 0].max()
    harmless = strongest * np.sqrt(least(l1**2))
    if l2.any():  # in small units, the L2 part is the last to let go
        harmless = min(harmless, least(l2))
    return high, high * 1e-3 / 10 ** np.floor(np.log10(max(high / harmless, 1.0)))


def least_variance(design: Design, l2: Array) -> float:
    """Return the least variance, per unit of penalty, that a useful column adds."""
    variances = design.norms**2 * reciprocal(l2)
    if design.gram is not None:
        # 1 / diag(correlations^-1) is the share of each column that the others leave.
        per_norm = reciprocal(design.norms)
        R, order, rank, _ = lapack.dpstrf(
            design.gram * per_norm * per_norm[:, None], 1e-13
        )
        inverse = triangular_solve(R[:rank, :rank], np.eye(rank))
        added = variances[order[:rank] - 1] / column_squares(inverse.T)
        may_be_wide = rank < np.count_nonzero(per_norm) and _fits_perfectly(design)
        if added.any() and not may_be_wide:
            return added[added > 0].min()
        count = rank + design.fit_intercept
    else:
        count = design.by_rows.count_distinct_rows()
    return _least_needed(design, variances, count)


def _fits_perfectly(design: Design) -> bool:
    return bool((design.leftover <= 1e-12 * design.null_errors).all())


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
