"""A fitted model's cost as a function of two of its parameters.

A parameter is an index into the coefficients followed by the intercept. The costs are
rebuilt from the objectives that the estimators document.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import huber, logsumexp
from sklearn.base import is_classifier
from sklearn.preprocessing import StandardScaler
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_consistent_length, validate_data

from .._data.arrays import Array
from .._estimator.inputs import as_weights
from .._estimator.labels import class_factors


@dataclass
class CostSlice:
    loss: Callable[[Array], Array]  # of points, one a row
    l1: Array
    l2: Array
    held_penalty: float

    def __call__(self, first: Array, second: Array) -> Array:
        points = np.column_stack([np.ravel(first), np.ravel(second)])
        penalty = np.abs(points) @ self.l1 + points**2 @ self.l2 / 2
        costs = self.loss(points) + penalty + self.held_penalty
        return costs.reshape(np.shape(first))


def cost_slice(
    model: Any, X: Any, y: Any, sample_weight: Any, row: int, free: list[int]
) -> CostSlice:
    """Free two parameters in one row of `coef_`, and hold the others as fitted."""
    X = validate_data(model, X, reset=False, accept_sparse="csr", dtype=np.float64)
    y = column_or_1d(y)
    check_consistent_length(X, y)
    weights = as_weights(sample_weight, y.size)
    weights = np.ones(y.size) if weights is None else weights
    held = np.column_stack([np.atleast_2d(model.coef_), model.intercept_])
    held[row, free] = 0
    selector = np.zeros((2, held.shape[1]))
    selector[[0, 1], free] = 1
    scores, columns = (X @ W[:, :-1].T + W[:, -1] for W in (held, selector))
    if is_classifier(model):
        labels, weights = _labels_and_weights(model, y, weights)
        loss = _cross_entropy(scores, columns, labels, weights / weights.sum(), row)
        alpha = 1 / model.C if model.alpha is None else model.alpha
        strength = alpha / weights.sum()
    else:
        terms = y.astype(np.float64) - scores[:, 0], columns, weights / weights.sum()
        if model.loss == "huber":
            loss = partial(_huber_losses, *terms, model.epsilon_)
        else:
            loss = _squared_error(*terms)
        strength = 2 * model.alpha
    l1, l2 = strength * _penalty_factors(model, X, weights)
    held_penalty = np.sum(l1 * np.abs(held) + l2 * held**2 / 2)
    return CostSlice(loss, l1[free], l2[free], held_penalty)


def _penalty_factors(model: Any, X: Any, weights: Array) -> Array:
    """Return the L1 and the L2 factor of each parameter; the intercept's are zero."""
    given = getattr(model, "penalty_weights", None)
    factors = np.ones(X.shape[1]) if given is None else np.asarray(given, dtype=float)
    scale = 1.0
    if getattr(model, "standardize", False):
        scale = StandardScaler(with_mean=False).fit(X, sample_weight=weights).scale_
    l1, l2 = model.l1_ratio * scale, (1 - model.l1_ratio) * scale**2
    return np.pad([factors * l1, factors * l2], [(0, 0), (0, 1)])


def _squared_error(
    residuals: Array, columns: Array, shares: Array
) -> Callable[[Array], Array]:
    # A 3 x 3 triangle has the same norms as all the rows.
    weighted = np.sqrt(shares)[:, None] * np.column_stack([columns, residuals])
    return partial(_squared_norms, np.asarray(np.linalg.qr(weighted, mode="r")))


def _squared_norms(R: Array, points: Array) -> Array:
    return np.sum((points @ R[:, :2].T - R[:, 2]) ** 2, axis=1)


def _huber_losses(
    residuals: Array, columns: Array, shares: Array, epsilon: float, points: Array
) -> Array:
    """r² up to epsilon, and 2 epsilon |r| - epsilon² beyond: twice scipy's."""
    losses = [huber(epsilon, residuals - columns @ at) @ shares for at in points]
    return 2 * np.array(losses)


def _labels_and_weights(model: Any, y: Array, weights: Array) -> tuple[Array, Array]:
    classes = model.classes_
    if not np.isin(y, classes).all():
        raise ValueError(
            f"y has labels outside the model's classes, {classes.tolist()}. Pass the "
            "data it was fitted on."
        )
    labels = np.searchsorted(classes, y)
    totals = np.bincount(labels, weights, classes.size)
    factors = class_factors(model.class_weight, classes, totals)
    return labels, weights if factors is None else weights * factors[labels]


def _cross_entropy(
    scores: Array, columns: Array, labels: Array, shares: Array, row: int
) -> Callable[[Array], Array]:
    """Only one class's score moves, so this is a logistic loss plus a constant."""
    if scores.shape[1] == 1:
        scores, row = np.column_stack([np.zeros(labels.size), scores]), 1
    others = logsumexp(np.delete(scores, row, axis=1), axis=1)
    is_own = labels == row
    among_others = np.where(is_own, 0, others - scores[np.arange(labels.size), labels])
    signs = np.where(is_own, -1.0, 1.0)
    margins = signs * np.vstack([columns.T, scores[:, row] - others])
    return partial(_logistic_losses, margins, shares, float(shares @ among_others))


def _logistic_losses(
    margins: Array, shares: Array, constant: float, points: Array
) -> Array:
    losses = [np.logaddexp(0, at @ margins[:2] + margins[2]) @ shares for at in points]
    return constant + np.array(losses)
