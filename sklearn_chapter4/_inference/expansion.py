"""The cost near a model, to second order, on the uncorrelated axes of `columns`.

`gamma` is the model on those axes: beta = T gamma. It has a column for each score. With
three or more classes, adding one vector to every class's coefficients changes no
probability, so the first class is held at zero and the others are contrasts with it.
Vectors and matrices over the parameters are in the order of `gamma.flat`.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import Array, Matrix, column_squares
from .._data.rows import Rows, Sums, add_sums
from .._model.hessian import Entries, Hessian, Terms
from .._model.losses import Loss
from .._model.problem import Problem
from .._solvers.newton.solve import solve
from .._solvers.separation import Separation
from .._solvers.settings import Settings
from .columns import Columns

# A piece's values take 1 MiB and stay in the cache, unless that leaves BLAS few rows.
_PIECE_ENTRIES, _PIECE_ROWS = 2**17, 256
# A mean curvature below this is rounding error: a usual one is about 1.
_FLAT = 1e-12
# The stretch is the longest axis, in standardised coefficients. Each power of ten in it
# costs a Hessian over the columns as they are two digits, and mean(z z') = I one.
_MAX_STRETCH, _ROUGH_AXES = 1e3, 1e6
# An MSE below this share of y's variance is mostly rounding if taken from the moments.
_NEARLY_PERFECT = 1e-12
# Below this, a curvature summed over the columns as they are may be rounding error.
DOUBTFUL = 1e-8
_FAR = 100.0  # separated margins grow by half of this, and their curvature vanishes


class Expansion:
    """cost(gamma + d) ≈ cost + g'd + d'H d / 2, where H is the loss's plus penalty's.

    The columns v of `directions` make H diagonal, and v'H v are the `curvatures`. The
    arguments g and H are those of the `loss` alone. None stands for the MSE's H = 2 I.
    """

    def __init__(
        self, cost: CostOnAxes, gamma: Array, loss: float, g: Array, H: Array | None
    ) -> None:
        # Scaled, an axis with a huge penalty cannot drown the others in rounding.
        diagonal = np.outer(cost.axes.penalty, cost.coupling.diagonal()).ravel()
        scale = 1 / np.sqrt(1 + diagonal)
        if H is None:
            H = np.diag(np.full(gamma.size, 2.0))
            self.curvatures, self.directions = (2 + diagonal) * scale**2, np.diag(scale)
        else:
            scaled = (H + cost.penalty) * scale * scale[:, None]
            self.curvatures, vectors = np.linalg.eigh(scaled)
            self.directions = scale[:, None] * vectors
        penalty_gradient = (cost.axes.penalty[:, None] * gamma @ cost.coupling).ravel()
        self.gamma, self.loss, self.loss_hessian = gamma, loss, H
        self.cost = loss + float(penalty_gradient @ gamma.ravel()) / 2
        self.gradient = g.ravel() + penalty_gradient

    def inverse_root_and_flat_directions(self) -> tuple[Array, Array]:
        """Return L with L L' = H⁻¹ where H is not flat, and orthonormal flat ones."""
        kept = self.curvatures > _FLAT
        L = self.directions.compress(kept, axis=1) / np.sqrt(self.curvatures[kept])
        return L, np.linalg.qr(self.directions[:, ~kept])[0]

    def gap(self) -> float:
        """cost - optimal cost ≈ g'H⁻¹ g / 2, and no cost is negative."""
        gains = (self.gradient @ self.directions) ** 2 / self.curvatures.clip(_FLAT)
        return min(float(gains.sum()) / 2, self.cost)


class Piece(NamedTuple):
    """A few rows, and what the loss makes of a model's scores for them."""

    X: Matrix
    y: Array
    s: Array  # the weights
    losses: Array
    slopes: Array  # with a row for each output
    curvatures: Array  # likewise, as `information` gives them


