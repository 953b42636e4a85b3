"""Which preconditioner L-BFGS uses, and when it is measured again.

A better one takes longer to make, and nobody knows beforehand whether the fit will need
it. So each is made once the gradients since the last have taken as long as it will. At
worst, that doubles the time. On small data the Hessian costs no more than a gradient,
is made at every step, and the method is Newton's.
"""

from collections.abc import Callable
from functools import partial
from math import inf

from ..._model.problem import Point
from ..._tuning import (
    MANY_TERMS,
    NO_TIME,
    RENEWAL_PATIENCE,
    SURE_GRADIENTS,
    TERMS_PER_RANK,
)
from .hessian import Hessian
from .objective import Objective
from .preconditioners import ClassBlocks, Diagonal, LowRank, Preconditioner

_MAX_SIDE = 2500  # of a Hessian or a block; it and its factor then take 100 MB

# While the cost changes by less than these shares, so does the curvature: too little to
# improve a Hessian, or to matter to a rougher preconditioner.
FINE_CHANGE, _ROUGH_CHANGE = 1e-5, 1e-2

Maker = Callable[[Objective, Point], Preconditioner]


class Renewal:
    """Holds the preconditioner. Along a path, it goes on from strength to strength."""

    def __init__(self, objective: Objective, diagonal_only: bool = False) -> None:
        self.objective, self.side = objective, objective.shape[0] * objective.shape[1]
        self.made: Preconditioner | None = None
        self.effort = 1  # multiplies the rows that a Hessian is made from
        # Times are counted in gradients.
        self.hessian_time = self.rough_time = inf
        if not diagonal_only:
            self.hessian_time = self._hessian_time()
            self.make_rough, self.rough_time = _rough(objective)
        self.uses_hessian = self.hessian_time <= max(2 * self.rough_time, 1)
        self.age: float = SURE_GRADIENTS
        self.begin(objective)

    def begin(self, objective: Objective) -> None:
        """Turn to the same problem at another strength."""
        self.objective, self.diagonal = objective, Diagonal(objective)
        self.n_steps, self.cost_when_made = 0, inf

    @property
    def current(self) -> Preconditioner:
        return self.made or self.diagonal

    @property
    def is_newton(self) -> bool:
        return self.hessian_time == 0

    @property
    def is_exact(self) -> bool:
        has_hessian = self.uses_hessian and self.made is not None
        return has_hessian and self.n_rows == self.objective.work.n_rows

    def has_hessian_at(self, point: Point) -> bool:
        """Whether `current` is the Hessian, and was made near this point."""
        return self.uses_hessian and not self._has_changed(point, _ROUGH_CHANGE)

    def step(self, point: Point) -> bool:
        """Count a gradient. Return whether the preconditioner is now a new one."""
        self.age, self.n_steps = self.age + 1, self.n_steps + 1
        if not self.uses_hessian and self.n_steps > 2 * self.hessian_time + 10:
            self.uses_hessian, self.age, self.cost_when_made = True, inf, inf
        time = self.hessian_time if self.uses_hessian else self.rough_time
        is_inherited = self.made is not None and self.cost_when_made == inf
        if is_inherited and not self.uses_hessian:
            time *= RENEWAL_PATIENCE
        if self.age < time or time == inf:
            return False
        change = FINE_CHANGE if self.uses_hessian else _ROUGH_CHANGE
        if not self._has_changed(point, change):
            if self.age < 3 * (time + self.is_newton) + 10 * (not self.is_newton):
                return False
            if self.uses_hessian:  # progress is slow, so the sample was too small
                self.effort *= 2
                self.hessian_time = self._hessian_time()
        self.made = None  # frees its memory first
        if self.uses_hessian:
            self.made = Hessian(self.objective, point, n_rows=self.n_rows)
        else:
            self.made = self.make_rough(self.objective, point)
        self.age, self.cost_when_made = 0, point.cost
        return True

    def _has_changed(self, point: Point, share: float) -> bool:
        return self.cost_when_made - point.cost > share * point.cost

    def _hessian_time(self) -> float:
        work = self.objective.work
        self.n_rows = work.sample_size(self.side, effort=self.effort)
        time = work.hessian(self.side, self.n_rows) if self.side <= _MAX_SIDE else inf
        return 0 if time < NO_TIME else time / work.gradient


def _rough(objective: Objective) -> tuple[Maker, float]:
    """Return what serves between the diagonal and the Hessian, and its time."""
    (q, K), work = objective.shape, objective.work
    if q > MANY_TERMS and work.place == "table":
        rank = min(q // TERMS_PER_RANK, work.n_rows)
        return partial(LowRank, rank=rank), work.low_rank(rank) / work.gradient
    n_rows = work.sample_size(q, K)
    is_possible = K > 1 and K * q**2 <= 2 * _MAX_SIDE**2 and work.non_zeros is None
    time = work.class_blocks(n_rows) / work.gradient if is_possible else inf
    return partial(ClassBlocks, n_rows=n_rows), time
