"""The cost near a model, to second order, on the uncorrelated axes of `columns`.

`gamma` is the model on those axes: beta = T gamma. It has a column for each score. With
three or more classes, adding one vector to every class's coefficients changes no
probability, so the first class is held at zero and the others are contrasts with it.
Vectors and matrices over the parameters are in the order of `gamma.flat`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from .._data.arrays import Array, column_squares
from .._data.rows import Sums
from .._model.penalty import Penalty
from .._model.problem import Problem
from .columns import Axes
from .projection import in_pieces, on_axes

# A mean curvature below this is rounding error: the loss's own is at most 2.
FLAT = 1e-12
# If one direction is flat, those this weak are on the same way, a few steps behind.
_NEARLY_FLAT = 1e-9
# The stretch is the longest axis, in standardised coefficients. Each power of ten in it
# costs a Hessian over the columns as they are two digits, and mean(z z') = I one.
_MAX_STRETCH, _ROUGH_AXES = 1e3, 1e6
# An MSE below this share of y's variance is mostly rounding if taken from the moments.
_NEARLY_PERFECT = 1e-12


class Expansion(NamedTuple):
    """cost(gamma + d) ≈ cost + g'd + d'H d / 2, where H is the loss's plus penalty's.

    The columns v of `directions` make H diagonal, and v'H v are the `curvatures`.
    """

    gamma: Array
    loss: float  # the mean loss, without the penalty
    cost: float
    gradient: Array
    loss_hessian: Array
    curvatures: Array
    directions: Array

    def inverse_root_and_flat_directions(self) -> tuple[Array, Array]:
        """Return L with L L' = H⁻¹ where H is not flat, and orthonormal flat ones."""
        limit = _NEARLY_FLAT if (self.curvatures <= FLAT).any() else FLAT
        flat = np.linalg.qr(self.directions[:, self.curvatures <= limit])[0]
        return self._inverse_root(limit), flat

    def _inverse_root(self, limit: float) -> Array:
        kept = self.curvatures > limit
        return self.directions.compress(kept, axis=1) / np.sqrt(self.curvatures[kept])

    def newton_step(self) -> Array:
        """d = -H⁻¹ g."""
        L = self._inverse_root(FLAT)
        return -(L @ (self.gradient @ L)).reshape(self.gamma.shape)

    def gap(self) -> float:
        """cost - optimal cost ≈ g'H⁻¹ g / 2, and no cost is negative."""
        slopes = self.gradient @ self.directions
        return min(slopes**2 @ (0.5 / np.maximum(self.curvatures, FLAT)), self.cost)


