"""What the manual says about R, with the numbers of R 4.5.3 and sandwich 3.1-3."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from test_summary import LOGIT, OLS, summary_of

from sklearn_chapter4 import GLMRegressor

rng, n = np.random.RandomState(0), 300  # whose numbers numpy promises to keep
X, w, firm = rng.normal(size=(n, 2)), rng.randint(1, 5, n), np.arange(n) // 10
y = X[:, 0] + rng.normal(size=n) + rng.normal(size=30)[firm]
is_high = X[:, 0] + rng.logistic(size=n) > 0
counts = rng.poisson(w * np.exp(X[:, 0] / 2))

KINDS = [
    {},
    {"covariance": "robust"},
    {"covariance": "cluster", "groups": firm},
    {"covariance": "hac", "max_lag": 5},
]


# The error of the first slope by vcov, vcovHC, vcovCL and NeweyWest. A classifier's
# robust one is that of `sandwich` on repeated rows.
@pytest.mark.parametrize(
    "model, target, errors",
    [
        (OLS, y, [0.07880921, 0.1056088, 0.09301459, 0.1038367]),
        (LOGIT, is_high, [0.09141644, 0.08961466, 0.1498568, 0.1421831]),
        (GLMRegressor(), counts / w, [0.0328195, 0.03872029, 0.03543371, 0.03629046]),
    ],
    ids=["lm", "binomial", "poisson"],
)
def test_weighted_errors_are_those_of_r(model, target, errors):
    found = [summary_of(model, X, target, w, **kind).std_error[1] for kind in KINDS]
    assert_allclose(found, errors, 1e-5)


def test_r_counts_the_noise_of_least_squares_as_a_parameter():
    summary = summary_of(OLS, X, y, w)
    found = summary.aic + 2, summary.bic + np.log(n)
    assert_allclose(found, [1109.946, 1124.762], 1e-6)


def test_a_weighted_classifier_is_r_on_repeated_rows():
    summary = summary_of(LOGIT, X, is_high, w)
    found = summary.aic, summary.bic, summary.df_residual
    assert_allclose(found, [891.4073, 905.2273, 737], 1e-6)
    drawn = summary_of(LOGIT, X, is_high, w, sampling_weights=True)
    assert_allclose(drawn.std_error[1], 0.1588186, 1e-5)  # `sandwich` with weights


def test_the_likelihood_of_rates_is_that_of_r_with_an_offset():
    summary = summary_of(GLMRegressor(), X, counts / w, w)
    assert_allclose([summary.aic, summary.bic], [1053.074, 1064.185], 1e-6)
