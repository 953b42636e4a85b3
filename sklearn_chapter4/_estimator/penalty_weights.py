"""Match `penalty_weights` to the columns of X, by label where it has labels."""

from typing import Any

import numpy as np

from .._data.arrays import Array
from .warnings import warn

_KEEP_NAMES = (
    "Fit on a data frame. In a pipeline, set_output(transform='pandas') keeps the "
    "names."
)


def in_column_order(weights: Any, labels: Any, n_features: int) -> Array:
    """Return a factor for each column. `labels` is None if X had none."""
    columns = list(range(n_features) if labels is None else labels)
    if not _is_by_label(weights, columns, has_labels=labels is not None):
        factors = np.asarray(weights, dtype=np.float64)
        if factors.size != n_features:
            raise ValueError(
                f"penalty_weights has {factors.size} entries, but X has {n_features} "
                "features. Pass one for each feature."
            )
        return factors
    given, known = dict(weights.items()), set(columns)
    if len(given) < len(weights):
        raise ValueError("penalty_weights names a column twice. Give each one factor.")
    if unknown := [label for label in given if label not in known]:
        shown = ", ".join(map(repr, columns[:10])) + ", ..." * (n_features > 10)
        raise ValueError(
            f"penalty_weights names {unknown[0]!r}, which is not a column of X. "
            + (_KEEP_NAMES if labels is None else f"The columns are {shown}.")
        )
    return np.array([given.get(label, 1.0) for label in columns], dtype=np.float64)


def _is_by_label(weights: Any, columns: list[Any], has_labels: bool) -> bool:
    """A dict always is. A Series is, unless its index cannot refer to the columns."""
    if not hasattr(weights, "keys"):
        return False
    if not hasattr(weights, "index"):
        return True
    index = list(weights.index)
    if any(isinstance(label, str) for label in index):
        if not has_labels:
            warn(
                "penalty_weights has names but X has none, so the weights are taken in "
                f"the order given. {_KEEP_NAMES} To accept this order, pass "
                "penalty_weights.to_numpy().",
                UserWarning,
            )
        return has_labels
    if index == list(range(len(index))):  # pandas numbers the rows of a plain list
        return set(index) == set(columns)
    return set(index) <= set(columns)
