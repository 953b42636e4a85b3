"""Report a fit's steps to `sklearn.callback`. That API is experimental, so only this
file imports it."""

import inspect
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from math import ceil
from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.utils import metadata_routing

from .._solvers.driver import Watcher

try:
    from sklearn.callback import CallbackSupportMixin, ProgressBar, with_callbacks
except ImportError:  # a later scikit-learn has renamed them: all else still works

    class CallbackSupportMixin:  # type: ignore[no-redef]
        def set_callbacks(self, *callbacks: Any) -> Any:
            raise ImportError(
                "This version of scikit-learn has changed its experimental "
                "sklearn.callback. Upgrade sklearn-chapter4, or use verbose=1."
            )


Attributes = Callable[[], dict[str, Any]]

# scikit-learn 1.10 routes metadata to callbacks; 1.9 gives all of it to the scorer.
_CALLBACKS_ARE_ROUTED = hasattr(CallbackSupportMixin, "get_metadata_routing")

# From 1.10, its estimators request sample_weight by themselves. This opts ours in.
AutoRequestMixin: Any = getattr(
    metadata_routing, "AutoRequestMixin", type("AutoRequestMixin", (), {})
)

# The arguments of the running fit that only its callbacks take.
_for_callbacks: ContextVar[dict[str, Any]] = ContextVar("for_callbacks")

# A progress bar's work for a step grows with the steps before it, and it shows only
# whole percents. So it gets no more steps than these.
_STEPS_OF_A_BAR = 100
_LINES = 1000  # `verbose` prints so many steps, then every 10th up to 10 times as many


class Data(NamedTuple):
    """The arguments of a fit, as the user gave them."""

    X: Any = None
    y: Any = None
    sample_weight: Any = None


NO_DATA = Data()


class Progress:
    """The steps of one fit: epochs, iterations or folds.

    `context` is that of the callbacks, if there are any, and `stride` steps make one of
    their tasks. `speaker` is the name under which to print, for `verbose`.
    """

    def __init__(
        self,
        speaker: str | None = None,
        context: Any = None,
        hook_arguments: tuple[dict[str, Any], ...] = ({}, {}),
        stride: int = 1,
    ) -> None:
        self.speaker, self.context, self.stride = speaker, context, stride
        self.at_begin, self.at_end = hook_arguments
        self.count, self.started = 0, time.perf_counter()

    def begin(self, name: str) -> Any:
        """Return the callbacks' task if one begins here, to be passed to `end`."""
        if self is SILENT:
            return None
        self.name = name
        self.count += 1
        if self.context is None or self.count % self.stride:
            return None
        task = self.context.subcontext(task_name=name)
        return task.call_on_fit_task_begin(**self.at_begin)

    def end(
        self, task: Any, attributes: Attributes | None = None, cost: float | None = None
    ) -> bool:
        """Return whether a callback asks to stop. `attributes` make a usable model."""
        if self.speaker is not None:
            self._print(cost)
        return task is not None and task.call_on_fit_task_end(
            reconstruction_attributes=attributes, **self.at_end
        )

    def _print(self, cost: float | None) -> None:
        every = 1
        while self.count > every * _LINES:
            every *= 10
        if self.count % every == 0:
            reached = "" if cost is None else f", objective {cost:.10g}"
            seconds = time.perf_counter() - self.started
            line = (
                f"[{self.speaker}] {self.name} {self.count}{reached}, {seconds:.3f} s"
            )
            print(line, flush=True)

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


SILENT = Progress()


def has_callbacks(estimator: Any) -> bool:
    return hasattr(estimator, "_skl_callbacks")


def _is_routing() -> bool:
    return _CALLBACKS_ARE_ROUTED and get_config()["enable_metadata_routing"]


def own_router(estimator: Any) -> metadata_routing.MetadataRouter:
    """Return a router with the requests of the estimator and of its callbacks."""
    if _CALLBACKS_ARE_ROUTED:
        return CallbackSupportMixin.get_metadata_routing(estimator)
    return metadata_routing.MetadataRouter(owner=estimator).add_self_request(estimator)


def serving_callbacks(fit: Callable[..., Any]) -> Callable[..., Any]:
    """Let a fit take what its callbacks request, such as X_val, and tear them down."""
    own = inspect.signature(fit).parameters

    def serve(estimator: Any, *args: Any, **kwargs: Any) -> Any:
        requested = {}
        if _is_routing():
            requested = {name: kwargs[name] for name in kwargs.keys() - own.keys()}
            router = metadata_routing.get_routing_for_object(estimator)
            router.validate_metadata(method=fit.__name__, params=requested)
            if "params" not in own:  # a search takes them too, and routes them itself
                kwargs = {name: kwargs[name] for name in kwargs.keys() & own.keys()}
        token = _for_callbacks.set(requested)
        try:
            return with_callbacks(fit)(estimator, *args, **kwargs)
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
    validation: Data = NO_DATA,
    verbose: Any = False,
) -> Iterator[Progress]:
    """Report the enclosed fit, which must leave the estimator ready to predict."""
    speaker = type(estimator).__name__ if verbose else None
    if not has_callbacks(estimator):
        # Building contexts would double the time of a short epoch.
        yield SILENT if speaker is None else Progress(speaker)
        return
    at_begin, at_end = (
        {"estimator": estimator, "X": X, "y": y, "metadata": metadata}
        for metadata in _hook_metadata(estimator, sample_weight, validation)
    )
    stride = 1
    if max_steps and all(type(it) is ProgressBar for it in estimator._skl_callbacks):
        stride = ceil(max_steps / _STEPS_OF_A_BAR)
        max_steps //= stride
    context = estimator._init_callback_context(max_subtasks=max_steps)
    context.call_on_fit_task_begin(**at_begin)
    yield Progress(speaker, context, (at_begin, at_end), stride)
    context.call_on_fit_task_end(reconstruction_attributes={}, **at_end)


def _hook_metadata(
    estimator: Any, sample_weight: Any, validation: Data
) -> tuple[Any, Any]:
    """Return what the callbacks take when a step begins, and when it ends."""
    given = {} if sample_weight is None else {"sample_weight": sample_weight}
    if not _is_routing():
        return given, given
    given.update(_for_callbacks.get())
    named = zip(("X_val", "y_val", "sample_weight_val"), validation, strict=True)
    given.update((name, part) for name, part in named if part is not None)
    routed = own_router(estimator).route_params(caller="fit", params=given).callback
    return routed.on_fit_task_begin, routed.on_fit_task_end
