"""Proximal Newton: fit a lasso to the quadratic model of the loss, and repeat."""

from collections.abc import Iterator

from .._design.arrays import Array
from .curvature import Hessian
from .iterate import Iterate
from .line_search import line_search
from .objective import Objective


def proximal_newton(objective: Objective, theta: Array) -> Iterator[Iterate]:
    point = objective.evaluate(theta)
    while True:
        step, decrease = Hessian(objective, point.theta).best_step(point)
        found = line_search(objective, point, step, -decrease)
        if found is None:
            yield objective.iterate(point, decrease, 0.0)
            return
        # The decrease expected before the step is a safe estimate of the gap after.
        point, length = found
        yield objective.iterate(point, min(decrease, point.cost), length)
