"""Class labels: find them, number them, and fold `class_weight` into the weights."""

from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import type_of_target

from .._data.arrays import Array
from .dask import in_memory, is_dask, map_chunks
from .inputs import as_weights, unmasked
from .warnings import warn

_FEW_ROWS = 20  # so few rows may well have a class each; scikit-learn's figure too


def count_labels(
    y: Any, sample_weight: Any, *, is_chunk: bool = False
) -> tuple[Array, Array]:
    """Return the labels that occur, sorted, and the total weight of each."""
    if is_dask(y):
        parts = [part for part in map_chunks(_count, y, sample_weight) if part[0].size]
        labels, totals, counts = map(np.concatenate, zip(*parts, strict=True))
        labels, codes = np.unique(labels, return_inverse=True)
        totals = np.bincount(codes, totals)
    else:
        labels, totals, counts = _count(y, *in_memory(sample_weight))
    n_rows = int(counts.sum())
    if n_rows > _FEW_ROWS and labels.size > round(n_rows / 2) and not is_chunk:
        warn(
            "The number of unique classes is greater than 50% of the number of "
            f"samples: {labels.size} in {n_rows} rows. If y is a quantity and not a "
            "label, use a regressor.",
            UserWarning,
        )
    return labels, totals


def _count(y: Array, sample_weight: Any) -> tuple[Array, Array, Array]:
    """Return the labels, and the weight and the number of rows of each."""
    y = unmasked(y, "y")
    if not y.size:
        return y, np.zeros(0), np.zeros(0, int)
    if y.dtype.kind == "O" and not all(issubclass(t, str) for t in set(map(type, y))):
        y = _plain(y)
    labels = np.array(sorted(set(y)), object) if y.dtype.kind == "O" else np.unique(y)
    if y.dtype.kind not in "biuUO":
        _require_discrete(labels)
    codes = labels.searchsorted(y)
    counts, weights = np.bincount(codes), as_weights(sample_weight, y.size)
    totals = counts.astype(float) if weights is None else np.bincount(codes, weights)
    return labels, totals, counts


def _require_discrete(labels: Array) -> None:
    if labels.dtype.kind in "mM" and np.isnat(labels).any():
        raise ValueError("Input y contains NaN, as NaT. Drop the rows without a label.")
    if labels.dtype.kind == "f" and np.isfinite(labels).all():
        if not (labels % 1).any():
            return
    assert_all_finite(labels, input_name="y")
    if (kind := type_of_target(labels, input_name="y")) not in ("binary", "multiclass"):
        raise ValueError(
            f"Unknown label type: {kind}. A classifier needs discrete classes. For a "
            "continuous target, use a regressor."
        )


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


def unboxed(y: Any) -> Any:
    """Splitters and metrics refuse numbers that are held as objects."""
    if getattr(y, "dtype", None) != np.dtype(object) or y.ndim != 1:
        return y
    plain = np.array(y.tolist())
    return plain if plain.dtype.kind in "biuf" else y


def number_labels(y: Array, classes: Array) -> Array:
    """Return the position of each label in `classes`."""
    if y.dtype.kind == classes.dtype.kind != "O":  # these can be ordered together
        codes = classes.searchsorted(y)
        if (classes.take(codes, mode="clip") == y).all():
            return codes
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
    given = class_weight
    if classes.dtype.kind in "UO":  # as in scikit-learn, the key 1 finds the label "1"
        given = {str(key): factor for key, factor in class_weight.items()}
    left_out = [label not in given for label in classes]
    if any(left_out) and left_out.count(False) < len(given):
        raise ValueError(
            f"The classes, {classes[left_out].tolist()}, are not in class_weight, "
            "which has keys that are not classes. Use the labels of y as its keys."
        )
    factors = np.array([given.get(label, 1) for label in classes], dtype=np.float64)
    if not np.all((factors >= 0) & (factors < np.inf)):
        raise ValueError(
            f"class_weight must be finite and not negative. Got {class_weight}."
        )
    return factors


def encode_labels(
    classes: Array, factors: Array | None, y: Any, weights: Array | None
) -> tuple[Array, Array | None]:
    """The classifier's `Encoder`, once the first two arguments are bound."""
    codes = number_labels(np.asarray(unmasked(y, "y")), classes)
    if factors is not None:
        weights = factors[codes] if weights is None else factors[codes] * weights
    return codes[:, None].astype(np.float64), weights
