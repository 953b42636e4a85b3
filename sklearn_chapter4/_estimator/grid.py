"""The alphas of a search or a path: given, or spread over the range that matters."""

from numbers import Integral
from typing import Any

import numpy as np

from .._data.arrays import Array
from .._model.problem import Problem
from .._solvers.dispatch import strength_range
from .._solvers.settings import Settings


def alpha_grid(
    problem: Problem, settings: Settings, alphas: Any, eps: Any = "auto"
) -> Array:
    """Return descending alphas for a problem that is set at alpha = 1.

    `alphas` is the grid or its length, and `eps` the ratio of its ends.
    """
    if not isinstance(alphas, Integral):
        return np.sort(np.asarray(alphas, dtype=np.float64))[::-1]
    high, low = strength_range(problem, settings)
    ratio, count = low / high if eps == "auto" else eps, int(alphas)
    return high / problem.strength * ratio ** (np.arange(count) / max(count - 1, 1))
