"""Look into a pipeline: its last step, the X that it sees, and the columns' names."""

from typing import Any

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

    parts = list(steps)
    for step in steps:
        parts += step.get_params().values() if hasattr(step, "get_params") else []
    kinds = {type(p) for p in parts if isinstance(p, SelectorMixin | TargetEncoder)}
    return sorted(kind.__name__ for kind in kinds - {VarianceThreshold})


def transform(
    steps: list[Any], X: Any, y: Any = None, *, fit: bool = False
) -> tuple[Any, list[str] | None]:
    """Return X as the last step sees it, and the names of its columns if known."""
    names = _column_names(X)
    for step in steps:
        if fit:  # as in a pipeline: fit_transform need not equal fit, then transform
            X = Pipeline([("step", step)]).fit_transform(X, y)
        else:
            X = step.transform(X)
        try:
            given = getattr(step, "feature_names_in_", names)
            names = _column_names(X) or list(step.get_feature_names_out(given))
        except AttributeError:
            names = None
    return X, names


def _column_names(X: Any) -> list[str] | None:
    names = list(getattr(X, "columns", []))
    return names if names and all(isinstance(name, str) for name in names) else None
