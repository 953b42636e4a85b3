"""Time whole fits on large problems against the fastest peer, at equal accuracy.

python benchmarks/speed.py                every row, on the data as given
python benchmarks/speed.py ridge,lasso    two models
python benchmarks/speed.py lasso wide     one row
python benchmarks/speed.py float32 tall   other input: also fortran and weighted
python benchmarks/speed.py --ours-only    no peers, to compare two versions

Each side runs at the loosest tol that brings its objective within 1e-6 of the optimum.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

from timing import (
    SLOW,
    THOROUGH,
    OutOfTime,
    Timing,
    once,
    say,
    size_of,
    time_limit,
    timed,
)

# isort: split
import cases
import datasets
import numpy as np
import races
from races import Race, Row, Skipped
from scipy import sparse
from threadpoolctl import threadpool_limits

COMPILED = "ours", "skglm"  # their first call does not count


def in_fortran_order(X):
    return X.tocsc() if sparse.issparse(X) else np.asfortranarray(X)


FORMS = {
    "given": lambda X, y: (X, y, None),
    "fortran": lambda X, y: (in_fortran_order(X), y, None),
    "float32": lambda X, y: (X.astype(np.float32), y, None),
    "weighted": lambda X, y: (X, y, np.random.default_rng(0).uniform(0.5, 2, len(y))),
}


class Judge:
    """Finds how loose a tol each side of a contest can afford."""

    def __init__(self, contest, X, y, s):
        self.contest, self.data = contest, (X, y)
        self.weights = {} if s is None else {"sample_weight": s}
        self.optimum = contest.objective(self.fit(contest.reference()))

    def fit(self, estimator):
        return estimator.fit(*self.data, **self.weights)

    def accurate_call(self, side, method, limit):
        """Return the side's loosest accurate fit (None if it has none) and its time.

        Raises OutOfTime if a fit takes `limit` seconds before one is accurate.
        """
        if side.library in COMPILED:  # a very loose tol would not reach every loop
            self.fit(side.make(side.tols[len(side.tols) // 3]))
        for tol in side.tols:
            with time_limit(limit, method.clock):
                seconds, model = once(partial(self.fit, side.make(tol)), method.clock)
            excess = self.contest.objective(model) / self.optimum - 1
            if excess <= self.contest.slack:
                return lambda tol=tol: self.fit(side.make(tol)), seconds
            if seconds > limit:
                raise OutOfTime
        return None, seconds


@dataclass
class FastestPeer:
    """The best of all the peers and their solvers. It takes the name of that one."""

    judge: Judge
    sides: list
    target: float = 2
    name: str = "none is accurate"

    def time(self, method):
        best = Timing(np.inf, is_finished=False)
        for side in self.sides:
            # One that is clearly slower than the best so far need not finish.
            limit = min(method.peer_limit, 1.5 * best.seconds)
            timing, name = self.time_side(side, method, limit), side.name
            say(f"    {name}: {races.seconds_text(timing) if timing else 'inaccurate'}")
            if timing and timing.seconds < best.seconds:
                best, self.name = timing, name
        if best.seconds == np.inf:
            raise Skipped("no peer reaches the accuracy")
        return best

    def time_side(self, side, method, limit):
        # Some peers are many times slower on two threads, so the search uses one. Two
        # can at best halve the time, which makes `limit` a bound for both.
        try:
            with threadpool_limits(1):
                call, seconds = self.judge.accurate_call(side, method, 2 * limit)
        except OutOfTime:
            return Timing(limit, is_finished=False)
        if call is None:
            return None
        timings = [Timing(seconds)]
        for threads in method.peer_threads:
            if threads > 1 or seconds < SLOW:
                timings.append(timed(call, method, threads, 2 * limit))
        return min(timings, key=lambda timing: (not timing.is_finished, timing.seconds))


def race(make_contest, data, form):
    X, y, s = FORMS[form](*datasets.load(data))
    contest = make_contest(X, y, s)
    judge, (mine, *others) = Judge(contest, X, y, s), contest.sides
    call, _ = judge.accurate_call(mine, THOROUGH, races.OUR_LIMIT)
    if call is None:
        raise Skipped("WE DO NOT REACH THE ACCURACY")
    peer = FastestPeer(judge, others)
    return Race(call, [peer], traces_memory=True, size_of_X=size_of(X))


@dataclass
class FirstFit:
    """The first lasso fit of a new process, which compiles or loads compiled code."""

    name: str
    lasso: str
    is_cached: bool = False
    target = None

    def time(self, method):
        script = (
            f"import time, numpy; from {self.name} import {self.lasso} as Lasso\n"
            "X = numpy.random.default_rng(0).normal(size=(100, 300))\n"
            "start = time.perf_counter(); Lasso(0.1).fit(X, X[:, 0] + X[:, 1])\n"
            "print(time.perf_counter() - start)"
        )
        # Without -P, a package in the working directory would hide the one under test.
        command = [sys.executable, "-P", "-c", script]
        with tempfile.TemporaryDirectory() as cache:
            environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
            for _ in range(1 + self.is_cached):
                seconds = float(subprocess.check_output(command, env=environment))
        return Timing(seconds)


def first_fit(is_cached):
    peers = [FirstFit("skglm", "Lasso")] if find_spec("skglm") else []
    return Race(FirstFit("sklearn_chapter4", "ManualLasso", is_cached), peers)


MODELS = {
    "ridge": ("Ridge", cases.ridge),
    "least-squares": ("Least squares", cases.least_squares),
    "ridge-loo": (
        "Ridge search by leave-one-out",
        partial(cases.ridge_search, n_alphas=50, cv=None),
    ),
    "ridge-folds": (
        "Ridge search by 5 folds",
        partial(cases.ridge_search, n_alphas=10, cv=5),
    ),
    "lasso": ("Lasso", cases.lasso),
    "lasso-folds": ("Lasso search by 5 folds", cases.lasso_search),
    "epochs": ("Five stochastic epochs", cases.five_epochs),
    "softmax": ("Softmax", cases.softmax),
    "l1-softmax": ("L1 softmax", partial(cases.softmax, l1_ratio=1.0)),
}
MODELS_BY_DATA = {
    "tall": "ridge least-squares ridge-loo ridge-folds lasso lasso-folds epochs",
    "wide": "lasso",
    "golub": "lasso-folds",
    "news20-binary": "ridge lasso epochs",
    "classes": "softmax",
    "letter": "softmax",
    "digits": "softmax",
    "news20": "softmax",
    "standardised-digits": "l1-softmax",
}


def row(form, model, data):
    title, make_contest = MODELS[model]
    title = ", ".join([title, data] + [form] * (form != "given"))
    make = partial(race, make_contest, data, form)
    return Row(form, model, data, make, only_by_name=form != "given", title=title)


ROWS = [
    row(form, model, data)
    for form in FORMS
    for data, models in MODELS_BY_DATA.items()
    for model in models.split()
]
ROWS += [
    Row("given", "first-fit", how, partial(first_fit, is_cached), title=title)
    for how, is_cached, title in [
        ("compiling", False, "First lasso after installing"),
        ("cached", True, "First lasso in a later process"),
    ]
]

if __name__ == "__main__":
    if outcomes := races.run_chosen(ROWS, __doc__):
        races.print_lines(outcomes)
        races.print_notes(outcomes)
