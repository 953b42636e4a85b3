"""Class labels: find them, number them, and fold `class_weight` into the weights."""

from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from .._data.arrays import Array
from .dask import in_memory, is_dask, map_chunks
from .inputs import as_weights


def count_labels(y: Any, sample_weight: Any) -> tuple[Array, Array]:
    """Return the labels that occur, sorted, and the total weight of each."""
    if not is_dask(y):
        return _count(y, *in_memory(sample_weight))
    parts = [part for part in map_chunks(_count, y, sample_weight) if part[0].size]
    labels, totals = map(np.concatenate, zip(*parts, strict=True))
    labels, codes = np.unique(labels, return_inverse=True)
    return labels, np.bincount(codes, totals)


def _count(y: Array, sample_weight: Any) -> tuple[Array, Array]:
    if not y.size:
        return y, np.zeros(0)
    if y.dtype.kind == "O" and not all(isinstance(label, str) for label in y):
        y = _plain(y)
    if y.dtype.kind not in "biu":
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    labels, codes = np.unique(y, return_inverse=True)
    return labels, np.bincount(codes, as_weights(sample_weight, y.size)).astype(float)


def _plain(y: Array) -> Array:
    """Unbox labels that are numbers held as objects; refuse a mix of kinds."""
    plain = np.array(y.tolist())
    if plain.dtype.kind not in "biuf":
        raise ValueError(
            "Unknown label type: y has missing values, or labels that are not all "
            "numbers or all text. Drop the rows without a label, and convert the rest, "
            "for example with y.astype(str)."
        )
    return plain


def number_labels(y: Array, classes: Array) -> Array:
    """Return the position of each label in `classes`."""
    known = np.isin(y, classes)
    if not known.all():
        stranger = y[~known][:1].tolist()[0]
        raise ValueError(
            f"y contains the label {stranger!r}, which is not among the classes "
            f"{classes.tolist()}. Every class must occur in the y given to fit, or "
            "in the classes given to the first partial_fit."
        )
    return np.searchsorted(classes, y)


def class_factors(class_weight: Any, classes: Array, totals: Array) -> Array | None:
    if class_weight is None:
        return None
    if class_weight == "balanced":
        share = totals.sum() / max(np.count_nonzero(totals), 1)
        return np.divide(share, totals, out=np.ones(totals.size), where=totals > 0)
    factors = compute_class_weight(class_weight, classes=classes, y=classes)
    if not np.all((factors >= 0) & (factors < np.inf)):
        raise ValueError(
            f"class_weight must be finite and not negative. Got {class_weight}."
        )
    return factors


def encode_labels(
    classes: Array, factors: Array | None, y: Any, weights: Array | None
) -> tuple[Array, Array | None]:
    """The classifier's `Encoder`, once the first two arguments are bound."""
    codes = number_labels(np.asarray(y), classes)
    if factors is not None:
        weights = factors[codes] if weights is None else factors[codes] * weights
    return codes[:, None].astype(np.float64), weights
