"""Why a run of descent fell short, and the one change that would help it most."""

from typing import Any

import numpy as np

from .._model.problem import Problem
from .._solvers.descent.schedules import rates_of
from .._solvers.descent.step_size import Coordinates, stable_rate
from .._solvers.driver import Result
from .._solvers.early_stopping import EarlyStopping
from .._solvers.newton.gap import GapEstimate
from .._solvers.settings import Descent

_UNEVEN = 10  # a column this many times smaller than another learns 100 times slower
_BOUNCE = 0.01  # so far above its optimum, any run at a numeric rate warns
_FAR = 0.25  # a model that could shed this share of its cost is far from the optimum


def divergence_error(problem: Problem, how: Descent) -> ValueError:
    """Its only number is a power of ten, because a search groups equal failures."""
    rate = _stable_rate(problem, how)
    scale = ", or scale the features with StandardScaler" * _needs_scaling(problem)
    advice = f"Or use learning_rate='auto'{scale}."
    is_already_stable = not how.is_textbook or how.learning_rate <= rate
    if is_already_stable and callable(how.schedule):
        advice = "The schedule must not raise it."
    elif is_already_stable and how.batch_size and how.sampling == "cyclic":
        advice = "That holds for rows in random order: use sampling='shuffle'."
    error: Any = ValueError(
        "Descent diverged. For this data and batch size, "
        f"learning_rate={round_rate(problem, how):g} is stable. {advice}"
    )
    error.stable_rate = rate
    return error


def advice_for(problem: Problem, how: Descent, result: Result, max_iter: int) -> str:
    """Tell steps that are too long from steps that are too short, by the last costs."""
    changes = np.diff(result.costs[result.n_iter // 2 :])
    rises, fall = changes.clip(min=0).sum(), -changes.sum()
    # Both are measured against the gap: the mean rise, and the fall in half the run.
    is_noisy = rises > 0.03 * result.gap * changes.size
    is_on_its_way = fall > 0.2 * result.gap or changes.size < 10
    if not how.is_textbook:
        is_slow = how.batch_size and not is_on_its_way
        return "Use batch_size=None." if is_slow else "Raise max_iter."
    if _needs_scaling(problem):
        return "Scale the features with StandardScaler."
    if is_noisy or result.n_iter < max_iter:
        return "The steps only bounce around the optimum: lower learning_rate."
    if (stable := round_rate(problem, how)) > 2 * how.learning_rate:
        return f"Raise learning_rate: {stable:g} is stable here."
    if is_on_its_way:
        return "Raise max_iter."
    return "Progress is slow: use learning_rate='auto'."


def overshoots(
    problem: Problem, how: Descent, result: Result, validation: EarlyStopping
) -> bool:
    """Whether the epochs since the best one went back and forth for too large a rate.

    That stops the validation loss from falling, just as overfitting does. But an
    overfitting model still lowers its cost, apart from the noise of its batches.
    """
    costs = np.array(result.costs[-(validation.n_waited + 1) :])
    lowest = np.minimum.accumulate(costs)
    if not how.is_textbook or np.sum(costs - lowest) <= _BOUNCE * lowest.sum():
        return False
    (rate,) = rates_of(how, how.learning_rate)(np.array([how.t + result.updates - 1]))
    if rate <= 2 * _stable_rate(problem, how):
        return False
    if how.batch_size is None or validation.best is None:
        return True
    # Batches always bounce, and the best of many bounces may well be good enough.
    best = problem.evaluate(problem.to_beta(validation.best))
    return GapEstimate(problem).sharp(best) > _FAR * best.cost


def _stable_rate(problem: Problem, how: Descent) -> float:
    """Return a numeric rate that is stable on the data as given."""
    size = how.batch_size
    if size is not None:  # a short last batch is the least stable
        size = problem.design.moments.n_rows % size or size
    return stable_rate(problem, Coordinates.as_given(problem), size)


def round_rate(problem: Problem, how: Descent) -> float:
    """Return the stable rate, rounded down to a power of ten."""
    return 10 ** np.floor(np.log10(_stable_rate(problem, how)))


def _needs_scaling(problem: Problem) -> bool:
    """The largest column limits the rate, and the least varying one then crawls."""
    variances = problem.variances[:, 0]  # the intercept's is 1
    squares = variances + np.append(0.0, problem.centre**2)
    least = variances[variances > 0].min(initial=np.inf)
    return bool(squares.max() > _UNEVEN**2 * least)
