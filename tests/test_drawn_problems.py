"""The promise, on small problems that are drawn from a seed.

The sizes lie on both sides of each choice that the solver makes: an exact Hessian or
conjugate gradients, float32 or not, the span of the rows, a working set, a matrix or
columns under L1.
"""

import numpy as np
import pytest
from certificate import cost_and_excess
from scipy import sparse

from sklearn_chapter4 import GLMRegressor, SoftmaxClassifier

SHAPES = (40, 4), (300, 25), (2500, 8), (400, 130), (150, 160), (50, 400), (25, 1300)


def draw_columns(r, n, p):
    """Return X, and the standardised columns that the targets are made from."""
    kind = r.choice(["normal", "factors", "counts", "one-hot"])
    if kind == "counts":
        lengths, shares = r.lognormal(0, 1, (n, 1)), 2 / np.arange(1, p + 1) ** 0.7
        X = r.poisson(lengths * shares).astype(float)
    elif kind == "one-hot":
        blocks = np.array_split(np.eye(p), 2)
        X = sum(block[r.zipf(1.3, n) % len(block)] for block in blocks)
    else:
        X = r.normal(size=(n, p))
        X += (kind == "factors") * 10 * r.normal(size=(n, 2)) @ r.normal(size=(2, p))
    Z = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 0.3)
    if r.random() < 0.4:
        X[:, :20] *= 10.0 ** r.uniform(-4, 4, p)[:20]
    if r.random() < 0.3:
        X[:, 1] += 1e4 * X[:, 1].std()
    is_sparse = r.random() < (0.7 if kind in ("counts", "one-hot") else 0.1)
    return sparse.csr_array(X) if is_sparse else X, Z


def draw_problem(seed):
    r = np.random.default_rng(seed)
    n, p = SHAPES[seed % len(SHAPES)]
    X, Z = draw_columns(r, n, p)
    n_classes = r.choice(
        [0, 2, 2, 3, 4, 9] if p < 30 else [0, 2, 3] if p < 200 else [0, 2]
    )
    scores = Z[:, :10] @ r.normal(size=(min(p, 10), max(n_classes, 1)))
    scores /= scores.std()
    settings = {
        "l1_ratio": r.choice([0, 0, 0.5, 1]),
        "fit_intercept": r.random() < 0.8,
        "standardize": r.random() < 0.3,
        "penalty_weights": r.uniform(0.2, 3, p) if r.random() < 0.2 else None,
        "monotonic_cst": r.integers(-1, 2, p)
        if n_classes < 3 and r.random() < 0.25
        else None,
    }
    s = 10.0 ** r.uniform(-2, 2, n) if r.random() < 0.4 else None
    if n_classes:
        y = (3 * scores + r.gumbel(size=scores.shape)).argmax(axis=1)
        y[:n_classes] = np.arange(n_classes)
        solver = r.choice(["auto", "auto", "auto", "lbfgs"])
        model = SoftmaxClassifier(10 ** r.uniform(-2, 3), solver=solver, **settings)
        return model, X, y, s
    power, mean = r.choice([1.0, 1.5, 2.0]), np.exp(scores[:, 0].clip(-4, 4))
    y = r.gamma(2, mean) if power == 2 else r.poisson(mean).astype(float)
    unit = 10.0 ** r.choice([-9, 0, 0, 9]) if settings["fit_intercept"] else 1.0
    alpha = 10 ** r.uniform(-4, 0) * unit ** (2 - power)
    return GLMRegressor(alpha, family=power, **settings), X, unit * y, s


@pytest.mark.parametrize("seed", range(84))
def test_a_drawn_problem_is_solved_quietly(seed):
    model, *data = draw_problem(seed)
    cost, excess = cost_and_excess(model.fit(*data), *data)
    assert excess <= 1e-8 * cost
    assert model.n_iter_ < 200


@pytest.mark.parametrize("seed", range(1, 8))
def test_the_certificate_notices_a_model_that_is_a_little_off(seed):
    model, *data = draw_problem(seed)
    model.fit(*data)
    model.coef_, model.intercept_ = 1.01 * model.coef_, 1.01 * model.intercept_
    cost, excess = cost_and_excess(model, *data)
    assert excess > 1e-8 * cost
