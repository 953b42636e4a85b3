"""The one cross-validation: follow the path on each fold, and rate it on the rest."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)
from sklearn.utils.parallel import Parallel, delayed

from .._data.arrays import Array
from .._data.design import Design
from .._data.folds import Folds
from .._data.prepare import AnyRows, make_design, threads_for
from .._model.problem import Problem
from .._solvers.dispatch import path, solve
from .._solvers.gram import takes_gram
from .._solvers.result import Result, Status
from .._solvers.settings import Settings
from .base import LinearModel
from .callbacks import SILENT, Progress, reporting
from .choice import (
    Curve,
    best_index,
    beyond_edge,
    is_still_falling,
    one_standard_error,
    tells_apart,
    warn_if_cut_short,
)
from .dask import counted
from .grid import alpha_grid
from .scoring import Scoring, scorer_for
from .splits import plan_folds
from .warnings import warn_if_short

_MAX_EXTENSIONS = 3  # each lowers the end of a default grid a thousandfold


class AlphaSearch(LinearModel, ABC):
    """An estimator that chooses its alpha, and perhaps its l1_ratio, by folds."""

    _candidate: Any  # the class that fits one alpha
    _advice = "Raise max_iter or tol, or leave the smallest alphas out of the grid."
    _negligible = 0.0  # a share of the loss without features that is as good as zero
    cv: Any
    scoring: Any
    alpha_rule: str

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the router that passes metadata to the splitter and the scorer.

        Returns
        -------
        MetadataRouter
            The routing of this estimator.
        """
        splitter = self.cv if hasattr(self.cv, "split") else None
        to_split = MethodMapping().add(caller="fit", callee="split")
        to_score = MethodMapping().add(caller="fit", callee="score")
        router = MetadataRouter(owner=self).add_self_request(self)
        router.add(splitter=splitter, method_mapping=to_split)
        return router.add(scorer=scorer_for(self.scoring), method_mapping=to_score)

    def _route(self, sample_weight: Any, params: dict[str, Any]) -> tuple[Any, Any]:
        """Return the arguments of the splitter, and those of the scorer."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **weights, **params)
            return routed.splitter.split, routed.scorer.score
        if params:
            raise ValueError(
                f"Passing {sorted(params)} to {type(self).__name__}.fit needs "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        return {}, weights

    def _fold(self, folds: Folds, k: int) -> tuple[Design, Design]:
        return folds.designs(k)

    def _whole(self, folds: Folds) -> Design:
        return folds.whole

    @abstractmethod
    def _solver_settings(self) -> Settings: ...


class Search:
    """One fit of an `AlphaSearch`: its data, its folds, and the curves over them."""

    rows: Any
    columns: Array | None  # those of X that `rows` holds, if not all
    folds: Folds
    whole: Design
    progress: Progress

    def __init__(
        self, model: AlphaSearch, rows: AnyRows, data: tuple[Any, Any, Any], params: Any
    ) -> None:
        """`data` holds X, y and the sample weights as the user gave them."""
        self.model, self.data, self.settings = model, data, model._solver_settings()
        self.to_splitter, to_scorer = model._route(data[2], params)
        # Hashed columns are mostly empty, and every fold would pay for them all.
        self.rows, self.columns = rows.without_empty_columns()
        self.scoring = Scoring(model, rows, data, to_scorer)
        self.results: list[Result] = []  # of the fits that fell short

    @contextmanager
    def running(self, ratios: Array, by_folds: bool = True) -> Iterator[None]:
        """Take the first pass over the data, and report what follows to callbacks."""
        model, rows, (X, y, _) = self.model, self.rows, self.data
        has_kinks = bool(ratios.any() or getattr(model, "positive", False))
        gram = takes_gram(rows, model._loss(), has_kinks, self.settings)
        with threads_for(rows, sparse_is_iterative=by_folds):
            if by_folds:
                rows = counted(rows)
                given = {"y": y, **self.to_splitter}
                plan = plan_folds(model.cv, rows.n_rows, X, given, is_classifier(model))
                needs_rows = not model._loss().is_quadratic
                self.folds = Folds(rows, plan, model.fit_intercept, gram, needs_rows)
                self.whole = model._whole(self.folds)
            else:
                kept = rows.without_zero_weights()
                self.whole = make_design(kept, model.fit_intercept, gram=gram)
            self.problems: list[Any] = [
                self.problem(self.whole, ratio) for ratio in ratios
            ]
            self.ratios, steps = ratios, len(self.folds) if by_folds else 1
            with reporting(model, *self.data, steps) as self.progress:
                yield
        self.scoring.warn_of_trouble()
        warn_if_short(model, self.results, model._advice)

    def problem(self, design: Design, ratio: float) -> Problem:
        """Return the problem at alpha = 1."""
        return self.model._problem(design, ratio, columns=self.columns)

    def grid(self, k: int, alphas: Any, eps: Any = "auto") -> Array:
        """Return the descending alphas for the k-th ratio: given, or from the data."""
        return alpha_grid(self.problems[k], self.settings, alphas, eps)

    def rate(
        self, ratios: Array, grids: Array, progress: Progress = SILENT
    ) -> tuple[Array, Array]:
        """Return losses and scores, each of shape (ratios, targets, alphas, folds)."""
        jobs, tasks = getattr(self.model, "n_jobs", None), range(len(self.folds))
        each: Any = (self._rate_fold(k, ratios, grids) for k in tasks)
        if jobs not in (None, 1):
            threads = Parallel(
                jobs, prefer="threads", require="sharedmem", return_as="generator"
            )
            each = threads(delayed(self._rate_fold)(k, ratios, grids) for k in tasks)
        rated = []
        for _ in tasks:
            step = progress.begin("fold")
            rated.append(next(each))
            progress.end(step)
        next(each, None)  # lets the threads go
        losses, scores = np.stack(rated, axis=-1).swapaxes(0, 1).swapaxes(2, 3)
        return losses, scores

    def _rate_fold(self, k: int, ratios: Array, grids: Array) -> Array:
        train, test = self.model._fold(self.folds, k)
        rated = np.empty((len(ratios), 2, grids.shape[1], train.n_targets))
        for ratio, grid, (losses, scores) in zip(ratios, grids, rated, strict=True):
            problem, todo = self.problem(train, ratio), np.argsort(-grid, kind="stable")
            for result in path(problem, grid[todo] * problem.strength, self.settings):
                done, todo = todo[: len(result.theta)], todo[len(result.theta) :]
                losses[done] = problem.held_out_losses(result.theta, test)
                if self.scoring.follows_from_losses:
                    scores[done] = self.scoring.of_losses(losses[done], test)
                else:
                    models = self._candidates(ratio, grid[done], result.theta, train)
                    index = self.folds.test_index(k)
                    scores[done] = self.scoring.of_models(models, index)
                self._note(result)
        return rated

    def _candidates(
        self, ratio: float, alphas: Array, thetas: Array, train: Design
    ) -> Iterator[Any]:
        """Yield what a plain fit on the training fold would be, for a scorer."""
        model, given = self.model, {**vars(self.model), "l1_ratio": ratio}
        own = model._candidate().get_params().keys() & given.keys()
        for alpha, theta in zip(alphas, thetas, strict=True):
            candidate = model._candidate(**{name: given[name] for name in own})
            if given.get("Cs") is None:
                candidate.alpha = alpha
            else:
                candidate.C = 1 / alpha if alpha else np.inf
            self._keep_spread(candidate, train)
            candidate._set(self._attributes(theta))
            if is_classifier(model):
                candidate.classes_ = given["classes_"]
            yield candidate

    def _keep_spread(self, model: LinearModel, design: Design) -> None:
        model._keep_spread(design.moments)
        model._column_spread = self._widened(model._column_spread, 0)

    def _attributes(self, theta: Array) -> dict[str, Any]:
        return self.model._shaped(self._widened(theta, 1), self.scoring.y_ndim)

    def _widened(self, values: Array, n_leading: int) -> Array:
        """Put zeros in for the empty columns of X."""
        if self.columns is None:
            return values
        wide = np.zeros((n_leading + self.model.n_features_in_, *values.shape[1:]))
        wide[np.append(np.arange(n_leading), n_leading + self.columns)] = values
        return wide

    def _note(self, result: Result) -> None:
        if result.status > Status.STOPPED:
            self.results.append(result.without_arrays())

    def refit(self, k: int, alpha: Any) -> Result:
        """Fit the k-th ratio on all rows, and keep the model."""
        problem, model = self.problems[k], self.model
        result = solve(problem.at(alpha * problem.strength), self.settings)
        self._note(result)
        model._set(self._attributes(result.theta))
        self._keep_spread(model, self.whole)
        return result

    @property
    def negligible_loss(self) -> float:
        return max(self.model._negligible, 1e-14) * self.problems[0].null_model[1]

    def explore(self, alphas: Any, eps: Any = "auto") -> tuple[Array, Array, Array]:
        """Return the grids (ratios, alphas), then one target's losses and scores."""
        ratios = self.ratios
        grids = np.array([self.grid(k, alphas, eps) for k in range(ratios.size)])
        losses, scores = self.rate(ratios, grids, self.progress)
        floor = self.model._negligible * self.problems[0].null_model[1]
        # Data with very little noise wants a smaller alpha than its units suggest.
        for _ in range(_MAX_EXTENSIONS * _is_automatic(alphas, eps)):
            curves = zip(grids, losses[:, 0].mean(axis=-1), strict=True)
            if not any(again := [is_still_falling(*both, floor) for both in curves]):
                break
            grids[again] *= np.geomspace(1, 1e-3, grids.shape[1])
            losses[again], scores[again] = self.rate(ratios[again], grids[again])
        return grids, losses[:, 0], scores[:, 0]

    def choose(
        self, alphas: Any, eps: Any = "auto", keep_ratio_axis: bool = False
    ) -> tuple[dict[str, Any], Result]:
        """Choose a ratio and an alpha for one target, and refit.

        Returns the attributes that the estimators pick theirs from.
        """
        grids, losses, scores = self.explore(alphas, eps)
        loss, score = Curve.over_folds(losses), Curve.over_folds(scores)
        flat = int(best_index(score.mean.ravel(), loss.mean.ravel()))
        k, i = divmod(flat, grids.shape[1])
        if not _is_automatic(alphas, eps) and (further := beyond_edge(grids[k], i)):
            beyond = self.rate(self.ratios[k : k + 1], np.array([[further]]))[0].mean()
            pairs = (grids[k, i], further), (loss.mean[k, i], beyond)
            warn_if_cut_short(*pairs, self.negligible_loss)
        if self.model.alpha_rule == "1se":
            is_telling = tells_apart(score.mean[k])
            mean, spread = score.of(k) if is_telling else loss.of(k)
            i = one_standard_error(grids[k], -mean if is_telling else mean, spread)
        kept = slice(None) if keep_ratio_axis or self.ratios.size > 1 else 0
        attributes = {
            "alpha_": grids[k, i],
            "l1_ratio_": self.ratios[k],
            "alphas_": grids[kept if isinstance(alphas, Integral) else 0],
            "best_score_": score.mean[k, i],
            "score_mean_": score.mean[kept],
            "score_std_error_": score.std_error[kept],
            "mse_path_": losses.squeeze(),
            "mse_mean_": loss.mean[kept],
            "mse_std_error_": loss.std_error[kept],
        }
        return attributes, self.refit(k, grids[k, i])


def _is_automatic(alphas: Any, eps: Any) -> bool:
    return isinstance(alphas, Integral) and eps == "auto"


def grid_size(alphas: Any) -> int:
    """Return the length of a grid that is given as itself or as its length."""
    return int(alphas) if isinstance(alphas, Integral) else np.size(alphas)
