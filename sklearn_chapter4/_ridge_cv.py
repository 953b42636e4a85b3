"""Ridge regression, with alpha chosen by cross-validation."""

from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin

from ._data.arrays import Array, require_room
from ._data.design import Design
from ._estimator.base import LinearRegressor, fit_method
from ._estimator.choice import (
    BEYOND,
    Curve,
    best_index,
    beyond_edge,
    one_standard_error,
    warn_if_cut_short,
)
from ._estimator.dask import counted, refuse
from ._estimator.docs import shared_docs
from ._estimator.inputs import read_all_rows
from ._estimator.parameters import NON_NEGATIVES, NONE, POSITIVE
from ._estimator.search import AlphaSearch, Search
from ._ridge import ManualRidge
from ._solvers.direct.leave_one_out import leave_one_out
from ._solvers.direct.solve import spectrum_of
from ._solvers.settings import Settings


@shared_docs
class ManualRidgeCV(MultiOutputMixin, LinearRegressor, AlphaSearch):
    """:class:`ManualRidge` with alpha chosen by cross-validation.

    A drop-in for :class:`~sklearn.linear_model.RidgeCV`. Leave-one-out errors are exact
    and come from one decomposition for all alphas; K folds take one each. Leave-one-out
    drops a whole row whatever its weight, and standardises once, on all rows.

    Parameters
    ----------
    alphas : float or array-like, default=None
        The alphas to try. None makes a grid from the data. A grid of your own warns if
        it ends where the error is still falling.
    n_alphas : int, default=100
        The size of the grid that ``alphas=None`` makes.
    {fit_intercept}
    scoring : str or callable, default=None
        What the best alpha maximises. None is the negative mean squared error for
        leave-one-out, and R² for folds. The squared error decides between equal scores.
    cv : int, splitter or iterable of (train, test) indices, default=None
        The folds. None is leave-one-out.
    gcv_mode : {"auto", "svd", "eigen"}, default=None
        Accepted for compatibility. The decomposition is chosen by the shape and the
        conditioning of X, and the result is the same.
    store_cv_results : bool, default=False
        Keep each row's leave-one-out result.
    alpha_per_target : bool, default=False
        Choose an alpha for each target. ``alpha_``, ``best_score_``, ``mse_mean_`` and
        ``mse_std_error_`` then gain a first axis for the targets.
    {penalty_options}
    {alpha_rule}

    Attributes
    ----------
    {coef}
    {search_attributes}
    best_score_ : float
        The score of the chosen alpha.
    cv_results_ : ndarray of shape (n_samples, [n_targets,] n_alphas)
        Each row's weighted squared error, or its prediction if ``scoring`` is given.
        Only with ``store_cv_results``.
    {features_in}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_chapter4 import ManualRidgeCV
    >>> X, y = load_diabetes(return_X_y=True)
    >>> print(ManualRidgeCV([1e-3, 1e-2, 1e-1, 1]).fit(X, y).alpha_)
    0.01
    """

    _rules = {"alphas": POSITIVE | NON_NEGATIVES | NONE}
    _candidate = ManualRidge
    _default_score = "r2"
    _penalises_sum = True
    _advice = "Leave the smallest alphas out of the grid."

    def __init__(
        self,
        alphas: Any = None,
        *,
        n_alphas: int = 100,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
        penalty_weights: Any = None,
        standardize: bool = False,
        alpha_rule: str = "best",
    ) -> None:
        self.alphas = alphas
        self.n_alphas = n_alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target
        self.penalty_weights = penalty_weights
        self.standardize = standardize
        self.alpha_rule = alpha_rule

    @shared_docs
    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose alpha, then fit on all rows.

        Parameters
        ----------
        {X}
        {Y}
        {sample_weight}
        **params : dict
            Metadata for the splitter and the scorer. Needs metadata routing.

        {self}
        """
        rows = read_all_rows(self, X, y, sample_weight)
        self._check_settings()
        self.__dict__.pop("cv_results_", None)
        search = Search(self, rows, (X, y, sample_weight), params)
        with search.running(np.zeros(1), by_folds=self.cv is not None):
            self._require_room_for_alphas(search.whole)
            if self.alphas is None:
                tried = alphas = search.grid(0, self.n_alphas)
            else:  # two more alphas cost next to nothing, and show if the grid is short
                alphas = np.array(self.alphas, dtype=np.float64, ndmin=1)
                tried = np.append(
                    alphas, [alphas.min() / BEYOND, alphas.max() * BEYOND]
                )
            rate = self._by_rows if self.cv is None else self._by_folds
            self._choose(search, alphas, *rate(search, tried, alphas.size))
        return self

    def _solver_settings(self) -> Settings:
        """It iterates only for K folds of large sparse data."""
        count = self.n_alphas if self.alphas is None else np.size(self.alphas)
        return Settings(1e-12, 10_000, "svd" if self.cv is None else "auto", count)

    def _check_settings(self) -> None:
        if self.cv is not None and self.store_cv_results:
            raise ValueError(
                "cv!=None and store_cv_results=True are incompatible: store_cv_results "
                "belongs to leave-one-out. Drop one of them."
            )
        if self.cv is None and self.alphas is not None and not np.all(self.alphas):
            raise ValueError(
                "Leave-one-out needs all alphas to be > 0. Use a small one in place of "
                "0, or pass cv=5."
            )

    def _require_room_for_alphas(self, design: Design) -> None:
        """Each alpha has a value for every direction, target, and row of a tile."""
        moments = design.moments
        shorter_side = min(moments.n_rows, moments.n_features)
        require_room(
            (
                self._solver_settings().n_strengths,
                max(shorter_side, 3 * design.n_targets, 256),
            ),
            "The errors for all alphas",
            "Try fewer alphas.",
        )

    def _choose(self, search: Search, alphas: Array, mse: Curve, scores: Array) -> None:
        """The curves have a row for all targets together, or one for each."""
        beyond, mse = mse.mean[:, alphas.size :], mse.of(np.s_[:, : alphas.size])
        chosen = best_index(scores, mse.mean)
        for k, i in enumerate(chosen if beyond.size else []):
            if further := beyond_edge(alphas, i):
                errors = mse.mean[k, i], beyond[k, int(further > alphas[i])]
                floor = 1e-14 * search.whole.null_errors.min()
                if warn_if_cut_short((alphas[i], further), errors, floor):
                    break
        if self.alpha_rule == "1se":
            rows = zip(*mse, strict=True)
            chosen = np.array([one_standard_error(alphas, *row) for row in rows])
        search.refit(0, alphas[chosen])
        kept = 0 if chosen.size == 1 else slice(None)
        self.alphas_, self.alpha_ = alphas, alphas[chosen][kept]
        self.best_score_ = scores[np.arange(chosen.size), chosen][kept]
        self.mse_mean_, self.mse_std_error_ = mse.of(kept)

    def _by_folds(
        self, search: Search, tried: Array, count: int
    ) -> tuple[Curve, Array]:
        rated = search.rate(search.ratios, tried[None], search.progress)
        errors, scores = (
            part[0] if self.alpha_per_target else part.mean(axis=1) for part in rated
        )
        return Curve.over_folds(errors), scores[:, :count].mean(axis=-1)

    def _by_rows(self, search: Search, tried: Array, count: int) -> tuple[Curve, Array]:
        design, scoring, rows = search.whole, search.scoring, search.rows.in_memory
        moments, n_targets = design.moments, design.n_targets
        if moments.n_rows < 2:
            raise ValueError(
                "Leave-one-out needs two rows with weight, and got 1 sample. Use "
                "ManualRidge with an alpha of your own."
            )
        if keep_rows := self.store_cv_results or not scoring.follows_from_losses:
            if rows is None:
                setting = (
                    "store_cv_results=True" if self.store_cv_results else "This scoring"
                )
                raise refuse(setting, "Use mse_mean_, or folds such as cv=5.")
            require_room(
                (moments.n_rows, n_targets, tried.size),
                "The leave-one-out result of every row",
                "Try fewer alphas, or do without store_cv_results and scoring.",
            )
        step = search.progress.begin("leave-one-out")
        spectrum, strengths = spectrum_of(search.problems[0]), tried / moments.weight
        result = leave_one_out(design, spectrum, strengths, keep_rows)
        search.progress.end(step)
        columns = slice(n_targets) if self.alpha_per_target else slice(-1, None)
        mse = Curve(result.mean.T[columns], result.std_error.T[columns])
        if self.scoring is None:
            # RidgeCV divides the weighted sum by the number of rows, not by the weight.
            n_rows = (
                moments.n_rows
                if search.data[2] is None
                else counted(search.rows).n_rows
            )
            scores = -mse.mean[:, :count] * moments.weight / n_rows
        elif scoring.follows_from_losses:
            scores = scoring.of_losses(result.mean[:count, :n_targets], design).T
            scores = scores if self.alpha_per_target else scores.mean(0, keepdims=True)
        if rows is not None and result.residuals is not None:
            residuals = np.zeros((rows.n_rows, n_targets, count))
            residuals[rows.row_weights > 0] = result.residuals[:, :count].swapaxes(1, 2)
            if self.scoring is None:
                per_row = rows.row_weights[:, None, None] * residuals**2
            else:
                per_row = rows.Y[:, :, None] - residuals
                per_row[rows.row_weights == 0] = np.nan
                scores = scoring.of_left_out(per_row)
            if self.store_cv_results:
                self.cv_results_ = per_row[:, 0] if scoring.y_ndim == 1 else per_row
        return mse, scores
