"""The coefficients against alpha."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from .._estimator.pipelines import split_pipeline, transform
from .._path import regularization_path
from ._shared import (
    Axes,
    Display,
    check_target,
    class_row,
    legend_label,
    line_style,
    literal,
    names_or_default,
    scale_alpha_axis,
)


@dataclass(kw_only=True, eq=False, repr=False)
class RegularizationPathDisplay(Display):
    """The coefficients of a penalised model against alpha.

    Usually made by :meth:`from_estimator`.

    Parameters
    ----------
    alphas : array-like of shape (n_alphas,)
        The alphas, in any order.
    coefs : array-like of shape (n_alphas, n_features)
        The coefficients at each.
    feature_names : sequence of str, default=None
        The names of the lines. None is x0, x1 and so on.
    name : str, default=None
        Goes before each feature's name in the legend.
    ylabel : str, default="Coefficient"
        The label of the vertical axis.

    Attributes
    ----------
    lines_ : list of matplotlib.lines.Line2D
        A line for each feature, in the order of the columns.
    {drawn_on}

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_chapter4 import ManualLasso
    >>> from sklearn_chapter4.plot import RegularizationPathDisplay
    >>> data = load_diabetes()
    >>> display = RegularizationPathDisplay.from_estimator(
    ...     ManualLasso(), data.data, data.target, feature_names=data.feature_names
    ... )
    >>> display.lines_[2].get_label()
    'bmi'
    >>> plt.close(display.figure_)
    """

    alphas: ArrayLike
    coefs: ArrayLike
    feature_names: Sequence[str] | None = None
    name: str | None = None
    ylabel: str = "Coefficient"

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        alphas: Any = 100,
        sample_weight: Any = None,
        target: int = 0,
        class_of_interest: Any = None,
        feature_names: Sequence[str] | None = None,
        ax: Axes | None = None,
        name: str | None = None,
        max_labels: int | None = 10,
        **kwargs: Any,
    ) -> Self:
        """Compute :func:`~sklearn_chapter4.regularization_path` and draw it.

        Parameters
        ----------
        estimator : estimator or Pipeline
            A ManualRidge, ManualLasso, ManualElasticNet, SoftmaxClassifier or
            GLMRegressor, or a pipeline that ends in one. It need not be fitted and is
            not changed: copies of a pipeline's earlier steps are fitted to X and y.
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training data.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Targets.
        alphas : int or array-like, default=100
            The alphas, or how many to choose from the data.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows. In a pipeline, only the last step gets them.
        target : int, default=0
            The column of y whose coefficients to draw.
        class_of_interest : label, default=None
            With three classes or more, the one whose coefficients to draw. None is the
            first. Two classes have one set of coefficients, that of the second.
        feature_names : sequence of str, default=None
            Names for the model's features. None takes them from X and the pipeline.
        {ax}
        name : str, default=None
            Goes before each feature's name in the legend.
        max_labels : int or None, default=10
            Name and colour only this many features, those whose coefficients grow
            largest. The others are grey. None names all.
        **kwargs : dict
            Passed to :meth:`matplotlib.axes.Axes.plot` for every line.

        {display}
        """
        steps, model = split_pipeline(estimator)
        X, names = transform(steps, X, y, refit=lambda step: True)
        classes: Any = np.unique(np.asarray(y)) if is_classifier(model) else []
        row, suffix = class_row(classes, class_of_interest)
        if len(classes) and target != 0:
            raise ValueError("A classifier has one target. Use class_of_interest.")
        path = regularization_path(
            model, X, y, alphas=alphas, sample_weight=sample_weight
        )
        n_features = path.coefs.shape[-1]
        coefs = path.coefs.reshape(path.alphas.size, -1, n_features)
        check_target(target, coefs.shape[1])
        names = names_or_default(
            names if feature_names is None else feature_names, n_features
        )
        return cls(
            alphas=path.alphas,
            coefs=coefs[:, row if len(classes) else target],
            feature_names=names,
            name=name,
            ylabel="Coefficient" + suffix,
        ).plot(ax, max_labels=max_labels, **kwargs)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        name: str | None = None,
        max_labels: int | None = 10,
        **kwargs: Any,
    ) -> Self:
        """Draw a line for each feature.

        Parameters
        ----------
        {ax}
        name : str, default=None
            Goes before each feature's name in the legend. None keeps the display's own.
        max_labels : int or None, default=10
            Name and colour only this many features, those whose coefficients grow
            largest. The others are grey. None names all.
        **kwargs : dict
            Passed to :meth:`matplotlib.axes.Axes.plot` for every line.

        {display}
        """
        if max_labels is not None and max_labels < 0:
            raise ValueError(f"max_labels must be None, 0 or more. Got {max_labels}.")
        order = np.argsort(self.alphas)
        alphas, coefs = np.asarray(self.alphas)[order], np.asarray(self.coefs)[order]
        features = names_or_default(self.feature_names, coefs.shape[1])
        largest = set(np.argsort(-np.abs(coefs).max(axis=0), stable=True)[:max_labels])
        ax, name = self._draw_on(ax), self.name if name is None else name
        kwargs = line_style(kwargs, marker="o" if alphas.size == 1 else "")
        self.lines_ = []
        for j, feature in enumerate(features):
            if j in largest:
                style = line_style(kwargs, label=legend_label(name, feature))
            else:
                style = line_style(kwargs, color="0.8", linewidth=0.8, zorder=1)
            self.lines_ += ax.plot(alphas, coefs[:, j], **style)
        scale_alpha_axis(ax)
        ax.set_ylabel(literal(self.ylabel))
        # Looking for a free corner among very many lines is slow.
        place = {"loc": "upper right"} if len(features) > 200 else {}
        n_columns = 1 + (len(largest) > 5)
        return self._with_legend(ncols=n_columns, fontsize="small", **place)
