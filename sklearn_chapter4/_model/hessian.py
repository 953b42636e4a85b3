"""The matrix Z = [1, X - mean], and the Hessian of the mean loss that it makes up.

Z is applied block by block unless it is small. With its rows z_i, and weights s_i that
add up to one, the second derivatives in the coefficients are a sum over the rows,

    H = Σ_i s_i C_i ⊗ z_i z_i'.

C_i holds the second derivatives of row i's loss in its scores. For one score that is a
number c_i, and H = Z' diag(s c) Z. For the softmax it is diag(p_i) - p_i p_i'. So the
rows and their c or p are all that there is to keep.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._data.arrays import Array, Matrix
from .._data.rows import Rows, Sums

# A block of a loss takes dozens of calls to numpy, which only so many entries outweigh.
_ENTRIES = 2**19


class Table(NamedTuple):
    """Rows that make a single block are copied, which spares most of those calls."""

    Z: Array  # transposed: a row for each term
    y: Array
    weights: Array  # times the factor of the `Terms`
    rows: Rows


class Terms(NamedTuple):
    """A term is the intercept's column of ones, or a centred feature."""

    offsets: Array  # what each term is centred by
    left_out: Array  # the constant columns, and an intercept that is not fitted
    factor: float  # turns a sum over the rows into the objective's mean

    def table(self, rows: Any, baseline: float, n_outputs: int) -> Table | None:
        q = self.offsets.size
        if not rows.can_index or rows.is_sparse:
            return None
        if rows.n_rows * (q + 8 * n_outputs) > _ENTRIES:
            return None
        Z = np.ones((q, rows.n_rows))
        np.subtract(rows.dense().T, self.offsets[1:, None], out=Z[1:])
        Z[self.left_out] = 0.0
        return Table(Z, rows.Y[:, 0] - baseline, rows.row_weights * self.factor, rows)

    def reduce(self, rows: Any, function: Callable[[Rows], Sums], width: int) -> Sums:
        """Add up over the blocks. `width` counts the function's values for each row."""
        fewest = _ENTRIES // (self.offsets.size + width)
        return rows.reduce(function, width, min_rows=max(fewest, 1))

    def scorer(
        self, beta: Array, precision: type = np.float64
    ) -> Callable[[Rows], Array]:
        """Return a function from a block to its scores Z β, a row for each output."""
        W: Array = beta[1:].astype(precision, copy=False)
        bias = (beta[0] - self.offsets @ beta)[:, None].astype(precision, copy=False)

        def scores(block: Rows) -> Array:
            z = (block.X @ W).T.copy() if block.is_sparse else W.T @ block.X.T
            z += bias
            return z

        return scores

    @staticmethod
    def block_sums(block: Rows, values: Array) -> Sums:
        """Return a block's part in Z' (s values). `values` is overwritten."""
        if block.weights is not None:
            values *= block.weights
        if block.is_sparse:
            return values.sum(axis=1), block.transposed @ values.T
        # For a short result only `dot` lets other threads run, but it copies a view.
        multiply = np.dot if block.X.flags.forc else np.matmul
        return values.sum(axis=1), multiply(values, block.X).T

    def total(self, sums: Array, products: Array) -> Array:
        """Return Z' (s values) from the `block_sums` of all blocks, added up."""
        result = np.dot(self.offsets[:, None], -sums[None])
        result[0] = sums
        result[1:] += products
        result *= self.factor
        result[self.left_out] = 0.0
        return result

    @staticmethod
    def square_sums(block: Rows, c: Array) -> Sums:
        """Return a block's Σ c, Σ c x and Σ c x², for each row of `c`."""
        return c.sum(axis=1), block.left_times(c), block.squares().left_times(c)

    def total_squares(self, totals: Array, products: Array, squares: Array) -> Array:
        """Σ c (x - offset)² = Σ c x² - offset (2 Σ c x - offset Σ c)."""
        offsets = self.offsets[1:, None]
        of_features = squares.T - offsets * (2 * products.T - offsets * totals)
        return self.factor * np.vstack([totals, of_features])


