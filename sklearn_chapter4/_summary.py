"""Standard errors, tests and diagnostics for a fitted model."""

import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from ._data.arrays import Array, require_room
from ._data.prepare import make_design, threads_for
from ._data.rows import Rows
from ._estimator import fitted
from ._estimator.base import LinearModel
from ._estimator.dask import is_dask, map_rows
from ._estimator.inputs import as_matrix, check_columns
from ._estimator.parameters import InvalidParameterError, number, one_of, require
from ._estimator.pipelines import split_pipeline, supervised_steps, transform
from ._estimator.warnings import warn
from ._inference import notes
from ._inference.analysis import Analysis, analyse
from ._inference.influence import influence
from ._inference.predictions import intervals
from ._inference.table import Table, as_html, as_text, tabulate
from ._inference.uncertainty import Uncertainty
from ._model.problem import Problem

_COVARIANCE = one_of("classical", "robust")
_LEVEL = number(lambda level: 0 < level < 1, "a number between 0 and 1, such as 0.95")
_PER_TERM = "coef", "std_error", "statistic", "p_value", "lower", "upper", "vif"


def summarize(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    covariance: str = "classical",
    level: float = 0.95,
) -> "Summary":
    """Say how far the coefficients of a fitted model can be trusted.

    A model without a penalty gets standard errors, tests and intervals. One with an L2
    penalty is biased, and gets standard errors only. One with an L1 penalty is refused.
    :doc:`/inference` has the formulas and the reasons.

    Parameters
    ----------
    estimator : estimator or Pipeline
        A model of this package, fitted to one target, or a pipeline that ends in one.
        It is not changed.
    X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
        The data that was given to ``fit``; of a stream, all its chunks. Other data, or
        a fit that is short of its optimum, gets a ``UserWarning`` and a note.
    y : array-like of shape (n_samples,)
        The targets that were given to ``fit``.
    sample_weight : float or array-like of shape (n_samples,), default=None
        The weights that were given to ``fit``. For a regressor they are precisions: a
        row of weight 2 has half the variance. For a classifier they are counts: it was
        seen twice. So are class weights, except that robust errors allow for their
        being no real rows. Zero leaves a row out.
    covariance : {"classical", "robust"}, default="classical"
        "classical" takes the model to be true, with equal noise in rows of equal
        weight. "robust" needs only independent rows: it is HC3 for a regressor, and the
        plain sandwich for a classifier. The Huber loss always gets "robust".
    level : float, default=0.95
        The share of samples in which an interval should hold the truth.

    Returns
    -------
    Summary
        The numbers, which print as a table.

    Examples
    --------
    >>> from sklearn_chapter4 import ManualLinearRegression, summarize
    >>> X, y = [[0], [1], [2], [3], [4]], [1, 3, 4, 8, 9]
    >>> summary = summarize(ManualLinearRegression().fit(X, y), X, y)
    >>> summary.coef.round(2), summary.std_error.round(2)
    (array([0.8, 2.1]), array([0.62, 0.25]))
    """
    require(_COVARIANCE, "covariance", covariance, "summarize")
    require(_LEVEL, "level", level, "summarize")
    steps, model = split_pipeline(estimator)
    _require_an_answer(model)
    X, features = transform(steps, X)
    factors = fitted.class_factors_of(model, y, sample_weight)
    rows = fitted.read_again(model, X, y, sample_weight, factors)
    features = features or [f"x{j}" for j in range(rows.n_features)]
    features = getattr(model, "feature_names_in_", features)
    names = np.array(["intercept", *map(str, features)], dtype=object)
    theta, loss = fitted.theta_of(model), model._loss()
    has_weights = sample_weight is not None
    if loss.epsilon:
        covariance = "robust"  # the Huber loss is no likelihood
    is_robust = covariance == "robust"
    with threads_for(rows, sparse_is_iterative=False):
        is_tall = rows.in_memory is None or rows.n_rows > rows.n_features
        design = make_design(rows, model.fit_intercept, gram=is_tall)
        problem = model._problem(design, 0.0, fitted.penalty_of(model)[1])
        _require_no_active_bound(problem, theta, names)
        analysis = analyse(problem, theta, level, is_robust, factors, has_weights)

    said = _warnings(model, problem, analysis, names)
    for message in said:
        warn(message, UserWarning)
    said += notes.notes_on(analysis, names, is_classifier(model))
    if supervised := supervised_steps(steps):
        said.append(notes.SAW_TARGETS.format(steps=" and ".join(supervised)))
    if "alpha_" in vars(model):
        said.append(notes.SEARCHED)
    if factors is not None and not is_robust:
        said.append(notes.CLASS_WEIGHTS)
    terms = slice(0 if model.fit_intercept else 1, None)
    scores = 0 if loss.n_outputs == 1 else slice(None)
    numbers: dict[str, Any] = {
        **{name: values[scores, terms] for name, values in analysis.terms.items()},
        **{name: float(value) for name, value in analysis.statistics.items()},
    }
    return Summary(
        names=names[terms],
        **numbers,
        classes=copy.copy(vars(model).get("classes_")),
        n_rows=design.moments.n_rows,
        covariance=covariance,
        level=float(level),
        notes=said,
        _steps=copy.deepcopy(steps),
        _model=fitted.bare_copy(model),
        _class_factors=factors,
        _has_weights=has_weights,
        _is_penalised=analysis.is_penalised,
        _uncertainty=analysis.uncertainty._asdict(),
    )


