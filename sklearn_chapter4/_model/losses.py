"""The chapter's losses. Each compares scores with targets, and knows nothing of X.

A score is z = θ'x. `scores` has a row for each output and a column for each training
row, which makes sums over classes fast. A *slope* is the derivative of one row's loss
with respect to its score. No loss is ever negative: the stopping rules rely on that.

A *curvature* is the second derivative. Newton's method needs no more of a new loss than
a class here. Gradient descent needs a bound on its curvature too, and a compiled slope.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from .._data.arrays import Array

_NEARLY_CERTAIN = 1e-3  # a log loss below which the rounding of 1 + loss begins to show


# A class or a count that never occurs belongs at a score of minus infinity. The log of
# this share is as good.
_NEVER = 1e-18

# Given a function of targets and weights that sums over some rows, returns the mean
# over all rows.
Average = Callable[[Callable[[Array, Array], Any]], Any]


class Loss(ABC):
    n_outputs = 1
    max_curvature = np.inf  # a bound on the curvature, whatever the scores
    is_quadratic = False  # if so, the moments of the data give the mean loss
    is_of_residual = False  # if so, it depends on y - z alone, and y can be centred
    predicts_classes = False
    epsilon: float | None = None  # a residual beyond this pulls no harder
    power = 0.0  # above 0 for counts or amounts, whose variance grows as μ^power

    @abstractmethod
    def evaluate(self, scores: Array, y: Array) -> tuple[Array, Array]:
        """Return each row's loss, and its slopes.

        A loss may overwrite `scores` if its `curvatures` have no use for them.
        """

    @abstractmethod
    def curvatures(self, scores: Array, y: Array, slopes: Array) -> Array:
        """Return the second derivative in each score."""

    def coupling(self, slopes: Array, y: Array) -> Array | None:
        """Return v such that -v_k v_l is the mixed derivative in outputs k and l."""
        return None

    def second_order(self, scores: Array, y: Array, slopes: Array) -> Array:
        """Return what `Hessian` keeps of each row: the coupling or the curvature."""
        v = self.coupling(slopes, y)
        return self.curvatures(scores, y, slopes) if v is None else v

    @abstractmethod
    def best_constant(self, average: Average) -> tuple[Array, float]:
        """Return the scores of the model without features, and their mean loss."""

    def _at_constant(self, score: float, average: Average) -> tuple[Array, float]:
        def total(y: Array, weights: Array) -> float:
            return float(self.evaluate(np.full((1, y.size), score), y)[0] @ weights)

        return np.array([score]), float(average(total))

    def at_zeros(self, mean_square: float) -> float:
        """Bound the mean loss at scores of zero, given the mean of y²."""
        return np.inf


class ResidualLoss(Loss):
    is_of_residual = True
    max_curvature = 2.0

    def best_constant(self, average: Average) -> tuple[Array, float]:
        return self._at_constant(0.0, average)  # y has been centred


class SquaredLoss(ResidualLoss):
    is_quadratic = True

    def evaluate(self, scores: Array, y: Array) -> tuple[Array, Array]:
        """loss = (z - y)², slope = 2 (z - y)."""
        errors = scores - y
        return errors[0] ** 2, 2 * errors

    def curvatures(self, scores: Array, y: Array, slopes: Array) -> Array:
        return np.full(slopes.shape, 2.0)

    def at_zeros(self, mean_square: float) -> float:
        return mean_square


class HuberLoss(ResidualLoss):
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

    def curvatures(self, scores: Array, y: Array, slopes: Array) -> Array:
        return 2.0 * (np.abs(slopes) < 2 * self.epsilon)

    def at_zeros(self, mean_square: float) -> float:
        return min(mean_square, 2 * self.epsilon * np.sqrt(mean_square))


class TweedieLoss(Loss):
    """Half the deviance of a count or an amount y, which is predicted by μ = exp(z).

    The variance of y is taken to grow as μ^power: a power of 1 is Poisson regression,
    and 2 is gamma regression.
    """

    def __init__(self, power: float) -> None:
        self.power = float(power)

    @np.errstate(all="ignore")  # a trial step may overflow, and is then turned down
    def evaluate(self, scores: Array, y: Array) -> tuple[Array, Array]:
        """With p the power: slope = μ^(1-p) (μ - y), which is μ - y for Poisson.

        The loss is the integral of that slope from μ = y, where it is zero. It is
        written in the ratio of μ and y, which keeps its digits in any units of y.
        """
        p, z, is_zero = self.power, scores[0], y == 0
        if p == 1:
            mean = np.exp(z)
            losses = y * _above_log((mean + is_zero) / (y + is_zero))
            return losses + mean * is_zero, (mean - y)[None]
        if p == 2:
            ratio = y * np.exp(-z)
            return _above_log(ratio), (1 - ratio)[None]
        a, b, t = 2 - p, 1 - p, z - np.log(y + is_zero)
        rising, falling = np.exp(a * z), y * np.exp(b * z * ~is_zero)
        losses = y**a * (np.expm1(a * t) / a - np.expm1(b * t) / b)
        losses = np.where(is_zero, rising / a, np.maximum(losses, 0.0))
        return losses, (rising - falling)[None]

    @np.errstate(all="ignore")
    def curvatures(self, scores: Array, y: Array, slopes: Array) -> Array:
        """(2 - p) μ^(2-p) + (p - 1) y μ^(1-p), which is μ for Poisson."""
        p = self.power
        rising = (2 - p) * np.exp((2 - p) * scores) if p < 2 else 0.0
        falling = (p - 1) * y * np.exp((1 - p) * scores * (y > 0)) if p > 1 else 0.0
        return np.add(rising, falling)

    def best_constant(self, average: Average) -> tuple[Array, float]:
        return self._at_constant(np.log(average(np.dot) or _NEVER), average)


def _above_log(r: Array) -> Array:
    """Return r - 1 - log(r), which is zero at r = 1 and positive elsewhere."""
    return (r - 1) - np.log(r)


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

    def curvatures(self, scores: Array, y: Array, slopes: Array) -> Array:
        """p (1 - p). The slope is p or p - 1, and either gives the same product."""
        size = np.abs(slopes)
        return size * (1 - size)

    def totals(self, y: Array, weights: Array) -> Array:
        """Return the weight of each class."""
        return np.bincount(y.astype(np.intp), weights, self.n_classes)

    def best_constant(self, average: Average) -> tuple[Array, float]:
        shares = average(self.totals)
        logs = np.log(np.maximum(shares, _NEVER))
        scores = np.diff(logs) if self.n_outputs == 1 else logs - logs.mean()
        has_one_class = np.count_nonzero(shares) == 1
        return scores, 0.0 if has_one_class else float(-shares @ logs)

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
