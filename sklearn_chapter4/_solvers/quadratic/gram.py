"""The quadratic model whose Hessian is a matrix in memory."""

import numpy as np
from scipy.linalg import lapack

from ..._data.arrays import Array
from ..._model.penalty import Penalty, violation
from .active_set import Products, follow_path
from .cholesky import SIZE, Factor
from .sweeps import Ending, FlatHessian, Goal, sweeps

_FIRST_SWEEPS = 4  # full sweeps, after which the size of the support is roughly known
_CALL_WORK = 1e5  # the multiplications that take as long as a call from Python
_MOST_WORK = 1e9  # in one round, since Ctrl-C is noticed only between compiled calls
_SLACK = 1e-11  # the share of l1 by which an exact solution may miss its conditions
_CLEAR = 1e-8  # a column with less of its square outside the others' span is dependent
_FEW_FEATURES = 100  # LAPACK factorises so many in the time of a few calls from Python
_GUESSES = 5  # at the support; correlated columns can send them round in a circle
_NO_PLACES, _NO_HISTORY = np.zeros(0, np.uint32), np.zeros((0, 0))


class GramModel:
    """Sweeps find the support, and the active-set method finishes where they crawl."""

    def __init__(self, products: Products) -> None:
        self.products = products
        self.factor: Factor | None = None
        self.work = 0.0  # of the sweeps since the last exact solution
        self.ending = Ending.UNFINISHED

    @classmethod
    def of(cls, H: Array, scale: float, is_damped: bool) -> "GramModel":
        """`scale` is the root of a usual value of the cost, for judging rounding.

        Unlike a Gram matrix, a loss's Hessian can be flat where the loss has a slope.
        So Newton's method damps it, and then no direction counts as flat.
        """
        products = Products(H, np.zeros(len(H)), np.sqrt(H.diagonal()), scale)
        return cls(products._replace(resolution=1e-9) if is_damped else products)

    def move_to(self, w: Array, c: Array) -> None:
        """Keep the Hessian and its factor, and make c minus the gradient at w."""
        self.products = self.products._replace(cross=c + w @ self.products.gram)

    def times(self, d: Array) -> Array:
        return d @ self.products.gram

    def minimise(self, w: Array, c: Array, penalty: Penalty, goal: Goal) -> Array:
        """Improve w, where minus the gradient is c. w is overwritten.

        Spending as much on sweeps as the exact solution costs, and only then solving,
        is never more than twice as slow as the better of the two.
        """
        gram, norms = self.products.gram, self.products.norms
        columns = FlatHessian(gram.ravel(), None, _NO_PLACES, None, 0 * norms, norms)
        change, self.ending = np.zeros(w.size), Ending.UNFINISHED
        budget, until = _CALL_WORK + _FIRST_SWEEPS * w.size**2, self.work + _MOST_WORK
        while self.work < until:
            is_met, work = sweeps(
                columns, c, change, w, penalty, goal, budget, _NO_HISTORY
            )
            if is_met:
                self.ending = Ending.SETTLED
                return w
            self.work += work
            if (budget := min(self._exact_work(w) - self.work, _MOST_WORK)) <= 0:
                return self.solve(w, penalty, goal.step)
        return w

    def _exact_work(self, w: Array) -> float:
        """The factor of k features takes k³ / 6 multiplications."""
        held = 0 if self.factor is None else int(self.factor.counts[SIZE])
        return (int(np.count_nonzero(w)) ** 3 - held**3) / 6

    def solve(self, w: Array, penalty: Penalty, tol: float = _SLACK) -> Array:
        """Return the exact solution, starting from w."""
        self.work = 0.0
        if self.factor is None and w.size <= _FEW_FEATURES:
            if (solution := self._by_guesses(np.sign(w), penalty)) is not None:
                self.ending = Ending.EXACT
                return solution
        return self.path(w, penalty, np.ones(1), tol)[0]

    def _by_guesses(self, sides: Array, penalty: Penalty) -> Array | None:
        """Solve as if the coefficients had these signs, and correct the wrong ones.

        An easy problem is then spared the seconds that the active set takes to compile.
        """
        (gram, cross, norms, *_), (l1, l2, signs) = self.products, penalty
        has_kink = (l1 > 0) | (signs != 0)
        for _ in range(_GUESSES):
            w, support = np.zeros(sides.size), np.flatnonzero(sides)
            if support.size:
                if (R := self._cholesky(support, l2)) is None:
                    return None
                w[support] = lapack.dpotrs(R, (cross - l1 * sides)[support])[0]
            c = cross - w @ gram
            is_past_bound = violation(c, l1, signs) > _SLACK * l1
            enters = is_past_bound & (sides == 0) & (norms > 0)
            leaves = (w * sides < 0) & has_kink
            if not (enters | leaves).any():
                return w
            sides = np.where(enters, np.sign(c), sides * ~leaves)
        return None

    def _first_factor(self, w: Array, l2: Array) -> Factor:
        """LAPACK factorises a large support far faster than one feature at a time."""
        factor, support = Factor.empty(w.size), np.flatnonzero(w)
        if (size := support.size) > _FEW_FEATURES:
            if (R := self._cholesky(support, l2)) is not None:
                factor.R[:size, :size], factor.features[:size] = R, support
                factor.ridge[support], factor.counts[SIZE] = l2[support], size
        return factor

    def _cholesky(self, support: Array, l2: Array) -> Array | None:
        """Return R with R'R = H on the support, unless its columns are dependent."""
        H = self.products.gram[support][:, support] + np.diag(l2[support])
        R, failed = lapack.dpotrf(H)
        is_clear = not failed and (R.diagonal() ** 2 >= _CLEAR * H.diagonal()).all()
        return R if is_clear else None

    def path(self, w: Array, unit: Penalty, strengths: Array, tol: float) -> Array:
        """Return the exact solutions for descending strengths, starting from w."""
        factor = self.factor or self._first_factor(w, unit.l2 * strengths[0])
        self.factor = factor
        solutions, scratch = np.empty((strengths.size, w.size)), np.empty((8, w.size))
        slack, done = min(tol, _SLACK), 0
        while done < strengths.size:
            solutions[done] = solutions[done - 1] if done else w
            rest = strengths[done:], slack, solutions[done:]
            count, is_optimal = follow_path(self.products, factor, unit, *rest, scratch)
            done += count
            self.ending = Ending.EXACT if is_optimal else Ending.STUCK
        return solutions
