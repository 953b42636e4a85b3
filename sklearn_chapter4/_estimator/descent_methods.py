"""From descent parameters to a solver, its stopping rule, and advice when it fails."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np

from .._data.arrays import Array
from .._data.moments import Moments
from .._data.prepare import AnyRows
from .._data.rows import Rows
from .._solvers.conjugate_gradient import conjugate_gradient
from .._solvers.descent.batch import Rates, batch_descent
from .._solvers.descent.schedules import scheduled, settling
from .._solvers.descent.step_size import Coordinates, stable_rate
from .._solvers.iterate import Iterate, Tolerance
from .._solvers.newton.lbfgs import lbfgs
from .._solvers.newton.proximal import proximal_newton
from .._solvers.objective import Objective, SquaredError
from .dask import refuse
from .driver import Run, warn

_TIGHT = 1e-10
_LOOSE, _LOOSE_QUIET = 0.005, 0.01


class Position(NamedTuple):
    """Where a fit starts: from nothing, or where the last one ended."""

    model: Array
    t: int
    epoch: int
    seed: int
    seen: Moments


@dataclass(frozen=True)
class Method:
    learning_rate: Any
    batch_size: int | None
    sampling: str
    schedule: Any
    decay_steps: float
    power_t: float
    tol: Any
    early_stopping: bool
    store_path: bool
    is_stream: bool
    solver: str = "gd"  # or "lbfgs", or "auto" for the fastest

    @classmethod
    def of(cls, estimator: Any, is_stream: bool) -> Self:
        settings = {f.name: getattr(estimator, f.name) for f in fields(cls)[:-2]}
        return cls(**settings, is_stream=is_stream)

    def on(self, rows: AnyRows) -> Self:
        """Return the method as it applies to these rows."""
        if self.batch_size is None:
            return self
        if not isinstance(rows, Rows):
            raise refuse(
                f"batch_size={self.batch_size}",
                "Use batch_size=None, or call partial_fit on one chunk at a time.",
            )
        if self.batch_size >= rows.n_rows > 1 and self.sampling != "replacement":
            return replace(self, batch_size=None)
        return replace(self, batch_size=int(min(self.batch_size, rows.n_rows)))

    @property
    def is_textbook(self) -> bool:
        return not isinstance(self.learning_rate, str)

    @property
    def is_accelerated(self) -> bool:
        """Whether only the destination matters, so that any way there will do."""
        is_plain = self.is_textbook or self.early_stopping or self.is_stream
        return not is_plain and self.schedule in ("auto", "constant")

    @property
    def may_warn(self) -> bool:
        return not (self.tol is None or self.early_stopping or self.is_stream)

    def tolerance(self, objective: Objective) -> Tolerance | None:
        if self.tol is None or self.is_stream:
            return None
        if self.tol != "auto":
            return Tolerance(self.tol, objective.null_cost)
        if self.early_stopping or (self.is_accelerated and self.batch_size is None):
            return Tolerance(_TIGHT, objective.null_cost)
        return Tolerance(_LOOSE, objective.null_cost, _LOOSE_QUIET)

    def iterates(
        self, objective: Objective, at: Position, max_iter: int
    ) -> tuple[float, Iterator[Iterate]]:
        """Return the rate before the schedule (0 if searched for) and the solver."""
        if self.batch_size is not None:
            return self._stochastic(objective, at, self.batch_size, max_iter)
        if self.is_accelerated:
            states = self._accelerated(objective, _tidied(objective, at.model))
            return 0.0, _endless(states) if self.tol is None else states
        if self.is_textbook:
            coordinates, rate = Coordinates.as_given(objective), self.learning_rate
        else:
            coordinates = Coordinates.scaled(objective, at.seen)
            rate = min(stable_rate(objective, coordinates, None), 1.0)
        rates = self._rates(rate, is_noisy=self.is_stream)
        return rate, batch_descent(objective, at.model, coordinates, rates, at.t)

    def _stochastic(
        self, objective: Objective, at: Position, size: int, max_iter: int
    ) -> tuple[float, Iterator[Iterate]]:
        from .._solvers.descent import stochastic  # imports numba

        batches = stochastic.Batches(size, self.sampling, at.seed, self.store_path)
        epochs: stochastic.Epochs
        if self.is_textbook:
            epochs, rate = (
                stochastic.TextbookEpochs(objective, batches),
                self.learning_rate,
            )
        else:
            epochs = stochastic.ScaledEpochs(objective, batches, at.seen)
            rate = epochs.rate
            if self.is_accelerated:
                model = objective.to_model(_tidied(objective, at.model))
                return 0.0, stochastic.variance_reduced_descent(epochs, model, at.epoch)
        is_watched = self.early_stopping or self.tolerance(objective) is not None
        clock = self._rates(rate, is_noisy=True), at.t, at.epoch
        unwatched = 0 if is_watched else max_iter
        return rate, stochastic.stochastic_descent(epochs, at.model, *clock, unwatched)

    def _rates(self, rate: float, is_noisy: bool) -> Rates:
        if is_noisy and self.schedule == "auto" and not self.is_textbook:
            return settling(rate)
        return scheduled(float(rate), self.schedule, self.decay_steps, self.power_t)

    def _accelerated(self, objective: Objective, theta: Array) -> Iterator[Iterate]:
        if isinstance(objective, SquaredError) and not objective.has_l1:
            return _conjugate_directions(objective, theta)
        if self.solver == "auto" and objective.has_l1:
            return proximal_newton(objective, theta)
        return lbfgs(objective, theta, whiten=self.solver != "gd")

    def check_divergence(self, objective: Objective, at: Position, run: Run) -> bool:
        """Raise if the run diverged, or warn if it is finite and had to go on."""
        cost, moments = run.last.cost, objective.design.moments
        limit = 2 * objective.loss_at_zeros(moments)
        if self.is_stream:  # a few rows can be far noisier than the stream, by chance
            usual = objective.loss_at_zeros(at.seen)
            limit = max(limit, (2 + 100 / moments.n_rows) * usual)
        if cost <= objective.loss_weight * limit:
            return False
        if cost <= 2 * objective.costs([objective.to_theta(at.model)])[0] < np.inf:
            return False
        is_in_order = self.batch_size and self.sampling == "cyclic"
        message = (
            f"Descent diverged: the cost rose to {cost:.3g} in {run.n_iter} epochs. "
            "For this data and batch size, "
            f"learning_rate={self._stable_rate(objective):.2g} is stable"
            f"{', if the rows are in random order' if is_in_order else ''}. Or use "
            "learning_rate='auto', or scale the features with StandardScaler."
        )
        if self.tol is not None or not np.isfinite(cost):
            raise ValueError(message)
        warn(message)
        return True

    def advice(self, objective: Objective) -> str:
        if not self.is_textbook:
            other = (
                "use batch_size=None" if self.batch_size else "strengthen the penalty"
            )
            return f"Raise max_iter or tol, or {other}."
        settle = " or decay it with schedule='inverse'" if self.batch_size else ""
        return (
            "Raise max_iter, change the rate "
            f"(about {self._stable_rate(objective):.2g} "
            f"is stable here){settle}, scale the features, or use learning_rate='auto'."
        )

    def _stable_rate(self, objective: Objective) -> float:
        size = self.batch_size
        if size is not None:  # a short last batch is the least stable
            size = objective.design.moments.n_rows % size or size
        return stable_rate(objective, Coordinates.as_given(objective), size)


def _tidied(objective: Objective, model: Array) -> Array:
    """Return theta without the parts that no gradient would ever move."""
    theta = objective.to_theta(model) * (objective.variances > 0)
    if objective.n_outputs > 1:
        theta -= theta.mean(axis=1, keepdims=True) * (objective.penalty.l1 == 0)
    return theta


def _conjugate_directions(objective: SquaredError, theta: Array) -> Iterator[Iterate]:
    """Conjugate gradients halve the cost, and leave the intercept implicit."""
    design, l2 = objective.design, objective.penalty.l2[:-1, 0] / 2
    for state in conjugate_gradient(design, 0, l2, theta[:-1, 0]):
        coef = state.coef[:, None]
        yield Iterate(
            coef,
            2 * state.cost,
            2 * state.gap,
            intercept=design.intercepts(coef),
            rate=state.rate,
        )


def _endless(states: Iterator[Iterate]) -> Iterator[Iterate]:
    """`tol=None` asks for every epoch; those after the optimum change nothing."""
    for state in states:
        yield state
    while True:
        yield state
