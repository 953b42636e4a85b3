"""Inputs on which a solver can be far slower or larger than on others of their size."""

from functools import partial

import datasets
import numpy as np
from objectives import lasso_objective, residuals
from races import Peer, Race, Row, fitting, verdict
from sklearn import linear_model as sk
from sklearn.base import clone
from timing import size_of

import sklearn_chapter4 as ours

GRID = np.logspace(-2, 5, 100)


def cliff(mine, theirs, X, y, target=None, remark=Race.remark):
    peer = Peer("scikit-learn", fitting(theirs, X, y), target)
    return Race(fitting(mine, X, y), [peer], remark, traces_memory=True)


def compared(label, measure):
    """Return a remark that gives `measure(model)` for each side that finished."""

    def remark(outcome):
        timings = [outcome.ours, *(timing for _, timing in outcome.peers)]
        values = [f"{measure(t.result):.9g}" for t in timings if t.is_finished]
        return f"{label} {' against '.join(values)}"

    return remark


def many_targets(n, p, n_targets, cv, target=None):
    def remark(outcome):
        return f"memory {verdict(outcome.peak < 100e6, '100 MB')}"

    X, Y = datasets.many_targets(n, p, n_targets)
    mine, theirs = ours.ManualRidgeCV(GRID, cv=cv), sk.RidgeCV(GRID, cv=cv)
    return cliff(mine, theirs, X, Y, target, remark)


def hashed_folds():
    X, y = datasets.sparse_regression(200, 2**20, 105, n_true=2**20)

    def remark(outcome):
        needed = size_of(X) + outcome.ours.result.coef_.nbytes
        return f"memory {outcome.peak / needed:.1f} times the non-zeros and coef_"

    return cliff(ours.ManualRidgeCV(cv=5), sk.RidgeCV(cv=5), X, y, remark=remark)


def word_counts():
    X, labels = datasets.shuffled_word_counts()
    X, y = X[:2000], np.where(labels[:2000] < 10, 1.0, -1.0)
    return cliff(ours.ManualRidgeCV(), sk.RidgeCV(), X, y, 0.7)


def common_factor():
    X, Y = datasets.many_targets(10_000, 200, 500, common_factor=5)
    return cliff(ours.ManualRidge(), sk.Ridge(), X, Y, 0.7)


def one_hot():
    X, y = datasets.one_hot(100_000, levels=(500, 250, 100, 50, 30, 20))
    remark = compared("MSE", lambda model: np.mean(residuals(model, X, y) ** 2))
    mine, theirs = ours.ManualLinearRegression(), sk.LinearRegression()
    return cliff(mine, theirs, X, y, 0.5, remark)


def weak_l1(C):
    X, y = datasets.load("news20-binary")

    def objective(model):
        loss = np.logaddexp(0, -y * model.decision_function(X)).sum()
        return loss + np.abs(model.coef_).sum() / C

    mine = ours.SoftmaxClassifier(C=C, l1_ratio=1)
    theirs = sk.LogisticRegression(
        C=C, l1_ratio=1, solver="liblinear", tol=1e-6, random_state=0
    )
    return cliff(mine, theirs, X, y, 1, compared("objective", objective))


def stream(chunk_rows, bits, n_classes, n_train=9000):
    """One pass over hashed text; accuracy is on the rows that were not streamed."""
    X, labels = datasets.hashed_news20(2**bits)
    y = labels * n_classes // 20
    chunks = [
        (X[start : start + chunk_rows], y[start : start + chunk_rows])
        for start in range(0, n_train, chunk_rows)
    ]

    def feed(estimator):
        model = clone(estimator)
        for chunk in chunks:
            model.partial_fit(*chunk, classes=np.arange(n_classes))
        return model

    def remark(outcome):
        timings = [outcome.ours, *(t for _, t in outcome.peers if t.is_finished)]
        mine, *theirs = (t.result.score(X[n_train:], y[n_train:]) for t in timings)
        return f"accuracy {mine:.1%}" + "".join(
            f" against {score:.1%} {verdict(mine >= score - 0.01, 'within a point')}"
            for score in theirs
        )

    mine = ours.SoftmaxClassifier(batch_size=1, random_state=0)
    theirs = sk.SGDClassifier(loss="log_loss", random_state=0)
    peer = Peer("scikit-learn", partial(feed, theirs), 0.5)
    return Race(partial(feed, mine), [peer], remark, traces_memory=True)


def deblurring(alpha=1e-3):
    X, y = datasets.blurred_spikes(6000, sigma=2)
    objective = partial(lasso_objective, X=X, y=y, s=None, alpha=alpha)

    def remark(outcome):
        accuracy = compared("objective", objective)(outcome)
        return f"time {verdict(outcome.ours.seconds < 1, '1 s')}, {accuracy}"

    mine = ours.ManualLasso(alpha, positive=True)
    return cliff(mine, sk.Lasso(alpha, positive=True), X, y, remark=remark)


def positive_ridge():
    X, y = datasets.load("golub")

    def objective(model):
        return np.sum(residuals(model, X, y) ** 2) + model.coef_ @ model.coef_

    mine, theirs = ours.ManualRidge(positive=True), sk.Ridge(positive=True)
    return cliff(mine, theirs, X, y, 0.5, compared("objective", objective))


def row(model, data, title, make, *arguments):
    return Row("cliffs", model, data, partial(make, *arguments), title=title)


def targets_row(n, p, n_targets, cv=None, target=None):
    model, how = ("kfold", f"{cv} folds") if cv else ("loo", "leave-one-out")
    title = f"Ridge by {how}, {n:,} x {p} with {n_targets:,} targets"
    arguments = n, p, n_targets, cv, target
    return row(f"{model}-targets", f"{n}x{p}", title, many_targets, *arguments)


def stream_row(name, chunk_rows, bits, n_classes):
    title = f"A stream of text in {n_classes} classes, {chunk_rows} x 2^{bits} a chunk"
    return row("stream", name, title, stream, chunk_rows, bits, n_classes)


ROWS = [
    targets_row(600, 200, 2000, target=1.5),
    targets_row(200, 400, 1000),
    targets_row(1000, 200, 1000, cv=5),
    row("kfold-hashed", "200x2^20", "Ridge by folds, sparse 200 x 2^20", hashed_folds),
    row("loo-counts", "news20", "Ridge by leave-one-out, word counts", word_counts),
    row("ridge-targets", "common-factor", "Ridge, 500 targets", common_factor),
    row("one-hot", "100000x950", "Least squares, one-hot 100,000 x 950", one_hot),
    *(
        row("weak-l1", f"C={C}", f"L1 logistic on news20, C = {C:,}", weak_l1, C)
        for C in (100, 1000, 10_000)
    ),
    stream_row("100x2^18", 100, 18, 2),
    stream_row("300x2^20", 300, 20, 2),
    stream_row("20-classes", 300, 18, 20),
    row("positive-lasso", "blur", "Non-negative lasso, a banded blur", deblurring),
    row("positive-ridge", "golub", "Non-negative ridge, golub", positive_ridge),
]
