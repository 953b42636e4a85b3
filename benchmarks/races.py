"""Race a call of ours against the same call of its peers, and print the results.

A row has three names: its section, its model and its data (see --list). It runs
if each word given matches one of them. A word may hold alternatives and wildcards.

Times are of whole calls after a warm-up, and a peer gets the better of one and two
BLAS threads. A lead is the peer's time over ours, in bold if it is under 1. ">" marks
a lower bound, where a slow call was stopped.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from typing import NamedTuple

from outside_data import MissingData
from sklearn.base import clone
from threadpoolctl import threadpool_limits
from timing import (
    QUICK,
    THOROUGH,
    Timing,
    figure,
    once,
    print_table,
    say,
    timed,
    traced_peak,
)

import sklearn_chapter4

OUR_LIMIT = 60  # seconds; leaves room for compiling


class Skipped(Exception):
    """The race cannot be run here, or does not count. The message says why."""


@dataclass
class Peer:
    name: str
    call: Callable
    target: float | None = None  # the lead wanted

    def time(self, method):
        call, limit = self.call, method.peer_limit
        timings = [timed(call, method, n, limit) for n in method.peer_threads]
        return min(timings, key=lambda timing: (not timing.is_finished, timing.seconds))


@dataclass
class Race:
    """`remark(outcome)` says what the times do not, such as the accuracy reached.

    A peer, and `ours` if it is no plain call, has a method `time` that gives a Timing.
    """

    ours: Callable
    peers: list
    remark: Callable = lambda outcome: ""
    traces_memory: bool = False
    is_long: bool = False  # if so, ours runs once, traced and with no time limit
    size_of_X: int | None = None  # bytes, to give the memory as a multiple of them


class Row(NamedTuple):
    """`make()` builds the race, so that only the chosen rows load their data."""

    section: str
    model: str
    data: str
    make: Callable
    only_by_name: bool = False  # it runs only if its section is named
    title: str = ""  # in the table

    @property
    def names(self):
        return self.section, self.model, self.data

    @property
    def label(self):
        return self.title or f"{self.model}, {self.data}"


@dataclass
class Outcome:
    ours: Timing
    peak: int | None  # bytes
    warned: list  # the messages of our warnings
    peers: list  # pairs of a peer and its timing
    size_of_X: int | None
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
    if hasattr(race.ours, "time"):
        return race.ours.time(method), None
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
    outcome = Outcome(ours, peak, warned, peers, race.size_of_X)
    if ours.is_finished:
        outcome.remark = race.remark(outcome)
    return outcome


def seconds_text(timing):
    return f"{'' if timing.is_finished else '>'}{figure(timing.seconds)}"


def lead_text(outcome, k=0):
    ours, theirs = outcome.ours.is_finished, outcome.peers[k][1].is_finished
    if not (ours or theirs):
        return "?"
    text = f"{'<' if not ours else '' if theirs else '>'}{figure(outcome.lead(k))}"
    return f"**{text}**" if outcome.lead(k) < 1 else text


HEADER = [
    *("Fit", "Ours, s", "Peer", "Peer, s", "Lead"),
    *("Our memory, MB", "Our memory, times X", "Remark"),
]


def lines_of(row, outcome):
    """Return a line of the table for each peer."""
    peak, memory = outcome.peak, ["", ""]
    if peak is not None and outcome.size_of_X:
        memory[1] = figure(peak / outcome.size_of_X)
    elif peak is not None:
        memory[0] = figure(peak / 1e6)
    peers = [
        [peer.name, seconds_text(timing), lead_text(outcome, k)]
        for k, (peer, timing) in enumerate(outcome.peers)
    ]
    ours = [row.label, seconds_text(outcome.ours)]
    return [[*ours, *peer, *memory, outcome.remark] for peer in peers or [[""] * 3]]


def print_lines(outcomes):
    lines = [line for item in outcomes.items() for line in lines_of(*item)]
    print_table([HEADER, *lines])


def print_notes(outcomes):
    """Name the targets that were missed, and the rows on which we warned."""
    for row, outcome in outcomes.items():
        for k, (peer, timing) in enumerate(outcome.peers):
            if peer.target and timing.is_finished and outcome.lead(k) < peer.target:
                print(f"MISSED a lead of {peer.target:g} over {peer.name}: {row.label}")
        if outcome.warned:
            print(f"WARNED on {row.label}: {outcome.warned[0].strip()[:200]}")


def is_chosen(row, words):
    choices = [word.lower().split(",") for word in words]
    is_named = any(row.section in choice for choice in choices)
    if row.only_by_name and not is_named:
        return False
    return all(
        any(fnmatch(name.lower(), pattern) for name in row.names for pattern in choice)
        for choice in choices
    )


def parse_arguments(rows, examples):
    parser = argparse.ArgumentParser(
        description=f"{examples}\n{__doc__}",
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("words", nargs="*")
    for flag, meaning in {
        "--quick": "take the least CPU time of a few runs on one thread",
        "--ours-only": "give our seconds, and run no peer",
        "--list": "name the rows, and run none",
    }.items():
        parser.add_argument(flag, action="store_true", help=meaning)
    parser.add_argument(
        "--limit", type=float, default=THOROUGH.peer_limit, help="seconds for a peer"
    )
    arguments = parser.parse_intermixed_args()
    if not any(is_chosen(row, arguments.words) for row in rows):
        parser.error("no row matches every word; --list names the rows")
    return arguments


def run_chosen(all_rows, examples):
    """Run the rows that the command line names, and return their outcomes."""
    arguments = parse_arguments(all_rows, examples)
    rows = [row for row in all_rows if is_chosen(row, arguments.words)]
    if arguments.list:
        for row in rows if arguments.words else all_rows:
            print(*row.names)
        return {}
    warnings.simplefilter("ignore")
    say(f"timing {sklearn_chapter4.__path__[0]}")
    method = QUICK if arguments.quick else THOROUGH
    method, outcomes = method._replace(peer_limit=arguments.limit), {}
    for number, row in enumerate(rows, 1):
        try:
            outcomes[row] = run(row.make(), method, arguments.ours_only)
            lines = lines_of(row, outcomes[row])
            text = "; ".join("  ".join(filter(None, line)) for line in lines)
        except (MissingData, Skipped) as reason:
            text = f"{row.label} skipped: {reason}"
        say(f"[{number}/{len(rows)}] {text}")
    return outcomes
