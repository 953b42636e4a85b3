"""Say in words what a summary's numbers leave out, and what to do about it."""

from collections.abc import Iterator

import numpy as np

from .._data.arrays import Array
from .analysis import Analysis

_MAX_NAMES = 20
_PLAIN_CLASSIFIER = "SoftmaxClassifier(C=np.inf)"

OTHER_DATA = (
    "This is not the data that the model was fitted to: {difference}. Pass the X, y "
    "and sample_weight that were given to fit."
)
SAW_TARGETS = (
    "{steps} made the model's columns by looking at y. Unless that was on other rows, "
    "these errors and p-values are too small. Fit such steps on one half of the rows, "
    "and fit and summarize the model on the other."
)
_REFIT = (
    "Pass the X, y and sample_weight that were given to fit. If these are they, the "
    "fit has not converged: refit on all rows at the default settings."
)
_STOPPED_EARLY = (
    "Early stopping shrinks the estimates on purpose. For standard errors, refit with "
    "early_stopping=False, and with an L2 penalty if you want shrinkage."
)
SEARCHED = "Alpha was chosen on the same data, and the errors take it as given."
CLASS_WEIGHTS = (
    "Class weights count here as repeated rows. If they only rebalance the classes, "
    "these errors are wrong, and covariance='robust' gives the right ones."
)


def not_optimal(share: float, distance: float, has_stopped_early: bool) -> str:
    move = f", which would move the estimates by up to {distance:.2g} standard errors"
    return (
        f"The model is not at the optimum for this data: {100 * share:.3g}% of its "
        f"cost could still be removed{move if np.isfinite(distance) else ''}. "
        f"{_STOPPED_EARLY if has_stopped_early else _REFIT}"
    )


def notes_on(analysis: Analysis, names: Array, is_classifier: bool) -> Iterator[str]:
    """`names` has the intercept first, whether the model has one or not."""
    found, is_constant = analysis.gaps, np.append(False, analysis.columns.is_constant)
    is_dependent = np.append(False, analysis.columns.is_dependent) & ~is_constant
    if analysis.is_penalised:
        yield (
            "The penalty biases the estimates towards zero. The standard errors show "
            "how much they vary between samples, not how far they are from the truth, "
            "so there are no p-values or intervals. For those, refit with "
            f"{_PLAIN_CLASSIFIER if is_classifier else 'alpha=0'}."
        )
    if analysis.columns.hold_constant:
        yield "The columns hold a constant, which is counted as the intercept."
    if is_constant.any():
        yield (
            "Constant columns have no effect of their own to estimate: "
            f"{listed(names[is_constant])}."
        )
    if (lost := found.is_unidentified & ~is_constant).any():
        yield (
            "The data cannot identify these terms, whose columns are linearly "
            f"dependent: {listed(names[lost])}. Drop a column from each dependent "
            "group; for categories, use OneHotEncoder(drop='first')."
        )
    if (shared := is_dependent & ~lost).any():
        yield (
            "Only the penalty divides the effect among these linearly dependent "
            f"columns: {listed(names[shared])}."
        )
    if found.is_flat.any() and is_classifier:
        yield (
            "The classes are separable, at least in part, so these terms have no "
            f"finite estimate: {listed(names[found.is_flat])}. Penalise them (a finite "
            "C), or merge the classes or categories that are empty or perfectly "
            "predicted."
        )
        if len(coef := analysis.terms["coef"]) > 1 and np.isnan(coef[:, 1:]).all():
            yield (
                "Every class is compared with the first. If only that one is "
                "separable, relabel y so that another comes first."
            )
    elif found.is_flat.any():
        yield (
            "Too few residuals are within epsilon to determine these terms: "
            f"{listed(names[found.is_flat])}. Refit with a larger epsilon."
        )
    if not is_classifier and analysis.statistics["df_residual"] <= 0:
        yield (
            "There are as many parameters as rows, so no residual is left to estimate "
            "the noise from. Use fewer columns, or ManualRidge."
        )
    elif found.rests_on_one_row.any():
        yield (
            "These terms rest on a row of leverage 1, whose noise cannot be seen, so "
            f"they have no robust error: {listed(names[found.rests_on_one_row])}. "
            "Merge or drop categories that have a single row."
        )
    elif analysis.is_perfect:
        yield "The fit is perfect, so the errors and tests show only rounding error."


def listed(names: Array) -> str:
    shown = ", ".join(names[:_MAX_NAMES])
    more = names.size - _MAX_NAMES
    return f"{shown} and {more:,} more" if more > 0 else shown
