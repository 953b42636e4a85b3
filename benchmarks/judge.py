"""An optimiser that tries to improve on a fitted model, and shares no code with it.

It takes Newton's steps on the coefficients that are free to move, by dense algebra on
all the rows. It only ever reports a cost that it has reached, so a miss is certain.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

PROMISE, FLOOR = 1e-8, 1e-14  # as shares of the optimal cost and of the null model's
_LARGEST_BLOCK = 1200  # more coefficients are preconditioned class by class


def cross_entropy(labels):
    """Each loss maps scores to (losses, slopes, curvatures, class probabilities)."""

    def terms(scores):
        K = scores.shape[1]
        scores = np.hstack([0 * scores, scores]) if K == 1 else scores
        is_true = np.arange(scores.shape[1]) == labels[:, None]
        margins = scores - scores[is_true][:, None]
        top = margins.max(axis=1, keepdims=True)
        odds, own = np.exp(margins - top) * ~is_true, np.exp(-top)
        against = odds.sum(axis=1, keepdims=True)
        losses = np.where(top > 0, top + np.log(own + against), np.log1p(against))
        P = (odds + own * is_true) / (own + against)
        slopes = (odds - against * is_true) / (own + against)
        curvatures = np.abs(slopes) * (1 - np.abs(slopes))
        return losses[:, 0], slopes[:, -K:], curvatures[:, -K:], P if K > 1 else None

    return terms


def half_deviance(y, p):
    y = y[:, None].astype(np.longdouble)
    safe = np.where(y > 0, y, 1)

    def terms(scores):
        mu = np.exp(scores.astype(np.longdouble))
        if p == 1:
            losses = y * np.log(safe / mu) - y + mu
        elif p == 2:
            losses = np.log(mu / y) + y / mu - 1
        else:
            losses = y ** (2 - p) / (1 - p) / (2 - p) - y * mu ** (1 - p) / (1 - p)
            losses += mu ** (2 - p) / (2 - p)
        slopes = mu ** (1 - p) * (mu - y)
        curvatures = (2 - p) * mu ** (2 - p) + (p - 1) * y * mu ** (1 - p)
        return *(it.astype(float) for it in (losses[:, 0], slopes, curvatures)), None

    return terms


def half_huber(y, epsilon):
    """With an infinite epsilon, this is half the squared error."""

    def terms(scores):
        r = scores - y[:, None]
        slopes = r.clip(-epsilon, epsilon)
        # A trace of curvature beyond epsilon keeps Newton's step finite.
        beyond = 1e-6 * np.abs(slopes) / np.maximum(np.abs(r), 1e-300)
        curvatures = np.where(np.abs(r) <= epsilon, 1.0, beyond)
        return (slopes * (r - slopes / 2))[:, 0], slopes, curvatures, None

    return terms


def loss_and_penalty(model, y, total_weight):
    """Return the loss, and the factors on |w| and on w² / 2 beside its mean."""
    name = type(model).__name__
    alpha = getattr(model, "alpha_", getattr(model, "alpha", 0.0))
    ratio = getattr(model, "l1_ratio_", getattr(model, "l1_ratio", 0.0))
    if name.startswith("Softmax"):
        alpha = (1 / model.C if alpha is None else alpha) / total_weight
        loss = cross_entropy(model.classes_.searchsorted(y))
    elif name.startswith("GLM"):
        power = {"poisson": 1, "gamma": 2}.get(model.family, model.family)
        loss = half_deviance(y, power)
    else:
        is_huber = getattr(model, "loss", None) == "huber"
        loss = half_huber(y, model.epsilon_ if is_huber else np.inf)
        alpha = alpha / total_weight if "Ridge" in name else alpha
        ratio = 1.0 if "Lasso" in name else ratio
    return loss, alpha * ratio, alpha * (1 - ratio)


class Objective:
    """A model's stated objective, in W: a row for the intercept and for each column."""

    def __init__(self, model, X, y, weights):
        X = np.array(X.toarray() if sparse.issparse(X) else X, dtype=float)
        s = np.ones(len(y)) if weights is None else np.asarray(weights, float)
        X, y, s = X[s > 0], y[s > 0], s[s > 0]
        self.loss, l1, l2 = loss_and_penalty(model, y, s.sum())
        self.shares = shares = s / s.sum()
        mean = X[0] + shares @ (X - X[0])
        spread = np.sqrt(shares @ (X - mean) ** 2)
        is_scaled = getattr(model, "standardize", False) & (spread > 0)
        unit = np.where(is_scaled, spread, 1.0)
        factors = getattr(model, "penalty_weights", None)
        factors = 1.0 if factors is None else factors
        signs = getattr(model, "monotonic_cst", None)
        signs = np.zeros(len(unit)) if signs is None else signs
        self.l1, self.l2, self.signs = (
            np.append(0.0, it)[:, None]
            for it in (l1 * factors * unit, l2 * factors * unit**2, signs)
        )
        centre = mean * model.fit_intercept
        self.Z = np.column_stack([np.full(len(y), model.fit_intercept), X - centre])
        coef = np.atleast_2d(model.coef_).T
        at_centre = model.intercept_ + centre.astype(np.longdouble) @ coef
        self.fitted = np.vstack([at_centre.astype(float), coef])

    def cost(self, W):
        if (W * self.signs < 0).any():
            return np.inf
        penalty = np.sum(self.l1 * np.abs(W) + self.l2 * W**2 / 2)
        cost = self.shares @ self.loss(self.Z @ W)[0] + penalty
        return cost if np.isfinite(cost) else np.inf

    def directions(self, W):
        """Yield Newton's step, a more damped one, and each coefficient's own step."""
        Z, s = self.Z, self.shares[:, None]
        _, slopes, curvatures, P = self.loss(Z @ W)
        g = Z.T @ (s * slopes) + self.l2 * W
        diagonal = (Z**2).T @ (s * curvatures) + self.l2
        at_zero = g - g.clip(-self.l1, self.l1)
        at_zero[at_zero * self.signs > 0] = 0.0
        slope = np.where(W == 0, at_zero, g + self.l1 * np.sign(W))
        is_free = ((W != 0) | (slope != 0)) & (diagonal > 1e-200)
        if not is_free.any():
            return

        def times(V):
            change = Z @ V
            if P is not None:
                change = P * (change - (P * change).sum(axis=1, keepdims=True))
            return Z.T @ (s * (curvatures * change if P is None else change))

        def block(is_in):
            outputs, terms = is_in.T.nonzero()
            A = Z[:, terms] * np.sqrt(s * curvatures)[:, outputs]
            H = A.T @ A
            if outputs[0] != outputs[-1]:
                B = Z[:, terms] * (np.sqrt(s) * P)[:, outputs]
                H = np.where(outputs == outputs[:, None], H, -B.T @ B)
            return (terms, outputs), H + np.diag(self.l2[terms, 0])

        groups = [is_free]
        if is_free.sum() > _LARGEST_BLOCK or is_free.sum() ** 2 * len(Z) > 2e9:
            groups = [is_free & own for own in np.eye(W.shape[1], dtype=bool)]
        blocks = [block(group) for group in groups if group.any()]
        for damping in 1e-15, 1e-6:
            added = self.l2 + damping * diagonal
            solve = _solver(blocks, damping)
            yield _conjugate_gradients(times, added, solve, -slope, is_free)
        yield -slope * is_free / np.maximum(diagonal, 1e-200)

    def along(self, W, direction):
        """Yield points along a direction. A coefficient stops at a kink."""
        has_kink = (self.l1 > 0) | (self.signs != 0)
        is_closing = has_kink & (W * direction < 0)
        first_zero = np.min(-W[is_closing] / direction[is_closing], initial=1.0)
        for length in [first_zero * (1 + 1e-12), *4.0 ** -np.arange(9)]:
            moved = W + length * direction
            is_stopped = has_kink & ((moved * W < 0) | (moved * self.signs < 0))
            yield np.where(is_stopped, 0.0, moved)

    def descend(self, W, n_steps):
        """Return the lowest cost that some steps from W reach."""
        cost = self.cost(W)
        for _ in range(n_steps):
            points = [it for d in self.directions(W) for it in self.along(W, d)]
            W = min([W, *points], key=self.cost)
            before, cost = cost, self.cost(W)
            if not before - cost > 1e-3 * PROMISE * cost:
                break
        return cost


