"""Models pickled by a release load whole in every later one.

Run this file to store the models of a new format. Never rewrite an older file.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from estimators import CLASSIFIERS, REGRESSORS, SAMPLERS, data_for, fitted, output
from numpy.testing import assert_allclose
from sklearn.base import clone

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
    for model in *REGRESSORS, *CLASSIFIERS, *SAMPLERS, stopped:
        X, y = data_for(model)
        yield fitted(model, X, y), X, None
        if hasattr(model, "partial_fit"):
            model = clone(model).set_params(**seeded(model))
            labels = [np.unique(y)] if isinstance(model, ours.SoftmaxClassifier) else []
            yield model.partial_fit(X[:20], y[:20], *labels), X, y


def seeded(model):
    return {"random_state": 0} if "random_state" in model.get_params() else {}


def behaviour(model, X, y):
    """Return the predictions; for a stream, also those after one more chunk."""
    before = output(model, X)
    return before if y is None else [before, output(model.partial_fit(X, y), X)]


@each_file
def test_stored_models_predict_and_continue_as_they_did(file):
    for pickled, X, y, expected in pickle.loads(file.read_bytes()):
        model = pickle.loads(pickled)
        assert_allclose(
            behaviour(model, X, y), expected, rtol=1e-6, err_msg=repr(model)
        )


@each_file
def test_stored_models_have_all_of_todays_attributes(file):
    today = {(repr(m), y is None): set(vars(m)) for m, _, y in histories()}
    for pickled, _, y, _ in pickle.loads(file.read_bytes()):
        model = pickle.loads(pickled)
        assert set(vars(model)) >= today[repr(model), y is None]


if __name__ == "__main__":
    records = [(pickle.dumps(m), X, y, behaviour(m, X, y)) for m, X, y in histories()]
    with open(FOLDER / f"{sys.argv[1]}.pickle", "xb") as file:
        pickle.dump(records, file)
