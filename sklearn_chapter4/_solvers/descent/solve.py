"""From the parameters of descent to one of its methods, and whether it diverged."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..._data.arrays import Array
from ..._model.problem import Problem
from .. import huber
from ..conjugate_gradient import conjugate_gradient
from ..driver import Iterate, Result, Status, Watcher, drive
from ..newton import solve as newton
from ..settings import Descent, Settings
from .batch import batch_descent
from .cost import DescentCost, Stopping, is_small
from .schedules import rates_of
from .step_size import Coordinates, stable_rate

# Noisy steps may pass the limit of divergence and return. A run that passes it by this
# factor, with errors a thousand times those of its start, is stopped.
_PLAINLY = 1e6


class Run(NamedTuple):
    method: str
    rate: float  # 0 if the iterates tell it
    states: Iterator[Iterate]
    to_theta: Callable[[Array], Array]


def first_theta(problem: Problem, how: Descent) -> Array:
    """The textbook starts from zeros, and "auto" from the model without features."""
    if how.is_textbook:
        return np.zeros(problem.shape)
    return problem.to_theta(problem.null_model[0])


def solve(
    problem: Problem,
    settings: Settings,
    start: Array | None,
    watchers: Sequence[Watcher],
) -> Result:
    how, max_iter = settings.descent, settings.max_iter
    start = first_theta(problem, how) if start is None else start
    if how.is_accelerated and not how.batch_size:  # any way to the optimum will do
        if problem.loss.epsilon:
            return huber.solve(problem, settings, start, watchers)
        if problem.has_l1 or not problem.loss.is_quadratic:
            return newton.solve(problem, settings, start, watchers)
    tolerance = None
    if settings.tol is not None:  # the null model takes a pass
        tolerance = settings.tolerance(problem.null_model[1])
    until = Stopping(max_iter, tolerance, bool(watchers))
    if how.batch_size:
        run = _in_batches(problem, how, start, until)
    elif how.is_accelerated:
        run = Run("conjugate gradients", 0.0, _conjugate(problem, start), np.asarray)
    else:
        run = _on_all_rows(problem, how, start, until)
    states, is_too_high = run.states, _divergence_test(problem, how, start)
    # A falling rate can still bring a run back, however far it has gone.
    if tolerance is not None and how.schedule in ("auto", "constant"):
        states = _until_divergence(states, is_too_high)
    result = drive(run.method, states, max_iter, tolerance, watchers, run.to_theta)
    result.rate = run.rate or result.rate
    if is_too_high(result.costs[-1]):
        result.status = Status.DIVERGED
    return result


def _on_all_rows(problem: Problem, how: Descent, theta: Array, until: Stopping) -> Run:
    if how.is_textbook:
        coordinates, rate = Coordinates.as_given(problem), how.learning_rate
    else:
        coordinates = Coordinates.scaled(problem, how.seen or problem.design.moments)
        rate = min(stable_rate(problem, coordinates, None), 1.0)
    model, rates = coordinates.to_model(theta), rates_of(how, rate)
    updates = range(how.t, how.t + until.max_iter)
    if how.is_stream or not is_small(problem):
        states = batch_descent(DescentCost(problem, coordinates), model, rates, updates)
    else:
        from .small_problem import CompiledCost  # imports numba

        cost = CompiledCost(problem, coordinates, until)
        # The user's schedule need not be valid beyond the updates that are taken.
        states = cost.batch_descent(model, rates, updates, not callable(how.schedule))
    return Run("batch descent", rate, states, coordinates.to_theta)


def _in_batches(problem: Problem, how: Descent, theta: Array, until: Stopping) -> Run:
    from .stochastic import Epochs, ScaledEpochs, stochastic_descent  # imports numba
    from .variance_reduced import variance_reduced_descent

    kind = Epochs if how.is_textbook else ScaledEpochs
    epochs = kind(problem, how, until)
    coordinates = epochs.cost.coordinates
    numbers = range(how.epoch, how.epoch + until.max_iter)
    name = "stochastic descent" if how.batch_size == 1 else "mini-batch descent"
    if how.is_accelerated:
        theta = problem.to_theta(newton.starting_beta(problem, theta))
        states = variance_reduced_descent(epochs, coordinates.to_model(theta), numbers)
        return Run(f"variance-reduced {name}", 0.0, states, coordinates.to_theta)
    model, rates = coordinates.to_model(theta), rates_of(how, epochs.rate)
    states = stochastic_descent(epochs, model, rates, numbers)
    return Run(name, epochs.rate, states, coordinates.to_theta)


def _conjugate(problem: Problem, theta: Array) -> Iterator[Iterate]:
    """Conjugate gradients halve the cost, and leave the intercept implicit."""
    l2 = problem.penalty.l2[1:, 0] / 2
    for state in conjugate_gradient(problem.design, 0, l2, theta[1:, 0]):
        theta = problem.to_theta(np.append(0.0, state.parameters)[:, None])
        yield Iterate(theta, 2 * state.cost, 2 * state.gap, rate=state.rate)


def _divergence_test(
    problem: Problem, how: Descent, start: Array
) -> Callable[[float], bool]:
    """Return a test for a cost over twice that at the start, and that at zeros."""
    here, seen = problem.design.moments, how.seen or problem.design.moments
    at_zeros, usual = (
        problem.loss.at_zeros(m.variance[-1] + m.mean[-1] ** 2) for m in (here, seen)
    )
    limit = 2 * at_zeros
    if how.is_stream:  # a few rows can be far noisier than their stream, by chance
        limit = max(limit, (2 + 100 / here.n_rows) * usual)

    def is_too_high(cost: float) -> bool:
        if cost <= problem.loss_weight * limit:  # which spares a pass over the rows
            return False
        return not cost <= 2 * problem.costs([problem.to_beta(start)])[0] < np.inf

    return is_too_high


def _until_divergence(
    states: Iterator[Iterate], is_too_high: Callable[[float], bool]
) -> Iterator[Iterate]:
    for state in states:
        if is_too_high(state.cost / _PLAINLY):
            state = state._replace(gap=state.cost, sharper_gap=None, is_last=True)
        yield state
