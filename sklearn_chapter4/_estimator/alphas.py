"""Which alphas a search tries, how far down it goes, and which one it keeps."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import Array
from .._model.problem import Problem
from .._solvers.dispatch import strength_range
from .._solvers.settings import Settings

BEYOND = 10.0  # a grid's edges are judged by the loss this many times further out
NEGLIGIBLE = 1e-14  # a share of the loss without features that is only rounding
_MATERIAL = 0.01  # a share of the loss that is worth searching further for
_TIE = 1e-12  # mean scores this close, relatively, differ only by rounding
_FINE_STEP = 0.1  # of a decade: closer alphas are not worth the fits of an extension
_MOST_DECADES = 9  # by which a default grid is extended; beyond that, rounding decides


def alpha_grid(
    problem: Problem, settings: Settings, alphas: Any, eps: Any = "auto"
) -> Array:
    """Return descending alphas for a problem that is set at alpha = 1.

    `alphas` is the grid or its length, and `eps` the ratio of its ends.
    """
    if not isinstance(alphas, Integral):
        return np.sort(np.asarray(alphas, dtype=np.float64))[::-1]
    high, low = strength_range(problem, settings)
    ratio = low / high if eps == "auto" else eps
    count = int(alphas)
    return high / problem.strength * ratio ** (np.arange(count) / max(count - 1, 1))


def grid_size(alphas: Any) -> int:
    """Return the length of a grid that is given as itself or as its length."""
    return int(alphas) if isinstance(alphas, Integral) else np.size(alphas)


class Grid:
    """Descending alphas for one l1_ratio, and what each fold has found at them.

    `losses` and `scores` are of held-out rows, with shape (targets, alphas, folds).
    """

    def __init__(
        self, l1_ratio: float, alphas: Array, n_targets: int, n_folds: int
    ) -> None:
        self.l1_ratio = l1_ratio
        self.alphas = self.planned = alphas
        self.losses = np.full((n_targets, alphas.size, n_folds), np.nan)
        self.scores = self.losses.copy()
        self.depths = np.zeros(n_folds, dtype=int)  # how many alphas each fold has done
        self.starts: list[Array | None] = [None] * n_folds  # the theta to go on from

    def record(self, fold: int, thetas: Array, losses: Array, scores: Array) -> None:
        """Note the next few solutions, and their results of shape (alphas, targets)."""
        here = slice(self.depths[fold], self.depths[fold] + len(losses))
        self.losses[:, here, fold] = losses.T
        self.scores[:, here, fold] = scores.T
        self.depths[fold], self.starts[fold] = here.stop, thetas[-1].copy()

    def is_still_falling(self, negligible: float) -> bool:
        """Whether the held-out loss is lowest, and falls materially, at the last alpha.

        A loss below `negligible` is as good as zero.
        """
        mean, (before, last) = self.losses[0].mean(axis=1), self.alphas[-2:]
        is_at_floor = last <= self.planned[-1] / 10**_MOST_DECADES
        if mean.argmin() < mean.size - 1 or mean[-1] < negligible or is_at_floor:
            return False
        return bool(mean[-2] - mean[-1] > _MATERIAL * mean[-1] * np.log(before / last))

    def extend(self, decades: float) -> None:
        """Add smaller alphas, for the folds to fit."""
        step = max(np.log10(self.planned[0] / self.planned[1]), _FINE_STEP)
        count = np.ceil(round(decades / step, 6))  # 9.000000000000002 steps are nine
        lower = step * np.arange(1, count + 1)
        self.alphas = np.append(self.alphas, self.alphas[-1] / 10**lower)
        room = (0, 0), (0, lower.size), (0, 0)
        self.losses, self.scores = np.pad(self.losses, room), np.pad(self.scores, room)

    def thin_out(self) -> None:
        """Keep as many alphas as were planned, evenly spread, the best among them."""
        scores = Curve.over_folds(self.scores[0]).mean
        best = best_index(scores, self.losses[0].mean(axis=1))
        kept = np.linspace(0, scores.size - 1, self.planned.size).round().astype(int)
        kept[np.abs(kept - best).argmin()] = best
        self.alphas = self.alphas[kept]
        self.losses, self.scores = self.losses[:, kept], self.scores[:, kept]


class Curve(NamedTuple):
    """A mean over the folds or the rows left out. The last axis is for the alphas."""

    mean: Array
    std_error: Any = None  # None if it is not to be used

    @classmethod
    def over_folds(cls, values: Array) -> Curve:
        """Average (..., alphas, folds), without any fold that has no value at all."""
        counts = ~np.isnan(values).all(axis=-2, keepdims=True)
        n_folds = counts.sum(axis=-1)
        # In this unit no square overflows.
        unit = np.abs(values).max(initial=0, where=np.isfinite(values)) or 1.0
        with np.errstate(invalid="ignore"):  # a scorer may return infinity
            mean = values.sum(axis=-1, where=counts) / n_folds
            squares = np.square((values - mean[..., None]) / unit)
            variance = squares.sum(axis=-1, where=counts) / np.maximum(n_folds - 1, 1)
            return cls(mean, unit * np.sqrt(variance / n_folds))

    def of(self, index: Any) -> Curve:
        std_error = None if self.std_error is None else self.std_error[index]
        return Curve(self.mean[index], std_error)


def best_index(scores: Array, losses: Array) -> int:
    """Return where the score is highest, counting through all axes.

    Scores that tie, or are all undefined, leave the choice to the lowest loss.
    """
    scores = np.where(np.isnan(scores), -np.inf, scores)
    top = scores.max()
    is_tied = scores >= top * (1 - _TIE * np.sign(top))
    return int(np.where(is_tied, losses, np.inf).argmin())


def one_standard_error(alphas: Array, mean: Array, std_error: Array) -> int:
    """Find the largest alpha whose loss is within a standard error of the lowest."""
    best = np.nanargmin(mean)
    return int(np.where(mean <= mean[best] + std_error[best], alphas, -1).argmax())


def tells_apart(scores: Array) -> bool:
    """Whether a curve of scores prefers any alpha to any other."""
    known = scores[np.isfinite(scores)]
    if known.size < scores.size:
        return known.size > 0
    return not np.allclose(known, known[0], rtol=_TIE, atol=0)


def why_cut_short(
    alphas: Array,
    best: int,
    losses: Array,
    loss_at: Callable[[float], float],
    negligible: float,
) -> str | None:
    """Say so if the best alpha is at an edge, and one beyond it is clearly better."""
    alpha, low, high = alphas[best], alphas.min(), alphas.max()
    if low == high or alpha == 0 or low < alpha < high:
        return None
    further = alpha / BEYOND if alpha == low else alpha * BEYOND
    here, there = losses[best], loss_at(further)
    if not here - there > _MATERIAL * here + negligible:
        return None
    return (
        f"The best alpha, {alpha:.3g}, is the "
        f"{'smallest' if alpha == low else 'largest'} on the grid, and the error is "
        f"still falling at that edge: from {here:.4g} to {there:.4g} at "
        f"alpha={further:.3g}. Extend the grid, or use the default."
    )