def _require_an_answer(model: Any) -> None:
    """Refuse what has no honest summary, or too large a one, before reading data."""
    if not isinstance(model, LinearModel):
        advice = "Fit its counterpart here, such as ManualLinearRegression."
        if hasattr(model, "best_estimator_"):
            advice = "Pass its best_estimator_."
        elif hasattr(model, "regressor_"):
            advice = "Pass its regressor_, and the transformed y."
        raise InvalidParameterError(
            "summarize takes a fitted estimator of sklearn_chapter4, or a pipeline "
            f"that ends in one, not {type(model).__name__}. {advice}"
        )
    check_is_fitted(model, "coef_")
    n_terms, n_outputs = fitted.theta_of(model).shape
    if n_outputs > 1 and not is_classifier(model):
        raise ValueError(
            f"A summary is of one target, and this model has {n_outputs}. Fit and "
            "summarize a model for each column of y."
        )
    l1_ratio, alpha = fitted.penalty_of(model)
    weights = model._penalty_weights()
    if l1_ratio * alpha > 0 and (weights is None or weights.any()):
        raise ValueError(
            "A model with an L1 penalty has no honest standard errors: it picks its "
            "columns by looking at y, and the error of a coefficient set to zero would "
            "come out as zero. Choose the columns on one half of the rows, then fit "
            "and summarize a model without a penalty on the other half. Or use an L2 "
            "penalty (ManualRidge, or l1_ratio=0)."
        )
    require_room(
        (n_terms * n_outputs,) * 2,
        "The covariance matrix of the coefficients",
        "Summarize a model with fewer columns or classes.",
    )


def _require_no_active_bound(problem: Problem, theta: Array, names: Array) -> None:
    is_held = (theta[1:, 0] == 0) & (problem.design.norms > 0)
    if problem.unit_penalty.positive and is_held.any():
        raise ValueError(
            f"positive=True holds {notes.listed(names[1:][is_held])} at zero, and an "
            "estimate at its bound has no honest standard error. Refit with "
            "positive=False. Or choose the columns on one half of the rows, and fit "
            "and summarize them on the other."
        )


def _warnings(model: Any, problem: Problem, found: Analysis, names: Array) -> list[str]:
    """Return the reason, if there is one, why model and data do not belong together."""
    if difference := fitted.difference_from_fit(model, problem.design, names[1:]):
        return [notes.OTHER_DATA.format(difference=difference)]
    if found.shortfall:
        return [
            notes.not_optimal(
                *found.shortfall, vars(model).get("early_stopping", False)
            )
        ]
    return []


