"""The mean test score of a grid search, over one or two of its parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._estimator.pipelines import split_pipeline
from ._grid import is_number, labels_of, read_grid
from ._shared import Axes, Display, line_style, literal

_MAX_LABELS = 12  # along one axis; with more, neither labels nor scores have room
_MARK: Any = {"linestyle": "", "clip_on": False, "in_layout": False, "scaley": False}
_BEST = _MARK | {"marker": "*", "markersize": 13, "color": "red", "mec": "white"}
_FAILED = _MARK | {"marker": "x", "markersize": 9, "color": "0.3"}


@dataclass(kw_only=True, eq=False, repr=False)
class GridSearchDisplay(Display):
    """The mean test score of a search, over one or two of its parameters.

    Usually made by :meth:`from_estimator`. Two parameters give a coloured table, and
    one gives a curve. A star marks the winner, and a cross each setting that failed,
    such as a rate that diverged. Scores far below the rest all get the darkest colour,
    or run off the bottom of the curve's axes, so that the others can be told apart.

    Parameters
    ----------
    scores : array-like of shape (n_y_values, n_x_values) or (n_x_values,)
        Higher is better. A setting that failed has NaN. One not tried is masked.
    x_values, y_values : sequence
        The values along each axis. A curve has no ``y_values``.
    x_name, y_name, score_name : str
        The labels of the axes and of the scores.
    best : tuple of int, default=None
        The winner's index into ``scores``. None is the highest score.

    Attributes
    ----------
    image_ : matplotlib.image.AxesImage or None
        The table's colours.
    line_ : matplotlib.lines.Line2D or None
        The curve.
    best_marker_, failed_markers_ : matplotlib.lines.Line2D
        The star and the crosses.
    {drawn_on}

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn_chapter4 import ManualElasticNet
    >>> from sklearn_chapter4.plot import GridSearchDisplay
    >>> grid = {"alpha": [0.01, 0.1, 1], "l1_ratio": [0.5, 1]}
    >>> search = GridSearchCV(ManualElasticNet(), grid).fit(*load_wine(return_X_y=True))
    >>> display = GridSearchDisplay.from_estimator(search)
    >>> display.x_name, display.y_name, display.scores.shape
    ('alpha', 'l1_ratio', (2, 3))
    >>> plt.close(display.figure_)
    """

    scores: Any
    x_values: Sequence[Any]
    y_values: Sequence[Any] = ()
    x_name: str = ""
    y_name: str = ""
    score_name: str = "Score"
    best: tuple[int, ...] | None = None

    @classmethod
    def from_estimator(
        cls,
        search: Any,
        *,
        x: str | None = None,
        y: str | None = None,
        scoring: str | None = None,
        ax: Axes | None = None,
        **kwargs: Any,
    ) -> Self:
        """Draw a search's scores, taking the best over the parameters not drawn.

        Parameters
        ----------
        search : GridSearchCV or RandomizedSearchCV
            A fitted search over any estimator, or a pipeline that ends in one.
        x, y : str, default=None
            The parameters to draw across and up, with or without a pipeline's prefix.
            By default, the learning rate and alpha, or the only one or two that vary.
            ``x`` alone gives a curve.
        scoring : str, default=None
            Which of several scores to draw. None is ``refit``'s, or else the first.
        {ax}
        **kwargs : dict
            Passed to :meth:`matplotlib.axes.Axes.imshow`, such as ``cmap`` or ``vmin``.
            For a curve, passed to :meth:`matplotlib.axes.Axes.plot`.

        {display}
        """
        _, search = split_pipeline(search)
        return cls(**read_grid(search, x, y, scoring)).plot(ax, **kwargs)

    def plot(self, ax: Axes | None = None, **kwargs: Any) -> Self:
        """Draw the scores and the marks.

        Parameters
        ----------
        {ax}
        **kwargs : dict
            As in :meth:`from_estimator`.

        {display}
        """
        scores = np.ma.masked_invalid(self.scores)
        if not scores.count():
            raise ValueError("No score is finite. The search's warnings say why.")
        failed = np.argwhere(scores.mask & ~np.ma.getmaskarray(self.scores))
        best = self.best or np.unravel_index(scores.argmax(), scores.shape)
        ax = self._draw_on(ax)
        self.image_: Any = None
        self.line_: Any = None
        draw = self._draw_table if scores.ndim == 2 else self._draw_curve
        star, crosses = draw(ax, scores, best, failed, kwargs)
        label = f"best: {scores.filled(np.nan)[best]:.4g}"
        (self.best_marker_,) = ax.plot(*star, label=label, **_BEST)
        (self.failed_markers_,) = ax.plot(*crosses, label="failed", **_FAILED)
        shown = [self.best_marker_, self.failed_markers_][: 2 if len(failed) else 1]
        above: Any = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderpad": 0}
        ax.legend(handles=shown, ncols=2, frameon=False, handletextpad=0, **above)
        ax.set_xlabel(literal(self.x_name))
        return self

    def _draw_table(
        self, ax: Axes, scores: Any, best: Any, failed: Any, kwargs: dict[str, Any]
    ) -> tuple[Any, Any]:
        """Like `_draw_curve`, return where the star and the crosses go."""
        style: Any = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
        limits = {} if "norm" in kwargs else {"vmin": _lowest_shown(scores, most=1)}
        self.image_ = image = ax.imshow(scores, **style | limits | kwargs)
        extend = "min" if scores.min() < image.norm.vmin else "neither"
        ax.figure.colorbar(image, ax=ax, label=literal(self.score_name), extend=extend)
        _label_ticks(ax.xaxis, self.x_values)
        _label_ticks(ax.yaxis, self.y_values)
        ax.set_ylabel(literal(self.y_name))
        ax.grid(False)
        if max(scores.shape) > _MAX_LABELS:
            return best[::-1], failed.T[::-1]
        for (row, column), score in np.ma.ndenumerate(scores):
            is_light = np.dot(image.to_rgba(score)[:3], [0.3, 0.6, 0.1]) > 0.5
            text = f"{score:.0f}" if 100 <= abs(score) < 1e5 else f"{score:.3g}"
            size = min(10, 340 / scores.shape[1] / len(text))  # points, to fit its cell
            font = {"color": "black" if is_light else "white", "size": size}
            ax.text(column, row, text, font, ha="center", va="center")
        return (best[1] + 0.33, best[0] + 0.3), failed.T[::-1]  # clear of its number

    def _draw_curve(
        self, ax: Axes, scores: Any, best: Any, failed: Any, kwargs: dict[str, Any]
    ) -> tuple[Any, Any]:
        places = np.arange(scores.size)
        if all(is_number(value) and 0 < value < np.inf for value in self.x_values):
            places = np.array(self.x_values)
            ax.set_xscale("log" if places.max() > 20 * places.min() else "linear")
        else:
            _label_ticks(ax.xaxis, self.x_values)
        (self.line_,) = ax.plot(places, scores, **line_style(kwargs, marker="o"))
        # The eye tells heights apart more finely than colours.
        if (low := _lowest_shown(scores, most=20)) > scores.min():
            ax.set_ylim(low, scores.max() + (scores.max() - low) / 10)
        ax.set_ylabel(literal(self.score_name))
        bottom = np.full(len(failed), ax.get_ylim()[0])
        return (places[best], scores[best]), (places[failed[:, 0]], bottom)


def _lowest_shown(scores: Any, most: float) -> float:
    """Reach four times as far below the best score as the median does.

    But no less than a twentieth of the best score, or ties would look like differences.
    And no more than `most` times that score, in case most scores are terrible.
    """
    best = scores.max()
    size = abs(best) or 1.0
    reach = np.clip(4 * (best - np.ma.median(scores)), size / 20, most * size)
    return max(min(scores.min(), best - size / 20), best - reach)


def _label_ticks(axis: Any, values: Sequence[Any]) -> None:
    step = -(-len(values) // _MAX_LABELS)
    labels = [literal(label) for label in labels_of(values[::step])]
    axis.set_ticks(range(0, len(values), step), labels, usetex=False)
    if axis.axis_name == "x" and len(labels) * max(map(len, labels)) > 45:
        axis.set_tick_params(labelrotation=90)
