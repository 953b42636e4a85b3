"""Race the classifier on problems drawn from a seed, so that none is tuned for.

    python benchmarks/shapes.py --seed 3 [--l1] [--only text tall]

Each family of data is drawn three times, with 2, 4 and 10 classes and sizes that are
log-uniform. Under L2 the peers are `LogisticRegression` at its defaults, and its
newton-cg solver at the loosest `tol` that comes within 1e-6 of our cost. Under L1 they
are liblinear for two classes and saga for more, at their defaults.
"""

import timing  # isort: skip

import argparse
import warnings
from statistics import geometric_mean

import datasets
import numpy as np
from outside_data import MissingData
from scipy import ndimage, sparse
from scipy.special import log_softmax
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import PolynomialFeatures, normalize, scale

from sklearn_chapter4 import SoftmaxClassifier

CLASSES = 2, 4, 10
ACCURACY = 1e-6
PEER_LIMIT = 3  # seconds; a peer that is stopped counts with the time that it had
OUR_LIMIT = 60


def between(random, low, high):
    return round(np.exp(random.uniform(np.log(low), np.log(high))))


def drawn_labels(random, X, n_classes, signal=2.0):
    """Draw labels from a softmax model whose scores have a spread of `signal`."""
    scores = X @ random.standard_normal((X.shape[1], n_classes))
    scores = signal * (scores - scores.mean(axis=0)) / scores.std(axis=0)
    return (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def some_classes(random, X, y, n_classes, n_rows):
    chosen = random.choice(np.unique(y), n_classes, replace=False)
    rows = random.permutation(np.flatnonzero(np.isin(y, chosen)))[:n_rows]
    return X[rows], y[rows]


def clusters(random, n_classes):
    n, p = between(random, 2000, 8000), between(random, 100, 400)
    return make_classification(
        n,
        p,
        n_informative=p // 4,
        n_redundant=p // 10,
        n_classes=n_classes,
        random_state=random.integers(2**31),
    )


def embeddings(random, n_classes):
    n, p = between(random, 1500, 6000), between(random, 256, 768)
    y = random.integers(3 * n_classes, size=n)
    centres = random.standard_normal((3 * n_classes, p)) * random.uniform(0.1, 0.4)
    X = (centres[y] + random.standard_normal((n, p))) / np.sqrt(np.arange(1, p + 1))
    X = X @ np.linalg.qr(random.standard_normal((p, p)))[0]
    return (normalize(X) if random.random() < 0.5 else X).astype(np.float32), y


def tall(random, n_classes):
    n, p = between(random, 30_000, 120_000), between(random, 15, 80)
    X = datasets.correlated(n, p, random.choice([0, 0.5, 0.9]), random)
    return X, drawn_labels(random, X, n_classes)


def square(random, n_classes):
    n = between(random, 500, 1500)
    p = between(random, n / 2, 3 * n)
    factors = random.standard_normal((n, 20))
    X = factors @ random.standard_normal((20, p)) / np.sqrt(20)
    X += random.standard_normal((n, p))
    return X, drawn_labels(random, factors, n_classes)


def categories(random, n_classes):
    n, blocks = between(random, 10_000, 60_000), []
    for _ in range(6):
        shares = 1 / np.arange(1, between(random, 5, 500) + 1)
        levels = random.choice(shares.size, n, p=shares / shares.sum())
        blocks.append(sparse.eye_array(shares.size, format="csr")[levels])
    X = sparse.hstack([*blocks, random.standard_normal((n, 3))], format="csr")
    return X, drawn_labels(random, X, n_classes)


def text(random, n_classes):
    n = between(random, 1000, 3000)
    X, y = some_classes(random, *datasets.word_counts(), n_classes, n)
    X = X[:, np.unique(X.indices)].astype(float)
    return TfidfTransformer().fit_transform(X) if random.random() < 0.5 else X, y


def images(random, n_classes):
    """Digits that are enlarged to 28 x 28 pixels, and shifted by up to two."""
    X, y = some_classes(random, *datasets.digits(), n_classes, None)
    large = ndimage.zoom(X.reshape(-1, 8, 8) / 16, (1, 3, 3), order=1)
    rows = random.integers(len(y), size=between(random, 1000, 5000))
    frames = np.zeros((rows.size, 28, 28))
    for frame, row in zip(frames, rows, strict=True):
        top, left = random.integers(5, size=2)
        frame[top : top + 24, left : left + 24] = large[row]
    return frames.reshape(rows.size, -1), y[rows]


def products(random, n_classes):
    n = between(random, 1500, 6000)
    X, y = some_classes(random, *datasets.letter(), n_classes, n)
    X = PolynomialFeatures(2, include_bias=False).fit_transform(X)
    return scale(X) if random.random() < 0.5 else X, y


FAMILIES = clusters, embeddings, tall, square, categories, text, images, products


def problems(seed, only=None):
    """Yield the name, X and y of each problem. None depends on which others are run."""
    for number, family in enumerate(FAMILIES):
        for n_classes in CLASSES if not only or family.__name__ in only else ():
            random = np.random.default_rng([seed, number, n_classes])
            try:
                yield family.__name__, *family(random, n_classes)
            except MissingData as missing:
                timing.say(f"Skipped {family.__name__}: {missing}")


def cost(model, X, y):
    """Return the objective at C = 1, computed in float64."""
    W = model.coef_.astype(float)
    scores = X @ W.T + model.intercept_
    scores = np.hstack([0 * scores, scores]) if len(W) == 1 else scores
    logs = log_softmax(scores, axis=1)[
        np.arange(len(y)), model.classes_.searchsorted(y)
    ]
    penalty = np.abs(W).sum() if model.l1_ratio else np.square(W).sum() / 2
    return (penalty - logs.sum()) / len(y)


def time_peer(model, X, y):
    runs = [
        timing.timed(lambda: model.fit(X, y), timing.THOROUGH, threads, PEER_LIMIT)
        for threads in timing.THOROUGH.peer_threads
    ]
    return min(run.seconds for run in runs)


def newton_cg_at(optimum, X, y):
    """Return the loosest newton-cg that is accurate enough, or that is out of time.

    It gets float64, since in float32 it stops short at any `tol`.
    """
    for exponent in range(3, 13):
        model = LogisticRegression(
            solver="newton-cg", tol=10.0**-exponent, max_iter=999
        )
        try:
            with timing.time_limit(PEER_LIMIT, timing.THOROUGH.clock):
                model.fit(X, y)
        except timing.OutOfTime:
            break
        if cost(model, X, y) <= optimum * (1 + ACCURACY):
            break
    return model


def race(X, y, l1_ratio):
    """Return our time, whether we converged, and our leads by the name of the peer."""
    model = SoftmaxClassifier(l1_ratio=l1_ratio)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        ours = timing.timed(
            lambda: model.fit(X, y), timing.THOROUGH, None, OUR_LIMIT, compiles=True
        )
    is_converged = ours.is_finished and not caught
    if l1_ratio:
        solver = "liblinear" if np.unique(y).size == 2 else "saga"
        peer = LogisticRegression(l1_ratio=1, solver=solver)
        times = {"at its defaults": time_peer(peer, _with_small_indices(X), y)}
    else:
        wide = X.astype(float)
        accurate = newton_cg_at(cost(model, X, y), wide, y)
        times = {
            "at equal accuracy": time_peer(accurate, wide, y),
            "at its defaults": time_peer(LogisticRegression(), X, y),
        }
    return ours.seconds, is_converged, {k: t / ours.seconds for k, t in times.items()}


def _with_small_indices(X):
    """liblinear and saga refuse 64-bit indices."""
    if not sparse.issparse(X):
        return X
    parts = X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return sparse.csr_array(parts, X.shape)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--l1", action="store_true", help="an L1 penalty, and not L2")
    parser.add_argument("--only", nargs="+", choices=[f.__name__ for f in FAMILIES])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    rows, all_leads, n_short = [], [], 0
    for name, X, y in problems(arguments.seed, arguments.only):
        seconds, is_converged, leads = race(X, y, float(arguments.l1))
        n_short += not is_converged
        all_leads.append(leads)
        sizes = [f"{size:,}" for size in (*X.shape, np.unique(y).size)]
        rows.append(
            [name, *sizes, f"{seconds:.3f}", *map("{:.2f}".format, leads.values())]
        )
        timing.say(" ".join(rows[-1]) + ("" if is_converged else " NOT CONVERGED"))
    header = ["Family", "Rows", "Columns", "Classes", "Ours, s"]
    timing.print_table([header + [f"Lead {peer}" for peer in all_leads[0]], *rows])
    for peer in all_leads[0]:
        leads = [each[peer] for each in all_leads]
        mean = geometric_mean(leads)
        print(f"Lead {peer}: geometric mean {mean:.2f}, worst {min(leads):.2f}")
    print(f"Fits that did not converge: {n_short} of {len(rows)}")


if __name__ == "__main__":
    main()
