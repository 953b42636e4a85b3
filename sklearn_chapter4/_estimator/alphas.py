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
from .warnings import warn

BEYOND = 10.0  # a grid's edges are judged by the loss this many times further out
_MATERIAL = 0.01  # a share of the loss that is worth searching further for
_OVERFIT = 0.05  # a fall in training loss / held-out loss that shows overfitting
_USUAL_ERROR = 0.05  # of a mean loss over some hundreds of rows, as a share of it
_TIE = 1e-12  # mean scores this close, relatively, differ only by rounding
_DECADE = 9.99  # not quite 10, so that rounding does not decide what is a decade apart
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
        self.alphas = alphas
        self.losses = np.full((n_targets, alphas.size, n_folds), np.nan)
        self.scores = self.losses.copy()
        self.depths = np.zeros(n_folds, dtype=int)  # how many alphas each fold has done
        self.starts: list[Array | None] = [None] * n_folds  # the theta to go on from

    def pending(self, fold: int) -> Array:
        """Return the alphas that a fold is to fit next."""
        return self.alphas[self.depths[fold] :]

    def record(self, fold: int, losses: Array, scores: Array) -> None:
        """Note the results of the next few alphas, of shape (alphas, targets)."""
        here = slice(self.depths[fold], self.depths[fold] + len(losses))
        self.losses[:, here, fold] = losses.T
        self.scores[:, here, fold] = scores.T
        self.depths[fold] = here.stop

    def pauses_at(self, fold: int, problem: Problem, thetas: Array) -> bool:
        """Whether a fold leaves its path after the solutions that it just recorded."""
        return False