class Summary:
    """The errors and diagnostics of a fitted model, as made by :func:`summarize`.

    It prints as a table, in a notebook too. It can be pickled, and holds no training
    data, unless a pipeline's own steps do. A number that does not apply or cannot be
    known is NaN.

    The arrays have an entry for each term. With three or more classes they have the
    shape (n_classes - 1, n_terms): a row for each class after the first, which gives
    the log-odds of that class against the first.

    Attributes
    ----------
    names : ndarray of shape (n_terms,)
        "intercept", if the model has one, and then the columns that reach the model.
    coef : ndarray
        The estimates. NaN for dependent columns and for separable classes.
    std_error : ndarray
        How much each would vary between samples, as a standard deviation.
    statistic : ndarray
        ``coef / std_error``: Student's t for a regressor, and z for a classifier.
    p_value : ndarray
        The chance of a statistic this far from zero if the coefficient were zero.
    lower : ndarray
        The lower end of the confidence interval.
    upper : ndarray
        Its upper end. Under a penalty, these last four are NaN.
    vif : ndarray
        The variance inflation factor 1 / (1 - R²), for the R² of a column on the other
        columns. It describes X, whatever the penalty.
    df_model : float
        The number of independent coefficients, without intercepts. Under a penalty it
        is the effective number, which is smaller.
    df_residual : float
        The degrees of freedom left for the residuals.
    residual_std : float
        The estimated standard deviation of the noise in a row of weight 1.
    r2 : float
        The share of y's variance that is explained; without an intercept, or columns
        that add up to one, of its mean square. This and ``residual_std`` are for the
        squared loss only.
    log_likelihood : float
        The log of the data's probability under the model. The Huber loss has none.
    aic : float
        ``2 * k - 2 * log_likelihood``, where k is ``df_model`` plus the intercepts.
    bic : float
        ``k * log(n) - 2 * log_likelihood``, for n rows or, in a classifier, counts.
    condition_number : float
        The largest singular value of the standardised columns over the smallest.
    classes : ndarray of shape (n_classes,) or None
        A classifier's labels.
    n_rows : int
        The number of rows with a weight above zero.
    covariance : {"classical", "robust"}
        The kind of standard errors.
    level : float
        The level of the intervals.
    notes : list of str
        What the numbers leave out, and why any of them is NaN.

    Examples
    --------
    >>> from sklearn_chapter4 import ManualLinearRegression, summarize
    >>> X, y = [[0], [1], [2], [3], [4]], [1, 3, 4, 8, 9]
    >>> summary = summarize(ManualLinearRegression().fit(X, y), X, y)
    >>> summary.predict_interval([[2]]).round(2)
    array([[3.87, 6.13]])
    >>> summary.influence(X, y).leverage.round(2)
    array([0.6, 0.3, 0.2, 0.3, 0.6])
    """

    names: Array
    coef: Array
    std_error: Array
    statistic: Array
    p_value: Array
    lower: Array
    upper: Array
    vif: Array
    df_model: float
    df_residual: float
    residual_std: float
    r2: float
    log_likelihood: float
    aic: float
    bic: float
    condition_number: float
    classes: Array | None
    n_rows: int
    covariance: str
    level: float
    notes: list[str]
    _steps: list[Any]  # a pipeline's transformers
    _model: Any
    _class_factors: Array | None
    _has_weights: bool
    _is_penalised: bool
    _uncertainty: dict[str, Any]  # as plain values, which later releases can load

    def __init__(self, **attributes: Any) -> None:
        self.__dict__.update(attributes)

    def predict_interval(self, X: Any, kind: str = "mean") -> Any:
        """Return an interval around each prediction, at the summary's level.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The rows to predict for, as the estimator or pipeline takes them.
        kind : {"mean", "observation"}, default="mean"
            "mean" is for the expected target at each row, or for a classifier's
            probability. "observation" is for one new target of weight 1, so it adds the
            noise, which it takes to be normal. It needs the squared loss.

        Returns
        -------
        ndarray of shape (n_samples, 2) or (n_samples, n_classes, 2)
            The lower and upper ends; with two classes, for the second. NaN where the
            prediction depends on terms that the data cannot determine. Lazy for Dask.
        """
        require(one_of("mean", "observation"), "kind", kind, "predict_interval")
        if self._is_penalised:
            raise ValueError(
                "A penalised model is biased by an unknown amount, so an interval "
                "around its prediction would miss the truth too often. Summarize a "
                "model without a penalty, or measure the errors on held-out rows."
            )
        loss = self._model._loss()
        if kind == "observation" and not loss.is_quadratic:
            raise ValueError(
                "kind='observation' needs normal noise, which neither a classifier nor "
                "the Huber loss assumes. Use kind='mean'."
            )
        X, _ = transform(self._steps, X)
        matrix = X if is_dask(X) else as_matrix(X)
        check_columns(self._model, X, reset=False)
        noise = self.residual_std**2 if kind == "observation" else 0.0
        ends = partial(self._interval_ends, noise=noise)
        return map_rows(ends, X) if is_dask(X) else ends(matrix)

    def _interval_ends(self, X: Any, noise: float) -> Array:
        X, names = as_matrix(X), getattr(self._model, "feature_names_in_", None)
        rows = Rows(X, np.empty((X.shape[0], 0)), names=names)
        fit = Uncertainty(**self._uncertainty)
        ends = intervals(rows, fit, noise, self.classes is not None)
        return ends[:, 0] if ends.shape[1] == 1 else ends

    def influence(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Measure how much each training row moves the fit.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            Training rows, all or some, as the estimator or pipeline takes them.
        y : array-like of shape (n_samples,)
            Their targets.
        sample_weight : float or array-like of shape (n_samples,), default=None
            Their weights in the fit.

        Returns
        -------
        :class:`~sklearn.utils.Bunch`
            Two arrays of shape (n_samples,). ``leverage`` is how closely a row's
            prediction follows its own target; over all rows it adds up to the effective
            number of parameters. Under the Huber loss it is 0 for an outlier.
            ``cooks_distance`` is how far the fit would move without the row, in squared
            standard errors per parameter: 1 is a lot. It is NaN at a leverage of 1.
        """
        if self._has_weights and sample_weight is None:
            raise ValueError(
                "This summary is of a weighted fit, and a row's influence depends on "
                "its weight. Pass sample_weight."
            )
        X, _ = transform(self._steps, X)
        rows = fitted.read_again(
            self._model, X, y, sample_weight, self._class_factors, weights_in_Y=True
        )
        fit = Uncertainty(**self._uncertainty)
        leverage, distance = influence(rows, fit, self._model._loss())
        return Bunch(leverage=leverage, cooks_distance=distance)

    def to_frame(self) -> Any:
        """Return the table of terms. This alone needs pandas.

        Returns
        -------
        pandas.DataFrame
            A column for each array from ``coef`` to ``vif``, indexed by term. With
            three or more classes, it is indexed by class and term.
        """
        try:
            import pandas
        except ImportError as error:
            raise ImportError(
                "to_frame needs pandas: run pip install pandas. The summary's "
                "attributes hold the same numbers."
            ) from error
        index = pandas.Index(self.names, name="term")
        if self.classes is not None and self.coef.ndim == 2:
            levels = [self.classes[1:], self.names]
            index = pandas.MultiIndex.from_product(levels, names=["class", "term"])
        columns = {name: getattr(self, name).ravel() for name in _PER_TERM}
        return pandas.DataFrame(columns, index=index)

    def __repr__(self) -> str:
        return as_text(self._table())

    def _repr_html_(self) -> str:
        return as_html(self._table())

    def _table(self) -> Table:
        is_regressor = self.classes is None
        kind = "classical"
        if self.covariance == "robust":
            kind = "robust (HC3 sandwich)" if is_regressor else "robust (sandwich)"
        method = f"Standard errors are {kind}."
        if self._has_weights and is_regressor:
            method += " Weights are precisions: weight 2 means half the variance."
        elif self._has_weights:
            method += " Weights are counts: weight 2 means a row that was seen twice."
        title = type(self._model).__name__
        if epsilon := self._model._loss().epsilon:
            title += f" with the Huber loss, epsilon = {epsilon:.4g}"
        return tabulate(self, title, method)
