"""A least-squares problem with the weights and the intercept taken out.

To a solver, X and y are the user's, centred, with each row multiplied by the root of
its share of the weight. The weighted mean squared error of coefficients w, with the
best intercept, is then |y - X w|^2 + leftover. `Centred` applies that X without forming
it; `Compressed` holds the few rows that moments reduce it to.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from .arrays import EPS, Array, Matrix, reciprocal, require_room
from .chunked import AnyRows
from .factor import PivotedRoot, compress, merge, pivoted_root, with_root
from .moments import Moments, measure
from .rows import NEARLY_DENSE, Rows, Sums
from .threads import map_reduce


def make_design(rows: AnyRows, fit_intercept: bool, *, gram: bool) -> Design:
    """Take the moments of the rows. This pass refuses NaN, infinity and overflow."""
    # Chunks are merged by their roots, and cannot be asked for them later.
    on_chunk = compress if gram and not rows.can_index else partial(measure, gram=gram)
    kind = Compressed if gram else Centred
    return kind(rows.over_chunks(on_chunk, merge), fit_intercept, rows)


def with_gram(design: Design) -> Design:
    """Return a design that has X'X, from another pass over the rows if need be."""
    if design.gram is not None:
        return design
    return make_design(design.source, design.fit_intercept, gram=True)


class Design(ABC):
    """The operations that solvers may ask of the data."""

    gram: Any = None  # X'X and X'Y, if the first pass has added them up
    cross: Any = None

    def __init__(
        self, moments: Moments, fit_intercept: bool, source: Any = None
    ) -> None:
        """`source` holds the rows as they were given; a stream's are gone."""
        self.moments, self.fit_intercept, self.source = moments, fit_intercept, source
        p = self.n_features = moments.n_features
        self.n_targets = moments.mean.size - p
        self.centre = moments.mean if fit_intercept else np.zeros(moments.mean.size)
        lengths = moments.spread
        if not fit_intercept:
            lengths = np.hypot(lengths, moments.mean)
        self.norms = lengths[:p]  # of the columns of X; 0 marks a useless column
        self.null_errors = lengths[p:] ** 2  # of the model without features

    @property
    def rows(self) -> Any:
        """The `Rows`, if they are in memory, and otherwise None."""
        return self.source if self.source and self.source.can_index else None

    @property
    @abstractmethod
    def by_rows(self) -> Centred:
        """The view of the same data that visits its rows."""

    def with_intercept(self, coef: Array) -> Array:
        """Put the best intercepts above `coef`, of shape (..., features, targets)."""
        p = self.n_features
        intercepts = self.centre[p:] - self.centre[:p] @ coef
        return np.concatenate([intercepts[..., None, :], coef], axis=-2)

    def rounding(self, is_free: Array | bool = True) -> Array:
        """Return the length of the error that a coarse type gave each column of X.

        It counts only where `is_free` says that a column has no penalty. Under a
        penalty the numbers are taken as they are.
        """
        if self.moments.rounding is None:
            return np.zeros(self.n_features)
        sizes = np.hypot(self.norms, self.centre[: self.n_features])
        return is_free * self.moments.rounding * sizes

    def noise(self, is_free: Array | bool = True) -> Array:
        """Return that error together with the error of our own sums in float64.

        Every judgement of rank compares with this: a mix of columns that is shorter
        than their errors is taken to be zero.
        """
        p, stored = self.n_features, self.rounding(is_free)
        noise = EPS * (100 * np.sqrt(p) * self.norms + 2 * np.abs(self.centre[:p]))
        # A total or a share also carries the roundings of the sum behind it. That is
        # only a possibility, for which a column does not give up its first 4 digits.
        summed = np.minimum(4 * np.sqrt(p) * stored, 1e-4 * self.norms)
        return noise + np.maximum(stored, summed)

    def resolves(self, condition: float, columns: Array) -> bool:
        """Whether every mix of some columns is clearly longer than their `noise`.

        `condition` is the condition number of their correlations.
        """
        shares = (self.noise() * reciprocal(self.norms))[columns]
        return bool(condition * (shares @ shares) < 0.1 and condition < 0.01 / EPS)

    def errors_of(self, coef: Array, fitted_on: Design) -> Array:
        """Return the mean squared errors here of models fitted on other rows.

        `coef` has shape (models, features, targets), the result (models, targets).
        """
        p = self.n_features
        errors = self.errors(coef)
        if self.fit_intercept:
            other = fitted_on.moments
            drift = self.moments.mean_from(other.origin) - other.offset
            errors += (drift[p:] - drift[:p] @ coef) ** 2
        return errors

    @property
    @abstractmethod
    def targets(self) -> Array:
        """Y, with a column for each target."""

    @property
    @abstractmethod
    def leftover(self) -> Array:
        """The part of each target's error that no coefficients can change."""

    @abstractmethod
    def errors(self, coef: Array) -> Array:
        """Return the mean squared errors of a stack of models."""

    @abstractmethod
    def correlations(self, w: Array, target: int | None) -> tuple[Array, float]:
        """Return X'(y - X w), and the mean squared error. `None` stands for y = 0."""

    def gram_times(self, v: Array) -> tuple[Array, float]:
        """Return X'X v and |X v|^2."""
        return self.correlations(-v, None)

    @abstractmethod
    def columns(self, chosen: slice | Array) -> Array:
        """Return some columns of X."""