class AdaptiveGrid(Grid):
    """A default grid, which ends where smaller alphas no longer pay.

    It may end above the planned alphas, once the models only overfit, or go on below
    them, as for data with very little noise. Each fold first goes as far as its own
    losses suggest. Then all of them together decide whether that was far enough.
    """

    def __init__(
        self,
        l1_ratio: float,
        planned: Array,
        n_folds: int,
        problem: Problem,
        negligible: float,
        has_scorer: bool,
    ) -> None:
        """A held-out loss below `negligible` is as good as zero.

        `has_scorer` says whether the scores are something other than the losses.
        """
        step = max(np.log10(planned[0] / planned[1]), _FINE_STEP)
        further = planned[-1] / 10 ** np.arange(step, _MOST_DECADES + step, step)
        super().__init__(l1_ratio, np.append(planned, further), 1, n_folds)
        self.count = planned.size
        self.negligible = negligible
        self.has_scorer = has_scorer
        self.training_losses = self.losses[0].copy()
        self.goal = 1  # every fold does at least this many alphas
        self.limit = self.count  # and none does more
        if problem.loss.is_quadratic:
            # Its path solves many alphas for little more than one, so it is never cut.
            self.stride = _DECADE**3  # the factor by which each new goal lowers alpha
            self.may_end_below = 0.0
            self.first_compared = self.alphas.size
        else:
            self.stride = _DECADE**0.5
            self.may_end_below = min(
                _frees_all_columns(planned, problem), planned[0] / _DECADE
            )
            self.first_compared = self._decade_above(self.may_end_below)

    def pending(self, fold: int) -> Array:
        depth = self.depths[fold]
        return self.alphas[depth : self.limit if depth < self.goal else depth]

    def pauses_at(self, fold: int, problem: Problem, thetas: Array) -> bool:
        depth = self.depths[fold]
        self.starts[fold] = thetas[-1].copy()
        if depth > self.first_compared:
            losses = problem.held_out_losses(thetas, problem.design)[:, 0]
            self.training_losses[depth - len(thetas) : depth, fold] = losses
        return depth >= self.goal and self._overfits(depth, [fold])

    def goes_on(self) -> bool:
        """Give the folds their next alphas, unless they have all gone far enough."""
        depth = int(self.depths.min())
        of_most = int(np.median(self.depths))
        if depth < of_most and self._best() == depth - 1:
            # The score still rises, and most folds know more, so the rest catch up.
            self.goal = self.limit = of_most
            return True
        is_at_end = depth >= self.count and not self._is_still_falling(depth)
        if is_at_end or depth == self.alphas.size or self._overfits(depth, slice(None)):
            self.starts = []
            return False
        end = self.count if depth < self.count else self.alphas.size
        lower = self.alphas[depth - 1] / self.stride
        self.goal = min(int(np.count_nonzero(self.alphas > lower)) + 1, end)
        self.limit = max(self.goal, self.count)
        return True

    def _overfits(self, depth: int, folds: Any) -> bool:
        """Whether the last decade improved the fit to the training rows alone.

        While neither loss moves, the path goes on. Such fits cost little, and a
        difference between two nearly equal columns may yet enter the model.
        """
        alpha = self.alphas[depth - 1]
        if alpha > self.may_end_below:
            return False
        ends = [self._decade_above(alpha), depth - 1]
        losses = self.losses[0, ends][:, folds]
        scores = self.scores[0, ends][:, folds]
        held_out = losses.mean(axis=1)
        training = self.training_losses[ends][:, folds].mean(axis=1)
        if held_out[1] < self.negligible:
            return True
        if losses.shape[1] == 1:  # one fold has no standard error of its own
            has_gained = held_out[1] < (1 - _USUAL_ERROR) * held_out[0]
        else:
            has_gained = _has_gained(-losses)
        if has_gained or (self.has_scorer and _has_gained(scores)):
            return False
        # training / held_out at both ends, multiplied out since a loss may be zero
        now, before = training[1] * held_out[0], training[0] * held_out[1]
        return bool(now < (1 - _OVERFIT) * before)

    def _decade_above(self, alpha: float) -> int:
        """Return the index of the larger alpha that is nearest to ten times this."""
        larger = self.alphas[self.alphas > alpha]
        return int(np.abs(np.log(larger / alpha / _DECADE)).argmin())

    def _is_still_falling(self, depth: int) -> bool:
        """Whether the held-out loss falls materially at the last alpha."""
        mean = self.losses[0, :depth].mean(axis=1)
        if mean.argmin() < depth - 1 or mean[-1] < self.negligible:
            return False
        step = np.log(self.alphas[depth - 2] / self.alphas[depth - 1])
        return bool(mean[-2] - mean[-1] > _MATERIAL * mean[-1] * step)

    def spare_alphas(self) -> Grid:
        """Return as many alphas as an early end has saved, to go between the others.

        They are spread evenly down to the best one. Any that remain go to the largest,
        whose fits cost least.
        """
        depth = self.depths.min()
        alphas: list[float] = []
        if depth < self.count:
            n_gaps = min(self._best() + 1, depth - 1)
            each, rest = divmod(self.count - depth, n_gaps)
            for gap in range(n_gaps):
                n_between = each + (gap < rest)
                shares = np.arange(1, n_between + 1) / (n_between + 1)
                upper, lower = self.alphas[gap : gap + 2]
                alphas.extend(upper * (lower / upper) ** shares)
        return Grid(self.l1_ratio, np.array(alphas), 1, self.depths.size)

    def finish(self, spare: Grid) -> None:
        """Keep as many alphas as were asked for: add the spare ones, or thin out."""
        depth = self.depths.min()
        kept = np.arange(depth)
        if depth > self.count:
            best = self._best()
            kept = np.linspace(0, depth - 1, self.count).round().astype(int)
            kept[np.abs(kept - best).argmin()] = best
        alphas = np.append(self.alphas[kept], spare.alphas)
        order = np.argsort(-alphas)
        self.alphas = alphas[order]
        self.losses = np.hstack([self.losses[:, kept], spare.losses])[:, order]
        self.scores = np.hstack([self.scores[:, kept], spare.scores])[:, order]

    def _best(self) -> int:
        depth = self.depths.min()
        scores = mean_over_folds(self.scores[0, :depth])
        return best_index(scores, self.losses[0, :depth].mean(axis=1))


