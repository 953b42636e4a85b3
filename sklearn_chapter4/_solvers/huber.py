"""What the Huber loss needs beyond a slope: medians, its ε, and care with outliers.

Beyond ε a row's slope no longer depends on its y, so a wild target adds only a constant
to the cost. That constant can be so large that a share of the cost is no measure of
progress, and that rounding hides the rest. So nothing here relies on a mean of y.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, cast

import numpy as np
from scipy.optimize import brentq

from .._data.arrays import EPS, Array
from .._data.design import Design, make_design
from .._data.rows import Rows
from .._model.losses import HuberLoss
from .._model.problem import Point, Problem
from .driver import PROMISE, Iterate, Result, Status, Watcher
from .newton import solve as newton
from .newton.gap import GapEstimate
from .settings import Settings

# median |r| / 0.6745 estimates the σ of normal noise, and an ε of 1.345 σ then loses
# only 5% of the efficiency of least squares.
_EPSILON_PER_MEDIAN = 1.345 / 0.6745
_WILD = 20  # a residual of this many times the median, and than ε, is an outlier
_NEGLIGIBLE = 1e-9  # an ε of this share of the residuals is as good as any smaller


def weighted_median(values: Array, weights: Array | None) -> float:
    """Return the median, with each value counted as often as its weight says."""
    if weights is None:
        return float(np.sort(values)[[(values.size - 1) // 2, values.size // 2]].mean())
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    middle = np.searchsorted(below, below[-1] / 2 * np.array([1 - 1e-12, 1 + 1e-12]))
    return float(values[order[middle]].mean())


def _median(problem: Problem, values: Callable[[Rows], Array]) -> float:
    """Of Dask input this is the median of the chunks' medians, which is near enough."""
    medians = problem.design.source.over_chunks(
        lambda rows: [
            (weighted_median(values(rows), rows.weights), rows.row_weights.sum())
        ],
        lambda parts: [pair for part in parts for pair in part],
    )
    if len(medians) == 1:
        return medians[0][0]
    return weighted_median(*np.transpose(medians))


def _scores(rows: Rows, theta: Array) -> Array:
    return rows.times(theta[1:, 0]) + theta[0, 0]


def _residuals(rows: Rows, theta: Array) -> Array:
    return rows.Y[:, 0] - _scores(rows, theta)


def median_residual(problem: Problem, theta: Array) -> float:
    return _median(problem, lambda rows: np.abs(_residuals(rows, theta)))


def _usual_residual(problem: Problem, theta: Array) -> float:
    """Return the median residual, of the rows that have one if most have none."""

    def sizes(rows: Rows) -> Array:
        r = np.abs(_residuals(rows, theta))
        return np.where(r > 0, r, np.median(r[r > 0])) if r.any() else r

    return median_residual(problem, theta) or _median(problem, sizes)


def about_the_median(problem: Problem) -> Problem:
    """Measure y from its median, which also makes that the model without features."""
    if problem.design.fit_intercept:
        problem.baseline = np.array([_median(problem, lambda rows: rows.Y[:, 0])])
    return problem


def find_epsilon(
    problem: Problem, start: Array, refit: Callable[[float], Array], precision: float
) -> float:
    """Solve ε = 1.345 median |r| / 0.6745, where r are the residuals of refit(ε).

    If most rows can be fitted exactly the solution is zero, which would leave no loss
    at all. A negligible ε is returned then.
    """
    constant = problem.to_theta(np.zeros(problem.shape))
    spread = _usual_residual(problem, constant) or 1.0
    smallest = max(_NEGLIGIBLE * spread, 100 * EPS * abs(constant[0, 0]))

    def log_epsilon(median: float) -> float:
        return np.log(max(_EPSILON_PER_MEDIAN * median, smallest))

    @cache
    def mismatch(u: float) -> float:
        theta = refit(float(np.exp(u)))
        if not np.isfinite((median := median_residual(problem, theta)) + theta.sum()):
            return 0.0  # the fit diverges, and will say so
        error = log_epsilon(median) - u
        return error if abs(error) > precision else 0.0

    # Go where the residuals point, ever further, until they point back.
    u, boldness = log_epsilon(min(spread, median_residual(problem, start) or spread)), 1
    while mismatch(u):
        earlier, u = u, max(u + np.clip(boldness * mismatch(u), -5, 5), log_epsilon(0))
        if mismatch(u) * mismatch(earlier) < 0:
            return float(np.exp(brentq(mismatch, earlier, u, xtol=precision)))
        boldness *= 2
    return float(np.exp(u))


def has_collapsed(problem: Problem, theta: Array) -> bool:
    """Whether ε has shrunk to nothing, though some rows are far from the fit."""
    spread = _usual_residual(problem, problem.to_theta(np.zeros(problem.shape)))
    epsilon = cast(float, problem.loss.epsilon)
    largest = np.abs(_residuals(problem.design.source, theta)).max()
    return bool(epsilon < 1000 * _NEGLIGIBLE * spread and largest > 1000 * epsilon)


def with_epsilon(
    problem: Problem, epsilon: float, design: Design | None = None, factor: float = 1.0
) -> Problem:
    """Return the problem at another ε, on that design, with a factor on alpha."""
    penalty = problem.unit_penalty, factor * problem.strength
    other = Problem(design or problem.design, HuberLoss(epsilon), *penalty)
    other.baseline = problem.baseline
    return other


