"""The scikit-learn contract, and what check_estimator leaves to us."""

import inspect
import pickle
import pickletools
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from estimators import data_for
from numpy.testing import assert_allclose, assert_array_equal
from oracles import problem, weights
from sklearn import linear_model
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import sklearn_chapter4 as ours

CLASSES = [getattr(ours, name) for name in ours.__all__]
CLASSES = [cls for cls in CLASSES if hasattr(cls, "fit")]
MANUAL = [cls for cls in CLASSES if cls.__name__.startswith("Manual")]
OTHER_SETTINGS = [
    ours.ManualLinearRegression(positive=True),
    ours.ManualRidge(solver="svd", standardize=True),
    ours.ManualRidge(solver="sparse_cg"),
    ours.ManualRidge(positive=True),
    ours.ManualLasso(0.01),
    ours.ManualElasticNet(0.01, standardize=True),
    ours.ManualRidgeCV(cv=3),
    ours.GDRegressor(alpha=0.01, l1_ratio=0.5),
    ours.GDRegressor(batch_size=1, alpha=0.01),
    ours.GDRegressor(batch_size=8, alpha=0.01, l1_ratio=0.5),
    ours.GDRegressor(early_stopping=True),
    ours.GLMRegressor(0.01, family="gamma", l1_ratio=0.5),
    ours.SoftmaxClassifier(solver="lbfgs", class_weight="balanced"),
    ours.SoftmaxClassifier(solver="gd"),
    ours.SoftmaxClassifier(l1_ratio=0.5),
    ours.SoftmaxClassifier(batch_size=4),
    ours.SoftmaxClassifier(early_stopping=True),
]


def random_by_design(estimator):
    if not any(
        getattr(estimator, name, 0) for name in ("batch_size", "early_stopping")
    ):
        return {}
    reason = "a weighted row is drawn once, and its repeats several times"
    kinds = "dense", "sparse"
    return {f"check_sample_weight_equivalence_on_{k}_data": reason for k in kinds}


@parametrize_with_checks(
    [cls() for cls in CLASSES] + OTHER_SETTINGS, expected_failed_checks=random_by_design
)
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("cls", MANUAL)
@pytest.mark.parametrize("targets", [None, 1, 3])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
def test_drop_in_parameters_attributes_and_shapes(cls, targets, fit_intercept):
    theirs = getattr(linear_model, cls.__name__.removeprefix("Manual"))
    accepted = inspect.signature(cls).parameters
    for name, parameter in inspect.signature(theirs).parameters.items():
        assert accepted[name].kind == parameter.kind
    X, y = problem(40, 4, targets=targets)
    model = cls(fit_intercept=fit_intercept)
    if targets == 3 and not model.__sklearn_tags__().target_tags.multi_output:
        with pytest.raises(ValueError, match="1d array"):
            model.fit(X, y)
        return
    reference = theirs(fit_intercept=fit_intercept).fit(X, y)
    model.fit(X, y)
    for name, value in vars(reference).items():
        if name.endswith("_") and value is not None:
            assert np.shape(getattr(model, name)) == np.shape(value), name
    assert model.predict(X).shape == reference.predict(X).shape


@pytest.mark.parametrize("cls", CLASSES)
def test_every_parameter_is_checked_and_documented(cls):
    X, y = data_for(cls())
    for name in cls().get_params():
        with pytest.raises(ValueError, match=f"'{name}' parameter of {cls.__name__}"):
            cls(**{name: "nonsense"}).fit(X, y)
        assert re.search(rf"^ *{name} : ", cls.__doc__, re.MULTILINE)


@pytest.mark.parametrize("cls", CLASSES)
def test_column_names_are_kept_and_checked(cls):
    X, y = data_for(cls())
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = cls().fit(frame, y)
    assert_array_equal(model.feature_names_in_, list("abcd"))
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("bacd")])
    assert not hasattr(model.fit(X, y), "feature_names_in_")


@pytest.mark.parametrize("cls", CLASSES)
def test_weights_are_routed_through_a_pipeline(cls):
    (X, y), s = data_for(cls()), weights(48)
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        pipeline = make_pipeline(scaler, cls().set_fit_request(sample_weight=True))
        routed = clone(pipeline).fit(X, y, sample_weight=s)[-1]
    assert_allclose(routed.coef_, cls().fit(scaler.fit_transform(X), y, s).coef_)


@pytest.mark.parametrize("cls", CLASSES)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_pickles_hold_plain_values_and_no_training_data(cls, method):
    X, y = data_for(cls(), n=5000)
    method = method if hasattr(cls, method) else "fit"
    extra = {"classes": y} if is_classifier(cls()) and method == "partial_fit" else {}
    model = getattr(cls(), method)(X, y, **extra)
    stored = pickle.dumps(model)
    words = [word for _, word, _ in pickletools.genops(stored) if isinstance(word, str)]
    assert [word for word in words if "chapter4" in word] == [cls.__module__]
    assert len(stored) < y.nbytes / 4
    assert_array_equal(pickle.loads(stored).predict(X), model.predict(X))


def test_import_and_predict_need_neither_numba_nor_dask(tmp_path):
    X, y = problem(30, 3)
    (tmp_path / "model").write_bytes(pickle.dumps(ours.ManualLasso(0.1).fit(X, y)))
    script = (
        "import pickle, sys, sklearn_chapter4.plot\n"
        "pickle.load(open(sys.argv[1], 'rb')).predict([[1, 2, 3]])\n"
        "print({'numba', 'dask', 'matplotlib'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, tmp_path / "model"]
    assert subprocess.check_output(command, text=True).strip() == "set()"


@pytest.mark.parametrize(
    "cls, own",
    [
        (ours.ManualLinearRegression, dict(alpha=0.05, l1_ratio=2, standardize="yes")),
        (ours.ManualLinearRegression, dict(penalty_weights="heavy", penalty="mine")),
        (ours.ManualRidge, dict(selection="forward", l1_ratio=0.5, verbose=True)),
        (ours.ManualLasso, dict(solver="mine", C=-1, class_weight="none")),
        (ours.GDRegressor, dict(positive=True, cv="all", alpha_=5.0)),
        (ours.SoftmaxClassifier, dict(positive=True, loss="hinge", epsilon=-1)),
        (ours.GLMRegressor, dict(positive=True, early_stopping="perhaps")),
    ],
)
def test_a_subclasss_own_parameters_are_its_own_business(cls, own, capsys):
    class Mine(cls):
        def __init__(self):
            super().__init__()
            vars(self).update(own)

    X, y = data_for(cls())
    assert_array_equal(Mine().fit(X, y).coef_, cls().fit(X, y).coef_)
    assert not capsys.readouterr().out
