"""A problem as the Newton-like methods see it: gradients, Hessians, and their cost.

`Passes` visits the rows block by block, wherever they are. `Table` holds a centred copy
of a few columns, on which a gradient takes only a handful of numpy calls.
"""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from functools import partial
from math import ceil
from typing import Any, Self

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._data.rows import Rows, Sums
from ..._model.losses import Loss
from ..._model.penalty import Penalty
from ..._model.problem import Point, Problem, Scorer
from ..._tuning import FEW_SPARSE_ENTRIES, MAX_TABLE_ENTRIES
from .sample import Sample
from .work import Work

_ARRAYS_OF_SCORES = 8  # that a gradient holds beside the table


class View(ABC):
    """A problem in the terms, called beta, that some method works in."""

    problem: Problem
    strength: float
    has_l1: bool
    shape: tuple[int, int]  # of beta
    null_cost: float

    @abstractmethod
    def at(self, strength: float) -> Self: ...

    @abstractmethod
    def evaluate(self, beta: Array) -> Point: ...

    @abstractmethod
    def penalty_value(self, beta: Array) -> float: ...

    def from_problem(self, beta: Array) -> Array:
        """Return the problem's beta in the terms of this view."""
        return beta

    def to_theta(self, beta: Array) -> Array:
        """Takes several models side by side, too."""
        return self.problem.to_theta(beta)


class Objective(View):
    """A view with a row of beta for each column, as in `Problem`."""

    loss: Loss
    penalty: Penalty
    variances: Array
    work: Work

    def penalty_value(self, beta: Array) -> float:
        return self.penalty.value(beta)

    @abstractmethod
    def mean_curvature(self, point: Point) -> Array:
        """Return the loss's mean second derivative in each output's score."""

    @abstractmethod
    def sample(self, point: Point, n_rows: int) -> Sample:
        """Return `n_rows` rows or more, which have about the Hessian of all."""

    @abstractmethod
    def loss_hessian(
        self, point: Point, terms: Array, outputs: Array, n_rows: int
    ) -> Array:
        """Return that of the entries beta[terms, outputs], from about `n_rows` rows."""

    @abstractmethod
    def restricted(self, block: Array) -> Objective | None:
        """Return the problem in some rows of beta, if their columns can be copied.

        `block` is rising, and starts with the intercept's row.
        """

    @abstractmethod
    def count_non_zeros(self) -> Array:
        """Return how many rows each feature has that are not zero."""

    def sweeping_model(self, point: Point, moving: Array) -> Any:
        """Return a quadratic model that needs no Hessian, if there is a faster one."""
        return None


def objective_of(problem: Problem) -> Objective:
    """Return the view that gives gradients fastest."""
    has_moments = problem.loss.is_quadratic and problem.design.gram is not None
    if has_moments or not _fits_a_table(problem, problem.shape[0]):
        return Passes(problem)
    return Table.of(problem, slice(None))


def _fits_a_table(problem: Problem, n_terms: int) -> bool:
    if (rows := problem.design.rows) is None:
        return False
    if rows.is_sparse and not rows.is_nearly_dense:
        return rows.n_rows * n_terms <= FEW_SPARSE_ENTRIES
    width = n_terms + _ARRAYS_OF_SCORES * problem.shape[1]
    return rows.n_rows * width <= MAX_TABLE_ENTRIES


class Passes(Objective):
    def __init__(self, problem: Problem) -> None:
        self.problem, self.loss, self.shape = problem, problem.loss, problem.shape
        self.penalty, self.has_l1 = problem.penalty, problem.has_l1
        self.strength = problem.strength
        self.variances, self.null_cost = problem.variances, problem.null_model[1]
        rows, n_rows = problem.design.rows, problem.design.moments.n_rows
        is_sparse = rows is not None and rows.is_sparse and not rows.is_nearly_dense
        self.work = Work(
            n_rows,
            *self.shape,
            non_zeros=rows.entries_per_row if is_sparse else None,
            place="chunks" if rows is None else "blocks",
        )

    def at(self, strength: float) -> Self:
        return type(self)(self.problem.at(strength))

    def evaluate(self, beta: Array) -> Point:
        return self.problem.evaluate(beta)

    def mean_curvature(self, point: Point) -> Array:
        return point.curvature

    def sample(
        self, point: Point, n_rows: int, block: slice | Array = slice(None)
    ) -> Sample:
        """Each block of rows gives its share of the sample."""
        design = self.problem.design
        from_block = partial(
            _sample_block,
            features=np.arange(-1, design.n_features)[block][1:],
            offset=design.by_rows.offset,
            variances=self.variances[block],
            share=n_rows / self.work.n_rows,
        )
        (parts,) = self.problem.over_rows(from_block, point.beta)
        joined = Sample(*(np.hstack(each) for each in zip(*parts, strict=True)))
        return joined._replace(weights=joined.weights / design.moments.weight)

    def loss_hessian(
        self, point: Point, terms: Array, outputs: Array, n_rows: int
    ) -> Array:
        block, places = np.unique(terms, return_inverse=True)
        if n_rows < self.work.n_rows and not self.loss.is_quadratic:
            return self.sample(point, n_rows, block).hessian(self.loss, places, outputs)
        places = places * self.shape[1] + outputs
        return self.problem.loss_hessian(point.beta, block)[places][:, places]

    def restricted(self, block: Array) -> Objective | None:
        problem = self.problem
        if _fits_a_table(problem, block.size):
            return Table.of(problem, block)
        if self.work.non_zeros is None:
            return None
        from .sparse_table import SparseTable  # imports numba

        return SparseTable(problem, block)

    def count_non_zeros(self) -> Array:
        return self.problem.design.source.reduce(_non_zeros)[0]


