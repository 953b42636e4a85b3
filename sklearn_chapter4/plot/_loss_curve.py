"""The cost and the validation loss, epoch by epoch."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._estimator.pipelines import split_pipeline
from ._shared import Axes, Display, legend_label, line_style, require_fitted


@dataclass(kw_only=True, eq=False, repr=False)
class LossCurveDisplay(Display):
    """The training and validation curves of a descent, with the best epoch marked.

    Usually made by :meth:`from_estimator`. Epochs count from 1. The training curve
    includes the penalty, and the validation curve does not.

    Parameters
    ----------
    loss_curve : array-like of shape (n_epochs,)
        The training cost after each epoch.
    validation_loss_curve : array-like of shape (n_epochs,), default=None
        The validation loss. A shorter curve belongs to the last epochs.
    best_iteration : int, default=None
        The index into the validation curve to mark.
    {name}

    Attributes
    ----------
    line_ : matplotlib.lines.Line2D
        The training curve.
    validation_line_ : matplotlib.lines.Line2D or None
        The validation curve.
    best_marker_ : matplotlib.lines.Line2D or None
        The dot on the best epoch.
    {drawn_on}

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_chapter4 import GDRegressor
    >>> from sklearn_chapter4.plot import LossCurveDisplay
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = GDRegressor(early_stopping=True, random_state=0).fit(X, y)
    >>> display = LossCurveDisplay.from_estimator(model)
    >>> display.validation_line_.get_label()
    'validation'
    >>> plt.close(display.figure_)
    """

    loss_curve: ArrayLike
    validation_loss_curve: ArrayLike | None = None
    best_iteration: int | None = None
    name: str | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        ax: Axes | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> Self:
        """Draw the curves that a fit recorded.

        Parameters
        ----------
        estimator : GDRegressor, SoftmaxClassifier or Pipeline
            A fitted model, or a pipeline that ends in one.
        {ax}
        {name}
        **kwargs : dict
            Passed to :meth:`matplotlib.axes.Axes.plot` for both curves.

        {display}
        """
        _, model = split_pipeline(estimator)
        require_fitted(
            model,
            "loss_curve_",
            "Fit a GDRegressor or a SoftmaxClassifier instead, with a numeric rate "
            "such as learning_rate=0.1 to see the textbook's descent.",
        )
        return cls(
            loss_curve=model.loss_curve_,
            validation_loss_curve=getattr(model, "validation_loss_curve_", None),
            best_iteration=getattr(model, "best_iteration_", None),
            name=name,
        ).plot(ax, **kwargs)

    def plot(
        self, ax: Axes | None = None, *, name: str | None = None, **kwargs: Any
    ) -> Self:
        """Draw the curves.

        {where_to_plot}
        **kwargs : dict
            Passed to :meth:`matplotlib.axes.Axes.plot` for both curves.

        {display}
        """
        ax, name = self._draw_on(ax), self.name if name is None else name
        costs = np.asarray(self.loss_curve)
        epochs = np.arange(1, costs.size + 1)
        is_alone = self.validation_loss_curve is None
        label = legend_label(name, None if is_alone and name else "training")
        style = line_style(kwargs, label=label, marker="o" if costs.size == 1 else "")
        (self.line_,) = ax.plot(epochs, costs, **style)
        self.validation_line_ = self.best_marker_ = None
        if not is_alone:
            losses = np.asarray(self.validation_loss_curve)
            epochs = epochs[costs.size - losses.size :]
            # One colour for a model, so that several can share the axes.
            color = self.line_.get_color()
            label = legend_label(name, "validation")
            style |= {"color": color, "linestyle": "--", "label": label}
            (self.validation_line_,) = ax.plot(epochs, losses, **style)
            if (best := self.best_iteration) is not None:
                label = legend_label(name, f"best epoch ({epochs[best]})")
                point = epochs[best], losses[best]
                self.best_marker_ = self._dot(*point, self.line_, label)
        if ax.get_xscale() == "linear":
            ax.locator_params(axis="x", integer=True)
        ax.set(xlabel="Epoch", ylabel="Loss")
        return self._with_legend()
