"""Summaries pickled by a release load, print and work in every later one.

Before a release that changes what a summary holds, store the next
`stored/summaries/N.pickle` with `python tests/test_summary_stored.py`. Never rewrite an
older file.
"""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_chapter4 as ours

FOLDER = Path(__file__).parent / "stored" / "summaries"
pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning"
)


def cases():
    """Return a model, its data and the options of `summarize`, for each kind."""
    rng = np.random.RandomState(0)  # whose numbers numpy promises to keep
    X, s = rng.normal(size=(60, 2)) + [0, 5], rng.randint(1, 4, 60).astype(float)
    y = X @ [1, -1] + rng.logistic(size=60)
    two, three = y > -5, np.array(["a", "b", "c"])[np.digitize(y, [-6, -4])]
    dummies = np.c_[X, np.eye(3)[np.arange(60) % 3]]
    pure = np.c_[X, two & (np.arange(60) < 10)]
    plain, logit = ours.ManualLinearRegression(), ours.SoftmaxClassifier(C=np.inf)
    through_zero = ours.ManualLinearRegression(fit_intercept=False)
    balanced = ours.SoftmaxClassifier(C=np.inf, class_weight="balanced")
    robust, hac = {"covariance": "robust"}, {"covariance": "hac"}
    clusters = {"covariance": "cluster", "groups": np.arange(60) // 2}
    counts = np.round(np.exp(y / 3 + 3))
    return {
        "least squares": (plain, X, y, None, {}),
        "weighted": (plain, X, y, s, {"level": 0.9, **robust}),
        "no intercept": (through_zero, X, y, None, {}),
        "a constant in the columns": (through_zero, dummies, y, None, {}),
        "dependent columns": (plain, dummies, y, None, {}),
        "pipeline": (make_pipeline(StandardScaler(), plain), X, y, None, {}),
        "ridge": (ours.ManualRidge(penalty_weights=[1, 2]), X, y, None, {}),
        "ridge search": (ours.ManualRidgeCV([1.0, 2.0]), X, y, None, robust),
        "descent": (ours.GDRegressor(), X, y, None, {}),
        "huber": (ours.GDRegressor(loss="huber"), X, y, s, {}),
        "logistic": (logit, X, two, s, {}),
        "class weights": (balanced, X, two, None, robust),
        "separable": (logit, pure, two, None, {}),
        "softmax": (logit, X, three, None, {}),
        "softmax search": (ours.SoftmaxClassifierCV(alphas=[1.0]), X, three, None, {}),
        "clusters": (plain, X, y, None, clusters),
        "lags": (logit, X, two, None, hac),
        "sampling weights": (logit, X, three, s, {"sampling_weights": True}),
        "poisson": (ours.GLMRegressor(), X, counts, s, {}),
        "gamma": (ours.GLMRegressor(family="gamma"), X, counts + 1, None, clusters),
        "poisson search": (ours.GLMRegressorCV(alphas=[1.0]), X, counts, None, {}),
    }


def summary_of(model, X, y, s, options):
    weights = {} if s is None else {"sample_weight": s}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The classes are separable")
        model = clone(model).fit(X, y, **weights)
    return ours.summarize(model, X, y, s, **options)


def behaviour(summary, X, y, s):
    found = {"table": summary.to_frame().to_numpy(), **summary.influence(X, y, s)}
    if not np.isnan(summary.p_value).all():
        found["intervals"] = summary.predict_interval(X)
    return found


def stored():
    for file in sorted(FOLDER.glob("*.pickle")):
        for kind, record in pickle.loads(file.read_bytes()).items():
            yield pytest.param(kind, *record, id=f"{file.stem}-{kind}")


each_summary = pytest.mark.parametrize("kind, pickled, text, expected", list(stored()))


@each_summary
def test_stored_summaries_print_and_work_as_they_did(kind, pickled, text, expected):
    summary = pickle.loads(pickled)
    for name, values in behaviour(summary, *cases()[kind][1:4]).items():
        assert_allclose(values, expected[name], rtol=1e-9, atol=1e-14)
    terms = [line for line in text.splitlines() if line.startswith(("inter", "x"))]
    assert terms and set(terms) <= set(str(summary).splitlines())
    assert "x1" in summary._repr_html_()


@each_summary
def test_stored_summaries_gain_tests_and_a_covariance(kind, pickled, text, expected):
    summary, today = pickle.loads(pickled), summary_of(*cases()[kind])
    assert all(hasattr(summary, name) for name in ours.Summary.__annotations__)
    assert_allclose(summary.coef_covariance, today.coef_covariance, 1e-3)
    assert ("around zero" in str(summary)) == (kind == "no intercept")
    if "intervals" in expected:
        found, wanted = (each.test(["x0", "x1"]) for each in (summary, today))
        assert_allclose(found.statistic, wanted.statistic, 1e-3)
        assert found.df_denominator == wanted.df_denominator


if __name__ == "__main__":
    records = {}
    for kind, case in cases().items():
        summary = summary_of(*case)
        found = behaviour(summary, *case[1:4])
        records[kind] = pickle.dumps(summary), str(summary), found
    latest = max((int(file.stem) for file in FOLDER.glob("*.pickle")), default=0)
    with open(FOLDER / f"{latest + 1}.pickle", "xb") as file:
        pickle.dump(records, file)
