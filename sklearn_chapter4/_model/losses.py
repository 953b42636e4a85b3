"""The chapter's losses. Each compares scores with targets, and knows nothing of X.

A score is z = θ'x. `scores` has a row for each output and a column for each training
row, which makes sums over classes fast. A *slope* is the derivative of one row's loss
with respect to its score. No loss is ever negative: the stopping rules rely on that.

A new loss is a class here, and its compiled twin in `_solvers/descent/kernels.py`.
"""

from abc import ABC, abstractmethod

import numpy as np

from .._data.arrays import Array

_NEARLY_CERTAIN = 1e-3  # a log loss below which the rounding of 1 + loss begins to show


class Loss(ABC):
    n_outputs = 1
    max_curvature: float  # the largest second derivative with respect to the scores
    is_quadratic = False  # if so, the moments of the data give the mean loss
    predicts_classes = False  # if not, the loss depends on y - z alone
    epsilon: float | None = None  # a residual beyond this pulls no harder

    @abstractmethod
    def evaluate(self, scores: Array, y: Array) -> tuple[Array, Array]:
        """Return each row's loss, and its slopes. `scores` may be overwritten."""

    @abstractmethod
    def curvatures(self, slopes: Array) -> Array:
        """Return the second derivative in each score, where the slopes are these."""

    def coupling(self, slopes: Array, y: Array) -> Array | None:
        """Return v such that -v_k v_l is the mixed derivative in outputs k and l."""
        return None

    def totals(self, y: Array, weights: Array) -> Array:
        """Return the sums over some rows that `best_constant` needs."""
        return self.evaluate(np.zeros((1, y.size)), y)[0][None] @ weights

    def best_constant(self, means: Array) -> tuple[Array, float]:
        """Return scores to start from without features, and their mean loss.

        `means` are the `totals` per unit of weight, of targets that are centred.
        """
        return np.zeros(1), float(means[0])

    @abstractmethod
    def at_zeros(self, mean_square: float) -> float:
        """Bound the mean loss at scores of zero, given the mean of y²."""


class SquaredLoss(Loss):
    max_curvature = 2.0
    is_quadratic = True

    def evaluate(self, scores: Array, y: Array) -> tuple[Array, Array]:
        """loss = (z - y)², slope = 2 (z - y)."""
        errors = scores - y
        return errors[0] ** 2, 2 * errors

    def curvatures(self, slopes: Array) -> Array:
        return np.full(slopes.shape, 2.0)

    def at_zeros(self, mean_square: float) -> float:
        return mean_square


class HuberLoss(Loss):
    max_curvature = 2.0
    epsilon: float

    def __init__(self, epsilon: float) -> None:
        self.epsilon = float(epsilon)

    def evaluate(self, scores: Array, y: Array) -> tuple[Array, Array]:
        """With r = z - y: loss = r² up to |r| = ε, and 2 ε |r| - ε² beyond.

        With c = r clipped to ±ε, both are c (2 r - c), and the slope is 2 c.
        """
        errors = scores - y
        clipped = errors.clip(-self.epsilon, self.epsilon)
        return clipped[0] * (2 * errors[0] - clipped[0]), 2 * clipped

    def curvatures(self, slopes: Array) -> Array:
        return 2.0 * (np.abs(slopes) < 2 * self.epsilon)

    def at_zeros(self, mean_square: float) -> float:
        return min(mean_square, 2 * self.epsilon * np.sqrt(mean_square))


def sigmoid(z: Array) -> Array:
    """σ(z) = 1 / (1 + exp(-z)), written as exp(z) / (exp(z) + 1) for negative z."""
    small = np.exp(-np.abs(z))  # cannot overflow
    return np.where(z > 0, 1.0, small) / (1 + small)


def softmax(scores: Array) -> tuple[Array, Array]:
    """p_k = exp(z_k) / Σ_j exp(z_j). Return P, in place of `scores`, and the log sum.

    Taking the largest score from all leaves P as it is, and prevents overflow.
    """
    largest = scores.max(axis=0)
    scores -= largest
    P = np.exp(scores, out=scores)
    total = P.sum(axis=0)
    P *= 1 / total
    return P, largest + np.log(total)


class CrossEntropy(Loss):
    """-log(the probability given to the true class). y holds class numbers."""

    predicts_classes = True
    n_classes = 2

    def curvatures(self, slopes: Array) -> Array:
        """p (1 - p). The slope is p or p - 1, and either gives the same product."""
        size = np.abs(slopes)
        return size * (1 - size)

    def totals(self, y: Array, weights: Array) -> Array:
        return np.bincount(y.astype(np.intp), weights, self.n_classes)

    def best_constant(self, means: Array) -> tuple[Array, float]:
        # A class without weight belongs at minus infinity; this is as good.
        shares = np.maximum(means, 1e-18)
        logs = np.log(shares)
        scores = np.diff(logs) if self.n_outputs == 1 else logs - logs.mean()
        return scores, float(-shares @ logs)

    def at_zeros(self, mean_square: float) -> float:
        return np.log(self.n_classes)


class LogisticLoss(CrossEntropy):
    """Two classes have one score: the log-odds of the second."""

    max_curvature = 0.25

    def evaluate(self, scores: Array, y: Array) -> tuple[Array, Array]:
        """With p = σ(z): loss = -y log(p) - (1 - y) log(1 - p), slope = p - y."""
        sign = 1 - 2 * y
        against = sign * scores  # the log-odds of the wrong class
        wrong = sigmoid(against)  # |p - y|, exact even where p rounds to 1
        losses = np.maximum(against, 0.0) - np.log1p(-np.minimum(wrong, 1 - wrong))
        return losses[0], sign * wrong


class SoftmaxLoss(CrossEntropy):
    max_curvature = 0.5

    def __init__(self, n_classes: int) -> None:
        self.n_classes = self.n_outputs = n_classes

    def evaluate(self, scores: Array, y: Array) -> tuple[Array, Array]:
        """With P = softmax(z): loss = -log(P[y]), slopes = P - Y for one-hot Y."""
        truth = y.astype(np.intp), np.arange(y.size)
        scores -= scores[truth]  # so that -log(P[y]) is the log sum itself
        P, losses = softmax(scores)
        P[truth] -= 1  # P - Y
        if losses.max(initial=0) < _NEARLY_CERTAIN:
            # Every P[y] is near 1, so get the digits of 1 - P[y] from the others.
            P[truth] = 0
            P[truth] = -(wrong := P.sum(axis=0))
            losses = -np.log1p(-wrong)
        return losses, P

    def coupling(self, slopes: Array, y: Array) -> Array:
        P = slopes.copy()
        P[y.astype(np.intp), np.arange(y.size)] += 1
        return P


def cross_entropy(n_classes: int) -> CrossEntropy:
    return LogisticLoss() if n_classes == 2 else SoftmaxLoss(n_classes)
