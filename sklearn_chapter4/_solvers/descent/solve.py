"""From the parameters of descent to one of its methods, and whether it diverged."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..._data.arrays import Array
from ..._data.prepare import AnyRows
from ..._model.losses import Loss
from ..._model.problem import Problem
from ..conjugate_gradient import conjugate_gradient
from ..driver import Watcher, drive
from ..newton import solve as newton
from ..result import Iterate, Result, Status
from ..settings import Descent, Settings
from .batch import Rates, batch_descent
from .schedules import scheduled, settling
from .step_size import MAX_GRAM_FEATURES, Coordinates, stable_rate

Run = tuple[str, float, Iterator[Iterate]]  # a method's name, its rate, its iterates


def wants_gram(rows: AnyRows, loss: Loss, has_kinks: bool, settings: Settings) -> bool:
    """On few columns the moments give each batch gradient without another pass."""
    how = settings.descent
    is_batch = how is not None and how.batch_size is None and not how.is_stream
    return is_batch and loss.is_quadratic and rows.n_features <= MAX_GRAM_FEATURES


def solve(
    problem: Problem,
    settings: Settings,
    start: Array | None,
    watchers: Sequence[Watcher],
) -> Result:
    how = settings.descent
    assert how is not None and start is not None
    if how.batch_size is not None:
        method, rate, states = _in_batches(problem, settings, how, start)
    elif not how.is_accelerated:
        method, rate, states = _on_all_rows(problem, how, start)
    elif problem.loss.is_quadratic and not problem.has_l1:
        method, rate, states = "conjugate gradients", 0.0, _conjugate(problem, start)
    else:
        return newton.solve(problem, settings, start, watchers)
    tolerance = settings.tolerance(problem.null_model[1])
    result = drive(method, states, settings.max_iter, tolerance, watchers)
    result.rate = rate or result.rate
    if _has_diverged(problem, how, start, result.costs[-1]):
        result.status = Status.DIVERGED
    return result


def _on_all_rows(problem: Problem, how: Descent, theta: Array) -> Run:
    if how.is_textbook:
        coordinates, rate = Coordinates.as_given(problem), how.learning_rate
    else:
        coordinates = Coordinates.scaled(problem, how.seen or problem.design.moments)
        rate = min(stable_rate(problem, coordinates, None), 1.0)
    rates = _rates(how, rate, is_noisy=how.is_stream)
    return (
        "batch descent",
        rate,
        batch_descent(problem, theta, coordinates, rates, how.t),
    )


def _in_batches(
    problem: Problem, settings: Settings, how: Descent, theta: Array
) -> Run:
    from . import stochastic  # imports numba

    name = "stochastic descent" if how.batch_size == 1 else "mini-batch descent"
    epochs: stochastic.Epochs
    if how.is_textbook:
        epochs, rate = stochastic.TextbookEpochs(problem, how), how.learning_rate
    else:
        epochs = stochastic.ScaledEpochs(problem, how)
        rate = epochs.rate
        if how.is_accelerated:
            theta = problem.to_theta(newton.starting_beta(problem, theta))
            states = stochastic.variance_reduced_descent(epochs, theta, how.epoch)
            return f"variance-reduced {name}", 0.0, states
    is_judged = how.early_stopping or settings.tol is not None
    clock = _rates(how, rate, is_noisy=True), how.t, how.epoch
    sure = 0 if is_judged else settings.max_iter
    return name, rate, stochastic.stochastic_descent(epochs, theta, *clock, sure)


def _rates(how: Descent, rate: float, is_noisy: bool) -> Rates:
    if is_noisy and how.schedule == "auto" and not how.is_textbook:
        return settling(rate)
    return scheduled(float(rate), how.schedule, how.decay_steps, how.power_t)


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
