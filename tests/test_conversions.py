"""`from_sklearn` keeps the objective, and `to_sklearn` the predictions."""

import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model as lm
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import BaggingRegressor, VotingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import GridSearchCV, KFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    PolynomialFeatures,
    StandardScaler,
)

import sklearn_chapter4 as ours
from sklearn_chapter4 import from_sklearn, textbook, to_sklearn

HAS_ALPHA = "alpha" in lm.LogisticRegression().get_params()  # from scikit-learn 1.10
seeds = pytest.mark.parametrize("seed", range(6))


def pick(rng, *options):
    return options[rng.integers(len(options))]


def data_for(model, rng):
    """Every regressor takes targets above zero."""
    X = rng.normal(size=(80, 4))
    score = X @ [1, -0.5, 0.3, 0] + rng.normal(size=80)
    if is_classifier(model):
        cuts = pick(rng, [0], [-0.5, 0.5])
        return X, np.array(["a", "b", "c"])[np.digitize(score, cuts)]
    return X, np.exp(score / 2)


def drawn_settings(name, rng):
    alpha, ratio = 10 ** rng.uniform(-2, -0.5), pick(rng, 0.3, 1.0)
    grid, cv = np.geomspace(1, 0.01, 4), pick(rng, 3, KFold(4))
    positive = {"positive": pick(rng, False, True)}
    logistic = {"solver": "saga", "class_weight": pick(rng, None, {"a": 2})}
    glm = {"alpha": alpha, "solver": "newton-cholesky"}
    if HAS_ALPHA and rng.random() < 0.5:
        glm = {"alpha": alpha, "l1_ratio": ratio}
    strength = pick(rng, "C", "alpha" if HAS_ALPHA else "C")
    if name.startswith("Logistic") and not HAS_ALPHA:
        logistic["penalty"] = pick(rng, "deprecated", "elasticnet", "l1", "l2")
    return {
        "LinearRegression": positive,
        "Ridge": {"alpha": 100 * alpha} | positive,
        "RidgeCV": pick(rng, {}, {"alphas": 100 * grid, "cv": cv}),
        "Lasso": {"alpha": alpha} | positive,
        "LassoCV": {"alphas": pick(rng, 7, grid), "cv": cv} | positive,
        "ElasticNet": {"alpha": alpha, "l1_ratio": ratio} | positive,
        "ElasticNetCV": {"alphas": pick(rng, 7, grid), "l1_ratio": [0.2, ratio]},
        "LogisticRegression": {strength: 10 * alpha, "l1_ratio": ratio} | logistic,
        "LogisticRegressionCV": {
            f"{strength}s": 10 * grid,
            "l1_ratios": pick(rng, [0], [ratio], [0.1, ratio]),
            "scoring": "neg_log_loss",
            "cv": 3,
            "solver": "saga",
        },
        "PoissonRegressor": glm,
        "GammaRegressor": glm,
        "TweedieRegressor": glm | {"power": pick(rng, 0, 1, 1.4, 2)},
    }[name] | {"fit_intercept": pick(rng, True, False)}


def fit_quietly(model, *data):
    """scikit-learn warns of deprecated names, and both warn of short grids."""
    with warnings.catch_warnings(action="ignore"):
        return model.fit(*data)


def fit_tightly(model, *data):
    tight = {"tol": 1e-10, "max_iter": 20_000}
    shared = {name: tight[name] for name in tight.keys() & model.get_params().keys()}
    return fit_quietly(clone(model).set_params(**shared), *data)


