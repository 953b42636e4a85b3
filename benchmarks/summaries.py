"""Standard errors and intervals on tall data, against statsmodels.

Each side starts from the data and ends with the table, so both times include a fit.
"""

from importlib.util import find_spec

import datasets
import numpy as np
from races import Peer, Race, Row, Skipped, public, verdict
from timing import median_time, size_of, traced_peak

import sklearn_chapter4 as ours


def race(model, counterpart, X, y, covariance=None, **options):
    """`covariance` holds our arguments for other errors, and `options` theirs."""
    covariance = covariance or {}
    summarize = public("summarize")
    if not find_spec("statsmodels"):
        raise Skipped("statsmodels is not installed")
    import statsmodels.api as sm

    with_ones = sm.add_constant(X)

    def theirs():
        fitted = getattr(sm, counterpart)(y, with_ones).fit(**options)
        return fitted.bse, fitted.pvalues, fitted.conf_int(), fitted.aic

    def fit():
        return model.fit(X, y)

    def summary():
        return summarize(model, X, y, **covariance)

    def remark(outcome):
        seconds, share = median_time(summary, 0.1), traced_peak(summary) / size_of(X)
        if covariance:
            ratio = seconds / median_time(lambda: summarize(model, X, y), 0.1)
            text = f"summarize alone: {ratio:.2g} classical ones"
        else:
            fits = seconds / median_time(fit, 0.1)
            text = f"summarize alone: {fits:.2g} fits {verdict(fits <= 3, '3')}"
        text += f", memory {share:.2f} of X"
        for _, timing in outcome.peers:
            if timing.is_finished:
                ratios = np.ravel(outcome.ours.result.std_error) / timing.result[0]
                text += f"; standard errors differ by {np.abs(ratios - 1).max():.0e}"
        return text

    def fit_and_summary():
        return summarize(fit(), X, y, **covariance)

    return Race(fit_and_summary, [Peer(counterpart, theirs)], remark)


def least_squares():
    X, y = datasets.regression(200_000, 50, 20)
    return race(ours.ManualLinearRegression(), "OLS", X, y)


def logistic():
    X, y = datasets.classes(200_000, 50, n_classes=2)
    return race(ours.SoftmaxClassifier(C=np.inf), "Logit", X, y, disp=False)


def clustered():
    X, y = datasets.regression(1_000_000, 20, 10)
    groups = np.random.default_rng(0).integers(100_000, size=y.size)
    covariance = {"covariance": "cluster", "groups": groups}
    theirs = {"cov_type": "cluster", "cov_kwds": {"groups": groups}}
    return race(ours.ManualLinearRegression(), "OLS", X, y, covariance, **theirs)


def lagged():
    X, y = datasets.regression(1_000_000, 20, 10)
    covariance = {"covariance": "hac", "max_lag": 20}
    theirs = {"cov_type": "HAC", "cov_kwds": {"maxlags": 20, "use_correction": True}}
    return race(ours.ManualLinearRegression(), "OLS", X, y, covariance, **theirs)


ROWS = [
    Row("summarize", "ols", "200000x50", least_squares),
    Row("summarize", "logit", "200000x50", logistic),
    Row("summarize", "100000 clusters", "1000000x20", clustered),
    Row("summarize", "20 lags", "1000000x20", lagged),
]
