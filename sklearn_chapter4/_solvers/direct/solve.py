"""Least squares and ridge: by a factorisation, or iteratively on large sparse data."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..._data.arrays import Array, reciprocal
from ..._model.penalty import Penalty
from ..._model.problem import LeastSquares
from ..conjugate_gradient import conjugate_gradient
from ..driver import Iterate, Result, Status, Tolerance, Watcher
from ..settings import Settings, factorises
from ..targets import solve_each
from .ridge import solve_from_spectrum, solve_ridge
from .spectrum import Spectrum, decompose

_ENTRIES_AT_ONCE = 2**20  # of a path's solutions: 8 MB, however many targets there are
# Unscaled, the steps multiply by at most the ratio of the columns' lengths. Up to this
# ratio, that costs less than a scaled run and then an unscaled one for the least norm.
_EVEN_LENGTHS = 4


def spectrum_of(problem: LeastSquares) -> Spectrum:
    """Return the decomposition that serves every strength, computing it only once."""
    if "spectrum" not in problem.shared:
        problem.shared["spectrum"] = decompose(problem.design, problem.unit_penalty.l2)
    return problem.shared["spectrum"]


def solve(
    problem: LeastSquares,
    settings: Settings,
    start: Array | None,
    watchers: Sequence[Watcher],
) -> Result:
    design, (l1, l2, _) = problem.design, problem.unit_penalty
    if not factorises(design.source, settings):
        tol = (settings.tol or 0.0) * _share_at_stake(problem)
        return _iterate(problem, settings._replace(tol=tol), start, watchers)
    alphas = np.full(design.n_targets, problem.strength, dtype=np.float64)
    if "spectrum" in problem.shared and alphas.all():
        return solve_from_spectrum(design, spectrum_of(problem), l2, alphas)
    # Without a penalty, its shape still picks among equally good solutions.
    l2 = l1**2 if l1.any() else l2
    return solve_ridge(design, l2, alphas, cholesky=settings.method != "svd")


def _share_at_stake(problem: LeastSquares) -> float:
    """Return about how much of the cost the coefficients can remove, at the least.

    Under a heavy penalty that is little, and a cost close to the optimum would say
    nothing of the coefficients. Each degree of freedom explains 1 / m even of noise.
    """
    variances = problem.design.norms**2
    l2 = np.max(problem.strength) * problem.unit_penalty.l2
    freedom = variances @ reciprocal(variances + l2)
    return min(freedom / problem.design.moments.n_rows, 1.0)


def _iterate(
    problem: LeastSquares,
    settings: Settings,
    start: Array | None,
    watchers: Sequence[Watcher] = (),
) -> Result:
    def scaled(k: int, penalty: Penalty, w: Array, _: Tolerance) -> Iterator[Iterate]:
        return conjugate_gradient(problem.design, k, penalty.l2, w)

    def plain(k: int, penalty: Penalty, w: Array, _: Tolerance) -> Iterator[Iterate]:
        return conjugate_gradient(problem.design, k, penalty.l2, w, scaled=False)

    lengths = problem.design.norms[problem.design.norms > 0]
    is_even = lengths.max(initial=0) <= _EVEN_LENGTHS * lengths.min(initial=np.inf)
    if is_even and not np.any(problem.strength):
        return solve_each("sparse_cg", plain, problem, settings, None, watchers)
    result = solve_each("sparse_cg", scaled, problem, settings, start, watchers)
    if np.all(problem.strength):
        return result
    # Unscaled steps find the solution of least norm, if they get there at all.
    limit = 10 * max(part.n_iter for part in result.targets) + 100
    settings = settings._replace(max_iter=min(limit, settings.max_iter))
    other = solve_each("sparse_cg", plain, problem, settings, None)
    return other if other.status == Status.CONVERGED else result


def path(
    problem: LeastSquares, strengths: Array, settings: Settings, start: Array | None
) -> Iterator[Result]:
    if factorises(problem.design.source, settings):
        step = max(_ENTRIES_AT_ONCE // (problem.shape[0] * problem.shape[1]), 1)
        for first in range(0, strengths.size, step):
            coefs = spectrum_of(problem).coefs(strengths[first : first + step])
            yield Result(problem.with_intercept(coefs), "svd")
        return
    theta = start
    for strength in strengths:
        result = _iterate(problem.at(strength), settings, theta)
        theta, result.theta = result.theta, result.theta[None]
        yield result
