"""The few columns that coordinate descent works on between two looks at all of them."""

from functools import cached_property
from typing import Any

import numpy as np

from ..._data.arrays import EPS, Array, require_room
from ..._data.design import Compressed, Design
from ..._data.factor import compress
from ..._data.rows import Rows
from ..._model.penalty import Penalty
from ..quadratic.active_set import Products, residual_rounding
from ..quadratic.columns import ColumnModel
from ..quadratic.gram import GramModel
from ..quadratic.sweeps import Goal
from .duality import duality_gap, duality_gaps

_GRAM_ROUNDING = 4  # the error of a Gram matrix's entries, in that of one product
# An update on a Gram matrix costs one operation for each column of the set, and one on
# the columns two for each row. So the matrix pays up to a few columns for each row, or
# while it is small enough to stay in the cache. A path reuses it, and can afford more.
_COLUMNS_A_ROW, _FEW_COLUMNS, _FEW_ON_A_PATH = 3, 400, 1500
# Sparse columns are filled in for it, which only a path on few rows earns back.
_SHORT_COLUMNS = 1500


class WorkingSet:
    """Some columns of A, and their Gram matrix where that pays.

    Sparse columns stay uncentred: A = transposed' - row_scale means'.
    """

    is_whole = is_sparse = False

    def __init__(self, design: Design, target: int, is_path: bool) -> None:
        self.design: Any = design
        self.target, self.is_path = target, is_path
        self.target_norm = float(design.null_errors[target]) ** 0.5
        self.features = np.zeros(0, dtype=np.intp)
        self.norms = self.means = np.zeros(0)
        self.model: Any = None  # a `GramModel` or a `ColumnModel` of the features

    @cached_property
    def b(self) -> Array:
        return np.ascontiguousarray(self.design.targets[:, self.target])

    @cached_property
    def transposed(self) -> Any:
        """A row for each feature."""
        return np.zeros((0, self.b.size))

    def keeps_gram(self, size: int) -> bool:
        rows = self.design.rows
        if rows.is_sparse and not (self.is_path and rows.n_rows <= _SHORT_COLUMNS):
            return False
        few = _FEW_ON_A_PATH if self.is_path else _FEW_COLUMNS
        return size <= max(_COLUMNS_A_ROW * rows.n_rows, few)

    def choose(self, wanted: Array) -> None:
        """Hold the features in the mask `wanted`; a few others may stay too."""
        design, features = self.design, np.flatnonzero(wanted)
        if np.count_nonzero(wanted[self.features]) == features.size:
            return
        has_gram = self.keeps_gram(features.size)
        self.is_sparse = design.rows.is_sparse and not has_gram
        self.features, self.norms = features, design.norms[features]
        self.means = design.offset[features] * self.is_sparse
        if self.is_sparse:
            A = self.transposed = design.by_column[:, features].T
        else:
            require_room(
                (features.size, max(features.size * has_gram, self.b.size)),
                "The working set of columns",
                "Use a larger alpha, or GDRegressor with the same alpha and l1_ratio.",
            )
            A = self.transposed = np.ascontiguousarray(design.columns(features).T)
        if has_gram:
            products = Products(A @ A.T, A @ self.b, self.norms, self.target_norm)
            self.model = GramModel(products)
        else:
            self.model = ColumnModel(A, self.norms, self.means, self.target_norm)

    def minimise(self, w: Array, c: Array, penalty: Penalty, goal: Goal) -> Array:
        """Return a better w, in which only the set's own features have moved."""
        features, moved = self.features, np.zeros(w.size)
        if features.size:
            part = w[features], c[features], penalty.of(features)
            moved[features] = self.model.minimise(*part, goal)
        return moved

    def columns(self, places: Array) -> Array:
        """Return some of the columns, or fewer rows that stand in for them."""
        if not self.is_sparse:
            return self.transposed[places].T
        rows = self.design.rows
        chosen = Rows(rows.X[:, self.features[places]], rows.Y, rows.weights)
        design = Compressed(compress(chosen), self.design.fit_intercept)
        return design.columns(slice(None))

    def times(self, w: Array) -> Array:
        image = w @ self.transposed
        if self.is_sparse:
            image -= (self.means @ w) * self.design.row_scale
        return image

    def residual(self, w: Array) -> Array:
        return self.b - self.times(w)

    def all_correlations(self, coef: Array) -> tuple[Array, Any]:
        """Return every feature's correlation, and the error, for one model or a stack.

        The coefficients must be zero outside the working set.
        """
        residual = self.residual(coef[..., self.features])
        return self.correlate(residual), np.vecdot(residual, residual)

    def correlate(self, residual: Array) -> Array:
        """Return every feature's correlation with a residual, or a stack of them."""
        c = self.design.by_rows.transposed_times(np.atleast_2d(residual).T)
        return np.ascontiguousarray(c.T).reshape(*residual.shape[:-1], -1)

    def certificate(self, w: Array, c: Array, error: Any, penalty: Penalty) -> Any:
        """Return the cost, the gap and the gap's error, of one model or a stack."""
        rounding = residual_rounding(w, self.design.norms, self.target_norm)
        gap_of = duality_gap if w.ndim == 1 else duality_gaps
        cost, gap, gap_error = gap_of(w, c, error, penalty, self.design.norms, rounding)
        if self.is_whole:  # then the squared error too is a difference of large terms
            gap_error = _GRAM_ROUNDING * (gap_error + rounding**2 / (4 * EPS))
        return cost, gap, gap_error


class WholeSet(WorkingSet):
    """Tall data: the Gram matrix of all columns is there. Only a polish needs more."""

    is_whole = True

    def __init__(self, design: Design, target: int, is_path: bool) -> None:
        super().__init__(design, target, is_path)
        self.features, self.norms = np.arange(design.n_features), design.norms
        cross = np.ascontiguousarray(design.cross[:, target])
        products = Products(design.gram, cross, design.norms, self.target_norm)
        self.model = GramModel(products)

    @cached_property
    def transposed(self) -> Any:
        return self.design.columns(slice(None)).T

    def all_correlations(self, coef: Array) -> tuple[Array, Any]:
        gram, cross, _, target_norm, _ = self.model.products
        c = cross - coef @ gram
        return c, target_norm**2 - np.vecdot(coef, cross + c)

    def correlate(self, residual: Array) -> Array:
        return residual @ self.transposed.T
