"""Turn a result that fell short into a warning that says what to do."""

import inspect
import warnings
from collections.abc import Sequence

from sklearn.exceptions import ConvergenceWarning

from .._solvers.result import Result, Status, worst_of

_OWN_FRAMES = "sklearn_chapter4.", "sklearn.callback."


def warn_if_short(owner: object, results: Sequence[Result], advice: str) -> None:
    """Warn once for all the results of a fit, saying how far the worst is."""
    if not results or (worst := worst_of(results)).status <= Status.STOPPED:
        return
    if worst.status == Status.UNBOUNDED:
        return warn(
            "The classes are separable, at least in part, by unpenalised features, so "
            "there is no finite optimum: the coefficients would grow for ever, and "
            "their size depends on tol. Use a finite C (an alpha above 0), with "
            "positive penalty_weights."
        )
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


def warn(message: str, category: type[Warning] = ConvergenceWarning) -> None:
    """Warn at the line that called the package, however deep the call went."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(_OWN_FRAMES):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
