"""What the classifiers share: their labels, their loss and their predictions."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin

from .._data.arrays import Array
from .._model.losses import Loss, cross_entropy, softmax
from .base import LinearModel
from .counterparts import LikeLogisticRegression


class LinearClassifier(ClassifierMixin, LikeLogisticRegression, LinearModel):
    _penalises_sum = True
    _loss_weight = 1.0
    classes_: Array
    score = LinearModel.score  # the mixin's cannot count Dask rows

    def decision_function(self, X: Any) -> Any:
        """Return the scores, ``X @ coef_.T + intercept_``.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The rows to score.

        Returns
        -------
        ndarray of shape (n_samples, n_classes), or (n_samples,) for two classes
            For two classes, the log-odds of the second.
        """
        return self._from_scores(X, _squeezed)

    def predict(self, X: Any) -> Any:
        """Return the most probable class.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from ``classes_``.
        """
        classes = getattr(self, "classes_", None)
        return self._from_scores(X, partial(_best_class, classes), exact=True)

    def predict_proba(self, X: Any) -> Any:
        """Return the probability of each class.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """
        return self._from_scores(X, _probabilities)

    def predict_log_proba(self, X: Any) -> Any:
        """Return the log of each probability, finite even where that rounds to zero.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """
        return self._from_scores(X, _log_probabilities)

    def _loss(self) -> Loss:
        return cross_entropy(self.classes_.size)

    def _shaped(self, theta: Array, y_ndim: int = 1) -> dict[str, Any]:
        coef = theta[..., 1:, :].swapaxes(-1, -2)
        return {"coef_": coef.copy(), "intercept_": theta[..., 0, :].copy()}


def require_two_classes(totals: Array, where: str = "the data", mend: str = "") -> None:
    if np.count_nonzero(totals) < 2:
        raise ValueError(
            "A classifier needs rows of at least two classes with positive weight, but "
            f"{where} has only one class. {mend}".strip()
        )


def _squeezed(scores: Array) -> Array:
    return scores[:, 0] if scores.shape[1] == 1 else scores


def _all_scores(scores: Array) -> Array:
    """With two classes, the first has score zero."""
    return (
        np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores
    )


def _probabilities(scores: Array) -> Array:
    return softmax(_all_scores(scores).T)[0].T


def _log_probabilities(scores: Array) -> Array:
    return log_softmax(_all_scores(scores), axis=1)


def _best_class(classes: Any, scores: Array) -> Array:
    return classes[_all_scores(scores).argmax(axis=1)]
