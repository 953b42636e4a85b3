"""Lasso and elastic net: minimise |b - A w|² / 2 + sum(l1 |w| + l2 w² / 2).

Most coefficients are zero at the optimum, so each round looks at all features once,
picks those that are in the model or nearest to entering it, and solves that smaller
problem: a quadratic model, as a Gram matrix or as columns.
"""

from collections.abc import Iterator

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._data.design import Design
from ..._model.penalty import Penalty, violation
from ..driver import Iterate, Tolerance
from ..quadratic.columns import MAX_DENSE
from ..quadratic.sweeps import Ending, Goal
from ..quadratic.working_set import working_set
from .polish import polished
from .working_set import WholeSet, WorkingSet

_PATIENCE = 4  # rounds without progress after which rounding has the last word
# scikit-learn's sweeps go on until their steps are within tol. Ours go a little
# further, so that a tol which is copied from a script is no looser here.
_STEP_SHARE = 0.02
_LEAST_STEP = 1e-13  # smaller ones are rounding
# While more than a few features are entering, sweeps end once they add this little.
_FEW_ENTERING, _ROUGH_GAIN = 10, 1e-3


class CoordinateDescent:
    """The solver for one target. It keeps its columns from one alpha to the next."""

    def __init__(self, design: Design, target: int, is_path: bool = False) -> None:
        kind = WorkingSet if design.gram is None else WholeSet
        self.norms, self.working = design.norms, kind(design, target, is_path)
        self.w = self.correlations = np.zeros(design.n_features)  # after the last round

    def iterates(
        self, penalty: Penalty, w: Array, tolerance: Tolerance
    ) -> Iterator[Iterate]:
        """Yield an iterate a round, and polished ones once rounding defeats those."""
        w = np.where((w * penalty.signs < 0) | (self.norms == 0), 0.0, w)
        yield from _while_gaining(self._rounds(penalty, w, tolerance))
        if _can_polish(self.w):
            yield from _while_gaining(polished(self.working, self.w, penalty))

    def _rounds(
        self, penalty: Penalty, w: Array, tolerance: Tolerance
    ) -> Iterator[Iterate]:
        working, step, was_met = self.working, _STEP_SHARE * tolerance.tol, False
        working.choose(w != 0)
        c, _ = working.all_correlations(w)
        while True:
            n_entering = 0 if working.is_whole else self._choose(w, c, penalty)
            # While many features are still to enter, precision here would be wasted.
            is_early = n_entering > _FEW_ENTERING + np.count_nonzero(w) // 100
            is_rough = is_early and not was_met
            w = working.minimise(w, c, penalty, Goal(step, _ROUGH_GAIN * is_rough))
            c, error = working.all_correlations(w)
            cost, gap, gap_error = working.certificate(w, c, error, penalty)
            self.w, self.correlations, state = w, c, Iterate(w, cost, gap)
            is_met = tolerance.is_met(state)
            ending = working.model.ending if working.features.size else Ending.EXACT
            if is_rough and is_met and ending not in (Ending.EXACT, Ending.STUCK):
                was_met = True
                continue  # the last round must meet the goal for the steps too
            # Sweeps that have settled leave too large a gap if their goal was too easy.
            has_settled = ending is Ending.SETTLED and not n_entering
            if has_settled and not is_met and step > _LEAST_STEP:
                step /= 10
                continue
            is_unsure = 2 * gap_error > tolerance.allowed(state)
            if is_met and is_unsure and _can_polish(w):
                return  # rounding could hide a gap that breaks the promise
            yield state
            if (has_settled or ending is Ending.STUCK) and _can_polish(w):
                return

    def _choose(self, w: Array, c: Array, penalty: Penalty) -> int:
        """Choose the next working set. Return how many features should enter."""
        excess = violation(c, penalty.l1, penalty.signs) * reciprocal(self.norms)
        excess[self.norms == 0] = -np.inf
        wanted, n_entering = working_set(w != 0, excess)
        self.working.choose(wanted)
        return n_entering


def _can_polish(w: Array) -> bool:
    return int(np.count_nonzero(w)) <= MAX_DENSE


def _while_gaining(states: Iterator[Iterate]) -> Iterator[Iterate]:
    lowest_cost, lowest_gap, idle = np.inf, np.inf, 0
    while idle < _PATIENCE and (state := next(states, None)):
        yield state
        idle = 0 if state.cost < lowest_cost or state.gap < lowest_gap else idle + 1
        lowest_cost = min(state.cost, lowest_cost)
        lowest_gap = min(state.gap, lowest_gap)
