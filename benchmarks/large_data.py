"""Fit lazily generated data that is larger than two Dask workers of 1 GB each."""

import argparse
import resource
import time
from importlib.util import find_spec

from timing import OutOfTime, figure, print_table, say, time_limit

# isort: split
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import sklearn_chapter4 as ours

N_FEATURES, CHUNK_ROWS = 100, 100_000


def generate(gigabytes):
    n_rows = int(gigabytes * 1e9 / (8 * N_FEATURES))
    random, coef = da.random.default_rng(0), np.linspace(-1, 1, N_FEATURES)
    X = random.standard_normal((n_rows, N_FEATURES), chunks=(CHUNK_ROWS, -1))
    y = X @ coef + random.standard_normal(n_rows, chunks=CHUNK_ROWS)
    return X, y, coef


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # KiB on Linux


def dask_ml_ridge(X, y):
    from dask_ml.linear_model import LinearRegression

    return LinearRegression(solver="lbfgs", tol=1e-6).fit(X, y)


def measure(job, X, y, limit):
    """Return the seconds, the result (None if stopped) and a worker's peak memory."""
    workers = dict(n_workers=2, threads_per_worker=1, memory_limit="1GB")
    with (
        LocalCluster(host="127.0.0.1", dashboard_address=None, **workers) as cluster,
        Client(cluster) as client,
    ):
        job(X[: 2 * CHUNK_ROWS], y[: 2 * CHUNK_ROWS])  # imports and compiles
        start = time.perf_counter()
        try:
            with time_limit(limit, time.perf_counter):
                result = job(X, y)
        except OutOfTime:
            result = None
        seconds = time.perf_counter() - start
        return seconds, result, max(client.run(peak_megabytes).values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=8)
    parser.add_argument("--limit", type=float, default=120, help="seconds for a fit")
    parser.add_argument("--skip-peer", action="store_true", help="leave dask-ml out")
    arguments = parser.parse_args()
    X, y, coef = generate(arguments.gigabytes)
    jobs = {
        "``X.T @ X`` alone": lambda X, y: (X.T @ X).compute(),
        "Ridge": ours.ManualRidge().fit,
        "Lasso search by 5 folds": ours.ManualLassoCV().fit,
    }
    if find_spec("dask_ml") and not arguments.skip_peer:
        jobs["dask-ml's ridge, by L-BFGS"] = dask_ml_ridge
    say(f"{X.nbytes / 1e9:.1f} GB: {X.shape[0]:,} x {X.shape[1]}")
    table = [["Fit", "Seconds", "Peak memory of a worker, MB"]]
    for name, job in jobs.items():
        seconds, result, peak = measure(job, X, y, arguments.limit)
        table.append([name, ">" * (result is None) + figure(seconds, 3), figure(peak)])
        say("  ".join(table[-1]))
        if hasattr(result, "coef_"):
            error = np.abs(result.coef_ - coef).max()
            say(f"    off the true coefficients by {error:.0e}")
    print_table(table)


if __name__ == "__main__":
    main()
