"""How time and memory grow with ten times the rows, columns or non-zeros.

python benchmarks/scaling.py                every fit
python benchmarks/scaling.py Ridge Softmax  those whose names hold either word
"""

import argparse
import warnings
from functools import partial

from timing import figure, median_time, print_table, traced_peak

# isort: split
import datasets
import numpy as np
from objectives import largest_alpha

import sklearn_chapter4 as ours


def dense(n, p):
    return datasets.regression(n, p, 20)


def lasso(X, y):
    return ours.ManualLasso(largest_alpha(X, y) / 10)


def epochs(X, y):
    return ours.GDRegressor(learning_rate=1e-4, batch_size=1, max_iter=5, tol=None)


def fixed(model):
    return lambda X, y: model


def tenfold(shape, axis):
    return tuple(10 * side if k == axis else side for k, side in enumerate(shape))


AXES = "rows", "columns", "non-zeros in a row"
# How the data is made, its first shape, and the axes along which it grows.
TALL = dense, (100_000, 50), (0, 1)
WIDE = dense, (300, 5000), (0, 1)
CLASSES = datasets.classes, (20_000, 50), (0, 1)
SPARSE = datasets.sparse_regression, (20_000, 50_000, 30), (0, 2)
FITS = {
    TALL: {
        "Ridge": fixed(ours.ManualRidge()),
        "Ridge search by leave-one-out": fixed(ours.ManualRidgeCV()),
        "Lasso search by 5 folds": fixed(ours.ManualLassoCV()),
        "Five stochastic epochs": epochs,
    },
    WIDE: {"Ridge": fixed(ours.ManualRidge()), "Lasso": lasso},
    CLASSES: {"Softmax": fixed(ours.SoftmaxClassifier())},
    SPARSE: {
        "Sparse ridge": fixed(ours.ManualRidge(10)),
        "Sparse lasso": lasso,
        "Five sparse epochs": epochs,
    },
}


def measure(makers, X, y):
    """Return the seconds and the peak bytes of each fit."""
    fits = [partial(make(X, y).fit, X, y) for make in makers]
    # The traced call comes after the first, which may compile.
    return np.array([[median_time(fit), traced_peak(fit)] for fit in fits])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("words", nargs="*", default=[""])
    words = parser.parse_args().words
    warnings.simplefilter("ignore")
    header = ["Fit", "Rows x columns", "Seconds", "With ten times the"]
    table = [[*header, "Time grows by", "Memory grows by"]]
    for (generate, shape, axes), fits in FITS.items():
        if not (names := [name for name in fits if any(w in name for w in words)]):
            continue
        makers = [fits[name] for name in names]
        base = measure(makers, *generate(*shape))
        growth = [measure(makers, *generate(*tenfold(shape, k))) / base for k in axes]
        for i, name in enumerate(names):
            start = [name, f"{shape[0]:,} x {shape[1]:,}", figure(base[i, 0])]
            for axis, factors in zip(axes, growth, strict=True):
                table.append([*start, AXES[axis], *map(figure, factors[i])])
    if len(table) == 1:
        parser.error("no fit has such a name")
    print_table(table)


if __name__ == "__main__":
    main()