def _frees_all_columns(planned: Array, problem: Problem) -> float:
    """Return the alpha that no longer holds back the column in the smallest units.

    Until that column is free, the held-out loss can turn and yet fall again. A grid
    runs on for three decades after an L2 penalty has let go of it. An L1 penalty takes
    about half of those to let in a column whose effect is weak.
    """
    return planned[-1] * (30 if problem.has_l1 else 1000)


def _has_gained(scores: Array) -> bool:
    """Whether the second of two alphas is better by more than its standard error."""
    (before, now), (_, std_error) = Curve.over_folds(scores)
    return bool(now > before + std_error)


class Curve(NamedTuple):
    """A mean over the folds or the rows left out. The last axis is for the alphas."""

    mean: Array
    std_error: Any = None  # None if it is not to be used

    @classmethod
    def over_folds(cls, values: Array) -> Curve:
        """The last two axes of `values` are for the alphas and the folds."""
        counts = _has_values(values)
        n_folds = counts.sum(axis=-1)
        mean = mean_over_folds(values)
        # In this unit no square overflows.
        unit = np.abs(values).max(initial=0, where=np.isfinite(values)) or 1.0
        with np.errstate(invalid="ignore"):  # a scorer may return infinity
            squares = np.square((values - mean[..., None]) / unit)
            variance = squares.sum(axis=-1, where=counts) / np.maximum(n_folds - 1, 1)
            return cls(mean, unit * np.sqrt(variance / n_folds))

    def of(self, index: Any) -> Curve:
        std_error = None if self.std_error is None else self.std_error[index]
        return Curve(self.mean[index], std_error)


def mean_over_folds(values: Array) -> Array:
    """Average over the last axis, without any fold that no alpha has a value for."""
    counts = _has_values(values)
    with np.errstate(invalid="ignore"):
        return values.sum(axis=-1, where=counts) / counts.sum(axis=-1)


def _has_values(values: Array) -> Array:
    return np.logical_not(np.isnan(values).all(axis=-2, keepdims=True))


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


def choose(alphas: Array, loss: Curve, score: Curve, rule: str) -> int:
    """Return the index of the alpha that `alpha_rule` keeps.

    "1se" goes by the loss if the score has no standard error, or prefers no alpha.
    """
    if rule == "best":
        return best_index(score.mean, loss.mean)
    if score.std_error is not None and _tells_apart(score.mean):
        return one_standard_error(alphas, -score.mean, score.std_error)
    return one_standard_error(alphas, loss.mean, loss.std_error)


def _tells_apart(scores: Array) -> bool:
    """Whether a curve of scores prefers any alpha to any other."""
    known = scores[np.isfinite(scores)]
    if known.size < scores.size:
        return known.size > 0
    return not np.allclose(known, known[0], rtol=_TIE, atol=0)


def warn_if_cut_short(
    alphas: Array,
    loss: Curve,
    score: Curve,
    loss_at: Callable[[float], float],
    negligible: float,
) -> bool:
    """Warn if the best alpha is at an edge, and one beyond it is clearly better."""
    best = best_index(score.mean, loss.mean)
    alpha, low, high = alphas[best], alphas.min(), alphas.max()
    if low == high or alpha == 0 or low < alpha < high:
        return False
    further = alpha / BEYOND if alpha == low else alpha * BEYOND
    here, there = loss.mean[best], loss_at(further)
    if is_short := here - there > _MATERIAL * here + negligible:
        edge = "smallest" if alpha == low else "largest"
        warn(
            f"The best alpha, {alpha:.3g}, is the {edge} on the grid, and the error is "
            f"still falling at that edge: from {here:.4g} to {there:.4g} at "
            f"alpha={further:.3g}. Extend the grid, or leave it to the default.",
            UserWarning,
        )
    return is_short
