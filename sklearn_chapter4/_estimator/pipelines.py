"""Look into a pipeline: its last step, the X that it sees, and the columns' names."""

from collections.abc import Callable
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder


def split_pipeline(estimator: Any) -> tuple[list[Any], Any]:
    """Return the transformers, if there are any, and the model they lead to."""
    steps = []
    while isinstance(estimator, Pipeline):
        *earlier, estimator = (step for _, step in estimator.steps)
        steps += [step for step in earlier if step not in (None, "passthrough")]
    return steps, estimator


def supervised_steps(steps: list[Any]) -> list[str]:
    """Name the kinds of step, nested ones too, that choose or encode columns by y."""
    if not steps:  # which spares a slow import
        return []
    from sklearn.feature_selection import SelectorMixin, VarianceThreshold

    parts = [part for step in steps for part in _parts_of(step)]
    kinds = {type(p) for p in parts if isinstance(p, SelectorMixin | TargetEncoder)}
    return sorted(kind.__name__ for kind in kinds - {VarianceThreshold})


def cross_fits(step: Any) -> bool:
    """Whether a step encodes each training row by the targets of other rows."""
    return any(isinstance(part, TargetEncoder) for part in _parts_of(step))


def _parts_of(step: Any) -> list[Any]:
    return [step, *(step.get_params().values() if hasattr(step, "get_params") else [])]


def transform(
    steps: list[Any], X: Any, y: Any = None, refit: Callable[[Any], bool] | None = None
) -> tuple[Any, list[str] | None]:
    """Return X as the last step sees it, and the names of its columns if known.

    A copy of each step that `refit` picks is fitted to X and y. With `cross_fits`,
    that gives the training rows as they reached the last step during `fit`.
    """
    names = _column_names(X)
    for step in steps:
        if refit and refit(step):  # fit_transform need not equal fit, then transform
            step = clone(step)
            X = Pipeline([("step", step)]).fit_transform(X, y)
        elif hasattr(step, "transform"):
            X = step.transform(X)
        else:
            raise ValueError(
                f"The step {type(step).__name__} has no transform. If it resamples the "
                "rows, the model was fitted to other rows than these. Resample them "
                "yourself, and pass the last step with the rows that it was fitted to. "
                "To rebalance classes, class_weight needs no resampling."
            )
        names = _column_names(X) or names_after(names, step)
    return X, names


def names_after(names: list[str] | None, step: Any) -> list[str] | None:
    """Return the names of the columns that leave a step, if it knows them."""
    try:
        given = getattr(step, "feature_names_in_", names)
        return list(step.get_feature_names_out(given))
    except AttributeError:
        return None


def _column_names(X: Any) -> list[str] | None:
    names = list(getattr(X, "columns", []))
    return names if names and all(isinstance(name, str) for name in names) else None
