"""A mean loss plus the penalty, as descent sees it; and the squared loss.

A *model* is an array of shape (features + 1, outputs): the coefficients, then the
intercept. *theta* is the same with the last row replaced by the score at the mean of
X, less `baseline`, which keeps large offsets out of every product.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._data.arrays import Array
from .._data.design import Centred, Compressed, Design
from .._data.moments import Moments
from .._data.prepare import AnyRows, moments_of
from .._data.products import outer_sums
from .._model.penalty import Penalty
from .iterate import Iterate


class Point(NamedTuple):
    theta: Array
    cost: float
    gradient: Array  # of all but the L1 term
    curvature: Array  # the loss's mean second derivative in each output's score


class Objective(ABC):
    """`loss_weight` is 1, except for a chunk of a stream with uneven weights."""

    max_curvature: float  # of the loss, as a function of one row's scores
    null_cost: float  # of the best model without features
    baseline = 0.0

    def __init__(
        self,
        rows: AnyRows,
        design: Design,
        n_outputs: int,
        penalty: Penalty,
        loss_weight: float,
    ) -> None:
        self.rows, self.design, self.n_outputs = rows, design, n_outputs
        self.loss_weight = loss_weight
        self.shape = (design.n_features + 1, n_outputs)
        self.centre = design.centre[: design.n_features]
        self.penalty = Penalty(*(np.append(part, 0.0)[:, None] for part in penalty))
        self.has_l1 = bool(penalty.l1.any())
        # Mean squares of the centred columns and of the intercept's; 0 if left out.
        self.variances = np.append(design.norms**2, design.fit_intercept)[:, None]

    def to_theta(self, model: Array) -> Array:
        theta = model.copy()
        theta[-1] = (model[-1] - self.baseline) + self.centre @ model[:-1]
        return theta

    def to_model(self, theta: Array) -> Array:
        return np.vstack([theta[:-1], self.intercept(theta)])

    def intercept(self, theta: Array) -> Array:
        return theta[-1] + self.baseline - self.centre @ theta[:-1]

    def iterate(self, point: Point, gap: float, rate: float) -> Iterate:
        intercept = self.intercept(point.theta)
        return Iterate(
            point.theta[:-1], point.cost, gap, intercept=intercept, rate=rate
        )

    def costs(self, thetas: list[Array]) -> Array:
        penalties = [self._penalty_value(theta) for theta in thetas]
        return self.loss_weight * self.losses(thetas) + penalties

    def evaluate(self, theta: Array) -> Point:
        loss, gradient, curvature = self._loss_and_gradient(theta)
        gradient *= self.loss_weight * (self.variances > 0)
        gradient += self.penalty.l2 * theta
        cost = self.loss_weight * loss + self._penalty_value(theta)
        return Point(theta, cost, gradient, curvature)

    def _penalty_value(self, theta: Array) -> float:
        l1, l2 = self.penalty
        value = np.einsum("jk,jk,j->", theta, theta, l2[:, 0]) / 2
        return float(value + (l1[:, 0] @ np.abs(theta)).sum() if self.has_l1 else value)

    @cached_property
    def gram(self) -> Array:
        """The mean products of the centred columns and the intercept's."""
        moments = self.design.moments
        if moments.gram is None:
            moments = moments_of(self.rows, gram=True)
        gram = np.diag(self.variances[:, 0])
        gram[:-1, :-1] = Compressed(moments, self.design.fit_intercept).gram
        return gram * np.outer(self.variances > 0, self.variances > 0)

    def loss_hessian(self, theta: Array, block: Array) -> Array:
        """Return the mean loss's second derivatives, in the order of theta[block].flat.

        `block` lists rows of theta in rising order, and ends with the intercept's.
        """
        live = np.repeat(self.variances[block, 0] > 0, self.n_outputs)
        return self._loss_hessian(theta, block[:-1]) * np.outer(live, live)

    @abstractmethod
    def null_theta(self) -> Array:
        """Return the best model without features."""

    @abstractmethod
    def losses(self, thetas: list[Array]) -> Array:
        """Return the mean loss of each, without the penalty."""

    @abstractmethod
    def loss_at_zeros(self, moments: Moments) -> float:
        """Return the loss of a model of zeros, on rows with these moments."""

    @abstractmethod
    def _loss_hessian(self, theta: Array, features: Array) -> Array: ...

    @abstractmethod
    def _loss_and_gradient(self, theta: Array) -> tuple[float, Array, Array]: ...


class SquaredError(Objective):
    """The mean squared error, whose gradient is (2 / m) X'(X w + b - y)."""

    max_curvature = 2.0

    def __init__(
        self, rows: AnyRows, design: Design, penalty: Penalty, loss_weight: float = 1.0
    ) -> None:
        super().__init__(rows, design, 1, penalty, loss_weight)
        self.baseline = design.centre[-1]
        # A constant target has no variance to measure progress against.
        self.null_cost = design.null_errors[0] or self.baseline**2

    def null_theta(self) -> Array:
        return np.zeros(self.shape)

    def losses(self, thetas: list[Array]) -> Array:
        stack = np.array(thetas)
        return self.design.errors(stack[:, :-1])[:, 0] + stack[:, -1, 0] ** 2

    def loss_at_zeros(self, moments: Moments) -> float:
        return moments.variance[-1] + moments.mean[-1] ** 2

    def _loss_hessian(self, theta: Array, features: Array) -> Array:
        design, block = self.design, np.append(features, -1)
        if features.size == design.n_features or not isinstance(design, Centred):
            return 2 * self.gram[np.ix_(block, block)]
        offset = design.offset[features]
        (sums,) = design.source.reduce(
            lambda rows: (outer_sums(rows.with_columns(features), offset),), block.size
        )
        return 2 * sums / design.moments.weight

    def _loss_and_gradient(self, theta: Array) -> tuple[float, Array, Array]:
        correlations, error = self.design.correlations(theta[:-1, 0], 0)
        bias = theta[-1, 0]
        gradient = 2 * np.append(-correlations, bias)[:, None]
        return error + bias**2, gradient, np.array([2.0])
