"""Stochastic descent anchored to the last epoch's full gradient (SVRG).

Its noise vanishes at the optimum, so the rate need not decay. Each epoch ends with a
step of momentum, and one that raises the cost is undone.
"""

from collections.abc import Iterator

import numpy as np

from ..._data.arrays import Array
from ..._model.problem import Problem
from ..result import Iterate, Tolerance
from ..settings import Descent
from . import kernels
from .cost import Cost, Evaluation
from .stochastic import Epochs

_EPOCHS_A_CALL = 100  # on a small table, so that Ctrl-C is heard


def _first_pace(problem: Problem, stable_rate: float, n_updates: int) -> kernels.Pace:
    """With many updates to an epoch, small steps get as far and add less noise.

    Other losses flatten as the fit improves. A parabola does not, and overshoots at
    four times the stable rate.
    """
    fastest = 3 * stable_rate if problem.loss.is_quadratic else 1e6
    rate = min(stable_rate, 100 / n_updates)
    return kernels.Pace(rate, 0, np.inf, 1e-6 * stable_rate, fastest)


def variance_reduced_descent(
    epochs: Epochs, model: Array, numbers: range
) -> Iterator[Iterate]:
    cost, n_updates = epochs.cost, epochs.n_updates
    pace = _first_pace(cost.problem, epochs.rate, n_updates)
    anchor, landed = cost.evaluate(model), model
    for epoch in numbers:
        (rate, streak, *_), before = pace, landed
        rates = np.full(n_updates, rate)
        landed, path = epochs.run(anchor.model, epochs.order(epoch), rates, anchor)
        moved = landed + streak / (streak + 3) * (landed - before)
        if cost.packed.has_l1:
            moved[(moved * landed <= 0) & (cost.penalty.l1 > 0)] = 0.0
        reached = cost.evaluate(moved)
        pace = kernels.adapted(pace, anchor.cost - reached.cost)
        if reached.cost <= anchor.cost:
            anchor = reached
        else:
            landed = anchor.model
        if path is not None:
            _end_path(path, cost.coordinates.to_theta(anchor.model), anchor is reached)
        yield cost.iterate(anchor, rate=rate, updates=n_updates, path=path)


def _end_path(path: Array, theta: Array, has_moved: bool) -> None:
    path[-1 if has_moved else 0 :] = theta


def compiled_descent(
    cost: Cost,
    model: Array,
    how: Descent,
    max_iter: int,
    tolerance: Tolerance | None,
    is_watched: bool,
) -> Iterator[Iterate]:
    """The same by single rows of a small table, with many epochs to a compiled call."""
    table, problem, n = cost.table, cost.problem, cost.table.y.size
    # As in `stable_rate`: half of one over the curvature of the steepest row.
    lengths = (1 / table.curvatures) @ table.A**2 * table.s
    steepest = problem.loss.max_curvature * n * lengths.max()
    steepest += (cost.penalty.l2 / table.curvatures).max()
    pace = _first_pace(problem, 0.5 / max(float(steepest), 1.0), n)
    order, first_rate = np.arange(n + 1), pace.rate
    order[n] = (how.seed + 2**20 * how.epoch) % (2**31 - 2) + 1
    models, gradient = np.array([model] * 3), np.empty(model.shape)
    sampling = how.sampling == "shuffle", how.sampling == "replacement"
    slopes = np.empty((len(model), 1))
    walk = kernels.Walk(table.A.T.copy(), models, gradient, slopes, order, *sampling)
    goal = (tolerance.tol, tolerance.target(0.0)) if tolerance else (-1.0, -1.0)
    # Separable classes are told by how the model drifts from one iterate to the next.
    stride = 1 if is_watched or problem.loss.predicts_classes else _EPOCHS_A_CALL
    while max_iter:
        costs, steps = (
            np.empty(min(stride, max_iter)),
            np.empty((n * how.store_path, *model.shape)),
        )
        rough_goal = goal[0] / cost.correction, goal[1] / cost.correction
        done, gap, pace = kernels.table_epochs(
            table, cost.packed, walk, pace, rough_goal, costs, steps
        )
        *skipped, value = costs[:done].tolist()
        here, path = Evaluation(models[0].copy(), value, gap, gradient), None
        if how.store_path:
            path, has_moved = (
                cost.coordinates.to_theta(steps),
                (models[0] != models[1]).any(),
            )
            _end_path(path, cost.coordinates.to_theta(here.model), has_moved)
        max_iter -= done
        yield cost.iterate(
            here, rate=first_rate, updates=done * n, path=path, earlier_costs=skipped
        )
