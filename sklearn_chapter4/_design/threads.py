"""Run pieces of a pass on as many threads as the user allows BLAS to use.

One single-threaded BLAS call for each cache-sized block beats one threaded call on
the whole matrix. BLAS limits are process-wide, so concurrent fits share one hold
on them, and share out the threads.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, reduce
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads scipy's own BLAS before we look for it)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


class _BlasHold:
    """Keeps BLAS on one thread from the first `acquire` to the last `release`."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.allowed = 1
        self.limiter: Any = None

    def acquire(self) -> None:
        with self.lock:
            if self.holders == 0:
                limits = [lib.num_threads for lib in _libraries().lib_controllers]
                self.allowed = min(filter(None, limits), default=1)
                self.limiter = _libraries().limit(limits=1, user_api="blas")
            self.holders += 1

    def release(self) -> None:
        with self.lock:
            self.holders -= 1
            if self.holders == 0:
                self.limiter.restore_original_limits()


class _ThisThread(threading.local):
    pool: ThreadPoolExecutor | None = None
    serial = False


_hold = _BlasHold()
_this_thread = _ThisThread()


@contextmanager
def own_threads() -> Iterator[ThreadPoolExecutor]:
    """Hold BLAS at one thread and lend its threads to a pool. Calls may nest."""
    if _this_thread.pool is not None:
        yield _this_thread.pool
        return
    _hold.acquire()
    pool = _this_thread.pool = ThreadPoolExecutor(_hold.allowed)
    try:
        yield pool
    finally:
        _this_thread.pool = None
        _hold.release()
        pool.shutdown(cancel_futures=True)


@contextmanager
def one_thread() -> Iterator[None]:
    """Stay on this thread, inside a task that is already one of many."""
    before, _this_thread.serial = _this_thread.serial, True
    try:
        with own_threads():
            yield
    finally:
        _this_thread.serial = before


def map_reduce(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    combine: Callable[[Result, Result], Result],
) -> Result:
    """Combine `function(item)` in order, so that no result depends on the threads."""
    if len(items) == 1:
        return function(items[0])
    with own_threads() as pool:
        alone = _this_thread.serial or _hold.allowed < 2 * _hold.holders
        return reduce(combine, (map if alone else pool.map)(function, items))