def output(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


@seeds
@pytest.mark.parametrize(
    "name",
    "LinearRegression Ridge RidgeCV Lasso LassoCV ElasticNet ElasticNetCV "
    "LogisticRegression LogisticRegressionCV PoissonRegressor GammaRegressor "
    "TweedieRegressor".split(),
)
def test_there_and_back_keeps_the_objective(name, seed):
    rng = np.random.default_rng([seed, len(name)])
    theirs = getattr(lm, name)(**drawn_settings(name, rng))
    X, y = data_for(theirs, rng)
    weights = None if name.endswith("CV") else pick(rng, None, rng.uniform(1, 4, 80))
    model = fit_quietly(from_sklearn(theirs), X, y, weights)
    expected = output(fit_tightly(theirs, X, y, weights), X)
    assert_allclose(output(model, X), expected, atol=1e-4)

    back = to_sklearn(model)
    assert_allclose(output(back, X), output(model, X), rtol=1e-12, atol=1e-14)
    assert_allclose(output(fit_tightly(back, X, y, weights), X), expected, atol=1e-4)


def test_defaults_are_scikit_learns_and_the_solvers_settings_ours():
    lasso = from_sklearn(lm.Lasso(tol=1, max_iter=2))
    assert lasso.get_params() == ours.ManualLasso().get_params()
    assert repr(from_sklearn(lm.LogisticRegression())) == "SoftmaxClassifier()"
    assert from_sklearn(lm.PoissonRegressor()).alpha == 1
    search = from_sklearn(lm.LogisticRegressionCV())
    assert (search.scoring, search.l1_ratio) == ("accuracy", 0)
    assert_allclose(search.alphas, np.logspace(4, -4, 10))


@pytest.mark.skipif(HAS_ALPHA, reason="scikit-learn 1.10 dropped penalty")
def test_a_logistic_penalty_by_name():
    assert from_sklearn(lm.LogisticRegression(penalty=None, C=3)).C == np.inf
    assert from_sklearn(lm.LogisticRegressionCV(penalty="l1")).l1_ratio == 1


def drawn_sgd(rng, **settings):
    drawn = {
        "loss": pick(rng, "squared_error", "huber"),
        "epsilon": rng.uniform(0.3, 1),
        "alpha": 10 ** rng.uniform(-2, -1),
        "l1_ratio": rng.uniform(),
        "eta0": 10 ** rng.uniform(-3, -1.5),
        "power_t": rng.uniform(0.1, 0.5),
        "fit_intercept": pick(rng, True, False),
        "tol": None,
        "random_state": 0,
    }
    return lm.SGDRegressor(**drawn | settings)


@seeds
@pytest.mark.parametrize("schedule", ["constant", "invscaling"])
def test_sgd_regressor_keeps_its_steps(schedule, seed):
    rng = np.random.default_rng(seed)
    penalty = pick(rng, "l2", None)
    theirs = drawn_sgd(
        rng, penalty=penalty, learning_rate=schedule, shuffle=False, max_iter=3
    )
    X, y = data_for(theirs, rng)
    model = from_sklearn(theirs).fit(X, y)
    expected = theirs.fit(X, y).predict(X)
    assert_allclose(model.predict(X), expected, rtol=1e-9)
    assert_allclose(clone(to_sklearn(model)).fit(X, y).predict(X), expected, rtol=1e-9)


@seeds
@pytest.mark.parametrize("penalty", ["l1", "l2", "elasticnet"])
def test_sgd_regressor_keeps_its_objective_where_we_lack_its_steps(penalty, seed):
    rng = np.random.default_rng(seed)
    theirs = drawn_sgd(rng, penalty=penalty, max_iter=300)
    X, y = data_for(theirs, rng)
    lacked = pick(rng, {"average": True}, {"learning_rate": "adaptive"})
    model = from_sklearn(clone(theirs).set_params(**lacked)).fit(X, y)
    assert (model.learning_rate, model.batch_size) == ("auto", 1)
    patient = {"eta0": 0.03, "power_t": 0.5, "max_iter": 3000, "random_state": 0}
    for sgd in theirs, clone(to_sklearn(model)):
        sgd.set_params(tol=None, **patient).fit(X, y)
        assert_allclose(model.coef_, sgd.coef_, atol=0.01)


def test_early_stopping_keeps_its_patience():
    theirs = lm.SGDRegressor(early_stopping=True, n_iter_no_change=3)
    assert from_sklearn(theirs).n_iter_no_change == 3
    model = from_sklearn(theirs.set_params(tol=None, max_iter=200))
    assert model.fit(*data_for(model, np.random.default_rng(0))).n_iter_ == 200


def test_the_books_plain_and_ridge_descents():
    X, y = textbook.linear_data()
    theirs = lm.SGDRegressor(
        max_iter=50, tol=-np.inf, penalty=None, eta0=0.1, random_state=42
    )
    model = from_sklearn(theirs).fit(X, y.ravel())
    assert_allclose([model.intercept_, *model.coef_], [4.2151, 2.7701], atol=0.07)

    X, y = textbook.small_data()
    theirs = lm.SGDRegressor(max_iter=50, tol=None, penalty="l2", random_state=42)
    predictions = [
        each.fit(X, y.ravel()).predict([[1.5]])
        for each in (from_sklearn(theirs), theirs)
    ]
    assert_allclose(*predictions, atol=0.01)


@pytest.mark.filterwarnings("error")
def test_the_third_editions_tighter_tol_is_tighter_here_too():
    X, y = textbook.linear_data()
    theirs = lm.SGDRegressor(tol=1e-5, penalty=None, n_iter_no_change=100)
    model = from_sklearn(theirs.set_params(random_state=42)).fit(X, y.ravel())
    assert_allclose([model.intercept_, *model.coef_], [4.2128, 2.7727], atol=0.02)


def test_the_books_early_stopping_loop_falls_and_rises():
    X, y = textbook.quadratic_data()
    X, X_val, y, y_val = train_test_split(
        X[:50], y[:50, 0], test_size=0.5, random_state=10
    )
    powers = make_pipeline(PolynomialFeatures(90, include_bias=False), StandardScaler())
    X, X_val = powers.fit_transform(X), powers.transform(X_val)
    theirs = lm.SGDRegressor(max_iter=1, tol=None, warm_start=True, penalty=None)
    theirs.set_params(learning_rate="constant", eta0=0.0005, shuffle=False)
    curves = [
        [np.mean((each.fit(X, y).predict(X_val) - y_val) ** 2) for _ in range(500)]
        for each in (from_sklearn(theirs), theirs)
    ]
    assert_allclose(*curves, rtol=1e-8)
    assert 200 < np.argmin(curves[0]) < 300


def test_a_pipeline_keeps_its_names_and_is_left_as_it_was():
    theirs = make_pipeline(StandardScaler(), make_pipeline("passthrough", lm.Ridge(3)))
    X, y = data_for(theirs, np.random.default_rng(0))
    expected = theirs.fit(X, y).predict(X)
    model = from_sklearn(theirs)
    assert type(model["pipeline"]["ridge"]) is ours.ManualRidge
    assert not hasattr(model[0], "mean_")
    assert_allclose(model.fit(2 * X, y).predict(2 * X), expected)
    assert_array_equal(theirs.predict(X), expected)
    assert repr(from_sklearn(model)) == repr(model)


class Ridge(lm.Ridge):
    pass


@pytest.mark.parametrize(
    "theirs, message",
    [
        (lm.SGDClassifier(), "SoftmaxClassifier.*ours divided by the number of rows"),
        (make_pipeline(StandardScaler(), lm.HuberRegressor()), "loss='huber'"),
        (lm.SGDRegressor(loss="epsilon_insensitive"), "Keep SGDRegressor"),
        (lm.SGDRegressor(penalty="L1"), "penalty='L1'"),
        (lm.LogisticRegression(solver="liblinear"), "intercept.*saga"),
        (lm.LogisticRegressionCV(refit=False), "refit=True"),
        (lm.TweedieRegressor(power=3), "Keep TweedieRegressor"),
        (lm.TweedieRegressor(power=0, link="log"), "link='log'"),
        (lm.TweedieRegressor(power=1, link="identity"), "link='identity'"),
        (lm.MultiTaskLasso(), "MultiTaskLasso. Keep it"),
        (GridSearchCV(lm.Ridge(), {}), "its estimator"),
        (Ridge(), "subclass"),
        (lm.Ridge, r"Ridge\(\)"),
    ],
)
def test_what_we_lack_is_refused_with_where_to_go(theirs, message):
    with pytest.raises(ValueError, match=message):
        from_sklearn(theirs)


def selecting(selector):
    return make_pipeline(StandardScaler(), selector, ours.ManualRidge())


MODELS = [
    ours.ManualLinearRegression(monotonic_cst=[1, 1, -1, 0]),
    ours.ManualRidgeCV(standardize=True),
    ours.ManualLassoCV(penalty_weights={"a": 0}, alpha_rule="1se"),
    ours.GDRegressor(loss="huber", alpha=0.01, l1_ratio=0.5),
    ours.GDRegressor(learning_rate=0.1, schedule=np.ones_like, fit_intercept=False),
    ours.GLMRegressor(0.05, family=1.5, l1_ratio=1),
    ours.GLMRegressorCV(alphas=5, family="gamma", l1_ratio=[0, 0.5]),
    ours.SoftmaxClassifier(np.inf, class_weight="balanced"),
    ours.SoftmaxClassifier(alpha=0),
    ours.SoftmaxClassifierCV(alphas=5),
    selecting(SelectFromModel(ours.GLMRegressor(0.02, l1_ratio=1))),
    selecting(SelectFromModel(ours.GDRegressor(l1_ratio=1), max_features=3)),
    selecting(
        SelectFromModel(ours.ManualLassoCV(), importance_getter="standardized_coef_")
    ),
    make_pipeline(
        make_column_transformer((RFE(ours.ManualRidge()), ["a", "b", "d"])),
        GridSearchCV(ours.GDRegressor(), {"alpha": [0, 1]}),
    ),
    GridSearchCV(selecting("passthrough"), {"manualridge": [ours.ManualLasso(0.1)]}),
    TransformedTargetRegressor(ours.ManualRidge(), func=np.log, inverse_func=np.exp),
    BaggingRegressor(ours.ManualRidge(), 2),
    VotingRegressor([("a", ours.ManualRidge()), ("b", ours.GLMRegressor())]),
    CalibratedClassifierCV(ours.SoftmaxClassifier(), cv=2),
]
PREDICT_WITHOUT_US = """
import pickle, sys
sys.modules["sklearn_chapter4"] = None
for model, X, expected in pickle.load(sys.stdin.buffer):
    got = getattr(model, "predict_proba", model.predict)(X)
    assert got.shape == expected.shape and abs(got - expected).max() < 1e-12, model
"""


def test_converted_models_predict_the_same_without_this_package():
    rng, cases = np.random.default_rng(0), []
    for model in MODELS:
        X, y = data_for(model, rng)
        X = pd.DataFrame(X, columns=list("abcd"))
        before = pickle.dumps(model := clone(model).fit(X, y))
        with warnings.catch_warnings(action="error"):
            converted = to_sklearn(pickle.loads(before))
        cases.append((converted, X, output(model, X)))
    command = [sys.executable, "-W", "error::UserWarning", "-c", PREDICT_WITHOUT_US]
    subprocess.run(command, input=pickle.dumps(cases), check=True)


@pytest.mark.parametrize("n_targets", [1, 2])
@pytest.mark.parametrize(
    "model",
    [
        ours.ManualLinearRegression(),
        ours.ManualRidgeCV(alpha_per_target=True),
        ours.ManualElasticNet(0.1, fit_intercept=False),
    ],
)
def test_columns_of_targets_keep_their_shape(model, n_targets):
    X = np.random.default_rng(0).normal(size=(30, 4))
    model = clone(model).fit(X, X[:, :n_targets] + X[:, 2:3] ** 2)
    got = to_sklearn(model).predict(sparse.csr_array(X))
    assert_allclose(got, model.predict(X), strict=True)


def test_the_result_is_a_copy():
    model = make_pipeline(FunctionTransformer(lambda X: -X), ours.SoftmaxClassifier())
    X, y = data_for(model, np.random.default_rng(0))
    expected = model.fit(X, y).predict(X)
    converted = to_sklearn(model)
    assert_array_equal(converted.predict(X), expected)
    assert_array_equal(to_sklearn(model[-1].sparsify()).predict(-X), expected)
    converted[-1].intercept_[0] = converted[0].func = 100
    assert_array_equal(model.predict(X), expected)


def test_to_sklearn_refuses_what_it_cannot_vouch_for():
    class Doubled(ours.ManualRidge):
        def predict(self, X):
            return 2 * super().predict(X)

    with pytest.raises(TypeError, match="subclass Doubled"):
        to_sklearn(Doubled().fit([[0], [1]], [0, 1]))
    with pytest.raises(NotFittedError):
        to_sklearn(make_pipeline(StandardScaler(), ours.ManualRidge()))


@pytest.mark.parametrize(
    "theirs",
    [lm.SGDRegressor(), lm.LogisticRegressionCV(), lm.TweedieRegressor(power=1)],
)
def test_their_parameters_point_to_from_sklearn(theirs):
    model = from_sklearn(theirs)
    message = "'{}'.*from_sklearn.*another algorithm"
    for name in theirs.get_params().keys() - model.get_params().keys():
        with pytest.raises(TypeError, match=message.format(name)):
            type(model)(**{name: 1})
        with pytest.raises(ValueError, match=message.format(name)):
            model.set_params(**{name: 1})


def test_the_first_editions_epochs_and_a_classifiers_loss_are_explained():
    with pytest.raises(TypeError, match="'n_iter'.*max_iter, with tol=None"):
        ours.GDRegressor(n_iter=50)
    with pytest.raises(TypeError, match="'loss'.*from_sklearn"):
        ours.SoftmaxClassifier(loss="log_loss")


def test_their_schedules_point_to_from_sklearn():
    with pytest.raises(ValueError, match="'adaptive'.*from_sklearn"):
        ours.GDRegressor(learning_rate="adaptive").fit([[0], [1]], [0, 1])


def test_importing_the_package_leaves_their_models_unloaded():
    code = (
        "import sys, sklearn_chapter4; sys.exit('sklearn.linear_model' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
