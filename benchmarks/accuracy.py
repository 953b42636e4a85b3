"""Our results beside scikit-learn's, on NIST StRD and on hard inputs, at defaults."""

import warnings

import hard_inputs as hard
import numpy as np
import outside_data
from scipy import sparse
from sklearn import linear_model as sk
from sklearn.base import clone
from timing import print_table

import sklearn_chapter4 as ours

SEED = {"random_state": 0}
LEAST_SQUARES = sk.LinearRegression(), ours.ManualLinearRegression()
SOFTMAX = sk.LogisticRegression(), ours.SoftmaxClassifier()
STOCHASTIC = sk.SGDRegressor(**SEED), ours.GDRegressor(batch_size=1, **SEED)


def score(model, X, y):
    return model.fit(X, y).score(X, y)


def slope(model, X, y, weight=None):
    return model.fit(X, y, sample_weight=weight).coef_[0]


def intercept(model, X, y):
    return np.ravel(model.fit(X, y).intercept_)[0]


def plain(x_unit=1, y_unit=1, shift=0):
    X, y = hard.plain()
    return X * x_unit, y * y_unit + shift


def as_csr(X, y):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X, y


def zero_weight_change(model):
    (X, y), kept = hard.plain(), np.arange(100) % 2 == 0
    model.set_params(alpha=0.5)
    return abs(slope(model, X, y, 1.0 * kept) - slope(model, X[kept], y[kept]))


def complaint(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", FutureWarning)  # about the API, not the data
        try:
            call()
        except ValueError:
            return "error"
    return "warning" if caught else "silent"


def last_against_best(model):
    """Return the validation error of the returned model over the best one's."""
    X, y, X_val, y_val = hard.overfitting()
    if isinstance(model, ours.GDRegressor):
        model.fit(X, y, X_val=X_val, y_val=y_val)
        curve = model.validation_loss_curve_
        return np.mean((model.predict(X_val) - y_val) ** 2) / curve.min()
    curve = [
        np.mean((model.partial_fit(X, y).predict(X_val) - y_val) ** 2)
        for _ in range(200)
    ]
    return curve[min(np.argmin(curve) + 20, 199)] / min(curve)


ROWS = [
    (
        "dollars beside a rate: R²",
        LEAST_SQUARES,
        lambda m: score(m, *hard.dollars_and_rate()),
    ),
    ("age and income: accuracy", SOFTMAX, lambda m: score(m, *hard.age_and_income())),
    (
        "floor area, stochastic: slope (3)",
        STOCHASTIC,
        lambda m: slope(m, *hard.floor_area()),
    ),
    (
        "California, stochastic: R²",
        STOCHASTIC,
        lambda m: score(m, *outside_data.california()),
    ),
    ("years and squares: R²", LEAST_SQUARES, lambda m: score(m, *hard.years())),
    (
        "a column of Unix seconds: accuracy",
        SOFTMAX,
        lambda m: score(m, *hard.with_timestamps()),
    ),
    (
        "sparse income and dummies, ridge: R²",
        (sk.Ridge(), ours.ManualRidge()),
        lambda m: score(m, *hard.income_and_dummies()),
    ),
    (
        "sparse, stochastic: intercept (105)",
        STOCHASTIC,
        lambda m: intercept(m, *as_csr(*plain(shift=100))),
    ),
    (
        "one dominant column, lasso: coefficient of a useless column",
        (sk.Lasso(0.1), ours.ManualLasso(0.1)),
        lambda m: m.fit(*hard.one_dominant_column()).coef_[1],
    ),
    (
        "small target, stochastic: R²",
        STOCHASTIC,
        lambda m: score(m, *plain(y_unit=1e-3)),
    ),
    (
        "income, lasso search: error",
        (sk.LassoCV(), ours.ManualLassoCV()),
        lambda m: m.fit(*hard.income_and_normals()).mse_path_.mean(axis=1).min(),
    ),
    (
        "small columns, ridge search: error",
        (sk.RidgeCV(), ours.ManualRidgeCV()),
        lambda m: -m.fit(*plain(x_unit=0.01)).best_score_,
    ),
    (
        "weights of 1000, stochastic: slope (3)",
        STOCHASTIC,
        lambda m: slope(m, *plain(), np.full(100, 1e3)),
    ),
    ("zero weights against dropped rows: change", STOCHASTIC, zero_weight_change),
    (
        "a negative weight",
        STOCHASTIC,
        lambda m: complaint(lambda: slope(m, *plain(), np.arange(-1, 99) / 50)),
    ),
    (
        "float32 sums: intercept (4)",
        LEAST_SQUARES,
        lambda m: intercept(m, *hard.float32_integers()),
    ),
    (
        "one-hot block, alpha 0: sum of its coefficients (0)",
        (sk.Ridge(0), ours.ManualRidge(0)),
        lambda m: m.fit(*hard.one_hot()).coef_[:4].sum(),
    ),
    (
        "extreme score: lowest log probability",
        SOFTMAX,
        lambda m: m.fit(*hard.classes()).predict_log_proba([[300, 0]]).min(),
    ),
    (
        "separable classes, no penalty",
        SOFTMAX,
        lambda m: complaint(lambda: m.set_params(C=np.inf).fit(*hard.separable())),
    ),
    (
        "stopping 20 epochs late: error over the best epoch's",
        (
            sk.SGDRegressor(learning_rate="constant", eta0=0.002, **SEED),
            ours.GDRegressor(
                learning_rate=0.001, batch_size=1, early_stopping=True, **SEED
            ),
        ),
        last_against_best,
    ),
]


def print_nist():
    table = [["Set", "Ceiling", "scikit-learn", "At its tol=0", "Ours"]]
    for name in outside_data.NIST:
        X, y, facts = outside_data.nist(name)
        models = sk.LinearRegression(), sk.LinearRegression(tol=0), LEAST_SQUARES[1]
        fits = (
            clone(m).set_params(fit_intercept=facts["intercept"]).fit(X, y)
            for m in models
        )
        digits = [
            facts["float64_ceiling_digits"],
            *(outside_data.correct_digits(m, facts) for m in fits),
        ]
        table.append([name, *(f"{d:.1f}" for d in digits)])
    print_table(table)


def print_hard_inputs():
    table = [["Input and measure", "scikit-learn", "Ours"]]
    for name, models, measure in ROWS:
        try:
            values = [measure(clone(model)) for model in models]
        except outside_data.MissingData as missing:
            print(f"{name} skipped: {missing}")
        else:
            cells = (v if isinstance(v, str) else f"{v:.3g}" for v in values)
            table.append([name[0].upper() + name[1:], *cells])
    print_table(table)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_hard_inputs()
    try:
        print_nist()
    except outside_data.MissingData as missing:
        print(f"skipped: {missing}")
