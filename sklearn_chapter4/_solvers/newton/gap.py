"""How far a cost is above its optimum, for descent, which has no Hessian of its own.

The gradient in scaled coordinates gives a cheap estimate. It overlooks the long flat
directions between correlated columns, so a fit asks Newton's step before it stops.
"""

from ..._model.problem import Point, Problem
from .loop import StepFinder
from .solve import smooth_steps

# A single step has no later one to correct it, so it may spend this many products on
# its preconditioner.
_PRODUCTS = 100


class GapEstimate:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.factor = 1.0  # the sharp estimate over the rough one, when last compared

    def quick(self, point: Point) -> float:
        # No cost is negative, which bounds the gap where the model is poor.
        return min(self.factor * self._rough(point), point.cost)

    def sharp(self, point: Point) -> float:
        problem, rough = self.problem, self._rough(point)
        if problem.has_kinks:
            from .proximal_step import ProximalSteps  # imports numba

            finder: StepFinder = ProximalSteps()
        else:
            finder = smooth_steps(problem, _PRODUCTS)
        gap = finder.step(problem, point, 0.0, 0.0).decrease
        self.factor = max(gap / max(rough, 1e-300), 1.0)
        return min(gap or rough, point.cost)

    def _rough(self, point: Point) -> float:
        """Return the sum of what each coefficient could gain by moving alone."""
        problem, penalty = self.problem, self.problem.penalty
        about_h = problem.variances * point.hessian.mean_curvatures  # takes no pass
        h = problem.definite_diagonal(about_h) + penalty.l2
        return max(float(penalty.gains(point.beta, point.gradient, h).sum()), 0.0)