class Objective:
    """cost = mean loss + penalty, as a function of gamma.

    Sums over the rows are taken by `view`, whose beta is `basis @ gamma`. It holds the
    columns as they are, which keeps sparse rows sparse, unless that would lose digits
    or `exact` is set. It then turns each block of rows onto the axes first.
    """

    def __init__(self, problem: Problem, axes: Axes, exact: bool = False) -> None:
        self.problem, self.axes, self.loss = problem, axes, problem.loss
        n_terms, n_axes = axes.basis.shape
        self.shape = n_axes, max(self.loss.n_outputs - 1, 1)
        # Of all W for K classes with contrasts d, the least |W|² is d'(I - 11'/K) d.
        K = self.loss.n_outputs
        self.coupling = np.eye(self.shape[1]) - (K > 1) / K
        design, self.basis = problem.design, axes.basis
        squares = column_squares(axes.basis[1:] * design.norms[:, None])
        self.stretch = np.sqrt(squares.max(initial=0.0))
        is_wide = 2 * n_axes < n_terms  # then sums on the axes need far less memory
        if self.stretch and (exact or is_wide or self.stretch > _MAX_STRETCH):
            ones = int(design.fit_intercept)
            design = on_axes(design, axes.basis[:, ones:])
            self.basis = np.eye(design.n_features + 1)[:, 1 - ones :]
        nothing = np.zeros(design.n_features)
        self.view = Problem(design, self.loss, Penalty(nothing, nothing))
        self.view.baseline = problem.baseline  # so that their betas mean the same

    @cached_property
    def penalty(self) -> Array:
        """The penalty's second derivatives."""
        return np.kron(np.diag(self.axes.penalty), self.coupling)

    def _pull(self, gamma: Array) -> Array:
        """Return the penalty's gradient."""
        return (self.axes.penalty[:, None] * gamma @ self.coupling).ravel()

    def gamma_of(self, beta: Array) -> Array:
        """Solve beta = T gamma, given that T'(A'A + diag(l2)) T = I + the penalty."""
        design, beta = self.problem.design, contrasts(beta)
        products = np.transpose([design.gram_times(w)[0] for w in beta[1:].T])
        products = np.vstack([beta[0], products + self.axes.l2[:, None] * beta[1:]])
        return self.axes.basis.T @ products / (1 + self.axes.penalty[:, None])

    def all_scores(self, parameters: Array) -> Array:
        """Put back the first class's column of zeros, if it was left out."""
        missing = self.loss.n_outputs - self.shape[1]
        return np.hstack([np.zeros((len(parameters), missing)), parameters])

    def over_rows(self, sums: Callable[..., Sums], gamma: Array, width: int) -> Sums:
        """Add up `sums(block, model)`, which makes `width` dense values of each row."""
        beta = self.all_scores(self.basis @ gamma)
        return self.view.over_rows(partial(in_pieces, sums, width), beta, width)

    def cost(self, gamma: Array) -> float:
        (loss,) = self.view.losses([self.all_scores(self.basis @ gamma)])
        return loss + self._pull(gamma) @ gamma.ravel() / 2

    def expand_at_fit(self, beta: Array) -> Expansion:
        gamma, design = self.gamma_of(beta), self.problem.design
        if not self.loss.is_quadratic:
            return self.expand(gamma)
        # The moments give the MSE = |b - A w|² + β_0², and its Hessian 2 mean(z z').
        correlations, error = design.correlations(beta[1:, 0], 0)
        if error < _NEARLY_PERFECT * design.null_errors[0]:
            correlations, error = design.by_rows.correlations(beta[1:, 0], 0)
        gradient = 2 * np.append(beta[0], -correlations) @ self.axes.basis
        is_rough = self.stretch > _ROUGH_AXES and not self.axes.penalty.any()
        hessian = self._hessian(gamma) if is_rough else None
        return self._with_penalty(gamma, error + beta[0, 0] ** 2, gradient, hessian)

    def expand(self, gamma: Array) -> Expansion:
        point = self.view.evaluate(self.all_scores(self.basis @ gamma))
        gradient = self.basis.T @ point.gradient[:, -self.shape[1] :]
        return self._with_penalty(gamma, point.cost, gradient, self._hessian(gamma))

    def _hessian(self, gamma: Array) -> Array:
        beta = self.all_scores(self.basis @ gamma)
        hessian = self.view.loss_hessian(beta, np.arange(len(beta)))
        kept = slice(-self.shape[1], None)
        return self.to_axes(hessian.reshape(beta.shape * 2)[:, kept, :, kept])

    def to_axes(self, matrix: Array) -> Array:
        """Return T'M T, for a matrix M over the view's terms and the scores."""
        (q, r), K = self.basis.shape, self.shape[1]
        pairs = matrix.reshape(q, K, q, K).transpose(1, 3, 0, 2)
        turned = self.basis.T @ np.ascontiguousarray(pairs) @ self.basis
        return turned.transpose(2, 0, 3, 1).reshape(r * K, r * K)

    def _with_penalty(
        self, gamma: Array, loss: float, gradient: Array, hessian: Array | None
    ) -> Expansion:
        pull = self._pull(gamma)
        # Scaled, an axis with a huge penalty cannot drown the others in rounding.
        diagonal = np.outer(self.axes.penalty, self.coupling.diagonal()).ravel()
        scale = 1 / np.sqrt(1 + diagonal)
        if hessian is None:
            hessian = np.diag(np.full(gamma.size, 2.0))
            values, directions = (2 + diagonal) * scale**2, np.diag(scale)
        else:
            scaled = (hessian + self.penalty) * scale * scale[:, None]
            values, vectors = np.linalg.eigh(scaled)
            directions = scale[:, None] * vectors
        cost, gradient = loss + pull @ gamma.ravel() / 2, gradient.ravel() + pull
        return Expansion(gamma, loss, cost, gradient, hessian, values, directions)


def contrasts(parameters: Array) -> Array:
    """Subtract the first class's column from the others, if there are several."""
    if parameters.shape[1] == 1:
        return parameters
    return parameters[:, 1:] - parameters[:, :1]
