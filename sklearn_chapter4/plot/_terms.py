"""The named coefficients of a fitted model or of a summary, ready to draw."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from .._data.arrays import Array
from .._estimator.pipelines import names_after, split_pipeline
from .._inference.table import captions
from .._summary import Summary
from ._shared import names_or_default, require_fitted


class Dots(NamedTuple):
    names: Array
    coef: Array  # a row for each class or target, and a column for each name
    sizes: Array  # what ranks them: the coefficients per standard deviation
    groups: list[Any]  # the name of each row, or None
    axis_label: str = "Coefficient"
    reach: Array | None = None  # of the bars, to each side
    kind: str | None = None  # what the bars show
    is_biased: bool = False
    first: int = 1  # the place of the first feature


def terms_of_summary(summary: Summary) -> Dots:
    is_biased, coef = summary._is_penalised, np.atleast_2d(summary.coef)
    first = int(summary._model.fit_intercept)
    sizes = np.full(coef.shape, np.inf)  # which keeps an intercept, at the top
    sizes[:, first:] = coef[:, first:] * getattr(summary._model, "_column_spread", 1.0)
    scale = "log-odds" if summary._loss.predicts_classes else "log of the mean"
    interval = f"{100 * summary.level:.6g}% interval"
    return Dots(
        summary.names,
        coef,
        sizes,
        captions(summary.classes) if len(coef) > 1 else [None],
        "Coefficient" if summary._loss.is_of_residual else f"Coefficient ({scale})",
        np.atleast_2d(summary.std_error if is_biased else summary.upper - summary.coef),
        "± 1 standard error (biased)" if is_biased else interval,
        is_biased,
        first,
    )


def terms_of_model(estimator: Any) -> Dots:
    steps, model = split_pipeline(estimator)
    while hasattr(model, "best_estimator_"):
        more, model = split_pipeline(model.best_estimator_)
        steps += more
    advice = "Pass a linear model, or a pipeline that ends in one."
    if hasattr(model, "regressor_"):
        advice = "Pass its regressor_, whose coefficients are for the transformed y."
    require_fitted(model, "coef_", advice)
    coef = model.coef_
    coef = np.atleast_2d(coef.toarray() if issparse(coef) else coef)
    sizes = np.atleast_2d(getattr(model, "standardized_coef_", coef))
    names = getattr(model, "feature_names_in_", reduce(names_after, steps, None))
    names = np.array(["intercept", *names_or_default(names, coef.shape[1])], object)
    coef = np.column_stack([np.broadcast_to(model.intercept_, len(coef)), coef])
    sizes = np.column_stack([np.full(len(coef), np.inf), sizes])
    labels = getattr(model, "classes_", range(len(coef)))
    word = "class" if hasattr(model, "classes_") else "target"
    groups: list[Any] = [f"{word} {label}" for label in labels]
    return Dots(names, coef, sizes, groups if len(coef) > 1 else [None])