class Compressed(Design):
    """Tall data, reduced to its moments."""

    def __init__(
        self,
        moments: Moments,
        fit_intercept: bool,
        source: AnyRows | None = None,
        find_root: Callable[[], Moments] | None = None,
    ) -> None:
        """`find_root` returns the moments with their root, if the rows are not here."""
        super().__init__(moments, fit_intercept, source)
        self._find_root = find_root
        assert moments.gram is not None
        p, products = self.n_features, moments.gram
        if not fit_intercept:
            products = products + moments.mean[:p, None] * moments.mean
        self.gram = np.ascontiguousarray(products[:, :p].T)  # it is symmetric
        self.cross = products[:, p:]

    @cached_property
    def by_rows(self) -> Centred:
        return Centred(self.moments, self.fit_intercept, self.source)

    @cached_property
    def rooted_moments(self) -> Moments:
        """The moments with their root, which is found when it is first needed."""
        if self.moments.root is not None:
            return self.moments
        find = self._find_root
        return find() if find else with_root(self.moments, self.rows)

    @cached_property
    def _root(self) -> tuple[Array, Array, Array]:
        moments, p = self.rooted_moments, self.n_features
        assert moments.root is not None and moments.leftover is not None
        root = moments.root
        if not self.fit_intercept:
            root = np.vstack([moments.mean, root])
        return np.ascontiguousarray(root[:, :p]), root[:, p:], moments.leftover

    def pivoted_root(self) -> PivotedRoot:
        """Return X and Y in a form that is already triangular as far as is cheap."""
        if self.rows is None:
            live = np.flatnonzero(self.norms)
            return PivotedRoot(self.columns(live), *self._root[1:], live, 0)
        squares = np.concatenate([self.norms**2, self.null_errors])
        moments = replace(self.moments, variance=squares)
        if not self.fit_intercept:  # take the moments about zero
            zero, products = self.centre, np.hstack([self.gram, self.cross])
            moments = replace(moments, origin=zero, offset=zero, gram=products)
        return pivoted_root(moments, self.rows)

    @property
    def targets(self) -> Array:
        return self._root[1]

    @property
    def leftover(self) -> Array:
        return self._root[2]

    def errors(self, coef: Array) -> Array:
        X, Y, leftover = self._root
        residuals = np.tensordot(coef, X, (1, 1))  # (models, targets, rows)
        residuals -= Y.T
        return np.vecdot(residuals, residuals) + leftover

    def correlations(self, w: Array, target: int | None) -> tuple[Array, float]:
        X, Y, leftover = self._root
        y, rest = (0.0, 0.0) if target is None else (Y[:, target], leftover[target])
        residual = y - X @ w
        return residual @ X, residual @ residual + rest

    def columns(self, chosen: slice | Array) -> Array:
        return self._root[0][:, chosen]


