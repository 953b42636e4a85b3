"""Run a chunk of a stream on the few columns in which it has non-zeros.

A chunk of hashed text uses thousands of its million columns. The model is cut down to
those for one epoch. The others get one pass, as they are copied: no fit writes into an
earlier fit's arrays.
"""

from typing import Any

import numpy as np

from .._data.arrays import Array
from .._data.moments import Moments
from .._data.prepare import AnyRows
from .._model.problem import Problem
from .._solvers.descent.schedules import rates_of
from .._solvers.settings import Descent
from .callbacks import has_callbacks


def can_narrow(model: Any, rows: AnyRows) -> bool:
    """Whether an epoch at most scales the unused coefficients, and nobody looks."""
    is_uniform = model.penalty_weights is None and not model.standardize
    shrinks_each = (
        model.learning_rate != "auto" and model.l1_ratio * model._effective_alpha()
    )
    is_watched = model.store_path or has_callbacks(model)
    in_batches = (
        model.batch_size and rows.in_memory and model.batch_size < max(rows.n_rows, 2)
    )
    return bool(in_batches) and is_uniform and not (shrinks_each or is_watched)


class UsedColumns:
    """Cuts a model down to the columns `used`, until `restore`."""

    def __init__(self, model: Any, used: Array, continues: bool) -> None:
        self.model, self.used, p = model, used, model.n_features_in_
        self.with_target = np.append(used, p)
        if not continues:
            self.coef, self.seen = None, Moments(0, p, 0.0, *np.zeros((3, p + 1)))
            return
        self.coef, self.seen = model.coef_, Moments(**model._seen)
        model.coef_ = self.coef.take(used, axis=-1)
        model._seen = {**model._seen, "n_features": used.size}
        for name in "origin", "offset", "variance":
            model._seen[name] = model._seen[name].take(self.with_target)

    def restore(self, problem: Problem, how: Descent) -> None:
        """Widen the model again, after the epoch that `how` describes."""
        model, l1, l2 = self.model, problem.penalty.l1[1, 0], problem.penalty.l2[1, 0]
        if self.coef is None:
            coef = np.zeros((*model.coef_.shape[:-1], model.n_features_in_))
        else:
            decay = 1.0  # "auto" penalises a coefficient when its column occurs
            if how.is_textbook:
                etas = rates_of(how, how.learning_rate)(np.arange(how.t, model.t_))
                decay = np.prod(1 - etas * l2)
            coef = self.coef * decay
        for wide, narrow in zip(*np.atleast_2d(coef, model.coef_), strict=True):
            wide[self.used] = narrow
        # The cost so far has the penalty of the used columns alone.
        for part, sign in (coef, 1), (model.coef_, -1):
            penalty = l2 * np.vdot(part, part) / 2 + (l1 and l1 * abs(part).sum())
            model.loss_curve_[-1] += sign * penalty
        model.coef_ = coef
        self._restore_moments(how.seen)

    def _restore_moments(self, narrow: Any) -> None:
        from .._solvers.descent.kernels import add_zeros  # imports numba

        model, seen, at = self.model, self.seen, self.with_target
        origin, wide = seen.origin, [np.empty(seen.origin.size) for _ in range(3)]
        if not seen.weight:
            origin[at] = narrow.origin
        add_zeros(
            origin, seen.offset, seen.variance, seen.weight / narrow.weight, *wide
        )
        offset, variance, spread = wide
        offset[at], variance[at] = narrow.mean_from(origin[at]), narrow.variance
        spread[at] = narrow.spread
        model._seen.update(
            n_features=seen.n_features, origin=origin, offset=offset, variance=variance
        )
        model._column_spread = spread[:-1]
