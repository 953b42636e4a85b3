"""Turn a result that fell short into a warning that says what to do."""

import inspect
import warnings
from collections.abc import Sequence

from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning

from .._solvers.driver import Result, Status, worst_of

# Ours, and those of the decorators and context managers that we use.
_OWN_FRAMES = "sklearn_chapter4.", "sklearn.callback.", "contextlib", "numpy."
_NAMED = 10  # features that a warning lists


def warn_if_short(owner: object, results: Sequence[Result], advice: str) -> None:
    """Warn once for all the results of a fit, saying how far the worst is."""
    if not results or (worst := worst_of(results)).status <= Status.STOPPED:
        return
    if worst.status == Status.UNBOUNDED:
        return warn(_no_finite_optimum(owner, worst.drifting))
    if worst.status == Status.STALLED:
        advice = (
            "Rounding hides any further gain. Drop or combine nearly collinear "
            "columns, or strengthen the penalty."
        )
    which = " in several of its fits" if len(results) > 1 else ""
    warn(
        f"{type(owner).__name__} did not converge{which}: after {worst.n_iter} "
        f"iterations, an estimated {100 * worst.excess:.3g}% of the objective "
        f"({worst.costs[-1]:.6g}) could still be removed. {advice}"
    )


def _no_finite_optimum(model: object, features: Sequence[int]) -> str:
    """Say which coefficients grow without end, why, and what stops them."""
    if is_classifier(model):
        cause = "The classes are separable, at least in part, by unpenalised features"
        penalty = "a finite C (an alpha above 0)"
    else:
        cause = "Unpenalised features single out rows in which y is always zero"
        penalty = "an alpha above 0"
    labels = getattr(model, "feature_names_in_", None)
    names = [f"x{j}" if labels is None else repr(labels[j]) for j in features[:_NAMED]]
    if len(features) > _NAMED:
        names.append(f"and {len(features) - _NAMED} more")
    which = f" for {', '.join(names)}" if names else ""
    return (
        f"{cause}, so there is no finite optimum{which}: the coefficients would grow "
        f"for ever, and their size depends on tol. Use {penalty} with positive "
        "penalty_weights, or drop or merge those features."
    )


def warn(message: str, category: type[Warning] = ConvergenceWarning) -> None:
    """Warn at the line that called the package, however deep the call went."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(_OWN_FRAMES):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
