"""The one cross-validation: follow the path on each fold, and rate it on the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, StratifiedKFold, check_cv
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)
from sklearn.utils.parallel import Parallel, delayed

from .._data.arrays import Array, require_room
from .._data.chunked import AnyRows
from .._data.design import Design
from .._data.folds import Folds, Plan, consecutive_plan, plan_splits
from .._data.threads import abandonable, stop_if_abandoned, threads_for
from .._model.problem import Problem
from .._solvers.dispatch import path, solve
from .._solvers.driver import Result, Status
from .._solvers.settings import Settings, takes_gram
from .alphas import (
    NEGLIGIBLE,
    Curve,
    Grid,
    alpha_grid,
    best_index,
    grid_size,
    one_standard_error,
    tells_apart,
    why_cut_short,
)
from .base import LinearModel, fit_method
from .callbacks import Progress, one_step, own_router, reporting
from .dask import in_memory, is_dask
from .docs import shared_docs
from .inputs import n_dimensions, targets_for, unboxed
from .objective import Objective
from .parameters import own_parameter
from .scoring import Given, Scoring
from .warnings import warn_if_short

# What a fit notes of X, by which signs and penalty weights find their columns.
_OF_COLUMNS = {"n_features_in_", "feature_names_in_", "_column_labels"}


class AlphaSearch(LinearModel):
    """An estimator that chooses its alpha, and perhaps its l1_ratio, by folds."""

    _plain_class: Any  # the estimator that fits one alpha
    _default_score: ClassVar[str]
    _folds: Any = Folds  # or whatever else makes them from the same arguments
    _search: Callable[..., None]  # chooses alpha, refits, and stores the results
    cv: Any
    scoring: Any
    l1_ratio: Any  # ridge has none

    @shared_docs
    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose alpha, then fit on all rows.

        Parameters
        ----------
        {X}
        y : array-like of shape (n_samples,)
            Targets. Ridge also takes several, of shape (n_samples, n_targets).
        {sample_weight}
        **params : dict
            Metadata for the splitter, the scorer and the callbacks, such as ``groups``.
            Needs metadata routing.

        {self}
        """
        given = self._route(X, targets_for(self, y), sample_weight, params)
        self._search(self._read_all(X, given.y, given.sample_weight), given)
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the router that passes metadata to splitter, scorer and callbacks.

        Returns
        -------
        MetadataRouter
            The routing of this estimator.
        """
        splitter = self.cv if hasattr(self.cv, "split") else None
        to_split = MethodMapping().add(caller="fit", callee="split")
        to_score = MethodMapping().add(caller="fit", callee="score")
        router = own_router(self)
        router.add(splitter=splitter, method_mapping=to_split)
        # The default score requests nothing: it takes whatever weights the fit has.
        return router.add(scorer=get_scorer(self.scoring), method_mapping=to_score)

    def _route(self, X: Any, y: Any, sample_weight: Any, params: Any) -> Given:
        """Share out the arguments of `fit` between the fits, splitter and scorer."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if not get_config()["enable_metadata_routing"]:
            if params:
                raise ValueError(
                    f"Passing {sorted(params)} to {type(self).__name__}.fit needs "
                    "sklearn.set_config(enable_metadata_routing=True)."
                )
            return Given(X, y, sample_weight, {}, weights)
        routed = process_routing(self, "fit", **weights, **params)
        to_splitter, to_scorer = routed.splitter.split, routed.scorer.score
        # A pipeline hands over weights that the search has declined, if its scorer or
        # its splitter asks for them. They are then for those alone.
        requests = BaseEstimator.get_metadata_routing(self).fit.requests
        if requests.get("sample_weight") is False:
            passed_on = [*to_splitter.values(), *to_scorer.values()]
            if any(value is sample_weight for value in passed_on):
                sample_weight = None
        return Given(X, y, sample_weight, to_splitter, to_scorer)

    @contextmanager
    def _searching(
        self, rows: AnyRows, given: Given, settings: Settings, by_folds: bool = True
    ) -> Iterator[Search]:
        """Yield a search of these rows, and then keep the model that it refitted."""
        # Hashed columns are mostly empty, and every fold would pay for them all.
        used, columns = rows.without_empty_columns()
        objective = self._objective().at(1.0, self._l1_ratios().max())
        objective = objective.of_columns(columns)
        if columns is not None:  # the model gets them back, as zeros
            n_targets = rows.over_chunks(lambda part: part.Y.shape[1], max)
            shape = 1 + rows.n_features, objective.loss.n_outputs * n_targets
            way_out = "Use fewer columns, or drop those that are empty."
            require_room(shape, "The coefficients of all classes or targets", way_out)
        store = partial(self._store, columns=columns, y_ndim=n_dimensions(given.y))

        def candidate(alpha: float, ratio: float, theta: Array, train: Design) -> Any:
            return store(self._plain_model(alpha, ratio), theta, train)

        scoring = Scoring(self, rows, given)
        with threads_for(used, sparse_is_iterative=by_folds):
            if by_folds:
                used = used.counted()
                plan = plan_folds(self.cv, used.n_rows, given, is_classifier(self))
                gram = takes_gram(used, objective.loss, objective.has_kinks, settings)
                folds: Any = self._folds(used, plan, self.fit_intercept, gram)
                whole = folds.whole
            else:
                folds = None
                whole = objective.design(used.without_zero_weights(), settings)
            search = Search(objective, settings, whole, folds, scoring, candidate)
            step, count = ("fold", len(folds)) if by_folds else ("leave-one-out", 1)
            with reporting(self, count, step=step) as search.watchers:
                yield search
                store(self, search.theta, whole)
        scoring.warn_of_trouble()
        if columns is not None:
            for result in search.shortfalls:
                result.drifting = columns[list(result.drifting)].tolist()
        warn_if_short(self, search.shortfalls)

    def _objective(self) -> Objective:
        """Return that of the plain model, at the chosen penalty once there is one."""
        l1_ratio = getattr(self, "l1_ratio_", self._l1_ratios().max())
        model = self._plain_model(getattr(self, "alpha_", 1.0), l1_ratio)
        model._set({name: vars(self)[name] for name in vars(self).keys() & _OF_COLUMNS})
        return model._objective()

    def _l1_ratios(self) -> Array:
        """Return the shares of L1 in the penalty that are to be tried."""
        ratios = self.l1_ratio if "l1_ratio" in self._plain_class._rules else 0.0
        return np.array(ratios, dtype=np.float64, ndmin=1)

    def _plain_model(self, alpha: float, l1_ratio: float) -> Any:
        """Return the unfitted estimator that has this search's settings."""
        shared = self._plain_class._rules.keys() & self._rules.keys()
        given = {name: getattr(self, name) for name in shared}
        if "l1_ratio" in given:
            given["l1_ratio"] = l1_ratio
        return self._plain_class(alpha=alpha, **given)

    def _store(
        self, model: Any, theta: Array, design: Design, columns: Any, y_ndim: int
    ) -> Any:
        """Give a model its fit. The design has these `columns` of X; None is all."""
        model._keep_spread(design.moments)
        if columns is not None:
            wide = np.zeros((1 + self.n_features_in_, theta.shape[1]))
            wide[np.append(0, 1 + columns)] = theta
            spread = np.zeros(self.n_features_in_)
            spread[columns] = model._column_spread
            theta = wide
            model._column_spread = spread
        model._set(self._shaped(theta, y_ndim))
        return model


