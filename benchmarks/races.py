"""A race of one call of ours against the same call of its peers, and how it is run."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from sklearn.base import clone
from timing import Timing, timed, traced_peak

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
    warned: list  # the messages of our warnings
    peers: list = field(default_factory=list)  # pairs of a peer and its timing
    peak: int | None = None  # bytes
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


def run(race, method, ours_only=False):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ours = timed(race.ours, method, method.our_threads, OUR_LIMIT, compiles=True)
    outcome = Outcome(ours, list(dict.fromkeys(str(w.message) for w in caught)))
    if not ours_only:
        outcome.peers = [(peer, peer.time(method)) for peer in race.peers]
    if ours.is_finished:
        outcome.peak = traced_peak(race.ours) if race.traces_memory else None
        outcome.remark = race.remark(outcome)
    return outcome
