"""Lasso and elastic net: minimise |b - A w|^2 / 2 + sum(l1 |w| + l2 w^2 / 2).

Most coefficients are zero at the optimum, so each round looks at all features once,
picks those that are in the model or nearest to entering it, and solves that smaller
problem. Sweeps do most of the work. Where they crawl, on correlated columns, they are
extrapolated and then finished by an exact solve.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._data.design import Design
from ..._model.penalty import Penalty
from ..result import Iterate, Tolerance
from .active_set import solve_on_support
from .polish import careful_iterates
from .working_set import WholeSet, WorkingSet

_HISTORY = 6  # sweeps that an extrapolation looks back on
_BATCHES_A_ROUND = 20
_PATIENCE = 4  # rounds without progress after which rounding has the last word


class Start(NamedTuple):
    w: Array
    correlations: Array  # of all features with the residual
    error: float


class CoordinateDescent:
    """The solver for one target. It keeps its columns from one alpha to the next."""

    def __init__(
        self, design: Design, target: int, positive: bool, is_path: bool = False
    ) -> None:
        self.design, self.positive = design, positive
        self.working = WorkingSet.on(design, target, positive, is_path)
        self.is_whole = isinstance(self.working, WholeSet)
        self.per_norm = reciprocal(design.norms)
        self.work = 0.0  # spent on sweeps since the last exact solve
        self.correlations = np.zeros(design.n_features)  # at the latest iterate

    def start_at(self, w: Array) -> Start:
        w = (np.maximum(w, 0.0) if self.positive else w) * (self.per_norm > 0)
        if np.count_nonzero(w) > np.count_nonzero(w[self.working.features]):
            self.working.choose(w != 0)
        return Start(w, *self.working.all_correlations(w))

    def iterates(
        self, penalty: Penalty, start: Start, tolerance: Tolerance, certify: bool = True
    ) -> Iterator[Iterate]:
        """Yield iterates by sweeps; by careful steps once rounding defeats those.

        Without `certify`, a gap that meets the tolerance is believed even if in doubt.
        """
        for state, doubt in _while_gaining(self._rounds(penalty, start, tolerance)):
            is_doubtful = certify and 2 * doubt > tolerance.allowed(state)
            if (
                is_doubtful
                and tolerance.is_met(state)
                and self._can_solve(state.parameters)
            ):
                break
            yield state
        if self._can_solve(state.parameters):
            careful = careful_iterates(self.working, state.parameters, penalty)
            for state, correlations in _while_gaining(careful):
                self.correlations = correlations
                yield state

    def _can_solve(self, w: Array) -> bool:
        return self.working.exact_work(int(np.count_nonzero(w))) < np.inf

    def _rounds(
        self, penalty: Penalty, start: Start, tolerance: Tolerance
    ) -> Iterator[tuple[Iterate, float]]:
        """Yield each iterate with the doubt about its gap."""
        working, norms = self.working, self.design.norms
        w, c, error = start
        cost, gap, doubt = working.certificate(w, c, error, penalty, norms)
        while True:
            enough = tolerance.target(cost - gap) / 2
            if gap > enough:
                w = self._round(w, c, error, penalty, gap, enough)
                c, error = working.all_correlations(w)
                cost, gap, doubt = working.certificate(w, c, error, penalty, norms)
            self.correlations = c
            yield Iterate(w, cost, gap), doubt

    def _round(
        self,
        w: Array,
        c: Array,
        error: float,
        penalty: Penalty,
        gap: float,
        enough: float,
    ) -> Array:
        if self.is_whole:
            return self.solve_working_set(w.copy(), c, error, penalty, enough)
        wanted, n_entering = self._promising(w, c, penalty)
        if not wanted.any():
            return w
        self.working.choose(wanted)
        features = self.working.features
        # While many features still want in, precision on this set would be wasted.
        if n_entering > 10 + np.count_nonzero(w) // 100:
            enough = max(enough, 0.05 * gap)
        part = self.solve_working_set(
            w[features], c[features], error, penalty.of(features), enough
        )
        w = np.zeros(w.size)
        w[features] = part
        return w

    def _promising(self, w: Array, c: Array, penalty: Penalty) -> tuple[Array, int]:
        """Return a mask of the features to work on, and how many want to enter."""
        excess = ((c if self.positive else np.abs(c)) - penalty.l1) * self.per_norm
        support = w != 0
        excess[support | (self.per_norm == 0)] = -np.inf
        size, n_entering = int(support.sum()), int((excess > 0).sum())
        extra = min(max(min(n_entering, max(size, 100)), 10 + size // 10), w.size)
        best = np.argpartition(excess, -extra)[-extra:]
        support[best[np.isfinite(excess[best])]] = True
        return support, n_entering

    def solve_working_set(
        self, w: Array, c: Array, error: float, penalty: Penalty, enough: float
    ) -> Array:
        """Minimise over the working set until its own gap is `enough`."""
        working = self.working
        history = np.empty((_HISTORY, w.size))
        for _ in range(_BATCHES_A_ROUND):
            error, gap, work = working.sweep(w, c, error, penalty, enough, history)
            if gap <= enough:
                break
            self.work += work
            support = np.flatnonzero(w)
            # Spending as much on sweeps as an exact solve costs, and only then
            # solving, is never more than twice as slow as the better of the two.
            if self.work >= working.exact_work(support.size):
                self.work = 0.0
                solve_on_support(working, w, support, penalty)
            else:
                w = self._extrapolated(w, error, history, penalty)
                # The gap is finite only where unpenalised features are exactly optimal.
                free = support[(penalty.l1 + penalty.l2)[support] == 0]
                if working.exact_work(free.size) <= 100 * work:
                    solve_on_support(working, w, free[w[free] != 0], penalty)
            c, error = working.correlations(w)
            if working.gap(w, c, error, penalty) <= enough:
                break
        return w

    def _extrapolated(
        self, w: Array, error: float, history: Array, penalty: Penalty
    ) -> Array:
        """Anderson's guess at where the last sweeps are heading, if it is better."""
        steps = np.diff(history, axis=0) * self.working.norms
        products = steps @ steps.T
        if not products.trace() > 0:
            return w
        products = products / products.trace() + 1e-14 * np.eye(len(steps))
        mix = np.linalg.solve(products, np.ones(len(steps)))
        guess = mix / mix.sum() @ history[1:]
        guess[guess * w <= 0] = 0.0
        cost = self.working.error(guess) / 2 + penalty.value(guess)
        return guess if cost < error / 2 + penalty.value(w) else w


def _while_gaining(
    steps: Iterator[tuple[Iterate, Any]],
) -> Iterator[tuple[Iterate, Any]]:
    lowest_cost, lowest_gap, idle = np.inf, np.inf, 0
    while idle < _PATIENCE:
        state, _ = step = next(steps)
        yield step
        idle = 0 if state.cost < lowest_cost or state.gap < lowest_gap else idle + 1
        lowest_cost, lowest_gap = (
            min(state.cost, lowest_cost),
            min(state.gap, lowest_gap),
        )
