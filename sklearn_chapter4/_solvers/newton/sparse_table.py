"""Some columns of sparse data, copied so that each can be read alone."""

from typing import Any

import numpy as np
from scipy import sparse

from ..._data.arrays import Array
from ..._model.problem import Point, Problem
from ..._tuning import MAX_SIDE
from .objective import Passes, Table
from .sparse_step import SweepingModel
from .work import Work

_SWEEPS_A_STEP = 40  # Speed: about what a step takes without a Hessian (L1 on news20)


class SparseTable(Table):
    """Z is not centred, which would fill it. `offset` is taken off each product."""

    def __init__(self, problem: Problem, block: Array) -> None:
        view, features = problem.design.by_rows, block[1:] - 1
        if "columns" not in problem.shared:
            problem.shared["columns"] = sparse.csr_array(view.rows.X.T)
        ones = sparse.csr_array(np.ones((1, view.rows.n_rows)) * view.fit_intercept)
        Z = sparse.vstack([ones, problem.shared["columns"][features]], format="csr")
        unit = problem.unit_penalty.of(features)
        super().__init__(problem, Z, problem.variances[block], unit)
        self.block, self.offset = block, np.append(0.0, view.offset[features])
        n_rows = self.y.size
        self.work = Work(n_rows, *self.shape, non_zeros=Z.nnz / n_rows)

    def scores(self, beta: Array) -> Array:
        return (self.Z.T @ beta - self.offset @ beta).T.copy()

    def sums(self, slopes: Array) -> Array:
        return self.Z @ slopes.T - self.offset[:, None] * slopes.sum(axis=1)

    def loss_hessian(
        self, point: Point, terms: Array, outputs: Array, n_rows: int
    ) -> Array:
        beta = np.zeros(self.problem.shape)
        beta[self.block] = point.beta
        whole, there = Passes(self.problem), point._replace(beta=beta)
        return whole.loss_hessian(there, self.block[terms], outputs, self.y.size)

    def count_non_zeros(self) -> Array:
        return np.diff(self.Z.indptr)[1:]

    def sweeping_model(self, point: Point, moving: Array) -> Any:
        side = int(moving.any(axis=1).sum()) * moving.shape[1]
        time = self.work.hessian(side, self.y.size) + Passes(self.problem).work.visit
        if side <= MAX_SIDE and time < _SWEEPS_A_STEP * self.work.gradient:
            return None
        return SweepingModel(self, point, moving)
