"""Turn a result that fell short into a warning that says what to do."""

import inspect
import warnings
from collections.abc import Sequence
from itertools import accumulate

from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning

from .._solvers.driver import Result, Status, worst_of

# Ours, and those of the decorators and context managers that we use.
_OWN_FRAMES = "sklearn_chapter4.", "sklearn.callback.", "contextlib", "numpy."
_ROOM_FOR_NAMES = 60  # characters, so that a whole warning stays under 200


def warn_if_short(owner: object, results: Sequence[Result], advice: str = "") -> None:
    """Warn once for all the results of a fit, saying how far the worst is.

    `advice` is for a caller that knows better than the status what would help.
    """
    if not results or (worst := worst_of(results)).status <= Status.STOPPED:
        return
    if worst.status == Status.UNBOUNDED:
        return warn(_no_finite_optimum(owner, worst.drifting))
    if worst.status == Status.STALLED:
        advice = "Rounding hides the rest: drop nearly collinear columns."
        if worst.collinear:
            names = _named(owner, worst.collinear)
            advice = f"Take differences of the collinear {names}."
    elif not advice:
        can_go_on = hasattr(owner, "max_iter")
        advice = "Raise max_iter." if can_go_on else "Use a ridge with a larger alpha."
    which = " in some fits" if len(results) > 1 else ""
    percent = float(f"{100 * worst.excess:.2g}")
    warn(
        f"{type(owner).__name__} did not converge{which}: after {worst.n_iter} "
        f"iteration{'s' * (worst.n_iter > 1)}, about {percent:g}% of the objective "
        f"could still be removed. {advice}"
    )


def _no_finite_optimum(model: object, features: Sequence[int]) -> str:
    """Say which coefficients grow without end, why, and what stops them."""
    if is_classifier(model):
        cause, penalty = "The classes are separable, at least in part", "a finite C"
    else:
        cause, penalty = "Some features mark rows where y is always zero", "alpha > 0"
    if getattr(model, "penalty_weights", None) is not None:
        penalty += " and penalty_weights > 0"
    which = f" for {_named(model, features)}" if len(features) else ""
    return f"{cause}, so there is no finite optimum{which}: use {penalty}."


def _named(model: object, features: Sequence[int]) -> str:
    """List as many of the features as there is room for."""
    labels = getattr(model, "feature_names_in_", None)
    names = [f"x{j}" if labels is None else repr(labels[j]) for j in features]
    ends = accumulate(len(name) + 2 for name in names)
    n_shown = max(sum(end <= _ROOM_FOR_NAMES for end in ends), 1)
    shown = ", ".join(names[:n_shown])[:_ROOM_FOR_NAMES]
    return f"{shown} and {len(names) - n_shown} more" if names[n_shown:] else shown


def warn(message: str, category: type[Warning] = ConvergenceWarning) -> None:
    """Warn at the line that called the package, however deep the call went."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(_OWN_FRAMES):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
