"""The coefficients of a penalised regression, for a range of alphas."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch

from ._data.prepare import make_design, threads_for
from ._elastic_net import ManualElasticNet
from ._estimator.docs import shared_docs
from ._estimator.driver import warn_if_short
from ._estimator.grids import grid_size, lasso_range, ridge_range
from ._estimator.inputs import read_rows
from ._estimator.parameters import (
    RULES,
    InvalidParameterError,
    check_parameters,
    require,
)
from ._estimator.penalised import Solver, wants_moments
from ._ridge import ManualRidge
from ._solvers.direct.spectrum import decompose


@shared_docs
def regularization_path(
    estimator: ManualRidge | ManualElasticNet,
    X: Any,
    y: Any,
    *,
    alphas: Any = 100,
    sample_weight: Any = None,
) -> Bunch:
    """Fit a ridge, lasso or elastic net for many alphas, at little extra cost.

    Parameters
    ----------
    estimator : ManualRidge, ManualLasso or ManualElasticNet
        Gives every setting but alpha. It is not changed.
    {X}
    {Y}
    alphas : int or array-like, default=100
        The alphas, or how many to choose from the data.
    {sample_weight}

    Returns
    -------
    :class:`~sklearn.utils.Bunch`
        ``alphas``, descending; ``coefs`` of shape (n_alphas, n_features); and
        ``intercepts`` of shape (n_alphas,). With several targets, the last two gain a
        second axis for them.

    Examples
    --------
    >>> from sklearn_chapter4 import ManualLasso, regularization_path
    >>> X, y = [[0, 1], [1, 0], [2, 1], [3, 0]], [0, 2, 4, 6]
    >>> regularization_path(ManualLasso(), X, y, alphas=[0.5, 2.5]).coefs.round(4)
    array([[0. , 0. ],
           [1.6, 0. ]])
    """
    if not isinstance(estimator, ManualRidge | ManualElasticNet):
        raise InvalidParameterError(
            "regularization_path takes a ManualRidge, ManualLasso or ManualElasticNet, "
            f"not {type(estimator).__name__}. In place of a search, pass the plain "
            "model; in place of a pipeline, its last step and the transformed X."
        )
    model = clone(estimator)
    check_parameters(model)
    require(RULES["alphas"], "alphas", alphas, "regularization_path")
    rows = read_rows(model, X, y, sample_weight)
    is_ridge = isinstance(model, ManualRidge)
    given = model._solver()
    solver = Solver(
        given.tol, given.max_iter, given.positive, n_alphas=grid_size(alphas)
    )
    with threads_for(rows):
        tall = wants_moments(rows, has_l1=model._l1_ratio > 0, n_alphas=solver.n_alphas)
        design = make_design(rows, model.fit_intercept, compress=tall)
        penalty = model._penalty(model._l1_ratio, design.moments)
        unit = design.moments.weight if is_ridge else 1.0  # ridge penalises a sum
        is_direct = not penalty.l1.any() and solver.is_direct(design)
        spectrum = decompose(design, penalty.l2) if is_direct else None
        if not isinstance(alphas, Integral):
            grid = np.sort(np.asarray(alphas, dtype=np.float64))[::-1]
        elif is_direct:
            grid = unit * np.geomspace(
                *ridge_range(design, penalty.l2, spectrum), int(alphas)
            )
        else:
            grid = unit * np.geomspace(
                *lasso_range(design, penalty, solver.positive), int(alphas)
            )
        if spectrum is None:
            coefs, runs = solver.path(design, penalty, grid / unit)
            warn_if_short(model, runs, model._advice)
        else:
            coefs = spectrum.coefs(grid / unit)
    kept = 0 if design.n_targets == 1 else slice(None)
    return Bunch(
        alphas=grid,
        coefs=np.ascontiguousarray(coefs.swapaxes(1, 2)[:, kept]),
        intercepts=design.intercepts(coefs)[:, kept],
    )
