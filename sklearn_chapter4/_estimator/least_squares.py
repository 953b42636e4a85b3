"""The base of the regressors that can be solved from moments, and so can stream."""

from abc import ABC, abstractmethod
from dataclasses import asdict
from functools import partial
from typing import Any, Self

from sklearn.base import MultiOutputMixin

from .._data.chunked import ChunkedRows
from .._data.design import Compressed, Design
from .._data.factor import compress, merge
from .._data.moments import Moments
from .._data.prepare import AnyRows, make_design, threads_for
from .base import LinearRegressor, fit_method
from .callbacks import reporting
from .docs import shared_docs
from .driver import warn, warn_if_short
from .inputs import n_dimensions, read_all_rows, read_rows
from .penalised import Solution, Solver


class LeastSquaresModel(MultiOutputMixin, LinearRegressor, ABC):
    """Subclasses say which design they want, and how to solve it."""

    _advice = "Raise max_iter or tol."
    positive: bool
    _stream: dict[str, Any]  # the fields of the moments of all chunks so far

    @shared_docs
    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        {X}
        {Y}
        {sample_weight}

        {self}
        """
        rows = read_rows(self, X, y, sample_weight)
        self.__dict__.pop("_stream", None)
        with threads_for(rows):
            design = make_design(
                rows, self.fit_intercept, compress=self._wants_moments(rows)
            )
            return self._fit_design(design, X, y, sample_weight)

    @shared_docs
    @fit_method
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add a chunk of rows. The model then equals `fit` on all chunks so far.

        The estimator keeps two matrices of features x features, whatever the number
        of rows. `fit` keeps none, so after it this starts a new stream and warns.

        Parameters
        ----------
        {X}
        {Y}
        {sample_weight}

        {self}
        """
        seen = [Moments(**self._stream)] if hasattr(self, "_stream") else []
        rows = read_all_rows(
            self, X, y, sample_weight, reset=not seen, may_be_weightless=bool(seen)
        ).without_zero_weights()
        if isinstance(rows, ChunkedRows):
            seen.append(rows.measure(gram=True))
        elif rows.n_rows:
            seen.append(compress(rows))
        before, now = (m.mean.size - m.n_features for m in (seen[0], seen[-1]))
        if now != before:
            raise ValueError(
                f"y has {now} targets, but earlier chunks had {before}. Pass the same "
                "targets every time, or clone the estimator to start again."
            )
        if hasattr(self, "coef_") and not hasattr(self, "_stream"):
            warn(
                "partial_fit after fit starts a new stream: the rows given to fit are "
                "forgotten. Use partial_fit for every chunk to keep them all.",
                UserWarning,
            )
        moments = merge(seen)
        self._stream = asdict(moments)
        design = Compressed(moments, self.fit_intercept)
        return self._fit_design(design, X, y, sample_weight)

    def _fit_design(self, design: Design, X: Any, y: Any, sample_weight: Any) -> Self:
        solver, shaped = self._solver(), partial(self._shaped, y_ndim=n_dimensions(y))
        penalty = self._penalty(self._l1_ratio, design.moments)
        alpha, start = self._mean_loss_alpha(design), self._start(design)
        steps = solver.max_iter * design.n_targets
        with reporting(self, X, y, sample_weight, steps) as progress:
            solution = solver.solve(design, penalty, alpha, start, progress, shaped)
            self._set(shaped(solution.coef, solution.intercept))
            self._set(self._details(solution, design))
        warn_if_short(self, solution.runs, self._advice)
        return self

    @property
    def _l1_ratio(self) -> float:
        return getattr(self, "l1_ratio", 0.0)

    def _start(self, design: Design) -> Any:
        return None

    @abstractmethod
    def _solver(self) -> Solver: ...

    @abstractmethod
    def _wants_moments(self, rows: AnyRows) -> bool: ...

    @abstractmethod
    def _mean_loss_alpha(self, design: Design) -> Any:
        """Return the penalty's strength on a mean loss: one value, or one a target."""

    @abstractmethod
    def _details(self, solution: Solution, design: Design) -> dict[str, Any]:
        """Return the fitted attributes other than the model itself."""
