"""Draw a model and its data from a seed: every estimator, on tables of every kind.

The audit runs thousands of these draws, and the tests run the small ones.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import PolynomialFeatures

import sklearn_chapter4 as ours

SMALL = (30, 5), (100, 12), (400, 25), (2000, 6), (60, 60), (40, 150)
LARGE = (20_000, 8), (200, 100), (300, 165), (3000, 60), (150, 700), (1200, 1100)
SPARSE_KINDS = "counts", "one-hot"
DENSE_KINDS = "independent", "correlated", "low rank", "powers", "duplicates"
UNITS = "as drawn", "large", "small", "mixed", "offset", "float32", "Fortran"
WEIGHTS = "none", "none", "exponential", "integers", "six decades"
# How often each model is drawn.
MODELS = {
    "SoftmaxClassifier": 14,
    "GLMRegressor": 6,
    "Huber": 3,
    "GDRegressor": 2,
    "ManualLasso": 2,
    "ManualElasticNet": 2,
    "ManualRidge": 1,
    "ManualLinearRegression": 1,
    "SoftmaxClassifierCV": 1,
    "GLMRegressorCV": 1,
    "ManualLassoCV": 0.5,
    "ManualElasticNetCV": 0.5,
    "ManualRidgeCV": 0.5,
}


class Draw(NamedTuple):
    model: Any
    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    earlier_y: np.ndarray | None  # of a fit from which this one is warm-started
    in_chunks: bool  # whether the data is passed as Dask arrays
    description: str

    def fit(self):
        X, y, weights = self.X, self.y, self.weights
        if self.in_chunks:
            import dask.array as da

            rows = len(y) // 2 + 1
            X, y = da.from_array(X, (rows, -1)), da.from_array(y, rows)
            weights = None if weights is None else da.from_array(weights, rows)
        return self.model.fit(X, y, sample_weight=weights)


def pick(r, choices):
    return choices[r.integers(len(choices))]


def draw_columns(r, kind, n, p):
    X = r.normal(size=(n, p))
    if kind == "correlated":
        correlation = 1 - 10 ** r.uniform(-4, -0.3)
        common = r.normal(size=(n, 1))
        return np.sqrt(1 - correlation) * X + np.sqrt(correlation) * common
    if kind == "low rank":
        rank = max(p // 8, 2)
        factors = r.normal(size=(n, rank)) @ r.normal(size=(rank, p))
        return factors + 10 ** r.uniform(-4, 0) * X
    if kind == "powers":
        inputs = r.lognormal(0, 0.5, size=(n, int((6 * p) ** (1 / 3)) + 1))
        products = PolynomialFeatures(3, include_bias=False).fit_transform(inputs)
        return products[:, r.permutation(products.shape[1])[:p]]
    if kind == "duplicates":
        count = max(p // 4, 1)
        X[:, -count:] = X[:, :count] + 10 ** r.uniform(-5, -2) * X[:, -count:]
    if kind == "counts":
        lengths, shares = r.lognormal(0, 1, (n, 1)), 2 / np.arange(1, p + 1) ** 0.8
        return r.poisson(lengths * shares).astype(float)
    if kind == "one-hot":
        factors = np.array_split(np.eye(p), 2)
        return sum(levels[r.zipf(1.3, n) % len(levels)] for levels in factors)
    return np.exp(X) if kind == "independent" and r.random() < 0.3 else X


def in_units(r, units, X):
    if units in ("large", "small"):
        return X * (1e3 if units == "large" else 1e-3)
    if units == "mixed":
        return X * 10 ** r.uniform(-3, 3, X.shape[1])
    if units == "offset":
        X = X.copy()
        X[:, :20] += X[:, :20].std(axis=0) * 10 ** r.uniform(0, 4, X[0, :20].size)
    if units == "float32":
        return X.astype(np.float32)
    return np.asfortranarray(X) if units == "Fortran" else X


def draw_weights(r, kind, n):
    if kind == "exponential":
        return r.exponential(size=n)
    if kind == "integers":
        return r.integers(0, 4, n).astype(float)
    return 10 ** r.uniform(-3, 3, n) if kind == "six decades" else None


def draw_scores(r, X, n_outputs):
    """Return scores of unit spread, which depend on a few of the columns or on all."""
    Z = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 0.3)
    used = r.permutation(X.shape[1])[: pick(r, (5, 20, X.shape[1]))]
    scores = Z[:, used] @ r.normal(size=(used.size, n_outputs))
    return scores / (scores.std() or 1.0)


def draw_labels(r, X, n_classes, signal):
    rarity = pick(r, (0, 0, 4)) * r.random(n_classes)
    scores = signal * draw_scores(r, X, n_classes) - rarity
    y = (scores + r.gumbel(size=scores.shape)).argmax(axis=1)
    # Each class occurs often enough for five folds, if there is room.
    sure = np.tile(np.arange(n_classes), 5)[: max(len(y) // 2, n_classes)]
    y[: sure.size] = sure
    return y


def draw_amounts(r, X, power, signal):
    mean = np.exp(draw_scores(r, X, 1)[:, 0].clip(-4, 4)) * signal**2
    if power == 2:
        return r.gamma(signal, mean / signal)
    counts = r.poisson(mean).astype(float)
    return counts if power == 1 else r.gamma(2 * counts + 1e-300, 0.5) * (counts > 0)


def draw_options(r, accepted, p, n_classes):
    """Draw each of the options that the model accepts."""
    options = {"fit_intercept": r.random() < 0.85}
    if r.random() < 0.25:
        options["standardize"] = True
    if r.random() < 0.2:
        options["penalty_weights"] = r.uniform(0.2, 3, p)
        options["penalty_weights"][r.permutation(p)[: r.integers(3)]] = 0.0
    if r.random() < 0.15 and n_classes <= 2:
        options["monotonic_cst"] = r.integers(-1, 2, p) * (r.random(p) < r.random())
    if r.random() < 0.12:
        options["warm_start"] = True
    if l1_ratio := pick(r, (0.0, 0.0, 0.5, 1.0)):
        options["l1_ratio"] = l1_ratio
    return {name: value for name, value in options.items() if name in accepted}


def draw_model(r, name, X, signal):
    """Return the model, and a function that draws targets for it."""
    n, p = X.shape
    model = getattr(ours, "GDRegressor" if name == "Huber" else name)()
    own, n_classes = {}, 0
    if name.startswith("Softmax"):
        # The judge's Hessian has the square of the number of coefficients.
        counts = [K for K in (2, 2, 3, 5, 8, 20) if K * p <= 6000 and 2 * K <= n]
        n_classes = pick(r, counts)
        if name == "SoftmaxClassifier":
            own["C"] = 10 ** r.uniform(-2, 4)
            own["solver"] = pick(r, ["auto"] * 6 + ["lbfgs", "gd"])

        def targets():
            return draw_labels(r, X, n_classes, signal)
    elif name.startswith("GLM"):
        own["family"], unit = pick(r, (1.0, 1.5, 2.0)), pick(r, (1, 1, 1, 1e-3, 1e3))
        if name == "GLMRegressor":
            own["alpha"] = 10 ** r.uniform(-5, 0) * (n < 2 * p or r.random() < 0.7)

        def targets():
            return unit * draw_amounts(r, X, own["family"], min(signal, 5))
    else:
        if "alpha" in model.get_params():
            own["alpha"] = 10 ** r.uniform(-4, 0.5)
        if name in ("GDRegressor", "Huber") and n > 1.5 * p and r.random() < 0.5:
            own["alpha"] = 0.0
        if name == "GDRegressor" and r.random() < 0.3:
            own |= {"batch_size": 32, "random_state": 0}
        if name == "Huber":
            own |= {"loss": "huber", "epsilon": pick(r, (None, 10 ** r.uniform(-1, 1)))}

        def targets():
            noise = r.standard_t(2 if name == "Huber" else 30, n)
            return signal * draw_scores(r, X, 1)[:, 0] + noise + 3

    options = draw_options(r, model.get_params(), p, n_classes)
    if own.get("solver") == "gd":  # which takes no signs
        options.pop("monotonic_cst", None)
    return model.set_params(**own, **options), targets


def draw(seed, number, shapes=SMALL + LARGE):
    """Return draw `number` of a seed."""
    r = np.random.default_rng([seed, number])
    chances = np.array(list(MODELS.values()))
    name = str(r.choice(list(MODELS), p=chances / chances.sum()))
    # A search is some hundred fits, and the time allowed is that for one.
    n, p = pick(r, SMALL if name.endswith("CV") else shapes)
    kind = pick(r, SPARSE_KINDS if p > 1000 else SPARSE_KINDS + DENSE_KINDS)
    units, weighting = pick(r, UNITS), pick(r, WEIGHTS)
    plain = draw_columns(r, kind, n, p)
    signal = 10 ** r.uniform(np.log10(0.5), np.log10(50))
    model, targets = draw_model(r, name, plain, signal)
    y, weights = targets(), draw_weights(r, weighting, n)
    if weighting == "integers" and name.startswith("Softmax"):
        weights[: 5 * (y.max() + 1)].clip(1, out=weights[: 5 * (y.max() + 1)])
    earlier_y = targets() if getattr(model, "warm_start", False) else None
    X = in_units(r, units, plain)
    is_sparse = p > 1000 or r.random() < (0.7 if kind in SPARSE_KINDS else 0.05)
    suits_dask = name in ("SoftmaxClassifier", "GLMRegressor", "ManualLasso") and p < 30
    in_chunks = suits_dask and not is_sparse and r.random() < 0.05
    form = "sparse" if is_sparse else "Dask" if in_chunks else "dense"
    changed = {
        key: "..." if np.ndim(value) else value
        for key, value in model.get_params().items()
        if np.ndim(value) or value != type(model)().get_params()[key]
    }
    shown = ", ".join(
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in changed.items()
    )
    classes = f", {y.max() + 1} classes" if name.startswith("Softmax") else ""
    description = (
        f"{type(model).__name__}({shown}) on {form} {n} x {p}, {kind}, {units}, "
        f"weights {weighting}, signal {signal:.2g}{classes}"
    )
    X = sparse.csr_array(X) if is_sparse else X
    return Draw(model, X, y, weights, earlier_y, in_chunks, description)
