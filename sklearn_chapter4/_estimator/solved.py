"""The regressors whose fit is one call of a solver: least squares and the GLMs."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin

from .._data.arrays import Array
from .._data.design import Compressed, Design
from .._data.factor import compress, merge
from .._data.moments import Moments, require_room_for_gram
from .._data.threads import threads_for
from .._model.problem import Problem
from .._solvers.dispatch import solve
from .._solvers.settings import Settings
from .base import LinearRegressor, fit_method, theta_of
from .callbacks import reporting
from .docs import shared_docs
from .inputs import n_dimensions, targets_for
from .objective import Objective
from .parameters import own_parameter
from .repeats import are_same_rows
from .warnings import warn, warn_if_short


class SolvedRegressor(LinearRegressor):
    """Subclasses give the objective, solver settings and other fitted attributes."""

    _solver_settings: Callable[..., Settings]

    @shared_docs
    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        {X}
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Targets. ``GLMRegressor`` takes one: counts, rates or amounts, which are
            zero or more, and above zero for the gamma family.
        {sample_weight}

        {self}
        """
        y = targets_for(self, y)
        rows = self._read(X, y, sample_weight)
        self.__dict__.pop("_stream", None)  # which `partial_fit` may have begun
        objective = self._objective()
        with threads_for(rows):
            design = objective.design(rows, self._solver_settings())
            return self._solve(objective, design, n_dimensions(y))

    def _solve(self, objective: Objective, design: Design, y_ndim: int) -> Self:
        if (n_alphas := np.size(objective.alpha)) not in (1, design.n_targets):
            raise ValueError(
                f"alpha has {n_alphas} entries, but y has {design.n_targets} "
                "targets. Pass one alpha, or one for each target."
            )
        settings = self._solver_settings()
        shaped = partial(self._shaped, y_ndim=y_ndim)
        problem = objective.problem(design)
        steps, start = settings.max_iter * design.n_targets, self._start(problem)
        self._keep_spread(design.moments)
        with reporting(self, steps, shaped) as watchers:
            result = solve(problem, settings, start, watchers)
            self._set(shaped(result.theta))
            self._set(self._details(result, design))
        warn_if_short(self, [result])
        return self

    def _path_settings(self) -> Settings:
        return self._solver_settings()._replace(method="auto")

    def _start(self, problem: Problem) -> Array | None:
        """Return the last fit's theta for a warm start or a stream, if it is of use."""
        is_warm = own_parameter(self, "warm_start") or hasattr(self, "_stream")
        if not (is_warm and hasattr(self, "coef_")):
            return None
        theta = theta_of(self)
        theta[0] *= self.fit_intercept
        # The optimum does not depend on the start, so one that does not fit is dropped.
        return theta if theta.shape == problem.shape else None


class LeastSquaresModel(MultiOutputMixin, SolvedRegressor):
    """These can be solved from the moments of the rows alone, and so can stream."""

    _stream: dict[str, Any]  # the fields of the moments of all chunks so far

    @shared_docs
    @fit_method
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add a chunk of rows. The model then equals `fit` on all chunks so far.

        A chunk that holds all the rows so far, in any order, is not counted again.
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
        rows = self._read(
            X, y, sample_weight, reset=not seen, may_be_weightless=bool(seen)
        )
        if not rows.is_empty:
            require_room_for_gram(rows.n_features)
            seen.append(rows.over_chunks(compress, merge))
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
        moments = seen[0] if are_same_rows(seen[0], seen[-1]) else merge(seen)
        self._stream = asdict(moments)
        design = Compressed(moments, self.fit_intercept)
        return self._solve(self._objective(), design, n_dimensions(y))
