"""How time and memory grow with ten times the rows, columns or non-zeros."""

import warnings

from timing import median_time, print_table, traced_peak

# isort: split
import datasets
import numpy as np
from cases import largest_alpha

import sklearn_chapter4 as ours


def dense(n, p):
    return datasets.regression(n, p, 20)


def lasso(X, y):
    return ours.ManualLasso(largest_alpha(X, y) / 10)


def epochs(X, y):
    return ours.GDRegressor(learning_rate=1e-4, batch_size=1, max_iter=5, tol=None)


def fixed(model):
    return lambda X, y: model


TALL = dense, (100_000, 50), {"rows": (10**6, 50), "columns": (100_000, 500)}
WIDE = dense, (300, 5000), {"rows": (3000, 5000), "columns": (300, 50_000)}
CLASSES = (
    datasets.classes,
    (20_000, 50),
    {"rows": (200_000, 50), "columns": (20_000, 500)},
)
SPARSE = (
    datasets.sparse_regression,
    (20_000, 50_000, 30),
    {"rows": (200_000, 50_000, 30), "non-zeros": (20_000, 50_000, 300)},
)
# The last entry is the growth of the algorithm's arithmetic in each direction.
ROWS = [
    ("ridge, tall", fixed(ours.ManualRidge()), TALL, (10, 100)),
    ("ridge leave-one-out, tall", fixed(ours.ManualRidgeCV()), TALL, (10, 100)),
    ("lasso 5-fold, tall", fixed(ours.ManualLassoCV()), TALL, (10, 100)),
    ("five epochs, tall", epochs, TALL, (10, 10)),
    ("ridge, wide", fixed(ours.ManualRidge()), WIDE, (100, 10)),
    ("lasso, wide", lasso, WIDE, (10, 10)),
    ("softmax", fixed(ours.SoftmaxClassifier()), CLASSES, (10, 100)),
    ("ridge, sparse", fixed(ours.ManualRidge(10)), SPARSE, (10, 10)),
    ("lasso, sparse", lasso, SPARSE, (10, 10)),
    ("five epochs, sparse", epochs, SPARSE, (10, 10)),
]


def measure(make, X, y):
    model = make(X, y).fit(X, y)
    return np.array(
        [
            median_time(lambda: model.fit(X, y), 0.5),
            traced_peak(lambda: model.fit(X, y)),
        ]
    )


def main():
    warnings.simplefilter("ignore")
    table = [["row", "base, s", "ten times the", "time", "arithmetic", "memory"]]
    for name, make, (generate, shape, larger), expected in ROWS:
        base = measure(make, *generate(*shape))
        for (what, grown), bound in zip(larger.items(), expected, strict=True):
            time, memory = measure(make, *generate(*grown)) / base
            table.append(
                [
                    name,
                    f"{base[0]:.2g}",
                    what,
                    f"{time:.1f}x",
                    f"{bound}x",
                    f"{memory:.1f}x",
                ]
            )
    print_table(table)


if __name__ == "__main__":
    main()
