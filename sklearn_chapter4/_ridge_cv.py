"""Ridge regression, with alpha chosen by cross-validation."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import MultiOutputMixin
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from ._data.arrays import Array, require_room
from ._data.design import Design
from ._data.folds import Folds
from ._data.prepare import AnyRows, is_tall, make_design, threads_for
from ._data.rows import Rows
from ._estimator.base import fit_method
from ._estimator.callbacks import Progress, reporting
from ._estimator.dask import refuse
from ._estimator.docs import shared_docs
from ._estimator.driver import Run, warn_if_short
from ._estimator.grids import BEYOND, one_standard_error, ridge_range, warn_if_cut_short
from ._estimator.inputs import read_all_rows
from ._estimator.parameters import NON_NEGATIVES, NONE, POSITIVE
from ._estimator.penalised import Solver, wants_moments
from ._estimator.scoring import Scoring
from ._estimator.search import AlphaSearch, fold_statistics
from ._ridge import ManualRidge
from ._solvers.direct.leave_one_out import leave_one_out
from ._solvers.direct.ridge import solve_from_spectrum
from ._solvers.direct.spectrum import Spectrum, decompose


class _Curves(NamedTuple):
    """A row for all targets together, or one for each; a column for each alpha.

    `mean` and `std_error` go on to the two alphas beyond the grid, if those were tried.
    """

    mean: Array
    std_error: Array
    scores: Array
    runs: list[Run]


@shared_docs
class ManualRidgeCV(MultiOutputMixin, AlphaSearch):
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
        leave-one-out, and R² for folds.
    cv : int, splitter or iterable of (train, test) indices, default=None
        The folds. None is leave-one-out.
    gcv_mode : {"auto", "svd", "eigen"}, default=None
        Accepted for compatibility. The decomposition is chosen by the shape and the
        conditioning of X, and the result is the same.
    store_cv_results : bool, default=False
        Keep each row's leave-one-out result.
    alpha_per_target : bool, default=False
        Choose an alpha for each target, by leave-one-out. ``alpha_``, ``best_score_``,
        ``mse_mean_`` and ``mse_std_error_`` then gain a first axis for the targets.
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
        routed = self._route(sample_weight, params)
        rows = read_all_rows(self, X, y, sample_weight)
        self._check_settings(rows)
        self.__dict__.pop("cv_results_", None)
        scoring = Scoring(self.scoring, rows, (X, y), routed.scorer.score)
        with threads_for(rows, sparse_is_iterative=self.cv is not None):
            if self.cv is None:
                folds, kept = None, rows.without_zero_weights()
                tall = is_tall(kept, np.inf)
                design = make_design(kept, self.fit_intercept, compress=tall)
            else:
                tall = wants_moments(
                    rows, has_l1=False, n_alphas=self._solver().n_alphas
                )
                folds = self._folds(rows, X, y, routed, tall)
                design = folds.whole
            steps = 1 if folds is None else len(folds)
            with reporting(self, X, y, sample_weight, steps) as progress:
                self._search(design, folds, scoring, progress)
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the router that passes metadata to the splitter and the scorer.

        Returns
        -------
        MetadataRouter
            The routing of this estimator.
        """
        to_score = MethodMapping().add(caller="fit", callee="score")
        router = super().get_metadata_routing()
        return router.add(
            scorer=Scoring.scorer_for(self.scoring), method_mapping=to_score
        )

    def _solver(self) -> Solver:
        """It iterates only on large sparse data."""
        count = self.n_alphas if self.alphas is None else np.size(self.alphas)
        return Solver(tol=1e-12, max_iter=10_000, n_alphas=count)

    def _check_settings(self, rows: AnyRows) -> None:
        for name in "store_cv_results", "alpha_per_target":
            if self.cv is not None and getattr(self, name):
                raise ValueError(
                    f"cv!=None and {name}=True are incompatible: {name} belongs to "
                    "leave-one-out. Drop one of them."
                )
        if self.cv is None and self.alphas is not None and not np.all(self.alphas):
            raise ValueError(
                "Leave-one-out needs all alphas to be > 0. Use a small one in place of "
                "0, or pass cv=5."
            )
        if self.store_cv_results and not isinstance(rows, Rows):
            raise refuse("store_cv_results=True", "Use mse_mean_ instead.")

    def _search(
        self, design: Design, folds: Folds | None, scoring: Scoring, progress: Progress
    ) -> None:
        weight, penalty = design.moments.weight, self._penalty(0.0, design.moments)
        is_direct = folds is None or self._solver().is_direct(design)
        spectrum = decompose(design, penalty.l2) if is_direct else None
        if self.alphas is None:
            high, low = ridge_range(design, penalty.l2, spectrum)
            tried = alphas = weight * np.geomspace(high, low, self.n_alphas)
        else:
            alphas = np.array(self.alphas, dtype=np.float64, ndmin=1)
            tried = np.append(alphas, [alphas.min() / BEYOND, alphas.max() * BEYOND])
        if folds is not None:
            curves = self._by_folds(folds, tried, alphas.size, scoring, progress)
        else:
            assert spectrum is not None
            step = progress.begin("leave-one-out")
            curves = self._by_rows(design, spectrum, tried, alphas.size, scoring)
            progress.end(step)
        chosen = [
            self._choose(alphas, curves, k, design) for k in range(len(curves.mean))
        ]
        strengths = np.full(design.n_targets, alphas[chosen] / weight)
        solution: Any
        if spectrum is None:
            solution = self._solver().solve(design, penalty, strengths)
            curves.runs.extend(solution.runs)
        else:
            solution = solve_from_spectrum(design, spectrum, penalty.l2, strengths)
        self._set(self._shaped(solution.coef, solution.intercept, scoring.y_ndim))
        kept = 0 if len(chosen) == 1 else slice(None)
        self.alphas_, self.alpha_ = alphas, alphas[chosen][kept]
        self.best_score_ = curves.scores[np.arange(len(chosen)), chosen][kept]
        self.mse_mean_ = curves.mean[kept, : alphas.size]
        self.mse_std_error_ = curves.std_error[kept, : alphas.size]
        warn_if_short(self, curves.runs, "Leave the smallest alphas out of the grid.")

    def _choose(self, alphas: Array, curves: _Curves, row: int, design: Design) -> int:
        mean, beyond = np.split(curves.mean[row], [alphas.size])
        best = int(np.nan_to_num(curves.scores[row], nan=-np.inf).argmax())
        if beyond.size:
            null_error = design.null_errors.min()
            warn_if_cut_short(
                alphas, mean, best, null_error, lambda a: beyond[int(a > alphas[best])]
            )
        if self.alpha_rule == "best":
            return best
        return one_standard_error(alphas, mean, curves.std_error[row, : alphas.size])

    def _by_folds(
        self,
        folds: Folds,
        tried: Array,
        count: int,
        scoring: Scoring,
        progress: Progress,
    ) -> _Curves:
        errors, scores, all_runs = [], [], []
        for fold in range(len(folds)):
            step = progress.begin("fold")
            train, test = folds.designs(fold)
            penalty = self._penalty(0.0, train.moments)
            coefs, runs = self._solver().path(
                train, penalty, tried / train.moments.weight
            )
            fold_errors = test.errors_of(coefs, train)
            if scoring.needs_predictions():
                index = folds.index(folds.plan.folds[fold][1])
                scores.append(
                    scoring.of_models(ManualRidge(), coefs[:count], train, index)
                )
            else:
                scores.append(scoring.of_errors(fold_errors[:count], test))
            errors.append(fold_errors.mean(axis=1))
            all_runs += runs
            progress.end(step)
        mean, std_error = fold_statistics(np.array(errors).T)
        return _Curves(
            mean[None], std_error[None], np.mean(scores, axis=0)[None], all_runs
        )

    def _by_rows(
        self,
        design: Design,
        spectrum: Spectrum,
        tried: Array,
        count: int,
        scoring: Scoring,
    ) -> _Curves:
        rows, moments, n_targets = scoring.rows, design.moments, design.n_targets
        if moments.n_rows < 2:
            raise ValueError(
                "Leave-one-out needs two rows with weight, and got 1 sample. Use "
                "ManualRidge with an alpha of your own."
            )
        keep_rows = self.store_cv_results or scoring.needs_predictions()
        if keep_rows:
            require_room(
                (moments.n_rows, n_targets, tried.size),
                "The leave-one-out result of every row",
                "Try fewer alphas, or do without store_cv_results and scoring.",
            )
        strengths, kept = tried / moments.weight, rows.without_zero_weights()
        result = leave_one_out(design, kept, spectrum, strengths, keep_rows)
        columns = slice(n_targets) if self.alpha_per_target else slice(-1, None)
        mean, std_error = result.mean.T[columns], result.std_error.T[columns]
        # RidgeCV divides the weighted sum by the number of rows, not by the weight.
        is_counted = isinstance(rows, Rows) or rows.is_counted
        n_rows = rows.n_rows if is_counted else moments.n_rows
        scores = -mean[:, :count] * moments.weight / n_rows
        if result.residuals is not None:
            assert isinstance(rows, Rows)
            residuals = np.zeros((rows.n_rows, n_targets, count))
            residuals[rows.row_weights > 0] = result.residuals[:, :count].swapaxes(1, 2)
            if self.scoring is None:
                per_row = rows.row_weights[:, None, None] * residuals**2
            else:
                per_row = rows.Y[:, :, None] - residuals
                per_row[rows.row_weights == 0] = np.nan
                scores = scoring.of_left_out(per_row, self.alpha_per_target)
            if self.store_cv_results:
                self.cv_results_ = per_row[:, 0] if scoring.y_ndim == 1 else per_row
        elif self.scoring is not None:
            errors = result.mean[:count, :n_targets]
            scores = scoring.of_errors(errors, design, self.alpha_per_target).T
        return _Curves(mean, std_error, np.atleast_2d(scores), [])
