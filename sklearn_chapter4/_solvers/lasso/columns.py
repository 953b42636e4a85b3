"""Minimise over a working set whose Gram matrix would be too large to be of use.

Its columns are sparse, or far more than the rows. Sweeps do most of the work. Where
they crawl they are extrapolated, and then finished by Newton steps.
"""

from functools import partial

import numpy as np

from ..._data.arrays import EPS, Array
from ..._model.penalty import Penalty
from ..._tuning import (
    BATCH_WORK,
    GRAM_BATCHES,
    NEWTON_BATCHES,
    SPARSE_WORK,
    UNPENALISED_BATCHES,
)
from ..compiled import flatten
from .polish import solve_on_support
from .quadratic import Quadratic
from .sweeps import Columns, Goal, column_sweeps
from .systems import Solve, banded, by_rows
from .working_set import WorkingSet

MAX_DENSE = 4000  # the most features whose dense Gram matrix is factorised
_HISTORY = 6  # sweeps in a batch, which an extrapolation looks back on
_BATCHES_A_ROUND = 20
_MAX_TRIALS = 20  # solves in search of one step that lowers the cost
# Added to the Hessian, as a share of its diagonal, until the steps succeed without.
_FIRST_DAMPING, _LEAST_DAMPING = 1e-3, 1e-13


class ColumnDescent:
    def __init__(self, working: WorkingSet) -> None:
        self.working, self.damping = working, _FIRST_DAMPING
        self.work = 0.0  # since the last exact solution
        self.may_be_banded = True
        self.is_stuck = False  # whether rounding has just defeated the exact method

    def minimise(self, w: Array, penalty: Penalty, goal: Goal) -> Array:
        """Improve w. A dearer method is used once the sweeps have cost as much."""
        working, history = self.working, np.empty((_HISTORY, w.size))
        columns = Columns(*flatten(working.transposed), working.means, working.norms)
        each = working.transposed.size * (SPARSE_WORK if working.is_sparse else 1)
        batch, solve = max(_HISTORY * each, BATCH_WORK), None
        self.is_stuck, residual = False, working.residual(w)
        for _ in range(_BATCHES_A_ROUND):
            if shift := column_sweeps(columns, w, residual, penalty, history):
                residual += shift * working.design.row_scale
            c, error = working.correlations_with(residual)
            cost, gap, _ = working.certificate(w, c, error, penalty, working.norms)
            step, largest = (np.abs([w - history[-2], w]) * working.norms).max(axis=1)
            if gap <= goal.gap and step <= goal.step * largest:
                break
            self.work += batch
            size, gram_work = int(np.count_nonzero(w)), GRAM_BATCHES * _HISTORY * each
            if w.size <= MAX_DENSE and self.work >= size**3 + gram_work:
                exact = Quadratic(working.products(working.gram(slice(None))))
                w = exact.path(w, penalty, np.ones(1), goal.step)[0]
                self.work, self.is_stuck = 0.0, exact.is_stuck
                break
            if solve := solve or self._cheap_solve(size, penalty, gram_work):
                w = self._projected_newton(w, c, cost, penalty, solve)
                self.work += NEWTON_BATCHES * batch
                residual = working.residual(w)
                continue
            guess = _extrapolated(history, working.norms)
            left = working.residual(guess)
            if left @ left / 2 + penalty.value(guess) < cost:
                w, residual = guess, left
            # The gap is finite only where unpenalised features are exactly optimal.
            free = np.flatnonzero((penalty.l1 + penalty.l2 == 0) & (w != 0))
            if 0 < free.size**3 <= UNPENALISED_BATCHES * batch:
                solve_on_support(working, w, free, penalty)
                residual = working.residual(w)
        return w

    def _cheap_solve(
        self, size: int, penalty: Penalty, gram_work: float
    ) -> Solve | None:
        working, n_rows = self.working, self.working.b.size
        if n_rows < size and penalty.l2.all():
            is_due = n_rows**2 * size <= SPARSE_WORK * self.work
            return partial(by_rows, working) if is_due else None
        if not (working.is_sparse and self.may_be_banded and self.work >= gram_work):
            return None
        solve = banded(working)
        self.may_be_banded = solve is not None
        return solve

    def _projected_newton(
        self, w: Array, c: Array, cost: float, penalty: Penalty, solve: Solve
    ) -> Array:
        """Take damped Newton steps, and stop at zero all coefficients that cross it.

        Return the first result below `cost`, or w, to try again with more damping.
        """
        (l1, l2, positive), v = penalty, w
        diagonal = l2 + self.damping * self.working.norms**2
        for _ in range(_MAX_TRIALS):
            if not (support := np.flatnonzero(v)).size:
                break
            downhill, moved = c - l2 * v - l1 * np.sign(v), v.copy()
            try:
                moved[support] += solve(support, diagonal[support], downhill[support])
            except np.linalg.LinAlgError:
                break
            crossed = (moved * np.sign(v) < 0) & ((l1 > 0) | positive)
            v = np.where(crossed, 0.0, moved)
            c, error = self.working.correlations(v)
            if error / 2 + penalty.value(v) <= cost * (1 + 50 * EPS):
                self.damping = max(self.damping / 10, _LEAST_DAMPING)
                return v
            if not crossed.any():
                break
        self.damping = min(30 * self.damping, 1.0)
        return w


def _extrapolated(history: Array, norms: Array) -> Array:
    """Anderson's guess at where the last sweeps are heading, stopped at zeros."""
    steps = np.diff(history, axis=0) * norms
    products = steps @ steps.T
    if not products.trace() > 0:
        return history[-1].copy()
    products = products / products.trace() + 1e-14 * np.eye(len(steps))
    mix = np.linalg.solve(products, np.ones(len(steps)))
    guess = mix / mix.sum() @ history[1:]
    return np.where(guess * np.sign(history[-1]) > 0, guess, 0.0)
