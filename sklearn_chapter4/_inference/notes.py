"""Say in words what a summary's numbers leave out, and what to do about it."""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc

from .._data.arrays import Array
from .analysis import Analysis

_MAX_NAMES = 20
_FEW_CLUSTERS = 30  # with fewer, clustered errors are often markedly too small
# A dispersion of this much makes errors a fifth too small, unless it is only chance.
_OVERDISPERSED, _CHANCE = 1.5, 0.01
_NO_COUNT = 0.8  # a mean weight that makes errors over a tenth too large

OTHER_DATA = (
    "This is not the data that the model was fitted to: {difference}. Pass the X, y "
    "and sample_weight that were given to fit."
)
MAYBE_A_STEP = (
    " If these are they, a step of the pipeline gives other values in fit_transform "
    "than in transform. Summarize the last step on the X that it was fitted to."
)
OTHER_FOLDS = (
    "TargetEncoder gives the training rows other values in fit_transform than in "
    "transform. This summary ran fit_transform again, and did not get the columns that "
    "the model was fitted to. Give the encoder folds that repeat, such as "
    "cv=KFold(shuffle=True, random_state=0), refit, and pass the same X and y."
)
SHUFFLED = (
    "HAC errors take the rows to be in time order, but the dates in the index of X are "
    "not. Sort X and y by date. For many series, use covariance='cluster'."
)
COLLAPSED = (
    "There are no errors or tests, because epsilon has collapsed to almost zero: it is "
    "set by the median residual, and the model fits over half of the rows exactly. "
    "Give epsilon a number, the largest residual that you would not call an outlier."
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


def notes_on(analysis: Analysis, names: Array) -> Iterator[str]:
    """`names` has the intercept first, whether the model has one or not."""
    loss, sampling = analysis.loss, analysis.sampling
    if analysis.is_penalised:
        plain = "SoftmaxClassifier(C=np.inf)" if loss.predicts_classes else "alpha=0"
        yield (
            "The penalty biases the estimates towards zero. The standard errors show "
            "how much they vary between samples, not how far they are from the truth, "
            f"so there are no p-values or intervals. For those, refit with {plain}."
        )
    yield from _on_columns(analysis, names)
    if analysis.terms.is_flat.any():
        yield from _on_flat_terms(analysis, names[analysis.terms.is_flat])
    if analysis.has_errors:
        yield from _on_missing_errors(analysis, names)
    # If the counts are Poisson, df times Pearson's estimate is about χ² on df.
    df, pearson = analysis.df_residual, analysis.pearson
    takes_one = loss.power == 1 and sampling.kind == "classical"
    if takes_one and pearson > _OVERDISPERSED and chdtrc(df, df * pearson) < _CHANCE:
        yield (
            "The counts are overdispersed: Pearson's estimate of the dispersion is "
            f"{pearson:.3g}, and these errors take it to be 1. They are about "
            f"{pearson**0.5:.2g} times too small. Use covariance='robust'."
        )
    are_counts = loss.predicts_classes and sampling.kind in ("classical", "robust")
    mean_weight = analysis.design.moments.mean_weight
    if are_counts and not sampling.rows_are_draws and mean_weight < _NO_COUNT:
        yield (
            f"The weights are read as counts, but their mean is {mean_weight:.2g}, so "
            "these errors are those of fewer rows than you have. If the weights are "
            "only relative, pass sampling_weights=True."
        )
    if sampling.clusters and (fewest := min(sampling.n_clusters)) < _FEW_CLUSTERS:
        yield (
            f"There are few clusters, only {fewest}. With fewer than about "
            f"{_FEW_CLUSTERS}, the errors are imprecise and tend to be too small, so "
            "read the p-values with caution."
        )


def _on_columns(analysis: Analysis, names: Array) -> Iterator[str]:
    is_constant = np.append(False, analysis.design.norms == 0)
    is_dependent = np.append(False, analysis.cost.axes.is_dependent) & ~is_constant
    if analysis.has_constant and not analysis.design.fit_intercept:
        yield "The columns hold a constant, which is counted as the intercept."
    if is_constant.any():
        yield (
            "Constant columns have no effect of their own to estimate: "
            f"{listed(names[is_constant])}."
        )
    if (lost := analysis.terms.is_unidentified & ~is_constant).any():
        yield (
            "The data cannot identify these terms, whose columns are linearly "
            f"dependent: {listed(names[lost])}. Drop a column from each dependent "
            "group; for categories, use OneHotEncoder(drop='first')."
        )
    if (shared := is_dependent & ~lost).any():
        yield (
            "Only the penalty divides the effect among these linearly dependent "
            f"columns: {listed(names[shared])}. They have no finite VIF."
        )


def _on_flat_terms(analysis: Analysis, flat: Array) -> Iterator[str]:
    if analysis.loss.predicts_classes:
        yield (
            "The classes are separable, at least in part, so these terms have no "
            f"finite estimate: {listed(flat)}. Penalise them (a finite C), or merge "
            "the classes or categories that are empty or perfectly predicted."
        )
        if len(coef := analysis.terms.coef) > 1 and np.isnan(coef[:, 1:]).all():
            yield (
                "Every class is compared with the first. If only that one is "
                "separable, relabel y so that another comes first."
            )
    elif analysis.loss.power:
        yield (
            "The columns can set apart some rows whose targets are all zero, so these "
            f"terms have no finite estimate: {listed(flat)}. Penalise them (an alpha "
            "above zero), or merge the categories that have only zeros with others."
        )
    else:
        yield (
            "Too few residuals are within epsilon to determine these terms: "
            f"{listed(flat)}. Refit with a larger epsilon."
        )


def _on_missing_errors(analysis: Analysis, names: Array) -> Iterator[str]:
    terms, is_classical = analysis.terms, analysis.sampling.kind == "classical"
    lacking = listed(names[terms.lacks_error & ~terms.is_confined])
    needs_residuals = not (is_classical and analysis.has_known_noise)
    has_no_spare_rows = np.isnan(analysis.uncertainty.covariance).any() or (
        analysis.df_residual <= 0 and not analysis.loss.predicts_classes
    )
    if needs_residuals and has_no_spare_rows:
        yield (
            "There are as many parameters as rows, so no residual is left to estimate "
            "the noise from. Use fewer columns, or an L2 penalty such as ManualRidge's."
        )
        return
    if not analysis.has_known_noise and analysis.fitted.loss <= analysis.rounding:
        yield "The fit is perfect, so the errors and tests show only rounding error."
    elif lacking:
        yield (
            "The clustered variance is negative or zero for these terms, so they have "
            f"no error: {lacking}. With few clusters in two ways, the variance of the "
            "overlap can exceed the sum of the two one-way variances. Use more "
            "clusters, or cluster one way, by the column with fewer clusters."
        )
    if terms.is_confined.any():
        yield _on_confined_terms(analysis, names[terms.is_confined])


def _on_confined_terms(analysis: Analysis, terms: Array) -> str:
    loss, sampling = analysis.loss, analysis.sampling
    unit = "clusters" if sampling.clusters else "rows"
    note = (
        f"These terms rest on single {unit}, whose noise the fit absorbs, so they have "
        f"no error: {listed(terms)}. An effect needs several {unit} with it and "
        "several without."
    )
    if loss.epsilon:
        return f"{note} If too few rows are within epsilon, refit with a larger one."
    if not sampling.clusters:
        return f"{note} Look also for a row that is very far from all others."
    n_confined = analysis.uncertainty.unknown.shape[1]
    excess = np.sqrt(1 + n_confined / analysis.df_residual) - 1
    if loss.is_quadratic and excess >= 0.01:
        note += (
            " As in R, the correction for small samples counts these terms, which "
            f"makes the other errors about {excess:.0%} too large."
        )
    return note


def listed(names: Array) -> str:
    shown = ", ".join(names[:_MAX_NAMES])
    more = names.size - _MAX_NAMES
    return f"{shown} and {more:,} more" if more > 0 else shown
