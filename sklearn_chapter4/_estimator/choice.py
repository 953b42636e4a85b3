"""From cross-validated curves to one alpha, and whether the grid was wide enough."""

from typing import NamedTuple

import numpy as np

from .._data.arrays import Array
from .warnings import warn

BEYOND = 10.0  # a grid's edges are judged by the loss this many times further out
_MATERIAL = 0.01  # a share of the loss that is worth searching further for
_TIE = 1e-12  # mean scores this close, relatively, differ only by rounding


class Curve(NamedTuple):
    """A mean over the folds or the rows left out. The last axis is for the alphas."""

    mean: Array
    std_error: Array

    @classmethod
    def over_folds(cls, values: Array) -> "Curve":
        """`values` has a last axis for the folds."""
        n_folds, mean = values.shape[-1], values.mean(axis=-1)
        unit = np.abs(values).max(initial=0, where=np.isfinite(values)) or 1.0
        with np.errstate(invalid="ignore"):  # a scorer may return infinity
            spread = unit * (values / unit).std(axis=-1, ddof=min(1, n_folds - 1))
        return cls(mean, spread / np.sqrt(n_folds))

    def of(self, index: int | slice | tuple) -> "Curve":
        return Curve(self.mean[index], self.std_error[index])


def best_index(scores: Array, losses: Array) -> Array:
    """Return where the score is highest along the last axis.

    Scores that tie, or are all undefined, leave the choice to the lowest loss.
    """
    scores = np.where(np.isnan(scores), -np.inf, scores)
    top = scores.max(axis=-1, keepdims=True)
    is_tied = scores >= top * (1 - _TIE * np.sign(top))
    return np.where(is_tied, losses, np.inf).argmin(axis=-1)


def tells_apart(scores: Array) -> bool:
    """Whether a curve of scores prefers any alpha to any other."""
    known = scores[np.isfinite(scores)]
    if known.size < scores.size:
        return known.size > 0
    return not np.allclose(known, known[0], rtol=_TIE, atol=0)


def one_standard_error(alphas: Array, mean: Array, std_error: Array) -> int:
    """Find the largest alpha whose loss is within a standard error of the lowest."""
    best = np.nanargmin(mean)
    return int(np.where(mean <= mean[best] + std_error[best], alphas, -1).argmax())


def is_still_falling(alphas: Array, mean: Array, negligible: float) -> bool:
    """Whether the loss falls materially at the end of a fine, descending grid."""
    if alphas.size < 2 or mean.argmin() < alphas.size - 1 or mean[-1] < negligible:
        return False
    step = np.log(alphas[-2] / alphas[-1])
    return bool(mean[-2] - mean[-1] > _MATERIAL * mean[-1] * step)


def beyond_edge(alphas: Array, best: int) -> float | None:
    """Return an alpha further out, if the best one is at an edge of the grid."""
    low, high, alpha = alphas.min(), alphas.max(), alphas[best]
    if low == high or alpha == 0 or low < alpha < high:
        return None
    return alpha / BEYOND if alpha == low else alpha * BEYOND


def warn_if_cut_short(
    alphas: tuple[float, float], losses: tuple[float, float], negligible: float
) -> bool:
    """Warn if, of an edge and an alpha beyond it, the second is clearly better."""
    (alpha, further), (loss, further_loss) = alphas, losses
    if is_short := loss - further_loss > _MATERIAL * loss + negligible:
        edge = "smallest" if further < alpha else "largest"
        warn(
            f"The best alpha, {alpha:.3g}, is the {edge} on the grid, and the error is "
            f"still falling at that edge: from {loss:.4g} to {further_loss:.4g} at "
            f"alpha={further:.3g}. Extend the grid, or leave it to the default.",
            UserWarning,
        )
    return is_short
