"""Send a penalised least-squares problem to the solver that suits it.

Single fits, paths, folds and streams all come through here.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._data.arrays import Array
from .._data.design import Centred, Design
from .._data.prepare import AnyRows, is_tall
from .._data.rows import Rows
from .._model.penalty import Penalty
from .._solvers.conjugate_gradient import conjugate_gradient
from .._solvers.direct.ridge import solve_ridge
from .._solvers.direct.spectrum import decompose
from .._solvers.iterate import Iterate, Tolerance
from .callbacks import SILENT, Progress
from .driver import Run, drive


def is_large_sparse(rows: AnyRows, n_alphas: int) -> bool:
    """Whether conjugate gradients for each alpha beat one factorisation for all."""
    side = min(1000 * max(n_alphas / 2, 1) ** (1 / 3), 4000)
    return isinstance(rows, Rows) and rows.is_sparse and min(rows.X.shape) > side


def wants_moments(rows: AnyRows, *, has_l1: bool, n_alphas: int = 1) -> bool:
    """Whether the Gram matrix of the columns is the cheapest way to the answer."""
    if not isinstance(rows, Rows):
        return True
    if is_large_sparse(rows, 1 if has_l1 else n_alphas):
        return False
    if rows.is_sparse or not has_l1:
        return is_tall(rows, np.inf)
    # One sparse solution needs few columns, unless they are too long to copy.
    return is_tall(rows, 4000 if n_alphas > 1 else max(500, rows.n_rows / 20))


@dataclass
class Solution:
    coef: Array  # (features, targets)
    intercept: Array
    method: str
    runs: list[Run] = field(default_factory=list)  # one for each target, if iterative
    core: Array | None = None


@dataclass(frozen=True)
class Solver:
    """Minimises mean squared error / 2 + alpha * penalty."""

    tol: float
    max_iter: int
    positive: bool = False
    method: str = "auto"  # without L1: or "cholesky", "svd", "sparse_cg"
    n_alphas: int = 1  # that one factorisation could serve

    def is_direct(self, design: Design) -> bool:
        """Whether a problem without L1 is solved by a factorisation."""
        if self.positive or self.method == "sparse_cg":
            return False
        if self.method != "auto" or not isinstance(design, Centred):
            return True
        return not is_large_sparse(design.rows, self.n_alphas)

    def solve(
        self,
        design: Design,
        penalty: Penalty,
        alpha: float | Array,
        start: Array | None = None,
        progress: Progress = SILENT,
        attributes: Callable[[Array, Array], dict[str, Any]] | None = None,
    ) -> Solution:
        """Solve for every target, with one alpha for all or one each.

        `attributes` turns coefficients and intercepts into a model for callbacks.
        """
        alphas = np.full(design.n_targets, alpha, dtype=np.float64)
        is_smooth = not (alphas.any() and penalty.l1.any())
        if is_smooth and self.is_direct(design):
            # Without a penalty, its shape still picks among equally good solutions.
            l2 = penalty.l1**2 if penalty.l1.any() else penalty.l2
            found = solve_ridge(design, l2, alphas, cholesky=self.method != "svd")
            return Solution(found.coef, found.intercept, found.method, core=found.core)
        shape = design.n_features, design.n_targets
        coef = np.zeros(shape) if start is None else start.copy()
        runs = []
        for target in range(design.n_targets):

            def describe(state: Iterate, target: int = target) -> dict[str, Any]:
                assert attributes is not None
                coef[:, target] = state.coef
                return attributes(coef, design.intercepts(coef))

            tolerance = self._tolerance(design, target)
            scaled, w = penalty.times(alphas[target]), coef[:, target].copy()
            if is_smooth and not self.positive:
                states = conjugate_gradient(design, target, scaled.l2, w)
            else:
                solver = self._coordinate_descent(design, target)
                states = solver.iterates(scaled, solver.start_at(w), tolerance)
            run = drive(states, self.max_iter, tolerance, progress, describe)
            if alphas[target] == 0 and not self.positive:
                run = self._with_least_norm(design, target, run)
            coef[:, target] = run.last.coef
            runs.append(run)
        method = "sparse_cg" if is_smooth and not self.positive else "cd"
        return Solution(coef, design.intercepts(coef), method, runs)

    def path(
        self, design: Design, penalty: Penalty, alphas: Array
    ) -> tuple[Array, list[Run]]:
        """Return coefficients of shape (alphas, features, targets), and the runs."""
        is_smooth = not penalty.l1.any()
        if is_smooth and self.is_direct(design):
            return decompose(design, penalty.l2).coefs(alphas), []
        coefs = np.zeros((alphas.size, design.n_features, design.n_targets))
        runs: list[Run] = []
        order = np.argsort(-alphas, kind="stable")
        if alphas.min() == 0 and not self.positive:
            coefs[alphas == 0] = self.solve(design, penalty, 0.0).coef
            order = order[alphas[order] > 0]
        for target in range(design.n_targets):
            solutions = self._follow(design, target, penalty, alphas[order], runs)
            for i, w in zip(order, solutions, strict=True):
                coefs[i, :, target] = w
        return coefs, runs

    def _follow(
        self,
        design: Design,
        target: int,
        penalty: Penalty,
        alphas: Array,
        runs: list[Run],
    ) -> Iterator[Array]:
        """Yield one target's solutions for descending alphas, and add to `runs`."""
        tolerance = self._tolerance(design, target)

        def finish(states: Iterator[Iterate]) -> Array:
            runs.append(drive(states, self.max_iter, tolerance))
            # Only the verdict is kept.
            w, runs[-1].last.coef = runs[-1].last.coef, np.zeros(0)
            return w

        if penalty.l1.any() or self.positive:
            from .._solvers.lasso.path import lasso_path  # imports numba

            solver = self._coordinate_descent(design, target, not penalty.l2.any())
            yield from lasso_path(solver, penalty, alphas, tolerance, finish)
            return
        w = np.zeros(design.n_features)
        for alpha in alphas:
            w = finish(conjugate_gradient(design, target, alpha * penalty.l2, w))
            yield w

    def _tolerance(self, design: Design, target: int) -> Tolerance:
        return Tolerance(self.tol, design.null_errors[target] / 2)

    def _coordinate_descent(
        self, design: Design, target: int, is_path: bool = False
    ) -> Any:
        from .._solvers.lasso.coordinate_descent import (
            CoordinateDescent,  # imports numba
        )

        return CoordinateDescent(design, target, bool(self.positive), is_path)

    def _with_least_norm(self, design: Design, target: int, run: Run) -> Run:
        """Unscaled steps find the solution of least norm, if they get there at all."""
        zeros, tolerance = np.zeros(design.n_features), self._tolerance(design, target)
        states = conjugate_gradient(design, target, zeros, zeros, scaled=False)
        other = drive(states, min(10 * run.n_iter + 100, self.max_iter), tolerance)
        return run if other.fell_short else other
