"""Minimise over a working set whose Gram matrix would be too large to be of use.

Its columns are sparse, or far more than the rows. Sweeps do most of the work. Where
they crawl they are extrapolated, and then finished by Newton steps.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from scipy.linalg import LinAlgError, solveh_banded
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ..._data.arrays import Array
from ..._model.penalty import Penalty
from ..compiled import flatten
from .polish import solve_on_support
from .quadratic import Quadratic
from .sweeps import Columns, Goal, column_sweeps
from .working_set import WorkingSet

MAX_DENSE = 4000  # the most features whose dense Gram matrix is factorised
_HISTORY = 6  # sweeps that an extrapolation looks back on
_BATCHES_A_ROUND = 20
_MAX_TRIALS = 20  # solves in search of one step that lowers the cost
# Added to the Hessian, as a share of its diagonal, until the steps succeed without.
_FIRST_DAMPING, _LEAST_DAMPING = 1e-3, 1e-13
# Speed, in multiplications of a dense sweep: one of a sparse sweep and a batch's calls
# from Python (lasso, news20), and one of a sparse product (positive lasso).
_SPARSE_WORK, _BATCH_WORK, _PRODUCT_WORK = 10, 1e6, 50

# From the support, the diagonal to add to its Gram matrix and a right side to a step.
Solve = Callable[[Array, Array, Array], Array]


class ColumnDescent:
    def __init__(self, working: WorkingSet) -> None:
        self.working, self.damping = working, _FIRST_DAMPING
        self.work = 0.0  # of the sweeps since the last exact solution
        self.is_stuck = False  # whether rounding has just defeated the exact method

    def minimise(self, w: Array, penalty: Penalty, goal: Goal) -> Array:
        working, history = self.working, np.empty((_HISTORY, w.size))
        self.is_stuck = False
        columns = Columns(*flatten(working.transposed), working.means, working.norms)
        each = working.transposed.size * (_SPARSE_WORK if working.is_sparse else 1)
        work, newton = max(_HISTORY * each, _BATCH_WORK), None
        for _ in range(_BATCHES_A_ROUND):
            residual = working.b - w @ working.transposed
            column_sweeps(columns, w, residual, penalty, history)
            c, error = working.correlations(w)
            cost, gap, _ = working.certificate(w, c, error, penalty, working.norms)
            step, largest = np.abs([w - history[-2], w] * working.norms).max(axis=1)
            if gap <= goal.gap and step <= goal.step * largest:
                break
            self.work += work
            newton = newton or self._cheap_solve(w, penalty)
            size = int(np.count_nonzero(w))
            if newton:
                w = self._projected_newton(w, cost, penalty, newton)
            elif w.size <= MAX_DENSE and self.work >= size**3 + 20 * each:
                exact = Quadratic(working.products(working.gram(slice(None))))
                w = exact.path(w, penalty, np.ones(1), goal.step)[0]
                self.work, self.is_stuck = 0.0, exact.is_stuck
                break
            else:
                guess = _extrapolated(history, working.norms)
                w = guess if self._cost(guess, penalty) < cost else w
                self._solve_unpenalised(w, penalty, 100 * work)
        return w

    def _cost(self, w: Array, penalty: Penalty) -> float:
        residual = self.working.residual(w)
        return residual @ residual / 2 + penalty.value(w)

    def _solve_unpenalised(self, w: Array, penalty: Penalty, budget: float) -> None:
        """The gap is finite only where unpenalised features are exactly optimal."""
        free = np.flatnonzero((penalty.l1 + penalty.l2 == 0) & (w != 0))
        if 0 < free.size**3 <= budget:
            solve_on_support(self.working, w, free, penalty)

    def _cheap_solve(self, w: Array, penalty: Penalty) -> Solve | None:
        """Return a solver on the support that costs less than the sweeps so far."""
        working, support = self.working, np.flatnonzero(w)
        n_rows, size = working.b.size, support.size
        if n_rows < size and penalty.l2.all():
            return self._solve_by_rows if n_rows**2 * size / 8 <= self.work else None
        if not working.is_sparse or not size:
            return None
        columns = working.transposed
        per_row = np.bincount(columns.indices).astype(float)
        # A row joins all its columns, so the band is no narrower than the longest row.
        if _PRODUCT_WORK * (per_row @ per_row) > self.work or 8 * per_row.max() > size:
            return None
        gram = (columns @ columns.T).tocsr()
        place = np.argsort(reverse_cuthill_mckee(gram, symmetric_mode=True))
        entries = gram.tocoo()
        width = np.abs(place[entries.row] - place[entries.col]).max()
        if 8 * width > w.size or w.size * float(width) ** 2 > self.work:
            return None
        return partial(self._solve_banded, gram, place)

    def _solve_by_rows(self, support: Array, diagonal: Array, right: Array) -> Array:
        """(A'A + D)⁻¹ = D⁻¹ - D⁻¹A' (I + A D⁻¹A')⁻¹ A D⁻¹, Woodbury's identity."""
        working, scale = self.working, diagonal**-0.5
        columns = working.transposed[support]
        if working.is_sparse:
            columns = working.design.columns(working.features[support]).T
        scaled, right = columns * scale[:, None], right * scale
        inner = scaled.T @ scaled + np.eye(working.b.size)
        return scale * (right - scaled @ np.linalg.solve(inner, right @ scaled))

    def _solve_banded(
        self,
        gram: sparse.csr_array,
        place: Array,
        support: Array,
        diagonal: Array,
        right: Array,
    ) -> Array:
        """In the order `place` the uncentred Gram matrix is a narrow band.

        Centring subtracts means means', so Sherman and Morrison's formula applies.
        """
        order = np.argsort(place[support])
        chosen, solution = support[order], np.empty(support.size)
        lower = sparse.tril(gram[chosen][:, chosen])
        band = np.zeros(((lower.row - lower.col).max() + 1, support.size))
        band[lower.row - lower.col, lower.col] = lower.data
        band[0] += diagonal[order]
        means = self.working.means[chosen]
        x, z = solveh_banded(band, np.column_stack([right[order], means]), lower=True).T
        solution[order] = x + z * (means @ x) / (1 - means @ z)
        return solution

    def _projected_newton(
        self, w: Array, cost: float, penalty: Penalty, solve: Solve
    ) -> Array:
        """Take damped Newton steps, and stop at zero all coefficients that cross it.

        Return the first result below `cost`, or w, to try again with more damping.
        """
        working, (l1, l2, positive), v = self.working, penalty, w
        for _ in range(_MAX_TRIALS):
            if not (support := np.flatnonzero(v)).size:
                break
            downhill = working.correlations(v)[0] - l2 * v - l1 * np.sign(v)
            diagonal, moved = l2 + self.damping * working.norms**2, v.copy()
            try:
                moved[support] += solve(support, diagonal[support], downhill[support])
            except LinAlgError:
                break
            crossed = (moved * np.sign(v) < 0) & ((l1 > 0) | positive)
            v = np.where(crossed, 0.0, moved)
            if self._cost(v, penalty) <= cost * (1 + 1e-14):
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