class Entries(NamedTuple):
    """Some entries of beta: those of the first output, then of the second, and so on.

    Each output begins with its intercept.
    """

    outputs: Array
    terms: Array

    @classmethod
    def of(cls, mask: Array) -> Entries:
        return cls(*mask.T.nonzero())

    def parts(self) -> list[slice]:
        """Return the places of each output's entries."""
        if self.outputs[-1] == 0:
            return [slice(0, self.terms.size)]
        edges = [*(self.terms == 0).nonzero()[0].tolist(), self.terms.size]
        return [slice(*ends) for ends in pairwise(edges)]


class Hessian:
    def __init__(self, terms: Terms, find_rows: Callable[[], Any]) -> None:
        """`find_rows` returns the rows with c or p as their Y, when first needed."""
        self.terms, self._find_rows = terms, find_rows

    @cached_property
    def rows(self) -> Any:
        rows = self._find_rows()
        del self._find_rows  # which frees what they were made from
        return rows

    @property
    def precision(self) -> type:
        return self.rows.precision if self.rows.can_index else np.float64

    def times(self, V: Array) -> Array:
        """Return H V = Z' (s C (Z V)), for a V that is shaped like beta."""
        scores = self.terms.scorer(V, self.precision)

        def block_sums(block: Rows) -> Sums:
            change = change_of_slopes(block.Y.T, scores(block))
            return self.terms.block_sums(block, change)

        if self.precision is np.float32:  # a compact copy, on which blocks gain nothing
            return self.terms.total(*block_sums(self.rows))
        return self.terms.total(
            *self.terms.reduce(self.rows, block_sums, 2 * V.shape[1])
        )

    @cached_property
    def mean_curvatures(self) -> Array:
        """For each output, the mean of its entry on the diagonal of C."""
        total = self.rows.over_chunks(
            lambda it: curvatures(it.Y.T) @ it.row_weights, sum
        )
        return total * self.terms.factor

    def diagonal(self) -> Array:
        """Return the diagonal of H, shaped like beta."""

        def block_sums(block: Rows) -> Sums:
            c = curvatures(block.Y.T) * block.row_weights.astype(self.precision)
            return self.terms.square_sums(block, c)

        return self.terms.total_squares(*self.terms.reduce(self.rows, block_sums, 1))

    def of_outputs(self, outputs: slice) -> Hessian:
        """Return the mean of the blocks of H in which one of these outputs moves."""

        def averaged(rows: Rows) -> Rows:
            p = rows.Y.T[outputs]
            return replace(rows, Y=(p * (1 - p)).mean(axis=0)[:, None])

        return Hessian(self.terms, partial(self.rows.mapped, averaged))

    def matrix(self, entries: Entries) -> Array:
        """Return the rows and columns of H for some entries."""
        size = entries.terms.size
        block_sums = partial(_matrix_sums, entries=entries, offsets=self.terms.offsets)
        (H,) = self.rows.reduce(block_sums, 4 * size, min_rows=min(2 * size, 2048))
        if self.terms.left_out.size:
            left_out = np.isin(entries.terms, self.terms.left_out)
            H[left_out] = H[:, left_out] = 0.0
        H *= self.terms.factor
        return H

    def root(self) -> Array:
        """For a single output, return the A with H = A'A."""
        rows = self.rows
        roots = np.sqrt(rows.Y[:, 0] * rows.row_weights * self.terms.factor)
        A = _dense_terms(rows.dense(), self.terms.offsets[1:])
        A *= roots[:, None].astype(A.dtype)
        A[:, self.terms.left_out] = 0.0
        return A


class TableHessian(Hessian):
    """The same, with its matrix from the table's copy of Z."""

    def __init__(self, terms: Terms, table: Table, c: Array) -> None:
        super().__init__(terms, lambda: replace(table.rows, Y=c.T))
        self.table, self.c = table, c

    def matrix(self, entries: Entries) -> Array:
        Z, parts = self.table.Z, entries.parts()
        if entries.terms.size == len(parts) * len(Z):
            return _from_terms([Z] * len(parts), parts, self.c, self.table.weights)
        each = [Z[entries.terms[part]] for part in parts]
        return _from_terms(each, parts, self.c, self.table.weights)


