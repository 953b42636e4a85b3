"""Proximal Newton: fit a lasso to the quadratic model of the loss, and repeat.

The model covers only the coefficients that are in use or nearly so. It is a Hessian, or
on sparse data the columns themselves. If it is too large for either, L-BFGS takes over.
"""

from collections.abc import Iterator
from itertools import islice
from math import inf
from typing import Any

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._model.problem import Point
from ..._tuning import MAX_SIDE, NO_TIME, PROXIMAL_DEAR, PROXIMAL_NEAR
from ..result import Iterate, Tolerance
from .gap import WeakColumns
from .hessian import Hessian
from .lbfgs import lbfgs
from .line_search import line_search
from .objective import Objective
from .renewal import FINE_CHANGE, Renewal

# The gap is taken to be this many times the decrease that a step expects: by a Hessian,
# which may be an old one or that of a sample, and by sweeps, which are always fresh.
_CAUTION, _CAUTION_OF_SWEEPS = 100, 10
# A coefficient at zero is in the model once its gradient is this share of its l1: a
# step along nearly collinear columns can bring it in at almost no cost.
_NEARLY = 0.9
_FEW_AGAIN = 0.8  # L-BFGS hands back once those in use fill this share of a Hessian
_CRAWL = 0.5  # near the end, a step should expect far less than this of the last one


def proximal_newton(
    objective: Objective, point: Point, tolerance: Tolerance | None
) -> Iterator[Iterate]:
    beta = point.beta
    for state in _head_start(objective, point):
        beta = state.parameters
        yield state
    point = point if beta is point.beta else objective.evaluate(beta)
    model, length = _Model(objective), 0.0
    while True:
        if not model.update(point):
            renewal = Renewal(objective, diagonal_only=True)
            for state in lbfgs(objective, point, tolerance, renewal):
                yield state
                if np.count_nonzero(state.parameters) < _FEW_AGAIN * MAX_SIDE:
                    break
            else:
                return
            point, length = objective.evaluate(state.parameters), 0.0
            continue
        step, decrease, gap = model.best_step(point, tolerance)
        state = Iterate(point.beta, point.cost, min(gap, point.cost), rate=length)
        if length or (tolerance and tolerance.is_met(state)):
            yield state
        if found := line_search(
            objective, point, step, -2 * decrease, may_grow=model.has_hessian
        ):
            point, length = found
            if decrease > FINE_CHANGE * point.cost:
                # Far from the end, report at once: the next model may never be needed.
                yield Iterate(point.beta, point.cost, state.gap, rate=length)
                length = 0.0
        elif model.age:  # try again with a new one
            model, length = _Model(objective), 0.0
        else:
            yield state._replace(gap=min((2 + model.n_waiting) * decrease, point.cost))
            return


def _head_start(objective: Objective, point: Point) -> Iterator[Iterate]:
    """Far from the optimum a Hessian is soon out of date, so cheaper steps go first."""
    work, side = objective.work, point.beta.size
    time = work.hessian(side, work.sample_size(side))
    # L-BFGS lets in many coefficients at once, which must not be too many for a
    # Hessian.
    if time < PROXIMAL_DEAR * work.gradient or side > MAX_SIDE or work.non_zeros:
        return
    renewal = Renewal(objective, diagonal_only=True)
    if renewal.diagonal.gap(point) < PROXIMAL_NEAR * point.cost:
        return
    states = lbfgs(objective, point, None, renewal)
    for state in islice(states, int(time / work.gradient)):
        yield state._replace(gap=state.cost, sharper_gap=None)
        if state.gap < PROXIMAL_NEAR * state.cost:
            return


