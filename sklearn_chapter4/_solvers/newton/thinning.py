"""Cheaper Hessians that are nearly the same. Gradients are always exact.

H is a sum with a term for each row, and most terms are small: a row that is classified
with confidence has almost no curvature. Those rows can be left out, and a few rows that
are drawn by the size of their terms can stand in for all. Single precision is often
enough, too. An inexact H only changes the way to the optimum, and not where it lies.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._data.rows import Rows, Sums
from ..._model.hessian import Hessian
from ..._model.problem import Problem

_WORTH_TAKING = 0.7  # a copy of more of the rows saves less than it costs
_MAX_COPIED = 2**26  # entries of X in float32: 256 MB
_TINY = 1e-15  # a floor on curvatures in float32, whose subnormals are very slow


class Thinned:
    """A Hessian, and the size of each row's term. Chunked rows cannot be thinned."""

    def __init__(self, hessian: Hessian, lengths: Any, n_rows: int) -> None:
        """`lengths` are the squared lengths of the standardised rows, or None."""
        self.hessian, self.lengths, self.n_rows = hessian, lengths, n_rows

    @cached_property
    def sizes(self) -> Array:
        rows = self.hessian.rows
        c = rows.Y.T
        trace = c[0] if len(c) == 1 else np.einsum("ki,ki->i", c, 1 - c)
        return trace * self.lengths * rows.row_weights

    def of_outputs(self, outputs: slice) -> Thinned:
        return Thinned(self.hessian.of_outputs(outputs), self.lengths, self.n_rows)

    def without_flat_rows(self, share: float) -> Thinned:
        """Leave out the rows whose terms are under a share of the mean."""
        # A few sparse rows may be all that there is of some column.
        if self.lengths is None or self.hessian.rows.is_sparse:
            return self
        kept = np.flatnonzero(self.sizes >= share * self.sizes.mean())
        return self._take(kept) if 0 < kept.size < _WORTH_TAKING * self.n_rows else self

    def sample(self, count: int) -> Thinned:
        """Draw rows with chances in proportion to their terms, and weigh them up.

        The draw is systematic: a row is taken whenever the running sum of the chances
        passes a whole number.
        """
        if self.lengths is None or 2 * count >= self.n_rows:
            return self
        chances = self.sizes / (float(self.sizes.max()) + 1e-300) + 1e-30
        for _ in range(3):  # what the certain rows cannot use goes to the others
            chances *= count / chances.sum()
            np.minimum(chances, 1.0, out=chances)
        running = chances.cumsum()
        index = running.searchsorted(np.arange(0.5, running[-1]))
        return self._take(index, self.hessian.rows.row_weights[index] / chances[index])

    def _take(self, index: Array, weights: Array | None = None) -> Thinned:
        whole = self.hessian.rows
        rows = whole.take(index)
        rows = replace(
            rows.gathered() if rows.precision is np.float32 else rows,
            Y=whole.Y.T.take(index, axis=1).T,  # each output's values stay together
            weights=rows.weights if weights is None else weights.astype(rows.Y.dtype),
        )
        return Thinned(
            Hessian(self.hessian.terms, lambda: rows), self.lengths[index], index.size
        )


def suits_single(problem: Problem) -> bool:
    """Whether a float32 copy of X pays, and its range easily holds the sums.

    With hundreds of rows for each column, a sample gives so good a preconditioner that
    few products are needed.
    """
    rows, q = problem.design.rows, problem.shape[0]
    if rows is None or rows.is_sparse or rows.n_rows > min(200 * q, _MAX_COPIED / q):
        return False
    mean_weight = problem.design.moments.mean_weight
    sizes = np.append(problem.variances, [problem.usual_curvature, mean_weight])
    return bool(np.abs(np.log10(sizes[sizes > 0])).max() < 12)


def thinnable(
    problem: Problem,
    hessian: Hessian,
    in_single: bool = False,
    is_used: Array | None = None,
) -> Thinned:
    """`is_used` marks the terms whose Hessian is wanted, if not all."""
    n_rows = problem.design.moments.n_rows
    rows, shared = hessian.rows, problem.shared
    if rows is None or not rows.can_index:
        return Thinned(hessian, None, n_rows)
    if in_single:
        if "single" not in shared:
            shared["single"] = _single_copy(rows, problem.design.by_rows.offset)
        Y = np.add(rows.Y.T, _TINY * problem.usual_curvature, dtype=np.float32).T
        weights = None if rows.weights is None else rows.weights.astype(np.float32)
        rows = Rows(shared["single"], Y, weights, precision=np.float32)
        terms = hessian.terms._replace(offsets=0 * hessian.terms.offsets)
        hessian = Hessian(terms, lambda: rows)
    per_variance = reciprocal(problem.variances[:, 0])
    if is_used is not None and not is_used.all():
        return Thinned(hessian, _lengths(rows, per_variance * is_used), n_rows)
    if "lengths" not in shared:
        shared["lengths"] = _lengths(rows, per_variance)
    return Thinned(hessian, shared["lengths"], n_rows)


def _single_copy(rows: Rows, offset: Array) -> Array:
    X, start = np.empty((rows.n_rows, rows.n_features), np.float32), 0
    for block in rows.dense_blocks():
        np.subtract(block.X, offset, out=X[start : start + block.n_rows])
        start += block.n_rows
    return X


def _lengths(rows: Rows, per_variance: Array) -> Array:
    per_column: Array = per_variance[1:].astype(rows.precision)

    def block_lengths(block: Rows) -> Sums:
        return ([block.squares().X @ per_column],)

    return np.concatenate(rows.reduce(block_lengths)[0], dtype=np.float64) + 1.0