class KnownHessian(Hessian):
    """The squared loss has one curvature for all rows, so H is a multiple of Z'Z."""

    rows = None

    def __init__(self, gram: Array, curvature: float) -> None:
        self.gram, self.mean_curvatures = gram, np.array([curvature])

    def times(self, V: Array) -> Array:
        return self.mean_curvatures * (self.gram @ V)

    def diagonal(self) -> Array:
        return self.mean_curvatures * self.gram.diagonal()[:, None]

    def matrix(self, entries: Entries) -> Array:
        return self.mean_curvatures * self.gram[np.ix_(entries.terms, entries.terms)]


def change_of_slopes(c: Array, change_of_scores: Array) -> Array:
    """Multiply each row's change of scores by its C, in place. `c` holds c or p."""
    change_of_scores *= c
    if len(c) > 1:
        change_of_scores -= c * change_of_scores.sum(axis=0)
    return change_of_scores


def curvatures(c: Array) -> Array:
    """Return the diagonal of each row's C, given c or p."""
    return c if len(c) == 1 else c * (1 - c)


def _dense_terms(X: Array, offset: Array) -> Array:
    """Return Z = [1, X - offset]."""
    Z = np.empty((len(X), X.shape[1] + 1), X.dtype)
    Z[:, 0] = 1.0
    np.subtract(X, offset.astype(X.dtype), out=Z[:, 1:])
    return Z


def _terms_by_output(block: Rows, entries: Entries, offsets: Array) -> list[Matrix]:
    """Return for each output its rows of Z'. Sparse ones are left uncentred."""
    terms, parts = entries.terms, entries.parts()
    used = terms if len(parts) == 1 else np.unique(terms)
    X = block.with_columns(used[1:] - 1).X
    if block.is_sparse:
        Z = sparse.vstack([np.ones((1, block.n_rows)), X.T.tocsr()], "csr")
    else:
        Z = _dense_terms(X, offsets[used[1:]]).T
        Z = Z if len(parts) == 1 else Z.copy()
    if terms.size == len(parts) * used.size:
        return [Z] * len(parts)
    return [Z[used.searchsorted(terms[part])] for part in parts]


def _matrix_sums(block: Rows, entries: Entries, offsets: Array) -> Sums:
    terms, parts = entries.terms, entries.parts()
    if block.is_sparse:
        used = np.unique(terms)
        block, offsets = block.with_columns(used[1:] - 1), offsets[used]
        entries = Entries(entries.outputs, terms := used.searchsorted(terms))
    if block.is_nearly_dense:
        blocks = block.dense_blocks(terms.size, min(terms.size, 2048))
        return (
            reduce(np.add, (_matrix_sums(it, entries, offsets)[0] for it in blocks)),
        )
    each = _terms_by_output(block, entries, offsets)
    H = _from_terms(
        each, parts, block.Y.T, 1 if block.weights is None else block.weights
    )
    if block.is_sparse:  # centring takes a multiple of the ones from each other column
        for side in H, H.T:
            for part in parts:
                side[part] -= offsets[terms[part], None] * side[part.start]
    return (H,)


def _from_terms(each: list[Matrix], parts: list[slice], c: Array, s: Any) -> Array:
    """H = (each output's Z' diag(s c) Z, on the diagonal) - (√s p Z)'(√s p Z)."""
    roots = np.sqrt(curvatures(c) * s)
    if len(parts) == 1:
        return _gram(each[0] * roots)
    coupled = [Z * v for Z, v in zip(each, c * s**0.5, strict=True)]
    is_dense = isinstance(each[0], np.ndarray)
    H = -_gram(np.concatenate(coupled) if is_dense else sparse.vstack(coupled, "csr"))
    for part, Z, root in zip(parts, each, roots, strict=True):
        H[part, part] = _gram(Z * root)
    return H


def _gram(A: Matrix) -> Array:
    H = A @ A.T
    return H if isinstance(H, np.ndarray) else H.toarray(order="C")
