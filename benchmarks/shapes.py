"""Race the models on problems drawn from a seed, so that none is tuned for.

    python benchmarks/shapes.py --seed 3 [--l1] [--only text tall]
    python benchmarks/shapes.py --seed 3 --regressors [ridge lasso] [--only wide]
    python benchmarks/shapes.py --seed 3 --glm

A lead is the peer's time over ours. The peer gets the better of one and two threads.

For the classifier, each family of data is drawn with 2, 4 and 10 classes, in sizes that
are log-uniform. Under L2 the peers are `LogisticRegression` at its defaults, and its
newton-cg solver at the loosest `tol` that comes within 1e-6 of our cost. Under L1 they
are liblinear for two classes and saga for more, at their defaults.

For the regressors, each family is drawn twice, and both sides run at their defaults.
A peer is stopped after 0.7 seconds, so our lead over a slower one is a lower bound.
Descent gets scaled columns, which `SGDRegressor` needs. The Poisson and gamma models
race newton-cholesky without a penalty, on a drawn nine tenths of three real tables.
"""

import timing  # isort: skip

import argparse
import warnings
from collections import defaultdict
from statistics import median

import datasets
import drawn_regressions
import numpy as np
from drawn_regressions import between, one_hot
from outside_data import MissingData
from scipy import ndimage, sparse
from scipy.special import log_softmax
from sklearn import linear_model
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import PolynomialFeatures, normalize, scale

import sklearn_chapter4 as ours

CLASSES = 2, 4, 10
ACCURACY = 1e-6
PEER_LIMIT = 3  # seconds; a peer that is stopped counts with the time that it had
OUR_LIMIT = 60
# The regressors run 144 races, most of a few milliseconds, so each gets less time.
BRIEF = timing.THOROUGH._replace(budget=0.02, peer_limit=0.7)
REGRESSORS = {
    "least-squares": (ours.ManualLinearRegression(), linear_model.LinearRegression()),
    "ridge": (ours.ManualRidge(), linear_model.Ridge()),
    "lasso": (ours.ManualLasso(), linear_model.Lasso()),
    "elastic-net": (ours.ManualElasticNet(), linear_model.ElasticNet()),
    "ridge-search": (ours.ManualRidgeCV(), linear_model.RidgeCV()),
    "lasso-search": (ours.ManualLassoCV(), linear_model.LassoCV()),
    "batch": (ours.GDRegressor(), linear_model.SGDRegressor(random_state=0)),
    "stochastic": (
        ours.GDRegressor(batch_size=1, random_state=0),
        linear_model.SGDRegressor(random_state=0),
    ),
}
GLM_PEERS = {
    "poisson": linear_model.PoissonRegressor(alpha=0, solver="newton-cholesky"),
    "gamma": linear_model.GammaRegressor(alpha=0, solver="newton-cholesky"),
}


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
    n = between(random, 10_000, 60_000)
    blocks = one_hot(random, n, 500)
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


def problems(families, variants, seed, only):
    """Yield each family with a generator for each variant, whichever others are run."""
    for number, family in enumerate(families):
        if not only or family.__name__ in only:
            for variant in variants:
                yield family, variant, np.random.default_rng([seed, number, variant])


def drawn(family, *arguments):
    """Return a list with the family's X and y, which is empty if it lacks its data."""
    try:
        return [family(*arguments)]
    except MissingData as missing:
        timing.say(f"Skipped {family.__name__}: {missing}")
        return []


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


def time_ours(model, X, y, method=timing.THOROUGH):
    """Return the seconds of a fit, and whether it converged."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        run = timing.timed(lambda: model.fit(X, y), method, None, OUR_LIMIT, True)
    return run.seconds, run.is_finished and not caught


def time_peer(model, X, y, method=timing.THOROUGH, limit=PEER_LIMIT):
    runs = [
        timing.timed(lambda: model.fit(X, y), method, threads, limit)
        for threads in method.peer_threads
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


def classifier_races(seed, only, l1_ratio):
    """Yield the problem's name, X, our result, and the peers' times by their names."""
    model = ours.SoftmaxClassifier(l1_ratio=l1_ratio)
    for family, n_classes, random in problems(FAMILIES, CLASSES, seed, only):
        for X, y in drawn(family, random, n_classes):
            result = time_ours(model, X, y)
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
            yield f"{family.__name__}, {n_classes} classes", X, result, times


def regressor_races(seed, only, names):
    for family, _, random in problems(drawn_regressions.FAMILIES, (0, 1), seed, only):
        for X, y in drawn(family, random):
            X = _with_small_indices(X)
            scaled = scale(X, with_mean=not sparse.issparse(X))
            for name in names:
                model, peer = REGRESSORS[name]
                Z = scaled if isinstance(model, ours.GDRegressor) else X
                result = time_ours(model, Z, y, BRIEF)
                seconds = time_peer(peer, Z, y, BRIEF, BRIEF.peer_limit)
                yield family.__name__, X, result, {name: seconds}


def letter_widths():
    """The width of a letter's box in pixels, plus one, from its other measurements."""
    X, _ = datasets.letter()
    return np.delete(X, 2, axis=1), X[:, 2] + 1


def glm_races(seed):
    random = np.random.default_rng(seed)
    tables = {
        "diabetes": datasets.diabetes,
        "california": datasets.california,
        "letter": letter_widths,
    }
    for name, table in tables.items():
        for X, y in drawn(table):
            rows = random.random(len(y)) < 0.9
            X, y = scale(X[rows]), y[rows]
            for family, peer in GLM_PEERS.items():
                result = time_ours(ours.GLMRegressor(family=family), X, y)
                yield name, X, result, {family: time_peer(peer, X, y)}


def _with_small_indices(X):
    """Several of the peers refuse 64-bit indices."""
    if not sparse.issparse(X):
        return X
    parts = X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return sparse.csr_array(parts, X.shape)


def report(races):
    """Print each race as it ends, and then a table of the leads by kind of race."""
    leads, n_short = defaultdict(list), defaultdict(int)
    for name, X, (seconds, is_converged), times in races:
        problem = f"{name}, {X.shape[0]:,} x {X.shape[1]:,}"
        for kind, peer_seconds in times.items():
            leads[kind].append((peer_seconds / seconds, problem))
            n_short[kind] += not is_converged
        shown = ", ".join(f"{kind} {t / seconds:.2f}" for kind, t in times.items())
        ending = "" if is_converged else " NOT CONVERGED"
        timing.say(f"{problem}: {1000 * seconds:.1f} ms; lead {shown}{ending}")
    table = [["Race", "Fits", "Not converged", "Median lead", "Worst", "Which is"]]
    for kind, found in leads.items():
        middle, (worst, problem) = median(lead for lead, _ in found), min(found)
        figures = map(timing.figure, (middle, worst))
        table.append([kind, str(len(found)), str(n_short[kind]), *figures, problem])
    timing.print_table(table)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seed", type=int, required=True)
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--l1", action="store_true", help="an L1 penalty, and not L2")
    kind.add_argument("--regressors", nargs="*", choices=REGRESSORS)
    kind.add_argument("--glm", action="store_true")
    families = {family.__name__ for family in FAMILIES + drawn_regressions.FAMILIES}
    parser.add_argument("--only", nargs="+", choices=sorted(families))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    seed, only = arguments.seed, arguments.only
    if arguments.glm:
        report(glm_races(seed))
    elif arguments.regressors is not None:
        report(regressor_races(seed, only, arguments.regressors or REGRESSORS))
    else:
        report(classifier_races(seed, only, float(arguments.l1)))


if __name__ == "__main__":
    main()
