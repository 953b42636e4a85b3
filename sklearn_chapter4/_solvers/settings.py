"""How a problem is to be solved: what an estimator's parameters come down to."""

from typing import Any, NamedTuple

from .._data.moments import Moments
from .result import PROMISE, Tolerance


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

    def tolerance(self, null_cost: float) -> Tolerance | None:
        return None if self.tol is None else Tolerance(self.tol, null_cost, self.quiet)
