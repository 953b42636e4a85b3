"""Minimise a penalised quadratic that is given by its Gram matrix."""

import numpy as np

from ..._data.arrays import Array
from ..._model.penalty import Penalty
from ..._tuning import CALL_WORK, FACTOR_WORK
from .active_set import follow_path
from .cholesky import SIZE, Factor, drop_zeros
from .sweeps import Goal, Products, gram_sweeps

_FIRST_SWEEPS = 4  # full sweeps, after which the size of the support is roughly known
_MOST_WORK = 1e9  # in one round, since Ctrl-C is noticed only between compiled calls
_SLACK = 1e-11  # the share of l1 by which an exact solution may miss its conditions


class Quadratic:
    """Sweeps find the support, and the active-set method finishes where they crawl."""

    def __init__(self, products: Products) -> None:
        self.products = products
        self.factor: Factor | None = None
        self.work = 0.0  # of the sweeps since the last exact solution
        self.is_stuck = False  # whether rounding has just defeated the exact method

    def correlations(self, w: Array) -> tuple[Array, Array]:
        """Return A'(b - A w) and |b - A w|², for one model or a stack."""
        gram, cross, _, target_norm = self.products
        c = cross - w @ gram
        return c, target_norm**2 - np.vecdot(w, cross + c)

    def minimise(self, w: Array, c: Array, penalty: Penalty, goal: Goal) -> Array:
        """Improve w, whose correlations are c. Both are overwritten.

        Spending as much on sweeps as the exact solution costs, and only then solving,
        is never more than twice as slow as the better of the two.
        """
        self.is_stuck = False
        budget, until = CALL_WORK + _FIRST_SWEEPS * w.size**2, self.work + _MOST_WORK
        while self.work < until:
            is_met, work = gram_sweeps(self.products, w, c, penalty, goal, budget)
            if is_met:
                return w
            self.work += work
            if (budget := min(self._exact_work(w) - self.work, _MOST_WORK)) <= 0:
                self.work = 0.0
                return self.path(w, penalty, np.ones(1), goal.step)[0]
        return w

    def _exact_work(self, w: Array) -> float:
        held = 0 if self.factor is None else int(self.factor.counts[SIZE])
        return (int(np.count_nonzero(w)) ** 3 - held**3) * FACTOR_WORK

    def path(self, w: Array, unit: Penalty, strengths: Array, tol: float) -> Array:
        """Return the exact solutions for descending strengths, starting from w."""
        self.factor = factor = self.factor or Factor.empty(w.size)
        solutions, scratch = np.empty((strengths.size, w.size)), np.empty((7, w.size))
        slack, done = min(tol, _SLACK), 0
        while done < strengths.size:
            solutions[done] = solutions[done - 1] if done else w
            rest = strengths[done:], slack, solutions[done:]
            count, is_optimal = follow_path(self.products, factor, unit, *rest, scratch)
            done, self.is_stuck = done + count, not is_optimal
        return solutions

    def replaced(self, products: Products, is_kept: Array) -> "Quadratic":
        """Return a problem that starts with the kept features, and their factor."""
        other, factor = Quadratic(products), self.factor
        other.work = self.work
        if factor is not None:
            drop_zeros(factor, is_kept.astype(np.float64))
            size, n = factor.counts[SIZE], len(products.gram)
            held, places = factor.features[:size], np.cumsum(is_kept) - 1
            R, ridge = factor.R[:size, :size], factor.ridge[held]
            other.factor = Factor.of(R, places[held], ridge, n)
            other.factor.counts[:] = factor.counts
        return other