class CostOnAxes:
    """cost = Σ s loss / `weight` + penalty, as a function of gamma.

    Sums are taken over (1, x) for the rows x of a `Piece`, and `basis` turns them onto
    the axes. A piece holds the columns as they are, which keeps sparse rows sparse,
    unless that would lose digits. It is then on the axes already.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.loss, design = problem, problem.loss, problem.design
        usual = 1.0  # a divisor that frees the cost's curvature of the units of y
        if power := self.loss.power:
            usual = float(design.moments.mean[-1] or 1.0) ** (2 - power)
        self.weight = design.moments.weight * usual
        self.unit = problem.loss_weight * usual  # of this cost, in the problem's
        self.axes = axes = Columns(design, problem.penalty.l2[1:, 0] / self.unit)
        n_terms, n_axes = axes.basis.shape
        K = self.loss.n_outputs
        self.shape = n_axes, max(K - 1, 1)
        # Of all W for K classes with contrasts d, the least |W|² is d'(I - 11'/K) d.
        self.coupling = np.eye(self.shape[1]) - (K > 1) / K

        view = design.by_rows
        self.rows: Any = view.shifted  # in memory, or in chunks
        self.basis = axes.basis.copy()
        self.basis[0] -= view.offset @ axes.basis[1:]
        sizes = np.hypot(view.norms, view.offset)[:, None]
        self.stretch = np.sqrt(column_squares(axes.basis[1:] * sizes).max(initial=0.0))
        is_wide = 2 * n_axes < n_terms  # then sums on the axes need far less memory
        self._onto_axes: Array | None = None
        if is_wide or self.stretch > _MAX_STRETCH:
            self.sum_on_axes()

    def sum_on_axes(self) -> None:
        if self.stretch and self._onto_axes is None:
            self._onto_axes = self.basis
            self.basis = np.eye(self.shape[0] + 1)[:, 1:]

    def piece(self, block: Rows, gamma: Array) -> Piece:
        X = block.X if block.is_sparse else block.dense()
        if self._onto_axes is not None:
            X = affine(X, self._onto_axes)
        missing = self.loss.n_outputs - self.shape[1]  # the first class's zeros
        scores = affine(X, np.pad(self.basis @ gamma, [(0, 0), (missing, 0)])).T.copy()
        y = block.Y[:, 0] - self.problem.baseline[0]
        losses, slopes = self.loss.evaluate(scores.copy(), y)
        curvatures = information(self.loss, scores, y, slopes)
        return Piece(X, y, block.row_weights, losses, slopes, curvatures)

    def piece_size(self, rows: Rows) -> int:
        """Return how many rows to take at once."""
        n = rows.entries_per_row + 1 if self._onto_axes is None else len(self.basis)
        width, entries = self.shape[1] * len(self.basis), self.shape[1] * n
        # A piece's sums are a square matrix, which must not outweigh sparse rows.
        return max(rows_in_cache(entries), int(width**2 / 4 / entries))

    def over_rows(
        self, sums: Callable[[Piece], Sums], gamma: Array, is_dense: bool = False
    ) -> Sums:
        """Add up `sums(piece)`. `is_dense` says that it makes sparse rows dense."""

        def on_block(block: Rows) -> Sums:
            size = rows_in_cache(gamma.size) if is_dense else self.piece_size(block)
            return in_pieces(lambda part: sums(self.piece(part, gamma)), size, block)

        return self.rows.reduce(on_block, gamma.size)

    @cached_property
    def penalty(self) -> Array:
        """The penalty's second derivatives."""
        return np.kron(np.diag(self.axes.penalty), self.coupling)

    def gamma_of(self, beta: Array) -> Array:
        """Solve beta = T gamma, given that T'(A'A + diag(l2)) T = I + the penalty."""
        design, beta = self.problem.design, contrasts(beta)
        products = np.transpose([design.gram_times(w)[0] for w in beta[1:].T])
        products = np.vstack([beta[0], products + self.axes.l2[:, None] * beta[1:]])
        return self.axes.basis.T @ products / (1 + self.axes.penalty[:, None])

    def expand_at(self, beta: Array) -> Expansion:
        gamma, design = self.gamma_of(beta), self.problem.design
        if not self.loss.is_quadratic:
            return Expansion(self, gamma, *self.of_loss(gamma))
        # The moments give the MSE = |b - A w|² + β_0², and its Hessian 2 mean(z z').
        correlations, error = design.correlations(beta[1:, 0], 0)
        if error < _NEARLY_PERFECT * design.null_errors[0]:
            correlations, error = design.by_rows.correlations(beta[1:, 0], 0)
        gradient = 2 * np.append(beta[0], -correlations) @ self.axes.basis
        is_rough = self.stretch > _ROUGH_AXES and not self.axes.penalty.any()
        hessian = self.of_loss(gamma)[2] if is_rough else None
        return Expansion(self, gamma, error + beta[0, 0] ** 2, gradient, hessian)

    def reweighted(self, factors: Array) -> CostOnAxes:
        """Multiply the weight of each row, but not the total that divides the sums."""
        other = copy.copy(self)
        other.rows = replace(self.rows, weights=self.rows.row_weights * factors)
        return other

    def of_loss(self, gamma: Array) -> tuple[float, Array, Array]:
        """Return the mean loss, its gradient and its expected Hessian, on the axes."""
        q, K = len(self.basis), self.loss.n_outputs
        terms = Terms(np.zeros(q), np.zeros(0, np.intp), 1 / self.weight)
        everything = Entries.of(np.ones((q, K), bool))

        def sums(piece: Piece) -> Sums:
            rows = Rows(piece.X, piece.curvatures.T, piece.s)
            H = Hessian(terms, lambda: rows).matrix(everything)
            return piece.losses @ piece.s, H, *terms.block_sums(rows, piece.slopes)

        total, H, *parts = self.over_rows(sums, gamma)
        gradient = self.basis.T @ terms.total(*parts)[:, -self.shape[1] :]
        return total / self.weight, gradient, self.to_axes(H)

    def to_axes(self, matrix: Array) -> Array:
        """Return T'M T, for a matrix M over (1, x) for each score in turn."""
        (q, r), K = self.basis.shape, self.shape[1]
        pairs = matrix.reshape(-1, q, len(matrix) // q, q)[-K:, :, -K:]
        turned = self.basis.T @ np.ascontiguousarray(pairs.swapaxes(1, 2)) @ self.basis
        return turned.transpose(2, 0, 3, 1).reshape(r * K, r * K)

    def limit_of(self, beta: Array, fitted: Expansion) -> Array | None:
        """Return a model to expand the cost at in place of the fit, if it may be flat.

        Separated rows lose their curvature as their margins grow, so the directions
        that only they hold in place go flat. The other parameters keep the values and
        errors that the remaining rows give them.
        """
        problem = self.problem
        if self.loss.is_of_residual:
            return None
        direction = Separation(problem, beta, fitted.gap() * self.unit).direction()
        if not direction.any() and (fitted.curvatures > DOUBTFUL).all():
            return None
        best = solve(problem, Settings(tol=1e-12, max_iter=100), problem.to_theta(beta))
        return problem.to_beta(best.theta) + _FAR * direction


def information(loss: Loss, scores: Array, y: Array, slopes: Array) -> Array:
    """Return `Loss.second_order`, averaged over the targets that the model expects.

    Only the curvatures of counts and amounts change by that, to μ^(2 - p).
    """
    if not loss.power:
        return loss.second_order(scores, y, slopes)
    return np.exp((2 - loss.power) * scores)


def contrasts(parameters: Array) -> Array:
    """Subtract the first class's column from the others, if there are several."""
    if parameters.shape[1] == 1:
        return parameters
    return parameters[:, 1:] - parameters[:, :1]


def rows_in_cache(width: float) -> int:
    return max(int(_PIECE_ENTRIES / max(width, 1)), _PIECE_ROWS)


def in_pieces(sums: Callable[[Rows], Sums], size: int, block: Rows) -> Sums:
    """Add up `sums` over pieces of a block. A sparse one may have very many rows."""
    if block.n_rows < 2 * size:
        return sums(block)
    pieces = (block.take(slice(i, i + size)) for i in range(0, block.n_rows, size))
    return reduce(add_sums, map(sums, pieces))


def affine(X: Matrix, M: Array) -> Array:
    """Return (1, x) M for each row x."""
    product = X @ M[1:]
    product += M[0]
    return product