class Centred(Design):
    """The rows sqrt(s / S) (x - mean), applied in blocks: sparse data stays sparse.

    Columns far from zero are shifted before any product. What remains of the mean,
    `offset`, is small enough to subtract afterwards. Chunked rows support `errors`,
    `correlations` and `gram_times`; the rest needs the rows in memory.
    """

    def __init__(self, moments: Moments, fit_intercept: bool, rows: AnyRows) -> None:
        super().__init__(moments, fit_intercept, rows)
        p = self.n_features
        origin = moments.safe_origin() if fit_intercept else self.centre
        offset = moments.mean_from(origin) if fit_intercept else self.centre
        self.shifted = rows.shifted(origin[:p])
        self.offset = offset[:p]
        self.y_mean = origin[p:], offset[p:]

    @property
    def rows(self) -> Any:
        """As in every design, but with the columns that are far from zero shifted."""
        return self.shifted if self.shifted.can_index else None

    @property
    def by_rows(self) -> Centred:
        return self

    @cached_property
    def row_scale(self) -> Array:
        return np.sqrt(self.rows.row_weights / self.moments.weight)

    @cached_property
    def targets(self) -> Array:
        origin, offset = self.y_mean
        return self.row_scale[:, None] * (self.rows.Y - origin - offset)

    @property
    def leftover(self) -> Array:
        return np.zeros(self.n_targets)

    @cached_property
    def by_column(self) -> Matrix:
        """Sparse rows, scaled and uncentred: X = by_column - row_scale offset'."""
        X = self.rows.X.tocsc()
        X.data *= self.row_scale[0 if self.rows.weights is None else X.indices]
        return X

    def errors(self, coef: Array) -> Array:
        origin, offset = self.y_mean
        V = np.ascontiguousarray(coef.transpose(1, 0, 2)).reshape(self.n_features, -1)
        bias = offset - self.offset @ coef

        def block_sums(block: Rows) -> Sums:
            residuals = (block.X @ V).reshape(block.n_rows, *bias.shape)
            residuals += bias
            residuals -= (block.Y - origin)[:, None]
            squares = np.square(residuals, out=residuals)
            return (np.tensordot(block.row_weights, squares, 1),)

        return self.shifted.reduce(block_sums, V.shape[1])[0] / self.moments.weight

    def correlations(self, w: Array, target: int | Array | None) -> tuple[Array, Any]:
        """For several targets, w has a column for each."""
        y_origin, y_offset = (0.0 if target is None else y[target] for y in self.y_mean)
        bias, weight = self.offset @ w - y_offset, self.moments.weight

        def block_sums(block: Rows) -> Sums:
            residuals = bias - block.X @ w
            if target is not None:
                residuals += block.Y[:, target] - y_origin
            r = residuals.T
            weighted = r if block.weights is None else block.weights * r
            return block.left_times(weighted), weighted.sum(-1), np.vecdot(weighted, r)

        back, total, squares = self.shifted.reduce(block_sums, w[0].size)
        back -= np.multiply.outer(total, self.offset)
        back /= weight
        return back.T, squares / weight

    def times(self, V: Array) -> Array:
        """Return X V."""
        return self.row_scale[:, None] * (self.rows.times(V) - self.offset @ V)

    def transposed_times(self, R: Array) -> Array:
        """Return X'R."""
        scaled = self.row_scale[:, None] * R
        rows = self.rows
        carrier = Rows(rows.X, scaled, index=rows.index, origin=rows.origin)
        (back,) = carrier.reduce(lambda block: (block.left_times(block.Y.T),))
        back -= scaled.sum(axis=0)[:, None] * self.offset
        return back.T

    def columns(self, chosen: slice | Array) -> Array:
        columns = self.rows.dense(chosen) - self.offset[chosen]
        columns *= self.row_scale[:, None]
        return columns

    def count_distinct_rows(self) -> int:
        """Count repeated rows once, as weights would, by a random fingerprint."""
        v = np.random.default_rng(0).normal(size=self.n_features)
        prints = self.rows.times(v * reciprocal(self.norms))
        return np.unique(prints.astype(np.float32)).size

    def kernel(self, scale: Array) -> Array:
        """Return the inner products of the rows of X diag(scale)."""
        n = self.rows.n_rows
        require_room(
            (n, n),
            "The Gram matrix of the rows",
            "Use solver='sparse_cg' (and cv=5 in a search), or GDRegressor: they "
            "need no such matrix.",
        )
        products = self._sparse_kernel if self.rows.is_sparse else self._dense_kernel
        inner = products(scale)
        if self.fit_intercept:  # (x - mean)'(z - mean) = x'z - x'mean - z'mean + mean²
            shares = self.row_scale**2
            with_mean = inner @ shares
            with_mean -= with_mean @ shares / 2
            inner -= with_mean
            inner -= with_mean[:, None]
        inner *= self.row_scale
        inner *= self.row_scale[:, None]
        return inner

    def _sparse_kernel(self, scale: Array) -> Array:
        """A few full columns, such as common words, would make the product dense."""
        X, n = self.rows.X.tocsc(), self.rows.n_rows
        counts = np.diff(X.indptr)
        X.data *= np.repeat(scale, counts)
        is_full = counts > NEARLY_DENSE * n
        rare, full = X[:, ~is_full], np.flatnonzero(is_full)
        inner = (rare.tocsr() @ rare.T).toarray()
        for start in range(0, full.size, step := _column_step(n)):
            block = X[:, full[start : start + step]].toarray()
            inner += block @ block.T
        return inner

    def _dense_kernel(self, scale: Array) -> Array:
        """X is read in place if it is nearly centred and its scales are equal."""

        def products(start: int) -> Array:
            part = slice(start, start + step)
            X = self.rows.dense(part)
            if is_nearly_centred and scale.min() == scale.max():
                return X @ X.T * scale[0] ** 2
            X = X - self.offset[part]
            X *= scale[part]
            return X @ X.T

        is_nearly_centred = self.offset @ self.offset <= self.norms @ self.norms
        step = _column_step(self.rows.n_rows)
        return map_reduce(products, range(0, self.n_features, step), np.add)


def _column_step(n_rows: int) -> int:
    """Take 8 MB of a wide X at a time, or enough to outweigh adding up the products."""
    return max(2**20 // n_rows, 1024)
