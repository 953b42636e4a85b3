"""Time whole fits against other libraries, at equal accuracy.

python benchmarks/speed.py                    every row
python benchmarks/speed.py ridge "wide"       rows whose name contains either word
python benchmarks/speed.py tall --as float32  the same rows on other input
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from importlib.util import find_spec
from typing import NamedTuple

# These pin OpenBLAS to a kernel that may not be the processor's best.
for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
    os.environ.pop(name, None)

import datasets  # noqa: E402
import numpy as np  # noqa: E402
from cases import CASES  # noqa: E402
from outside_data import MissingData  # noqa: E402
from scipy import sparse  # noqa: E402
from threadpoolctl import threadpool_limits  # noqa: E402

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


def say(text):
    print(text, file=sys.stderr, flush=True)


def once(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def median_time(call, budget=1.5):
    """Return the median of at least three runs, or the one run of a slow call."""
    time.sleep(0.3)  # the last contender's threads are still spinning
    times = [once(call)[0]]
    while times[0] < 4 and (len(times) < 3 or sum(times) < budget):
        times.append(once(call)[0])
    return float(np.median(times))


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


def traced_peak(call):
    """Return the most bytes that numpy and Python hold at once during a call."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def size_of(X):
    return X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes


def verdicts(seconds, peers, targets):
    for library, wanted in targets.items():
        if library in peers:
            ratio = peers[library] / seconds
            verdict = "met" if ratio >= wanted else "MISSED"
            yield f"{ratio:.3g}x {library} ({verdict} {wanted:g})"


def run_case(case, form):
    data = FORMS[form](*datasets.load(case.data))
    contest = case.contest(*data)
    best_objective = contest.objective(
        contest.reference().fit(*data[:2], sample_weight=data[2])
    )
    results = {}
    for side in contest.sides:
        known = results.get(side.library)
        result = time_side(
            side, contest, data, best_objective, known.seconds if known else 60
        )
        if result and (not known or result.seconds < known.seconds):
            results[side.library] = result
    mine = results.pop("ours", None)
    if not (mine and mine.is_accurate):
        return ["not accurate", "", "", "", "", "MISSED"]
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
        f"{traced_peak(mine.fit) / size_of(data[0]):.2f}",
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
    return float(
        subprocess.check_output([sys.executable, "-c", script], env=environment)
    )


def first_fit_rows():
    with tempfile.TemporaryDirectory() as cache:
        mine = [first_fit("sklearn_chapter4", "ManualLasso", cache) for _ in range(4)]
        theirs = np.nan
        if find_spec("skglm"):
            theirs = min(first_fit("skglm", "Lasso", cache) for _ in range(2))
    for label, seconds, wanted in (
        ("cold", mine[0], 2),
        ("cached", np.median(mine[1:]), 10),
    ):
        peers = {} if np.isnan(theirs) else {"skglm": theirs}
        target = ", ".join(verdicts(seconds, peers, {"skglm": wanted}))
        times = f"{seconds:.3g}", f"{theirs:.3g} skglm", f"{theirs / seconds:.3g}x"
        yield [f"{FIRST_FIT}, {label}", *times, "", "", target]


def print_table(rows):
    widths = [max(len(row[k]) for row in rows) for k in range(len(rows[0]))]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--as", dest="form", choices=FORMS, default="given")
    arguments = parser.parse_args()
    names = [
        n for n in [*CASES, FIRST_FIT] if any(word in n for word in arguments.words)
    ]
    if not names:
        parser.error(f"no row has such a name. The rows are: {'; '.join(CASES)}")
    warnings.simplefilter("ignore")
    rows = [
        ["row", "ours, s", "fastest peer, s", "lead", "of X'X", "memory / X", "target"]
    ]
    for number, name in enumerate(names, 1):
        say(f"[{number}/{len(names)}] {name}")
        try:
            if name == FIRST_FIT:
                rows += first_fit_rows()
            else:
                rows.append([name, *run_case(CASES[name], arguments.form)])
        except MissingData as missing:
            say(f"    skipped: {missing}")
    print_table(rows)


if __name__ == "__main__":
    main()
