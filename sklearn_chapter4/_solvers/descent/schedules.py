"""Learning-rate schedules: from the numbers t of some updates to their rates."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._data.arrays import Array
from ..settings import Descent

Rates = Callable[[Array], Array]


def rates_of(how: Descent, rate: float) -> Rates:
    rate, is_noisy = float(rate), how.batch_size or how.is_stream
    if callable(how.schedule):
        return lambda t: rate * _checked(how.schedule, t)
    if how.schedule == "inverse":
        return lambda t: rate / (1 + t / how.decay_steps)
    if how.schedule == "invscaling":
        return lambda t: rate * np.exp(-how.power_t * np.log(t + 1.0))  # faster than **
    if how.schedule == "auto" and is_noisy and not how.is_textbook:
        # Hold the rate while the start is being forgotten, then let the noise die down.
        return lambda t: rate / np.sqrt(1 + t * rate / 5)
    return constant(rate)


def constant(rate: float) -> Rates:
    return lambda t: np.full(t.shape, rate)


def _checked(schedule: Any, t: Array) -> Array:
    try:
        factors = np.asarray(schedule(t), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The schedule failed on an array of t: {error} If it is written for one "
            "number, pass np.vectorize(schedule, otypes=[float])."
        ) from error
    is_valid = np.isfinite(factors) & (factors >= 0)
    if factors.shape not in ((), t.shape) or not is_valid.all():
        raise ValueError(
            "A schedule must return one finite factor >= 0 for each entry of the array "
            f"t. For t of shape {t.shape} it returned {factors!r}."
        )
    return np.full(t.shape, factors)
