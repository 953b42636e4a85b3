"""The cross-validated error against alpha."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._estimator.choice import one_standard_error
from ._shared import (
    axes_or_new,
    check_target,
    draw_legend,
    legend_label,
    line_style,
    require_fitted,
    scale_alpha_axis,
    split_pipeline,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike


class AlphaSearchDisplay:
    """The cross-validated error against alpha, in a band of one standard error.

    Usually made by :meth:`from_estimator`. Vertical lines mark the alpha with the
    lowest mean squared error, and the largest alpha within one standard error of that.
    With several l1_ratios, both belong to the curve that gets lowest.

    A dot marks the alpha that the model kept. It can be on neither line if
    :class:`~sklearn_chapter4.ManualRidgeCV` chose by another score, such as the R² that
    is its default with folds.

    Parameters
    ----------
    alphas : array-like of shape (n_alphas,) or (n_l1_ratios, n_alphas)
        The alphas, in any order.
    mse_mean : array-like of shape (n_alphas,) or (n_l1_ratios, n_alphas)
        The error of each.
    mse_std_error : array-like of shape (n_alphas,) or (n_l1_ratios, n_alphas)
        Its standard error.
    l1_ratios : array-like of shape (n_l1_ratios,), default=None
        Tells several curves apart in the legend.
    chosen_alpha : float, default=None
        The alpha to mark with a dot.
    name : str, default=None
        The name in the legend.

    Attributes
    ----------
    lines_ : list of matplotlib.lines.Line2D
        The error curves, one for each l1_ratio.
    fill_between_ : list of matplotlib.collections.PolyCollection
        Their bands.
    best_line_ : matplotlib.lines.Line2D
        The vertical line at the lowest error.
    one_se_line_ : matplotlib.lines.Line2D
        The vertical line at the one-standard-error alpha.
    chosen_marker_ : matplotlib.lines.Line2D or None
        The dot at the chosen alpha.
    ax_ : matplotlib.axes.Axes
        The axes drawn on.
    figure_ : matplotlib.figure.Figure
        Their figure.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_chapter4 import ManualRidgeCV
    >>> from sklearn_chapter4.plot import AlphaSearchDisplay
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = ManualRidgeCV([1e-3, 1e-2, 1e-1, 1]).fit(X, y)
    >>> display = AlphaSearchDisplay.from_estimator(model)
    >>> display.best_line_.get_label()
    'lowest error at 0.01'
    >>> plt.close(display.figure_)
    """

    def __init__(
        self,
        *,
        alphas: ArrayLike,
        mse_mean: ArrayLike,
        mse_std_error: ArrayLike,
        l1_ratios: ArrayLike | None = None,
        chosen_alpha: float | None = None,
        name: str | None = None,
    ) -> None:
        self.alphas = alphas
        self.mse_mean = mse_mean
        self.mse_std_error = mse_std_error
        self.l1_ratios = l1_ratios
        self.chosen_alpha = chosen_alpha
        self.name = name

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        target: int | None = None,
        ax: Axes | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> Self:
        """Draw the errors that a search recorded.

        Parameters
        ----------
        estimator : ManualRidgeCV, ManualLassoCV, ManualElasticNetCV or Pipeline
            A fitted search, or a pipeline that ends in one.
        target : int, default=None
            After ``alpha_per_target=True``, the column of y whose search to draw. None
            is the first. Other searches have one curve for all targets.
        ax : matplotlib.axes.Axes, default=None
            Where to draw. None makes a new figure.
        name : str, default=None
            The name in the legend. For a search per target, None names the target.
        **kwargs : dict
            Passed to :meth:`matplotlib.axes.Axes.plot` for every curve.

        Returns
        -------
        AlphaSearchDisplay
            The display, drawn.
        """
        _, model = split_pipeline(estimator)
        require_fitted(
            model,
            "mse_mean_",
            "Fit a ManualRidgeCV, ManualLassoCV or ManualElasticNetCV instead.",
        )
        mean, std_error, alpha = model.mse_mean_, model.mse_std_error_, model.alpha_
        if np.ndim(alpha):
            k = 0 if target is None else target
            check_target(k, len(alpha))
            mean, std_error, alpha = mean[k], std_error[k], alpha[k]
            name = f"target {k}" if name is None else name
        elif target is not None and (target != 0 or model.coef_.ndim > 1):
            raise ValueError(
                f"This search has no curve of its own for target={target!r}. Leave "
                "target out, or fit ManualRidgeCV(alpha_per_target=True) to several."
            )
        return cls(
            alphas=model.alphas_,
            mse_mean=mean,
            mse_std_error=std_error,
            l1_ratios=model.l1_ratio if mean.ndim == 2 else None,
            chosen_alpha=alpha,
            name=name,
        ).plot(ax, **kwargs)

    def plot(
        self, ax: Axes | None = None, *, name: str | None = None, **kwargs: Any
    ) -> Self:
        """Draw the curves, their bands and the marks.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            Where to draw. None makes a new figure.
        name : str, default=None
            The name in the legend. None keeps the display's own.
        **kwargs : dict
            Passed to :meth:`matplotlib.axes.Axes.plot` for every curve.

        Returns
        -------
        AlphaSearchDisplay
            This display.
        """
        ax, name = axes_or_new(ax), self.name if name is None else name
        given = np.broadcast_arrays(self.alphas, self.mse_mean, self.mse_std_error)
        curves = np.stack(np.atleast_2d(*given), axis=1)
        curves = np.take_along_axis(curves, curves[:, :1].argsort(), axis=2)
        self.lines_, self.fill_between_ = [], []
        for k, (alphas, mean, std_error) in enumerate(curves):
            what = None if name else "mean ± standard error"
            if self.l1_ratios is not None:
                what = f"l1_ratio={np.ravel(self.l1_ratios)[k]:g}"
            style = line_style(kwargs, label=legend_label(name, what))
            self.lines_ += ax.plot(alphas, mean, **style)
            color, band = self.lines_[k].get_color(), mean + [-std_error, std_error]
            self.fill_between_.append(
                ax.fill_between(alphas, *band, color=color, alpha=0.2, linewidth=0)
            )
        scale_alpha_axis(ax)
        lowest = int(curves[:, 1].min(axis=1).argmin())
        self._mark(ax, name, curves[lowest], self.lines_[lowest].get_color())
        ax.set_ylabel("Cross-validated mean squared error")
        draw_legend(ax)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _mark(self, ax: Axes, name: str | None, curve: np.ndarray, color: Any) -> None:
        def style(what: str, alpha: float) -> dict[str, Any]:
            return {
                "color": color,
                "label": legend_label(name, f"{what} at {alpha:.3g}"),
            }

        alphas, mean, _ = curve
        best, one_se = alphas[mean.argmin()], alphas[one_standard_error(*curve)]
        self.best_line_ = ax.axvline(best, ls="--", **style("lowest error", best))
        self.one_se_line_ = ax.axvline(one_se, ls=":", **style("1se rule", one_se))
        self.chosen_marker_ = None
        if (alpha := self.chosen_alpha) is not None:
            error = np.interp(alpha, alphas, mean)
            (self.chosen_marker_,) = ax.plot(
                alpha, error, "o", markeredgecolor="black", **style("chosen", alpha)
            )
