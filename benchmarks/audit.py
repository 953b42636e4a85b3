"""Is every quiet fit at its optimum? Fit drawn problems, and try to beat each fit.

    python benchmarks/audit.py --seed 1 --count 300

It prints each fit that is a quiet miss, warns that it did not converge, raises, or is
slow, with the arguments that repeat it. It also prints and counts the fits that had to
go on without their shortcuts. Each fit runs on one thread, and its time is processor
time, so several audits can run side by side. Needs Linux or macOS.
"""

import argparse
import signal
import time
import warnings
from collections import Counter
from unittest.mock import patch

from draws import draw
from judge import PROMISE, judge
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from sklearn_chapter4._solvers import dispatch

IN_BATCHES = 0.01  # descent in batches is quiet within this share of the optimal cost
FAILURES = "quiet miss", "error", "past the cap"


class PastTheCap(BaseException):
    pass


def _interrupt(*_):
    raise PastTheCap


def outcome(problem, cap=0):
    """Fit a drawn problem. Return what became of it, some details, and the seconds."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if problem.earlier_y is not None:
            signal.setitimer(signal.ITIMER_PROF, cap)
            problem._replace(y=problem.earlier_y).fit()
            caught.clear()
        signal.setitimer(signal.ITIMER_PROF, cap)
        start = time.process_time()
        model = problem.fit()
        seconds = time.process_time() - start
    signal.setitimer(signal.ITIMER_PROF, 0)
    said = [str(it.message) for it in caught if it.category is ConvergenceWarning]
    if any("no finite optimum" in text for text in said):
        return "no finite optimum", "", seconds
    verdict = judge(model, problem.X, problem.y, problem.weights)
    details = f"excess {verdict.excess:.2g}, cost {verdict.cost:.6g}"
    if said:
        return "warned", f"{details}: {said[0]}", seconds
    allowed = IN_BATCHES if getattr(model, "batch_size", None) else PROMISE
    return "optimal" if verdict.is_within(allowed) else "quiet miss", details, seconds


def compile_kernels(seed):
    """Keep numba's first compilation out of the times."""
    for number in range(40):
        problem = draw(seed, number, shapes=[(30, 5)])
        if not type(problem.model).__name__.endswith("CV"):
            with warnings.catch_warnings(action="ignore"):
                problem._replace(model=clone(problem.model), in_chunks=False).fit()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--first", type=int, default=0, help="the first draw's number")
    parser.add_argument("--only", default="", help="text that a draw's line must hold")
    parser.add_argument("--slow", type=float, default=8.0, help="seconds")
    parser.add_argument("--cap", type=float, default=20.0, help="seconds")
    arguments = parser.parse_args()
    seed, tally, longest = arguments.seed, Counter(), 0.0
    signal.signal(signal.SIGPROF, _interrupt)
    compile_kernels(0)
    for number in range(arguments.first, arguments.first + arguments.count):
        problem = draw(seed, number)
        if arguments.only not in problem.description:
            continue
        try:
            with patch.object(dispatch, "_gone_on", wraps=dispatch._gone_on) as gone_on:
                kind, details, seconds = outcome(problem, arguments.cap)
        except PastTheCap:
            kind, details, seconds = "past the cap", "", arguments.cap
        except Exception as error:
            kind, details, seconds = "error", repr(error), 0.0
        signal.setitimer(signal.ITIMER_PROF, 0)
        is_slow, longest = seconds > arguments.slow, max(longest, seconds)
        marks = [kind] + ["slow"] * is_slow + ["went on"] * gone_on.called
        tally.update(marks)
        if marks not in (["optimal"], ["no finite optimum"]):
            again = f"--seed {seed} --first {number} --count 1"
            print(*marks, f"{seconds:.1f} s: {again}", sep=", ")
            print(f"    {problem.description}\n    {details}", flush=True)
    print(*(f"{kind}: {count}" for kind, count in tally.most_common()), sep=", ")
    print(f"The longest fit took {longest:.1f} s.")
    return any(tally[kind] for kind in FAILURES)


if __name__ == "__main__":
    with threadpool_limits(1):
        raise SystemExit(main())