class _Model:
    """As in `Renewal`, a Hessian is kept until its steps have taken as long."""

    earlier: Point

    def __init__(self, objective: Objective) -> None:
        self.objective, self.cost_when_made, self.decrease = objective, inf, inf
        self.quadratic: Any = None
        self.has_hessian, self.time = False, 0.0  # counted in steps
        self.age, self.effort, self.n_waiting = 0, 1, 0

    def update(self, point: Point) -> bool:
        """Move to a new point. Return False if the model would be too large."""
        self.age += 1
        has_changed = self.cost_when_made - point.cost > FINE_CHANGE * point.cost
        is_slow = self.age >= 3 * self.time + 3
        is_stale = is_slow or (has_changed and self.age >= self.time) or self.n_waiting
        if self.has_hessian and not is_stale and not self._is_missing_any(point):
            self.quadratic.learn(self.earlier, point)
        else:
            self.effort *= 2 if is_slow and not has_changed else 1
            self._renew(point)
        self.earlier = point
        return self.quadratic is not None

    def _is_missing_any(self, point: Point) -> bool:
        wants_in = np.abs(point.gradient) > self.objective.penalty.l1
        return bool(np.count_nonzero(wants_in > self.quadratic.moving))

    def _renew(self, point: Point) -> None:
        objective, work = self.objective, self.objective.work
        moving, self.n_waiting = _promising(objective, point)
        self.quadratic = None  # frees its memory first
        self.quadratic = objective.sweeping_model(point, moving)
        side = int(np.count_nonzero(moving))
        self.has_hessian = self.quadratic is None and side <= MAX_SIDE
        if self.has_hessian:
            n_rows = work.sample_size(side, effort=self.effort)
            self.quadratic = Hessian(objective, point, moving, n_rows)
            time = work.hessian(side, n_rows)
            self.time = 0.0 if time < NO_TIME else time / work.lasso_step(side)
        self.age, self.cost_when_made = 0, point.cost

    def best_step(
        self, point: Point, tolerance: Tolerance | None
    ) -> tuple[Array, float, float]:
        """Return a step, the decrease that it expects, and an estimate of the gap."""
        step, decrease = self.quadratic.best_step(point)
        caution = _CAUTION if self.has_hessian else _CAUTION_OF_SWEEPS
        # None of those left waiting could gain more, alone, than the step does.
        gap = (caution + self.n_waiting) * decrease
        is_crawling = _CRAWL * self.decrease < decrease < FINE_CHANGE * point.cost
        is_done = tolerance is not None and gap <= tolerance.target(point.cost)
        self.decrease = decrease
        if not self.has_hessian and (is_done or is_crawling):
            # Sweeps can miss the flat direction between two columns of measurements.
            objective = self.objective
            n_full = (2 * objective.count_non_zeros() > objective.work.n_rows).sum()
            side = min((1 + n_full) * objective.shape[1], MAX_SIDE)
            exact, gain = WeakColumns(objective, max_side=side).newton_step(point)
            if gain > gap:
                return exact, gain, gain
        return step, decrease, gap


def _promising(objective: Objective, point: Point) -> tuple[Array, int]:
    """Return a mask of the entries of beta to move, and how many others want to.

    Beside those in use, it holds at most about as many again.
    """
    if point.beta.size <= (spare := objective.work.spare):
        return np.ones(objective.shape, bool), 0
    l1, size = objective.penalty.l1, np.abs(point.gradient)
    moving = (point.beta != 0) | (l1 == 0)
    near = (size > _NEARLY * l1) & ~moving
    room = (in_use := int(np.count_nonzero(moving))) + spare
    if objective.work.non_zeros is None:  # a Hessian has to hold them
        room = min(room, max(MAX_SIDE - in_use, spare))
    if np.count_nonzero(near) <= room:
        return moving | near, 0
    terms, outputs = near.nonzero()
    pull = size[terms, outputs] - l1[terms, 0]
    pull *= np.sqrt(reciprocal(objective.variances[terms, 0]))
    order = pull.argpartition(-room)
    moving[terms[order[-room:]], outputs[order[-room:]]] = True
    return moving, int(np.count_nonzero(pull[order[:-room]] > 0))
