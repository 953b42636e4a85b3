"""What `score` returns. Plain cases are computed here, since scikit-learn's checks take
several times as long as a small prediction; all others get its answers and errors."""

from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from .._data.arrays import Array
from .inputs import as_targets, unmasked


def r2(predicted: Array, y: Any, weights: Any) -> float:
    """Return 1 - Σ(y - ŷ)² / Σ(y - mean(y))², averaged over the targets."""
    y, predicted = as_targets(y), np.asarray(predicted)
    if weights is None and y.shape == predicted.shape:
        total = np.square(y - y.mean(axis=0)).sum(axis=0)
        shares = np.square(y - predicted).sum(axis=0) / np.where(total, total, np.nan)
        if np.isfinite(share := shares.mean()):
            return float(1 - share)
    return r2_score(y, predicted, sample_weight=unmasked(weights, "sample_weight"))


def accuracy(classes: Array, predicted: Array, y: Any, weights: Any) -> float:
    """Return the share of the labels that are predicted right."""
    labels, predicted = np.asarray(unmasked(y, "y")), np.asarray(predicted)
    if weights is None and labels.shape == predicted.shape:
        kinds = {labels.dtype.kind, classes.dtype.kind}
        if kinds <= set("biu") or (
            len(kinds) == 1 and set(labels.tolist()) <= set(classes.tolist())
        ):
            return float(np.count_nonzero(labels == predicted) / labels.size)
    weights = unmasked(weights, "sample_weight")
    return accuracy_score(y, predicted, sample_weight=weights)
