"""Measuring time and memory, and printing the figures.

Import this module before numpy, which reads the environment when it is loaded.
"""

import os
import signal
import sys
import time
import tracemalloc
from collections.abc import Callable
from contextlib import contextmanager
from statistics import median
from typing import NamedTuple

from threadpoolctl import threadpool_limits

# These pin OpenBLAS to a kernel that may not be the processor's best.
for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
    os.environ.pop(name, None)

SLOW = 1.0  # seconds; a call this long needs neither a warm-up nor repeats


class Method(NamedTuple):
    """How to time a call."""

    clock: Callable
    summary: Callable  # makes one figure of the repeats
    budget: float  # seconds to spend on repeats, after the third
    pause: float  # seconds for the last contender's threads to stop spinning
    our_threads: int | None = None
    peer_threads: tuple = (1, 2)
    peer_limit: float = 6  # seconds; a slower peer's time is given as a lower bound


THOROUGH = Method(time.perf_counter, median, budget=0.1, pause=0.15)
QUICK = Method(time.process_time, min, 0.05, 0, our_threads=1, peer_threads=(1,))


class Timing(NamedTuple):
    seconds: float
    result: object = None
    is_finished: bool = True  # if not, `seconds` is a lower bound


class OutOfTime(BaseException):
    """Not an Exception, which a grid search would take for one failed fit."""


def once(call, clock=time.perf_counter):
    start = clock()
    result = call()
    return clock() - start, result


@contextmanager
def time_limit(seconds, clock):
    """Raise OutOfTime at the first line of Python after `seconds` on `clock`."""
    end = clock() + seconds

    def check(*_):
        if clock() >= end:
            raise OutOfTime

    # A timer on CPU time would coarsen process_time, so this one polls the clock.
    signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, seconds, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def timed(call, method, threads, limit, compiles=False):
    """Time a call after a warm-up, giving up on a warm-up of `limit` seconds."""
    with threadpool_limits(threads):
        if threads != 2:  # a peer's run on two threads follows its run on one
            time.sleep(method.pause)
        start = method.clock()
        try:
            with time_limit(limit, method.clock):
                seconds, result = once(call, method.clock)
        except OutOfTime:
            return Timing(method.clock() - start, is_finished=False)
        if seconds > SLOW and not compiles:
            return Timing(seconds, result)
        times = [once(call, method.clock)[0]]
        while times[0] < SLOW and (len(times) < 3 or sum(times) < method.budget):
            times.append(once(call, method.clock)[0])
    return Timing(method.summary(times), result)


def median_time(call, budget=THOROUGH.budget):
    """Return the seconds of a call of ours, which has no rival and no time limit."""
    return timed(call, THOROUGH._replace(budget=budget), None, 3600, True).seconds


def traced_peak(call):
    """Return the most bytes that numpy and Python hold at once during a call."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def size_of(X):
    return X.data.nbytes + X.indices.nbytes if hasattr(X, "nnz") else X.nbytes


def say(text):
    print(text, file=sys.stderr, flush=True)


def figure(value, digits=2):
    """Round to significant digits, keep all whole ones, and use no exponent."""
    decimals = max(digits - 1 - int(f"{value:.{digits - 1}e}".split("e")[1]), 0)
    return f"{value:,.{decimals}f}"


def print_table(rows):
    """Print a header and its rows as reStructuredText, leaving out empty columns."""
    header, *body = rows
    used = [k for k in range(len(header)) if any(row[k] for row in body)]
    print(".. csv-table::\n   :header-rows: 1\n   :delim: |\n")
    for row in rows:
        print("  ", " | ".join(row[k] for k in used).rstrip())
    print()
