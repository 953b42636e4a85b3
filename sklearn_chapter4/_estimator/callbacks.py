"""Report a fit's steps to `sklearn.callback`. That API is experimental, so only this
file imports it."""

import inspect
import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.utils import metadata_routing

from .._solvers.driver import Watcher

__all__ = ["SILENT", "CallbackSupportMixin", "Progress", "reporting"]

Attributes = Callable[[], dict[str, Any]]

# scikit-learn 1.10 routes metadata to callbacks; 1.9 gives all of it to the scorer.
_CALLBACKS_ARE_ROUTED = hasattr(CallbackSupportMixin, "get_metadata_routing")

# From 1.10, its estimators request sample_weight by themselves. This opts ours in.
AutoRequestMixin: Any = getattr(
    metadata_routing, "AutoRequestMixin", type("AutoRequestMixin", (), {})
)

# The arguments of the running fit that only its callbacks take.
_for_callbacks: ContextVar[dict[str, Any]] = ContextVar("for_callbacks")


class _Printer:
    """Prints a line for each step, for `verbose`."""

    def __init__(self, estimator: Any) -> None:
        self.owner, self.start = type(estimator).__name__, time.perf_counter()
        self.numbers, self.step_name = itertools.count(1), "step"

    def report(self, cost: float | None) -> None:
        step = f"{self.step_name} {next(self.numbers)}"
        reached = "" if cost is None else f", objective {cost:.10g}"
        seconds = time.perf_counter() - self.start
        print(f"[{self.owner}] {step}{reached}, {seconds:.3f} s", flush=True)


class Progress(NamedTuple):
    """The steps of one fit: epochs, iterations or folds."""

    context: Any
    at_begin: dict[str, Any]  # the arguments of each hook
    at_end: dict[str, Any]
    printer: _Printer | None = None

    def begin(self, name: str) -> Any:
        if self.printer is not None:
            self.printer.step_name = name
        if self.context is None:
            return None
        step = self.context.subcontext(task_name=name)
        return step.call_on_fit_task_begin(**self.at_begin)

    def end(
        self, step: Any, attributes: Attributes | None = None, cost: float | None = None
    ) -> bool:
        """Return whether a callback asks to stop. `attributes` make a usable model."""
        if self.printer is not None:
            self.printer.report(cost)
        return step is not None and step.call_on_fit_task_end(
            reconstruction_attributes=attributes, **self.at_end
        )

    def watchers(self, shaped: Callable[[Any], dict[str, Any]]) -> list[Watcher]:
        """Return what reports a solver's iterations. `shaped` makes theta a model."""
        return [] if self is SILENT else [_Iterations(self, shaped)]


class _Iterations(Watcher):
    def __init__(self, progress: Progress, shaped: Callable[[Any], Any]) -> None:
        self.progress, self.shaped = progress, shaped

    def before(self) -> None:
        self.step = self.progress.begin("iteration")

    def after(self, theta: Any, state: Any) -> bool:
        return self.progress.end(self.step, partial(self.shaped, theta), state.cost)


SILENT = Progress(None, {}, {})


def has_callbacks(estimator: Any) -> bool:
    return hasattr(estimator, "_skl_callbacks")


def _is_routing() -> bool:
    return _CALLBACKS_ARE_ROUTED and get_config()["enable_metadata_routing"]


def serving_callbacks(fit: Callable[..., Any]) -> Callable[..., Any]:
    """Let a fit take what its callbacks request, such as X_val, and tear them down."""
    managed, own = with_callbacks(fit), inspect.signature(fit).parameters

    def serve(estimator: Any, *args: Any, **kwargs: Any) -> Any:
        requested = {}
        if _is_routing() and "params" not in own:  # a search routes for itself
            requested = {name: kwargs.pop(name) for name in kwargs.keys() - own.keys()}
            router = metadata_routing.get_routing_for_object(estimator)
            router.validate_metadata(method=fit.__name__, params=requested)
        token = _for_callbacks.set(requested)
        try:
            return managed(estimator, *args, **kwargs)
        finally:
            _for_callbacks.reset(token)

    return serve


@contextmanager
def reporting(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    max_steps: int | None,
    validation: tuple[Any, Any, Any] = (None, None, None),
) -> Iterator[Progress]:
    """Report the enclosed fit, which must leave the estimator ready to predict."""
    printer = _Printer(estimator) if getattr(estimator, "verbose", 0) else None
    if not has_callbacks(estimator):
        # Building contexts would double the time of a short epoch.
        yield SILENT if printer is None else Progress(None, {}, {}, printer)
        return
    at_begin, at_end = (
        {"estimator": estimator, "X": X, "y": y, "metadata": metadata}
        for metadata in _hook_metadata(estimator, sample_weight, validation)
    )
    context = estimator._init_callback_context(max_subtasks=max_steps)
    context.call_on_fit_task_begin(**at_begin)
    yield Progress(context, at_begin, at_end, printer)
    context.call_on_fit_task_end(reconstruction_attributes={}, **at_end)


def _hook_metadata(
    estimator: Any, sample_weight: Any, validation: tuple[Any, Any, Any]
) -> tuple[Any, Any]:
    """Return what the callbacks take when a step begins, and when it ends."""
    given = {} if sample_weight is None else {"sample_weight": sample_weight}
    if not _is_routing():
        return given, given
    given.update(_for_callbacks.get())
    named = zip(("X_val", "y_val", "sample_weight_val"), validation, strict=True)
    given.update((name, part) for name, part in named if part is not None)
    router = CallbackSupportMixin.get_metadata_routing(estimator)
    routed = router.route_params(caller="fit", params=given).callback
    return routed.on_fit_task_begin, routed.on_fit_task_end
