"""A model's coefficients by name, and a summary's with their intervals."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from .._estimator.parameters import COUNT, NONE, require
from .._inference.table import printable
from .._summary import Summary, summarize
from ._shared import Axes, Display, legend_label, line_style, literal
from ._terms import Dots, terms_of_model, terms_of_summary

# Terms are 1 apart. The bars of one are this far apart, and together at most this high.
_GAP, _BAND = 0.16, 0.7
# In inches: a line of text, a dot, and the terms of a figure on a screen or a poster.
_LINE, _DOT, _SCREEN, _POSTER = 0.22, 0.13, 6.7, 39
_LETTER, _BESIDE = 0.08, 3.5  # and across: a letter of a name, and the room for dots


@dataclass(eq=False, repr=False)
class CoefficientDisplay(Display):
    """Each coefficient as a dot, with a summary's confidence interval as a bar.

    Usually made by :meth:`from_estimator`. A penalised model has no intervals, so its
    bars are dashed and reach one standard error to each side. Several displays can
    share one axes: terms of the same name then share a line. Sizes can be compared
    between terms only if their columns are in the same units, as after
    ``StandardScaler``.

    Parameters
    ----------
    summary : Summary, default=None
        What :func:`~sklearn_chapter4.summarize` returned.
    estimator : estimator, Pipeline or search, default=None
        In place of a summary, any fitted linear model. Its dots have no bars.
    top : int, default=None
        Keep this many terms, sorted by their size per standard deviation of their
        columns (or by their plain size, for other libraries' models). None keeps all
        in their order, if they fit on a screen, and else the largest that are not zero.
    intercept : bool, default=False
        Whether to draw the intercept, which often dwarfs the rest.
    {name}

    Attributes
    ----------
    errorbars_ : list of matplotlib.container.ErrorbarContainer
        The dots and bars. One for each class or target that has coefficients.
    {drawn_on}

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

    summary: Summary | None = None
    _: KW_ONLY
    estimator: Any = None
    top: int | None = None
    intercept: bool = False
    name: str | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        top: int | None = None,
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
        """Draw a fitted model's coefficients, with intervals if its data is given.

        Parameters
        ----------
        estimator : estimator, Pipeline or search
            Any fitted linear model, or a ``GridSearchCV`` over one. With X and y, it
            must be one that :func:`~sklearn_chapter4.summarize` takes.
        X : {array-like, sparse matrix, Dask array}, default=None
            The data that it was fitted to.
        y : array-like of shape (n_samples,), default=None
            The targets.
        sample_weight : float or array-like of shape (n_samples,), default=None
            The weights.
        top : int, default=None
            How many of the largest terms to keep. None is what fits on a screen.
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
        {ax}
        {name}
        **kwargs : dict
            Passed to :meth:`matplotlib.axes.Axes.errorbar`.

        {display}
        """
        shown: dict[str, Any] = {"top": top, "intercept": intercept, "name": name}
        if X is None and y is None and covariance == "classical":
            return cls(estimator=estimator, **shown).plot(ax, **kwargs)
        if X is None or y is None:
            raise ValueError("Intervals need both X and y, the model's training data.")
        summary = summarize(
            getattr(estimator, "best_estimator_", estimator),
            X,
            y,
            sample_weight,
            covariance=covariance,
            groups=groups,
            max_lag=max_lag,
            sampling_weights=sampling_weights,
            level=level,
        )
        return cls(summary, **shown).plot(ax, **kwargs)

    def plot(
        self, ax: Axes | None = None, *, name: str | None = None, **kwargs: Any
    ) -> Self:
        """Draw the coefficients.

        {where_to_plot}
        **kwargs : dict
            Passed to :meth:`matplotlib.axes.Axes.errorbar`.

        {display}
        """
        terms, kept, note = self._terms()
        is_new, name = ax is None, self.name if name is None else name
        ax, n_groups = self._draw_on(ax), len(terms.coef)
        n_earlier = len(ax.containers)
        lines = _lines_for(ax, terms.names[kept], is_shared=n_earlier > 0)
        if not n_earlier:
            ax.axvline(0, color="grey", linewidth=0.8, zorder=0)
        self.errorbars_, heights = [], _heights(n_groups, n_earlier // n_groups)
        for k, group in enumerate(terms.groups):
            label = legend_label(name, group and printable(group), terms.kind)
            style = line_style(kwargs, marker="o", linestyle="", label=label)
            coef, y = terms.coef[k, kept], lines + heights[k]
            reach = None if terms.reach is None else terms.reach[k, kept]
            bars = ax.errorbar(coef, y, xerr=reach, **style)
            for collection in bars.lines[2]:
                collection.set_linestyle("--" if terms.is_biased else "-")
            self.errorbars_.append(bars)
            for height in y[np.isnan(coef)]:
                font = {"color": bars.lines[0].get_color(), "size": "small"}
                ax.text(0, height, " no estimate", va="center", fontdict=font)
        ax.set(xlabel=terms.axis_label, ylabel=note, axisbelow=True)
        ax.grid(axis="y", color="0.92")
        if is_new:
            needed = 1 + min(len(lines) * _inches_per_term(n_groups), _POSTER)
            wide = _BESIDE + _LETTER * max(map(len, terms.names[kept]), default=0)
            size = np.maximum(self.figure_.get_size_inches(), [wide, needed])
            self.figure_.set_size_inches(*size)
        return self._with_legend()

    def _terms(self) -> tuple[Dots, Any, str]:
        """Return the terms, the places of those to draw, and a note on the rest."""
        require(COUNT | NONE, "top", self.top, "CoefficientDisplay")
        if isinstance(self.summary, Summary):
            terms = terms_of_summary(self.summary)
        elif self.estimator is not None:
            terms = terms_of_model(self.estimator)
        else:
            raise TypeError(
                f"Expected a Summary, not a {type(self.summary).__name__}. For a "
                "model, call CoefficientDisplay.from_estimator(model)."
            )
        places = np.arange(0 if self.intercept else terms.first, len(terms.names))
        room = max(int(_SCREEN / _inches_per_term(len(terms.coef))), 5)
        if self.top is None and places.size <= room:
            return terms, places, ""
        sizes = np.nan_to_num(np.abs(terms.sizes[:, places]), posinf=np.inf).max(axis=0)
        count = self.top or min(room, terms.coef[:, places].any(axis=0).sum()) or room
        kept = places[np.argsort(-sizes, stable=True)[:count]]
        note = f"The {kept.size:,} strongest of {places.size:,} terms"
        sizes, coef = terms.sizes[:, terms.first :], terms.coef[:, terms.first :]
        if not np.allclose(sizes, coef, atol=0, equal_nan=True):
            note += ",\nranked per standard deviation"  # unlike the dots
        return terms, kept, note if kept.size < places.size else ""


def _inches_per_term(n_groups: int) -> float:
    return max(_LINE, _DOT * n_groups)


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
