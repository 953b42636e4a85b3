"""Least squares and ridge by the cheapest direct method that is accurate on the data.

The objective is |Y - X w|^2 + alpha * sum(l2 w^2). At alpha = 0 and without full rank,
the solution is the one with the least penalty.
"""

import numpy as np

from ..._data.arrays import EPS, Array, column_squares
from ..._data.design import Centred, Design
from ..driver import Result
from .cholesky import Dual, cholesky_solve, ridge_equation
from .least_norm import least_norm
from .refinement import HARMLESS_GROWTH, refined
from .spectrum import Spectrum, decompose

# The normal equation loses a digit for each power of ten by which errors grow in it.
_UNREFINED_GROWTH = 1e5  # accepted where the rows are not at hand to refine it
_REFINED_GROWTH = 1e10  # refinement wins the digits back


def solve_ridge(
    design: Design, l2: Array, alphas: Array, *, cholesky: bool = True
) -> Result:
    """Try the normal equation, and turn to the spectrum if it is ill conditioned.

    There is an alpha for each target. Different ones share the spectrum.
    """
    if alphas.any() and not alphas.all():  # the rank is judged anew without a penalty
        free = solve_ridge(design, l2, 0 * alphas, cholesky=cholesky)
        positive = np.where(alphas > 0, alphas, alphas.max())
        others = solve_ridge(design, l2, positive, cholesky=cholesky)
        return Result(np.where(alphas > 0, others.theta, free.theta), others.method)
    result = None
    if cholesky and (alphas == alphas[0]).all():
        if design.gram is None:
            result = _by_dual(design.by_rows, l2, alphas[0])
        else:
            result = _by_normal_equation(design, alphas[0] * l2)
            if result is None and alphas[0] == 0:
                result = least_norm(design, np.sqrt(l2))
    if result is None:
        spectrum = decompose(design, l2, penalised=bool(alphas.any()))
        result = solve_from_spectrum(design, spectrum, l2, alphas)
    return result


def _by_normal_equation(design: Design, l2: Array) -> Result | None:
    found = ridge_equation(design, l2)
    limit = _UNREFINED_GROWTH if design.rows is None else _REFINED_GROWTH
    if found.inflation > limit:
        return None
    # The other routes find out whether a weak direction is only float32's rounding.
    is_free = l2 == 0
    if design.rounding(is_free).any() and not design.resolves(found.inflation, is_free):
        return None
    coef = found.solve(design.cross)
    theta = refined(design, coef, l2[:, None], found.inflation, found.solve)
    return Result(theta, "cholesky", factor=found.R)


def _by_dual(design: Centred, l2: Array, alpha: float) -> Result | None:
    if not l2.all():  # the dual divides by it
        return None
    if unit := design.norms**2 @ (1 / l2) + alpha:
        l2, alpha = l2 * unit, alpha / unit  # the same penalty, safe from overflow
    per_l2 = (design.norms > 0) / l2
    dual = Dual.of(design, per_l2, alpha)
    if dual.inflation > _REFINED_GROWTH:
        return None
    Y = design.targets
    weights = cholesky_solve(dual.R, Y)
    coef = per_l2[:, None] * design.transposed_times(weights)
    # Repeated rows with different targets get large weights, which cancel in X'weights.
    terms = dual.size * column_squares(weights)
    total = column_squares(np.sqrt(l2)[:, None] * coef)
    cancels = (terms > _UNREFINED_GROWTH**2 * total).any()
    if cancels and dual.inflation > _UNREFINED_GROWTH:
        return None
    growth = dual.inflation
    while growth > HARMLESS_GROWTH:  # solve again for what is left of Y
        step = cholesky_solve(dual.R, Y - design.times(coef) - alpha * weights)
        coef += per_l2[:, None] * design.transposed_times(step)
        weights += step
        growth *= EPS * dual.inflation
    result = Result(design.with_intercept(coef), "cholesky")
    if not alpha:
        R = dual.without(design.row_scale) if design.fit_intercept else dual.R
        result.factor = R * np.sqrt(unit)
    return result


def solve_from_spectrum(
    design: Design, spectrum: Spectrum, l2: Array, alphas: Array
) -> Result:
    curvature = spectrum.curvature(alphas).T
    filters = spectrum.singular[:, None] / curvature
    coef = spectrum.to_coef(filters * spectrum.projections)
    factor = np.diag(spectrum.singular)
    if design.gram is None or not curvature.size:
        return Result(design.with_intercept(coef), "svd", factor=factor)
    W = spectrum.directions()

    def solve(gradient: Array) -> Array:
        return W @ (W.T @ gradient / curvature)

    growth = curvature.max() / curvature.min() if spectrum.is_from_gram else np.inf
    theta = refined(design, coef, np.outer(l2, alphas), growth, solve)
    return Result(theta, "svd", factor=factor)
