"""Lasso and elastic net: minimise |b - A w|² / 2 + sum(l1 |w| + l2 w² / 2).

Most coefficients are zero at the optimum, so each round looks at all features once,
picks those that are in the model or nearest to entering it, and solves that smaller
problem: in quadratic.py if it has a Gram matrix, and otherwise in columns.py.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._data.design import Design
from ..._model.penalty import Penalty
from ..._tuning import FIRST_NEW, LEAST_NEW, ROUGH_SHARE
from ..result import Iterate, Tolerance
from .columns import MAX_DENSE, ColumnDescent
from .polish import polished_iterates
from .sweeps import Goal
from .working_set import WorkingSet

_PATIENCE = 4  # rounds without progress after which rounding has the last word
# scikit-learn's sweeps go on until their steps are within tol. Ours go a little
# further, so that a tol which is copied from a script is no looser here.
_STEP_SHARE = 0.02


class Start(NamedTuple):
    w: Array
    correlations: Array  # of all features with the residual
    error: float


class CoordinateDescent:
    """The solver for one target. It keeps its columns from one alpha to the next."""

    def __init__(
        self, design: Design, target: int, positive: bool, is_path: bool = False
    ) -> None:
        self.norms, self.positive = design.norms, positive
        self.working = WorkingSet.on(design, target, is_path)
        self.by_columns = ColumnDescent(self.working)
        self.correlations = np.zeros(design.n_features)  # at the latest iterate

    def start_at(self, w: Array) -> Start:
        w = (np.maximum(w, 0.0) if self.positive else w) * (self.norms > 0)
        self.working.choose(w != 0)
        return Start(w, *self.working.all_correlations(w))

    def iterates(
        self, penalty: Penalty, start: Start, tolerance: Tolerance
    ) -> Iterator[Iterate]:
        """Yield an iterate a round, and polished ones once rounding defeats those."""
        rounds = self._rounds(penalty, start, tolerance)
        for state, gap_error in _while_gaining(rounds):
            # Rounding could hide a gap that breaks the promise.
            is_unsure = 2 * gap_error > tolerance.allowed(state)
            if is_unsure and tolerance.is_met(state) and _can_polish(state.parameters):
                break
            yield state
        if _can_polish(state.parameters):
            polished = polished_iterates(self.working, state.parameters, penalty)
            for state, correlations in _while_gaining(polished):
                self.correlations = correlations
                yield state

    def _rounds(
        self, penalty: Penalty, start: Start, tolerance: Tolerance
    ) -> Iterator[tuple[Iterate, float]]:
        """Yield each iterate with the error of its gap."""
        working, (w, c, error) = self.working, start
        cost, gap, _ = working.certificate(w, c, error, penalty, self.norms)
        while True:
            goal = Goal(tolerance.target(cost - gap) / 2, _STEP_SHARE * tolerance.tol)
            is_rough = False
            if working.is_whole:
                w = self._minimise(w.copy(), c, penalty, goal)
            else:
                w, is_rough = self._round(w, c, penalty, goal, gap)
            c, error = working.all_correlations(w)
            cost, gap, gap_error = working.certificate(w, c, error, penalty, self.norms)
            self.correlations, state = c, Iterate(w, cost, gap)
            if is_rough and tolerance.is_met(state):
                continue  # the last round must meet the goal for the steps too
            yield state, gap_error
            if (working.quadratic or self.by_columns).is_stuck and _can_polish(w):
                return

    def _round(
        self, w: Array, c: Array, penalty: Penalty, goal: Goal, gap: float
    ) -> tuple[Array, bool]:
        """Return a better w, and whether it was found only roughly."""
        wanted, n_entering = self._promising(w, c, penalty)
        if not wanted.any():
            return w, False
        self.working.choose(wanted)
        features = self.working.features
        # While many features still want in, precision on this set would be wasted.
        is_early = n_entering > LEAST_NEW + np.count_nonzero(w) // 100
        if is_rough := is_early and ROUGH_SHARE * gap > goal.gap:
            goal = Goal(ROUGH_SHARE * gap, 1.0)
        part = self._minimise(w[features], c[features], penalty.of(features), goal)
        w = np.zeros(w.size)
        w[features] = part
        return w, bool(is_rough)

    def _minimise(self, w: Array, c: Array, penalty: Penalty, goal: Goal) -> Array:
        if self.working.quadratic is None:
            return self.by_columns.minimise(w, penalty, goal)
        return self.working.quadratic.minimise(w, c, penalty, goal)

    def _promising(self, w: Array, c: Array, penalty: Penalty) -> tuple[Array, int]:
        """Return a mask of the features to work on, and how many want to enter."""
        pull = c if self.positive else np.abs(c)
        excess, support = (pull - penalty.l1) * reciprocal(self.norms), w != 0
        excess[support | (self.norms == 0)] = -np.inf
        size, n_entering = int(support.sum()), int((excess > 0).sum())
        extra = max(min(n_entering, max(size, FIRST_NEW)), LEAST_NEW + size // 10)
        extra = min(extra, w.size)
        best = np.argpartition(excess, -extra)[-extra:]
        support[best[np.isfinite(excess[best])]] = True
        return support, n_entering


def _can_polish(w: Array) -> bool:
    return int(np.count_nonzero(w)) <= MAX_DENSE


def _while_gaining(
    steps: Iterator[tuple[Iterate, Any]],
) -> Iterator[tuple[Iterate, Any]]:
    lowest_cost, lowest_gap, idle = np.inf, np.inf, 0
    while idle < _PATIENCE and (step := next(steps, None)):
        state, _ = step
        yield step
        idle = 0 if state.cost < lowest_cost or state.gap < lowest_gap else idle + 1
        lowest_cost = min(state.cost, lowest_cost)
        lowest_gap = min(state.gap, lowest_gap)
