"""What the displays share: a base class, checks of arguments, labels and legends."""

from numbers import Integral
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._estimator.docs import shared_docs

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:  # matplotlib is optional, and is imported only to draw
    Axes = Any

_DOCS = {
    "ax": """
        ax : matplotlib.axes.Axes, default=None
            Where to draw. None makes a new figure.
        """,
    "name": """
        name : str, default=None
            The name in the legend.
        """,
    "where_to_plot": """
        Parameters
        ----------
        {ax}
        name : str, default=None
            The name in the legend. None keeps the display's own.
        """,
    "drawn_on": """
        ax_ : matplotlib.axes.Axes
            The axes drawn on.
        figure_ : matplotlib.figure.Figure
            Their figure.
        """,
}


class Display:
    """A subclass holds what there is to draw, and has `from_estimator` and `plot`."""

    def __init_subclass__(cls) -> None:
        """Fill in the docstring entries that the displays and their methods share."""
        returns = f"Returns\n-------\n{cls.__name__}\n    The display, drawn."
        if Display in cls.__bases__:
            for it in cls, vars(cls)["from_estimator"].__func__, vars(cls)["plot"]:
                shared_docs(it, _DOCS | {"display": returns})

    def _draw_on(self, ax: Axes | None) -> Axes:
        if ax is None:
            try:
                import matplotlib.pyplot as plt
            except ImportError as error:
                raise ImportError(
                    "Drawing needs matplotlib. Install sklearn-chapter4 with its "
                    "'plot' extra, or run: pip install matplotlib"
                ) from error
            ax = plt.subplots(layout="constrained")[1]
        self.ax_, self.figure_ = ax, cast("Figure", ax.figure)
        return ax

    def _dot(self, x: float, y: float, line: Any, label: str = "") -> Any:
        """Mark a point of a line, in its colour."""
        style = {"color": line.get_color(), "zorder": line.get_zorder() + 1}
        return self.ax_.plot(x, y, "o", mec="black", label=label, **style)[0]

    def _with_legend(self, **placement: Any) -> Self:
        """List everything labelled on the axes, without the space of `legend_label`."""
        handles, labels = self.ax_.get_legend_handles_labels()
        if handles:
            labels = [it[1:] if it.startswith(" _") else it for it in labels]
            self.ax_.legend(handles, labels, **placement)
        return self


def require_fitted(model: Any, attribute: str, advice: str) -> None:
    check_is_fitted(model)
    if not hasattr(model, attribute):
        if hasattr(model, "best_estimator_"):
            advice = "Pass its best_estimator_."
        raise ValueError(f"This {type(model).__name__} has no {attribute}. {advice}")


def names_or_default(names: Any, n_features: int) -> list[str]:
    if names is None:
        return [f"x{j}" for j in range(n_features)]
    if len(names) != n_features:
        raise ValueError(
            f"feature_names has {len(names)} entries, but the model has {n_features} "
            "features. In a pipeline, name the columns that reach the last step."
        )
    return [str(name) for name in names]


def check_target(target: int, n_targets: int) -> None:
    if not isinstance(target, Integral) or not 0 <= target < n_targets:
        raise ValueError(
            f"target must be an integer from 0 to {n_targets - 1}. Got {target!r}."
        )


def class_row(classes: Any, class_of_interest: Any) -> tuple[int, str]:
    """Return the row of `coef_` to draw, and what the axes should say about it."""
    classes = np.asarray(classes).tolist()
    classes = classes[1:] if len(classes) == 2 else classes
    if class_of_interest is not None and class_of_interest not in classes:
        raise ValueError(
            f"class_of_interest={class_of_interest!r} is not among the classes that "
            f"have parameters of their own, {classes}. Pick one, or leave it out."
        )
    row = 0 if class_of_interest is None else classes.index(class_of_interest)
    return row, f" (class {classes[row]})" if len(classes) > 1 else ""


def line_style(given: dict[str, Any], **defaults: Any) -> dict[str, Any]:
    """Let the user's keywords win, also under an alias such as `lw`."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    return defaults | normalize_kwargs(given, Line2D)


def literal(text: str) -> str:
    """Keep matplotlib from reading what lies between dollar signs as a formula."""
    from matplotlib import rcParams

    return text.replace("$", r"\$") if rcParams["text.parse_math"] else text


def legend_label(*parts: str | None) -> str:
    """Join the parts. A space in front saves `_id` from being left out of legends."""
    label = literal(": ".join(str(part) for part in parts if part is not None))
    return f" {label}" if label.startswith("_") else label


def scale_alpha_axis(ax: Axes) -> None:
    """Use a log scale, with a linear stretch at the left if any line reaches zero."""
    least = ax.dataLim.minposx
    if ax.dataLim.xmin > 0:
        ax.set_xscale("log")
    elif np.isfinite(least):
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(least)))
    ax.autoscale_view()
    ax.set_xlabel("alpha")
