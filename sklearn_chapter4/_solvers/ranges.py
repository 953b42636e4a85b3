"""The range of strengths over which a penalty makes a difference, in any units.

Each function returns a strength that shrinks everything, and one that shrinks almost
nothing. A default grid lies between them.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from .._data.arrays import Array, column_squares, reciprocal
from .._data.design import Design
from .._data.factor import triangular_solve
from .._model.penalty import Penalty, violation
from .._model.problem import Problem, make_problem
from .direct.spectrum import Spectrum

_MAX_RANK_CHECK = 1000  # rows
_BEYOND_ANY_SLOPE = 1e150  # an l1 that keeps a feature at zero
# A classifier's best strength lies 1e-4 to 1 times the least variance on tables and on
# text. Where it is lower, the search extends its grid.
_FAR_BELOW = 2e-5
_WEAK = 1e-2  # a column with less of its variance outside the span of those before it
_ENOUGH_WEAK = 10  # to tell from their median what noise alone explains
# Noise does not explain 50 times that median (4.8 standard errors), nor this share of
# the error that is left, unless there are hardly more rows than columns.
_MOST_BY_MEDIAN, _MOST_OF_ERROR = 50, 0.3


def ridge_range(
    design: Design, l2: Array, spectrum: Spectrum | None
) -> tuple[float, float]:
    """For least squares, from the singular values if they are at hand."""
    if spectrum is None:
        if not (total := design.norms**2 @ reciprocal(l2)):
            return 1e3, 1e-3
        return 1e2 * total, 1e-4 * _least_variance(design, l2)
    squares, matters = spectrum.singular**2, spectrum.penalised
    if design.gram is not None and design.rounding().any():
        # The grid need not reach down to directions that hold only float32's rounding.
        errors = design.noise()[:, None] * spectrum.directions()
        matters = matters & (squares > column_squares(errors))
    squares = squares[matters]
    if not squares.size:
        return 1e3, 1e-3
    # The less noise there is, the less shrinkage it takes to dwarf it.
    explained = column_squares(spectrum.projections) * reciprocal(design.null_errors)
    # A wide fit is perfect whatever the noise, and that must not stretch the grid.
    may_be_wide = spectrum.singular.size < np.count_nonzero(design.norms)
    noise = max(1 - explained.max(), 1e-9 if may_be_wide else 1e-16)
    return 1e3 * squares.max(), 1e-3 * np.sqrt(noise) * squares.min()


def l2_range(problem: Problem) -> tuple[float, float]:
    """A strength shrinks the directions of X whose variance is less than itself.

    The first is the variance of all directions together. The second is far below the
    least, since classes that are nearly separable have little curvature to set against
    it.
    """
    design, l2 = problem.design, problem.unit_penalty.l2
    variances = design.norms**2 * reciprocal(l2)
    if not (total := variances.sum()):
        return 1.0, 1e-3  # every strength gives the same model
    least = _least_variance(design, l2)
    count = (
        design.by_rows.count_distinct_rows() if design.rows else design.moments.n_rows
    )
    if np.count_nonzero(variances) > count:
        # The small columns of wide data add up, in no more directions than rows.
        least = max(least, variances[variances <= 2 * least].sum() / count)
    curvature = _curvature(problem)
    return curvature * total, curvature * _FAR_BELOW * least


def _curvature(problem: Problem) -> float:
    """Return what turns a variance into a strength. For counts, that has y's units."""
    if problem.loss.max_curvature < np.inf:
        return 1.0
    at_null = problem.evaluate(problem.null_model[0]).hessian.mean_curvatures[0]
    return 10 * float(at_null)  # as a classifier's curvature is about a tenth


