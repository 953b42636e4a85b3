"""The mean cross-entropy of softmax regression, with gradient X'(P - Y) / m.

Scores are stored classes x rows, which makes the sums over classes fast. Two classes
have one score, that of the second class against the first: logistic regression.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._data.arrays import Array
from .._data.design import Centred
from .._data.moments import Moments
from .._data.prepare import AnyRows
from .._data.products import outer_sums
from .._data.rows import Rows, Sums
from .._model.penalty import Penalty
from .objective import Objective

_EXP_WORK = 8  # an exponential and its reductions, in entries of X


class CrossEntropy(Objective):
    """The rows' single target column holds class numbers."""

    design: Centred

    def __init__(
        self,
        rows: AnyRows,
        design: Centred,
        class_totals: Array,
        penalty: Penalty,
        loss_weight: float = 1.0,
    ) -> None:
        self.n_classes = class_totals.size
        is_binary = self.n_classes == 2
        n_outputs = 1 if is_binary else self.n_classes
        super().__init__(rows, design, n_outputs, penalty, loss_weight)
        self.max_curvature = 0.25 if is_binary else 0.5
        # A class without weight belongs at minus infinity; this is as good.
        shares = np.maximum(class_totals / class_totals.sum(), 1e-18)
        self.log_shares = np.log(shares)
        self.null_cost = float(-shares @ self.log_shares)

    def null_theta(self) -> Array:
        theta, logs = np.zeros(self.shape), self.log_shares
        if self.design.fit_intercept:
            theta[-1] = np.diff(logs) if self.n_outputs == 1 else logs - logs.mean()
        return theta

    def losses(self, thetas: list[Array]) -> Array:
        return np.array([self._means(_loss_sums, theta)[0] for theta in thetas])

    def loss_at_zeros(self, moments: Moments) -> float:
        return np.log(self.n_classes)

    def _loss_hessian(self, theta: Array, features: Array) -> Array:
        offset, side = (
            self.design.offset[features],
            (features.size + 1) * self.n_outputs,
        )
        sums = partial(_hessian_sums, features=features, offset=offset)
        return self._means(sums, theta, side)[0]

    def _loss_and_gradient(self, theta: Array) -> tuple[float, Array, Array]:
        loss, products, slopes, curvature = self._means(_gradient_sums, theta)
        gradient = np.empty(self.shape)
        np.multiply(self.design.offset[:, None], -slopes, out=gradient[:-1])
        gradient[:-1] += products
        gradient[-1] = slopes
        return loss, gradient, curvature

    def _means(self, sums: Callable[..., Sums], theta: Array, width: int = 0) -> Sums:
        W, design = theta[:-1], self.design
        function = partial(sums, W=W, bias=theta[-1] - design.offset @ W)
        totals = design.source.reduce(function, width or _EXP_WORK * self.n_outputs)
        return tuple(total / design.moments.weight for total in totals)


def _probabilities(block: Rows, W: Array, bias: Array) -> tuple[Array, float, Array]:
    """Return the probabilities, the summed loss, and where the true classes are."""
    n = block.n_rows
    labels = block.Y[:, 0].astype(np.intp)
    scores = (block.X @ W).T.copy() if block.is_sparse else W.T @ block.X.T
    scores += bias[:, None]
    if bias.size == 1:
        margins = np.where(labels, scores[0], -scores[0])
        odds = np.exp(-np.abs(margins))
        losses = np.log1p(odds) + np.maximum(-margins, 0.0)
        P = np.where(scores > 0, 1.0, odds) / (1 + odds)
        truth = np.flatnonzero(labels)
    else:
        truth = labels * n + np.arange(n)
        scores -= scores.max(axis=0)
        own_scores = scores.take(truth)
        P = np.exp(scores, out=scores)
        totals = P.sum(axis=0)
        P *= 1 / totals
        losses = np.log(totals) - own_scores
    return P, losses.sum() if block.weights is None else block.weights @ losses, truth


def _loss_sums(block: Rows, W: Array, bias: Array) -> Sums:
    return (_probabilities(block, W, bias)[1],)


def _gradient_sums(block: Rows, W: Array, bias: Array) -> Sums:
    P, loss, truth = _probabilities(block, W, bias)
    s = block.row_weights
    weighted = P if block.weights is None else P * s
    curvature = P @ s - np.vecdot(weighted, P)
    weighted.reshape(-1)[truth] -= s[truth % block.n_rows] if bias.size == 1 else s
    return loss, block.left_times(weighted).T, weighted.sum(axis=1), curvature


def _hessian_sums(
    block: Rows, W: Array, bias: Array, features: Array, offset: Array
) -> Sums:
    """Sum (x x') kron (diag(p) - p p') over the rows, with a 1 appended to x."""
    P, block, K = (
        _probabilities(block, W, bias)[0],
        block.with_columns(features),
        bias.size,
    )
    if K == 1:
        return (outer_sums(block, offset, np.sqrt(P * (1 - P))),)
    hessian = -outer_sums(block, offset, P)
    # Each row of diag(p) - p p' sums to zero, which gives its diagonal.
    pairs, k = hessian.reshape(features.size + 1, K, -1, K), np.arange(K)
    pairs[:, k, :, k] = 0.0
    pairs[:, k, :, k] = -pairs.sum(axis=3).transpose(1, 0, 2)
    return (hessian,)
