"""Time whole fits against other libraries, at equal accuracy.

python benchmarks/speed.py                    every row
python benchmarks/speed.py ridge "wide"       rows whose name contains either word
python benchmarks/speed.py tall --as float32  the same rows on other input
python benchmarks/speed.py --ours-only        no peers, to compare two versions
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from importlib.util import find_spec
from typing import NamedTuple

from timing import median_time, once, print_table, say, size_of, traced_peak

# isort: split
import datasets
import numpy as np
from cases import CASES
from outside_data import MissingData
from scipy import sparse
from threadpoolctl import threadpool_limits

import sklearn_chapter4

FIRST_FIT = "first compiled fit"
FORMS = {
    "given": lambda X, y: (X, y, None),
    "fortran": lambda X, y: (
        X.tocsc() if sparse.issparse(X) else np.asfortranarray(X),
        y,
        None,
    ),
    "float32": lambda X, y: (X.astype(np.float32), y, None),
    "weighted": lambda X, y: (X, y, np.random.default_rng(0).uniform(0.5, 2, len(y))),
    "half the rows": lambda X, y: (X[::2].copy(), y[::2], None),
}


class Result(NamedTuple):
    seconds: float
    note: str
    fit: object
    is_accurate: bool = True  # if not, `seconds` is a lower bound


def time_side(side, contest, data, best_objective, give_up):
    """Return the side's time at its loosest accurate tol and its best thread count."""
    X, y, s = data
    note = f"{side.library} {side.variant}".strip()
    weights = {} if s is None else {"sample_weight": s}
    # Some peers are many times slower on two threads, so the search uses one.
    limits = [None] if side.library == "ours" else [1, 2]
    for tol in side.tols:

        def fit(tol=tol):
            return side.make(tol).fit(X, y, **weights)

        with threadpool_limits(limits[0]):
            seconds, model = once(fit)
        excess = contest.objective(model) / best_objective - 1
        if excess <= contest.slack:
            break
        if seconds > give_up:
            say(f"    {note}: still {excess:.0e} off after {seconds:.3g} s")
            return Result(seconds, f"{note}, unfinished", fit, is_accurate=False)
    else:
        say(f"    {note}: never accurate, {excess:.0e} off")
        return None
    times = []
    for limit in limits if seconds < 2 * give_up else limits[:1]:
        with threadpool_limits(limit):
            times.append(seconds if seconds > 4 and limit == 1 else median_time(fit))
    say(f"    {note}: {min(times):.3g} s, tol {tol}, excess {excess:.0e}")
    return Result(min(times), note, fit)


def verdicts(seconds, peers, targets):
    for library, wanted in targets.items():
        if library in peers:
            ratio = peers[library] / seconds
            verdict = "met" if ratio >= wanted else "MISSED"
            yield f"{ratio:.3g}x {library} ({verdict} {wanted:g})"


def run_case(case, form, ours_only):
    data = FORMS[form](*datasets.load(case.data))
    contest = case.contest(*data)
    best_objective = contest.objective(
        contest.reference().fit(*data[:2], sample_weight=data[2])
    )
    results = {}
    for side in contest.sides:
        if ours_only and side.library != "ours":
            continue
        known = results.get(side.library)
        result = time_side(
            side, contest, data, best_objective, known.seconds if known else 60
        )
        if result and (not known or result.seconds < known.seconds):
            results[side.library] = result
    mine = results.pop("ours", None)
    if not (mine and mine.is_accurate):
        return ["not accurate", "", "", "", "", "MISSED"]
    memory = f"{traced_peak(mine.fit) / size_of(data[0]):.2f}"
    if ours_only:
        return [f"{mine.seconds:.3g}", "", "", "", memory, ""]
    fastest = min(
        results.values(), key=lambda r: r.seconds, default=Result(np.nan, "none", None)
    )
    peers = {library: result.seconds for library, result in results.items()}
    over = "" if fastest.is_accurate else "over "
    return [
        f"{mine.seconds:.3g}",
        f"{over}{fastest.seconds:.3g} {fastest.note}",
        f"{over}{fastest.seconds / mine.seconds:.3g}x",
        f"{mine.seconds / median_time(contest.limit):.2f}x" if contest.limit else "",
        memory,
        ", ".join(verdicts(mine.seconds, peers, case.targets)),
    ]


def first_fit(module, name, cache):
    """Return the seconds that a new process spends in its first lasso fit."""
    script = (
        f"import time, numpy; from {module} import {name} as Lasso\n"
        "X = numpy.random.default_rng(0).normal(size=(100, 300))\n"
        "start = time.perf_counter(); Lasso(0.1).fit(X, X[:, 0] + X[:, 1])\n"
        "print(time.perf_counter() - start)"
    )
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
    # Without -P, a package in the working directory would hide the one under test.
    command = [sys.executable, "-P", "-c", script]
    return float(subprocess.check_output(command, env=environment))


def first_fit_rows(ours_only):
    with tempfile.TemporaryDirectory() as cache:
        mine = [first_fit("sklearn_chapter4", "ManualLasso", cache) for _ in range(4)]
        theirs = np.nan
        if find_spec("skglm") and not ours_only:
            theirs = min(first_fit("skglm", "Lasso", cache) for _ in range(2))
    for label, seconds, wanted in (
        ("cold", mine[0], 2),
        ("cached", np.median(mine[1:]), 10),
    ):
        row = [f"{FIRST_FIT}, {label}", f"{seconds:.3g}", "", "", "", "", ""]
        if not np.isnan(theirs):
            row[2:4] = f"{theirs:.3g} skglm", f"{theirs / seconds:.3g}x"
            row[-1] = ", ".join(verdicts(seconds, {"skglm": theirs}, {"skglm": wanted}))
        yield row


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--as", dest="form", choices=FORMS, default="given")
    parser.add_argument("--ours-only", action="store_true", help="run no peer")
    arguments = parser.parse_args()
    names = [
        n for n in [*CASES, FIRST_FIT] if any(word in n for word in arguments.words)
    ]
    if not names:
        parser.error(f"no row has such a name. The rows are: {'; '.join(CASES)}")
    warnings.simplefilter("ignore")
    say(f"timing {sklearn_chapter4.__path__[0]}")
    rows = [
        ["row", "ours, s", "fastest peer, s", "lead", "of X'X", "memory / X", "target"]
    ]
    for number, name in enumerate(names, 1):
        say(f"[{number}/{len(names)}] {name}")
        try:
            if name == FIRST_FIT:
                rows += first_fit_rows(arguments.ours_only)
            else:
                row = run_case(CASES[name], arguments.form, arguments.ours_only)
                rows.append([name, *row])
        except MissingData as missing:
            say(f"    skipped: {missing}")
    print_table(rows)


if __name__ == "__main__":
    main()
