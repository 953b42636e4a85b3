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
from dataclasses import replace
from functools import cached_property, partial, wraps
from typing import Any, NamedTuple, Self

import numpy as np

from .._data.arrays import EPS, Array, require_room
from .._data.design import Design, make_design, with_gram
from .._data.rounding import without_rounding
from .._data.rows import Rows, Sums
from .hessian import Entries, Hessian, KnownHessian, Table, TableHessian, Terms
from .losses import Loss
from .penalty import Penalty

_MAX_LOG_LOSS = -np.log(EPS)  # of one held-out row, as in scikit-learn's log_loss
_LEAST_CURVATURE = 1e-20  # a share of the usual one
_LEAST_DIAGONAL = 1e-8  # likewise, where a step relies on the diagonal alone
_LOSS_WORK = 8  # a loss makes about this many arrays as large as its scores


class Point(NamedTuple):
    beta: Array
    cost: float
    gradient: Array  # with respect to beta, of all but the L1 term
    hessian: Hessian  # of the loss alone


def once_for_all_strengths(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Keep the result of a function of a problem that does not use its strength."""

    @wraps(function)
    def remembered(problem: Problem) -> Any:
        if function.__name__ not in problem.shared:
            problem.shared[function.__name__] = function(problem)
        return problem.shared[function.__name__]

    return remembered


def _shared(method: Callable[[Any], Any]) -> Any:
    """Make a property that is computed once for all strengths."""
    return property(once_for_all_strengths(method))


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
        if loss.n_outputs > 1:
            way_out = "Use fewer columns, or drop those that are empty."
            require_room(self.shape, "The coefficients of all classes", way_out)
        self.centre = design.centre[:p]
        self.baseline = design.centre[p:] * loss.is_of_residual
        self._has_unit_l1 = unit_penalty.has_l1
        self.shared: dict[str, Any] = {}  # work that serves every strength

    def at(self, strength: Any) -> Self:
        """Return the problem at another strength, sharing what is known of the data."""
        other = copy.copy(self)
        other.strength = strength
        other.__dict__.pop("penalty", None)
        return other

    def without_rounding(self, strength: float) -> Self:
        """Return the problem on columns whose float32 rounding cannot be fitted."""
        l1, l2, _ = self.unit_penalty.times(strength)
        if (design := without_rounding(self.design, l1 + l2 == 0)) is self.design:
            return self
        other = copy.copy(self)
        other.design, other.shared = design, {}
        return other

    @cached_property
    def penalty(self) -> Penalty:
        """The penalty on theta or beta, which leaves the intercept free."""
        l1, l2, signs = np.zeros((3, self.shape[0], 1))
        l1[1:, 0], l2[1:, 0], signs[1:, 0] = self.unit_penalty.times(self.strength)
        return Penalty(l1, l2, signs)

    @property
    def has_l1(self) -> bool:
        return self._has_unit_l1 and bool(np.count_nonzero(self.strength))

    @property
    def has_kinks(self) -> bool:
        """Whether an L1 term or a sign can hold a coefficient at zero."""
        return self.has_l1 or self.unit_penalty.has_signs

    @_shared
    def variances(self) -> Array:
        """Mean squares of the column of ones and the centred columns; 0 if left out."""
        return np.append(self.design.fit_intercept, self.design.norms**2)[:, None]

    @_shared
    def gram(self) -> Array:
        """The mean products of those columns."""
        gram, live = np.diag(self.variances[:, 0]), self.variances > 0
        gram[1:, 1:] = with_gram(self.design).gram
        return gram * np.outer(live, live)

    @_shared
    def null_model(self) -> tuple[Array, float]:
        """The beta and the mean loss of the model without features."""
        design, baseline = self.design, self.baseline[0]

        def average(sums: Callable[[Array, Array], Any]) -> Any:
            total = design.source.over_chunks(
                lambda rows: sums(rows.Y[:, 0] - baseline, rows.row_weights), sum
            )
            return total / design.moments.weight

        scores, cost = self.loss.best_constant(average)
        beta = np.zeros(self.shape)
        beta[0] = scores * self.design.fit_intercept
        if cost:
            return beta, cost
        # The target is constant, so progress is measured against another size.
        if self.loss.is_of_residual:
            return beta, baseline**2  # the squared error of predicting zero
        return beta, 1.0  # a loss of log-odds or of log means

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
        """`betas` holds several models side by side."""
        scores, loss, baseline = self.terms.scorer(betas), self.loss, self.baseline[0]

        def block_sums(block: Rows) -> Sums:
            y, s = block.Y[:, 0] - baseline, block.row_weights
            each = scores(block).reshape(-1, loss.n_outputs, y.size)
            return (
                np.array([np.minimum(loss.evaluate(z, y)[0], cap) @ s for z in each]),
            )

        (totals,) = self.terms.reduce(
            self._rows, block_sums, _LOSS_WORK * betas.shape[1]
        )
        return totals / self.design.moments.weight

    def evaluate(self, beta: Array) -> Point:
        loss, gradient, hessian = self._loss_and_derivatives(beta)
        shrinkage = self.penalty.l2 * beta
        gradient += shrinkage
        cost = loss + float(np.vdot(shrinkage, beta)) / 2
        if self.has_l1:
            cost += float((self.penalty.l1[:, 0] @ np.abs(beta)).sum())
        return Point(beta, cost, gradient, hessian)

    def _loss_and_derivatives(self, beta: Array) -> tuple[float, Array, Hessian]:
        """∇ = Z' slopes / m, which is Z'(P - Y) / m for the softmax."""
        terms, rows, loss = self.terms, self._rows, self.loss
        if (table := self._table) is not None:
            z = beta.T @ table.Z
            losses, slopes = loss.evaluate(z, table.y)
            c = loss.second_order(z, table.y, slopes)
            gradient = table.Z @ (slopes * table.weights).T
            return (
                float(losses @ table.weights),
                gradient,
                TableHessian(terms, table, c),
            )

        baseline = self.baseline[0]
        scores, keeps_curvatures = terms.scorer(beta), rows.can_index

        def block_sums(block: Rows) -> Sums:
            z, y = scores(block), block.Y[:, 0] - baseline
            losses, slopes = loss.evaluate(z, y)
            kept = [loss.second_order(z, y, slopes)] if keeps_curvatures else []
            return losses @ block.row_weights, kept, *terms.block_sums(block, slopes)

        def block_curvatures(block: Rows) -> Sums:
            z, y = scores(block), block.Y[:, 0] - baseline
            return ([loss.second_order(z, y, loss.evaluate(z, y)[1])],)

        total, parts, *sums = terms.reduce(rows, block_sums, _LOSS_WORK * beta.shape[1])

        def with_curvatures(chunk: Rows) -> Rows:
            """Chunks keep nothing between passes, and find theirs again in each."""
            found = parts or chunk.reduce(block_curvatures)[0]
            return replace(chunk, Y=(np.hstack(found) if found[1:] else found[0]).T)

        hessian = Hessian(terms, partial(rows.mapped, with_curvatures))
        return float(total) * terms.factor, terms.total(*sums), hessian

    @property
    def _rows(self) -> Any:
        return self.design.by_rows.shifted

    @_shared
    def _table(self) -> Table | None:
        return self.terms.table(self._rows, self.baseline[0], self.shape[1])

    @_shared
    def terms(self) -> Terms:
        offsets = np.append(0.0, self.design.by_rows.offset)
        factor = self.loss_weight / self.design.moments.weight
        return Terms(offsets, np.flatnonzero(self.variances == 0), factor)

    @property
    def usual_curvature(self) -> float:
        """The size of the loss's second derivative, for judging what is negligible."""
        bound = self.loss.max_curvature
        return bound if bound < np.inf else self.null_model[1]

    @_shared
    def least_curvatures(self) -> Array:
        """A floor for each term's curvature. One that is left out gets a whole one."""
        variances = self.variances[:, 0]
        return self.usual_curvature * (_LEAST_CURVATURE * variances + (variances == 0))

    def definite_matrix(self, hessian: Hessian, entries: Entries) -> Array:
        """Return the loss's Hessian for some entries, with curvature where it has none.

        Adding a constant to all classes changes no probability, so H is singular. Only
        an L1 term can gain from such a shift, and elsewhere it is held in place.
        """
        H, K = hessian.matrix(entries), entries.outputs[-1] + 1
        if K > 1:
            free = (self.penalty.l1[entries.terms, 0] == 0).nonzero()[0].reshape(K, -1)
            H[free[:, None], free] += H.diagonal()[free].sum(axis=0) / K**2
        np.einsum("ii->i", H)[:] += self.least_curvatures[entries.terms]
        return H

    def definite_diagonal(self, diagonal: Array) -> Array:
        """Return a diagonal that is safe to divide by: a curvature may be zero."""
        least = _LEAST_DIAGONAL * self.usual_curvature * self.variances
        # A term that is left out has no gradient either, so any curvature will do.
        return np.maximum(diagonal, least) + (self.variances == 0)

    def with_rows(self, rows: Rows, unit_penalty: Penalty) -> Problem:
        """Return the same loss and strength on other columns of the same rows."""
        design = make_design(rows, self.design.fit_intercept, gram=False)
        other = Problem(
            design, self.loss, unit_penalty, self.strength, self.loss_weight
        )
        other.baseline = self.baseline
        return other


class LeastSquares(Problem):
    """The squared loss, whose sums the design may know without visiting the rows."""

    @_shared
    def null_model(self) -> tuple[Array, float]:
        return np.zeros(self.shape), self.design.null_errors[0] or self.baseline[0] ** 2

    def losses(self, betas: list[Array]) -> Array:
        stack = np.array(betas)
        return self.design.errors(stack[:, 1:])[:, 0] + stack[:, 0, 0] ** 2

    def held_out_losses(self, thetas: Array, test: Design) -> Array:
        return test.errors_of(thetas[:, 1:], self.design)

    def _loss_and_derivatives(self, beta: Array) -> tuple[float, Array, Hessian]:
        """∇MSE = (2 / m) X'(Xβ - y). On centred X, the intercept's part is 2 β_0."""
        if self.design.gram is None:
            return super()._loss_and_derivatives(beta)
        correlations, error = self.design.correlations(beta[1:, 0], 0)  # X'(y - Xβ)/m
        gradient = 2 * np.append(beta[0], -correlations)[:, None] * (self.variances > 0)
        weight = self.loss_weight
        hessian = KnownHessian(self.gram, 2 * weight)
        return weight * (error + beta[0, 0] ** 2), weight * gradient, hessian


def make_problem(design: Design, loss: Loss, *rest: Any) -> Problem:
    return (LeastSquares if loss.is_quadratic else Problem)(design, loss, *rest)
