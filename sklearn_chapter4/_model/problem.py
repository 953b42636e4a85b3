"""What every solver is given: data, a loss and a penalty, which make up a cost.

    cost(θ) = (1 / m) Σ_i loss(θ'x_i, y_i) + penalty(θ)

`theta` is the book's θ: the intercept first, then a row for each feature, and a column
for each output. `beta` is the θ of the same model on centred data, so its first row is
the score at the mean of X (less the mean of y, in a regression). Sums are taken with
beta, which keeps a column of timestamps from drowning the others in rounding error.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from .._data.arrays import EPS, Array
from .._data.design import Design
from .._data.prepare import gram_of
from .._data.products import outer_sums
from .._data.rows import Rows, Sums
from .._tuning import LOSS_WORK
from .losses import Loss
from .penalty import Penalty

_MAX_LOG_LOSS = -np.log(EPS)  # of one held-out row, as in scikit-learn's log_loss


class Point(NamedTuple):
    beta: Array
    cost: float
    gradient: Array  # with respect to beta, of all but the L1 term
    curvature: Any  # the loss's mean second derivative in each output's score, or
    slopes: Any = None  # each row's slopes, from which that follows


class Problem:
    """cost = loss_weight * mean loss + strength * unit_penalty.

    `unit_penalty` covers the features alone. `strength` may have an entry for each of
    several targets, which only a least-squares problem can have.
    """

    def __init__(
        self,
        design: Design,
        loss: Loss,
        unit_penalty: Penalty,
        strength: Any = 1.0,
        loss_weight: float = 1.0,
    ) -> None:
        self.design, self.loss, self.loss_weight = design, loss, loss_weight
        self.unit_penalty, self.strength = unit_penalty, strength
        p = design.n_features
        self.shape = p + 1, loss.n_outputs * design.n_targets
        self.centre = design.centre[:p]
        self.baseline = design.centre[p:] * (not loss.predicts_classes)
        self._has_unit_l1 = unit_penalty.has_l1
        self.shared: dict[str, Any] = {}  # work that serves every strength

    def at(self, strength: Any) -> Self:
        """Return the problem at another strength, sharing what is known of the data."""
        other = copy.copy(self)
        other.strength = strength
        other.__dict__.pop("penalty", None)
        return other

    @cached_property
    def penalty(self) -> Penalty:
        """The penalty on theta or beta, which leaves the intercept free."""
        l1, l2 = np.zeros((2, self.shape[0], 1))
        l1[1:, 0], l2[1:, 0], _ = self.unit_penalty.times(self.strength)
        return Penalty(l1, l2)

    @property
    def has_l1(self) -> bool:
        return self._has_unit_l1 and bool(np.count_nonzero(self.strength))

    @cached_property
    def variances(self) -> Array:
        """Mean squares of the column of ones and the centred columns; 0 if left out."""
        return np.append(self.design.fit_intercept, self.design.norms**2)[:, None]

    @property
    def gram(self) -> Array:
        """The mean products of those columns."""
        if "gram" not in self.shared:
            gram, live = np.diag(self.variances[:, 0]), self.variances > 0
            gram[1:, 1:] = gram_of(self.design)
            self.shared["gram"] = gram * np.outer(live, live)
        return self.shared["gram"]

    @cached_property
    def null_model(self) -> tuple[Array, float]:
        """The beta and the mean loss of the model without features."""
        loss, baseline = self.loss, self.baseline[0]
        totals = self.design.source.over_chunks(
            lambda rows: loss.totals(rows.Y[:, 0] - baseline, rows.row_weights), sum
        )
        scores, cost = loss.best_constant(totals / self.design.moments.weight)
        beta = np.zeros(self.shape)
        beta[0] = scores * self.design.fit_intercept
        # A constant target has no variance to measure progress against.
        return beta, cost or baseline**2

    def to_beta(self, theta: Array) -> Array:
        beta = theta.copy()
        beta[0] = (theta[0] - self.baseline) + self.centre @ theta[1:]
        return beta

    def to_theta(self, beta: Array) -> Array:
        theta = beta.copy()
        theta[0] = beta[0] + self.baseline - self.centre @ beta[1:]
        return theta

    def costs(self, betas: list[Array]) -> Array:
        penalties = [self.penalty.value(beta) for beta in betas]
        return self.loss_weight * self.losses(betas) + penalties

    def losses(self, betas: list[Array]) -> Array:
        """Return the mean loss of each model, without the penalty."""
        return self._losses(np.hstack(betas), np.inf)

    def held_out_losses(self, thetas: Array, test: Design) -> Array:
        """Return the mean loss on other rows, of shape (models, targets)."""
        there = Problem(test, self.loss, self.unit_penalty)
        betas = np.hstack([there.to_beta(theta) for theta in thetas])
        cap = _MAX_LOG_LOSS if self.loss.predicts_classes else np.inf
        return there._losses(betas, cap)[:, None]

    def _losses(self, betas: Array, cap: float) -> Array:
        return self._mean(partial(_loss_sums, cap=cap), betas)[0]

    def evaluate(self, beta: Array) -> Point:
        loss, gradient, curvature = self._loss_and_gradient(beta)
        gradient *= self.loss_weight * (self.variances > 0)
        l1, l2, _ = self.penalty
        pull = l2 * beta
        gradient += pull
        cost = self.loss_weight * loss + float(np.vdot(pull, beta)) / 2
        if self.has_l1:
            cost += float((l1[:, 0] @ np.abs(beta)).sum())
        return Point(beta, cost, gradient, curvature)

    def _loss_and_gradient(self, beta: Array) -> tuple[float, Array, Array]:
        loss, products, total, curvature = self._mean(_gradient_sums, beta)
        gradient = np.empty(self.shape)
        gradient[0] = total
        np.multiply(self.design.by_rows.offset[:, None], -total, out=gradient[1:])
        gradient[1:] += products
        return loss, gradient, curvature

    def loss_hessian(self, beta: Array, block: Array) -> Array:
        """Return the mean loss's second derivatives, in the order of beta[block].flat.

        `block` lists rows of beta in rising order, and starts with the intercept's.
        """
        features, K = block[1:] - 1, self.loss.n_outputs
        offset = self.design.by_rows.offset[features]
        sums = partial(_hessian_sums, features=features, offset=offset)
        live = np.repeat(self.variances[block, 0] > 0, K)
        return self._mean(sums, beta, block.size * K)[0] * np.outer(live, live)

    def over_rows(self, sums: Callable[..., Sums], beta: Array, width: int = 0) -> Sums:
        """Add up `sums(block, model)` over the blocks of rows, with beta's `Scorer`."""
        view, W = self.design.by_rows, beta[1:]
        model = Scorer(self.loss, W, beta[0] - view.offset @ W, self.baseline[0])
        width = width or LOSS_WORK * beta.shape[1]
        return view.shifted.reduce(partial(sums, model=model), width)

    def _mean(self, sums: Callable[..., Sums], beta: Array, width: int = 0) -> Sums:
        weight = self.design.moments.weight
        return tuple(total / weight for total in self.over_rows(sums, beta, width))


