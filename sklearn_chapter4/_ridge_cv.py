"""Ridge regression, with alpha chosen by cross-validation."""

from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin

from ._data.arrays import Array, require_room
from ._data.chunked import AnyRows
from ._data.design import Design
from ._estimator.alphas import BEYOND, NEGLIGIBLE, Curve, alpha_grid
from ._estimator.base import LinearRegressor
from ._estimator.callbacks import one_step
from ._estimator.dask import refuse
from ._estimator.docs import shared_docs
from ._estimator.inputs import n_dimensions
from ._estimator.parameters import NON_NEGATIVES, POSITIVE, rules_for
from ._estimator.scoring import Given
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

    _plain_class = ManualRidge
    _default_score = "r2"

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

    _rules = rules_for(__init__, alphas=POSITIVE | NON_NEGATIVES)

    def _search(self, rows: AnyRows, given: Given) -> None:
        self._check_settings()
        self.__dict__.pop("cv_results_", None)  # of an earlier fit
        by_folds = self.cv is not None
        count = self.n_alphas if self.alphas is None else np.size(self.alphas)
        # It iterates only for K folds of large sparse data.
        settings = Settings(1e-12, 10_000, "auto" if by_folds else "svd", count)
        with self._searching(rows, given, settings, by_folds) as search:
            _require_room_for_alphas(search.whole, count)
            if self.alphas is None:
                tried = alpha_grid(search.problem(), settings, count)
            else:  # two more alphas cost next to nothing, and show if the grid is short
                own = np.array(self.alphas, dtype=np.float64, ndmin=1)
                tried = np.append(own, [own.min() / BEYOND, own.max() * BEYOND])
            if by_folds:
                mse, scores = self._by_folds(search, tried, count)
            else:
                mse, scores = self._by_rows(search, rows, given, tried, count)
            # The curves have a row for all targets together, or one for each.
            alphas, own_mse = tried[:count], mse.of(np.s_[:, :count])
            negligible = NEGLIGIBLE * search.whole.null_errors.min()
            chosen = np.zeros(len(scores), dtype=int)
            for k, score in enumerate(scores):
                errors = dict(zip(tried, mse.mean[k], strict=True))
                mse_at = None if self.alphas is None else errors.__getitem__
                curves = alphas, own_mse.of(k), Curve(score)
                chosen[k] = search.choose(*curves, self.alpha_rule, mse_at, negligible)
            search.refit(alphas[chosen])
            self._keep(alphas, chosen, own_mse, scores)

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

    def _keep(self, alphas: Array, chosen: Array, mse: Curve, scores: Array) -> None:
        kept = 0 if chosen.size == 1 else slice(None)
        self.alphas_, self.alpha_ = alphas, alphas[chosen][kept]
        self.best_score_ = scores[np.arange(chosen.size), chosen][kept]
        self.mse_mean_, self.mse_std_error_ = mse.of(kept)

    def _by_folds(
        self, search: Search, tried: Array, count: int
    ) -> tuple[Curve, Array]:
        """Return the errors of all alphas, and the scores of the first `count`."""
        errors, scores = search.rate(tried)
        if not self.alpha_per_target:
            errors = errors.mean(axis=0, keepdims=True)
            scores = scores.mean(axis=0, keepdims=True)
        score = search.scoring.over_folds(scores[:, :count])
        return Curve.over_folds(errors), score.mean

    def _by_rows(
        self, search: Search, rows: AnyRows, given: Given, tried: Array, count: int
    ) -> tuple[Curve, Array]:
        """Return the same by leaving out one row at a time."""
        design, scoring = search.whole, search.scoring
        weight, n_targets = design.moments.weight, design.n_targets
        keep_rows = self.store_cv_results or not scoring.follows_from_losses
        self._check_leave_one_out(design, rows, keep_rows, tried.size)
        with one_step(search.watchers):
            spectrum = spectrum_of(search.problem())
            result = leave_one_out(design, spectrum, tried / weight, keep_rows)
        columns = slice(n_targets) if self.alpha_per_target else slice(-1, None)
        mse = Curve(result.mean.T[columns], result.std_error.T[columns])
        if result.residuals is not None:
            per_row = self._per_row(rows, result.residuals[:, :count])
            if self.store_cv_results:
                is_flat = n_dimensions(given.y) == 1
                self.cv_results_ = per_row[:, 0] if is_flat else per_row
        if self.scoring is None:
            # RidgeCV divides the weighted sum by the number of rows, not by the weight.
            n_rows = design.moments.n_rows
            if given.sample_weight is not None:  # rows of zero weight count too
                n_rows = rows.counted().n_rows
            scores = -mse.mean[:, :count] * weight / n_rows
        elif keep_rows:
            scores = scoring.of_left_out(per_row)
        else:
            scores = scoring.of_losses(result.mean[:count, :n_targets], design).T
            scores = scores if self.alpha_per_target else scores.mean(0, keepdims=True)
        scoring.note_missing(scores)
        return mse, scores

    def _check_leave_one_out(
        self, design: Design, rows: AnyRows, keep_rows: bool, n_alphas: int
    ) -> None:
        if design.moments.n_rows < 2:
            raise ValueError(
                "Leave-one-out needs two rows with weight, and got 1 sample. Use "
                "ManualRidge with an alpha of your own."
            )
        if not keep_rows:
            return
        if not rows.can_index:
            setting = (
                "store_cv_results=True" if self.store_cv_results else "This scoring"
            )
            raise refuse(setting, "Use mse_mean_, or folds such as cv=5.")
        require_room(
            (design.moments.n_rows, design.n_targets, n_alphas),
            "The leave-one-out result of every row",
            "Try fewer alphas, or do without store_cv_results and scoring.",
        )

    def _per_row(self, rows: Any, residuals: Array) -> Array:
        """Return `cv_results_`, from the residuals of the rows that have weight."""
        weights = rows.row_weights
        of_all = np.zeros((rows.n_rows, rows.Y.shape[1], residuals.shape[1]))
        of_all[weights > 0] = residuals.swapaxes(1, 2)
        if self.scoring is None:
            return weights[:, None, None] * of_all**2
        predictions = rows.Y[:, :, None] - of_all
        predictions[weights == 0] = np.nan
        return predictions


def _require_room_for_alphas(design: Design, count: int) -> None:
    """Each alpha has a value for every direction, target, and row of a tile."""
    shorter_side = min(design.moments.n_rows, design.n_features)
    require_room(
        (count, max(shorter_side, 3 * design.n_targets, 256)),
        "The errors for all alphas",
        "Try fewer alphas.",
    )