class PathSearch(AlphaSearch):
    """A search that fits its model from the largest alpha down: all but ridge."""

    _negligible = NEGLIGIBLE
    alphas: Any
    alpha_rule: str
    tol: float
    max_iter: int
    n_jobs: int | None

    def _grid(self) -> Any:
        """Return the alphas to try, or their number."""
        return self.alphas

    def _search(self, rows: AnyRows, given: Given) -> None:
        alphas, eps = self._grid(), own_parameter(self, "eps", "auto")
        settings = Settings(self.tol, self.max_iter, n_strengths=grid_size(alphas))
        with self._searching(rows, given, settings) as search:
            search.n_jobs, ratios = self.n_jobs, self._l1_ratios()
            found = search.find(ratios, alphas, eps, self.alpha_rule, self._negligible)
            kept = slice(None) if self._has_axis_for_ratios() else 0
            self.alpha_ = found.alpha
            if "l1_ratio" in self._rules:  # the lasso has none to choose
                self.l1_ratio_ = found.l1_ratio
            self.alphas_ = found.alphas[kept if isinstance(alphas, Integral) else 0]
            self._keep_curves(found, kept)
            result = search.refit(found.alpha, found.l1_ratio)
            plain = self._plain_model(found.alpha, found.l1_ratio)
            self._set(plain._details(result, search.whole))

    def _has_axis_for_ratios(self) -> bool:
        return np.ndim(self.l1_ratio) > 0

    def _keep_curves(self, found: Found, kept: Any) -> None:
        """`kept` selects the rows of `found`: all, or that of the only l1_ratio."""
        self.score_mean_, self.score_std_error_ = found.score.of(kept)
        self.best_score_ = found.best_score


