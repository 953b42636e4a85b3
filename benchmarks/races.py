"""A race of one call of ours against the same call of its peers, and how it is run."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from sklearn.base import clone
from threadpoolctl import threadpool_limits
from timing import Timing, once, timed, traced_peak

import sklearn_chapter4

OUR_LIMIT = 60  # seconds; leaves room for compiling
PEER_LIMIT = 6  # seconds; a slower peer's time is reported as a lower bound


class Skipped(Exception):
    """The race cannot be run here, or does not count. The message says why."""


@dataclass
class Peer:
    name: str
    call: Callable
    target: float | None = None  # the lead wanted

    def time(self, method):
        timings = [timed(self.call, method, n, PEER_LIMIT) for n in method.peer_threads]
        return min(timings, key=lambda timing: (not timing.is_finished, timing.seconds))


@dataclass
class Race:
    """`remark(outcome)` says what the times do not, such as the accuracy reached."""

    ours: Callable
    peers: list
    remark: Callable = lambda outcome: ""
    traces_memory: bool = False
    is_long: bool = False  # if so, ours runs once, traced and with no time limit


class Row(NamedTuple):
    """`make()` builds the race, so that only the chosen rows load their data."""

    section: str
    model: str
    data: str
    make: Callable
    only_by_name: bool = False

    @property
    def names(self):
        return self.section, self.model, self.data


@dataclass
class Outcome:
    ours: Timing
    peak: int | None  # bytes
    warned: list  # the messages of our warnings
    peers: list  # pairs of a peer and its timing
    remark: str = ""

    def lead(self, k=0):
        return self.peers[k][1].seconds / self.ours.seconds


def fitting(estimator, X, y):
    """Return a call that fits a copy of the estimator, made outside the timing."""
    model = clone(estimator)
    return lambda: model.fit(X, y)


def public(name):
    """Return a name of the package, which an older version under test may lack."""
    if not hasattr(sklearn_chapter4, name):
        raise Skipped(f"this version has no {name}")
    return getattr(sklearn_chapter4, name)


def verdict(is_met, target):
    return f"({'met' if is_met else 'MISSED'} {target})"


def time_ours(race, method):
    """Return our timing, and our peak memory if the race asks for it."""
    if race.is_long:
        runs = []
        with threadpool_limits(method.our_threads):
            peak = traced_peak(lambda: runs.append(once(race.ours, method.clock)))
        return Timing(*runs[0]), peak
    timing = timed(race.ours, method, method.our_threads, OUR_LIMIT, compiles=True)
    is_traced = race.traces_memory and timing.is_finished
    return timing, traced_peak(race.ours) if is_traced else None


def run(race, method, ours_only=False):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ours, peak = time_ours(race, method)
    warned = [str(warning.message) for warning in caught]
    peers = [] if ours_only else [(peer, peer.time(method)) for peer in race.peers]
    outcome = Outcome(ours, peak, warned, peers)
    if ours.is_finished:
        outcome.remark = race.remark(outcome)
    return outcome