class LeastSquares(Problem):
    """The squared loss, whose sums the design may know without visiting the rows."""

    @cached_property
    def null_model(self) -> tuple[Array, float]:
        return np.zeros(self.shape), self.design.null_errors[0] or self.baseline[0] ** 2

    def with_intercept(self, coef: Array) -> Array:
        """Return theta for coefficients of shape (..., features, targets)."""
        return np.concatenate([self.design.intercepts(coef)[..., None, :], coef], -2)

    def losses(self, betas: list[Array]) -> Array:
        stack = np.array(betas)
        return self.design.errors(stack[:, 1:])[:, 0] + stack[:, 0, 0] ** 2

    def held_out_losses(self, thetas: Array, test: Design) -> Array:
        return test.errors_of(thetas[:, 1:], self.design)

    def _loss_and_gradient(self, beta: Array) -> tuple[float, Array, Array]:
        """∇MSE = (2 / m) X'(Xβ - y). On centred X, the intercept's part is 2 β_0."""
        correlations, error = self.design.correlations(beta[1:, 0], 0)  # X'(y - Xβ)/m
        gradient = 2 * np.append(beta[0], -correlations)[:, None]
        return error + beta[0, 0] ** 2, gradient, np.array([2.0])

    def loss_hessian(self, beta: Array, block: Array) -> Array:
        if block.size == self.shape[0] or self.design.gram is not None:
            return 2 * self.gram[np.ix_(block, block)]
        return super().loss_hessian(beta, block)


def make_problem(design: Design, loss: Loss, *rest: Any) -> Problem:
    return (LeastSquares if loss.is_quadratic else Problem)(design, loss, *rest)


class Scorer(NamedTuple):
    loss: Loss
    W: Array
    bias: Array
    baseline: float

    def scores(self, block: Rows) -> Array:
        """z = X W + b, with a row for each output."""
        scores = (
            (block.X @ self.W).T.copy() if block.is_sparse else self.W.T @ block.X.T
        )
        scores += self.bias[:, None]
        return scores

    def evaluate(self, block: Rows) -> tuple[Array, Array]:
        return self.loss.evaluate(self.scores(block), block.Y[:, 0] - self.baseline)


def _loss_sums(block: Rows, model: Scorer, cap: float) -> Sums:
    """`model` holds several models side by side, and each gets its own sum."""
    y, s = block.Y[:, 0] - model.baseline, block.row_weights
    each = model.scores(block).reshape(-1, model.loss.n_outputs, y.size)
    return (
        np.array([np.minimum(model.loss.evaluate(z, y)[0], cap) @ s for z in each]),
    )


def _gradient_sums(block: Rows, model: Scorer) -> Sums:
    """m ∇ = X' slopes: 2 X'(Xθ - y) for the MSE, and X'(P - Y) for the softmax."""
    losses, slopes = model.evaluate(block)
    s = block.row_weights
    curvature = model.loss.curvatures(slopes) @ s
    slopes = slopes if block.weights is None else slopes * s
    return losses @ s, block.left_times(slopes).T, slopes.sum(axis=1), curvature


def _hessian_sums(block: Rows, model: Scorer, features: Array, offset: Array) -> Sums:
    """m ∇² = Σ (x x') ⊗ (the loss's second derivatives), with a 1 in front of x."""
    slopes, block = model.evaluate(block)[1], block.with_columns(features)
    P = model.loss.coupling(slopes, block.Y[:, 0])
    if P is None:
        return (outer_sums(block, offset, np.sqrt(model.loss.curvatures(slopes))),)
    hessian, K = -outer_sums(block, offset, P), len(P)
    # Each row of diag(p) - p p' sums to zero, which gives its diagonal.
    pairs, k = hessian.reshape(features.size + 1, K, -1, K), np.arange(K)
    pairs[:, k, :, k] = 0.0
    pairs[:, k, :, k] = -pairs.sum(axis=3).transpose(1, 0, 2)
    return (hessian,)
