"""Least squares and ridge by the cheapest direct method that is accurate on the data.

The objective is |B - A w|^2 + alpha * sum(l2 w^2). At alpha = 0 and without full rank,
the solution is the one with the least penalty.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..._data.arrays import Array
from ..._data.design import Design
from ..result import Result
from .cholesky import factorise, solve_dual
from .spectrum import Spectrum, decompose

# The normal equation loses a digit for each power of ten in its condition number.
_PLAIN_CONDITION = 1e4  # accepted as it is
_UNREFINED_CONDITION = 1e6  # accepted where the rows are not at hand to refine it
_REFINED_CONDITION = 1e10  # refinement wins the digits back


def solve_ridge(
    design: Design, l2: Array, alphas: Array, *, cholesky: bool = True
) -> Result:
    """Try the normal equation, and turn to the spectrum if it is ill conditioned.

    There is an alpha for each target. Different ones share the spectrum.
    """
    strength = alphas[0] * l2
    cholesky = cholesky and bool((alphas == alphas[0]).all())
    if cholesky and design.gram is not None:
        normal = factorise(design, strength)
        limit = _UNREFINED_CONDITION if design.rows is None else _REFINED_CONDITION
        if normal.condition <= limit:
            coef = normal.solve(design.cross)
            model = _finish(
                design, coef, l2, alphas, normal.condition, lambda _, g: normal.solve(g)
            )
            return Result(np.vstack(model[::-1]), "cholesky", factor=normal.factor)
    elif cholesky and strength.all():
        dual = solve_dual(design.by_rows, strength, _UNREFINED_CONDITION)
        if dual is not None:
            return Result(np.vstack([design.intercepts(dual), dual]), "cholesky")
    spectrum = decompose(design, l2, penalised=bool(alphas.any()))
    return solve_from_spectrum(design, spectrum, l2, alphas)


def solve_from_spectrum(
    design: Design, spectrum: Spectrum, l2: Array, alphas: Array
) -> Result:
    curvature = spectrum.curvature(alphas)
    coef = spectrum.to_coef((spectrum.singular / curvature).T * spectrum.projections)
    core = np.diag(spectrum.singular) if spectrum.core is None else spectrum.core
    if design.gram is None or not curvature.size:
        return Result(np.vstack([design.intercepts(coef), coef]), "svd", factor=core)
    W = spectrum.directions()
    from_gram = spectrum.core is None
    condition = curvature.max() / curvature.min() if from_gram else np.inf
    model = _finish(
        design, coef, l2, alphas, condition, lambda k, g: W @ (g @ W / curvature[k])
    )
    return Result(np.vstack(model[::-1]), "svd", factor=core)


def _finish(
    design: Design,
    coef: Array,
    l2: Array,
    alphas: Array,
    condition: float,
    solve: Callable[[int, Array], Array],
) -> tuple[Array, Array]:
    """Add the intercepts, and refine the targets that have lost digits."""
    intercept = design.intercepts(coef)
    if design.rows is None:
        return coef, intercept
    # The intercept is a difference of terms that may dwarf both it and the residuals.
    terms = np.abs(design.centre[: design.n_features]) @ np.abs(coef)
    unexplained = np.abs(design.null_errors - (design.cross * coef).sum(axis=0))
    cancels = terms > 100 * (np.abs(intercept) + np.sqrt(unexplained))
    for k in np.flatnonzero(cancels | (condition > _PLAIN_CONDITION)).tolist():
        from .refinement import refine  # imports numba

        coef[:, k], intercept[k] = refine(
            design, k, coef[:, k], intercept[k], alphas[k] * l2, partial(solve, k)
        )
    return coef, intercept
