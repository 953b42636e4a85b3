"""Predict the next solution on a path from the last few.

The solution is a smooth function of log(strength), apart from the kinks at which an L1
term lets a coefficient in or out. So a polynomial through the last solutions lands far
closer to the next than the last one does.
"""

from collections import deque
from math import inf, log, prod

from ..._data.arrays import Array
from ..._model.problem import Point
from ..._tuning import EXTRAPOLATION_POINTS, MAX_ENTRIES, POINTS_UNDER_L1
from .objective import View


class Trail:
    def __init__(self, start: Array) -> None:
        room = min(max(MAX_ENTRIES // start.size, 2), EXTRAPOLATION_POINTS)
        self.solutions: deque[tuple[float, Array]] = deque(maxlen=room)
        self.latest, self.loss = start, inf

    def add(self, view: View, strength: float, beta: Array, cost: float) -> None:
        self.latest, self.loss = beta, cost - view.penalty_value(beta)
        if self.solutions and self.solutions[-1][0] == log(strength):
            self.solutions.pop()
        self.solutions.append((log(strength), beta))

    def start(self, view: View, strength: float) -> Point:
        """Return the prediction, unless the latest solution has a lower cost."""
        if len(self.solutions) > 1:
            point = view.evaluate(self._predict(view, log(strength)))
            if point.cost <= self.loss + view.penalty_value(self.latest):
                return point
        return view.evaluate(self.latest)

    def _predict(self, view: View, t: float) -> Array:
        """Lagrange's formula: β(t) = Σ_i β_i Π_j (t - t_j) / (t_i - t_j), for j ≠ i."""
        used = list(self.solutions)[-POINTS_UNDER_L1 if view.has_l1 else 0 :]
        beta = 0 * self.latest
        for ti, solution in used:
            beta += prod((t - tj) / (ti - tj) for tj, _ in used if tj != ti) * solution
        if view.has_l1:  # zeros stay, and no coefficient passes through zero
            has_kink = view.problem.penalty.l1 > 0
            beta[(beta * self.latest <= 0) & has_kink] = 0.0
        return beta
