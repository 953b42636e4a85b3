"""A summary's coefficients, each with its interval."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._inference.table import captions, printable
from .._summary import Summary, summarize
from ._shared import axes_or_new, draw_legend, legend_label, line_style, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Terms are 1 apart. The bars of one are this far apart, and together at most this high.
_GAP, _BAND = 0.16, 0.7


class CoefficientDisplay:
    """Each coefficient as a dot, with its confidence interval as a bar.

    Usually made by :meth:`from_estimator`. A penalised model has no intervals, so its
    bars are dashed and reach one standard error to each side. Several displays can
    share one axes: terms of the same name then share a line. Sizes can be compared
    between terms only if their columns are in the same units, as after
    ``StandardScaler``.

    Parameters
    ----------
    summary : Summary
        What :func:`~sklearn_chapter4.summarize` returned.
    intercept : bool, default=False
        Whether to draw the intercept, which often dwarfs the rest.
    name : str, default=None
        The name in the legend.

    Attributes
    ----------
    errorbars_ : list of matplotlib.container.ErrorbarContainer
        The dots and bars. With three or more classes, one for each after the first.
    ax_ : matplotlib.axes.Axes
        The axes drawn on.
    figure_ : matplotlib.figure.Figure
        Their figure.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_chapter4 import ManualLinearRegression
    >>> from sklearn_chapter4.plot import CoefficientDisplay
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = ManualLinearRegression().fit(X, y)
    >>> display = CoefficientDisplay.from_estimator(model, X, y)
    >>> display.errorbars_[0].get_label()
    '95% interval'
    >>> plt.close(display.figure_)
    """

    def __init__(
        self, summary: Summary, *, intercept: bool = False, name: str | None = None
    ) -> None:
        self.summary = summary
        self.intercept = intercept
        self.name = name

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        covariance: str = "classical",
        groups: Any = None,
        max_lag: int | None = None,
        sampling_weights: bool = False,
        level: float = 0.95,
        intercept: bool = False,
        ax: Axes | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> Self:
        """Summarize a fitted model, and draw the result.

        Parameters
        ----------
        estimator : estimator or Pipeline
            A fitted model that :func:`~sklearn_chapter4.summarize` takes.
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The data that it was fitted to.
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : float or array-like of shape (n_samples,), default=None
            The weights.
        covariance : {"classical", "robust", "cluster", "hac"}, default="classical"
            The kind of standard errors, as in :func:`~sklearn_chapter4.summarize`.
        groups : array-like of shape (n_samples,) or (n_samples, 2), default=None
            For "cluster", each row's cluster.
        max_lag : int, default=None
            For "hac", the longest lag.
        sampling_weights : bool, default=False
            Whether each row is one draw that stands for ``sample_weight`` rows.
        level : float, default=0.95
            The level of the intervals.
        intercept : bool, default=False
            Whether to draw the intercept.
        ax : matplotlib.axes.Axes, default=None
            Where to draw. None makes a new figure.
        name : str, default=None
            The name in the legend.
        **kwargs : dict
            Passed to :meth:`matplotlib.axes.Axes.errorbar`.

        Returns
        -------
        CoefficientDisplay
            The display, drawn.
        """
        summary = summarize(
            estimator,
            X,
            y,
            sample_weight,
            covariance=covariance,
            groups=groups,
            max_lag=max_lag,
            sampling_weights=sampling_weights,
            level=level,
        )
        return cls(summary, intercept=intercept, name=name).plot(ax, **kwargs)

    def plot(
        self, ax: Axes | None = None, *, name: str | None = None, **kwargs: Any
    ) -> Self:
        """Draw the coefficients.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            Where to draw. None makes a new figure.
        name : str, default=None
            The name in the legend. None keeps the display's own.
        **kwargs : dict
            Passed to :meth:`matplotlib.axes.Axes.errorbar`.

        Returns
        -------
        CoefficientDisplay
            This display.
        """
        if not isinstance(summary := self.summary, Summary):
            raise TypeError(
                f"CoefficientDisplay takes a Summary, not a {type(summary).__name__}. "
                "For a model, call CoefficientDisplay.from_estimator(model, X, y)."
            )
        is_new, name = ax is None, self.name if name is None else name
        ax = axes_or_new(ax)
        terms = slice(int(summary._model.fit_intercept and not self.intercept), None)
        is_biased = summary._is_penalised
        reach = summary.std_error if is_biased else summary.upper - summary.coef
        coef, reach = (np.atleast_2d(part)[:, terms] for part in (summary.coef, reach))
        kind = f"{100 * summary.level:.6g}% interval"
        kind = "± 1 standard error (biased)" if is_biased else kind
        groups = captions(summary.classes) if len(coef) > 1 else [None]

        n_earlier = len(ax.containers)
        lines = _lines_for(ax, summary.names[terms], is_shared=n_earlier > 0)
        if not n_earlier:
            ax.axvline(0, color="grey", linewidth=0.8, zorder=0)
        self.errorbars_, heights = [], _heights(len(coef), n_earlier // len(coef))
        for k, group in enumerate(groups):
            label = legend_label(name, group and printable(group), kind)
            style = line_style(kwargs, marker="o", linestyle="", label=label)
            y = lines + heights[k]
            bars = ax.errorbar(coef[k], y, xerr=reach[k], **style)
            bars.lines[2][0].set_linestyle("--" if is_biased else "-")
            self.errorbars_.append(bars)
            for height in y[np.isnan(coef[k])]:
                font = {"color": bars.lines[0].get_color(), "size": "small"}
                ax.text(0, height, " no estimate", va="center", fontdict=font)
        scale = "log-odds" if summary._loss.predicts_classes else "log of the mean"
        is_plain = summary._loss.is_of_residual
        ax.set_xlabel("Coefficient" if is_plain else f"Coefficient ({scale})")
        draw_legend(ax)
        self.ax_, self.figure_ = ax, ax.figure
        if is_new:  # a line of text for each term, up to a poster's height
            needed = min(1 + coef.shape[1] * max(0.22, 0.13 * len(coef)), 40)
            figure: Any = ax.figure
            figure.set_figheight(max(figure.get_figheight(), needed))
        return self


def _lines_for(ax: Axes, names: Any, is_shared: bool) -> Any:
    """Give each term a labelled line from the top down, reusing those of its name."""
    labels = [tick.get_text() for tick in ax.get_yticklabels()] if is_shared else []
    unused = {label: line for line, label in enumerate(labels)}
    lines = []
    for label in (literal(printable(name)) for name in names):
        lines.append(unused.pop(label, len(labels)))
        labels += [label] * (lines[-1] == len(labels))
    ax.set_yticks(range(len(labels)), labels, usetex=False)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    return np.array(lines, dtype=float)


def _heights(count: int, n_earlier: int) -> Any:
    """Centre one display's bars on a term's line, and put later ones around them."""
    gap = min(_GAP, _BAND / count)
    side = (n_earlier + 1) // 2 * (1 if n_earlier % 2 else -1)
    return gap * (np.arange(count) - (count - 1) / 2 + side / count)
