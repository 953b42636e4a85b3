"""Report a fit's steps to `sklearn.callback`. That API is experimental, so only this
file imports it."""

import inspect
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from math import ceil
from typing import Any

from sklearn import get_config
from sklearn.utils import metadata_routing

from .._data.arrays import Array
from .._solvers.driver import Iterate, Watcher
from .parameters import own_parameter

try:
    from sklearn.callback import CallbackSupportMixin, ProgressBar, with_callbacks
except ImportError:  # a later scikit-learn has renamed them: all else still works

    class CallbackSupportMixin:  # type: ignore[no-redef]
        def set_callbacks(self, *callbacks: Any) -> Any:
            raise ImportError(
                "This version of scikit-learn has changed its experimental "
                "sklearn.callback. Upgrade sklearn-chapter4, or use verbose=1."
            )


# scikit-learn 1.10 routes metadata to callbacks; 1.9 gives all of it to the scorer.
_CALLBACKS_ARE_ROUTED = hasattr(CallbackSupportMixin, "get_metadata_routing")

# From 1.10, its estimators request sample_weight by themselves. This opts ours in.
AutoRequestMixin: Any = getattr(
    metadata_routing, "AutoRequestMixin", type("AutoRequestMixin", (), {})
)

# What the callbacks of the running fit are given as a step begins, and as it ends.
_hook_arguments: ContextVar[list[dict[str, Any]]] = ContextVar("hook_arguments")
_FOR_CALLBACKS = {"sample_weight", "X_val", "y_val", "sample_weight_val"}

# A progress bar's work for a step grows with the steps before it, and it shows only
# whole percents. So it gets no more steps than these.
_STEPS_OF_A_BAR = 100
_LINES = 1000  # `verbose` prints so many steps, then every 10th up to 10 times as many


@dataclass
class Progress(Watcher):
    """Reports each step of one fit, to its callbacks and for `verbose`."""

    step: str  # "iteration" or "fold"
    speaker: str | None  # the name under which to print
    shaped: Callable[[Array], dict[str, Any]] | None  # makes theta a usable model
    context: Any = None  # of the callbacks, if there are any
    stride: int = 1  # so many steps make one of their tasks
    count: int = 0
    started: float = field(default_factory=time.perf_counter)

    def before(self) -> None:
        self.count += 1
        self.task = None
        if self.context is not None and self.count % self.stride == 0:
            at_begin, _ = _hook_arguments.get()
            self.task = self.context.subcontext(task_name=self.step)
            self.task.call_on_fit_task_begin(**at_begin)

    def after(self, theta: Any = None, state: Iterate | None = None) -> bool:
        """Return whether a callback asks to stop. A fold has no theta and no state."""
        if self.speaker is not None:
            self._print("" if state is None else f", objective {state.cost:.10g}")
        if self.task is None:
            return False
        _, at_end = _hook_arguments.get()
        model = self.shaped and partial(self.shaped, theta)
        return self.task.call_on_fit_task_end(reconstruction_attributes=model, **at_end)

    def _print(self, reached: str) -> None:
        every = 1
        while self.count > every * _LINES:
            every *= 10
        if self.count % every == 0:
            seconds = time.perf_counter() - self.started
            step = f"[{self.speaker}] {self.step} {self.count}"
            print(f"{step}{reached}, {seconds:.3f} s", flush=True)


@contextmanager
def one_step(watchers: Sequence[Progress]) -> Iterator[None]:
    """Report a step that no solver's loop takes."""
    for watcher in watchers:
        watcher.before()
    yield
    for watcher in watchers:
        watcher.after()


def has_callbacks(estimator: Any) -> bool:
    return hasattr(estimator, "_skl_callbacks")


def own_router(estimator: Any) -> metadata_routing.MetadataRouter:
    """Return a router with the requests of the estimator and of its callbacks."""
    if _CALLBACKS_ARE_ROUTED:
        return CallbackSupportMixin.get_metadata_routing(estimator)
    return metadata_routing.MetadataRouter(owner=estimator).add_self_request(estimator)


def fit_with_callbacks(fit: Callable[..., Any], estimator: Any, **given: Any) -> Any:
    """Let a fit take what its callbacks request, such as X_val, and tear them down."""
    own = inspect.signature(fit).parameters
    data = {"estimator": estimator, "X": given.get("X"), "y": given.get("y")}
    metadata = {k: given[k] for k in _FOR_CALLBACKS if given.get(k) is not None}
    if _CALLBACKS_ARE_ROUTED and get_config()["enable_metadata_routing"]:
        requested = {name: given[name] for name in given.keys() - own.keys()}
        router = metadata_routing.get_routing_for_object(estimator)
        router.validate_metadata(method=fit.__name__, params=requested)
        if "params" not in own:  # a search takes them too, and routes them itself
            given = {name: given[name] for name in given.keys() & own.keys()}
        router = own_router(estimator)
        routed = router.route_params(caller="fit", params=metadata | requested).callback
        hooks = routed.on_fit_task_begin, routed.on_fit_task_end
    else:
        weights = {k: v for k, v in metadata.items() if k == "sample_weight"}
        hooks = weights, weights
    token = _hook_arguments.set([data | {"metadata": hook} for hook in hooks])
    try:
        return with_callbacks(fit)(estimator, **given)
    finally:
        _hook_arguments.reset(token)


@contextmanager
def reporting(
    estimator: Any,
    max_steps: int,
    shaped: Callable[[Array], dict[str, Any]] | None = None,
    step: str = "iteration",
) -> Iterator[list[Progress]]:
    """Yield the watchers, if any, of a fit that ends with a usable model."""
    verbose = own_parameter(estimator, "verbose")
    progress = Progress(step, type(estimator).__name__ if verbose else None, shaped)
    if not has_callbacks(estimator):
        yield [progress] if verbose else []  # a watcher slows a short epoch down
        return
    if all(type(it) is ProgressBar for it in estimator._skl_callbacks):
        progress.stride = ceil(max_steps / _STEPS_OF_A_BAR)
    n_tasks = max_steps // progress.stride
    progress.context = estimator._init_callback_context(max_subtasks=n_tasks)
    at_begin, at_end = _hook_arguments.get()
    progress.context.call_on_fit_task_begin(**at_begin)
    yield [progress]
    progress.context.call_on_fit_task_end(reconstruction_attributes={}, **at_end)