def _non_zeros(block: Rows) -> Sums:
    return ((block.X != 0).sum(axis=0),)


def _sample_block(
    block: Rows,
    model: Scorer,
    features: Array,
    offset: Array,
    variances: Array,
    share: float,
) -> Sums:
    parts, per_variance = [], reciprocal(variances[:, 0])
    for rows in block.dense_blocks():
        X, slopes = rows.with_columns(features).X, model.evaluate(rows)[1]
        squares = X - offset[features]
        squares *= squares
        lengths = squares @ per_variance[1:] + per_variance[0]
        # The rows' numbers stand in for Z, so that only those drawn are copied.
        numbers = np.arange(rows.n_rows)
        whole = Sample(numbers, rows.Y[:, 0], rows.row_weights, slopes, lengths)
        few = whole.thinned(model.loss, ceil(share * rows.n_rows))
        parts.append(few._replace(Z=_terms(X[few.Z], offset[features], variances)))
    return (parts,)


def _terms(X: Array, offset: Array, variances: Array) -> Array:
    """Return [1, X - offset]', with zeros for the terms that are left out."""
    Z = np.empty((X.shape[1] + 1, len(X)))
    Z[0] = 1.0
    np.subtract(X.T, offset[:, None], out=Z[1:])
    Z[variances[:, 0] == 0] = 0.0
    return Z


class Table(Objective):
    """Z has a row for each term of the model: the ones, then the centred features."""

    def __init__(
        self, problem: Problem, Z: Any, variances: Array, unit_penalty: Penalty
    ) -> None:
        """`unit_penalty` covers the rows of Z after the first."""
        self.problem, self.loss, self.Z = problem, problem.loss, Z
        self.variances, self.null_cost = variances, problem.null_model[1]
        self.shape = Z.shape[0], problem.shape[1]
        self.work = Work(Z.shape[1], *self.shape)
        rows, total = problem.design.rows, problem.design.moments.weight
        self.y = rows.Y[:, 0] - problem.baseline[0]
        self.weights = rows.row_weights * (problem.loss_weight / total)
        self.unit = np.zeros((2, self.shape[0], 1))
        self.unit[0, 1:, 0], self.unit[1, 1:, 0], _ = unit_penalty
        self.has_l1 = problem.has_l1
        self.shared: dict[str, Array] = {}  # by the copies at other strengths
        self._set_strength(problem.strength)

    @classmethod
    def of(cls, problem: Problem, block: slice | Array) -> Table:
        view, variances = problem.design.by_rows, problem.variances[block]
        features = block if isinstance(block, slice) else block[1:] - 1
        Z = _terms(view.rows.dense(features), view.offset[features], variances)
        return cls(problem, Z, variances, problem.unit_penalty.of(features))

    def _set_strength(self, strength: float) -> None:
        self.strength, self.penalty = strength, Penalty(*(strength * self.unit))

    def at(self, strength: float) -> Self:
        other = copy.copy(self)
        other._set_strength(strength)
        return other

    def scores(self, beta: Array) -> Array:
        return beta.T @ self.Z

    def sums(self, slopes: Array) -> Array:
        return self.Z @ slopes.T

    def evaluate(self, beta: Array) -> Point:
        """∇ = X' slopes / m + l2 β, which is X'(P - Y) / m + l2 β for the softmax."""
        losses, slopes = self.loss.evaluate(self.scores(beta), self.y)
        pull = self.penalty.l2 * beta
        cost = losses @ self.weights + np.vdot(pull, beta) / 2
        if self.has_l1:
            cost += (self.penalty.l1 * np.abs(beta)).sum()
        pull += self.sums(slopes * self.weights)
        return Point(beta, float(cost), pull, None, slopes)

    def mean_curvature(self, point: Point) -> Array:
        return self.loss.curvatures(point.slopes) @ self.weights

    def sample(self, point: Point, n_rows: int) -> Sample:
        if "lengths" not in self.shared:
            self.shared["lengths"] = reciprocal(self.variances[:, 0]) @ self.Z**2
        lengths = self.shared["lengths"]
        return Sample(self.Z, self.y, self.weights, point.slopes, lengths)

    def loss_hessian(
        self, point: Point, terms: Array, outputs: Array, n_rows: int
    ) -> Array:
        sample = self.sample(point, n_rows).thinned(self.loss, n_rows)
        return sample.hessian(self.loss, terms, outputs)

    def restricted(self, block: Array) -> Table:
        unit = Penalty(*self.unit[:, block[1:], 0])
        part = Table(self.problem, self.Z[block], self.variances[block], unit)
        part._set_strength(self.strength)
        return part

    def count_non_zeros(self) -> Array:
        return np.full(self.shape[0] - 1, self.y.size)
