"""Report a fit's steps to `sklearn.callback`. That API is experimental, so only this
file imports it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.callback import CallbackSupportMixin, with_callbacks

__all__ = ["SILENT", "CallbackSupportMixin", "Progress", "reporting", "with_callbacks"]

Attributes = Callable[[], dict[str, Any]]


class Progress:
    """The steps of one fit: epochs, iterations or folds."""

    def __init__(
        self,
        estimator: Any = None,
        context: Any = None,
        data: dict[str, Any] | None = None,
    ) -> None:
        self.estimator, self.context, self.data = estimator, context, data or {}

    def begin(self, name: str) -> Any:
        if self.context is None:
            return None
        step = self.context.subcontext(task_name=name)
        return step.call_on_fit_task_begin(estimator=self.estimator, **self.data)

    def end(self, step: Any, attributes: Attributes | None = None) -> bool:
        """Return whether a callback asks to stop. `attributes` make a usable model."""
        return step is not None and step.call_on_fit_task_end(
            estimator=self.estimator, reconstruction_attributes=attributes, **self.data
        )


SILENT = Progress()


@contextmanager
def reporting(
    estimator: Any, X: Any, y: Any, sample_weight: Any, max_steps: int | None
) -> Iterator[Progress]:
    """Report the enclosed fit, which must leave the estimator ready to predict."""
    if not hasattr(estimator, "_skl_callbacks"):
        yield SILENT  # building contexts would double the time of a short epoch
        return
    metadata = None if sample_weight is None else {"sample_weight": sample_weight}
    data = {"X": X, "y": y, "metadata": metadata}
    context = estimator._init_callback_context(max_subtasks=max_steps)
    context.call_on_fit_task_begin(estimator=estimator, **data)
    yield Progress(estimator, context, data)
    context.call_on_fit_task_end(
        estimator=estimator, reconstruction_attributes={}, **data
    )
