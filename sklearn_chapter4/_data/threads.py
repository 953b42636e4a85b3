"""Run pieces of a pass on as many threads as the user allows BLAS to use.

One single-threaded BLAS call for each cache-sized block beats one threaded call on
the whole matrix. BLAS limits are process-wide, and only the thread that set one can
undo it. So one fit at a time owns the threads, and fits beside it run serially.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial, reduce
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads scipy's own BLAS before we look for it)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


class _ThisThread(threading.local):
    map: Callable[..., Iterator[Any]] | None = None


_this_thread = _ThisThread()
_ownership = threading.Lock()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def own_threads(*, serial: bool = False) -> Iterator[Callable[..., Iterator[Any]]]:
    """Hold BLAS at one thread, and yield a `map` that uses its threads. Calls may nest.

    `serial` is for a task that is already one of many: it leaves the limits alone.
    """
    if _this_thread.map is not None:
        yield _this_thread.map
        return
    with ExitStack() as stack:
        stack.callback(setattr, _this_thread, "map", None)
        _this_thread.map = map
        if not serial and _ownership.acquire(blocking=False):
            stack.callback(_ownership.release)
            limits = [lib.num_threads for lib in _libraries().lib_controllers]
            allowed = min(filter(None, limits), default=1)
            if allowed > 1:
                one_each = partial(_libraries().limit, limits=1, user_api="blas")
                stack.enter_context(one_each())
                # Some BLAS builds keep a limit for each thread, so workers set it too.
                pool = ThreadPoolExecutor(allowed, initializer=one_each)
                stack.callback(pool.shutdown, cancel_futures=True)
                _this_thread.map = pool.map
        yield _this_thread.map


def map_reduce(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    combine: Callable[[Result, Result], Result],
) -> Result:
    """Combine `function(item)` in order, so that no result depends on the threads."""
    if len(items) == 1:
        return function(items[0])
    with own_threads() as threaded_map:
        return reduce(combine, threaded_map(function, items))