def huber_gap(problem: Problem, point: Point) -> float:
    """Estimate the gap, and count it as a share of the cost without the outliers.

    Under a small ε only a few rows curve the cost, and the next step changes which.
    An ε that takes in most rows gives the curvature that lies ahead.
    """
    theta, epsilon = problem.to_theta(point.beta), cast(float, problem.loss.epsilon)
    width = max(epsilon, _EPSILON_PER_MEDIAN * median_residual(problem, theta))
    if not 0 < point.cost + width < np.inf:
        return point.cost
    factor, reach = width / epsilon, _WILD * width
    wider = with_epsilon(problem, width, None, factor)
    steeper = wider.evaluate(point.beta)._replace(
        cost=factor * point.cost, gradient=factor * point.gradient
    )
    gap = GapEstimate(wider).sharp(steeper) / factor
    gap *= min(factor, 2.0)  # a margin for that guess

    def tame_loss(rows: Rows) -> float:
        r = _residuals(rows, theta).clip(-reach, reach)
        return float(problem.loss.evaluate(r[None], np.zeros(1))[0] @ rows.row_weights)

    total = problem.design.source.over_chunks(tame_loss, sum)
    tame_cost = total / problem.design.moments.weight + problem.penalty.value(
        point.beta
    )
    return gap * point.cost / tame_cost if tame_cost else 0.0


def solve(
    problem: Problem, settings: Settings, start: Array, watchers: Sequence[Watcher]
) -> Result:
    """Minimise by Newton-type steps, in stages that each start from the last.

    Those steps need rows within ε, so a small ε is approached by factors of ten. They
    also compare costs, so outliers are moved to within `reach` of the fit. That leaves
    the optimum where it is, provided that the fit does not follow them. The curvature
    jumps as rows cross ε, which can make a stage end too soon, so the last one is
    repeated until it gains nothing.
    """
    epsilon, rows = cast(float, problem.loss.epsilon), problem.design.source
    narrowest = max(epsilon, EPS * _median(problem, lambda it: np.abs(it.Y[:, 0])))
    theta, scale, margin = start, _usual_residual(problem, start), _WILD**2
    width, curve, is_done = max(narrowest, scale / 10), _Curve(problem), False
    tol = settings.tol or PROMISE / 100
    while True:
        reach = margin * max(scale, width)
        tame = partial(_tamed, theta=theta, reach=reach)
        design = _design_of(rows, tame, problem.design)
        # A wider loss has steeper tails, so the penalty grows with it.
        stage = with_epsilon(problem, width, design, width / epsilon)
        left = settings.max_iter - len(curve.costs)
        aim = None if is_done else tol
        limits = settings._replace(tol=aim, max_iter=left, method="auto")
        result = newton.solve(stage, limits, theta, [curve, *watchers])
        before, after = stage.costs([stage.to_beta(it) for it in (theta, result.theta)])
        theta, result.gap = result.theta, result.gap * epsilon / width
        scale = median_residual(problem, theta)
        if rows.over_chunks(partial(_slopes_differ, tame, theta, width), any):
            width, margin = reach, 10 * margin  # the fit did follow them
        elif width > max(narrowest, _NEGLIGIBLE * scale):
            width = max(narrowest, _narrower(width, scale))
        elif before - after <= tol * after + EPS * stage.null_model[1]:
            is_done = reach <= _WILD * margin * max(scale, width)
        is_over = result.status == Status.STOPPED or result.n_iter >= left
        if is_over or (is_done and settings.tol is not None):
            break
    result.costs, result.updates = curve.costs, len(curve.costs)
    if settings.tol is None:
        result.status = Status.STOPPED
    elif not is_done and result.status != Status.STOPPED:
        gap = huber_gap(problem, problem.evaluate(problem.to_beta(theta)))
        result.gap, is_near = min(gap, curve.costs[-1]), gap <= tol * curve.costs[-1]
        result.status = Status.CONVERGED if is_near else Status.OUT_OF_ITERATIONS
    return result


def _narrower(width: float, residual: float) -> float:
    """Take a tenth of the width or of the usual residual, whichever is the smaller.

    But the width never falls by more than a hundred times in one stage.
    """
    tenth = min(width, residual) / 10
    return max(tenth, width / 100)


def _tamed(rows: Rows, theta: Array, reach: float) -> Rows:
    scores = _scores(rows, theta)[:, None]
    return replace(rows, Y=rows.Y.clip(scores - reach, scores + reach))


def _design_of(rows: Any, tame: Callable[[Rows], Rows], design: Design) -> Design:
    tamed = rows.mapped(tame)
    if rows.can_index and np.array_equal(tamed.Y, rows.Y):
        return design
    return make_design(tamed, design.fit_intercept, gram=False)


def _slopes_differ(
    tame: Callable[[Rows], Rows], theta: Array, epsilon: float, rows: Rows
) -> bool:
    scores, loss = _scores(rows, theta)[None], HuberLoss(epsilon)
    true, seen = (loss.evaluate(scores, r.Y[:, 0])[1] for r in (rows, tame(rows)))
    return not np.array_equal(true, seen)


class _Curve(Watcher):
    """Notes the cost of the problem itself, whatever stage is being solved."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.costs = problem, list[float]()

    def after(self, theta: Array, state: Iterate) -> bool:
        self.costs.append(float(self.problem.costs([self.problem.to_beta(theta)])[0]))
        return False
