"""The coefficients of a penalised model, for a range of alphas."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch

from ._data.arrays import require_room
from ._data.threads import threads_for
from ._elastic_net import ManualElasticNet
from ._estimator.alphas import alpha_grid, grid_size
from ._estimator.base import check_call
from ._estimator.docs import shared_docs
from ._estimator.parameters import RULES, InvalidParameterError, require
from ._estimator.warnings import warn_if_short
from ._glm import GLMRegressor
from ._ridge import ManualRidge
from ._softmax import SoftmaxClassifier
from ._solvers.dispatch import path

_Penalised = ManualRidge | ManualElasticNet | SoftmaxClassifier | GLMRegressor


@shared_docs
def regularization_path(
    estimator: _Penalised,
    X: Any,
    y: Any,
    *,
    alphas: Any = 100,
    sample_weight: Any = None,
) -> Bunch:
    """Fit a penalised model for many alphas, which share most of their work.

    Parameters
    ----------
    estimator : estimator
        A ManualRidge, ManualLasso, ManualElasticNet, SoftmaxClassifier or GLMRegressor.
        It gives every setting but alpha, which is 1 / C for the classifier, and is not
        changed.
    {X}
    {Y}
    alphas : int or array-like, default=100
        The alphas, or how many to choose from the data.
    {sample_weight}

    Returns
    -------
    :class:`~sklearn.utils.Bunch`
        ``alphas``, descending; ``coefs`` of shape (n_alphas, n_features); and
        ``intercepts`` of shape (n_alphas,). With several targets, and for a
        classifier, the last two gain a second axis, as ``coef_`` and ``intercept_`` do.

    Examples
    --------
    >>> from sklearn_chapter4 import ManualLasso, regularization_path
    >>> X, y = [[0, 1], [1, 0], [2, 1], [3, 0]], [0, 2, 4, 6]
    >>> regularization_path(ManualLasso(), X, y, alphas=[0.5, 2.5]).coefs.round(4)
    array([[0. , 0. ],
           [1.6, 0. ]])
    """
    if not isinstance(estimator, _Penalised):
        raise InvalidParameterError(
            "regularization_path takes a ManualRidge, ManualLasso, ManualElasticNet, "
            f"SoftmaxClassifier or GLMRegressor, not {type(estimator).__name__}. In "
            "place of a search, pass the plain model; in place of a pipeline, its last "
            "step and the transformed X."
        )
    model = clone(estimator)
    check_call(model, X, y, sample_weight)
    require(RULES["alphas"], "alphas", alphas, "regularization_path")
    settings = model._path_settings()._replace(n_strengths=grid_size(alphas))
    rows = model._read(X, y, sample_weight)
    objective = model._objective().at(1.0)
    with threads_for(rows):
        problem = objective.problem(objective.design(rows, settings))
        size = settings.n_strengths
        n_terms, n_outputs = problem.shape
        require_room((size, n_terms, n_outputs), "The path", "Ask for fewer alphas.")
        grid = alpha_grid(problem, settings, alphas)
        coefs = np.empty((size, n_outputs, n_terms - 1))
        intercepts = np.empty((size, n_outputs))
        results = []
        here = slice(0, 0)
        for result in path(problem, grid * problem.strength, settings):
            here = slice(here.stop, here.stop + len(result.theta))
            intercepts[here] = result.theta[:, 0]
            coefs[here] = result.theta[:, 1:].swapaxes(1, 2)
            results.append(result.without_arrays())
    warn_if_short(model, [r for r in results if r.status])
    kept = slice(None) if n_outputs > 1 or problem.loss.predicts_classes else 0
    return Bunch(alphas=grid, coefs=coefs[:, kept], intercepts=intercepts[:, kept])