class Found(NamedTuple):
    """What a search found for one target. Each array has a row for each l1_ratio."""

    alphas: Array
    fold_losses: Array  # with a last axis for the folds
    loss: Curve
    score: Curve
    l1_ratio: float  # these three are of the chosen model
    alpha: float
    best_score: float


@dataclass
class Search:
    """One fit of an `AlphaSearch`: its data, its folds, and the paths on them."""

    objective: Objective  # at alpha = 1
    settings: Settings
    whole: Design
    folds: Any  # `Folds`, or None for leave-one-out
    scoring: Scoring
    candidate: Callable[[float, float, Array, Design], Any]  # makes a scorer's model
    n_jobs: int | None = None
    watchers: Sequence[Progress] = ()
    theta: Array = field(init=False)  # of the final fit
    shortfalls: list[Result] = field(default_factory=list)  # fits that did not converge
    _problems: dict[float, Problem] = field(default_factory=dict)

    def problem(self, l1_ratio: float = 0.0) -> Any:
        """Return the problem on all rows at alpha = 1, with what is known of it."""
        if l1_ratio not in self._problems:
            objective = self.objective.at(1.0, l1_ratio)
            self._problems[l1_ratio] = objective.problem(self.whole)
        return self._problems[l1_ratio]

    def find(
        self, ratios: Array, alphas: Any, eps: Any, rule: str, negligible: float
    ) -> Found:
        """Choose an l1_ratio and an alpha. `alphas` and `eps` are as in `alpha_grid`.

        `negligible` is the share of the loss without features that is as good as zero.
        """
        negligible *= self.problem(ratios[0]).null_model[1]
        is_default = isinstance(alphas, Integral) and eps == "auto" and int(alphas) > 1
        grids = [
            self._grid(r, alpha_grid(self.problem(r), self.settings, alphas, eps))
            for r in ratios
        ]
        self._follow(grids, self.watchers)
        if is_default:
            self._extend(grids, negligible)
        tried = np.array([grid.alphas for grid in grids])
        losses = np.array([grid.losses[0] for grid in grids])
        loss = Curve.over_folds(losses)
        score = self.scoring.over_folds(np.array([grid.scores[0] for grid in grids]))
        k = best_index(score.mean, loss.mean) // tried.shape[1]
        loss_at = None if is_default else partial(self._mean_loss, ratios[k])
        i = self.choose(tried[k], loss.of(k), score.of(k), rule, loss_at, negligible)
        return Found(
            tried, losses, loss, score, ratios[k], tried[k, i], score.mean[k, i]
        )

    def choose(
        self,
        alphas: Array,
        loss: Curve,
        score: Curve,
        rule: str,
        loss_at: Callable[[float], float] | None,
        negligible: float,
    ) -> int:
        """Return the index of the alpha that `alpha_rule` keeps.

        "1se" goes by the loss if the score has no standard error, or prefers no alpha.
        `loss_at` is for a grid of the user's, to check that it goes far enough.
        """
        best = best_index(score.mean, loss.mean)
        if loss_at is not None:
            if warning := why_cut_short(alphas, best, loss.mean, loss_at, negligible):
                self.scoring.troubles["grid"] = warning
        if rule == "best":
            return best
        if score.std_error is not None and tells_apart(score.mean):
            return one_standard_error(alphas, -score.mean, score.std_error)
        return one_standard_error(alphas, loss.mean, loss.std_error)

    def rate(self, alphas: Array) -> tuple[Array, Array]:
        """Return ridge's losses and scores, each of shape (targets, alphas, folds)."""
        order = np.argsort(-alphas, kind="stable")
        grid = self._grid(0.0, alphas[order])
        self._follow([grid], self.watchers)
        as_given = np.argsort(order)
        return grid.losses[:, as_given], grid.scores[:, as_given]

    def refit(self, alpha: Any, l1_ratio: float = 0.0) -> Result:
        """Fit on all rows."""
        problem = self.problem(l1_ratio)
        result = solve(problem.at(alpha * problem.strength), self.settings)
        self._note(result)
        self.theta = result.theta
        return result

    def _grid(self, l1_ratio: float, alphas: Array) -> Grid:
        return Grid(l1_ratio, alphas, self.whole.n_targets, len(self.folds))

    def _mean_loss(self, l1_ratio: float, alpha: float) -> float:
        grid = self._grid(l1_ratio, np.array([alpha]))
        self._follow([grid])
        return grid.losses.mean()

    def _extend(self, grids: list[Grid], negligible: float) -> None:
        """Go on below default grids while the loss falls, as it does without noise."""
        # A path of least squares solves many alphas for little more than one.
        decades = 3 if self.objective.loss.is_quadratic else 0.5
        while short := [grid for grid in grids if grid.is_still_falling(negligible)]:
            for grid in short:
                grid.extend(decades)
            self._follow(short)
        for grid in grids:
            grid.thin_out()

    def _follow(self, grids: Sequence[Grid], watchers: Sequence[Progress] = ()) -> None:
        """Fit the pending alphas. Only the folds being worked on are in memory."""
        folds = range(len(self.folds))
        done: Any = map(partial(self._follow_fold, grids=grids), folds)
        with abandonable() as run:
            if self.n_jobs not in (None, 1):
                threads = Parallel(
                    self.n_jobs,
                    prefer="threads",
                    require="sharedmem",
                    return_as="generator",
                )
                done = threads(delayed(run)(self._follow_fold, k, grids) for k in folds)
            for _ in folds:
                with one_step(watchers):
                    next(done)
            next(done, None)  # lets the threads go

    def _follow_fold(self, k: int, grids: Sequence[Grid]) -> None:
        train, test = self.folds.designs(k)
        for grid in grids:
            problem = self.objective.at(1.0, grid.l1_ratio).problem(train)
            alphas = grid.alphas[grid.depths[k] :]
            strengths = alphas * problem.strength
            for result in path(problem, strengths, self.settings, grid.starts[k]):
                stop_if_abandoned()
                thetas = result.theta
                losses = problem.held_out_losses(thetas, test)
                if self.scoring.follows_from_losses:
                    scores = self.scoring.of_losses(losses, test)
                else:
                    models = (
                        self.candidate(alpha, grid.l1_ratio, theta, train)
                        for alpha, theta in zip(alphas, thetas, strict=False)
                    )
                    scores = self.scoring.of_models(models, self.folds.test_index(k))
                alphas = alphas[len(thetas) :]
                self._note(result)
                grid.record(k, thetas, losses, scores)

    def _note(self, result: Result) -> None:
        if result.status > Status.STOPPED:
            self.shortfalls.append(result.without_arrays())


