"""Stand-ins M for the Hessian H that are easy to solve with, and which one to make.

From the cheapest to the best, M is the diagonal of H; one block that all outputs share;
a block for each output; or H itself. A block comes from a sample of the rows. On sparse
data it may cover only the fullest columns, and leave the others to the diagonal.

Nobody knows beforehand which of them a problem needs. So each may take about as many
multiplications as the products of the last step did, and a hard problem soon earns a
good one. doc/newton.rst has a table of all such rules.
"""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from ..._data.arrays import Array
from ..._model.hessian import Entries
from ..._model.problem import Problem
from ..quadratic.inverse import Inverse, InverseByRows
from .thinning import Thinned

FEW = 3  # products: a step that needs fewer cannot gain from a better preconditioner
NEGLIGIBLE = 2e-3  # a row with less than this share of the mean term is left out
_MAX_ENTRIES = 2**24  # of all blocks together: 128 MB
_FEW_COEFFICIENTS, _MOST_ON_CHUNKS = 25, 1000
_CALLS = 4e6  # multiplications that take as long as the calls to numpy for one matrix
# Dense blocks run at the processor's full speed. These wait on memory, and each of
# their multiplications counts for so many: a product with X, one with a sparse X, and
# a sparse block.
_PRODUCT, _SPARSE_PRODUCT, _SPARSE_BLOCK = 8, 24, 100
# A block needs so many rows for each of its terms. Sparse rows hold few terms each.
_ROWS_PER_TERM, _SPARSE_ROWS_PER_TERM = 4, 16
_DRAW = 500  # multiplications that take as long as giving one row its chance
_SPARE = 0.1  # a share of the work, which may go into more rows than those


class Blocks(IntEnum):
    NONE, SHARED, EACH, JOINT = range(4)


def is_small(problem: Problem, size: int) -> bool:
    """Whether the Hessian of so many coefficients is as quick as a few products."""
    if problem.design.rows is None:  # on chunks, the number of passes is what counts
        return size <= _MOST_ON_CHUNKS
    multiplications = (problem.design.moments.n_rows + size) * size**2
    return size <= _FEW_COEFFICIENTS or multiplications <= _CALLS


def n_sampled(problem: Problem, side: int, work: float = 0.0) -> int:
    """Return the rows for a block, which are more if `work` allows."""
    rows = problem.design.rows
    is_sparse = rows is not None and rows.is_sparse and not rows.is_nearly_dense
    least = side * (_SPARSE_ROWS_PER_TERM if is_sparse else _ROWS_PER_TERM)
    return int(min(max(least, _SPARE * work / side**2), problem.design.moments.n_rows))


def work_of(problem: Problem, n_rows: int, n_products: float) -> float:
    """Return the multiplications of some products with H, on so many rows."""
    if (rows := problem.design.rows) is None:
        return np.inf  # a block is one pass over the chunks, as a product is
    # Reading an entry of X takes as long as using it for three more outputs.
    per_row = rows.entries_per_row * (problem.shape[1] + 3)
    per_row *= _SPARSE_PRODUCT if rows.is_sparse else _PRODUCT
    return n_products * (n_rows * per_row + _CALLS / 4)


class Preconditioner:
    """Calling it returns M⁻¹ r, for an r that is shaped like beta."""

    def __init__(
        self,
        problem: Problem,
        thinned: Thinned,
        blocks: Blocks,
        n_terms: int,
        work: float,
    ) -> None:
        """The blocks cover `n_terms` terms."""
        (q, K), l2 = problem.shape, problem.penalty.l2
        self.quality, self.blocks = (n_terms, blocks), blocks
        self.covers_all = n_terms == q
        self.work_of_a_call = 2 * K * n_terms * min(n_terms, thinned.n_rows)
        self.is_whole = self.covers_all and (K == 1 or blocks == Blocks.JOINT)
        self.terms = np.arange(q) if self.covers_all else _fullest(problem, n_terms)
        if not self.covers_all:
            self.diagonal = problem.definite_diagonal(thinned.hessian.diagonal()) + l2

        added = l2[self.terms, 0]
        self.inverses: list[Inverse | InverseByRows] = []
        if blocks == Blocks.JOINT:
            sample = thinned.sample(n_sampled(problem, K * n_terms, work))
            entries = Entries(np.arange(K).repeat(n_terms), np.tile(self.terms, K))
            H = problem.definite_matrix(sample.hessian, entries)
            self.inverses.append(Inverse(H, np.tile(added, K)))
        elif blocks != Blocks.NONE:
            groups = [slice(k, k + 1) for k in range(K)]
            groups = groups if blocks == Blocks.EACH else [slice(None)]
            for outputs in groups:
                part = thinned.of_outputs(outputs) if K > 1 else thinned
                part = part.without_flat_rows(NEGLIGIBLE)
                part = part.sample(n_sampled(problem, n_terms, work / len(groups)))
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
        u, K = np.asarray(u, np.float64), u.shape[1]
        return u if K == 1 else u - u @ np.full((K, 1), 1 / K)

    def _solve_blocks(self, r: Array) -> Array:
        if self.blocks == Blocks.JOINT:
            return self.inverses[0](r.T.ravel()).reshape(-1, len(r)).T
        if self.blocks == Blocks.EACH:
            pairs = zip(self.inverses, r.T, strict=True)
            return np.transpose([inverse(column) for inverse, column in pairs])
        return self.inverses[0](r)


def affordable(problem: Problem, n_rows: int, work: float) -> tuple[int, Blocks]:
    """Return the best terms and blocks that take no more than `work`."""
    (q, K), rows = problem.shape, problem.design.rows
    is_sparse = rows is not None and rows.is_sparse

    def fits(side: int, count: int = 1) -> bool:
        """A block is A'A, or A A' if that is smaller, for a sample A of the rows."""
        height = min(n_sampled(problem, side), n_rows)
        short = side if is_sparse or side > q else min(side, height)
        per_row = short * side
        if is_sparse:  # only pairs of non-zeros are multiplied
            non_zeros = (rows.entries_per_row + 1) * max(side // q, 1)
            per_row = min(per_row, _SPARSE_BLOCK * non_zeros**2)
        each = height * per_row + short**3 / 3 + _DRAW * n_rows + _CALLS
        return count * each <= work and count * short * side <= _MAX_ENTRIES

    if K > 1 and fits(K * q):
        return q, Blocks.JOINT
    if K > 1 and fits(q, count=K):
        return q, Blocks.EACH
    n_terms = q
    while n_terms > 1 and not fits(n_terms):
        n_terms = n_terms // 2 if is_sparse else 0
    return (n_terms, Blocks.SHARED) if n_terms > 1 else (0, Blocks.NONE)


def _fullest(problem: Problem, count: int) -> Array:
    """Return the intercept and the sparse columns with the most non-zeros.

    Those are the measurements and the common words, which are the most correlated.
    """
    if not count:
        return np.zeros(0, np.intp)
    X = problem.design.rows.X
    counts = np.bincount(X.indices, minlength=X.shape[1])
    return np.append(0, 1 + np.sort(np.argsort(-counts, kind="stable")[: count - 1]))
