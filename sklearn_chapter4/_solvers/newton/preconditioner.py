"""Stand-ins M for the Hessian H that are easy to solve with, and which one to make.

From the cheapest to the best, M is the diagonal of H; one block that all outputs share;
a block for each output; or H itself. A block comes from a sample of the rows. On sparse
data it may cover only the fullest columns, and leave the others to the diagonal.

Nobody knows beforehand which of them a problem needs. So each may take about as much
work as the products of the last step did, and a hard problem soon earns a good one.
"""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from ..._data.arrays import Array
from ..._model.hessian import Entries, Hessian
from ..._model.problem import Problem, once_for_all_strengths
from ..quadratic.inverse import Inverse, InverseByRows
from .thinning import Thinned

FEW = 3  # products: a step that needs fewer cannot gain from a better preconditioner
NEGLIGIBLE = 2e-3  # a row with less than this share of the mean term is left out
_MAX_ENTRIES = 2**24  # of all blocks together: 128 MB
_ROWS_PER_SIDE = 4  # a block from fewer rows for each of its terms is a poor one
# Most directions of X vary far less than its columns do, since a few common ones take
# the variance. So beside the penalty, the diagonal of the loss counts for this share.
_UNSHARED = 0.03


class Blocks(IntEnum):
    NONE, SHARED, EACH, JOINT = range(4)


class Work:
    """Counts of multiplications, as in a product of two large matrices.

    A multiplication that waits on memory counts for 5 of those, one with a sparse index
    for 15, an entry that numpy makes and reads again for 50, and a round of calls from
    Python for 2 million. A pass over chunks is a thousand such rounds.
    """

    def __init__(self, problem: Problem, n_rows: int) -> None:
        rows, (q, K) = problem.design.rows, problem.shape
        self.n_rows, self.calls = n_rows, 2e9 if rows is None else 2e6
        self.can_sample = rows is not None
        self.sampling = 4 * self.calls * self.can_sample  # to draw and copy a sample
        self.is_sparse = rows is not None and rows.is_sparse
        self.filled = rows.entries_per_row + 1 if self.is_sparse else q
        each_row = (15 if self.is_sparse else 5) * self.filled * (K + 3) + 100 * K
        self.product = self.calls + n_rows * each_row + 100 * q * K  # of H and a vector

    def n_sampled(self, side: int, n_outputs: int = 1) -> int:
        """Return how many rows a block gets, which is more if they are cheap."""
        cheap = self.product / 3 / self._each_row(side, n_outputs)
        count = int(max(_ROWS_PER_SIDE * side, cheap))
        return count if self.can_sample and 2 * count < self.n_rows else self.n_rows

    def block(self, side: int, n_rows: int, n_outputs: int = 1) -> float:
        """To add up a block over some rows and factorise it."""
        factorising = side**2 * (side / 3 + 100)
        return self.calls + n_rows * self._each_row(side, n_outputs) + factorising

    def is_cheap(self, side: int, n_outputs: int, n_products: int = FEW) -> bool:
        """Whether a block from all the rows takes no more than some products."""
        is_quick = self.block(side, self.n_rows, n_outputs) <= n_products * self.product
        return is_quick and side**2 <= _MAX_ENTRIES

    def _each_row(self, side: int, n_outputs: int) -> float:
        dense, filled = side * (side + 50), self.filled * n_outputs
        return min(dense, 100 * filled * (filled + 10)) if self.is_sparse else dense


def diagonal_of(problem: Problem, hessian: Hessian) -> Array:
    """Return about the diagonal of the loss's Hessian, and never zero."""
    curvatures = hessian.mean_curvatures
    least = 1e-8 * (curvatures.max() or problem.usual_curvature)
    # A term that is left out has no gradient either, so any curvature will do.
    variances = problem.variances + (problem.variances == 0)
    return variances * np.maximum(curvatures, least)


