"""Run a chunk of a stream on the few columns in which it has non-zeros.

A chunk of hashed text uses thousands of its million columns. The coefficients and the
moments of earlier chunks are cut down to those for one epoch. The other columns get one
pass each, as they are copied: no fit writes into an earlier fit's arrays.
"""

from dataclasses import replace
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

    @property
    def _and_target(self) -> Array:
        return np.append(self.used, self.n_features)

    def narrow_moments(self, earlier: Moments) -> Moments:
        at = self._and_target
        return replace(
            earlier,
            n_features=self.used.size,
            origin=earlier.origin.take(at),
            offset=earlier.offset.take(at),
            variance=earlier.variance.take(at),
            rounding=None,
        )

    def wide_moments(self, earlier: Moments | None, seen: Moments) -> Moments:
        """Return the moments of all columns, given those of the used ones so far."""
        from .kernels import add_zeros  # imports numba

        at, size = self._and_target, self.n_features + 1
        if earlier is None:
            origin, offset, variance = np.zeros((3, size))
            origin[at] = seen.origin
        else:
            origin, offset, variance = earlier.origin, np.empty(size), np.empty(size)
            share = earlier.weight / seen.weight
            add_zeros(origin, earlier.offset, earlier.variance, share, offset, variance)
        offset[at], variance[at] = seen.mean_from(origin[at]), seen.variance
        return replace(
            seen,
            n_features=self.n_features,
            origin=origin,
            offset=offset,
            variance=variance,
            rounding=None,
        )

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
        penalty = l2 * np.vdot(coef, coef) / 2 + (l1 and l1 * np.abs(coef).sum())
        coef[:, self.used] = result.theta[1:].T
        return coef, penalty
