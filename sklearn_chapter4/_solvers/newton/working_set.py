"""Under an L1 term most features stay at zero, so solve on a few and check the rest.

Each round copies the columns that are in use or nearest to it, and runs Newton's method
on those alone. One gradient on all columns then shows whether any other should enter.
Importing this module imports numba.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import log
from typing import Any

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._data.rows import Rows
from ..._model.penalty import violation
from ..._model.problem import Problem
from ..driver import Iterate, Tolerance, drive
from ..quadratic.working_set import working_set
from .loop import newton
from .proximal_step import ProximalSteps

_WORTH_COPYING = 1 / 4  # a share of the columns; more would save too little
_SPARE = 30  # more features, so that a set serves several strengths of a path
_FEW_ROWS = 4  # for each column
_WEAK = 50  # a strength so far below the largest useful one is still quick from zero
# Each stage divides the strength by the first number. It ends once its cautious gap is
# within the second share of its cost, or after the third number of steps.
_STAGE, _STAGE_GAP, _STAGE_STEPS = 5.0, 0.7, 20


class WorkingSets:
    """Keeps its columns, and their Hessian, from one strength to the next."""

    def __init__(self) -> None:
        self.finder = ProximalSteps()
        self.terms: Array | None = None  # of the set, or None for all
        self.part: Problem
        self.downhill: Any = None  # minus the last gradient on all columns
        self.strength = 0.0  # at which that was taken

    def iterates(
        self, problem: Problem, beta: Array, tolerance: Tolerance | None
    ) -> Iterator[Iterate]:
        """Approach a weak penalty in stages, each of which counts as an iteration.

        With few rows for each column, the first steps from zero would otherwise take
        up nearly every coefficient, and the later ones drop them one at a time.
        """
        is_short = problem.design.moments.n_rows < _FEW_ROWS * problem.shape[0]
        if is_short and problem.has_l1 and not beta[1:].any():
            self.downhill = -problem.evaluate(beta).gradient
            # At so many times the strength, all coefficients would stay at zero.
            factor = 1 + self._violations(problem).max()
            n_stages = int(log(max(factor / _WEAK, 1), _STAGE))
            rough = Tolerance(_STAGE_GAP, problem.null_model[1])
            for power in range(n_stages, 0, -1):
                stage = problem.at(problem.strength * _STAGE**power)
                states = self._on_sets(stage, beta, rough)
                beta = drive("stage", states, _STAGE_STEPS, rough).theta
                cost = problem.costs([beta])[0]
                yield Iterate(beta, cost, gap=cost)
        yield from self._on_sets(problem, beta, tolerance)

    def _on_sets(
        self, problem: Problem, beta: Array, tolerance: Tolerance | None
    ) -> Iterator[Iterate]:
        rows, cost = problem.design.rows, np.inf
        # Sparse data has most of its entries in the few columns that would be copied.
        is_dense = rows is not None and not rows.is_sparse
        while is_dense and _WORTH_COPYING * problem.shape[0] > 2 * _SPARE:
            if self.downhill is None:
                self.downhill = -problem.evaluate(beta).gradient
            elif problem.strength < self.strength:
                # Along a path the gradients fall too, though more slowly than the l1.
                self.downhill *= np.sqrt(problem.strength / self.strength)
            self.strength = problem.strength
            is_rough = self._choose(problem, beta)
            if (terms := self.terms) is None:
                break
            part = self.part.at(problem.strength)
            for state in newton(part, beta[terms], tolerance, self.finder):
                beta = np.zeros(problem.shape)
                beta[terms] = state.parameters
                is_met = tolerance.is_met(state) if tolerance else state.gap == 0
                # While others are left waiting, precision on this set would be wasted.
                if is_rough or is_met:
                    break
                yield state._replace(parameters=beta, gap=state.cost)
            self.downhill = -problem.evaluate(beta).gradient
            # As in the lasso's duality gap: if no gradient outside the set exceeds its
            # l1 by more than some share, at most that share of the cost is left there.
            outside = np.delete(self._violations(problem), terms).max(initial=0.0)
            gap = min(state.gap + outside * state.cost, state.cost)
            yield state._replace(parameters=beta, gap=gap)
            if state.cost >= cost or not (outside or is_rough):
                return
            cost = state.cost
        yield from newton(problem, beta, tolerance, self.finder)

    def _violations(self, problem: Problem) -> Array:
        """Return by what share of its l1 each term's gradient exceeds it."""
        l1, _, signs = problem.penalty
        return violation(self.downhill, l1, signs).max(axis=1) * reciprocal(l1[:, 0])

    def _choose(self, problem: Problem, beta: Array) -> bool:
        """Hold the terms that are needed. Return whether some are left waiting."""
        is_live = problem.variances[:, 0] > 0
        support = beta.any(axis=1) | ((problem.penalty.l1[:, 0] == 0) & is_live)
        support[0] = True
        excess = np.where(is_live, self._violations(problem), -np.inf)
        needed = support | (excess > 0)
        n_needed = np.count_nonzero(needed)
        if self.terms is not None and np.count_nonzero(needed[self.terms]) == n_needed:
            return False
        wanted = working_set(support, excess, _SPARE)[0]
        if np.count_nonzero(wanted) > _WORTH_COPYING * wanted.size:
            self.finder = self.finder if self.terms is None else ProximalSteps()
            self.terms = None
            return False
        self.terms, self.finder = np.flatnonzero(wanted), ProximalSteps()
        rows, features = problem.design.source, self.terms[1:] - 1
        rows = Rows(rows.dense(features), rows.Y, rows.weights)
        self.part = problem.with_rows(rows, problem.unit_penalty.of(features))
        return bool(np.any(needed > wanted))
