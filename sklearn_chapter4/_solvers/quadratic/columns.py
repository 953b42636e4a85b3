"""The quadratic model whose Hessian is too large to be of use as a matrix.

It is held as the columns that it is made of, which are sparse, or far more than the
rows. Sweeps do most of the work. Where they crawl they are extrapolated, and then
finished by Newton steps on the support.
"""

from typing import NamedTuple

import numpy as np

from ..._data.arrays import Array, Matrix
from ..._model.penalty import Penalty
from ..compiled import flatten
from .gram import GramModel
from .inverse import InverseByRows
from .sweeps import Ending, FlatHessian, Goal, sweeps

MAX_DENSE = 4000  # the most features whose Hessian is made a matrix: 128 MB
_HISTORY = 6  # sweeps in a batch, which an extrapolation looks back on
_BATCHES_A_ROUND = 20
_MAX_TRIALS = 20  # solves in search of one step that lowers the cost
# Added to the Hessian, as a share of its diagonal, until the steps succeed without.
_FIRST_DAMPING, _LEAST_DAMPING = 1e-3, 1e-13
# Work is counted in the multiplications of a dense sweep. A sparse entry, which has to
# be looked up, takes as long as the first number, and a batch's calls as the second.
_SPARSE_WORK, _BATCH_WORK = 10, 1e6
_MOST_SWEEPS = 100  # what the exact solution for a few columns may cost
_GRAM_BATCHES = 10  # about what a sparse Gram matrix takes, and a Newton step


class _Point(NamedTuple):
    w: Array
    c: Array  # minus the gradient there


