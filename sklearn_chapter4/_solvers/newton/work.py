"""How long the parts of a Newton-like method take, so that it can weigh them.

Times are in nanoseconds on a typical core. Only their ratios matter, and only to speed.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

# Speed: each is fitted to profiles of the classifier on iris, digits, letter and
# news20.
_CALLS = {"table": 50e3, "blocks": 100e3, "chunks": 5e6}  # Python's share of a gradient
_READ = 0.25  # an entry of a dense matrix, there and back
_THIN_PRODUCT = 0.085  # the same, for each output
_SPARSE_PRODUCT = 1.0  # a non-zero, for each output and once more for its index
_SPARSE_GRAM = 8.0  # a product of two non-zeros in scipy's sparse Z'Z
_ELEMENTWISE = 2.0  # an entry of an array that numpy makes and reads again
_GRAM = 0.02  # an entry of A A', for each column of A
_LOSS = 4.0  # an exponential and its sums
_PASSES_A_SAMPLE = 2  # to find the slopes again, and to choose rows by them
_STEP = 20.0  # an entry of beta, in the sums of one L-BFGS step

# Speed: a Hessian of this side takes no longer than its calls (L1 on cancer). On sparse
# data every step visits all rows, and a rare column adds little to that (news20).
_SPARE, _ROWS_PER_SPARE = 40, 40

# A Hessian from fewer rows than this many times its side is a poor one.
_ROWS_PER_SIDE = 4
_MAX_SAMPLE_ENTRIES = 2**20  # unless that many rows take more
_MAX_EFFORT = 4


@dataclass(frozen=True)
class Work:
    n_rows: int
    n_terms: int
    n_outputs: int
    non_zeros: float | None = None  # in a row, if the data is sparse
    place: str = "table"

    @cached_property
    def gradient(self) -> float:
        K = self.n_outputs
        row = self.n_terms * (_READ + _THIN_PRODUCT * K)
        if self.non_zeros is not None:
            row = self.non_zeros * _SPARSE_PRODUCT * (1 + K)
        row += _LOSS * (K + 3)
        return _CALLS[self.place] + self.n_rows * row + _STEP * self.n_terms * K

    @property
    def spare(self) -> int:
        """How many more coefficients an L1 method can take on at next to no cost."""
        return _SPARE + (self.non_zeros is not None) * self.n_rows // _ROWS_PER_SPARE

    def sample_size(self, side: int, n_hessians: int = 1, effort: int = 1) -> int:
        """Return how many rows a Hessian gets: at least what a gradient's time buys."""
        affordable = self.gradient / (n_hessians * _gram(side, 1))
        n_rows = max(_ROWS_PER_SIDE * side, min(affordable, _MAX_SAMPLE_ENTRIES / side))
        # A sample is copied together, while all rows can be added up block by block.
        is_saving = 2 * effort * n_rows < self.n_rows and effort <= _MAX_EFFORT
        return int(effort * n_rows) if is_saving and not self.non_zeros else self.n_rows

    def lasso_step(self, side: int) -> float:
        """One step of proximal Newton, on a Hessian that is already there."""
        return self.gradient + _cholesky(side)

    def hessian(self, side: int, n_rows: int) -> float:
        """To add up a Hessian and factorise it."""
        sums = _gram(side, n_rows)
        if self.non_zeros is not None:
            in_a_row = min(self.non_zeros * self.n_outputs, side)
            sums = n_rows * in_a_row**2 * _SPARSE_GRAM
        return self.visit + sums + _cholesky(side)

    def class_blocks(self, n_rows: int) -> float:
        q, choosing = self.n_terms, self.n_rows * _LOSS
        each = _CALLS["table"] + choosing + _gram(q, n_rows) + 2 * _cholesky(q)
        return self.visit + self.n_outputs * each

    def low_rank(self, rank: int) -> float:
        each = _CALLS["table"] + _gram(rank, self.n_terms) + _cholesky(rank)
        return self.n_outputs * each

    @property
    def kernel(self) -> float:
        """To find the inner products of the rows, and factorise them."""
        sums = _gram(self.n_rows, self.n_terms)
        if self.non_zeros is not None:
            sums = self.n_rows**2 * self.non_zeros  # rows share about a tenth of these
        return sums + _cholesky(self.n_rows)

    @property
    def visit(self) -> float:
        """A table knows its slopes. Elsewhere it takes a pass to find them again."""
        return (
            _CALLS["table"]
            if self.place == "table"
            else _PASSES_A_SAMPLE * self.gradient
        )


def _gram(side: int, length: int) -> float:
    return length * side * (side * _GRAM + _ELEMENTWISE)


def _cholesky(side: int) -> float:
    return _gram(side, side) / 2
