"""Bring a model that an earlier release pickled up to date as it is loaded."""

import inspect
from typing import Any

import numpy as np

from .._data.moments import Moments
from .parameters import TOL_MARGIN

FORMAT = 4  # of the pickles that this release writes; 1 and 2 did not say theirs


def brought_up_to_date(cls: Any, state: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes of a stored model as this release would have set them.

    Every change to the fitted state gets a step here, oldest first.
    """
    state = _default_parameters(cls) | state
    stored_format = state.pop("_format", None)
    if stored_format is None:
        _from_format_1_or_2(cls, state)
    if stored_format == 3 and "coef_" in state:
        # It kept the units of time only if there were any. Earlier ones never did.
        state = {"_time_units_of_X": {}, "_time_units_of_y": {}} | state
    return state


def _from_format_1_or_2(cls: Any, state: dict[str, Any]) -> None:
    is_of_format_1 = "n_features_in_" in state and "_total_weight" not in state
    if is_of_format_1 and hasattr(cls, "_automatic_share"):
        share = state["tol"]  # of least squares and ridge, it was the share itself
        is_automatic = share in ("auto", cls._automatic_share)
        state["tol"] = "auto" if is_automatic else TOL_MARGIN * float(np.sqrt(share))
    moments = state.get("_stream")
    if moments and "_column_spread" not in state:
        state["_column_spread"] = Moments(**moments).spread[: moments["n_features"]]
    if "_last_model" in state:  # it had the intercept last
        last = state.pop("_last_model")
        state["_last_theta"] = None if last is None else np.roll(last, 1, axis=0)
    if "epsilon" in state and "coef_" in state:  # it had the squared loss only
        state.setdefault("epsilon_", None)
    if "_seen" in state and state.get("epsilon_") and state["epsilon"] is None:
        # An epsilon that has collapsed is about a billionth of the spread of y.
        spread_of_y = np.sqrt(state["_seen"]["variance"][-1])
        state["_epsilon_collapsed"] = bool(state["epsilon_"] < 1e-8 * spread_of_y)


def _default_parameters(cls: Any) -> dict[str, Any]:
    """Those of a subclass include its parent's, which it passes on or leaves alone."""
    own = inspect.signature(cls).parameters.values()
    ours = {name: default for name, (_, default) in cls._rules.items()}
    return ours | {p.name: p.default for p in own if p.default is not p.empty}
