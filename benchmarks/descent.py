"""Time the search over learning rate and alpha against SGDRegressor.

python benchmarks/descent.py epochs            the same 100 stochastic epochs
python benchmarks/descent.py batch --seed 1    searches with batch descent
python benchmarks/descent.py stochastic        searches with batch_size=1
python benchmarks/descent.py first-fit         whole scripts, with an empty numba cache

A lead is scikit-learn's time over ours.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from statistics import median

from timing import figure, once, print_table

# isort: split
import numpy as np
from datasets import correlated
from sklearn.linear_model import SGDRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from sklearn_chapter4 import GDRegressor

RATES, ALPHAS = np.array([1e-4, 1e-3, 1e-2, 0.1]), [1e-4, 1e-2, 0.1]
SCRIPT = """
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import scale
from {} import *
X, y = load_diabetes(return_X_y=True)
{}.fit(scale(X), {})
"""
FIRST_FITS = {
    "batch": ("GDRegressor(learning_rate=0.1)", "SGDRegressor()", "y"),
    "stochastic": (
        "GDRegressor(learning_rate=1e-3, batch_size=1)",
        "SGDRegressor()",
        "y",
    ),
    "lasso": ("ManualLasso()", "Lasso()", "y"),
    "L1 logistic": (
        "SoftmaxClassifier(l1_ratio=1)",
        "LogisticRegression(l1_ratio=1, solver='saga')",
        "y > 140",
    ),
}


def table(n, p, random):
    X = correlated(n, p, random.choice([0, 0.5, 0.9]), random)
    signal = X @ random.standard_normal(p)
    return X, signal + signal.std() * random.uniform(0.2, 1) * random.standard_normal(n)


def race(calls, repeats):
    """Return the least time of each call. They take turns, and so share any noise."""
    return np.min([[once(call)[0] for call in calls] for _ in range(repeats)], axis=0)


def epochs(random):
    for n, p in (300, 4), (700, 15), (3000, 40), (20_000, 10):
        X, y = table(n, p, random)
        both = {"alpha": 1e-4, "max_iter": 100, "tol": None, "random_state": 0}
        ours = GDRegressor(learning_rate=1e-3, batch_size=1, **both)
        theirs = SGDRegressor(learning_rate="constant", eta0=2e-3, **both)
        calls = [partial(model.fit, X, y) for model in (ours, theirs)]
        yield f"{n:,} x {p}", *race(calls, 15), ""


def search(model, rate_name, rates):
    pipeline = Pipeline([("scale", StandardScaler()), ("model", model)])
    return GridSearchCV(
        pipeline, {f"model__{rate_name}": rates, "model__alpha": ALPHAS}
    )


def searches(random, batch_size, schedules):
    for n in np.geomspace(100, 2000, 4).astype(int):
        X, y = table(n, p := random.integers(2, 21), random)
        for schedule in schedules:
            model = GDRegressor(
                batch_size=batch_size, schedule=schedule, random_state=0
            )
            # Batch descent has no counterpart, so it meets SGDRegressor's default.
            peer_schedule = schedule if batch_size else "invscaling"
            peer = SGDRegressor(learning_rate=peer_schedule, random_state=0)
            ours = search(model, "learning_rate", RATES)
            theirs = search(peer, "eta0", 2 * RATES)
            seconds = race([partial(it.fit, X, y) for it in (ours, theirs)], 2)
            gain = ours.best_score_ - theirs.best_score_
            yield f"{n:,} x {p}, {schedule}", *seconds, f"{gain:+.4f}"


def run_script(package, model, y):
    with tempfile.TemporaryDirectory() as cache:
        command = [
            sys.executable,
            "-W",
            "ignore",
            "-c",
            SCRIPT.format(package, model, y),
        ]
        subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)


def first_fits(random):
    for name, (ours, theirs, y) in FIRST_FITS.items():
        scripts = ("sklearn_chapter4", ours), ("sklearn.linear_model", theirs)
        yield name, *race([partial(run_script, *it, y) for it in scripts], 1), ""


SECTIONS = {
    "epochs": epochs,
    "batch": partial(searches, batch_size=None, schedules=["constant"]),
    "stochastic": partial(searches, batch_size=1, schedules=["constant", "invscaling"]),
    "first-fit": first_fits,
}


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("section", choices=SECTIONS)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # both sides try rates that are too small or large
    with threadpool_limits(1):
        rows = list(SECTIONS[arguments.section](np.random.default_rng(arguments.seed)))
    lines = [["Work", "Ours, s", "scikit-learn, s", "Lead", "Our best R² is higher by"]]
    for name, ours, theirs, gain in rows:
        lines.append([name, *map(figure, (ours, theirs, theirs / ours)), gain])
    print_table(lines)
    leads = [theirs / ours for _, ours, theirs, _ in rows]
    print(f"Median lead: {figure(median(leads))}; worst: {figure(min(leads))}")


if __name__ == "__main__":
    main()