class Preconditioner:
    """Calling it returns M⁻¹ r, for an r that is shaped like beta."""

    def __init__(
        self, problem: Problem, thinned: Thinned, blocks: Blocks, n_terms: int
    ) -> None:
        """The blocks cover `n_terms` terms."""
        (q, K), l2 = problem.shape, problem.penalty.l2
        self.quality, self.blocks = (n_terms, blocks), blocks
        self.covers_all = n_terms == q
        self.terms = np.arange(q) if self.covers_all else _fullest(problem, n_terms)
        if not self.covers_all:
            self.diagonal = _UNSHARED * diagonal_of(problem, thinned.hessian) + l2
        self.balance = np.eye(K) - 1 / K if K > 1 else None

        added, work = l2[self.terms, 0], Work(problem, thinned.n_rows)
        self.inverses: list[Inverse | InverseByRows] = []
        if blocks == Blocks.JOINT:
            sample = thinned.sample(work.n_sampled(K * n_terms, K))
            entries = Entries(np.arange(K).repeat(n_terms), np.tile(self.terms, K))
            H = problem.definite_matrix(sample.hessian, entries)
            self.inverses.append(Inverse(H, np.tile(added, K)))
        elif blocks != Blocks.NONE:
            groups = [slice(k, k + 1) for k in range(K)]
            for outputs in groups if blocks == Blocks.EACH else [slice(None)]:
                part = thinned.of_outputs(outputs) if K > 1 else thinned
                part = part.without_flat_rows(NEGLIGIBLE)
                part = part.sample(work.n_sampled(n_terms))
                self.inverses.append(self._inverse(problem, part, added))
        self.is_sharp = all(inverse.is_sharp for inverse in self.inverses)

    def _inverse(
        self, problem: Problem, part: Thinned, added: Array
    ) -> Inverse | InverseByRows:
        hessian, terms = part.hessian, self.terms
        if self.covers_all and part.lengths is not None and part.n_rows < terms.size:
            A = hessian.root()
            # Woodbury's identity subtracts, and would lose a diagonal any smaller.
            least = np.finfo(A.dtype).resolution ** 0.7 * np.einsum("ij,ij->j", A, A)
            is_faithful = (added[1:] >= least[1:]).all()
            if is_faithful or terms.size**2 > _MAX_ENTRIES:
                least = least + problem.least_curvatures
                return InverseByRows(A, np.maximum(added, least))
        H = problem.definite_matrix(hessian, Entries(0 * terms, terms))
        return Inverse(H, added)

    def __call__(self, r: Array) -> Array:
        if self.covers_all:
            u = self._solve_blocks(r)
        else:
            u = r / self.diagonal
            if self.inverses:
                u[self.terms] = self._solve_blocks(r[self.terms])
        # A constant that is added to all classes changes nothing, so none is.
        return np.asarray(u, np.float64) if self.balance is None else u @ self.balance

    def _solve_blocks(self, r: Array) -> Array:
        if self.blocks == Blocks.JOINT:
            return self.inverses[0](r.T.ravel()).reshape(-1, len(r)).T
        if self.blocks == Blocks.EACH:
            pairs = zip(self.inverses, r.T, strict=True)
            return np.transpose([inverse(column) for inverse, column in pairs])
        return self.inverses[0](r)


def affordable(problem: Problem, n_rows: int, n_products: float) -> tuple[int, Blocks]:
    """Return the best terms and blocks that take no more work than so many products."""
    (q, K), work = problem.shape, Work(problem, n_rows)

    def fits(n_terms: int, blocks: Blocks) -> bool:
        joined = K if blocks == Blocks.JOINT else 1  # the outputs in one block
        count = K if blocks == Blocks.EACH else 1
        side = joined * n_terms
        n_sampled = work.n_sampled(side, joined)
        shape = side, n_sampled
        if joined == 1 and n_terms == q and n_sampled < side and not work.is_sparse:
            shape = shape[::-1]  # by rows
        each = work.block(*shape, joined) + work.sampling
        is_quick = count * each <= n_products * work.product
        return is_quick and count * side * shape[0] <= _MAX_ENTRIES

    kinds = [Blocks.JOINT, Blocks.EACH, Blocks.SHARED] if K > 1 else [Blocks.SHARED]
    for blocks in kinds:
        if fits(q, blocks):
            return q, blocks
    n_terms = q // 2 if work.is_sparse else 0
    while n_terms > 1 and not fits(n_terms, Blocks.SHARED):
        n_terms //= 2
    return (n_terms, Blocks.SHARED) if n_terms > 1 else (0, Blocks.NONE)


def _fullest(problem: Problem, count: int) -> Array:
    """Return the intercept and the sparse columns with the most non-zeros.

    Those are the measurements and the common words, which are the most correlated.
    """
    if not count:
        return np.zeros(0, np.intp)
    return np.append(0, np.sort(_terms_by_fullness(problem)[: count - 1]))


@once_for_all_strengths
def _terms_by_fullness(problem: Problem) -> Array:
    X = problem.design.rows.X
    counts = np.bincount(X.indices, minlength=X.shape[1])
    return 1 + np.argsort(-counts, kind="stable")
