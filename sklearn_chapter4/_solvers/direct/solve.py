"""Least squares and ridge: by a factorisation, or iteratively on large sparse data."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..._data.arrays import MAX_BYTES, Array, reciprocal
from ..._data.design import with_gram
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
# A factorisation takes side³ / 3 multiplications, and a step two for each entry of X,
# each about eight times slower. Even a small factorisation takes as long as 50 steps.
_STEP_WORK, _FEWEST_STEPS = 50, 50
# Ridge on wide sparse data, such as text, often takes no more than 20 steps. On fewer
# rows than this, too little is won when it does.
_MANY_ROWS = 400
_SAME = 1e-4  # solutions this close, for their size, differ only by the tolerance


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
    """Take steps until they have cost as much as a factorisation, and then turn to it.

    Without room for one, or if steps were asked for, they go on until `max_iter`.
    """
    if not _iterates_first(problem, settings):
        return _factorise(problem, settings)
    settings = settings._replace(tol=(settings.tol or 0.0) * _share_at_stake(problem))
    if settings.method != "auto" or not _has_room_to_factorise(problem):
        return _iterate(problem, settings, start, watchers)
    X = problem.design.rows.X
    limit = max(min(X.shape) ** 3 // (_STEP_WORK * (X.nnz + 1)), _FEWEST_STEPS)
    result = _iterate(problem, _at_most(limit, settings), start, watchers)
    return result if result.status <= Status.STOPPED else _factorise(problem, settings)


def _iterates_first(problem: LeastSquares, settings: Settings) -> bool:
    if not factorises(problem.design.source, settings):
        return True
    rows, is_penalised = problem.design.rows, np.all(problem.strength)
    if settings.method != "auto" or rows is None or "spectrum" in problem.shared:
        return False
    is_wide = _MANY_ROWS < rows.n_rows <= rows.n_features
    return bool(rows.is_sparse and is_wide and is_penalised and problem.shape[1] == 1)


def _factorise(problem: LeastSquares, settings: Settings) -> Result:
    design, (l1, l2, _) = problem.design, problem.unit_penalty
    alphas = np.full(design.n_targets, problem.strength, dtype=np.float64)
    if "spectrum" in problem.shared and alphas.all():
        return solve_from_spectrum(design, spectrum_of(problem), l2, alphas)
    if design.gram is None and design.source.is_tall:
        design = with_gram(design)
    # Without a penalty, its shape still picks among equally good solutions.
    l2 = l1**2 if l1.any() else l2
    return solve_ridge(design, l2, alphas, cholesky=settings.method != "svd")


def _has_room_to_factorise(problem: LeastSquares) -> bool:
    """That holds about four arrays, which without a penalty may be as wide as X."""
    side = min(problem.design.rows.X.shape)
    width = side if np.all(problem.strength) else problem.design.n_features
    return 4 * 8 * side * width <= MAX_BYTES


def _at_most(n_steps: int, settings: Settings) -> Settings:
    return settings._replace(max_iter=min(n_steps, settings.max_iter))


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
    if np.all(problem.strength) or result.status != Status.CONVERGED:
        return result
    # Unscaled steps find the solution of least norm, but on uneven columns slowly.
    limit = 10 * max(part.n_iter for part in result.targets) + 100
    shortest = solve_each("sparse_cg", plain, problem, _at_most(limit, settings), None)
    if shortest.status == Status.CONVERGED:
        return shortest
    # If another start leads to the same solution, there is only that one.
    other = solve_each("sparse_cg", scaled, problem, settings, shortest.theta)
    distance = np.linalg.norm(other.theta[1:] - result.theta[1:], axis=0)
    if (distance <= _SAME * np.linalg.norm(result.theta[1:], axis=0)).all():
        return result
    return solve_each("sparse_cg", plain, problem, settings, shortest.theta)


def path(
    problem: LeastSquares, strengths: Array, settings: Settings, start: Array | None
) -> Iterator[Result]:
    if factorises(problem.design.source, settings):
        step = max(_ENTRIES_AT_ONCE // (problem.shape[0] * problem.shape[1]), 1)
        for first in range(0, strengths.size, step):
            coefs = spectrum_of(problem).coefs(strengths[first : first + step])
            yield Result(problem.design.with_intercept(coefs), "svd")
        return
    theta = start
    for strength in strengths:
        result = _iterate(problem.at(strength), settings, theta)
        theta, result.theta = result.theta, result.theta[None]
        yield result
