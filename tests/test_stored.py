"""Models pickled by a release load whole in every later one.

Before a release that changes the fitted state, store its models as the next
`stored/N.pickle` with `python tests/test_stored.py`. Never rewrite an older file.
"""

import copy
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from estimators import CLASSIFIERS, GLMS, REGRESSORS, SAMPLERS, data_for, fitted, output
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.utils import estimator_html_repr

import sklearn_chapter4 as ours

FOLDER = Path(__file__).parent / "stored"
each_file = pytest.mark.parametrize(
    "file", sorted(FOLDER.glob("*.pickle")), ids=lambda file: file.stem
)
pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning"
)


def histories():
    """Yield each kind of fitted state, with data that a stream can go on with."""
    stopped = ours.GDRegressor(early_stopping=True, store_path=True, random_state=0)
    huber = ours.GDRegressor(loss="huber")
    exact = ours.GDRegressor(learning_rate=0.02, batch_size=4, tol=None, max_iter=3)
    exact.set_params(random_state=0)
    robust = clone(exact).set_params(loss="huber", epsilon=1.0)
    signed = ours.ManualRidge(monotonic_cst=[1, -1, 0, 1])
    others = stopped, huber, exact, robust, signed
    for model in *REGRESSORS, *GLMS, *CLASSIFIERS, *SAMPLERS, *others:
        X, y = data_for(model)
        yield fitted(model, X, y), X, None
        if hasattr(model, "partial_fit") and model is not huber:  # needs its epsilon
            model = clone(model).set_params(**seeded(model))
            labels = [np.unique(y)] if is_classifier(model) else []
            yield model.partial_fit(X[:20], y[:20], *labels), X, y
    counted = ours.SoftmaxClassifier(C=0.1, learning_rate=0.1, random_state=0)
    X, y = data_for(counted)
    yield counted.partial_fit(X[:20], y[:20], np.unique(y), n_samples=len(y)), X, y


def seeded(model):
    return {"random_state": 0} if "random_state" in model.get_params() else {}


def behaviour(model, X, y):
    """Return the predictions; for a stream, also those after one more chunk."""
    before = output(model, X)
    return before if y is None else [before, output(model.partial_fit(X, y), X)]


def stored(file):
    for pickled, X, y, expected in pickle.loads(file.read_bytes()):
        yield pickle.loads(pickled), X, y, expected


def streams(file, *, automatic):
    """Those with an automatic rate are free to take other steps in a later release."""
    for model, X, y, expected in stored(file):
        if y is not None and automatic == (vars(model).get("learning_rate") == "auto"):
            yield model, X, y, expected


def error(model, X, y):
    metric = log_loss if is_classifier(model) else mean_squared_error
    return metric(y, output(model, X))


@each_file
def test_stored_models_predict_as_they_did(file):
    for model, X, y, expected in stored(file):
        before = expected if y is None else expected[0]
        assert_allclose(output(model, X), before, rtol=1e-12, atol=1e-14)


@each_file
def test_stored_models_clone_print_and_refit(file):
    for model, *_ in stored(file):
        new = clone(model)
        assert repr(new) == repr(model)
        assert type(model).__name__ in estimator_html_repr(model)
        X, y = data_for(model, seed=1)
        for each_model in model, new:
            each_model.set_params(**seeded(model)).fit(X, y)
        assert_allclose(output(model, X), output(new, X), rtol=1e-9)


@each_file
def test_exact_streams_go_on_as_they_did(file):
    for model, X, y, (_, after) in streams(file, automatic=False):
        assert_allclose(output(model.partial_fit(X, y), X), after, rtol=1e-6)


@each_file
def test_automatic_streams_go_on_from_where_they_were(file):
    for model, X, y, _ in streams(file, automatic=True):
        coef, curve, t = model.coef_, model.loss_curve_, model.t_
        unchanged = copy.deepcopy(model).set_params(learning_rate=1e-12)
        assert_allclose(unchanged.partial_fit(X, y).coef_, coef, atol=1e-8)
        before = error(model, X, y)
        model.partial_fit(X, y)
        assert_allclose(model.loss_curve_[:-1], curve)
        assert model.t_ > t
        for _ in range(20):
            model.partial_fit(X, y)
        assert error(model, X, y) < before


@each_file
def test_stored_models_lack_only_what_they_never_held(file):
    for model, X, y, _ in stored(file):
        today = clone(model)
        if y is None:
            today.fit(*data_for(model))
        else:
            today.partial_fit(X, y, *[np.unique(y)] * is_classifier(model))
        lacking = vars(today).keys() - vars(model).keys()
        # The tests above use the private state.
        assert {name for name in lacking if not name.startswith("_")} <= {"solver_"}


def test_the_first_release_gets_standardized_coefficients_where_it_kept_the_spread():
    for model, X, y, _ in stored(FOLDER / "1.pickle"):
        if y is None and type(model).__name__.startswith("Manual"):
            with pytest.raises(AttributeError, match="standardized_coef_.*Refit"):
                model.standardized_coef_  # noqa: B018
        elif y is not None or not model.early_stopping:
            spread = (X if y is None else X[:20]).std(axis=0)
            assert_allclose(model.standardized_coef_, model.coef_ * spread)


@pytest.mark.parametrize("name", ["3.pickle", "4.pickle"])
def test_a_stored_fit_to_numbers_refuses_dates(name):
    for model, X, *_ in stored(FOLDER / name):
        dates = pd.DataFrame(X.astype(int).astype("M8[s]"))
        with pytest.raises(ValueError, match="fitted on plain numbers"):
            model.predict(dates)


def as_loaded(model, *absent, **changed):
    """Return a model as it loads from an earlier format, which lacked some state."""
    state = {**model.__getstate__(), **changed}
    old = type(model).__new__(type(model))
    old.__setstate__({k: v for k, v in state.items() if k not in ("_format", *absent)})
    return old


def test_a_tol_keeps_the_meaning_of_its_format():
    kinds = ours.ManualLinearRegression, ours.ManualRidge
    defaults = [m.tol for m, *_ in stored(FOLDER / "1.pickle") if type(m) in kinds]
    assert defaults == ["auto"] * 4
    for cls in kinds:
        model = cls(tol=1e-6).fit(*data_for(cls()))
        assert as_loaded(model).tol == 1e-6
        first = as_loaded(model, "_total_weight")  # whose tol was a share of the cost
        assert_allclose(first._solver_settings().tol, 1e-6)
        assert pickle.loads(pickle.dumps(first)).tol == first.tol


def test_a_stored_epsilon_that_had_collapsed_gets_no_tests():
    X, y = np.arange(40)[:, None] % 2, np.where(np.arange(40) % 5, 5.0, 3.0)
    with pytest.warns(UserWarning, match="collapsed"):
        model = ours.GDRegressor(loss="huber").fit(X, y)
    assert as_loaded(model, "_epsilon_collapsed")._epsilon_collapsed
    model.fit(X, y + np.sin(np.arange(40)))
    assert not as_loaded(model, "_epsilon_collapsed")._epsilon_collapsed


if __name__ == "__main__":
    records = [(pickle.dumps(m), X, y, behaviour(m, X, y)) for m, X, y in histories()]
    latest = max(int(file.stem) for file in FOLDER.glob("*.pickle"))
    with open(FOLDER / f"{latest + 1}.pickle", "xb") as file:
        pickle.dump(records, file)
