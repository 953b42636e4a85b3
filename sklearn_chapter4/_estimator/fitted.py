"""Read a fitted model, and its training data once more, without changing either."""

import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._data.arrays import EPS, Array
from .._data.chunked import AnyRows
from .._data.design import Design
from .base import LinearModel
from .classifier import class_factors, count_labels, encode_labels, number_labels
from .descent import DescentModel
from .inputs import Encoder, one_column, read_all_rows, require_y

_READS_WITH = (
    "coef_",
    "intercept_",
    "classes_",
    "feature_names_in_",
    "_time_units_of_X",
    "_time_units_of_y",
)


def class_factors_of(model: Any, y: Any, sample_weight: Any) -> Array | None:
    """Return the factor that `class_weight` gives each class on this data."""
    if not is_classifier(model) or model.class_weight is None:
        return None
    require_y(model, y)
    labels, totals = count_labels(one_column(y, warn=False), sample_weight)
    classes = model.classes_
    totals = np.bincount(number_labels(labels, classes), totals, classes.size)
    return class_factors(model.class_weight, classes, totals)


def read_again(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    factors: Array | None,
    weights_in_Y: bool = False,
) -> AnyRows:
    """Read one target's rows as `fit` did, but keep those of weight 0.

    Dask's chunks drop theirs, unless `weights_in_Y`.
    """
    require_y(model, y)
    encode = model._encoder()
    if is_classifier(model):  # whose own factors are those of the data in `fit`
        encode = partial(encode_labels, model.classes_, factors)
    if weights_in_Y:
        encode = partial(_beside_targets, encode)
    y = one_column(y, warn=False)  # `fit` has warned of a column already, if it minds
    return read_all_rows(model, X, y, sample_weight, reset=False, encode=encode)


def _beside_targets(encode: Encoder, y: Any, s: Array | None) -> tuple[Array, None]:
    Y, s = encode(y, s)
    return np.column_stack([Y, np.ones(len(Y)) if s is None else s]), None


def difference_from_fit(model: LinearModel, design: Design, names: Array) -> str | None:
    """Say how the rows differ from those that `fit` saw, if that can be told."""
    state, p = vars(model), design.n_features
    # Some models work their spread out when asked, and keep it. So ask a copy.
    seen = getattr(copy.copy(model), "_column_spread", None)
    if seen is None or stops_early(model):
        return None  # stored before the spread was kept, or fitted to only some rows
    spread, mean = design.moments.spread[:p], design.moments.mean[:p]
    allowed = 1e-6 * spread + 10 * EPS * np.abs(mean)
    differs = np.abs(seen - spread) > allowed
    if differs.any():
        return f"the spread of {names[differs.argmax()]} differs"
    now = design.moments.weight
    if abs((then := state.get("_total_weight", now)) - now) > 1e-6 * now:
        return f"its rows have a total weight of {now:.7g}, not {then:.7g}"
    return None


def stops_early(model: Any) -> bool:
    return isinstance(model, DescentModel) and bool(model.early_stopping)


def bare_copy(model: Any) -> Any:
    """Return a copy that can read rows, without any folds or per-row results."""
    bare = copy.copy(model)
    bare.__dict__ = {
        name: copy.copy(value)
        for name, value in vars(model).items()
        if value is None or np.isscalar(value) or name in _READS_WITH
    }
    for name in model.get_params(deep=False):  # `_objective` asks for some of them
        vars(bare).setdefault(name, None)
    return bare