def _solver(blocks, damping):
    """Return a function that solves with the blocks, damped until they are definite."""
    factors = []
    for places, H in blocks:
        for share in np.geomspace(max(damping, 1e-13), 10, 8):
            try:
                factor = cho_factor(H + share * np.diag(H.diagonal()))
            except np.linalg.LinAlgError:
                continue
            factors.append((places, factor))
            break

    def solve(R):
        V = np.zeros(R.shape)
        for places, factor in factors:
            V[places] = cho_solve(factor, R[places], check_finite=False)
        return V

    return solve


def _conjugate_gradients(times, added, solve, b, is_free):
    x, residual = np.zeros(b.shape), b * is_free
    direction = solve(residual)
    first = size = np.vdot(residual, direction)
    for _ in range(60):
        image = (times(direction) + added * direction) * is_free
        curvature = np.vdot(direction, image)
        if not (size > 1e-8 * first and curvature > 0):
            break
        x, residual = (
            x + size / curvature * direction,
            residual - size / curvature * image,
        )
        downhill = solve(residual)
        size, previous = np.vdot(residual, downhill), size
        direction = downhill + size / previous * direction
    return x


class Verdict(NamedTuple):
    cost: float
    lowest: float  # the lowest cost that the judge has reached
    null_cost: float  # of the model without features

    def is_within(self, share=PROMISE):
        return self.cost - self.lowest <= share * self.lowest + FLOOR * self.null_cost

    @property
    def excess(self):
        return (self.cost - self.lowest) / self.lowest if self.lowest > 0 else 0.0


@np.errstate(all="ignore")
def judge(model, X, y, weights=None):
    """Return the model's cost, and the lowest that can be reached from there."""
    objective = Objective(model, X, y, weights)
    cost, lowest = (
        objective.cost(objective.fitted),
        objective.descend(objective.fitted, 30),
    )
    zeros = np.zeros(objective.fitted.shape)
    for part in "l1", "l2", "signs":
        setattr(objective, part, getattr(objective, part)[:1])
    objective.Z = objective.Z[:, :1]
    null_cost = (
        objective.descend(zeros[:1], 30) if cost - lowest > PROMISE * lowest else 0.0
    )
    return Verdict(cost, lowest, null_cost)
