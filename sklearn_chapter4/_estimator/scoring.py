"""The `scoring` of a search: from the held-out losses if possible, else a scorer."""

import copy
import inspect
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer

from .._data.arrays import Array
from .._data.chunked import AnyRows
from .._data.design import Design
from .._data.rows import Rows, Sums
from .._data.threads import stop_if_abandoned
from .alphas import Curve
from .dask import in_memory, refuse
from .inputs import as_weights, check_columns, unboxed
from .parameters import own_parameter
from .warnings import warn

_FROM_SQUARES = "r2", "neg_mean_squared_error", "neg_root_mean_squared_error"
# These divide by the spread of y. Where y is constant they would favour the model with
# no features, or follow rounding, so every model scores 0, as a miss does in r2_score.
_SHARES_OF_SPREAD = "r2", "explained_variance", "d2_absolute_error_score"
# One pass over Dask rows fetches so many predictions, which take 256 MB.
_FETCHED_ENTRIES = 2**25


class Given(NamedTuple):
    """The arguments of a search's `fit`, as the user holds them."""

    X: Any
    y: Any
    sample_weight: Any  # of the fits
    to_splitter: dict[str, Any]
    to_scorer: dict[str, Any]


class _GivenPredictions(RegressorMixin, BaseEstimator):
    """Lets a scorer rate predictions that no single model made."""

    def predict(self, predictions: Array) -> Array:
        return predictions


class Scoring:
    """Rates the candidates of one fit, by `scoring` or the model's default score."""

    def __init__(self, search: Any, rows: AnyRows, given: Given) -> None:
        scoring, default = search.scoring, search._default_score
        self.scoring = scoring
        self.name = default if scoring is None else scoring
        self.rows = rows
        self.given = given
        self.classes = getattr(search, "classes_", None)
        self.per_target = own_parameter(search, "alpha_per_target", False)
        self.metadata = dict(given.to_scorer)
        self.troubles: dict[str, str] = {}  # a warning of each kind
        self.error: str | None = None  # the last that the scorer raised
        names = _FROM_SQUARES if default in _FROM_SQUARES else (default,)
        has_fit_weights = self.metadata.get("sample_weight") is given.sample_weight
        self.follows_from_losses = scoring is None or (
            scoring in names and has_fit_weights
        )
        self.scorer: Any = None if scoring is None else get_scorer(scoring)
        if self.classes is not None:
            self.scorer = _told_the_classes(self.scorer, self.classes, self.metadata)
        # Of Dask rows, the fit's weights are fetched together with their predictions.
        self.fetches_weights = (
            not rows.can_index and has_fit_weights and given.sample_weight is not None
        )
        if self.fetches_weights:
            del self.metadata["sample_weight"]
        if not self.follows_from_losses:
            self.rows = rows.counted()
            fetched = in_memory(*self.metadata.values())
            self.metadata = dict(zip(self.metadata, fetched, strict=True))
            if (weights := self.metadata.get("sample_weight")) is not None:
                self.metadata["sample_weight"] = as_weights(weights, self.rows.n_rows)
        is_plain_function = callable(scoring) and not hasattr(
            scoring, "set_score_request"
        )
        if not rows.can_index and is_plain_function:
            raise refuse(
                "A scoring function that is given X",
                "Pass the name of a scorer, or wrap a metric in make_scorer.",
            )

    def of_losses(self, losses: Array, test: Design) -> Array:
        """Score models by their mean losses, of shape (models, targets)."""
        if self.name == "neg_root_mean_squared_error":
            return -np.sqrt(losses)
        if self.name == "neg_mean_deviance":  # the loss is half of it
            return -2 * losses
        if self.name != "r2":
            return -losses
        if test.moments.n_rows == 1:  # R² of a single row says nothing
            return -losses if self.scoring is None else np.full(losses.shape, np.nan)
        # As in r2_score, a constant target scores 1 if it is met and 0 if not.
        variance = test.moments.spread[test.n_features :] ** 2
        unexplained = (losses > 0).astype(float)
        return 1 - np.divide(losses, variance, out=unexplained, where=variance > 0)

    def of_models(self, models: Iterator[Any], index: Array) -> Array:
        """Score fitted models on some rows, held as the user holds them.

        The result has a column for all targets together, or one for each.
        """
        if not self.rows.can_index:
            return np.array(list(self._of_chunks(models, np.sort(index))))
        X = _rows_of(self.given.X, index)
        y = unboxed(_rows_of(self.given.y, index))
        metadata = self._metadata(index)
        scores = []
        for model in models:
            stop_if_abandoned()
            check_columns(model, X, reset=True)
            scores.append(self._by_target(model, X, y, metadata))
        return np.array(scores)

    def _of_chunks(self, models: Iterator[Any], index: Array) -> Iterator[list[float]]:
        """Fetch X @ coef for many models a pass. Each then takes its part as its X."""
        rows, metadata = self.rows.take(index), self._metadata(index)
        for first in models:
            identity = np.eye(len(np.atleast_2d(first.coef_)))
            n_more = _FETCHED_ENTRIES // (index.size * len(identity))
            batch = [first, *islice(models, n_more)]
            W = np.vstack([model.coef_ for model in batch]).T
            parts = rows.reduce(partial(_products, W), W.shape[1])
            products, Y, weights = map(np.concatenate, parts)
            y = _flat_if_single(Y)
            if self.classes is not None:
                y = self.classes[y.astype(np.intp)]
            if self.fetches_weights:
                metadata["sample_weight"] = weights
            for model, X in zip(batch, np.hsplit(products, len(batch)), strict=True):
                model.coef_ = identity if model.coef_.ndim == 2 else identity[0]
                model.n_features_in_ = len(identity)
                yield self._by_target(model, X, y, metadata)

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
        n_rows = self.rows.n_rows
        return {
            name: _rows_of(value, index) if np.shape(value)[:1] == (n_rows,) else value
            for name, value in self.metadata.items()
        }

    def _score(self, model: Any, X: Any, y: Any, metadata: dict[str, Any]) -> float:
        """As in GridSearchCV, a scorer that fails gives NaN and the search goes on."""
        if self.scoring in _SHARES_OF_SPREAD and len(y) > 1:
            if not np.ptp(np.asarray(y), axis=0).any():
                return 0.0
        try:
            return float(self.scorer(model, X, y, **metadata))
        except Exception as error:
            refuses = isinstance(error, TypeError) and "sample_weight" in str(error)
            if refuses and metadata.pop("sample_weight", None) is not None:
                self.troubles["weights"] = (
                    f"The scoring {self.scoring!r} does not support sample_weight, so "
                    "the fits are weighted and their scores are not."
                )
                return self._score(model, X, y, metadata)
            self.error = repr(error)
            return np.nan

    def over_folds(self, scores: Array) -> Curve:
        """Average scores of shape (..., alphas, folds), and note the missing ones."""
        is_missing = np.isnan(scores)
        is_blank = is_missing.all(axis=-2).reshape(-1, scores.shape[-1]).any(axis=0)
        curve = Curve.over_folds(scores)
        if is_blank.any() and not is_blank.all():
            self.troubles["folds"] = (
                f"{self._why_missing()} on {is_blank.sum()} of the {is_blank.size} "
                "test folds, so the scores are means over the others. If a class or a "
                "value of y is rare, use fewer folds."
            )
        self.note_missing(curve.mean)
        return curve

    def note_missing(self, scores: Array) -> None:
        """Prepare a warning if some alphas, along the last axis, have no score."""
        is_missing = np.isnan(scores)
        if is_missing.all(axis=-1).any():
            self.troubles["alphas"] = (
                f"{self._why_missing()} for every alpha, so the one with the lowest "
                "held-out loss is chosen. Use another scoring, or larger test folds."
            )
        elif is_missing.any():
            self.troubles["alphas"] = (
                f"{self._why_missing()} for some alphas, which score NaN and are "
                "passed over."
            )

    def _why_missing(self) -> str:
        if self.error is None:
            return f"The scoring {self.name!r} is undefined"
        return f"Scoring failed with {self.error}"

    def warn_of_trouble(self) -> None:
        for message in self.troubles.values():
            warn(message, UserWarning)


