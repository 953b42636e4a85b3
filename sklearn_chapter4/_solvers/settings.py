"""How a problem is to be solved: what an estimator's parameters come down to.

That includes whether the first pass over the rows adds up their Gram matrix X'X. With
it, least squares needs no further pass. But it takes a product for each pair of
columns, which is wasted on a solver that would need only a few passes or columns.
"""

from typing import Any, NamedTuple

from .._data.moments import Moments
from .._model.losses import Loss
from .driver import PROMISE, Tolerance

# The most columns for which the matrix costs less than the passes that it saves:
_DESCENT_SIDE = 256  # batch descent, which takes some dozens
_LASSO_SIDE = 500  # one lasso fit, which reads only the columns that it uses
_SPARSE_SIDE = 1000  # conjugate gradients, on sparse data
_LARGEST_SIDE = 4000  # a path, whose strengths all share it
_LONG_COLUMNS = 20  # with so many rows for each, columns are too long to copy instead


class Descent(NamedTuple):
    """The parameters of gradient descent, then where its earlier fits left off."""

    learning_rate: Any
    batch_size: int | None
    sampling: str
    schedule: Any
    decay_steps: float
    power_t: float
    early_stopping: bool
    store_path: bool
    is_stream: bool = False
    t: int = 0  # updates so far
    epoch: int = 0
    seed: int = 0
    seen: Moments | None = None  # of all rows so far, on a stream

    @property
    def is_textbook(self) -> bool:
        return not isinstance(self.learning_rate, str)

    @property
    def is_accelerated(self) -> bool:
        """Whether only the destination matters, so that any way there will do."""
        is_plain = self.is_textbook or self.early_stopping or self.is_stream
        return not is_plain and self.schedule in ("auto", "constant")


class Settings(NamedTuple):
    tol: float | None  # None runs all iterations
    max_iter: int
    method: str = "auto"  # or "cholesky", "svd", "sparse_cg", "lbfgs", "gd"
    n_strengths: int = 1  # how many will be solved on the same data
    quiet: float = PROMISE
    descent: Any = None  # a `Descent`, for "gd"
    takes_shortcuts: bool = True  # False once the final check has found a fit short

    def tolerance(self, null_cost: float) -> Tolerance | None:
        return None if self.tol is None else Tolerance(self.tol, null_cost, self.quiet)


def takes_gram(rows: Any, loss: Loss, has_kinks: bool, settings: Settings) -> bool:
    """`has_kinks` says whether the cost has an L1 term or signs."""
    if not loss.is_quadratic:  # its Hessian weighs the rows anew at each step
        return False
    if settings.method == "gd":
        how = settings.descent
        if how is None or how.is_stream or rows.n_features > _DESCENT_SIDE:
            return False
        # Batches need it only for the cost after each epoch, which it makes free.
        return how.batch_size is None or rows.n_features <= 10 * settings.max_iter
    if not (rows.can_index and rows.is_tall):
        return rows.is_tall
    if not has_kinks:
        return factorises(rows, settings)
    if rows.is_sparse:
        return not _is_large_sparse(rows, 1)
    if settings.n_strengths > 1:
        return rows.n_features <= _LARGEST_SIDE
    return rows.n_features <= max(_LASSO_SIDE, rows.n_rows / _LONG_COLUMNS)


def factorises(rows: Any, settings: Settings) -> bool:
    """Whether ridge is solved in closed form, and not by conjugate gradients."""
    if settings.method == "auto":
        return not _is_large_sparse(rows, settings.n_strengths)
    return settings.method != "sparse_cg"


def _is_large_sparse(rows: Any, n_strengths: int) -> bool:
    if rows is None or not rows.can_index:
        return False
    # A factorisation costs the cube of its side, and serves all strengths.
    side = min(_SPARSE_SIDE * max(n_strengths / 2, 1) ** (1 / 3), _LARGEST_SIDE)
    return rows.is_sparse and min(rows.X.shape) > side
