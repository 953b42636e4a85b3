"""The checks of the notebook on counts."""

from functools import partial

import numpy as np

from sklearn_chapter4 import GLMRegressor, textbook

from ._feedback import compare, exercise
from ._shared import gradient_mistakes, tables_with_bias, times


@exercise
def poisson_gradient(function):
    def right(X_b, y, theta, predict=np.exp):
        return np.mean(X_b * (predict(X_b @ theta) - y), axis=0)[:, None]

    mistakes = {
        **gradient_mistakes(right),
        "You compare y with the score. The prediction is the score's exponential.": (
            partial(right, predict=lambda scores: scores)
        ),
    }
    advice = "log(mu) is the score, so a row's cost is exp(score) - y * score."
    cases = [(X_b, np.abs(y).round(), theta) for X_b, y, theta in tables_with_bias()]
    compare(function, cases, right, advice, mistakes)


@exercise
def percent_change(function):
    def right(w, step):
        return 100 * np.expm1(w * step)

    mistakes = {
        "That is the change as a fraction. Give it in percent.": times(0.01, right),
        "That is the new prediction in percent of the old, not the change.": (
            lambda w, step: right(w, step) + 100
        ),
        "That is the factor on the prediction. A factor of 1.2 is a change of 20%.": (
            lambda w, step: np.exp(w * step)
        ),
        "That is 100 times the change in the score, and only near the answer if it is "
        "small.": lambda w, step: 100 * w * step,
        "You add up the change for each unit of the step, but the factors multiply.": (
            lambda w, step: step * right(w, 1)
        ),
    }
    advice = "The prediction is multiplied by exp(w * step)."
    compare(function, [(0.7, 3), (-0.7, 2), (0.1, -0.5)], right, advice, mistakes)


@exercise
def expected_claims(function):
    def right(X, claims, years, X_new, years_new, per_year=True, is_weighted=True):
        target = claims / years if per_year else claims
        model = GLMRegressor().fit(X, target, years if is_weighted else None)
        return model.predict(X_new) * years_new

    mistakes = {
        "Those are claims per year. For how long is each driver insured?": (
            lambda *case: right(*case) / case[-1]
        ),
        "Your fit has no weights. A driver who was insured for longer counts more.": (
            partial(right, is_weighted=False)
        ),
        "Your target is the claims. It should be the claims per year.": (
            partial(right, per_year=False)
        ),
        "Your fit ignores the years. Fit the claims per year, weighted by the years.": (
            partial(right, per_year=False, is_weighted=False)
        ),
    }
    X, claims, years = textbook.claims_data()
    cases = [(X[:m], claims[:m], years[:m], X[m : m + 3], years[-3:]) for m in (40, 60)]
    advice = "The model, without a penalty, predicts claims per year."
    compare(function, cases, right, advice, mistakes, tol=1e-3)


@exercise
def dispersion(function):
    def right(counts, expected, n_parameters, power=1):
        squares = (counts - expected) ** 2 / expected**power
        return squares.sum() / (len(counts) - n_parameters)

    mistakes = {
        "Subtract the number of parameters from the number of rows.": (
            lambda counts, expected, _: right(counts, expected, 0)
        ),
        "Divide each squared error by the expected count, not by its square.": (
            partial(right, power=2)
        ),
        "Divide each squared error by its expected count.": partial(right, power=0),
        "Divide by the expected counts, not by the observed ones.": (
            lambda counts, expected, n_parameters: right(expected, counts, n_parameters)
        ),
    }
    advice = "Each row adds (count - expected)² / expected to the sum."
    cases = [
        (np.array([0, 4, 2, 9, 1]), np.array([1.0, 2, 2, 3, 4]), 2),
        (np.array([3, 1, 6]), np.array([2.5, 0.5, 4]), 1),
    ]
    compare(function, cases, right, advice, mistakes)