def l1_range(
    problem: Problem, solve: Callable[[Problem], Array]
) -> tuple[float, float]:
    """The first is the least strength that keeps every penalised feature at zero.

    The second is 1e-3 of it, as in scikit-learn, and a decade lower for each decade by
    which the penalty would still suppress a useful column.
    """
    design, (l1, l2, signs) = problem.design, problem.unit_penalty
    downhill = _downhill_at_top(problem, solve)
    slopes = violation(downhill, 0.0, signs[:, None]).max(axis=1) * (design.norms > 0)
    if (high := float((slopes * reciprocal(l1)).max())) <= 0:
        return 1.0, 1e-3  # every alpha gives the same model
    share = _least_useful_share(design)

    def least(weights: Array) -> float:
        """Return the least variance of a useful column, per unit of the weights."""
        variances = design.norms**2 * reciprocal(weights)
        plain = share * variances[variances > 0].min()
        return plain if share == 1 else max(plain, _least_variance(design, weights))

    strongest = (slopes * reciprocal(design.norms))[l1 > 0].max()
    harmless = strongest * np.sqrt(least(l1**2))
    if l2.any():  # in small units, the L2 part is the last to let go
        harmless = min(harmless, _curvature(problem) * least(l2))
    return high, high * 1e-3 / 10 ** np.floor(np.log10(max(high / harmless, 1.0)))


def _downhill_at_top(problem: Problem, solve: Callable[[Problem], Array]) -> Array:
    """Return minus the loss's gradient while every penalised feature is at zero."""
    design, (l1, l2, signs) = problem.design, problem.unit_penalty
    theta = None
    if not l1.all():  # unpenalised features explain what they can before others enter
        blocked = Penalty(np.where(l1 > 0, _BEYOND_ANY_SLOPE, 0.0), 0 * l2, signs)
        theta = solve(
            make_problem(design, problem.loss, blocked, 1.0, problem.loss_weight)
        )
    if not problem.loss.is_quadratic:
        beta = problem.null_model[0] if theta is None else problem.to_beta(theta)
        return -problem.at(0.0).evaluate(beta).gradient[1:]
    if theta is None and design.cross is not None:
        return design.cross
    W = np.zeros(problem.shape)[1:] if theta is None else theta[1:]
    return np.transpose([design.correlations(w, k)[0] for k, w in enumerate(W.T)])


def _least_useful_share(design: Design) -> float:
    """Return the least share of its variance that a useful column adds, or else 0.

    Correlated columns, such as the powers of x, add little to each other. It takes a
    tiny alpha to fit that little, which is slow, and pointless if it is only noise.
    """
    if design.gram is None or design.n_features < _ENOUGH_WEAK:
        return 0.0
    per_norm = reciprocal(design.norms)
    R, order = _factor_of_correlations(design)
    shares = R.diagonal() ** 2
    is_weak = shares < _WEAK
    if is_weak.sum() < _ENOUGH_WEAK:
        return 0.0
    # By how much each column lowers the error of those before it.
    gains = triangular_solve(R, (design.cross * per_norm[:, None])[order], True) ** 2
    left = design.null_errors - gains.sum(axis=0)
    typical = np.median(gains[is_weak], axis=0)
    noise = np.minimum(_MOST_BY_MEDIAN * typical, _MOST_OF_ERROR * left)
    return shares[is_weak & (gains > noise).any(axis=1)].min(initial=1.0)


def _least_variance(design: Design, l2: Array) -> float:
    """Return the least variance, per unit of penalty, that a useful column adds."""
    variances = design.norms**2 * reciprocal(l2)
    if design.gram is not None:
        # 1 / diag(correlations^-1) is the share of each column that the others leave.
        R, order = _factor_of_correlations(design)
        rank = order.size
        inverse = triangular_solve(R, np.eye(rank))
        added = variances[order] / column_squares(inverse.T)
        # Wide data has dependent columns, and is fitted perfectly.
        is_independent = rank == np.count_nonzero(design.norms)
        is_tall = is_independent or (design.leftover > 1e-12 * design.null_errors).any()
        if added.any() and is_tall:
            return added[added > 0].min()
        count = rank + design.fit_intercept
    else:
        count = design.by_rows.count_distinct_rows()
    return _least_needed(design, variances, count)


def _factor_of_correlations(design: Design) -> tuple[Array, Array]:
    """Return R and some independent columns, whose correlations are R'R.

    Each column in turn is the one that adds the most to those before it.
    """
    per_norm = reciprocal(design.norms)
    R, order, rank, _ = lapack.dpstrf(design.gram * per_norm * per_norm[:, None], 1e-13)
    return R[:rank, :rank], order[:rank] - 1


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