class ColumnModel:
    """H = B A' - means means'. A has a row for each feature, and B is A by default.

    The means centre sparse columns without filling them. B may differ from A in the
    signs of its columns, which subtracts one Gram matrix from another.
    """

    def __init__(
        self, A: Matrix, norms: Array, means: Array, scale: float, B: Matrix = None
    ) -> None:
        """`norms` are the roots of H's diagonal. `scale` is as in `GramModel.of`."""
        self.A, self.B, self.transposed = A, A if B is None else B, A.T
        self.norms, self.means, self.scale = norms, means, scale
        values, places, starts = flatten(A)
        signed = values if B is None else flatten(B)[0]
        self.columns = FlatHessian(values, signed, places, starts, means, norms)
        self.is_sparse = starts is not None
        self.is_full: Array | bool = False  # marks sparse columns with few zeros
        self.exact: GramModel | None = None  # of those, and of the unpenalised ones
        self.is_damped = False  # as in `GramModel.of`, by the penalty's L2 term
        self.damping = _FIRST_DAMPING
        self.work = 0.0  # since the last exact solution
        self.ending = Ending.UNFINISHED

    def times(self, d: Array) -> Array:
        return self.B @ (self.transposed @ d) - self.means * (self.means @ d)

    def _as_matrix(self, places: Array | slice) -> GramModel:
        """Return the model of some of the features, with H as a matrix."""
        A, means = self.A[places], self.means[places]
        H = (A if self.B is self.A else self.B[places]) @ A.T
        H = (H.toarray(order="C") if self.is_sparse else H) - np.outer(means, means)
        return GramModel.of(H, self.scale, self.is_damped)

    def minimise(self, w: Array, c: Array, penalty: Penalty, goal: Goal) -> Array:
        """Improve w, where minus the gradient is c. w is overwritten.

        A slower but surer method is used once the sweeps have cost as much.
        """
        history, gain = np.empty((_HISTORY, w.size)), 0.0
        entries = self.columns.A.size * (_SPARSE_WORK if self.is_sparse else 1)
        batch = max(_HISTORY * entries, _BATCH_WORK)
        gram_work = _GRAM_BATCHES * _HISTORY * entries
        self.ending = Ending.UNFINISHED
        for _ in range(_BATCHES_A_ROUND):
            start, change = _Point(w.copy(), c), np.zeros(self.A.shape[1])
            is_met, _ = sweeps(
                self.columns, c, change, w, penalty, Goal(goal.step), np.inf, history
            )
            c = c + self.B @ change + self.means * (self.means @ (w - start.w))
            if is_met:
                self.ending = Ending.SETTLED
                return self._with_long_columns_solved(_Point(w, c), penalty).w
            self.work += batch
            size = int(np.count_nonzero(w))
            if w.size <= MAX_DENSE and self.work >= size**3 + gram_work:
                exact = self._as_matrix(slice(None))
                exact.move_to(w, c)
                w = exact.solve(w, penalty, goal.step)
                self.work, self.ending = 0.0, exact.ending
                break
            here = self._with_long_columns_solved(_Point(w, c), penalty)
            if self._is_due_by_rows(size, penalty):
                self.work += _GRAM_BATCHES * batch
                here = self._projected_newton(here, penalty)
            else:
                guess = self._moved(here, _extrapolated(history, self.norms))
                here = guess if _gain(here, guess, penalty) > 0 else here
                if self.is_sparse and self.work > 2 * batch:
                    # Sweeps crawl in small groups of nearly equal columns, such as the
                    # two parts of a name. So solve for those that still move the most.
                    moves = np.abs(history[-1] - history[-2]) * self.norms
                    most = np.argsort(-moves)[: int(batch ** (1 / 3))]
                    if (most := most[moves[most] > 0]).size:
                        here = self._solved(self._as_matrix(most), most, here, penalty)
            (w, c), last_gain = here, _gain(start, here, penalty)
            gain += last_gain
            if goal.gain > 0 and last_gain <= _HISTORY * goal.gain * gain:
                break
        return w

    def _moved(self, point: _Point, w: Array) -> _Point:
        return _Point(w, point.c - self.times(w - point.w))

    def _with_long_columns_solved(self, point: _Point, penalty: Penalty) -> _Point:
        """Solve exactly for the unpenalised features, and for full sparse columns.

        Such measurements can be so nearly collinear that sweeps hardly move at all.
        One alone, such as an intercept, is solved by the sweeps.
        """
        is_chosen = (penalty.l1 + penalty.l2 == 0) | self.is_full
        places = np.flatnonzero(is_chosen & (self.norms > 0))
        affordable = _MOST_SWEEPS * max(self.columns.A.size, _BATCH_WORK)
        if places.size < 2 or places.size**3 > affordable:
            return point
        self.exact = self.exact or self._as_matrix(places)
        return self._solved(self.exact, places, point, penalty)

    def _solved(
        self, exact: GramModel, places: Array, point: _Point, penalty: Penalty
    ) -> _Point:
        w = point.w.copy()
        exact.move_to(w[places], point.c[places])
        w[places] = exact.solve(w[places], penalty.of(places))
        return self._moved(point, w)

    def _is_due_by_rows(self, size: int, penalty: Penalty) -> bool:
        """An L2 term can keep more features than rows, and sweeps crawl on those."""
        n_rows = self.A.shape[1]
        is_possible = n_rows < size and penalty.l2.all() and self.B is self.A
        return bool(is_possible and n_rows**2 * size <= _SPARSE_WORK * self.work)

    def _by_rows(self, support: Array, diagonal: Array, b: Array) -> Array:
        """Solve (H + diag(diagonal)) x = b on the support, by a matrix of the rows.

        The means are taken out afterwards, by Sherman and Morrison's formula.
        """
        A = self.A[support].toarray() if self.is_sparse else self.A[support]
        solve = InverseByRows(A.T, diagonal[support])
        x, z = solve(b[support]), solve(means := self.means[support])
        return x + z * (means @ x) / (1 - means @ z)

    def _projected_newton(self, start: _Point, penalty: Penalty) -> _Point:
        """Take damped Newton steps, and stop at zero all coefficients that cross it.

        Return the first result with a lower cost, or else the start, to try again
        later with more damping.
        """
        (l1, l2, signs), point = penalty, start
        diagonal = l2 + self.damping * self.norms**2
        has_kink = (l1 > 0) | (signs != 0)
        for _ in range(_MAX_TRIALS):
            w, c = point
            if not (support := np.flatnonzero(w)).size:
                break
            downhill, moved = c - l2 * w - l1 * np.sign(w), w.copy()
            moved[support] += self._by_rows(support, diagonal, downhill)
            crossed = (moved * w < 0) & has_kink
            point = self._moved(point, np.where(crossed, 0.0, moved))
            if _gain(start, point, penalty) >= 0:
                self.damping = max(self.damping / 10, _LEAST_DAMPING)
                return point
            if not crossed.any():
                break
        self.damping = min(30 * self.damping, 1.0)
        return start


def _gain(start: _Point, end: _Point, penalty: Penalty) -> float:
    """A quadratic falls by the step times the mean of c at its two ends."""
    smooth = (end.w - start.w) @ (start.c + end.c) / 2
    return float(smooth) + penalty.fall(start.w, end.w)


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
