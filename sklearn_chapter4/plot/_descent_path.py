"""The steps of a descent, over the contours of its cost."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._estimator.parameters import number, require
from .._estimator.pipelines import split_pipeline, transform
from ._cost import CostSlice
from ._shared import (
    Axes,
    Display,
    class_row,
    legend_label,
    line_style,
    literal,
    names_or_default,
    require_fitted,
)

if TYPE_CHECKING:
    from matplotlib.animation import FuncAnimation

_OWNERS = "_descent_path_displays"  # on a contour set: the displays that share it
_COUNTER = "descent-update-counter"
_MAX_DOTS = 100  # more steps than this would blur into a thick line
_SEVERAL = number(lambda count: count > 1, "an integer above 1", Integral)


@dataclass(kw_only=True, eq=False, repr=False)
class DescentPathDisplay(Display):
    """The path of two parameters during descent, over the contours of the cost.

    Usually made by :meth:`from_estimator`. The contours fill the axes; to see more or
    less, set their limits before drawing. Paths that share the axes share one set of
    contours, which shows the cost of the last path drawn.

    Parameters
    ----------
    path : array-like of shape (n_updates + 1, 2)
        The two parameters at the start and after each update.
    cost : callable
        ``cost(first, second)`` takes two arrays of one shape, and returns the cost at
        each pair of values.
    parameter_names : pair of str, default=("first parameter", "second parameter")
        The labels of the axes.
    {name}

    Attributes
    ----------
    line_ : matplotlib.lines.Line2D
        The path.
    end_marker_ : matplotlib.lines.Line2D
        The dot on its last point.
    contour_ : matplotlib.contour.ContourSet
        The contours.
    {drawn_on}

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn_chapter4 import GDRegressor
    >>> from sklearn_chapter4.plot import DescentPathDisplay
    >>> X, y = [[0], [1], [2]], [4, 7, 10]
    >>> model = GDRegressor(learning_rate=0.1, tol=None, store_path=True).fit(X, y)
    >>> display = DescentPathDisplay.from_estimator(model, X, y)
    >>> display.path[[0, -1]].round(3)
    array([[0., 0.],
           [4., 3.]])
    >>> plt.close(display.figure_)
    """

    path: ArrayLike
    cost: Callable[[np.ndarray, np.ndarray], np.ndarray]
    parameter_names: Sequence[str] = ("first parameter", "second parameter")
    name: str | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        parameters: Sequence[int | str] | None = None,
        class_of_interest: Any = None,
        sample_weight: Any = None,
        feature_names: Sequence[str] | None = None,
        ax: Axes | None = None,
        name: str | None = None,
        grid_resolution: int = 100,
        **kwargs: Any,
    ) -> Self:
        """Draw the path that a fit stored, over the model's cost on X and y.

        The cost includes the penalty. Any other parameters are held at their fitted
        values, so the contours are then a slice through the fitted model, and earlier
        steps need not cross them at right angles.

        Parameters
        ----------
        estimator : GDRegressor, SoftmaxClassifier or Pipeline
            A model fitted with ``store_path=True``, or a pipeline that ends in one.
            Give it a numeric ``learning_rate`` to see the textbook's steps: "auto"
            takes a faster way, which for one feature is a single step.
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The data it was fitted on.
        y : array-like of shape (n_samples,)
            The targets.
        parameters : pair of int or str, default=None
            What to draw across and up: "intercept", or a feature's index or name. None
            is the intercept and the coefficient if there is one feature, and otherwise
            the first two coefficients.
        class_of_interest : label, default=None
            With three classes or more, the one whose parameters to draw. None is the
            first. Two classes have one set of parameters, that of the second.
        sample_weight : array-like of shape (n_samples,), default=None
            The weights it was fitted with.
        feature_names : sequence of str, default=None
            Names for the model's features. None takes them from X and the pipeline.
        {ax}
        {name}
        grid_resolution : int, default=100
            The points along each axis at which to compute the cost. For a classifier or
            the Huber loss, each point of the grid takes a pass over the rows.
        **kwargs : dict
            Passed to :meth:`matplotlib.axes.Axes.plot` for the path.

        {display}
        """
        steps, model = split_pipeline(estimator)
        require_fitted(
            model,
            "coef_path_",
            "Fit a GDRegressor or a SoftmaxClassifier with store_path=True and a "
            "numeric rate, such as learning_rate=0.1, to see the textbook's steps.",
        )
        X, names = transform(steps, X)
        names = names or getattr(model, "feature_names_in_", None)
        p, n_points = model.n_features_in_, len(model.coef_path_)
        names = names_or_default(names if feature_names is None else feature_names, p)
        free = _positions(parameters, names)
        if 0 in free and not model.fit_intercept:
            raise ValueError(
                "This model has no intercept to draw. Fit it with fit_intercept=True, "
                "or choose two features as the parameters."
            )
        row, suffix = class_row(getattr(model, "classes_", []), class_of_interest)
        cost = CostSlice(model, X, y, sample_weight, row, np.array(free))
        coefs = model.coef_path_.reshape(n_points, -1, p)[:, row]
        intercepts = model.intercept_path_.reshape(n_points, -1)[:, row]
        path = np.column_stack([coefs[:, j - 1] if j else intercepts for j in free])
        labels = [f"Coefficient of {names[j - 1]}" if j else "Intercept" for j in free]
        return cls(
            path=path,
            cost=cost,
            parameter_names=[label + suffix for label in labels],
            name=name,
        ).plot(ax, grid_resolution=grid_resolution, **kwargs)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        name: str | None = None,
        grid_resolution: int = 100,
        **kwargs: Any,
    ) -> Self:
        """Draw the path and the contours.

        {where_to_plot}
        grid_resolution : int, default=100
            The points along each axis at which to compute the cost.
        **kwargs : dict
            Passed to :meth:`matplotlib.axes.Axes.plot` for the path.

        {display}
        """
        require(_SEVERAL, "grid_resolution", grid_resolution, "DescentPathDisplay")
        ax, name = self._draw_on(ax), self.name if name is None else name
        path = np.asarray(self.path)
        marker = "." if len(path) <= _MAX_DOTS else ""
        style = line_style(kwargs, label=legend_label(name), marker=marker)
        (self.line_,) = ax.plot(*path.T, **style)
        self.end_marker_ = self._dot(path[-1, 0], path[-1, 1], self.line_)
        self._replace_contours(ax, grid_resolution)
        across, up = map(literal, self.parameter_names)
        ax.set(xlabel=across, ylabel=up)
        return self._with_legend()

    def animate(self, *, n_frames: int = 50, interval: float = 100) -> FuncAnimation:
        """Replay the descent, together with any other paths in the same figure.

        Keep the result in a variable while ``plt.show()`` runs. In a notebook, show
        ``IPython.display.HTML(animation.to_jshtml())``; ``animation.save("path.gif")``
        writes a file.

        Parameters
        ----------
        n_frames : int, default=50
            The most frames. A longer path is shown update by update at first, where it
            moves fastest, and then in growing strides. A counter gives the update.
        interval : float, default=100
            The milliseconds between frames.

        Returns
        -------
        matplotlib.animation.FuncAnimation
            The animation, on the display's figure.

        Examples
        --------
        >>> import matplotlib.pyplot as plt
        >>> from sklearn_chapter4 import GDRegressor
        >>> from sklearn_chapter4.plot import DescentPathDisplay
        >>> X, y = [[0], [1], [2]], [4, 7, 10]
        >>> model = GDRegressor(learning_rate=0.1, store_path=True).fit(X, y)
        >>> display = DescentPathDisplay.from_estimator(model, X, y)
        >>> html = display.animate(n_frames=3).to_jshtml()
        >>> plt.close(display.figure_)
        """
        require(_SEVERAL, "n_frames", n_frames, "animate")
        if not hasattr(self, "ax_"):
            self.plot()
        from matplotlib.animation import FuncAnimation

        displays = [self, *(it for ax in self.figure_.axes for it in _displays_on(ax))]
        paths = [np.asarray(display.path) for display in displays]
        last, counter = max(map(len, paths)) - 1, _counter(self.ax_)

        def show(t: int = last) -> Any:
            for display, path in zip(displays, paths, strict=True):
                display.line_.set_data(*path[: t + 1].T)
                display.end_marker_.set_data(*path[: t + 1][-1:].T)
            counter.set_text(f"update {t:,}")

        # Until it plays, the figure shows the whole paths.
        frames = _updates_to_show(last, n_frames)
        return FuncAnimation(self.figure_, show, frames, show, interval=interval)

    def _replace_contours(self, ax: Axes, resolution: int) -> None:
        others = _displays_on(ax)
        for earlier in [each for each in ax.collections if hasattr(each, _OWNERS)]:
            earlier.remove()
        ax.margins(0.15)
        views = ax.get_xbound(), ax.get_ybound()
        grid = np.meshgrid(*(np.linspace(*view, resolution) for view in views))
        with np.errstate(over="ignore", invalid="ignore"):  # around a divergent path
            costs = np.ma.masked_invalid(self.cost(*grid))
        # Levels evenly spaced in the root of the cost give evenly spaced rings.
        low, high = (costs.min(), costs.max()) if costs.count() else (0.0, 1.0)
        levels = np.unique(low + (high - low) * np.linspace(0.02, 0.95, 16) ** 2)
        extent = ax.dataLim.frozen()
        contours = ax.contour(*grid, costs, levels, colors="0.7", linewidths=0.7)
        contours.set_zorder(1)
        # The view follows the paths alone, or it would widen with each one drawn.
        ax.dataLim.set(extent)
        contours.sticky_edges.x[:] = contours.sticky_edges.y[:] = []
        ax.autoscale_view()
        self.contour_ = contours
        setattr(contours, _OWNERS, [self, *others])
        for other in others:
            other.contour_ = contours


def _displays_on(ax: Axes) -> list[DescentPathDisplay]:
    owners = [owner for each in ax.collections for owner in getattr(each, _OWNERS, [])]
    return [owner for owner in owners if owner.ax_ is ax]


def _updates_to_show(last: int, n_frames: int) -> list[int]:
    """Go from 0 to `last` in strides that start at one update and grow."""
    if last < n_frames:
        return list(range(last + 1))
    skipped = np.geomspace(1, last - n_frames + 2, n_frames).round().astype(int) - 1
    return (np.arange(n_frames) + skipped).tolist()


def _counter(ax: Axes) -> Any:
    """Return the text that counts the updates. A second animation reuses it."""
    for text in ax.texts:
        if text.get_gid() == _COUNTER:
            return text
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8}
    return ax.text(
        0.97, 0.04, "", ha="right", transform=ax.transAxes, bbox=box, gid=_COUNTER
    )


def _positions(parameters: Sequence[int | str] | None, names: list[str]) -> list[int]:
    """Return indices into theta, which has the intercept first."""
    p = len(names)
    if parameters is None:
        return [0, 1] if p == 1 else [1, 2]
    known: dict[int | str, int] = {name: j for j, name in enumerate(names, 1)}
    known |= {j: j % p + 1 for j in range(-p, p)}
    known["intercept"] = 0
    free = [known.get(each, -1) for each in parameters] if np.ndim(parameters) else []
    if len(free) != 2 or free[0] == free[1] or -1 in free:
        raise ValueError(
            "parameters must be two different ones of 'intercept', a feature's index "
            f"below {p}, or its name, such as {names[0]!r}. Got {parameters!r}."
        )
    return free