def _told_the_classes(scorer: Any, classes: Array, metadata: dict[str, Any]) -> Any:
    """Return a scorer that knows the classes, and that the second of two is positive.

    A test fold may lack a class, and the metrics take the label 1 for the positive one.
    What the user has told the scorer stands. `make_scorer` has no public way to add an
    argument, so this reads its fields, as `LogisticRegressionCV` does.
    """
    if not hasattr(scorer, "_score_func"):  # a function of the user's, or None
        return scorer
    takes = inspect.signature(scorer._score_func).parameters
    rates_labels = scorer._response_method == "predict"
    told: dict[str, Any] = {}
    # To a metric of predicted labels, `labels` would say which to average over.
    if "labels" in takes and not rates_labels:
        told["labels"] = classes
    is_average = rates_labels and scorer._kwargs.get("average", "binary") != "binary"
    takes_positive = "pos_label" in takes and takes["pos_label"].default in (1, None)
    if takes_positive and classes.size == 2:
        told["pos_label"] = None if is_average else classes[1]
    scorer = copy.copy(scorer)
    told = {name: value for name, value in told.items() if name not in metadata}
    scorer._kwargs = told | scorer._kwargs
    return scorer


def _products(W: Array, block: Rows) -> Sums:
    return [block.X @ W], [block.Y], [block.row_weights]


def _rows_of(given: Any, index: Array) -> Any:
    if hasattr(given, "take") and not isinstance(given, np.ndarray):  # pandas, pyarrow
        return given.take(index)
    if issparse(given):
        return given.tocsr()[index]
    return (given if hasattr(given, "shape") else np.asarray(given))[index]


def _flat_if_single(Y: Array) -> Array:
    return Y[:, 0] if Y.shape[1] == 1 else Y