def plan_folds(cv: Any, n_rows: int, given: Given, stratify: bool) -> Plan:
    """Return the rows of each fold, from the `cv` of a search."""
    X, y = given.X, given.y
    default = StratifiedKFold if stratify else KFold
    if stratify:
        y = unboxed(np.asarray(in_memory(y)[0]))
        if cv is None:  # a stratified split needs one class with a row for each fold
            cv = np.clip(np.unique_counts(y).counts.max(), 2, 5)
    cv = default(cv or 5) if isinstance(cv, Integral | None) else check_cv(cv)
    if isinstance(cv, default) and cv.n_splits > n_rows:
        raise ValueError(
            f"Cannot have more folds (n_splits={cv.n_splits}) than rows "
            f"(n_samples={n_rows}). Pass a smaller cv."
        )
    if type(cv) is KFold and not cv.shuffle and cv.n_splits <= n_rows:
        return consecutive_plan(n_rows, cv.n_splits)
    if is_dask(X):  # splitters count the rows of X; only labels are fetched
        X = np.empty((n_rows, 0))
    y, *values = in_memory(y, *given.to_splitter.values())
    metadata = dict(zip(given.to_splitter, values, strict=True))
    splits = [
        (_as_index(train, n_rows), _as_index(test, n_rows))
        for train, test in cv.split(X, y, **metadata)
    ]
    if not splits:
        raise ValueError(
            "cv gave no splits. If it is a generator that an earlier fit used up, pass "
            "a list."
        )
    return plan_splits(n_rows, splits)


def _as_index(side: Any, n_rows: int) -> Array:
    index = np.asarray(side)
    if index.dtype == bool and index.shape == (n_rows,):
        index = np.flatnonzero(index)
    is_list = index.ndim == 1 and index.size and index.dtype.kind in "iu"
    if not (is_list and -n_rows <= index.min() and index.max() < n_rows):
        raise ValueError(
            "Each side of a split in cv must be a non-empty list of row numbers below "
            f"{n_rows}, or a mask of that length."
        )
    return np.where(index < 0, index + n_rows, index).astype(np.intp, copy=False)
