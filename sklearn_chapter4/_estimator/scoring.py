"""The `scoring` of a ridge search: from mean squared errors, or from predictions."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer

from .._data.arrays import Array
from .._data.design import Design
from .._data.prepare import AnyRows
from .._data.rows import Rows
from .dask import refuse
from .inputs import check_columns, n_dimensions

_FROM_ERRORS = None, "r2", "neg_mean_squared_error", "neg_root_mean_squared_error"


class _GivenPredictions(RegressorMixin, BaseEstimator):
    """Lets a scorer rate predictions that no single model made."""

    def predict(self, predictions: Array) -> Array:
        return predictions


class Scoring:
    def __init__(
        self,
        scoring: Any,
        rows: AnyRows,
        data: tuple[Any, Any],
        metadata: dict[str, Any],
    ) -> None:
        self.scoring, self.rows, self.data = scoring, rows, data
        self.metadata, self.y_ndim = metadata, n_dimensions(data[1])
        if not isinstance(rows, Rows) and scoring not in _FROM_ERRORS:
            raise refuse(f"scoring={scoring!r}", f"Use one of {_FROM_ERRORS}.")

    @staticmethod
    def scorer_for(scoring: Any) -> Any:
        if scoring is None and get_config()["enable_metadata_routing"]:
            return get_scorer("r2").set_score_request(sample_weight=True)
        return get_scorer(scoring or "r2")

    def needs_predictions(self) -> bool:
        if self.scoring is None or not isinstance(self.rows, Rows):
            return False
        has_same_weights = ("sample_weight" in self.metadata) == (
            self.rows.weights is not None
        )
        return self.scoring not in _FROM_ERRORS or not has_same_weights

    def of_errors(self, errors: Array, test: Design, per_target: bool = False) -> Array:
        """Score models by their errors of shape (models, targets), without the rows."""
        if self.scoring == "neg_mean_squared_error":
            scores = -errors
        elif self.scoring == "neg_root_mean_squared_error":
            scores = -np.sqrt(errors)
        else:
            # As in r2_score, a constant target scores 1 if it is met and 0 if not.
            variance = test.moments.variance[test.n_features :]
            unexplained = (errors > 0).astype(float)
            scores = 1 - np.divide(
                errors, variance, out=unexplained, where=variance > 0
            )
            if test.moments.n_rows == 1 and self.scoring is None:
                scores = -errors  # R² of a single row says nothing
        return scores if per_target else scores.mean(axis=1)

    def of_models(self, model: Any, coefs: Array, train: Design, index: Array) -> Array:
        """Score a stack of models on some rows."""
        assert isinstance(self.rows, Rows)
        arrays = self.rows.X, self._shaped(self.rows.Y)
        X, y = (  # a scorer of the user's own may rely on their data frames
            given.iloc[index] if hasattr(given, "iloc") else array[index]
            for given, array in zip(self.data, arrays, strict=True)
        )
        scores = []
        check_columns(model, X, reset=True)
        for coef in coefs:
            model._set(model._shaped(coef, train.intercepts(coef), self.y_ndim))
            scores.append(self._score(model, X, y, index))
        return np.array(scores)

    def of_left_out(self, predictions: Array, per_target: bool) -> Array:
        """Score predictions of shape (rows, targets, alphas); a row for each choice."""
        assert isinstance(self.rows, Rows)
        index = np.flatnonzero(self.rows.row_weights)
        Y, stack = self.rows.Y[index], predictions[index].transpose(2, 0, 1)
        groups = [[k] for k in range(Y.shape[1])] if per_target else [slice(None)]
        model = _GivenPredictions()
        return np.array(
            [
                [
                    self._score(
                        model, self._shaped(P[:, k]), self._shaped(Y[:, k]), index
                    )
                    for P in stack
                ]
                for k in groups
            ]
        )

    def _shaped(self, Y: Array) -> Array:
        return Y[:, 0] if Y.shape[1] == 1 else Y

    def _score(self, model: Any, X: Any, y: Array, index: Array) -> float:
        assert isinstance(self.rows, Rows)
        metadata = {
            name: np.asarray(value)[index]
            if np.shape(value)[:1] == (self.rows.n_rows,)
            else value
            for name, value in self.metadata.items()
        }
        if "sample_weight" in metadata:
            metadata["sample_weight"] = self.rows.row_weights[index]
        return get_scorer(self.scoring)(model, X, y, **metadata)
