"""The cross-validated error or score against alpha."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._estimator.alphas import best_index, one_standard_error
from .._estimator.pipelines import split_pipeline
from ._grid import is_grid_search
from ._shared import (
    Axes,
    Display,
    check_target,
    legend_label,
    line_style,
    literal,
    require_fitted,
    scale_alpha_axis,
)


@dataclass(kw_only=True, eq=False, repr=False)
class AlphaSearchDisplay(Display):
    """The cross-validated error or score against alpha, within one standard error.

    Usually made by :meth:`from_estimator`. Vertical lines mark the best alpha, and the
    largest alpha within one standard error of that. With several l1_ratios, both belong
    to the curve that does best. A dot marks the alpha that the model kept.

    The search of a classifier or a GLM, or a lasso's or elastic net's with ``scoring``,
    is drawn by its score. Other searches are drawn by the mean squared error. So the
    dot can be on neither line if :class:`~sklearn_chapter4.ManualRidgeCV` chose by
    another score, such as the R² that is its default with folds.

    Parameters
    ----------
    alphas : array-like of shape (n_alphas,) or (n_l1_ratios, n_alphas)
        The alphas, in any order.
    mse_mean : array-like of shape (n_alphas,) or (n_l1_ratios, n_alphas)
        The mean squared error of each. Give this or ``score_mean``.
    mse_std_error : array-like of shape (n_alphas,) or (n_l1_ratios, n_alphas)
        Its standard error.
    score_mean : array-like of shape (n_alphas,) or (n_l1_ratios, n_alphas)
        The score of each, where higher is better.
    score_std_error : array-like of shape (n_alphas,) or (n_l1_ratios, n_alphas)
        Its standard error.
    score_name : str, default="score"
        What the score is called. One whose name starts with "neg\\_", such as
        "neg_log_loss", is drawn as the error that it negates.
    l1_ratios : array-like of shape (n_l1_ratios,), default=None
        Tells several curves apart in the legend.
    chosen_alpha : float, default=None
        The alpha to mark with a dot.
    {name}

    Attributes
    ----------
    lines_ : list of matplotlib.lines.Line2D
        The curves, one for each l1_ratio.
    fill_between_ : list of matplotlib.collections.PolyCollection
        Their bands.
    best_line_ : matplotlib.lines.Line2D
        The vertical line at the lowest error or the highest score.
    one_se_line_ : matplotlib.lines.Line2D
        The vertical line at the one-standard-error alpha.
    chosen_marker_ : matplotlib.lines.Line2D or None
        The dot at the chosen alpha.
    {drawn_on}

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

    alphas: ArrayLike
    mse_mean: ArrayLike | None = None
    mse_std_error: ArrayLike | None = None
    score_mean: ArrayLike | None = None
    score_std_error: ArrayLike | None = None
    score_name: str = "score"
    l1_ratios: ArrayLike | None = None
    chosen_alpha: float | None = None
    name: str | None = None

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
        """Draw the errors or scores that a search recorded.

        Parameters
        ----------
        estimator : estimator or Pipeline
            A fitted ManualRidgeCV, ManualLassoCV, ManualElasticNetCV,
            SoftmaxClassifierCV or GLMRegressorCV, or a pipeline that ends in one.
        target : int, default=None
            After ``alpha_per_target=True``, the column of y whose search to draw. None
            is the first. Other searches have one curve for all targets.
        {ax}
        name : str, default=None
            The name in the legend. For a search per target, None names the target.
        **kwargs : dict
            Passed to :meth:`matplotlib.axes.Axes.plot` for every curve.

        {display}
        """
        _, model = split_pipeline(estimator)
        if is_grid_search(model):
            raise ValueError(
                f"Draw a {type(model).__name__} with GridSearchDisplay.from_estimator. "
                "AlphaSearchDisplay is for our own searches, such as ManualRidgeCV."
            )
        is_scored = np.isfinite(getattr(model, "score_mean_", np.nan)).any()
        kind = "mse" if hasattr(model, "mse_mean_") and not is_scored else "score"
        require_fitted(
            model,
            f"{kind}_mean_",
            "Fit a ManualRidgeCV, ManualLassoCV, ManualElasticNetCV, "
            "SoftmaxClassifierCV or GLMRegressorCV instead.",
        )
        mean, alpha = getattr(model, f"{kind}_mean_"), model.alpha_
        std_error = getattr(model, f"{kind}_std_error_")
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
        scoring = model.scoring or model._default_score
        return cls(
            alphas=model.alphas_,
            **{f"{kind}_mean": mean, f"{kind}_std_error": std_error},
            score_name=scoring if isinstance(scoring, str) else "score",
            l1_ratios=model.l1_ratio if mean.ndim == 2 else None,
            chosen_alpha=alpha,
            name=name,
        ).plot(ax, **kwargs)

    def plot(
        self, ax: Axes | None = None, *, name: str | None = None, **kwargs: Any
    ) -> Self:
        """Draw the curves, their bands and the marks.

        {where_to_plot}
        **kwargs : dict
            Passed to :meth:`matplotlib.axes.Axes.plot` for every curve.

        {display}
        """
        quantity, is_error, *values = self._quantity()
        ax, name = self._draw_on(ax), self.name if name is None else name
        given = np.broadcast_arrays(self.alphas, *values)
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
        self._mark(name, curves, is_error)
        ax.set_ylabel(f"Cross-validated {literal(quantity)}")
        return self._with_legend()

    def _quantity(self) -> tuple[str, bool, Any, Any]:
        """Return its name, whether lower is better, its mean and its standard error."""
        if self.mse_mean is not None and self.mse_std_error is not None:
            name, is_error = "mean squared error", True
            mean, std_error = np.asarray(self.mse_mean), self.mse_std_error
        elif self.score_mean is not None and self.score_std_error is not None:
            name = self.score_name.removeprefix("neg_").replace("_", " ")
            is_error = self.score_name.startswith("neg_")
            mean = np.multiply(self.score_mean, -1 if is_error else 1)
            std_error = self.score_std_error
        else:
            raise ValueError(
                "Give mse_mean and mse_std_error, or score_mean and score_std_error."
            )
        if not (is_finite := np.isfinite(mean)).any():
            raise ValueError(
                f"No alpha has a finite {name} to draw. Search with another scoring."
            )
        return name, is_error, np.where(is_finite, mean, np.nan), std_error

    def _mark(self, name: str | None, curves: np.ndarray, is_error: bool) -> None:
        def upright(what: str, alpha: float, dashes: str) -> Any:
            label = legend_label(name, f"{what} at {alpha:.3g}")
            return self.ax_.axvline(alpha, ls=dashes, c=line.get_color(), label=label)

        sign = 1 if is_error else -1
        # Scores such as accuracy often tie. The alpha that the model kept then wins.
        is_other = curves[:, 0] != self.chosen_alpha
        flat = best_index(-sign * curves[:, 1].ravel(), is_other.ravel())
        k, i = divmod(flat, curves.shape[2])
        (alphas, mean, std_error), line = curves[k], self.lines_[k]
        # In the order of the search, largest first, so that ties fall the same way.
        j = one_standard_error(alphas[::-1], sign * mean[::-1], std_error[::-1])
        what = "lowest error" if is_error else "highest score"
        self.best_line_ = upright(what, alphas[i], "--")
        self.one_se_line_ = upright("1se rule", alphas[::-1][j], ":")
        self.chosen_marker_ = None
        if (alpha := self.chosen_alpha) is not None:
            label = legend_label(name, f"chosen at {alpha:.3g}")
            height = float(np.interp(alpha, alphas, mean))
            self.chosen_marker_ = self._dot(alpha, height, line, label)
