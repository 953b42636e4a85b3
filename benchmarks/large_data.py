"""Fit lazily generated data that is larger than two Dask workers of 1 GB each."""

import argparse
import resource
import time
from importlib.util import find_spec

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
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    )  # Linux reports KiB


def dask_ml_ridge(X, y):
    from dask_ml.linear_model import LinearRegression

    return LinearRegression(solver="lbfgs", tol=1e-6).fit(X, y)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=8)
    parser.add_argument("--skip-peer", action="store_true", help="leave dask-ml out")
    arguments = parser.parse_args()
    X, y, coef = generate(arguments.gigabytes)
    jobs = {
        "bare X.T @ X": lambda X, y: (X.T @ X).compute(),
        "ridge": ours.ManualRidge().fit,
        "5-fold lasso": ours.ManualLassoCV().fit,
    }
    if find_spec("dask_ml") and not arguments.skip_peer:
        jobs["dask-ml"] = dask_ml_ridge
    workers = dict(n_workers=2, threads_per_worker=1, memory_limit="1GB")
    print(f"{X.nbytes / 1e9:.1f} GB: {X.shape[0]:,} x {X.shape[1]}")
    print("fit            seconds    rows/s  of bare  worker peak, MB  largest error")
    bare = None
    for name, job in jobs.items():
        with (
            LocalCluster(
                host="127.0.0.1", dashboard_address="127.0.0.1:0", **workers
            ) as cluster,
            Client(cluster) as client,
        ):
            try:
                job(X[: 2 * CHUNK_ROWS], y[: 2 * CHUNK_ROWS])  # imports and compiles
                start = time.perf_counter()
                result = job(X, y)
            except Exception as error:  # a peer that fails is a result too
                print(f"{name:13}  failed: {type(error).__name__}: {error}"[:150])
                continue
            seconds = time.perf_counter() - start
            peak = max(client.run(peak_megabytes).values())
        bare = bare or seconds
        error = (
            f"{np.abs(result.coef_ - coef).max():.1g}"
            if hasattr(result, "coef_")
            else ""
        )
        print(
            f"{name:13}{seconds:9.1f}{len(X) / seconds:10,.0f}{seconds / bare:8.2f}x"
            f"{peak:17.0f}{error:>15}",
            flush=True,
        )


if __name__ == "__main__":
    main()
