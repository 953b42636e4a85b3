"""From the parameters of descent to one of its methods, and whether it diverged."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..._data.arrays import Array
from ..._model.problem import Problem
from .. import huber
from ..conjugate_gradient import conjugate_gradient
from ..driver import Watcher, drive
from ..newton import solve as newton
from ..result import Iterate, Result, Status, Tolerance
from ..settings import Descent, Settings
from .batch import batch_descent, compiled_batch_descent
from .cost import Cost, is_small
from .noise_floor import NoiseFloor
from .schedules import rates_of
from .step_size import Coordinates, stable_rate


class Run(NamedTuple):
    method: str
    rate: float  # 0 if the iterates tell it
    states: Iterator[Iterate]
    to_theta: Callable[[Array], Array]
    noisy_cost: Cost | None = None  # if the rate is constant, and the noise stays


def solve(
    problem: Problem,
    settings: Settings,
    start: Array | None,
    watchers: Sequence[Watcher],
) -> Result:
    how = settings.descent
    assert how is not None and start is not None
    if how.batch_size and how.is_accelerated:
        run = _variance_reduced(problem, settings, start, bool(watchers))
    elif how.batch_size:
        run = _in_batches(problem, settings, start)
    elif not how.is_accelerated:
        run = _on_all_rows(problem, settings, start, bool(watchers))
    elif problem.loss.epsilon:
        return huber.solve(problem, settings, start, watchers)
    elif problem.loss.is_quadratic and not problem.has_l1:
        run = Run("conjugate gradients", 0.0, _conjugate(problem, start), np.asarray)
    else:
        return newton.solve(problem, settings, start, watchers)
    floor, tolerance = None, _tolerance(problem, settings)
    if run.noisy_cost and tolerance and not how.early_stopping:
        floor = NoiseFloor(run.noisy_cost, tolerance, settings.max_iter)
        watchers = [*watchers, floor]
    result = drive(
        run.method, run.states, settings.max_iter, tolerance, watchers, run.to_theta
    )
    result.rate = run.rate or result.rate
    if floor and floor.last:
        last = floor.last.sharpened()
        is_near, result.gap = floor.tolerance.is_acceptable(last), last.gap
        result.status = Status.CONVERGED if is_near else Status.OUT_OF_ITERATIONS
    if _has_diverged(problem, how, start, result.costs[-1]):
        result.status = Status.DIVERGED
    return result


def _tolerance(problem: Problem, settings: Settings) -> Tolerance | None:
    """Without a `tol`, spare the pass that the null model takes."""
    return None if settings.tol is None else settings.tolerance(problem.null_model[1])


def _on_all_rows(
    problem: Problem, settings: Settings, theta: Array, is_watched: bool
) -> Run:
    how = settings.descent
    if how.is_textbook:
        coordinates, rate = Coordinates.as_given(problem), how.learning_rate
    else:
        coordinates = Coordinates.scaled(problem, how.seen or problem.design.moments)
        rate = min(stable_rate(problem, coordinates, None), 1.0)
    cost = Cost(problem, coordinates, not how.is_stream)
    model, rates = coordinates.to_model(theta), rates_of(how, rate)
    updates = range(how.t, how.t + settings.max_iter)
    if cost.table is None:
        states = batch_descent(cost, model, rates, updates)
    else:
        tolerance = _tolerance(problem, settings)
        # The user's schedule need not be valid beyond the updates that are taken.
        may_run_ahead = not callable(how.schedule)
        states = compiled_batch_descent(
            cost, model, rates, updates, tolerance, is_watched, may_run_ahead
        )
    return Run("batch descent", rate, states, coordinates.to_theta)


def _in_batches(problem: Problem, settings: Settings, theta: Array) -> Run:
    from . import stochastic  # imports numba

    how = settings.descent
    kind = stochastic.Epochs if how.is_textbook else stochastic.ScaledEpochs
    epochs = kind(problem, how)
    coordinates, rates = epochs.cost.coordinates, rates_of(how, epochs.rate)
    numbers = range(how.epoch, how.epoch + settings.max_iter)
    needs_gap = how.early_stopping or settings.tol is not None
    model = coordinates.to_model(theta)
    states = stochastic.stochastic_descent(epochs, model, rates, numbers, needs_gap)
    noisy = epochs.cost if how.schedule in ("auto", "constant") else None
    to_theta = np.transpose if how.is_textbook else coordinates.to_theta
    return Run(_name(how), epochs.rate, states, to_theta, noisy)


def _variance_reduced(
    problem: Problem, settings: Settings, theta: Array, is_watched: bool
) -> Run:
    from . import stochastic, variance_reduced  # they import numba

    how, rows = settings.descent, problem.design.source
    theta = problem.to_theta(newton.starting_beta(problem, theta))
    if how.batch_size == 1 and is_small(problem) and not rows.is_sparse:
        coordinates = Coordinates(
            problem.centre, np.zeros(0)
        )  # the table has the steps
        cost, model = Cost(problem, coordinates, True), coordinates.to_model(theta)
        limits = settings.max_iter, _tolerance(problem, settings), is_watched
        states = variance_reduced.compiled_descent(cost, model, how, *limits)
    else:
        epochs = stochastic.ScaledEpochs(problem, how)
        coordinates = epochs.cost.coordinates
        model, numbers = (
            coordinates.to_model(theta),
            range(how.epoch, how.epoch + settings.max_iter),
        )
        states = variance_reduced.variance_reduced_descent(epochs, model, numbers)
    return Run(f"variance-reduced {_name(how)}", 0.0, states, coordinates.to_theta)


def _name(how: Descent) -> str:
    return "stochastic descent" if how.batch_size == 1 else "mini-batch descent"


def _conjugate(problem: Problem, theta: Array) -> Iterator[Iterate]:
    """Conjugate gradients halve the cost, and leave the intercept implicit."""
    l2 = problem.penalty.l2[1:, 0] / 2
    for state in conjugate_gradient(problem.design, 0, l2, theta[1:, 0]):
        theta = problem.to_theta(np.append(0.0, state.parameters)[:, None])
        yield Iterate(theta, 2 * state.cost, 2 * state.gap, rate=state.rate)


def _has_diverged(problem: Problem, how: Descent, start: Array, cost: float) -> bool:
    """Whether the cost is more than twice that at the start and that at zeros."""
    here, seen = problem.design.moments, how.seen or problem.design.moments
    at_zeros, usual = (
        problem.loss.at_zeros(m.variance[-1] + m.mean[-1] ** 2) for m in (here, seen)
    )
    # A few rows can be far noisier than their stream, by chance.
    limit = max(2 * at_zeros, how.is_stream * (2 + 100 / here.n_rows) * usual)
    if cost <= problem.loss_weight * limit:
        return False
    return not cost <= 2 * problem.costs([problem.to_beta(start)])[0] < np.inf


def rate_to_suggest(problem: Problem, batch_size: int | None) -> float:
    """Return a numeric rate that is stable on the data as given."""
    if batch_size is not None:  # a short last batch is the least stable
        batch_size = problem.design.moments.n_rows % batch_size or batch_size
    return stable_rate(problem, Coordinates.as_given(problem), batch_size)
