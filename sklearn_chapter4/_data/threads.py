"""Run pieces of a pass on as many threads as the user allows BLAS to use.

One single-threaded BLAS call for each cache-sized block beats one threaded call on
the whole matrix. BLAS limits are process-wide, and only the thread that set one can
undo it. So one fit at a time owns the threads, and fits beside it run serially.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import copy_context
from functools import cache, partial, reduce
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads scipy's own BLAS before we look for it)
from threadpoolctl import ThreadpoolController

from .forks import guard_forks

Item = TypeVar("Item")
Result = TypeVar("Result")

_TINY_ENTRIES = 2**13  # BLAS itself starts no threads for so little work
_LARGE_SIDE = 1500  # factorising such a matrix is worth BLAS's own threads


class _ThisThread(threading.local):
    map: Callable[..., Iterator[Any]] | None = None
    is_abandoned: threading.Event | None = None  # of the task that the thread is on


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def _hold_blas_at_one() -> Any:
    return _libraries().select(user_api="blas").limit(limits=1)


class _Threads:
    """BLAS's threads, borrowed by one fit: its limits, and a pool in their place."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.limits = ExitStack()  # restores them, and lets other threads set them
        self.pool: ThreadPoolExecutor | None = None

    def borrow(self) -> Callable[..., Iterator[Any]]:
        limits = [library.num_threads for library in _libraries().lib_controllers]
        allowed = min(filter(None, limits), default=1)
        if allowed == 1:
            return map
        self.limits.enter_context(_hold_blas_at_one())
        return partial(self._map, allowed)

    def give_back(self) -> None:
        pool, self.pool = self.pool, None
        with self.limits:
            if pool is not None:
                pool.shutdown(cancel_futures=True)

    def after_fork(self) -> None:
        """A child has none of the other threads, and must not wait for them."""
        self.pool = None
        if _this_thread.map is None:  # the fit that borrowed them is gone too
            self.give_back()
            self.lock = threading.Lock()

    def _map(self, size: int, function: Callable, items: Iterable) -> Iterator[Any]:
        # Some BLAS builds keep a limit for each thread, so the workers set it too.
        self.pool = self.pool or ThreadPoolExecutor(size, initializer=_hold_blas_at_one)
        pending: list[Callable[[], Any]] = []
        for item in items:
            try:  # the context carries the caller's np.errstate
                run = copy_context().run
                pending.append(self.pool.submit(run, function, item).result)
            except RuntimeError:  # the main thread has ended, which closes all pools
                pending.append(partial(function, item))
        pending.reverse()
        while pending:  # a result is let go as soon as it is used
            yield pending.pop()()


_this_thread, _threads = _ThisThread(), _Threads()
guard_forks(in_child=_threads.after_fork)


@contextmanager
def own_threads(*, serial: bool = False) -> Iterator[Callable[..., Iterator[Any]]]:
    """Hold BLAS at one thread, and yield a `map` that uses its threads. Calls may nest.

    `serial` is for a task that is already one of many: it leaves the limits alone.
    """
    if _this_thread.map is not None:
        yield _this_thread.map
        return
    with ExitStack() as afterwards:
        afterwards.callback(setattr, _this_thread, "map", None)
        _this_thread.map = map
        if not serial and _threads.lock.acquire(blocking=False):
            afterwards.callback(_threads.lock.release)
            afterwards.callback(_threads.give_back)
            _this_thread.map = _threads.borrow()
        yield _this_thread.map


def threads_for(
    rows: Any, *, sparse_is_iterative: bool = True
) -> AbstractContextManager:
    """Keep BLAS on one thread for a whole fit, unless its matrices are tiny or large.

    numpy and scipy each bring a pool of threads that wait busily, so going back and
    forth between them and our own on middling matrices is slower than no pool at all.
    """
    if not rows.can_index:
        return nullcontext()
    is_tiny = rows.n_rows * rows.n_features <= _TINY_ENTRIES
    is_factorised = not (rows.is_sparse and sparse_is_iterative)
    is_large = is_factorised and min(rows.n_rows, rows.n_features) > _LARGE_SIDE
    return nullcontext() if is_tiny or is_large else own_threads()


@contextmanager
def abandonable() -> Iterator[Callable[..., Any]]:
    """Yield `run(task, *args)`, for other threads. Its tasks end with this block.

    Ctrl-C reaches only the main thread. The others learn of it at their next pass.
    """
    is_abandoned = threading.Event()

    def run(task: Callable[..., Result], *args: Any) -> Result:
        _this_thread.is_abandoned = is_abandoned
        try:
            return task(*args)
        finally:
            _this_thread.is_abandoned = None

    try:
        yield run
    finally:
        is_abandoned.set()


def stop_if_abandoned() -> None:
    if _this_thread.is_abandoned and _this_thread.is_abandoned.is_set():
        raise CancelledError


def map_reduce(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    combine: Callable[[Result, Result], Result],
) -> Result:
    """Combine `function(item)` in order, so that no result depends on the threads."""
    stop_if_abandoned()
    if len(items) == 1:
        return function(items[0])
    with own_threads() as threaded_map:
        return reduce(combine, threaded_map(function, items))
