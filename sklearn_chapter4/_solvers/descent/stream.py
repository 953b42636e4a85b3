"""Run a chunk of a stream on the few columns in which it has non-zeros.

A chunk of hashed text uses thousands of its million columns. The coefficients and the
moments of earlier chunks are cut down to those for one epoch. The other columns are
only scaled, as they are copied: no fit writes into an earlier fit's arrays.
"""

from typing import NamedTuple

import numpy as np

from ..._data.arrays import Array
from ..._data.moments import Moments
from ..._model.problem import Problem
from ..driver import Result
from ..settings import Descent
from .schedules import rates_of


class UsedColumns(NamedTuple):
    used: Array
    n_features: int  # of all columns

    def narrow_moments(self, earlier: Moments) -> Moments:
        at = np.append(self.used, self.n_features)  # the last is y's
        parts = earlier.origin[at], earlier.offset[at], earlier.variance[at]
        return Moments(earlier.n_rows, self.used.size, earlier.weight, *parts)

    def wide_moments(self, earlier: Moments | None, seen: Moments) -> Moments:
        """Return the moments of all columns, given those of the used ones so far."""
        p, at = self.n_features, np.append(self.used, self.n_features)
        if earlier is None:
            origin, offset, variance = np.zeros((3, p + 1))
            origin[at] = seen.origin
        else:  # the earlier rows keep a share of the weight, and the rest holds zeros
            origin, share = earlier.origin, earlier.weight / seen.weight
            offset = share * earlier.mean - origin
            variance = share * ((1 - share) * earlier.mean**2 + earlier.variance)
        offset[at], variance[at] = seen.mean_from(origin[at]), seen.variance
        return Moments(seen.n_rows, p, seen.weight, origin, offset, variance)

    def wide_coef(
        self, earlier: Array | None, problem: Problem, how: Descent, result: Result
    ) -> tuple[Array, float]:
        """Return all coefficients after the epoch, and the penalty of the unused ones.

        They have a row for each output. The penalty must be the same for all columns.
        """
        l1, l2 = problem.penalty.l1[1, 0], problem.penalty.l2[1, 0]
        decay = 1.0  # "auto" penalises a coefficient only when its column occurs
        if how.is_textbook:
            etas = rates_of(how, how.learning_rate)(how.t + np.arange(result.updates))
            decay = np.prod(1 - etas * l2)
        shape = problem.loss.n_outputs, self.n_features
        coef = np.zeros(shape) if earlier is None else decay * earlier.reshape(shape)
        coef[:, self.used] = 0.0
        penalty = l2 * np.vdot(coef, coef) / 2 + (l1 * np.abs(coef).sum() if l1 else 0)
        coef[:, self.used] = result.theta[1:].T
        return coef, penalty
