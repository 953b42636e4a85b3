"""A smooth loss without a closed form: L-BFGS, or proximal Newton under an L1 term."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._data.prepare import AnyRows
from ..._model.losses import Loss
from ..._model.penalty import Penalty
from ..._model.problem import Problem
from ..direct.ranges import least_variance
from ..driver import Watcher, drive
from ..result import Result
from ..settings import Settings
from .lbfgs import lbfgs, whitening_price
from .proximal import proximal_newton


def wants_gram(rows: AnyRows, loss: Loss, has_kinks: bool, settings: Settings) -> bool:
    """Whitening that is wanted from the start shares the first pass."""
    n_rows = 10**9 if rows.in_memory is None else rows.n_rows
    return not has_kinks and not whitening_price(n_rows, rows.n_features, 1)


def starting_beta(problem: Problem, start: Array | None) -> Array:
    """Return the start, without the parts that no gradient would ever move."""
    if start is None:
        return problem.null_model[0]
    beta = problem.to_beta(start) * (problem.variances > 0)
    if problem.loss.n_outputs > 1:
        beta -= beta.mean(axis=1, keepdims=True) * (problem.penalty.l1 == 0)
    return beta


def solve(
    problem: Problem,
    settings: Settings,
    start: Array | None = None,
    watchers: Sequence[Watcher] = (),
) -> Result:
    beta, tolerance = (
        starting_beta(problem, start),
        settings.tolerance(problem.null_model[1]),
    )
    if settings.method == "auto" and problem.has_l1:
        method, states = "proximal Newton", proximal_newton(problem, beta, tolerance)
    else:
        whiten = settings.method != "gd"
        method, states = "L-BFGS", lbfgs(problem, beta, tolerance, whiten=whiten)
    return drive(
        method, states, settings.max_iter, tolerance, watchers, problem.to_theta
    )


def path(problem: Problem, strengths: Array, settings: Settings) -> Iterator[Result]:
    theta = None
    for strength in strengths:
        result = solve(problem.at(strength), settings, theta)
        theta, result.theta = result.theta, result.theta[None]
        yield result


def strength_range(problem: Problem, settings: Settings) -> tuple[float, float]:
    """Return strengths that shrink everything, and almost nothing, in any units.

    Under an L1 term, the first is the least that keeps every penalised feature at zero.
    """
    design, (l1, l2, _) = problem.design, problem.unit_penalty
    if not l1.any():
        if not (total := design.norms**2 @ reciprocal(l2)):
            return 1.0, 1e-3  # every strength gives the same model
        return total, 1e-5 * least_variance(design, l2)
    beta = problem.null_model[0]
    if not l1.all():  # unpenalised features explain what they can before others enter
        blocked = Penalty(np.where(l1 > 0, 2 * design.norms + 1e-300, 0.0), 0 * l2)
        only_free = Problem(design, problem.loss, blocked)
        beta = problem.to_beta(solve(only_free, settings).theta)
    pull = np.abs(problem.at(0.0).evaluate(beta).gradient[1:]).max(axis=1)
    if (high := float((pull * reciprocal(l1)).max())) <= 0:
        return 1.0, 1e-3
    strongest = (pull * reciprocal(design.norms))[l1 > 0].max()
    harmless = strongest * np.sqrt(least_variance(design, l1**2))
    return high, high * 1e-3 / 10 ** np.floor(np.log10(max(high / harmless, 1.0)))
