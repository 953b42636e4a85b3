"""The few columns that coordinate descent works on between two looks at all of them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._data.arrays import Array, require_room
from ..._data.design import Centred, Compressed, Design
from ..._data.factor import compress
from ..._data.rows import Rows
from ..._model.penalty import Penalty
from ..compiled import flatten
from .sweeps import duality_gap, gram_sweeps, residual_rounding, sparse_sweeps

_SWEEP_BATCH_WORK = 10**6  # enough for a compiled call to outweigh Python's overhead


class WorkingSet:
    """Dense columns with their Gram matrix, both kept from one choice to the next."""

    def __init__(self, design: Design, target: int, positive: bool) -> None:
        self.design, self.target, self.positive = design, target, positive
        self.b = np.ascontiguousarray(design.targets[:, target])
        self.leftover = design.leftover[target]
        self.target_norm = float(np.sqrt(design.null_errors[target]))
        self.features = np.zeros(0, dtype=np.intp)
        self.norms = np.zeros(0)
        self.transposed: Any = np.zeros((0, self.b.size))  # a row for each feature
        self.gram = np.zeros((0, 0))

    @staticmethod
    def on(design: Design, target: int, positive: bool, is_path: bool) -> WorkingSet:
        """A lasso's path, `is_path`, is worth a Gram matrix on short sparse columns."""
        if design.gram is not None:
            return WholeSet(design, target, positive)
        is_short = is_path and design.rows.n_rows <= 1500
        kind = SparseSet if design.rows.is_sparse and not is_short else WorkingSet
        return kind(design, target, positive)

    def choose(self, wanted: Array) -> None:
        """Hold the features in the mask `wanted`; a few others may stay too."""
        is_kept = wanted[self.features]
        is_new = wanted.copy()
        is_new[self.features] = False
        new = np.flatnonzero(is_new)
        if not new.size:
            return
        size = int(is_kept.sum()) + new.size
        require_room(
            (size, max(size, self.b.size)),
            "The working set of columns",
            "Use a larger alpha, or GDRegressor with the same alpha and l1_ratio.",
        )
        kept = np.flatnonzero(is_kept)
        gram = np.empty((size, size))
        gram[: kept.size, : kept.size] = self.gram[kept].take(kept, axis=1)
        self.transposed = np.vstack([self.transposed[kept], self.design.columns(new).T])
        gram[kept.size :] = self.transposed[kept.size :] @ self.transposed.T
        gram[: kept.size, kept.size :] = gram[kept.size :, : kept.size].T
        self.gram, self.features = gram, np.concatenate([self.features[kept], new])
        self.norms = self.design.norms[self.features]

    def times(self, w: Array) -> Array:
        return w @ self.transposed

    def residual(self, w: Array) -> Array:
        return self.b - self.times(w)

    def error(self, w: Array) -> float:
        residual = self.residual(w)
        return residual @ residual + self.leftover

    def correlations(self, w: Array) -> tuple[Array, float]:
        residual = self.residual(w)
        return self.transposed @ residual, residual @ residual + self.leftover

    def all_correlations(self, coef: Array) -> tuple[Array, Any]:
        """Return every feature's correlation, and the error, for one model or a stack.

        The coefficients must be zero outside the working set.
        """
        residual = self.residual(coef[..., self.features])
        return self.correlate(residual), np.vecdot(residual, residual) + self.leftover

    def correlate(self, residual: Array) -> Array:
        """Return every feature's correlation with a residual, or a stack of them."""
        c = self.design.by_rows.transposed_times(np.atleast_2d(residual).T)
        return c.T.reshape(*residual.shape[:-1], -1)

    def certificate(
        self, w: Array, c: Array, error: float, penalty: Penalty, norms: Array
    ) -> tuple[float, float, float]:
        """Return the cost, gap and doubt over the features that have these norms."""
        rounding = residual_rounding(w, norms, self.target_norm)
        return duality_gap(w, c, error, *penalty[:2], norms, rounding, self.positive)

    def gap(self, w: Array, c: Array, error: float, penalty: Penalty) -> float:
        return self.certificate(w, c, error, penalty, self.norms)[1]

    def sweep(
        self,
        w: Array,
        c: Array,
        error: float,
        penalty: Penalty,
        enough: float,
        history: Array,
    ) -> tuple[float, float, float]:
        """Improve w and update c in place. Return the error, gap and work done."""
        each = w.size * (int(np.count_nonzero(w)) + 20)
        count = max(len(history), min(_SWEEP_BATCH_WORK // each, 12))
        rule = self.norms, self.target_norm, self.positive
        error, gap = gram_sweeps(
            self.gram, w, c, error, *penalty[:2], *rule, count, enough, history
        )
        return error, gap, max(count * each, _SWEEP_BATCH_WORK)

    def exact_work(self, size: int) -> float:
        """Return what an exact solve costs, in the units of `sweep`."""
        return size**3 / 8

    def support_gram(self, support: Array) -> Array:
        return self.gram[support].take(support, axis=1)

    def support_columns(self, support: Array) -> Array:
        return self.transposed[support].T


class WholeSet(WorkingSet):
    """Tall data: the Gram matrix of all columns is already there."""

    def __init__(self, design: Design, target: int, positive: bool) -> None:
        super().__init__(design, target, positive)
        self.features, self.norms = np.arange(design.n_features), design.norms
        self.transposed, self.gram = design.columns(slice(None)).T, design.gram

    def choose(self, wanted: Array) -> None:
        """All are held already."""

    def correlate(self, residual: Array) -> Array:
        return residual @ self.transposed.T


class SparseSet(WorkingSet):
    """Sparse columns are cheaper to sweep over than their dense Gram matrix."""

    design: Centred
    means = np.zeros(0)

    def choose(self, wanted: Array) -> None:
        self.features = np.flatnonzero(wanted)
        self.transposed = self.design.by_column[:, self.features].T
        self.flat = flatten(self.transposed)
        self.means = self.design.offset[self.features]
        self.norms = self.design.norms[self.features]

    def times(self, w: Array) -> Array:
        return super().times(w) - (self.means @ w) * self.design.row_scale

    def correlations(self, w: Array) -> tuple[Array, float]:
        residual = self.residual(w)
        mean = self.design.row_scale @ residual  # zero but for rounding, which matters
        return self.transposed @ residual - mean * self.means, float(
            residual @ residual
        )

    def sweep(
        self,
        w: Array,
        c: Array,
        error: float,
        penalty: Penalty,
        enough: float,
        history: Array,
    ) -> tuple[float, float, float]:
        residual = self.b - super().times(w)
        rule = self.norms, self.positive
        sparse_sweeps(*self.flat, self.means, w, residual, *penalty[:2], *rule, history)
        residual += (self.means @ w) * self.design.row_scale
        c[:], error = self.transposed @ residual, float(residual @ residual)
        work = max(10 * len(history) * self.transposed.nnz, _SWEEP_BATCH_WORK)
        return error, self.gap(w, c, error, penalty), work

    def exact_work(self, size: int) -> float:
        return size**3 + 200 * self.transposed.size if size <= 4000 else np.inf

    def support_gram(self, support: Array) -> Array:
        part, means = self.transposed[support], self.means[support]
        return (part @ part.T).toarray() - np.outer(means, means)

    def support_columns(self, support: Array) -> Array:
        rows = self.design.rows
        chosen = Rows(rows.X[:, self.features[support]], rows.Y, rows.weights)
        return Compressed(compress(chosen), self.design.fit_intercept).columns(
            slice(None)
        )
