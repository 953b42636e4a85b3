"""The `scoring` of a search: from the held-out losses if possible, else a scorer."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer

from .._data.arrays import Array
from .._data.design import Design
from .._data.prepare import AnyRows
from .._data.rows import Rows, Sums
from .dask import counted, in_memory, refuse
from .inputs import check_columns, n_dimensions
from .labels import unboxed
from .warnings import warn

_FROM_SQUARES = "r2", "neg_mean_squared_error", "neg_root_mean_squared_error"
# These divide by the spread of y. Where y is constant they would favour the model with
# no features, or follow rounding, so every model scores 0, as a miss does in r2_score.
_SHARES_OF_SPREAD = "r2", "explained_variance", "d2_absolute_error_score"


def scorer_for(scoring: Any) -> Any:
    """Return the scorer to route to. The default score takes the fit's weights."""
    scorer = get_scorer(scoring or "r2")
    if scoring is None and get_config()["enable_metadata_routing"]:
        scorer.set_score_request(sample_weight=True)
    return scorer


class _GivenPredictions(RegressorMixin, BaseEstimator):
    """Lets a scorer rate predictions that no single model made."""

    def predict(self, predictions: Array) -> Array:
        return predictions


class Scoring:
    """Rates the candidates of one fit, by `scoring` or the model's default score."""

    def __init__(
        self, model: Any, rows: AnyRows, data: tuple[Any, Any, Any], metadata: Any
    ) -> None:
        self.scoring, self.rows, self.data = model.scoring, rows, data
        self.metadata, self.y_ndim = dict(metadata), n_dimensions(data[1])
        self.name = model._default_score if self.scoring is None else self.scoring
        self.per_target = getattr(model, "alpha_per_target", False)
        self.troubles: dict[str, str] = {}
        names = _FROM_SQUARES if model._loss().is_quadratic else ("neg_log_loss",)
        has_fit_weights = self.metadata.get("sample_weight") is data[2]
        self.follows_from_losses = self.scoring is None or (
            self.scoring in names and has_fit_weights
        )
        # Of Dask rows, the fit's weights are fetched together with their predictions.
        self.fetches_weights = (
            rows.in_memory is None and has_fit_weights and data[2] is not None
        )
        if self.fetches_weights:
            del self.metadata["sample_weight"]
        if not self.follows_from_losses:
            self.rows = counted(rows)
            fetched = in_memory(*self.metadata.values())
            self.metadata = dict(zip(self.metadata, fetched, strict=True))
        is_plain_function = callable(self.scoring) and not hasattr(
            self.scoring, "set_score_request"
        )
        if rows.in_memory is None and is_plain_function:
            raise refuse(
                "A scoring function that is given X",
                "Pass the name of a scorer, or wrap a metric in make_scorer.",
            )

    def of_losses(self, losses: Array, test: Design) -> Array:
        """Score models by their mean losses, of shape (models, targets)."""
        if self.name == "neg_root_mean_squared_error":
            return -np.sqrt(losses)
        if self.name != "r2":
            return -losses
        if test.moments.n_rows == 1:  # R² of a single row says nothing
            return -losses if self.scoring is None else np.full(losses.shape, np.nan)
        # As in r2_score, a constant target scores 1 if it is met and 0 if not.
        variance = test.moments.spread[test.n_features :] ** 2
        unexplained = (losses > 0).astype(float)
        return 1 - np.divide(losses, variance, out=unexplained, where=variance > 0)

    def of_models(self, models: Iterable[Any], index: Array) -> Array:
        """Score fitted models on some rows, held as the user holds them.

        The result has a column for all targets together, or one for each.
        """
        if self.rows.in_memory is None:
            return np.array([self._of_chunks(model, index) for model in models])
        X, y = (_rows_of(given, index) for given in self.data[:2])
        y = unboxed(y)
        metadata, scores = self._metadata(index), []
        for model in models:
            check_columns(model, X, reset=True)
            scores.append(self._by_target(model, X, y, metadata))
        return np.array(scores)

    def _of_chunks(self, model: Any, index: Array) -> list[float]:
        """Only X @ coef is fetched, and the model is changed to take that as its X."""
        W = np.atleast_2d(model.coef_).T

        def fetch(block: Rows) -> Sums:
            return [block.X @ W], [block.Y], [block.row_weights]

        parts = self.rows.take(np.sort(index)).reduce(fetch)
        X, Y, weights = map(np.concatenate, parts)
        identity = np.eye(W.shape[1])
        model.coef_ = identity if model.coef_.ndim == 2 else identity[0]
        model.n_features_in_, y = len(identity), _flat_if_single(Y)
        y = model.classes_[y.astype(np.intp)] if hasattr(model, "classes_") else y
        metadata = self._metadata(np.sort(index))
        if self.fetches_weights:
            metadata["sample_weight"] = weights
        return self._by_target(model, X, y, metadata)

    def _by_target(self, model: Any, X: Any, y: Any, metadata: Any) -> list[float]:
        if not self.per_target or model.coef_.ndim == 1:
            return [self._score(model, X, y, metadata)]
        single, scores = copy.copy(model), []
        intercepts = np.broadcast_to(model.intercept_, len(model.coef_))
        for k, column in enumerate(np.asarray(y).T):
            single.coef_, single.intercept_ = model.coef_[k], intercepts[k]
            scores.append(self._score(single, X, column, metadata))
        return scores

    def of_left_out(self, predictions: Array) -> Array:
        """Score predictions of shape (rows, targets, alphas); a row for each choice."""
        rows: Any = self.rows
        index = np.flatnonzero(rows.row_weights)
        Y, stack = rows.Y[index], predictions[index].transpose(2, 0, 1)
        groups = [[k] for k in range(Y.shape[1])] if self.per_target else [slice(None)]
        model, metadata = _GivenPredictions(), self._metadata(index)
        pairs = ((P[:, k], Y[:, k]) for k in groups for P in stack)
        scores = [
            self._score(model, _flat_if_single(P), _flat_if_single(y), metadata)
            for P, y in pairs
        ]
        return np.reshape(scores, (len(groups), -1))

    def _metadata(self, index: Array) -> dict[str, Any]:
        n_rows, metadata = self.rows.n_rows, dict(self.metadata)
        if np.isscalar(metadata.get("sample_weight")):
            metadata["sample_weight"] = np.full(n_rows, metadata["sample_weight"])
        return {
            name: _rows_of(value, index) if np.shape(value)[:1] == (n_rows,) else value
            for name, value in metadata.items()
        }

    def _score(self, model: Any, X: Any, y: Any, metadata: dict[str, Any]) -> float:
        """As in GridSearchCV, a scorer that fails gives NaN and the search goes on."""
        if self.scoring in _SHARES_OF_SPREAD and len(y) > 1:
            if not np.ptp(np.asarray(y), axis=0).any():
                return 0.0
        try:
            return float(get_scorer(self.scoring)(model, X, y, **metadata))
        except Exception as error:
            refuses = isinstance(error, TypeError) and "sample_weight" in str(error)
            if refuses and metadata.pop("sample_weight", None) is not None:
                self.troubles["weights"] = (
                    f"The scoring {self.scoring!r} does not support sample_weight, so "
                    "the fits are weighted and their scores are not."
                )
                return self._score(model, X, y, metadata)
            self.troubles["failed"] = (
                f"Scoring failed for some alphas, which score NaN: {error!r}. If no "
                "alpha has a score, the one with the lowest held-out loss is chosen."
            )
            return np.nan

    def warn_of_trouble(self) -> None:
        for message in self.troubles.values():
            warn(message, UserWarning)


def _rows_of(given: Any, index: Array) -> Any:
    if hasattr(given, "take") and not isinstance(given, np.ndarray):  # pandas, pyarrow
        return given.take(index)
    if issparse(given):
        return given.tocsr()[index]
    return (given if hasattr(given, "shape") else np.asarray(given))[index]


def _flat_if_single(Y: Array) -> Array:
    return Y[:, 0] if Y.shape[1] == 1 else Y
